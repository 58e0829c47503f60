/** The bootstrap proportion and the KH, SH and AU tests of a RELL sample, each defined as in CONSEL. */
import { SIGNIFICANCE_LEVEL } from "../../numeric/distributions.ts";
import { ndtr, ndtri } from "../../numeric/special-functions.ts";
import { clamp } from "../../numeric/vectors.ts";
import { FULL_SCALE_INDEX, REPLICATE_COUNT, type RellSample } from "./rell.ts";
import type { TopologyScore } from "./result.ts";

/** The number of replicates in which a topology has the highest lnL, at a replicate size of `ratio` × the site count. */
type ScaleCount = { ratio: number; wins: number };

/** A bootstrap scale is informative for AU if the topology is best, and not best, in at least this many replicates. */
const MIN_OUTCOME_COUNT = 10;
/** The minimum number of informative bootstrap scales: one more than the parameter count of the AU probit regression. */
const MIN_SCALE_COUNT = 3;
const MAX_ITERATION_COUNT = 50;
/** The bound on the probit |z|. Beyond it, the normal tail is below 1e-15 and rounding error dominates. */
const MAX_Z = 8;
/** The accuracy of one alignment's maximised lnL. */
const LNL_TOLERANCE = 0.01;

/**
 * The approximately unbiased test (Shimodaira 2002). Fits P(best) = Φ(−d√r − c/√r) to `counts` by maximum likelihood,
 * where r is `ratio`, d is the signed distance to the boundary of the topology's region, and c is its curvature.
 * Returns Φ(c − d), or undefined if the counts do not determine the curve.
 */
export function computeAuPValue(counts: readonly ScaleCount[], replicateCount: number): number | undefined {
  const informativeCounts = counts.filter(
    ({ wins }) => Math.min(wins, replicateCount - wins) >= MIN_OUTCOME_COUNT,
  );
  if (new Set(informativeCounts.map(({ ratio }) => ratio)).size < MIN_SCALE_COUNT) return undefined;

  // Weighted least squares gives the initial values; iterating it on the fitted curve is Fisher scoring.
  let [d, c] = regressProbit(informativeCounts, replicateCount, ({ wins }) => -ndtri(wins / replicateCount));
  for (let iteration = 0; iteration < MAX_ITERATION_COUNT; iteration++) {
    const [previousD, previousC] = [d, c];
    [d, c] = regressProbit(
      counts,
      replicateCount,
      ({ ratio }) => (previousD * ratio + previousC) / Math.sqrt(ratio),
    );
    if (Math.abs(d - previousD) + Math.abs(c - previousC) < 1e-8) return ndtr(c - d);
  }
  return undefined;
}

/** Returns AU's distance d and curvature c from one probit regression step on √ratio and 1/√ratio, linearised at `getZ`. */
function regressProbit(
  counts: readonly ScaleCount[],
  replicateCount: number,
  getZ: (count: ScaleCount) => number,
): [number, number] {
  let [dd, dc, cc, dz, cz] = [0, 0, 0, 0, 0];
  for (const count of counts) {
    const z = clamp(getZ(count), -MAX_Z, MAX_Z);
    const density = Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);
    const weight = density ** 2 / (ndtr(z) * ndtr(-z));
    const response = z + (ndtr(-z) - count.wins / replicateCount) / density;
    dd += weight * count.ratio;
    dc += weight;
    cc += weight / count.ratio;
    dz += weight * response * Math.sqrt(count.ratio);
    cz += (weight * response) / Math.sqrt(count.ratio);
  }
  const determinant = dd * cc - dc * dc;
  return [(dz * cc - cz * dc) / determinant, (cz * dd - dz * dc) / determinant];
}

/** A topology's test results, with the indices of the topologies that are indistinguishable from it. */
export type IndexedScore = TopologyScore & { tiedIndexes: number[] };

