/** IQ-TREE's `-fs` format: on each line, a site number and 20 amino acid frequencies. */
import { AMINO_ACIDS } from "../../data/amino-acids.ts";
import type { SiteFrequencies } from "../../data/site-frequencies.ts";
import { formatCount, quoteText } from "../../data/text.ts";
import { InputError, type SourceLocation } from "../../input-error.ts";
import { Scanner } from "../scanner.ts";
import { isNumber, requireNumber } from "../table/cells.ts";
import { parseAminoAcid } from "../table/keyed-table.ts";

const LAYOUT_HINT = `Give each line a site number, from 1, and 20 frequencies in the order ${AMINO_ACIDS}.`;
/** The largest difference from 1 of a line's sum. Rounding to two decimals stays within it. */
const MAX_SUM_ERROR = 0.1;

/** Splits `line` at white space or semicolons or, if that leaves too few cells, at commas too. */
function splitCells(line: string): string[] {
  const cells = line.match(/[^\s;"]+/g) ?? [];
  const hasCommas = cells.length < AMINO_ACIDS.length || /,\s/.test(line);
  return hasCommas ? (line.match(/[^\s;",]+/g) ?? []) : cells;
}

/** Returns the index in `header` of each amino acid, if its last 20 cells name them all. */
function findResidueOrder(header: readonly string[]): number[] | undefined {
  const residues = header.slice(-AMINO_ACIDS.length).map((cell) => parseAminoAcid(cell));
  const order = Array.from(AMINO_ACIDS, (residue) => residues.indexOf(residue));
  return order.includes(-1) ? undefined : order;
}

function parseProfile(
  cells: readonly string[],
  order: readonly number[],
  location: SourceLocation,
): number[] {
  const profile = order.map((index, i) => requireNumber({ cell: cells[index], location }, AMINO_ACIDS[i]));
  const total = profile.reduce((a, b) => a + b);
  const negative = profile.find((frequency) => frequency < 0);
  if (negative === undefined && Math.abs(total - 1) <= MAX_SUM_ERROR) return profile;
  const problem =
    negative === undefined
      ? `The frequencies sum to ${Number(total.toPrecision(4))}.`
      : `The frequency ${negative} is negative.`;
  throw new InputError("format", problem, "Give proportions that sum to 1.", location);
}

/** Reads the `text` of a site-frequency file. It may have `#` comments, and a header that names the amino acids. */
export function readSiteFrequencies(text: string, file?: string): Required<SiteFrequencies> {
  const scanner = new Scanner(text, file);
  const profilesByColumn = new Map<number, number[]>();
  let order = Array.from(AMINO_ACIDS, (_, i) => i);
  for (let line = scanner.takeLine(); line; line = scanner.takeLine()) {
    const cells = splitCells(line.text.replace(/^\s*#/, ""));
    const headerOrder = isNumber(cells.at(-1) ?? "") ? undefined : findResidueOrder(cells);
    order = headerOrder ?? order;
    if (headerOrder || cells.length === 0 || line.text.trimStart().startsWith("#")) continue;
    const location = scanner.locate(line.offset);
    const [site, ...frequencies] = cells;
    const column = Number(site);
    let problem: string | undefined;
    if (!Number.isSafeInteger(column) || column < 1)
      problem = `The line starts with ${quoteText(site)}, not a site number.`;
    else if (frequencies.length !== AMINO_ACIDS.length)
      problem = `Site ${site} has ${formatCount(frequencies.length, "frequency", "frequencies")}.`;
    else if (profilesByColumn.has(column)) problem = `Site ${site} appears twice.`;
    if (problem) throw new InputError("format", problem, LAYOUT_HINT, location);
    profilesByColumn.set(column, parseProfile(frequencies, order, location));
  }
  if (profilesByColumn.size === 0) throw scanner.createFileError("The file has no site.", LAYOUT_HINT);
  const entries = [...profilesByColumn].sort(([a], [b]) => a - b);
  return { columns: entries.map(([column]) => column), profiles: entries.map(([, profile]) => profile) };
}
