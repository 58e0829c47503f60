/** Calibration jobs for the tests of selection on amino acid properties, and for the choice of genetic code. */

import { fitDataset } from "../../../src/analyses/fit/run.ts";
import { selectModels } from "../../../src/analyses/select/run.ts";
import type { Dataset } from "../../../src/data/dataset.ts";
import type { Tree } from "../../../src/data/tree.ts";
import { summariseBatch } from "../../../src/inference/claims.ts";
import { DEFAULT_MODEL } from "../../../src/inference/dataset-settings.ts";
import { chooseGeneticCode } from "../../../src/inference/genetic-code-choice.ts";
import { excludesZero } from "../../../src/inference/property-tests.ts";
import { createFitterWithTree } from "../../../src/inference/search/infer-tree.ts";
import { parseModel } from "../../../src/io/model/model-name.ts";
import { readTrees } from "../../../src/io/read.ts";
import type { Random } from "../../../src/numeric/random.ts";
import type { ClaimSummary, DatasetRecord } from "../../../src/records/dataset.ts";
import { formatPercentages, printHeader, printRow } from "../../table.ts";
import { readDataFile, readGenes } from "../real-data.ts";
import {
  computeProportion,
  drawLogUniform,
  runTrials,
  SIX_TAXA,
  scaleTree,
  simulateUnderModel,
} from "../replicates.ts";

const REPLICATE_COUNT = 200;
const BATCH_SIZE = 10;

/** Simulates `siteCount` sites under AMP with `weights`, such as `:V{1}`, and with κ, ω, α and a tree scale drawn at random. */
function simulateCodonProcess(weights: string, siteCount: number, tree: Tree, random: Random): Dataset {
  const [kappa, omega, alpha] = [
    drawLogUniform(1, 10, random),
    drawLogUniform(0.05, 1, random),
    drawLogUniform(0.4, 2, random),
  ];
  // Branch lengths also count synonymous substitutions.
  const scale = drawLogUniform(0.3, 3, random) * (1 + 0.35 / omega);
  const model = `AMP{kappa=${kappa},omega=${omega}}${weights}+FQ+G4{${alpha}}`;
  return simulateUnderModel(model, "gene", siteCount, scaleTree(tree, scale), random);
}

const hasClaim = ({ claims = [] }: Partial<ClaimSummary>): boolean => claims.length > 0;

/** Returns whether any of `weightIds` has a confidence interval that excludes zero in a fit listed in `propertyTests`. */
function hasNonzeroWeight({ fits, propertyTests = [] }: DatasetRecord, weightIds = "VPCA"): boolean {
  return propertyTests.some(({ model, weight }) => {
    const interval = fits.find((candidate) => candidate.model === model)?.intervals?.[weight];
    return weightIds.includes(weight) && interval && excludesZero(interval);
  });
}

/** Prints how often `fit` and `select` report significant selection on data simulated under a codon process. */
export async function printSelectionCalibration(random: Random): Promise<void> {
  const [yeastTree] = readTrees(readDataFile("yeast/species.nwk"));
  const printRates = (label: string, records: readonly DatasetRecord[]): void =>
    printRow(
      label,
      ...formatPercentages([
        computeProportion(records, hasClaim),
        computeProportion(records, (record) => hasNonzeroWeight(record)),
      ]),
    );
  printHeader(
    `No property effects; ${REPLICATE_COUNT} replicates`,
    "Any claim",
    "A confidence interval excludes zero",
  );
  for (const siteCount of [100, 300, 2000, 10_000]) {
    const records = await runTrials(REPLICATE_COUNT, () =>
      fitDataset(simulateCodonProcess("", siteCount, yeastTree, random)),
    );
    printRates(`fit, ${siteCount} sites`, records);
  }
  printRates(
    "select, 500 sites",
    await runTrials(REPLICATE_COUNT, () => selectModels(simulateCodonProcess("", 500, SIX_TAXA, random))),
  );
  const batches = await runTrials(REPLICATE_COUNT, async () => {
    const records = await runTrials(BATCH_SIZE, () =>
      fitDataset(simulateCodonProcess("", 300, SIX_TAXA, random)),
    );
    return summariseBatch(
      "fit",
      records.map((record) => () => record),
    );
  });
  const hasNonzeroMean = ({ pooled }: (typeof batches)[number]): boolean =>
    pooled.some(({ weight, interval }) => "VPCA".includes(weight) && excludesZero(interval));
  printRow(
    `fit, ${BATCH_SIZE} genes of 300 sites pooled`,
    ...formatPercentages([computeProportion(batches, hasClaim), computeProportion(batches, hasNonzeroMean)]),
  );

  printHeader(`Claimed by fit; ${REPLICATE_COUNT} replicates`, ..."VPCA".split(""));
  for (const [weights, siteCount] of [
    [":V{2}P{3}A{2}", 300],
    [":P{3}", 2000],
    [":V{1}", 2000],
  ] as const) {
    const records = await runTrials(REPLICATE_COUNT, () =>
      fitDataset(simulateCodonProcess(weights, siteCount, yeastTree, random)),
    );
    const rates = Array.from("VPCA", (weightId) =>
      computeProportion(records, ({ claims = [] }) => claims.some(({ weight }) => weight === weightId)),
    );
    printRow(`AMP${weights}, ${siteCount} sites`, ...formatPercentages(rates));
  }
}

/** Prints how often each genetic code is chosen, for real standard-code proteins and simulated mitochondrial proteins. */
export async function printCodeCalibration(random: Random): Promise<void> {
  const printChoices = async (label: string, datasets: readonly Dataset[]): Promise<void> => {
    const codes: number[] = [];
    for (const dataset of datasets) {
      const fitter = await chooseGeneticCode(await createFitterWithTree(dataset, {}, {}), [
        parseModel(DEFAULT_MODEL),
      ]);
      codes.push(fitter.settings.code ?? 1);
    }
    printRow(label, ...[1, 2, 5].map((code) => String(codes.filter((chosen) => chosen === code).length)));
  };
  printHeader("Alignments", "Standard", "Vertebrate mitochondrial", "Invertebrate mitochondrial");
  for (const [directory, treeFile] of [
    ["yeast/genes", "yeast/species.nwk"],
    ["kog6/genes", "kog6/ecdysozoa.nwk"],
    ["plants/train", "plants/species.nwk"],
  ])
    await printChoices(
      directory,
      readGenes(directory, () => treeFile),
    );
  for (const matrix of ["mtMAM", "mtART"])
    await printChoices(
      `Simulated under ${matrix}, 3,000 sites`,
      await runTrials(20, () =>
        simulateUnderModel(
          `${matrix}+G4{0.7}`,
          "gene",
          3000,
          scaleTree(SIX_TAXA, 0.25 + 1.5 * random()),
          random,
        ),
      ),
    );
}
