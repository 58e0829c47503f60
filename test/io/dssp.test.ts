import { expect, test } from "vitest";
import { readAlignment, readAnnotation } from "../../src/index.ts";

const ALIGNMENT = readAlignment(">ref\nGSMKV-LCEWRD\n>other\nGSMRVALCDWKD\n");

/** Each residue is `number chain aminoAcid state accessibility`, with "." for a blank state. */
function writeDssp(residues: string[]): string {
  const lines = residues.map((residue, index) => {
    const [number, chain, aminoAcid, state, accessibility] = residue.split(" ");
    const start = String(index + 1).padStart(5);
    if (number === "!") return `${start}        !*             0   0    0`;
    const field = /\d$/.test(number) ? `${number} ` : number;
    return `${start}${field.padStart(6)}${chain} ${aminoAcid}  ${state.replace(".", " ")}           0   0${accessibility.padStart(5)}      0, 0.0`;
  });
  return [
    "==== Secondary Structure Definition by the program DSSP ==== DATE=2026-01-01        .",
    "  #  RESIDUE AA STRUCTURE BP1 BP2  ACC     N-H-->O",
    ...lines,
    "",
  ].join("\n");
}

const CHAIN = [
  "21 B M . 112",
  "22 B K H 59",
  "23 B V G 0",
  "24 B L E 201",
  "25 B a B 0",
  "26 B E T 223",
  "27 B W S 57",
];
const DSSP = writeDssp(["1 A P H 1", "2 A P H 1", "3 A P H 1", "4 A P H 1", "!", ...CHAIN]);
const readLabels = (text: string, column?: string) =>
  readAnnotation(text, ALIGNMENT, { reference: "ref", column })?.labels;
const toColumns = (values: unknown[]) => [
  null,
  null,
  ...values.slice(0, 3),
  null,
  ...values.slice(3),
  null,
  null,
];

test.each([
  [undefined, Array.from("CHHEECC")],
  ["dssp", Array.from("CHGEBTS")],
  ["ACC", [112, 59, 0, 201, 0, 223, 57]],
  ["rsa", [0.5, 0.25, 0, 1, 0, 1, 0.2]],
])("DSSP's column %s labels the reference's residues, from the chain that matches it", (column, values) => {
  expect(readLabels(DSSP, column)).toEqual(toColumns(values));
});

test("DSSP residues with insertion codes are numbered in order", () => {
  expect(readLabels(writeDssp(CHAIN.with(2, "22A B V G 0")))).toEqual(toColumns(Array.from("CHHEECC")));
});

test("DSSP output is rejected without a reference, for another protein, and with shifted fields", () => {
  expect(() => readAnnotation(DSSP, ALIGNMENT)).toThrow("`reference`");
  expect(() => readLabels(writeDssp(["1 A P H 1", "2 A P H 1"]))).toThrow(
    "Only 0 of the table's 2 amino acids",
  );
  expect(() => readLabels(DSSP.replace(" B K  H", "B K H"))).toThrow(
    expect.objectContaining({ code: "format", line: 9 }),
  );
});
