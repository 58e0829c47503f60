import { describe, expect, test } from "vitest";
import {
  computeClaimRates,
  computePooledClaimRates,
  measureNestedRejectionRate,
} from "../../bench/calibration/claims.ts";
import {
  generateBirdLikeTree,
  runTrials,
  SIX_TAXA,
  scaleTree,
  simulateProtein,
  simulateUnderModel,
  TRUE_WEIGHTS,
  ZERO_WEIGHTS,
} from "../../bench/calibration/replicates.ts";
import { computeMeanPathLength } from "../../src/analyses/contrast/protein-sample.ts";
import { contrast, type Dataset, fit, readTrees, renderReport, select } from "../../src/index.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { sum } from "../../src/numeric/vectors.ts";
import { createResult } from "../report/fixtures.ts";

const computeLnL = async (dataset: Dataset, model: string) =>
  (await fit(dataset, { models: [model], standardErrors: false })).fits[0].lnL;

describe("at a profile confidence limit, lnL decreases by 1.92 × the variance ratio", () => {
  test.each([1, 2, 3])("for a strong G on a bird-like tree, seed %i", async (seed) => {
    const random = createRandom(seed);
    const dataset = simulateProtein("", 150, random, { P: 3, G: 5 }, generateBirdLikeTree(random));
    const [record] = (await fit(dataset, { models: ["PG+F+G4"] })).fits;
    expect(record.profiled).toContain("G");
    const getVarianceRatio = (weightId: string) =>
      (record.standardErrors![weightId]! / record.hessianErrors![weightId]!) ** 2;
    const criticalDecrease =
      1.92 * Math.max(1, record.standardErrors!.G ? getVarianceRatio("G") : getVarianceRatio("P"));
    for (const [side, limit] of record.intervals!.G!.entries()) {
      const decrease = record.lnL - (await computeLnL(dataset, `PG{${limit ?? (side ? 20 : -20)}}+F+G4`));
      if (limit === null) expect(decrease).toBeLessThan(criticalDecrease);
      else expect(Math.abs(decrease / criticalDecrease - 1)).toBeLessThan(0.05);
    }
  });

  test("for ω, whose interval on protein data is one-sided", async () => {
    const dataset = simulateUnderModel(
      "AMP{kappa=2,omega=0.05}+FQ+E",
      "",
      200,
      scaleTree(SIX_TAXA, 4),
      createRandom(1),
    );
    const [record] = (await fit(dataset, { models: ["AMP{kappa=2}+FQ+E"] })).fits;
    const [low, high] = record.intervals!.omega!;
    expect(low).toBeNull();
    expect(record.lnL - (await computeLnL(dataset, `AMP{kappa=2,omega=${high}}+FQ+E`))).toBeGreaterThan(1.85);
    expect(record.lnL - (await computeLnL(dataset, `AMP{kappa=2,omega=${high! / 2}}+FQ+E`))).toBeLessThan(
      1.92,
    );
  });
});

test("a long alignment keeps the sandwich interval", async () => {
  const [record] = (await fit(simulateProtein("", 1500, createRandom(1)))).fits;
  expect(record.profiled).toEqual([]);
  expect(record.intervals!.V![1]! - record.weights.V).toBeCloseTo(1.96 * record.standardErrors!.V!, 4);
});

test("with all true weights zero, the false-positive rate is low for single and pooled fits", async () => {
  const random = createRandom(1);
  const records = await runTrials(150, () => fit(simulateProtein("", 100, random, ZERO_WEIGHTS)));
  const fits = records.map((record) => record.fits[0]);
  for (const rates of [computeClaimRates(fits), computePooledClaimRates(fits, 3)])
    expect(sum(rates) / 6).toBeLessThan(0.08);
  expect(sum(computeClaimRates(fits))).toBeGreaterThan(0);
});

