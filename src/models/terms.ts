/**
 * The log-linear terms: κ, ω and the weights. Each multiplies exchangeabilities by exp(−φ D), for a distance D.
 * A weight that varies among sites is φ + z s, with one z per site and a signed standard deviation (SD) s per weight.
 */

import { clamp } from "../numeric/vectors.ts";
import {
  type BlockValues,
  createScalarParameter,
  type FixedParameters,
  restartFromInfinity,
  type ScalarParameter,
  toBlockValues,
} from "./parameters.ts";
import { getWeightSdId, hasCodonStates, hasHiddenStates, type ModelSpec } from "./spec.ts";
import { IDENTITY, RATIO, type ScalarTransform } from "./transforms.ts";

export interface LogLinearTerm extends ScalarParameter {
  /** Maps the log-linear coefficient φ, as the transform's coordinate, to the parameter's value. */
  exponent: ScalarTransform;
  isWeight?: boolean;
  /** Whether the term's variation among branches, if not modelled, is mistaken for variation in the weights. */
  isConfoundedWithWeights?: boolean;
  /** Whether lnL is an even function of the term, so that near zero the site scores and the sandwich error vanish. */
  isEven?: boolean;
  /** The Fisher information about the term's coordinate, per substitution, from unobservable substitutions. */
  hiddenInformation?: number;
}

/** Returns ∂value/∂φ at `values`, where φ is the log-linear coefficient of the term. */
export const getValueDerivative = ({ id, exponent }: LogLinearTerm, values: BlockValues): number =>
  exponent.getDerivative(exponent.toCoordinate(values[id][0]));

const WEIGHT_DEFAULTS = { curve: IDENTITY, bounds: [-20, 20], nullValue: 0 } as const;
/** The magnitude of a weight beyond which lnL is so flat that the optimiser may stop before the optimum. */
const DIVERGENCE_THRESHOLD = 6;

/** Returns the term for the weight `id`. */
export function createWeightTerm(id: string): LogLinearTerm {
  const parameter = createScalarParameter({ ...WEIGHT_DEFAULTS, id, start: 0, example: 1, maxStep: 4 });
  return { ...parameter, exponent: IDENTITY, isWeight: true, getBoundaryRestart: restartDivergentWeight };
}

const restartDivergentWeight: ScalarParameter["getBoundaryRestart"] = (u, derivative, [lower, upper]) => {
  if (Math.abs(u) <= DIVERGENCE_THRESHOLD) return undefined;
  return derivative * u > 0 ? (u > 0 ? upper : lower) : Math.sign(u) * DIVERGENCE_THRESHOLD;
};

/** Maps the log-linear coefficient φ to the rate multiplier exp(−φ), for κ and ω. */
const MULTIPLIER: ScalarTransform = {
  toValue: (phi) => Math.exp(-phi),
  getDerivative: (phi) => -Math.exp(-phi),
  toCoordinate: (multiplier) => -Math.log(multiplier),
};

export const KAPPA: LogLinearTerm = {
  ...createScalarParameter({ id: "kappa", curve: RATIO, bounds: [0.001, 1000], start: 2, maxStep: 0.7 }),
  getBoundaryRestart: restartFromInfinity,
  exponent: MULTIPLIER,
};

/** The transform for ω. Its coordinate is about the nonsynonymous fraction, in which lnL is smooth up to both bounds. */
const FRACTION: ScalarTransform = {
  toValue: (u) => 0.3 / (1 / clamp(u, 1e-6, 1 - 1e-6) - 1),
  getDerivative: (u) => 0.3 / (1 - u) ** 2,
  toCoordinate: (omega) => omega / (omega + 0.3),
};

export const OMEGA: LogLinearTerm = {
  ...createScalarParameter({
    id: "omega",
    curve: FRACTION,
    bounds: [0.0001, 1000],
    start: 0.3,
    maxStep: 0.3,
  }),
  exponent: MULTIPLIER,
  isConfoundedWithWeights: true,
};

/** ω for protein data, where it acts only through hidden synonymous changes. lnL often has an optimum near each bound. */
const HIDDEN_OMEGA: LogLinearTerm = {
  ...OMEGA,
  isConfoundedWithWeights: false,
  hiddenInformation: 0.05,
  getRestartValues: (omega) => [...(omega > 0.03 ? [0.01] : []), ...(omega < 3 ? [10] : [])],
};

/** Returns the log-linear terms of `spec`: κ and ω for a codon model, then the weights. */
export function getTerms(spec: ModelSpec): LogLinearTerm[] {
  const ratios = hasCodonStates(spec) ? [KAPPA, hasHiddenStates(spec) ? HIDDEN_OMEGA : OMEGA] : [];
  return [...ratios, ...spec.weights.map(createWeightTerm)];
}

/** The means of the quartiles of a normal distribution, ±0.3247 and ±1.2711, rescaled to variance 1. */
const [INNER_SCORE, OUTER_SCORE] = [0.3246628308693, 1.2711062907364].map(
  (mean, _, [a, b]) => mean / Math.sqrt((a * a + b * b) / 2),
);

/** Returns the equiprobable standard scores of the site classes: four if a weight varies among sites, otherwise only 0. */
export function getQuartileScores({ spreads }: ModelSpec): readonly number[] {
  return spreads ? [-OUTER_SCORE, -INNER_SCORE, INNER_SCORE, OUTER_SCORE] : [0];
}

/** Returns the term for the among-site SD of `weightId`. Zero is a stationary point, so starts and restarts avoid it. */
export function createWeightSdTerm(weightId: string): LogLinearTerm {
  return {
    ...createScalarParameter({ ...WEIGHT_DEFAULTS, id: getWeightSdId(weightId), start: 1, maxStep: 2 }),
    getBoundaryRestart: (u) => (Math.abs(u) < 0.05 ? 0.3 : undefined),
    exponent: IDENTITY,
    isEven: true,
  };
}

/** Returns the weights that vary among sites, each at its mean plus `z` standard deviations. */
export function getClassWeights({ spreads = [] }: ModelSpec, values: BlockValues, z: number): BlockValues {
  const getWeight = (id: string): number => values[id][0] + z * values[getWeightSdId(id)][0];
  return Object.fromEntries(spreads.map((id) => [id, Float64Array.of(getWeight(id))]));
}

/** Returns the among-site SDs negated, which leaves lnL unchanged, if the SD of largest magnitude is negative. */
export function normaliseWeightSdSigns(
  { spreads = [] }: ModelSpec,
  values: BlockValues,
): BlockValues | undefined {
  const sds = spreads.map((id) => values[getWeightSdId(id)][0]);
  if (sds.length === 0 || Math.max(...sds) >= -Math.min(...sds)) return undefined;
  return Object.fromEntries(spreads.map((id, i) => [getWeightSdId(id), Float64Array.of(-sds[i])]));
}

const RESTART_SD = 3;

/** Returns restarts that each negate one free among-site SD, because each sign pattern can have a local optimum. */
export function getWeightSdRestarts(
  { spreads = [] }: ModelSpec,
  values: BlockValues,
  fixedParameters: FixedParameters,
): BlockValues[] {
  if (spreads.length < 2) return [];
  const freeIds = spreads.map(getWeightSdId).filter((id) => !(id in fixedParameters));
  const halved = Object.fromEntries(freeIds.map((id) => [id, 0.5 * values[id][0]]));
  return freeIds.map((id) => toBlockValues({ ...halved, [id]: -Math.sign(values[id][0]) * RESTART_SD }));
}
