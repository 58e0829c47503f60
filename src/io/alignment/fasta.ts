/** FASTA, with its variants A2M and A3M. */
import { type Alignment, getFirstWord, type SourceAlignment, withWarnings } from "../../data/alignment.ts";
import { formatCount, formatQuotedList } from "../../data/text.ts";
import { MAX_TAXON_COUNT } from "../limits.ts";
import type { Scanner, Span } from "../scanner.ts";
import { assertTaxonLimit, buildAlignment } from "./alignment-builder.ts";
import { isRagged, SequenceRow } from "./sequence-row.ts";

export const COMMENT_LINE = /[;#][^\r\n]*\s*/y;
const SEQUENCE_TEXT = /[^>;#]*/y;
/** Matches the names of HH-suite's annotation records: secondary structure and accessibility. */
const ANNOTATION_NAME = /^(?:ss|sa|aa)_(?:pred|conf|dssp)$/;
/** Matches A3M's insertions, which are not aligned. */
const INSERTION = /[a-z.]+/g;

interface FastaRecord {
  readonly header: string;
  readonly offset: number;
  readonly spans: Span[];
}

/** Reads FASTA from `scanner`, which is at a ">". It is read as A3M if only removing insertions equalises lengths. */
export function readFasta(scanner: Scanner): SourceAlignment {
  const { records, annotationNames } = takeRecords(scanner);
  const warnings: string[] = [];
  if (annotationNames.size > 0)
    warnings.push(`Skipped A3M's annotation: ${formatQuotedList([...annotationNames])}.`);
  const createRows = (transform: (span: Span) => Span): SequenceRow[] =>
    records.map(
      ({ header, offset, spans }) => new SequenceRow(scanner, header, offset, spans.map(transform)),
    );
  const rows = createRows((span) => span);
  const matchRows = isRagged(rows)
    ? createRows((span) => ({ ...span, text: span.text.replace(INSERTION, "") }))
    : [];
  const isA3m = !isRagged(matchRows) && matchRows.some(({ sequence }) => /[A-Z]/.test(sequence));
  if (isA3m) {
    const insertedCount = rows.reduce((total, { length }, i) => total + length - matchRows[i].length, 0);
    warnings.push(
      `Read as A3M: kept the match columns, and removed ${formatCount(insertedCount, "inserted residue")}.`,
    );
  }
  return withWarnings(buildAlignmentFromHeaders(scanner, isA3m ? matchRows : rows), warnings);
}

/** Returns the offset of the Newick text that follows the last record, as in HyPhy's files, if there is any. */
export function findTrailingTree({ text }: Scanner): number | undefined {
  const treeLine = /[\r\n][ \t]*\(/g;
  treeLine.lastIndex = text.lastIndexOf(">");
  // Without a comma, the parenthesis is an illegal character in a sequence.
  return treeLine.test(text) && text.includes(",", treeLine.lastIndex) ? treeLine.lastIndex - 1 : undefined;
}

/** Builds an alignment from `rows` named by whole headers. Names are cut to their first words if those are unique. */
export function buildAlignmentFromHeaders(scanner: Scanner, rows: readonly SequenceRow[]): SourceAlignment {
  const headers = rows.map(({ name }) => name);
  if (new Set(headers.map(getFirstWord)).size === rows.length)
    for (const row of rows) row.name = getFirstWord(row.name);
  return { ...buildAlignment(scanner, rows, "either"), headers };
}

function takeRecords(scanner: Scanner): { records: FastaRecord[]; annotationNames: Set<string> } {
  const records: FastaRecord[] = [];
  const annotationNames = new Set<string>();
  while (!scanner.isAtEnd) {
    if (records.length === MAX_TAXON_COUNT) {
      const remainingHeaders = scanner.text.slice(scanner.offset).matchAll(/>[^\r\n]*/g);
      const recordCount = remainingHeaders.reduce((count) => count + 1, MAX_TAXON_COUNT);
      assertTaxonLimit(scanner, recordCount);
    }
    const offset = scanner.offset++;
    const header = scanner.takeRestOfLine().trim();
    const spans: Span[] = [];
    if (ANNOTATION_NAME.test(getFirstWord(header))) annotationNames.add(getFirstWord(header));
    else records.push({ header, offset, spans });
    do {
      const start = scanner.offset;
      const text = scanner.take(SEQUENCE_TEXT);
      const endsLine = scanner.isAtEnd || /[\r\n]/.test(text.slice(text.trimEnd().length));
      // A ">", ";" or "#" inside a line is included, so that it is rejected as an illegal character.
      spans.push({ offset: start, text: endsLine ? text : text + scanner.nextCharacter });
      while (scanner.take(COMMENT_LINE));
    } while (!scanner.isAtEnd && scanner.nextCharacter !== ">");
  }
  return { records, annotationNames };
}

/** Formats an alignment as FASTA, with each sequence on one line. */
export function writeFasta({ names, sequences }: Alignment): string {
  return names.map((name, i) => `>${name.replace(/[\r\n]/g, " ")}\n${sequences[i]}\n`).join("");
}
