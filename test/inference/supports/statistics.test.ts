import * as fc from "fast-check";
import { expect, it } from "vitest";
import { listSplits } from "../../../src/data/splits.ts";
import { computeBootstrapSupports } from "../../../src/inference/supports/bootstrap.ts";
import { countChoices, toResampledMove } from "../../../src/inference/supports/replicate-choice.ts";
import { createResampler } from "../../../src/inference/supports/resampling.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import { computeStandardDeviation, sum } from "../../../src/numeric/vectors.ts";
import { createSeedChecker } from "../../support/property-checks.ts";
import { generateRandomTree, shuffleItems } from "../../support/random-case.ts";

const yieldNever = async () => {};

it("RELL sums have the bootstrap's mean and variance, and the same draws in every call", () =>
  createSeedChecker(1)(8, (seed) => {
    const random = createRandom(seed);
    const siteCount = 20 + Math.floor(random() * 2000);
    const patternOfSite = new Int32Array(siteCount).map(() => Math.floor(30 * random() ** 2));
    const deltas = new Float32Array(30).map(() => random() - 0.3);
    const resample = createResampler(patternOfSite, 4000, seed);
    const sums = resample(deltas);
    const siteDeltas = Array.from(patternOfSite, (pattern) => deltas[pattern]);
    const expectedSd = computeStandardDeviation(siteDeltas) * Math.sqrt(siteCount - 1);
    expect(Math.abs(sum(sums) / sums.length - sum(siteDeltas))).toBeLessThan(0.06 * expectedSd);
    expect(Math.abs(computeStandardDeviation([...sums]) / expectedSd - 1)).toBeLessThan(0.07);
    expect(resample(deltas.map((delta) => -2 * delta))).toEqual(sums.map((value) => -2 * value));
    expect(new Set(resample(new Float32Array(30).fill(1)))).toEqual(new Set([siteCount]));
  }));

it("a replicate chooses the best of overlapping rearrangements, and any number of disjoint ones", async () => {
  const moves = [
    toResampledMove([0, 1], -1, Float64Array.of(9, 5, -9)),
    toResampledMove([1, 2], -1, Float64Array.of(5, 9, -9)),
    ...Array.from({ length: 50 }, (_, i) =>
      toResampledMove([3 + 2 * i, 4 + 2 * i], -1, Float64Array.of(4, -4, 4)),
    ),
  ];
  const counts = await countChoices(moves, { replicateCount: 3, seed: 1, taxonCount: 100 }, yieldNever);
  expect([...counts]).toEqual([1, 1, ...Array(50).fill(2)]);
});

it.each([2, 8])(
  "half of the replicates choose a rearrangement of %i nodes whose lnL equals the tree's",
  async (nodeCount) => {
    const random = createRandom(nodeCount);
    const moves = Array.from({ length: 10 }, (_, region) => {
      const nodes = Array.from({ length: nodeCount }, (_node, i) => region * nodeCount + i);
      return toResampledMove(
        nodes,
        0,
        new Float64Array(1000).map(() => region * (random() - 0.5)),
      );
    });
    for (const count of await countChoices(
      moves,
      { replicateCount: 1000, seed: 1, taxonCount: 100 },
      yieldNever,
    ))
      expect(Math.abs(count - 500)).toBeLessThan(55);
  },
);

it("bootstrap and transfer supports equal a comparison of every pair of splits, without collapsed branches", () =>
  fc.assert(
    fc.asyncProperty(fc.nat(), fc.integer({ min: 4, max: 12 }), async (seed, taxonCount) => {
      const random = createRandom(seed);
      const tree = generateRandomTree(taxonCount, random, () => 0.1);
      const replicates = [tree];
      while (replicates.length < 5) {
        const other = generateRandomTree(taxonCount, random, () => (random() < 0.3 ? 1e-8 : 0.1));
        replicates.push({ ...other, tips: shuffleItems(other.tips, random) });
      }
      const { bootstrap, transfer } = await computeBootstrapSupports(tree, replicates, 100);
      for (const [branch, split] of listSplits(tree, tree.tips).entries().drop(taxonCount)) {
        const getDistance = (other: string) => {
          const count = sum(Array.from(split, (side, taxon) => Number(side !== other[taxon])));
          return Math.min(count, taxonCount - count);
        };
        const distances = replicates.map((replicate) => {
          const splits = listSplits(replicate, tree.tips).filter(
            (_, i) => i < taxonCount || replicate.lengths[i] > 0.01,
          );
          return Math.min(...splits.map(getDistance));
        });
        const maxDistance = getDistance("0".repeat(taxonCount)) - 1;
        expect(bootstrap[branch]).toBe(distances.filter((distance) => distance === 0).length / 5);
        expect(transfer[branch]).toBeCloseTo(1 - sum(distances) / 5 / maxDistance, 12);
      }
    }),
    { seed: 1, numRuns: 30 },
  ));
