import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readPamlMatrix, writePamlMatrix } from "../../src/io/model/matrix-files.ts";
import { getErrorMessage, TEXT_VARIANTS } from "./support.ts";

const rates = Array.from({ length: 190 }, (_, i) => i + 1);
const matrix = (frequency: string) => `${rates.join(" ")}\n\n${`${frequency} `.repeat(20)}\n`;

test.each(Object.keys(TEXT_VARIANTS))(
  "notes after the numbers are ignored, and frequencies normalised: %s",
  (variant) => {
    const read = readPamlMatrix(TEXT_VARIANTS[variant](`${matrix("0.05000005")}\nA R N D\nFrom 12 genes.\n`));
    expect(read.exchangeabilities).toEqual(rates);
    for (const frequency of read.frequencies) expect(frequency).toBeCloseTo(0.05, 15);
  },
);

test("a matrix is written as a triangle, in full precision", () => {
  const lg = readPamlMatrix(readFileSync("fixtures/matrices/LG.dat", "utf8"));
  const thirds = { ...lg, exchangeabilities: lg.exchangeabilities.map((rate) => rate / 3e9) };
  const rows = writePamlMatrix(thirds)
    .trim()
    .split(/\n+/)
    .map((row) => row.split(" ").map(Number));
  expect(rows.map(({ length }) => length)).toEqual(rates.slice(0, 20));
  expect(rows.flat()).toEqual([...thirds.exchangeabilities, ...thirds.frequencies]);
});

test.each([
  [rates.join(" "), /Expected 210 numbers, but found the end of the file after 190/],
  ["1\n2 x", /m.dat, line 2: .*found "x" after 2/],
  [`-${matrix("0.05")}`, /-1 is negative/],
  [`7 ${matrix("0.05")}`, /frequencies sum to 190.95, not 1/],
])("a malformed matrix is rejected: %#", (text, message) => {
  expect(getErrorMessage(() => readPamlMatrix(text, "m.dat"))).toMatch(message);
});
