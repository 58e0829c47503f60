import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { AMINO_ACIDS } from "../../src/data/amino-acids.ts";
import { getGeneticCode } from "../../src/data/genetic-code.ts";
import { readAlignment, readProfileTable, readPropertyTable, readSiteLabels } from "../../src/index.ts";
import { parseRows } from "../../src/input/table-files.ts";
import { readProperty } from "../../src/io/model/property-files.ts";
import { readClades, readDatasetTable } from "../../src/io/table/group-table.ts";
import { readCodonFrequencies } from "../../src/io/table/keyed-table.ts";
import { readNames } from "../../src/io/table/pair-table.ts";

type Value = string | number | null;
interface DataFrame {
  headings: string[];
  rows: Value[][];
}

const ALIGNMENT = readAlignment(">a\nMKLVLE\n>b\nMRAILD\n");
const LETTERS = Array.from(AMINO_ACIDS);
const { codons } = getGeneticCode();
const SIZES = LETTERS.map((_, i) => ((i * 7) % 20) / 4 - 2);
const PROFILES = [3, 7].map((step) => LETTERS.map((_, i) => (i * step) % 20));

const quoteText = (value: Value) => (typeof value === "string" ? `"${value}"` : (value ?? "NA"));
const joinRows = (rows: unknown[][], separator: string) =>
  rows.map((row) => `${row.join(separator)}\n`).join("");

/** Data frame writers, keyed by the name of the function that each imitates. `start` is the first row number. */
const WRITERS: Record<string, { start: number; write: (frame: DataFrame, rowNames: Value[]) => string }> = {};
const addWriter = (
  name: string,
  start: number,
  corner: string[],
  separator: string,
  format: (value: Value) => unknown,
) => {
  WRITERS[name] = {
    start,
    write: ({ headings, rows }, rowNames) =>
      joinRows(
        [[...corner, ...headings], ...rows.map((row, i) => [String(rowNames[i]), ...row])].map((row) =>
          row.map(format),
        ),
        separator,
      ),
  };
};
addWriter("write.table", 1, [], " ", quoteText);
addWriter('write.table(sep = "\\t")', 1, [], "\t", quoteText);
addWriter('write.table(sep = "\\t", quote = FALSE, na = "")', 1, [], "\t", (value) => value);
addWriter("write.table(col.names = NA)", 1, [""], " ", quoteText);
addWriter("write.csv", 1, [""], ",", quoteText);
addWriter("write.csv2", 1, [""], ";", (value) => String(quoteText(value)).replace(".", ","));
addWriter("to_csv", 0, [""], ",", (value) => value);
addWriter('to_csv(sep="\\t")', 0, [""], "\t", (value) => value);
addWriter("to_csv of read_csv", 0, ["Unnamed: 0"], ",", (value) => value);
addWriter("to_string", 0, [""], "", (value) => String(value ?? "NaN").padStart(9));

