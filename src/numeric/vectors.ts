export function dot(a: Float64Array, b: Float64Array): number {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[i];
  return total;
}

export function sum(values: ArrayLike<number>): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return total;
}

/** Adds `factor` × `source` to `target` in place, and returns `target`. */
export function addScaled(target: Float64Array, factor: number, source: Float64Array): Float64Array {
  for (let i = 0; i < target.length; i++) target[i] += factor * source[i];
  return target;
}

/** Multiplies `target` by `factors` elementwise in place, and returns `target`. */
export function multiplyBy(target: Float64Array, factors: Float64Array): Float64Array {
  for (let i = 0; i < target.length; i++) target[i] *= factors[i];
  return target;
}

/** Divides `target` by `divisors` elementwise in place, and returns `target`. */
export function divideBy(target: Float64Array, divisors: Float64Array): Float64Array {
  for (let i = 0; i < target.length; i++) target[i] /= divisors[i];
  return target;
}

/** Returns `a` − `b` as a new vector. */
export const subtractVectors = (a: Float64Array, b: Float64Array): Float64Array =>
  addScaled(a.slice(), -1, b);

export function concatenateVectors(vectors: readonly Float64Array[]): Float64Array {
  const result = new Float64Array(sum(vectors.map(({ length }) => length)));
  let offset = 0;
  for (const vector of vectors) {
    result.set(vector, offset);
    offset += vector.length;
  }
  return result;
}

/** Returns a vector of `size` zeros with a 1 at `index`. */
export function createUnitVector(size: number, index: number): Float64Array {
  return new Float64Array(size).fill(1, index, index + 1);
}

/** Returns a copy of `values` that is scaled to sum to 1. */
export function normaliseBySum(values: Float64Array): Float64Array {
  return addScaled(new Float64Array(values.length), 1 / sum(values), values);
}

/** Returns `vector` scaled to Euclidean norm 1. A zero vector stays zero. */
export function normaliseByNorm(vector: Float64Array): Float64Array {
  const norm = Math.sqrt(dot(vector, vector)) || 1;
  return vector.map((entry) => entry / norm);
}

export function clamp(value: number, lower: number, upper: number): number {
  return Math.min(upper, Math.max(lower, value));
}

/** Returns the index of the first maximum of `values`. */
export function findMaxIndex(values: ArrayLike<number>): number {
  let index = 0;
  for (let i = 1; i < values.length; i++) if (values[i] > values[index]) index = i;
  return index;
}

/** Returns the median of `values`, or NaN if there are none. */
export function computeMedian(values: readonly number[]): number {
  const sorted = Float64Array.from(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Returns the sample standard deviation of `values`, with divisor n − 1. */
export function computeStandardDeviation(values: readonly number[]): number {
  const mean = sum(values) / values.length;
  return Math.sqrt(sum(values.map((value) => (value - mean) ** 2)) / (values.length - 1));
}
