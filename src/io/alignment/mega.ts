/** MEGA's sequence format. */
import { type SourceAlignment, withWarnings } from "../../data/alignment.ts";
import { quoteText } from "../../data/text.ts";
import type { Scanner } from "../scanner.ts";
import {
  assertDimensions,
  assertSequenceType,
  buildAlignment,
  createGeneWarnings,
  createMultipleAlignmentsError,
  findNonStandardCode,
  InterleavedRows,
} from "./alignment-builder.ts";
import { createSymbolReplacer, getDeclaredSymbols, type SequenceRow } from "./sequence-row.ts";

/** Matches MEGA's header, but not a "#mega" comment that starts a FASTA file. */
export const MEGA_HEADER = /#mega(?=\s)(?![^\r\n]{0,80}\s*>)/iy;
/** Matches a title with no "!" and no ";", as the first versions of MEGA wrote it. */
const BARE_TITLE = /title\b[^\r\n]*/iy;
const STATEMENT = /![^;]*/y;
const NAME = /#[^\s["]*(?:"[^"\r\n]*"[^\s["]*)?/y;
const SEQUENCE_TEXT = /[^\r\n["]*/y;
/** Matches an annotation in a sequence name: a comment in quotes, or a group and other attributes in braces. */
const NAME_ANNOTATION = /_?"[^"]*"|_?\{[^{}]*\}$/g;
const SETTING = /\b(\w+) ?= ?(\S+)/g;
const SYNONYMS = new Map(Object.entries({ indel: "gap", identical: "matchchar", ntaxa: "nseqs" }));
const TEXT_STATEMENTS = ["title", "description", "label"];
const SETTING_STATEMENTS = ["format", "gene", "domain", "property", "codonstart"];

/** Reads a sequential or interleaved MEGA alignment from `scanner`, which is at its header. */
export function readMega(scanner: Scanner): SourceAlignment {
  scanner.take(MEGA_HEADER);
  const settings = new Map<string, string>();
  const genes = new Set<string | undefined>();
  const blocks = new InterleavedRows(scanner);
  let replaceSymbols = createSymbolReplacer(new Map());
  let row: SequenceRow | undefined;
  while (scanner.seekToken()) {
    const { offset, nextCharacter } = scanner;
    if (scanner.matches(MEGA_HEADER))
      throw createMultipleAlignmentsError(scanner, scanner.text.match(/#mega\s/gi)?.length ?? 2);
    if (nextCharacter === "!") {
      takeStatement(scanner, settings);
      replaceSymbols = createSymbolReplacer(getDeclaredSymbols(settings));
      if (settings.has("gene")) genes.add(settings.get("gene"));
    } else if (nextCharacter === "#")
      row = blocks.getRow(scanner.take(NAME).slice(1).replace(NAME_ANNOTATION, ""), offset);
    // Double quotes enclose a comment.
    else if (nextCharacter === '"') scanner.takeQuoted();
    else if (row) row.append({ offset, text: replaceSymbols(scanner.take(SEQUENCE_TEXT)) });
    else if (!scanner.take(BARE_TITLE))
      throw scanner.createError(
        "Text precedes the first name.",
        'Start names with "#", statements with "!".',
      );
  }

  const rows = blocks.getRows();
  const dots = settings.has("matchchar") ? "match" : "match unless in first row";
  const alignment = withWarnings(buildAlignment(scanner, rows, dots), createGeneWarnings(genes.size));
  const taxonCount = Number(settings.get("nseqs")) || rows.length;
  const siteCount = Number(settings.get("nsites")) || rows[0].length;
  assertDimensions(scanner, { taxonCount, siteCount }, rows);
  return { ...alignment, ...findNonStandardCode([settings.get("codetable")]) };
}

/** Consumes the "!" statement at the cursor, and adds to `settings`. Throws for a setting that is not supported. */
function takeStatement(scanner: Scanner, settings: Map<string, string>): void {
  const { offset } = scanner;
  const text = scanner.take(STATEMENT);
  const keyword = (/^!\s*(\w*)/.exec(text)?.[1] ?? "").toLowerCase();
  const subject = `The MEGA statement ${quoteText(`!${keyword}`)}`;
  if (![...TEXT_STATEMENTS, ...SETTING_STATEMENTS].includes(keyword))
    throw scanner.createError(`${subject} is not known.`, "Correct it, or remove it.", offset);
  if (scanner.isAtEnd || /[\r\n][ \t]*[!#]/.test(text))
    throw scanner.createError(`${subject} does not end with ";".`, "Add it.", offset);
  scanner.offset++;
  if (TEXT_STATEMENTS.includes(keyword)) return;

  for (const [setting, rawKey, value] of text.replace(/\s+/g, " ").matchAll(SETTING)) {
    const key = rawKey.toLowerCase();
    settings.set(SYNONYMS.get(key) ?? key, value);
    if (key === "datatype") assertSequenceType(scanner, value, offset);
    if (key === "codonstart" ? value !== "1" : key === "property" && /^(?:noncoding|intron)$/i.test(value)) {
      const hint = "Export only the coding sites, from a first codon position.";
      throw scanner.createError(`${quoteText(setting)} marks sites that are not whole codons.`, hint, offset);
    }
  }
}
