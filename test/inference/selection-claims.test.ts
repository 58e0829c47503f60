import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { SIX_TAXA, scaleTree, simulateUnderModel } from "../../bench/calibration/replicates.ts";
import { withSites } from "../../src/data/dataset.ts";
import {
  analyse,
  compare,
  contrast,
  type Dataset,
  diagnose,
  fit,
  prepareDataset,
  readTrees,
  renderReport,
  select,
  simulate,
} from "../../src/index.ts";
import { testProperties } from "../../src/inference/property-tests.ts";
import { adjustByHolm } from "../../src/numeric/distributions.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { applyCoefficients, fitLogLinear } from "../../src/numeric/regression.ts";
import type { Interval } from "../../src/records/fit.ts";

const TREE = scaleTree(SIX_TAXA, 3);

function simulateCodons(
  weights: string,
  siteCount: number,
  seed: number,
  kappa = 2.5,
  name = "gene",
): Dataset {
  const model = `AMP{kappa=${kappa},omega=0.2}${weights}+FQ+G4{1}`;
  return simulateUnderModel(model, name, siteCount, TREE, createRandom(seed));
}

const getOutcomes = ({ propertyTests = [] }) =>
  Object.fromEntries(propertyTests.map(({ weight, outcome }) => [weight, outcome]));

describe("a codon process with no property effects", () => {
  test.each([1, 2.5, 8])(
    "gives weights inside the neutral ranges and no claim, at kappa %f",
    async (kappa) => {
      const record = await fit(simulateCodons("", 10_000, 1, kappa));
      const [{ weights, intervals }] = record.fits;
      expect(intervals!.V![0]).toBeGreaterThan(0);
      expect(intervals!.A![1]).toBeLessThan(0);
      expect(record.claims).toEqual([]);
      expect(getOutcomes(record)).toMatchObject({ V: "genetic code", A: "genetic code" });
      for (const { weight, neutralRange } of record.propertyTests!) {
        expect(intervals![weight]![1], weight).toBeGreaterThan(neutralRange[0]!);
        expect(intervals![weight]![0], weight).toBeLessThan(neutralRange[1]!);
        expect(neutralRange[1]! - neutralRange[0]!, weight).toBeLessThan(Math.abs(weights[weight]) + 0.7);
      }
    },
  );

  test.each(["F81:P", "F81:VPCA", "F81:VPCAG", "LG:VPCAGT", "HIVw:VPCAGT"])(
    "gives %s no claim",
    async (model) => {
      const record = await fit(simulateCodons("", 3000, 2), { models: [model] });
      expect(Object.values(getOutcomes(record)).some((outcome) => outcome !== "not significant")).toBe(true);
      expect(record.claims).toEqual([]);
    },
  );

  test("gives no evidence of selection in select", async () => {
    const record = await select(simulateCodons("", 2000, 3), { matrices: ["LG"] });
    expect(record.propertyTests!.length).toBeGreaterThan(3);
    expect(record.claims).toEqual([]);
  });

  test("gives pooled weights and no evidence of selection in a batch", async () => {
    const datasets = Array.from({ length: 12 }, (_, index) =>
      simulateCodons("", 600, 10 + index, 2.5, `g${index}`),
    );
    const result = await analyse("fit", datasets);
    const aromaticity = result.pooled!.find(({ weight }) => weight === "A")!;
    expect(aromaticity.datasets).toBe(12);
    expect(aromaticity.interval[1]).toBeLessThan(0);
    expect(result.claims).toEqual([]);
  });
});

describe("a codon process with selection on polarity", () => {
  const claim = { model: "F81:VPCAGT+FO+G4", weight: "P", sign: 1 };

  test("gives evidence of selection on polarity only", async () => {
    expect((await fit(simulateCodons(":P{2}", 5000, 4))).claims).toEqual([claim]);
  });

  test("gives no evidence of selection on other properties if the polarity weight is fixed", async () => {
    const record = await fit(simulateCodons(":P{3}", 10_000, 6), { models: ["F81:VP{3.5}CAGT+F+G4"] });
    expect([record.propertyTests!.length, record.claims]).toEqual([3, []]);
  });

  test("gives evidence of selection in a batch, whose report has the pooled estimate", async () => {
    const datasets = Array.from({ length: 6 }, (_, index) =>
      simulateCodons(":P{2}", 400, 30 + index, 2.5, `g${index}`),
    );
    const result = await analyse("fit", datasets);
    expect(result.claims).toEqual([claim]);
    const { mean } = result.pooled!.find(({ weight }) => weight === "P")!;
    expect(await renderReport(result)).toContain(`polarity (P = ${mean.toFixed(2)})`);
  });

  test("gives evidence of selection under AMP, against a neutral range of zero", async () => {
    const record = await fit(simulateCodons(":P{2}", 400, 5), {
      models: ["AMP{kappa=2.5,omega=0.2}:P+FQ+G4{1}"],
    });
    expect(record.propertyTests).toMatchObject([{ weight: "P", neutralRange: [0, 0], outcome: "selection" }]);
  });
});

