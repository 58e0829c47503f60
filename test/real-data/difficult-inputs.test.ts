/** Inputs on which a single optimisation run, a symmetric confidence interval or an untested estimate is misleading. */
import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { type FitRecord, fit, prepareDataset, readAlignment, select } from "../../src/index.ts";
import { runAminofit, runJson } from "../cli/run.ts";
import { DATA_DIRECTORY, getDataPath, readDataText } from "../support/real-data.ts";

/** Returns the arguments for the alignment `file` under `cases`, and `tree`, which defaults to the same stem. */
const getCaseArgs = (file: string, tree = file.replace(/\.\w+$/, ".nwk")) => [
  getDataPath(`cases/${file}`),
  "-t",
  getDataPath(`cases/${tree}`),
];
const getBirdArgs = (...genes: string[]) => [
  ...genes.map((gene) => getDataPath(`birds/genes/${gene}.fasta`)),
  "-t",
  getDataPath("birds/species.nwk"),
  "--drop-extra",
];
const runFits = async (...args: string[]): Promise<FitRecord[]> => (await runJson(...args)).datasets[0].fits;
const runTextReport = async (...args: string[]) => (await runAminofit(...args)).stdout;
/** Returns the paragraph under the title of a text report, on one line. */
const extractSummary = (report: string) => report.split("\n\n")[1].replaceAll("\n", " ");

describe.skipIf(!DATA_DIRECTORY)("the global optimum", () => {
  test("lnL on 301 real sequences matches RAxML-NG's", async () => {
    const [{ lnL }] = await runFits("fit", ...getCaseArgs("wrong-peak-real/1D1Q_A.fasta"), "-m", "LG+G4");
    expect(lnL).toBeGreaterThan(-44425.05);
  });

  test("an optimum at the shorter tree length is found, on a given and on an inferred tree", async () => {
    const [onGivenTree] = await runFits("fit", ...getCaseArgs("wrong-peak/n50_0.fa"), "-m", "LG+G4");
    expect([onGivenTree.lnL, onGivenTree.treeLength]).toEqual([
      expect.closeTo(-7210.67, 1),
      expect.closeTo(9.1, 1),
    ]);
    const [inferred] = await runFits("fit", getDataPath("cases/wrong-peak/n50_0.fa"), "-m", "LG+G4");
    expect(inferred.lnL).toBeGreaterThan(onGivenTree.lnL - 5);
  });

  test("an optimum at the longer tree length is found, with or without a nested model", async () => {
    const input = getCaseArgs("nested-below/lowa1.fa");
    const [unweighted, weighted] = await runFits("fit", ...input, "-m", "LG", "-m", "LG:V");
    expect(weighted.lnL).toBeGreaterThanOrEqual(unweighted.lnL);
    expect((await runFits("fit", ...input, "-m", "LG:V"))[0].lnL).toBeCloseTo(weighted.lnL, 2);
  });

  test("select recovers from saturated branch lengths on a pair of sequences", async () => {
    const fits = await runFits("select", getDataPath("cases/select-pair/YBR039W.fasta"));
    expect(fits.find(({ model }) => model === "F81+FO+G4")?.lnL).toBeCloseTo(-1115.45, 1);
  });

  test.each(["YDL031W", "YDL238C"])(
    "select and fit agree on three closely related sequences of %s",
    async (gene) => {
      const { names, sequences } = readAlignment(readDataText(`yeast/genes/${gene}.fasta`));
      const taxa = ["Scer", "Spar", "Smik"];
      const alignment = { names: taxa, sequences: taxa.map((name) => sequences[names.indexOf(name)]) };
      const dataset = prepareDataset({ name: gene, alignment });
      for (const { model, lnL } of (await select(dataset, { sets: ["eq3"] })).fits.slice(0, 6))
        expect(lnL).toBeGreaterThan((await fit(dataset, { models: [model] })).fits[0].lnL - 0.05);
    },
  );

  test("select and fit agree on an alignment of five amino acids, and every confidence interval is unbounded", async () => {
    const input = getCaseArgs("low-complexity/lowc2.fa");
    const [singleFit] = await runFits("fit", ...input);
    const selected = await runFits("select", ...input, "--sets", "eq3");
    expect(selected.at(-1)).toMatchObject({
      lnL: expect.closeTo(singleFit.lnL, 2),
      weights: { G: expect.closeTo(singleFit.weights.G, 1) },
    });
    expect(selected.every(({ converged }) => converged)).toBe(true);
    for (const interval of Object.values(singleFit.intervals!)) expect(interval).toContain(null);
  });
});

