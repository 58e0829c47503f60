/** The test statistics that contrasts among proteins and within a gene have in common. */
import type { Matrix } from "ml-matrix";
import type { WeightEstimate } from "../../inference/pooled-estimates.ts";
import { Z_95 } from "../../inference/uncertainty.ts";
import {
  adjustByHolm,
  computeChiSquareTail,
  computeCriticalT,
  computeFTail,
} from "../../numeric/distributions.ts";
import { dot, normaliseByNorm, sum } from "../../numeric/vectors.ts";
import type { ContrastTest, GroupTest, ProteinTest } from "./result.ts";

/** Returns a record with the result of `getValue` for each of `weightIds`. */
export const mapWeights = <Value>(
  weightIds: readonly string[],
  getValue: (id: string, index: number) => Value,
): Record<string, Value> => Object.fromEntries(weightIds.map((id, index) => [id, getValue(id, index)]));

/** Returns `tests` with `pAdjusted` on each test of one weight: Holm's adjustment for the number of weights tested. */
export function addAdjustedPValues<Test extends ContrastTest>(tests: readonly Test[]): Test[] {
  const family = tests.filter(({ weight, df }) => weight !== "all" && df > 0);
  const adjusted = adjustByHolm(family.map(({ p }) => p));
  return tests.map((test) =>
    family.includes(test) ? { ...test, pAdjusted: adjusted[family.indexOf(test)] } : test,
  );
}

/** The test of one property weight, with proteins as the sampling units. */
export interface WeightTest {
  test: GroupTest;
  /** The residual degrees of freedom under the null hypothesis. */
  nullDf: number;
  /** The proteins' standardised residuals under the null hypothesis, as a unit vector. */
  residuals: Float64Array;
}

const createEmptyTest = (weight: string): GroupTest => ({ weight, statistic: 0, df: 0, p: 1 });

/** Returns the residuals of `estimates` from `mean`, standardised with the between-protein variance `tau2`, as a unit vector. */
export function computeUnitResiduals(
  estimates: readonly (WeightEstimate | undefined)[],
  mean: number,
  tau2: number,
): Float64Array {
  const residuals = Float64Array.from(estimates, (estimate) =>
    estimate ? (estimate.value - mean) / Math.sqrt(estimate.variance + tau2) : 0,
  );
  return normaliseByNorm(residuals);
}

/** Returns the joint test, then the test of each of `weightIds`. An untestable weight's element of `tests` is undefined. */
export function addJointTest(
  weightIds: readonly string[],
  tests: readonly (WeightTest | undefined)[],
): GroupTest[] {
  const jointTest = combineTests(tests.filter((test) => test !== undefined));
  return addAdjustedPValues([jointTest, ...weightIds.map((id, k) => tests[k]?.test ?? createEmptyTest(id))]);
}

/** Combines `tests` by Fisher's −2 Σ ln p, with Brown's scaling for correlated weights. */
function combineTests(tests: readonly WeightTest[]): GroupTest {
  if (tests.length === 0) return createEmptyTest("all");
  // Two tests' correlation is about the squared correlation of their residuals, minus its null mean 1/n.
  const correlations = tests.flatMap((a, i) =>
    tests.slice(0, i).map((b) => {
      const n = Math.max(a.nullDf, b.nullDf);
      return (n * dot(a.residuals, b.residuals) ** 2 - 1) / (n - 1);
    }),
  );
  const scale = 1 + Math.max(0, (2 * sum(correlations)) / tests.length);
  const statistic = sum(tests.map(({ test }) => -2 * Math.log(Math.max(test.p, Number.MIN_VALUE)))) / scale;
  const df = (2 * tests.length) / scale;
  return { weight: "all", statistic, df, p: computeChiSquareTail(statistic, df) };
}

/** Σλ and Σλ² over the `count` eigenvalues λ in Σ λ χ²₁, the null distribution of 2ΔlnL under a misspecified model. */
export type Moments = { count: number; eigenvalueSum: number; squaredEigenvalueSum: number };

export const NO_MOMENTS: Moments = { count: 0, eigenvalueSum: 0, squaredEigenvalueSum: 0 };

export const computeTraceOfSquare = (matrix: Matrix): number => matrix.mmul(matrix).trace();

/**
 * Refers `statistic` to Satterthwaite's scaled chi-square, with mean Σλ and variance 2Σλ² for the eigenvalues λ of
 * `moments`. Degrees of freedom without an eigenvalue, as for a weight at a bound, get the mean moments of the rest.
 */
export function computeScaledTest(
  weight: string,
  statistic: number,
  df: number,
  moments: Moments,
): ProteinTest {
  const { count, eigenvalueSum, squaredEigenvalueSum } = moments;
  const scale = count > 0 ? squaredEigenvalueSum / eigenvalueSum : 1;
  const effectiveDf = count > 0 ? (eigenvalueSum / scale) * (df / count) : df;
  const p = computeChiSquareTail(statistic / scale, effectiveDf);
  return { weight, statistic, df, p, scale, effectiveDf, pUncorrected: computeChiSquareTail(statistic, df) };
}

/**
 * Tests a random-effects mean or slope against zero, with its variance multiplied by `residualSquares / df` (Hartung
 * and Knapp 2001). A few proteins can agree by chance, so p and the 95% margin are at least those of the z test.
 */
export function computeHartungKnappTest(
  { value, variance }: WeightEstimate,
  residualSquares: number,
  df: number,
): { statistic: number; p: number; margin: number } {
  const scaledVariance = variance * Math.max(residualSquares / df, 1e-12);
  const statistic = value ** 2 / scaledVariance;
  return {
    statistic,
    p: Math.max(computeFTail(statistic, 1, df), computeChiSquareTail(value ** 2 / variance, 1)),
    margin: Math.max(computeCriticalT(df) * Math.sqrt(scaledVariance), Z_95 * Math.sqrt(variance)),
  };
}
