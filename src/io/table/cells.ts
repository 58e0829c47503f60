/** Cell values of a table, and the detection of the separator between them. */
import { quoteText } from "../../data/text.ts";
import { InputError, type SourceLocation } from "../../input-error.ts";
import { parseDecimal } from "../scanner.ts";

export interface LocatedCell {
  readonly cell: string;
  readonly location: SourceLocation;
}

/** Parses `cell` as a spreadsheet number, which may have a decimal comma, a typographic minus or a per cent sign. */
export function parseCell(cell: string): number | undefined {
  const text = cell.replace(/^'/, "").replace(/^[−–]/, "-").replace(",", ".");
  if (!text.endsWith("%")) return parseDecimal(text);
  const percentage = parseDecimal(text.slice(0, -1).trimEnd());
  return percentage === undefined ? undefined : percentage / 100;
}

export const isNumber = (cell: string): boolean => parseCell(cell) !== undefined;
export const isInteger = (cell: string): boolean => /^\d+$/.test(cell);

/** Returns whether `cell` is empty or a conventional missing value, such as NA. */
export const isMissing = (cell: string): boolean => /^(|[-.?]|NA|#?N\/A|NaN|null)$/i.test(cell);

/** Parses a cell as a number, or throws an error that calls it the value of `name`. */
export function requireNumber({ cell, location }: LocatedCell, name: string): number {
  const value = parseCell(cell);
  if (value !== undefined) return value;
  const problem = cell
    ? `The value of ${name}, ${quoteText(cell)}, is not a number.`
    : `${name} has no value.`;
  const hint = "Write a plain number, with no unit or thousands separator.";
  throw new InputError("format", problem, hint, location);
}

/**
 * Throws if the "," or "." in `cells` could be a thousands separator, as in 1,234 beside 987. If every nonzero value
 * has one, both interpretations give the same ratios, and only the ratios are used.
 */
export function assertNoThousandsSeparator(cells: readonly LocatedCell[]): void {
  for (const mark of [",", "."]) {
    const markedCells = cells.filter(({ cell }) => cell.includes(mark));
    const isAmbiguous = markedCells.every(({ cell }) => /^\D?[1-9]\d{0,2}[.,]\d{3}$/.test(cell));
    const hasUnmarked = cells.some(({ cell }) => !cell.includes(mark) && parseCell(cell) !== 0);
    if (markedCells.length === 0 || !isAmbiguous || !hasUnmarked) continue;
    const problem = `The "${mark}" in ${quoteText(markedCells[0].cell)} could mark decimals or thousands.`;
    const hint = "Remove any thousands separators; or, if these are decimals, add a final 0 to this one.";
    throw new InputError("format", problem, hint, markedCells[0].location);
  }
}

/** The separators, in order of preference: a comma may be a decimal comma, and a space may be part of a cell. */
const SEPARATORS = ["\t", ";", "|", ",", " "];
/** The separators for tables of sequence names, which often contain "|". */
export const NAME_SEPARATORS = SEPARATORS.filter((separator) => separator !== "|");
const SAMPLE_LENGTH = 100_000;

/** Returns the separator that `text` declares with `sep=`, or else the first of `separators` that most lines contain. */
export function guessSeparator(text: string, separators: readonly string[] = SEPARATORS): string {
  const lines = text
    .slice(0, SAMPLE_LENGTH)
    .replace(/"[^"]*"/g, "quoted")
    .split(/[\r\n]/)
    .map((line) => line.replace(/^ +/, ""))
    .filter((line) => /[^\s;|,]/.test(line) && !line.startsWith("#"));
  const declaration = /^\s*sep=(.)/i.exec(lines[0] ?? "");
  if (declaration) return declaration[1];
  // The comma in `A 1,5`, or in R's `"1" 7 1,5`, is a decimal comma.
  const spacedLines = lines.filter((line) => /^(\w+ +[+-]?\d+(,\d+)?\s*$|quoted [^\s;|,])/.test(line));
  if (2 * spacedLines.length > lines.length) return " ";
  const lineCounts = separators.map((separator) => lines.filter((line) => line.includes(separator)).length);
  return separators[lineCounts.findIndex((count) => 2 * count > Math.max(...lineCounts))] ?? ",";
}
