/** Selects one alignment file for each gene, skipping other programs' output and copies of the same data. */
import { basename, dirname, join } from "node:path";
import { files } from "#files";
import { isDna } from "../data/partition.ts";
import { formatCount, formatInteger, formatQuotedList, quoteText } from "../data/text.ts";
import { InputError } from "../input-error.ts";
import { type AlignmentFile, readAlignment } from "../io/read.ts";
import { classifyFile, getOwnerGene, getUncompressedName, getUntrimmedName } from "./file-names.ts";
import { InputFiles } from "./input-files.ts";

interface SkippedFile {
  path: string;
  /** The reason category. The warning about skipped files names one file of each kind. */
  kind: string;
  reason?: string;
}

interface FileContent {
  path: string;
  /** The parsed alignment. Absent if the file is not a valid alignment. */
  alignment?: AlignmentFile;
  /** The file's sequences, with gaps and unknown characters removed. */
  ungapped: string[];
}

/** Removes the files that are not separate datasets from a command's paths, and warns of them once. */
export class AlignmentFileFilter {
  readonly #prefersDna: boolean;
  #skipped: SkippedFile[] = [];

  /** `prefersDna` selects between a gene's DNA and protein files. */
  constructor(prefersDna: boolean) {
    this.#prefersDna = prefersDna;
  }

