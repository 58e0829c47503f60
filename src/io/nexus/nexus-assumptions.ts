/** The NEXUS commands that exclude columns or name a genetic code. */
import { getAlignmentLength, type SourceAlignment, withWarnings } from "../../data/alignment.ts";
import {
  assertWholeCodons,
  expandSiteRange,
  isDna,
  type SiteRange,
  withColumns,
} from "../../data/partition.ts";
import { formatCount, quoteText } from "../../data/text.ts";
import { InputError } from "../../input-error.ts";
import { findNonStandardCode } from "../alignment/alignment-builder.ts";
import { ALL_COLUMNS } from "../sites/column-sets.ts";
import { Charsets, parseSubsets, type SetCommand } from "./nexus-sets.ts";

/** The maximum mean number of times that set commands may list a column. It bounds the time for overlapping ranges. */
const MAX_LISTINGS_PER_COLUMN = 100;

/** Returns `alignment` without the columns that its file's `commands` exclude, and with any genetic code they name. */
export function applyAssumptions(
  alignment: SourceAlignment,
  commands: readonly SetCommand[],
): SourceAlignment {
  const activeCommands = getActiveCommands(commands);
  if (activeCommands.length === 0) return alignment;
  const expander = new ColumnExpander(getAlignmentLength(alignment), new Charsets(commands));
  const excludedBy = findExclusions(activeCommands, expander);
  const [positionSet, codeSet] = isDna(alignment)
    ? ["codonposset", "codeset"].map((name) => activeCommands.find(({ command }) => command === name))
    : [];
  for (const column of positionSet ? findNonCodingColumns(expander.getLabels(positionSet), excludedBy) : [])
    excludedBy[column] = positionSet;
  const code = findNonStandardCode(codeSet ? parseSubsets(codeSet).map(({ label }) => label) : []);
  const causes = [...new Set(excludedBy)].filter((set) => set !== undefined);
  if (causes.length === 0) return { ...alignment, ...code };

  const keptColumns = Array.from(excludedBy.keys()).filter((column) => !excludedBy[column]);
  const commandNames = [...new Set(causes.map(({ command }) => command.toUpperCase()))].join(", ");
  const [{ location }] = causes;
  if (keptColumns.length === 0)
    throw new InputError("format", `No column is left after ${commandNames}.`, "Exclude fewer.", location);
  const result = withColumns(alignment, keptColumns);
  assertWholeCodons(result, keptColumns, commandNames, location);
  const excluded = formatCount(excludedBy.length - keptColumns.length, "column");
  return withWarnings({ ...result, ...code }, [
    `Removed ${excluded} that the file excludes by ${commandNames}.`,
  ]);
}

/** Returns the `commands` that affect the data, in order. For each keyword, the last definition with "*" is active. */
export function getActiveCommands(commands: readonly SetCommand[]): SetCommand[] {
  const defaults = new Map(commands.filter(({ isDefault }) => isDefault).map((set) => [set.command, set]));
  return commands.filter((set) => {
    const { command, tokens, location } = set;
    if (["exset", "wtset", "codonposset", "codeset"].includes(command)) return defaults.get(command) === set;
    const selectsSet = command === "assume" && tokens.some((token) => /^(?:exset|wtset)$/i.test(token));
    if (selectsSet || ["delete", "weights", "wts"].includes(command)) {
      const problem = `The command ${command.toUpperCase()} changes which data are included, and is not supported.`;
      throw new InputError("format", problem, "Export the included data, or remove the command.", location);
    }
    const keyword = tokens.find((token) => /^(?:\/.*|constant|gapped|missambig|uninf)$/i.test(token));
    if (keyword && ["exclude", "include"].includes(command)) {
      const problem = `${command.toUpperCase()} with PAUP's ${quoteText(keyword)} is not supported.`;
      throw new InputError("format", problem, "List the columns, or export the included data.", location);
    }
    return ["eliminate", "exclude", "include"].includes(command);
  });
}

