/**
 * The rate matrix of one site pattern, Q_ij = r_ij π_j / μ, for its profile π and the exchangeabilities r that all sites
 * share. μ scales Q to one substitution per unit length. There are 20 states, so no row has padding.
 */
import { addScaledRow, diagonaliseMatrix, initialiseEigenSolver } from "./eigen";
import { MIN_EIGENVALUE_GAP } from "./gradient";
import {
  allocateRows,
  clearRows,
  getDouble,
  getRow,
  multiplyMatrices,
  multiplyRows,
  scaleRow,
  setDouble,
  sumOuterProducts,
  transposeMatrix,
  width,
} from "./matrix";
import { symbolCount, systemCount, tipPartials } from "./mixture";

@unmanaged
export class SiteSystem {
  /** The matrix r, with a zero diagonal. */
  exchangeabilities: usize;
  /** The normalising constant μ = Σ π_i r_ij π_j. */
  meanRate: f64;
  /** Q = U Λ U⁻¹: the diagonal of Λ, then U, Uᵀ and U⁻¹. */
  eigenvalues: usize;
  u: usize;
  uTransposed: usize;
  inverse: usize;
  /** The tip partials in the eigenbasis. The first symbols are the states, so the first `width` rows are U⁻ᵀ. */
  tipPartialsInEigenbasis: usize;
  /** Σ E ∘ Φ over branches and components: its numerators, and its limits for equal eigenvalues. */
  numerators: usize;
  limits: usize;
  /** The diagonal of `limits`, which is all that is needed unless `hasTies`. */
  diagonalLimits: usize;
  hasTies: bool;
}

let systems: usize = 0;
/** Scratch buffers: two square matrices, and the rows √π, 1/√π and a temporary. */
let square: usize = 0;
let otherSquare: usize = 0;
let roots: usize = 0;
let inverseRoots: usize = 0;
let scratchRow: usize = 0;

export function getSiteSystem(index: i32): SiteSystem {
  return changetype<SiteSystem>(systems + <usize>index * offsetof<SiteSystem>());
}

/** Allocates a system for each of the mixture's eigensystems. `exchangeabilities` has a matrix for each. */
export function initialiseSiteSystems(exchangeabilities: usize): void {
  systems = heap.alloc(<usize>systemCount * offsetof<SiteSystem>());
  for (let index = 0; index < systemCount; index++) {
    const system = getSiteSystem(index);
    system.exchangeabilities = getRow(exchangeabilities, index * width);
    system.eigenvalues = allocateRows(1);
    system.u = allocateRows(width);
    system.uTransposed = allocateRows(width);
    system.inverse = allocateRows(width);
    system.tipPartialsInEigenbasis = allocateRows(symbolCount);
    system.numerators = allocateRows(width);
    system.limits = allocateRows(width);
    system.diagonalLimits = allocateRows(1);
  }
  square = allocateRows(width);
  otherSquare = allocateRows(width);
  roots = allocateRows(3);
  inverseRoots = getRow(roots, 1);
  scratchRow = getRow(roots, 2);
  initialiseEigenSolver();
}

/** Sets `system.eigenvalues` for `profile`. Returns the eigenvectors of Π^½ Q Π^−½ as rows, in a scratch matrix. */
function diagonaliseSiteMatrix(system: SiteSystem, profile: usize): usize {
  for (let i = 0; i < width; i++) {
    setDouble(roots, i, sqrt(getDouble(profile, i)));
    setDouble(inverseRoots, i, 1 / getDouble(roots, i));
  }
  let meanRate: f64 = 0;
  for (let i = 0; i < width; i++) {
    const row = getRow(square, i);
    multiplyRows(row, getRow(system.exchangeabilities, i), roots);
    const exitRate = multiplyRows(scratchRow, row, roots);
    scaleRow(row, row, getDouble(roots, i));
    setDouble(row, i, -exitRate);
    meanRate += getDouble(profile, i) * exitRate;
  }
  const eigenvalues = system.eigenvalues;
  diagonaliseMatrix(square, eigenvalues, otherSquare);
  // The largest eigenvalue is zero but for rounding, which a very small μ would amplify.
  let largest = getDouble(eigenvalues, 0);
  for (let k = 1; k < width; k++) largest = max(largest, getDouble(eigenvalues, k));
  for (let k = 0; k < width; k++) setDouble(eigenvalues, k, (getDouble(eigenvalues, k) - largest) / meanRate);
  system.meanRate = meanRate;
  return otherSquare;
}

