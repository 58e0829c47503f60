import { clamp } from "./vectors.ts";

const TOLERANCE = 1e-9;
const MAX_ITERATION_COUNT = 100;

/**
 * Returns the positive root of the decreasing function `f`, or 0 or Infinity if it is below `lower` or above `upper`.
 * Brackets the root outward from `guess`, and then refines it by the Illinois method in ln x.
 */
export function findDecreasingRoot(
  f: (x: number) => number,
  guess: number,
  [lower, upper]: readonly [number, number],
): number {
  const evaluateAt = (x: number): { x: number; y: number } => ({ x, y: f(x) });
  let latest = evaluateAt(clamp(guess, lower, upper));
  let opposite = latest;
  const isRootAbove = latest.y > 0;
  for (let factor = 1.25; latest.y > 0 === isRootAbove; factor *= factor) {
    if (latest.x === (isRootAbove ? upper : lower)) return isRootAbove ? Infinity : 0;
    opposite = latest;
    latest = evaluateAt(clamp(isRootAbove ? latest.x * factor : latest.x / factor, lower, upper));
  }
  for (let iteration = 0; iteration < MAX_ITERATION_COUNT; iteration++) {
    const logStep = (Math.log(opposite.x / latest.x) * latest.y) / (latest.y - opposite.y);
    const x = latest.x * Math.exp(logStep);
    if (Math.abs(logStep) < TOLERANCE) return x;
    const next = evaluateAt(x);
    opposite = next.y > 0 === latest.y > 0 ? { x: opposite.x, y: opposite.y / 2 } : latest;
    latest = next;
  }
  return latest.x;
}
