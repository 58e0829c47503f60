import { readdirSync, readFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect } from "vitest";
import { buildTreeFromEdges, type Tree } from "../../src/data/tree.ts";
import { InputError } from "../../src/input-error.ts";
import { guessSeparator } from "../../src/io/table/cells.ts";

/** Returns the text of each file in test/files/`directory`, by file name. */
export const readSampleFiles = (directory: string): Record<string, string> =>
  Object.fromEntries(
    readdirSync(`test/files/${directory}`).map((name) => [
      name,
      readFileSync(`test/files/${directory}/${name}`, "utf8"),
    ]),
  );

/** Returns the message of the InputError that `read` must throw. */
export function getErrorMessage(read: () => unknown): string {
  try {
    read();
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
  return expect.unreachable("The input was accepted.");
}

/** Splits `text`, which has no quoted cells, at the separator that the CLI would detect. */
export const splitCells = (text: string) => text.split("\n").map((line) => line.split(guessSeparator(text)));

/** Transformations that imitate how other editors and operating systems write a file. */
export const TEXT_VARIANTS: Record<string, (text: string) => string> = {
  "no change": (text) => text,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  CR: (text) => text.replaceAll("\n", "\r"),
  "a byte-order mark": (text) => `\ufeff${text}`,
  "blank lines": (text) => `\n${text.replaceAll("\n", "\n \n")}`,
  "trailing spaces": (text) => text.replaceAll("\n", " \t\n"),
  "no final newline": (text) => text.trimEnd(),
};

/** Returns each branch's length, keyed by the sorted tips on the side without the alphabetically first tip. */
export function getSplitLengths({ tips, parent, lengths }: Tree): Map<string, number> {
  const below = Array.from({ length: parent.length + 1 }, (_, node) =>
    node < tips.length ? [tips[node]] : [],
  );
  const [anchor] = tips.toSorted();
  return new Map(
    Array.from(parent, (above, node) => {
      below[above].push(...below[node]);
      const side = below[node].includes(anchor)
        ? tips.filter((tip) => !below[node].includes(tip))
        : below[node];
      return [JSON.stringify(side.toSorted()), lengths[node]];
    }),
  );
}

/** Asserts the invariants of the `Tree` type. */
export function expectValidTree({ tips, parent, lengths }: Tree): void {
  expect(new Set(tips).size).toBe(tips.length);
  expect(lengths).toHaveLength(parent.length);
  expect(lengths.every((length) => Math.abs(length) !== Infinity)).toBe(true);
  if (tips.length === 2) return expect([...parent]).toEqual([1]);
  expect(parent.every((above, node) => above > node && above >= tips.length && above <= parent.length)).toBe(
    true,
  );
  for (let node = tips.length; node <= parent.length; node++) {
    expect(parent.filter((above) => above === node).length).toBeGreaterThan(node === parent.length ? 2 : 1);
  }
}

export const arbitraryName = fc.oneof(
  fc.string({ minLength: 1, unit: "binary" }),
  fc.string({ minLength: 1, unit: fc.constantFrom(..."ab1 _'\"()[]{}:;,#$\n\t|/é".split("")) }),
  fc.constantFrom("__proto__", "constructor", "100", "a#1"),
);

/** Generates trees with polytomies, by attaching each new tip to a random branch or inner node. */
export const createArbitraryTree = (
  name = arbitraryName,
  length = fc.integer({ min: 0, max: 800 }).map((eighths) => eighths / 8),
) =>
  fc
    .uniqueArray(fc.tuple(name, fc.nat(), length, length), {
      minLength: 2,
      maxLength: 14,
      selector: ([tip]) => tip,
    })
    .map((draws) => {
      const edges = [{ from: 0, to: 1, length: draws[0][2] }];
      draws.slice(2).forEach(([, choice, tipLength, innerLength], i) => {
        const edge = edges[choice % edges.length];
        const joinsNode = choice % 5 === 0 && edge.to >= draws.length;
        if (!joinsNode) {
          edges.push({ from: draws.length + i, to: edge.to, length: innerLength });
          edge.to = draws.length + i;
        }
        edges.push({ from: i + 2, to: edge.to, length: tipLength });
      });
      return buildTreeFromEdges(
        draws.map(([tip]) => tip),
        edges,
      );
    });
