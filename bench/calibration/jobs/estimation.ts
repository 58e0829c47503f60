/** Calibration jobs for optimisation, standard errors and confidence intervals. */
import type { Dataset } from "../../../src/data/dataset.ts";
import { createRandom, DEFAULT_SEED, type Random } from "../../../src/numeric/random.ts";
import { isOnPath, WORKING_DIRECTORY } from "../../measure.ts";
import { PEERS } from "../../peers.ts";
import { formatPercentages, printHeader, printRow } from "../../table.ts";
import { fitWithRestarts, simulateOptimisationCase, writePeerInput } from "../local-optima.ts";
import { readBenchmarkDataset, readGenes } from "../real-data.ts";
import { generateBirdLikeTree, simulateProtein, TRUE_WEIGHTS, WEIGHT_IDS } from "../replicates.ts";
import { measureCoverage, measureErrorRatios, measureWeightSdCoverage } from "../standard-errors.ts";

async function printErrorRatios(name: string, refitCount: number, random: Random): Promise<void> {
  for (const [estimator, ratios] of Object.entries(
    await measureErrorRatios(readBenchmarkDataset(name), refitCount, random),
  )) {
    printRow(`${name}, ${estimator}`, String(refitCount), ...ratios.map((ratio) => ratio.toFixed(2)));
  }
}

/**
 * Prints how much the lnL of restarts, RAxML-NG and IQ-TREE (if installed) exceeds that of the default fit of
 * `model` to `datasets`. The external programs need at least four taxa, and fit only LG+G4.
 */
async function printLnLDeficits(label: string, datasets: Dataset[], model: string): Promise<void> {
  const peers = Object.keys(PEERS).filter((peer) => model === "LG+G4" && isOnPath(peer));
  const deficitsByReference = new Map(
    ["restarts", ...peers].map((reference) => [reference, Array<number>()]),
  );
  for (const dataset of datasets) {
    const { lnL, restartLnL } = await fitWithRestarts(dataset, model);
    const recordDeficit = (reference: string, referenceLnL = -Infinity): void => {
      deficitsByReference.get(reference)?.push(referenceLnL - lnL);
      if (referenceLnL - lnL > 0.2)
        console.error(
          `${dataset.name}: lnL is ${(referenceLnL - lnL).toFixed(2)} below that of ${reference}.`,
        );
    };
    recordDeficit("restarts", restartLnL);
    for (const peer of dataset.alignment.names.length >= 4 ? peers : [])
      recordDeficit(
        peer,
        PEERS[peer](writePeerInput(dataset, WORKING_DIRECTORY), ["LG"], "+G4", Infinity, 1)?.lnL,
      );
  }
  for (const [reference, deficits] of deficitsByReference) {
    const counts = [
      deficits.length,
      deficits.filter((deficit) => deficit > 0.2).length,
      deficits.filter((deficit) => deficit < -0.2).length,
    ];
    printRow(label, model, reference, ...counts.map(String), Math.max(0, ...deficits).toFixed(3));
  }
}

/** Prints the ratio of each standard error to the site-bootstrap standard deviation, for two real alignments. */
export async function printBootstrapCalibration(random: Random): Promise<void> {
  printHeader("Standard error / bootstrap SD", "Refits", ...WEIGHT_IDS);
  for (const name of ["chaperonins", "vertebrates"]) {
    await printErrorRatios(name, 200, random);
    await printErrorRatios(name, 600, createRandom(DEFAULT_SEED + 1));
  }
}

/** Prints how often restarts, RAxML-NG or IQ-TREE find a higher optimum than the default fit. */
export async function printOptimumCalibration(): Promise<void> {
  printHeader("Data", "Model", "Reference", "Fits", "ΔlnL < -0.2", "ΔlnL > 0.2", "Largest lnL deficit");
  const simulations = Array.from({ length: 100 }, (_, i) => simulateOptimisationCase(2001 + i));
  const enzymes = readGenes(
    "structure/enzymes/genes",
    (file) => `structure/enzymes/trees/${file.replace(".fasta", ".nwk")}`,
  );
  for (const model of ["LG+G4", "F81:VPCAGT+FO+G4"]) {
    await printLnLDeficits("Simulations", simulations, model);
    await printLnLDeficits("Enzymes", enzymes, model);
  }
}

/** Prints the coverage of the 95% confidence intervals of the property weights. */
export async function printCoverageCalibration(random: Random): Promise<void> {
  printHeader("Coverage in 600 simulations", ...WEIGHT_IDS);
  for (const siteCount of [400, 100])
    printRow(
      `${siteCount} sites`,
      ...formatPercentages(await measureCoverage(() => simulateProtein("", siteCount, random), 600)),
    );
  const strongCodeWeights = { ...TRUE_WEIGHTS, G: 6 };
  const simulateBirdProtein = (): Dataset =>
    simulateProtein("", 300, random, strongCodeWeights, generateBirdLikeTree(random));
  printRow(
    "G = 6, bird-like tree",
    ...formatPercentages(await measureCoverage(simulateBirdProtein, 600, strongCodeWeights)),
  );
}

/** Prints the coverage of the 95% confidence intervals of weights and their among-site standard deviations. */
export async function printWeightSdCalibration(random: Random): Promise<void> {
  printHeader(
    "Coverage in 200 simulations with among-site weight variation",
    "V",
    "V~",
    "P",
    "P~",
    "A",
    "A~",
    "Negated",
  );
  for (const siteCount of [1000, 300]) {
    const { coverage, negatedProportion } = await measureWeightSdCoverage(
      { V: [2, 1], P: [3.3, 2], A: [2.4, -1] },
      siteCount,
      200,
      random,
    );
    printRow(`${siteCount} sites`, ...formatPercentages([...coverage, negatedProportion]));
  }
}
