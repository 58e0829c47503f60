/** Tidy tables at full precision, for TSV and CSV. */
import type { DatasetRecord, FailedDataset } from "../records/dataset.ts";
import type { DatasetEntry } from "../records/result.ts";

/** One cell of a `DataTable`. A missing value is null. */
export type DataCell = string | number | boolean | null;

/** A row, keyed by column name. Keys that are not in the header are ignored. */
export type DataRecord = Record<string, DataCell | undefined>;

export interface DataTable {
  /** The stem of the file name. */
  id: string;
  header: string[];
  /** The data rows, generated lazily. */
  rows: Iterable<DataCell[]>;
}

interface RowSource<Summary, Dataset> {
  datasets: readonly (() => DatasetEntry<Dataset>)[];
  summaries: () => readonly Summary[];
}

/** A table's header, and the function that generates its rows from a result's datasets or their summaries. */
export interface TablePlan<Summary = unknown, Dataset = DatasetRecord> {
  id: string;
  header: string[];
  /** Whether the table is omitted when it has no rows. */
  isOptional?: boolean;
  records: (source: RowSource<Summary, Dataset>) => Iterable<DataRecord>;
}

/** Returns the `TablePlan` of a table whose rows are `records`. */
export function planTableFromRecords(
  id: string,
  header: string[],
  records: readonly DataRecord[],
): TablePlan {
  return { id, header, records: () => records };
}

/** Returns a `TablePlan` that loads one dataset at a time, and calls `getRows` or `getFailureRows` on it. */
export function planTableByDataset<Dataset extends DatasetRecord = DatasetRecord>(
  id: string,
  header: string[],
  getRows: (dataset: Dataset) => DataRecord[],
  getFailureRows: (failure: FailedDataset) => DataRecord[] = () => [],
): TablePlan<unknown, Dataset> {
  function* generateRecords({ datasets }: RowSource<unknown, Dataset>): Generator<DataRecord> {
    for (const load of datasets) {
      const entry = load();
      yield* "error" in entry ? getFailureRows(entry) : getRows(entry);
    }
  }
  return { id, header, records: generateRecords };
}

/** Returns the row of a failed dataset, for a table with the columns `dataset` and `error`. */
export function createErrorRows({ name, error }: FailedDataset): DataRecord[] {
  return [{ dataset: name, error }];
}

/** Returns a `TablePlan` whose rows `getRows` derives from the summaries of all datasets. */
export function planTableFromSummaries<Summary>(
  id: string,
  header: string[],
  getRows: (summaries: readonly Summary[]) => DataRecord[],
): TablePlan<Summary> {
  return { id, header, records: ({ summaries }) => getRows(summaries()) };
}

/** Returns the table that a `TablePlan` generates from `source`. Its rows can be iterated more than once. */
export function fillTable<Summary, Dataset>(
  { id, header, records }: TablePlan<Summary, Dataset>,
  source: RowSource<Summary, Dataset>,
): DataTable {
  function* generateRows(): Generator<DataCell[]> {
    for (const record of records(source)) yield header.map((column) => record[column] ?? null);
  }
  return { id, header, rows: { [Symbol.iterator]: generateRows } };
}
