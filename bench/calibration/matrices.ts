/** Calibrates `diagnose` and `train` on data simulated under a known matrix. */

import type { DiagnoseOptions } from "../../src/analyses/diagnose/options.ts";
import { SIGNIFICANT_RESIDUAL_Z } from "../../src/analyses/diagnose/result.ts";
import { simulate } from "../../src/analyses/simulate/run.ts";
import type { NamedProperty } from "../../src/data/amino-acids.ts";
import type { Dataset } from "../../src/data/dataset.ts";
import { EMPIRICAL_MATRICES } from "../../src/data/matrices.generated.ts";
import { diagnose, train } from "../../src/library/analyses.ts";
import { SIGNIFICANCE_LEVEL } from "../../src/numeric/distributions.ts";
import type { Random } from "../../src/numeric/random.ts";
import { dot, sum } from "../../src/numeric/vectors.ts";
import {
  computeProportion,
  createDataset,
  formatWeightedModel,
  generateTree,
  runTrials,
  SIX_TAXA,
  simulateUnderModel,
  TRUE_WEIGHTS,
} from "./replicates.ts";

/** The AAindex accession of the property whose effect is simulated: Chou and Fasman's β-sheet propensity. */
export const TRUE_PROPERTY = "CHOP780202";

/** Simulates `siteCount` sites under TRUE_WEIGHTS and an additional `weight` on TRUE_PROPERTY, taken from `properties`. */
export function simulatePropertyEffect(
  siteCount: number,
  weight: number,
  properties: readonly NamedProperty[],
  random: Random,
): Dataset {
  const [{ values }] = properties.filter(({ name }) => name === TRUE_PROPERTY);
  const model = formatWeightedModel({ ...TRUE_WEIGHTS, H: weight });
  const seed = Math.floor(random() * 2 ** 31);
  const alignment = simulate(SIX_TAXA, { model, sites: siteCount, seed, properties: { H: values } });
  return createDataset("simulated", alignment, SIX_TAXA);
}

/**
 * Returns the proportions of replicates in which `diagnose` rejects the model, finds a significant residual,
 * finds a significant property, and identifies TRUE_PROPERTY or a near-duplicate of it.
 */
export async function measureDiagnosisRates(
  replicateCount: number,
  drawDatasets: () => Dataset[],
  options: DiagnoseOptions,
): Promise<number[]> {
  const outcomes = await runTrials(replicateCount, async () => {
    const { tests, residuals, candidates } = await diagnose(drawDatasets(), options);
    const significantCandidate = candidates.find(({ p }) => p < SIGNIFICANCE_LEVEL);
    const relatedCandidates = candidates.filter(
      ({ name, like }) => significantCandidate && [name, like].includes(significantCandidate.name),
    );
    return [
      tests[0].p < SIGNIFICANCE_LEVEL,
      residuals.some(({ z }) => Math.abs(z) > SIGNIFICANT_RESIDUAL_Z),
      significantCandidate !== undefined,
      relatedCandidates.some(({ name, similar }) => [name, ...similar].includes(TRUE_PROPERTY)),
    ];
  });
  return outcomes[0].map((_, i) => computeProportion(outcomes, (outcome) => outcome[i]));
}

/** Returns the Pearson correlation of the logarithms of the rates `a` and `b`. */
export function computeLogCorrelation(a: readonly number[], b: readonly number[]): number {
  const [x, y] = [a, b].map((rates) => {
    const logs = Float64Array.from(rates, Math.log);
    const mean = sum(logs) / logs.length;
    return logs.map((log) => log - mean);
  });
  return dot(x, y) / Math.sqrt(dot(x, x) * dot(y, y));
}

/** Returns the log correlation with WAG of a matrix trained on `geneCount` WAG genes, each with a random tree and α. */
export async function measureTrainingAccuracy(geneCount: number, random: Random): Promise<number> {
  const datasets = Array.from({ length: geneCount }, (_, index) => {
    const tree = generateTree(20, 0.15, random);
    return simulateUnderModel(`WAG+G4{${0.5 + random()}}`, `gene${index}`, 300, tree, random);
  });
  const { trained } = await train(datasets);
  return computeLogCorrelation(trained.exchangeabilities, EMPIRICAL_MATRICES.WAG.exchangeabilities);
}
