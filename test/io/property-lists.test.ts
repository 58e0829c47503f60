import * as fc from "fast-check";
import { expect, test } from "vitest";
import { AMINO_ACIDS } from "../../src/data/amino-acids.ts";
import { readAaindex, readPropertyTable } from "../../src/index.ts";

const letters = Array.from(AMINO_ACIDS);
const increasingValues = letters.map((_, i) => i / 4);
const writeAaindexRecord = (name: string, values: unknown[]) =>
  `H ${name}\nD About ${name}\nR PMID:1\nI    A/L     R/K     N/M     D/F     C/P     Q/S     E/T     G/W     H/Y     I/V\n ${values.slice(0, 10).join("  ")}\n ${values.slice(10).join("  ")}\n//\n`;

test("AAindex1, with any line endings, skips a property that lacks a value", () => {
  const file =
    writeAaindexRecord("ONE", increasingValues) +
    writeAaindexRecord("TWO", ["NA", ...increasingValues.slice(1)]);
  for (const end of ["\n", "\r\n"])
    expect(readAaindex(file.replaceAll("\n", end))).toEqual({
      properties: [{ name: "ONE", description: "About ONE", values: increasingValues }],
      notices: [expect.stringContaining('"TWO"')],
    });
  expect(() => readAaindex(writeAaindexRecord("ONE", increasingValues.slice(1)), "f")).toThrow(
    /f, line 1.*one value for each/,
  );
  expect(() => readAaindex(writeAaindexRecord("ONE", increasingValues).repeat(2))).toThrow(
    /Two properties are named "ONE"/,
  );
});

test("a table gives the same properties in any row order, and transposed", async () => {
  const scale = fc.uniqueArray(fc.integer({ min: -999, max: 999 }), { minLength: 20, maxLength: 20 });
  const order = fc.shuffledSubarray([...letters.keys()], { minLength: 20 });
  const checkTable = (scales: number[][], rowOrder: number[], corner: string) => {
    const properties = scales.map((values, s) => ({ name: `scale ${s}`, values }));
    const rows = [
      [corner, ...properties.map(({ name }) => name)],
      ...rowOrder.map((i) => [letters[i], ...scales.map((values) => String(values[i]))]),
    ];
    for (const cells of [rows, rows[0].map((_, column) => rows.map((row) => row[column]))])
      expect(readPropertyTable(cells)).toEqual({ properties, notices: [] });
  };
  await fc.assert(
    fc.property(
      fc.array(scale, { minLength: 1, maxLength: 30 }),
      order,
      fc.constantFrom("", "aa"),
      checkTable,
    ),
    { seed: 7 },
  );
});

test.each([
  [letters.slice(1).map((letter, i) => [letter, String(i)]), /none for A/],
  [letters.map((letter, i) => [letter, i === 3 ? "high" : String(i)]), /line 5.*"high"/],
  [[...letters, "Ala"].map((letter, i) => [letter, String(i)]), /line 22.*A is listed twice/],
  [letters.map((letter) => [letter, "1"]), /no property with 20 values that differ/],
])("an unusable table is rejected with the reason: %#", (rows, message) =>
  expect(() => readPropertyTable([["aa", "size"], ...rows], "f")).toThrow(message),
);

const createRows = (...more: ((i: number) => string)[]) =>
  letters.map((letter, i) => [letter, ...more.map((cell) => cell(i)), String(increasingValues[i])]);

test.each([
  ["a heading above the headings", [["", "Chemistry"], ["aa", "size"], ...createRows()], []],
  ["a row of units", [["aa", "size"], ["-", "Å"], ...createRows()], []],
  [
    "repeated separators",
    [["aa", "size"], ...createRows().map(([letter, value], i) => [letter, ...Array(i % 3).fill(""), value])],
    [],
  ],
  [
    "numbered rows",
    [
      ["", "name", ...letters],
      ["1", "size", ...increasingValues.map(String)],
    ],
    [],
  ],
  ["a sparse column", [["aa", "pKa", "size"], ...createRows((i) => (i < 3 ? "4.1" : ""))], [/"pKa"/]],
  [
    "a column of words",
    [["aa", "ring", "size"], ...createRows((i) => (i < 3 ? "TRUE" : "FALSE"))],
    [/"ring"/],
  ],
])("a table with %s is read", (_, rows, notices) =>
  expect(readPropertyTable(rows)).toEqual({
    properties: [{ name: "size", values: increasingValues }],
    notices: notices.map((warning) => expect.stringMatching(warning)),
  }),
);
