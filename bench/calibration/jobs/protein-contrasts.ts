/** Calibration jobs for the contrasts of proteins, groups and traits. */
import { fitProtein } from "../../../src/analyses/contrast/protein-fits.ts";
import { type ProteinSample, toProteinSample } from "../../../src/analyses/contrast/protein-sample.ts";
import type { Dataset } from "../../../src/data/dataset.ts";
import { createRandom, DEFAULT_SEED, type Random } from "../../../src/numeric/random.ts";
import { formatPercentages, printHeader, printRow } from "../../table.ts";
import { measureDivergenceRejectionRates } from "../claims.ts";
import { computeRejectionRates, runCovariateTests } from "../partition-contrasts.ts";
import { readBenchmarkDataset, readYeastProteins } from "../real-data.ts";
import { measureGroupRejectionRates, measureProteinRejectionRates } from "../rejections.ts";
import {
  concatenateDatasets,
  simulateProtein,
  splitColumnsRandomly,
  TRUE_WEIGHTS,
  WEIGHT_IDS,
} from "../replicates.ts";

const PROTEIN_SITE_COUNTS = [200, 300, 400, 600];

async function printProteinRejections(
  title: string,
  drawDatasets: () => Dataset[],
  replicateCount: number,
): Promise<void> {
  const { corrected, uncorrected, meanStatisticRatios } = await measureProteinRejectionRates(
    drawDatasets,
    replicateCount,
  );
  printHeader(`${title}; ${replicateCount} replicates`, "All", ...WEIGHT_IDS);
  printRow("Corrected", ...formatPercentages(corrected));
  printRow("Uncorrected", ...formatPercentages(uncorrected));
  printRow("Mean 2ΔlnL / null mean", ...meanStatisticRatios.map((ratio) => ratio.toFixed(3)));
}

function printRandomSplitRejections(
  dataset: Dataset,
  subsetCount: number,
  replicateCount: number,
): Promise<void> {
  const random = createRandom(DEFAULT_SEED);
  return printProteinRejections(
    `${dataset.name} split at random into ${subsetCount} subsets`,
    () => splitColumnsRandomly(dataset, subsetCount, random),
    replicateCount,
  );
}

async function fitYeastProteins(): Promise<ProteinSample[]> {
  const samples: ProteinSample[] = [];
  for (const dataset of readYeastProteins()) samples.push(toProteinSample(await fitProtein(dataset, {}, {})));
  return samples;
}

/** Prints the false positive rate of the group test when the groups differ only in divergence. */
export async function printDivergenceCalibration(random: Random): Promise<void> {
  printHeader("One AMP process at two divergences", "Replicates", "Unadjusted test", "Reported test");
  const { unadjusted, reported } = await measureDivergenceRejectionRates(6, 400, 200, random);
  printRow("6 + 6 proteins of 400 sites", "200", ...formatPercentages([unadjusted, reported]));
}

/** Prints the false positive rates of the heterogeneity tests on four simulated proteins. */
export function printHeterogeneityCalibration(random: Random): Promise<void> {
  return printProteinRejections(
    "Four simulated proteins",
    () => PROTEIN_SITE_COUNTS.map((siteCount, i) => simulateProtein(String(i), siteCount, random)),
    200,
  );
}

/** Prints the power of the heterogeneity tests when one of four proteins has a higher polarity weight. */
export function printHeterogeneityPower(random: Random): Promise<void> {
  const getWeights = (i: number): typeof TRUE_WEIGHTS => ({
    ...TRUE_WEIGHTS,
    P: TRUE_WEIGHTS.P + (i === 2 ? 2 : 0),
  });
  const drawDatasets = (): Dataset[] =>
    PROTEIN_SITE_COUNTS.map((siteCount, i) => simulateProtein(String(i), siteCount, random, getWeights(i)));
  return printProteinRejections("The same, with P higher by 2 in one", drawDatasets, 40);
}

/** Prints the false positive rates of the heterogeneity tests on random column subsets of a real alignment. */
export async function printRandomSplitCalibration(): Promise<void> {
  for (const subsetCount of [10, 24])
    await printRandomSplitRejections(readBenchmarkDataset("chaperonins"), subsetCount, 200);
}

/** Prints the false positive rates of the heterogeneity tests on 100 short alignments. */
export async function printManyProteinCalibration(random: Random): Promise<void> {
  const drawDatasets = (): Dataset[] =>
    Array.from({ length: 100 }, (_, i) => simulateProtein(String(i), 80, random));
  await printProteinRejections("100 simulated proteins of 80 sites", drawDatasets, 10);
  await printRandomSplitRejections(concatenateDatasets("yeast", readYeastProteins()), 100, 12);
  await printRandomSplitRejections(readBenchmarkDataset("vertebrates"), 100, 4);
  await printRandomSplitRejections(readBenchmarkDataset("chaperonins"), 100, 12);
}

/** Prints the false positive rates of the regression of weights on a random covariate. */
export async function printCovariateCalibration(random: Random): Promise<void> {
  const samples = await fitYeastProteins();
  printHeader("Yeast proteins with random values; 2,000 replicates", "All", ...WEIGHT_IDS);
  for (const [proteinCount, distinctValueCount] of [
    [5, 5],
    [20, 20],
    [60, 4],
    [106, 106],
  ])
    printRow(
      `${proteinCount} proteins, ${distinctValueCount} values`,
      ...formatPercentages(
        computeRejectionRates(runCovariateTests(samples, proteinCount, distinctValueCount, 2000, random)),
      ),
    );
}

/** Prints the false positive rates of the group tests on random groups of yeast proteins. */
export async function printGroupCalibration(random: Random): Promise<void> {
  const samples = await fitYeastProteins();
  printHeader("Random groups of yeast proteins; 2,000 replicates", "All", ...WEIGHT_IDS);
  for (const groupSizes of [
    [2, 2],
    [3, 3],
    [1, 10],
    [3, 20],
    [5, 5, 5, 5],
    [53, 53],
  ]) {
    printRow(
      groupSizes.join(" + "),
      ...formatPercentages(await measureGroupRejectionRates(samples, groupSizes, 2000, random)),
    );
  }
}
