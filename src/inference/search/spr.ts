/**
 * Subtree pruning and regrafting (SPR). Three filters of increasing cost select the regraft branch: parsimony, lnL with
 * one length optimised, and lnL with five. NNIs are evaluated separately, so parsimony never excludes one.
 */
import { type ClvCache, type DirectedEdge, joinEdges } from "./clv-cache.ts";
import type { HalfEdge, MutableTree } from "./mutable-tree.ts";
import type { Parsimony, Regraft } from "./parsimony.ts";
import { MIN_MOVE_GAIN, optimiseInnerBranch, optimiseQuartet, type Quartet } from "./quartet.ts";

const REGRAFT_FILTER = { maxCount: 4, costFactor: 1.1, extraCost: 2 };
/** The second filter keeps at most this many regrafts, within MAX_LNL_DEFICIT of the current lnL. */
const MAX_TRIAL_COUNT = 2;
const MAX_LNL_DEFICIT = 8;
/** The initial length of the new branch, in substitutions per site. */
const INITIAL_LENGTH = 0.003;

/** A regraft with its quartet: the pruned subtree and the target, then the sister and the rest of the tree. */
interface SprMove extends Quartet {
  regraft: Regraft;
  /** The length of the branch that closes the prune point. */
  mergedLength: number;
}

/** Returns a move of the subtree at `pruneEdge.back` that improves on `lnL`, the current lnL of `tree`, if it finds one. */
export function findSprMove(
  tree: MutableTree,
  cache: ClvCache,
  parsimony: Parsimony,
  pruneEdge: HalfEdge,
  lnL: number,
): SprMove | undefined {
  const regrafts = parsimony.selectRegrafts(pruneEdge, REGRAFT_FILTER);
  if (regrafts.length === 0) return undefined;
  const requiredLnL = lnL + MIN_MOVE_GAIN;
  return visitRegrafts(tree, cache, pruneEdge, regrafts, (trials) =>
    trials
      // A new branch of no length only resolves a polytomy differently, so it must improve lnL at once.
      .filter((trial) => trial.lnL > (trial.isCollapsed ? requiredLnL : lnL - MAX_LNL_DEFICIT))
      .sort((x, y) => y.lnL - x.lnL)
      .slice(0, MAX_TRIAL_COUNT)
      .values()
      .map((trial) => ({ ...trial, ...optimiseQuartet(cache, trial, requiredLnL) }))
      .find((trial) => trial.lnL > requiredLnL),
  );
}

/** Calls `visit` with the move of each of `regrafts`, whose new branch is optimised, and then frees their CLVs. */
export function visitRegrafts<Result>(
  tree: MutableTree,
  cache: ClvCache,
  pruneEdge: HalfEdge,
  regrafts: readonly Regraft[],
  visit: (trials: SprMove[]) => Result,
): Result {
  const pruned = tree.getDirectedEdge(pruneEdge.back);
  const [a, b] = pruneEdge.siblings.map(({ back }) => back);
  const mergedLength = cache.optimiseEdge(tree.getSubtree(a), tree.getSubtree(b), a.length + b.length).length;
  // For each step of a path, the tree behind it without the pruned subtree. Paths share their first steps.
  const incomingEdges = new Map<Regraft | HalfEdge, DirectedEdge>();
  const getIncomingEdge = ({ previous, target }: Regraft): DirectedEdge => {
    if (!previous) {
      const otherSide = target.back.node === a.node ? b : a;
      return incomingEdges.getOrInsert(otherSide, {
        subtree: tree.getSubtree(otherSide),
        length: mergedLength,
      });
    }
    return incomingEdges.getOrInsertComputed(previous, () => ({
      subtree: joinEdges(getIncomingEdge(previous), tree.getDirectedEdge(previous.sister)),
      length: previous.target.length,
    }));
  };
  const result = visit(
    regrafts.map((regraft): SprMove => {
      const [target, sister] = [regraft.target, regraft.sister].map((end) => tree.getDirectedEdge(end));
      const outerEdges = [pruned, target, sister, getIncomingEdge(regraft)];
      return { ...optimiseInnerBranch(cache, outerEdges, INITIAL_LENGTH), regraft, mergedLength };
    }),
  );
  for (const edge of incomingEdges.values()) cache.evict(edge);
  return result;
}

export function applySprMove(tree: MutableTree, pruneEdge: HalfEdge, move: SprMove): void {
  const { regraft, outerEdges, innerLength, mergedLength } = move;
  const { target, sister } = regraft;
  const [a, b] = pruneEdge.siblings.map(({ back }) => back);
  tree.moveSubtree(pruneEdge, target);
  tree.connect(a, b, mergedLength);
  const innerEnd = pruneEdge.siblings[1].back;
  const incoming = innerEnd.siblings.find(({ back }) => back !== sister) as HalfEdge;
  [pruneEdge, target, sister, incoming].forEach((end, i) =>
    tree.connect(end, end.back, outerEdges[i].length),
  );
  tree.connect(innerEnd, innerEnd.back, innerLength);
}
