/** Fitch parsimony, which builds starting trees and selects the regrafts that are evaluated by likelihood. */
import type { Tree } from "../../data/tree.ts";
import type { Address } from "../../engine/kernel-instance.ts";
import { type SearchKernel, SITES_PER_GROUP } from "../../engine/search-kernel.ts";
import type { SearchPatterns } from "../../engine/search-model.ts";
import { type HalfEdge, type MutableTree, SubtreeValues } from "./mutable-tree.ts";
import { Constraint } from "./split-keys.ts";

/** Parsimony uses evenly spaced informative sites, at most this many, and at most MAX_CHARACTER_COUNT over all taxa. */
const MAX_SITE_COUNT = 8192;
const MAX_CHARACTER_COUNT = 1e7;
/** The maximum distance of a selected regraft, in branches. It is large because a polytomy has many of no length. */
const MAX_SELECTED_DEPTH = 25;

/** A branch onto which a pruned subtree can be regrafted. */
export interface Regraft {
  /** The end of the branch that is further from the prune point. */
  target: HalfEdge;
  /** The subtree that shares the nearer node with `target`. */
  sister: HalfEdge;
  /** The previous branch on the path from the prune point, unless `depth` is 1. */
  previous?: Regraft;
  /** The number of nodes between the prune point and the branch. A move of depth 1 is an NNI. */
  depth: number;
  /** The number of substitutions that the pruned subtree adds on this branch. */
  cost: number;
}

export class Parsimony {
  readonly constraint?: Constraint;
  readonly #kernel: SearchKernel;
  readonly #stateSets: SubtreeValues;
  /** For each depth, the state sets of the tree behind the current regraft branch, without the pruned subtree. */
  readonly #pathSets: Address[] = [];

  /** The rows of `patterns` are the tips of `tree`, which must have the splits of any `constraint`. */
  constructor(kernel: SearchKernel, tree: MutableTree, patterns: SearchPatterns, constraint?: Tree) {
    this.#kernel = kernel;
    this.constraint = constraint && new Constraint(tree, constraint);
    const tipSets = kernel.loadParsimony(buildTipSets(patterns), patterns.alphabetSize);
    this.#stateSets = new SubtreeValues(tree, tipSets, (left, right, out = kernel.allocateStateSets()) => {
      kernel.mergeStateSets(out, left, right);
      return out;
    });
  }

  /** Returns the number of substitutions that the subtree at `pruneEdge.back` adds where it is now. */
  getCurrentCost({ back, siblings: [a, b] }: HalfEdge): number {
    const sets = this.#stateSets;
    return this.#kernel.countRegraftCost(sets.get(back), sets.get(a.back), sets.get(b.back));
  }

  /** Returns the `maxCount` most parsimonious regrafts, other than NNIs, within `costFactor` × the current cost + `extraCost`. */
  selectRegrafts(
    pruneEdge: HalfEdge,
    { maxCount, costFactor, extraCost }: Record<"maxCount" | "costFactor" | "extraCost", number>,
  ): Regraft[] {
    return this.listRegrafts(
      pruneEdge,
      MAX_SELECTED_DEPTH,
      costFactor * this.getCurrentCost(pruneEdge) + extraCost,
    )
      .filter(({ depth }) => depth > 1)
      .sort((a, b) => a.cost - b.cost || a.depth - b.depth)
      .slice(0, maxCount);
  }

  /** Returns the regrafts of the subtree at `pruneEdge.back` that the constraint allows, within `maxDepth` and `maxCost`. */
  listRegrafts(pruneEdge: HalfEdge, maxDepth: number, maxCost: number): Regraft[] {
    const [kernel, sets, pathSets] = [this.#kernel, this.#stateSets, this.#pathSets];
    const prunedSets = sets.get(pruneEdge.back);
    const regrafts: Regraft[] = [];
    const stack: Regraft[] = [];
    const pushChildren = ({ siblings }: HalfEdge, previous?: Regraft): void => {
      if (siblings.length === 0) return;
      const [left, right] = [siblings[0].back, siblings[1].back];
      if (this.constraint?.allowsJoining(pruneEdge.back, left, right) === false) return;
      const depth = (previous?.depth ?? 0) + 1;
      stack.push(
        { target: left, sister: right, previous, depth, cost: 0 },
        { target: right, sister: left, previous, depth, cost: 0 },
      );
    };
    pruneEdge.siblings.forEach(({ back }, side) => {
      pathSets[0] = sets.get(pruneEdge.siblings[1 - side].back);
      pushChildren(back);
      for (let regraft = stack.pop(); regraft; regraft = stack.pop()) {
        const { target, sister, depth } = regraft;
        pathSets[depth] ??= kernel.allocateStateSets();
        kernel.mergeStateSets(pathSets[depth], pathSets[depth - 1], sets.get(sister));
        regraft.cost = kernel.countRegraftCost(prunedSets, pathSets[depth], sets.get(target));
        if (regraft.cost <= maxCost) regrafts.push(regraft);
        if (depth < maxDepth) pushChildren(target, regraft);
      }
    });
    return regrafts;
  }
}

/** Returns each tip's state sets, in the layout of `loadParsimony`. Padding sites have every state, and so no cost. */
function buildTipSets(patterns: SearchPatterns): Int32Array[] {
  const { rows, symbols, alphabetSize } = patterns;
  const sites = listInformativeSites(patterns);
  const siteCount = Math.min(sites.length, MAX_SITE_COUNT, Math.ceil(MAX_CHARACTER_COUNT / rows.length));
  const groupCount = Math.max(1, Math.ceil(siteCount / SITES_PER_GROUP));
  const wordsPerState = SITES_PER_GROUP / 32;
  const allStates = Array.from({ length: alphabetSize }, (_, state) => state);
  return rows.map((row) => {
    const sets = new Int32Array(groupCount * alphabetSize * wordsPerState);
    for (let i = 0; i < groupCount * SITES_PER_GROUP; i++) {
      const states =
        i < siteCount ? symbols[row[sites[Math.floor((i * sites.length) / siteCount)]]] : allStates;
      const offset =
        Math.floor(i / SITES_PER_GROUP) * alphabetSize * wordsPerState + ((i >> 5) % wordsPerState);
      for (const state of states) sets[offset + state * wordsPerState] |= 1 << i;
    }
    return sets;
  });
}

/** Returns the pattern of each site at which two states each occur at least twice. Others cost the same on every tree. */
function listInformativeSites({ rows, patternWeights, alphabetSize }: SearchPatterns): number[] {
  const stateCounts = new Int32Array(alphabetSize);
  const sites: number[] = [];
  patternWeights.forEach((weight, pattern) => {
    let repeatedCount = 0;
    stateCounts.fill(0);
    for (const row of rows)
      if (row[pattern] < alphabetSize && ++stateCounts[row[pattern]] === 2) repeatedCount++;
    for (let i = 0; repeatedCount >= 2 && i < weight; i++) sites.push(pattern);
  });
  return sites;
}
