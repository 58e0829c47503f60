/** The quick tree search, which gives a tree to an analysis that has none. */
import type { Dataset } from "../../data/dataset.ts";
import type { NamedTree, Tree } from "../../data/tree.ts";
import { formatOptionName, InputError } from "../../input-error.ts";
import { getDefaultModels, parseModel } from "../../io/model/model-name.ts";
import { formatModelName, type ModelSpec } from "../../models/spec.ts";
import { DEFAULT_SEED } from "../../numeric/random.ts";
import type { ExecutionContext, Settings } from "../fitting/context.ts";
import { type EncodedDataset, encodeDataset, Fitter } from "../fitting/fitter.ts";
import type { Fit } from "../fitting/optimum.ts";
import { getTreeWithLengths, INFERRED_TREE_NAME } from "./fitted-tree.ts";
import { MAX_BIONJ_TAXA, runInitialSearch } from "./initial-search.ts";
import { reachNniOptimum, searchWithRefits } from "./local-search.ts";

interface InferredTree {
  tree: Tree;
  method: string;
  /** The name of the model that the search ran under. */
  model: string;
}

/** Returns an NNI optimum for `data` under the best of `candidates`, which differ only in their matrix. */
export async function inferTree(
  data: EncodedDataset,
  candidates: readonly ModelSpec[],
  settings: Settings,
  context: ExecutionContext,
): Promise<InferredTree> {
  const fitted = await reachNniOptimum(
    await runInitialSearch(data, candidates, { seed: DEFAULT_SEED }, settings, context),
  );
  const tree = getTreeWithLengths(fitted);
  const method = `${tree.tips.length > MAX_BIONJ_TAXA ? "parsimony" : "BIONJ"}, then NNI and SPR moves`;
  return { tree, method, model: formatModelName(fitted.fit.spec) };
}

/** Returns the tree that the quick search reaches from `fit`, under its model. */
export async function searchFromFit(fitter: Fitter, fit: Fit): Promise<Tree> {
  return getTreeWithLengths(await reachNniOptimum(await searchWithRefits({ fitter, fit })));
}

/** Returns the dataset's topology. Throws an InputError unless it has exactly one. */
export function getSingleTopology({ name, topologies }: Dataset): NamedTree {
  if (topologies.length === 1) return topologies[0];
  const hint =
    topologies.length > 1 ? "Give one, or use compare." : `Give one with ${formatOptionName("topologies")}.`;
  throw new InputError("tree", `${name} comes with ${topologies.length} trees, where one is needed.`, hint);
}

/**
 * Returns a fitter on the tree of `dataset` or, if it has none, on a tree inferred under the best of
 * `candidates`. The default candidates are the empirical matrices of Braun (2018), or M0 for coding DNA.
 */
export async function createFitterWithTree(
  dataset: Dataset,
  settings: Settings,
  context: ExecutionContext,
  candidates?: readonly ModelSpec[],
): Promise<Fitter> {
  const data = encodeDataset(dataset, settings);
  if (dataset.topologies.length > 0) return new Fitter(data, getSingleTopology(dataset), settings, context);
  const specs = candidates ?? getDefaultModels(dataset.kind).map((name) => parseModel(name, settings));
  const { tree, ...treeSearch } = await inferTree(data, specs, settings, context);
  return new Fitter(data, { name: INFERRED_TREE_NAME, tree, treeSearch }, settings, context);
}
