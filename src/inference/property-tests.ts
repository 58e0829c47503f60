/**
 * Tests property weights against their neutral ranges: the values that they can take without selection on the
 * property. The weights G and T model the genetic code only in part, so in a 20-state model its remaining
 * effect biases the property weights.
 */

import { AMINO_ACIDS } from "../data/amino-acids.ts";
import { AMINO_ACID_PAIRS, getPairIndex, PAIR_COUNT } from "../data/empirical-matrix.ts";
import { parseModel } from "../io/model/model-name.ts";
import {
  createExchangeabilityModel,
  type ExchangeabilityModel,
  findEmpiricalMatrix,
  PROFILE_MIXTURE_MATRICES,
} from "../models/exchangeabilities.ts";
import { toBlockValues } from "../models/parameters.ts";
import { buildRateMatrix } from "../models/rate-matrix.ts";
import {
  CODE_WEIGHTS,
  getFreeWeightIds,
  hasCodonStates,
  hasProfiles,
  isMixture,
  type ModelDefinitions,
  type ModelSpec,
  toSingleClassModel,
} from "../models/spec.ts";
import { getPairDistances } from "../models/substitution-counts.ts";
import { adjustByHolm, computeChiSquareTail, SIGNIFICANCE_LEVEL } from "../numeric/distributions.ts";
import { applyCoefficients, fitLogLinear } from "../numeric/regression.ts";
import { clamp, normaliseBySum } from "../numeric/vectors.ts";
import type { Claim, PropertyOutcome, PropertyTest } from "../records/dataset.ts";
import type { FitRecord, Interval } from "../records/fit.ts";
import { CENSORED_STANDARD_ERROR } from "./pooled-estimates.ts";
import { Z_95 } from "./uncertainty.ts";

/** One property weight of one fit, or its mean over datasets. */
export interface PropertyEstimate {
  weight: string;
  value: number;
  /** The 95% confidence interval. */
  interval: Interval;
  neutralRange: Interval;
}

/** Whether both limits of the interval have the same sign. A null limit is infinite. */
export function excludesZero([low, high]: Interval): boolean {
  return (low ?? -Infinity) > 0 || (high ?? Infinity) < 0;
}

/**
 * Tests the `estimates` of `model`. `propertyCount` is the number of properties for Holm's adjustment, and includes
 * any that model selection has removed.
 */
export function testProperties(
  model: string,
  estimates: readonly PropertyEstimate[],
  propertyCount: number,
): PropertyTest[] {
  const untested = Array<number>(Math.max(0, propertyCount - estimates.length)).fill(1);
  const pValues = adjustByHolm([...estimates.map(computePValue), ...untested]);
  return estimates.map((estimate, index) => ({
    model,
    weight: estimate.weight,
    sign: estimate.value < 0 ? -1 : 1,
    neutralRange: estimate.neutralRange,
    p: pValues[index],
    outcome: getOutcome(estimate, pValues[index]),
  }));
}

/** Returns the normal p-value, with the standard error from the confidence limit nearer the neutral range. */
function computePValue({ value, interval, neutralRange }: PropertyEstimate): number {
  const [nearSide, farSide] = value < 0 ? [1, 0] : [0, 1];
  const [nearLimit, boundary] = [interval[nearSide], neutralRange[farSide]];
  if (nearLimit === null || boundary === null) return 1;
  const maxError = interval[farSide] === null ? CENSORED_STANDARD_ERROR : Infinity;
  const standardError = Math.min(maxError, Math.abs(value - nearLimit) / Z_95);
  const z = Z_95 + (Math.sign(value) * (nearLimit - boundary)) / standardError;
  return z > 0 ? computeChiSquareTail(z * z, 1) : 1;
}

function getOutcome(
  { value, interval, neutralRange: [lower, upper] }: PropertyEstimate,
  p: number,
): PropertyOutcome {
  if (p < SIGNIFICANCE_LEVEL) return "selection";
  if (upper === null) return "matrix correction";
  if (!excludesZero(interval)) return "not significant";
  if (value < 0 && lower === null) return "relaxed constraint";
  const overlapsRange =
    (interval[0] ?? -Infinity) <= upper && (interval[1] ?? Infinity) >= (lower ?? -Infinity);
  return overlapsRange ? "genetic code" : "not significant";
}

