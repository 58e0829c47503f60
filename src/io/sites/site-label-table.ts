/** Tables with a row for each column of an alignment, or for each residue of one of its sequences. */
import type { SourceAlignment } from "../../data/alignment.ts";
import type { SiteLabel, SiteLabels } from "../../data/dataset.ts";
import { formatCount, formatQuotedList, quoteText } from "../../data/text.ts";
import { formatOptionName, InputError } from "../../input-error.ts";
import { mergeSpellings } from "../spelling.ts";
import {
  assertNoThousandsSeparator,
  isInteger,
  isMissing,
  isNumber,
  type LocatedCell,
  parseCell,
  requireNumber,
} from "../table/cells.ts";
import { parseAminoAcid } from "../table/keyed-table.ts";
import {
  type Cells,
  findFirstWideRow,
  findHeaderWith,
  findRowNameHeader,
  getColumn,
  getLocatedColumn,
  isCounter,
  parseTable,
  type Table,
  type TableRow,
} from "../table/table.ts";
import {
  countFileSites,
  createNumberingTarget,
  getSiteWidth,
  mapRowsToColumns,
  type Numbering,
  type NumberingTarget,
} from "./site-numbering.ts";

export interface SiteLabelOptions extends Numbering {
  /** The label column's heading, or a Stockholm annotation's tag. Defaults to the only candidate, or to `class`. */
  column?: string;
}

const SITE_HEADING =
  /^#?((aln|alignment|msa)[ _.-]?)?(col|column|site|pos|position|codon)([ _.-]?(no|num|number|index|id))?$/i;
const RESIDUE_HEADING =
  /^#?((pdb|ref|seq|auth)[ _.-]?(pos|position|num|number|id)|res(idue)?[ _.-]?(i|id|no|num|number|seq|pos)?)$/i;
const POSITION_HEADING = RegExp(`${SITE_HEADING.source}|${RESIDUE_HEADING.source}`, "i");
const AMINO_ACID_HEADING = /(^|[ _.-])(aa|amino[ _.-]?acid|res[ _.-]?name|resn|residue|wt)$/i;
const CLASS_HEADING = /^([a-z]+[ _.-])?(class|group|label|category)$/i;
const LAYOUT_HINT = 'Give two columns, headed "column" and "class".';

/** Reads from `table` a label, or null, for each site in the file of `alignment`. Labels are all names or all numbers. */
export function readSiteLabels(
  table: Cells,
  alignment: SourceAlignment,
  options: SiteLabelOptions = {},
): SiteLabels {
  const { file, column } = options;
  const target = createNumberingTarget(alignment, options);
  const findHeader = (rows: readonly TableRow[]): number =>
    findSiteHeader(rows, target.columns.length, column);
  const parsed = parseTable(table, { file, findHeader, keyHeading: POSITION_HEADING, valueHeading: column });
  const { rows } = parsed;
  const headings = parsed.header?.cells ?? getDefaultHeadings(rows);
  const { positionColumn, aminoAcidColumn, labelColumn } = findColumnRoles(headings, rows, options);
  if (positionColumn < 0 && aminoAcidColumn !== 1 && labelColumn !== 1) assertUnshifted(parsed);
  const hasAminoAcids = getSiteWidth(alignment) === 1 && aminoAcidColumn >= 0;
  const numbers =
    positionColumn < 0
      ? inferPositions(parsed, target, hasAminoAcids, options)
      : getLocatedColumn(rows, positionColumn).map(parsePosition);
  const rowLabels = parseLabels(rows, labelColumn, options);
  const numberedRows = rows.flatMap(({ cells, location }, i) => {
    const aminoAcid = hasAminoAcids ? parseAminoAcid(cells[aminoAcidColumn] ?? "") : undefined;
    return numbers[i] === undefined ? [] : { number: numbers[i], aminoAcid, location, label: rowLabels[i] };
  });

  const labels = Array<SiteLabel>(countFileSites(alignment)).fill(null);
  const labelsByNumber = new Map<number, SiteLabel>();
  mapRowsToColumns(numberedRows, target, options).forEach((fileColumn, i) => {
    const { number, label, location } = numberedRows[i];
    const hint = "Keep one row for each position, from one chain.";
    if (labelsByNumber.has(number) && labelsByNumber.get(number) !== label)
      throw new InputError("data", `Two rows have the number ${number}.`, hint, location);
    labelsByNumber.set(number, label);
    if (fileColumn !== undefined) labels[fileColumn] = label;
  });
  return { labels, name: headings[labelColumn], file };
}

