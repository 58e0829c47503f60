/** Maps the positions in a table of sites to the columns of an alignment. */
import { countFileColumns, getFirstWord, type SourceAlignment } from "../../data/alignment.ts";
import type { SiteLabel, SiteLabels } from "../../data/dataset.ts";
import { normaliseName, suggestTip } from "../../data/name-matching.ts";
import { isDna } from "../../data/partition.ts";
import { formatCount, formatInteger, formatQuotedList, quoteText } from "../../data/text.ts";
import { formatOptionName, InputError, type SourceLocation } from "../../input-error.ts";
import { findMaxIndex } from "../../numeric/vectors.ts";
import type { Notify } from "../spelling.ts";

export interface Numbering {
  /** The sequence whose residues the table numbers. By default it numbers the alignment's columns. */
  reference?: string;
  file?: string;
  /** Receives a warning for each assumption made in reading the table. */
  notify?: Notify;
}

/** What a table's positions index: the columns or codons of an alignment, or the residues of one sequence. */
export interface NumberingTarget {
  noun: string;
  /** The 0-based file column of each 0-based position. */
  columns: number[];
  hasAminoAcid: (position: number, aminoAcid: string) => boolean;
}

interface NumberedRow {
  /** The position as written, counted from 1. */
  number: number;
  aminoAcid?: string;
  location: SourceLocation;
}

/** The minimum fraction of a table's amino acids that must match the sequence. A structure may have mutations. */
const MIN_AGREEMENT = 0.8;
/** The Viterbi penalty for a change of numbering offset between consecutive positions. One match scores 1. */
const JUMP_PENALTY = 3.5;
/** The Viterbi penalty for a change of numbering offset at a gap in the table's positions. */
const GAP_JUMP_PENALTY = 0.5;
/** The number of consecutive rows that must match the sequence for a numbering offset to be a candidate. */
const SEED_LENGTH = 4;
const REFERENCE_HINT = `If the table numbers the residues of one sequence, name that with ${formatOptionName("reference")}.`;

/** Returns the number of characters per site of `alignment`: 3 for DNA, and 1 for protein. */
export const getSiteWidth = (alignment: SourceAlignment): number => (isDna(alignment) ? 3 : 1);

/** Returns the number of sites in the file that `alignment` is from, excluded ones included. */
export const countFileSites = (alignment: SourceAlignment): number =>
  Math.ceil(countFileColumns(alignment) / getSiteWidth(alignment));

/** Returns the aligned sequence that `reference` names. Throws if there is none. */
export function findReference(alignment: SourceAlignment, reference: string, file?: string): string {
  const { names, headers = names, sequences } = alignment;
  for (const aliases of [names, headers, headers.map(getFirstWord)]) {
    const index = aliases.findIndex((name) => normaliseName(name) === normaliseName(reference));
    if (index >= 0) return sequences[index];
  }
  const suggestion = suggestTip(reference, names);
  const hint = suggestion
    ? `Did you mean ${quoteText(suggestion)}?`
    : `Give ${formatOptionName("reference")} one of ${formatQuotedList(names)}.`;
  throw new InputError("names", `The alignment has no sequence ${quoteText(reference)}.`, hint, { file });
}

/** Creates the `NumberingTarget` for the residues of `reference` or, without one, for the columns of `alignment`. */
export function createNumberingTarget(
  alignment: SourceAlignment,
  { reference, file }: Numbering,
): NumberingTarget {
  const { sequences, fileColumns } = alignment;
  const width = getSiteWidth(alignment);
  const allColumns = Array.from({ length: countFileSites(alignment) }, (_, column) => column);
  if (reference === undefined) {
    const siteByColumn = new Map(fileColumns?.ofSite.map((column, site) => [column, site]));
    const hasAminoAcid = (column: number, aminoAcid: string): boolean => {
      const site = fileColumns ? siteByColumn.get(column) : column;
      return site === undefined || sequences.some((sequence) => sequence[site] === aminoAcid);
    };
    return { noun: width > 1 ? "codon" : "column", columns: allColumns, hasAminoAcid };
  }
  const sequence = findReference(alignment, reference, file);
  if (fileColumns) {
    const problem = `The alignment excludes columns of its file, so the residues of ${quoteText(reference)} cannot be counted.`;
    throw new InputError("data", problem, "Number the file's columns in the table instead.", { file });
  }
  const columns = allColumns.filter((i) => /[^-~]/.test(sequence.slice(i * width, (i + 1) * width)));
  return { noun: "residue", columns, hasAminoAcid: (i, aminoAcid) => sequence[columns[i]] === aminoAcid };
}

/** Reindexes `siteLabels` from the sites of `alignment` to the columns of the file that it is a partition of. */
export function mapToFileColumns(siteLabels: SiteLabels, alignment: SourceAlignment): SiteLabels {
  const width = getSiteWidth(alignment);
  const labels = Array<SiteLabel>(countFileSites(alignment)).fill(null);
  for (const [site, label] of siteLabels.labels.entries())
    labels[Math.floor((alignment.fileColumns?.ofSite[site * width] ?? 0) / width)] = label;
  return { ...siteLabels, labels };
}

