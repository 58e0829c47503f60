/** lnL as an objective function of the optimiser's coordinates. */

import type { Evaluation, Evaluator } from "../../engine/likelihood.ts";
import type { Model, OptimisableModel } from "../../models/model.ts";
import { type BlockValues, createBranchLengthBlock, type FixedParameters } from "../../models/parameters.ts";
import {
  type Bounds,
  DEFAULT_TOLERANCE,
  maximiseObjective,
  type Objective,
  type Optimum,
  type Point,
  type Preconditioner,
  type Secant,
} from "../../numeric/lbfgs.ts";
import { dot } from "../../numeric/vectors.ts";
import type { FitListener } from "./context.ts";
import { Coordinates } from "./coordinates.ts";
import type { MonitoredLikelihood } from "./monitored-likelihood.ts";
import { createPreconditionerFactory } from "./preconditioner.ts";

/** A mixture with more components than this is slow to evaluate, so its default tolerance is LARGE_MIXTURE_TOLERANCE. */
const MAX_SMALL_MIXTURE_SIZE = 36;
const LARGE_MIXTURE_TOLERANCE = 1e-3;

/** An evaluated point, both in the optimiser's coordinates and as parameter values. */
export interface LikelihoodPoint extends Point, Evaluation {
  values: BlockValues;
}

/** Returns the point for an `evaluation` that was made at the coordinates `x`. */
export function createPoint<Result extends Evaluation>(
  coordinates: Coordinates,
  x: Float64Array,
  evaluation: Result,
  values = coordinates.toValues(x),
): LikelihoodPoint & Result {
  const gradient = coordinates.transformGradient(x, values, evaluation.valueGradient);
  return { ...evaluation, x, values, value: evaluation.lnL, gradient };
}

/** Calls `evaluate` with the parameter values at the coordinates `signedX`, and returns the point. */
export async function evaluatePoint<Result extends Evaluation>(
  coordinates: Coordinates,
  signedX: Float64Array,
  evaluate: (values: BlockValues) => Promise<Result>,
): Promise<LikelihoodPoint & Result> {
  const x = coordinates.withPositiveRoots(signedX);
  const values = coordinates.toValues(x);
  return createPoint(coordinates, x, await evaluate(values), values);
}

/** Returns trial coordinates near a `point` that may be stationary only because of the parameters' transforms. */
export function findBoundaryRestarts(
  coordinates: Coordinates,
  siteCount: number,
  tolerance: number,
  { x, gradient, values, valueGradient }: LikelihoodPoint,
  bounds: Bounds,
): Float64Array[] {
  // At zero, a square-root coordinate has zero derivative even if the value's derivative is positive.
  const nearZeros: { i: number; value: number; increase: number }[] = [];
  for (const { id, transform, offset } of coordinates.slices.filter(({ transform }) => transform.isSquare)) {
    const meanDerivative = transform.isSimplex ? dot(values[id], valueGradient[id]) : 0;
    values[id].forEach((value, i) => {
      const derivative = valueGradient[id][i] - meanDerivative;
      // The information about a small value is at least about siteCount / 0.1, which limits its increase.
      const increase = (0.1 * derivative) / siteCount;
      if (increase > value && derivative * increase > 2 * tolerance)
        nearZeros.push({ i: offset + i, value, increase });
    });
  }
  const restarts = (nearZeros.length > 0 ? [0.3, 0.03, 0.003] : []).map((fraction): Float64Array => {
    const restart = x.slice();
    for (const { i, value, increase } of nearZeros)
      restart[i] = Math.sqrt(value + fraction * Math.min(increase, 0.1));
    return restart;
  });
  for (const { id, getBoundaryRestart } of coordinates.scalars) {
    const i = coordinates.indexOf(id);
    const range = bounds.get(i);
    const target = range && range[0] < range[1] ? getBoundaryRestart?.(x[i], gradient[i], range) : undefined;
    if (target !== undefined && target !== x[i]) restarts.push(x.with(i, target));
  }
  return restarts;
}

