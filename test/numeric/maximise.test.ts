import * as fc from "fast-check";
import { expect, it } from "vitest";
import { maximiseObjective } from "../../src/numeric/lbfgs.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { runStepwiseSweep } from "../../src/numeric/stepwise-search.ts";
import { addScaled, dot, subtractVectors } from "../../src/numeric/vectors.ts";

/** Returns a concave objective of `size` coordinates, whose maximum is at a random point. */
function createConcaveObjective(seed: number, size: number) {
  const random = createRandom(seed);
  const createVector = () => new Float64Array(size).map(() => 4 * random() - 2);
  const maximum = createVector();
  const rows = Array.from({ length: 3 * size }, createVector);
  const evaluate = async (x: Float64Array) => {
    const gradient = new Float64Array(size);
    let value = 0;
    for (const row of rows) {
      const z = dot(row, subtractVectors(x, maximum));
      value -= z * z + Math.log(Math.cosh(z));
      addScaled(gradient, -2 * z - Math.tanh(z), row);
    }
    return { x, value, gradient };
  };
  const precondition = () => ({
    solve: (b: Float64Array) => b.map((entry) => entry / size),
    scale: maximum.map((_, i) => 1 + i),
  });
  return {
    maximum,
    evaluate,
    precondition,
    maxStep: new Float64Array(size).fill(1),
  };
}

it("L-BFGS ends where no coordinate can increase the value within its bounds", () =>
  fc.assert(
    fc.property(fc.nat(), fc.integer({ min: 3, max: 12 }), async (seed, size) => {
      const bounds = new Map<number, [number, number]>([
        [0, [-0.5, 0.5]],
        [1, [1, 1]],
        [2, [0, 3]],
      ]);
      const { point, converged } = await maximiseObjective(
        createConcaveObjective(seed, size),
        new Float64Array(size),
        bounds,
      );
      expect(converged).toBe(true);
      point.gradient.forEach((derivative, i) => {
        const [lower, upper] = bounds.get(i) ?? [-Infinity, Infinity];
        expect(point.x[i] >= lower && point.x[i] <= upper).toBe(true);
        const isAtBound = derivative > 0 ? point.x[i] > upper - 1e-12 : point.x[i] < lower + 1e-12;
        if (!isAtBound) expect(Math.abs(derivative)).toBeLessThan(0.3);
      });
    }),
    { seed: 3, numRuns: 100 },
  ));

it("the stepwise search reaches the maximum without derivatives, with decreasing δ", async () => {
  const { maximum, evaluate } = createConcaveObjective(5, 2);
  const getValue = async (x: Float64Array) => (await evaluate(x)).value;
  const deltas: number[] = [];
  const start = new Float64Array(2);
  const bounds = new Map<number, [number, number]>([
    [0, [-20, 20]],
    [1, [-20, 20]],
  ]);
  const x = await runStepwiseSweep(
    getValue,
    { x: start, value: await getValue(start) },
    bounds,
    ({ delta }) => deltas.push(Math.abs(delta)),
  );
  const refined = await runStepwiseSweep(getValue, { x, value: await getValue(x) }, bounds, () => {});
  refined.forEach((actual, i) => expect(actual).toBeCloseTo(maximum[i], 3));
  expect(deltas).toEqual(deltas.toSorted((a, b) => b - a));
  expect(deltas[0]).toBe(0.5);
});

it("projected steps reach the constrained maximum when too many bounds are active for Lagrange multipliers", async () => {
  const size = 100;
  const bounds = new Map(Array.from({ length: size }, (_, i) => [i, [-0.5, 0.5] as const]));
  const objective = createConcaveObjective(1, size);
  const { point, converged, finalStep } = await maximiseObjective(objective, new Float64Array(size), bounds);
  expect([converged, finalStep.isProjected]).toEqual([true, true]);
  point.gradient.forEach((derivative, i) => {
    if (Math.abs(point.x[i]) === 0.5) expect(derivative * point.x[i]).toBeGreaterThan(0);
    else expect(Math.abs(derivative)).toBeLessThan(0.3);
  });
});
