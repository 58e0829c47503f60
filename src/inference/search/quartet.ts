/** Evaluates a move without changing the tree, as four subtrees around an inner branch with five free lengths. */
import { getMinResolvedLength } from "./branch-length.ts";
import { type ClvCache, type DirectedEdge, type InnerNode, joinEdges } from "./clv-cache.ts";

/** The lnL increase that a move needs to be accepted. */
export const MIN_MOVE_GAIN = 0.02;
/** The five lengths have converged when one cycle of coordinate ascent gains less lnL than this. */
const MIN_CYCLE_GAIN = 5e-3;

export interface Quartet {
  /** The four subtrees with their branches. The first two are sisters, and so are the last two. */
  outerEdges: readonly DirectedEdge[];
  innerLength: number;
  /** Whether the inner branch has no length. */
  isCollapsed: boolean;
  lnL: number;
}

/** Returns the node that joins the sisters at `offset`, which is 0 or 2. */
export const joinSisters = (outerEdges: readonly DirectedEdge[], offset: number): InnerNode =>
  joinEdges(outerEdges[offset], outerEdges[offset + 1]);

/** Returns the quartet of `outerEdges` with the best length of its inner branch, starting from `innerLength`. */
export function optimiseInnerBranch(
  cache: ClvCache,
  outerEdges: readonly DirectedEdge[],
  innerLength: number,
): Quartet {
  const { length, lnL } = cache.optimiseEdge(
    joinSisters(outerEdges, 0),
    joinSisters(outerEdges, 2),
    innerLength,
  );
  return {
    outerEdges,
    innerLength: length,
    isCollapsed: length < getMinResolvedLength(cache.siteCount),
    lnL,
  };
}

/**
 * Optimises the five lengths of `initial` by cyclic coordinate ascent. It stops at convergence, or once the lnL that is
 * lacking to `requiredLnL` exceeds `maxDeficitRatio` × the gain of the last cycle. It leaves no new CLV in `cache`.
 */
export function optimiseQuartet(
  cache: ClvCache,
  initial: Quartet,
  requiredLnL: number,
  maxDeficitRatio = 1,
): Quartet {
  const outerEdges = [...initial.outerEdges];
  const evictIfNew = (edge: DirectedEdge): void => {
    if (!initial.outerEdges.includes(edge)) cache.evict(edge);
  };
  let quartet = initial;
  for (let gain = Infinity; gain > MIN_CYCLE_GAIN && requiredLnL - quartet.lnL < maxDeficitRatio * gain;) {
    for (const offset of [0, 2]) {
      const oppositeEdge = { subtree: joinSisters(outerEdges, 2 - offset), length: quartet.innerLength };
      for (const i of [offset, offset + 1]) {
        const edge = outerEdges[i];
        const complement = joinEdges(outerEdges[i ^ 1], oppositeEdge);
        const { length } = cache.optimiseEdge(edge.subtree, complement, edge.length);
        if (length === edge.length) continue;
        evictIfNew(edge);
        outerEdges[i] = { subtree: edge.subtree, length };
      }
      cache.evict(oppositeEdge);
    }
    const next = optimiseInnerBranch(cache, outerEdges, quartet.innerLength);
    gain = next.lnL - quartet.lnL;
    quartet = next;
  }
  outerEdges.forEach(evictIfNew);
  return quartet;
}