/** One model's lnL on one tree. The branch lengths are the last coordinates. */
export class LikelihoodObjective<
  ModelType extends OptimisableModel = Model,
  EvaluatorType extends Evaluator<ModelType> = MonitoredLikelihood & Evaluator<ModelType>,
> implements Objective<LikelihoodPoint>
{
  readonly likelihood: EvaluatorType;
  readonly model: ModelType;
  readonly coordinates: Coordinates;
  readonly maxStep: Float64Array;
  readonly precondition: (point: LikelihoodPoint) => Preconditioner;
  tolerance: number;
  extrapolatesGain = false;
  earlyStopThreshold?: number;
  evaluationCount = 0;
  listener?: FitListener;

  constructor(likelihood: EvaluatorType, model: ModelType) {
    this.likelihood = likelihood;
    this.model = model;
    const lengths = createBranchLengthBlock(likelihood.tree.parent.length);
    this.coordinates = new Coordinates([...model.blocks, lengths]);
    this.precondition = createPreconditionerFactory(likelihood, model, this.coordinates);
    this.tolerance =
      model.componentCount > MAX_SMALL_MIXTURE_SIZE ? LARGE_MIXTURE_TOLERANCE : DEFAULT_TOLERANCE;
    this.maxStep = this.coordinates.maxStep;
  }

  // These two functions are properties, because `maximise` passes them on unbound.
  readonly evaluate = (x: Float64Array): Promise<LikelihoodPoint> => {
    this.evaluationCount++;
    return evaluatePoint(this.coordinates, x, (values) => this.likelihood.evaluate(this.model, values));
  };
  readonly getBoundaryRestarts = (point: LikelihoodPoint, bounds: Bounds): Float64Array[] =>
    findBoundaryRestarts(this.coordinates, this.likelihood.siteCount, this.tolerance, point, bounds);

  /** Uses DEFAULT_TOLERANCE whatever the mixture's size, and extrapolates the predicted gain, for a flat likelihood. */
  useStrictConvergence(): void {
    [this.tolerance, this.extrapolatesGain] = [DEFAULT_TOLERANCE, true];
  }

  computeLnL(x: Float64Array): Promise<number> {
    this.evaluationCount++;
    return this.likelihood.computeLnL(this.model, this.coordinates.toValues(x));
  }

  /** Runs L-BFGS from the coordinates `start`, with the scalars in `fixed` constant and any `overrides` of this objective. */
  maximise(
    start: Float64Array,
    fixed: FixedParameters,
    { secants, ...overrides }: Partial<Objective<LikelihoodPoint>> & { secants?: readonly Secant[] } = {},
  ): Promise<Optimum<LikelihoodPoint>> {
    const earlyStopThreshold = overrides.shouldStop ? undefined : this.earlyStopThreshold;
    const { evaluate, precondition, maxStep, tolerance, extrapolatesGain, getBoundaryRestarts } = this;
    const settings = {
      maxStep,
      tolerance,
      extrapolatesGain,
      earlyStopThreshold,
      onStep: this.listener?.onStep,
    };
    const objective = { evaluate, precondition, getBoundaryRestarts, ...settings, ...overrides };
    return maximiseObjective(objective, start, this.coordinates.getBounds(fixed), secants);
  }
}

/** The objective of any model, including one with partitions or branch sets. */
export type AnyObjective<ModelType extends OptimisableModel = OptimisableModel> = LikelihoodObjective<
  ModelType,
  Evaluator<ModelType>
>;

/** Whether an optimisation at `lnL`, whose next step has `predictedGain`, is not expected to reach `targetLnL`. */
export function isUnreachable(targetLnL: number, lnL: number, predictedGain: number): boolean {
  return targetLnL > lnL + 0.3 + 5 * predictedGain;
}
