/**
 * Standard errors and 95% confidence intervals of a fit's weights, κ and ω. They are computed on a term's
 * exponent φ: the weight itself, −ln κ or −ln ω. A `side` is −1 for decreasing φ and 1 for increasing φ.
 */
import { getPairName, PAIR_COUNT } from "../data/empirical-matrix.ts";
import { EXCHANGEABILITIES } from "../models/exchangeabilities.ts";
import type { LogLinearTerm } from "../models/terms.ts";
import { addScaled, clamp, computeMedian } from "../numeric/vectors.ts";
import {
  AT_A_BOUND,
  type FitRecord,
  type Interval,
  NOT_IDENTIFIABLE,
  type Uncertainty,
} from "../records/fit.ts";
import { getCoordinateBounds } from "./fitting/coordinates.ts";
import { computeCovariances, computeProportionErrors, type FitCovariances } from "./fitting/covariances.ts";
import { type LikelihoodOptimum, refitWithFixed } from "./fitting/optimum.ts";

export const Z_95 = 1.959963984540054;
/** A sandwich interval is accepted if √(2ΔlnL) at both limits is within this relative error of its critical value. */
const QUADRATIC_TOLERANCE = 0.15;
/** The smallest interval half-width m whose lnL is checked. √(2ΔlnL) deviates from linear by at most m/6, relatively. */
const MIN_CHECKED_MARGIN = 0.6;
/**
 * The search for a profile limit ends with one Newton step, once √(2ΔlnL) is within this relative error of
 * its critical value.
 */
const PROFILE_END_TOLERANCE = 0.1;
/** The lnL tolerance of each refit along a profile likelihood. */
const REFIT_TOLERANCE = 0.02;
const MAX_REFIT_COUNT = 16;
/** The typical distance of a finite confidence limit from zero, and the largest profile step, in the exponent φ. */
const TYPICAL_CONFIDENCE_LIMIT = 4;
const MAX_PROFILE_STEP = 5;
/** The bound of a weight is active if the absolute derivative of lnL at that bound exceeds this. */
const MIN_ACTIVE_BOUND_GRADIENT = 0.02;

/** The quadratic approximation of the profile likelihood of one term. */
interface QuadraticApproximation {
  /** The sandwich standard error of the term's exponent φ. */
  error: number;
  /** The sandwich variance divided by the inverse-Hessian variance. */
  ratio: number;
  /** The derivative of every optimiser coordinate with respect to this term's coordinate, along the profile. */
  path: Float64Array;
}

/** Returns the critical value of √(2ΔlnL) for a variance `ratio`, which with few substitutions can be below 1 by chance. */
const getCriticalRoot = (ratio: number): number => Z_95 * Math.sqrt(Math.max(1, ratio));

/** Returns the log-linear term `id` of the fitted model. */
export function getTerm({ objective: { model } }: LikelihoodOptimum, id: string): LogLinearTerm {
  return model.terms[model.terms.findIndex((term) => term.id === id)];
}

const getExponent = ({ point }: LikelihoodOptimum, { id, exponent }: LogLinearTerm): number =>
  exponent.toCoordinate(point.values[id][0]);

const toCoordinate = ({ curve, exponent }: LogLinearTerm, phi: number): number =>
  curve.toCoordinate(exponent.toValue(phi));

/** Returns the lower (`side` < 0) or upper (`side` > 0) bound of the exponent φ of `term`. */
function getExponentBound(term: LogLinearTerm, side: number): number {
  const limits = getCoordinateBounds(term).map((u) => term.exponent.toCoordinate(term.curve.toValue(u)));
  return side > 0 ? Math.max(...limits) : Math.min(...limits);
}

/** Converts `limits` of the exponent φ to an interval of the value of `term`, in increasing order. */
function toTermInterval(term: LogLinearTerm, limits: (number | null)[]): Interval {
  const [a, b] = limits.map((phi) => (phi === null ? null : term.exponent.toValue(phi)));
  return term.exponent.getDerivative(0) > 0 ? [a, b] : [b, a];
}

