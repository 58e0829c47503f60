import { expect, test } from "vitest";
import { AMINO_ACIDS } from "../../../src/data/amino-acids.ts";
import { matrix, modelFile, readPamlMatrix, readTrees, simulate } from "../../../src/index.ts";
import { readText } from "../../cli/run.ts";
import { getErrorMessage } from "../../io/support.ts";

const SITE_COUNT = 40_000;
const createStarTree = (length: number) => readTrees(`(a:${length},b:${length},c:${length});`)[0];

const rows = readText("fixtures/mixtures/C10.tsv")
  .trim()
  .split("\n")
  .slice(1)
  .map((line) => line.split("\t").map(Number));
const C10 = rows.map(([share, ...frequencies]) => ({ share, frequencies }));
const LG4X = [0.1, 0.2, 0.3, 0.4].map((share, i) => ({
  share,
  frequencies: readPamlMatrix(readText(`fixtures/mixtures/LG4X${i + 1}.dat`)).frequencies,
}));

/** Expects the proportion of sites that satisfy `predicate` to be within four standard errors of `expected`. */
function expectProportion(predicate: (site: number) => boolean, expected: number): void {
  const actual = Array.from({ length: SITE_COUNT }, (_, site) => site).filter(predicate).length / SITE_COUNT;
  expect(Math.abs(actual - expected)).toBeLessThan(4 * Math.sqrt((expected * (1 - expected)) / SITE_COUNT));
}

test.each([
  ["LG:V{1}~{1}+C10+E", C10],
  ["LG4X+R4{0.1,1,0.2,1,0.3,1,0.4,1}", LG4X],
])("under %s each site keeps its own class's frequencies", (model, classes) => {
  const [a, b] = simulate(createStarTree(100), { model, sites: SITE_COUNT, seed: 3 }).sequences;
  const computeMixtureMean = (getValue: (frequencies: readonly number[]) => number) =>
    classes.reduce((total, { share, frequencies }) => total + share * getValue(frequencies), 0);
  AMINO_ACIDS.split("").forEach((residue, i) => {
    expectProportion(
      (site) => a[site] === residue,
      computeMixtureMean((frequencies) => frequencies[i]),
    );
  });
  // On a saturated tree, two tips are independent draws from the site's class.
  expectProportion(
    (site) => a[site] === b[site],
    computeMixtureMean((frequencies) => frequencies.reduce((total, pi) => total + pi * pi, 0)),
  );
});

test.each(["LG+C10+E", "F81:P{2}~{3}+FQ+E", "LG4M+G4{2}"])(
  "under %s a branch length is in substitutions per site",
  (model) => {
    const [a, b] = simulate(createStarTree(0.01), { model, sites: SITE_COUNT, seed: 4 }).sequences;
    expectProportion((site) => a[site] !== b[site], 1 - Math.exp(-0.02));
  },
);

test.each([
  "LG+C10",
  "C10Opt",
  "LG:V~+C10+F+R3",
  "LG+C10+FO+I",
  "LG4M:P",
  "LG4X",
  "VP~",
  "ELM:V{1}~",
  "LG+FMIXOpt{own}",
])("the name suggested in place of %s works", (model) => {
  const customProfiles = {
    own: { profiles: C10.map(({ frequencies }) => frequencies), shares: C10.map(({ share }) => share) },
  };
  const simulateModel = (name: string) =>
    simulate(createStarTree(1), { model: name, sites: 5, customProfiles });
  const suggested = /as in '(.*)'/.exec(getErrorMessage(() => simulateModel(model)))?.[1] ?? "";
  expect(simulateModel(suggested).sequences[0]).toHaveLength(5);
  expect(modelFile(suggested, { customProfiles })).toContain("begin models;");
});

test("profiles without mixture weights cannot be simulated, and a mixture has no single matrix", () => {
  const customProfiles = { own: { profiles: C10.map(({ frequencies }) => frequencies) } };
  expect(
    getErrorMessage(() => simulate(createStarTree(1), { model: "LG+FMIX{own}+E", sites: 5, customProfiles })),
  ).toMatch(/no value for the profiles' mixture weights\. Give the profiles `shares`/);
  expect(getErrorMessage(() => matrix("LG+C10"))).toContain("Use matrixMixture");
});
