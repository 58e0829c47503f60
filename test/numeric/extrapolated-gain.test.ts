import { expect, test } from "vitest";
import { DEFAULT_TOLERANCE, maximiseObjective } from "../../src/numeric/lbfgs.ts";

/** Maximises −1/x, on which convergence is linear, and returns the final distance from the supremum of zero. */
async function getDeficit(extrapolatesGain: boolean) {
  const objective = {
    evaluate: async (x: Float64Array) => ({ x, value: -1 / x[0], gradient: x.map((u) => u ** -2) }),
    precondition: () => ({ solve: (b: Float64Array) => b.slice(), scale: Float64Array.of(1) }),
    maxStep: Float64Array.of(Infinity),
    extrapolatesGain,
  };
  return -(await maximiseObjective(objective, Float64Array.of(1), new Map())).point.value;
}

test("extrapolating the gain brings a slowly converging optimisation near the tolerance", async () => {
  expect(await getDeficit(false)).toBeGreaterThan(4 * DEFAULT_TOLERANCE);
  expect(await getDeficit(true)).toBeLessThan(2 * DEFAULT_TOLERANCE);
});
