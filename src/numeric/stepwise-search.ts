/** Braun's δ method: a derivative-free search along one coordinate at a time. */
import type { Bounds } from "./lbfgs.ts";
import { clamp } from "./vectors.ts";

/** The step sizes δ of Braun's method, in the order of use. */
const DELTAS = [0.5, 0.1, 0.05, 0.01, 0.0005, 0.0001, 0.00001];

/**
 * For each step size δ, moves each coordinate in `bounds` by +δ, or else by −δ, while `evaluate` increases.
 * Calls `onMove` after each accepted step, and returns the final coordinates.
 */
export async function runStepwiseSweep(
  evaluate: (x: Float64Array) => Promise<number>,
  { x, value }: { x: Float64Array; value: number },
  bounds: Bounds,
  onMove: (move: { index: number; x: number; delta: number; value: number }) => void,
): Promise<Float64Array> {
  const trySteps = async (index: number, delta: number, lower: number, upper: number): Promise<boolean> => {
    for (let hasMoved = false; ; hasMoved = true) {
      const trial = x.with(index, clamp(x[index] + delta, lower, upper));
      const trialValue = trial[index] === x[index] ? value : await evaluate(trial);
      // Accepting a rounding error as a gain would never terminate on a flat function.
      if (!(trialValue > value + 1e-13 * Math.abs(value))) return hasMoved;
      [x, value] = [trial, trialValue];
      onMove({ index, x: x[index], delta, value });
    }
  };
  for (const delta of DELTAS)
    for (const [index, [lower, upper]] of bounds)
      if (!(await trySteps(index, delta, lower, upper))) await trySteps(index, -delta, lower, upper);
  return x;
}
