/** Pools per-gene contrasts, with genes as the sampling units. Only records are needed, so shards can be merged. */
import {
  computeCochranQ,
  computePooledMean,
  computeWeightedMean,
  dropMissingEstimates,
  estimateBetweenVariance,
  getWeightEstimates,
} from "../../../inference/pooled-estimates.ts";
import { excludesZero } from "../../../inference/property-tests.ts";
import { computePoissonTail } from "../../../numeric/distributions.ts";
import { computeMedian, findMaxIndex, sum } from "../../../numeric/vectors.ts";
import type { Interval, WeightEstimates } from "../../../records/fit.ts";
import type { DatasetEntry } from "../../../records/result.ts";
import type {
  ContrastDataset,
  PartitionContrast,
  PartitionFit,
  PartitionRecord,
  WeightDifference,
} from "../result.ts";
import {
  addJointTest,
  computeHartungKnappTest,
  computeUnitResiduals,
  mapWeights,
  type WeightTest,
} from "../test-statistics.ts";
import { sortPartitionNames } from "./partition-names.ts";

/** The significance level of the test of amino acid frequencies. It is below 5% to limit false warnings. */
const FREQUENCY_TEST_LEVEL = 0.01;

/** Returns the pooled contrast of `datasets`. `by` and `model` are passed in because every dataset may have failed. */
export function poolPartitionContrasts(
  datasets: readonly (() => DatasetEntry<ContrastDataset>)[],
  { by, model }: Pick<PartitionContrast, "by" | "model">,
): PartitionContrast {
  const genes: PartitionContrast[] = [];
  let tree: PartitionContrast["tree"];
  for (const loadEntry of datasets) {
    const entry = loadEntry();
    if ("error" in entry || !entry.contrast) continue;
    const { tree: geneTree, ...gene } = entry.contrast;
    if (geneTree && geneTree.tips.length > (tree?.tips.length ?? 0)) tree = geneTree;
    genes.push(gene);
  }
  if (genes.length === 1) return { ...genes[0], tree };
  const weightIds = Object.keys(genes[0]?.classes[0].weights ?? {});
  const getKey = ({ of, from }: WeightDifference): string => JSON.stringify([of, from]);
  const keys = new Set(genes.flatMap(({ differences }) => differences.map(getKey)));
  // Weight differences, indexed by [pair of partitions][gene]; undefined where the gene lacks the pair.
  const pairs = Array.from(keys, (key) =>
    genes.map(({ differences }) => differences.find((difference) => getKey(difference) === key)),
  );
  const tests = weightIds.map((id) => selectSmallestP(pairs.flatMap((pair) => poolWeight(pair, id) ?? [])));
  const lengthFits = genes.flatMap(({ byLength }) => byLength ?? []);
  const maskedFits = genes.map((gene) => gene.masked ?? gene);
  const pooledFit = poolFits(genes, weightIds);
  return {
    by,
    model,
    genes: genes.length,
    ...pooledFit,
    converged: genes.every(({ converged }) => converged),
    tests: addJointTest(weightIds, tests),
    differences: pairs.map((pair) => poolDifferences(pair, pooledFit.classes, weightIds)),
    byLength: lengthFits.length > 0 ? poolFits(lengthFits, weightIds) : undefined,
    masked: genes.some(({ masked }) => masked) ? poolFits(maskedFits, weightIds) : undefined,
    tree,
  };
}

/**
 * Pools one difference over genes. A line with the pooled slope passes through the median of the genes' lines, midway
 * between the means of the first and last of `partitions`.
 */
function poolDifferences(
  byGene: readonly (WeightDifference | undefined)[],
  partitions: readonly PartitionRecord[],
  weightIds: readonly string[],
): WeightDifference {
  const differences = byGene.filter((difference) => difference !== undefined);
  const [{ of, from }] = differences;
  const pooled = { of, from, ...poolEstimates(differences, weightIds) };
  const lines = differences.flatMap(({ weights, intercepts }) => (intercepts ? { weights, intercepts } : []));
  if (lines.length === 0) return pooled;
  const midpoint = ((partitions[0].mean ?? 0) + (partitions[partitions.length - 1].mean ?? 0)) / 2;
  const intercepts = mapWeights(Object.keys(pooled.weights), (id) => {
    const midpointWeights = lines.map((line) => line.intercepts[id] + line.weights[id] * midpoint);
    return computeMedian(midpointWeights) - pooled.weights[id] * midpoint;
  });
  return { ...pooled, intercepts };
}

