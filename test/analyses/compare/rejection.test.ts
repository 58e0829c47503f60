import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { chooseMixture } from "../../../src/analyses/compare/default-models.ts";
import { rankModels } from "../../../src/analyses/compare/model-ranking.ts";
import { compare, readTrees, simulate } from "../../../src/index.ts";
import { parseModel } from "../../../src/io/model/model-name.ts";
import { formatModelName } from "../../../src/models/spec.ts";
import {
  buildDocument,
  createFitRecord,
  createResult,
  createSelectionRecord,
  findTable,
  formatRows,
} from "../../report/fixtures.ts";
import { createTestDataset, createTestFitter } from "../../support/random-case.ts";

const TOPOLOGIES = ["x", "y"];
const [HOMOGENEOUS, SMALL_MIXTURE, LARGE_MIXTURE] = ["LG+FO+G4", "LG+C10+G4", "LG+C20+G4"];
const SIGNIFICANT_DELTA_LNL = 10;

/** The lnL of each topology, keyed by model name. */
type LnLTable = Record<string, number[]>;

function createRows(dataset: string, alignmentCount: number, table: LnLTable) {
  return Object.entries(table).flatMap(([model, lnLs]) =>
    lnLs.map((lnL, index) => {
      const deltaLnL = Math.max(...lnLs) - lnL;
      const rejected = deltaLnL >= SIGNIFICANT_DELTA_LNL;
      const p = rejected ? 0.01 : 0.5;
      const scores = { lnL, deltaLnL, standardError: 3, bp: p, pKH: p, pSH: p, pAU: p, degenerate: false };
      const topology = TOPOLOGIES[index];
      return {
        dataset,
        alignments: alignmentCount,
        choice: model,
        model,
        topology,
        ...scores,
        rejected,
        indistinguishableFrom: [],
      };
    }),
  );
}

/** Returns a comparison with one alignment for each of `tables`, in which all models have the same parameter count. */
function createComparison(...tables: LnLTable[]) {
  const rowsByDataset = tables.map((table, index) => createRows(`gene${index}`, 1, table));
  const datasets = rowsByDataset.map((rows) =>
    createSelectionRecord(
      rows[0].dataset,
      rows.map(({ model, topology, lnL }) =>
        createFitRecord("empirical", "LG", {}, lnL, { model, topology, spec: parseModel(model) }),
      ),
    ),
  );
  const totals = Object.keys(tables[0]).map((model) => [
    model,
    TOPOLOGIES.map((_, index) => tables.reduce((total, table) => total + table[model][index], 0)),
  ]);
  const totalRows = tables.length > 1 ? createRows("total", tables.length, Object.fromEntries(totals)) : [];
  const loaders = datasets.map((dataset) => () => dataset);
  const tests = rankModels([...rowsByDataset.flat(), ...totalRows], loaders);
  return { result: { ...createResult("compare", datasets), tests }, loaders };
}

const getRejections = ({ tests }) =>
  tests
    .filter(({ fitsBest, rejected }) => fitsBest && rejected)
    .map(({ dataset, topology }) => [dataset, topology]);

