import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { rankModels } from "../../../src/analyses/compare/model-ranking.ts";
import type { CompareResult, TopologyTest, UnrankedTest } from "../../../src/analyses/compare/result.ts";
import { migrateResult } from "../../../src/analyses/migration.ts";
import type { DatasetRecord } from "../../../src/records/dataset.ts";
import { drawPlots } from "../../../src/report/figures/plotting.ts";
import {
  buildDocument,
  createFitRecord,
  createResult,
  createSelectionRecord,
  findTable,
  formatRows,
} from "../../report/fixtures.ts";

const TREES = ["x", "y"];
/** The parameter count k and the lnL on trees x and y, keyed by model name. */
type Fits = Record<string, [k: number, x: number, y: number]>;

/** Returns the tests of `model`. A tree is rejected if its ΔlnL is at least 10. */
function createTests(dataset: string, alignments: number, model: string, lnLs: number[]): UnrankedTest[] {
  return lnLs.map((lnL, t) => {
    const deltaLnL = Math.max(...lnLs) - lnL;
    const p = { bp: 0.5, pKH: 0.5, pSH: 0.5, pAU: 0.5, degenerate: false, rejected: deltaLnL >= 10 };
    const key = { dataset, alignments, choice: model, model, topology: TREES[t] };
    return { ...key, lnL, deltaLnL, standardError: 3, ...p, indistinguishableFrom: [] };
  });
}

function createComparison(...alignments: Fits[]): CompareResult {
  const datasets = alignments.map((fits, i): DatasetRecord => {
    const records = Object.entries(fits).flatMap(([model, [k, ...lnLs]]) =>
      lnLs.map((lnL, t) =>
        createFitRecord("empirical", "LG", {}, lnL, { model, topology: TREES[t], AIC: 2 * k - 2 * lnL }),
      ),
    );
    return createSelectionRecord(`a${i}`, records, { criterion: "AIC" });
  });
  const models = Object.keys(alignments[0]);
  const alignmentTests = alignments.flatMap((fits, i) =>
    models.flatMap((m) => createTests(`a${i}`, 1, m, fits[m].slice(1))),
  );
  const sumLnLs = (model: string) =>
    [1, 2].map((t) => alignments.reduce((sum, fits) => sum + fits[model][t], 0));
  const totals =
    alignments.length > 1
      ? models.flatMap((m) => createTests("total", alignments.length, m, sumLnLs(m)))
      : [];
  const tests = rankModels(
    [...alignmentTests, ...totals],
    datasets.map((dataset) => () => dataset),
  );
  return { ...(createResult("compare", datasets) as CompareResult), tests };
}

const getModelRanks = (tests: TopologyTest[]) =>
  tests
    .filter(({ topology }) => topology === tests[0].topology)
    .map(({ dataset, model, deltaCriterion, fitsBest }) => [dataset, model, deltaCriterion, fitsBest]);

describe("the best-fitting model", () => {
  test("is chosen by the criterion on each model's best tree, not by lnL or on the first tree", () => {
    const { tests } = createComparison({ A: [0, -100, -101], B: [1, -120, -98], C: [9, -95, -96] });
    expect(getModelRanks(tests)).toEqual([
      ["a0", "A", 2, false],
      ["a0", "B", 0, true],
      ["a0", "C", 10, false],
    ]);
  });

  test("is chosen for the total with one tree for all alignments", () => {
    const { tests } = createComparison(
      { A: [0, -100, -110], B: [1, -102, -102] },
      { A: [0, -112, -100], B: [1, -102, -103] },
    );
    expect(getModelRanks(tests).filter(([, , , fitsBest]) => fitsBest)).toEqual([
      ["a0", "A", 0, true],
      ["a1", "A", 0, true],
      ["total", "B", 0, true],
    ]);
    expect(getModelRanks(tests)).toContainEqual(["total", "A", 8, false]);
  });

  test("is found for a result of format 1", () => {
    const saved = JSON.parse(readFileSync("test/files/released/compare/result.json", "utf8"));
    const [lg, , eq3] = saved.datasets[0].fits;
    expect(getModelRanks((migrateResult(saved) as CompareResult).tests)).toEqual([
      ["EF1a", "LG+FO+G4", 0, true],
      ["EF1a", "F81:VP+FO+G4", eq3.AICc - lg.AICc, false],
    ]);
  });
});

describe("the summary of compare", () => {
  test("does not reject a tree that only a worse-fitting model rejects", () => {
    const report = buildDocument(createComparison({ Plain: [0, -230, -200], Mixed: [5, -100, -104] }));
    expect(report.summary).toEqual([
      "The data favour the topology x (ΔlnL = 4.0 ± 3.0). By the AU test at the 5% level, the data reject no topology under the best-fitting model.",
      "The best-fitting model by AIC is Mixed, followed by Plain (ΔAIC = 190.0). A model that fits worse disagrees: the data favour the topology y (ΔlnL = 30.0 ± 3.0 under Plain). The test gives p < 0.05 for x under Plain, but a model that fits worse can strongly support the wrong topology.",
    ]);
    expect(formatRows(findTable(report, "Tests")).join()).not.toContain("rejected");
  });

  test("rejects a tree that only the best-fitting model rejects", () => {
    const report = buildDocument(createComparison({ Plain: [0, -200, -201], Mixed: [5, -100, -120] }));
    expect(report.summary[0]).toContain("the data reject y under the best-fitting model.");
    expect(report.summary[1]).toContain("The other model agrees");
  });

  test("explains eq3 and eq4 only if it names such a model", () => {
    const getSummary = (model: string) =>
      buildDocument(createComparison({ Plain: [0, -200, -201], [model]: [5, -100, -120] })).summary[1];
    expect(getSummary("best eq3")).toContain("equations 3 and 4");
    expect(getSummary("Mixed")).not.toContain("equations 3 and 4");
  });

  test("gives no ranking and no criterion warning for a single model", () => {
    const one = buildDocument(createComparison({ Plain: [0, -200, -220] }));
    expect(one.summary).toEqual([
      expect.stringMatching(/topology x \(ΔlnL = 20\.0 ± 3\.0\).* reject y\. No profile mixture without \+F/),
      "The model is Plain.",
    ]);
    expect(one.warnings).toEqual([]);
    const two = buildDocument(createComparison({ Plain: [0, -200, -220], Mixed: [1, -200, -220] }));
    expect(two.warnings.join()).toContain("AIC ranks a0");
  });
});

test.each([2, 40])("the support figure of %i alignments has a series for each model", async (length) => {
  const fits = Array.from({ length }, (_, i): Fits => ({ A: [0, -100, -101 - i], B: [1, -99 - i, -102] }));
  const [plot] = await drawPlots(buildDocument(createComparison(...fits)));
  expect(plot.id).toBe("topology-support");
  const labels = Array.from(plot.svg.matchAll(/<text[^>]*>([^<]*)</g), ([, label]) => label);
  expect(labels).toEqual(expect.arrayContaining(["A", "B", length > 30 ? "Alignments, in order" : "a1"]));
});