function poolFits(fits: readonly PartitionFit[], weightIds: readonly string[]): PartitionFit {
  const allRecords = fits.flatMap(({ classes }) => classes);
  const classes = sortPartitionNames(allRecords.map(({ name }) => name)).map((name): PartitionRecord => {
    const records = allRecords.filter((record) => record.name === name);
    const [size, changes] = (["size", "changes"] as const).map((key) =>
      sum(records.map((record) => record[key])),
    );
    const [rate, mean] = (["rate", "mean"] as const).map((key) =>
      records[0][key] === undefined
        ? undefined
        : sum(records.map((record) => record[key] ?? 0)) / records.length,
    );
    return { name, size, changes, rate, mean, ...poolEstimates(records, weightIds) };
  });
  const shared = sum(fits.map(({ lnL }) => lnL.shared));
  const separate = sum(fits.map(({ lnL }) => lnL.separate));
  return { lnL: { shared, separate }, classes: classes.sort((a, b) => (a.mean ?? 0) - (b.mean ?? 0)) };
}

type PooledWeight = WeightTest & { value: number; standardError: number; interval: Interval };

/** Returns the random-effects mean of weight `id` and its test against zero. A gene without the partition is undefined. */
function poolWeight(byGene: readonly (WeightEstimates | undefined)[], id: string): PooledWeight | undefined {
  const presentGenes = byGene.filter((gene) => gene !== undefined);
  const presentEstimates = getWeightEstimates(presentGenes, id);
  const estimates = dropMissingEstimates(presentEstimates);
  // If most genes have no estimate, the remaining genes are a biased sample.
  if (estimates.length < Math.max(2, presentGenes.length / 2)) return undefined;
  const tau2 = estimateBetweenVariance([estimates]);
  const mean = computeWeightedMean(estimates, tau2);
  const { value } = mean;
  const { limit } = computePooledMean(estimates, tau2);
  const denominatorDf = estimates.length - 1;
  const { margin, ...test } = computeHartungKnappTest(
    mean,
    computeCochranQ([estimates], tau2),
    denominatorDf,
  );
  // A confidence interval that is unbounded toward zero cannot exclude zero.
  const includesZero = limit === (value > 0 ? "upper" : "lower");
  let presentIndex = 0;
  const estimatesByGene = byGene.map((gene) => gene && presentEstimates[presentIndex++]);
  return {
    value,
    standardError: Math.sqrt(mean.variance),
    interval: [limit === "upper" ? null : value - margin, limit === "lower" ? null : value + margin],
    test: { weight: id, ...(includesZero ? { statistic: 0, p: 1 } : test), df: 1, denominatorDf },
    nullDf: estimates.length,
    residuals: computeUnitResiduals(estimatesByGene, 0, tau2),
  };
}

function poolEstimates(genes: readonly WeightEstimates[], weightIds: readonly string[]): WeightEstimates {
  const means = mapWeights(weightIds, (id) => poolWeight(genes, id));
  return {
    weights: Object.fromEntries(weightIds.flatMap((id) => (means[id] ? [[id, means[id].value]] : []))),
    standardErrors: mapWeights(weightIds, (id) => means[id]?.standardError ?? null),
    intervals: mapWeights(weightIds, (id) => means[id]?.interval ?? null),
    atBound: [],
  };
}

/** Returns the most significant of `tests` (one weight, in each pair of partitions), with Šidák's adjustment. */
function selectSmallestP(tests: readonly WeightTest[]): WeightTest | undefined {
  const [best] = tests.toSorted((a, b) => a.test.p - b.test.p);
  return best && { ...best, test: { ...best.test, p: -Math.expm1(tests.length * Math.log1p(-best.test.p)) } };
}

/** Returns the element of `differences` whose confidence interval for weight `id` is farthest from zero, in half-widths. */
export function findMostSignificantDifference(
  differences: readonly WeightDifference[],
  id: string,
): WeightDifference | undefined {
  const candidates = differences.filter(({ weights }) => id in weights);
  const distances = candidates.map(({ intervals }) => {
    const [lower, upper] = intervals?.[id] ?? [null, null];
    if (lower !== null && upper !== null) return Math.abs(lower + upper) / (upper - lower);
    // An unbounded interval has no half-width, so it gets a nominal distance.
    return excludesZero([lower, upper]) ? 1.5 : 0;
  });
  return candidates[findMaxIndex(distances)];
}

/** Returns the number of `genes` whose branch set `name` differs in amino acid frequencies, or 0 if not above chance. */
export function countFrequencyShifts(genes: readonly PartitionFit[], name: string): number {
  const sets = genes.flatMap(({ classes }) => classes.filter((set) => set.name === name));
  const count = sets.filter(({ composition }) => (composition?.p ?? 1) < FREQUENCY_TEST_LEVEL).length;
  return computePoissonTail(count, genes.length * FREQUENCY_TEST_LEVEL) < FREQUENCY_TEST_LEVEL ? count : 0;
}