/**
 * Returns `tests`, of a profile mixture, with the outcome `selection` replaced where `singleClassTests` do
 * not confirm it. It is replaced in all tests if `profileDeficit`, the best information criterion with
 * profiles minus the best without, is positive.
 */
export function restrictToConfirmed(
  tests: readonly PropertyTest[],
  singleClassTests: readonly PropertyTest[],
  profileDeficit: number,
): PropertyTest[] {
  return tests.map((test) => {
    if (test.outcome !== "selection") return test;
    if (profileDeficit > 0) return { ...test, outcome: "unsuitable profiles" };
    const isConfirmed = toClaims(singleClassTests).some(
      ({ weight, sign }) => weight === test.weight && sign === test.sign,
    );
    return isConfirmed ? test : { ...test, outcome: "only with profiles" };
  });
}

/** Returns the claims that `tests` support. */
export function toClaims(tests: readonly PropertyTest[]): Claim[] {
  return tests
    .filter(({ outcome }) => outcome === "selection")
    .map(({ model, weight, sign }) => ({ model, weight, sign }));
}

/** The limits of the plausible range of κ, for a fit with no free weight T from which to estimate κ. */
const KAPPA_RANGE = [1, 20];
const INITIAL_KAPPA = 2;
const KAPPA_BOUNDS = [0.2, 100] as const;
/** Bounds on the codon process's property weights. Beyond them, too few amino acid pairs determine the log-linear fit. */
const CODON_WEIGHT_BOUNDS = [-6, 6] as const;
const ITERATION_COUNT = 3;
/** Widens the neutral range for the effect of divergence and ω, measured by simulation. The predicted biases omit it. */
const DIVERGENCE_MARGIN = 0.25;

const codonModelsByCode = new Map<number, ExchangeabilityModel>();

/** Returns the ids of the free weights of `spec` that represent a physicochemical property. */
export function getPropertyWeights(spec: ModelSpec): string[] {
  return getFreeWeightIds(spec).filter((weightId) => !CODE_WEIGHTS.includes(weightId));
}

/** Whether `spec` adds profiles to a matrix that was not estimated with them, so that its weights correct that matrix. */
function isMatrixCorrection({ base, profiles }: ModelSpec): boolean {
  return profiles !== undefined && base !== "F81" && !PROFILE_MIXTURE_MATRICES.includes(base);
}

/**
 * Returns, for each free property weight of `fit`, the range of values that is no evidence of selection on that
 * property. A null limit is infinite. `residueCounts` are the alignment's, by amino acid.
 */
export function computeNeutralRanges(
  fit: FitRecord,
  residueCounts: Readonly<Record<string, number>>,
  definitions: ModelDefinitions,
): Record<string, Interval> {
  const { spec } = fit;
  const weightIds = getPropertyWeights(spec);
  const toRanges = (getRange: (weightId: string) => Interval): Record<string, Interval> =>
    Object.fromEntries(weightIds.map((weightId) => [weightId, getRange(weightId)]));
  if (weightIds.length === 0 || hasCodonStates(spec)) return toRanges(() => [0, 0]);
  if (isMatrixCorrection(spec)) return toRanges(() => [null, null]);
  const predictions = predictBiases(fit, residueCounts, { ...definitions, code: fit.code });
  // A negative weight only relaxes a constraint that the matrix or the profiles already impose.
  const hasLowerLimit = spec.base === "F81" && !hasProfiles(spec);
  return toRanges((weightId) => {
    const values = predictions.map((prediction) => prediction[weightId]);
    const lower = Math.min(0, Math.min(...values) - DIVERGENCE_MARGIN);
    return [hasLowerLimit ? lower : null, Math.max(0, Math.max(...values) + DIVERGENCE_MARGIN)];
  });
}

/**
 * Returns the bias of each free property weight of `fit` in each plausible scenario. The log-linear model is
 * fitted to the rates of a codon process, whose property weights and κ are adjusted until the result
 * reproduces `fit`. The bias is the resulting weight minus that of the codon process.
 */
