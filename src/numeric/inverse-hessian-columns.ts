/** Columns of the inverse of H, the negative Hessian at a maximum, from gradients alone. */
import { createSecant, type Secant } from "./lbfgs.ts";
import type { LinearSolver } from "./linear-algebra.ts";
import { addScaled, createUnitVector, dot, subtractVectors } from "./vectors.ts";

/** The finite-difference step, in standard deviations. */
const DIFFERENCE_STEP = 1e-3;
/** The ridge on the diagonal of the negative Hessian, which gives a flat direction a large but finite variance. */
const RIDGE = 1e-6;
/** A column has converged when its residual could change its variance by less than this fraction. */
const RELATIVE_TOLERANCE = 5e-5;
const MAX_ITERATION_COUNT = 40;

/** One of a set of directions v that are conjugate under the negative Hessian H, with H v and v · H v. */
interface ConjugateDirection {
  v: Float64Array;
  hv: Float64Array;
  vhv: number;
}

/** Converts the directions of `basis` that have positive curvature to L-BFGS secants, stored relative to `scale`. */
export const toSecants = (basis: readonly ConjugateDirection[], scale: Float64Array): Secant[] =>
  basis.filter(({ vhv }) => vhv > 0).map(({ v, hv }) => createSecant(v, hv, scale));

/** The gradient at a point, and any other `outputs` to differentiate along the columns of the inverse Hessian. */
export interface Probe {
  gradient: Float64Array;
  outputs: Float64Array;
}

/**
 * Solves H d = e_k, for the negative Hessian H and each k in `indexes`, by block conjugate gradients on
 * gradient differences. `precondition` approximates H⁻¹; the coordinates that it zeroes are fixed.
 */
export async function computeInverseHessianColumns(
  evaluate: (x: Float64Array) => Promise<Probe>,
  { x, gradient, outputs }: Probe & { x: Float64Array },
  precondition: LinearSolver,
  indexes: readonly number[],
): Promise<{ columns: Float64Array[]; outputDerivatives: Float64Array[]; basis: ConjugateDirection[] }> {
  const columns = indexes.map(() => new Float64Array(x.length));
  const outputDerivatives = indexes.map(() => new Float64Array(outputs.length));
  const residuals = indexes.map((k) => createUnitVector(x.length, k));
  const basis: ConjugateDirection[] = [];
  for (let iteration = 0; iteration < MAX_ITERATION_COUNT; iteration++) {
    const previousSize = basis.length;
    for (const [c, k] of indexes.entries()) {
      const v = precondition(residuals[c]);
      const residualNorm = dot(v, residuals[c]);
      if (!(residualNorm > RELATIVE_TOLERANCE * Math.abs(columns[c][k]))) continue;
      for (const earlier of basis) addScaled(v, -dot(earlier.hv, v) / earlier.vhv, earlier.v);
      // With exact products, conjugation leaves this norm unchanged. Otherwise the residual is finite-difference error.
      if (Math.abs(dot(v, residuals[c]) / residualNorm - 1) > 0.5) continue;

      const step = DIFFERENCE_STEP / Math.max(Math.sqrt(residualNorm), Math.sqrt(dot(v, v)));
      const displaced = await evaluate(addScaled(x.slice(), step, v));
      const outputChange = subtractVectors(displaced.outputs, outputs);
      const hv = subtractVectors(gradient, displaced.gradient).map((decrease) => (1 / step) * decrease);
      addScaled(hv, RIDGE, v);
      const vhv = dot(v, hv);
      // In a flat region vhv can be slightly negative, and the solution is still correct.
      if (!vhv) continue;
      basis.push({ v, hv, vhv });
      columns.forEach((column, other) => {
        const coefficient = dot(v, residuals[other]) / vhv;
        addScaled(column, coefficient, v);
        addScaled(outputDerivatives[other], coefficient / step, outputChange);
        addScaled(residuals[other], -coefficient, hv);
      });
    }
    if (basis.length === previousSize) break;
  }
  return { columns, outputDerivatives, basis };
}
