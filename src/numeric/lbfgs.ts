/** Maximisation of a smooth function by preconditioned L-BFGS, with bounds and equality constraints. */
import { createCholeskySolver, type LinearSolver } from "./linear-algebra.ts";
import { addScaled, clamp, createUnitVector, divideBy, dot, multiplyBy, subtractVectors } from "./vectors.ts";

/** The default convergence tolerance: the limit on the objective's increase that the quadratic model predicts. */
export const DEFAULT_TOLERANCE = 1e-4;
/** The tolerance at or above which boundary restarts are skipped, because they increase the objective by less. */
const MAX_BOUNDARY_RESTART_TOLERANCE = 0.01;
/**
 * Below `earlyStopThreshold`, an optimisation ends when its predicted gain is under EARLY_STOP_GAIN and under
 * EARLY_STOP_RATIO of the previous one. Where convergence is slower, the prediction understates the remaining gain.
 */
const EARLY_STOP_GAIN = 2e-3;
const EARLY_STOP_RATIO = 0.1;
/** The increase in the objective above which a step's secants are discarded, as too distant from the optimum. */
const MAX_SECANT_GAIN = 100;
const MAX_GAIN_RATIO = 0.95;
const MAX_STEP_COUNT = 2000;
const MAX_SECANT_COUNT = 24;
/** The maximum number of active bounds for Lagrange multipliers, which take cubic time. More are handled by projection. */
const MAX_MULTIPLIER_COUNT = 40;

export interface Preconditioner {
  /** Multiplies by an approximate inverse of the negative Hessian. */
  solve: LinearSolver;
  /** The approximate square root of each coordinate's curvature, or 1 where that curvature varies little. */
  scale: Float64Array;
}

/**
 * A step s and the decrease y of the gradient along it: y ≈ −Hessian × s. They are stored as s × scale and y / scale,
 * which stay valid when the preconditioner's scale changes.
 */
export interface Secant {
  s: Float64Array;
  y: Float64Array;
  /** The dot product s · y, which is positive. */
  sy: number;
}

export interface Point {
  x: Float64Array;
  value: number;
  gradient: Float64Array;
}

export interface Objective<P extends Point> {
  /** Returns the value and gradient at `x`. The returned point may have different but equivalent coordinates. */
  evaluate(x: Float64Array): Promise<P>;
  precondition(point: P): Preconditioner;
  /** The largest change of each coordinate in one step. */
  maxStep: Float64Array;
  /** The predicted gain below which the optimisation converges; by default, DEFAULT_TOLERANCE. */
  tolerance?: number;
  /** Whether the tolerance applies to the total remaining gain, extrapolated from the decrease of the predicted gains. */
  extrapolatesGain?: boolean;
  /** The objective value below which an optimum is needed only approximately, so the optimisation may end early. */
  earlyStopThreshold?: number;
  /** Returns whether to end the optimisation as not converged. `predictedGain` is for the next step from `point`. */
  shouldStop?: (point: P, predictedGain: number) => boolean;
  /** Returns trial points that may improve on a stationary `point` at a boundary of the parameter space. */
  getBoundaryRestarts?: (point: P, bounds: Bounds) => Float64Array[];
  /** Restricts the steps of an inverse Hessian to a subspace. */
  restrict?: (solve: LinearSolver) => LinearSolver;
  /** A callback that runs before each step. `relativeGain` is the predicted gain divided by the tolerance. */
  onStep?: (value: number, relativeGain: number, stepIndex: number) => void;
}

/** The limits of the bounded coordinates, by index. Equal limits fix a coordinate. */
export type Bounds = ReadonlyMap<number, readonly [lower: number, upper: number]>;

interface Step {
  step: Float64Array;
  /** The predicted gradient after the step, which is zero except in constrained coordinates. */
  residualGradient: Float64Array;
  /** Whether the step ignores the coupling between the constrained coordinates and the free ones. */
  isProjected?: boolean;
}

