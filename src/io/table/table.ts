/** The parser common to all tables: it finds the header, aligns cells with headings, and identifies row names. */
import { formatCount, quoteText } from "../../data/text.ts";
import { InputError, type SourceLocation } from "../../input-error.ts";
import { EMPTY_INPUT_HINT } from "../scanner.ts";
import { isInteger, isMissing, isNumber, type LocatedCell } from "./cells.ts";

/** A table split into cells. Empty rows are kept, so that row `i` is line `i + 1`. */
export type Cells = readonly (readonly string[])[];

export interface TableRow {
  readonly cells: readonly string[];
  readonly location: SourceLocation;
}

export interface Table {
  /** The header row, if any. An unnamed column, such as that of the row names, has the heading "". */
  readonly header?: TableRow;
  /** The data rows. Cell `i` of each is under heading `i`. */
  readonly rows: readonly TableRow[];
  /** The origin of the row names, if column 0 has them. "R" counts from 1; "index" may be pandas', from 0. */
  readonly rowNames?: "R" | "index";
}

interface TableOptions {
  readonly file?: string;
  /** Returns the index of the header among the non-empty `rows`, or −1 if the table has none. */
  readonly findHeader: (rows: readonly TableRow[]) => number;
  /** Matches the heading of the column that identifies each row. */
  readonly keyHeading?: RegExp;
  /** The heading that the user specified, in any letter case. Its column is data, even if it is a row counter. */
  readonly valueHeading?: string;
  /** Selects the data rows. The others, such as units and footnotes, are skipped. */
  readonly isDataRow?: (row: TableRow) => boolean;
}

/** The heading that `parseRows` gives to the row names of R's `write.csv`, as R's `merge` does. */
export const R_ROW_NAMES = "Row.names";
/** Matches the heading of a column of row names, including those that pandas and readr give an unnamed column. */
const INDEX_HEADING = /^(|Unnamed: \d+(\.\d+)?|\.\.\.\d+|Row\.names)$/;
/** Matches the index headings of `read.csv` and `reset_index`, which mean row names only over a row counter. */
const COUNTER_HEADING = /^(X(\.\d+)?|index|level_0)$/;

const countFilled = ({ cells }: TableRow): number => cells.filter(Boolean).length;
const getFilledWidth = ({ cells }: TableRow): number => cells.findLastIndex(Boolean) + 1;
const removeEmptyCells = (row: TableRow): TableRow => ({ ...row, cells: row.cells.filter(Boolean) });

/** Returns the cell of each of `rows` in `column`, or "" where a row has none. */
export const getColumn = (rows: readonly TableRow[], column: number): string[] =>
  rows.map(({ cells }) => cells[column] ?? "");

/** Returns the cell of each of `rows` in `column`, with the location of its row. */
export const getLocatedColumn = (rows: readonly TableRow[], column: number): LocatedCell[] =>
  rows.map(({ cells, location }) => ({ cell: cells[column] ?? "", location }));

/** Returns `rows` with only the cells in `columns`, in that order. */
export const selectColumns = (rows: readonly TableRow[], columns: readonly number[]): TableRow[] =>
  rows.map((row) => ({ ...row, cells: columns.map((column) => row.cells[column] ?? "") }));

/** Returns whether `cells` are the consecutive integers from `start`, in any order. */
export function isCounter(cells: readonly string[], start: 0 | 1): boolean {
  const numbers = Float64Array.from(cells, (cell) => (isInteger(cell) ? Number(cell) : Number.NaN));
  return numbers.sort().every((number, index) => number === start + index);
}

const isRowCounter = (cells: readonly string[]): boolean => isCounter(cells, 0) || isCounter(cells, 1);

