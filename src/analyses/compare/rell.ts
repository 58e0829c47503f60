/** RELL bootstrap samples of site lnLs under one model. The samples of separate alignments are additive. */
import { addPaired, Bootstrap } from "../../numeric/bootstrap.ts";
import { createRandom } from "../../numeric/random.ts";
import { addScaled, findMaxIndex, subtractVectors, sum } from "../../numeric/vectors.ts";

export const REPLICATE_COUNT = 50_000;

/** CONSEL's ten bootstrap scales: the size of a replicate, in tenths of the site count. */
export const SCALE_TENTHS = [5, 6, 7, 8, 9, 10, 11, 12, 13, 14];
export const FULL_SCALE_INDEX = SCALE_TENTHS.indexOf(10);

export interface RellSample {
  alignmentCount: number;
  /** The total lnL of each topology. */
  lnL: Float64Array;
  /** The variance of the difference in lnL (Kishino and Hasegawa 1989), indexed by [topology][topology]. */
  variances: Float64Array[];
  /** The number of sites in a replicate, at each bootstrap scale. */
  drawCounts: Float64Array;
  /** Resampled lnL minus that of each alignment's best topology, indexed by [topology][scale][replicate]. */
  replicates: Float64Array[][];
}

/**
 * Resamples `siteLnL` ([topology][site]). The draws depend only on `seed` and the site count. The replicates overwrite
 * `buffers`, because allocating them would take longer than computing them.
 */
export function resampleSites(
  siteLnL: readonly Float64Array[],
  seed: number,
  buffers = createRellSample(siteLnL.length).replicates,
): RellSample {
  const siteCount = siteLnL[0].length;
  const lnL = Float64Array.from(siteLnL, sum);
  const best = findMaxIndex(lnL);
  const bootstrap = new Bootstrap(siteCount, REPLICATE_COUNT, createRandom(seed));
  for (const sums of buffers[best]) sums.fill(0);
  for (const [topology, values] of siteLnL.entries()) {
    if (topology === best) continue;
    const differences = subtractVectors(values, siteLnL[best]);
    bootstrap.computeNestedSums(differences, siteCount / 10, SCALE_TENTHS[0], buffers[topology]);
  }
  return {
    alignmentCount: 1,
    lnL,
    variances: siteLnL.map((a) => Float64Array.from(siteLnL, (b) => computeDifferenceVariance(a, b))),
    drawCounts: Float64Array.from(SCALE_TENTHS, (tenths) => Math.round(tenths * (siteCount / 10))),
    replicates: buffers.slice(0, siteLnL.length),
  };
}

/** Returns the variance of the sum over sites of `a` − `b`. */
function computeDifferenceVariance(a: Float64Array, b: Float64Array): number {
  const n = a.length;
  const mean = (sum(a) - sum(b)) / n;
  let squares = 0;
  for (let i = 0; i < n; i++) squares += (a[i] - b[i] - mean) ** 2;
  return n > 1 ? (squares * n) / (n - 1) : 0;
}

/** Returns a zero-filled sample for `topologyCount` topologies, to which alignments can be added. */
export function createRellSample(topologyCount: number): RellSample {
  const shape = { length: topologyCount };
  return {
    alignmentCount: 0,
    lnL: new Float64Array(topologyCount),
    variances: Array.from(shape, () => new Float64Array(topologyCount)),
    drawCounts: new Float64Array(SCALE_TENTHS.length),
    replicates: Array.from(shape, () => SCALE_TENTHS.map(() => new Float64Array(REPLICATE_COUNT))),
  };
}

/**
 * Adds `sample` to `total`. One alignment's sample needs a `pairing`: a permutation of the replicates and a distinct
 * offset into it, which make its replicates independent of the others'. A subtotal is already permuted.
 */
export function addRellSample(
  total: RellSample,
  sample: RellSample,
  pairing?: [order: Int32Array, offset: number],
): void {
  total.alignmentCount += sample.alignmentCount;
  addScaled(total.lnL, 1, sample.lnL);
  addScaled(total.drawCounts, 1, sample.drawCounts);
  // In one alignment, the best topology's replicates are all zero.
  const best = findMaxIndex(sample.lnL);
  for (const [topology, byScale] of sample.replicates.entries()) {
    addScaled(total.variances[topology], 1, sample.variances[topology]);
    total.replicates[topology].forEach((sums, scale) => {
      if (!pairing) addScaled(sums, 1, byScale[scale]);
      else if (topology !== best) addPaired(sums, sums, byScale[scale], ...pairing);
    });
  }
}
