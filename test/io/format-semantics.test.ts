import { describe, expect, test } from "vitest";
import { prepareDataset } from "../../src/data/prepare-dataset.ts";
import { readAlignment, readTrees } from "../../src/io/read.ts";
import { getErrorMessage, readSampleFiles } from "./support.ts";

const FILES = readSampleFiles("alignments");
const getReadError = (text: string) => getErrorMessage(() => readAlignment(text, "in.txt"));
const readFirstSequence = (text: string) => readAlignment(text).sequences[0];
const writeNexus = (row: string, commands: string, format = "datatype=protein", block = "assumptions") =>
  `#NEXUS\nbegin data; dimensions ntax=2 nchar=${row.length};\nformat ${format};\nmatrix\na ${row}\nb ${row}\n;\nend;\nbegin ${block};\n${commands}\nend;\n`;

test.each([
  [
    "inserts.a3m",
    [
      'Skipped A3M\'s annotation: "ss_pred", "ss_conf".',
      "Read as A3M: kept the match columns, and removed 6 inserted residues.",
    ],
  ],
  ["genes.paml", ["The file marks 2 genes, which are read as one. Give each as a dataset to divide them."]],
  [
    "masked.mesquite",
    [
      "Removed 4 columns that the file excludes by EXSET, WTSET, ELIMINATE.",
      "Skipped 1 matrix of characters other than sequences.",
    ],
  ],
])("%s warns of the data that were skipped", (name, notices) => {
  expect(readAlignment(FILES[name]).notices).toEqual(notices);
});

describe("FASTA variants and PIR", () => {
  test("a FASTA name that resembles a PIR header is not parsed as PIR", () => {
    expect(readAlignment(">P1;size=3\nMK\n>P2;size=1\nMR\n")).toMatchObject({
      format: "FASTA",
      names: ["P1;size=3", "P2;size=1"],
    });
    expect(readAlignment("#MEGA export\n>a\nMK\n>b\nMR\n").format).toBe("FASTA");
  });

  test("only the last * of a PIR record terminates its sequence", () => {
    expect(readFirstSequence(">P1;a\nx\nM*K**\n>P1;b\ny\nMRKL*\n")).toBe("M*K*");
  });

  test.each([
    [">P1;a\nkinase\nMK*\n>P1;b\nkinase\nMK\n", /line 4: The PIR sequence "b" does not end with "\*"/],
    [">P1;a\nMK*\n>P1;b\nMK*\n", /sequence where its description belongs/],
    [">P1;a\nx\nMK*\n>b\nMK*\n", /line 4: A PIR record has no type/],
    [">a\nMKvL\n>b\nMK\n", /"b" has length 2/],
    [">a\nmkvl\n>b\nmk\n", /"b" has length 2/],
  ])("%j is rejected", (text, message) => {
    expect(getReadError(text)).toMatch(message);
  });

  test("MACSE's frameshift mark masks a residue, or a whole codon", () => {
    expect(readAlignment(">a\nMK!L\n>b\nMKEL\n")).toMatchObject({
      sequences: ["MKXL", "MKEL"],
      notices: ['Read 1 residue with the frameshift mark "!" as unknown.'],
    });
    expect(readAlignment("2 9\na ATG!!CAAA\nb ATGTTCAA!\n")).toMatchObject({
      sequences: ["ATGNNNAAA", "ATGTTCNNN"],
      notices: ['Read 2 codons with the frameshift mark "!" as unknown.'],
    });
  });
});

describe("PAML's options", () => {
  test.each([
    ["2 3 P\na  MKL\nb  MRL\n2 1\n3\n", "MMKLLL"],
    ["2 6 P\na  ATG AAA\nb  ATG AAG\n1 2\n", "ATGAAAAAA"],
    ["2 3 P G\nG 2 1 2\na  MKL\nb  MRL\n2 1 1\n", "MMKL"],
    ["2 3 G\nG 2 1\n2\na  MKL\nb  MRL\n", "MKL"],
    ["2 6 G\nG 2\n12\n1\nATGAAA\n2\nATGAAG\n", "ATGAAA"],
    ["2 6 GC\na  ATGAAA\nb  ATGAAG\n", "ATGAAA"],
    ["2 3 protein\na  MKL\nb  MRL\n", "MKL"],
    ["2 5 sequential\nA MK\nC VL\nD WY\nE FH\n", "MKCVL"],
  ])("parses %j with the first sequence %s", (text, sequence) => {
    expect(readFirstSequence(text)).toBe(sequence);
  });

  test.each([
    ["2 4 P\na  MKLE\nb  MRLE\n2 1 1\n", /a count for each of the 4 patterns, but the file has 3/],
    ["2 3 P\na  MKL\nb  MRL\n0.5 0.25 0.25\n", /line 4: .*"0.5" is not a number of sites/],
    ["2 3 P\na  ACG\nb  ACT\n3 2 1\n", /single bases/],
    ["2 3 P\na  MKL\nb  MRL\n1 1 99999999999\n", /sum to 100,000,000,001 sites/],
    ["2 3 P\na  MKL\nb  MRL\n1 1 1\n".repeat(2), /contains 2 alignments/],
    ["2 4 G\nG 2\n112\na  MKLE\nb  MRLE\n", /line 2: Option G has 3 gene marks, for 4 sites/],
    ["2 3 W\nW         101\na  MKL\nb  MRL\n", /option W is not supported/],
  ])("%j is rejected", (text, message) => {
    expect(getReadError(text)).toMatch(message);
  });
});