/** Returns the coordinates at which `term` has exponent `phi` and the others follow `path`, clamped to their bounds. */
function predictProfilePoint(
  fit: LikelihoodOptimum,
  term: LogLinearTerm,
  phi: number,
  path: Float64Array,
): Float64Array {
  const { x } = fit.point;
  const step = toCoordinate(term, phi) - x[fit.objective.coordinates.indexOf(term.id)];
  const predicted = addScaled(x.slice(), step, path);
  for (const [i, [lower, upper]] of fit.objective.coordinates.getBounds(fit.fixedParameters))
    predicted[i] = clamp(predicted[i], lower, upper);
  return predicted;
}

/**
 * Returns the estimate ± 1.96 sandwich errors, if lnL decreases as predicted at both limits. It takes at most
 * two evaluations.
 */
async function computeSandwichInterval(
  fit: LikelihoodOptimum,
  term: LogLinearTerm,
  quadratic: QuadraticApproximation,
): Promise<Interval | undefined> {
  const { objective, point } = fit;
  const { error, ratio, path } = quadratic;
  const margin = Z_95 * error;
  const limits = [-1, 1].map((side) => getExponent(fit, term) + side * margin);
  if (limits[0] < getExponentBound(term, -1) || limits[1] > getExponentBound(term, 1)) return undefined;
  const computeRoot = async (phi: number): Promise<number> => {
    if (margin < MIN_CHECKED_MARGIN) return Z_95 * Math.sqrt(ratio);
    const values = objective.coordinates.toValues(predictProfilePoint(fit, term, phi, path));
    return Math.sqrt(2 * (point.lnL - (await objective.likelihood.computeLnL(objective.model, values))));
  };
  const roots = await Promise.all(limits.map(computeRoot));
  const isQuadratic = roots.every(
    (root) => Math.abs(root / getCriticalRoot(ratio) - 1) < QUADRATIC_TOLERANCE,
  );
  return isQuadratic ? toTermInterval(term, limits) : undefined;
}

/**
 * Returns the interval at whose limits the profile lnL is 1.92 × `ratio` below the maximum. A limit that does
 * not exist is null.
 */
async function computeProfileInterval(
  fit: LikelihoodOptimum,
  term: LogLinearTerm,
  ratio: number,
  quadratic?: QuadraticApproximation,
): Promise<Interval> {
  const limits = [-1, 1].map((side) => findProfileLimit(fit, term, side, getCriticalRoot(ratio), quadratic));
  return toTermInterval(term, await Promise.all(limits));
}

/**
 * Returns the decrease in lnL when only `term` moves to its bound on `side`: an upper bound on the decrease
 * of the profile lnL.
 */
export async function computeLnLDecreaseAtBound(
  { objective, point }: LikelihoodOptimum,
  term: LogLinearTerm,
  side: number,
): Promise<number> {
  const { coordinates, likelihood, model } = objective;
  const x = point.x.with(coordinates.indexOf(term.id), toCoordinate(term, getExponentBound(term, side)));
  return point.lnL - (await likelihood.computeLnL(model, coordinates.toValues(x)));
}

