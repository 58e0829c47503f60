/** Summaries of weights over datasets, in which an estimate with a one-sided confidence interval is censored. */

import { findDecreasingRoot } from "../numeric/root-finding.ts";
import { computeMedian, sum } from "../numeric/vectors.ts";
import type { MeanWeight } from "../records/fit.ts";
import { AT_A_BOUND, type CensoredValue, type Interval, type WeightEstimates } from "../records/fit.ts";
import { Z_95 } from "./uncertainty.ts";

/** Returns the finite limit of the confidence interval of `parameter`, if the interval is one-sided. */
export function getOneSidedLimit(fit: WeightEstimates, parameter: string): CensoredValue | undefined {
  const [low = null, high = null] = fit.intervals?.[parameter] ?? [];
  if (low !== null && high === null) return { value: low, limit: "lower" };
  return low === null && high !== null ? { value: high, limit: "upper" } : undefined;
}

/** Whether `parameter` has no confidence interval, for a reason other than lying at a bound. */
export function isUndetermined({ intervals, noErrorBecause }: WeightEstimates, parameter: string): boolean {
  return intervals?.[parameter] === null && noErrorBecause?.[parameter] !== AT_A_BOUND;
}

/** Returns the estimate or one-sided limit of `weightId` in `fit`: 0 if absent, and undefined if undetermined. */
export function getCensoredEstimate(fit: WeightEstimates, weightId: string): CensoredValue | undefined {
  if (isUndetermined(fit, weightId)) return undefined;
  const value = fit.weights[weightId] ?? 0;
  // At a bound and without an interval, only the sign of the weight is known.
  const sign: CensoredValue = { value: 0, limit: value > 0 ? "lower" : "upper" };
  return getOneSidedLimit(fit, weightId) ?? (fit.atBound.includes(weightId) ? sign : { value });
}

type Fits = readonly WeightEstimates[];

/** Returns the lower and the upper bounds of `weightId` in `fits`. A censored value is infinite on its open side. */
function getValueBounds(fits: Fits, weightId: string): number[][] {
  const values = fits.flatMap((fit) => getCensoredEstimate(fit, weightId) ?? []);
  return [
    values.map(({ value, limit }) => (limit === "upper" ? -Infinity : value)),
    values.map(({ value, limit }) => (limit === "lower" ? Infinity : value)),
  ];
}

function toCensoredValue([lower, upper]: number[]): CensoredValue | undefined {
  if (Number.isFinite(lower)) return lower === upper ? { value: lower } : { value: lower, limit: "lower" };
  return Number.isFinite(upper) ? { value: upper, limit: "upper" } : undefined;
}

/** Returns the mean of `weightId` over `fits`: censored if any estimate is, and undefined if it has no finite bound. */
export function computeMeanWeight(fits: Fits, weightId: string): CensoredValue | undefined {
  return toCensoredValue(getValueBounds(fits, weightId).map((values) => sum(values) / values.length));
}

/** Returns the median of `weightId` over `fits`, censored only if at least half of the estimates are. */
export function computeMedianWeight(fits: Fits, weightId: string): CensoredValue | undefined {
  const bounds = getValueBounds(fits, weightId).map(computeMedian);
  if (!bounds.every(Number.isFinite)) return toCensoredValue(bounds);
  const determined = fits.filter((fit) => !isUndetermined(fit, weightId));
  return { value: computeMedian(determined.map(({ weights }) => weights[weightId] ?? 0)) };
}

/**
 * One protein's estimate of a weight. In the random-effects model, true weights vary about their group's mean
 * with variance τ².
 */
export interface WeightEstimate extends CensoredValue {
  variance: number;
}

/**
 * The standard error 1/D imputed to a censored weight φ, for a pair distance D. There lnL ≈ −n exp(−φD),
 * which at the confidence limit has the value and derivative of a normal estimate 1.96/D beyond it. D is ln 2
 * for G, the weight that is most often unbounded.
 */
export const CENSORED_STANDARD_ERROR = 1 / Math.LN2;

/** Imputes a normal estimate beyond `bound`: at least as extreme as `median`, and no more so than `estimate`. */
function imputeCensoredEstimate(bound: CensoredValue, estimate: number, median: number): WeightEstimate {
  const side = bound.limit === "lower" ? 1 : -1;
  const matched = side * bound.value + Z_95 * CENSORED_STANDARD_ERROR;
  const value = side * Math.min(side * estimate, Math.max(matched, side * median));
  const variance = CENSORED_STANDARD_ERROR ** 2;
  return matched > side * median ? { value, variance, limit: bound.limit } : { value, variance };
}

/**
 * Returns the estimate and variance of `weightId` in each of `fits`, if any. A profile interval's variance is
 * from its limit on the side of the median estimate. An absent weight is 0, with the median variance.
 */
