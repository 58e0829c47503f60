/** NBRF/PIR: each record is a type and a name, a line of description, and a sequence that ends in "*". */
import type { SourceAlignment } from "../../data/alignment.ts";
import { quoteText } from "../../data/text.ts";
import type { Scanner } from "../scanner.ts";
import { assertTaxonLimit } from "./alignment-builder.ts";
import { buildAlignmentFromHeaders } from "./fasta.ts";
import { SequenceRow } from "./sequence-row.ts";

const TYPE = "(?:P1|F1|D[LC1]|R[LC]|N[13]|XX);";
const RECORD_START = new RegExp(`>${TYPE}`, "y");
const UNTYPED_HEADER = new RegExp(`[\\r\\n]>(?!${TYPE})`);
const TERMINATED_RECORD = />[^\r\n]*[\r\n][^>*]*\*/y;
/** Matches a comment or reference line, such as Modeller's `C;`. */
const COMMENT = /[A-Z];[^\r\n]*\s*/y;
const LINE_END = /\r\n?|\n/y;
const SEQUENCE_TEXT = /[^>*]*/y;
const SEQUENCE_LINE = /^(?:[A-Z.-]{30}[A-Z.-]*|[A-Z.-]+\*)$/;
/** Matches a description after a blank line: a line with lower-case letters, followed by an upper-case line. */
const DISPLACED_DESCRIPTION = /(?=[^\r\na-z*]*[a-z])[^\r\n*]*(?=[\r\n]\s*[A-Z.-][A-Z.* \t-]*(?![^\r\n]))/y;
const RECORD_END = /\s*(?:>|[A-Z];|$)/y;

/** Returns whether `scanner` is at PIR text, and if so advances it to the first record. */
export function skipToPirRecord(scanner: Scanner): boolean {
  const start = scanner.offset;
  while (scanner.take(COMMENT));
  // A FASTA name may also start with "P1;", but then other names have no type and no "*" ends a record.
  const isPir =
    scanner.matches(RECORD_START) &&
    (scanner.matches(TERMINATED_RECORD) || !UNTYPED_HEADER.test(scanner.text));
  if (!isPir) scanner.offset = start;
  return isPir;
}

/** Reads the PIR records from the cursor of `scanner` to the end of the file. */
export function readPir(scanner: Scanner): SourceAlignment {
  const rows: SequenceRow[] = [];
  while (!scanner.isAtEnd) {
    const { offset } = scanner;
    if (!scanner.take(RECORD_START))
      throw scanner.createError("A PIR record has no type.", 'Start each with ">P1;", or ">DL;" for DNA.');
    const row = new SequenceRow(scanner, scanner.takeRestOfLine().trim(), offset);
    assertTaxonLimit(scanner, rows.push(row), "at least ");
    skipDescription(scanner, row);
    takeSequence(scanner, row);
    scanner.skipSpace();
    while (scanner.take(COMMENT));
  }
  return buildAlignmentFromHeaders(scanner, rows);
}

function skipDescription(scanner: Scanner, { name, offset }: SequenceRow): void {
  scanner.take(LINE_END);
  const description = scanner.takeRestOfLine().trim();
  if (SEQUENCE_LINE.test(description)) {
    const problem = `The PIR record ${quoteText(name)} has sequence where its description belongs.`;
    throw scanner.createError(problem, "Put a description, or an empty line, under each name.", offset);
  }
  if (description) return;
  scanner.skipSpace();
  scanner.take(DISPLACED_DESCRIPTION);
}

/** Appends a record's sequence to `row`. The last "*" terminates the sequence, and any other is a stop codon. */
function takeSequence(scanner: Scanner, row: SequenceRow): void {
  for (;;) {
    row.append({ offset: scanner.offset, text: scanner.take(SEQUENCE_TEXT) });
    if (scanner.nextCharacter !== "*") {
      const problem = `The PIR sequence ${quoteText(row.name)} does not end with "*".`;
      const hint = 'Check for truncation. If it is FASTA, remove the type, such as "P1;", from the names.';
      throw scanner.createError(problem, hint, row.offset);
    }
    const offset = scanner.offset++;
    if (scanner.matches(RECORD_END)) return;
    row.append({ offset, text: "*" });
  }
}
