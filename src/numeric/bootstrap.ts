/**
 * Bootstrap sums of a sample, in time that is logarithmic in the number of draws.
 *
 * A pool is an array of sums of m draws each. Adding a randomly paired element to every element gives a pool of sums
 * of 2m draws, so doubling reaches any number of draws. The first pool contains every item equally often, and a
 * pairing uses every element once, so the bootstrap is balanced: errors in the mean do not accumulate.
 */
import type { Random } from "./random.ts";

/** Draws a random permutation of 0 to `size` − 1. */
export function drawPermutation(size: number, random: Random): Int32Array {
  const order = new Int32Array(size);
  for (let i = 0; i < size; i++) {
    const j = Math.floor(random() * (i + 1));
    order[i] = order[j];
    order[j] = i;
  }
  return order;
}

/** A prime that exceeds the number of `addPaired` calls in any one bootstrap. It generates the Sidon set of offsets. */
const PRIME = 61;

/**
 * Sets target[i] = a[i] + b[order[offset + i]] cyclically, with an offset that depends on `round`, so that one
 * permutation gives many pairings. The offsets form a Sidon set (Erdős and Turán): evenly spaced ones would give
 * adjacent sums most of their terms in common. `target` may be `a`, but not `b`.
 */
export function addPaired(
  target: Float64Array,
  a: Float64Array,
  b: Float64Array,
  order: Int32Array,
  round: number,
): Float64Array {
  const offset = (2 * PRIME * round + (round ** 2 % PRIME)) % order.length;
  const wrapIndex = Math.min(target.length, order.length - offset);
  for (let i = 0; i < wrapIndex; i++) target[i] = a[i] + b[order[i + offset]];
  for (let i = wrapIndex; i < target.length; i++) target[i] = a[i] + b[order[i - wrapIndex]];
  return target;
}

/** A balanced bootstrap that applies the same random draws to every sample of `itemCount` items. */
export class Bootstrap {
  readonly #order: Int32Array;
  readonly #pools: Float64Array[];

  constructor(itemCount: number, replicateCount: number, random: Random) {
    this.#order = drawPermutation(itemCount * Math.ceil(replicateCount / itemCount), random);
    this.#pools = Array.from({ length: 3 }, () => new Float64Array(this.#order.length));
  }

  /**
   * Each replicate draws `step`, 2 × `step`, … items of `sample`, rounded, and keeps its earlier draws. `sums[i]`
   * receives the replicates' sums after `firstMultiple + i` steps.
   */
  computeNestedSums(
    sample: Float64Array,
    step: number,
    firstMultiple: number,
    sums: readonly Float64Array[],
  ): void {
    const order = this.#order;
    let round = 0;
    const [singleDraws] = this.#pools;
    let [, floorSums, scratch] = this.#pools;
    for (let offset = 0; offset < order.length; offset += sample.length) singleDraws.set(sample, offset);
    floorSums.fill(0);
    for (const bit of Math.floor(step).toString(2)) {
      [floorSums, scratch] = [addPaired(scratch, floorSums, floorSums, order, round++), floorSums];
      if (bit === "1") addPaired(floorSums, floorSums, singleDraws, order, round++);
    }
    const ceilingSums = addPaired(scratch, floorSums, singleDraws, order, round++);

    let runningSums: Float64Array = sums[0].fill(0);
    for (let multiple = 1; multiple < firstMultiple + sums.length; multiple++) {
      const roundsUp = Math.round(multiple * step) - Math.round((multiple - 1) * step) > step;
      const target = sums[Math.max(0, multiple - firstMultiple)];
      runningSums = addPaired(target, runningSums, roundsUp ? ceilingSums : floorSums, order, round++);
    }
  }
}
