/** Describes a matrix by its difference from LG, in terms of Braun's property weights. */
import { AMINO_ACID_PAIRS, type EmpiricalMatrix, PAIR_COUNT } from "../../data/empirical-matrix.ts";
import { EMPIRICAL_MATRICES } from "../../data/matrices.generated.ts";
import { getAvailableWeightIds, type ModelDefinitions } from "../../models/spec.ts";
import { getPairDistances } from "../../models/substitution-counts.ts";
import { createLeastSquaresSolver } from "../../numeric/regression.ts";
import { addScaled, clamp, dot, multiplyBy, normaliseBySum, subtractVectors } from "../../numeric/vectors.ts";
import type { TrainedMatrix } from "./result.ts";

const NEWTON_STEP_COUNT = 30;
/** The Kullback–Leibler divergence below which a difference from LG is treated as rounding error. */
const MIN_DIVERGENCE = 1e-9;

/** Returns each amino acid pair's proportion of all substitutions under `exchangeabilities` and `frequencies`. */
export function computeFlux(
  exchangeabilities: readonly number[],
  frequencies: readonly number[],
): Float64Array {
  const flux = AMINO_ACID_PAIRS.map(
    ([i, j], pair) => exchangeabilities[pair] * frequencies[i] * frequencies[j],
  );
  return normaliseBySum(Float64Array.from(flux));
}

const toFiniteLog = (value: number): number => Math.log(Math.max(value, Number.MIN_VALUE));

/** Returns a matrix's correlation with LG, and the property weights on LG that approximate it, by Poisson regression. */
export function compareWithLg(
  { exchangeabilities, frequencies }: EmpiricalMatrix,
  { code }: ModelDefinitions,
): TrainedMatrix["againstLg"] {
  const matrices = [exchangeabilities, EMPIRICAL_MATRICES.LG.exchangeabilities];
  const [flux, lgFlux] = matrices.map((matrix) => computeFlux(matrix, frequencies));
  const weightIds = getAvailableWeightIds({});
  const columns = [
    new Float64Array(PAIR_COUNT).fill(1),
    ...weightIds.map((id) => getPairDistances(id, { code }).map((distance) => -distance)),
  ];
  const coefficients = new Float64Array(columns.length);
  let fittedFlux = lgFlux;
  for (let stepIndex = 0; stepIndex < NEWTON_STEP_COUNT; stepIndex++) {
    const step = createLeastSquaresSolver(columns, fittedFlux)(subtractVectors(flux, fittedFlux));
    step.forEach((change, k) => (coefficients[k] += clamp(change, -1, 1)));
    const exponents = new Float64Array(PAIR_COUNT);
    columns.forEach((column, k) => addScaled(exponents, coefficients[k], column));
    fittedFlux = multiplyBy(exponents.map(Math.exp), lgFlux);
  }
  const [lgDivergence, residualDivergence] = [lgFlux, fittedFlux].map((other) =>
    dot(flux, subtractVectors(flux.map(toFiniteLog), other.map(toFiniteLog))),
  );
  const [x, y] = matrices.map((matrix) => {
    const logs = Float64Array.from(matrix, toFiniteLog);
    const mean = dot(flux, logs);
    return logs.map((log, pair) => (log - mean) * Math.sqrt(flux[pair]));
  });
  return {
    correlation: dot(x, y) / Math.sqrt(dot(x, x) * dot(y, y)) || 0,
    weights: Object.fromEntries(weightIds.map((id, k) => [id, coefficients[k + 1]])),
    explained: lgDivergence > MIN_DIVERGENCE ? clamp(1 - residualDivergence / lgDivergence, 0, 1) : null,
  };
}
