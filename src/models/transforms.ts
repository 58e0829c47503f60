/**
 * Transforms from the optimiser's coordinates u to parameter values. They make the curvature of lnL nearly uniform,
 * and turn a limit such as a zero length or α → ∞ into a stationary point.
 */
import { dot, normaliseBySum } from "../numeric/vectors.ts";

/** Maps one optimiser coordinate u to one parameter value. */
export interface ScalarTransform {
  toValue(u: number): number;
  getDerivative(u: number): number;
  toCoordinate(value: number): number;
}

/** Maps a parameter block's optimiser coordinates u to the same number of parameter values. */
export interface Transform {
  toValues(u: Float64Array): Float64Array;
  toCoordinates(values: Float64Array): Float64Array;
  /** Applies the chain rule to `valueGradient`, ∂lnL/∂values, and returns ∂lnL/∂u. */
  pullBack(u: Float64Array, values: Float64Array, valueGradient: Float64Array): Float64Array;
  /** The maximum change of a coordinate in one step. */
  maxStep: number;
  /** Whether each value is about the square of its coordinate u, so that lnL is even in u and stationary at zero. */
  isSquare?: boolean;
  /** Whether the values sum to 1, so that lnL does not depend on the norm of the coordinates. */
  isSimplex?: boolean;
}

export const IDENTITY: ScalarTransform = {
  toValue: (u) => u,
  getDerivative: () => 1,
  toCoordinate: (value) => value,
};

/** Maps a coordinate u to a positive ratio. u is about ln(2/√value) for small values, and 1/√value for large ones. */
export const RATIO: ScalarTransform = {
  toValue: (u) => Math.sinh(u) ** -2,
  getDerivative: (u) => (-2 * Math.cosh(u)) / Math.sinh(u) ** 3,
  toCoordinate: (value) => Math.asinh(value ** -0.5),
};

/** Returns a transform that applies `scalar` to each coordinate. */
export function createElementwiseTransform(scalar: ScalarTransform, maxStep: number): Transform {
  return {
    toValues: (u) => u.map((coordinate) => scalar.toValue(coordinate)),
    toCoordinates: (values) => values.map((value) => scalar.toCoordinate(value)),
    pullBack: (u, _, gradient) => u.map((coordinate, i) => gradient[i] * scalar.getDerivative(coordinate)),
    maxStep,
  };
}

/** The lower bound on a proportion. Eigenvectors are divided by the square roots of frequencies, so it is positive. */
export const MIN_PROPORTION = 1e-10;

/** Scales `values`, which must not all be zero, to proportions of at least about `MIN_PROPORTION`. */
export function toPositiveProportions(values: Float64Array): Float64Array {
  return normaliseBySum(normaliseBySum(values).map((proportion) => Math.max(proportion, MIN_PROPORTION)));
}

/** Maps optimiser coordinates u to the proportions u² / Σ u². */
export const SIMPLEX: Transform = {
  toValues: (u) => normaliseBySum(u.map((root) => root * root + MIN_PROPORTION)),
  toCoordinates: (values) => normaliseBySum(values).map(Math.sqrt),
  pullBack(u, values, gradient) {
    const total = dot(u, u) + u.length * MIN_PROPORTION;
    const mean = dot(values, gradient);
    return u.map((root, i) => (2 * root * (gradient[i] - mean)) / total);
  },
  maxStep: 0.2,
  isSquare: true,
  isSimplex: true,
};
