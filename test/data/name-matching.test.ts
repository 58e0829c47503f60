import { expect, test } from "vitest";
import { inspectAlignment } from "../../src/analyses/inspect/run.ts";
import { matchNames } from "../../src/data/name-matching.ts";
import { type PrepareOptions, prepareDataset } from "../../src/data/prepare-dataset.ts";
import { buildTreeFromEdges } from "../../src/data/tree.ts";
import { readAlignment, readTrees } from "../../src/io/read.ts";
import { getErrorMessage } from "../io/support.ts";

const SPECIES = "(ant,bee,cat);";

const createInput = (headers: string[], newick: string) => ({
  name: "g",
  alignment: readAlignment(
    headers.map((header, i) => `>${header}\nARNDCQEGHILKMFPSTWYV${"WYFHP"[i]}\n`).join(""),
  ),
  topologies: newick ? readTrees(newick).map((tree, i) => ({ name: `t${i}`, tree })) : [],
});
const prepareHeaders = (headers: string[], newick: string, options?: PrepareOptions) =>
  prepareDataset(createInput(headers, newick), options);

/** In each case the tips are in the reverse order of the sequences. */
test.each([
  [["cat|g1", "bee|g2", "ant|g3"], SPECIES, "cat bee ant"],
  [["cat_G1 like the ant's", "bee/1-60", "sp|P1|ant"], SPECIES, "cat bee ant"],
  [["cat", "bee@7", "ant"], SPECIES, "cat bee ant"],
  [
    ["XP_1.1 kinase [Felis catus]", "P2 kinase OS=Apis cerana OX=7461", "Mus musculus g3"],
    "(Mus_musculus,Apis_cerana,Felis_catus);",
    "Felis_catus Apis_cerana Mus_musculus",
  ],
  [["9606.P1", "10090.P2", "7227.P3"], "(7227,10090,9606);", "9606 10090 7227"],
  [["sp10_a", "sp1_b", "sp1_x_c"], "(sp1_x,sp1,sp10);", "sp10 sp1 sp1_x"],
  [["g1", "g2", "g3"], "(ant_g3,bee_g2,cat_g1);", "g1 g2 g3"],
  [["c@1:5-9", "b+(x)", "Käfer"], "(K__fer,b__x_,c_1_5-9);", "c@1:5-9 b+(x) Käfer"],
  [["cat", "bee", "ant"], "(3,2,1);", "cat bee ant"],
])("the headers %j match the tips of %s", (headers, newick, expected) => {
  const { alignment, topologies, notices } = prepareHeaders(headers, newick);
  expect(alignment.names).toEqual(expected.split(" "));
  expect(topologies[0].tree.tips).toEqual(alignment.names.toReversed());
  expect(notices).toEqual([expect.stringMatching(/^Paired \d sequences? with .*" is "/)]);
  expect(inspectAlignment(createInput(headers, newick)).notices).toEqual(notices);
});