/** Returns the exponent φ of `term` on `side` where √(2ΔlnL) equals `target`, or null, by bracketed Newton iteration. */
async function findProfileLimit(
  fit: LikelihoodOptimum,
  term: LogLinearTerm,
  side: number,
  target: number,
  quadratic?: QuadraticApproximation,
): Promise<number | null> {
  const estimate = getExponent(fit, term);
  const maxDistance = side * (getExponentBound(term, side) - estimate);
  if (2 * (await computeLnLDecreaseAtBound(fit, term, side)) < target ** 2) return null;

  const predicted = quadratic ? (target * quadratic.error) / Math.sqrt(quadratic.ratio) : Infinity;
  // Toward an unbounded estimate ΔlnL decays exponentially, so the finite limit is much closer to zero.
  const typical = Math.abs(estimate) - TYPICAL_CONFIDENCE_LIMIT;
  const isUnbounded = predicted > typical && side * estimate < -(TYPICAL_CONFIDENCE_LIMIT + 1);
  let distance = Math.min(maxDistance, isUnbounded ? typical : Math.min(predicted, MAX_PROFILE_STEP));
  let [inside, outside, insideFit] = [0, Infinity, fit];
  for (let refitCount = 0; refitCount < MAX_REFIT_COUNT; refitCount++) {
    const phi = estimate + side * distance;
    const x =
      quadratic && distance === predicted ? predictProfilePoint(fit, term, phi, quadratic.path) : undefined;
    const fixed = { [term.id]: term.exponent.toValue(phi) };
    const profileFit = await refitWithFixed(insideFit, fixed, { x, tolerance: REFIT_TOLERANCE });
    const { lnL, valueGradient } = profileFit.point;
    const root = Math.sqrt(2 * Math.max(0, fit.point.lnL - lnL));
    const decreaseRate = -side * valueGradient[term.id][0] * term.exponent.getDerivative(phi);
    const residual = isUnbounded ? root * Math.log(target / root) : target - root;
    const next =
      decreaseRate > 0 && root > 0.05 * target ? distance + (residual * root) / decreaseRate : Infinity;
    if (root < target) [inside, insideFit] = [distance, profileFit];
    else outside = distance;
    if (inside === maxDistance) return null;
    const isNearTarget = Math.abs(root / target - 1) < PROFILE_END_TOLERANCE;
    if (isNearTarget && Math.abs(next - distance) < PROFILE_END_TOLERANCE * 3 * distance)
      return next < maxDistance && !hasActiveBound(profileFit) ? estimate + side * next : null;
    if (outside === Infinity)
      distance = Math.min(next, maxDistance, 3 * distance, distance + MAX_PROFILE_STEP);
    else distance = next > inside && next < outside ? next : (inside + outside) / 2;
  }
  return outside < Infinity && !hasActiveBound(insideFit) ? estimate + side * outside : null;
}

/** Whether a free weight has an active bound constraint, which may be the cause of a decrease in the profile lnL. */
function hasActiveBound({ objective, fixedParameters, point }: LikelihoodOptimum): boolean {
  return objective.model.terms.some((term) => {
    const [derivative] = point.valueGradient[term.id];
    const isFreeWeight = term.isWeight && !(term.id in fixedParameters);
    const isAtBound = point.values[term.id][0] === getExponentBound(term, derivative);
    return isFreeWeight && isAtBound && Math.abs(derivative) > MIN_ACTIVE_BOUND_GRADIENT;
  });
}

/** With a larger standard error, a 95% confidence interval would span a weight's whole range. */
const MAX_STANDARD_ERROR = 10;

const getFreeTermIds = ({ objective, fixedParameters }: LikelihoodOptimum): string[] =>
  objective.model.terms.map(({ id }) => id).filter((id) => !(id in fixedParameters));

/**
 * Returns the errors and intervals of the free terms of `fit`, if it has any. With an `unidentifiable`
 * reason, all are null.
 */
export async function estimateUncertainty(
  fit: LikelihoodOptimum,
  unidentifiable?: string,
): Promise<Uncertainty | undefined> {
  return (await estimateUncertaintyWithCovariances(fit, unidentifiable)).errors;
}

/**
 * Returns the standard error of each free exchangeability of `fit`, null for an unobserved pair; or no field
 * if they are fixed.
 */
export async function estimateExchangeabilityErrors(
  fit: LikelihoodOptimum,
  { unseenPairs }: FitRecord,
): Promise<Pick<FitRecord, "exchangeabilityErrors">> {
  if (!unseenPairs) return {};
  const pairs = Array.from({ length: PAIR_COUNT }, (_, pair) => pair);
  const observed = pairs.filter((pair) => !unseenPairs.includes(getPairName(pair)));
  const errors = await computeProportionErrors(fit, EXCHANGEABILITIES, observed);
  return { exchangeabilityErrors: pairs.map((pair) => PAIR_COUNT * errors[observed.indexOf(pair)] || null) };
}

export interface UncertaintyEstimate {
  errors?: Uncertainty;
  /** The covariances from which `errors` were computed. */
  covariances?: FitCovariances;
}

/** Returns the result of `estimateUncertainty` for `fit`, together with the covariances. */
export async function estimateUncertaintyWithCovariances(
  fit: LikelihoodOptimum,
  unidentifiable?: string,
): Promise<UncertaintyEstimate> {
  if (getFreeTermIds(fit).length === 0) return {};
  const covariances = unidentifiable ? undefined : await computeCovariances(fit);
  return { errors: await computeUncertainty(fit, covariances), covariances };
}

