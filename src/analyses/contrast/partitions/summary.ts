/** The summary, warnings and methods of a contrast among site partitions or branch sets. */
import { formatCount, formatList } from "../../../data/text.ts";
import { getCensoredEstimate } from "../../../inference/pooled-estimates.ts";
import { formatOptionName } from "../../../input-error.ts";
import { hasCodonStates, isMixture } from "../../../models/spec.ts";
import type { WeightEstimates } from "../../../records/fit.ts";
import type { Provenance, RunOptions } from "../../../records/result.ts";
import { dropAbsent, type Methods } from "../../../report/document.ts";
import { formatFixed, formatPValueClause } from "../../../report/formatting.ts";
import { describeTree } from "../../../report/sections/dataset-report.ts";
import {
  describeAberrantSegments,
  describeMaskingMethod,
  type FitsSummary,
} from "../../../report/sections/dataset-summaries.ts";
import { describeFitMethods } from "../../../report/sections/fit-methods.ts";
import { createMethods } from "../../../report/sections/methods.ts";
import { formatCensoredValue } from "../../../report/sections/parameter-formatting.ts";
import type { PartitionContrast, WeightDifference } from "../result.ts";
import { CONSTRAINTS_PHRASE, describeSlope, describeTests, formatMagnitude } from "../summary.ts";
import { getSignificantWeights, isJointTestSignificant } from "../test-sections.ts";
import { countFrequencyShifts, findMostSignificantDifference } from "./pool-genes.ts";

export type GeneSummary = FitsSummary & { contrast?: PartitionContrast };

/** The approximate maximum bias in a property weight's difference between a recent clade and long branches, in simulations. */
const MAX_DIVERGENCE_BIAS = 0.25;
/** The gene count below which the report warns that the pooled test has power only against a large difference. */
const MIN_GENE_COUNT = 5;

/** Formats the estimate of `weightId`, or its confidence limit if it is unbounded. */
export const formatEstimate = (estimates: WeightEstimates | undefined, weightId: string): string =>
  formatCensoredValue(weightId, estimates && getCensoredEstimate(estimates, weightId));

/** Returns each of `genes` that has an estimate of the pooled `difference`, with that estimate. */
export function getGeneDifferences(
  difference: WeightDifference,
  genes: readonly GeneSummary[],
): (GeneSummary & { estimates: WeightDifference })[] {
  return genes.flatMap((gene) => {
    const estimates = gene.contrast?.differences.find(
      ({ of, from }) => of === difference.of && from === difference.from,
    );
    return estimates ? { ...gene, estimates } : [];
  });
}

const findTrend = ({ differences }: PartitionContrast): WeightDifference | undefined =>
  differences.find(({ from }) => from === undefined);

/** Returns the verb phrase of a sentence on the most significant difference in weight `id`. */
function describeDifference(
  contrast: PartitionContrast,
  id: string,
  genes: readonly GeneSummary[],
): string | undefined {
  const difference = findMostSignificantDifference(contrast.differences, id);
  if (!difference) return undefined;
  const { of, from } = difference;
  const [value, interval] = [difference.weights[id], difference.intervals?.[id]];
  const { classes } = contrast.byLength ?? contrast.masked ?? contrast;
  const informativeGenes = getGeneDifferences(difference, genes).filter(
    ({ estimates }) => estimates.intervals?.[id],
  );
  const agreeingCount = informativeGenes.filter(
    ({ estimates }) => estimates.weights[id] > 0 === value > 0,
  ).length;
  const agreementClause =
    contrast.genes > 1
      ? `; the sign is the same in ${agreeingCount} of ${formatCount(informativeGenes.length, "gene")}`
      : "";
  if (from === undefined) {
    const range = [classes[0], classes[classes.length - 1]].map(({ mean = 0 }) => mean);
    return (
      describeSlope({ slope: value, intercept: difference.intercepts?.[id], interval }, of, range) +
      agreementClause
    );
  }
  const [first, second] = [of, from].map((name) => classes.find((partition) => partition.name === name));
  // The difference and the partitions' weights are pooled separately over genes, so they can be inconsistent.
  const details =
    agreementClause || `, at ${formatEstimate(first, id)} against ${formatEstimate(second, id)}`;
  return `is ${value > 0 ? "higher" : "lower"} in ${of} than in ${from} by ${formatMagnitude(value, interval, formatFixed)}${details}`;
}

