/** Maximises lnL over the length of one branch. */
import type { BranchPoint } from "../../engine/search-kernel.ts";
import { LENGTH_BOUNDS } from "../../models/parameters.ts";
import { clamp } from "../../numeric/vectors.ts";

/** A branch has no length if it has fewer expected substitutions than this in the whole alignment. */
const MIN_SUBSTITUTION_COUNT = 0.01;

/** Returns the length below which a branch that was estimated from `siteCount` sites has no length. */
export function getMinResolvedLength(siteCount: number): number {
  return Math.max(MIN_SUBSTITUTION_COUNT / siteCount, 2 * LENGTH_BOUNDS[0]);
}

/** `optimiseBranchLength` stops when the predicted lnL gain of its next step is below this. */
const MIN_PREDICTED_GAIN = 2e-3;
const MAX_STEP_COUNT = 30;

/** Returns the maximum of `evaluate` within LENGTH_BOUNDS, starting from `initialLength`. */
export function optimiseBranchLength(
  evaluate: (length: number) => BranchPoint,
  initialLength: number,
): BranchPoint {
  let best = evaluate(clamp(initialLength, ...LENGTH_BOUNDS));
  let length = predictOptimum(best);
  for (let step = 0; step < MAX_STEP_COUNT; step++) {
    const predictedGain = (best.firstDerivative * (length - best.length)) / 2;
    if (!(predictedGain > MIN_PREDICTED_GAIN)) break;
    const trial = evaluate(length);
    if (trial.lnL > best.lnL) best = trial;
    length = best === trial ? predictOptimum(best) : Math.sqrt(best.length * length);
  }
  return best;
}

/**
 * Returns the length t that maximises k ln t − n t (k substitutions at n sites), matched to both derivatives
 * of lnL. It fits better than a parabola. Near t = 0 it can have no maximum, and Newton's step is used.
 */
function predictOptimum({ length, firstDerivative, secondDerivative }: BranchPoint): number {
  const isConcave = secondDerivative < 0;
  const fallbackLength = length * (firstDerivative > 0 ? 4 : 0);
  const newton = isConcave ? length - firstDerivative / secondDerivative : fallbackLength;
  const siteCount = -length * secondDerivative - firstDerivative;
  const poisson = isConcave && siteCount > 0 ? (-(length ** 2) * secondDerivative) / siteCount : newton;
  const maxLength = Math.max(newton, Math.min(3 * length + 0.01, 1000 * length));
  return clamp(clamp(poisson, length / 1000, maxLength), ...LENGTH_BOUNDS);
}
