/** The options that PAML adds to a PHYLIP header: G for genes, and P for site patterns with counts. */
import { getAlignmentLength, type SourceAlignment, withWarnings } from "../../data/alignment.ts";
import { isDna, withColumns } from "../../data/partition.ts";
import { formatCount, quoteText } from "../../data/text.ts";
import { sum } from "../../numeric/vectors.ts";
import { parseDecimal, type Scanner, type Span } from "../scanner.ts";
import { assertCellLimit } from "./alignment-builder.ts";

/** PAML's option letters: G for genes, C for coding, S for sequential, I for interleaved and P for patterns. */
const OPTION_LETTERS = /^[GCSIP]+$/;
const GENE_LINE = /G(?:[ \t]+\d+|\d+(?![^\r\n]))[^\r\n]*/iy;
const DIGITS_LINE = /\d[\d \t]*(?![^\r\n])/y;
const MAX_EXPANDED_SITE_COUNT = 20_000_000;

/** Returns the option letters in the upper-case `tokens` after a header's numbers, and the first unsupported one. */
export function parseOptionLetters(tokens: readonly string[]): { options: string; unknownOption?: string } {
  const abbreviated = tokens.map((token) =>
    ["SEQUENTIAL", "INTERLEAVED"].includes(token) ? token[0] : token,
  );
  return {
    options: abbreviated.filter((token) => OPTION_LETTERS.test(token)).join(""),
    unknownOption: abbreviated.find((token) => token.length === 1 && !OPTION_LETTERS.test(token)),
  };
}

/** Consumes the lines of PAML's option G, and returns the gene count. Gene lengths and per-site genes are skipped. */
export function takeGeneCount(scanner: Scanner, siteCount: number): number {
  scanner.seekToken();
  const { offset } = scanner;
  const [geneCount = 1, ...lengths] = (scanner.take(GENE_LINE).match(/\d+/g) ?? []).map(Number);
  if (scanner.offset === offset || lengths.length >= geneCount) return geneCount;
  const hasMarks = lengths.length === 0;
  const expectedCounts = hasMarks ? [siteCount / 3, siteCount] : [geneCount];
  let endOffset: number | undefined;
  let count = lengths.length;
  for (scanner.skipSpace(); scanner.matches(DIGITS_LINE); scanner.skipSpace()) {
    count += scanner.take(DIGITS_LINE).match(hasMarks && geneCount < 10 ? /\d/g : /\d+/g)?.length ?? 0;
    if (expectedCounts.includes(count)) endOffset = scanner.offset;
  }
  if (endOffset === undefined) {
    const problem = hasMarks
      ? `Option G has ${formatCount(count, "gene mark")}, for ${formatCount(siteCount, "site")}.`
      : `Option G has ${formatCount(count, "gene length")}, for ${formatCount(geneCount, "gene")}.`;
    throw scanner.createError(problem, "Give the length of each gene, or the gene of each site.", offset);
  }
  scanner.offset = endOffset;
  return geneCount;
}

/** Parses PAML's pattern counts, one per column or codon, from `lines`. `lineCount` is the number of lines used. */
export function parsePatternCounts(
  scanner: Scanner,
  lines: readonly Span[],
  siteCount: number,
): { counts: number[]; lineCount: number } {
  const counts: number[] = [];
  let lineCount = 0;
  for (const { text, offset } of lines) {
    const tokens = text.trim().split(/\s+/);
    if (counts.length >= siteCount || tokens.some((token) => parseDecimal(token) === undefined)) break;
    const invalid = tokens.find((token) => !Number.isInteger(Number(token)) || Number(token) < 0);
    if (invalid) {
      const problem = `Option P's count ${quoteText(invalid)} is not a number of sites.`;
      throw scanner.createError(problem, "Give integer counts, not frequencies.", offset);
    }
    for (const token of tokens) counts.push(Number(token));
    lineCount++;
  }
  if ([siteCount / 3, siteCount].includes(counts.length)) return { counts, lineCount };
  const problem = `Option P needs a count for each of the ${siteCount} patterns, but the file has ${counts.length}.`;
  throw scanner.createFileError(problem, "Put the counts after the sequences, or remove P from the header.");
}

/** Returns an alignment in which column (or codon) `i` of `patterns` is repeated `counts[i]` times. */
export function expandPatterns(
  scanner: Scanner,
  patterns: SourceAlignment,
  counts: readonly number[],
): SourceAlignment {
  const width = getAlignmentLength(patterns) / counts.length;
  if (isDna(patterns) !== (width === 3)) {
    const problem = isDna(patterns)
      ? "Option P counts patterns of single bases, from which the codons cannot be recovered."
      : `Option P has ${formatCount(counts.length, "count")} for ${getAlignmentLength(patterns)} patterns of amino acids.`;
    throw scanner.createFileError(problem, "Give the alignment itself.");
  }
  const total = sum(counts);
  if (total === 0 || total > MAX_EXPANDED_SITE_COUNT) {
    const problem = `Option P's counts sum to ${formatCount(total, "site")}.`;
    const hint = `Give from 1 to ${formatCount(MAX_EXPANDED_SITE_COUNT, "site")}.`;
    throw scanner.createFileError(problem, hint, total === 0 ? "format" : "limit");
  }
  assertCellLimit(scanner, patterns.names.length * total * width);
  const columns: number[] = [];
  for (const [pattern, count] of counts.entries())
    for (let i = 0; i < count * width; i++) columns.push(pattern * width + (i % width));
  const warning = `Expanded ${formatCount(counts.length, "pattern")} to ${formatCount(total, "site")}, which are not in their original order.`;
  return withWarnings(withColumns(patterns, columns), [warning]);
}