export function getWeightEstimates(fits: Fits, weightId: string): (WeightEstimate | undefined)[] {
  const censoredValues = fits.map((fit) => fit.intervals?.[weightId] && getCensoredEstimate(fit, weightId));
  const median = computeMedian(censoredValues.flatMap((censoredValue) => censoredValue?.value ?? []));
  const estimates = censoredValues.map((censoredValue, i): WeightEstimate | undefined => {
    const { weights, intervals, profiled, standardErrors, hessianErrors } = fits[i];
    if (!censoredValue) return undefined;
    const { value, limit } = censoredValue;
    if (limit) return imputeCensoredEstimate(censoredValue, weights[weightId], median);
    // With few substitutions a sandwich error can be near zero by chance, so the Hessian error is its minimum.
    const error = profiled?.includes(weightId)
      ? (value - (intervals?.[weightId]?.[value > median ? 0 : 1] ?? NaN)) / Z_95
      : Math.max(standardErrors?.[weightId] ?? NaN, hessianErrors?.[weightId] ?? NaN);
    return { value, variance: error ** 2 };
  });
  const variance = computeMedian(estimates.flatMap((estimate) => estimate?.variance ?? []));
  return estimates.map((estimate, i) =>
    weightId in fits[i].weights || Number.isNaN(variance) ? estimate : { value: 0, variance },
  );
}

/** Returns `estimates` without the undefined entries. */
export const dropMissingEstimates = (estimates: readonly (WeightEstimate | undefined)[]): WeightEstimate[] =>
  estimates.filter((estimate) => estimate !== undefined);

/** Returns the mean of `estimates` weighted by 1 / (variance + `tau2`), and its variance. */
export function computeWeightedMean(estimates: readonly WeightEstimate[], tau2: number): WeightEstimate {
  const precision = sum(estimates.map(({ variance }) => 1 / (variance + tau2)));
  const value = sum(estimates.map(({ value, variance }) => value / (variance + tau2))) / precision;
  return { value, variance: 1 / precision };
}

/** Returns Cochran's Q: the sum of squared standardised residuals about the mean of each of `groups`, given τ² = `tau2`. */
export function computeCochranQ(groups: readonly (readonly WeightEstimate[])[], tau2: number): number {
  return sum(
    groups.flatMap((estimates) => {
      const mean = computeWeightedMean(estimates, tau2).value;
      return estimates.map(({ value, variance }) => (value - mean) ** 2 / (variance + tau2));
    }),
  );
}

/** Returns the degrees of freedom of Cochran's Q for `groups`. */
export function countResidualDf(groups: readonly (readonly WeightEstimate[])[]): number {
  return sum(groups.map(({ length }) => Math.max(0, length - 1)));
}

export const TAU2_RANGE = [1e-10, 1e4] as const;

/** Returns the Paule–Mandel estimate of the between-dataset variance τ² within `groups`: where Cochran's Q equals df. */
export function estimateBetweenVariance(groups: readonly (readonly WeightEstimate[])[]): number {
  const df = countResidualDf(groups);
  return df > 0 ? findDecreasingRoot((tau2) => computeCochranQ(groups, tau2) - df, 0.1, TAU2_RANGE) : 0;
}

/** Returns the random-effects mean of `estimates`. It has a `limit` if some are censored, all on the same side. */
export function computePooledMean(
  estimates: readonly WeightEstimate[],
  tau2: number = estimateBetweenVariance([estimates]),
): MeanWeight {
  if (estimates.length === 0) return { proteins: 0, mean: null, standardError: null };
  const { value, variance } = computeWeightedMean(estimates, tau2);
  const [limit, oppositeLimit] = new Set(estimates.flatMap((estimate) => estimate.limit ?? []));
  const mean = { proteins: estimates.length, mean: value, standardError: Math.sqrt(variance) };
  return limit && !oppositeLimit ? { ...mean, limit } : mean;
}

/** Returns the 95% confidence interval of a pooled mean, which is one-sided if the mean is censored. */
export function getIntervalOfMean({ mean, standardError, limit }: MeanWeight): Interval | undefined {
  if (mean === null || standardError === null) return undefined;
  const margin = Z_95 * standardError;
  return [limit === "upper" ? null : mean - margin, limit === "lower" ? null : mean + margin];
}

/** Returns the mean of `pooled` or, if it is censored, its one finite 95% confidence limit. */
export function getCensoredMean(pooled: MeanWeight): CensoredValue | undefined {
  const { mean, limit } = pooled;
  const [low, high] = getIntervalOfMean(pooled) ?? [];
  const value = limit ? (low ?? high) : mean;
  return typeof value === "number" ? { value, limit } : undefined;
}