export interface Optimum<P extends Point> {
  point: P;
  /** The L-BFGS history, from which a related problem can start. */
  secants: readonly Secant[];
  converged: boolean;
  /** The next step at convergence, which was not taken because its predicted `gain` is below the tolerance. */
  finalStep?: Step & { gain: number };
}

/** Returns the local maximum of `objective` within `bounds` that L-BFGS reaches from `start` and `initialSecants`. */
export async function maximiseObjective<P extends Point>(
  objective: Objective<P>,
  start: Float64Array,
  bounds: Bounds,
  initialSecants: readonly Secant[] = [],
  tolerance: number = objective.tolerance ?? DEFAULT_TOLERANCE,
): Promise<Optimum<P>> {
  let point = await objective.evaluate(clampToBounds(start, bounds));
  let preconditioner = objective.precondition(point);
  let secants = initialSecants;
  let previousGain = 0;
  for (let stepIndex = 0; stepIndex < MAX_STEP_COUNT && Number.isFinite(point.value); stepIndex++) {
    const solve = createInverseHessian(secants, preconditioner);
    const proposal = computeBoundedStep(objective.restrict?.(solve) ?? solve, point, bounds);
    const gain = Math.abs(dot(proposal.step, point.gradient)) / 2;
    const remainingGain = objective.extrapolatesGain ? extrapolateGain(gain, previousGain) : gain;
    objective.onStep?.(point.value, gain / tolerance, stepIndex);
    if (objective.shouldStop?.(point, gain)) break;
    const canStopEarly =
      point.value < (objective.earlyStopThreshold ?? -Infinity) &&
      gain < Math.min(EARLY_STOP_GAIN, EARLY_STOP_RATIO * previousGain);
    previousGain = gain;
    if (remainingGain < tolerance || canStopEarly) {
      const restart =
        tolerance < MAX_BOUNDARY_RESTART_TOLERANCE && (await tryBoundaryRestarts(objective, point, bounds));
      if (!restart) return { point, secants, converged: true, finalStep: { ...proposal, gain } };
      point = restart;
      preconditioner = objective.precondition(point);
      continue;
    }
    const accepted = await searchLine(objective, point, proposal.step, bounds);
    if (accepted) {
      const { next, fraction } = accepted;
      preconditioner = objective.precondition(next);
      const s = subtractVectors(next.x, point.x);
      const y = subtractVectors(point.gradient, next.gradient);
      const predictedY = point.gradient.map((derivative) => fraction * derivative);
      // A projected step needs the curvature of the free coordinates alone.
      if (proposal.isProjected) for (const i of bounds.keys()) if (s[i] === 0) y[i] = predictedY[i] = 0;
      secants = appendSecant(secants, s, y, predictedY, preconditioner.scale);
      if (next.value - point.value > MAX_SECANT_GAIN) secants = initialSecants;
      point = next;
    } else if (secants.length > 0) secants = [];
    else break;
  }
  return { point, secants, converged: false };
}

/**
 * Sums a geometric series of gains with ratio `gain` / `previousGain`. Near a saddle point each step predicts almost no
 * gain, but the predictions stop decreasing.
 */
function extrapolateGain(gain: number, previousGain: number): number {
  return previousGain > 0 ? gain / (1 - Math.min(MAX_GAIN_RATIO, gain / previousGain)) : gain;
}

function clampToBounds(x: Float64Array, bounds: Bounds): Float64Array {
  const clamped = x.slice();
  for (const [i, [lower, upper]] of bounds) clamped[i] = clamp(x[i], lower, upper);
  return clamped;
}