  #remove(paths: readonly string[], skipped: readonly SkippedFile[]): string[] {
    this.#skipped = this.#skipped.concat(skipped);
    const skippedPaths = new Set(skipped.map(({ path }) => path));
    return paths.filter((path) => !skippedPaths.has(path));
  }

  /** Filters one directory's `allPaths`. An unrecognised file is kept, so that a malformed alignment gives an error. */
  async filterDirectory(allPaths: readonly string[]): Promise<string[]> {
    let paths = this.#remove(allPaths, findAuxiliaryFiles(allPaths, true));
    paths = this.#remove(paths, await findRenamedCopies(paths));
    const duplicates: SkippedFile[] = [];
    for (const group of findMultiFileGenes(paths))
      duplicates.push(...(await findDuplicates(group, this.#prefersDna)));
    paths = this.#remove(paths, duplicates);
    const trimmedNames = new Set(paths.map(getUntrimmedName));
    const untrimmed = paths.filter((path) => trimmedNames.has(getUncompressedName(path)));
    const skipped = untrimmed.map((path) => ({
      path,
      kind: "untrimmed",
      reason: "its Gblocks output is used",
    }));
    return this.#remove(paths, skipped);
  }

  /** Filters command-line `paths`, removing only auxiliary files of a gene whose alignment is also in `paths`. */
  filterOperands(paths: readonly string[]): string[] {
    return this.#remove(paths, findAuxiliaryFiles(paths, false));
  }

  /** Warns of the skipped files, and of `keptPaths` that are named after the same gene. */
  emitWarnings(keptPaths: readonly string[]): void {
    const examples = [...Map.groupBy(this.#skipped, ({ kind }) => kind).values()].map((group) => {
      const [{ path, reason }] = group;
      const others = group.length > 1 ? ` and ${formatInteger(group.length - 1)} like it` : "";
      return `${quoteFileName(path)}${reason ? ` (${reason})` : ""}${others}`;
    });
    const subject = formatCount(this.#skipped.length, "auxiliary or duplicate file");
    if (examples.length > 0) files.warn(`Skipped ${subject}: ${examples.join(", ")}.`);
    const groups = findMultiFileGenes(keptPaths).map((paths) => paths.map(quoteFileName).join(" and "));
    const problem = `These are named as one gene, but each counts as a dataset: ${formatQuotedList(groups, String)}.`;
    if (groups.length > 0) files.warn(`${problem} To count a gene once, give only one of its files.`);
  }
}

const quoteFileName = (path: string): string => quoteText(basename(path));
const getGeneKey = (path: string): string => join(dirname(path), getOwnerGene(path));
const findMultiFileGenes = (paths: readonly string[]): string[][] =>
  [...Map.groupBy(paths, getGeneKey).values()].filter((group) => group.length > 1);

/** Returns the auxiliary files in `paths` whose gene has an alignment there or, if `isWholeDirectory`, any of them. */
function findAuxiliaryFiles(paths: readonly string[], isWholeDirectory: boolean): SkippedFile[] {
  const geneKeys = new Set(paths.filter((path) => !classifyFile(path)).map(getGeneKey));
  return paths.flatMap((path) => {
    const { role, kind } = classifyFile(path) ?? {};
    // An original alignment may also be named `.reduced.phy`, so `findRenamedCopies` checks its content.
    if (!kind || kind.toLowerCase() === ".reduced.phy") return [];
    const isSkipped = (isWholeDirectory && role !== "reduced copy") || geneKeys.has(getGeneKey(path));
    return isSkipped ? { path, kind } : [];
  });
}

const removeGaps = (sequence: string): string => sequence.toUpperCase().replace(/[^A-WYZ]/g, "");

/** Reads the sequences at `path`. Ignores an `InputError`, which is reported when the file is analysed. */
async function readContent(path: string): Promise<FileContent> {
  const content: FileContent = { path, ungapped: [] };
  if (!files.getStats(path)?.isFile()) return content;
  try {
    await new InputFiles(false).read(path, (text, file) => {
      // `readAlignment` throws for unaligned FASTA, in which case this value is kept.
      content.ungapped = text.split(/^>.*/m).slice(1).map(removeGaps);
      content.alignment = readAlignment(text, file);
      content.ungapped = content.alignment.sequences.map(removeGaps);
    });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
  return content;
}

/** Returns the reduced copies in `paths` whose sequences all occur in one original alignment in `paths`. */
async function findRenamedCopies(paths: readonly string[]): Promise<SkippedFile[]> {
  const { copies = [], originals = [] } = Object.groupBy(paths, (path) =>
    classifyFile(path) ? "copies" : "originals",
  );
  if (originals.length === 0) return [];
  const unmatched = new Set<FileContent>();
  for (const path of copies) unmatched.add(await readContent(path));
  const skipped: SkippedFile[] = [];
  for (const path of originals) {
    if (unmatched.size === 0) break;
    const sequences = new Set((await readContent(path)).ungapped);
    for (const copy of unmatched) {
      if (!copy.alignment || !copy.ungapped.every((sequence) => sequences.has(sequence))) continue;
      skipped.push({ path: copy.path, kind: "renamed copy" });
      unmatched.delete(copy);
    }
  }
  return skipped;
}

/**
 * Returns the redundant files among the `paths` of one gene. Among equivalent files the priority is: the input of
 * Gblocks (which its output later replaces), then the file with most trees, then the longest sequence names.
 */
async function findDuplicates(paths: readonly string[], prefersDna: boolean): Promise<SkippedFile[]> {
  const contents: FileContent[] = [];
  for (const path of paths) contents.push(await readContent(path));
  const rankings: ((content: FileContent) => number)[] = [
    ({ path }) => Number(paths.map(getUntrimmedName).includes(getUncompressedName(path))),
    ({ alignment }) => alignment?.trees.length ?? 0,
    ({ alignment }) => alignment?.names.join("").length ?? 0,
  ];
  const remaining = new Set(
    contents.sort((a, b) => rankings.map((rank) => rank(b) - rank(a)).find(Boolean) ?? 0),
  );
  const skipped: SkippedFile[] = [];
  for (const candidate of contents.toReversed()) {
    for (const kept of remaining) {
      const relation = kept !== candidate && describeRedundancy(candidate, kept, prefersDna);
      if (!relation) continue;
      skipped.push({
        path: candidate.path,
        kind: relation,
        reason: `${relation} ${quoteFileName(kept.path)}`,
      });
      remaining.delete(candidate);
      break;
    }
  }
  return skipped;
}

const isPermutation = (first: readonly string[], second: readonly string[]): boolean =>
  first.toSorted().join() === second.toSorted().join();

/** Returns the relation of `candidate` to `kept`, such as "the same as", if that makes `candidate` redundant. */
function describeRedundancy(candidate: FileContent, kept: FileContent, prefersDna: boolean): string | false {
  if (!kept.alignment) return false;
  if (!candidate.alignment)
    return isPermutation(candidate.ungapped, kept.ungapped) && "the unaligned form of";
  if (isPermutation(candidate.alignment.sequences, kept.alignment.sequences)) return "the same as";
  const isOtherType = isDna(kept.alignment) === prefersDna && isDna(candidate.alignment) !== prefersDna;
  return isOtherType && (prefersDna ? "the protein of" : "the DNA of");
}