/** Returns the rows of `table` that are neither empty nor "#" comments, with their cells trimmed. */
export function getFilledRows(table: Cells, file?: string): TableRow[] {
  const rows = table
    .map((cells, i) => ({ cells: cells.map((cell) => cell.trim()), location: { file, line: i + 1 } }))
    .filter(({ cells }) => cells.some(Boolean) && !/^#( |$)/.test(cells[0]));
  if (rows.length === 0) throw new InputError("format", "The table is empty.", EMPTY_INPUT_HINT, { file });
  return rows;
}

/** Returns the index of the first of `rows` with two or more values, or 0. Rows above it are titles. */
export function findFirstWideRow(rows: readonly TableRow[]): number {
  const index = rows.findIndex((row) => countFilled(row) > 1);
  return Math.max(0, index);
}

/** Returns the index of the first of `rows` with a cell that satisfies `isHeading`, or −1. Title rows are tried last. */
export function findHeaderWith(rows: readonly TableRow[], isHeading: (cell: string) => boolean): number {
  const firstWide = findFirstWideRow(rows);
  const hasHeading = ({ cells }: TableRow): boolean => cells.some(isHeading) && !isInteger(cells[0]);
  const index = rows.findIndex((row, i) => i >= firstWide && hasHeading(row));
  return index >= 0 ? index : rows.findLastIndex(hasHeading);
}

/** Returns the index of a header that R or pandas wrote over row names, whatever its headings, or −1. */
export function findRowNameHeader(rows: readonly TableRow[]): number {
  const firstWide = findFirstWideRow(rows);
  const indexColumn = rows.at(-1)?.cells.findIndex(Boolean) ?? 0;
  const isHeader = (index: number): boolean => {
    const { cells } = rows[index];
    const body = rows.slice(index + 1);
    const hasLongerRow = body.some((row) => countFilled(row) > countFilled(rows[index]));
    // An indented data row also starts with an empty cell, but has as many values as the other rows.
    const isIndentedRow = !cells[0] && !hasLongerRow && body.some((row) => row.cells.length !== cells.length);
    if (INDEX_HEADING.test(cells[indexColumn] ?? "") && cells[indexColumn + 1]) return !isIndentedRow;
    // A single word that starts its line may be a title.
    if (index < firstWide && cells[0]) return false;
    const isOneLonger = (row: TableRow): boolean =>
      row.cells.length === cells.length + 1 || countFilled(row) === countFilled(rows[index]) + 1;
    return body.every(isOneLonger) && hasLongerRow;
  };
  return [firstWide, firstWide - 1].find((index) => index >= 0 && isHeader(index)) ?? -1;
}

/** Returns the index of the row above `rows[firstDataIndex]` that best fits the data's width, or −1. */
export function findHeaderAbove(
  rows: readonly TableRow[],
  firstDataIndex: number,
  keyHeading: RegExp,
): number {
  if (firstDataIndex < 0) return -1;
  const width = countFilled(rows[firstDataIndex]);
  let best = { index: -1, score: -Infinity };
  for (const [index, { cells }] of rows.slice(0, firstDataIndex).entries()) {
    const headings = cells.filter((cell) => !isMissing(cell));
    const isTitle = headings.length < 2 && width > 2;
    const score =
      Number(headings.some((cell) => keyHeading.test(cell))) / 2 - Math.abs(headings.length - width);
    if (!isTitle && score >= best.score) best = { index, score };
  }
  return best.index;
}

/** Reads the header, data rows and row names of `cells`. Throws if a value's column is ambiguous. */
export function parseTable(cells: Cells, options: TableOptions): Table {
  const { file, findHeader, isDataRow = () => true } = options;
  const filledRows = getFilledRows(cells, file);
  const headerIndex = findHeader(filledRows);
  if (headerIndex < 0) return parseHeaderless(filledRows.filter(isDataRow));
  const header = filledRows[headerIndex];
  const headings = header.cells.filter(Boolean);
  const isRepeatedHeader = (row: TableRow): boolean =>
    countFilled(row) === headings.length &&
    removeEmptyCells(row).cells.every((cell, i) => cell === headings[i]);
  const rows = filledRows.slice(headerIndex + 1).filter((row) => isDataRow(row) && !isRepeatedHeader(row));
  return extractRowNames(alignColumns(header, rows, options.keyHeading), options.valueHeading);
}

function parseHeaderless(allRows: readonly TableRow[]): Table {
  const dataRows = allRows.slice(findFirstWideRow(allRows));
  const isRectangular = dataRows.every(({ cells }) => cells.length === dataRows[0].cells.length);
  const rows = isRectangular ? removeEmptyColumns(dataRows) : dataRows.map(removeEmptyCells);
  // Two columns are a key and a value, even if the keys are 1 to n.
  const hasCounter = rows.every(({ cells }) => cells.length > 2) && isRowCounter(getColumn(rows, 0));
  return { rows, ...(hasCounter && { rowNames: "index" }) };
}

function removeEmptyColumns(rows: readonly TableRow[]): TableRow[] {
  const isUsed: boolean[] = [];
  for (const { cells } of rows) for (const [column, cell] of cells.entries()) isUsed[column] ||= cell !== "";
  return rows.map((row) => ({ ...row, cells: row.cells.filter((_, column) => isUsed[column]) }));
}

type HeadedTable = Required<Pick<Table, "header" | "rows">>;

/** Returns `header` and `rows` with each value under its heading. */
function alignColumns(header: TableRow, rows: readonly TableRow[], keyHeading?: RegExp): HeadedTable {
  // A row with one value, such as a footnote, is ignored when inferring the column layout.
  const wideRows = rows.filter((row) => countFilled(row) > 1);
  const hasWidth = (count: number): boolean => wideRows.every(({ cells }) => cells.length === count);
  const hasValueCount = (count: number): boolean => wideRows.every((row) => countFilled(row) === count);
  const [width, headingCount] = [header.cells.length, countFilled(header)];
  const firstHeading = header.cells.findIndex(Boolean);
  const unheadedRows = wideRows.filter(({ cells }) =>
    cells.some((cell, column) => cell && column > firstHeading && !header.cells[column]),
  );
  if (hasWidth(width) && unheadedRows.length === 0) return { header, rows };

  // R's write.table has no row-name heading. `na = ""` empties cells, but an all-empty column is padding.
  if (headingCount === width && hasWidth(width + 1)) {
    if (removeEmptyColumns(wideRows)[0].cells.length > width)
      return addRowNameHeading({ header, rows }, R_ROW_NAMES, keyHeading);
    if (keyHeading) assertNoTrailingSeparator({ header, rows: wideRows }, keyHeading);
  }

  // Runs of separators align the columns, as in a printed data frame.
  const packed = { header: removeEmptyCells(header), rows: rows.map(removeEmptyCells) };
  if (hasValueCount(headingCount)) return packed;
  if (!hasWidth(width) && hasValueCount(headingCount + 1))
    return addRowNameHeading(packed, firstHeading > 0 ? "" : R_ROW_NAMES, keyHeading);

  // A spreadsheet pads R's short header on the right, which is indistinguishable from an unnamed last column.
  const extraCellCount = getColumn(wideRows, getFilledWidth(header)).filter(Boolean).length;
  const isAligned = hasWidth(width)
    ? 2 * extraCellCount <= wideRows.length
    : unheadedRows.length === 0 && firstHeading <= 1;
  if (isAligned) return { header, rows };
  const candidateRows = [...unheadedRows, ...wideRows];
  const invalidRow = candidateRows.find((row) => countFilled(row) !== headingCount);
  throw createWidthError(header, invalidRow ?? candidateRows[0]);
}

/** Throws if every row ends in a separator that could instead close an empty last column after row names. */
function assertNoTrailingSeparator({ header, rows }: HeadedTable, keyHeading: RegExp): void {
  if (rows.some(({ cells }) => cells.at(-1))) return;
  const isIdentifier = (column: number): boolean => {
    const cells = getColumn(rows, column);
    return new Set(cells).size === cells.length && cells.every(isInteger);
  };
  const hasKeyHeading = header.cells.some((heading) => keyHeading.test(heading));
  if (hasKeyHeading && !(isIdentifier(0) && isIdentifier(1))) return;
  const problem = "Every row has an empty last cell beyond the header, so the first column may be row names.";
  const hint = "Remove the separator that ends each row, or give every column a heading.";
  throw new InputError("format", problem, hint, rows[0].location);
}

/** Creates the error for a `row` whose width differs from `header`'s. `rowName` is its rejected first cell, if any. */
export function createWidthError(header: TableRow, row: TableRow, rowName?: string): InputError {
  const reason = rowName === undefined ? "" : `, and ${quoteText(rowName)} may not be a row name`;
  const problem = `The row has ${formatCount(countFilled(row), "value")}, but the header on line ${header.location.line} has ${formatCount(countFilled(header), "heading")}${reason}.`;
  const hint =
    "Give every column a heading, write NA for a missing value, and quote any cell that contains the separator, such as a decimal comma.";
  return new InputError("format", problem, hint, row.location);
}

/**
 * Prepends `heading` to a header that is one cell short. An unquoted separator or an unnamed last column also makes
 * the rows longer, so this throws unless the first column can be row names.
 */
function addRowNameHeading({ header, rows }: HeadedTable, heading: string, keyHeading?: RegExp): HeadedTable {
  const wideRows = rows.filter((row) => countFilled(row) > 1);
  const seenNames = new Set<string>();
  // If the first heading matches `keyHeading`, only an integer or a repeat of another cell is a row name.
  const startsWithKey = keyHeading?.test(header.cells[0]) ?? false;
  const repeatsColumn = header.cells.some((_, i) => wideRows.every(({ cells }) => cells[0] === cells[i + 1]));
  for (const row of wideRows) {
    const [name] = row.cells;
    const isRowName = isInteger(name) || repeatsColumn || (!startsWithKey && !isNumber(name));
    if (!name || !isRowName || seenNames.has(name)) throw createWidthError(header, row, name);
    seenNames.add(name);
  }
  return { header: { ...header, cells: [heading, ...header.cells] }, rows };
}

/** Reduces the leading index columns to one column of row names. Each write and re-read in R or pandas adds one. */
function extractRowNames({ header, rows }: HeadedTable, valueHeading?: string): Table {
  const isIndex = (heading: string, column: number): boolean =>
    INDEX_HEADING.test(heading) ||
    (COUNTER_HEADING.test(heading) &&
      heading.toLowerCase() !== valueHeading?.toLowerCase() &&
      isRowCounter(getColumn(rows, column)));
  const firstDataColumn = header.cells.findIndex((heading, column) => !isIndex(heading, column));
  const indexColumns = [...header.cells.keys()].filter(
    (column) => column < firstDataColumn && rows.some(({ cells }) => cells[column]),
  );
  // Each write prepends an index column, so the last one has the original row names.
  const nameColumn =
    indexColumns.findLast((i) => !getColumn(rows, i).every(isInteger)) ?? indexColumns.at(-1);
  if (nameColumn === undefined) return { header, rows };
  const selectCells = (row: TableRow, name: string): TableRow => ({
    ...row,
    cells: [name, ...row.cells.slice(firstDataColumn)],
  });
  return {
    header: selectCells(header, ""),
    rows: rows.map((row) => selectCells(row, row.cells[nameColumn] ?? "")),
    rowNames: /^(Row\.names|X)/.test(header.cells[nameColumn]) ? "R" : "index",
  };
}
