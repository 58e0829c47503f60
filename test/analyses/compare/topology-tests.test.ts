import { ndtr } from "cephes";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { TopologyFits } from "../../../src/analyses/compare/fit-topologies.ts";
import { computeAuPValue, scoreTopologies } from "../../../src/analyses/compare/p-values.ts";
import { REPLICATE_COUNT, resampleSites, SCALE_TENTHS } from "../../../src/analyses/compare/rell.ts";
import { testTopologies } from "../../../src/analyses/compare/topology-tests.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import { sum } from "../../../src/numeric/vectors.ts";

const scoreRows = (rows: number[][], seed = 1) =>
  scoreTopologies(
    resampleSites(
      rows.map((row) => Float64Array.from(row)),
      seed,
    ),
  );

/** Returns site lnLs with a realistically skewed distribution, for topologies whose totals are `lnL`. */
function drawSiteLnL(sites: number, lnL: number[], seed: number) {
  const random = createRandom(seed);
  return lnL.map((total) => {
    const row = Array.from({ length: sites }, () => Math.log(random()) * (random() < 0.1 ? 2 : 0.1));
    const shift = (total - sum(row)) / sites;
    return row.map((value) => value + shift);
  });
}

function createAlignmentLoader(
  name: string,
  rows: number[][],
  topologies = rows.map((_, t) => `t${t}`),
  model = "LG",
) {
  const fits = {
    record: { name, sites: rows[0].length },
    topologies,
    patternOfSite: [...rows[0].keys()],
    models: [{ choice: "best empirical", model, patternLnL: rows }],
  };
  return () => fits as TopologyFits;
}

/** Reference topology tests that resample one site at a time. `alignments` is indexed by [alignment][topology][site]. */
function runReferenceTests(alignments: number[][][], replicates: number) {
  const random = createRandom(99);
  const lnL = alignments[0].map((_, t) => sum(alignments.map((rows) => sum(rows[t]))));
  const drawReplicate = (tenths: number) => {
    const sums = lnL.map(() => 0);
    for (const rows of alignments) {
      for (let i = Math.round((tenths * rows[0].length) / 10); i > 0; i--) {
        const site = Math.floor(random() * rows[0].length);
        for (let t = 0; t < sums.length; t++) sums[t] += rows[t][site];
      }
    }
    return sums;
  };
  const byScale = SCALE_TENTHS.map((tenths) =>
    Array.from({ length: replicates }, () => drawReplicate(tenths)),
  );
  const full = byScale[SCALE_TENTHS.indexOf(10)];
  const getProportion = (draws: number[][], predicate: (sums: number[]) => boolean) =>
    draws.filter(predicate).length / replicates;
  return lnL.map((topologyLnL, t) => {
    const others = [...lnL.keys()].filter((other) => other !== t).sort((a, b) => lnL[b] - lnL[a]);
    const isAtLeastObserved = (sums: number[], competitor: number) =>
      sums[competitor] - lnL[competitor] - (sums[t] - topologyLnL) >= lnL[others[0]] - topologyLnL;
    const isBest = (sums: number[]) => sums[t] === Math.max(...sums);
    return {
      bp: getProportion(full, isBest),
      pKH: getProportion(full, (sums) => isAtLeastObserved(sums, others[0])),
      pSH: getProportion(full, (sums) => others.some((competitor) => isAtLeastObserved(sums, competitor))),
      pAU: computeAuPValue(
        byScale.map((draws, s) => ({
          ratio: SCALE_TENTHS[s] / 10,
          wins: getProportion(draws, isBest) * replicates,
        })),
        replicates,
      ),
    };
  });
}

describe("resampling", () => {
  test("replicates have a bootstrap's mean and variance at every scale, for any number of sites", async () => {
    const sizes = fc.oneof(fc.integer({ min: 2, max: 300 }), fc.integer({ min: 300, max: 70_000 }));
    await fc.assert(
      fc.property(sizes, fc.nat(), (sites, seed) => {
        const [row] = drawSiteLnL(sites, [-3], seed);
        const { replicates, drawCounts } = resampleSites(
          [new Float64Array(sites), Float64Array.from(row)],
          seed,
        );
        const variance = sum(row.map((value) => (value + 3 / sites) ** 2)) / sites;
        replicates[1].forEach((sums, scale) => {
          const centred = sums.map(
            (value) => (value + (3 * drawCounts[scale]) / sites) / Math.sqrt(drawCounts[scale] * variance),
          );
          expect(Math.abs(sum(centred) / REPLICATE_COUNT)).toBeLessThan(0.02);
          expect(Math.abs(sum(centred.map((z) => z * z)) / REPLICATE_COUNT - 1)).toBeLessThan(0.08);
        });
      }),
      { seed: 1, numRuns: 12 },
    );
  });

  test("one highly influential site is omitted with the binomial probability, for any seed", () => {
    const differences = Array.from({ length: 437 }, (_, site) => (site === 7 ? -5 : 1e-4));
    for (let seed = 0; seed < 20; seed++) {
      const [, { bp }] = scoreRows([differences.map(() => 0), differences], seed);
      expect(Math.abs(bp - (1 - 1 / 437) ** 437)).toBeLessThan(0.01);
    }
  });

  test("p-values agree with the reference bootstrap, for each alignment and in total", async () => {
    const data = [drawSiteLnL(47, [-50, -52, -55], 1), drawSiteLnL(23, [-31, -30, -32], 2)];
    const { tests } = await testTopologies(data.map((rows, i) => createAlignmentLoader(`a${i}`, rows)));
    for (const [dataset, expected] of [
      ["a0", runReferenceTests([data[0]], 100_000)],
      ["total", runReferenceTests(data, 100_000)],
    ] as const) {
      tests
        .filter((row) => row.dataset === dataset)
        .forEach((row, t) => {
          for (const key of ["bp", "pKH", "pSH", "pAU"] as const)
            expect(Math.abs(row[key] - (expected[t][key] ?? NaN)), `${dataset} ${key}`).toBeLessThan(0.015);
        });
    }
  });

  test("copies of one alignment are resampled independently", async () => {
    const rows = drawSiteLnL(200, [-100, -101], 3);
    const { tests } = await testTopologies(
      Array.from({ length: 64 }, (_, i) => createAlignmentLoader(`a${i}`, rows)),
    );
    const [single, total] = [tests[1], tests[tests.length - 1]];
    expect(total.deltaLnL).toBeCloseTo(64, 6);
    expect(total.standardError).toBeCloseTo(8 * single.standardError, 6);
    expect(Math.abs(total.pKH - ndtr(-64 / total.standardError))).toBeLessThan(0.01);
  });

  test("the order of the topologies does not change the results", () => {
    const rows = drawSiteLnL(80, [-50, -52, -51], 4);
    expect(scoreRows(rows.toReversed()).toReversed()).toEqual(scoreRows(rows));
  });
});

