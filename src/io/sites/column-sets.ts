/** Lists of alignment columns, as in RAxML's partition files and NEXUS set commands. */
import type { ColumnSet, SiteRange } from "../../data/partition.ts";
import { quoteText } from "../../data/text.ts";
import { InputError, type SourceLocation, selectByFrontEnd } from "../../input-error.ts";

const RANGE = /^(\d+)(?:-(\d+|\.))?(?:[\\/](\d+))?$/;
/** Matches the data type that IQ-TREE allows in a charset, between the alignment's file name and the columns. */
const DATA_TYPE = /^(AA|DNA|PROT|CODON\d*|NT2AA\d*)$/i;
export const ALL_COLUMNS: SiteRange = { first: 1, last: Infinity, stride: 1 };
const KEYWORDS = new Map<string, ColumnSet>([
  ["all", { ranges: [ALL_COLUMNS] }],
  ["*", { ranges: [ALL_COLUMNS] }],
  ["remainder", { ranges: [], takesRemainder: true }],
]);
export const RANGE_HINT = "Write columns as 1-100, 7 or 1-300\\3, counted from 1.";

/**
 * Parses `tokens` as a union of ranges, ALL, REMAINDER, set names and character labels. `findNamedSet` resolves a set
 * name, and `findColumn` resolves a character label to its column, counted from 1.
 */
export function parseColumns(
  tokens: readonly string[],
  location: SourceLocation,
  findNamedSet?: (name: string) => ColumnSet | undefined,
  findColumn?: (label: string) => number | undefined,
): ColumnSet {
  const resolveLabel = (token: string): string =>
    String((!RANGE.test(token) && findColumn?.(token)) || token);
  const findSet = (token: string): ColumnSet | undefined =>
    RANGE.test(token) ? undefined : (findNamedSet?.(token) ?? KEYWORDS.get(token.toLowerCase()));
  const resolveItem = (item: string): ColumnSet =>
    findSet(item) ?? { ranges: [parseRange(item.replace(/[^-\\/]+/g, resolveLabel), location)] };
  // A quoted set name must remain one token in `splitRanges`.
  const text = tokens
    .map((token) => (findSet(token) ? token.replaceAll(" ", "_") : resolveLabel(token)))
    .join(" ");
  const colon = tokens.some((token) => token.includes(":") && findSet(token)) ? -1 : text.lastIndexOf(":");
  const items = splitRanges(text.slice(colon + 1));
  if (DATA_TYPE.test(items[0]) && !findSet(items[0])) items.shift();
  // IQ-TREE writes a whole file as its name with no range.
  if (colon >= 0 && items.length === 0) items.push("*");
  const sets = [...new Set(items.map(resolveItem))];
  const prefix = { alignmentFile: colon < 0 ? "" : text.slice(0, colon).trim() };
  return {
    ranges: [...new Set(sets.flatMap(({ ranges }) => ranges))],
    takesRemainder: sets.some(({ takesRemainder }) => takesRemainder),
    alignmentFile: getCommonAlignmentFile([prefix, ...sets], location),
  };
}

/** Returns the alignment file that `sets` name, if any. Throws if they name several. */
export function getCommonAlignmentFile(
  sets: readonly Partial<ColumnSet>[],
  location: SourceLocation,
): string | undefined {
  const [file, otherFile] = new Set(sets.flatMap(({ alignmentFile }) => alignmentFile || []));
  if (otherFile === undefined) return file;
  const problem = `The partitions lie in several alignments, such as ${quoteText(file)} and ${quoteText(otherFile)}.`;
  const hint = selectByFrontEnd({
    command: "Give those files as the alignments, with no --partitions.",
    library: "Read each of those files as an alignment.",
  });
  throw new InputError("format", problem, hint, location);
}

function splitRanges(text: string): string[] {
  const normalised = text.replace(/\s+/g, " ").replace(/–/g, "-");
  return normalised.replace(/ ?([-\\/]) ?/g, "$1").match(/[^ ,;]+/g) ?? [];
}

function parseRange(token: string, location: SourceLocation): SiteRange {
  const [, first, last = first, stride = "1"] = RANGE.exec(token) ?? [];
  const range = {
    first: Number(first),
    last: last === "." ? Infinity : Number(last),
    stride: Number(stride),
  };
  if (range.first >= 1 && range.last >= range.first && range.stride >= 1) return range;
  throw new InputError("format", `${quoteText(token)} is not a range of columns.`, RANGE_HINT, location);
}