/** Returns the file column of each of `rows`, or undefined where the reference has no residue or a different one. */
export function mapRowsToColumns(
  rows: readonly NumberedRow[],
  target: NumberingTarget,
  { reference, file, notify }: Numbering,
): (number | undefined)[] {
  const aminoAcidCount = rows.filter(({ aminoAcid }) => aminoAcid).length;
  const infersOffsets = reference !== undefined && aminoAcidCount > 0;
  const offsets = infersOffsets ? inferOffsets(rows, target) : rows.map(() => 0);
  const positions = rows.map(({ number }, i) => number - 1 + offsets[i]);
  const columns = positions.map((position) => target.columns[position]);
  const outOfRange = rows.find((_, i) => columns[i] === undefined);
  if (outOfRange && !infersOffsets) throw createRangeError(outOfRange, target);

  const isMatch = rows.map(
    ({ aminoAcid }, i) =>
      columns[i] !== undefined && (!aminoAcid || target.hasAminoAcid(positions[i], aminoAcid)),
  );
  const matchCount = rows.filter(({ aminoAcid }, i) => aminoAcid && isMatch[i]).length;
  const targetName = reference === undefined ? "the alignment" : quoteText(reference);
  if (matchCount < MIN_AGREEMENT * Math.min(aminoAcidCount, target.columns.length)) {
    const problem = `Only ${matchCount} of the table's ${aminoAcidCount} amino acids match ${targetName} at their positions.`;
    const hint = reference ? "Check that the table was made for this sequence." : REFERENCE_HINT;
    throw new InputError("data", problem, hint, { file });
  }
  if (offsets.some(Boolean)) {
    const offsetList = formatQuotedList([...new Set(offsets)].map(String), String);
    notify?.(`Matched the table's amino acids to ${targetName} by adding ${offsetList} to its positions.`);
  }
  const mismatches = rows.filter((_, i) => !isMatch[i]).map(({ number }) => String(number));
  if (mismatches.length > 0) {
    const action = `${reference === undefined ? "Kept" : "Skipped"} ${formatCount(mismatches.length, "row")}`;
    notify?.(
      `${action} of the table whose amino acid does not match ${targetName}: ${formatQuotedList(mismatches, String)}.`,
    );
  }
  return columns.map((column, i) => (reference === undefined || isMatch[i] ? column : undefined));
}

function createRangeError({ number, location }: NumberedRow, { noun, columns }: NumberingTarget): Error {
  const problem = `The table has ${noun} ${number}, but they run from 1 to ${formatInteger(columns.length)}.`;
  const hint =
    noun === "residue"
      ? 'Count from the first residue in the alignment, or add a column "aa", by which the numbers can be matched.'
      : `Check that it was made for this alignment. ${REFERENCE_HINT}`;
  return new InputError("data", problem, hint, location);
}

/**
 * Returns the offset to add to each row's number. A structure's numbering rarely starts at 1, and jumps where a loop is
 * absent from the sequence too. The Viterbi algorithm maximises matched amino acids minus the penalties for jumps.
 */
function inferOffsets(rows: readonly NumberedRow[], { columns, hasAminoAcid }: NumberingTarget): number[] {
  const order = [...rows.keys()].sort((a, b) => rows[a].number - rows[b].number);
  const numbers = order.map((row) => rows[row].number);
  const gapLengths = numbers.map((number, step) => (step > 0 ? number - numbers[step - 1] - 1 : 0));
  const isMatch = (step: number, offset: number): boolean => {
    const { number, aminoAcid } = rows[order[step]];
    return aminoAcid !== undefined && hasAminoAcid(number - 1 + offset, aminoAcid);
  };
  const candidates = new Set([0]);
  const seed = Array.from({ length: Math.min(SEED_LENGTH, rows.length) }, (_, i) => i);
  for (let step = 0; step + seed.length <= order.length; step += 2) {
    for (const position of columns.keys()) {
      const offset = position - (numbers[step] - 1);
      if (seed.every((i) => isMatch(step + i, offset))) candidates.add(offset);
    }
  }
  // Fewer than SEED_LENGTH rows may follow a gap, so the offset that closes the gap is also a candidate.
  for (const [step, gapLength] of gapLengths.entries()) {
    for (const offset of gapLength > 0 ? [...candidates] : [])
      if (isMatch(step - 1, offset) && isMatch(step, offset - gapLength)) candidates.add(offset - gapLength);
  }
  const offsets = [...candidates];
  const scores = new Float64Array(offsets.length);
  const backPointers = gapLengths.map((gapLength, step) => {
    const bestState = findMaxIndex(scores);
    const jumpScore = scores[bestState] - (gapLength > 0 ? GAP_JUMP_PENALTY : JUMP_PENALTY);
    const isJump = Uint8Array.from(scores, (score) => Number(jumpScore > score));
    offsets.forEach(
      (offset, i) => (scores[i] = Math.max(scores[i], jumpScore) + Number(isMatch(step, offset))),
    );
    return { bestState, isJump };
  });
  const rowOffsets = rows.map(() => 0);
  for (let step = order.length - 1, state = findMaxIndex(scores); step >= 0; step--) {
    rowOffsets[order[step]] = offsets[state];
    if (backPointers[step].isJump[state]) state = backPointers[step].bestState;
  }
  return rowOffsets;
}