/** Returns the errors and intervals of the `terms` of `fit`. `covariances` is undefined if the data are unidentifiable. */
export async function computeUncertainty(
  fit: LikelihoodOptimum,
  covariances: FitCovariances | undefined,
  terms: readonly string[] = getFreeTermIds(fit),
): Promise<Uncertainty> {
  const result: Required<Uncertainty> = {
    standardErrors: {},
    hessianErrors: {},
    intervals: {},
    profiled: [],
    correlations: {},
    noErrorBecause: {},
  };
  const quadratics = covariances && computeQuadraticApproximations(fit, covariances);
  // The median variance ratio is used for a term that has no variances, such as one at a bound.
  const medianRatio = computeMedian(Array.from(quadratics?.values() ?? [], ({ ratio }) => ratio)) || 1;
  const findInterval = async (id: string): Promise<{ interval?: Interval; isProfiled?: boolean }> => {
    if (!quadratics) return {};
    const [term, quadratic] = [getTerm(fit, id), quadratics.get(id)];
    const sandwich = quadratic && (await computeSandwichInterval(fit, term, quadratic));
    if (sandwich) return { interval: sandwich };
    const interval = await computeProfileInterval(fit, term, quadratic?.ratio ?? medianRatio, quadratic);
    return interval.some((limit) => limit !== null) ? { interval, isProfiled: true } : {};
  };
  const intervals = await Promise.all(terms.map(findInterval));
  for (const [index, id] of terms.entries()) {
    const { interval = null, isProfiled } = intervals[index];
    const quadratic = interval ? quadratics?.get(id) : undefined;
    const error = quadratic && quadratic.error * Math.abs(getTermDerivative(fit, id));
    result.standardErrors[id] = error ?? null;
    result.hessianErrors[id] = quadratic && error ? error / Math.sqrt(quadratic.ratio) : null;
    result.intervals[id] = interval;
    if (isProfiled) result.profiled.push(id);
    if (!quadratic)
      result.noErrorBecause[id] =
        interval && !covariances?.names.includes(id) ? AT_A_BOUND : NOT_IDENTIFIABLE;
  }
  const determinedIds = terms.filter((id) => !(id in result.noErrorBecause));
  if (covariances) result.correlations = computeCorrelations(fit, covariances, determinedIds);
  return result;
}

/** Returns the derivative of the value of term `id` with respect to its exponent, at the estimate. */
function getTermDerivative(fit: LikelihoodOptimum, id: string): number {
  const term = getTerm(fit, id);
  return term.exponent.getDerivative(getExponent(fit, term));
}

/** Returns an approximation for each term whose Hessian and sandwich variances are positive and below MAX_STANDARD_ERROR². */
function computeQuadraticApproximations(
  fit: LikelihoodOptimum,
  { names, hessian, sandwich, columns }: FitCovariances,
): Map<string, QuadraticApproximation> {
  const quadratics = new Map<string, QuadraticApproximation>();
  names.forEach((name, c) => {
    const variance = Math.max(sandwich[c][c], getTerm(fit, name).isEven ? hessian[c][c] : 0);
    if (![hessian[c][c], variance].every((value) => value > 0 && value < MAX_STANDARD_ERROR ** 2)) return;
    const diagonal = columns[c][fit.objective.coordinates.indexOf(name)];
    const path = columns[c].map((entry) => entry / diagonal);
    quadratics.set(name, { error: Math.sqrt(variance), ratio: variance / hessian[c][c], path });
  });
  return quadratics;
}

/** Returns the correlations of the values of the terms `determinedIds`, from the covariances of their exponents. */
function computeCorrelations(
  fit: LikelihoodOptimum,
  { names, sandwich }: FitCovariances,
  determinedIds: readonly string[],
): Uncertainty["correlations"] {
  const computeRow = (rowId: string): [string, number][] =>
    determinedIds.map((columnId) => {
      const [c, d] = [names.indexOf(rowId), names.indexOf(columnId)];
      const sign = Math.sign(getTermDerivative(fit, rowId) * getTermDerivative(fit, columnId));
      return [columnId, (sign * sandwich[c][d]) / Math.sqrt(sandwich[c][c] * sandwich[d][d])];
    });
  return Object.fromEntries(determinedIds.map((id) => [id, Object.fromEntries(computeRow(id))]));
}
