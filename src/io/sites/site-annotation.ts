/** Site labels that are not in a table: sets of columns, a Stockholm file's annotation, or DSSP's output. */
import { countFileColumns, type SourceAlignment } from "../../data/alignment.ts";
import { AMINO_ACIDS } from "../../data/amino-acids.ts";
import type { SiteLabels } from "../../data/dataset.ts";
import { mapColumnsToPartitions } from "../../data/partition.ts";
import { formatCount, formatInteger, formatQuotedList, quoteText } from "../../data/text.ts";
import { formatOptionName, InputError } from "../../input-error.ts";
import { findMaxIndex } from "../../numeric/vectors.ts";
import { EMPTY_INPUT_HINT, LINE_BREAK } from "../scanner.ts";
import { readPartitions } from "./partition-files.ts";
import { readSiteLabels, type SiteLabelOptions } from "./site-label-table.ts";
import { countFileSites, findReference, getSiteWidth } from "./site-numbering.ts";

/** Matches the first line of DSSP's classic output format (Kabsch and Sander 1983). */
export const DSSP_HEADER = /^\s*==== Secondary Structure Definition by the program DSSP/i;
const STOCKHOLM_HEADER = /^\s*# ?STOCKHOLM/i;
const COLUMN_SETS = /^\s*(#NEXUS|begin\s|charset\s)|^[^\t\n#]+=\s*\d+\s*[-,]/im;
/** Matches a Stockholm annotation line: `#=GC tag text` for the alignment, or `#=GR sequence tag text`. */
const STOCKHOLM_ANNOTATION = /^#=G(?:C[ \t]+(\S+)|R[ \t]+(\S+)[ \t]+(\S+))[ \t]+(\S+)[ \t\r]*$/gm;

/** Reads a label for each site of `alignment` from `text`. Returns undefined for any other format, such as a table. */
export function readAnnotation(
  text: string,
  alignment: SourceAlignment,
  options: SiteLabelOptions = {},
): SiteLabels | undefined {
  if (STOCKHOLM_HEADER.test(text)) return readStockholmLabels(text, alignment, options);
  if (DSSP_HEADER.test(text)) return readDsspLabels(text, alignment, options);
  return COLUMN_SETS.test(text) ? readSetLabels(text, alignment, options) : undefined;
}

function readSetLabels(text: string, alignment: SourceAlignment, options: SiteLabelOptions): SiteLabels {
  const { file } = options;
  const unusedOption = (["column", "reference"] as const).find((key) => options[key] !== undefined);
  if (unusedOption) {
    const problem = `The file contains sets of columns, so ${formatOptionName(unusedOption)} has no effect.`;
    throw new InputError("option", problem, "Omit it.", { file });
  }
  const sets = readPartitions(text, file);
  const setIndexes = mapColumnsToPartitions(countFileColumns(alignment), sets);
  const width = getSiteWidth(alignment);
  const labels = Array.from({ length: countFileSites(alignment) }, (_, site) => {
    const indexes = setIndexes.subarray(site * width, (site + 1) * width);
    return indexes.every((index) => index === indexes[0]) ? (sets[indexes[0]]?.name ?? null) : null;
  });
  return { labels, file };
}

function readStockholmLabels(
  text: string,
  alignment: SourceAlignment,
  options: SiteLabelOptions,
): SiteLabels {
  const { tag, codes } = selectAnnotation(text, options);
  const [width, siteCount] = [getSiteWidth(alignment), countFileSites(alignment)];
  if (codes.length !== siteCount * width) {
    const problem = `The line ${quoteText(tag)} has ${formatCount(codes.length, "character")}, but the alignment has ${formatInteger(siteCount * width)} columns.`;
    throw new InputError("data", problem, "Give the file that the alignment is from.", options);
  }
  const siteCodes = Array.from({ length: siteCount }, (_, site) =>
    codes[site * width].replace(/[-._~X?]/, ""),
  );
  // Digit codes, such as Pfam's surface accessibility from 0 to 9, are parsed as numbers.
  const parseCode = siteCodes.every((code) => /^\d?$/.test(code)) ? Number : String;
  return { labels: siteCodes.map((code) => (code ? parseCode(code) : null)), name: tag, file: options.file };
}

/** Returns the one annotation in Stockholm `text` that has the tag `column` and is of the sequence `reference`. */
function selectAnnotation(
  text: string,
  { file, column, reference }: SiteLabelOptions,
): Record<"tag" | "codes", string> {
  const annotations = new Map<string, { tag: string; sequence?: string; codes: string }>();
  for (const [, columnTag, sequence, tag = columnTag, block] of text.matchAll(STOCKHOLM_ANNOTATION)) {
    const key = sequence ? `${sequence} ${tag}` : tag;
    if (reference === undefined || sequence === reference)
      annotations.set(key, { tag, sequence, codes: (annotations.get(key)?.codes ?? "") + block });
  }
  const candidates = [...annotations.values()];
  const matches = candidates.filter(({ tag }) => tag.toLowerCase() === (column ?? tag).toLowerCase());
  if (matches.length === 1) return matches[0];
  const [option, choices] =
    new Set(matches.map(({ tag }) => tag)).size === 1
      ? ["reference", matches.flatMap(({ sequence }) => sequence ?? [])]
      : ["column", [...new Set(candidates.map(({ tag }) => tag))]];
  const criteria = [column, reference].flatMap((name) =>
    name === undefined ? [] : ` for ${quoteText(name)}`,
  );
  const problem = `The file has ${formatCount(matches.length, "line")} of annotation${criteria.join(" and")}.`;
  const choiceHint = `Give ${formatOptionName(option)} one of ${formatQuotedList(choices)}.`;
  const hint = choices.length > 0 ? choiceHint : 'Add one, such as "#=GC SS_cons".';
  throw new InputError("data", problem, hint, { file });
}

const DSSP_COLUMN_HEADER = /^ {2}# {2}RESIDUE AA STRUCTURE/;
/** Headings for DSSP data. `structure` has 3 states, `dssp` all; `acc` is in Å², and `rsa` is relative to its maximum. */
const DSSP_HEADINGS = ["residue", "aa", "structure", "dssp", "acc", "rsa"];
const THREE_STATES: Readonly<Record<string, string>> = { H: "H", G: "H", I: "H", E: "E", B: "E" };
/** Each amino acid's theoretical maximum accessible surface area in Å², in `AMINO_ACIDS` order (Tien et al. 2013). */
// biome-ignore format: a table
const MAX_ACCESSIBILITY = [129, 274, 195, 193, 167, 225, 223, 104, 224, 197, 201, 236, 224, 240, 159, 155, 172, 285, 263, 174];
/** The length of the k-mers by which a DSSP chain is compared with the reference sequence. */
const KMER_LENGTH = 4;

interface DsspResidue {
  readonly lineIndex: number;
  readonly chain: string;
  /** The residue number in the structure, with any insertion code. */
  readonly number: string;
  readonly aminoAcid: string;
  /** The residue's `structure`, `dssp`, `acc` and `rsa` values. */
  readonly cells: readonly string[];
}

/** Reads site labels from DSSP `text`, via a table of the best-matching chain that preserves line numbers. */
function readDsspLabels(text: string, alignment: SourceAlignment, options: SiteLabelOptions): SiteLabels {
  const { file, reference, column = "structure" } = options;
  if (reference === undefined) {
    const hint = `Name the structure's sequence with ${formatOptionName("reference")}.`;
    throw new InputError("data", "DSSP output numbers the residues of one sequence.", hint, { file });
  }
  if (getSiteWidth(alignment) > 1) {
    const problem = "DSSP's residues are matched by their amino acids, and the alignment is DNA.";
    throw new InputError("data", problem, "Give the protein alignment, or a table of codons.", { file });
  }
  const sequence = findReference(alignment, reference, file).replace(/[-~]/g, "");
  const lines = text.split(LINE_BREAK);
  const headerIndex = lines.findIndex((line) => DSSP_COLUMN_HEADER.test(line));
  const residues = lines.flatMap((line, i) =>
    headerIndex >= 0 && i > headerIndex ? parseResidue(line, i, file) : [],
  );
  if (residues.length === 0)
    throw new InputError("format", "The DSSP file lists no residue.", EMPTY_INPUT_HINT, { file });
  const chain = selectChain(residues, sequence);
  // With insertion codes the structure's numbers repeat, so the rows are numbered by line.
  const isNumbered = chain.every(({ number }) => /^-?\d+$/.test(number));
  const table = lines.map((_, index): string[] => (index === headerIndex ? DSSP_HEADINGS : []));
  for (const { lineIndex, number, aminoAcid, cells } of chain) {
    const position = isNumbered ? number : String(lineIndex - chain[0].lineIndex + 1);
    table[lineIndex] = [position, aminoAcid, ...cells];
  }
  return readSiteLabels(table, alignment, { ...options, column });
}

/** Parses the fixed-width fields of `line`. Blank lines and chain breaks, marked "!", give no residue. */
function parseResidue(line: string, lineIndex: number, file?: string): DsspResidue[] {
  if (!line.trim() || line[13] === "!") return [];
  const accessibility = line.slice(34, 38).trimStart();
  if (line.length < 38 || !/^[A-Za-z]$/.test(line[13]) || !/^\d+$/.test(accessibility)) {
    const hint = "Give DSSP's output unedited, since its fields have fixed widths.";
    throw new InputError("format", "The line is not a DSSP residue.", hint, { file, line: lineIndex + 1 });
  }
  // Lower-case letters pair the cysteines of disulphide bridges.
  const aminoAcid = /[a-z]/.test(line[13]) ? "C" : line[13];
  const state = line[16].trim() || "C";
  const maximum = MAX_ACCESSIBILITY[AMINO_ACIDS.indexOf(aminoAcid)];
  const relativeAccessibility = maximum ? String(Number(accessibility) / maximum) : "NA";
  const cells = [THREE_STATES[state] ?? "C", state, accessibility, relativeAccessibility];
  return [{ lineIndex, chain: line[11], number: line.slice(5, 11).trim(), aminoAcid, cells }];
}

/** Returns the chain with most k-mers in common with `reference`; on a tie, as in a homo-oligomer, the first. */
function selectChain(residues: readonly DsspResidue[], reference: string): DsspResidue[] {
  const countMatches = (chain: readonly DsspResidue[]): number => {
    const sequence = chain.map(({ aminoAcid }) => aminoAcid).join("");
    const kmers = chain.slice(KMER_LENGTH - 1).map((_, i) => sequence.slice(i, i + KMER_LENGTH));
    return kmers.filter((kmer) => reference.includes(kmer)).length;
  };
  const chains = Array.from(Map.groupBy(residues, ({ chain }) => chain).values());
  return chains[findMaxIndex(chains.map(countMatches))];
}
