/** Helpers for numerical property tests. */
import * as fc from "fast-check";
import { expect } from "vitest";

/** Returns a function that runs `check` on `numRuns` seeds, which are drawn from `seed`. */
export const createSeedChecker = (seed: number) => (numRuns: number, check: (seed: number) => unknown) =>
  fc.assert(fc.property(fc.nat(), check), { seed, numRuns, endOnFailure: true });

/** Asserts that |actual − expected| ≤ tolerance × (1 + |expected|). */
export function expectRelativelyClose(actual: number, expected: number, tolerance: number) {
  expect(Math.abs(actual - expected)).toBeLessThanOrEqual(tolerance * (1 + Math.abs(expected)));
}

/** Returns the derivative of `evaluate` at 0, by a fourth-order central difference with `step`. */
export async function estimateDerivative(evaluate: (offset: number) => Promise<number>, step: number) {
  const computeDifference = async (offset: number) => (await evaluate(offset)) - (await evaluate(-offset));
  return (8 * (await computeDifference(step)) - (await computeDifference(2 * step))) / (12 * step);
}