/** Returns the quasi-Newton step, with coordinates fixed at their `bounds` in the order in which the step crosses them. */
function computeBoundedStep(solve: LinearSolver, { x, gradient }: Point, bounds: Bounds): Step {
  const moves = new Map<number, number>();
  for (const [i, [lower, upper]] of bounds)
    if (gradient[i] > 0 ? x[i] >= upper : x[i] <= lower) moves.set(i, 0);
  const activeIndexes = [...moves.keys()];
  while (moves.size <= MAX_MULTIPLIER_COUNT) {
    const { step, residualGradient } = computeConstrainedStep(solve, gradient, moves);
    let nearestBound = { fraction: 1, i: -1 };
    for (const [i, [lower, upper]] of bounds) {
      const fraction = ((step[i] > 0 ? upper : lower) - x[i]) / step[i];
      if (!moves.has(i) && step[i] !== 0 && fraction < nearestBound.fraction) nearestBound = { fraction, i };
    }
    if (nearestBound.i < 0) return { step, residualGradient };
    moves.set(nearestBound.i, nearestBound.fraction * step[nearestBound.i]);
  }
  // Two-metric projection (Bertsekas 1982). The line search clamps the coordinates that cross a bound.
  const freeGradient = withZeros(gradient, activeIndexes);
  const step = withZeros(solve(freeGradient), activeIndexes);
  return { step, residualGradient: subtractVectors(gradient, freeGradient), isProjected: true };
}

function withZeros(vector: Float64Array, indexes: readonly number[]): Float64Array {
  const copy = vector.slice();
  for (const i of indexes) copy[i] = 0;
  return copy;
}

/** Returns the step that maximises the quadratic model and changes each coordinate i in `moves` by `moves.get(i)`. */
export function computeConstrainedStep(
  solve: LinearSolver,
  gradient: Float64Array,
  moves: ReadonlyMap<number, number>,
): Step {
  const residualGradient = new Float64Array(gradient.length);
  if (moves.size === 0) return { step: solve(gradient), residualGradient };
  const indexes = [...moves.keys()];
  const step = solve(withZeros(gradient, indexes));
  const columns = indexes.map((i) => solve(createUnitVector(step.length, i)));
  const coupling = new Float64Array(columns.flatMap((column) => indexes.map((i) => column[i])));
  const violations = Float64Array.from(moves, ([i, move]) => move - step[i]);
  const lagrangeMultipliers = createCholeskySolver(coupling, indexes.length)(violations);
  lagrangeMultipliers.forEach((multiplier, k) => {
    addScaled(step, multiplier, columns[k]);
    residualGradient[indexes[k]] = gradient[indexes[k]] - multiplier;
  });
  for (const [i, move] of moves) step[i] = move;
  return { step, residualGradient };
}

/** Backtracks along `step` by quadratic interpolation until the Armijo condition holds. */
async function searchLine<P extends Point>(
  objective: Objective<P>,
  point: P,
  step: Float64Array,
  bounds: Bounds,
): Promise<{ next: P; fraction: number } | undefined> {
  const slope = dot(step, point.gradient);
  if (!(slope > 0 && slope < Infinity)) return undefined;
  let fraction = objective.maxStep.reduce((min, limit, i) => Math.min(min, limit / Math.abs(step[i])), 1);
  for (let attempt = 0; attempt < 20; attempt++) {
    const next = await objective.evaluate(clampToBounds(addScaled(point.x.slice(), fraction, step), bounds));
    const gain = next.value - point.value;
    if (gain > 1e-4 * fraction * slope && next.gradient.every(Number.isFinite)) return { next, fraction };
    fraction *= clamp(0.5 / (1 - gain / (fraction * slope)) || 0, 0.1, 0.5);
  }
  return undefined;
}

async function tryBoundaryRestarts<P extends Point>(
  objective: Objective<P>,
  point: P,
  bounds: Bounds,
): Promise<P | undefined> {
  for (const x of objective.getBoundaryRestarts?.(point, bounds) ?? []) {
    const next = await objective.evaluate(x);
    if (next.value > point.value) return next;
  }
  return undefined;
}

