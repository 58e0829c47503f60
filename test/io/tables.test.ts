import { describe, expect, test } from "vitest";
import { getGeneticCode } from "../../src/data/genetic-code.ts";
import { readProperty } from "../../src/io/model/property-files.ts";
import { guessSeparator, NAME_SEPARATORS } from "../../src/io/table/cells.ts";
import { readGroups } from "../../src/io/table/group-table.ts";
import { readCodonFrequencies } from "../../src/io/table/keyed-table.ts";
import { readNames } from "../../src/io/table/pair-table.ts";
import { getErrorMessage, splitCells } from "./support.ts";

const LETTERS = "ARNDCQEGHILKMFPSTWYV".split("");
const THREE_LETTER_CODES =
  "Ala Arg Asn Asp Cys Gln Glu Gly His Ile Leu Lys Met Phe Pro Ser Thr Trp Tyr Val".split(" ");
const FULL_NAMES =
  "Alanine,Arginine,Asparagine,Aspartic acid,Cysteine,Glutamine,Glutamate,Glycine,Histidine,Isoleucine,Leucine,Lysine,Methionine,Phenylalanine,Proline,Serine,Threonine,Tryptophan,Tyrosine,Valine".split(
    ",",
  );
const VALUES = LETTERS.map((_, i) => ((i * 7) % 20) / 4 - 2);
const formatDecimalComma = (value: number) => String(value).replace(".", ",");
const writeRows = (row: (i: number) => string) => LETTERS.map((_, i) => row(i)).join("\n");
const plainTable = writeRows((i) => `${LETTERS[i]},${VALUES[i]}`);

describe("properties", () => {
  test.each(
    Object.entries({
      "no header": plainTable,
      "another order": plainTable.split("\n").toReversed().join("\n"),
      "a title and empty rows": `Scale 2, as published\n\n,\namino acid,value\n${plainTable.replaceAll("\n", "\n\n")}\n,\n`,
      "a header that is a residue's letter": `aa,H\n${plainTable}`,
      "semicolons and decimal commas": writeRows(
        (i) => `${THREE_LETTER_CODES[i].toUpperCase()};${formatDecimalComma(VALUES[i])}`,
      ),
      "tabs and full names": writeRows(
        (i) => `${FULL_NAMES[i]}\t${VALUES[i].toExponential().replace(/^-/, "−")}`,
      ),
      "runs of spaces": writeRows((i) => `${LETTERS[i].toLowerCase()} ${String(VALUES[i]).padStart(7)}`),
      "spaces and decimal commas": writeRows((i) => `${LETTERS[i]} ${formatDecimalComma(VALUES[i])}`),
      "row numbers and two names": `,name,letter,value\n${writeRows((i) => `${i + 1},${THREE_LETTER_CODES[i]},${LETTERS[i]},${VALUES[i]}`)}`,
      "a row of names": `${LETTERS.join()}\n${VALUES.join()}`,
      "a labelled row under a title": `My scale\n;${THREE_LETTER_CODES.join(";")}\n\nH;${VALUES.map(formatDecimalComma).join(";")}`,
      "a padded row": `${LETTERS.map((letter) => letter.padStart(6)).join("")}\n${VALUES.map((value) => String(value).padStart(6)).join("")}`,
    }),
  )("%s", (_, text) => {
    expect(readProperty(splitCells(text))).toEqual(VALUES);
  });

  test.each([
    [plainTable.replace(/\nW.*/, ""), /Expected 20 values, but found 19: none for W/],
    [`${plainTable}\nala,3`, /p.csv, line 21: The amino acid A is listed twice/],
    [plainTable.replace(/R,.*/, "R,3 kJ"), /line 2: The value of R, "3 kJ", is not a number/],
    [plainTable.replace(/R,.*/, "R,NA"), /line 2: The value of R, "NA", is not a number/],
    [writeRows((i) => `${LETTERS[i]},${formatDecimalComma(VALUES[i])}`), /several values.*decimal commas/],
    [
      `${LETTERS.join()}\n${VALUES.map(formatDecimalComma).join()}`,
      /line 2: The row has 35 values, .* 20 headings.*decimal comma/,
    ],
    [writeRows((i) => `${LETTERS[i]};${i ? i : "1,234"}`), /"1,234" could mark decimals or thousands/],
    [writeRows((i) => `${LETTERS[i]};${i ? i : "1.234"}`), /"1.234" could mark decimals or thousands/],
    [plainTable.replace(/A,.*/, "A,NaN"), /line 1: The value of A, "NaN", is not a number/],
    [writeRows((i) => `${LETTERS[i]},`), /line 1: A has no value/],
    [writeRows((i) => `${LETTERS[i]},1`), /All 20 values are the same/],
    ["\n", /empty/],
  ])("invalid input %# is rejected", (text, message) => {
    expect(getErrorMessage(() => readProperty(splitCells(text), "p.csv"))).toMatch(message);
  });
});

