import { describe, expect, test } from "vitest";
import {
  CLADES,
  computeRejectionRates,
  DEEP_CLADE,
  getGeneTests,
  labelSitesRandomly,
  runCladeContrast,
  runSiteContrast,
  SHALLOW_CLADE,
  simulateCladeEffect,
  simulateSiteEffect,
} from "../../../bench/calibration/partition-contrasts.ts";
import {
  concatenateDatasets,
  runTrials,
  SIX_TAXA,
  simulateProtein,
  simulateUnderModel,
  TRUE_WEIGHTS,
} from "../../../bench/calibration/replicates.ts";
import { compareFrequencies } from "../../../src/analyses/contrast/partitions/by-branches.ts";
import { partitionSites } from "../../../src/analyses/contrast/partitions/by-sites.ts";
import { regressOnCovariate } from "../../../src/analyses/contrast/trait-tests.ts";
import { AMINO_ACIDS } from "../../../src/data/amino-acids.ts";
import { contrast, fit, renderReport } from "../../../src/index.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import { createTestFitter } from "../../support/random-case.ts";

const clades = new Map(CLADES.map(({ taxon, group }) => [taxon, group]));
const containsValue = ([low, high], value) => low < value && value < high;

describe("site partitions", () => {
  const planted = simulateSiteEffect(1000, 2, SIX_TAXA, createRandom(1));

  test("a simulated difference is detected in the correct weight, and reported", async () => {
    const result = await contrast([planted], { by: "sites" });
    const [difference] = result.contrast.differences;
    expect(difference).toMatchObject({ of: "b", from: "a" });
    expect(containsValue(difference.intervals?.P, 2)).toBe(true);
    expect(result.tests.filter(({ p }) => p < 0.001).map(({ weight }) => weight)).toEqual(["all", "P"]);
    expect(await renderReport(result, "markdown")).toMatch(
      /polarity \(P\) is higher in b than in a by [12]\.\d\d \(95% confidence interval/,
    );
  });

  test("a weight that the model name fixes is not compared", async () => {
    const result = await contrast([planted], { by: "sites", model: "F81:V{2}PA{2.4}G{1}+F" });
    expect(result.tests.map(({ weight }) => weight)).toEqual(["all", "P"]);
    expect(containsValue(result.contrast.differences[0].intervals?.P, 2)).toBe(true);
  });

  test("two copies of a gene each have that gene's estimates", async () => {
    const gene = simulateProtein("gene", 200, createRandom(2));
    const labels = Array.from({ length: 400 }, (_, site) => (site < 200 ? "a" : "b"));
    const { contrast: record } = await contrast(
      [{ ...concatenateDatasets("twice", [gene, gene]), siteClasses: { labels } }],
      { by: "sites" },
    );
    const [singleFit] = (await fit(gene)).fits;
    expect(record.lnL).toEqual({
      shared: expect.closeTo(2 * singleFit.lnL, 2),
      separate: expect.closeTo(2 * singleFit.lnL, 2),
    });
    expect(record.classes[1].weights.P).toBeCloseTo(singleFit.weights.P, 1.5);
    expect(record.classes[1].standardErrors?.P).toBeCloseTo(singleFit.standardErrors?.P ?? NaN, 1.5);
  });

  test("a trend has the simulated slope, in the units of the label", async () => {
    const random = createRandom(3);
    const segments = [0, 1, 2].map((i) => simulateProtein("", 400, random, { ...TRUE_WEIGHTS, V: 3 - i }));
    const labels = Array.from({ length: 1200 }, (_, site) => 10 * Math.floor(site / 400) + random());
    const result = await contrast(
      [{ ...concatenateDatasets("trend", segments), siteClasses: { labels, name: "depth" } }],
      { by: "sites" },
    );
    expect(result.contrast.classes.map(({ name, size }) => [name, size])).toEqual(
      ["low", "middle", "high"].map((name) => [name, 400]),
    );
    expect(containsValue(result.contrast.differences[0].intervals?.V, -0.1)).toBe(true);
    expect(await renderReport(result, "markdown")).toMatch(/volume \(V\) decreases by .* per unit of depth/);
  });

  test("equal values stay in one quantile, and unlabelled sites are dropped", () => {
    const labels = Array.from({ length: 1000 }, (_, site) => (site < 100 ? null : Math.max(site, 550)));
    const { dataset, partitions } = partitionSites({ ...planted, siteClasses: { labels } }, { by: "sites" });
    expect(partitions.map(({ sites }) => sites.length)).toEqual([451, 149, 300]);
    expect(dataset.notices).toEqual(["Left out 100 sites that have no class."]);
  });

  test("the test rarely rejects for random labels", async () => {
    const random = createRandom(4);
    const gene = simulateUnderModel("LG+C20+G4{0.8}", "", 300, SIX_TAXA, random);
    const rejectionRates = computeRejectionRates(
      getGeneTests(await runTrials(20, () => runSiteContrast(labelSitesRandomly(gene, random, 0.4)))),
    );
    expect(Math.max(...rejectionRates)).toBeLessThanOrEqual(0.2);
  });

  test.each([
    [() => "a", /All the sites are in the class "a"/],
    [(site) => (site < 4 ? "few" : "many"), /"few" has \d variable sites? among 4; the minimum is 5/],
    [(site) => (site < 500 ? 1 : "a"), /are not labels/],
    [(site) => `c${site % 11}`, /11 classes, and the limit is 10/],
  ])("rejects labels for which no test is possible, case %#", (label, message) => {
    const siteClasses = { labels: Array.from({ length: 1000 }, (_, site) => label(site)) };
    return expect(contrast([{ ...planted, siteClasses }], { by: "sites" })).rejects.toThrow(message);
  });
});

describe("branch sets", () => {
  const planted = simulateCladeEffect(600, 2, DEEP_CLADE, createRandom(5));

  test("a simulated difference is detected, and the null model equals the model without branch sets", async () => {
    const { contrast: record, tests, datasets } = await contrast([planted], { clades });
    expect(record.classes.map(({ name, size }) => [name, size])).toEqual([
      ["background", 10],
      ["shallow", 15],
    ]);
    expect(containsValue(record.differences[0].intervals?.P, 2)).toBe(true);
    expect(tests[2]).toMatchObject({ weight: "P", p: expect.closeTo(0, 3) });
    expect(datasets[0]).toMatchObject({ fits: [{ lnL: expect.closeTo(record.lnL.shared, 2) }] });
    expect(record.byLength?.lnL.shared).toBeGreaterThan(record.lnL.shared - 0.001);
  });

  test("a recent clade has no pooled difference after adjustment for branch length", async () => {
    const random = createRandom(6);
    const genes = await runTrials(4, () =>
      simulateUnderModel("LG+C20+G4{0.8}", "", 600, SHALLOW_CLADE, random),
    );
    const { tests, contrast: pooled } = await contrast(genes, { clades, model: "F81:VP+F" });
    expect(pooled.genes).toBe(4);
    expect(tests[0].p).toBeGreaterThan(0.05);
  });

  test("a taxon that the tree lacks is rejected, unless dropExtra is set", async () => {
    const extendedClades = new Map([...clades, ["s9", "shallow"]]);
    await expect(contrast([planted], { clades: extendedClades })).rejects.toThrow(
      /lacks 1 taxon of the table: "s9".*`dropExtra`/,
    );
    const { datasets } = await contrast([planted], {
      clades: extendedClades,
      dropExtra: true,
      model: "F81:P+F",
    });
    expect(datasets[0]).toMatchObject({ notices: [expect.stringContaining('"s9"')] });
  });

  test("two groups that cover all taxa give two sets if the connecting branch is short", async () => {
    const tree = {
      ...DEEP_CLADE,
      lengths: DEEP_CLADE.lengths.map((length) => (length === 8 * 0.03 ? 0.001 : length)),
    };
    const groupRows = tree.tips.map((taxon) => ({ taxon, group: clades.has(taxon) ? "near" : "far" }));
    const record = await runCladeContrast(simulateCladeEffect(200, 0, tree, createRandom(1)), {
      clades: groupRows,
      model: "F81:P+F",
    });
    expect(record.contrast?.classes.map(({ name }) => name)).toEqual(["far", "near"]);
    expect(record.notices).toContainEqual(expect.stringContaining("1 branch in no group"));
  });

  test("rejects a set that is empty or has too few substitutions", async () => {
    const all = planted.alignment.names.map((taxon) => ({ taxon, group: "all" }));
    await expect(runCladeContrast(planted, { clades: all })).rejects.toThrow(
      'All the branches are in the class "all"',
    );
    await expect(runCladeContrast(planted, { clades: undefined })).rejects.toThrow("has a mark");
    const short = simulateCladeEffect(60, 0, SHALLOW_CLADE, createRandom(7));
    await expect(runCladeContrast(short, { clades: CLADES.slice(0, 1) })).rejects.toThrow(
      /about \d substitutions? on 1 branch/,
    );
  });

  test("a shift in amino acid frequencies gives a warning, and rarely by chance", async () => {
    const random = createRandom(8);
    const isMember = DEEP_CLADE.tips.map((tip) => clades.has(tip));
    const testFrequencies = (dataset) =>
      compareFrequencies(createTestFitter(dataset).likelihood.patterns, isMember, Array.from(AMINO_ACIDS));
    const stationaryDatasets = await runTrials(100, () =>
      simulateUnderModel("LG+C10+G4{0.8}", "", 300, DEEP_CLADE, random),
    );
    expect(
      stationaryDatasets.filter((dataset) => (testFrequencies(dataset)?.p ?? 0) < 0.05).length,
    ).toBeLessThan(11);
    const { names, sequences } = planted.alignment;
    const shifted = sequences.map((sequence, i) =>
      clades.has(names[i]) ? sequence.replaceAll("R", "K") : sequence,
    );
    const report = await renderReport(
      await contrast([{ ...planted, alignment: { names, sequences: shifted } }], {
        clades,
        model: "F81:P+F",
      }),
    );
    expect(report).toContain(
      "The taxa of shallow differ from the rest in amino acid frequencies, with more K and less R",
    );
  });
});

describe("regression on a covariate", () => {
  /** Returns proteins whose polarity weight P has a standard error of 0.2. */
  const createSamples = (points) =>
    points.map(([covariate, P]) => ({
      covariate,
      weights: { P },
      atBound: [],
      intervals: { P: [P - 0.4, P + 0.4] },
      standardErrors: { P: 0.2 },
      hessianErrors: { P: 0.2 },
    }));

  test("with equal errors equals ordinary least squares", () => {
    // Expected: slope 0.8, residual variance 3.6 / 3, Σ(x − x̄)² = 10, and t(3) = 3.1824.
    const { slopes, tests } = regressOnCovariate(
      createSamples([
        [1, 1],
        [2, 3],
        [3, 2],
        [4, 5],
        [5, 4],
      ]),
      ["P"],
    );
    expect(slopes.P).toMatchObject({
      slope: expect.closeTo(0.8, 6),
      intercept: expect.closeTo(0.6, 6),
      standardError: expect.closeTo(Math.sqrt(0.12), 6),
    });
    expect(slopes.P.interval[1]).toBeCloseTo(0.8 + 3.1824 * Math.sqrt(0.12), 3);
    expect(tests[1].p).toBeCloseTo(0.1041, 3);
  });

  test("uses clusters as the units if they deviate from the line", () => {
    const random = createRandom(9);
    const points = [1, 3, 2, 5, 4].flatMap((P, x) =>
      Array.from({ length: 20 }, () => [x + 1, P + 0.5 * (random() - 0.5)]),
    );
    const { slopes, tests } = regressOnCovariate(createSamples(points), ["P"]);
    expect(slopes.P).toMatchObject({ proteins: 100, units: 5 });
    expect(tests[1].p).toBeCloseTo(0.1, 1);
  });

  test("recovers a simulated slope from the alignments", async () => {
    const random = createRandom(10);
    const genes = [0, 1, 2, 3, 4, 5].map((x) =>
      simulateProtein(`g${x}`, 300, random, { ...TRUE_WEIGHTS, P: 1.5 + 0.6 * x }),
    );
    const result = await contrast(genes, {
      model: "F81:VPAG+F",
      covariate: "size",
      covariates: new Map(genes.map(({ name }, x) => [name, x])),
    });
    expect(containsValue(result.contrast.covariate?.slopes.P.interval, 0.6)).toBe(true);
    expect(result.tests).toEqual(result.contrast.covariate?.tests);
    expect(await renderReport(result, "html")).toMatch(/polarity \(P\) increases by .* per unit of size/);
  });
});