describe("NEXUS commands", () => {
  test.each([
    ["exset * bad = 1-2 6;", "DEF"],
    ["EXSET *bad=2-.\\2;", "ADF"],
    ["exset spare = 1-2;", "ACDEFG"],
    ["exset * untitled = ;", "ACDEFG"],
    ["exset * old = 1; exset * new = 2;", "ADEFG"],
    ["exset * bad (vector) = 110 001;", "DEF"],
    ["charset broken = x; charset 'the ends' = 1 6; exset * bad = 'the ends' 3;", "CEF"],
    ["wtset * w = 1: all;", "ACDEFG"],
    ["wtset w = 5: all;", "ACDEFG"],
    ["wtset * w = 0: 1-2, 4, 1: 3 5-6;", "DFG"],
    ["wtset * w (vector) = 1 0 0 1 1 1;", "AEFG"],
    ["exclude 1-3;", "ACDEFG"],
  ])("applies %s", (commands, sequence) => {
    expect(readFirstSequence(writeNexus("ACDEFG", commands))).toBe(sequence);
  });

  test("PAUP's and MrBayes's exclusions apply in order", () => {
    expect(readFirstSequence(writeNexus("ACDEFG", "exclude 1-3; include 2;", undefined, "mrbayes"))).toBe(
      "CEFG",
    );
  });

  test("EQUATE defines symbols, and does not redefine a state's other letter case", () => {
    expect(
      readFirstSequence(writeNexus("M1uUaA", "", 'datatype=protein equate="1=(D N) u = C" equate="a={IL}"')),
    ).toBe("MBCCJA");
  });

  test("EXSET may remove whole codons, or the bases before the reading frame", () => {
    const frame = "exset * x = 1 5-7; codonposset * c = N: 1, 1: 2-.\\3, 2: 3-.\\3, 3: 4-.\\3;";
    expect(readFirstSequence(writeNexus("CATGAAACCC", frame, "datatype=dna"))).toBe("ATGCCC");
    expect(readFirstSequence(writeNexus("ATGAAA", "codonposset * c = N: 1-.;", "datatype=dna"))).toBe(
      "ATGAAA",
    );
  });

  test("AliView's default commands have no effect", () => {
    const commands =
      "EXSET * UNTITLED = ; CODONPOSSET * c = N:, 1: 1-7\\3, 2: 2-5\\3, 3: 3-6\\3; CODESET * c = Universal: all;";
    expect(readAlignment(writeNexus("ATGAAAC", commands, "datatype=dna"))).toMatchObject({
      sequences: ["ATGAAAC", "ATGAAAC"],
      notices: [],
    });
  });

  test("CODONPOSSET keeps the whole codons, across an intron", () => {
    const positions = "codonposset * c = 3: 1 4 9, 1: 2 5 10, 2: 3 8, N: 6-7;";
    expect(readAlignment(writeNexus("CATGAGTACC", positions, "datatype=dna"))).toMatchObject({
      sequences: ["ATGAAC", "ATGAAC"],
      notices: ["Removed 4 columns that the file excludes by CODONPOSSET."],
    });
  });

  test("an unknown setting gives a warning, and a named genetic code requires the code option", () => {
    const text = writeNexus("ATGAAA", "codeset * c = mtDNA.mam: all;", "datatype=dna colour=red");
    expect(readAlignment(text).notices).toEqual(['Skipped settings that NEXUS does not define: "colour".']);
    const input = { name: "x", alignment: readAlignment(text) };
    expect(() => prepareDataset(input, { translate: true })).toThrow(/"mtDNA.mam".*`code`/);
    expect(prepareDataset(input, { translate: true, code: 2 }).code).toBe(2);
  });

  test.each([
    [writeNexus("ACDEFG", "exset * x = 5-7;"), /line 10: EXSET reaches column 7, but the alignment has 6/],
    [writeNexus("ACDEFG", "exset * x = all;"), /No column is left after EXSET/],
    [writeNexus("ACDEFG", "exset * x = gapped;"), /"gapped" is not a range/],
    [writeNexus("ACDEFG", `exset * x = ${"1-6 ".repeat(2000)};`), /too many times/],
    [writeNexus("ACDEFG", "wtset * w = 2: 1-3, 1: 4-6;"), /WTSET "w" gives the weight "2"/],
    [writeNexus("ACDEFG", "delete a;", undefined, "paup"), /DELETE/],
    [writeNexus("ACDEFG", "assume exset=x;", undefined, "paup"), /ASSUME/],
    [writeNexus("ACDEFG", "", "datatype=protein tokens"), /TOKENS/],
    [writeNexus("ACDEFG", "", "datatype=protein items=(min max)"), /ITEMS/],
    [writeNexus("ACDEFG", "", "datatype=protein statesformat=frequency"), /STATESFORMAT/],
    [writeNexus("ACDEFG", "", 'datatype=protein equate="Ala=Gly"'), /EQUATE has "Ala=Gly"/],
    [writeNexus("ATGAAACCC", "exset * x = 3-.\\3;", "datatype=dna"), /EXSET splits codons/],
  ])("invalid input %# is rejected", (text, message) => {
    expect(getReadError(text)).toMatch(message);
  });
});

