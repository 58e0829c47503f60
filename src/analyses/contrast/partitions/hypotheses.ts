/** Likelihood-ratio tests that the partitions of one gene have equal property weights, with sites as the sampling units. */
import { inverse, Matrix } from "ml-matrix";
import { computeCovariances, type FitCovariances } from "../../../inference/fitting/covariances.ts";
import {
  type LikelihoodOptimum as Optimum,
  refitWithEqual,
  refitWithFixed,
} from "../../../inference/fitting/optimum.ts";
import { Z_95 } from "../../../inference/uncertainty.ts";
import { getIndexedId, getSlopeId } from "../../../models/linked-models.ts";
import { countParameters } from "../../../models/model.ts";
import { computeChiSquareTail, computeCriticalT, computeFTail } from "../../../numeric/distributions.ts";
import { addScaled, dot, subtractVectors, sum } from "../../../numeric/vectors.ts";
import type { ProteinTest } from "../result.ts";
import {
  addAdjustedPValues,
  computeScaledTest,
  computeTraceOfSquare,
  type Moments,
  NO_MOMENTS,
} from "../test-statistics.ts";

/** The lnL convergence tolerance of a fit that imposes the null hypothesis on only one property weight. */
const SINGLE_WEIGHT_TOLERANCE = 1e-3;
/** The lnL difference above which two local optima are distinct. */
const MIN_LNL_GAIN = 0.01;
/** The finite-difference step of the score test, as a fraction of the distance from the null to the alternative fit. */
const SCORE_STEP = 1e-4;
/** The variance above which an effect's estimate is treated as divergent, and its sandwich covariance as unusable. */
const MAX_EFFECT_VARIANCE = 25;

interface NullHypothesis {
  /** The degrees of freedom for each weight. */
  df: number;
  /** Refits `start` with the hypothesis imposed on `weightIds`. */
  fit(start: Optimum, weightIds: readonly string[], tolerance?: number): Promise<Optimum>;
  /** Returns the linear combinations of estimable effects that are zero under the hypothesis, as coefficients by id. */
  getConstraints(weightId: string, isEstimable: (effectId: string) => boolean): Record<string, number>[];
}

/** Returns the hypothesis that a weight is equal in `partitionCount` partitions. */
export function createEqualityHypothesis(partitionCount: number): NullHypothesis {
  const getEffectIds = (weightId: string): string[] =>
    Array.from({ length: partitionCount }, (_, partition) => getIndexedId(weightId, partition));
  return {
    df: partitionCount - 1,
    fit: (start, weightIds, tolerance) => refitWithEqual(start, weightIds.map(getEffectIds), tolerance),
    getConstraints(weightId, isEstimable) {
      const [referenceId, ...otherIds] = getEffectIds(weightId).filter(isEstimable);
      return otherIds.map((id) => ({ [id]: 1, [referenceId]: -1 }));
    },
  };
}

export const ZERO_SLOPE_HYPOTHESIS: NullHypothesis = {
  df: 1,
  fit: (start, weightIds, tolerance) =>
    refitWithFixed(start, Object.fromEntries(weightIds.map((id) => [getSlopeId(id), 0])), { tolerance }),
  getConstraints: (id, isEstimable) => (isEstimable(getSlopeId(id)) ? [{ [getSlopeId(id)]: 1 }] : []),
};

/** Searches for a better local optimum than `optimum`. `refit` optimises from a start under the same hypothesis. */
export type RestartSearch = (
  optimum: Optimum,
  refit: (start: Optimum) => Promise<Optimum>,
) => Promise<Optimum>;

export interface HypothesisFits {
  hypothesis: NullHypothesis;
  weightIds: readonly string[];
  nullFit: Optimum;
  alternativeFit: Optimum;
}

/** Fits the null and alternative models from `initialFit`. Each also starts from the other, to avoid inferior local optima. */
export async function fitHypotheses(
  initialFit: Optimum,
  hypothesis: NullHypothesis,
  weightIds: readonly string[],
  restart: RestartSearch = async (optimum) => optimum,
): Promise<HypothesisFits> {
  const fitAlternative = ({ point: { x } }: Optimum): Promise<Optimum> =>
    refitWithFixed(initialFit, {}, { x });
  const fitNull = (start: Optimum): Promise<Optimum> =>
    hypothesis.fit({ ...start, secants: initialFit.secants }, weightIds);
  let alternativeFit = await restart(initialFit, fitAlternative);
  const localNullFit = await fitNull(alternativeFit);
  const nullFit = await restart(localNullFit, fitNull);
  if (nullFit !== localNullFit || nullFit.point.lnL >= alternativeFit.point.lnL) {
    const refit = await fitAlternative(nullFit);
    if (refit.point.lnL > alternativeFit.point.lnL + MIN_LNL_GAIN) alternativeFit = refit;
  }
  return { hypothesis, weightIds, nullFit, alternativeFit };
}

interface HypothesisTests {
  tests: ProteinTest[];
  covariances: FitCovariances;
  converged: boolean;
  /** The factor by which the test's small-sample corrections widen a confidence interval, keyed by weight id. */
  intervalFactors: Record<string, number>;
}

/**
 * Tests the null hypothesis for all weights jointly, and for each weight. Squared scores at k fitted parameters are
 * too small by about k over the number of variable sites. `variableSiteCounts` has that number for each partition,
 * or one entry if every site is in every partition.
 */
