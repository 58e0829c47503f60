/**
 * SIMD matrix arithmetic. A matrix is a sequence of rows of `width` reals: one for each state, then zeros up to a
 * multiple of 4. The allocated row count is also a multiple of 4, so that no loop has a remainder. The build defines the
 * type `Real` as f64, and as f32 for the kernel that proposes the moves of the tree search.
 */
export const REAL_BYTES: usize = sizeof<Real>();
export const IS_DOUBLE: bool = sizeof<Real>() === 8;
/** The bytes of four reals: two SIMD vectors in double precision, and one in single. */
const QUAD_BYTES: usize = 4 * sizeof<Real>();
/** It is added to matrix products. In single precision it is 2⁻⁵⁶, so that no product of two is a slow subnormal. */
export const MIN_ENTRY: Real = sizeof<Real>() === 8 ? 0 : 1.3877787807814457e-17;

export let width: i32 = 0;
export let rowBytes: usize = 0;

export function setWidth(stateCount: i32): void {
  width = padCount(stateCount);
  rowBytes = <usize>width * REAL_BYTES;
}

/** Rounds `count` up to a multiple of 4. */
export function padCount(count: i32): i32 {
  return (count + 3) & ~3;
}

/** Allocates `count` uninitialised rows. */
export function allocateRows(count: i32): usize {
  return heap.alloc(<usize>padCount(count) * rowBytes);
}

export function allocateDoubles(count: i32): usize {
  return heap.alloc(<usize>count * 8);
}

export function allocateIntegers(count: i32): usize {
  return heap.alloc(<usize>count * 4);
}

/** Zeroes `count` rows and their padding rows. Returns `rows`. */
export function clearRows(rows: usize, count: i32): usize {
  memory.fill(rows, 0, <usize>padCount(count) * rowBytes);
  return rows;
}

/** Zeroes the rows from index `count` up to the next multiple of 4. */
export function clearPadding(rows: usize, count: i32): void {
  const end = getRow(rows, padCount(count));
  for (let address = getRow(rows, count); address < end; address += 16) v128.store(address, splatReal(0));
}

export function getRow(rows: usize, index: i32): usize {
  return rows + <usize>index * rowBytes;
}

export function getDouble(array: usize, index: i32): f64 {
  return load<f64>(array + <usize>index * 8);
}

export function setDouble(array: usize, index: i32, value: f64): void {
  store<f64>(array + <usize>index * 8, value);
}

export function addDouble(array: usize, index: i32, value: f64): void {
  setDouble(array, index, getDouble(array, index) + value);
}

export function getReal(row: usize, index: i32): f64 {
  return <f64>load<Real>(row + <usize>index * REAL_BYTES);
}

export function setReal(row: usize, index: i32, value: f64): void {
  store<Real>(row + <usize>index * REAL_BYTES, <Real>value);
}

export function getInteger(array: usize, index: i32): i32 {
  return load<i32>(array + <usize>index * 4);
}

export function setInteger(array: usize, index: i32, value: i32): void {
  store<i32>(array + <usize>index * 4, value);
}

export function splatReal(value: f64): v128 {
  return v128.splat<Real>(<Real>value);
}

/** Returns a × b + c, fused if the kernel is compiled with relaxed SIMD, which some browsers lack. */
export function multiplyAdd(a: v128, b: v128, c: v128): v128 {
  return ASC_FEATURE_RELAXED_SIMD
    ? v128.relaxed_madd<Real>(a, b, c)
    : v128.add<Real>(v128.mul<Real>(a, b), c);
}

export function sumLanes(lanes: v128): f64 {
  if (IS_DOUBLE) return f64x2.extract_lane(lanes, 0) + f64x2.extract_lane(lanes, 1);
  const pairs = f32x4.add(lanes, v128.shuffle<f32>(lanes, lanes, 2, 3, 0, 1));
  return <f64>(f32x4.extract_lane(pairs, 0) + f32x4.extract_lane(pairs, 1));
}

