import { createResultView, type Result } from "../../src/analyses/registry.ts";
import { addSummaries } from "../../src/analyses/saved-result.ts";
import { labelByAminoAcid } from "../../src/data/amino-acids.ts";
import { addClaims } from "../../src/inference/claims.ts";
import type { DatasetRecord, FailedDataset } from "../../src/records/dataset.ts";
import type { FitRecord, Interval } from "../../src/records/fit.ts";
import { FORMAT_VERSION, type StoredResult, toStoredResult } from "../../src/records/result.ts";
import { getContents, type Report, type Table } from "../../src/report/document.ts";
import type { ReportOptions } from "../../src/report/reporter.ts";
import { VERSION } from "../../src/runtime/result-assembly.ts";

/** Returns a synthetic fit of `base` with `weights`, for layout tests that need known numbers. */
export function createFitRecord(
  set: FitRecord["set"],
  base: string,
  weights: Record<string, number>,
  lnL: number,
  overrides: Partial<FitRecord> = {},
): FitRecord {
  const weightIds = Object.keys(weights).join("");
  const k = 23 + weightIds.length;
  const AIC = 2 * k - 2 * lnL;
  return {
    model: `${base}${weightIds && `:${weightIds}`}+FO+G4`,
    base,
    spec: {
      base,
      weights: Object.keys(weights),
      frequencies: "FO",
      invariant: false,
      rates: "G",
      categories: 4,
      fixed: {},
    },
    set,
    topology: "species",
    lnL,
    k,
    AIC,
    AICc: AIC + 1,
    BIC: AIC + 2,
    weights,
    alpha: 0.5,
    frequencies: labelByAminoAcid(Array(20).fill(0.05)),
    tree: "(a:0.1,b:0.2,c:0.4);",
    treeLength: 0.7,
    lengthUnit: "amino acid changes per site",
    converged: true,
    atBound: [],
    evaluations: 5,
    ...overrides,
  };
}

/** Returns the standard errors and confidence intervals of `weights`, each with the sandwich error `error`. */
export function createUncertainty(weights: Record<string, number>, error: number): Partial<FitRecord> {
  const mapWeights = <Value>(value: (weight: number) => Value) =>
    Object.fromEntries(Object.entries(weights).map(([weightId, weight]) => [weightId, value(weight)]));
  return {
    standardErrors: mapWeights(() => error),
    hessianErrors: mapWeights(() => error),
    intervals: mapWeights((weight): Interval => [weight - 1.96 * error, weight + 1.96 * error]),
  };
}

/** Returns a dataset of `select` in which the first of `fits` in each set is the best. */
export function createSelectionRecord(
  name: string,
  fits: FitRecord[],
  overrides: Partial<DatasetRecord> = {},
): DatasetRecord {
  const averages: DatasetRecord["averages"] = {};
  for (const { set, weights } of fits) {
    if (set === "empirical" || set === "codon") continue;
    const weightIds = [...(set === "amp" ? "VPCA" : "VPCAGT").split(""), ...Object.keys(weights)];
    averages[set] ??= Object.fromEntries(
      weightIds.map((weightId) => [weightId, { support: 0.5, prior: 0.5, estimate: 0 }]),
    );
  }
  const best = Object.fromEntries(fits.toReversed().map(({ set, model }) => [set, model]));
  return {
    name,
    taxa: 3,
    sites: 100,
    patterns: 50,
    residueCounts: labelByAminoAcid(Array(20).fill(15)),
    notices: [],
    criterion: "AICc",
    best,
    averages,
    leadingTree: fits[0] && {
      model: fits[0].model,
      tips: ["a", "b", "c"],
      parent: [3, 3, 3],
      lengths: [0.1, 0.2, 0.4],
    },
    fits,
    ...overrides,
  };
}

export function createResult(
  command: string,
  datasets: (DatasetRecord | FailedDataset)[],
  options = {},
): Result {
  const provenance = { version: VERSION, options, seed: 1, inputs: [] };
  const commandFields = { compare: { profiles: [] }, inspect: { trees: [] } }[command];
  return {
    formatVersion: FORMAT_VERSION,
    command,
    provenance,
    datasets,
    tests: [],
    ...commandFields,
  } as Result;
}

/** Returns `result` in stored form, with the `claims` and pooled estimates that a run would add. */
function summariseResult(result: Result): StoredResult {
  if (result.command !== "fit" && result.command !== "select") return toStoredResult(result);
  const datasets = result.datasets.map((entry) =>
    "error" in entry ? entry : addClaims(result.command, entry, result.provenance.options),
  );
  return addSummaries(toStoredResult({ ...result, datasets }));
}

export function buildDocument(result: Result, options?: ReportOptions): Report {
  return createResultView(summariseResult(result)).buildReport(options);
}

/** Returns the data tables of `result`, with their rows as arrays. */
export function buildTables(result: Result) {
  return createResultView(summariseResult(result))
    .buildDataTables()
    .map((table) => ({ ...table, rows: [...table.rows] }));
}

/** Returns the first table of `report` under a heading that contains `headingText`. */
export function findTable(report: Report, headingText: string): Table {
  const sections = report.sections.filter(({ heading }) => heading.includes(headingText));
  const table = getContents({ ...report, sections }).find((content) => content.kind === "table");
  if (!table) throw new Error(`No table under "${headingText}"`);
  return table;
}

export function formatRows({ rows }: Table): string[] {
  return rows.map(({ cells }) => cells.join(" ").replace(/ +/g, " ").trim());
}
