/** Tables that map each key to one value, such as a sequence to its tip or a dataset to its group. */
import { formatQuotedList, quoteText } from "../../data/text.ts";
import { InputError, type SourceLocation } from "../../input-error.ts";
import { isInteger, isMissing, isNumber, type LocatedCell } from "./cells.ts";
import {
  type Cells,
  findRowNameHeader,
  getColumn,
  parseTable,
  selectColumns,
  type Table,
  type TableRow,
} from "./table.ts";

export interface NamedColumn {
  /** The standard heading, which is also used in messages. */
  readonly noun: string;
  /** Matches the standard heading and its synonyms. */
  readonly heading: RegExp;
}

type ColumnPair = readonly [key: NamedColumn, value: NamedColumn];
type OptionalIndexes = readonly (number | undefined)[];

const SEQUENCE: NamedColumn = {
  noun: "sequence",
  heading: /^#?(seq|sequence|header|gene|protein|accession|id|old|from)s?([ _.-]?(name|id))?$/i,
};
const TIP: NamedColumn = {
  noun: "tip",
  heading: /^(tip|taxon|taxa|species|organism|leaf|tree|new|to)s?([ _.-]?(name|label))?$/i,
};

/** Reads the tip name of each sequence from `table`. A name may keep the ">" of its FASTA header. */
export function readNames(table: Cells, file?: string): Map<string, string> {
  const cells = table.map((row) => row.map((cell) => cell.replace(/^\s*>/, "").normalize()));
  return getValues(collectPairs(readPairRows(cells, [SEQUENCE, TIP], file), SEQUENCE.noun, TIP.noun));
}

/** Returns `pairs` without their source locations. */
export const getValues = (pairs: Map<string, LocatedCell>): Map<string, string> =>
  new Map(Array.from(pairs, ([key, { cell }]) => [key, cell]));

/** Maps the first cell of each of `rows` to its second. Throws if either is empty, or if a key has two values. */
export function collectPairs(
  rows: readonly TableRow[],
  keyNoun: string,
  valueNoun: string,
): Map<string, LocatedCell> {
  const pairs = new Map<string, LocatedCell>();
  for (const { cells, location } of rows) {
    const [key, value] = cells;
    const earlier = pairs.get(key)?.cell ?? value;
    pairs.set(key, { cell: value, location });
    if (key && value && earlier === value) continue;
    if (!key) throw createLayoutError(`A row names no ${keyNoun}.`, keyNoun, valueNoun, location);
    const subject = `${keyNoun[0].toUpperCase()}${keyNoun.slice(1)} ${quoteText(key)}`;
    if (!value) throw createLayoutError(`${subject} has no ${valueNoun}.`, keyNoun, valueNoun, location);
    const problem = `${subject} has two ${valueNoun}s, ${quoteText(earlier)} and ${quoteText(value)}.`;
    throw new InputError("format", problem, "Keep one row for it.", location);
  }
  return pairs;
}

function createLayoutError(problem: string, key: string, value: string, location: SourceLocation): Error {
  return new InputError("format", problem, `Give two columns, headed "${key}" and "${value}".`, location);
}

/** Returns the data rows of `cells`, each reduced to the key and value `columns`. Throws if there is none. */
export function readPairRows(cells: Cells, columns: ColumnPair, file?: string): readonly TableRow[] {
  const isHeader = (row: TableRow): boolean => !findHeadings(row.cells, columns).includes(undefined);
  const findHeader = (rows: readonly TableRow[]): number =>
    rows.some(isHeader) ? rows.findIndex(isHeader) : findRowNameHeader(rows);
  // Concatenated tables repeat the header, possibly with other synonyms.
  const isDataRow = (row: TableRow): boolean => !isHeader(row);
  const [key, value] = columns;
  const table = parseTable(cells, { file, findHeader, isDataRow, keyHeading: key.heading });
  const rows = selectPairs(table, columns);
  if (rows.some((row) => row.cells.length > 1)) return rows;
  const problem = `The table has no row with a ${key.noun} and a ${value.noun}.`;
  throw createLayoutError(problem, key.noun, value.noun, { file });
}

function selectPairs(table: Table, [key, value]: ColumnPair): readonly TableRow[] {
  const { header, rows, rowNames } = table;
  if (!header) {
    const pairs = rowNames ? rows.map((row) => ({ ...row, cells: row.cells.slice(1) })) : rows;
    const wideRow = pairs.find(({ cells }) => cells.length > 2);
    if (!wideRow) return pairs;
    const problem = `The row has ${wideRow.cells.length} cells, so its ${value.noun} is ambiguous.`;
    throw createLayoutError(problem, key.noun, value.noun, wideRow.location);
  }
  const namedColumns = [...header.cells.keys()].filter((column) => header.cells[column]);
  // A single column beside row names is the value, whatever its heading.
  if (rowNames && namedColumns.length === 1) return selectColumns(rows, [0, namedColumns[0]]);
  const [namedKeyColumn, valueColumn] = findHeadings(header.cells, [key, value]);
  const keyColumn = namedKeyColumn ?? findUnnamedKeyColumn(table, [valueColumn]);
  const candidates =
    valueColumn === undefined ? namedColumns.filter((column) => column !== keyColumn) : [valueColumn];
  const isKeyAmbiguous = namedKeyColumn === undefined && keyColumn > 0 && namedColumns.length > 2;
  if (candidates.length === 1 && !isKeyAmbiguous) return selectColumns(rows, [keyColumn, candidates[0]]);
  const problem = `The headings ${formatQuotedList(header.cells.filter(Boolean))} do not identify the ${key.noun} and the ${value.noun}.`;
  throw createLayoutError(problem, key.noun, value.noun, header.location);
}

/** Returns the key column of a table in which no heading names it, given the `valueColumns` that it cannot be. */
export function findUnnamedKeyColumn(
  { header, rows, rowNames }: Table,
  valueColumns: OptionalIndexes,
): number {
  const firstOther = header?.cells.findIndex((heading, i) => heading && !valueColumns.includes(i)) ?? -1;
  if (!rowNames) return firstOther;
  const [names, otherCells] = [getColumn(rows, 0), getColumn(rows, firstOther)];
  if (firstOther < 0 || !names.every(isInteger)) return 0;
  if (!otherCells.every((cell) => isMissing(cell) || isNumber(cell))) return firstOther;
  const isIdentifier = otherCells.every(isInteger) && new Set(otherCells).size === otherCells.length;
  if (!isIdentifier || otherCells.every((cell, index) => cell === names[index])) return 0;
  const problem = `Either the row names or the integers under ${quoteText(header?.cells[firstOther] ?? "")} could be the names.`;
  throw new InputError("format", problem, 'Head the column of names "id".', header?.location);
}

/** Returns the index in `headings` that matches `heading` and is not `excluded`, preferring an exact `noun`. */
export function findHeading(
  headings: readonly string[],
  { noun, heading }: NamedColumn,
  excluded: OptionalIndexes = [],
): number | undefined {
  const matches = [...headings.keys()].filter((i) => !excluded.includes(i) && heading.test(headings[i]));
  return matches.find((column) => headings[column].toLowerCase() === noun) ?? matches[0];
}

function findHeadings(headings: readonly string[], [key, value]: ColumnPair): OptionalIndexes {
  const keyColumn = findHeading(headings, key);
  return [keyColumn, findHeading(headings, value, [keyColumn])];
}
