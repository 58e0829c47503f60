/** The fits and estimates that contrasts of site partitions and of branch sets have in common, on one gene. */
import type { Dataset } from "../../../data/dataset.ts";
import { createDatasetRecord, recordFit } from "../../../inference/fit-records.ts";
import { computeCovariances } from "../../../inference/fitting/covariances.ts";
import { encodeDataset, Fitter } from "../../../inference/fitting/fitter.ts";
import type { AnyObjective } from "../../../inference/fitting/objective.ts";
import {
  type Fit,
  getParametersAtBound,
  type LikelihoodOptimum,
} from "../../../inference/fitting/optimum.ts";
import { withGuideProfiles } from "../../../inference/posterior-profiles.ts";
import { computeUncertainty } from "../../../inference/uncertainty.ts";
import { InputError } from "../../../input-error.ts";
import { getIndexedId } from "../../../models/linked-models.ts";
import type { BlockValues, FixedParameters } from "../../../models/parameters.ts";
import { formatModelName, getFreeWeightIds, type ModelSpec } from "../../../models/spec.ts";
import type { LogLinearTerm } from "../../../models/terms.ts";
import { maximiseObjective } from "../../../numeric/lbfgs.ts";
import type { DatasetRecord } from "../../../records/dataset.ts";
import type { Interval, Uncertainty, WeightEstimates } from "../../../records/fit.ts";
import type { PartitionContrast, PartitionFit, PartitionRecord, WeightDifference } from "../result.ts";
import { mapWeights } from "../test-statistics.ts";
import { type HypothesisFits, testHypothesis } from "./hypotheses.ts";

/** The fit of a gene without partitions, from which every other fit starts. */
export interface BaselineFit {
  fitter: Fitter;
  fit: Fit;
  record: DatasetRecord;
  /** The ids of the free property weights. `weightTerms` has their log-linear terms in the model. */
  weightIds: string[];
  weightTerms: LogLinearTerm[];
}

export type TestResults = Pick<PartitionContrast, "tests" | "differences" | "converged">;
export type PartitionAnalysis = PartitionFit & TestResults;

/** Fits `spec` to the whole gene of `fitter`. Throws if the property weights are unidentifiable. */
export async function fitBaseline(fitter: Fitter, spec: ModelSpec): Promise<BaselineFit> {
  const fit = await fitter.fit(spec);
  const record = createDatasetRecord(fitter, [recordFit(fitter, fit)]);
  if (record.unidentifiable)
    throw new InputError("data", record.unidentifiable, "Use other taxa, or a longer alignment.");
  const weightIds = getFreeWeightIds(spec);
  const weightTerms = fit.objective.model.terms.filter(({ id }) => weightIds.includes(id));
  return { fitter, fit, record, weightIds, weightTerms };
}

/** Fits the model of a baseline fit to `dataset`, a masked copy of its data, on the same topology. */
export async function fitMaskedBaseline(
  { fitter, fit }: BaselineFit,
  dataset: Dataset,
): Promise<BaselineFit> {
  const { settings, topology, context } = fitter;
  const maskedFitter = new Fitter(encodeDataset(dataset, settings), topology, settings, context);
  return fitBaseline(await withGuideProfiles(maskedFitter, [fit.spec]), fit.spec);
}

/** Maximises `objective` locally, from the parameter values `start`. */
export async function maximiseFromValues<Objective extends AnyObjective>(
  objective: Objective,
  start: BlockValues,
  fixedParameters: FixedParameters,
): Promise<LikelihoodOptimum<Objective>> {
  const { coordinates } = objective;
  const bounds = coordinates.getBounds(fixedParameters);
  const optimum = await maximiseObjective(objective, coordinates.fromValues(start), bounds);
  return { ...optimum, objective, fixedParameters };
}

/**
 * Returns one gene's contrast, with the estimates of `gene`. If there is an `adjustedGene` (masked, or with weights
 * that depend on branch length), it gives the tests instead, and its estimates are stored under `adjustedKey`.
 */
export async function createGeneContrast<Gene extends BaselineFit>(
  by: PartitionContrast["by"],
  analyseGene: (gene: Gene, isTested: boolean) => Promise<PartitionAnalysis>,
  gene: Gene,
  adjustedGene?: Gene,
  adjustedKey: "masked" | "byLength" = "masked",
): Promise<PartitionContrast> {
  const [unadjusted, adjusted] = await Promise.all([
    analyseGene(gene, !adjustedGene),
    adjustedGene && analyseGene(adjustedGene, true),
  ]);
  const { tests, differences, converged } = adjusted ?? unadjusted;
  return {
    by,
    model: formatModelName(gene.fit.spec),
    genes: 1,
    ...unadjusted,
    tests,
    differences,
    converged: converged && unadjusted.converged,
    [adjustedKey]: adjusted && { lnL: adjusted.lnL, classes: adjusted.classes },
  };
}

/**
 * Adds weight estimates to `partitions`, from `fits` of the equality hypothesis. Given `variableSiteCounts` (as for
 * `testHypothesis`), it also tests that hypothesis and subtracts each partition's weights from each later one's.
 */