function predictBiases(
  fit: FitRecord,
  residueCounts: Readonly<Record<string, number>>,
  definitions: ModelDefinitions,
): Record<string, number>[] {
  const spec = toSingleClassModel(fit.spec);
  const weightIds = getFreeWeightIds(spec);
  const properties = getPropertyWeights(spec);
  const fixedIds = spec.weights.filter((weightId) => !weightIds.includes(weightId));
  const distances = new Map(spec.weights.map((id) => [id, getPairDistances(id, definitions)]));
  const getDistances = (ids: readonly string[]): Float64Array[] =>
    ids.flatMap((id) => distances.get(id) ?? []);
  const frequencies = toFrequencies(residueCounts);
  const modelFrequencies = isMixture(fit.spec) ? frequencies : toFrequencies(fit.frequencies);
  const matrix = findEmpiricalMatrix(spec.base, definitions);
  const getWeights = (ids: readonly string[]): number[] => ids.map((id) => fit.weights[id]);
  const matrixFlux = Float64Array.from(
    AMINO_ACID_PAIRS,
    ([i, j], pair) => (matrix?.exchangeabilities[pair] ?? 1) * modelFrequencies[i] * modelFrequencies[j],
  );
  const baseline = applyCoefficients(matrixFlux, getDistances(fixedIds), getWeights(fixedIds));
  const hasFreeT = weightIds.includes("T");
  const fixedProperties = fixedIds.filter((weightId) => !CODE_WEIGHTS.includes(weightId));
  const predictScenario = (initialKappa: number, fixedEffects: readonly string[]): Record<string, number> => {
    let kappa = initialKappa;
    let codonWeights = properties.map(() => 0);
    let biases: number[] = [];
    for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) {
      const neutralFlux = computeNeutralFlux(frequencies, kappa, definitions.code);
      const effects = [...codonWeights, ...getWeights(fixedEffects)];
      const flux = applyCoefficients(neutralFlux, getDistances([...properties, ...fixedEffects]), effects);
      const { coefficients } = fitLogLinear(flux, baseline, getDistances(weightIds));
      // In `weightIds` the properties are first and the weight T is last. T ≈ ln κ + a constant.
      biases = codonWeights.map((weight, k) => coefficients[k] - weight);
      codonWeights = biases.map((bias, k) =>
        clamp(fit.weights[properties[k]] - bias, ...CODON_WEIGHT_BOUNDS),
      );
      if (hasFreeT)
        kappa = clamp(kappa * Math.exp(fit.weights.T - coefficients[weightIds.length - 1]), ...KAPPA_BOUNDS);
    }
    return Object.fromEntries(properties.map((weightId, k) => [weightId, biases[k]]));
  };
  // A fixed property weight may represent selection, or an effect of the genetic code.
  const scenarios = fixedProperties.length > 0 ? [fixedProperties, []] : [[]];
  return (hasFreeT ? [INITIAL_KAPPA] : KAPPA_RANGE).flatMap((kappa) =>
    scenarios.map((fixedEffects) => predictScenario(kappa, fixedEffects)),
  );
}

function toFrequencies(countsByResidue: Readonly<Record<string, number>>): Float64Array {
  return normaliseBySum(Float64Array.from(AMINO_ACIDS, (residue) => countsByResidue[residue] + 1e-10));
}

/** Returns the substitution flux between each of the 190 amino acid pairs, under a codon process with no property weights. */
function computeNeutralFlux(frequencies: Float64Array, kappa: number, code = 1): Float64Array {
  const codonModel = codonModelsByCode.get(code) ?? createExchangeabilityModel(parseModel("AMP"), { code });
  codonModelsByCode.set(code, codonModel);
  const { first, second, aminoAcidOf, isVisible } = codonModel;
  const fluxByPair = new Float64Array(PAIR_COUNT);
  const { flux } = buildRateMatrix(codonModel, { frequencies, ...toBlockValues({ kappa, omega: 1 }) });
  flux.forEach((value, i) => {
    if (isVisible[i]) fluxByPair[getPairIndex(aminoAcidOf[first[i]], aminoAcidOf[second[i]])] += value;
  });
  return fluxByPair;
}
