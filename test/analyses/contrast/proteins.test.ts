import { readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { measureProteinRejectionRates } from "../../../bench/calibration/rejections.ts";
import {
  parseDataset,
  simulateProtein,
  splitColumnsRandomly,
  TRUE_WEIGHTS,
} from "../../../bench/calibration/replicates.ts";
import { fitProtein, fitWithFixedWeights } from "../../../src/analyses/contrast/protein-fits.ts";
import { contrastProteins } from "../../../src/analyses/contrast/run.ts";
import { contrast, type Dataset, fit } from "../../../src/index.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import { sum } from "../../../src/numeric/vectors.ts";

const readExample = (file: string) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
const readYeastGene = (name: string) =>
  parseDataset(name, readExample(`${name}.fasta`), readExample("species.nwk"));
const PROTEINS = ["Flc2p", "Rfc2p", "Ung1p"].map(readYeastGene);
const createThreeTaxonDataset = (name: string, ...sequences: string[]) =>
  parseDataset(name, sequences.map((sequence, i) => `>s${i}\n${sequence}\n`).join(""), "(s0,s1,s2);");
const CONSTANT = "ACDEFGHIKLMNPQRSTVWY".repeat(5);
const ONE_STEP = createThreeTaxonDataset(
  "one-step",
  `${CONSTANT}IKDSFAVLRN`,
  `${CONSTANT}VRESYTILKS`,
  `${CONSTANT}IKDTFAVMRN`,
);

async function computeTotalLnL(datasets: Dataset[], model: string) {
  const records = await Promise.all(datasets.map((d) => fit(d, { models: [model], standardErrors: false })));
  return sum(records.map(({ fits }) => fits[0].lnL));
}

/** Returns the maximum of `f` between `low` and `high`, by golden-section search. */
async function findMaximum(f: (x: number) => Promise<number>, low: number, high: number) {
  const evaluatePoint = async (x: number) => ({ x, y: await f(Number(x.toFixed(6))) });
  let best = await evaluatePoint(low + 0.382 * (high - low));
  while (Math.abs(high - low) > 0.02) {
    const probe = await evaluatePoint(best.x + 0.382 * (high - best.x));
    if (probe.y > best.y) [low, best] = [best.x, probe];
    else [low, high] = [probe.x, low];
  }
  return best.y;
}

describe("the heterogeneity statistic equals 2ΔlnL", () => {
  test("with every weight shared", async () => {
    const { tests, contrast: record } = await contrast(PROTEINS, { model: "VPG" });
    const { V, P, G } = record.pooled;
    const computeSharedLnL = (v = 0, p = 0, g = 0) =>
      computeTotalLnL(PROTEINS, `V{${V.shared! + v}}P{${P.shared! + p}}G{${G.shared! + g}}`);
    const shared = await computeSharedLnL();
    expect(tests.map(({ weight, df }) => `${weight} ${df}`)).toEqual(["all 6", "V 2", "P 2", "G 2"]);
    expect(tests[0].statistic).toBeCloseTo(2 * ((await computeTotalLnL(PROTEINS, "VPG")) - shared), 1.5);
    expect(record.lnL.shared).toBeCloseTo(shared, 1.5);
    for (const d of [-0.1, 0.1]) {
      expect(
        Math.max(await computeSharedLnL(d), await computeSharedLnL(0, d), await computeSharedLnL(0, 0, d)),
      ).toBeLessThan(shared);
    }
  });

  test("with one weight shared, which one protein has at its bound", async () => {
    const datasets = [ONE_STEP, ...PROTEINS.slice(1)];
    const { tests, contrast: record } = await contrast(datasets, { model: "PG+F+E" });
    const shared = await findMaximum((g) => computeTotalLnL(datasets, `PG{${g}}+F+E`), 0, 5);
    expect(tests[2].statistic).toBeCloseTo(2 * ((await computeTotalLnL(datasets, "PG+F+E")) - shared), 1.5);
    expect(tests[2].df).toBe(2);
    expect([record.pooled.P.proteins, record.pooled.G.proteins]).toEqual([3, 3]);
    expect([record.pooled.P.limit, record.pooled.G.limit]).toEqual([undefined, "lower"]);
  });
});

test("a fit with fixed weights runs no tree search, and is the same with or without a cached dataset", async () => {
  const [dataset, options] = [{ ...PROTEINS[1], topologies: [] }, { model: "VP+F+E" }];
  const { fitterState, optima } = JSON.parse(JSON.stringify(await fitProtein(dataset, options, {})));
  const { inferred } = fitterState;
  const taskOptions = { ...options, inferred, optima, subproblems: [{ values: { V: 1 } }] };
  const onProgress = vi.fn();
  const solutions = await fitWithFixedWeights(dataset, taskOptions, { onProgress });
  expect(solutions).toEqual(await fitWithFixedWeights({ ...dataset }, taskOptions, { onProgress }));
  expect(onProgress).not.toHaveBeenCalled();
  const tree = { ...inferred, parent: Int32Array.from(inferred.parent), lengths: new Float64Array(13) };
  const expectedLnL = await computeTotalLnL(
    [{ ...dataset, topologies: [{ name: "inferred", tree }] }],
    "V{1}P+F+E",
  );
  expect(solutions[0].result.lnL).toBeCloseTo(expectedLnL, 2);
});

describe("calibration of the heterogeneity test", () => {
  // At a true rate of 5%, fewer than 1 or more than 11 of 100 replicates reject with probability 0.01.
  const expectLevel = (rates: number[]) => {
    expect(rates[0]).toBeGreaterThanOrEqual(0.01);
    expect(rates[0]).toBeLessThanOrEqual(0.11);
    expect(sum(rates) / rates.length).toBeLessThan(0.09);
  };

  test("has the nominal size on simulated proteins that share their weights", async () => {
    const random = createRandom(1);
    const drawDatasets = () =>
      [150, 300].map((sites) => simulateProtein(String(sites), sites, random, { V: 2, P: 3 }));
    expectLevel((await measureProteinRejectionRates(drawDatasets, 100, "VP+FQ+G4")).corrected);
  });

  test("has the nominal size on randomly partitioned real columns", async () => {
    const random = createRandom(1);
    const rates = await measureProteinRejectionRates(
      () => splitColumnsRandomly(PROTEINS[0], 3, random),
      100,
      "PT+F+E",
    );
    expectLevel(rates.corrected);
    expect(rates.uncorrected[0]).toBeGreaterThan(rates.corrected[0]);
  });

  test("detects a simulated difference in the correct weight and protein", async () => {
    const random = createRandom(1);
    const datasets = [0, 0, 2.5, 0, 0].map((shift, i) =>
      simulateProtein(`p${i}`, 600, random, { ...TRUE_WEIGHTS, P: TRUE_WEIGHTS.P + shift }),
    );
    const { tests, contrast: record } = await contrast(datasets);
    expect(tests.filter(({ p }) => p < 0.001).map(({ weight }) => weight)).toEqual(["all", "P"]);
    expect(record.departures[0].dataset).toBe("p2");
    expect(record.departures[0].z.P).toBeGreaterThan(3);
    // The five simulated values of the weight have a standard deviation of 1.12.
    expect(Math.abs(record.pooled.P.standardDeviation! - 1.12)).toBeLessThan(0.4);
  });
});

describe("uninformative proteins", () => {
  const invariant = createThreeTaxonDataset("invariant", CONSTANT, CONSTANT, CONSTANT);
  const options = { model: "VP+F+E" };

  test("a protein without substitutions does not change the test", async () => {
    const [withoutInvariant, withInvariant] = await Promise.all([
      contrast(PROTEINS, options),
      contrast([...PROTEINS, invariant], options),
    ]);
    expect(withInvariant.tests[0].df).toBe(withoutInvariant.tests[0].df);
    expect(withInvariant.tests[0].p).toBeCloseTo(withoutInvariant.tests[0].p, 2);
  });

  test("if no protein has a substitution, nothing is tested", async () => {
    const { tests, contrast: record } = await contrast([invariant, { ...invariant, name: "copy" }], options);
    expect(tests[0]).toMatchObject({ df: 0, p: 1 });
    expect(record.pooled.V).toMatchObject({ proteins: 0, mean: null, standardDeviation: null });
  });

  test("a weight at its bound in every protein is not tested", async () => {
    const { tests, contrast: record } = await contrast([ONE_STEP, { ...ONE_STEP, name: "copy" }], {
      model: "PG+F+E",
    });
    expect(tests[2]).toMatchObject({ df: 0, p: 1 });
    expect(record.pooled.G).toMatchObject({ shared: null, proteins: 2, limit: "lower" });
    expect(record.converged).toBe(true);
  });

  test("a protein that fails in a later stage is recorded as failed, and excluded from the tests", async () => {
    const failure = { name: "Flc2p", error: "Out of memory." };
    const batch = {
      size: PROTEINS.length,
      groups: new Map(),
      covariates: new Map(),
      async mapDatasets(task, getOptions, { indexes = [...PROTEINS.keys()] }) {
        const runTask = (i) => {
          if (task === fitProtein) return task(PROTEINS[i], getOptions, {});
          return i > 0 ? task(PROTEINS[i], getOptions(i), {}) : failure;
        };
        return (await Promise.all(indexes.map(runTask))).map((output) => () => output);
      },
    };
    const { tests, datasets } = await contrastProteins(batch, options);
    expect(datasets[0]()).toEqual(failure);
    expect(tests).toEqual((await contrast(PROTEINS.slice(1), options)).tests);
  });
});
