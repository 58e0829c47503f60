/** Converts between the shared eigensystems of a mixture with site profiles and the kernel's exchangeabilities. */
import type { EigenSystem, MixtureGradient } from "../models/mixture.ts";

/** Returns the row-major exchangeabilities r_ij = Q_ij / π_j of `system`, with a zero diagonal. */
export function computeExchangeabilities({
  frequencies,
  eigenvalues,
  eigenvectors,
}: EigenSystem): Float64Array {
  const size = frequencies.length;
  const matrix = new Float64Array(size * size);
  for (let i = 0; i < size; i++) {
    for (let j = 0; j < i; j++) {
      let symmetric = 0;
      for (let k = 0; k < size; k++)
        symmetric += eigenvectors[i * size + k] * eigenvalues[k] * eigenvectors[j * size + k];
      matrix[i * size + j] = Math.max(0, symmetric) / Math.sqrt(frequencies[i] * frequencies[j]);
      matrix[j * size + i] = matrix[i * size + j];
    }
  }
  return matrix;
}

export const MATRICES_PER_SYSTEM = 3;

/**
 * Writes the `eigenSystems` and `siteSubstitutions` of `gradient`. For each of `systems`, `matrices` has ∂lnL/∂r, and
 * then the observed and the expected substitution counts divided by r, where r is its `computeExchangeabilities`.
 */
export function writeMatrixGradients(
  gradient: MixtureGradient,
  systems: readonly EigenSystem[],
  matrices: Float64Array,
): void {
  systems.forEach((system, s) => {
    const exchangeabilities = computeExchangeabilities(system);
    const [size, entryCount] = [system.frequencies.length, exchangeabilities.length];
    const { frequencies, rateMatrix } = gradient.eigenSystems[s];
    exchangeabilities.forEach((exchangeability, entry) => {
      const j = entry % size;
      if (entry === j * (size + 1)) return;
      const index = MATRICES_PER_SYSTEM * s * entryCount + entry;
      rateMatrix[entry] = matrices[index] / system.frequencies[j];
      frequencies[j] -= rateMatrix[entry] * exchangeability;
      gradient.siteSubstitutions.observed[entry] += matrices[index + entryCount] * exchangeability;
      gradient.siteSubstitutions.expected[entry] += matrices[index + 2 * entryCount] * exchangeability;
    });
  });
}
