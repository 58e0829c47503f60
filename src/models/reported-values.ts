/** Conversion between the values that a fit uses internally and those that it reports. */

import { getPairIndex, getPairName, PAIR_COUNT } from "../data/empirical-matrix.ts";
import { addScaled, dot, normaliseBySum } from "../numeric/vectors.ts";
import { EXCHANGEABILITIES } from "./exchangeabilities.ts";
import { getBranchEigenSystem } from "./mixture.ts";
import type { Model } from "./model.ts";
import {
  type BlockValues,
  isScalar,
  LENGTH_BOUNDS,
  type ParameterBlock,
  toBlockValues,
} from "./parameters.ts";
import { computeTotalFluxGradient } from "./rate-matrix.ts";
import { getWeightSdId, hasCodonStates, isMixture, type ModelSpec } from "./spec.ts";

/** A parameter block's value in JSON: one number, a list, or numbers keyed by label. */
export type ReportedValue = number | number[] | Record<string, number>;

/** Returns the entry of `values` for `block` in its JSON form. */
export function serialiseBlock(block: ParameterBlock, values: BlockValues): ReportedValue {
  const array = values[block.id];
  if (isScalar(block)) return array[0];
  return block.labels ? Object.fromEntries(block.labels.map((label, i) => [label, array[i]])) : [...array];
}

/** Scales internal `values` for reporting: lengths count all substitutions, and rates and exchangeabilities have mean 1. */
export function toReportedValues(model: Model, values: BlockValues): BlockValues {
  const scale = model.getLengthScale(values);
  const freeRates = values[EXCHANGEABILITIES];
  return {
    ...values,
    ...model.rates.toReportedValues?.(values),
    ...(freeRates && { [EXCHANGEABILITIES]: normaliseBySum(freeRates).map((rate) => PAIR_COUNT * rate) }),
    lengths: values.lengths.map((length) => length * scale),
  };
}

/** Returns equivalent `values` with any interchangeable rate categories in ascending order of rate. */
export function sortRateCategories(model: Model, values: BlockValues): BlockValues {
  return { ...values, ...model.rates.sortCategories?.(values) };
}

/** Converts `reported` branch lengths to observable substitutions. Lengths stay positive, to allow substitutions. */
export function toInternalValues(model: Model, reported: BlockValues): BlockValues {
  const scale = model.getLengthScale(reported);
  const lengths = reported.lengths.map((length) => Math.max(length / scale, LENGTH_BOUNDS[0]));
  return { ...reported, lengths };
}

/** Converts the `gradient` at internal `values` to the gradient for reported values. Simplexes are renormalised. */
export function toReportedGradient(model: Model, values: BlockValues, gradient: BlockValues): BlockValues {
  const logScaleDerivative = -dot(values.lengths, gradient.lengths);
  const scaleGradient = computeTotalFluxGradient(model.exchanges, values);
  const entries = model.blocks.map(({ id, transform }) => {
    const total = gradient[id].slice();
    if (scaleGradient[id]) addScaled(total, logScaleDerivative, scaleGradient[id]);
    const mean = transform?.isSimplex ? dot(normaliseBySum(values[id]), total) : 0;
    return [id, total.map((derivative) => derivative - mean)];
  });
  const scale = model.getLengthScale(values);
  return {
    ...Object.fromEntries(entries),
    lengths: gradient.lengths.map((derivative) => derivative / scale),
  };
}

/** Returns the parameter fields of a fit's record. `spec` may be a sub-model that lacks some weights of `model`. */
export function toRecordFields(
  model: Model,
  spec: ModelSpec,
  values: BlockValues,
): { weights: Record<string, number>; frequencies: Record<string, number> } {
  const reported = {
    ...toReportedValues(model, sortRateCategories(model, values)),
    ...toBlockValues(spec.fixed),
  };
  const [frequencyBlock, ...otherBlocks] = model.blocks.filter(
    ({ id }) => !model.spec.weights.includes(id) && !spec.spreads?.map(getWeightSdId).includes(id),
  );
  const usesMean = isMixture(spec) && spec.frequencies === "own";
  const frequencies = usesMean ? computeMeanFrequencies(model, values) : reported.frequencies;
  const sds = spec.spreads?.map((id) => [id, reported[getWeightSdId(id)][0]]);
  return {
    weights: Object.fromEntries(spec.weights.map((id) => [id, reported[id][0]])),
    ...(sds && { spreads: Object.fromEntries(sds) }),
    ...Object.fromEntries(otherBlocks.map((block) => [block.id, serialiseBlock(block, reported)])),
    ...(hasCodonStates(spec) && spec.weights.length > 0 && { dNdS: computeOverallDnDs(model, values) }),
    frequencies: serialiseBlock(frequencyBlock, { frequencies }) as Record<string, number>,
  };
}

/** An amino acid pair with fewer expected substitutions than this count is reported as unobserved. */
const MIN_OBSERVED_COUNT = 0.02;

/** Under GTR20, returns the sorted names of the amino acid pairs with almost none of `substitutionCount` substitutions. */
export function findUnobservedPairs(
  model: Model,
  values: BlockValues,
  substitutionCount: number,
): string[] | undefined {
  if (!values[EXCHANGEABILITIES]) return undefined;
  const { first, second } = model.exchanges;
  const flux = model.classes.getMeanFlux(values);
  const counts = new Float64Array(PAIR_COUNT);
  first.forEach((i, pair) => (counts[getPairIndex(i, second[pair])] = flux[pair] * substitutionCount));
  const unobserved = [...counts.keys()].filter((pair) => counts[pair] < MIN_OBSERVED_COUNT);
  return unobserved.map(getPairName).sort();
}

/** Averages the components' frequencies by mixture weight, which under LG4X includes the category proportions. */
function computeMeanFrequencies(model: Model, values: BlockValues): Float64Array {
  const { mixture } = model.buildMixture(values);
  const mean = new Float64Array(model.observedStateOf.length);
  for (const component of mixture.components)
    addScaled(mean, component.mixtureWeight, getBranchEigenSystem(mixture, component, 0).frequencies);
  return mean;
}

/** Returns the ratio of nonsynonymous to synonymous substitutions, relative to neutrality. Without weights this is ω. */
function computeOverallDnDs(model: Model, values: BlockValues): number {
  const zeroWeights = Object.fromEntries(model.spec.weights.map((id) => [id, 0]));
  const computeRatio = (point: BlockValues): number =>
    model.getNonsynonymousRate(point) / (model.getLengthScale(point) - model.getNonsynonymousRate(point));
  return computeRatio(values) / computeRatio({ ...values, ...toBlockValues({ ...zeroWeights, omega: 1 }) });
}
