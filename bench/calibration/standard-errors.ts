/** Accuracy of the standard errors, and coverage of the 95% confidence intervals. */
import { fitDataset } from "../../src/analyses/fit/run.ts";
import type { Dataset } from "../../src/data/dataset.ts";
import { getWeightSdId } from "../../src/models/spec.ts";
import type { Random } from "../../src/numeric/random.ts";
import { computeStandardDeviation, sum } from "../../src/numeric/vectors.ts";
import type { FitRecord } from "../../src/records/fit.ts";
import {
  computeProportion,
  resampleColumns,
  runTrials,
  SIX_TAXA,
  simulateUnderModel,
  TRUE_WEIGHTS,
} from "./replicates.ts";

/** Returns each property weight's sandwich and Hessian standard errors, divided by its bootstrap standard deviation. */
export async function measureErrorRatios(
  dataset: Dataset,
  replicateCount: number,
  random: Random,
): Promise<{ sandwich: number[]; hessian: number[] }> {
  const [originalFit] = (await fitDataset(dataset)).fits;
  const refits = await runTrials(replicateCount, () =>
    fitDataset(resampleColumns(dataset, random), { standardErrors: false }),
  );
  const computeRatios = (errors: Record<string, number | null> = {}): number[] =>
    Object.entries(errors).map(
      ([weightId, error]) =>
        (error ?? NaN) / computeStandardDeviation(refits.map(({ fits }) => fits[0].weights[weightId])),
    );
  return {
    sandwich: computeRatios(originalFit.standardErrors),
    hessian: computeRatios(originalFit.hessianErrors),
  };
}

/**
 * Returns, for each weight, the proportion of datasets from `drawDataset` whose 95% confidence interval
 * contains its value in `trueWeights`. A null limit is unbounded; a missing interval counts as not covering.
 */
export async function measureCoverage(
  drawDataset: () => Dataset,
  replicateCount: number,
  trueWeights = TRUE_WEIGHTS,
): Promise<number[]> {
  const records = await runTrials(replicateCount, () => fitDataset(drawDataset()));
  return Object.entries(trueWeights).map(([weightId, trueValue]) =>
    computeProportion(records, ({ fits }) => isCovered(fits[0], weightId, trueValue)),
  );
}

function isCovered({ intervals }: FitRecord, parameter: string, trueValue: number): boolean {
  const interval = intervals?.[parameter];
  return !!interval && (interval[0] ?? -Infinity) <= trueValue && trueValue <= (interval[1] ?? Infinity);
}

/** The true mean and among-site standard deviation of each weight, by weight id. */
type WeightDistributions = Readonly<Record<string, readonly [weight: number, spread: number]>>;

/**
 * Returns the coverage of each weight and then of its among-site standard deviation. The likelihood is
 * unchanged if all standard deviations are negated, so each fit is compared with the nearer sign;
 * `negatedProportion` is the proportion of fits in which that is the opposite of the simulated sign.
 */
export async function measureWeightSdCoverage(
  distributions: WeightDistributions,
  siteCount: number,
  replicateCount: number,
  random: Random,
): Promise<{ coverage: number[]; negatedProportion: number }> {
  const entries = Object.entries(distributions);
  const values = entries.map(([weightId, [weight, sd]]) => `${weightId}{${weight}}~{${sd}}`).join("");
  const models = [`F81:${Object.keys(distributions).map(getWeightSdId).join("")}+FO+G4`];
  const fits = await runTrials(replicateCount, async () => {
    const dataset = simulateUnderModel(`F81:${values}+FQ+G4{0.8}`, "", siteCount, SIX_TAXA, random);
    return (await fitDataset(dataset, { models })).fits[0];
  });
  const getSign = ({ spreads = {} }: FitRecord): number =>
    sum(entries.map(([weightId, [, sd]]) => sd * spreads[weightId])) < 0 ? -1 : 1;
  return {
    coverage: entries.flatMap(([weightId, [weight, sd]]) => [
      computeProportion(fits, (fit) => isCovered(fit, weightId, weight)),
      computeProportion(fits, (fit) => isCovered(fit, getWeightSdId(weightId), getSign(fit) * sd)),
    ]),
    negatedProportion: computeProportion(fits, (fit) => getSign(fit) < 0),
  };
}
