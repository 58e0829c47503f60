/** The per-alignment tasks of `train`. Their options and outputs are serialisable. */
import type { Dataset } from "../../data/dataset.ts";
import { countVariableSites } from "../../data/patterns.ts";
import { withDatasetCode } from "../../inference/dataset-settings.ts";
import { createDatasetRecord, recordFit } from "../../inference/fit-records.ts";
import { type FitterState, restoreFitter, saveFitter } from "../../inference/fitter-cache.ts";
import type { ExecutionContext } from "../../inference/fitting/context.ts";
import { Fitter } from "../../inference/fitting/fitter.ts";
import { adaptInitialValues } from "../../inference/fitting/mixture-start.ts";
import { LikelihoodObjective } from "../../inference/fitting/objective.ts";
import { type Fit, getWarmStart } from "../../inference/fitting/optimum.ts";
import { maximiseSubproblem, type SubproblemResult } from "../../inference/fitting/shared-parameters.ts";
import { isSaturated } from "../../inference/fitting/tree-length.ts";
import { INFERRED_TREE_NAME } from "../../inference/search/fitted-tree.ts";
import { createFitterWithTree, searchFromFit } from "../../inference/search/infer-tree.ts";
import { InputError } from "../../input-error.ts";
import { parseModel } from "../../io/model/model-name.ts";
import { buildCompetingModels, buildModel, type Model, withFixedRateMatrices } from "../../models/model.ts";
import {
  type BlockValues,
  deserialiseValues,
  type SerialisedValues,
  serialiseValues,
} from "../../models/parameters.ts";
import { formatModelName, toLgModel } from "../../models/spec.ts";
import { assertSharedMatrix } from "../../models/substitution-counts.ts";
import type { DatasetRecord } from "../../records/dataset.ts";
import { DEFAULT_TRAINING_MODEL, type TrainOptions } from "./options.ts";

/** The lnL tolerance of one alignment's branch lengths and rates. */
const SUBPROBLEM_TOLERANCE = 0.002;

/** `TrainOptions`, with the values of the shared parameters and the amino acid counts of all training alignments. */
export type SharedOptions = TrainOptions & { sharedValues: SerialisedValues; stateCounts: number[] };

export interface AlignmentState extends FitterState {
  /** The alignment's branch lengths and rate distribution. */
  values: SerialisedValues;
}

interface AlignmentFit {
  name: string;
  lnL: number;
  isSaturated: boolean;
  state: AlignmentState;
}

export type InitialFit = AlignmentFit & { stateCounts: number[]; variableSiteCount: number };
export type FinalFit = AlignmentFit & { record: DatasetRecord };
export type TestFit = FinalFit & { builtInLnLs: { matrix: string; lnL: number }[] };

/** Returns the model of `options`, with +F frequencies from `stateCounts`. Throws if it has no free matrix parameter. */
export function buildTrainingModel(options: TrainOptions, stateCounts?: readonly number[]): Model {
  const spec = parseModel(options.model ?? DEFAULT_TRAINING_MODEL, options);
  assertSharedMatrix(spec, "train");
  if (spec.siteProfiles) {
    const problem = `${formatModelName(spec)} has profiles for the sites of one alignment, which a trained model cannot keep.`;
    throw new InputError(
      "model",
      problem,
      "Train under a mixture, as in GTR20+C20, or use fit on one alignment.",
    );
  }
  const model = buildModel(spec, options, stateCounts && Float64Array.from(stateCounts));
  if (model.classes.blocks.some(({ id, transform }) => transform && !(id in spec.fixed))) return model;
  const problem = `The model ${formatModelName(spec)} has nothing to train.`;
  throw new InputError("model", problem, "Use GTR20, or property weights as in LG:VPCAGT.");
}

function buildFixedModel(options: SharedOptions): Model {
  const model = buildTrainingModel(options, options.stateCounts);
  return withFixedRateMatrices(model, deserialiseValues(options.sharedValues));
}

function saveState(fitter: Fitter, { rates }: Model, values: BlockValues): AlignmentState {
  const entries = [...rates.blocks.map(({ id }) => id), "lengths"].map((id) => [id, values[id]]);
  return { ...saveFitter(fitter), values: serialiseValues(Object.fromEntries(entries)) };
}

function summariseFit(fitter: Fitter, { objective, point }: Fit, state: AlignmentState): AlignmentFit {
  return {
    name: fitter.data.dataset.name,
    lnL: point.lnL,
    isSaturated: isSaturated(objective, point.values),
    state,
  };
}