describe("rejection of a topology", () => {
  test("requires significance under the best site-heterogeneous model, even if that fits worse", () => {
    const { result } = createComparison({ [HOMOGENEOUS]: [-130, -100], [LARGE_MIXTURE]: [-204, -200] });
    expect(result.tests[0]).toMatchObject({ fitsBest: true, significant: true, rejected: false });
    const report = buildDocument(result);
    expect(report.summary[0]).toContain("reject no topology. The test gives p < 0.05 for x");
    expect(formatRows(findTable(report, "Tests")).join()).not.toContain("rejected");
  });

  test("depends on the best mixture only", () => {
    const { result } = createComparison({
      [HOMOGENEOUS]: [-130, -100],
      [SMALL_MIXTURE]: [-300, -301],
      [LARGE_MIXTURE]: [-220, -200],
    });
    expect(getRejections(result)).toEqual([["gene0", "x"]]);
    expect(buildDocument(result).summary[0]).toContain(`also holds under ${LARGE_MIXTURE}.`);
  });

  test("under a mixture with +F also requires significance under the best one without it", () => {
    const table = { "LG+C20+F+G4": [-130, -100], [SMALL_MIXTURE]: [-330, -300] };
    const { result } = createComparison({ ...table, [LARGE_MIXTURE]: [-204, -200] });
    expect(result.tests.map(({ confirmingMixture }) => confirmingMixture)).toEqual([
      true,
      true,
      false,
      false,
      true,
      true,
    ]);
    expect(getRejections(result)).toEqual([]);
    expect(buildDocument(result).summary[0]).toContain(`not confirmed under ${LARGE_MIXTURE},`);
    expect(getRejections(createComparison(table).result)).toEqual([["gene0", "x"]]);
  });

  test("is decided separately for each alignment and for the total", () => {
    const table = { [HOMOGENEOUS]: [-130, -100], [LARGE_MIXTURE]: [-206, -200] };
    expect(getRejections(createComparison(table, table).result)).toEqual([["total", "x"]]);
    const { result } = createComparison(
      { ...table, [LARGE_MIXTURE]: [-212, -200] },
      { ...table, [LARGE_MIXTURE]: [-200, -206] },
    );
    expect(getRejections(result)).toEqual([["gene0", "x"]]);
  });

  test("without a site-heterogeneous model uses the specified models, and the summary states that limitation", () => {
    const { result } = createComparison({ [HOMOGENEOUS]: [-130, -100] });
    expect(getRejections(result)).toEqual([["gene0", "x"]]);
    expect(buildDocument(result).summary.join()).toContain("No profile mixture without +F was fitted");
  });

  test("in a format 2 result is reported with that format's rejection rule", () => {
    const { result } = createComparison({ [HOMOGENEOUS]: [-130, -100], [LARGE_MIXTURE]: [-204, -200] });
    const tests = result.tests.map(({ significant, ...row }) => ({
      ...row,
      confirmingMixture: undefined,
      rejected: significant,
    }));
    const report = buildDocument({ ...result, tests });
    expect(report.summary[0]).toContain("reject x under the best-fitting model");
    expect(JSON.stringify(report)).not.toContain("site-heterogeneous");
  });

  test("is the conjunction of two tests for any likelihoods, and ranking is idempotent", () => {
    const lnLs = fc.array(fc.integer({ min: -130, max: -100 }), { minLength: 2, maxLength: 2 });
    const table = fc.record({ [HOMOGENEOUS]: lnLs, [SMALL_MIXTURE]: lnLs, [LARGE_MIXTURE]: lnLs });
    return fc.assert(
      fc.property(fc.array(table, { minLength: 1, maxLength: 3 }), (tables) => {
        const { result, loaders } = createComparison(...tables);
        for (const row of result.tests) {
          const [mixtureRow] = result.tests
            .filter(({ dataset, topology }) => dataset === row.dataset && topology === row.topology)
            .filter(({ model }) => model !== HOMOGENEOUS)
            .sort((a, b) => a.deltaCriterion - b.deltaCriterion);
          expect(row.confirmingMixture).toBe(row === mixtureRow);
          expect(row.significant).toBe(row.pAU < 0.05);
          expect(row.rejected).toBe(row.pAU < 0.05 && mixtureRow.pAU < 0.05);
        }
        expect(rankModels(result.tests, loaders)).toEqual(result.tests);
      }),
      { seed: 1 },
    );
  });
});

describe("the default mixture", () => {
  const [trueTree, otherTree] = readTrees("((a:0.4,b:0.3):0.2,c:0.4,d:0.5);((a,c),b,d);");
  const simulateDataset = (matrix: string, siteCount: number) =>
    createTestDataset(simulate(trueTree, { model: `${matrix}+C20+G4{1}`, sites: siteCount }), trueTree);

  test("uses a generating matrix that is not among the paper's 18", async () => {
    const topologies = [trueTree, otherTree].map((tree, index) => ({ name: TOPOLOGIES[index], tree }));
    const { tests } = await compare([{ ...simulateDataset("mtVer", 600), topologies }]);
    expect(tests.slice(-4)).toMatchObject([
      { choice: "profile mixture", model: "mtVer:VPCAGT+C20+F+G4", rejected: false },
      { choice: "profile mixture", model: "mtVer:VPCAGT+C20+F+G4", rejected: true },
      { model: "mtVer:VPCAGT+C20Opt+G4", confirmingMixture: true, rejected: false },
      { model: "mtVer:VPCAGT+C20Opt+G4", confirmingMixture: true, rejected: true },
    ]);
  });

  test("uses a generating matrix that was estimated under profiles, selected on a sample of sites", async () => {
    const { spec, fit } = await chooseMixture(createTestFitter(simulateDataset("ELM", 8000)), ["V"]);
    expect(formatModelName(spec)).toBe("ELM:V+C20+F+G4");
    expect(fit).toBeUndefined();
  });
});
