/** Tables with a fixed set of keys, such as the amino acids or codons, in one column or in the header row. */
import { AMINO_ACIDS } from "../../data/amino-acids.ts";
import type { GeneticCode } from "../../data/genetic-code.ts";
import { formatQuotedList } from "../../data/text.ts";
import { InputError, type SourceLocation } from "../../input-error.ts";
import { findMaxIndex, sum } from "../../numeric/vectors.ts";
import {
  assertNoThousandsSeparator,
  isInteger,
  isNumber,
  type LocatedCell,
  parseCell,
  requireNumber,
} from "./cells.ts";
import {
  type Cells,
  createWidthError,
  findHeaderAbove,
  getColumn,
  getFilledRows,
  getLocatedColumn,
  isCounter,
  parseTable,
  type Table,
  type TableRow,
} from "./table.ts";

interface KeySet {
  /** The name of a key in messages, such as "amino acid". */
  readonly noun: string;
  /** The keys that must have a value. */
  readonly required: readonly string[];
  /** Returns the key that `cell` names, in its standard spelling. */
  readonly getKey: (cell: string) => string | undefined;
  /** Matches the heading of a column of keys. */
  readonly heading: RegExp;
}

/** One value per key: a table column, or a table row if the keys are in the header. */
export interface Series {
  readonly name?: string;
  readonly location: SourceLocation;
  /** Whether the series is the first column and contains consecutive row numbers from 0 or 1. */
  readonly isRowCounter?: boolean;
  /** The values, in the order of `KeySet.required`. */
  readonly cells: readonly LocatedCell[];
}

/** The three-letter and full names of the amino acids, in the order of `AMINO_ACIDS`. */
// biome-ignore format: a table
const AMINO_ACID_NAMES = [
  "ala alanine", "arg arginine", "asn asparagine", "asp aspartate asparticacid", "cys cysteine",
  "gln glutamine", "glu glutamate glutamicacid", "gly glycine", "his histidine", "ile isoleucine",
  "leu leucine", "lys lysine", "met methionine", "phe phenylalanine", "pro proline",
  "ser serine", "thr threonine", "trp tryptophan tryptophane", "tyr tyrosine", "val valine",
];
const AMINO_ACIDS_BY_NAME = new Map(
  Array.from(AMINO_ACIDS).flatMap((code, i) =>
    [code.toLowerCase(), ...AMINO_ACID_NAMES[i].split(" ")].map((name) => [name, code]),
  ),
);

/** Returns the one-letter code of the amino acid whose one-letter, three-letter or full name is `cell`. */
export const parseAminoAcid = (cell: string): string | undefined =>
  AMINO_ACIDS_BY_NAME.get(cell.toLowerCase().replace(/[ _]|:$/g, ""));

export const AMINO_ACID_KEYS: KeySet = {
  noun: "amino acid",
  required: Array.from(AMINO_ACIDS),
  getKey: parseAminoAcid,
  heading: /^(aa|amino[ _.-]?acids?|residues?|code|letter|name)$/i,
};

const countKeys = (cells: readonly string[], { getKey }: KeySet): number =>
  new Set(cells.flatMap((cell) => getKey(cell) ?? [])).size;

/** Returns whether `cells` name more than half of the required `keys`. */
export const hasMostKeys = (cells: readonly string[], keys: KeySet): boolean =>
  2 * countKeys(cells, keys) > keys.required.length;

export const isNumericSeries = ({ cells }: Series): boolean => cells.some(({ cell }) => isNumber(cell));

/** Reads every `Series` (one value per key) of `table`, skipping its row names and its key columns. */
export function readSeries(table: Cells, keys: KeySet, file?: string): Series[] {
  const filledRows = getFilledRows(table, file);
  const headerIndex = filledRows.findIndex(({ cells }) => hasMostKeys(cells, keys));
  if (headerIndex >= 0) {
    const rawHeader = filledRows[headerIndex];
    const { header = rawHeader, rows, rowNames } = parseTable(table, { file, findHeader: () => headerIndex });
    // If the header has one cell fewer than the rows, a leading integer could be the first key's value.
    const names = getColumn(rows, 0);
    if (rowNames && keys.getKey(rawHeader.cells[0]) && names.every(isInteger) && !isCounter(names, 1))
      throw createWidthError(rawHeader, rows[0], names[0]);
    return readRowSeries(header, rows, keys);
  }

  const getRowKey = ({ cells }: TableRow): string | undefined => cells.map(keys.getKey).find(Boolean);
  const lastLines = new Map(filledRows.map((row) => [getRowKey(row), row.location.line]));
  // A header, such as "residue, H", may name a key that has its own row below.
  const isDataRow = (row: TableRow): boolean =>
    getRowKey(row) !== undefined &&
    (row.cells.some(isNumber) || lastLines.get(getRowKey(row)) === row.location.line);
  const findHeader = (): number => findHeaderAbove(filledRows, filledRows.findIndex(isDataRow), keys.heading);
  const parsed = parseTable(table, { file, findHeader, isDataRow, keyHeading: keys.heading });
  return readColumnSeries(parsed, keys, file);
}