/** Sets four entries of `out` to the element-wise product of `a` and `b`. Returns lanes that add up to their sum. */
function multiplyFour(out: usize, a: usize, b: usize): v128 {
  const low = v128.mul<Real>(v128.load(a), v128.load(b));
  v128.store(out, low);
  if (!IS_DOUBLE) return low;
  const high = f64x2.mul(v128.load(a, 16), v128.load(b, 16));
  v128.store(out, high, 16);
  return f64x2.add(low, high);
}

/** Sets the row `out` to the element-wise product of `a` and `b`, and returns its sum. Unrolled for 20 states. */
export function multiplyRows(out: usize, a: usize, b: usize): f64 {
  let sum = inline.always(multiplyFour(out, a, b));
  if (width === 20) {
    sum = inline.always(addFourProducts(sum, out, a, b, QUAD_BYTES));
    sum = inline.always(addFourProducts(sum, out, a, b, 2 * QUAD_BYTES));
    sum = inline.always(addFourProducts(sum, out, a, b, 3 * QUAD_BYTES));
    sum = inline.always(addFourProducts(sum, out, a, b, 4 * QUAD_BYTES));
  } else {
    for (let offset = QUAD_BYTES; offset < rowBytes; offset += QUAD_BYTES)
      sum = inline.always(addFourProducts(sum, out, a, b, offset));
  }
  return inline.always(sumLanes(sum));
}

function addFourProducts(sum: v128, out: usize, a: usize, b: usize, offset: usize): v128 {
  return v128.add<Real>(sum, inline.always(multiplyFour(out + offset, a + offset, b + offset)));
}

function addFour(out: usize, a: usize, b: usize): void {
  v128.store(out, multiplyAdd(v128.load(a), v128.load(b), v128.load(out)));
  v128.store(out, multiplyAdd(v128.load(a, 16), v128.load(b, 16), v128.load(out, 16)), 16);
}

/** Adds the element-wise product of the rows `a` and `b` to the row `out`, in double precision. */
export function addProduct(out: usize, a: usize, b: usize): void {
  if (width === 20) {
    inline.always(addFour(out, a, b));
    inline.always(addFour(out + 32, a + 32, b + 32));
    inline.always(addFour(out + 64, a + 64, b + 64));
    inline.always(addFour(out + 96, a + 96, b + 96));
    inline.always(addFour(out + 128, a + 128, b + 128));
  } else {
    for (let offset: usize = 0; offset < rowBytes; offset += 32)
      inline.always(addFour(out + offset, a + offset, b + offset));
  }
}

/** Sets out = factor × row. */
export function scaleRow(out: usize, row: usize, factor: f64): void {
  const factors = splatReal(factor);
  for (let offset: usize = 0, end = rowBytes; offset < end; offset += QUAD_BYTES) {
    v128.store(out + offset, v128.mul<Real>(v128.load(row + offset), factors));
    if (IS_DOUBLE) v128.store(out + offset, f64x2.mul(v128.load(row + offset, 16), factors), 16);
  }
}

/** Writes the transpose of the square `matrix` to `out`, in 2 × 2 tiles of doubles. */
export function transposeMatrix(out: usize, matrix: usize): void {
  const stride = rowBytes;
  for (let i: usize = 0; i < <usize>width; i += 2) {
    for (let j: usize = 0; j < <usize>width; j += 2) {
      const upper = v128.load(matrix + i * stride + j * 8);
      const lower = v128.load(matrix + (i + 1) * stride + j * 8);
      v128.store(out + j * stride + i * 8, v128.shuffle<f64>(upper, lower, 0, 2));
      v128.store(out + (j + 1) * stride + i * 8, v128.shuffle<f64>(upper, lower, 1, 3));
    }
  }
}

