import * as fc from "fast-check";
import { expect, test } from "vitest";
import { maximiseObjective, withEqualityConstraints } from "../../src/numeric/lbfgs.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { dot, sum } from "../../src/numeric/vectors.ts";

test("coordinates constrained to be equal end at the weighted mean of their separate optima, or at their bound", () =>
  fc.assert(
    fc.property(fc.integer({ min: 1 }), async (seed) => {
      const random = createRandom(seed);
      const [optima, curvatures] = [0, 1].map((minimum) =>
        new Float64Array(4).map(() => minimum + 4 * random()),
      );
      const quadratic = {
        maxStep: new Float64Array(4).fill(10),
        precondition: () => ({ solve: (b) => b.slice(), scale: new Float64Array(4).fill(1) }),
        async evaluate(x) {
          const gradient = x.map((u, i) => curvatures[i] * (optima[i] - u));
          return {
            x,
            gradient,
            value: -sum(gradient.map((derivative, i) => derivative ** 2 / curvatures[i])) / 2,
          };
        },
      };
      const limits = new Map([0, 1, 2].map((i) => [i, [-9, 2] as const]));
      const { objective, bounds } = withEqualityConstraints(quadratic, limits, [
        [0, 1],
        [0, 2],
      ]);
      const { point } = await maximiseObjective(objective, new Float64Array(4), bounds, [], 1e-9);
      const mean = Math.min(2, dot(optima.subarray(0, 3), curvatures) / sum(curvatures.subarray(0, 3)));
      expect([...point.x]).toEqual([mean, mean, mean, optima[3]].map((value) => expect.closeTo(value, 3)));
    }),
    { seed: 1 },
  ));