function readRowSeries(header: TableRow, rows: readonly TableRow[], keys: KeySet): Series[] {
  const headingCells = header.cells.map((cell) => ({ cell, location: header.location }));
  const columns = findKeyIndexes(headingCells, keys, header.location.file);
  const labelCount = Math.min(...columns);
  const nameColumn = header.cells.findIndex((heading, column) => heading && column < labelCount);
  return rows
    .filter(({ cells }) => !hasMostKeys(cells, keys))
    .map(({ cells, location }) => ({
      name: cells[nameColumn] || cells.slice(0, labelCount).findLast(Boolean),
      location,
      cells: columns.map((column) => ({ cell: cells[column] ?? "", location })),
    }));
}

function readColumnSeries({ header, rows, rowNames }: Table, keys: KeySet, file?: string): Series[] {
  const width = rows.reduce((widest, { cells }) => Math.max(widest, cells.length), 2);
  const columns = Array.from({ length: width }, (_, column) => getLocatedColumn(rows, column));
  const keyCounts = columns.map((_, column) => countKeys(getColumn(rows, column), keys));
  const rowIndexes = findKeyIndexes(columns[findMaxIndex(keyCounts)], keys, file);
  const isCounterFrom = (start: number): boolean =>
    columns[0].every(({ cell }, i) => parseCell(cell) === start + i);
  return columns.flatMap((cells, column) =>
    2 * keyCounts[column] > keys.required.length || (rowNames && column === 0)
      ? []
      : {
          name: header?.cells[column] || undefined,
          location: (header ?? rows[0]).location,
          isRowCounter: column === 0 && [0, 1].some(isCounterFrom),
          cells: rowIndexes.map((index) => cells[index]),
        },
  );
}

/** Returns the index in `cells` of each required key. Throws if one is absent or repeated. */
function findKeyIndexes(cells: Series["cells"], { noun, required, getKey }: KeySet, file?: string): number[] {
  const indexes = new Map<string, number>();
  for (const [index, { cell, location }] of cells.entries()) {
    const key = getKey(cell);
    if (key === undefined) continue;
    if (indexes.has(key))
      throw new InputError("format", `The ${noun} ${key} is listed twice.`, "Keep one value.", location);
    indexes.set(key, index);
  }
  const missing = required.filter((key) => !indexes.has(key));
  if (missing.length === 0) return required.flatMap((key) => indexes.get(key) ?? []);
  const problem = `Expected ${required.length} values, but found ${required.length - missing.length}: none for ${formatQuotedList(missing, String)}.`;
  throw new InputError("format", problem, `Give each ${noun} a row with its name and its value.`, { file });
}

/** Returns the value of each required key, from a `table` that has one numeric series. */
export function readKeyedValues(table: Cells, keys: KeySet, file?: string): number[] {
  const allSeries = readSeries(table, keys, file);
  const numericSeries = allSeries
    .filter(isNumericSeries)
    .filter(({ isRowCounter }, _, { length }) => !isRowCounter || length === 1);
  if (numericSeries.length > 1) {
    const cellsByKey = keys.required.map((_, i) => numericSeries.map(({ cells }) => cells[i].cell));
    const conflictIndex = cellsByKey.findIndex((cells) => cells.filter(isNumber).length > 1);
    const index = Math.max(0, conflictIndex);
    const problem = `The ${keys.noun} ${keys.required[index]} has several values: ${formatQuotedList(cellsByKey[index])}.`;
    const hint = "Keep one column of values. Where commas separate the cells, quote decimal commas.";
    throw new InputError("format", problem, hint, numericSeries[0].cells[index].location);
  }
  const cells = (numericSeries[0] ?? allSeries.at(-1))?.cells ?? [{ cell: "", location: { file } }];
  const values = cells.map((cell, index) => requireNumber(cell, keys.required[index]));
  assertNoThousandsSeparator(cells);
  return values;
}

/** Reads a `table` of codon frequencies, percentages or counts, normalised over the sense codons of `code`. */
export function readCodonFrequencies(table: Cells, code: GeneticCode, file?: string): Float64Array {
  const getKey = (cell: string): string | undefined =>
    /^[ACGTU]{3}$/i.test(cell) ? cell.toUpperCase().replaceAll("U", "T") : undefined;
  const keys = { noun: "codon", required: code.codons, getKey, heading: /^(codon|triplet)s?$/i };
  const values = readKeyedValues(table, keys, file);
  const negativeCodon = code.codons.find((_, i) => values[i] < 0);
  const total = sum(values);
  if (!negativeCodon && total > 0 && total < Infinity)
    return Float64Array.from(values, (value) => value / total);
  const problem = negativeCodon
    ? `The value of ${negativeCodon} is negative.`
    : `The values sum to ${total}.`;
  throw new InputError("format", problem, "Give frequencies, percentages or counts.", { file });
}
