/** Rejection rates of `contrast` at the 5% level. Each array has the joint test first, then each weight's test. */

import type { ProteinSample } from "../../src/analyses/contrast/protein-sample.ts";
import { compareGroups } from "../../src/analyses/contrast/trait-tests.ts";
import type { Dataset } from "../../src/data/dataset.ts";
import { contrast } from "../../src/library/analyses.ts";
import { drawPermutation } from "../../src/numeric/bootstrap.ts";
import type { Random } from "../../src/numeric/random.ts";
import { sum } from "../../src/numeric/vectors.ts";
import { computeRejectionRates } from "./partition-contrasts.ts";
import { runTrials } from "./replicates.ts";

/** Returns the rejection rates of the heterogeneity tests, with and without the misspecification correction. */
export async function measureProteinRejectionRates(
  drawDatasets: () => Dataset[],
  replicateCount: number,
  model?: string,
): Promise<{ corrected: number[]; uncorrected: number[]; meanStatisticRatios: number[] }> {
  const tests = await runTrials(
    replicateCount,
    async () => (await contrast(drawDatasets(), { model })).contrast.proteinTests,
  );
  return {
    corrected: computeRejectionRates(tests),
    uncorrected: computeRejectionRates(
      tests.map((replicate) => replicate.map((test) => ({ p: test.pUncorrected }))),
    ),
    // Mean statistic divided by its null expectation: 1 if the correction is exact, and less noisy than a
    // rejection rate.
    meanStatisticRatios: tests[0].map(
      (_, testIndex) =>
        sum(tests.map((replicate) => replicate[testIndex].statistic)) /
        sum(tests.map((replicate) => replicate[testIndex].scale * replicate[testIndex].effectiveDf)),
    ),
  };
}

/** Returns the rejection rates of the group tests for groups of `groupSizes`, drawn at random from heterogeneous `samples`. */
export async function measureGroupRejectionRates(
  samples: readonly ProteinSample[],
  groupSizes: readonly number[],
  replicateCount: number,
  random: Random,
): Promise<number[]> {
  const labels = groupSizes.flatMap((size, group) => Array<string>(size).fill(String(group)));
  const tests = await runTrials(replicateCount, () => {
    const order = drawPermutation(samples.length, random);
    const groupedSamples = labels.map((group, i) => ({ ...samples[order[i]], group }));
    return compareGroups(groupedSamples, Object.keys(samples[0].weights)).tests;
  });
  return computeRejectionRates(tests);
}
