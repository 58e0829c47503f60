/** Tests whether property weights differ by protein group or depend on a covariate, with proteins as the sampling units. */
import { formatCount, quoteText } from "../../data/text.ts";
import {
  computeCochranQ,
  computePooledMean,
  computeWeightedMean,
  countResidualDf,
  dropMissingEstimates,
  estimateBetweenVariance,
  getWeightEstimates,
  TAU2_RANGE,
  type WeightEstimate,
} from "../../inference/pooled-estimates.ts";
import { InputError } from "../../input-error.ts";
import { computeFTail } from "../../numeric/distributions.ts";
import { findDecreasingRoot } from "../../numeric/root-finding.ts";
import { computeMedian, sum } from "../../numeric/vectors.ts";
import { groupProteins, isUnbounded, type ProteinSample } from "./protein-sample.ts";
import type { CovariateContrast, CovariateRegression, GroupContrast } from "./result.ts";
import {
  addJointTest,
  computeHartungKnappTest,
  computeUnitResiduals,
  mapWeights,
  type WeightTest,
} from "./test-statistics.ts";

/** The level of the lack-of-fit test. If it is significant, proteins with equal covariate values form one sampling unit. */
const LACK_OF_FIT_LEVEL = 0.05;

type RegressionPoint = WeightEstimate & { x: number };
type RegressionTest = WeightTest & { regression: CovariateRegression };
/** A fitted line. `residualSquares` is the sum of squared standardised residuals; `variance` is that of the slope. */
type Line = { slope: number; intercept: number; variance: number; residualSquares: number };

/** Throws unless `groups`, the group of each protein that has one, allow an analysis of variance. */
export function validateGroups(groups: readonly string[]): void {
  const groupCount = new Set(groups).size;
  if (groupCount < 2) {
    const problem = `The proteins are in ${formatCount(groupCount, "group")}; a contrast needs two or more groups.`;
    throw new InputError("data", problem, "Add a group, or give no groups.");
  }
  if (groupCount < groups.length) return;
  const problem = `Each of the ${groupCount} groups has just one protein, so groups are confounded with proteins.`;
  const hint = "Put several proteins in a group, or give no groups to compare the proteins themselves.";
  throw new InputError("data", problem, hint);
}

/** Returns a weighted ANOVA of `estimates` ([group][protein]); undefined if they are too few or all equal. */
function analyseVariance(estimates: (WeightEstimate | undefined)[][], id: string): WeightTest | undefined {
  const byGroup = estimates.map(dropMissingEstimates);
  const allEstimates = byGroup.flat();
  const nullDf = allEstimates.length - 1;
  const denominatorDf = countResidualDf(byGroup);
  const df = nullDf - denominatorDf;
  // The between-protein variance is estimated under the null, so that ANOVA weights ignore the group labels.
  const tau2 = estimateBetweenVariance([allEstimates]);
  const totalSquares = computeCochranQ([allEstimates], tau2);
  if (!(df > 0 && denominatorDf > 0 && totalSquares > 1e-12)) return undefined;
  const withinSquares = computeCochranQ(byGroup, tau2);
  // Censored values vary less than the estimates that they replace, so each adds at least its own variance. The last
  // term keeps F finite if each group consists of copies of one protein.
  const censoredCount = allEstimates.filter(({ limit }) => limit).length;
  const meanSquare = Math.max(
    withinSquares / denominatorDf,
    censoredCount / allEstimates.length,
    1e-12 * totalSquares,
  );
  const statistic = Math.max(0, (totalSquares - withinSquares) / df / meanSquare);
  const test = { weight: id, statistic, df, p: computeFTail(statistic, df, denominatorDf), denominatorDf };
  const residuals = computeUnitResiduals(
    estimates.flat(),
    computeWeightedMean(allEstimates, tau2).value,
    tau2,
  );
  return { test, nullDf, residuals };
}

/** Returns the tests of `weightIds` among the groups of `samples`, and each group's means. Ungrouped proteins are ignored. */
export function compareGroups(
  samples: readonly ProteinSample[],
  weightIds: readonly string[],
): GroupContrast {
  validateGroups(samples.flatMap(({ group }) => group ?? []));
  const groups = groupProteins(samples);
  const proteins = groups.flatMap(([, members]) => members);
  // Indexed by [weight][group][protein].
  const estimates = weightIds.map((id) => {
    const remainingEstimates = getWeightEstimates(proteins, id);
    return groups.map(([, members]) => remainingEstimates.splice(0, members.length));
  });
  const tests = weightIds.map((id, k) =>
    isUnbounded(proteins, id) ? undefined : analyseVariance(estimates[k], id),
  );
  const usableEstimates = estimates.map((byGroup) => byGroup.map(dropMissingEstimates));
  const tau2s = usableEstimates.map((byGroup) => estimateBetweenVariance(byGroup));
  const means = groups.map(([group, members], g) => {
    const weights = mapWeights(weightIds, (_, k) => computePooledMean(usableEstimates[k][g], tau2s[k]));
    return { group, proteins: members.length, weights };
  });
  return { tests: addJointTest(weightIds, tests), means };
}

