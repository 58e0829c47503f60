/** Rooting on an outgroup. A root affects only how a tree is written and drawn, never its likelihood. */
import { formatOptionName, InputError } from "../input-error.ts";
import { findTaxa, suggestTip } from "./name-matching.ts";
import { formatQuotedList, quoteText } from "./text.ts";
import { countTipsBelow, listNodeIds, rerootTree, type Tree } from "./tree.ts";

/** The position of an outgroup in a tree. */
export interface OutgroupPosition {
  /**
   * `clade`: a branch separates the outgroup from the other taxa. `polytomy`: a branch would, in some resolution of the
   * tree. `conflict`: none would. `absent`: no tip is in the outgroup. `all`: every tip is.
   */
  status: "clade" | "polytomy" | "conflict" | "absent" | "all";
  /** The tips in the outgroup, in the order of its names. */
  taxa: string[];
  /** The members of `taxa` that the root separates from the rest of the tree. */
  rootTaxa: string[];
  root?: Tree["root"];
}

/** Returns the members of `taxa` that the outgroup's `names` denote, in the order of `names`. */
export function matchOutgroup(names: readonly string[], taxa: readonly string[]): string[] {
  return [...new Set(findTaxa(names, taxa).flat())];
}

/**
 * Locates the outgroup with `names` in `tree`. The root is at the middle of the branch above the largest clade that has
 * only outgroup taxa; a tie goes to the earliest name. For the status `polytomy`, the root is that node.
 */
export function locateOutgroup(tree: Tree, names: readonly string[]): OutgroupPosition {
  const { tips, parent } = tree;
  const taxa = matchOutgroup(names, tips);
  if (taxa.length === 0) return { status: "absent", taxa, rootTaxa: [] };
  if (taxa.length === tips.length) return { status: "all", taxa, rootTaxa: [] };
  const members = new Set(taxa);
  const ingroupCounts = countTipsBelow(tree, (tip) => !members.has(tips[tip]));
  const ingroupSize = tips.length - taxa.length;

  // The paths between ingroup tips form a subtree. Every other node is reached by one exit branch from that subtree.
  const upwardExit = parent.findIndex((_, node) => ingroupCounts[node] === ingroupSize);
  const exitBranches = new Int32Array(parent.length + 1).fill(upwardExit);
  for (let node = parent.length - 1; node >= 0; node--) {
    const inherited = exitBranches[parent[node]];
    if (ingroupCounts[node] === 0) exitBranches[node] = inherited < 0 ? node : inherited;
    else if (node <= upwardExit || ingroupCounts[node] < ingroupSize) exitBranches[node] = -1;
  }
  const tipIndexes = new Map(tips.map((name, tip) => [name, tip]));
  const clades = [...Map.groupBy(taxa, (name) => exitBranches[tipIndexes.get(name) as number])];
  const [branch, rootTaxa] = clades.reduce((a, b) => (b[1].length > a[1].length ? b : a));
  const { root } = rerootTree(tree, branch);
  if (clades.length === 1) return { status: "clade", taxa, rootTaxa, root };

  const attachments = new Set(clades.map(([exit]) => (exit === upwardExit ? exit : parent[exit])));
  if (attachments.size > 1) return { status: "conflict", taxa, rootTaxa, root };
  const id = listNodeIds(tree)[[...attachments][0]];
  return { status: "polytomy", taxa, rootTaxa: taxa, root: { from: id, to: id, proportion: 0 } };
}

/** Returns `tree` with the root that `locateOutgroup` gives for `names`, or unchanged if there is none. */
export function rootOnOutgroup(tree: Tree, names: readonly string[] = []): Tree {
  const { root } = locateOutgroup(tree, names);
  return root ? { ...tree, root } : tree;
}

/** Lists the outgroup's `names` that are missing from `taxa`, each with its closest spelling there. */
export function formatMissingNames(names: readonly string[], taxa: readonly string[]): string {
  return formatQuotedList(names, (name) => {
    const suggestion = suggestTip(name, taxa);
    return suggestion ? `${quoteText(name)} (closest: ${quoteText(suggestion)})` : quoteText(name);
  });
}

/** Returns the members of `names` that denote none of `taxa`. */
export function findMissingNames(names: readonly string[], taxa: readonly string[]): string[] {
  const matches = findTaxa(names, taxa);
  return names.filter((_, index) => matches[index].length === 0);
}

/** Returns a sentence on the outgroup taxa that `position` leaves among the ingroup of the tree called `treeLabel`. */
export function describeConflict({ taxa, rootTaxa }: OutgroupPosition, treeLabel: string): string {
  const separated = new Set(rootTaxa);
  const others = taxa.filter((name) => !separated.has(name));
  return `The outgroup is not a clade of ${treeLabel}: ingroup taxa branch off between ${formatQuotedList(rootTaxa)} and ${formatQuotedList(others)}.`;
}

/** Throws if the outgroup with `names` conflicts with `tree`, which may lack taxa or have polytomies. */
export function assertOutgroupCompatible(tree: Tree, names: readonly string[], treeLabel: string): void {
  const position = locateOutgroup(tree, names);
  if (position.status !== "conflict") return;
  const remedy = `Give ${formatOptionName("outgroup")} one clade of that tree, such as ${formatQuotedList(position.rootTaxa)}, or give a tree in which the outgroup is a clade.`;
  throw new InputError("tree", describeConflict(position, treeLabel), remedy);
}
