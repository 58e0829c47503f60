/** Calibration jobs for `diagnose` and `train`. */

import { SIGNIFICANT_RESIDUAL_Z } from "../../../src/analyses/diagnose/result.ts";
import type { Dataset } from "../../../src/data/dataset.ts";
import { readAaindex } from "../../../src/io/model/property-files.ts";
import type { Random } from "../../../src/numeric/random.ts";
import { formatPercentages, printHeader, printRow } from "../../table.ts";
import {
  measureDiagnosisRates,
  measureTrainingAccuracy,
  simulatePropertyEffect,
  TRUE_PROPERTY,
} from "../matrices.ts";
import { readDataFile } from "../real-data.ts";
import {
  generateBirdLikeTree,
  SIX_TAXA,
  scaleTree,
  simulateProtein,
  simulateUnderModel,
  TRUE_WEIGHTS,
} from "../replicates.ts";

/** Prints the false positive rates of `diagnose`, and its power to identify TRUE_PROPERTY. */
export async function printDiagnoseCalibration(random: Random): Promise<void> {
  const { properties } = readAaindex(readDataFile("tables/aaindex1"));
  const birdTree = generateBirdLikeTree(random);
  const cases: [string, number, () => Dataset[], string?][] = [
    ["6 taxa × 400 sites", 200, () => [simulateProtein("gene", 400, random)]],
    [
      "6 taxa × 100 sites, three times as divergent",
      200,
      () => [simulateProtein("gene", 100, random, TRUE_WEIGHTS, scaleTree(SIX_TAXA, 3))],
    ],
    [
      "48 taxa × 200 sites, under LG",
      100,
      () => [simulateUnderModel("LG+G4{0.6}", "gene", 200, birdTree, random)],
      "LG+G4",
    ],
    [
      "20 genes of 6 taxa × 100 sites",
      100,
      () => Array.from({ length: 20 }, (_, index) => simulateProtein(`gene${index}`, 100, random)),
    ],
    [
      `6 taxa × 1,000 sites, with a weight of 2 on ${TRUE_PROPERTY}`,
      50,
      () => [simulatePropertyEffect(1000, 2, properties, random)],
    ],
  ];
  printHeader(
    "Simulated",
    "Replicates",
    "Model rejected",
    `A residual with abs(z) > ${SIGNIFICANT_RESIDUAL_Z}`,
    "A property claimed",
    `${TRUE_PROPERTY} or a near-duplicate claimed`,
  );
  for (const [label, replicateCount, drawDatasets, model] of cases)
    printRow(
      label,
      String(replicateCount),
      ...formatPercentages(
        await measureDiagnosisRates(replicateCount, drawDatasets, { model, candidates: properties }),
      ),
    );
}

/** Prints how accurately `train` recovers WAG from increasing numbers of genes. */
export async function printTrainCalibration(random: Random): Promise<void> {
  printHeader("Genes of 20 taxa × 300 sites under WAG", "Correlation of the 190 log rates");
  for (const geneCount of [30, 100, 300])
    printRow(String(geneCount), (await measureTrainingAccuracy(geneCount, random)).toFixed(4));
}