/** Returns the summary paragraphs of `contrast`: whether the partitions differ, in which weights, and the caveats. */
export function describePartitionContrast(
  contrast: PartitionContrast,
  genes: readonly GeneSummary[],
  options: RunOptions,
): string[] {
  const { by, tests, classes, differences, byLength } = contrast;
  const trend = findTrend(contrast);
  const names = formatList(classes.map(({ name }) => name).reverse());
  const claim = trend
    ? `depend on ${trend.of}`
    : `differ ${classes.length > 2 ? "among" : "between"} ${names} ${by}`;
  const prefix = `${contrast.genes > 1 ? `across ${contrast.genes} genes, ` : ""}${byLength ? "allowing for branch length, " : ""}`;
  const isWithinBias = (id: string): boolean =>
    differences.every(({ weights }) => Math.abs(weights[id] ?? 0) < MAX_DIVERGENCE_BIAS);
  const isSignificant = isJointTestSignificant(tests);
  const { spec } = genes[0].fits[0];
  const describeWeight = (id: string): string | undefined => describeDifference(contrast, id, genes);
  return dropAbsent([
    ...describeTests(prefix, `${CONSTRAINTS_PHRASE} ${claim}`, tests, describeWeight, options),
    isSignificant &&
      by === "branches" &&
      !byLength &&
      `Weights depend on branch length, which could explain this. Leave out ${formatOptionName("ignoreLength")} to allow for it.`,
    byLength &&
      getSignificantWeights(tests).some(isWithinBias) &&
      `A difference below ${MAX_DIVERGENCE_BIAS} can be a residual dependence on divergence.`,
    isSignificant &&
      by === "sites" &&
      !hasCodonStates(spec) &&
      !isMixture(spec) &&
      "Differences among sites in amino acid frequencies can resemble differences in weights, so confirm this under a site-heterogeneous model (+C20).",
    `The model is ${contrast.model}.`,
    ...describeTree(genes),
  ]);
}

/** Returns the warnings on the convergence, masking, amino acid frequencies and gene count of `contrast`. */
export function getPartitionWarnings(contrast: PartitionContrast, genes: readonly GeneSummary[]): string[] {
  const geneContrasts = genes.flatMap((gene) => gene.contrast ?? []);
  const frequencyWarnings = contrast.classes.flatMap(({ name, composition }) => {
    const shiftCount = countFrequencyShifts(geneContrasts, name);
    if (shiftCount === 0) return [];
    const evidence = composition
      ? `, with more ${composition.richer} and less ${composition.poorer} (${formatPValueClause(composition.p)})`
      : ` in ${shiftCount} of ${formatCount(contrast.genes, "gene")}`;
    return `The taxa of ${name} differ from the rest in amino acid frequencies${evidence}. This model has one set of frequencies, so that can resemble a difference in weights.`;
  });
  return dropAbsent([
    !contrast.converged && "A fit of the classes did not converge, so its tests may be wrong.",
    ...describeAberrantSegments(genes),
    ...frequencyWarnings,
    contrast.genes > 1 &&
      contrast.genes < MIN_GENE_COUNT &&
      `With only ${contrast.genes} genes as the units, only a large difference is detectable. Each gene's test is in the last table.`,
  ]);
}

/** Returns the methods paragraph of `contrast`, with its references. */
export function describeMethods(
  provenance: Provenance,
  genes: readonly GeneSummary[],
  contrast: PartitionContrast,
): Methods {
  const trend = findTrend(contrast);
  const isBySites = contrast.by === "sites";
  return createMethods((cite) => [
    ...describeFitMethods(provenance, genes, cite),
    isBySites
      ? "Within an alignment, the site classes shared their branch lengths, and each had its own rate, weights and all other parameters."
      : "Each branch class had its own weights; the frequencies and the distribution of rates were shared.",
    ...describeMaskingMethod(genes),
    isBySites &&
      contrast.masked &&
      "Where a taxon's proportion of missing data differed among the classes, the tests masked residues to equalise it.",
    !isBySites &&
      genes[0].contrast?.classes[0].omega !== undefined &&
      "Each also had its own ω, in every test.",
    trend &&
      `The classes were quantiles of ${trend.of} in each alignment, and a trend made each weight linear in their means.`,
    contrast.byLength &&
      "Because such weights depend on divergence, each also had a slope on log branch length, common to the classes; lengths came from an initial fit, and were rounded to three levels in each class.",
    `We compared a null model of shared weights with ${trend ? "a linear trend" : "separate weights"} by likelihood-ratio tests, jointly and for each weight with the others left free. Single weights were adjusted for multiple testing (${cite("Holm 1979")}).`,
    `To allow for misspecification, each statistic was referred to a scaled chi-square distribution (${cite("Satterthwaite 1946")}) with the moments that sandwich covariances imply (${cite("White 1982")}), taking sites as the units; the uncertainty of the scale was allowed for by an F distribution, and no p-value was taken to be below that of a score test at the null fit.`,
    `Confidence intervals of weights use sandwich standard errors, or the profile likelihood where it was far from quadratic${trend ? "" : `; those of differences combine them (${cite("Zou and Donner 2008")})`}.`,
    contrast.genes > 1 &&
      `The alignments' estimates were pooled by a random-effects model (${cite("Paule and Mandel 1982")}), and tested with Student's t (${cite("Hartung and Knapp 2001")}), or with the z test if that was more conservative, taking alignments as the units; the joint test is Fisher's combination of those p-values, scaled for the correlations between weights.`,
  ]);
}
