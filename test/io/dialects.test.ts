import { describe, expect, test } from "vitest";
import { readAlignment, readDataset, readTrees } from "../../src/index.ts";
import { readPartitions } from "../../src/io/sites/partition-files.ts";
import { getErrorMessage, TEXT_VARIANTS } from "./support.ts";

const NAMES = ["ant", "bee", "cat", "dog"];
const SEQUENCES = ["MKVLAWDEHR", "MKILAWDEHK", "MRVLSWEEHR", "MRVFSWEDQR"];
const EXPECTED = { names: NAMES, sequences: SEQUENCES };
const writeRows = (writeRow: (name: string, sequence: string, index: number) => string) =>
  NAMES.map((name, i) => `${writeRow(name, SEQUENCES[i], i)}\n`).join("");
const ROWS = writeRows((name, sequence) => `${name}  ${sequence}`);

describe("FASTA followed by a tree", () => {
  const fasta = writeRows((name, sequence) => `>${name} (gene)\n${sequence}`);
  const newick = "((ant{Test},bee #1):0.1,cat,dog);\n";

  test.each(Object.entries(TEXT_VARIANTS))("gives the alignment and the tree with %s", (_, applyVariant) => {
    const text = applyVariant(fasta + newick);
    expect(readAlignment(text)).toMatchObject({ ...EXPECTED, format: "FASTA", trees: readTrees(newick) });
    expect(readTrees(text)).toEqual(readTrees(newick));
  });

  test("reports a malformed tree, and an unmatched parenthesis, at its line", () => {
    expect(getErrorMessage(() => readAlignment(`${fasta}((ant,bee),cat,dog;`))).toMatch(/^line 9/);
    expect(getErrorMessage(() => readAlignment(`${fasta}(MK`))).toMatch(/^line 9: Illegal character/);
  });
});

describe("PAML", () => {
  test.each([
    ["every sequence", writeRows((name, sequence) => `${name}\n${sequence}*\n`)],
    ["one sequence", ROWS.replace("HK\n", "HK*\n")],
    [
      "interleaved sequences",
      writeRows((name, sequence) => `${name}  ${sequence.slice(0, 6)}`) +
        writeRows((_, sequence) => `${sequence.slice(6)}*`),
    ],
  ])("ignores a stop beyond the header's count in %s", (_, rows) => {
    expect(readAlignment(`4 10\n${rows}`)).toMatchObject({
      ...EXPECTED,
      notices: [expect.stringContaining("10 sites")],
    });
  });

  test("ignores a stop codon beyond the count, and rejects any other excess", () => {
    expect(readAlignment("2 6\na  ATG AAA TAA\nb  ATG AAG TGA\n").sequences).toEqual(["ATGAAA", "ATGAAG"]);
    expect(getErrorMessage(() => readAlignment("2 6\na  ATG AAA TAC\nb  ATG AAG TGC\n"))).toContain("9");
  });

  test.each([
    "4 10  G\nG 2\n1111122222\n[another division]\n",
    "3 10\n\n4 10 G\nG 2\n5 5\n",
    "// end of file\n4 10\n",
  ])("skips the unused header %j", (notes) =>
    expect(readAlignment(`4 10\n${ROWS}\n${notes}`)).toMatchObject(EXPECTED),
  );

  test("rejects a second alignment after an unused header", () => {
    expect(getErrorMessage(() => readAlignment(`4 10\n${ROWS}3 10\n4 10\n${ROWS}`))).toContain(
      "contains 2 alignments",
    );
  });
});

describe("NEXUS", () => {
  const writeNexus = ({ rows = ROWS, labels = "", after = "" }) =>
    `#NEXUS\nbegin taxa; dimensions ntax=4; taxlabels ${NAMES.join(" ")}; end;
    begin characters; dimensions nchar=10; format datatype=protein; ${labels} matrix\n${rows}; end; ${after}`;

  test.each([
    ["tips in another letter case", ROWS, "tree t = ((Ant,BEE),cat,dog);"],
    ["TRANSLATE in another letter case", ROWS, "translate 1 ANT, 2 Bee, 3 cat, 4 dog; tree t = ((1,2),3,4);"],
    ["rows in another letter case", ROWS.toUpperCase(), "tree t = ((ant,bee),cat,dog);"],
    ["numbered rows", writeRows((_, sequence, i) => `${i + 1} ${sequence}`), "tree t = ((1,2),cat,dog);"],
  ])("resolves %s to the taxon labels", (_, rows, trees) => {
    const alignment = readAlignment(writeNexus({ rows, after: `begin trees; ${trees} end;` }));
    expect(alignment).toMatchObject({ ...EXPECTED, trees: readTrees("((ant,bee),cat,dog);") });
  });

  test("distinguishes taxa whose labels differ only in letter case", () => {
    const text = "#NEXUS\nbegin taxa; taxlabels a A b; end; begin trees; tree t = (A,a,B); end;";
    expect(readTrees(text)[0].tips).toEqual(["A", "a", "b"]);
  });

  test.each([
    ["charstatelabels 1 first, 3 third / a b;", "first-third"],
    ["charlabels 'N term' second Third;", "'n term' - third"],
    ["charlabels first second third;", "1 second third"],
  ])("applies an EXSET that uses %s", (labels, columns) => {
    const { sequences } = readAlignment(
      writeNexus({ labels, after: `begin assumptions; exset * x = ${columns}; end;` }),
    );
    expect(sequences).toEqual(SEQUENCES.map((sequence) => sequence.slice(3)));
  });

  test("rejects a character label that names two columns", () => {
    const text = writeNexus({
      labels: "charlabels loop loop;",
      after: "begin assumptions; exset * x = loop; end;",
    });
    expect(getErrorMessage(() => readAlignment(text))).toContain('"loop" is not a range');
  });
});

test("IQ-TREE's scheme for a directory is rejected because it spans several files, and one whole file is read", () => {
  const writeScheme = (files: string[]) =>
    `#nexus\nbegin sets;\n${files.map((file) => `charset ${file} = d/${file}: , ;\n`).join("")}end;`;
  expect(getErrorMessage(() => readPartitions(writeScheme(["a.fa", "b.fa"])))).toContain(
    'several alignments, such as "d/a.fa" and "d/b.fa"',
  );
  expect(readPartitions(writeScheme(["a.fa"]))[0].ranges).toEqual([{ first: 1, last: Infinity, stride: 1 }]);
});

test("branch marks that differ only in letter case are one class, with a warning", () => {
  const { topologies, notices } = readDataset({
    alignment: `4 10\n${ROWS}`,
    tree: "((ant{Foreground},bee{foreground}){FOREGROUND},(cat{Background},dog){foreground});",
  });
  expect(topologies[0].tree.marks).toEqual([
    "Foreground",
    "Foreground",
    "background",
    undefined,
    "Foreground",
  ]);
  expect(notices).toContainEqual(expect.stringContaining('"foreground" as "Foreground"'));
});