function toFinalFit(fitter: Fitter, fit: Fit): FinalFit {
  const recorded = recordFit(fitter, fit);
  // The matrix is recorded once, for all alignments.
  const record = { ...recorded.record, exchangeabilities: undefined, unseenPairs: undefined };
  const state = saveState(fitter, fit.objective.model, fit.point.values);
  return {
    ...summariseFit(fitter, fit, state),
    record: createDatasetRecord(fitter, [{ ...recorded, record }]),
  };
}

/** Fits `dataset` under LG with the training model's rate distribution, inferring a tree if it has none. */
export async function fitUnderLg(
  dataset: Dataset,
  rawOptions: TrainOptions,
  context: ExecutionContext,
): Promise<InitialFit> {
  const options = withDatasetCode(dataset, rawOptions);
  const model = buildTrainingModel(options);
  const lgSpec = toLgModel(model.spec);
  const fitter = await createFitterWithTree(dataset, options, context, [lgSpec]);
  const fit = await fitter.fit(lgSpec);
  return {
    ...summariseFit(fitter, fit, saveState(fitter, model, adaptInitialValues(model, fit.point.values))),
    stateCounts: [...fitter.data.stateCounts],
    variableSiteCount: countVariableSites(fitter.data.patterns),
  };
}

/** Optimises the branch lengths and rates of `dataset` from `state`, at the fixed `options.sharedValues`. */
export async function evaluateShared(
  dataset: Dataset,
  { state, ...options }: SharedOptions & { state: AlignmentState },
  context: ExecutionContext,
): Promise<{ result: SubproblemResult; state: AlignmentState }> {
  const fitter = restoreFitter(dataset, options, context, state);
  const model = buildFixedModel(options);
  const objective = new LikelihoodObjective(fitter.likelihood, model);
  const start = objective.coordinates.fromValues(deserialiseValues(state.values));
  const sharedIds = model.classes.blocks.map(({ id }) => id);
  const { point, result } = await maximiseSubproblem(objective, start, model.spec.fixed, sharedIds, {
    tolerance: SUBPROBLEM_TOLERANCE,
  });
  return { result, state: saveState(fitter, model, point.values) };
}

/** Fits `dataset` from `state` with restarts. If `searchesTree` is set, an inferred tree is searched again. */
export async function refitShared(
  dataset: Dataset,
  { state, searchesTree, ...options }: SharedOptions & { state: AlignmentState; searchesTree: boolean },
  context: ExecutionContext,
): Promise<FinalFit> {
  const model = buildFixedModel(options);
  const fitFrom = (fitter: Fitter, values: BlockValues): Promise<Fit> =>
    fitter.fit(model.spec, { values, keepsSaturatedLengths: true }, model);
  const fitter = restoreFitter(dataset, options, context, state);
  const fit = await fitFrom(fitter, deserialiseValues(state.values));
  const { treeSearch } = fitter.topology;
  const tree = searchesTree && treeSearch && (await searchFromFit(fitter, fit));
  if (!tree) return toFinalFit(fitter, fit);
  const topology = {
    name: INFERRED_TREE_NAME,
    tree,
    treeSearch: { ...treeSearch, model: "the trained model" },
  };
  const newFitter = new Fitter(fitter.data, topology, fitter.settings, context);
  return toFinalFit(newFitter, await fitFrom(newFitter, { ...fit.point.values, lengths: tree.lengths }));
}

/**
 * Fits the test alignment `dataset` under the trained matrix and each built-in one. A missing tree is inferred under
 * LG, which makes the trained matrix's ΔlnL over LG conservative.
 */
export async function scoreMatrices(
  dataset: Dataset,
  rawOptions: SharedOptions,
  context: ExecutionContext,
): Promise<TestFit> {
  const options = withDatasetCode(dataset, rawOptions);
  const model = buildFixedModel(options);
  const fitter = await createFitterWithTree(dataset, options, context, [toLgModel(model.spec)]);
  const fit = await fitter.fit(model.spec, {}, model);
  const finalFit = toFinalFit(fitter, fit);
  const models = finalFit.isSaturated ? [] : buildCompetingModels(model.spec, fit.point.values, options);
  const fits = await Promise.all(models.map((other) => fitter.fit(other.spec, getWarmStart(fit), other)));
  const builtInLnLs = fits.map(({ spec, point }) => ({ matrix: spec.base, lnL: point.lnL }));
  return { ...finalFit, record: { ...finalFit.record, isTest: true }, builtInLnLs };
}