/**
 * Throws if the row names are integers and the next column has a position heading but non-numeric values. The integers
 * are then probably the positions, in rows that a note or an unquoted space made longer than the header.
 */
function assertUnshifted({ header, rows, rowNames }: Table): void {
  const heading = header?.cells[1] ?? "";
  if (rowNames !== "R" || !POSITION_HEADING.test(heading) || !getColumn(rows, 0).every(isInteger)) return;
  if (isMostly(getColumn(rows, 1), (cell) => /^[ACGTU]{3}$/i.test(cell))) return;
  const problem = `If the first column is row names, ${quoteText(heading)} has the value ${quoteText(rows[0].cells[1] ?? "")}, which is not a position.`;
  const hint = "Give every column a heading, and quote any cell that contains the separator.";
  throw new InputError("format", problem, hint, rows[0].location);
}

/** Returns default headings for a headerless table: one column is labels, and two are positions and labels. */
function getDefaultHeadings(rows: readonly TableRow[]): string[] {
  const wideRow = rows.find(({ cells }) => cells.length > 2);
  if (!wideRow) return rows[0].cells.length > 1 ? ["position", "class"] : ["class"];
  const problem = `The row has ${wideRow.cells.length} cells, and the table has no header.`;
  throw new InputError("format", problem, LAYOUT_HINT, wideRow.location);
}

/** Returns whether more than half of the non-missing `cells` satisfy `predicate`. */
function isMostly(cells: readonly string[], predicate: (cell: string) => unknown): boolean {
  const values = cells.filter((cell) => !isMissing(cell));
  return 2 * values.filter(predicate).length > values.length;
}

/** Returns the indexes of the table's columns of positions, amino acids and labels. The first two may be −1. */
function findColumnRoles(
  headings: readonly string[],
  rows: readonly TableRow[],
  { file, reference, column }: SiteLabelOptions,
): Record<"positionColumn" | "aminoAcidColumn" | "labelColumn", number> {
  const createChoiceError = (problem: string, choices: string[]): InputError => {
    const hint = `Give ${formatOptionName("column")} one of ${formatQuotedList(choices)}.`;
    return new InputError("data", problem, hint, { file });
  };
  const caseInsensitiveIndex = headings.findIndex(
    (heading) => heading.toLowerCase() === column?.toLowerCase(),
  );
  const requestedIndex =
    column !== undefined && headings.includes(column) ? headings.indexOf(column) : caseInsensitiveIndex;
  if (column !== undefined && requestedIndex < 0)
    throw createChoiceError(`The table has no column ${quoteText(column)}.`, headings.filter(Boolean));

  const findColumn = (pattern: RegExp, accepts: (cells: string[]) => boolean): number =>
    headings.findIndex(
      (heading, i) => i !== requestedIndex && pattern.test(heading) && accepts(getColumn(rows, i)),
    );
  const siteColumn = findColumn(SITE_HEADING, (cells) => isMostly(cells, isNumber));
  const residueColumn = findColumn(RESIDUE_HEADING, (cells) => isMostly(cells, isNumber));
  const aminoAcidColumn = findColumn(AMINO_ACID_HEADING, (cells) => isMostly(cells, parseAminoAcid));
  if (siteColumn < 0 && residueColumn >= 0 && !reference) {
    const hint = `Name their sequence with ${formatOptionName("reference")}; or, if they are the alignment's columns, head them "column".`;
    throw new InputError("data", `${quoteText(headings[residueColumn])} numbers residues.`, hint, { file });
  }
  let positionColumn = reference && residueColumn >= 0 ? residueColumn : siteColumn;
  // Whatever its heading, a permutation of 1 to n gives the positions.
  if (positionColumn < 0 && headings.filter(Boolean).length > 1)
    positionColumn = findColumn(/./, (cells) => isCounter(cells, 1));
  if (requestedIndex >= 0) return { positionColumn, aminoAcidColumn, labelColumn: requestedIndex };

  const usedColumns = [siteColumn, residueColumn, positionColumn, aminoAcidColumn];
  const candidates = [...headings.keys()].filter((i) => headings[i] && !usedColumns.includes(i));
  if (candidates.length === 0)
    throw new InputError("format", "The table has no labels.", LAYOUT_HINT, { file });
  const preferred = candidates.filter((i) => candidates.length === 1 || CLASS_HEADING.test(headings[i]));
  if (preferred.length === 1) return { positionColumn, aminoAcidColumn, labelColumn: preferred[0] };
  const choices = candidates.map((i) => headings[i]);
  throw createChoiceError("Several of the table's columns could be the labels.", choices);
}