/** Writes the `eigenvalues` and `eigenvectors` of an `EigenSystem` with `profile` and the first exchangeabilities. */
export function writeSiteEigenSystem(profile: usize, eigenvalues: usize, eigenvectors: usize): void {
  const system = getSiteSystem(0);
  transposeMatrix(eigenvectors, diagonaliseSiteMatrix(system, profile));
  scaleRow(eigenvalues, system.eigenvalues, 1);
}

/** Sets the eigendecomposition of `system` to that of the site whose frequencies are `profile`. */
export function setSiteProfile(system: SiteSystem, profile: usize): void {
  const eigenvectors = diagonaliseSiteMatrix(system, profile);
  for (let k = 0; k < width; k++) {
    multiplyRows(getRow(system.uTransposed, k), getRow(eigenvectors, k), inverseRoots);
    multiplyRows(getRow(system.inverse, k), getRow(eigenvectors, k), roots);
  }
  transposeMatrix(system.u, system.uTransposed);
  const table = system.tipPartialsInEigenbasis;
  transposeMatrix(table, system.inverse);
  multiplyMatrices(getRow(table, width), getRow(tipPartials, width), table, symbolCount - width);
}

/** Prepares `system` to accumulate the gradient of its rate matrix. */
export function resetSiteGradient(system: SiteSystem): void {
  const eigenvalues = system.eigenvalues;
  let minGap: f64 = Infinity;
  for (let i = 0; i < width; i++)
    for (let j = 0; j < i; j++) {
      const gap = abs(getDouble(eigenvalues, i) - getDouble(eigenvalues, j));
      if (gap < minGap) minGap = gap;
    }
  system.hasTies = minGap < MIN_EIGENVALUE_GAP;
  clearRows(system.numerators, width);
  clearRows(system.limits, width);
  clearRows(system.diagonalLimits, 1);
}

/** Adds to the square matrix `total` the outer products of the first `count` rows of `a` and `b`. */
export function addOuterProducts(total: usize, a: usize, b: usize, count: i32): void {
  sumOuterProducts(square, a, b, count);
  for (let offset: usize = 0, end = getRow(0, width); offset < end; offset += 16)
    v128.store(total + offset, f64x2.add(v128.load(total + offset), v128.load(square + offset)));
}

/**
 * With G = ∂lnL/∂Q at the site with `profile`, adds to three consecutive `matrices`, whose diagonals have no meaning:
 * ∂lnL/∂r_ij = (G_ij − G_ii − π_i Σ G ∘ Q) π_j / μ, then G_ij π_j / μ, then G_ii π_j / μ.
 */
export function addSiteGradient(system: SiteSystem, profile: usize, matrices: usize): void {
  const eigenvalues = system.eigenvalues;
  for (let i = 0; i < width; i++) {
    const row = getRow(system.numerators, i);
    for (let j = 0; j < width; j++) {
      const gap = getDouble(eigenvalues, i) - getDouble(eigenvalues, j);
      const isTied = abs(gap) < MIN_EIGENVALUE_GAP;
      setDouble(row, j, isTied ? getDouble(getRow(system.limits, i), j) : getDouble(row, j) / gap);
    }
    setDouble(row, i, getDouble(system.diagonalLimits, i));
  }
  const scaleDerivative = multiplyRows(scratchRow, system.diagonalLimits, eigenvalues);
  multiplyMatrices(otherSquare, system.numerators, system.uTransposed, width);
  multiplyMatrices(square, system.tipPartialsInEigenbasis, otherSquare, width);
  const factor = 1 / system.meanRate;
  for (let i = 0; i < width; i++) {
    const row = getRow(square, i);
    const exitDerivative = getDouble(row, i) + getDouble(profile, i) * scaleDerivative;
    addScaledRow(getRow(matrices, 2 * width + i), profile, getDouble(row, i) * factor);
    multiplyRows(row, row, profile);
    addScaledRow(getRow(matrices, width + i), row, factor);
    addScaledRow(row, profile, -exitDerivative);
    addScaledRow(getRow(matrices, i), row, factor);
  }
}
