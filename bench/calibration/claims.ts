/** False positive rates of confidence intervals, nested model tests and group contrasts. */

import { fitDataset } from "../../src/analyses/fit/run.ts";
import { selectModels } from "../../src/analyses/select/run.ts";
import type { Dataset } from "../../src/data/dataset.ts";
import { getBestFitOfSet } from "../../src/inference/model-comparison.ts";
import {
  computePooledMean,
  dropMissingEstimates,
  getIntervalOfMean,
  getWeightEstimates,
} from "../../src/inference/pooled-estimates.ts";
import { excludesZero } from "../../src/inference/property-tests.ts";
import { readTrees } from "../../src/io/read.ts";
import { contrast } from "../../src/library/analyses.ts";
import { SIGNIFICANCE_LEVEL } from "../../src/numeric/distributions.ts";
import type { Random } from "../../src/numeric/random.ts";
import type { FitRecord, Interval } from "../../src/records/fit.ts";
import {
  computeProportion,
  formatWeights,
  runTrials,
  scaleTree,
  simulateUnderModel,
  WEIGHT_IDS,
} from "./replicates.ts";

const isSignificant = (interval?: Interval | null): boolean => !!interval && excludesZero(interval);

/** Returns, for each property weight, the proportion of `fits` whose 95% confidence interval excludes zero. */
export function computeClaimRates(fits: readonly FitRecord[]): number[] {
  return WEIGHT_IDS.map((weightId) =>
    computeProportion(fits, ({ intervals }) => isSignificant(intervals?.[weightId])),
  );
}

/** Returns how often each weight of the best eq4 model on LG is significant in `datasets`. Only eq4 needs fitting. */
export async function measureClaimRatesOnLg(
  datasets: readonly Dataset[],
  profiles?: string,
): Promise<number[]> {
  const bestFits: FitRecord[] = [];
  for (const dataset of datasets) {
    const bestFit = getBestFitOfSet(
      await selectModels(dataset, { sets: ["eq4"], base: "LG", profiles }),
      "eq4",
    );
    if (bestFit) bestFits.push(bestFit);
  }
  return computeClaimRates(bestFits);
}

/** Returns, for each property weight, the proportion of batches of `batchSize` fits whose pooled interval excludes zero. */
export function computePooledClaimRates(fits: readonly FitRecord[], batchSize: number): number[] {
  const batches = Array.from({ length: Math.floor(fits.length / batchSize) }, (_, i) =>
    fits.slice(i * batchSize, (i + 1) * batchSize),
  );
  return WEIGHT_IDS.map((weightId) =>
    computeProportion(batches, (batch) =>
      isSignificant(
        getIntervalOfMean(computePooledMean(dropMissingEstimates(getWeightEstimates(batch, weightId)))),
      ),
    ),
  );
}

/**
 * Returns the proportion of datasets from `drawDataset` in which the likelihood-ratio test rejects the null
 * model. `models` is [null, alternative]; the null should be true, or as close to true as the alternative.
 */
export async function measureNestedRejectionRate(
  drawDataset: () => Dataset,
  models: [string, string],
  replicateCount: number,
): Promise<number> {
  const records = await runTrials(replicateCount, () =>
    fitDataset(drawDataset(), { models, standardErrors: false }),
  );
  return computeProportion(records, ({ nestedTests }) => (nestedTests?.[0].p ?? 1) < SIGNIFICANCE_LEVEL);
}

export const AMP_MODEL = `AMP{kappa=2.5,omega=0.3}:${formatWeights({ V: 2.2, P: 2.2, C: -0.5, A: 2.8 })}+FQ`;
const TREES_BY_DIVERGENCE = {
  close: readTrees("((a:0.2,b:0.3):0.15,c:0.4,(d:0.4,e:0.4):0.15);")[0],
  deep: readTrees("((a:4,f:5):1.5,g:5,h:7);")[0],
};

/**
 * Simulates two groups of `proteinCount` proteins under one codon process, at low and high divergence.
 * Returns the rejection rates of the unadjusted group test and of the test that the report presents first.
 */
export async function measureDivergenceRejectionRates(
  proteinCount: number,
  siteCount: number,
  replicateCount: number,
  random: Random,
): Promise<{ unadjusted: number; reported: number }> {
  const results = await runTrials(replicateCount, async () => {
    const groups = new Map<string, string>();
    const datasets = Object.entries(TREES_BY_DIVERGENCE).flatMap(([group, tree]) =>
      Array.from({ length: proteinCount }, (_, i) => {
        groups.set(group + i, group);
        const model = `${AMP_MODEL}+G4{${0.5 + random()}}`;
        return simulateUnderModel(model, group + i, siteCount, scaleTree(tree, 0.5 + random()), random);
      }),
    );
    return (await contrast(datasets, { groups })).contrast;
  });
  return {
    unadjusted: computeProportion(results, ({ groups }) => (groups?.tests[0].p ?? NaN) < SIGNIFICANCE_LEVEL),
    // A result with no divergence check reports the unadjusted test.
    reported: computeProportion(
      results,
      ({ depth, groups }) => ((depth?.check ?? groups)?.tests[0].p ?? NaN) < SIGNIFICANCE_LEVEL,
    ),
  };
}
