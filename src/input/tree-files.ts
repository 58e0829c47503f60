/** The files and directories of `-t`: trees that all datasets share, and gene trees. */
import { basename, resolve } from "node:path";
import { matchNames } from "../data/name-matching.ts";
import type { NamedTree, Tree } from "../data/tree.ts";
import { InputError } from "../input-error.ts";
import { readAlignment, readTrees } from "../io/read.ts";
import { nameTrees } from "../runtime/dataset-source.ts";
import type { AlignmentSource } from "./alignment-sources.ts";
import {
  classifyFile,
  type FileMatches,
  getDistinctNames,
  getFileStem,
  getGeneName,
  getOwnerGene,
  getUncompressedName,
  isDirectory,
  listFiles,
  requireSingleFile,
} from "./file-names.ts";
import { getFileLabel, InputFiles } from "./input-files.ts";

/** One `-t` argument's trees for one dataset: already parsed, or in the files that are named after the dataset. */
export type TreeSource = { topologies: NamedTree[] } | FileMatches;

/** Throws if `treeCount`, the number of trees in `file` or in all arguments, exceeds 1. */
export function assertSingleTree(treeCount: number, file?: string): void {
  const hint = "Keep one of them, or use aminofit compare to test them against each other.";
  if (treeCount > 1)
    throw new InputError("tree", `Found ${treeCount} trees where one is needed.`, hint, { file });
}

/** Reads the tree at `path`. Throws if the file has several. */
export async function readOneTree(path: string, inputs: InputFiles): Promise<Tree> {
  const trees = await inputs.read(path, readTrees);
  assertSingleTree(trees.length, getFileLabel(path));
  return trees[0];
}

/** Returns a lookup of gene trees in `directory`. `g.nwk`, `g.fasta.treefile` and `g_tree.txt` all match `g.fasta`. */
function createGeneTreeFinder(directory: string): (source: AlignmentSource) => TreeSource {
  const entries = listFiles(directory).map((file) => ({
    file,
    owner: getFileStem(file),
    ...classifyFile(file),
  }));
  const entriesByOwner = Map.groupBy(entries, ({ owner }) => owner);
  const entriesByGene = Map.groupBy(entries, ({ owner }) => getGeneName(owner));
  return ({ name, path, isPartition }) => {
    const owners = new Set(
      isPartition ? [name] : [getFileStem(path), basename(path), getUncompressedName(path)],
    );
    const exact = [...owners].flatMap((owner) => entriesByOwner.get(owner) ?? []);
    // The tree may have been inferred from the gene in another format, or before trimming.
    const related = entriesByGene.get(isPartition ? getGeneName(name) : getOwnerGene(path)) ?? [];
    // An unclassified file, such as `Flc2p.txt`, has the lowest priority.
    for (const role of ["tree", "summary tree", undefined]) {
      for (const candidates of role ? [exact, related] : [exact]) {
        const matches = candidates.filter(
          (entry) => entry.role === role && resolve(entry.file) !== resolve(path),
        );
        if (matches.length > 0) return { directory, files: matches.map(({ file }) => file) };
      }
    }
    return { directory, files: [] };
  };
}

/** Reads the shared trees in the files among `paths`, and indexes the directories of gene trees. */
export async function openTrees(
  paths: readonly string[],
  inputs: InputFiles,
  allowsSeveral: boolean,
): Promise<{ sharedTrees: NamedTree[]; findTrees: (source: AlignmentSource) => TreeSource[] }> {
  if (!allowsSeveral) assertSingleTree(paths.length);
  const names = getDistinctNames(paths);
  const sharedTrees: NamedTree[][] = [];
  const finders: ((source: AlignmentSource) => TreeSource)[] = [];
  for (const [i, path] of paths.entries()) {
    if (isDirectory(path)) finders.push(createGeneTreeFinder(path));
    else {
      const trees = allowsSeveral ? await inputs.read(path, readTrees) : [await readOneTree(path, inputs)];
      const shared = { topologies: nameTrees(trees, names[i]) };
      sharedTrees.push(shared.topologies);
      finders.push(() => shared);
    }
  }
  return { sharedTrees: sharedTrees.flat(), findTrees: (source) => finders.map((find) => find(source)) };
}

/** Reads the trees of the dataset `name`. With several `sources`, a gene tree is named after its directory. */
export async function readTopologies(
  name: string,
  sources: readonly TreeSource[],
  inputs: InputFiles,
): Promise<NamedTree[]> {
  const topologies: NamedTree[][] = [];
  for (const source of sources) {
    if ("topologies" in source) topologies.push(source.topologies);
    else {
      const path = requireSingleFile(source, name, "tree");
      const treeName = sources.length > 1 ? source.directory : getFileStem(path);
      topologies.push(nameTrees(await inputs.read(path, readTrees), treeName));
    }
  }
  return topologies.flat();
}

/** Throws if one of `sharedTrees` numbers its tips by sequence order, and the alignments `sources` differ in order. */
export async function assertSameSequenceOrder(
  sources: readonly AlignmentSource[],
  sharedTrees: readonly NamedTree[],
): Promise<void> {
  const numberedTree = sharedTrees.find(({ tree }) => tree.tips.every((tip) => /^\d+$/.test(tip)));
  if (!numberedTree || sources.length < 2) return;
  let referenceAlignment: { path: string; order: string } | undefined;
  for (const { path, alignment: parsed } of sources) {
    // An error in the file is ignored here, and reported when the file is analysed.
    const alignment =
      parsed ?? (await new InputFiles(false).read(path, readAlignment).catch(() => undefined));
    if (!alignment || !matchNames(alignment, numberedTree.tree).isByPosition) continue;
    const order = alignment.names.join("\n");
    referenceAlignment ??= { path, order };
    if (order === referenceAlignment.order) continue;
    const problem = `The tree ${numberedTree.name} numbers its tips, but ${referenceAlignment.path} and this file differ in their sequence names or order.`;
    const hint = "Map the sequences to the numbers in a --names table, or name the tips.";
    throw new InputError("names", problem, hint, { file: path });
  }
}