test.each([
  [
    ["ant|1", "ant|2", "bee|1", "cat|1"],
    SPECIES,
    /"ant\|1" \(matches the tip "ant", as does "ant\|2": paralogues/,
  ],
  [["ant", "ant_2", "bee", "cat"], SPECIES, /"ant_2" \(matches the tip "ant", as does "ant": paralogues/],
  [["ant", "ant_bee", "cat"], SPECIES, /"ant_bee" \(matches the tips "ant", "bee"\)/],
  [["sp_x_g1", "bee", "cat"], "(sp,sp_x,bee,cat);", /matches the tips "sp", "sp_x"/],
  [["g1", "bee", "cat"], "(ant_g1,dog_g1,bee,cat);", /matches the tips "ant_g1", "dog_g1"/],
  [["Mus spretus", "bee", "cat"], "(Mus_musculus,bee,cat);", /lacks 1 of the 3/],
  [["mantis", "bee", "cat"], SPECIES, /lacks 1 of the 3/],
  [["x like ant", "bee", "cat"], SPECIES, /lacks 1 of the 3/],
  [["mt+", "bee", "cat"], "(mt-,bee,cat);", /lacks 1 of the 3/],
  [["Käfer", "bee", "cat"], "(Köfer,bee,cat);", /lacks 1 of the 3/],
  [["a:1", "a@1", "bee", "cat"], "(a_1,bee,cat);", /lacks 2 of the 4/],
  [["s2", "s3", "s1"], "(1,2,3);", /lacks 3 of the 3.*`names`/],
  [["t2", "t1", "out"], "(1,2,3);", /lacks 3 of the 3/],
  [["ant_x_dog", "bee", "cat"], SPECIES, /"ant_x_dog" \(is it the tip "ant"\?\)/],
  [["ant", "bee", "cat"], "(1,2,3,4);", /lacks 3 of the 3/],
])("the headers %j do not match the tips of %s", (headers, newick, message) => {
  expect(getErrorMessage(() => prepareHeaders(headers, newick))).toMatch(message);
});

test("dropExtra drops all paralogues that match one tip", () => {
  const { alignment, notices } = prepareHeaders(["ant|1", "ant|2", "bee|1", "cat|1"], SPECIES, {
    dropExtra: true,
  });
  expect(alignment.names).toEqual(["bee", "cat"]);
  expect(notices.join()).toMatch(/Dropped 2 sequences.*paralogues/);
});

test("equal names take precedence over matching by position", () => {
  expect(prepareHeaders(["3", "1", "2"], "(1,2,3);")).toMatchObject({
    topologies: [{ tree: { tips: ["1", "2", "3"] } }],
    notices: [],
  });
});

test("trees that spell their tips differently get the same tip names", () => {
  const { topologies } = prepareHeaders(
    ["ant|1", "bee|2", "cat|3"],
    `${SPECIES}(3,2,1);('bee|2','cat|3','ant|1');`,
  );
  expect(topologies.map(({ tree }) => tree.tips.join())).toEqual([
    "ant,bee,cat",
    "cat,bee,ant",
    "bee,cat,ant",
  ]);
});

test("a name table takes precedence, and also applies with a gene tree or no tree", () => {
  const names = { s1: "cat", cat: "ant", other: "bee" };
  const headers = ["s1 kinase", "cat", "bee"];
  for (const newick of [SPECIES, ""]) {
    expect(prepareHeaders(headers, newick, { names }).alignment.names).toEqual(["cat", "ant", "bee"]);
  }
  const geneTreeDataset = prepareHeaders(["s1", "s2", "constructor"], "(s2,s1,constructor);", {
    names: { s1: "cat", s2: "ant" },
  });
  expect(geneTreeDataset.topologies[0].tree.tips).toEqual(["ant", "cat", "constructor"]);
  const inspected = inspectAlignment(createInput(headers, SPECIES), {
    names: new Map(Object.entries(names)),
  });
  expect(inspected.inspection.matches).toMatchObject([{ matched: 3 }]);
});

test("an invalid name table is rejected", () => {
  const getTableError = (names) =>
    getErrorMessage(() => prepareHeaders(["s1", "s2", "cat"], SPECIES, { names }));
  expect(getTableError({ s1: "ant", s2: "ant" })).toMatch(
    /makes "s1", "s2" all "ant". If they are paralogues/,
  );
  expect(getTableError({ s1: "ant", s2: "bea" })).toMatch(/lacks 1 of the 3 sequences: "bea"/);
  for (const names of ["names.tsv", [["s1", "ant"]], { s1: 1 }])
    expect(getTableError(names)).toMatch(/not a table/);
});

test("20,000 gene headers match their species tips", () => {
  const tips = Array.from({ length: 20_000 }, (_, i) => `Genus_sp${i}`);
  const tree = buildTreeFromEdges(
    tips,
    tips.map((_, from) => ({ from, to: tips.length })),
  );
  const names = tips.map((tip, i) => `${tip}|gene_${i}.t1/1-90`).toReversed();
  expect(matchNames({ names, sequences: [] }, tree).names).toEqual(tips.toReversed());
});
