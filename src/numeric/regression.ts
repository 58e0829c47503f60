import { createCholeskySolver, type LinearSolver } from "./linear-algebra.ts";
import { addScaled, dot, multiplyBy, normaliseBySum, subtractVectors, sum } from "./vectors.ts";

/** The relative ridge that keeps the normal equations nonsingular when columns are collinear. */
const RIDGE = 1e-10;
const MAX_ITERATION_COUNT = 40;
/** The largest change of a coefficient in one Newton step. */
const MAX_STEP = 2;
/** The predicted gain in lnL per unit count below which Newton's method stops. */
const TOLERANCE = 1e-6;

/** For `columns` X and `weights` W, returns b ↦ (XᵀWX)⁻¹ Xᵀ b. With b = Wy this is the regression of y on X. */
export function createLeastSquaresSolver(
  columns: readonly Float64Array[],
  weights: Float64Array,
): LinearSolver {
  const ridge = RIDGE * sum(weights);
  const normalMatrix = columns.flatMap((a) => {
    const weighted = multiplyBy(a.slice(), weights);
    return columns.map((b) => dot(weighted, b) + (a === b ? ridge : 0));
  });
  const solve = createCholeskySolver(Float64Array.from(normalMatrix), columns.length);
  return (b) => solve(Float64Array.from(columns, (column) => dot(column, b)));
}

/**
 * Fits a multinomial log-linear model to `counts` by Newton's method. Cell c has probability proportional to
 * baseline[c] exp(−Σ_k coefficients[k] covariates[k][c]). Cells whose `baseline` is zero are ignored.
 */
export function fitLogLinear(
  counts: Float64Array,
  baseline: Float64Array,
  covariates: readonly Float64Array[],
): { coefficients: Float64Array; lnL: number } {
  const usableCounts = counts.map((count, cell) => (baseline[cell] > 0 ? count : 0));
  const observed = normaliseBySum(usableCounts);
  const columns = [...covariates, baseline.map(() => 1)];
  const coefficients = new Float64Array(covariates.length);
  let expected = normaliseBySum(baseline);
  for (let iteration = 0; iteration < MAX_ITERATION_COUNT; iteration++) {
    const residuals = subtractVectors(expected, observed);
    const step = createLeastSquaresSolver(columns, expected)(residuals).subarray(0, covariates.length);
    const predictedGain = sum(step.map((change, k) => change * dot(covariates[k], residuals))) / 2;
    if (!(predictedGain > TOLERANCE)) break;
    addScaled(coefficients, Math.min(1, MAX_STEP / Math.max(...step.map(Math.abs))), step);
    expected = normaliseBySum(applyCoefficients(baseline, covariates, coefficients));
  }
  const lnL = sum(usableCounts.map((count, cell) => (count > 0 ? count * Math.log(expected[cell]) : 0)));
  return { coefficients, lnL };
}

/** Returns baseline[c] exp(−Σ_k coefficients[k] covariates[k][c]) for each cell c. */
export function applyCoefficients(
  baseline: Float64Array,
  covariates: readonly Float64Array[],
  coefficients: ArrayLike<number>,
): Float64Array {
  const exponents = new Float64Array(baseline.length);
  covariates.forEach((covariate, k) => addScaled(exponents, -coefficients[k], covariate));
  return multiplyBy(exponents.map(Math.exp), baseline);
}
