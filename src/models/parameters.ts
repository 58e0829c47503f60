/** A model's parameters are organised in named blocks, which a transform maps to the optimiser's coordinates. */
import type { LinearSolver } from "../numeric/linear-algebra.ts";
import { clamp } from "../numeric/vectors.ts";
import { createElementwiseTransform, type ScalarTransform, type Transform } from "./transforms.ts";

/** An array for each parameter block, keyed by block id. A gradient has the same shape. */
export type BlockValues = Readonly<Record<string, Float64Array>>;

/** The values of the scalar parameters that a fit does not estimate, keyed by id. */
export type FixedParameters = Readonly<Record<string, number>>;

export type ParameterBounds = readonly [lower: number, upper: number];

export interface ParameterBlock {
  id: string;
  /** The keys of the block's values, if they are reported by key instead of as a list. */
  labels?: readonly string[];
  /** The block's contribution to k, the number of free parameters. */
  parameterCount: number;
  start: Float64Array;
  /** The map from optimiser coordinates to values. Absent if the model name or the data fix the values at `start`. */
  transform?: Transform;
  /** Whether the block's information matrix depends on the gradient, and so must be rebuilt at every point. */
  hasGradientDependentInformation?: boolean;
}

/** A parameter block of one number, which has bounds and can be fixed. */
export interface ScalarParameter extends ParameterBlock {
  curve: ScalarTransform;
  bounds: ParameterBounds;
  /** The value at which the model equals the model without this parameter. */
  nullValue?: number;
  /** The value that error messages suggest; by default, `start`. */
  example?: number;
  /** Returns a restart coordinate if the optimiser coordinate `u`, within `bounds`, may be a spurious stationary point. */
  getBoundaryRestart?: (u: number, derivative: number, bounds: ParameterBounds) => number | undefined;
  /** Returns values near which lnL may have a local optimum other than the one at `value`. */
  getRestartValues?: (value: number) => number[];
}

interface ScalarDefinition extends Omit<ScalarParameter, "parameterCount" | "start" | "transform"> {
  start: number;
  maxStep: number;
}

export function createScalarParameter({ start, maxStep, ...fields }: ScalarDefinition): ScalarParameter {
  const transform = createElementwiseTransform(fields.curve, maxStep);
  return { ...fields, parameterCount: 1, start: Float64Array.of(start), transform };
}

export const isScalar = (block: ParameterBlock): block is ScalarParameter => "curve" in block;

/** Wraps each of `scalars` in an array of length 1. */
export function toBlockValues(scalars: FixedParameters): BlockValues {
  return Object.fromEntries(Object.entries(scalars).map(([id, value]) => [id, Float64Array.of(value)]));
}

/** Returns a restart coordinate for a `RATIO` parameter near infinity, if lnL increases toward finite values. */
export const restartFromInfinity: ScalarParameter["getBoundaryRestart"] = (u, derivative, [lower]) =>
  u < 3 * lower && derivative > 0 ? 3 * u : undefined;

/** The optimiser's current point. */
export interface ParameterPoint {
  values: BlockValues;
  /** The optimiser coordinates of the parameter blocks that have a transform. */
  coordinates: BlockValues;
  /** The gradient ∂lnL/∂`values`. */
  valueGradient?: BlockValues;
}

/** The statistics of the data that determine the Fisher information. */
export interface DataSummary {
  siteCount: number;
  substitutionCount: number;
  /** The lower triangle of Σ z zᵀ, where z is a site's posterior probability of each profile. */
  posteriorOuterProduct?: Float64Array;
}

/** A group of parameter blocks that are correlated, and so have a joint Fisher information matrix. */
export interface ParameterGroup {
  blocks: readonly ParameterBlock[];
  /**
   * Returns a solver for an approximate Fisher information in the blocks' coordinates: that of complete data, discounted
   * for unobserved substitutions. It is a preconditioner, so it affects the speed of a fit but not its optimum.
   */
  createInformationSolver(point: ParameterPoint, data: DataSummary): LinearSolver;
}

/** Returns the block id of each coordinate of `blocks`. */
export function getCoordinateIds(blocks: readonly ParameterBlock[]): string[] {
  return blocks.flatMap(({ id, start, transform }) => (transform ? Array.from(start, () => id) : []));
}

/** Returns the Fisher information solver for independent `groups`, whose coordinates are concatenated in order. */
export function createJointSolver(
  groups: readonly ParameterGroup[],
  point: ParameterPoint,
  data: DataSummary,
): LinearSolver {
  const solvers = groups.flatMap((group) => {
    const size = getCoordinateIds(group.blocks).length;
    return size > 0 ? { size, solve: group.createInformationSolver(point, data) } : [];
  });
  return createBlockDiagonalSolver(solvers);
}

/** Combines the `solvers` of a matrix's diagonal blocks. Entries of the solution beyond their total size are zero. */
export function createBlockDiagonalSolver(solvers: { size: number; solve: LinearSolver }[]): LinearSolver {
  return (b) => {
    const x = new Float64Array(b.length);
    let offset = 0;
    for (const { size, solve } of solvers) {
      x.set(solve(b.slice(offset, offset + size)), offset);
      offset += size;
    }
    return x;
  };
}

/** `BlockValues` in a form that JSON preserves. */
export type SerialisedValues = Record<string, number[]>;

export const serialiseValues = (values: BlockValues): SerialisedValues =>
  Object.fromEntries(Object.entries(values).map(([id, array]) => [id, Array.from(array)]));

export const deserialiseValues = (values: Record<string, readonly number[]>): BlockValues =>
  Object.fromEntries(Object.entries(values).map(([id, array]) => [id, new Float64Array(array)]));

export const LENGTH_BOUNDS: ParameterBounds = [1e-8, 100];
const [MIN_LENGTH, MAX_LENGTH] = LENGTH_BOUNDS;
const AMPLITUDE = Math.sqrt(MAX_LENGTH - MIN_LENGTH);

/** Maps a coordinate u to a branch length: about u² if short, and periodic up to `MAX_LENGTH`, so u needs no bounds. */
const SQUARED_SINE: ScalarTransform = {
  toValue: (u) => MIN_LENGTH + (AMPLITUDE * Math.sin(u / AMPLITUDE)) ** 2,
  getDerivative: (u) => AMPLITUDE * Math.sin((2 * u) / AMPLITUDE),
  toCoordinate: (t) => AMPLITUDE * Math.asin(Math.sqrt(clamp((t - MIN_LENGTH) / AMPLITUDE ** 2, 0, 1))),
};

/**
 * Returns the block of `branchCount` lengths, in observable substitutions per site, so that under a model with hidden
 * states they are not confounded with ω. `Model.getLengthScale` converts them to the reported unit.
 */
export function createBranchLengthBlock(branchCount: number): ParameterBlock {
  const start = new Float64Array(branchCount).fill(0.1);
  const transform = { ...createElementwiseTransform(SQUARED_SINE, 0.7), isSquare: true };
  return { id: "lengths", parameterCount: branchCount, start, transform };
}
