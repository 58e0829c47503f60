/** PHYLIP and PAML: strict or relaxed, sequential or interleaved. */
import { type SourceAlignment, withWarnings } from "../../data/alignment.ts";
import { formatCount } from "../../data/text.ts";
import { InputError } from "../../input-error.ts";
import { EMPTY_INPUT_HINT, type Scanner, type Span } from "../scanner.ts";
import {
  assertDimensions,
  assertTaxonLimit,
  buildAlignment,
  createGeneWarnings,
  createMultipleAlignmentsError,
} from "./alignment-builder.ts";
import { expandPatterns, parseOptionLetters, parsePatternCounts, takeGeneCount } from "./paml-options.ts";
import {
  createSequenceLineTest,
  type DraftRow,
  findClosestLayout,
  type LayoutParse,
  NAME_RULES,
  type NameRule,
  parseInterleaved,
  parseSequential,
  removeExtraStop,
} from "./phylip-layouts.ts";
import { SequenceRow } from "./sequence-row.ts";

/** Matches a PHYLIP header: the numbers of sequences and sites, then any option letters. */
export const PHYLIP_HEADER = /\d+[ \t]+\d+(?![^\s])[ \tA-Za-z]*(?![^\r\n])/y;
const HEADER_LINE = /^\s*\d+[ \t]+\d+(?![^\s])[ \tA-Za-z]*$/;
/** The number of lines that are read, for the error message, beyond the maximum that the header's dimensions allow. */
const MAX_EXTRA_LINE_COUNT = 1_000_000;

/** A layout that fits the header, with its validated rows. */
interface Candidate extends LayoutParse {
  readonly rows: readonly SequenceRow[];
}

/** Reads a PHYLIP alignment from `scanner`, which is at its header, in whichever layout fits that header. */
export function readPhylip(scanner: Scanner): SourceAlignment {
  const tokens = scanner.take(PHYLIP_HEADER).trim().toUpperCase().split(/\s+/);
  const [taxonCount, siteCount] = tokens.map(Number);
  const header = { taxonCount, siteCount };
  assertTaxonLimit(scanner, taxonCount);
  if (taxonCount === 0 || siteCount === 0)
    throw scanner.createError("The header declares an empty alignment.", EMPTY_INPUT_HINT);
  const { options, unknownOption } = parseOptionLetters(tokens.slice(2));
  const warnings = createGeneWarnings(options.includes("G") ? takeGeneCount(scanner, siteCount) : 1);
  const lines: Span[] = [];
  const maxLineCount = taxonCount * (siteCount + 2) + MAX_EXTRA_LINE_COUNT;
  // PAML allows the ">" of a name on a line by itself.
  for (let line = scanner.takeLine(); line; line = scanner.takeLine())
    if (line.text.trim() !== ">" && lines.push(line) === maxLineCount) break;

  const isSequenceLine = createSequenceLineTest(lines);
  const characterErrors: InputError[] = [];
  const findCandidate = (
    parseLayout: (rule: NameRule) => LayoutParse,
    removesStops: boolean,
  ): Candidate[] => {
    for (const rule of NAME_RULES) {
      const { drafts: rawDrafts, lineCount } = parseLayout(rule);
      const drafts = removesStops ? rawDrafts.map((draft) => removeExtraStop(draft, siteCount)) : rawDrafts;
      if (drafts.length !== taxonCount || drafts.some(({ length }) => length !== siteCount)) continue;
      if (!options.includes("P")) rejectFurtherAlignments(scanner, lines.slice(lineCount));
      if (lines.slice(lineCount, lineCount + 2).some(isSequenceLine)) continue;
      try {
        const rows = drafts.map(({ name, offset, spans }) => new SequenceRow(scanner, name, offset, spans));
        return [{ drafts, lineCount, rows }];
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        characterErrors.push(error);
      }
    }
    return [];
  };
  const layouts = [
    (rule: NameRule) => parseSequential(lines, rule, taxonCount, ({ length }) => length < siteCount),
  ];
  // With one line per sequence, the interleaved layout equals the sequential one.
  if (lines.length > taxonCount) layouts.push((rule) => parseInterleaved(lines, rule, header));
  let candidates = layouts.flatMap((layout) => findCandidate(layout, false));
  if (candidates.length === 0) {
    candidates = layouts.flatMap((layout) => findCandidate(layout, true));
    warnings.push(`Ignored the stops after the ${formatCount(siteCount, "site")} that the header declares.`);
  }
  if (candidates.length === 0) {
    const hint = "Remove it and the lines that belong to it. The supported options are I, S, G, C and P.";
    if (unknownOption)
      throw scanner.createFileError(`The header option ${unknownOption} is not supported.`, hint);
    if (characterErrors.length > 0) throw characterErrors[0];
    const dataLines = lines.slice(0, lines.findLastIndex(isSequenceLine) + 1);
    const drafts = findClosestLayout(scanner, dataLines, header);
    assertTaxonLimit(scanner, drafts.length, "at least ");
    assertDimensions(scanner, header, drafts);
    throw scanner.createFileError("The lines do not fit the PHYLIP header.", "Check its two numbers.");
  }

  const { rows, lineCount } = chooseLayout(scanner, candidates, options);
  const alignment = withWarnings(buildAlignment(scanner, rows, "match unless in first row"), warnings);
  if (!options.includes("P")) return alignment;
  const patterns = parsePatternCounts(scanner, lines.slice(lineCount), siteCount);
  rejectFurtherAlignments(scanner, lines.slice(lineCount + patterns.lineCount));
  return expandPatterns(scanner, alignment, patterns.counts);
}

