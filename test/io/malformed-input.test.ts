import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { inspectAlignment } from "../../src/analyses/inspect/run.ts";
import { countObservedStates, encodeCharacters } from "../../src/data/characters.ts";
import { getGeneticCode } from "../../src/data/genetic-code.ts";
import { splitAlignment } from "../../src/data/partition.ts";
import { prepareDataset } from "../../src/data/prepare-dataset.ts";
import { InputError } from "../../src/input-error.ts";
import { readPamlMatrix } from "../../src/io/model/matrix-files.ts";
import { readProperty } from "../../src/io/model/property-files.ts";
import { readAlignment, readTrees } from "../../src/io/read.ts";
import { readPartitions } from "../../src/io/sites/partition-files.ts";
import { readGroups } from "../../src/io/table/group-table.ts";
import { expectValidTree, readSampleFiles, splitCells } from "./support.ts";

const ALIGNMENTS = readSampleFiles("alignments");
const TREES = readSampleFiles("trees");
const topologies = [{ name: "tree", tree: readTrees(TREES["clean.nwk"])[0] }];

const insertion = fc.oneof(
  fc.string({ maxLength: 3, unit: fc.constantFrom(..."()[]{}'\":;,.=>#!-*\\/ \t\r\n019eAX".split("")) }),
  fc.string({ maxLength: 2, unit: "binary" }),
);
const edits = fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 1, 2, 9, 30), insertion), {
  minLength: 1,
  maxLength: 3,
});

/** Expects every truncation, and random mutations, of each of `texts` to pass `check` or throw an InputError. */
async function expectRobustParsing(texts: string[], check: (text: string) => void): Promise<void> {
  const tryCheck = (text: string) => {
    try {
      check(text);
    } catch (error) {
      if (!(error instanceof InputError))
        throw new Error(`Failed on ${JSON.stringify(text)}`, { cause: error });
      if (!/NaN|undefined/.test(text)) expect(error.message).not.toMatch(/NaN|undefined/);
    }
  };
  for (const text of texts) {
    check(text);
    for (let end = 0; end < text.length; end++) tryCheck(text.slice(0, end));
  }
  await fc.assert(
    fc.property(fc.constantFrom(...texts), edits, (text, changes) => {
      let mutated = text;
      for (const [position, removed, inserted] of changes) {
        const offset = position % (mutated.length + 1);
        mutated = mutated.slice(0, offset) + inserted + mutated.slice(offset + removed);
      }
      tryCheck(mutated);
    }),
    { seed: 1, numRuns: 2000 },
  );
}

function checkAlignment(text: string, kind: "protein" | "codon"): void {
  const alignment = readAlignment(text);
  expect(new Set(alignment.names).size).toBe(alignment.sequences.length);
  expect(new Set(alignment.sequences.map(({ length }) => length)).size).toBe(1);
  expect(alignment.sequences.join("")).toMatch(/^[A-Z?*~-]+$/);
  expect(inspectAlignment({ name: "a", alignment, topologies }).patterns).toBeGreaterThan(0);
  const dataset = prepareDataset({ name: "a", alignment, topologies }, { kind, dropExtra: true });
  expectValidTree(dataset.topologies[0].tree);
  expect(dataset.topologies[0].tree.tips.toSorted()).toEqual(dataset.alignment.names.toSorted());
  expect(countObservedStates(encodeCharacters(dataset, getGeneticCode())).every(Number.isFinite)).toBe(true);
}

test("corrupted input of alignments parses validly or throws an InputError", async () => {
  await expectRobustParsing(Object.values(ALIGNMENTS), (text) => checkAlignment(text, "protein"));
});

test("corrupted input of coding DNA parses validly or throws an InputError", async () => {
  await expectRobustParsing(
    [
      ">Human\nATGAAR---TGGTAA\n>Frog\nATGNNNCTYTGG---\n",
      "2 9 P\nHuman  ATG A!A T-G\nFrog  ATG AAG TGG\n2 1 3\n",
    ],
    (text) => checkAlignment(text, "codon"),
  );
});

test("corrupted input of trees parses validly or throws an InputError", async () => {
  await expectRobustParsing(
    [...Object.values(TREES), "2\n(a:nan,b,c); /* one */\nSee (1)\n(a,c,b); // two\n"],
    (text) => {
      const trees = readTrees(text);
      expect(trees.length).toBeGreaterThan(0);
      trees.forEach(expectValidTree);
    },
  );
});

test("corrupted input of matrices parses validly or throws an InputError", async () => {
  await expectRobustParsing([readFileSync("fixtures/matrices/Dayhoff.dat", "utf8")], (text) => {
    const { exchangeabilities, frequencies } = readPamlMatrix(text);
    expect([...exchangeabilities, ...frequencies].filter(Number.isFinite)).toHaveLength(210);
  });
});

test("corrupted input of partitions parses validly or throws an InputError", async () => {
  const alignment = readAlignment(ALIGNMENTS["clean.fasta"]);
  await expectRobustParsing(
    [
      "LG, a = 1-9\\2, 12\nLG, b = 13-24\n",
      "#nexus\nbegin sets; charset a = 1-9; charset b = 10-.; end;",
      "#nexus\nbegin sets; charset a = g.fa: 1-4; charset b (vector) = 000011; charpartition * p = x: a b, y{1,2}: remainder; end;",
      "models = all;\n[data_blocks]\na = 1-9;\nb = 10-24;\n[schemes]\n",
    ],
    (text) => {
      for (const part of splitAlignment(alignment, readPartitions(text)))
        expect(part.alignment.sequences[0]).toMatch(/^[A-Z-]+$/);
    },
  );
});

test("corrupted input of tables parses validly or throws an InputError", async () => {
  const letters = "ARNDCQEGHILKMFPSTWYV".split("");
  const columnTable = letters.map((letter, i) => `${letter};${i},5`).join("\n");
  await expectRobustParsing(
    [columnTable, `${letters.join()}\n${letters.map((_, i) => i / 4).join()}`],
    (text) => {
      expect(readProperty(splitCells(text)).filter(Number.isFinite)).toHaveLength(20);
    },
  );
  await expectRobustParsing(["dataset,group\na,x\nb,y\n"], (text) => {
    expect([...readGroups(splitCells(text))].flat().every(Boolean)).toBe(true);
  });
});
