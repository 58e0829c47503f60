/**
 * The eigendecomposition of a symmetric `width` × `width` matrix: Householder reduction to tridiagonal form, then implicit
 * QL iteration. Site profiles need one for each site pattern, for which `diagonaliseSymmetric` is too slow.
 */
import {
  allocateRows,
  clearRows,
  getDouble,
  getRow,
  multiplyAdd,
  multiplyRows,
  rowBytes,
  scaleRow,
  setDouble,
  width,
} from "./matrix";

/** A column whose squared norm below the diagonal is under this limit needs no reflection. */
const MIN_SQUARED_NORM: f64 = 1e-200;
const MAX_ITERATION_COUNT: i32 = 60;

/** Scratch rows. Entry k of `offDiagonal` joins rows k and k + 1 of the tridiagonal matrix. */
let offDiagonal: usize = 0;
let reflector: usize = 0;
let combination: usize = 0;
let product: usize = 0;

export function initialiseEigenSolver(): void {
  offDiagonal = allocateRows(4);
  reflector = getRow(offDiagonal, 1);
  combination = getRow(offDiagonal, 2);
  product = getRow(offDiagonal, 3);
}

/** Writes the `eigenvalues` of `matrix`, which is overwritten, and its orthonormal `eigenvectors` as rows. */
export function diagonaliseMatrix(matrix: usize, eigenvalues: usize, eigenvectors: usize): void {
  clearRows(eigenvectors, width);
  for (let k = 0; k < width; k++) setDouble(getRow(eigenvectors, k), k, 1);
  let norm: f64 = 0;
  for (let k = 0; k < width; k++) {
    setDouble(eigenvalues, k, getDouble(getRow(matrix, k), k));
    setDouble(offDiagonal, k, reflectColumn(matrix, eigenvectors, k));
    norm = max(norm, abs(getDouble(eigenvalues, k)) + abs(getDouble(offDiagonal, k)));
  }
  for (let first = 0; first < width; first++) {
    for (let iteration = 0; iteration < MAX_ITERATION_COUNT; iteration++) {
      let last = first;
      while (abs(getDouble(offDiagonal, last)) > f64.EPSILON * norm) last++;
      if (last === first) break;
      runQlStep(eigenvalues, eigenvectors, first, last);
    }
  }
}

/** Adds `factor` × `row` to the row `out`. */
export function addScaledRow(out: usize, row: usize, factor: f64): void {
  const factors = f64x2.splat(factor);
  for (let offset: usize = 0, end = rowBytes; offset < end; offset += 32) {
    const target = out + offset;
    v128.store(target, multiplyAdd(factors, v128.load(row + offset), v128.load(target)));
    v128.store(target, multiplyAdd(factors, v128.load(row + offset, 16), v128.load(target, 16)), 16);
  }
}

/** Sets `combination` to Σ_j `reflector`[j] × row j of `matrix`, over j ≥ `start`. */
function combineRows(matrix: usize, start: i32): void {
  const stride = rowBytes;
  for (let offset: usize = 0; offset < stride; offset += 32) {
    let low = f64x2.splat(0);
    let high = low;
    for (let j = start, address = getRow(matrix, start) + offset; j < width; j++, address += stride) {
      const factor = v128.load64_splat(reflector + <usize>j * 8);
      low = multiplyAdd(factor, v128.load(address), low);
      high = multiplyAdd(factor, v128.load(address, 16), high);
    }
    v128.store(combination + offset, low);
    v128.store(combination + offset, high, 16);
  }
}

/**
 * Applies the reflection H = I − v vᵀ that zeroes column `k` below the subdiagonal: `matrix` becomes H A H in the rows
 * after `k`, and `basis` becomes H × `basis`. Returns the subdiagonal entry.
 */