/** Throws unless the `values` of the covariate `name` allow a regression. */
export function validateCovariate(name: string, values: readonly number[]): void {
  const distinctCount = new Set(values).size;
  if (values.length >= 3 && distinctCount >= 2) return;
  const problem = `${quoteText(name)} has ${formatCount(distinctCount, "distinct value")} in ${formatCount(values.length, "protein")}.`;
  throw new InputError("data", problem, "A slope needs three proteins, and two values.");
}

/** Fits a line to `points` by weighted least squares, with the between-protein variance `tau2`. */
function fitLine(points: readonly RegressionPoint[], tau2: number): Line {
  const sumWeighted = (getTerm: (point: RegressionPoint) => number): number =>
    sum(points.map((point) => getTerm(point) / (point.variance + tau2)));
  const meanX = sumWeighted(({ x }) => x) / sumWeighted(() => 1);
  const squaresX = sumWeighted(({ x }) => (x - meanX) ** 2);
  const slope = sumWeighted(({ x, value }) => (x - meanX) * value) / squaresX;
  const intercept = computeWeightedMean(points, tau2).value - slope * meanX;
  const residualSquares = sumWeighted(({ x, value }) => (value - intercept - slope * x) ** 2);
  return { slope, intercept, variance: 1 / squaresX, residualSquares };
}

/** Returns `points` or, if the lack-of-fit test is significant, the mean of each cluster of points with equal x. */
function getIndependentUnits(points: readonly RegressionPoint[]): readonly RegressionPoint[] {
  const clusters = [...Map.groupBy(points, ({ x }) => x).values()];
  const [betweenDf, withinDf] = [clusters.length - 2, points.length - clusters.length];
  if (betweenDf < 1 || withinDf < 1) return points;
  const tau2 = estimateBetweenVariance(clusters);
  const lackOfFit = (fitLine(points, tau2).residualSquares - computeCochranQ(clusters, tau2)) / betweenDf;
  if (!(computeFTail(lackOfFit, betweenDf, withinDf) < LACK_OF_FIT_LEVEL)) return points;
  return clusters.map((cluster) => ({ ...computeWeightedMean(cluster, tau2), x: cluster[0].x }));
}

function regressWeight(samples: readonly ProteinSample[], id: string): RegressionTest | undefined {
  const estimates = getWeightEstimates(samples, id);
  const points = estimates.flatMap((estimate, i) =>
    estimate ? { ...estimate, x: samples[i].covariate ?? NaN } : [],
  );
  if (isUnbounded(samples, id) || points.length < 3 || points.every(({ x }) => x === points[0].x))
    return undefined;
  const units = getIndependentUnits(points);
  const df = units.length - 2;
  const tau2 = findDecreasingRoot((tau2) => fitLine(units, tau2).residualSquares - df, 0.1, TAU2_RANGE);
  const { slope, intercept, variance, residualSquares } = fitLine(units, tau2);
  const { statistic, p, margin } = computeHartungKnappTest({ value: slope, variance }, residualSquares, df);
  const nullTau2 = estimateBetweenVariance([points]);
  return {
    test: { weight: id, statistic, df: 1, p, denominatorDf: df },
    nullDf: points.length - 1,
    residuals: computeUnitResiduals(estimates, computeWeightedMean(points, nullTau2).value, nullTau2),
    regression: {
      proteins: points.length,
      units: units.length,
      slope,
      intercept,
      standardError: Math.sqrt(variance),
      interval: [slope - margin, slope + margin],
    },
  };
}

/** Returns a random-effects regression of each of `weightIds` on the covariate. Proteins without a value are ignored. */
export function regressOnCovariate(
  samples: readonly ProteinSample[],
  weightIds: readonly string[],
): CovariateContrast {
  const proteins = samples.filter(({ covariate }) => covariate !== undefined);
  const tests = weightIds.map((id) => regressWeight(proteins, id));
  const slopes = tests.flatMap((result) => (result ? [[result.test.weight, result.regression]] : []));
  return { tests: addJointTest(weightIds, tests), slopes: Object.fromEntries(slopes) };
}

/** Returns `samples` in two groups, split at the median of the covariate `name`, so that their taxa can be compared. */
export function splitAtMedian(samples: readonly ProteinSample[], name: string): ProteinSample[] {
  const values = samples.flatMap(({ covariate }) => covariate ?? []);
  const median = computeMedian(values);
  const isMedianMaximum = values.every((value) => value <= median);
  return samples.flatMap((sample) => {
    if (sample.covariate === undefined) return [];
    const isHigh = isMedianMaximum ? sample.covariate >= median : sample.covariate > median;
    return { ...sample, group: `${isHigh ? "higher" : "lower"} ${name}` };
  });
}