/** The test data frames, by table kind. The first column of each frame is its key column. */
const TABLES: Record<string, DataFrame & { read: (cells: string[][]) => unknown; expected: unknown }> = {
  groups: {
    headings: ["dataset", "group"],
    rows: [
      ["g1", "x"],
      ["g2", "y"],
      ["g3", "x"],
    ],
    read: (cells) => Object.fromEntries(readDatasetTable(cells, {}).groups),
    expected: { g1: "x", g2: "y", g3: "x" },
  },
  covariates: {
    headings: ["gene", "Ne", "length"],
    rows: [
      ["g1", 4.5, 1],
      ["g2", null, 9],
      ["g3", 6.1, null],
      ["g4", 2, 7],
    ],
    read: (cells) => Object.fromEntries(readDatasetTable(cells, { covariate: "length" }).covariates),
    expected: { g1: 1, g2: 9, g4: 7 },
  },
  trees: {
    headings: ["gene", "tree"],
    rows: [
      ["g1", "t1"],
      ["g2", "t2"],
    ],
    read: (cells) => Object.fromEntries(readDatasetTable(cells, {}).trees),
    expected: { g1: "t1", g2: "t2" },
  },
  clades: {
    headings: ["taxon", "habitat"],
    rows: [
      ["ant", "x"],
      ["bee", "y"],
    ],
    read: (cells) => Object.fromEntries(readClades(cells).map(({ taxon, group }) => [taxon, group])),
    expected: { ant: "x", bee: "y" },
  },
  names: {
    headings: ["sequence", "tip"],
    rows: [
      ["XP_1", "ant"],
      ["XP_2", "bee"],
    ],
    read: (cells) => Object.fromEntries(readNames(cells)),
    expected: { XP_1: "ant", XP_2: "bee" },
  },
  "site values": {
    headings: ["column", "depth", "rsa"],
    rows: [
      [1, 3, 0.9],
      [2, null, 0.4],
      [4, 1, null],
      [6, 5, 0],
    ],
    read: (cells) => readSiteLabels(cells, ALIGNMENT, { column: "rsa" }).labels,
    expected: [0.9, 0.4, null, null, null, 0],
  },
  "site classes": {
    headings: ["site", "burial"],
    rows: [
      [2, "in"],
      [3, "out"],
      [6, "in"],
    ],
    read: (cells) => readSiteLabels(cells, ALIGNMENT).labels,
    expected: [null, "in", "out", null, null, "in"],
  },
  property: {
    headings: ["aa", "size"],
    rows: LETTERS.map((letter, i) => [letter, SIZES[i]]),
    read: readProperty,
    expected: SIZES,
  },
  candidates: {
    headings: ["aa", "size", "charge"],
    rows: LETTERS.map((letter, i) => [letter, SIZES[i], PROFILES[0][i]]),
    read: (cells) => readPropertyTable(cells).properties,
    expected: [
      { name: "size", values: SIZES },
      { name: "charge", values: PROFILES[0] },
    ],
  },
  codons: {
    headings: ["codon", "count"],
    rows: codons.map((codon, i) => [codon, i + 1]),
    read: (cells) => readCodonFrequencies(cells, getGeneticCode()),
    expected: Float64Array.from(codons, (_, i) => (i + 1) / 1891),
  },
  profiles: {
    headings: ["class", "weight", ...LETTERS],
    rows: PROFILES.map((profile, i) => [`p${i}`, i + 0.5, ...profile]),
    read: readProfileTable,
    expected: { profiles: PROFILES, shares: [0.5, 1.5] },
  },
};

const parseCells = (text: string) => parseRows(text, "table");

describe.each(Object.entries(TABLES))("a table of %s", (_, { headings, rows, read, expected }) => {
  const keys = rows.map(([key]) => key);

  test.each(Object.entries(WRITERS))(
    "from %s is read with any row names",
    async (_name, { start, write }) => {
      const keyless = { headings: headings.slice(1), rows: rows.map((row) => row.slice(1)) };
      const texts = [
        write(
          { headings, rows },
          keys.map((_key, i) => start + i),
        ),
        write({ headings, rows }, keys),
        write(keyless, keys),
      ];
      for (const text of texts) expect(read(await parseCells(text)), text).toEqual(expected);
    },
  );

  test("is read with non-consecutive row numbers, as after filtering and sorting", async () => {
    const rowNames = fc.uniqueArray(fc.nat(999), { minLength: rows.length, maxLength: rows.length });
    const property = fc.asyncProperty(
      rowNames,
      fc.constantFrom(...Object.values(WRITERS)),
      async (names, { write }) => {
        expect(read(await parseCells(write({ headings, rows }, names)))).toEqual(expected);
      },
    );
    await fc.assert(property, { seed: 24, numRuns: 15 });
  });
});