function reflectColumn(matrix: usize, basis: usize, k: i32): f64 {
  const start = k + 1;
  if (start === width) return 0;
  for (let j = 0; j < width; j++) setDouble(reflector, j, j < start ? 0 : getDouble(getRow(matrix, k), j));
  const leading = getDouble(reflector, start);
  const squaredNorm = multiplyRows(product, reflector, reflector);
  if (squaredNorm < MIN_SQUARED_NORM) return 0;
  const subdiagonal = -copysign(sqrt(squaredNorm), leading);
  setDouble(reflector, start, leading - subdiagonal);
  scaleRow(reflector, reflector, 1 / sqrt(squaredNorm - leading * subdiagonal));

  // H A H = A − v qᵀ − q vᵀ, where q = A v − (vᵀ A v / 2) v.
  combineRows(matrix, start);
  addScaledRow(combination, reflector, -0.5 * multiplyRows(product, combination, reflector));
  for (let j = start; j < width; j++) {
    const row = getRow(matrix, j);
    const v = f64x2.splat(-getDouble(reflector, j));
    const q = f64x2.splat(-getDouble(combination, j));
    for (let offset = <usize>(start & ~1) * 8, end = rowBytes; offset < end; offset += 16) {
      const partial = multiplyAdd(v, v128.load(combination + offset), v128.load(row + offset));
      v128.store(row + offset, multiplyAdd(q, v128.load(reflector + offset), partial));
    }
  }
  combineRows(basis, start);
  for (let j = start; j < width; j++)
    inline.always(addScaledRow(getRow(basis, j), combination, -getDouble(reflector, j)));
  return subdiagonal;
}

/** Runs one QL step with Wilkinson's shift on rows `first` to `last` of the tridiagonal matrix, and rotates `basis`. */
function runQlStep(diagonal: usize, basis: usize, first: i32, last: i32): void {
  const coupling = getDouble(offDiagonal, first);
  const halfGap = (getDouble(diagonal, first + 1) - getDouble(diagonal, first)) / (2 * coupling);
  const shift =
    getDouble(diagonal, first) - coupling / (halfGap + copysign(sqrt(halfGap * halfGap + 1), halfGap));
  let pivot = getDouble(diagonal, last) - shift;
  let sine: f64 = 1;
  let cosine: f64 = 1;
  let correction: f64 = 0;
  for (let k = last - 1; k >= first; k--) {
    const bulge = sine * getDouble(offDiagonal, k);
    const rotated = cosine * getDouble(offDiagonal, k);
    const radius = sqrt(bulge * bulge + pivot * pivot);
    setDouble(offDiagonal, k + 1, radius);
    sine = radius > 0 ? bulge / radius : 0;
    cosine = radius > 0 ? pivot / radius : 1;
    const lower = getDouble(diagonal, k + 1) - correction;
    const change = (getDouble(diagonal, k) - lower) * sine + 2 * cosine * rotated;
    correction = sine * change;
    setDouble(diagonal, k + 1, lower + correction);
    pivot = cosine * change - rotated;
    inline.always(rotateRows(getRow(basis, k), getRow(basis, k + 1), sine, cosine));
  }
  setDouble(diagonal, first, getDouble(diagonal, first) - correction);
  setDouble(offDiagonal, first, pivot);
  setDouble(offDiagonal, last, 0);
}

/** Applies a Givens rotation to the rows `upper` and `lower`. */
function rotateRows(upper: usize, lower: usize, sine: f64, cosine: f64): void {
  const sines = f64x2.splat(sine);
  const negatedSines = f64x2.splat(-sine);
  const cosines = f64x2.splat(cosine);
  for (let offset: usize = 0, end = rowBytes; offset < end; offset += 16) {
    const a = v128.load(upper + offset);
    const b = v128.load(lower + offset);
    v128.store(upper + offset, multiplyAdd(negatedSines, b, f64x2.mul(cosines, a)));
    v128.store(lower + offset, multiplyAdd(sines, a, f64x2.mul(cosines, b)));
  }
}
