import { findDecreasingRoot } from "./root-finding.ts";
import { igam, igamc, igami, incbet } from "./special-functions.ts";

/** A test is significant if its p-value is below this level. */
export const SIGNIFICANCE_LEVEL = 0.05;

/** The lower limit on a log tail probability. Cephes throws when a tail underflows, slightly below this value. */
const MIN_LOG_TAIL = -650;

/** Returns P(X ≥ `x`) for a chi-square variable with `df` degrees of freedom, which may be fractional. */
export function computeChiSquareTail(x: number, df: number): number {
  if (!(x > 0 && df > 0)) return 1;
  const ratio = x / df;
  const chernoffBound = (df / 2) * (1 - ratio + Math.log(ratio));
  return chernoffBound > MIN_LOG_TAIL ? igamc(df / 2, x / 2) : Number(ratio < 1);
}

/** Returns P(N ≥ `count`) for a Poisson variable with this `mean`. */
export const computePoissonTail = (count: number, mean: number): number =>
  count > 0 ? 1 - computeChiSquareTail(2 * mean, 2 * count) : 1;

/** Returns P(X ≥ `x`) for Fisher's F with `df` and `denominatorDf` degrees of freedom, which may be fractional. */
export function computeFTail(x: number, df: number, denominatorDf: number): number {
  return x > 0 ? incbet(denominatorDf / 2, df / 2, denominatorDf / (denominatorDf + df * x)) : 1;
}

/** Returns the two-sided critical value of Student's t with `df` degrees of freedom, at `SIGNIFICANCE_LEVEL`. */
export const computeCriticalT = (df: number): number =>
  findDecreasingRoot((t) => computeFTail(t * t, 1, df) - SIGNIFICANCE_LEVEL, 2, [1, 20]);

/** Returns the mean rates of equiprobable categories of a gamma distribution with shape `alpha` and mean 1 (Yang 1994). */
export function computeGammaRates(alpha: number, categoryCount: number): Float64Array {
  const rates = new Float64Array(categoryCount);
  let massBelow = 0;
  for (let category = 0; category < categoryCount; category++) {
    const upperTail = 1 - (category + 1) / categoryCount;
    const mass = category === categoryCount - 1 ? 1 : igam(alpha + 1, igami(alpha, upperTail));
    rates[category] = (mass - massBelow) * categoryCount;
    massBelow = mass;
  }
  return rates;
}

/** Returns `pValues`, in the same order, adjusted by Holm's step-down method to control the family-wise error rate. */
export function adjustByHolm(pValues: readonly number[]): number[] {
  const ascendingIndices = [...pValues.keys()].sort((a, b) => pValues[a] - pValues[b]);
  const adjusted = [...pValues];
  let runningMaximum = 0;
  ascendingIndices.forEach((index, rank) => {
    runningMaximum = Math.max(runningMaximum, (pValues.length - rank) * pValues[index]);
    adjusted[index] = Math.min(1, runningMaximum);
  });
  return adjusted;
}