describe("fit", () => {
  const random = createRandom(1);
  const simulateDataset = (model: string) => simulateUnderModel(model, "x", 300, SIX_TAXA, random);

  test("ranks all its models together, and tests each nested pair", async () => {
    const { fits, nestedTests } = await fit(simulateDataset("LG:V{2}+G4{0.7}"), {
      models: ["LG", "F81:V", "LG:VP"],
    });
    const minAicc = Math.min(...fits.map(({ AICc }) => AICc!));
    expect(fits.map(({ delta }) => delta)).toEqual(fits.map(({ AICc }) => AICc! - minAicc));
    expect(sum(fits.map(({ akaikeWeight }) => akaikeWeight!))).toBeCloseTo(1, 12);
    const statistic = 2 * (fits[2].lnL - fits[0].lnL);
    expect(nestedTests).toMatchObject([{ inner: "LG+FO+G4", outer: "LG:VP+FO+G4", df: 2, statistic }]);
    // The upper tail of χ² with two degrees of freedom.
    expect(nestedTests![0].p / Math.exp(-statistic / nestedTests![0].scale / 2)).toBeCloseTo(1, 6);
  });

  test("does not treat +F as nested in +FO with a weight", async () => {
    const { nestedTests } = await fit(simulateDataset("LG+E"), {
      models: ["LG+F+E", "LG+FO+E", "LG:A+FO+E"],
    });
    expect(nestedTests).toMatchObject([{ inner: "LG+FO+E", df: 1 }]);
  });

  test("rejects a true null model at about the 5% level", async () => {
    const rate = await measureNestedRejectionRate(() => simulateDataset("LG+E"), ["LG+E", "LG:V+E"], 300);
    expect(rate).toBeGreaterThan(0.01);
    expect(rate).toBeLessThan(0.09);
  });

  test("gives no interval and no test with only three variable sites", async () => {
    const dataset = simulateDataset("LG+E");
    const [first] = dataset.alignment.sequences;
    const sequences = dataset.alignment.names.map((_, i) => first + "AAA".slice(0, i) + "WDK".slice(i));
    const record = await fit(
      { ...dataset, alignment: { ...dataset.alignment, sequences } },
      { models: ["F81", "VP"] },
    );
    expect(record.unidentifiable).toContain("Only 3 sites vary");
    expect([record.fits[1].intervals, record.nestedTests]).toEqual([{ V: null, P: null }, undefined]);
    const { averages } = await select(
      { ...dataset, alignment: { ...dataset.alignment, sequences } },
      { sets: ["eq3"], weights: "G" },
    );
    expect(averages?.eq3?.G.estimate).toBeNull();
  });
});

test("with k close to n, the default criterion keeps a strong weight that AICc drops", async () => {
  const random = createRandom(1);
  const dataset = simulateProtein("", 122, random, TRUE_WEIGHTS, generateBirdLikeTree(random));
  const options = { sets: ["eq3"], weights: "VP", standardErrors: false } as const;
  expect(await select(dataset, options)).toMatchObject({ criterion: "AIC", best: { eq3: "F81:VP+FO+G4" } });
  expect(await select(dataset, { ...options, criterion: "AICc" })).toMatchObject({
    criterion: "AICc",
    best: { eq3: "F81+FO+G4" },
  });
  expect((await select(simulateProtein("", 122, random), options)).criterion).toBe("AICc");
});

describe("contrast between groups", () => {
  const random = createRandom(3);
  const process = "AMP{kappa=2.5,omega=0.3}:V{2}P{2}A{3}+FQ+G4{1}";
  const [close] = readTrees("(a:0.6,b:0.6,(c:0.6,d:0.6):0.3);");
  const [deep] = readTrees("(a:6,e:6,(f:6,g:6):3);");
  const datasets = [close, deep].flatMap((tree, g) =>
    [0, 1, 2, 3, 4].map((i) => simulateUnderModel(process, `${g}${i}`, 800, tree, random)),
  );
  const groups = new Map(datasets.map(({ name }) => [name, name < "1" ? "close" : "deep"]));
  const runContrast = async (options: object) => {
    const result = await contrast(datasets, { groups, ...options });
    const text = await renderReport({ ...createResult("contrast", []), ...result }, "markdown");
    return { ...result, text };
  };

  test("finds no difference if the groups differ only in divergence", async () => {
    const { contrast: record, tests, text } = await runContrast({});
    expect(tests[0].p).toBeLessThan(0.05);
    expect(record.depth?.check?.tests[0].p).toBeGreaterThan(0.05);
    const [shallow, far] = record.depth!.groups.map(({ depth }) => depth);
    expect(Math.abs(far / shallow - 10)).toBeLessThan(2);
    expect(text).toMatch(
      /^# .*\n\nAllowing for divergence, there is no significant evidence that the 2 groups differ[^]*under AMP:VPCA/,
    );
  });

  test("reports confounding with divergence under a named model", async () => {
    const { contrast: record, text } = await runContrast({ model: "VPG+F+E" });
    expect(record.depth?.check).toBeUndefined();
    expect(text).toContain("depend on divergence, which could explain why");
    expect(text).not.toContain("groups differ in");
  });

  test("makes no divergence check if the groups have the same taxa", async () => {
    const mixed = new Map(datasets.map(({ name }) => [name, name.endsWith("0") ? "x" : "y"]));
    expect((await contrast(datasets, { groups: mixed, model: "V+F+E" })).contrast.depth).toBeUndefined();
  });

  test("measures divergence as the mean path length between tips", () => {
    // Two pairs of tips have a path length of 1.2, and four pairs have 1.5.
    expect(computeMeanPathLength(close, close.lengths)).toBeCloseTo(8.4 / 6, 12);
  });
});
