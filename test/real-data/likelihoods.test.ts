import { readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import {
  type FitRecord,
  fit,
  lnl,
  prepareDataset,
  readAlignment,
  readTrees,
  select,
} from "../../src/index.ts";
import { DATA_DIRECTORY, getDataPath, readDataText, readReferenceRows } from "../support/real-data.ts";

function loadDataset(
  { alignment, tree }: Record<string, string>,
  options: Parameters<typeof prepareDataset>[1] = {},
) {
  const topologies = [{ name: tree, tree: readTrees(readDataText(tree))[0] }];
  return prepareDataset(
    { name: alignment, alignment: readAlignment(readDataText(alignment)), topologies },
    options,
  );
}

const loadBenchmark = (name: string) =>
  loadDataset({ alignment: `bench/${name}.fasta`, tree: `bench/${name}.nwk` });

function expectWithin(actual: number | undefined, expected: string, tolerance: number) {
  expect(Math.abs((actual ?? Number.NaN) - Number(expected))).toBeLessThanOrEqual(tolerance);
}

function expectOptimum(record: FitRecord, row: Record<string, string>, tolerance = 0.01) {
  expect(record).toMatchObject({ model: row.model, k: Number(row.k), converged: true });
  expectWithin(record.lnL, row.lnL, tolerance);
  for (const [weightId, weight] of Object.entries(record.weights)) expectWithin(weight, row[weightId], 0.03);
}

describe.runIf(DATA_DIRECTORY)("reference values", () => {
  const optima = readReferenceRows("optima.tsv");

  it.each(readReferenceRows("lnl.tsv"))("lnL of $model on $alignment", async (row) => {
    expectWithin(
      (await lnl(loadDataset(row), { model: row.model })).fits[0].lnL,
      row.lnL || row.lnL_iqtree,
      0.001,
    );
  });

  it.each(readReferenceRows("mixture-lnl.tsv"))("lnL of the mixture $model on $alignment", async (row) => {
    expectWithin((await lnl(loadDataset(row), { model: row.model })).fits[0].lnL, row.lnL, 0.002);
  });

  const mixtures = readReferenceRows("mixture-optima.tsv").filter(({ model }) => !model.startsWith("GTR20"));
  it.each(mixtures)("optimum of the mixture $model on $alignment", async (row) => {
    const [record] = (await fit(loadDataset(row), { models: [row.model], standardErrors: false })).fits;
    expectOptimum(record, row, 0.02);
    const expectedSds = row.spreads ? row.spreads.split(",") : [];
    expect(Object.keys(record.spreads ?? {})).toHaveLength(expectedSds.length);
    Object.values(record.spreads ?? {}).forEach((weightSd, i) =>
      expectWithin(weightSd, expectedSds[i], 0.05),
    );
  });

  it.each([
    ["flc2p", -3515.7071, 222],
    ["hsp90", -12128.079, 280],
    ["chaperonins", -31399.217, 218],
  ])("GTR20 on %s reaches the best lnL that other programs found", async (name, lnL, k) => {
    const [record] = (await fit(loadBenchmark(name), { models: ["GTR20"] })).fits;
    expect(record).toMatchObject({ model: "GTR20+FO+G4", k, converged: true });
    expect(record.lnL).toBeGreaterThan(lnL - 0.01);
  });

  it.each(optima)("optimum of $model on $alignment", async (row) => {
    expectOptimum((await fit(loadDataset(row), { models: [row.model], standardErrors: false })).fits[0], row);
  });

  it.each([
    ["gradient", 0.01],
    ["stepwise", 0.02],
  ] as const)(
    "select on flc2p matches every reference optimum with the %s optimiser",
    async (optimizer, tolerance) => {
      const { best, fits } = await select(loadBenchmark("flc2p"), { optimizer });
      expect(best).toEqual({ empirical: "LG+FO+G4", eq3: "F81:VPAGT+FO+G4", eq4: "LG:GT+FO+G4" });
      expect(fits).toHaveLength(114);
      for (const record of fits) {
        const row = optima.find(
          ({ alignment, model }) => alignment.includes("flc2p") && model === record.model,
        );
        expectOptimum(record, row ?? expect.unreachable(), tolerance);
      }
    },
  );

  it.each(readReferenceRows("codon.tsv"))("$model on $alignment", async (row) => {
    const code = Number(row.code);
    const dataset = loadDataset(row, { code, kind: row.model.startsWith("M0") ? "codon" : "protein" });
    const [record] = (await fit(dataset, { models: [row.model], code, standardErrors: false })).fits;
    expect(record).toMatchObject({
      model: row.model,
      converged: true,
      lengthUnit: "nucleotide changes per codon",
    });
    expectWithin(record.lnL, row.lnL, 0.01);
    expectWithin(record.kappa, row.kappa, 0.02);
    expectWithin(record.omega, row.omega, 0.002);
  });

  it.each([
    ["nematode", "LG+FO+G4", -726456.236],
    ["nuf2", "LG+FO+G4", -231982.26],
    ["nuf2", "LG+F+G4", -234243.706],
    ["nematode", "LG+F+G4", -727573.599],
    ["flc2p", "LG+C60+F+G4", -3599.566],
    ["hsp90", "LG+C60+F+G4", -12058.195],
    ["chaperonins", "LG+C20+G4", -31741.002],
    ["chaperonins", "LG+C20Opt+G4", -31594.542],
    ["chaperonins", "LG+C20+F+G4", -31542.113],
    ["chaperonins", "LG+C60+F+G4", -31467.789],
    ["flc2p", "LG4X", -3637.676],
    ["hsp90", "LG4X", -12328.572],
    ["chaperonins", "LG4X", -31640.5],
    ["flc2p", "LG+R4", -3672.955],
    ["hsp90", "LG+R4", -12427.589],
    ["chaperonins", "LG+R4", -31812.018],
    ["bird-synj2", "AMP", -13785.35],
    ["bird-synj2", "AMP:VPCA", -13698.74],
  ])("%s under %s reaches the best lnL that other programs found", async (name, model, best) => {
    const [record] = (await fit(loadBenchmark(name), { models: [model], standardErrors: false })).fits;
    expect(record.converged).toBe(true);
    expect(record.lnL).toBeGreaterThan(best - 0.01);
  });

  it("weight standard deviations reach the global optimum, 7 lnL above the one nearest the default start", async () => {
    const dataset = loadDataset({ alignment: "yeast/genes/YHR019C.fasta", tree: "yeast/species.nwk" });
    const [{ spreads }] = (await fit(dataset, { models: ["F81:V~P~C~A~GT"], standardErrors: false })).fits;
    expect(Object.values(spreads ?? {})).toEqual([2.39, -2.78, 5.87, -3.01].map((s) => expect.closeTo(s, 1)));
  });

  it("ω reaches its bound on flc2p, and is flagged", async () => {
    const [record] = (await fit(loadBenchmark("flc2p"), { models: ["AMP"] })).fits;
    expect(record).toMatchObject({
      converged: true,
      atBound: ["omega"],
      standardErrors: { omega: null, kappa: expect.any(Number) },
    });
  });

  it.each(DATA_DIRECTORY ? readdirSync(getDataPath("birds/genes")) : [])(
    "bird protein %s converges",
    async (file) => {
      const dataset = loadDataset(
        { alignment: `birds/genes/${file}`, tree: "birds/species.nwk" },
        { dropExtra: true },
      );
      expect((await fit(dataset, { standardErrors: false })).fits[0].converged).toBe(true);
    },
  );
});
