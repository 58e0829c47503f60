import { expect, test } from "vitest";
import { splitAlignment } from "../../src/data/partition.ts";
import { readAlignment } from "../../src/io/read.ts";
import { readPartitions } from "../../src/io/sites/partition-files.ts";
import { getErrorMessage, TEXT_VARIANTS } from "./support.ts";

const alignment = { names: ["a", "b"], sequences: ["ACDEFGHIKL", "MNPQRSTVWY"] };
const splitByPartitions = (text: string) => splitAlignment(alignment, readPartitions(text, "parts"));
const createFileColumns = (...ofSite: number[]) => ({ count: 10, ofSite });
const writeSetsBlock = (commands: string) => `#NEXUS\nbegin sets;\n${commands}\nend;\n`;

test.each([
  "LG, odd = 1-5\\2\nWAG, rest = 2-6\\2, 7-10\n",
  "# two parts\nPROTGTR{a=1,b=2}+G,odd=5,1,3\nrest = 2 - 6 / 2, 7, 8-10\n",
  writeSetsBlock("charset odd = 1-5\\2; [first]\nCHARSET 'rest'=2-6\\2 7-.;"),
  writeSetsBlock(
    "charset odd = AA, 1 3 5;\ncharset x = 2 4 6; charset rest = X 7-10;\ncharpartition p = LG:odd, WAG: rest;",
  ),
  "charset odd = 1-5\\2;\ncharset rest = 2-6\\2 7-10;\ncharset all = 1-.;\npartition p = 2: odd, rest;\n",
  writeSetsBlock("charset odd = dir/g.fa: 1-5\\2; charset rest = dir/g.fa:AA, 2-6\\2 7-10;"),
  writeSetsBlock("charset a = 1 3; charset b = 5; charset c = 2 4 6-.; charpartition p = odd: a b, rest: c;"),
  writeSetsBlock("charset a = 1-5\\2; charpartition p = odd: a, rest: 2-6\\2, 7-10;"),
  writeSetsBlock("charpartition first = x: ALL; charpartition * p = odd: 1 3 5, rest: REMAINDER;"),
  writeSetsBlock(
    "charset odd (VECTOR) = 1010100000; charset rest = remainder; exset * x = ; wtset * w = 1: all;",
  ),
  writeSetsBlock(
    "charset odd = 1 3 5; charset rest = 2 4 6-.; charpartition p = GTR{1,2}+G:odd{0.5}, LG:rest{2};",
  ),
  "begin mrbayes; charset odd = 1 3 5; charset rest = 2 4 6-.; partition x = 1: all;\npartition y = 2: odd, rest; set partition = y; end;",
  "## settings\nmodels = all;\n[data_blocks]\nodd = 1-5\\2; # first\nrest = 2 4 6-10;\n[schemes]\nsearch = greedy;\n",
])("parses %j as the partitions odd and rest", (text) => {
  for (const applyVariant of Object.values(TEXT_VARIANTS)) {
    expect(splitByPartitions(applyVariant(text))).toEqual([
      {
        name: "odd",
        alignment: {
          names: ["a", "b"],
          sequences: ["ADF", "MPR"],
          notices: [],
          fileColumns: createFileColumns(0, 2, 4),
        },
      },
      {
        name: "rest",
        alignment: {
          names: ["a", "b"],
          sequences: ["CEGHIKL", "NQSTVWY"],
          notices: [],
          fileColumns: createFileColumns(1, 3, 5, 6, 7, 8, 9),
        },
      },
    ]);
  }
});

test.each([
  ["charset whole = ALL;", { whole: "ACDEFGHIKL" }],
  ["charset whole = g.fa: *;", { whole: "ACDEFGHIKL" }],
  ["charset a = 1-2; charset b = 3; charset c = 4-.; partition p = 2: a b, c;", { a_b: "ACD", c: "EFGHIKL" }],
  [
    "charset a = 1; charset b = 3; charset c = 4-5; charpartition p = LG: a b, LG: c;",
    { a_b: "AD", c: "EF" },
  ],
])("applies %s", (commands, parts) => {
  expect(
    splitByPartitions(writeSetsBlock(commands)).map(({ name, alignment }) => [name, alignment.sequences[0]]),
  ).toEqual(Object.entries(parts));
});

