/** Data and rejection rates for the contrasts of site partitions, branch sets and traits. */

import type { ClassOptions } from "../../src/analyses/contrast/options.ts";
import { compareBranchSets, labelCladeBranches } from "../../src/analyses/contrast/partitions/by-branches.ts";
import { compareSitePartitions } from "../../src/analyses/contrast/partitions/by-sites.ts";
import { poolPartitionContrasts } from "../../src/analyses/contrast/partitions/pool-genes.ts";
import type { ProteinSample } from "../../src/analyses/contrast/protein-sample.ts";
import type { ContrastDataset, ContrastTest } from "../../src/analyses/contrast/result.ts";
import { regressOnCovariate } from "../../src/analyses/contrast/trait-tests.ts";
import { countSites, type Dataset } from "../../src/data/dataset.ts";
import type { Tree } from "../../src/data/tree.ts";
import { simulateAlignment } from "../../src/inference/simulation.ts";
import { parseModel } from "../../src/io/model/model-name.ts";
import { readTrees } from "../../src/io/read.ts";
import { createBranchSetModel } from "../../src/models/branch-set-model.ts";
import { createGroupEffects, getIndexedId } from "../../src/models/linked-models.ts";
import { buildModel } from "../../src/models/model.ts";
import { getSpecifiedValues } from "../../src/models/specified-values.ts";
import { drawPermutation } from "../../src/numeric/bootstrap.ts";
import { SIGNIFICANCE_LEVEL } from "../../src/numeric/distributions.ts";
import type { Random } from "../../src/numeric/random.ts";
import type { DatasetRecord } from "../../src/records/dataset.ts";
import {
  computeProportion,
  concatenateDatasets,
  createDataset,
  formatWeightedModel,
  simulateUnderModel,
  TRUE_WEIGHTS,
  WEIGHT_IDS,
} from "./replicates.ts";

/** A tree with a clade of eight closely related taxa, s1 to s8, and six distant taxa. */
export const [SHALLOW_CLADE]: Tree[] = readTrees(
  "((((s1:0.02,s2:0.04):0.02,(s3:0.03,s4:0.05):0.01):0.02,((s5:0.04,s6:0.02):0.03,(s7:0.05,s8:0.03):0.01):0.02):0.03," +
    "(a:0.4,b:0.25):0.15,((c:0.5,d:0.3):0.1,(e:0.35,f:0.6):0.2):0.1);",
);
/** SHALLOW_CLADE with the clade's branches as long as the other branches. */
export const DEEP_CLADE: Tree = {
  ...SHALLOW_CLADE,
  lengths: SHALLOW_CLADE.lengths.map((length) => (length < 0.1 ? 8 * length : length)),
};
export const CLADES = SHALLOW_CLADE.tips
  .filter((tip) => tip.startsWith("s"))
  .map((taxon) => ({ taxon, group: "shallow" }));

/** Labels a random `proportion` of the sites `a` and the rest `b`. Without `proportion`, each label is a random number. */
export function labelSitesRandomly(dataset: Dataset, random: Random, proportion?: number): Dataset {
  const order = drawPermutation(countSites(dataset), random);
  const labels = Array.from(order, (rank) =>
    proportion === undefined ? random() : rank < proportion * order.length ? "a" : "b",
  );
  return { ...dataset, siteClasses: { labels } };
}

/** Simulates `siteCount` sites, with the polarity weight higher by `increase` in the second half (label `b`). */
export function simulateSiteEffect(siteCount: number, increase: number, tree: Tree, random: Random): Dataset {
  const halves = [0, increase].map((offset) =>
    simulateUnderModel(
      formatWeightedModel({ ...TRUE_WEIGHTS, P: TRUE_WEIGHTS.P + offset }),
      "",
      siteCount / 2,
      tree,
      random,
    ),
  );
  const labels = Array.from({ length: siteCount }, (_, site) => (2 * site < siteCount ? "a" : "b"));
  return { ...concatenateDatasets("simulated", halves), siteClasses: { labels } };
}

/** Simulates `siteCount` sites, with the polarity weight higher by `increase` on the branches of the clade in CLADES. */
export function simulateCladeEffect(
  siteCount: number,
  increase: number,
  tree: Tree,
  random: Random,
): Dataset {
  const model = buildModel(parseModel(formatWeightedModel(TRUE_WEIGHTS)), {});
  const branchLabels = labelCladeBranches(tree, new Map(CLADES.map(({ taxon, group }) => [taxon, group])));
  const effects = model.terms.flatMap((term) => createGroupEffects(term, [0, 1]));
  const branchSetModel = createBranchSetModel(
    model,
    Int32Array.from(branchLabels, (name) => Number(name === "shallow")),
    effects,
  );
  const values = {
    ...branchSetModel.expandValues(getSpecifiedValues(model, {})),
    [getIndexedId("P", 1)]: Float64Array.of(TRUE_WEIGHTS.P + increase),
  };
  const alignment = simulateAlignment(
    tree,
    branchSetModel.buildMixture(values).mixture,
    model.exchanges,
    siteCount,
    random,
  );
  return createDataset("simulated", alignment, tree);
}

export const runSiteContrast = (dataset: Dataset): Promise<DatasetRecord> =>
  compareSitePartitions(dataset, { by: "sites" }, {});

export const runCladeContrast = (
  dataset: Dataset,
  options: Partial<ClassOptions> = {},
): Promise<DatasetRecord> => compareBranchSets(dataset, { by: "branches", clades: CLADES, ...options }, {});

/** Returns the proportion of `replicates` with p < SIGNIFICANCE_LEVEL, for the joint test and then each weight's test. */
export function computeRejectionRates(replicates: readonly (readonly { p: number }[])[]): number[] {
  return replicates[0].map((_, testIndex) =>
    computeProportion(replicates, (tests) => tests[testIndex].p < SIGNIFICANCE_LEVEL),
  );
}

export const getGeneTests = (genes: readonly ContrastDataset[]): ContrastTest[][] =>
  genes.map(({ contrast }) => contrast?.tests ?? []);

/** Returns the pooled tests of `setCount` random sets of `setSize` of the `genes`. */
export function runPooledTests(
  genes: readonly DatasetRecord[],
  setSize: number,
  setCount: number,
  random: Random,
): ContrastTest[][] {
  return Array.from({ length: setCount }, () => {
    const subset = Array.from(
      drawPermutation(genes.length, random).subarray(0, setSize),
      (i) => () => genes[i],
    );
    return poolPartitionContrasts(subset, { by: "sites", model: "" }).tests;
  });
}

/**
 * Returns the regression tests of `setCount` random sets of `setSize` of the `samples`, whose covariate takes
 * `distinctValueCount` random values.
 */
export function runCovariateTests(
  samples: readonly ProteinSample[],
  setSize: number,
  distinctValueCount: number,
  setCount: number,
  random: Random,
): ContrastTest[][] {
  return Array.from({ length: setCount }, () => {
    const values = Array.from({ length: distinctValueCount }, random);
    const subset = Array.from(
      drawPermutation(samples.length, random).subarray(0, setSize),
      (i, subsetIndex) => ({
        ...samples[i],
        covariate: values[subsetIndex % distinctValueCount],
      }),
    );
    return regressOnCovariate(subset, WEIGHT_IDS).tests;
  });
}
