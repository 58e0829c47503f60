/** Local search under a surrogate model, on one thread or in parts on several. */
import type { Tree } from "../../data/tree.ts";
import type { SearchModel } from "../../engine/search-model.ts";
import { clamp } from "../../numeric/vectors.ts";
import type { ExecutionContext, Yielder } from "../fitting/context.ts";
import { runLongJob } from "../long-jobs.ts";
import { fuseTrees } from "./fusion.ts";
import type { HalfEdge } from "./mutable-tree.ts";
import {
  listChangedNodes,
  listNearbyNodes,
  type ScoredTree,
  type SearchProblem,
  TreeOptimiser,
} from "./tree-optimiser.ts";

/** Work is divided into parts of about this `estimateSweepCost`, which take about a second each. */
const PART_COST = 2e8;
const MAX_PART_COUNT = 16;
/** A part has at least this many taxa, so that preparing its CLVs is a small proportion of its work. */
const MIN_PART_SIZE = 8;

/** Returns the cost of computing one CLV for each taxon: taxa × terms × states². */
function estimateSweepCost({ patterns, terms, mixture }: SearchModel): number {
  return patterns.rows.length * terms.rowTerms.length * mixture.eigenSystems[0].frequencies.length ** 2;
}

/** Returns the number of jobs for work on all branches under `model`. It does not depend on the thread count. */
export function countParts(model: SearchModel): number {
  const maxCount = Math.min(MAX_PART_COUNT, model.patterns.rows.length / MIN_PART_SIZE);
  // An even number of parts balances the load of two threads.
  return Math.max(1, 2 * Math.floor(clamp(estimateSweepCost(model) / PART_COST, 0, maxCount) / 2));
}

/** Returns `problem.tree` with the branch lengths that are best under the surrogate. */
export function optimiseTreeLengths(problem: SearchProblem, yieldIfDue: Yielder): Promise<ScoredTree> {
  return TreeOptimiser.run(problem, yieldIfDue, async (optimiser) => {
    await optimiser.optimiseLengths(3);
    return optimiser.getResult();
  });
}

interface LocalSearchInput extends SearchProblem {
  /** A tree that has been optimised already. Moves are first tried only where the two differ. */
  reference?: Tree;
  /** Confines the moves to one of `count` consecutive ranges of an Euler tour of those nodes. */
  part?: { index: number; count: number };
}

/** Returns a local optimum of NNIs and SPR moves, from `input.tree`. */
export function searchLocally(input: LocalSearchInput, yieldIfDue: Yielder): Promise<ScoredTree> {
  return TreeOptimiser.run(input, yieldIfDue, async (optimiser) => {
    const { reference, part } = input;
    let nodes = reference && listChangedNodes(optimiser.tree, reference);
    if (part) {
      const tour = [...new Set(optimiser.tree.getEulerTour().map(({ node }) => node))];
      const candidates = tour.filter((node) => nodes?.has(node) ?? true);
      const getBound = (index: number): number => Math.round((index * candidates.length) / part.count);
      nodes = new Set(candidates.slice(getBound(part.index), getBound(part.index + 1)));
    }
    await optimiser.optimiseTopology(nodes, { isConfined: part !== undefined });
    return optimiser.getResult();
  });
}

interface FusionInput extends SearchProblem {
  donors: readonly Tree[];
  /** Whether to search locally from the result, near its changes. */
  shouldSearch: boolean;
}

/** Returns `input.tree` with every region of the `donors` that improves it. `gain` is the increase in lnL. */
export function improveByFusion(
  input: FusionInput,
  yieldIfDue: Yielder,
): Promise<ScoredTree & { gain: number }> {
  return TreeOptimiser.run(input, yieldIfDue, async (optimiser) => {
    const initialLnL = optimiser.computeLnL();
    const changedEnds: HalfEdge[] = [];
    for (const donor of input.donors) changedEnds.push(...(await fuseTrees(optimiser, donor)));
    if (changedEnds.length === 0) return { tree: input.tree, lnL: initialLnL, gain: 0 };
    const nodes = listNearbyNodes(changedEnds);
    await (input.shouldSearch ? optimiser.optimiseTopology(nodes) : optimiser.optimiseLengths(1, nodes));
    const result = optimiser.getResult();
    return { ...result, gain: result.lnL - initialLnL };
  });
}

/** Searches from `problem.tree`. A costly tree is optimised in parts, whose results are fused, until no part improves it. */
export async function searchInParts(
  problem: SearchProblem,
  context: ExecutionContext,
  onRound: (best: ScoredTree) => void,
): Promise<Tree> {
  const count = countParts(problem.model);
  if (count === 1) return (await runLongJob(context, searchLocally, problem)).tree;
  let { tree } = problem;
  for (let reference: Tree | undefined; ;) {
    const input = { ...problem, tree, reference };
    const parts = await Promise.all(
      Array.from({ length: count }, (_, index) =>
        runLongJob(context, searchLocally, { ...input, part: { index, count } }),
      ),
    );
    const donors = parts.sort((a, b) => b.lnL - a.lnL).map((part) => part.tree);
    const fused = await runLongJob(context, improveByFusion, {
      ...problem,
      tree,
      donors,
      shouldSearch: false,
    });
    if (!(fused.gain > 0)) return tree;
    [reference, tree] = [tree, fused.tree];
    onRound(fused);
  }
}