describe("the AU curve", () => {
  const createCounts = (d: number, c: number) =>
    SCALE_TENTHS.map((tenths) => ({
      ratio: tenths / 10,
      wins: 1e6 * ndtr(-(d * tenths + 10 * c) / Math.sqrt(10 * tenths)),
    }));

  test("exact counts recover the distance minus the curvature", async () => {
    const createDoubleArbitrary = (limit: number) => fc.double({ min: -limit, max: limit, noNaN: true });
    await fc.assert(
      fc.property(createDoubleArbitrary(2.5), createDoubleArbitrary(1), (d, c) => {
        expect(computeAuPValue(createCounts(d, c), 1e6)).toBeCloseTo(ndtr(c - d), 7);
      }),
      { seed: 1 },
    );
  });

  test("is flagged as degenerate if one topology has the highest lnL in every replicate", () => {
    expect(scoreRows(drawSiteLnL(100, [-100, -400], 5))).toMatchObject([
      { bp: 1, pAU: 1, degenerate: true, rejected: false },
      { bp: 0, pAU: 0, degenerate: true, rejected: true },
    ]);
  });
});

describe("indistinguishable topologies", () => {
  const [best, poor, otherPoor] = drawSiteLnL(100, [-100, -400, -400], 6);

  test("a topology that is worse by 1e-6 at every site is not rejected", () => {
    const untested = { bp: 0.5, pKH: 1, pSH: 1, pAU: 1, rejected: false };
    expect(scoreRows([best.map((lnL) => lnL - 1e-6), best])).toMatchObject([
      { ...untested, tiedIndexes: [1] },
      { ...untested, tiedIndexes: [0] },
    ]);
  });

  test("a duplicate topology changes no p-value", () => {
    const rows = drawSiteLnL(100, [-100, -102], 7);
    const [original, copied] = [scoreRows(rows), scoreRows([...rows, rows[1]])];
    expect(copied[0]).toEqual(original[0]);
    expect(copied[2]).toEqual({ ...original[1], bp: original[1].bp / 2, tiedIndexes: [1] });
  });

  test("low-likelihood topologies with equal total lnL but different site lnLs are not grouped", () => {
    expect(scoreRows([best, poor, otherPoor]).map(({ tiedIndexes }) => tiedIndexes)).toEqual([[], [], []]);
  });
});

describe("totals", () => {
  const rows = drawSiteLnL(30, [-20, -21], 8);

  test("take the name of the model set where the alignments' models differ", async () => {
    const getTotalModel = async (model: string) =>
      (
        await testTopologies([
          createAlignmentLoader("a", rows),
          createAlignmentLoader("b", rows, undefined, model),
        ])
      ).tests.at(-1)?.model;
    expect([await getTotalModel("LG"), await getTotalModel("WAG")]).toEqual(["LG", "best empirical"]);
  });

  test("require the same topologies in all alignments", async () => {
    const { tests, profiles } = await testTopologies([
      createAlignmentLoader("a", rows),
      createAlignmentLoader("b", [...rows, rows[0]], ["x", "y", "z"]),
    ]);
    expect([tests.map(({ dataset }) => dataset).join(""), profiles]).toEqual(["aabbb", []]);
  });

  test("equal the last value of the support profile", async () => {
    const [{ topology, sites, deltaLnL }] = (
      await testTopologies([createAlignmentLoader("a", rows), createAlignmentLoader("b", rows)])
    ).profiles;
    expect([topology, sites[30], sites.at(-1)]).toEqual(["t1", 30, 60]);
    expect([deltaLnL[0], deltaLnL[30], deltaLnL[60]]).toEqual([
      0,
      expect.closeTo(1, 9),
      expect.closeTo(2, 9),
    ]);
  });
});
