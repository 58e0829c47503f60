/** Linear algebra on flat row-major matrices. No export may use a type of ml-matrix, which is bundled without its types. */

import { CholeskyDecomposition, EigenvalueDecomposition, type Matrix, WrapperMatrix1D } from "ml-matrix";
import { sum } from "./vectors.ts";

/** Returns x such that A x = `b`, for a fixed matrix A. */
export type LinearSolver = (b: Float64Array) => Float64Array;

/** Factors a positive definite `matrix`, reading only its lower triangle. For any other matrix the solver returns NaN. */
export function createCholeskySolver(matrix: Float64Array, size: number): LinearSolver {
  if (!Number.isFinite(sum(matrix))) return () => new Float64Array(size).fill(Number.NaN);
  const symmetric = matrix.slice();
  for (let i = 0; i < size; i++) for (let j = 0; j < i; j++) symmetric[j * size + i] = matrix[i * size + j];
  const decomposition = new CholeskyDecomposition(new WrapperMatrix1D(symmetric, { rows: size }));
  const lower = toRowMajor(decomposition.lowerTriangularMatrix);
  // Substitution on flat arrays is many times faster than ml-matrix's solve, which builds a matrix per call.
  return (b) => {
    const x = b.slice(0, size);
    for (let i = 0; i < size; i++) {
      let residual = x[i];
      for (let j = 0; j < i; j++) residual -= lower[i * size + j] * x[j];
      x[i] = residual / lower[i * size + i];
    }
    for (let i = size - 1; i >= 0; i--) {
      x[i] /= lower[i * size + i];
      for (let j = 0; j < i; j++) x[j] -= lower[i * size + j] * x[i];
    }
    return x;
  };
}

/** Returns the eigenvalues of a symmetric `matrix`, and its orthonormal eigenvectors as the columns of `vectors`. */
export function diagonaliseSymmetric(
  matrix: Float64Array,
  size: number,
): { values: Float64Array; vectors: Float64Array } {
  if (!Number.isFinite(sum(matrix))) throw new RangeError(`The ${size} × ${size} matrix is not finite.`);
  const wrapper = new WrapperMatrix1D(matrix, { rows: size });
  // Without assumeSymmetric, ml-matrix returns wrong eigenvectors for F81.
  const result = new EigenvalueDecomposition(wrapper, { assumeSymmetric: true });
  return { values: new Float64Array(result.realEigenvalues), vectors: toRowMajor(result.eigenvectorMatrix) };
}

function toRowMajor(matrix: Matrix): Float64Array {
  const { rows, columns } = matrix;
  const flat = new Float64Array(rows * columns);
  for (let i = 0; i < rows; i++) for (let j = 0; j < columns; j++) flat[i * columns + j] = matrix.get(i, j);
  return flat;
}
