import * as fc from "fast-check";
import { inverse, Matrix } from "ml-matrix";
import { describe, expect, test } from "vitest";
import { measureGroupRejectionRates } from "../../../bench/calibration/rejections.ts";
import { testProteins } from "../../../src/analyses/contrast/heterogeneity.ts";
import { countFrequencyShifts } from "../../../src/analyses/contrast/partitions/pool-genes.ts";
import type { ProteinSample } from "../../../src/analyses/contrast/protein-sample.ts";
import { compareGroups } from "../../../src/analyses/contrast/trait-tests.ts";
import { estimateBetweenVariance } from "../../../src/inference/pooled-estimates.ts";
import { createRandom, type Random } from "../../../src/numeric/random.ts";
import type { Interval } from "../../../src/records/fit.ts";

const WEIGHT_IDS = ["V", "P", "A"];
const drawNormal = (random: Random) =>
  Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

function createSample(values: number[], hessian: Matrix, sandwich = hessian, group?: string): ProteinSample {
  const names = WEIGHT_IDS.slice(0, values.length);
  const weights = Object.fromEntries(names.map((name, k) => [name, values[k]]));
  const covariances = { names, hessian: hessian.to2DArray(), sandwich: sandwich.to2DArray() };
  const getErrors = (matrix: Matrix) =>
    Object.fromEntries(names.map((name, k) => [name, Math.sqrt(matrix.get(k, k))]));
  const [standardErrors, hessianErrors] = [getErrors(sandwich), getErrors(hessian)];
  const intervals = Object.fromEntries(
    names.map((name, k): [string, Interval] => [
      name,
      [values[k] - 2 * standardErrors[name], values[k] + 2 * standardErrors[name]],
    ]),
  );
  const fit = { lnL: 0, weights, atBound: [], intervals, standardErrors, hessianErrors };
  return {
    ...fit,
    name: "protein",
    group,
    isTestable: true,
    covariances,
    variableSiteCount: 30,
    taxa: [],
    divergence: 1,
  };
}

test("the scaled chi-square has the moments of the statistic's full quadratic form", async () => {
  await fc.assert(
    fc.property(fc.integer({ min: 2, max: 6 }), fc.nat(), (proteinCount, seed) => {
      const random = createRandom(seed);
      const drawCovariance = () => {
        const root = Matrix.rand(3, 3, { random });
        return root.mmul(root.transpose()).add(Matrix.eye(3, 3, 0.1));
      };
      const samples = Array.from({ length: proteinCount }, () =>
        createSample([0, 0, 0], drawCovariance(), drawCovariance()),
      );
      const [hessian, sandwich] = (["hessian", "sandwich"] as const).map((kind) =>
        samples.reduce(
          (all, { covariances }, i) => all.setSubMatrix(covariances[kind], 3 * i, 3 * i),
          Matrix.zeros(3 * proteinCount, 3 * proteinCount),
        ),
      );
      const fit = { weights: samples[0].weights, losses: samples.map(() => 1), converged: true };
      const { proteinTests } = testProteins(samples, WEIGHT_IDS, fit, [fit, fit, fit]);
      [[0, 1, 2], [0], [1], [2]].forEach((shared, t) => {
        // Each row encodes the constraint that one protein's weight equals the first protein's.
        const rows = samples.slice(1).flatMap((_, i) =>
          shared.map((k) =>
            Array(3 * proteinCount)
              .fill(0)
              .with(k, -1)
              .with(3 * (i + 1) + k, 1),
          ),
        );
        const projectMatrix = (matrix: Matrix) =>
          new Matrix(rows).mmul(matrix).mmul(new Matrix(rows).transpose());
        const form = inverse(projectMatrix(hessian))
          .mmul(projectMatrix(sandwich))
          .mul(1 + 3 / 30);
        const { scale, effectiveDf, df } = proteinTests[t];
        expect(df).toBe(rows.length);
        expect((scale * effectiveDf) / form.trace()).toBeCloseTo(1, 8);
        expect((scale ** 2 * effectiveDf) / form.mmul(form).trace()).toBeCloseTo(1, 8);
      });
    }),
    { seed: 1, numRuns: 25 },
  );
});

test("with equal errors, τ² is the sample variance minus the error variance", () => {
  const createEstimates = (variance: number) => [1, 2, 3, 6].map((value) => ({ value, variance }));
  expect(estimateBetweenVariance([createEstimates(0.5)])).toBeCloseTo(14 / 3 - 0.5, 6);
  expect(estimateBetweenVariance([createEstimates(5)])).toBe(0);
});

