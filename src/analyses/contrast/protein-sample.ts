/** The summary of one protein's fit that the tests among proteins use. */
import { countTipsBelow, type Tree } from "../../data/tree.ts";
import type { Covariances } from "../../inference/fitting/covariances.ts";
import { computeMedian, sum } from "../../numeric/vectors.ts";
import type { DatasetRecord } from "../../records/dataset.ts";
import type { WeightEstimates } from "../../records/fit.ts";
import type { GroupDivergence } from "./result.ts";

/** A model whose property weights describe the codon process, and so do not depend on sequence divergence. */
export const DIVERGENCE_MODEL = "AMP:VPCA+FO+G4";

export interface ProteinStatistics {
  /** The covariances of the weights that are neither at a bound nor unidentifiable. */
  covariances: Covariances;
  variableSiteCount: number;
  taxa: readonly string[];
  /** The mean tip-to-tip distance, in amino acid substitutions per site. */
  divergence: number;
}

export interface ProteinSample extends WeightEstimates, ProteinStatistics {
  name: string;
  group?: string;
  covariate?: number;
  lnL: number;
  /** False if too few sites vary, or the sequences are saturated. */
  isTestable: boolean;
}

/** Returns the `ProteinSample` of a fitted protein. It omits the rest of `record`, so that thousands fit in memory. */
export function toProteinSample(
  { record, statistics }: { record: DatasetRecord; statistics: ProteinStatistics },
  group?: string,
  covariate?: number,
): ProteinSample {
  const { name, fits, unidentifiable } = record;
  const { lnL, weights, atBound, intervals, profiled, standardErrors, hessianErrors, noErrorBecause } =
    fits[0];
  const estimates = { weights, atBound, intervals, profiled, standardErrors, hessianErrors, noErrorBecause };
  return { ...estimates, ...statistics, name, group, covariate, lnL, isTestable: !unidentifiable };
}

/** Returns whether weight `id` has a confidence interval unbounded on the same side in all `samples`, so is untestable. */
export function isUnbounded(samples: readonly ProteinSample[], id: string): boolean {
  return [0, 1].some((end) => samples.every(({ intervals }) => (intervals?.[id]?.[end] ?? null) === null));
}

/** Returns the `samples` of each group, in order of first appearance. Ungrouped proteins are omitted. */
export function groupProteins(
  samples: readonly ProteinSample[],
): [group: string, members: ProteinSample[]][] {
  const groups = [...Map.groupBy(samples, ({ group }) => group)];
  return groups.flatMap(([group, members]) => (group === undefined ? [] : [[group, members]]));
}

/** Returns the mean length of the path between two tips of `tree`, for the branch `lengths`. */
export function computeMeanPathLength(tree: Tree, lengths: Float64Array): number {
  const [tipsBelow, tipCount] = [countTipsBelow(tree, () => true), tree.tips.length];
  const total = sum(lengths.map((length, i) => length * tipsBelow[i] * (tipCount - tipsBelow[i])));
  return total / ((tipCount * (tipCount - 1)) / 2);
}

/** Returns, for each taxon, the proportion of `samples` that contain it. */
function computeOccupancy(samples: readonly ProteinSample[]): Map<string, number> {
  const occupancy = new Map<string, number>();
  for (const { taxa } of samples)
    for (const taxon of taxa) occupancy.set(taxon, (occupancy.get(taxon) ?? 0) + 1 / samples.length);
  return occupancy;
}

/**
 * Returns whether some taxon's `occupancy` exceeds its `otherOccupancy` by over 0.5, or the excesses sum to
 * over half of the total.
 */
function hasDifferentTaxa(occupancy: Map<string, number>, otherOccupancy: Map<string, number>): boolean {
  const excesses = Array.from(occupancy, ([taxon, proportion]) =>
    Math.max(0, proportion - (otherOccupancy.get(taxon) ?? 0)),
  );
  return excesses.some((excess) => excess > 0.51) || sum(excesses) > 0.5 * sum([...occupancy.values()]);
}

/**
 * Returns each group's divergence if the groups of `samples` have substantially different taxa, and otherwise undefined.
 * Weights fitted to amino acids depend on divergence, which then confounds a comparison of the groups.
 */
export function computeGroupDivergences(samples: readonly ProteinSample[]): GroupDivergence[] | undefined {
  const groups = groupProteins(samples);
  const occupancies = groups.map(([, members]) => computeOccupancy(members));
  if (!occupancies.some((a) => occupancies.some((b) => hasDifferentTaxa(a, b)))) return undefined;
  return groups.map(([group, members], i) => {
    const depth = computeMedian(members.map(({ divergence }) => divergence));
    return { group, taxa: occupancies[i].size, depth };
  });
}
