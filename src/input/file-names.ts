/** Paths, and the classification of files by the names that phylogenetics programs give their output. */
import { basename, dirname, extname, isAbsolute, join } from "node:path";
import { files } from "#files";
import { formatQuotedList, quoteText } from "../data/text.ts";
import { InputError } from "../input-error.ts";
import { getFileLabel } from "./input-files.ts";

/** Returns the base name of `path` without any `.gz`. */
export const getUncompressedName = (path: string): string => basename(path).replace(/\.gz$/i, "");

/** Returns the stem of `path`: `Flc2p` for `genes/Flc2p.fasta.gz`. */
export function getFileStem(path: string): string {
  const name = getUncompressedName(getFileLabel(path));
  return name.slice(0, name.length - extname(name).length);
}

/** Returns a name for each of `paths`: its stem if that is unique, and otherwise the path. */
export function getDistinctNames(paths: readonly string[]): string[] {
  const stems = paths.map(getFileStem);
  const stemGroups = Map.groupBy(stems, String);
  return stems.map((stem, i) => (stemGroups.get(stem)?.length === 1 ? stem : getFileLabel(paths[i])));
}

/** Resolves a `path` that is listed in `listFile` against that file's directory. */
export const resolveListedPath = (path: string, listFile: string): string =>
  isAbsolute(path) ? path : join(dirname(listFile), path);

export const isDirectory = (path: string): boolean => files.getStats(path)?.isDirectory() ?? false;

/** Returns the paths of the non-hidden files directly in `directory`, in a locale-independent order. */
export function listFiles(directory: string): string[] {
  const names = files.listDirectory(directory).filter((name) => !name.startsWith("."));
  const paths = names.sort().map((name) => join(directory, name));
  return paths.filter((path) => !isDirectory(path));
}

/** The files in `directory` that are named after one dataset. */
export interface FileMatches {
  directory: string;
  files: readonly string[];
}

/** Returns the one tree or label file among the `matches` for the dataset `name`. Throws unless there is exactly one. */
export function requireSingleFile(matches: FileMatches, name: string, kind: "tree" | "label"): string {
  const { directory, files: paths } = matches;
  if (paths.length === 1) return paths[0];
  const subject =
    paths.length === 0 ? `No ${kind} file has` : `Several files (${formatQuotedList(paths)}) have`;
  const problem = `${subject} the stem ${quoteText(name)}.`;
  const hint = `Give each alignment one ${kind} file with the same stem.`;
  throw new InputError(kind === "tree" ? "tree" : "file", problem, hint, { file: directory });
}

/** A file's content: a best tree, a consensus or support tree, a deduplicated alignment, or other program output. */
type FileRole = "tree" | "summary tree" | "reduced copy" | "auxiliary";

/** Returns a pattern for any of `suffixes`, which are regular expressions separated by spaces. */
const matchSuffix = (suffixes: string): RegExp => new RegExp(`(${suffixes.replaceAll(" ", "|")})$`, "i");
/** Returns a pattern for any of the literal extensions `names`, which are separated by spaces. */
const matchExtension = (names: string): RegExp => matchSuffix(`\\.(${names.replaceAll(".", "\\.")})`);

