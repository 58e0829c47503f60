import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fitWithRestarts, simulateOptimisationCase } from "../../../bench/calibration/local-optima.ts";
import { fit, readTrees, select, simulate } from "../../../src/index.ts";
import { computeRateCurves, tabulateLnLByScale } from "../../../src/inference/fitting/rate-curves.ts";
import { parseModel } from "../../../src/io/model/model-name.ts";
import { isNested } from "../../../src/models/nesting.ts";
import { sum } from "../../../src/numeric/vectors.ts";
import { createTestDataset, createTestFitter, generateRandomCase } from "../../support/random-case.ts";

test.each([2, 3, 46])("the scale grid matches the exact lnL in simulation %i", async (seed) => {
  const { objective, point } = await createTestFitter(simulateOptimisationCase(seed)).fit(
    parseModel("LG+I{0.1}+G4"),
  );
  const { likelihood, model } = objective;
  const { values } = point;
  const curves = await computeRateCurves(likelihood, model, values, 30);
  const shapes = [1, 0.6, 1.7].map((factor) => ({
    ...values,
    alpha: values.alpha.map((alpha) => factor * alpha),
  }));
  const [step, stepCount] = [0.05, 20];
  const grid = tabulateLnLByScale(
    curves,
    shapes.map((shape) => model.rates.getCategories(shape)),
    step,
    stepCount,
  );
  for (const [row, shape] of shapes.entries()) {
    for (const j of [-20, -7, 0, 5, 20]) {
      const lengths = values.lengths.map((length) => length * Math.exp(j * step));
      const decrease = point.lnL - (await likelihood.computeLnL(model, { ...shape, lengths }));
      expect(Math.abs(grid[0][stepCount] - grid[row][stepCount + j] - decrease)).toBeLessThan(
        0.3 + 0.03 * decrease,
      );
    }
  }
});

// For these seeds, a run from the default start ends 0.2 to 100 lnL below an optimum at another tree length.
test.each([13, 46, 55, 66, 69])(
  "the fit to simulation %i reaches the best optimum of many restarts",
  async (seed) => {
    const { lnL, restartLnL } = await fitWithRestarts(simulateOptimisationCase(seed), "LG+G4");
    expect(lnL).toBeGreaterThan(restartLnL - 0.05);
  },
);

test("a fit that starts with a saturated branch length reaches the default optimum", async () => {
  const [tree] = readTrees("(a:0.3,b:0.3);");
  const fitter = createTestFitter(createTestDataset(simulate(tree, { model: "LG+E", sites: 200 }), tree));
  for (const spec of ["F81+F+E", "F81+F+G4"].map((name) => parseModel(name))) {
    const saturatedFit = await fitter.fit(spec, {
      values: { alpha: Float64Array.of(500), lengths: Float64Array.of(75) },
    });
    expect(saturatedFit.point.lnL).toBeCloseTo((await fitter.fit(spec)).point.lnL, 2);
  }
});

test("fit and select reach the same optima when most amino acids are absent", async () => {
  const [tree] = readTrees("((a:0.2,b:0.3):0.2,(c:0.3,d:0.1):0.1,(e:0.3,f:0.2):0.3);");
  const { names, sequences } = simulate(tree, { model: "LG+G4{0.7}", sites: 200, seed: 3 });
  const reduced = sequences.map((sequence) =>
    sequence.replace(/./g, (residue) => "PGSAQ"[residue.charCodeAt(0) % 5]),
  );
  const dataset = createTestDataset({ names, sequences: reduced }, tree);
  const { fits } = await select(dataset, { sets: ["eq3"], standardErrors: false });
  for (const { model, lnL, converged } of fits.slice(-8)) {
    const [alone] = (await fit(dataset, { models: [model], standardErrors: false })).fits;
    expect([alone.lnL, converged]).toEqual([expect.closeTo(lnL, 1), true]);
    expect(sum(readTrees(alone.tree)[0].lengths)).toBeLessThan(2 * sum(tree.lengths));
  }
});

describe("nesting", () => {
  test.each([
    ["LG", "LG:V", true],
    ["LG:V{2}", "LG:VP", true],
    ["LG:V{2}", "LG:V{1}P", false],
    ["LG", "LG:V{1}", false],
    ["LG+G4", "LG+FO+I+G4", true],
    ["LG+G4", "LG+F+G4", false],
    ["LG+E", "LG+G8", true],
    ["LG+E", "LG+G4{0.5}", false],
    ["LG+G4", "LG+G8", false],
    ["LG+I", "LG+G4", false],
    ["LG+G4", "LG+R4", true],
    ["LG+G4{0.5}", "LG+I+R5", true],
    ["LG+G8", "LG+R4", false],
    ["LG+R4", "LG+G4", false],
    ["LG+I+R3", "LG+R4", true],
    ["LG+I+G4", "LG+R5", true],
    ["LG+I+R4", "LG+R4", false],
    ["LG+R2{1,1,1,2}", "LG+R2", true],
    ["LG+E", "LG+R2{1,1,1,2}", false],
    ["F81:V", "LG:VP", false],
    ["M0{omega=1}", "M0:V", true],
    ["M0", "M0{omega=1}:V", false],
  ])("%s is nested in %s: %s", (nested, alternative, expected) => {
    expect(isNested(parseModel(nested), parseModel(alternative))).toBe(expected);
  });

  test("no fit has a lower lnL than a nested model, on any small case", () =>
    fc.assert(
      fc.property(fc.nat(), async (seed) => {
        const { dataset } = generateRandomCase(seed, "LG", { maxSiteCount: 40 });
        const models = [
          "LG:VP+FO+I+G4",
          "LG:V+FO+G4",
          "LG:V{1}+F+G4",
          "LG+FO+G4",
          "LG+G4",
          "LG:P+G4",
          "LG+R4",
          "LG+R2",
        ];
        const { fits } = await fit(dataset, { models, standardErrors: false });
        for (const alternative of fits) {
          const nested = fits.filter(({ model }) =>
            isNested(parseModel(model), parseModel(alternative.model)),
          );
          expect(alternative.lnL).toBeGreaterThan(Math.max(...nested.map(({ lnL }) => lnL)) - 1e-4);
        }
      }),
      { seed: 1, numRuns: 25, endOnFailure: true },
    ));
});
