import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findCladeTips, labelCladeBranches } from "../../src/analyses/contrast/partitions/by-branches.ts";
import { pruneTree } from "../../src/data/tree.ts";
import { readAlignment, readAnnotation, readDataset, readSiteLabels, readTrees } from "../../src/index.ts";
import { readClades, readDatasetTable } from "../../src/io/table/group-table.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { generateRandomTree } from "../support/random-case.ts";

const ALIGNMENT = readAlignment(">ref\nMK-VLE\n>other\nMRAILD\n");
const splitTable = (text: string) => text.split("\n").map((line) => line.split("|"));
const readLabels = (text: string, options = {}) =>
  readSiteLabels(splitTable(text), ALIGNMENT, options).labels;

describe("a table of sites", () => {
  const EXPECTED_LABELS = ["in", null, null, "out", "in", null];

  test.each([
    ["numbered columns", "column|class\n1|in\n4|out\n5|in", {}],
    ["no header", "5|in\n1|in\n4|out", {}],
    ["a row for each column", "class\nin\nNA\n-\nout\nin\n?", {}],
    ["a bare list", "in\nNA\n-\nout\nin\n?", {}],
    [
      "a title, other columns and mixed case",
      "My sites\nSite|aa|Class|note\n1|M|in|x\n4|Val|out|y\n5|L|In|z",
      {},
    ],
    ["numbers under any heading", "k|class\n6|\n5|in\n4|out\n3|\n2|\n1|in", {}],
    ["a chosen column", "site|a|b\n1|x|in\n4|x|out\n5|y|in", { column: "B" }],
    ["residues", "residue|class\n1|in\n3|out\n4|in", { reference: "ref" }],
    [
      "a structure's numbers",
      "pdb_pos|pdb_aa|class\n21|M|in\n22|K|\n23|V|out\n24|L|in\n25|E|",
      { reference: "ref" },
    ],
  ])("is read with %s", (_, text, options) => expect(readLabels(text, options)).toEqual(EXPECTED_LABELS));

  test("is matched to the reference across a numbering jump and a mutation", () => {
    const sequence = "MKVLAAGDERTWYPHNQSCFIMDGKRE";
    const rows = Array.from(
      sequence,
      (letter, i) => `${i + (i < 13 ? 10 : 14)}|${i === 5 ? "W" : letter}|${i}`,
    );
    const notices: string[] = [];
    const options = { reference: "a", notify: (warning) => notices.push(warning) };
    const actual = readSiteLabels(
      splitTable(["resnum|aa|depth", ...rows].join("\n")),
      readAlignment(`>a\n${sequence}\n>b\n${sequence}\n`),
      options,
    );
    expect(actual.labels).toEqual(Array.from(sequence, (_, i) => (i === 5 ? null : i)));
    expect(notices).toEqual([
      expect.stringContaining("adding -9, -13"),
      expect.stringMatching(/Skipped 1 row.*: 15/),
    ]);
  });

  test("may have numeric labels with decimal commas", () =>
    expect(readLabels("column|rsa\n1|0,5\n2|0\n3|NA\n6|1,25")).toEqual([0.5, 0, null, null, null, 1.25]));

  test.each([
    ["column|class\n1|a\n7|b", {}, /line 3.*column 7, but they run from 1 to 6/],
    ["column|class\n0|a\n1|b", {}, /line 2.*column 0/],
    ["burial\na\nb\na\nb\na", {}, /5 rows for 6 columns/],
    ["class\na\nb", {}, /2 rows for 6 columns/],
    ["residue|class\n1|a", {}, /numbers residues.*`reference`/],
    ["residue|class\n6|a", { reference: "ref" }, /residue 6, but they run from 1 to 5/],
    ["residue|class\n1|a", { reference: "Ref" }, /Did you mean "ref"/],
    ["column|aa|class\n1|M|a\n3|V|b\n4|L|a\n5|E|a", {}, /Only 1 of the table's 4 amino acids.*`reference`/],
    ["column|a|b\n1|x|y", {}, /Several.*"a", "b"/],
    ["column|a\n1|x", { column: "rsa" }, /no column "rsa"/],
    ["column|class\n1|a\n1|b", {}, /line 3.*Two rows have the number 1/],
    ["column|rsa\n1|0.1\n2|0.2\n3|high", {}, /line 4.*"high", is not a number/],
    ["column|class\n1|a\n2|a\n3A|b", {}, /line 4.*not an integer/],
  ])("rejects %j", (text, options, message) => expect(() => readLabels(text, options)).toThrow(message));
});

describe("other files of labels", () => {
  const readAnnotationLabels = (text: string, options = {}) =>
    readAnnotation(text, ALIGNMENT, options)?.labels;
  const STOCKHOLM =
    "# STOCKHOLM 1.0\nref MK-\n#=GR ref SA 90-\n#=GC SS_cons HH.\n\nref VLE\n#=GR ref SA 3X1\n#=GC SS_cons EEC\n//\n";

  test("sets of columns label their sites", () => {
    for (const text of [
      "#NEXUS\nbegin sets; charset a = 1-2; charset b = 4 6; end;",
      "LG, a = 1-2\nLG, b = 4, 6",
    ])
      expect(readAnnotationLabels(text)).toEqual(["a", "a", null, "b", null, "b"]);
    expect(() => readAnnotationLabels("charset a = 1-9;")).toThrow("reaches column 9");
  });

  test("Stockholm annotation is joined across blocks", () => {
    expect(readAnnotationLabels(STOCKHOLM, { column: "SS_cons" })).toEqual(["H", "H", null, "E", "E", "C"]);
    expect(readAnnotationLabels(STOCKHOLM, { reference: "ref" })).toEqual([9, 0, null, 3, null, 1]);
    expect(() => readAnnotationLabels(STOCKHOLM)).toThrow(/2 lines of annotation.*"SA", "SS_cons"/);
  });

  test("a table is not read as annotation", () =>
    expect(readAnnotationLabels("column\tclass\n1\trsa=1-2\n")).toBeUndefined());
});

/** Returns the branch marks of `tree`, keyed by the tips on the smaller side of each branch. */
function getMarksByClade(tree) {
  const getCladeName = (branch) =>
    tree.tips.filter((_, tip) => findCladeTips(tree, (other) => other === branch)[tip]).join("");
  return Object.fromEntries(
    (tree.marks ?? []).flatMap((mark, branch) => (mark ? [[getCladeName(branch), mark]] : [])),
  );
}

describe("branch marks", () => {
  test.each([
    ["((a,b) #1,c,(d,e #2));", { ab: "#1", e: "#2" }],
    ["((a:1,b:1):2 #1,c:1,(d:1,e#2:1):1);", { ab: "#1", e: "#2" }],
    ["((a,b)'#1':2,c,(d,'e' #2));", { ab: "#1", e: "#2" }],
    ["((a{x},b)Node1{Fore ground}:1,c,(d,e)95);", { a: "x", ab: "Fore ground" }],
    ["(((a,b #0)$2,c #3)$1,d,e,f,g);", { a: "#2", ab: "#2", c: "#3", abc: "#1" }],
    ["((a,b)#1,(c,(d,e)));", { ab: "#1" }],
    ["((a,b)#1,(c,(d,e))#2);", { ab: "background" }],
    ["(a#1,a#2,b);", {}],
  ])("are resolved in %s", (text, marks) => expect(getMarksByClade(readTrees(text)[0])).toEqual(marks));

  test("are preserved by pruning", () =>
    expect(getMarksByClade(pruneTree(readTrees("((a,b)#1,c,(d,e));")[0], (name) => name !== "b"))).toEqual({
      a: "#1",
    }));

  test("are distinguished from suffixes of sequence names", () => {
    const { topologies } = readDataset({ alignment: ">a#1\nMK\n>b\nMR\n>c\nLK\n", tree: "(a#1,b#2,c);" });
    expect(getMarksByClade(topologies[0].tree)).toEqual({ b: "#2" });
  });
});

test("a branch is assigned to a group exactly when one side of its split has only that group", () =>
  fc.assert(
    fc.property(fc.integer({ min: 1 }), (seed) => {
      const random = createRandom(seed);
      const tree = generateRandomTree(3 + Math.floor(9 * random()), random, () => 1, 0.2);
      const groupsByTip = new Map(
        tree.tips.flatMap((tip) => (random() < 0.8 ? [[tip, random() < 0.7 ? "x" : "y"]] : [])),
      );
      const isBelow = (node, branch) =>
        node === branch || (node < tree.parent.length && isBelow(tree.parent[node], branch));
      const expected = Array.from(tree.parent, (_, branch) => {
        const sides = [true, false].map(
          (side) =>
            new Set(
              tree.tips.filter((_, tip) => isBelow(tip, branch) === side).map((tip) => groupsByTip.get(tip)),
            ),
        );
        const claims = new Set(
          sides.flatMap((groups) => (groups.size === 1 ? [...groups].filter(Boolean) : [])),
        );
        return claims.size === 1 ? [...claims][0] : "background";
      });
      expect(labelCladeBranches(tree, groupsByTip)).toEqual(expected);
    }),
    { seed: 1 },
  ));

test("a table of clades keeps each taxon's line", () =>
  expect(readClades(splitTable("strain|year|host\na|1|Human\n\nb|2|human"), "t")).toEqual([
    { taxon: "a", group: "Human", file: "t", line: 2 },
    { taxon: "b", group: "Human", file: "t", line: 4 },
  ]));

test("a table of datasets may have trees and a covariate, and then no groups", () => {
  const table = splitTable("gene|Ne|tree\na|1,5|a.nwk\nb|NA|\nc|-2|c.nwk");
  const { groups, trees, covariates } = readDatasetTable(table, { covariate: "ne" });
  expect([groups, trees, covariates].map(Object.fromEntries)).toEqual([
    {},
    { a: "a.nwk", c: "c.nwk" },
    { a: 1.5, c: -2 },
  ]);
  expect(() => readDatasetTable(table, { covariate: "tree" })).toThrow(/line 2.*not a number/);
  expect(readDatasetTable(splitTable("gene|clade|tree\na|x|a.nwk"), {}).groups).toEqual(
    new Map([["a", "x"]]),
  );
  expect(() => readDatasetTable(table, { covariate: "size" })).toThrow('no column "size"');
});