/** File name patterns and their roles. The first pattern that matches a name applies. */
// biome-ignore format: a table
const ROLE_PATTERNS: readonly (readonly [RegExp, FileRole])[] = [
  // RAxML-NG, then RAxML
  [matchExtension("raxml.bestTree"), "tree"],
  [matchExtension("raxml.support raxml.supportFBP raxml.supportTBE raxml.bestTreeCollapsed"), "summary tree"],
  [matchExtension("raxml.reduced.phy reduced.phy reduced"), "reduced copy"],
  [/\.raxml\.([a-z]+[A-Z][A-Za-z]*|rba|ckp|bootstraps|terrace|reduced\.partition)(\.TMP|\.\d+\.phy)?$/, "auxiliary"],
  [/^RAxML_bestTree\./, "tree"],
  [/^RAxML_(info|log|result|parsimonyTree|randomTree|bootstrap|bipartitions\w*)\./, "auxiliary"],
  // IQ-TREE
  [matchExtension("contree"), "summary tree"],
  [matchExtension("uniqueseq.phy"), "reduced copy"],
  [matchExtension("iqtree ckp model mldist obsdist bionj parstree ufboot boottrees bootaln runtrees treels"), "auxiliary"],
  [matchExtension("splits splits.nex best_scheme best_scheme.nex best_model.nex varsites.phy infsites.phy"), "auxiliary"],
  [matchExtension("sitelh siteprob sitefreq partlh rate mlrate state alninfo rfdist lmap.quartetlh suptree"), "auxiliary"],
  [matchExtension("cf.tree cf.tree.nex cf.stat cf.branch tbe.tree tbe.rawtree tbe.stat"), "auxiliary"],
  // Gblocks
  [matchSuffix("-gb\\.txts? -gbMask -gbPS"), "auxiliary"],
  // OrthoFinder (its species alignment concatenates the gene alignments), then BUSCO
  [matchSuffix("_tree\\.txt _tree_id\\.txt"), "tree"],
  [/^(SpeciesTreeAlignment\.fa|SpeciesTree_\w+\.txt|Log\.txt|Citation\.txt|short_summary.*\.txt)$/, "auxiliary"],
  // Generic names
  [matchExtension("nwk newick nw tre tree trees treefile besttree nhx dnd"), "tree"],
  [matchExtension("md json tsv csv xlsx pdf htm html svg png ps eps log fai sh gff gff3"), "auxiliary"],
  [matchSuffix("README README\\.txt"), "auxiliary"],
];

/** Extensions that alignment formats and programs append to a gene's name. */
const ALIGNMENT_SUFFIX = matchExtension(
  "fa fas fasta fst faa fna ffn afa mfa aln ali msa phy phylip paml nex nexus nxs sto stk clustal clw a2m a3m pir meg msf txt " +
    "fsa seq stockholm sth mega phylip-relaxed phylip-sequential phyi phys " +
    "aa pep prot nt cds aligned mafft muscle prank trim trimmed trimal clipkit raxml bak old orig",
);
/** An editor's backup suffix "~", and alignment suffixes that follow "_" or "-" instead of a dot. */
const OTHER_SUFFIX = matchSuffix("~ [_-](aln|aligned|msa|trimmed)");
const GBLOCKS_SUFFIX = /-gb$/;

/**
 * Classifies `path` by its name, or returns undefined if it may be an alignment. For `g1.fa.treefile`, the `kind` is
 * the matched part, `.treefile`, and the `owner` is the rest, `g1.fa`.
 */
export function classifyFile(path: string): { role: FileRole; kind: string; owner: string } | undefined {
  const name = getUncompressedName(path);
  for (const [pattern, role] of ROLE_PATTERNS) {
    const kind = pattern.exec(name)?.[0];
    if (kind) return { role, kind, owner: name.replace(pattern, "") };
  }
  return undefined;
}

export const isNamedAsTree = (path: string): boolean => classifyFile(path)?.role.endsWith("tree") ?? false;

/** Returns the name of the file that Gblocks trimmed to make `path`, or undefined if it is not Gblocks output. */
export function getUntrimmedName(path: string): string | undefined {
  const name = getUncompressedName(path);
  return GBLOCKS_SUFFIX.test(name) ? name.replace(GBLOCKS_SUFFIX, "") : undefined;
}

/** Returns a file `name` without its alignment suffixes: `g1` for `g1.fa`, `g1.aln.phy` and `g1.fa-gb`. */
export function getGeneName(name: string): string {
  const stripped = name.replace(GBLOCKS_SUFFIX, "").replace(OTHER_SUFFIX, "").replace(ALIGNMENT_SUFFIX, "");
  return stripped === name || stripped === "" ? name : getGeneName(stripped);
}

/** Returns the name of the gene that the alignment, tree or other program output at `path` belongs to. */
export const getOwnerGene = (path: string): string =>
  getGeneName(classifyFile(path)?.owner ?? getUncompressedName(path));