describe("compareGroups", () => {
  const createSamples = (group: string | undefined, ...values: number[]) =>
    values.map((value) => createSample([value], Matrix.eye(1, 1, 0.1), undefined, group));

  test("with equal errors, one weight gives the ordinary analysis of variance", () => {
    const samples = [
      ...createSamples("a", 1, 2, 3),
      ...createSamples("b", 2, 3, 4),
      ...createSamples("c", 6, 7, 8),
      ...createSamples(undefined, 9),
    ];
    const { tests, means } = compareGroups(samples, ["V"]);
    // The mean squares are 42 / 2 between groups and 6 / 6 within them.
    expect(tests[1]).toMatchObject({ statistic: expect.closeTo(21, 6), df: 2, denominatorDf: 6 });
    expect(tests[1].p).toBeCloseTo((1 + 21 / 3) ** -3, 8);
    expect(means[2].weights.V).toEqual({
      proteins: 3,
      mean: expect.closeTo(7),
      standardError: expect.closeTo(3 ** -0.5),
    });
  });

  /** Returns proteins with correlated weights, whose variance far exceeds their sampling variance. */
  function drawSamples(count: number, random: Random, shift = 0, group?: string) {
    return Array.from({ length: count }, () => {
      const [common, error] = [drawNormal(random), 0.05 + 0.4 * random()];
      const values = WEIGHT_IDS.map(
        () => shift + common + 0.7 * drawNormal(random) + error * drawNormal(random),
      );
      return createSample(values, Matrix.eye(3, 3, error ** 2), undefined, group);
    });
  }

  test.each([[[2, 2]], [[3, 3]], [[2, 12]], [[4, 4, 4, 4]]])(
    "has the nominal size for groups of %j proteins",
    async (sizes) => {
      const random = createRandom(1);
      for (const rate of await measureGroupRejectionRates(drawSamples(300, random), sizes, 1000, random)) {
        expect(rate).toBeGreaterThan(0.02);
        expect(rate).toBeLessThan(0.09);
      }
    },
  );

  test("detects a difference in every weight", () => {
    const random = createRandom(1);
    const { tests } = compareGroups(
      [...drawSamples(6, random, 0, "a"), ...drawSamples(6, random, 4, "b")],
      WEIGHT_IDS,
    );
    for (const { p } of tests) expect(p).toBeLessThan(0.005);
  });

  test("detects a large difference in one weight jointly, with three proteins per group", () => {
    const random = createRandom(1);
    const shifted = drawSamples(3, random, 0, "b").map((protein) => ({
      ...protein,
      weights: { ...protein.weights, P: protein.weights.P + 30 },
    }));
    expect(
      compareGroups([...drawSamples(3, random, 0, "a"), ...shifted], WEIGHT_IDS).tests[0].p,
    ).toBeLessThan(0.05);
  });

  test("includes proteins with unbounded estimates, which can be the only evidence", () => {
    const unboundedSamples = createSamples("a", 20, 20, 19, 20).map((protein) => ({
      ...protein,
      intervals: { V: [5, null] as Interval },
    }));
    const { tests, means } = compareGroups(
      [...createSamples("a", 2.2), ...unboundedSamples, ...createSamples("b", 1, 2, 2, 3, 1.5)],
      ["V"],
    );
    expect(tests[1]).toMatchObject({ denominatorDf: 8 });
    expect(tests[1].p).toBeLessThan(0.01);
    expect(means[0].weights.V).toMatchObject({ proteins: 5, limit: "lower" });
    expect(means[0].weights.V.mean).toBeGreaterThan(5);
  });

  test("does not test a weight that is unbounded in every protein, even if the limits differ", () => {
    const createUnboundedGroup = (group: string, limit: number) =>
      createSamples(group, ...Array(30).fill(20)).map((protein) => ({
        ...protein,
        intervals: { V: [limit, null] as Interval },
      }));
    expect(
      compareGroups([...createUnboundedGroup("short", 2), ...createUnboundedGroup("long", 6)], ["V"]).tests[1]
        .df,
    ).toBe(0);
  });

  test("requires two groups, and two proteins in some group", () => {
    expect(() => compareGroups(createSamples("a", 1, 2), ["V"])).toThrow(/two or more groups/);
    expect(() => compareGroups([...createSamples("a", 1), ...createSamples("b", 2)], ["V"])).toThrow(
      /just one protein/,
    );
  });
});

test("shifts in amino acid frequencies are counted only if their number is significant", () => {
  const countShifts = (pValues: number[]) =>
    countFrequencyShifts(
      pValues.map((p) => ({ classes: [{ name: "clade", composition: { p } }] })),
      "clade",
    );
  const unshifted = Array(50).fill(0.5);
  expect([countShifts([0.009]), countShifts([0.011])]).toEqual([1, 0]);
  expect(countShifts([...unshifted, 0.001])).toBe(0);
  expect(countShifts([...unshifted, ...Array(5).fill(0.001)])).toBe(5);
});