/**
 * Throws if `lines` start with a header, and a header among them is followed by as many characters as it declares.
 * PAML's examples end with unused headers, which have option lines and free text but no sequences.
 */
function rejectFurtherAlignments(scanner: Scanner, lines: readonly Span[]): void {
  if (!HEADER_LINE.test(lines[0]?.text ?? "")) return;
  let [alignmentCount, missingCount] = [1, Infinity];
  for (const { text } of lines) {
    if (HEADER_LINE.test(text)) {
      const [taxonCount, siteCount] = text.trim().split(/\s+/, 2).map(Number);
      missingCount = taxonCount * siteCount;
    } else if (!text.includes("(")) missingCount -= text.replace(/[^A-Za-z?*~.!-]+/g, "").length;
    if (missingCount <= 0) [alignmentCount, missingCount] = [alignmentCount + 1, Infinity];
  }
  if (alignmentCount > 1) throw createMultipleAlignmentsError(scanner, alignmentCount);
}

/** Selects one of `candidates`, ordered [sequential, interleaved]. Throws if the layout is ambiguous. */
function chooseLayout(scanner: Scanner, candidates: readonly Candidate[], options: string): Candidate {
  const [sequential, interleaved = sequential] = candidates;
  if (options.includes("I")) return interleaved;
  if (
    options.includes("S") ||
    sequential.rows.every(({ offset }, i) => offset === interleaved.rows[i].offset)
  )
    return sequential;
  // Parsing in the wrong layout swaps names and sequence data, which mixes letter cases and indents.
  const hasMixedCase = ({ spans }: DraftRow): boolean =>
    [/[a-z]/, /[A-Z]/].every((pattern) => spans.some(({ text }) => pattern.test(text)));
  const plausible = candidates.filter(({ drafts }) =>
    drafts.every((draft) => draft.indent === drafts[0].indent && !hasMixedCase(draft)),
  );
  if (plausible.length === 1) return plausible[0];
  const problem = "The sequences fit the header both as sequential and as interleaved PHYLIP.";
  throw scanner.createFileError(problem, "Add S or I to the end of the first line.");
}
