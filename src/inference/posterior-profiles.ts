/** Posterior mean site frequencies (PMSF; Wang et al. 2018), which are computed once on a guide tree and then fixed. */
import { AMINO_ACIDS } from "../data/amino-acids.ts";
import type { NamedTree } from "../data/tree.ts";
import { parseModel } from "../io/model/model-name.ts";
import { writeNewick } from "../io/tree/newick.ts";
import type { Model } from "../models/model.ts";
import type { BlockValues } from "../models/parameters.ts";
import { formatModelName, type ModelSpec, toSingleClassModel } from "../models/spec.ts";
import type { GuideRecord } from "../records/dataset.ts";
import type { ExecutionContext, Settings } from "./fitting/context.ts";
import { type EncodedDataset, Fitter } from "./fitting/fitter.ts";
import { INFERRED_TREE_NAME } from "./search/fitted-tree.ts";
import { inferTree } from "./search/infer-tree.ts";
import { summarisePosteriors } from "./site-values.ts";

/** Returns the distinct mixtures that the +PMSF models of `specs` take their profiles from, if `data` lacks those. */
export function listGuideModels(
  data: EncodedDataset,
  specs: readonly ModelSpec[],
  settings: Settings,
): ModelSpec[] {
  const names = new Set(
    specs.flatMap(({ siteProfiles }) => (siteProfiles?.mixture ? siteProfiles.source : [])),
  );
  return [...names]
    .filter((name) => !data.patterns.siteProfiles?.has(name))
    .map((name) => parseModel(name, settings));
}

/** Returns `data` with the posterior mean profiles under the mixture `model` at `values`, on the tree of `fitter`. */
export async function addGuideProfiles(
  data: EncodedDataset,
  { likelihood, topology }: Fitter,
  model: Model,
  { values, lnL }: { values: BlockValues; lnL: number },
): Promise<EncodedDataset> {
  const { frequencies = {} } = await summarisePosteriors(likelihood, model, values);
  const size = AMINO_ACIDS.length;
  const profiles = new Float64Array(size * data.patterns.patternWeights.length).map(
    (_, i) => frequencies[AMINO_ACIDS[i % size]][Math.floor(i / size)],
  );
  const tree = writeNewick({ ...topology.tree, lengths: values.lengths });
  return addGuide(data, { model: formatModelName(model.spec), topology: topology.name, tree, lnL }, profiles);
}

/** Returns `data` with the `profiles` of its patterns, which were computed from the fit `guide`. */
export function addGuide(data: EncodedDataset, guide: GuideRecord, profiles: Float64Array): EncodedDataset {
  const siteProfiles = new Map(data.patterns.siteProfiles).set(guide.model, profiles);
  return { ...data, patterns: { ...data.patterns, siteProfiles }, guides: [...(data.guides ?? []), guide] };
}

/** Returns the tree of a quick search under the site-homogeneous model that is closest to `spec`. */
export async function inferGuideTree(
  data: EncodedDataset,
  spec: ModelSpec,
  settings: Settings,
  context: ExecutionContext,
): Promise<NamedTree> {
  const { tree } = await inferTree(data, [toSingleClassModel(spec)], settings, context);
  return { name: INFERRED_TREE_NAME, tree };
}

/**
 * Returns `data` with the profiles that the +PMSF models of `specs` need. Each mixture is fitted on `guideTree` or, by
 * default, on the `inferGuideTree` of the first.
 */
export async function withPosteriorProfiles(
  data: EncodedDataset,
  specs: readonly ModelSpec[],
  settings: Settings,
  context: ExecutionContext,
  guideTree?: NamedTree,
): Promise<EncodedDataset> {
  const guideModels = listGuideModels(data, specs, settings);
  if (guideModels.length === 0) return data;
  const topology = guideTree ?? (await inferGuideTree(data, guideModels[0], settings, context));
  const fitter = new Fitter(data, topology, { ...settings, optimizer: "gradient" }, context);
  let result = data;
  for (const spec of guideModels) {
    const { objective, point } = await fitter.fit(spec, { isInitial: true });
    result = await addGuideProfiles(result, fitter, objective.model, point);
  }
  return result;
}

/**
 * Returns `fitter` with the profiles that the +PMSF models of `specs` need, with its own tree as the guide tree. If that
 * tree was inferred, and `searchModels` have +PMSF, the result has a tree that is inferred under them.
 */
export async function withGuideProfiles(
  fitter: Fitter,
  specs: readonly ModelSpec[],
  searchModels: readonly ModelSpec[] = [],
): Promise<Fitter> {
  const { topology, settings, context } = fitter;
  const data = await withPosteriorProfiles(fitter.data, specs, settings, context, topology);
  if (data === fitter.data) return fitter;
  if (!topology.treeSearch || !searchModels.some(({ siteProfiles }) => siteProfiles?.mixture))
    return new Fitter(data, topology, settings, context, fitter);
  const { tree, ...treeSearch } = await inferTree(data, searchModels, settings, context);
  return new Fitter(data, { name: INFERRED_TREE_NAME, tree, treeSearch }, settings, context);
}

/** Returns `specs` with each +PMSF model replaced by the site-homogeneous model under which its guide tree is inferred. */
export function toGuideSearchModels(specs: readonly ModelSpec[]): ModelSpec[] {
  return specs.map((spec) => (spec.siteProfiles?.mixture ? toSingleClassModel(spec) : spec));
}
