/**
 * The tables of the tests of a contrast. In a list of tests, the joint test of all weights is first.
 * Result files of format versions 1 and 2 have no adjusted p-values, so each function here calls `addAdjustedPValues`.
 */

import { SIGNIFICANCE_LEVEL } from "../../numeric/distributions.ts";
import type { RunOptions } from "../../records/result.ts";
import type { DataRecord } from "../../report/data-table.ts";
import { alignLeft, createTable, type Row, type Table } from "../../report/document.ts";
import { formatFixed, formatPValue, MISSING_VALUE } from "../../report/formatting.ts";
import { formatWeightLabel } from "../../report/sections/parameter-formatting.ts";
import type { ContrastTest, GroupTest, ProteinTest } from "./result.ts";
import { addAdjustedPValues } from "./test-statistics.ts";

const ADJUSTMENT_NOTE = "Adjusted p is Holm's, for the number of weights.";

export const isJointTestSignificant = ([{ p }]: readonly ContrastTest[]): boolean => p < SIGNIFICANCE_LEVEL;

/** Returns the weights that differ after Holm's adjustment, by ascending p; none unless the joint test of `tests` rejects. */
export function getSignificantWeights(tests: readonly ContrastTest[]): string[] {
  if (!isJointTestSignificant(tests)) return [];
  return addAdjustedPValues(tests)
    .filter(({ pAdjusted = 1 }) => pAdjusted < SIGNIFICANCE_LEVEL)
    .sort((a, b) => a.p - b.p)
    .map(({ weight }) => weight);
}

/** Formats the p-value of a test, or gives a dash if it has no degrees of freedom. */
export const formatTestPValue = ({ df, p }: ContrastTest): string =>
  df > 0 ? formatPValue(p) : MISSING_VALUE;

/** Returns a table of `tests`, with the weight, the `columns` whose cells `formatCells` gives, and the p-values. */
function createTestTable<Test extends ContrastTest>(
  tests: readonly Test[],
  columns: string[],
  formatCells: (test: Test) => string[],
  notes: string[],
  options: RunOptions,
): Table {
  const rows = addAdjustedPValues(tests).map((test): Row => {
    const adjusted = test.pAdjusted === undefined ? MISSING_VALUE : formatPValue(test.pAdjusted);
    const cells = [...formatCells(test), formatTestPValue(test), adjusted];
    if (test.weight === "all") return { cells: ["All", ...cells], style: "strong" };
    return { cells: [formatWeightLabel(test.weight, options), ...cells] };
  });
  return createTable([alignLeft("Weight"), ...columns, "p", "Adjusted p"], rows, [...notes, ADJUSTMENT_NOTE]);
}

/** Returns the table of likelihood-ratio `tests`, whose sampling units are sites, with `note` below it. */
export function createLikelihoodRatioTable(
  tests: readonly ProteinTest[],
  note: string,
  options: RunOptions,
): Table {
  const formatCells = ({ statistic, df, scale }: ProteinTest): string[] => [
    formatFixed(statistic),
    String(df),
    formatFixed(scale),
  ];
  const scaleNote = `p is that of 2ΔlnL divided by the scale, which corrects for model misspecification${tests[0].denominatorDf ? "; p is increased where a few sites dominate the statistic" : ""}.`;
  return createTestTable(tests, ["2ΔlnL", "df", "Scale"], formatCells, [note, scaleNote], options);
}

/** Returns the table of F `tests`, whose sampling units are proteins, with `note` below it. */
export function createFTestTable(tests: readonly GroupTest[], note: string, options: RunOptions): Table {
  const formatCells = ({ statistic, df, denominatorDf }: GroupTest): string[] =>
    df > 0
      ? [formatFixed(statistic), denominatorDf ? `${df}, ${denominatorDf}` : formatFixed(df, 1)]
      : [MISSING_VALUE, MISSING_VALUE];
  const testNote = "Each weight has an F test; the joint chi-square combines their p-values.";
  return createTestTable(tests, ["Statistic", "df"], formatCells, [note, testNote], options);
}

/** The header of `tests.tsv`. */
export const TEST_COLUMNS =
  "between weight statistic df p pUncorrected scale effectiveDf denominatorDf model pAdjusted".split(" ");

/** Returns the rows of `tests.tsv` for `tests`. A test with no degrees of freedom has no p-value. */
export function createTestRecords(
  between: string,
  model?: string,
  tests: readonly ContrastTest[] = [],
): DataRecord[] {
  return addAdjustedPValues(tests).map((test) => ({
    between,
    model,
    ...test,
    ...(test.df === 0 && { p: null, pUncorrected: null }),
  }));
}