describe("codon frequencies", () => {
  const code = getGeneticCode();
  const expected = Float64Array.from(code.codons, (_, i) => (i + 1) / 1891);

  test("counts are normalised, RNA letters are read and stops ignored", () => {
    const rows = code.codons.map((codon, i) => `${codon.replaceAll("T", "U").toLowerCase()};${i + 1},0`);
    expect(readCodonFrequencies(splitCells(`Usage\ncodon;count\nuaa;50\n${rows.join("\n")}`), code)).toEqual(
      expected,
    );
  });

  test("codons may be the header row", () => {
    expect(readCodonFrequencies([code.codons, code.codons.map((_, i) => String(i + 1))], code)).toEqual(
      expected,
    );
  });

  test("every sense codon of the code needs a value that is not negative", () => {
    const rows = code.codons.map((codon) => [codon, "1"]);
    expect(getErrorMessage(() => readCodonFrequencies(rows, getGeneticCode(4)))).toContain("none for TGA");
    expect(getErrorMessage(() => readCodonFrequencies(rows.with(0, ["TTT", "-1"]), code))).toContain(
      "TTT is negative",
    );
  });
});

describe("groups", () => {
  test.each([
    "a,Inner\n__proto__,Outer\nc,Inner",
    "dataset\tgroup\na\tInner\n__proto__\tOuter\nc\tINNER\nc\tinner.",
    "Proteins, by place\n\nGene;Class\n a ;Inner\n;\n__proto__;Outer\nc;Inner\n",
    "Proteins\na,Inner\n__proto__,Outer\nc,Inner",
    "GROUP,length,DATASET\nInner,1,a\nOuter,,__proto__\nInner,3,c",
    "dataset    group\na          Inner\n__proto__  Outer\nc          Inner",
  ])("reads the groups from %j", (text) => {
    expect([...readGroups(splitCells(text))]).toEqual([
      ["a", "Inner"],
      ["__proto__", "Outer"],
      ["c", "Inner"],
    ]);
  });

  test.each([
    ["a,x\nb,y\na,y", /g.csv, line 3: Dataset "a" has two groups, "x" and "y"/],
    ["dataset,group\n,x", /line 2: A row names no dataset/],
    ["a,x\nb,", /line 2: Dataset "b" has no group/],
    ["a,x,y\nb,x,y", /3 cells/],
    ["a\nb", /no row with a dataset and a group/],
  ])("%j is rejected", (text, message) => {
    expect(getErrorMessage(() => readGroups(splitCells(text), "g.csv"))).toMatch(message);
  });
});

test("groups that are spelled differently are merged only with a warning", () => {
  const notices: string[] = [];
  const readGroupNames = (text: string) => [
    ...readGroups(splitCells(text), "g.csv", (warning) => notices.push(warning)).values(),
  ];
  expect(readGroupNames("g1,Käfer\ng2,Köfer\ng3,Käfer")).toEqual(["Käfer", "Köfer", "Käfer"]);
  expect(notices).toEqual([]);
  expect(readGroupNames("g1,A\ng2,a\ng3,x²\ng4,x2\ng5,a")).toEqual(["A", "A", "x²", "x²", "A"]);
  expect(notices).toEqual([expect.stringContaining('"a" as "A", "x2" as "x²". To keep them apart')]);
});

describe("names", () => {
  test.each([
    "s|1\tRed ant\ns|2\tbee",
    "s|1,Red ant\ns|2,bee",
    "Samples\n\nSpecies;site;Gene ID\nRed ant;Oslo;s|1\nbee;;s|2",
    "sequence,tip\n>s|1,Red ant\n>s|2,bee",
  ])("reads the tip names from %j", (text) => {
    const rows = text.split("\n").map((line) => line.split(guessSeparator(text, NAME_SEPARATORS)));
    expect(Object.fromEntries(readNames(rows))).toEqual({ "s|1": "Red ant", "s|2": "bee" });
  });

  test("a decomposed accent is normalised to its composed form", () => {
    expect(readNames([["Ka\u0308fer", "bee"]]).get("Käfer")).toBe("bee");
  });

  test("a sequence mapped to two tips is rejected", () => {
    expect(getErrorMessage(() => readNames(splitCells("s1,ant\ns1,bee"), "n.csv"))).toMatch(
      /n.csv, line 2: Sequence "s1" has two tips/,
    );
  });
});