/** Returns for each column the command that excludes it, if any. INCLUDE reverses only EXSET and EXCLUDE. */
function findExclusions(
  activeCommands: readonly SetCommand[],
  expander: ColumnExpander,
): (SetCommand | undefined)[] {
  const reversible = new Array<SetCommand | undefined>(expander.columnCount).fill(undefined);
  const permanent = [...reversible];
  for (const set of activeCommands) {
    const { command } = set;
    if (command === "codonposset" || command === "codeset") continue;
    const excludedBy = command === "wtset" || command === "eliminate" ? permanent : reversible;
    const columns = command === "wtset" ? findZeroWeightColumns(set, expander) : expander.listColumns(set);
    for (const column of columns) excludedBy[column] = command === "include" ? undefined : set;
  }
  return permanent.map((set, column) => set ?? reversible[column]);
}

function findZeroWeightColumns(set: SetCommand, expander: ColumnExpander): number[] {
  const vector = set.tokens.length === 1 ? set.tokens[0].split("") : set.tokens;
  const weights = set.isVector ? vector : expander.getLabels(set);
  const invalid = weights.find((weight) => weight !== undefined && !/^[01](?:\.0*)?$/.test(weight));
  if (invalid === undefined && weights.length === expander.columnCount)
    return weights.flatMap((weight, column) => (Number(weight) === 0 ? column : []));
  const reason =
    invalid === undefined
      ? `has ${formatCount(weights.length, "weight")} for ${formatCount(expander.columnCount, "column")}`
      : `gives the weight ${quoteText(invalid)}, but only 0 and 1 are supported`;
  const hint = 'Remove its "*" to count each column once.';
  throw new InputError("format", `WTSET ${quoteText(set.name)} ${reason}.`, hint, set.location);
}

/** Returns the included columns that CODONPOSSET's `labels` mark as non-coding, or put in an incomplete codon. */
function findNonCodingColumns(
  labels: readonly (string | undefined)[],
  excludedBy: readonly unknown[],
): number[] {
  const columns = Array.from(labels.keys()).filter((column) => !excludedBy[column]);
  const coding = columns.filter((column) => Number(labels[column]) > 0);
  // With no reading frame set, alignment editors label all columns N, or 1, 2, 3 cyclically.
  const isDefaultFrame =
    columns.length === labels.length && labels.every((label, i) => Number(label) === (i % 3) + 1);
  if (coding.length === 0 || isDefaultFrame) return [];
  const nonCoding = columns.filter((column) => labels[column]?.toUpperCase() === "N");
  for (let i = 0; i < coding.length; i++) {
    if (["1", "2", "3"].every((position, offset) => labels[coding[i + offset]] === position)) i += 2;
    else nonCoding.push(coding[i]);
  }
  return nonCoding;
}

/** Expands one matrix's set commands to column indexes, counted from 0. */
class ColumnExpander {
  readonly columnCount: number;
  private readonly charsets: Charsets;
  private listingCount = 0;

  constructor(columnCount: number, charsets: Charsets) {
    this.columnCount = columnCount;
    this.charsets = charsets;
  }

  /** Yields the columns that `set` lists in `tokens`. REMAINDER expands to the columns that satisfy `isUnused`. */
  *listColumns(
    set: SetCommand,
    tokens = set.tokens,
    isUnused?: (column: number) => boolean,
  ): Generator<number> {
    const [name, { location }] = [set.command.toUpperCase(), set];
    const { ranges, takesRemainder } = this.charsets.getColumns(set, tokens);
    if (takesRemainder && !isUnused)
      throw new InputError("format", `${name} does not allow REMAINDER.`, "List the columns.", location);
    const expandRange = (range: SiteRange): number[] => {
      const columns = expandSiteRange(range, this.columnCount, name, location);
      this.listingCount += columns.length;
      if (this.listingCount <= MAX_LISTINGS_PER_COLUMN * this.columnCount) return columns;
      const problem = `${name} lists the same columns too many times; the limit is ${MAX_LISTINGS_PER_COLUMN} on average.`;
      throw new InputError("limit", problem, "List each once.", location);
    };
    for (const range of ranges) yield* expandRange(range);
    if (takesRemainder && isUnused) yield* expandRange(ALL_COLUMNS).filter(isUnused);
  }

  /** Returns each column's label in a `set` such as `0: 1-9, 1: 10-.`. */
  getLabels(set: SetCommand): (string | undefined)[] {
    const labels = new Array<string | undefined>(this.columnCount).fill(undefined);
    for (const { label, tokens } of parseSubsets(set))
      for (const column of this.listColumns(set, tokens, (i) => labels[i] === undefined))
        labels[column] = label;
    return labels;
  }
}