describe("site positions from row names", () => {
  const readLabels = async (text: string) => readSiteLabels(await parseCells(text), ALIGNMENT).labels;

  test.each([
    ["rows that end in a separator", "site\tclass\n2\ta\t\n4\tb\t", [null, "a", null, "b", null, null]],
    ["pandas' index from 0", ",class\n0,a\n1,a\n2,b\n3,b\n4,b\n5,c", ["a", "a", "b", "b", "b", "c"]],
    ["a sorted index from 0", ",0\n5,c\n1,a\n2,b\n3,b\n4,b\n0,a", ["a", "a", "b", "b", "b", "c"]],
    ["R's row numbers after filtering", '"","class"\n"2","a"\n"4","b"', [null, "a", null, "b", null, null]],
    ["an index that amino acids confirm", ",aa,class\n2,K,a\n4,V,b", [null, "a", null, "b", null, null]],
  ])("are read from %s", async (_, text, expected) => expect(await readLabels(text)).toEqual(expected));

  test.each([
    [",class\n2,a\n4,b", /line 2: .* from 0, .* or from 1\. Add a column headed "column"/],
    ['"class"\n"1" "a"\n"2" "b"', /2 rows for 6 columns/],
    ['"site"\t"class"\n"1"\t1\t\n"2"\t2\t', /line 2: Every row has an empty last cell/],
    [",class\n0,a\n1,b", /2 rows for 6 columns/],
    ['"","class"\n"1","a"\n"2","b"', /2 rows for 6 columns/],
    [",aa,class\n1,K,a\n3,V,b", /Only 0 of the table's 2 amino acids/],
  ])("are rejected where they may be wrong: %j", async (text, message) => {
    await expect(readLabels(text)).rejects.toThrow(message);
  });
});

test.each([
  ["an unquoted decimal comma", "gene,length\ng1,1,5\ng2,2,5", 2],
  ["an unquoted space", "gene length\ngene one 1\nprotein two 2", 2],
  ["R's header over an empty last column", "Ne\tlength\ng1\t4.5\t\ng2\t5.5\t", 2],
  ["repeated row names", "Ne\tlength\ng1\t1\t2\ng1\t3\t4", 3],
  ["R's header padded by a spreadsheet", "Ne,length,\ng1,4.5,1\ng2,5.5,9", 2],
  ["one row that is too long", "gene,length\ng1,1\ng2,2,5\ng3,3", 3],
  ["a gap in aligned columns", "gene  Ne   length\ng1    4.5  1\ng2         9", 3],
])("a table with %s is rejected at its line", async (_, text, line) => {
  const cells = await parseCells(text);
  expect(() => readDatasetTable(cells, { covariate: "length" })).toThrow(
    expect.objectContaining({ code: "format", line }),
  );
});

test("the group NA, which may be R's missing value, gives a warning", async () => {
  const notices: string[] = [];
  const clades = readClades(await parseCells('"host"\n"a" "x"\n"b" NA'), "f", (warning) =>
    notices.push(warning),
  );
  expect(clades.map(({ group }) => group)).toEqual(["x", "NA"]);
  expect(notices).toEqual([expect.stringContaining('"NA"')]);
});

describe("parseRows", () => {
  test("reads a table, and a row, larger than fast-csv's default buffer of 4 MiB", async () => {
    const rows = await parseCells(
      `site,note\n${`1,${"x".repeat(1000)}\n`.repeat(5000)}2,${"y".repeat(4.5e6)}`,
    );
    expect([rows.length, rows.at(-1)?.[1].length]).toEqual([5002, 4.5e6]);
  });

  test.each([
    ['a,b\r\n"c\r\nd",e\r\n\r\nf,"g\r\nh,i', 5, /no closing quotation mark/],
    ['a,b\nc,d\n"e \\"f\\"",g\n', 3, /text after its closing quotation mark/],
  ])("reports the line and the cause of the syntax error in %j", async (text, line, problem) => {
    await expect(parseCells(text)).rejects.toMatchObject({ line, problem: expect.stringMatching(problem) });
  });
});
