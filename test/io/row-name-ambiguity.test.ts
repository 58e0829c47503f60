import { expect, test } from "vitest";
import { AMINO_ACIDS } from "../../src/data/amino-acids.ts";
import { readAlignment, readSiteLabels } from "../../src/index.ts";
import { parseRows } from "../../src/input/table-files.ts";
import { readProperty } from "../../src/io/model/property-files.ts";
import { readDatasetTable, readGroups } from "../../src/io/table/group-table.ts";

const ALIGNMENT = readAlignment(">a\nMKLV\n>b\nMRAI\n");
const LETTERS = Array.from(AMINO_ACIDS);
const VOLUMES = LETTERS.map((_, index) => 31 + index * index);

const parseCells = (text: string) => parseRows(text, "table");
const readLabels = async (text: string, column?: string) =>
  readSiteLabels(await parseCells(text), ALIGNMENT, { column }).labels;
const readCovariates = async (text: string, covariate: string) =>
  Object.fromEntries(readDatasetTable(await parseCells(text), { covariate }).covariates);

test.each([
  ["an unquoted space", "site class\n1 very buried\n2 very exposed\n3 half buried\n4 half exposed"],
  ["notes with no heading", "site\tclass\n1\ta\tx\n2\tb\tx\n3\ta\ty\n4\tb\ty"],
])("a site table with %s in every row is rejected", async (_, text) => {
  await expect(readLabels(text)).rejects.toMatchObject({ code: "format", line: 2 });
});

test.each(["residue class\n1 M a\n2 K b\n3 L a\n4 V b", "codon class\n1 ATG a\n2 AAA b\n3 CTG a\n4 GTG b"])(
  "R's row numbers are the sites beside the letters in %j",
  async (text) => {
    expect(await readLabels(text)).toEqual(["a", "b", "a", "b"]);
  },
);

test.each(["selection\nneg\nneg\npos\nneg", "aa\tselection\nM\tneg\nK\tneg\nL\tpos\nV\tneg"])(
  "the label pos is not a heading in %j",
  async (text) => expect(await readLabels(text)).toEqual(["neg", "neg", "pos", "neg"]),
);

test("a requested column is data, even if it has a counter's heading and values", async () => {
  expect(await readLabels("index,rsa\n3,0.1\n1,0.2\n2,0.3\n0,0.4", "index")).toEqual([3, 1, 2, 0]);
  expect(await readCovariates("X,gene\n1,g1\n0,g2", "x")).toEqual({ g1: 1, g2: 0 });
});

test("integer row names are the keys beside a numeric trait, and ambiguous beside other integers", async () => {
  expect(await readCovariates(",Ne,length\n101,3.5,10\n102,4,20", "length")).toEqual({ 101: 10, 102: 20 });
  expect(await readCovariates(",OG,length\n0,g1,10\n1,g2,20", "length")).toEqual({ g1: 10, g2: 20 });
  await expect(readCovariates(",OG,length\n0,1,10\n1,2,20", "length")).rejects.toMatchObject({
    code: "format",
    line: 1,
  });
});

test.each([" g1 a\ng10 b", "  g1 a\n g10 b", "\tg1\ta\ng10\tb", "Dataset,Group\ng1,a\ngene,class\ng10,b"])(
  "every data row of %j is read, and no header",
  async (text) => {
    expect(Object.fromEntries(readGroups(await parseCells(text)))).toEqual({ g1: "a", g10: "b" });
  },
);

test("a property may follow row numbers under any heading", async () => {
  const rows = LETTERS.map((letter, index) => `${index + 1},${letter},${VOLUMES[index]}`);
  expect(readProperty(await parseCells(`No.,aa,volume\n${rows.join("\n")}`))).toEqual(VOLUMES);
});

test("a property across a row is not shifted by an unquoted decimal comma", async () => {
  const readRow = async (values: unknown[]) =>
    readProperty(await parseCells(`${LETTERS.join(",")}\n${values.join(",")}`));
  expect(await readRow([1, ...VOLUMES])).toEqual(VOLUMES);
  await expect(readRow([...VOLUMES.slice(0, -1), "32,5"])).rejects.toMatchObject({ code: "format", line: 2 });
});