/** Sets `c` to the matrix product of `a`, which has `count` rows, and the square matrix `b`. */
export function multiplyMatrices(c: usize, a: usize, b: usize, count: i32): void {
  if (width === 20) inline.always(multiplyByWidth(c, a, b, count, 20));
  else if (width === 64) inline.always(multiplyByWidth(c, a, b, count, 64));
  else inline.always(multiplyByWidth(c, a, b, count, width));
}

function multiplyByWidth(c: usize, a: usize, b: usize, count: i32, size: i32): void {
  const stride = <usize>size * REAL_BYTES;
  inline.always(multiplyTiles(c, a, stride, REAL_BYTES, b, padCount(count), size, stride));
}

/** Sets `c` to aᵀ b: the sum of the outer products of the first `count` rows of doubles in `a` and `b`. */
export function sumOuterProducts(c: usize, a: usize, b: usize, count: i32): void {
  if (width === 20) inline.always(multiplyTiles(c, a, 8, 160, b, 20, count, 160));
  else if (width === 64) inline.always(multiplyTiles(c, a, 8, 512, b, 64, count, 512));
  else inline.always(multiplyTiles(c, a, 8, rowBytes, b, width, count, rowBytes));
}

/** C[i][j] = Σ_k A(i, k) B[k][j], with A(i, k) at `a + i × iStride + k × kStride`. Callers inline it for constant strides. */
function multiplyTiles(
  c: usize,
  a: usize,
  iStride: usize,
  kStride: usize,
  b: usize,
  rowCount: i32,
  termCount: i32,
  stride: usize,
): void {
  const bEnd = b + <usize>termCount * stride;
  for (let i: usize = 0; i < <usize>rowCount; i += 4) {
    const cRow = c + i * stride;
    const aRow = a + i * iStride;
    let column: usize = 0;
    for (; column + 32 <= stride; column += 32)
      inline.always(multiplyTile(cRow + column, aRow, iStride, kStride, b + column, bEnd, stride, true));
    if (!IS_DOUBLE && column < stride)
      inline.always(multiplyTile(cRow + column, aRow, iStride, kStride, b + column, bEnd, stride, false));
  }
}

/** The kernel's hot loop: four rows of sums stay in registers, two vectors wide if `isWide` and otherwise one. */
function multiplyTile(
  tile: usize,
  a: usize,
  iStride: usize,
  kStride: usize,
  b: usize,
  bEnd: usize,
  stride: usize,
  isWide: bool,
): void {
  let low0 = v128.splat<Real>(MIN_ENTRY);
  let low1 = low0;
  let low2 = low0;
  let low3 = low0;
  let high0 = low0;
  let high1 = low0;
  let high2 = low0;
  let high3 = low0;
  do {
    const low = v128.load(b);
    const high = isWide ? v128.load(b, 16) : low;
    let factor = v128.load_splat<Real>(a);
    low0 = multiplyAdd(factor, low, low0);
    if (isWide) high0 = multiplyAdd(factor, high, high0);
    factor = v128.load_splat<Real>(a + iStride);
    low1 = multiplyAdd(factor, low, low1);
    if (isWide) high1 = multiplyAdd(factor, high, high1);
    factor = v128.load_splat<Real>(a + 2 * iStride);
    low2 = multiplyAdd(factor, low, low2);
    if (isWide) high2 = multiplyAdd(factor, high, high2);
    factor = v128.load_splat<Real>(a + 3 * iStride);
    low3 = multiplyAdd(factor, low, low3);
    if (isWide) high3 = multiplyAdd(factor, high, high3);
    a += kStride;
    b += stride;
  } while (b < bEnd);
  v128.store(tile, low0);
  v128.store(tile + stride, low1);
  v128.store(tile + 2 * stride, low2);
  v128.store(tile + 3 * stride, low3);
  if (!isWide) return;
  v128.store(tile, high0, 16);
  v128.store(tile + stride, high1, 16);
  v128.store(tile + 2 * stride, high2, 16);
  v128.store(tile + 3 * stride, high3, 16);
}
