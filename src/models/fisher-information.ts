/**
 * The approximate Fisher information of frequencies and log-linear terms, in optimiser coordinates u: a
 * multinomial draw at each site's root, plus a Poisson regression of substitution counts on z = ∂ln Q_ij/∂u.
 */

import { createCholeskySolver, type LinearSolver } from "../numeric/linear-algebra.ts";
import { addScaled, dot, multiplyBy } from "../numeric/vectors.ts";
import type { ExchangeabilityModel } from "./exchangeabilities.ts";
import type { DataSummary, ParameterPoint } from "./parameters.ts";
import { computeInflow } from "./rate-matrix.ts";
import { getValueDerivative } from "./terms.ts";
import { MIN_PROPORTION } from "./transforms.ts";

/** A substitution's Fisher information about its state pair, relative to that about its branch. Measured on real data. */
export const EXCHANGE_INFORMATION_FACTOR = 1.4;

/** Returns ∂ ln π_i/∂u_i for frequencies π ∝ u², where u is `roots`, ignoring the normalisation. */
export const getLogDerivatives = (roots: Float64Array): Float64Array =>
  roots.map((u) => (2 * u) / (u * u + MIN_PROPORTION));

/** Returns the Fisher information solver for free frequencies, then log-linear terms. `flux` is observable flux by pair. */
export function createExchangeSolver(
  exchanges: ExchangeabilityModel,
  flux: Float64Array,
  { values, coordinates }: ParameterPoint,
  data: DataSummary,
): LinearSolver {
  const effectiveCount = EXCHANGE_INFORMATION_FACTOR * data.substitutionCount;
  const roots = coordinates.frequencies ?? new Float64Array();
  const frequencyCount = roots.length;
  const size = frequencyCount + exchanges.terms.length;
  // The information matrix is row-major, and only its lower triangle is filled.
  const information = new Float64Array(size * size);

  // With inflows a, a substitution to state j has the score (δ_jg − a_g) + (π_g − a_g) for ln π_g.
  const a = computeInflow(exchanges, flux);
  const pi = values.frequencies;
  const squaredNorm = dot(roots, roots);
  const dLogPi = getLogDerivatives(roots);
  for (let g = 0; g < frequencyCount; g++) {
    for (let h = 0; h <= g; h++) {
      const covariance = (pi[g] - a[g]) * (pi[h] - a[h]) - a[g] * a[h];
      // lnL does not depend on the norm of `roots`; penalising that direction keeps the norm constant.
      const penalty = (4 * roots[g] * roots[h]) / squaredNorm ** 2;
      information[g * size + h] = effectiveCount * (covariance * dLogPi[g] * dLogPi[h] + penalty);
    }
    information[g * size + g] += (4 * data.siteCount) / squaredNorm + effectiveCount * a[g] * dLogPi[g] ** 2;
  }

  // The score for term k's coefficient φ is −(distance − its mean over substitutions).
  const scores = exchanges.terms.map((term, k) => {
    const distances = exchanges.distances[k];
    const dPhi = term.curve.getDerivative(coordinates[term.id][0]) / getValueDerivative(term, values);
    return addScaled(new Float64Array(distances.length).fill(dot(flux, distances) * dPhi), -dPhi, distances);
  });
  exchanges.terms.forEach(({ hiddenInformation = 0 }, k) => {
    const row = information.subarray((frequencyCount + k) * size);
    const weighted = multiplyBy(scores[k].slice(), flux);
    const inflow = computeInflow(exchanges, weighted);
    for (let g = 0; g < frequencyCount; g++) row[g] = effectiveCount * inflow[g] * dLogPi[g];
    for (let l = 0; l <= k; l++) row[frequencyCount + l] = effectiveCount * dot(weighted, scores[l]);
    // The ridge keeps the matrix nonsingular when a term has no effect.
    row[frequencyCount + k] += 1e-3 + hiddenInformation * effectiveCount;
  });
  return createCholeskySolver(information, size);
}
