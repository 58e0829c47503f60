/** Clustal, Stockholm and MSF: interleaved blocks in which every line starts with a sequence's name. */
import { type SourceAlignment, withWarnings } from "../../data/alignment.ts";
import { formatCount, formatQuotedList, quoteText } from "../../data/text.ts";
import { type Scanner, TRUNCATED_HINT } from "../scanner.ts";
import {
  assertCellLimit,
  assertTaxonLimit,
  assertValidNames,
  buildAlignment,
  createMultipleAlignmentsError,
  InterleavedRows,
} from "./alignment-builder.ts";
import { SequenceRow, splitName, stripPosition } from "./sequence-row.ts";

/** Matches Clustal's header, and those of the other aligners that write its format. */
export const CLUSTAL_HEADER = /CLUSTAL|(?:MUSCLE|PROBCONS|MSAPROBS|Kalign)\b[^\r\n]{0,80}alignment/iy;
const CLUSTAL_HEADER_LINE = /^CLUSTAL\b.{0,80}alignment/i;
const CONSERVATION_LINE = /^[\s*:.]*$/;

/** Reads a Clustal alignment from `scanner`, which is at its header. */
export function readClustal(scanner: Scanner): SourceAlignment {
  scanner.takeRestOfLine();
  const blocks = new InterleavedRows(scanner);
  let alignmentCount = 1;
  for (let line = scanner.takeLine(); line; line = scanner.takeLine()) {
    if (CLUSTAL_HEADER_LINE.test(line.text)) alignmentCount++;
    if (alignmentCount > 1 || CONSERVATION_LINE.test(line.text)) continue;
    const { name, rest } = splitName(line);
    blocks.getRow(name, line.offset).append(stripPosition(rest));
  }
  if (alignmentCount > 1) throw createMultipleAlignmentsError(scanner, alignmentCount);
  return buildAlignment(scanner, blocks.getRows(), "either");
}

export const STOCKHOLM_HEADER = /# ?STOCKHOLM/iy;

/** Reads the sequences of a Stockholm alignment from `scanner`, skipping its annotation. */
export function readStockholm(scanner: Scanner): SourceAlignment {
  const blocks = new InterleavedRows(scanner);
  let alignmentCount = 1;
  let isClosed = false;
  for (let line = scanner.takeLine(); line; line = scanner.takeLine()) {
    const { name, rest } = splitName(line);
    if (name.startsWith("#")) continue;
    if (isClosed) alignmentCount++;
    isClosed = name === "//";
    if (!isClosed && alignmentCount === 1) blocks.getRow(name, line.offset).append(rest);
  }
  if (alignmentCount > 1) throw createMultipleAlignmentsError(scanner, alignmentCount);
  if (!isClosed) throw scanner.createError('The alignment does not end with "//".', TRUNCATED_HINT);
  return buildAlignment(scanner, blocks.getRows(), "gap");
}

/** Matches the header line of MSF, which free text may precede, and captures the site count. */
export const MSF_HEADER = /\bMSF: {0,20}(\d+)\s[^\r\n]{0,200}\.\./;
/** Matches a sequence's entry in the list of names. GCG excludes a sequence whose entry starts with "!". */
const MSF_ENTRY = /^(!\s*)?Name:\s*(\S+)\s(?:.*?\bLen:\s*(\d+))?/i;
const RULER_LINE = /^[\d\s]*$/;

interface MsfEntry {
  readonly row: SequenceRow;
  readonly declaredLength: number;
  readonly isExcluded: boolean;
}

/** Reads GCG's MSF from `scanner`: a list of names and lengths, "//", and interleaved blocks. */
export function readMsf(scanner: Scanner): SourceAlignment {
  const { siteCount, entries } = takeMsfEntries(scanner);
  const allRows = entries.map(({ row }) => row);
  const rowsByName = new Map(allRows.map((row) => [row.name, row]));
  // A duplicate name would otherwise be reported as a wrong length.
  if (rowsByName.size < entries.length) assertValidNames(scanner, allRows);
  takeMsfBlocks(scanner, rowsByName);
  for (const { row, declaredLength, isExcluded } of entries) {
    if (isExcluded || row.length === declaredLength || row.length === siteCount) continue;
    const problem = `Sequence ${quoteText(row.name)} has length ${row.length}, but the header says ${declaredLength}.`;
    throw scanner.createError(problem, TRUNCATED_HINT, row.offset);
  }

  const rows = allRows.filter((_, i) => !entries[i].isExcluded);
  const excludedNames = entries.filter(({ isExcluded }) => isExcluded).map(({ row }) => row.name);
  const maxLength = rows.reduce((max, { length }) => Math.max(max, length), 0);
  const shortRows = maxLength === siteCount ? rows.filter(({ length }) => length < siteCount) : [];
  assertCellLimit(scanner, rows.length * maxLength);
  for (const row of shortRows) row.append({ text: "-".repeat(siteCount - row.length), offset: row.offset });
  const warnings: string[] = [];
  if (excludedNames.length > 0)
    warnings.push(`Excluded the sequences marked "!": ${formatQuotedList(excludedNames)}.`);
  if (shortRows.length > 0)
    warnings.push(`Padded ${formatCount(shortRows.length, "shorter sequence")} with trailing gaps.`);
  return withWarnings(buildAlignment(scanner, rows, "gap"), warnings);
}

function takeMsfEntries(scanner: Scanner): { siteCount: number; entries: MsfEntry[] } {
  const entries: MsfEntry[] = [];
  let header = scanner.takeLine();
  while (header && !MSF_HEADER.test(header.text)) header = scanner.takeLine();
  const siteCount = Number(header?.text.match(MSF_HEADER)?.[1]);
  for (let line = scanner.takeLine(); line; line = scanner.takeLine()) {
    const text = line.text.trim();
    if (text.startsWith("//")) return { siteCount, entries };
    const [, mark, name, length = siteCount] = MSF_ENTRY.exec(`${text} `) ?? [];
    if (!name) continue;
    const row = new SequenceRow(scanner, name, line.offset);
    entries.push({ row, declaredLength: Number(length), isExcluded: Boolean(mark) });
    assertTaxonLimit(scanner, entries.length, "at least ");
  }
  throw scanner.createError('The list of names does not end with "//".', TRUNCATED_HINT);
}

function takeMsfBlocks(scanner: Scanner, rowsByName: ReadonlyMap<string, SequenceRow>): void {
  for (let line = scanner.takeLine(); line; line = scanner.takeLine()) {
    if (RULER_LINE.test(line.text)) continue;
    const { name, rest } = splitName(line);
    const { text, offset } = stripPosition(rest);
    const row = rowsByName.get(name);
    if (row) row.append({ text: text.replaceAll("~", "-"), offset });
    else if (name !== "//") {
      const laterHeaders = scanner.text.slice(line.offset).match(new RegExp(MSF_HEADER, "g"));
      if (laterHeaders) throw createMultipleAlignmentsError(scanner, 1 + laterHeaders.length);
      const problem = `${quoteText(name)} is not in the list of names.`;
      throw scanner.createError(problem, 'Give it a "Name:" line.', line.offset);
    }
  }
}
