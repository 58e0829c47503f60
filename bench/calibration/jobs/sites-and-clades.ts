/** Calibration jobs for the contrasts of site partitions and branch sets. */
import type { Dataset } from "../../../src/data/dataset.ts";
import { createFitterWithTree } from "../../../src/inference/search/infer-tree.ts";
import type { Random } from "../../../src/numeric/random.ts";
import type { DatasetRecord } from "../../../src/records/dataset.ts";
import { formatPercentages, printHeader, printRow } from "../../table.ts";
import { AMP_MODEL } from "../claims.ts";
import {
  computeRejectionRates,
  DEEP_CLADE,
  getGeneTests,
  labelSitesRandomly,
  runCladeContrast,
  runPooledTests,
  runSiteContrast,
  SHALLOW_CLADE,
  simulateCladeEffect,
  simulateSiteEffect,
} from "../partition-contrasts.ts";
import { readBenchmarkDataset, readDataFile } from "../real-data.ts";
import {
  parseDataset,
  runTrials,
  SIX_TAXA,
  scaleTree,
  simulateUnderModel,
  WEIGHT_IDS,
} from "../replicates.ts";

/** Prints the rejection rates of 200 genes from `drawGene`, singly and pooled in sets of each of `poolSizes`. */
async function printPartitionRejections(
  label: string,
  drawGene: () => Promise<DatasetRecord>,
  random: Random,
  ...poolSizes: number[]
): Promise<void> {
  const genes = await runTrials(200, drawGene);
  printRow(label, ...formatPercentages(computeRejectionRates(getGeneTests(genes))));
  for (const poolSize of poolSizes)
    printRow(
      `The same, ${poolSize} genes pooled`,
      ...formatPercentages(computeRejectionRates(runPooledTests(genes, poolSize, 1000, random))),
    );
}

/** Prints the false positive rates and the power of the site partition tests. */
export async function printSitePartitionCalibration(random: Random): Promise<void> {
  printHeader("Site partitions; 200 replicates", "All", ...WEIGHT_IDS);
  const datasetWithoutTree = parseDataset("3na8", readDataFile("examples/buried/3na8.fasta"));
  const buried = {
    ...datasetWithoutTree,
    topologies: [(await createFitterWithTree(datasetWithoutTree, {}, {})).topology],
  };
  const receptor = parseDataset(
    "receptor",
    readDataFile("structure/receptors/genes/ENST00000246115.fasta"),
    readDataFile("structure/receptors/trees/ENST00000246115.nwk"),
  );
  const cases: [string, Dataset, number?][] = [
    ["hsp90, half of the columns at random", readBenchmarkDataset("hsp90"), 0.5],
    ["3na8, a quarter", buried, 0.25],
    ["A receptor, a third", receptor, 1 / 3],
    ["flc2p, a tenth", readBenchmarkDataset("flc2p"), 0.1],
    ["flc2p, a random number for each", readBenchmarkDataset("flc2p")],
  ];
  for (const [label, dataset, proportion] of cases)
    await printPartitionRejections(
      label,
      () => runSiteContrast(labelSitesRandomly(dataset, random, proportion)),
      random,
      ...(proportion ? [] : [5, 20]),
    );
  await printPartitionRejections(
    "P higher by 2 in 500 of 1,000 sites",
    () => runSiteContrast(simulateSiteEffect(1000, 2, SIX_TAXA, random)),
    random,
  );
}

/** Prints the false positive rates and the power of the branch set tests. */
export async function printCladeCalibration(random: Random): Promise<void> {
  printHeader("A shallow clade, 1,000 sites; 200 replicates", "All", ...WEIGHT_IDS);
  const simulateC20 = (): Dataset => simulateUnderModel("LG+C20+G4{0.8}", "", 1000, SHALLOW_CLADE, random);
  // AMP branch lengths also count synonymous substitutions.
  const simulateAmp = (): Dataset =>
    simulateUnderModel(`${AMP_MODEL}+G4{0.8}`, "", 1000, scaleTree(SHALLOW_CLADE, 3), random);
  await printPartitionRejections("Under LG+C20", () => runCladeContrast(simulateC20()), random, 20);
  await printPartitionRejections(
    "The same, ignoring branch length",
    () => runCladeContrast(simulateC20(), { ignoreLength: true }),
    random,
    20,
  );
  await printPartitionRejections("Under AMP", () => runCladeContrast(simulateAmp()), random, 20);
  await printPartitionRejections(
    "P higher by 2 in the clade",
    () => runCladeContrast(simulateCladeEffect(1000, 2, SHALLOW_CLADE, random)),
    random,
  );
  await printPartitionRejections(
    "The same, with the clade as divergent as the other taxa",
    () => runCladeContrast(simulateCladeEffect(1000, 2, DEEP_CLADE, random)),
    random,
  );
}
