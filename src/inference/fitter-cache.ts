/** Saves and restores a `Fitter`, so that a later task on a dataset can reuse the state of an earlier task. */
import type { Dataset } from "../data/dataset.ts";
import { getSiteProfiles } from "../data/patterns.ts";
import type { Tree } from "../data/tree.ts";
import type { DatasetRecord, GuideRecord } from "../records/dataset.ts";
import { withDatasetCode } from "./dataset-settings.ts";
import type { ExecutionContext, Settings } from "./fitting/context.ts";
import { type EncodedDataset, encodeDataset, Fitter } from "./fitting/fitter.ts";
import { addGuide } from "./posterior-profiles.ts";
import { INFERRED_TREE_NAME } from "./search/fitted-tree.ts";
import { getSingleTopology } from "./search/infer-tree.ts";

/** The serialisable state from which `restoreFitter` rebuilds a fitter. */
export interface FitterState {
  /** The NCBI number of the genetic code that the first task was given or chose. */
  code?: number;
  /** The inferred tree. Newick would renumber its nodes, and so change the floating-point rounding of a result. */
  inferred?: { tips: readonly string[]; parent: number[]; treeSearch: DatasetRecord["treeSearch"] };
  /** Under +PMSF: each guide fit, and its table in `Patterns.siteProfiles`. */
  guided?: { guide: GuideRecord; profiles: number[] }[];
}

const CACHE_KEY = "fitter";

/** Returns the state of `fitter`, and stores `fitter` in `context.datasetCache` so that its site repeats are reused. */
export function saveFitter(fitter: Fitter): FitterState {
  fitter.context.datasetCache?.set(CACHE_KEY, fitter);
  const { tree, treeSearch } = fitter.topology;
  const inferred = treeSearch && { tips: tree.tips, parent: [...tree.parent], treeSearch };
  const { guides, patterns } = fitter.data;
  const guided = guides?.map((guide) => ({ guide, profiles: [...getSiteProfiles(patterns, guide.model)] }));
  return { code: fitter.settings.code, inferred, guided };
}

function toTopology({ tips, parent, treeSearch }: NonNullable<FitterState["inferred"]>): Fitter["topology"] {
  const tree = { tips, parent: Int32Array.from(parent), lengths: new Float64Array(parent.length).fill(NaN) };
  return { name: INFERRED_TREE_NAME, tree, treeSearch };
}

const hasSameNodes = (a: Tree, b: Tree): boolean => String([a.tips, a.parent]) === String([b.tips, b.parent]);

/** Returns a fitter of `dataset` with the genetic code and tree from `saveFitter`, reusing a cached fitter's data. */
export function restoreFitter(
  dataset: Dataset,
  settings: Settings,
  context: ExecutionContext,
  { code, inferred, guided = [] }: FitterState,
): Fitter {
  const options = withDatasetCode(dataset, { ...settings, code: code ?? settings.code });
  const topology = inferred ? toTopology(inferred) : getSingleTopology(dataset);
  const cached = context.datasetCache?.get(CACHE_KEY) as Fitter | undefined;
  const isReusable =
    cached?.data.dataset === dataset &&
    cached.settings.code === options.code &&
    (cached.data.guides?.length ?? 0) === guided.length &&
    hasSameNodes(cached.topology.tree, topology.tree);
  const restoreData = (): EncodedDataset =>
    guided.reduce(
      (data, { guide, profiles }) => addGuide(data, guide, new Float64Array(profiles)),
      encodeDataset(dataset, options),
    );
  const fitter = isReusable
    ? new Fitter(cached.data, topology, options, context, cached)
    : new Fitter(restoreData(), topology, options, context);
  context.datasetCache?.set(CACHE_KEY, fitter);
  return fitter;
}
