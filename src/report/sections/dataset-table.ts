/** Tables with one row for each dataset, and with means and medians by group, as in Braun (2018). */

import { computeMeanWeight, computeMedianWeight } from "../../inference/pooled-estimates.ts";
import type { CensoredValue } from "../../records/fit.ts";
import {
  alignLeft,
  type Column,
  createHeadingRow,
  createRows,
  createTable,
  dropAbsent,
  type Row,
  type Table,
} from "../document.ts";
import { formatFixed } from "../formatting.ts";
import { MAX_LISTED_DATASETS } from "./dataset-report.ts";
import { type DatasetFit, type FitSummary, filterIdentifiable, getFits } from "./dataset-summaries.ts";
import {
  describeFlags,
  describeLimitSymbols,
  formatCensoredValue,
  formatDerivedQuantity,
  formatEstimate,
  formatEstimateWithError,
  formatFlags,
  getDerivedQuantities,
  getParameterSymbol,
  getWeightSdIds,
} from "./parameter-formatting.ts";

/** Computes an average of one weight over `fits`. */
type Average = (fits: readonly FitSummary[], weightId: string) => CensoredValue | undefined;

const AVERAGES: Readonly<Record<string, Average>> = { Mean: computeMeanWeight, Median: computeMedianWeight };
/** The number of uncollapsed rows for each dataset group, in a batch of more than MAX_LISTED_DATASETS datasets. */
const MAX_VISIBLE_ROWS_PER_GROUP = 3;

export interface DatasetColumn<Entry = DatasetFit> {
  column: Column | string;
  cell: (entry: Entry) => string;
  /** Formats the cell of a mean or median row, which is otherwise blank. */
  summary?: (entries: readonly DatasetFit[], average: Average) => string;
}

export const SITES_COLUMN: DatasetColumn = { column: "Sites", cell: ({ dataset }) => String(dataset.sites) };
export const LNL_COLUMN: DatasetColumn = { column: "lnL", cell: ({ fit }) => formatFixed(fit.lnL) };

/** Returns a column for each of `weightIds`. With `errors`, its cells include the standard error or the interval. */
export function createWeightColumns(weightIds: readonly string[], { errors = false } = {}): DatasetColumn[] {
  return weightIds.map((id) => ({
    column: id,
    cell: ({ fit }) =>
      errors ? formatEstimateWithError(fit, id).replace(" ± ", "±") : formatEstimate(fit, id),
    summary: (entries, average) => formatCensoredValue(id, average(getFits(entries), id)),
  }));
}

/** Returns a column for each among-site SD of a weight in `fits`. They have no average, because each fit's signs are arbitrary. */
export function createWeightSdColumns(fits: readonly FitSummary[]): DatasetColumn[] {
  return createWeightColumns(getWeightSdIds(fits), { errors: true }).map(({ column, cell }) => ({
    column,
    cell,
  }));
}

/** Returns a column for each of `scalarIds`, followed by one for each quantity of `fits` that is derived from it. */
export function createScalarColumns(
  scalarIds: readonly string[],
  fits: readonly FitSummary[],
): DatasetColumn[] {
  return scalarIds.flatMap((id): DatasetColumn[] => [
    { column: getParameterSymbol(id, fits), cell: ({ fit }) => formatEstimate(fit, id) },
    ...getDerivedQuantities(fits)
      .filter(({ of }) => of === id)
      .map((quantity) => ({
        column: quantity.symbol,
        cell: ({ fit }: DatasetFit) => formatDerivedQuantity(fit, quantity),
      })),
  ]);
}

/**
 * Returns a row for each of `entries` under the heading of its group, and mean and median rows for each group and for
 * all. `getCells` gives a whole row, and `getAverageCells` the cells after the label.
 */
export function createGroupedRows<Entry extends DatasetFit>(
  entries: readonly Entry[],
  getCells: (entry: Entry) => string[],
  getAverageCells: (entries: readonly Entry[], average: Average) => string[],
): Row[] {
  const isLargeBatch = entries.length > MAX_LISTED_DATASETS;
  const createAverageRows = (members: readonly Entry[], suffix = ""): Row[] =>
    Object.entries(AVERAGES).flatMap(([name, average]): Row[] => {
      const identifiable = filterIdentifiable(members);
      const cells = getAverageCells(identifiable, average);
      const label = `${name}${suffix}${isLargeBatch ? ` (n = ${identifiable.length})` : ""}`;
      return cells.some(Boolean) ? [{ cells: [label, ...cells], style: "strong" }] : [];
    });
  const groups = Map.groupBy(entries, ({ dataset }) => dataset.group);
  const rows = [...groups].flatMap(([group, members]) => [
    ...(groups.size > 1 || group !== undefined ? [createHeadingRow(group ?? "No group")] : []),
    ...createRows(members.map(getCells), isLargeBatch ? MAX_VISIBLE_ROWS_PER_GROUP : Infinity),
    ...createAverageRows(members),
  ]);
  return groups.size > 1 ? [...rows, ...createAverageRows(entries, " of all")] : rows;
}

/** Returns the table of `entries`, one fit for each dataset, with the dataset's name and flags before `columns`. */
export function createDatasetTable<Entry extends DatasetFit>(
  entries: readonly Entry[],
  columns: DatasetColumn<Entry>[],
  notes: string[],
): Table {
  const rows = createGroupedRows(
    entries,
    (entry) => [entry.dataset.name + formatFlags(entry.fit), ...columns.map(({ cell }) => cell(entry))],
    (members, average) => columns.map(({ summary }) => summary?.(members, average) ?? ""),
  );
  const header = [alignLeft("Dataset"), ...columns.map(({ column }) => column)];
  return createTable(header, rows, [...notes, ...describeBatchFlags(getFits(entries))]);
}

/** Returns the notes that explain the flags and one-sided limits of `fits`, for a table with mean and median rows. */
export function describeBatchFlags(fits: readonly FitSummary[]): string[] {
  const limitNotes = describeLimitSymbols(fits);
  const averageNote = "An average of limits is a limit, and omits undetermined estimates.";
  return dropAbsent([...describeFlags(fits), ...limitNotes, limitNotes.length > 0 && averageNote]);
}
