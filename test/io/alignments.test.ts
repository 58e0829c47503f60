import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { writeFasta } from "../../src/io/alignment/fasta.ts";
import { readAlignment } from "../../src/io/read.ts";
import { writeNewick } from "../../src/io/tree/newick.ts";
import { getErrorMessage, readSampleFiles, TEXT_VARIANTS } from "./support.ts";

const FILES = readSampleFiles("alignments");
const CLEAN = {
  names: ["Human", "Mouse", "Chicken", "Frog"],
  sequences: [
    "MKVLAAGTWYHEDRNCQIFPSLK-",
    "MKVLSAGTWYHEERNCQIFPSLKE",
    "MRVL--GTWFHEDRNCQVFPSMKE",
    "MKILAAGSWYHDDKNCQIYPTLRE",
  ],
};
const FORMATS = {
  fasta: "FASTA",
  a2m: "FASTA",
  phy: "PHYLIP",
  aln: "Clustal",
  sto: "Stockholm",
  nex: "NEXUS",
  mesquite: "NEXUS",
  paml: "PHYLIP",
  a3m: "FASTA",
  pir: "PIR",
  meg: "MEGA",
  msf: "MSF",
};
const getReadError = (text: string) => getErrorMessage(() => readAlignment(text, "in.txt"));
const writeNexus = (format: string, matrix: string) =>
  `#NEXUS\nbegin data;\ndimensions ntax=2 nchar=4;\nformat ${format};\nmatrix\n${matrix}\n;\nend;\n`;

describe.each(Object.keys(FILES))("%s", (name) => {
  test.each(Object.keys(TEXT_VARIANTS))("parses identically to the clean file: %s", (variant) => {
    expect(readAlignment(TEXT_VARIANTS[variant](FILES[name]))).toMatchObject({
      ...CLEAN,
      format: FORMATS[name.split(".")[1]],
    });
  });
});

describe("names", () => {
  test("a FASTA name is the first word, and a Latin-1 byte in the description is ignored", () => {
    const text = new TextDecoder().decode(Buffer.from(">sp|P1/2-9 caf\xe9\nMK\n> b\tx\nMR\n", "latin1"));
    expect(readAlignment(text)).toMatchObject({ names: ["sp|P1/2-9", "b"], sequences: ["MK", "MR"] });
  });

  test("whole headers are the names where first words are not unique", () => {
    expect(readAlignment(">Pan paniscus\nMK\n>Pan troglodytes\nMR\n").names).toEqual([
      "Pan paniscus",
      "Pan troglodytes",
    ]);
  });

  test("a strict PHYLIP name may contain spaces, or have no space before its sequence", () => {
    expect(readAlignment("2 6\nH. sapiensMKV LAW\nA B  C    MKVLSW\n")).toMatchObject({
      names: ["H. sapiens", "A B  C"],
      sequences: ["MKVLAW", "MKVLSW"],
    });
  });

  test("a PAML name ends at two spaces", () => {
    expect(readAlignment("2 3\nHomo sapiens 1  MKV\nMus musculus  MKI\n").names).toEqual([
      "Homo sapiens 1",
      "Mus musculus",
    ]);
  });

  test("writing and rereading FASTA keeps any one-word name and any letters", async () => {
    const nameArbitrary = fc.string({ minLength: 1, unit: "binary" }).filter((name) => !/\s/.test(name));
    const letters = fc.string({
      minLength: 9,
      maxLength: 9,
      unit: fc.constantFrom(..."ARNDWBZJXUO?*~-".split("")),
    });
    const rows = fc.uniqueArray(fc.tuple(nameArbitrary, letters), {
      minLength: 1,
      selector: ([name]) => name,
    });
    await fc.assert(
      fc.property(rows, (pairs) => {
        const alignment = { names: pairs.map(([name]) => name), sequences: pairs.map(([, row]) => row) };
        expect(readAlignment(writeFasta(alignment))).toMatchObject(alignment);
      }),
      { seed: 1 },
    );
  });
});

