/** The tasks of `contrast` on one protein. Their options and outputs are serialisable. */
import { CholeskyDecomposition } from "ml-matrix";
import type { Dataset } from "../../data/dataset.ts";
import { countVariableSites } from "../../data/patterns.ts";
import { maskAberrantSegments } from "../../inference/aberrant-segments.ts";
import { DEFAULT_MODEL, withDatasetCode } from "../../inference/dataset-settings.ts";
import { createDatasetRecord, recordFit } from "../../inference/fit-records.ts";
import { type FitterState, restoreFitter, saveFitter } from "../../inference/fitter-cache.ts";
import type { ExecutionContext } from "../../inference/fitting/context.ts";
import { computeCovariances, selectCovariances } from "../../inference/fitting/covariances.ts";
import type { Fitter } from "../../inference/fitting/fitter.ts";
import { LikelihoodObjective } from "../../inference/fitting/objective.ts";
import type { Fit } from "../../inference/fitting/optimum.ts";
import {
  type SavedOptimum,
  type SubproblemState,
  saveOptima,
  solveSubproblem,
} from "../../inference/fitting/shared-parameters.ts";
import { createFitterWithCode } from "../../inference/genetic-code-choice.ts";
import { computeUncertainty } from "../../inference/uncertainty.ts";
import { InputError } from "../../input-error.ts";
import { parseModel } from "../../io/model/model-name.ts";
import type { FixedParameters } from "../../models/parameters.ts";
import {
  formatModelName,
  getFreeWeightIds,
  hasFreeExchangeabilities,
  type ModelSpec,
} from "../../models/spec.ts";
import type { DatasetRecord } from "../../records/dataset.ts";
import type { ContrastOptions } from "./options.ts";
import { computeMeanPathLength, DIVERGENCE_MODEL, type ProteinStatistics } from "./protein-sample.ts";

/** The fit of one protein with unconstrained property weights. */
export interface ProteinFit {
  record: DatasetRecord;
  statistics: ProteinStatistics;
  fitterState: FitterState;
  optima: SavedOptimum[];
}

/** Parses `options.model`, or the default model. Throws if it has no free weight. */
export function parseContrastModel(options: ContrastOptions): ModelSpec {
  const spec = parseModel(options.model ?? DEFAULT_MODEL, options);
  if (getFreeWeightIds(spec).length > 0) return spec;
  const hint = `Name some, as in ${hasFreeExchangeabilities(spec) ? "LG" : spec.base}:VP.`;
  throw new InputError("model", `${formatModelName(spec)} has no free weight to compare.`, hint);
}

/** Returns the model to contrast, and a fitter for `dataset` whose genetic code and tree have been resolved. */
export async function createContrastFitter(
  dataset: Dataset,
  rawOptions: ContrastOptions,
  context: ExecutionContext,
): Promise<{ fitter: Fitter; spec: ModelSpec }> {
  const options = withDatasetCode(dataset, rawOptions);
  const spec = parseContrastModel(options);
  const namedSpecs = options.model ? [spec] : undefined;
  return { fitter: await createFitterWithCode(dataset, options, context, [spec], namedSpecs), spec };
}

/** Fits the model to `dataset` with unconstrained property weights, after masking aberrant segments. */
export async function fitProtein(
  dataset: Dataset,
  options: ContrastOptions,
  context: ExecutionContext,
): Promise<ProteinFit> {
  const { dataset: maskedDataset, aberrantSegments } = maskAberrantSegments(dataset, context);
  const { fitter, spec } = await createContrastFitter(maskedDataset, options, context);
  context.monitor?.expectFits(1);
  const proteinFit = await buildProteinFit(fitter, await fitter.fit(spec));
  return { ...proteinFit, record: { ...proteinFit.record, aberrantSegments } };
}

/**
 * Returns the record and statistics of `fit`, with confidence intervals for `parameterIds`, or by default for
 * all parameters.
 */
async function buildProteinFit(
  fitter: Fitter,
  fit: Fit,
  parameterIds?: readonly string[],
): Promise<ProteinFit> {
  const record = createDatasetRecord(fitter, [recordFit(fitter, fit)]);
  const allCovariances = record.unidentifiable ? undefined : await computeCovariances(fit);
  const errors = await computeUncertainty(fit, allCovariances, parameterIds);
  Object.assign(record.fits[0], errors);
  const estimableIds = fit.spec.weights.filter((id) => errors.standardErrors[id]);
  const covariances = allCovariances && selectCovariances(allCovariances, estimableIds);
  const isUsable = covariances && new CholeskyDecomposition(covariances.hessian).isPositiveDefinite();
  const { tree } = fitter.topology;
  const { values } = fit.point;
  const statistics = {
    covariances: isUsable ? covariances : { names: [], hessian: [], sandwich: [] },
    variableSiteCount: countVariableSites(fitter.data.patterns),
    taxa: tree.tips,
    divergence:
      computeMeanPathLength(tree, values.lengths) * fit.objective.model.getNonsynonymousRate(values),
  };
  const optima = saveOptima(fit, allCovariances?.secants);
  return { record, statistics, fitterState: saveFitter(fitter), optima };
}

interface FixedWeightsOptions extends ContrastOptions, FitterState, Pick<ProteinFit, "optima"> {
  /** Sets of fixed property weights, each with the optimiser state from the previous iteration. */
  subproblems: { values: FixedParameters; state?: SubproblemState }[];
}

/** Maximises the protein's lnL with the weights of each of `subproblems` fixed, from its local `optima`. */
export async function fitWithFixedWeights(
  dataset: Dataset,
  { subproblems, optima, inferred, guided, ...options }: FixedWeightsOptions,
  context: ExecutionContext,
): Promise<Awaited<ReturnType<typeof solveSubproblem>>[]> {
  const fitter = restoreFitter(maskAberrantSegments(dataset, context).dataset, options, context, {
    inferred,
    guided,
  });
  const model = fitter.buildModel(parseContrastModel(options));
  return Promise.all(
    subproblems.map(({ values, state }) =>
      solveSubproblem(new LikelihoodObjective(fitter.likelihood, model), optima, values, state),
    ),
  );
}

/** Fits the protein under DIVERGENCE_MODEL, with the genetic code and any `inferred` tree of its first fit. */
export async function fitDivergenceModel(
  dataset: Dataset,
  { inferred, guided, ...options }: ContrastOptions & FitterState,
  context: ExecutionContext,
): Promise<ProteinFit> {
  const spec = parseContrastModel({ ...options, model: DIVERGENCE_MODEL });
  const fitter = restoreFitter(maskAberrantSegments(dataset, context).dataset, options, context, {
    inferred,
    guided,
  });
  return buildProteinFit(fitter, await fitter.fit(spec), spec.weights);
}
