/** The MATRIX command of a NEXUS DATA or CHARACTERS block. */
import { type SourceAlignment, withWarnings } from "../../data/alignment.ts";
import { AMINO_ACIDS } from "../../data/amino-acids.ts";
import { getAmbiguousResidue } from "../../data/coding-dna.ts";
import { getAmbiguityCode } from "../../data/genetic-code.ts";
import { formatQuotedList, quoteText } from "../../data/text.ts";
import {
  assertDimensions,
  assertTaxonLimit,
  buildAlignment,
  InterleavedRows,
  NUCLEOTIDE_TYPE,
} from "../alignment/alignment-builder.ts";
import {
  countNonSpace,
  createSymbolReplacer,
  getDeclaredSymbols,
  SequenceRow,
} from "../alignment/sequence-row.ts";
import { type Scanner, type Span, TRUNCATED_HINT } from "../scanner.ts";
import { createTaxonResolver } from "./nexus-commands.ts";

type Settings = ReadonlyMap<string, string>;

const NAME = /[^\s;[]+/y;
const UP_TO_LINE_END = /[^\r\n;[({]*/y;
const UP_TO_SPACE = /[^\s;[({]*/y;
const STATE_SET = /[({][A-Za-z, ]{1,60}[)}]/y;
const EQUATION = /([!-~]) ?= ?(?:[({]([^(){}=]+)[)}]|([!-~])(?![^ ]))/g;
/** Settings that change the syntax of a cell, each with the only supported value: one character per cell. */
const CELL_SETTINGS = { tokens: "no", items: "states", statesformat: "statespresent" };
// biome-ignore format: a table
const KNOWN_SETTINGS = new Set([
  "ntax", "nchar", "newtaxa", "datatype", "respectcase", "missing", "gap", "symbols", "equate", "matchchar",
  "labels", "nolabels", "transpose", "interleave", "interleaved", "notokens", ...Object.keys(CELL_SETTINGS),
]);

/** Consumes a MATRIX command, given the DIMENSIONS and FORMAT `settings` and the TAXLABELS `labels` before it. */
export function takeMatrix(scanner: Scanner, settings: Settings, labels: readonly string[]): SourceAlignment {
  assertSupportedFormat(scanner, settings);
  const siteCount = Number(settings.get("nchar"));
  const taxonCount = settings.has("ntax") ? Number(settings.get("ntax")) : undefined;
  if (!Number.isInteger(siteCount) || Number.isNaN(taxonCount))
    throw scanner.createError("The matrix has no dimensions.", 'Put "DIMENSIONS NTAX=… NCHAR=…;" before it.');
  assertTaxonLimit(scanner, taxonCount ?? 0);
  const isEnabled = (key: string): boolean => /^(yes|left)$/i.test(settings.get(key) ?? "");
  const hasNames = !isEnabled("nolabels") && (isEnabled("labels") || !settings.has("labels"));
  const cells = new CellReader(scanner, settings);
  const resolveTaxon = createTaxonResolver(labels);

  const blocks =
    isEnabled("interleave") || isEnabled("interleaved") ? new InterleavedRows(scanner) : undefined;
  const sequentialRows: SequenceRow[] = [];
  for (let index = 0; cells.hasNextCell(); index++) {
    const { offset } = scanner;
    const name = hasNames
      ? resolveTaxon(scanner.takeQuoted() ?? scanner.take(NAME))
      : (labels[index % labels.length] ?? "");
    const row = blocks?.getRow(name, offset) ?? new SequenceRow(scanner, name, offset);
    if (blocks) for (const span of cells.takeSpans()) row.append(span);
    else {
      assertTaxonLimit(scanner, sequentialRows.push(row), "at least ");
      cells.takeSequence(row, siteCount);
    }
  }
  scanner.offset++;

  const rows = blocks?.getRows() ?? sequentialRows;
  // `buildAlignment` reports a duplicate name, which explains any mismatch.
  if (new Set(rows.map(({ name }) => name)).size === rows.length)
    assertDimensions(scanner, { taxonCount: taxonCount ?? rows.length, siteCount }, rows);
  const unknownKeys = [...settings.keys()].filter((key) => /^[a-z]{2}/.test(key) && !KNOWN_SETTINGS.has(key));
  return withWarnings(
    buildAlignment(scanner, rows, settings.has("matchchar") ? "match" : "match unless in first row"),
    unknownKeys.length > 0
      ? [`Skipped settings that NEXUS does not define: ${formatQuotedList(unknownKeys)}.`]
      : [],
  );
}

function assertSupportedFormat(scanner: Scanner, settings: Settings): void {
  const type = settings.get("datatype") ?? "";
  if (/^mixed/i.test(type)) {
    const typeCount = [type, ...settings.keys()].filter((token) => /[a-z]:/i.test(token)).length;
    const problem = `The matrix has mixed data types${typeCount > 1 ? ` (${typeCount} parts)` : ""}.`;
    throw scanner.createError(problem, "Export the protein or the coding DNA to a separate file.");
  }
  for (const [key, supportedValue] of Object.entries(CELL_SETTINGS)) {
    if ((settings.get(key) ?? supportedValue).replace(/[()]/g, "").toLowerCase() === supportedValue) continue;
    const problem = `The matrix uses ${key.toUpperCase()}, which is not supported.`;
    throw scanner.createError(problem, "Export it with one character in each cell.");
  }
  if (/^yes$/i.test(settings.get("transpose") ?? ""))
    throw scanner.createError("The matrix is transposed.", "Export it with one row for each taxon.");
}

/** Reads a matrix's cells, skipping comments and converting declared symbols and state sets to IUPAC codes. */
class CellReader {
  private readonly scanner: Scanner;
  private readonly replaceSymbols: (text: string) => string;
  private readonly encodeSet: (states: readonly string[]) => string;
  private spanPattern = UP_TO_LINE_END;

  constructor(scanner: Scanner, settings: Settings) {
    this.scanner = scanner;
    const isDna = NUCLEOTIDE_TYPE.test(settings.get("datatype") ?? "");
    this.encodeSet = isDna ? getAmbiguityCode : getAmbiguousResidue;
    const symbols = getDeclaredSymbols(settings);
    this.addEquations(symbols, settings.get("equate") ?? "", isDna ? "ACGTU" : AMINO_ACIDS);
    this.replaceSymbols = createSymbolReplacer(symbols);
  }

  /** Adds the EQUATE text `equate` to `symbols`, in both letter cases unless the other is defined or in `states`. */
  private addEquations(symbols: Map<string, string>, equate: string, states: string): void {
    const text = equate.replace(/\s+/g, " ");
    const unparsed = text.replace(EQUATION, "").trim();
    if (unparsed) {
      const problem = `EQUATE has ${quoteText(unparsed)}, which is not a symbol and its meaning.`;
      throw this.scanner.createError(problem, 'Write it as EQUATE="B={DN} Z={EQ}".');
    }
    for (const [, symbol, set, definition = set] of text.matchAll(EQUATION)) {
      const members = Array.from(
        definition.replace(/[ ,]/g, ""),
        (state) => symbols.get(state) ?? state.toUpperCase(),
      );
      const code = members.length === 1 ? members[0] : this.encodeSet(members);
      for (const variant of [symbol.toUpperCase(), symbol.toLowerCase()])
        if (!symbols.has(variant) && !states.includes(variant.toUpperCase())) symbols.set(variant, code);
      symbols.set(symbol, code);
    }
  }

  hasNextCell(): boolean {
    if (this.scanner.seekToken()) return this.scanner.nextCharacter !== ";";
    throw this.scanner.createError('The matrix does not end with ";".', TRUNCATED_HINT);
  }

  /** Appends lines to `row` up to `siteCount` characters. An unindented line that overflows starts the next row. */
  takeSequence(row: SequenceRow, siteCount: number): void {
    const { scanner } = this;
    while (row.length < siteCount && this.hasNextCell() && scanner.nextCharacter !== "'") {
      const start = scanner.offset;
      const spans = this.takeSpans();
      const length = spans.reduce((total, { text }) => total + countNonSpace(text), row.length);
      const startsNextRow =
        row.length > 0 && length > siteCount && scanner.getIndent(start) <= scanner.getIndent(row.offset);
      const hasSeveralRows = row.length === 0 && length > 2 * siteCount && this.spanPattern !== UP_TO_SPACE;
      if (startsNextRow || hasSeveralRows) scanner.offset = start;
      else for (const span of spans) row.append(span);
      if (startsNextRow) return;
      if (hasSeveralRows) this.spanPattern = UP_TO_SPACE;
    }
  }

  /** Consumes the cells up to the end of the line or, where one line has several rows, up to white space. */
  takeSpans(): Span[] {
    const { scanner } = this;
    const spans: Span[] = [];
    for (;;) {
      spans.push({ offset: scanner.offset, text: this.replaceSymbols(scanner.take(this.spanPattern)) });
      const { offset, nextCharacter } = scanner;
      if (nextCharacter === "[") scanner.skipComment();
      else if (nextCharacter === "(" || nextCharacter === "{") {
        const set = this.replaceSymbols(scanner.take(STATE_SET)).toUpperCase();
        const states = set.match(/[A-Z?-]/g);
        spans.push({ offset, text: states ? this.encodeSet(states) : nextCharacter });
        scanner.offset = Math.max(scanner.offset, offset + 1);
      } else return spans;
    }
  }
}