describe.skipIf(!DATA_DIRECTORY)("an unbounded G", () => {
  test("G has a lower confidence limit, which the summary reports", async () => {
    const [{ intervals }] = await runFits("fit", ...getBirdArgs("8895_LYVE1"));
    expect(intervals!.G).toEqual([expect.closeTo(5.5, 0), null]);
    expect(extractSummary(await runTextReport("fit", ...getBirdArgs("8895_LYVE1")))).toMatch(
      /multi-nucleotide substitutions \(G > 5\.\d\)/,
    );
  });

  test("the mean of G is reported as a lower limit, whether or not an estimate reaches its bound", async () => {
    const yeast = await runTextReport("example", "yeast");
    expect(yeast).toMatch(/Mean .*> 1\.\d .*\n +Median .* 1\.68/);
    const gene = readdirSync(getDataPath("birds/genes")).find((file) => file.includes("B3GNT2"))!;
    const table2 = await runTextReport(
      "select",
      ...getBirdArgs(gene.replace(".fasta", ""), "8895_LYVE1"),
      "--sets",
      "eq3",
    );
    expect(table2).toMatch(/B3GNT2.*> \d\.\d +> \d\.\d\//);
    for (const report of [yeast, table2]) expect(report).not.toMatch(/(19|20)\.\d\d/);
  });
});

describe.skipIf(!DATA_DIRECTORY)("model rankings", () => {
  test("select keeps a weight that gains 58 lnL when k is close to n", async () => {
    const [record] = (await runJson("select", ...getBirdArgs("13335_TCTE3"), "--sets", "eq3")).datasets;
    expect(record).toMatchObject({
      criterion: "AIC",
      averages: { eq3: { P: { support: expect.closeTo(1, 6) } } },
    });
    expect(record.best.eq3).toMatch(/:\w*P/);
  });

  test("fit ranks all its models together", async () => {
    const fits = await runFits(
      "fit",
      ...getCaseArgs("nested-below/lowa1.fa"),
      "-m",
      "LG",
      "-m",
      "F81:V",
      "-m",
      "LG:VP",
    );
    expect(fits.filter(({ delta }) => delta === 0)).toHaveLength(1);
    expect(fits.reduce((total, { akaikeWeight }) => total + akaikeWeight!, 0)).toBeCloseTo(1, 10);
  });
});

describe.skipIf(!DATA_DIRECTORY)("report summaries", () => {
  test.each([
    ["batch-headline/null", "taken together is significantly different from zero"],
    ["batch-headline/inv", "No weight can be determined"],
    ["few-changes/g1.fa", "Only 3 sites vary"],
  ])("the summary of %s reports no significant effect", async (input, expectedText) => {
    const summary = extractSummary(
      await runTextReport("fit", ...getCaseArgs(input, input.replace(/\/.*/, "/t.nwk"))),
    );
    expect(summary).toContain(expectedText);
    expect(summary).not.toMatch(/fewer|more/);
  });

  test("contrast gives no p-value for random sequences", async () => {
    const input = getCaseArgs("contrast-slow/rand", "contrast-slow/t.nwk");
    expect((await runJson("contrast", ...input)).tests.map(({ df }: { df: number }) => df)).toEqual(
      Array(7).fill(0),
    );
    expect(await runTextReport("contrast", ...input)).not.toMatch(/\bp\b/);
  });

  test("a contrast of the same proteins at two divergences reports the AMP test first, and counts every protein", async () => {
    const [genes, groups] = ["genes", "groups.tsv"].map((name) => getDataPath(`cases/depth-groups/${name}`));
    const args = ["contrast", genes, "-t", getDataPath("yeast/species.nwk"), "--groups", groups];
    const { contrast } = await runJson(...args);
    expect(contrast.depth.check.tests[0].p).toBeGreaterThan(0.01);
    expect(contrast.depth.groups[1].depth / contrast.depth.groups[0].depth).toBeGreaterThan(5);
    expect(contrast.groups.means[0].weights.G).toMatchObject({ proteins: 20, limit: "lower" });
    const summary = extractSummary(await runTextReport(...args));
    expect(summary).toMatch(/^Allowing for divergence.* is \d\.\d\d higher in deep than in close/);
    expect(summary).not.toMatch(/genetic code|transversions/);
  });

  test("a codon fit reports ω₀ and the overall dN/dS separately", async () => {
    const input = [getDataPath("codon/lysin.fasta"), "-t", getDataPath("codon/lysin.nwk")];
    expect(await runTextReport("fit", ...input, "-m", "M0:VPCA")).toMatch(
      /ω₀ .* 1\.95 .*\n +Overall dN\/dS +0\.9\d/,
    );
  });
});
