import * as fc from "fast-check";
import { inverse, Matrix } from "ml-matrix";
import { expect, test } from "vitest";
import { computeInverseHessianColumns } from "../../src/numeric/inverse-hessian-columns.ts";
import { createRandom } from "../../src/numeric/random.ts";

test("the columns are those of the inverse Hessian, given only a diagonal preconditioner", () =>
  fc.assert(
    fc.property(fc.integer({ min: 2, max: 25 }), fc.nat(), async (size, seed) => {
      const root = Matrix.rand(size, size, { random: createRandom(seed) })
        .sub(0.5)
        .mul(10);
      const hessian = root.mmul(root.transpose()).add(Matrix.eye(size, size, 5));
      const evaluate = async (x: Float64Array) => ({
        gradient: new Float64Array(hessian.mmul(Matrix.columnVector(x)).neg().to1DArray()),
        outputs: Float64Array.of(3 * x[1]),
      });
      const origin = {
        x: new Float64Array(size),
        gradient: new Float64Array(size),
        outputs: Float64Array.of(0),
      };
      const precondition = (b: Float64Array) => b.map((value, i) => value / hessian.get(i, i));
      const { columns, outputDerivatives } = await computeInverseHessianColumns(
        evaluate,
        origin,
        precondition,
        [0, 1],
      );
      const exact = inverse(hessian);
      columns.forEach((column, k) => {
        expect(Math.abs(column[k] / exact.get(k, k) - 1)).toBeLessThan(0.005);
        expect(outputDerivatives[k][0]).toBeCloseTo(3 * column[1], 9);
      });
    }),
    { seed: 1, numRuns: 40 },
  ));