export async function testHypothesis(
  { hypothesis, weightIds, nullFit, alternativeFit }: HypothesisFits,
  variableSiteCounts: readonly number[],
): Promise<HypothesisTests> {
  const { objective, point, fixedParameters } = alternativeFit;
  const { patternWeights } = objective.likelihood.patterns;
  const covariances = await computeCovariances(alternativeFit);
  const warmStart = { ...alternativeFit, secants: covariances.secants };
  const singleFits =
    weightIds.length > 1
      ? await Promise.all(weightIds.map((id) => hypothesis.fit(warmStart, [id], SINGLE_WEIGHT_TOLERANCE)))
      : [nullFit];
  const weightCorrection = 1 + weightIds.length / Math.min(...variableSiteCounts);
  const modelCorrection = 1 + countParameters(objective.model, fixedParameters) / sum(variableSiteCounts);
  const runTest = async (name: string, fit: Optimum, ids: readonly string[]): Promise<ProteinTest> => {
    const statistic = 2 * Math.max(0, point.lnL - Math.max(fit.point.lnL, nullFit.point.lnL));
    const constraints = buildConstraintMatrix(covariances, hypothesis, ids);
    const df = hypothesis.df * ids.length;
    if (constraints.length === 0) return computeScaledTest(name, statistic, df, NO_MOMENTS);
    const moments = computeNullMoments(covariances, constraints, weightCorrection);
    const test = computeScaledTest(name, statistic, df, moments);
    const denominatorDf = sum(
      constraints.map((row) => countEffectiveSites(covariances, row, patternWeights)),
    );
    const ratioP = computeFTail(statistic / (test.scale * test.effectiveDf), test.effectiveDf, denominatorDf);
    // With df > 1, a score along one direction is conservative already.
    const score = (await computeScoreStatistic(alternativeFit, fit)) / (df > 1 ? 1 : modelCorrection);
    return { ...test, p: Math.max(ratioP, computeChiSquareTail(score, df)), denominatorDf };
  };
  const singleTests = await Promise.all(weightIds.map((id, k) => runTest(id, singleFits[k], [id])));
  const getIntervalFactor = ({ denominatorDf, df }: ProteinTest): number =>
    Math.sqrt(Math.max(weightCorrection, modelCorrection)) *
    (denominatorDf ? computeCriticalT(Math.max(1, denominatorDf / df)) / Z_95 : 1);
  return {
    tests: addAdjustedPValues([await runTest("all", nullFit, weightIds), ...singleTests]),
    covariances,
    converged: [alternativeFit, nullFit, ...singleFits].every(({ converged }) => converged),
    intervalFactors: Object.fromEntries(singleTests.map((test) => [test.weight, getIntervalFactor(test)])),
  };
}

/** Returns (Σv)² / Σv² over sites, where v is the element of `values` for the site's pattern. */
function computeSquaredSumRatio(values: Float64Array, patternWeights: Float64Array): number {
  const squares = values.map((value) => value * value);
  return dot(patternWeights, values) ** 2 / dot(patternWeights, squares);
}

/**
 * Returns (Σs)² / Σs², for each site's derivative s of lnL at `nullFit`, toward the alternative fit. The
 * alternative can overfit one or two sites, which its sandwich covariance then misses; the score statistic is
 * large only if many sites agree.
 */
async function computeScoreStatistic({ objective, point }: Optimum, nullFit: Optimum): Promise<number> {
  const { likelihood, model, coordinates } = objective;
  const { x, values } = nullFit.point;
  const stepValues = coordinates.toValues(addScaled(x.slice(), SCORE_STEP, subtractVectors(point.x, x)));
  const [stepLnL, nullLnL] = await Promise.all([
    likelihood.computePatternLnL(model, stepValues),
    likelihood.computePatternLnL(model, values),
  ]);
  return computeSquaredSumRatio(subtractVectors(stepLnL, nullLnL), likelihood.patterns.patternWeights);
}

/** Returns the constraint matrix: a row for each constraint of `hypothesis` on `weightIds`, a column for each of `names`. */
function buildConstraintMatrix(
  { names, hessian }: FitCovariances,
  hypothesis: NullHypothesis,
  weightIds: readonly string[],
): number[][] {
  const isEstimable = (effectId: string): boolean => {
    const variance = hessian[names.indexOf(effectId)]?.[names.indexOf(effectId)];
    return variance > 0 && variance < MAX_EFFECT_VARIANCE;
  };
  const constraints = weightIds.flatMap((id) => hypothesis.getConstraints(id, isEstimable));
  return constraints.map((coefficients) => names.map((id) => coefficients[id] ?? 0));
}

/**
 * Returns the moments of the eigenvalues of (C H⁻¹ Cᵀ)⁻¹ C S Cᵀ. A sandwich covariance S from few substitutions can be
 * small by chance, so their mean is raised to at least 1, its value under a correct model.
 */
function computeNullMoments(
  { hessian, sandwich }: FitCovariances,
  constraints: number[][],
  correction: number,
): Moments {
  const c = new Matrix(constraints);
  const projectCovariance = (rows: number[][]): Matrix => c.mmul(new Matrix(rows)).mmul(c.transpose());
  const ratio = inverse(projectCovariance(hessian), true).mmul(projectCovariance(sandwich));
  const factor = Math.max(correction, c.rows / ratio.trace());
  const squaredEigenvalueSum = factor ** 2 * computeTraceOfSquare(ratio);
  return { count: c.rows, eigenvalueSum: factor * ratio.trace(), squaredEigenvalueSum };
}

/** Returns the effective site count of the sandwich variance of `constraint`: (Σd²)² / Σd⁴, for each site's influence d. */
function countEffectiveSites(
  { names, influences }: FitCovariances,
  constraint: readonly number[],
  patternWeights: Float64Array,
): number {
  const influence = new Float64Array(patternWeights.length);
  names.forEach((id, i) => addScaled(influence, constraint[i], influences[id]));
  const squares = influence.map((value) => value * value);
  return computeSquaredSumRatio(squares, patternWeights) || 1;
}
