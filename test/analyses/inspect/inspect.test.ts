import { expect, test } from "vitest";
import { inspectAlignment, inspectTree } from "../../../src/analyses/inspect/run.ts";
import { readAlignment, readTrees } from "../../../src/io/read.ts";

const parseTopology = (newick: string) => ({ name: "species", tree: readTrees(newick)[0] });
const createInput = (fasta: string, ...trees: string[]) => ({
  name: "gene",
  alignment: readAlignment(fasta),
  topologies: trees.map(parseTopology),
});
const PROTEIN = createInput(
  ">Human\nMMEB-X\n>Mouse\nLLE---\n>Chimp\nMMEB-X\n",
  "(Human,Mouse,Chimpanzee,Frog);",
);
const DNA = createInput(">a\nATGAARTAA\n>b\nATGAAA---\n");

test("a protein and its mismatch with the tree are described", () => {
  const record = inspectAlignment(PROTEIN);
  expect(record).toMatchObject({
    taxa: 3,
    sites: 6,
    patterns: 4,
    residueCounts: { M: 4, L: 2, E: 3, N: 0 },
    fits: [],
  });
  expect(record.inspection).toEqual({
    format: "FASTA",
    dataType: "protein",
    gaps: 5,
    ambiguous: { B: 2, X: 2 },
    absentResidues: "ARNDCQGHIKFPSTWYV".split(""),
    identicalSequences: [["Human", "Chimp"]],
    matches: [
      { topology: "species", matched: 2, extraSequences: ["Chimp"], extraTips: ["Chimpanzee", "Frog"] },
    ],
  });
  expect(record.notices[0]).toMatch(/"Chimp" \(the tree has "Chimpanzee"\).*`dropExtra`/);
});

test("dropExtra describes what would be fitted", () => {
  expect(inspectAlignment(PROTEIN, { dropExtra: true })).toMatchObject({
    taxa: 2,
    inspection: { identicalSequences: [] },
  });
});

test("DNA is described by base, or as its translation", () => {
  expect(inspectAlignment(DNA)).toMatchObject({
    sites: 9,
    patterns: 6,
    notices: [expect.stringContaining("`translate`")],
    inspection: { dataType: "DNA", gaps: 3, ambiguous: { R: 1 }, absentResidues: [] },
  });
  expect(inspectAlignment(DNA, { translate: true })).toMatchObject({
    sites: 2,
    residueCounts: { M: 2, K: 2 },
  });
});

test("a tree is described unrooted", () => {
  expect(inspectTree(parseTopology("((a:1,b:1,c),(d,e));"))).toEqual({
    name: "species",
    tips: 5,
    tipNames: "abcde".split(""),
    branches: 6,
    lengths: 2,
    polytomies: 1,
  });
});