describe("MEGA and MSF", () => {
  const [mega, msf] = [FILES["interleaved.meg"], FILES["pileup.msf"]];

  test("MEGA's original layout is read", () => {
    expect(readAlignment("#mega\nTITLE: old\n\n#a\nMK\nL\n#b\nM.I\n").sequences).toEqual(["MKL", "MKI"]);
  });

  test("MEGA's genes and genetic code are reported", () => {
    const text =
      "#mega\n!Format CodeTable=Yeast_Mitochondrial;\n!Gene=x;\n#a ATG\n#b ATG\n!Gene=y;\n#a AAA\n#b AAG\n";
    expect(readAlignment(text)).toMatchObject({
      sequences: ["ATGAAA", "ATGAAG"],
      notices: [expect.stringContaining("2 genes")],
      namedCode: "Yeast_Mitochondrial",
    });
  });

  test("an MSF sequence may be listed as shorter, or excluded", () => {
    const text = msf
      .replace("Human oo  Len: 24", "Human Len: 23")
      .replace("SLK~", "SLK")
      .replace(" Name: Frog", "! Name: Frog");
    const { names, sequences, notices } = readAlignment(text);
    expect(names).toEqual(["Human", "Mouse", "Chicken"]);
    expect(sequences[0]).toBe("MKVLAAGTWYHEDRNCQIFPSLK-");
    expect(notices).toHaveLength(2);
  });

  test.each([
    [mega.replace("Protein", "Distance"), /line 5: The data type is "Distance"/],
    [mega.replace("NSites=24", "NSites=25"), /Expected 25 sites/],
    [mega.replace("NSeqs=4", "NTaxa=5"), /Expected 5 sequences/],
    [mega.replace("=Data", "=Data Property=Intron"), /"Property=Intron" marks sites/],
    [mega.replace("=Data", "=Data CodonStart=2"), /"CodonStart=2" marks sites/],
    [mega.replace("proteins;", "proteins"), /line 2: .*"!title" does not end with ";"/],
    [mega.replace("!Domain", "!Weights"), /"!weights" is not known/],
    [mega.repeat(2), /contains 2 alignments/],
    [msf.slice(0, msf.lastIndexOf("21")), /"Human" has length 20, but the header says 24/],
    [msf.replace("Frog  TLRE", "Toad  TLRE"), /line 23: "Toad" is not in the list/],
    [msf.replace("Name: Frog", "Name: Mouse"), /Duplicate name "Mouse"/],
    [msf.replace("//", ""), /does not end with "\/\/"/],
    [msf.repeat(2), /contains 2 alignments/],
  ])("invalid input %# is rejected", (text, message) => {
    expect(getReadError(text)).toMatch(message);
  });
});

test.each([
  ['<?xml version="1.0"?>\n<phyloxml><phylogeny/></phyloxml>', /This is PhyloXML.*Phylo\.convert/],
  ['<nex:nexml version="0.9"></nex:nexml>', /This is NeXML.*DendroPy/],
  ["#=RF xxxx\na MKVL\nb MK.L\n", /This is SELEX.*esl-reformat/],
  ["a  MKVLAAGTWYHEDRNCQIFPSLK\nb  MKVLAAGTWYHEDRNCQIFP...\n", /This is SELEX/],
])("%j is identified, with a conversion command", (text, message) => {
  expect(getReadError(text)).toMatch(message);
  expect(getErrorMessage(() => readTrees(text))).toMatch(message);
});