test("PHYLIP of any size, width and layout round-trips", async () => {
  const size = fc.record({
    taxonCount: fc.integer({ min: 2, max: 6 }),
    siteCount: fc.integer({ min: 1, max: 70 }),
    width: fc.constantFrom(10, 20, 30),
    stem: fc.constantFrom("t", "Taxon no ", "Abcdefghi"),
    isInterleaved: fc.boolean(),
    indent: fc.constantFrom("", " ".repeat(10)),
  });
  await fc.assert(
    fc.property(size, ({ taxonCount, siteCount, width, stem, isInterleaved, indent }) => {
      const names = Array.from({ length: taxonCount }, (_, i) => stem + "uvwxyz"[i]);
      const sequences = names.map((_, i) => "MKVLAW-".repeat(12).slice(i, i + siteCount));
      const lines = sequences.map((row, i) =>
        row
          .match(new RegExp(`.{1,${width}}`, "g"))
          .map((part, j) => (j ? indent : names[i].padEnd(10)) + part),
      );
      const body = isInterleaved ? lines[0].flatMap((_, j) => lines.map((row) => row[j])) : lines.flat();
      expect(readAlignment(`${taxonCount} ${siteCount}\n${body.join("\n")}\n`)).toMatchObject({
        names,
        sequences,
      });
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("PHYLIP that fits both layouts is rejected unless its header has option S or I", () => {
  const body = "A MK\nC VL\nD WY\nE FH\n";
  expect(getReadError(`2 5\n${body}`)).toContain("Add S or I");
  expect(readAlignment(`2 5 S\n${body}`).sequences).toEqual(["MKCVL", "WYEFH"]);
  expect(readAlignment(`2 5 I\n${body}`).sequences).toEqual(["MKDWY", "VLEFH"]);
});

test("FASTA dots are gaps where the first row's letters are also written explicitly", () => {
  expect(readAlignment(">a\nMKVL\n>b\nMK.L\n")).toMatchObject({
    sequences: ["MKVL", "MK-L"],
    notices: ["Read the dots in 1 sequence as gaps."],
  });
});

test("NEXUS state sets and declared symbols are converted to IUPAC codes", () => {
  expect(
    readAlignment(writeNexus("datatype=protein missing=0 matchchar=+", "a M{ND}(KR)W\nb +0V+")).sequences,
  ).toEqual(["MBXW", "M?VW"]);
  expect(readAlignment(writeNexus("datatype=dna", "a A{AG}(C,T)T\nb ACGT")).sequences).toEqual([
    "ARYT",
    "ACGT",
  ]);
  expect(readAlignment(writeNexus("datatype=protein gap=.", "a MKVL\nb M..L")).sequences).toEqual([
    "MKVL",
    "M--L",
  ]);
});

test("a NEXUS alignment includes the file's tree", () => {
  expect(readAlignment(FILES["interleaved.nex"]).trees.map(writeNewick)).toEqual([
    "((Human,Mouse),Chicken,Frog);",
  ]);
});

describe("errors give the file, the line, the cause and the hint", () => {
  test.each([
    [
      ">a\nMKV\n>b\nMKVL\n>c\nMKVL\n",
      /^in.txt, line 1: Sequence "a" has length 3, but "b" has length 4\. Align/,
    ],
    [
      ">a\nMK\n>b\nMK\n>a\nMK\n>a\nMK\n",
      /^in.txt, line 5: Duplicate name "a", first used on line 1\. Give[^"]*$/,
    ],
    [
      ">a\r\nMK\r\nV1\r\n>b\r\nMK33\r\n",
      /^in.txt, line 3: Illegal character "1" at position 4 of sequence "a"/,
    ],
    [">a\nMK>b\nMK\n", /line 2: Illegal character ">"/],
    [">a\nMß\n", /Illegal character "ß"/],
    [">a\nM\x1b\n", /Illegal character "<U\+001b>"/],
    [">\nMK\n>b\nMK\n", /line 1: A sequence has no name/],
    [">a\n>b\n", /no sequence data/],
    [" \n", /^in.txt: The file is empty/],
    ["name,sequence\na,MK\n", /line 1: The format is not recognised: it starts with "name,sequence"/],
    ["\ufffd\ufffd>\0a\0", /binary, or UTF-16/],
    ["(a,b,c);", /Newick tree, not an alignment.*swapped/],
    [" 3 1\n(a,b,c);", /Newick tree, not an alignment/],
    ["#NEXUS\nbegin trees; tree t = (a,b,c); end;", /a tree, but no alignment.*swapped/],
    ["2 4\na MKVL\nb MK1L\n", /line 3: Illegal character "1"/],
    ["3 4\na MKVL\nb MKV\nc MKVL\n", /line 3: Sequence "b" has length 3, but the header says 4\. Align/],
    ["2 4\na MKVL\na MKVL\n", /line 3: Duplicate name "a"/],
    ["2 3\nHomo sapiens 1  MKV\nMus musculus  MKI\nGallus gallus  MKV\n", /Expected 2 sequences.*found 3/],
    ["2 4\n", /Expected 2 sequences.*found 0/],
    [FILES["relaxed.phy"].repeat(3), /contains 3 alignments/],
    [FILES["strict-interleaved.phy"].repeat(2), /contains 2 alignments/],
    [FILES["stockholm.sto"].repeat(2), /contains 2 alignments/],
    [FILES["clustal.aln"].repeat(2), /contains 2 alignments/],
    [FILES["sequential.nex"].repeat(2), /contains 2 alignments/],
    [FILES["stockholm.sto"].replace("//", ""), /truncated/],
    [FILES["clustal.aln"].replaceAll("Frog", "Mouse"), /line 7: Duplicate name "Mouse"/],
    [writeNexus("datatype=mixed(dna:1-2,protein:3-4)", "a ACKL\nb ACKL"), /mixed data types \(2 parts\)/],
    [writeNexus("datatype=standard", "a 0101\nb 0110"), /data type is "standard"/],
    [writeNexus("datatype=protein transpose", "a MKVL\nb MKVL"), /transposed/],
    [
      writeNexus("datatype=protein", "a MKV\nb MKVL"),
      /line 6: Sequence "a" has length 3, but the header says 4/,
    ],
    [
      writeNexus("datatype=protein matchchar=.", "a MK.L\nb MKVL"),
      /first sequence, "a", contains the match character/,
    ],
  ])("rejects %j", (text, message) => {
    expect(getReadError(text)).toMatch(message);
  });

  const filesWithDimensions = Object.keys(FILES).filter((name) => /\.(phy|nex)$/.test(name));
  const replaceDimensions = (name: string, taxonCount: number, siteCount: number) =>
    FILES[name]
      .replace(/4( +)24/, `${taxonCount}$1${siteCount}`)
      .replace(/(ntax ?= ?)4/i, `$1${taxonCount}`)
      .replace(/(nchar ?= ?)24/i, `$1${siteCount}`);

  test.each(filesWithDimensions)("a header with wrong dimensions is rejected: %s", (name) => {
    for (const taxonCount of [2, 3, 5, 8])
      expect(getReadError(replaceDimensions(name, taxonCount, 24))).toContain("header says");
    for (const siteCount of [10, 12, 20, 23, 25, 48])
      expect(getReadError(replaceDimensions(name, 4, siteCount))).toContain("header says");
  });

  test.each([
    "relaxed.phy",
    "strict-interleaved.phy",
    "strict-sequential.phy",
    "paml-fasta-names.phy",
    "paml-matches.phy",
    "sequential.nex",
    "interleaved.nex",
  ])("a header mismatch reports the actual dimensions: %s", (name) => {
    for (const taxonCount of [3, 5])
      expect(getReadError(replaceDimensions(name, taxonCount, 24))).toMatch(
        new RegExp(`Expected ${taxonCount} sequences.*found 4\\.`),
      );
    for (const siteCount of [23, 25])
      expect(getReadError(replaceDimensions(name, 4, siteCount))).toMatch(
        new RegExp(`Expected ${siteCount} sites.*found 24\\.`),
      );
  });
});

describe("limits", () => {
  const writeRows = (count: number, row: (i: number) => string) =>
    Array.from({ length: count }, (_, i) => row(i)).join("");

  test("20,000 sequences are read", () => {
    expect(readAlignment(writeRows(20_000, (i) => `>s${i}\nMK\n`)).names).toHaveLength(20_000);
  });

  test.each([
    ["FASTA", writeRows(20_500, (i) => `>s${i}\nMK\n`), "20,500"],
    ["PHYLIP", "30000 2\ns MK\n", "30,000"],
    ["NEXUS", writeNexus("datatype=protein", "").replace("ntax=2", "ntax=30000"), "30,000"],
    ["Clustal", `CLUSTAL\n${writeRows(20_500, (i) => `s${i} MK\n`)}`, "at least 20,001"],
  ])("more than 20,000 sequences are rejected: %s", (_, text, count) => {
    expect(getReadError(text)).toContain(`has ${count} sequences; the limit is 20,000`);
  });

  test("more than 500 MB of text is rejected", () => {
    expect(getReadError("A".repeat(500_000_001))).toContain("500,000,001 characters; the limit is 500 MB");
  });
});
