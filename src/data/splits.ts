/** Splits (bipartitions of the taxa), and the comparison of topologies. */
import { countTipsBelow, rerootTree, type Tree, toRootedTree } from "./tree.ts";

/**
 * Returns the split of each branch of `tree`: a character for each of `taxa`, which is "0" on the side of `taxa[0]` and
 * "1" on the other. `taxa` lists the tips in any order, and equal splits of different trees give equal strings.
 */
export function listSplits({ tips, parent }: Tree, taxa: readonly string[]): string[] {
  const bitOf = new Map(taxa.map((name, index) => [name, 1n << BigInt(taxa.length - 1 - index)]));
  const allTaxa = (1n << BigInt(taxa.length)) - 1n;
  const subtrees = Array.from({ length: parent.length + 1 }, (_, node) => bitOf.get(tips[node]) ?? 0n);
  return Array.from(parent, (parentNode, node) => {
    subtrees[parentNode] |= subtrees[node];
    const side = subtrees[node] > allTaxa / 2n ? allTaxa ^ subtrees[node] : subtrees[node];
    return side.toString(2).padStart(taxa.length, "0");
  });
}

/** Four taxa A, B, C and D, which one tree resolves as AB|CD and another as AC|BD. */
export type Quartet = readonly [string, string, string, string];

/** Returns a flag for each node of `tree`: 1 if it is `ancestor` or one of its descendants. */
export function markSubtree({ parent }: Tree, ancestor: number): Uint8Array {
  const isInSubtree = new Uint8Array(parent.length + 1);
  isInSubtree[ancestor] = 1;
  for (let node = ancestor - 1; node >= 0; node--) isInSubtree[node] = isInSubtree[parent[node]];
  return isInSubtree;
}

/**
 * Returns four taxa that `first` and `second` resolve differently, if any two of their splits are incompatible on the
 * taxa that they share. Either tree may have polytomies. The time is quadratic in the taxon count.
 */
export function findConflictingQuartet(first: Tree, second: Tree): Quartet | undefined {
  const firstIndexOf = new Map(first.tips.map((name, tip) => [name, tip]));
  const firstTips = Int32Array.from(second.tips, (name) => firstIndexOf.get(name) ?? -1);
  const sharedCounts = countTipsBelow(second, (tip) => firstTips[tip] >= 0);
  const root = second.parent.length;
  for (let branch = first.tips.length; branch < first.parent.length; branch++) {
    const isInClade = markSubtree(first, branch);
    const cladeCounts = countTipsBelow(
      second,
      (tip) => firstTips[tip] >= 0 && isInClade[firstTips[tip]] === 1,
    );
    const otherTotal = sharedCounts[root] - cladeCounts[root];
    // Two splits are incompatible if each side of one has taxa from both sides of the other.
    for (let node = second.tips.length; node < root; node++) {
      const [cladeCount, otherCount] = [cladeCounts[node], sharedCounts[node] - cladeCounts[node]];
      if (
        cladeCount === 0 ||
        cladeCount === cladeCounts[root] ||
        otherCount === 0 ||
        otherCount === otherTotal
      )
        continue;
      const isBelow = markSubtree(second, node);
      const findTaxon = (inClade: number, below: number): string =>
        second.tips[
          firstTips.findIndex((index, tip) => isInClade[index] === inClade && isBelow[tip] === below)
        ];
      return [findTaxon(1, 1), findTaxon(1, 0), findTaxon(0, 1), findTaxon(0, 0)];
    }
  }
  return undefined;
}

/** Returns whether `a` and `b` have the same tips and the same splits, in memory that is linear in the tip count. */
export function isSameTopology(a: Tree, b: Tree): boolean {
  const tipIndexOf = new Map(a.tips.map((name, tip) => [name, tip]));
  if (a.tips.length !== b.tips.length || !b.tips.every((name) => tipIndexOf.has(name))) return false;
  // Roots each tree on the same tip's branch, so that subtrees with equal topologies get equal ids.
  const subtreeIds = new Map<string, number>();
  const getTopologyId = (tree: Tree): number => {
    const { tips, parent } = toRootedTree(rerootTree(tree, tree.tips.indexOf(a.tips[0])));
    const childIds = Array.from({ length: parent.length + 1 }, (): number[] => []);
    let id = 0;
    for (const [node, children] of childIds.entries()) {
      const key =
        node < tips.length ? `tip ${tipIndexOf.get(tips[node])}` : children.sort((x, y) => x - y).join();
      id = subtreeIds.getOrInsert(key, subtreeIds.size);
      childIds[parent[node]]?.push(id);
    }
    return id;
  };
  return a.tips.length === 2 || getTopologyId(a) === getTopologyId(b);
}
