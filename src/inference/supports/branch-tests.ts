/** Supports that compare a branch with its two NNIs. Each lnL is relative to that of the tree. */

/** The statistic must exceed a replicate's by this lnL, as in IQ-TREE, so that three equal lnLs give no support. */
const SH_MARGIN = 0.05;

/**
 * Returns SH-aLRT (Guindon et al. 2010): the proportion of replicates in which the tree's ΔlnL from its better
 * NNI exceeds the gap between the two highest of the three centred lnLs. `replicates` is indexed by [NNI][replicate].
 */
export function computeShAlrt(deltas: readonly number[], replicates: readonly Float64Array[]): number {
  const lnLDifference = -Math.max(...deltas);
  const [first, second] = replicates;
  let supportingCount = 0;
  for (let replicate = 0; replicate < first.length; replicate++) {
    const a = first[replicate] - deltas[0];
    const b = second[replicate] - deltas[1];
    const highest = Math.max(0, a, b);
    const median = a + b - highest - Math.min(0, a, b);
    if (lnLDifference > highest - median + SH_MARGIN) supportingCount++;
  }
  return supportingCount / first.length;
}

/** Returns aBayes (Anisimova et al. 2011): the tree's posterior among the three, under equal priors. */
export function computeAbayes(deltas: readonly number[]): number {
  return 1 / (1 + Math.exp(deltas[0]) + Math.exp(deltas[1]));
}
