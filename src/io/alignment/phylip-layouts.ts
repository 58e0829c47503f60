/** Parsers for the PHYLIP layouts (sequential and interleaved), which divide lines into named sequences. */
import { MAX_TAXON_COUNT } from "../limits.ts";
import type { Scanner, Span } from "../scanner.ts";
import { type Dimensions, getModalLength } from "./alignment-builder.ts";
import { countNonSpace, type NamedSpan, splitName, stripPosition } from "./sequence-row.ts";

/** A sequence whose characters are counted, but not yet validated. */
export interface DraftRow {
  readonly name: string;
  /** The file offset of the sequence's first line. `indent` is that line's indentation. */
  readonly offset: number;
  readonly indent: number;
  readonly spans: Span[];
  length: number;
}

/** The result of parsing the lines of a PHYLIP file in one layout. */
export interface LayoutParse {
  readonly drafts: readonly DraftRow[];
  /** The number of lines consumed. */
  readonly lineCount: number;
}

export type NameRule = (line: Span) => NamedSpan;

const STRICT_WIDTH = 10;
const POSITION_LINE = /^\s*\d+\s*$/;
/** The `scoreLayout` value of equal-length sequences that match either the header's taxon count or its site count. */
const NEAR_MATCH_SCORE = 4;

/** Rules to split off a name: one word (relaxed), up to two spaces or a tab (PAML), or ten columns (strict). */
export const NAME_RULES: readonly NameRule[] = [
  splitName,
  (line) => splitName(line, / {2}|\t/),
  ({ text, offset }) => ({
    name: text.slice(0, STRICT_WIDTH).trim(),
    rest: { text: text.slice(STRICT_WIDTH), offset: offset + STRICT_WIDTH },
  }),
];

const getIndent = ({ text }: Span): number => text.search(/\S/);

/** Parses up to `taxonCount` sequences from `lines`, each of which extends while `isContinuation` holds. */
export function parseSequential(
  lines: readonly Span[],
  rule: NameRule,
  taxonCount: number,
  isContinuation: (draft: DraftRow, line: Span) => boolean,
): LayoutParse {
  const drafts: DraftRow[] = [];
  let index = 0;
  while (drafts.length < taxonCount && index < lines.length) {
    const draft = createDraft(lines[index++], rule);
    while (index < lines.length && isContinuation(draft, lines[index])) appendLine(draft, lines[index++]);
    drafts.push(draft);
  }
  return { drafts, lineCount: index };
}

/** Parses blocks of `taxonCount` lines until the first sequence has `siteCount` characters. Names may be repeated. */
export function parseInterleaved(
  lines: readonly Span[],
  rule: NameRule,
  { taxonCount, siteCount }: Dimensions,
): LayoutParse {
  const drafts = lines.slice(0, taxonCount).map((line) => createDraft(line, rule));
  let index = drafts.length;
  while (index < lines.length && drafts[0].length < siteCount) {
    // PAML writes a line with the start position above each block.
    if (POSITION_LINE.test(lines[index].text)) index++;
    const block = lines.slice(index, index + taxonCount);
    const repeatsNames = block.every((line, i) => rule(line).name === drafts[i].name);
    block.forEach((line, i) => appendLine(drafts[i], repeatsNames ? rule(line).rest : line));
    index += block.length;
  }
  return { drafts, lineCount: index };
}

function createDraft(line: Span, rule: NameRule): DraftRow {
  const { name, rest } = rule(line);
  const { offset } = line;
  const draft = { name: name.replace(/^>\s*/, ""), offset, indent: getIndent(line), spans: [], length: 0 };
  appendLine(draft, rest);
  return draft;
}

function appendLine(draft: DraftRow, line: Span): void {
  const span = stripPosition(line);
  draft.spans.push(span);
  draft.length += countNonSpace(span.text);
}

/** Returns `draft` without a final `*` or stop codon beyond `siteCount` characters, where PAML stops reading. */
export function removeExtraStop(draft: DraftRow, siteCount: number): DraftRow {
  const { text, offset } = draft.spans[draft.spans.length - 1];
  const stop = /(?:\*|[TU](?:AA|AG|GA))$/i.exec(text.trimEnd());
  if (stop?.[0].length !== draft.length - siteCount) return draft;
  const spans = draft.spans.with(-1, { text: text.slice(0, stop.index), offset });
  return { ...draft, spans, length: siteCount };
}

/** Returns a predicate that distinguishes sequence from trailing free text, by comparison with the first of `lines`. */
export function createSequenceLineTest(lines: readonly Span[]): (line: Span) => boolean {
  const getSequenceText = (line: Span): string =>
    stripPosition(splitName(line).rest).text.trim() || line.text;
  const hasLowerCase = lines.slice(0, 2).some((line) => /[a-z]/.test(getSequenceText(line)));
  // A line of sequence data does not mix letter cases, unlike most free text.
  const isSequence = (text: string): boolean =>
    /^[A-Z?*~.!\s-]+$/.test(text) || (hasLowerCase && /^[a-z?*~.!\s-]+$/.test(text));
  const isLikeFirstLine = (line: Span, rule: NameRule): boolean => {
    const { text } = rule(line).rest;
    return isSequence(text) && countNonSpace(text) === countNonSpace(rule(lines[0]).rest.text);
  };
  // PAML's examples end their data with "// end of file".
  return (line) =>
    !/^\s*\/\//.test(line.text) &&
    (isSequence(getSequenceText(line)) || NAME_RULES.some((rule) => isLikeFirstLine(line, rule)));
}

/** For `lines` that fit `header` in no layout, returns the sequences of the most plausible one, for the error message. */
export function findClosestLayout(
  scanner: Scanner,
  lines: readonly Span[],
  header: Dimensions,
): readonly DraftRow[] {
  const isIndented = (line: Span): boolean => getIndent(line) > getIndent(lines[0]);
  const blockHeight = lines.findIndex(
    (line, i) => i > 0 && (isIndented(line) || scanner.isAfterBlankLine(line.offset)),
  );
  const continuationTests: ((draft: DraftRow, line: Span) => boolean)[] = [
    (_, line) => isIndented(line),
    ({ length }) => length < header.siteCount,
    ({ length }, { text }) => length + countNonSpace(text) <= header.siteCount,
  ];
  const parsers = NAME_RULES.flatMap((rule) => [
    ...continuationTests.map((test) => () => parseSequential(lines, rule, MAX_TAXON_COUNT + 1, test)),
    ...[header.taxonCount, Math.max(1, blockHeight)].map(
      (taxonCount) => () => parseInterleaved(lines, rule, { taxonCount, siteCount: Infinity }),
    ),
  ]);
  let best = { score: -1, drafts: [] as readonly DraftRow[] };
  for (const parseLayout of parsers) {
    const { drafts } = parseLayout();
    const score = scoreLayout(drafts, header);
    if (score > best.score) best = { score, drafts };
    if (score >= NEAR_MATCH_SCORE) break;
  }
  return best.drafts;
}

/** Scores a layout: 1 each if `drafts` match `taxonCount` and `siteCount`, and up to 3 for equal lengths. */
function scoreLayout(drafts: readonly DraftRow[], { taxonCount, siteCount }: Dimensions): number {
  const modalLength = getModalLength(drafts);
  const modalCount = drafts.filter(({ length }) => length === modalLength).length;
  const isRectangular = modalCount === drafts.length && modalCount > 1 && modalLength > 0;
  const lengthScore = isRectangular ? 3 : modalCount / (drafts.length + 1);
  return lengthScore + Number(drafts.length === taxonCount) + Number(modalLength === siteCount);
}
