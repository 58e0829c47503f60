/** Calibration jobs for significant weights, nested model tests and information criteria. */
import { fitDataset } from "../../../src/analyses/fit/run.ts";
import { selectModels } from "../../../src/analyses/select/run.ts";
import type { Dataset } from "../../../src/data/dataset.ts";
import { getBestFitOfSet } from "../../../src/inference/model-comparison.ts";
import type { Random } from "../../../src/numeric/random.ts";
import { formatPercentages, printHeader, printRow } from "../../table.ts";
import {
  computeClaimRates,
  computePooledClaimRates,
  measureClaimRatesOnLg,
  measureNestedRejectionRate,
} from "../claims.ts";
import { measureSelectionErrors } from "../criteria.ts";
import {
  runTrials,
  SIX_TAXA,
  scaleTree,
  simulateProtein,
  simulateUnderModel,
  WEIGHT_IDS,
  ZERO_WEIGHTS,
} from "../replicates.ts";

/** Prints how often a confidence interval excludes zero when every true weight is zero. */
export async function printClaimCalibration(random: Random): Promise<void> {
  printHeader("Claimed with no true weights", "Replicates", ...WEIGHT_IDS);
  const printClaimRates = (label: string, replicateCount: number, claimRates: number[]): void =>
    printRow(label, String(replicateCount), ...formatPercentages(claimRates));
  for (const [label, siteCount, treeScale] of [
    ["300 sites", 300, 1],
    ["100 sites", 100, 1],
    ["about 12 substitutions", 150, 0.045],
  ] as const) {
    const drawDataset = (): Dataset =>
      simulateProtein("", siteCount, random, ZERO_WEIGHTS, scaleTree(SIX_TAXA, treeScale));
    const fits = (await runTrials(3000, () => fitDataset(drawDataset()))).map((record) => record.fits[0]);
    printClaimRates(`fit, ${label}`, fits.length, computeClaimRates(fits));
    for (const batchSize of [5, 20])
      printClaimRates(
        `The same, pooled in batches of ${batchSize}`,
        fits.length / batchSize,
        computePooledClaimRates(fits, batchSize),
      );
  }
  const selections = await runTrials(1000, () =>
    selectModels(simulateProtein("", 300, random, ZERO_WEIGHTS), { sets: ["eq3"] }),
  );
  const bestFits = selections.flatMap((record) => getBestFitOfSet(record, "eq3") ?? []);
  printClaimRates("select, 300 sites", bestFits.length, computeClaimRates(bestFits));
  printClaimRates(
    "The same, pooled in batches of 5",
    bestFits.length / 5,
    computePooledClaimRates(bestFits, 5),
  );
}

/** Prints how often a property weight on LG is significant in site-heterogeneous data simulated without weights. */
export async function printProfileCalibration(random: Random): Promise<void> {
  printHeader("Claimed against LG in 200 simulations of LG+C20, with no weights", ...WEIGHT_IDS);
  const datasets = await runTrials(200, () =>
    simulateUnderModel("LG+C20+G4{0.8}", "", 300, SIX_TAXA, random),
  );
  printRow("select", ...formatPercentages(await measureClaimRatesOnLg(datasets)));
  printRow("select --profiles C20", ...formatPercentages(await measureClaimRatesOnLg(datasets, "C20")));
}

/** Prints the false positive rates of the likelihood-ratio tests of nested models. */
export async function printNestedTestCalibration(random: Random): Promise<void> {
  printHeader("True null model", "Alternative model", "Rejected in 600 simulations");
  const pairs: [trueModel: string, nullModel: string, alternativeModel: string][] = [
    ["LG+G4{0.7}", "LG+G4", "LG:V+G4"],
    ["LG+G4{0.7}", "LG+G4", "LG:VPCAGT+G4"],
    ["LG+G4{0.7}", "LG+G4", "LG+FO+G4"],
    ["LG+E", "LG+E", "LG+G4"],
  ];
  for (const [trueModel, nullModel, alternativeModel] of pairs) {
    const drawDataset = (): Dataset => simulateUnderModel(trueModel, "", 300, SIX_TAXA, random);
    printRow(
      nullModel,
      alternativeModel,
      ...formatPercentages([
        await measureNestedRejectionRate(drawDataset, [nullModel, alternativeModel], 600),
      ]),
    );
  }
}

/** Prints the mean counts of missed and spurious weights under AICc and AIC. */
export async function printCriterionCalibration(random: Random): Promise<void> {
  printHeader("Taxa", "k / n", "AICc: missed + spurious weights", "AIC");
  for (const taxonCount of [8, 32]) {
    for (const parametersPerSite of [0.1, 0.2, 0.33, 0.5, 0.67, 0.85]) {
      const { AICc, AIC } = await measureSelectionErrors(taxonCount, parametersPerSite, 90, random);
      const cells = [AICc, AIC].map(
        ({ missed, spurious }) =>
          `${missed.toFixed(2)} + ${spurious.toFixed(2)} = ${(missed + spurious).toFixed(2)}`,
      );
      printRow(String(taxonCount), String(parametersPerSite), ...cells);
    }
  }
}
