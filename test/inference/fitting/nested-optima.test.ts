import * as fc from "fast-check";
import { expect, test } from "vitest";
import { simulate } from "../../../src/index.ts";
import { FreeRateSurrogate } from "../../../src/inference/fitting/free-rate-search.ts";
import { computeRateCurves } from "../../../src/inference/fitting/rate-curves.ts";
import { parseModel } from "../../../src/io/model/model-name.ts";
import { embedNestedValues, isNested } from "../../../src/models/nesting.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import { dot, sum } from "../../../src/numeric/vectors.ts";
import { createTestDataset, createTestFitter, generateRandomTree } from "../../support/random-case.ts";

const GENERATING_MODELS = ["LG+G4{0.5}", "LG+I{0.2}+G8{1.5}", "LG:V{1}+C10+G4{0.8}"];

/** Returns a fitter for random data with 4 to 9 taxa, 60 to 120 sites, and a mean branch length from 0.02 to 0.5. */
function createFitter(seed: number) {
  const random = createRandom(seed);
  const meanLength = 0.02 * 25 ** random();
  const tree = generateRandomTree(
    4 + Math.floor(6 * random()),
    random,
    () => -meanLength * Math.log(1 - random()),
  );
  const model = GENERATING_MODELS[seed % GENERATING_MODELS.length];
  return createTestFitter(
    createTestDataset(simulate(tree, { model, sites: 60 + Math.floor(60 * random()), seed }), tree),
  );
}

test.each([
  [
    "rate distributions",
    ["LG+I", "LG+G4", "LG+I+G4", "LG+R2", "LG+I+R2", "LG+R3", "LG+I+R3", "LG+R4", "LG+R5"],
  ],
  ["frequencies and property weights", ["LG+G4", "LG+F+G4", "LG+FO+G4", "LG:V+F+G4", "LG:VP+FO+G4"]],
  ["profile mixtures", ["LG+C10+G2", "LG+C10Opt+G2", "LG+C10+F+G2"]],
])("%s: a model fitted alone reaches the lnL of every model nested in it", (_, names) =>
  fc.assert(
    fc.asyncProperty(fc.nat(), async (seed) => {
      const fitter = createFitter(seed);
      const fits = await Promise.all(names.map((name) => fitter.fit(parseModel(name))));
      for (const [i, alternative] of fits.entries()) {
        const nestedLnLs = fits
          .filter(({ spec }) => isNested(spec, alternative.spec))
          .map(({ point }) => point.lnL);
        expect(alternative.point.lnL, names[i]).toBeGreaterThan(Math.max(...nestedLnLs) - 0.01);
      }
    }),
    { seed: 1, numRuns: 6, endOnFailure: true },
  ),
);

test.each(["LG+I+R3", "LG+I+G3", "LG+I"])(
  "LG+R4 reproduces the lnL of %s with a category of rate zero",
  async (name) => {
    const fitter = createFitter(1);
    const { objective, point } = await fitter.fit(parseModel(name));
    const model = fitter.buildModel(parseModel("LG+R4"));
    const values = embedNestedValues(objective.model, point.values, model);
    expect(point.values.pInvariant[0]).toBeGreaterThan(0.01);
    expect(await fitter.likelihood.computeLnL(model, values)).toBeCloseTo(point.lnL, 6);
  },
);

test.each(["LG+R3", "LG4X"])("the free-rate surrogate of %s matches the likelihood", async (name) => {
  const { objective, point } = await createFitter(2).fit(parseModel(name));
  const { likelihood, model } = objective;
  const treeLength = sum(point.values.lengths);
  const curves = await computeRateCurves(likelihood, model, point.values, 60);
  const surrogate = new FreeRateSurrogate(curves, treeLength);
  const fitted = model.rates.getCategories(point.values);
  const changed = {
    rates: fitted.rates.map((_, c) => 0.1 + c),
    proportions: fitted.proportions.map(() => 1 / fitted.proportions.length),
  };
  const scale = dot(changed.rates, changed.proportions);
  const lnL = await likelihood.computeLnL(model, {
    ...point.values,
    ...model.rates.free.toValues(changed),
    lengths: point.values.lengths.map((length) => length * scale),
  });
  expect(point.lnL - lnL).toBeGreaterThan(1);
  expect(surrogate.getLnL(fitted) - surrogate.getLnL(changed)).toBeCloseTo(point.lnL - lnL, 0);
  expect((await surrogate.maximiseFrom(changed)).lnL).toBeGreaterThan(surrogate.getLnL(changed) + 1);
});

test.each(["LG+R3", "LG+I+R2", "LG4X"])("%s fits an alignment with no variable site", async (name) => {
  const tree = generateRandomTree(4, createRandom(1), () => 0.1);
  const dataset = createTestDataset({ names: tree.tips, sequences: tree.tips.map(() => "ACDEFGHIKL") }, tree);
  const { point, lengthRange } = await createTestFitter(dataset).fit(parseModel(name));
  expect(point.lnL).toBeGreaterThan(-31);
  expect(lengthRange).toBeUndefined();
});