test("under profiles, a weight can be evidence of selection on ELM but not on LG", async () => {
  const dataset = simulateUnderModel("ELM:V{3}+C10+E", "gene", 400, SIX_TAXA, createRandom(1));
  const onLg = await fit(dataset, { models: ["LG:V+C10+E"] });
  expect(onLg.fits[0].intervals!.V![0]).toBeGreaterThan(0);
  expect([onLg.claims, getOutcomes(onLg)]).toEqual([[], { V: "matrix correction" }]);
  expect((await fit(dataset, { models: ["ELM:V+C10+E"] })).claims).toMatchObject([{ weight: "V", sign: 1 }]);
});

describe("the genetic code", () => {
  const simulateUnderCode = (code: number) => {
    const model = "AMP{kappa=4,omega=0.2}:V{2}P{2}+FQ+G4{1}";
    const alignment = simulate(TREE, { model, code, sites: 3000, seed: code });
    return prepareDataset({ name: "gene", alignment, topologies: [{ name: "tree", tree: TREE }] });
  };

  test.each([1, 2, 5])("is inferred as %i for data simulated under that code", async (code) => {
    const dataset = simulateUnderCode(code);
    const [chosen, explicit] = await Promise.all([fit(dataset), fit(dataset, { code })]);
    expect(chosen.fits[0].code).toBe(code);
    expect(chosen.fits).toEqual(explicit.fits);
    expect(chosen.notices).toHaveLength(code === 1 ? 0 : 1);
    expect(await renderReport(chosen)).toContain(`under NCBI genetic code ${code}`);
  });

  test("is chosen by contrast, diagnose and compare too, and kept in their later rounds", async () => {
    const dataset = simulateUnderCode(2);
    const genes = [0, 1].map((half) => ({
      ...withSites(
        dataset,
        Array.from({ length: 1500 }, (_, site) => 1500 * half + site),
      ),
      name: `gene${half}`,
    }));
    const [otherTree] = readTrees("((a,c),b,(d,(e,f)));");
    const topologies = [...dataset.topologies, { name: "other", tree: otherTree }];
    const runAll = (options: object) =>
      Promise.all([
        contrast(genes, { model: "VG+F+E", ...options }),
        diagnose(genes, { model: "VG+F+E", ...options }),
        compare([{ ...dataset, topologies }], { models: ["VG+F+E"], ...options }),
      ]);
    const [chosen, explicit] = [await runAll({}), await runAll({ code: 2 })];
    for (const [index, { datasets, tests }] of chosen.entries()) {
      expect(datasets[0].fits[0].code).toBe(2);
      expect(tests).toEqual(explicit[index].tests);
    }
    expect(chosen[1].candidates).toEqual(explicit[1].candidates);
  });

  test("is the specified code, even if another fits better", async () => {
    expect((await fit(simulateUnderCode(2), { code: 1 })).fits[0].code).toBe(1);
  });
});

describe("property-based tests", () => {
  const createDoubleArbitrary = (min: number, max: number) => fc.double({ min, max, noNaN: true });

  test("evidence of selection requires an interval outside the neutral range", async () => {
    const estimates = fc.tuple(
      createDoubleArbitrary(-4, 4),
      createDoubleArbitrary(0.01, 3),
      createDoubleArbitrary(0.01, 3),
      createDoubleArbitrary(-1, 0),
      createDoubleArbitrary(0, 1),
    );
    await fc.assert(
      fc.property(estimates, fc.integer({ min: 1, max: 6 }), ([value, below, above, lower, upper], count) => {
        const interval: Interval = [value - below, value + above];
        const estimate = { weight: "V", value, interval, neutralRange: [lower, upper] as Interval };
        const [{ outcome, p }] = testProperties("model", [estimate], count);
        const gap = Math.max(value - below - upper, lower - value - above);
        expect(p).toBeLessThanOrEqual(1);
        if (gap < -1e-3) expect(outcome).not.toBe("selection");
        if (gap > 1e-3 && count === 1) expect(outcome).toBe("selection");
      }),
      { seed: 1 },
    );
  });

  test("Holm's adjustment equals closed testing by Bonferroni", async () => {
    await fc.assert(
      fc.property(fc.array(createDoubleArbitrary(0, 1), { minLength: 1, maxLength: 6 }), (pValues) => {
        const subsets = Array.from({ length: 2 ** pValues.length }, (_, mask) =>
          [...pValues.keys()].filter((index) => mask & (1 << index)),
        );
        const testSubset = (subset: number[]) =>
          Math.min(1, ...subset.map((index) => subset.length * pValues[index]));
        const expected = pValues.map((_, index) =>
          Math.max(...subsets.filter((subset) => subset.includes(index)).map(testSubset)),
        );
        expect(adjustByHolm(pValues)).toEqual(expected);
      }),
      { seed: 1 },
    );
  });

  test("log-linear regression recovers the coefficients of exact counts", async () => {
    await fc.assert(
      fc.property(
        fc.array(createDoubleArbitrary(-6, 6), { minLength: 1, maxLength: 5 }),
        fc.nat(),
        (coefficients, seed) => {
          const random = createRandom(seed);
          const drawVector = () => Float64Array.from({ length: 190 }, random);
          const [baseline, covariates] = [drawVector(), coefficients.map(drawVector)];
          const result = fitLogLinear(
            applyCoefficients(baseline, covariates, coefficients),
            baseline,
            covariates,
          );
          for (const [index, expected] of coefficients.entries())
            expect(Math.abs(result.coefficients[index] - expected)).toBeLessThan(0.05);
        },
      ),
      { seed: 1 },
    );
  });
});