export async function analysePartitions(
  fits: HypothesisFits,
  partitions: readonly Omit<PartitionRecord, keyof WeightEstimates>[],
  variableSiteCounts?: readonly number[],
): Promise<PartitionAnalysis> {
  const { weightIds, nullFit, alternativeFit } = fits;
  const results = variableSiteCounts && (await testHypothesis(fits, variableSiteCounts));
  const covariances = results?.covariances ?? (await computeCovariances(alternativeFit));
  const effectIds = partitions.flatMap((_, i) => weightIds.map((id) => getIndexedId(id, i)));
  const errors = await computeUncertainty(alternativeFit, covariances, effectIds);
  const classes = partitions.map((partition, i) => ({
    ...partition,
    ...getEffectEstimates(fits, errors, (id) => getIndexedId(id, i)),
  }));
  const lnL = { shared: nullFit.point.lnL, separate: alternativeFit.point.lnL };
  const converged = results?.converged ?? (alternativeFit.converged && nullFit.converged);
  if (!results) return { lnL, classes, tests: [], differences: [], converged };
  const differences = classes.flatMap((later, i) =>
    classes.slice(0, i).map((earlier, j) => {
      const correlations = mapWeights(
        weightIds,
        (id) => errors.correlations[getIndexedId(id, i)]?.[getIndexedId(id, j)] ?? 0,
      );
      return widenIntervals(subtractEstimates(later, earlier, correlations), results.intervalFactors);
    }),
  );
  return { lnL, classes, tests: results.tests, differences, converged };
}

/** Returns the alternative fit's estimate of one effect for each weight, multiplied by the positive `scale`. */
export function getEffectEstimates(
  { weightIds, alternativeFit }: HypothesisFits,
  errors: Uncertainty,
  getEffectId: (weightId: string) => string,
  scale = 1,
): WeightEstimates {
  const scaleValue = (value: number | null): number | null => value && value * scale;
  const mapEffects = <Value>(getValue: (effectId: string) => Value, ids = weightIds): Record<string, Value> =>
    mapWeights(ids, (id) => getValue(getEffectId(id)));
  const findWeights = (effectIds: readonly string[] = []): string[] =>
    weightIds.filter((id) => effectIds.includes(getEffectId(id)));
  const { standardErrors, hessianErrors, intervals, profiled, noErrorBecause } = errors;
  return {
    weights: mapEffects((id) => alternativeFit.point.values[id][0] * scale),
    standardErrors: mapEffects((id) => scaleValue(standardErrors[id])),
    hessianErrors: mapEffects((id) => scaleValue(hessianErrors[id])),
    intervals: mapEffects((id) => (intervals[id]?.map(scaleValue) as Interval | undefined) ?? null),
    profiled: findWeights(profiled),
    atBound: findWeights(getParametersAtBound(alternativeFit)),
    noErrorBecause: mapEffects((id) => noErrorBecause[id], findWeights(Object.keys(noErrorBecause))),
  };
}

/** Returns `a` − `b`, with confidence intervals by Zou and Donner's (2008) method. `correlations` is by weight id. */
function subtractEstimates(
  a: PartitionRecord,
  b: PartitionRecord,
  correlations: Record<string, number>,
): WeightDifference {
  const weightIds = Object.keys(correlations);
  const combineErrors = (id: string, x?: number | null, y?: number | null): number | null =>
    typeof x === "number" && typeof y === "number"
      ? Math.sqrt(x * x + y * y - 2 * correlations[id] * x * y)
      : null;
  const weights = mapWeights(weightIds, (id) => a.weights[id] - b.weights[id]);
  const getMargin = ({ weights, intervals }: WeightEstimates, id: string, end: number): number | null => {
    const limit = intervals?.[id]?.[end] ?? null;
    return limit === null ? null : Math.abs(limit - weights[id]);
  };
  const computeInterval = (id: string): Interval | null => {
    const [below, above] = [0, 1].map((end) =>
      combineErrors(id, getMargin(a, id, end), getMargin(b, id, 1 - end)),
    );
    if (below === null && above === null) return null;
    return [below === null ? null : weights[id] - below, above === null ? null : weights[id] + above];
  };
  const [standardErrors, hessianErrors] = (["standardErrors", "hessianErrors"] as const).map((key) =>
    mapWeights(weightIds, (id) => combineErrors(id, a[key]?.[id], b[key]?.[id])),
  );
  const intervals = mapWeights(weightIds, computeInterval);
  const profiled = weightIds.filter((id) => a.profiled?.includes(id) || b.profiled?.includes(id));
  return {
    of: a.name,
    from: b.name,
    weights,
    standardErrors,
    hessianErrors,
    intervals,
    profiled,
    atBound: [],
  };
}

/** Returns `difference` with each symmetric confidence interval widened by its weight's entry in `factors`. */
export function widenIntervals(
  difference: WeightDifference,
  factors: Record<string, number>,
): WeightDifference {
  const { weights, profiled } = difference;
  const intervals = mapWeights(Object.keys(weights), (id) => {
    const factor = profiled?.includes(id) ? 1 : factors[id];
    const limits = difference.intervals?.[id]?.map((limit) =>
      limit === null ? null : weights[id] + (limit - weights[id]) * factor,
    );
    return (limits as Interval | undefined) ?? null;
  });
  return { ...difference, intervals };
}
