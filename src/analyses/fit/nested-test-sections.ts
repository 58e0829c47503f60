/** Report sections on likelihood-ratio tests. In a `NestedTest`, `inner` is the null model and `outer` the alternative. */

import { formatShortList } from "../../data/text.ts";
import { SIGNIFICANCE_LEVEL } from "../../numeric/distributions.ts";
import type { DatasetRecord, NestedTest } from "../../records/dataset.ts";
import { planTableFromSummaries } from "../../report/data-table.ts";
import { alignLeft, createRows, createTable, type Section } from "../../report/document.ts";
import { formatFixed, formatPValue, formatPValueClause } from "../../report/formatting.ts";
import type { FitSummary, FitsSummary } from "../../report/sections/dataset-summaries.ts";

const MAX_VISIBLE_TEST_COUNT = 12;

type TestedDataset = Pick<DatasetRecord, "name" | "nestedTests">;

function getNestedTests(datasets: readonly TestedDataset[]): (NestedTest & { dataset: string })[] {
  return datasets.flatMap(({ name, nestedTests = [] }) =>
    nestedTests.map((test) => ({ dataset: name, ...test })),
  );
}

/** Returns a sentence on the tests of `dataset` whose alternative model is that of `bestFit`, if there are any. */
export function describeNestedTests(dataset: TestedDataset, bestFit: FitSummary): string[] {
  const tests = dataset.nestedTests?.filter(({ outer }) => outer === bestFit.model) ?? [];
  const clauses = [true, false].flatMap((isSignificant) => {
    const nullModels = tests
      .filter(({ p }) => p < SIGNIFICANCE_LEVEL === isSignificant)
      .map(({ inner, p }) => `${inner} (${formatPValueClause(p)})`);
    const comparison = `${isSignificant ? "" : "not "}significantly better than`;
    return nullModels.length > 0 ? `${comparison} ${formatShortList(nullModels)}` : [];
  });
  if (clauses.length === 0) return [];
  return [`By a likelihood-ratio test, ${bestFit.model} is ${clauses.join(", but ")}.`];
}

/** Returns a section with the table of the likelihood-ratio tests of `datasets`, or no section if they have no test. */
export function createNestedTestSections(datasets: readonly TestedDataset[]): Section[] {
  const tests = getNestedTests(datasets);
  if (tests.length === 0) return [];
  const isBatch = datasets.length > 1;
  const modelColumns = [alignLeft("Alternative model"), alignLeft("Null model")];
  const cellLists = tests.map(({ dataset, inner, outer, statistic, df, scale, p }) => {
    const testCells = [formatFixed(statistic), String(df), formatFixed(scale), formatPValue(p)];
    return [isBatch && dataset, outer, inner, ...testCells];
  });
  const scaleNote =
    tests.some(({ scale }) => formatFixed(scale) !== formatFixed(1)) &&
    "A scale above 1 means that sites vary more than the models allow; p is that of 2ΔlnL divided by it.";
  const columns = [isBatch && alignLeft("Dataset"), ...modelColumns, "2ΔlnL", "df", "Scale", "p"];
  const table = createTable(columns, createRows(cellLists, MAX_VISIBLE_TEST_COUNT), [scaleNote]);
  return [{ heading: "Tests of nested models", contents: [table] }];
}

/** The definition of `nested.tsv`, which has a row for each likelihood-ratio test. */
export const NESTED_TABLE = planTableFromSummaries<FitsSummary>(
  "nested",
  "dataset outer inner statistic df scale p".split(" "),
  (datasets) => getNestedTests(datasets).map((test) => ({ ...test })),
);