/** Returns the tests of each topology of `sample`. Indistinguishable topologies are tested as one, at their highest lnL. */
export function scoreTopologies(sample: RellSample): IndexedScore[] {
  const { lnL, variances, drawCounts } = sample;
  const groups = groupIndistinguishable(sample);
  const [[best]] = groups;
  // Indexed by [scale][group of indistinguishable topologies][replicate].
  const replicates = Array.from(drawCounts, (_, scale) =>
    groups.map(([representative]) => sample.replicates[representative][scale]),
  );
  const bestCounts = replicates.map(countBestReplicates);
  const groupLnL = groups.map(([representative]) => lnL[representative]);
  const pValues = computeKhShPValues(replicates[FULL_SCALE_INDEX], groupLnL);
  const ratios = drawCounts.map((count) => count / drawCounts[FULL_SCALE_INDEX]);

  const scores: IndexedScore[] = [];
  groups.forEach((members, i) => {
    const bp = bestCounts[FULL_SCALE_INDEX][i] / REPLICATE_COUNT;
    const counts = bestCounts.map((byGroup, scale) => ({ ratio: ratios[scale], wins: byGroup[i] }));
    const pAU = groups.length > 1 ? computeAuPValue(counts, REPLICATE_COUNT) : 1;
    for (const topology of members) {
      scores[topology] = {
        lnL: lnL[topology],
        deltaLnL: lnL[best] - lnL[topology],
        standardError: Math.sqrt(variances[topology][best]),
        bp: bp / members.length,
        ...pValues[i],
        pAU: pAU ?? bp,
        degenerate: pAU === undefined,
        rejected: i > 0 && (pAU ?? pValues[i].pSH) < SIGNIFICANCE_LEVEL,
        tiedIndexes: members.filter((other) => other !== topology).sort((a, b) => a - b),
      };
    }
  });
  return scores;
}

/**
 * Returns the topologies in descending order of lnL, in groups whose lnL is equal within the tolerance. After the best
 * group, members must also agree site by site, because some low-likelihood topologies have equal totals by chance.
 */
function groupIndistinguishable({ alignmentCount, lnL, variances }: RellSample): number[][] {
  const tolerance = LNL_TOLERANCE * Math.sqrt(alignmentCount);
  const groups: number[][] = [];
  for (const topology of [...lnL.keys()].sort((a, b) => lnL[b] - lnL[a])) {
    const group = groups.find(
      ([representative], i) =>
        lnL[representative] - lnL[topology] < tolerance &&
        (i === 0 || Math.sqrt(variances[representative][topology]) < 10 * tolerance),
    );
    if (group) group.push(topology);
    else groups.push([topology]);
  }
  return groups;
}

/** Returns the number of `replicates` ([topology][replicate]) in which each topology has the highest lnL. */
function countBestReplicates(replicates: readonly Float64Array[]): Int32Array {
  const bestCounts = new Int32Array(replicates.length);
  for (let replicate = 0; replicate < REPLICATE_COUNT; replicate++) {
    let best = 0;
    let maxLnL = replicates[0][replicate];
    for (let topology = 1; topology < replicates.length; topology++) {
      if (replicates[topology][replicate] <= maxLnL) continue;
      best = topology;
      maxLnL = replicates[topology][replicate];
    }
    bestCounts[best]++;
  }
  return bestCounts;
}

/**
 * Returns the KH and SH p-values of topologies in descending order of `lnL`. Centring the `replicates`
 * imposes the null hypothesis. KH counts the replicates in which a topology's ΔlnL to the best other topology
 * is at least the observed one; SH takes the maximum over all the others.
 */
function computeKhShPValues(replicates: Float64Array[], lnL: number[]): { pKH: number; pSH: number }[] {
  if (lnL.length === 1) return [{ pKH: 1, pSH: 1 }];
  const centred = new Float64Array(lnL.length);
  const khCounts = new Int32Array(lnL.length);
  const shCounts = new Int32Array(lnL.length);
  for (let replicate = 0; replicate < REPLICATE_COUNT; replicate++) {
    let max = -Infinity;
    let secondMax = -Infinity;
    for (let topology = 0; topology < lnL.length; topology++) {
      const value = replicates[topology][replicate] - (lnL[topology] - lnL[0]);
      centred[topology] = value;
      secondMax = Math.max(secondMax, Math.min(max, value));
      max = Math.max(max, value);
    }
    for (let topology = 0; topology < lnL.length; topology++) {
      const bestOther = topology === 0 ? 1 : 0;
      const threshold = centred[topology] + lnL[bestOther] - lnL[topology];
      if (centred[bestOther] >= threshold) khCounts[topology]++;
      if ((centred[topology] === max ? secondMax : max) >= threshold) shCounts[topology]++;
    }
  }
  return lnL.map((_, i) => ({ pKH: khCounts[i] / REPLICATE_COUNT, pSH: shCounts[i] / REPLICATE_COUNT }));
}