test("partitions count the columns that the alignment's file excludes", () => {
  const text = `#NEXUS begin data; dimensions ntax=2 nchar=10; matrix\na ACDEFGHIKL\nb MNPQRSTVWY\n; end;
    begin sets; charset one = 1-4; charset two = 5-6; charset three = 7-.; exset * x = 2 two 10; end;`;
  const parts = splitAlignment(readAlignment(text), readPartitions(text));
  expect(parts.map(({ name, alignment }) => [name, alignment.sequences[0]])).toEqual([
    ["one", "ADE"],
    ["three", "HIK"],
  ]);
  expect(parts[0].alignment.notices).toContain('Excluded 1 partition with no remaining columns: "two".');
});

test("partitions written for another file give a warning", () => {
  const getWarnings = (file: string) =>
    splitAlignment(alignment, readPartitions("a = data/g.fa: 1-10"), file)[0].alignment.notices;
  expect(getWarnings("../g.fa.gz")).toEqual([]);
  expect(getWarnings("h.fa")).toEqual([
    'The partitions were written for "data/g.fa", and are applied to "h.fa".',
  ]);
});

test("DNA is divided only into whole codons", () => {
  const dna = { names: ["a", "b"], sequences: ["ATGAAACCCGGGTTTACG", "ATGAAACCCGGGTTTACG"] };
  const readPartition = (columns: string) =>
    splitAlignment(dna, readPartitions(`x = ${columns}`))[0].alignment.sequences[0];
  for (const columns of ["3-18\\3", "1-18\\3, 2-18\\3"])
    expect(getErrorMessage(() => readPartition(columns))).toMatch(/"x" splits codons/);
  expect(readPartition("1-9\\3 2-9\\3 3-9\\3")).toBe("ATGAAACCC");
  expect(readPartition("1-4, 11-18")).toBe("ATGAGGTTTACG");
});

test("columns in no partition give one warning", () => {
  expect(splitByPartitions("a = 1-3\nb = 4-6").flatMap((part) => part.alignment.notices)).toEqual([
    "Excluded 4 columns in no partition.",
  ]);
});

test.each([
  ["LG, a = 1-5\nLG, b = 6-11", /^parts, line 2: Partition "b" reaches column 11, but the alignment has 10/],
  ["LG, a = 1-5\nLG, b = 5-10", /line 2: Column 5 is in "a", and again in "b"/],
  ["LG, a = 1-5\nLG, a = 6-10", /line 2: Duplicate partition "a"/],
  ["LG, a = 0-5", /"0-5" is not a range/],
  ["LG, a = 5-1", /"5-1" is not a range/],
  ["LG, a = 1-5\\0", /not a range/],
  ["LG, a =", /has no columns/],
  ["LG, a 1-5", /not a partition/],
  [
    writeSetsBlock("charset a = x.phy: 1-5; charset b = y.phy: 1-5;"),
    /several alignments, such as "x.phy" and "y.phy"/,
  ],
  [writeSetsBlock("charset a = 1-5; charpartition p = one: a, two: b;"), /line 3: "b" is not a range/],
  [writeSetsBlock("charpartition p (vector) = 1 1 2 2;"), /CHARPARTITION "p" is a VECTOR/],
  [writeSetsBlock("charset a = remainder; charset b = remainder;"), /Both "a" and "b" take the REMAINDER/],
  [writeSetsBlock("charset a = 1-5; exset * x = 2;"), /EXSET is applied only in the alignment's own file/],
  [writeSetsBlock(""), /defines no partition/],
])("%j is rejected", (text, message) => {
  expect(getErrorMessage(() => splitByPartitions(text))).toMatch(message);
});
