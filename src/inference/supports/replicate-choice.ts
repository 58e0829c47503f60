/**
 * The choice of a tree by each replicate of the ultrafast bootstrap. A replicate applies the rearrangements that raise
 * its RELL lnL, best first, if they share no node. Their changes in lnL are taken to be additive.
 *
 * A choice among every such combination would be as conservative as Felsenstein's bootstrap. The ultrafast bootstrap is
 * not, because its pool has few trees that differ from the best in many regions at once. To give its scale at any taxon
 * count, a replicate's first rearrangements are chosen by plain RELL, and further ones with the deviation of the
 * resampled change in lnL from the observed change multiplied by FURTHER_SCALE.
 */
import { createRandom } from "../../numeric/random.ts";
import type { Yielder } from "../fitting/context.ts";

/** These three are calibrated against IQ-TREE's supports of real genes, and the true splits of simulated ones. */
const MIN_PLAIN_COUNT = 2;
const TAXA_PER_PLAIN_CHOICE = 30;
const FURTHER_SCALE = 0.5;
/** Trees whose lnLs differ by less than this are ranked at random: ε in Hoang et al. (2018). */
const TIE_TOLERANCE = 0.5;

/** The resampled lnL of a rearrangement, in the replicates that might choose it. */
export interface ResampledMove {
  nodes: readonly number[];
  deltaLnL: number;
  /** In ascending order. `deviations` has the deviation from `deltaLnL` in each. */
  replicateIndices: Int32Array;
  deviations: Float32Array;
}

/** `replicateDeltas` has each replicate's change in lnL from the rearrangement of `nodes`. */
export function toResampledMove(
  nodes: readonly number[],
  deltaLnL: number,
  replicateDeltas: Float64Array,
): ResampledMove {
  const [replicateIndices, deviations]: number[][] = [[], []];
  replicateDeltas.forEach((delta, replicate) => {
    if (delta < -TIE_TOLERANCE) return;
    replicateIndices.push(replicate);
    deviations.push(delta - deltaLnL);
  });
  return {
    nodes,
    deltaLnL,
    replicateIndices: new Int32Array(replicateIndices),
    deviations: new Float32Array(deviations),
  };
}

/** Returns the number of replicates that choose each of `moves`, on a tree of `taxonCount` taxa. */
export async function countChoices(
  moves: readonly ResampledMove[],
  { replicateCount, seed, taxonCount }: { replicateCount: number; seed: number; taxonCount: number },
  yieldIfDue: Yielder,
): Promise<Int32Array> {
  const plainCount = Math.max(MIN_PLAIN_COUNT, Math.floor(taxonCount / TAXA_PER_PLAIN_CHOICE));
  const random = createRandom(seed + 1);
  const counts = new Int32Array(moves.length);
  const cursors = new Int32Array(moves.length);
  for (let replicate = 0; replicate < replicateCount; replicate++) {
    const candidates: { index: number; centre: number; deviation: number }[] = [];
    moves.forEach(({ deltaLnL, replicateIndices, deviations }, index) => {
      if (cursors[index] === deviations.length || replicateIndices[cursors[index]] !== replicate) return;
      const centre = deltaLnL + TIE_TOLERANCE * (random() - random());
      candidates.push({ index, centre, deviation: deviations[cursors[index]++] });
    });
    const usedNodes = new Set<number>();
    const chooseMoves = (scale: number, maxCount: number): void =>
      candidates
        .map(({ index, centre, deviation }) => ({ index, gain: centre + scale * deviation }))
        .filter(({ gain }) => gain > 0)
        .sort((a, b) => b.gain - a.gain)
        .values()
        .filter(({ index }) => !moves[index].nodes.some((node) => usedNodes.has(node)))
        .take(maxCount)
        .forEach(({ index }) => {
          for (const node of moves[index].nodes) usedNodes.add(node);
          counts[index]++;
        });
    chooseMoves(1, plainCount);
    chooseMoves(FURTHER_SCALE, Infinity);
    await yieldIfDue();
  }
  return counts;
}