/** Appends the secant (`s`, `y`). Powell's damping blends `y` with `predictedY` to keep the Hessian definite. */
function appendSecant(
  secants: readonly Secant[],
  s: Float64Array,
  y: Float64Array,
  predictedY: Float64Array,
  scale: Float64Array,
): readonly Secant[] {
  const [predicted, actual] = [dot(s, predictedY), dot(s, y)];
  if (!(predicted > 0 && Number.isFinite(actual))) return secants;
  const theta = actual >= 0.2 * predicted ? 1 : (0.8 * predicted) / (predicted - actual);
  const damped = addScaled(addScaled(new Float64Array(y.length), theta, y), 1 - theta, predictedY);
  return [...secants.slice(Number(secants.length >= MAX_SECANT_COUNT)), createSecant(s, damped, scale)];
}

/** Returns the secant of the step `s` and the gradient decrease `y`, stored relative to `scale`. */
export function createSecant(s: Float64Array, y: Float64Array, scale: Float64Array): Secant {
  return { s: multiplyBy(s.slice(), scale), y: divideBy(y.slice(), scale), sy: dot(s, y) };
}

/** Returns multiplication by the inverse Hessian of `secants` and a preconditioner: Nocedal's two-loop recursion. */
export function createInverseHessian(
  secants: readonly Secant[],
  { solve, scale }: Preconditioner,
): LinearSolver {
  const alpha = new Float64Array(secants.length);
  return (b) => {
    const q = divideBy(b.slice(), scale);
    for (let i = secants.length - 1; i >= 0; i--) {
      alpha[i] = dot(secants[i].s, q) / secants[i].sy;
      addScaled(q, -alpha[i], secants[i].y);
    }
    const x = multiplyBy(solve(multiplyBy(q, scale)), scale);
    for (let i = 0; i < secants.length; i++)
      addScaled(x, alpha[i] - dot(secants[i].y, x) / secants[i].sy, secants[i].s);
    return divideBy(x, scale);
  };
}

/** The indices of two coordinates that must be equal. Neither is eliminated, so that existing secants remain valid. */
export type EqualityConstraint = readonly [source: number, target: number];

/** Returns the projection onto `constraints` of a vector of length `size`, in the metric that `solve` inverts. */
export function createConstraintProjector(
  solve: LinearSolver,
  constraints: readonly EqualityConstraint[],
  size: number,
): (x: Float64Array) => Float64Array {
  const getViolations = (x: Float64Array): Float64Array =>
    Float64Array.from(constraints, ([source, target]) => x[target] - x[source]);
  const columns = constraints.map(([source, target]) =>
    solve(createUnitVector(size, target).with(source, -1)),
  );
  const coupling = Float64Array.from(columns.flatMap((column) => [...getViolations(column)]));
  const solveMultipliers = createCholeskySolver(coupling, constraints.length);
  return (x) => {
    const projected = x.slice();
    solveMultipliers(getViolations(x)).forEach((multiplier, k) =>
      addScaled(projected, -multiplier, columns[k]),
    );
    return projected;
  };
}

/** Restricts `objective` and `bounds` to `constraints`. Each target's gradient moves to its source; targets are unbounded. */
export function withEqualityConstraints<P extends Point>(
  objective: Objective<P>,
  bounds: Bounds,
  constraints: readonly EqualityConstraint[],
): { objective: Objective<P>; bounds: Bounds } {
  return {
    bounds: new Map([...bounds].filter(([i]) => constraints.every(([, target]) => target !== i))),
    objective: {
      ...objective,
      async evaluate(unconstrained) {
        const x = unconstrained.slice();
        for (const [source, target] of constraints) x[target] = x[source];
        const point = await objective.evaluate(x);
        const gradient = point.gradient.slice();
        for (const [source, target] of constraints)
          [gradient[source], gradient[target]] = [gradient[source] + gradient[target], 0];
        return { ...point, gradient };
      },
      restrict(solve) {
        const project = createConstraintProjector(solve, constraints, objective.maxStep.length);
        return (b) => project(solve(b));
      },
    },
  };
}
