/** Datasets with known parameters: simulated alignments, and random samples of real columns. */
import { simulate } from "../../src/analyses/simulate/run.ts";
import { type Alignment, getAlignmentLength } from "../../src/data/alignment.ts";
import type { Dataset } from "../../src/data/dataset.ts";
import { prepareDataset } from "../../src/data/prepare-dataset.ts";
import type { Tree } from "../../src/data/tree.ts";
import { readAlignment, readTrees } from "../../src/io/read.ts";
import { drawPermutation } from "../../src/numeric/bootstrap.ts";
import type { Random } from "../../src/numeric/random.ts";
import { generateRandomTree } from "../../test/support/random-case.ts";

/** Property weights close to the estimates for real proteins. */
export const TRUE_WEIGHTS: Readonly<Record<string, number>> = { V: 2, P: 3.3, C: 0.2, A: 2.4, G: 1, T: 0.3 };

export const WEIGHT_IDS: readonly string[] = Object.keys(TRUE_WEIGHTS);

export const [SIX_TAXA]: Tree[] = readTrees("((a:0.15,b:0.25):0.05,c:0.3,(d:0.35,(e:0.3,f:0.4):0.1):0.08);");

/** Parses the text of an `alignment` and an optional Newick `tree` into a dataset. */
export function parseDataset(name: string, alignment: string, tree?: string): Dataset {
  const topologies = tree ? [{ name: "tree", tree: readTrees(tree)[0] }] : [];
  return prepareDataset({ name, alignment: readAlignment(alignment), topologies });
}

export const ZERO_WEIGHTS: Readonly<Record<string, number>> = { V: 0, P: 0, C: 0, A: 0, G: 0, T: 0 };

/** Returns a dataset of `alignment` whose only topology is `tree`. */
export function createDataset(name: string, alignment: Alignment, tree: Tree): Dataset {
  return prepareDataset({ name, alignment, topologies: [{ name: "tree", tree }] });
}

/** Draws a number between `lower` and `upper` whose logarithm is uniformly distributed. */
export function drawLogUniform(lower: number, upper: number, random: Random): number {
  return lower * (upper / lower) ** random();
}

/** Returns a random tree of `taxonCount` taxa, with branch lengths exponentially distributed about `meanLength`. */
export function generateTree(taxonCount: number, meanLength: number, random: Random): Tree {
  return generateRandomTree(taxonCount, random, () => -meanLength * Math.log(1 - random()));
}

export function scaleTree(tree: Tree, factor: number): Tree {
  return { ...tree, lengths: tree.lengths.map((length) => length * factor) };
}

/** Returns a random 48-taxon tree with short internal and longer terminal branches, like the bird radiation. */
export function generateBirdLikeTree(random: Random): Tree {
  const tree = generateTree(48, 0.004, random);
  const lengths = tree.lengths.map((length, branch) =>
    branch < tree.tips.length ? 0.01 + 0.04 * random() : length,
  );
  return { ...tree, lengths };
}

/** Simulates `siteCount` sites on `tree` under `model`, a model name that specifies every parameter value. */
export function simulateUnderModel(
  model: string,
  name: string,
  siteCount: number,
  tree: Tree,
  random: Random,
): Dataset {
  const alignment = simulate(tree, { model, sites: siteCount, seed: Math.floor(random() * 2 ** 31) });
  return createDataset(name, alignment, tree);
}

/** Formats `weights` as in a model name: `V{2}P{3.3}`. */
export function formatWeights(weights: Readonly<Record<string, number>>): string {
  return Object.entries(weights)
    .map(([weightId, value]) => `${weightId}{${value}}`)
    .join("");
}

/** Returns the name of the F81 model with `weights`, equal frequencies and gamma shape `alpha`. */
export function formatWeightedModel(weights: Readonly<Record<string, number>>, alpha = 0.8): string {
  return `F81:${formatWeights(weights)}+FQ+G4{${alpha}}`;
}

/** Simulates `siteCount` sites under F81 with `weights`. α and the scale of `unscaledTree` are uniform on [0.5, 1.5). */
export function simulateProtein(
  name: string,
  siteCount: number,
  random: Random,
  weights = TRUE_WEIGHTS,
  unscaledTree = SIX_TAXA,
): Dataset {
  const tree = scaleTree(unscaledTree, 0.5 + random());
  return simulateUnderModel(formatWeightedModel(weights, 0.5 + random()), name, siteCount, tree, random);
}

/** Concatenates `datasets`, which must have the same taxa and tree. */
export function concatenateDatasets(name: string, datasets: readonly Dataset[]): Dataset {
  const { names } = datasets[0].alignment;
  const sequences = names.map((taxon) =>
    datasets.map(({ alignment }) => alignment.sequences[alignment.names.indexOf(taxon)]).join(""),
  );
  return { ...datasets[0], name, alignment: { names, sequences } };
}

function selectColumns(dataset: Dataset, name: string, columns: Int32Array): Dataset {
  const { names, sequences } = dataset.alignment;
  const selectedSequences = sequences.map((sequence) =>
    Array.from(columns, (site) => sequence[site]).join(""),
  );
  return { ...dataset, name, alignment: { names, sequences: selectedSequences } };
}

/** Returns a bootstrap replicate of `dataset`: its columns sampled with replacement. */
export function resampleColumns(dataset: Dataset, random: Random): Dataset {
  const siteCount = getAlignmentLength(dataset.alignment);
  const columns = new Int32Array(siteCount).map(() => Math.floor(random() * siteCount));
  return selectColumns(dataset, dataset.name, columns);
}

/** Splits the columns of `dataset` at random into `subsetCount` datasets of equal size. */
export function splitColumnsRandomly(dataset: Dataset, subsetCount: number, random: Random): Dataset[] {
  const order = drawPermutation(getAlignmentLength(dataset.alignment), random);
  return Array.from({ length: subsetCount }, (_, subsetIndex) =>
    selectColumns(
      dataset,
      `part${subsetIndex}`,
      order.filter((_, i) => i % subsetCount === subsetIndex),
    ),
  );
}

/** Calls `runTrial` `trialCount` times in sequence, so that random numbers are drawn in a fixed order. */
export async function runTrials<Value>(
  trialCount: number,
  runTrial: () => Value | Promise<Value>,
): Promise<Value[]> {
  const values: Value[] = [];
  while (values.length < trialCount) values.push(await runTrial());
  return values;
}

/** Returns the proportion of `values` that satisfy `predicate`. */
export function computeProportion<Value>(
  values: readonly Value[],
  predicate: (value: Value) => boolean,
): number {
  return values.filter(predicate).length / values.length;
}