/** Returns the index of the header in `rows`, or −1 if there is none. `column` is the requested heading. */
function findSiteHeader(rows: readonly TableRow[], siteCount: number, column?: string): number {
  const isHeading = (cell: string): boolean =>
    column === undefined ? POSITION_HEADING.test(cell) : cell.toLowerCase() === column.toLowerCase();
  const firstWide = findFirstWideRow(rows);
  const values = rows[firstWide].cells.filter(Boolean);
  const rowNameHeader = findRowNameHeader(rows);
  if (column === undefined && values.length === 2 && isInteger(values[0]) && rowNameHeader < 0) {
    // One word above two-cell rows is R's header for one column. Its row names may be a row counter.
    const [word = "", ...otherCells] = rows[firstWide - 1]?.cells ?? [];
    return /^[^\s\d]\S*$/.test(word) && otherCells.length === 0 ? firstWide - 1 : -1;
  }
  // In a single column, a first value that occurs nowhere else is a heading.
  const [firstValue] = values;
  const isLabel = isMissing(firstValue) || isNumber(firstValue) || getColumn(rows, 0).includes(firstValue, 1);
  if (column === undefined && values.length === 1 && rows.length === siteCount && isLabel) return -1;
  const namedHeader = findHeaderWith(rows, isHeading);
  // "pos" and "site" are also labels, so a heading of positions needs integers below it.
  const isHeader =
    column !== undefined || rows.slice(namedHeader + 1).some(({ cells }) => cells.some(isInteger));
  return [isHeader ? namedHeader : -1, rowNameHeader].find((index) => index >= 0) ?? firstWide;
}

/**
 * Returns the position of each row of a table that has no column of positions. Row names give them, unless they could
 * also be a counter that skips sites, or pandas' index from 0. With `hasAminoAcids`, positions are verified later.
 */
function inferPositions(
  { rows, rowNames }: Table,
  { noun, columns }: NumberingTarget,
  hasAminoAcids: boolean,
  { file, notify }: SiteLabelOptions,
): number[] {
  const names = getColumn(rows, 0);
  const isNumbered = rowNames && names.every(isInteger);
  const start = isNumbered ? ([0, 1] as const).find((base) => isCounter(names, base)) : undefined;
  if (rows.length !== columns.length && (!isNumbered || (start !== undefined && !hasAminoAcids))) {
    const problem = `The table has ${formatCount(rows.length, "row")} for ${formatCount(columns.length, noun)}.`;
    const hint = `Give it a row for each, or number its rows under the heading "${noun}".`;
    throw new InputError("data", problem, hint, { file });
  }
  if (!isNumbered) return rows.map((_, i) => i + 1);
  if (start !== undefined) return names.map((name) => Number(name) + 1 - start);
  // A 0-based index cannot contain the site count, so row names that contain it are 1-based.
  if (rowNames === "index" && !hasAminoAcids && !names.includes(String(columns.length))) {
    const problem = "The unnamed first column could count from 0, as pandas' default index does, or from 1.";
    throw new InputError("data", problem, `Add a column headed "${noun}", counted from 1.`, rows[0].location);
  }
  notify?.(`Read the row names as ${noun} numbers, counted from 1.`);
  return names.map(Number);
}

/** Parses `cell` as an integer position. Returns undefined if it is missing, as for a residue that the alignment lacks. */
function parsePosition({ cell, location }: LocatedCell): number | undefined {
  const number = parseCell(cell);
  if (isMissing(cell) || Number.isInteger(number)) return number;
  const problem = `${quoteText(cell)} is not an integer.`;
  throw new InputError("format", problem, "Number the rows from 1.", location);
}

/** Parses `column` of `rows` as numbers if most of its cells are numeric, and otherwise as names. */
function parseLabels(rows: readonly TableRow[], column: number, { notify }: SiteLabelOptions): SiteLabel[] {
  const cells = getColumn(rows, column);
  if (isMostly(cells, isNumber)) {
    const located = getLocatedColumn(rows, column);
    assertNoThousandsSeparator(located.filter(({ cell }) => !isMissing(cell)));
    return located.map((entry) => (isMissing(entry.cell) ? null : requireNumber(entry, "a site")));
  }
  // One-letter codes, such as DSSP's, are case-sensitive in some programs.
  const longNames = cells.map((cell) => (cell.length > 1 && !isMissing(cell) ? cell : ""));
  const mergedNames = mergeSpellings(longNames, "class", notify);
  return cells.map((cell, i) => (isMissing(cell) ? null : mergedNames[i] || cell));
}
