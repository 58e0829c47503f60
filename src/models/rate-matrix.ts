/** The rate matrix Q_ij = exchangeability_ij × π_j, scaled to one observable substitution per unit length; its gradient. */

import { getPairIndex } from "../data/empirical-matrix.ts";
import { diagonaliseSymmetric } from "../numeric/linear-algebra.ts";
import { addScaled, divideBy, dot, multiplyBy, sum } from "../numeric/vectors.ts";
import { EXCHANGEABILITIES, type ExchangeabilityModel } from "./exchangeabilities.ts";
import type { EigenSystem, RateMatrixGradient } from "./mixture.ts";
import type { BlockValues } from "./parameters.ts";
import { getValueDerivative } from "./terms.ts";

export interface RateMatrix {
  /** The equilibrium frequencies π, by state. */
  frequencies: Float64Array;
  /** The substitutions per unit length, 2 π_i Q_ij, of each state pair (i, j) in the `ExchangeabilityModel`. */
  flux: Float64Array;
}

/** Builds the rate matrix of `exchanges` at the frequencies, terms and any free exchangeabilities in `values`. */
export function buildRateMatrix(exchanges: ExchangeabilityModel, values: BlockValues): RateMatrix {
  const { first, second, baseline, isVisible, terms, distances, observedStateOf } = exchanges;
  const frequencies = new Float64Array(observedStateOf.length);
  for (let i = 0; i < frequencies.length; i++)
    frequencies[i] =
      values.frequencies[observedStateOf[i]] / exchanges.stateMultiplicities[observedStateOf[i]];
  const flux = new Float64Array(baseline.length);
  const freeRates = values[EXCHANGEABILITIES];
  terms.forEach(({ id, exponent }, k) =>
    addScaled(flux, -exponent.toCoordinate(values[id][0]), distances[k]),
  );
  for (let pair = 0; pair < flux.length; pair++) {
    flux[pair] = baseline[pair] * Math.exp(flux[pair]) * frequencies[first[pair]] * frequencies[second[pair]];
    if (freeRates) flux[pair] *= freeRates[getPairIndex(first[pair], second[pair])];
  }
  return { frequencies, flux: addScaled(new Float64Array(flux.length), 1 / dot(flux, isVisible), flux) };
}

/** Returns each state pair's proportion of the observable substitutions. */
export function getVisibleFlux({ isVisible }: ExchangeabilityModel, { flux }: RateMatrix): Float64Array {
  return multiplyBy(flux.slice(), isVisible);
}

/** Returns the eigensystem of the rate matrix `q`, which was built from `exchanges`. */
export function diagonaliseRateMatrix(exchanges: ExchangeabilityModel, q: RateMatrix): EigenSystem {
  const { frequencies, flux } = q;
  const size = frequencies.length;
  const symmetric = new Float64Array(size * size);
  for (let pair = 0; pair < flux.length; pair++) {
    const i = exchanges.first[pair];
    const j = exchanges.second[pair];
    const directedFlux = flux[pair] / 2;
    symmetric[i * size + j] = directedFlux / Math.sqrt(frequencies[i] * frequencies[j]);
    symmetric[j * size + i] = symmetric[i * size + j];
    symmetric[i * size + i] -= directedFlux / frequencies[i];
    symmetric[j * size + j] -= directedFlux / frequencies[j];
  }
  const { values, vectors } = diagonaliseSymmetric(symmetric, size);
  return { frequencies, eigenvalues: values, eigenvectors: vectors };
}

