/**
 * Tree fusing (Goloboff 1999). Two trees differ in regions: connected sets of branches whose splits only one of them has.
 * Both trees have the same subtrees around a region, so each region can be taken from either.
 */
import type { Tree } from "../../data/tree.ts";
import { type DirectedEdge, joinEdges } from "./clv-cache.ts";
import { type HalfEdge, MutableTree } from "./mutable-tree.ts";
import { MIN_MOVE_GAIN } from "./quartet.ts";
import { matchHalfEdges } from "./split-keys.ts";
import type { TreeOptimiser } from "./tree-optimiser.ts";

/** Returns a half-edge for each node of the region that contains the branch of `start`, pointing toward that branch. */
export function listRegionNodes(start: HalfEdge, isShared: (end: HalfEdge) => boolean): HalfEdge[] {
  const ends = [start, start.back];
  for (const { siblings } of ends) for (const { back } of siblings) if (!isShared(back)) ends.push(back);
  return ends;
}

/** Copies into the optimiser's tree each region of `donorTree` that improves lnL. Returns half-edges of the changed nodes. */
export async function fuseTrees(optimiser: TreeOptimiser, donorTree: Tree): Promise<HalfEdge[]> {
  const { tree, cache } = optimiser;
  const donor = MutableTree.fromTree(donorTree);
  const matches = matchHalfEdges(donor, tree);
  const isShared = ({ index }: HalfEdge): boolean => matches[index] !== undefined;
  const getMatch = ({ index }: HalfEdge): HalfEdge => matches[index] as HalfEdge;
  const visitedNodes = new Set<number>();
  const changedEnds: HalfEdge[] = [];
  for (const start of donor.getEulerTour()) {
    if (isShared(start) || visitedNodes.has(start.node)) continue;
    const donorEnds = listRegionNodes(start, isShared);
    for (const { node } of donorEnds) visitedNodes.add(node);
    // The donor's region is built around the subtrees of the optimiser's tree, with the donor's lengths.
    const edges = new Map<HalfEdge, DirectedEdge>();
    const boundary = donorEnds.flatMap(({ siblings }) => siblings.filter(isShared));
    for (const { back, length } of boundary)
      edges.set(back, { subtree: tree.getSubtree(getMatch(back)), length });
    for (const end of donorEnds.toReversed()) {
      const [left, right] = end.siblings.map(({ back }) => edges.get(back) as DirectedEdge);
      edges.set(end, { subtree: joinEdges(left, right), length: end.length });
    }
    const [near, far] = [start, start.back].map((end) => (edges.get(end) as DirectedEdge).subtree);
    const { lnL } = cache.selectEdge(near, far)(start.length);
    for (const edge of edges.values()) cache.evict(edge);
    if (lnL > optimiser.computeLnL(getMatch(boundary[0])) + MIN_MOVE_GAIN)
      changedEnds.push(...copyRegion(tree, donorEnds, boundary, matches));
    await optimiser.yieldIfDue();
  }
  return changedEnds;
}

/** Reconnects the nodes of a region of `tree` like `donorEnds`, and updates `matches`. Returns a half-edge of each node. */
function copyRegion(
  tree: MutableTree,
  donorEnds: readonly HalfEdge[],
  boundary: readonly HalfEdge[],
  matches: (HalfEdge | undefined)[],
): HalfEdge[] {
  const boundaryEnds = new Set(boundary.map(({ index }) => matches[index] as HalfEdge));
  const start = Array.from(boundaryEnds)
    .flatMap(({ siblings }) => siblings)
    .find((end) => !boundaryEnds.has(end)) as HalfEdge;
  const ends = listRegionNodes(start, ({ back }) => boundaryEnds.has(back));
  const copies = new Map<HalfEdge, HalfEdge>();
  donorEnds.forEach((donorEnd, i) => {
    copies.set(donorEnd, ends[i]);
    donorEnd.siblings.forEach((sibling, side) => copies.set(sibling, ends[i].siblings[side]));
  });
  for (const [{ back, length, index }, copy] of copies) {
    tree.connect(copy, copies.get(back) ?? (matches[back.index] as HalfEdge), length);
    matches[index] &&= copy;
  }
  return ends;
}
