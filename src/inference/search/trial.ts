/** One attempt to leave a local optimum under a surrogate model: a local search from a new starting tree or a perturbed one. */
import type { Tree } from "../../data/tree.ts";
import { createRandom } from "../../numeric/random.ts";
import { sum } from "../../numeric/vectors.ts";
import type { Yielder } from "../fitting/context.ts";
import { MutableTree } from "./mutable-tree.ts";
import { applyNni, getUnoptimisedNni } from "./nni.ts";
import { buildParsimonyTree } from "./parsimony-tree.ts";
import { MIN_MOVE_GAIN } from "./quartet.ts";
import { Constraint } from "./split-keys.ts";
import { improveByFusion } from "./surrogate-search.ts";
import { listChangedNodes, type ScoredTree, type SearchProblem, TreeOptimiser } from "./tree-optimiser.ts";

/** A perturbation draws this many branches for each inner branch, and makes a random NNI at those that are short. */
const PERTURBATION_STRENGTH = 1.5;
/** The proportion of the inner branches that count as short. */
const SHORT_PROPORTION = 0.7;

/** `tree` and `lnL` are those of the best tree so far. */
export interface TrialInput extends SearchProblem, ScoredTree {
  seed: number;
  /** The trial starts from a parsimony tree with any `backbone`, or else from a perturbation of `tree`. */
  start?: { backbone?: Tree };
}

export interface TrialResult {
  /** The local optimum that the trial reached. */
  optimum: ScoredTree;
  /** The fusion of `optimum` and the best tree. */
  fused: ScoredTree;
}

export async function runTrial(input: TrialInput, yieldIfDue: Yielder): Promise<TrialResult> {
  const { model, tree, constraint, seed, start } = input;
  const { tips, lengths } = tree;
  const initialTree = start
    ? await buildParsimonyTree({ tips, patterns: model.patterns, seed, ...start }, yieldIfDue)
    : perturbTree(input);
  if (start) {
    // One topology can have several optima of its lengths, so the lengths start at random too.
    const [random, meanLength] = [createRandom(seed), sum(lengths) / lengths.length];
    initialTree.lengths.set(lengths.map(() => meanLength * (0.1 + 2 * random() ** 3)));
  }
  const optimum = await TreeOptimiser.run({ ...input, tree: initialTree }, yieldIfDue, async (optimiser) => {
    const nodes = start ? undefined : listChangedNodes(optimiser.tree, tree);
    await optimiser.optimiseLengths(start ? 2 : 1, nodes);
    await optimiser.optimiseTopology(nodes, start ? {} : { reference: tree });
    await optimiser.optimiseLengths(1);
    return optimiser.getResult();
  });
  const [best, donor] = optimum.lnL > input.lnL + MIN_MOVE_GAIN ? [optimum.tree, tree] : [tree, optimum.tree];
  const fusion = { model, tree: best, constraint, donors: [donor], shouldSearch: true };
  return { optimum, fused: await improveByFusion(fusion, yieldIfDue) };
}

function perturbTree({ tree: initialTree, constraint: constraintTree, seed }: TrialInput): Tree {
  const random = createRandom(seed);
  const tree = MutableTree.fromTree(initialTree);
  const constraint = constraintTree && new Constraint(tree, constraintTree);
  const tipCount = tree.tips.length;
  const lengths = initialTree.lengths.slice(tipCount).sort();
  const maxLength = lengths[Math.floor(SHORT_PROPORTION * lengths.length)];
  // Two in three half-edges of inner nodes are on an inner branch.
  for (let draw = 0; draw < 1.5 * PERTURBATION_STRENGTH * lengths.length; draw++) {
    const end = tree.halfEdges[tipCount + Math.floor(random() * (tree.halfEdges.length - tipCount))];
    if (end.back.isTip || end.length > maxLength || constraint?.allowsNni(end) === false) continue;
    applyNni(tree, end, getUnoptimisedNni(end, Number(random() < 0.5)));
  }
  return tree.toTree();
}