/** Applies the chain rule to the `gradient` of the rate matrix `q`, built at `values`, and returns ∂lnL/∂`values`. */
export function pullBackRateMatrix(
  exchanges: ExchangeabilityModel,
  values: BlockValues,
  q: RateMatrix,
  gradient: RateMatrixGradient,
): BlockValues {
  const { first, second, observedStateOf, alphabet } = exchanges;
  const { rateMatrix: qGradient, frequencies: rootGradient } = gradient;
  const size = observedStateOf.length;
  const logFrequencyGradient = new Float64Array(alphabet.length);
  const logRateGradient = new Float64Array(q.flux.length);
  // Returns ∂lnL/∂ln Q_ij, where Q_ii changes so that the row sums to zero.
  const getLogDerivative = (i: number, j: number, pair: number): number =>
    ((qGradient[i * size + j] - qGradient[i * size + i]) * q.flux[pair]) / (2 * q.frequencies[i]);
  for (let pair = 0; pair < logRateGradient.length; pair++) {
    const forward = getLogDerivative(first[pair], second[pair], pair);
    const backward = getLogDerivative(second[pair], first[pair], pair);
    logFrequencyGradient[observedStateOf[second[pair]]] += forward;
    logFrequencyGradient[observedStateOf[first[pair]]] += backward;
    logRateGradient[pair] = forward + backward;
  }
  // Q is normalised, so raising one observable pair's flux lowers every rate.
  const scaleDerivative = sum(logRateGradient);
  const visibleFlux = getVisibleFlux(exchanges, q);
  addScaled(logRateGradient, -scaleDerivative, visibleFlux);
  addScaled(logFrequencyGradient, -2 * scaleDerivative, computeInflow(exchanges, visibleFlux));
  for (let i = 0; i < size; i++)
    logFrequencyGradient[observedStateOf[i]] += rootGradient[i] * q.frequencies[i];
  return toValueGradient(exchanges, values, logFrequencyGradient, logRateGradient);
}

/** Returns ∂ ln Σ flux/∂`values`, which is zero unless the model has hidden states. */
export function computeTotalFluxGradient(exchanges: ExchangeabilityModel, values: BlockValues): BlockValues {
  const q = buildRateMatrix(exchanges, values);
  const total = sum(q.flux);
  const logRateGradient = getVisibleFlux(exchanges, q).map((visible, pair) => q.flux[pair] / total - visible);
  // A pair's flux is proportional to the frequencies of both of its states.
  const logFrequencyGradient = computeInflow(exchanges, logRateGradient).map((inflow) => 2 * inflow);
  return toValueGradient(exchanges, values, logFrequencyGradient, logRateGradient);
}

/** Converts the gradients for ln(frequency), by observed state, and ln(exchangeability), by pair, to one for `values`. */
function toValueGradient(
  { terms, distances, first, second }: ExchangeabilityModel,
  values: BlockValues,
  logFrequencyGradient: Float64Array,
  logRateGradient: Float64Array,
): BlockValues {
  const gradient: Record<string, Float64Array> = {
    frequencies: divideBy(logFrequencyGradient, values.frequencies),
  };
  terms.forEach((term, k) => {
    const phiDerivative = -dot(logRateGradient, distances[k]);
    gradient[term.id] = Float64Array.of(phiDerivative / getValueDerivative(term, values));
  });
  const freeRates = values[EXCHANGEABILITIES];
  if (!freeRates) return gradient;
  const logGradient = new Float64Array(freeRates.length);
  first.forEach((i, pair) => (logGradient[getPairIndex(i, second[pair])] = logRateGradient[pair]));
  return { ...gradient, [EXCHANGEABILITIES]: divideBy(logGradient, freeRates) };
}

/** Returns the inflow to each observed state: half the summed `flux` of the state pairs that include that state. */
export function computeInflow(exchanges: ExchangeabilityModel, flux: Float64Array): Float64Array {
  const { first, second, observedStateOf, alphabet } = exchanges;
  const inflow = new Float64Array(alphabet.length);
  for (let pair = 0; pair < flux.length; pair++) {
    inflow[observedStateOf[first[pair]]] += flux[pair] / 2;
    inflow[observedStateOf[second[pair]]] += flux[pair] / 2;
  }
  return inflow;
}
