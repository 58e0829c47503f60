/**
 * Parameters that many alignments share. The Hessian is block-arrowhead, with one block for the shared
 * parameters and one for each alignment. A subproblem maximises one alignment's lnL with the shared values
 * fixed, and the outer problem maximises the sum of those profile likelihoods. All state is serialisable, so
 * results do not depend on the thread.
 */
import type { Model } from "../../models/model.ts";
import {
  type BlockValues,
  type DataSummary,
  deserialiseValues,
  type FixedParameters,
  type ParameterGroup,
  type ScalarParameter,
  type SerialisedValues,
  serialiseValues,
  toBlockValues,
} from "../../models/parameters.ts";
import { maximiseObjective, type Objective, type Optimum, type Secant } from "../../numeric/lbfgs.ts";
import type { LinearSolver } from "../../numeric/linear-algebra.ts";
import { addScaled } from "../../numeric/vectors.ts";
import { Coordinates } from "./coordinates.ts";
import {
  createPoint,
  evaluatePoint,
  findBoundaryRestarts,
  type LikelihoodObjective,
  type LikelihoodPoint,
} from "./objective.ts";
import { type Fit, predictStart } from "./optimum.ts";
import { estimateLengthInformation } from "./preconditioner.ts";

/** The lnL tolerance of `solveSubproblem`. */
const SUBPROBLEM_TOLERANCE = 0.005;
/** The largest change of a shared property weight in one step. */
const MAX_WEIGHT_STEP = 2;
/** Saved L-BFGS secants are rounded to integer multiples of this unit, because integers are fast to serialise. */
const SECANT_UNIT = 1e-7;

/** The profile likelihood of one alignment, or the sum of several, at some values of the shared parameters. */
export interface SubproblemResult {
  lnL: number;
  /** The gradient of `lnL` with respect to the shared parameter values, keyed by block id. */
  valueGradient: SerialisedValues;
  posteriorOuterProduct?: number[];
  siteCount: number;
  substitutionCount: number;
  converged: boolean;
}

/**
 * Maximises one alignment's `objective` from `start`. Each block in `sharedIds` either has no coordinates there, or is a
 * property weight in `fixed`. The result includes the predicted effect of the final step, which is below the tolerance.
 */
export async function maximiseSubproblem(
  objective: LikelihoodObjective,
  start: Float64Array,
  fixed: FixedParameters,
  sharedIds: readonly string[],
  options: { tolerance: number; secants?: readonly Secant[] },
): Promise<{ point: LikelihoodPoint; result: SubproblemResult }> {
  const { likelihood, model, coordinates } = objective;
  const { point, finalStep, converged } = await objective.maximise(start, fixed, options);
  const weightGradient = coordinates.split(finalStep?.residualGradient ?? point.gradient);
  const gradient = { ...point.valueGradient, ...weightGradient };
  const result = {
    lnL: point.lnL + (finalStep?.gain ?? 0),
    valueGradient: Object.fromEntries(sharedIds.map((id) => [id, [...gradient[id]]])),
    posteriorOuterProduct: point.posteriorOuterProduct && [...point.posteriorOuterProduct],
    siteCount: likelihood.siteCount,
    substitutionCount: estimateLengthInformation<Model>(likelihood, model, point).substitutionCount,
    converged,
  };
  return { point, result };
}

const addArrays = (a: number[], b: number[] = []): number[] => a.map((entry, i) => entry + b[i]);

/** Returns the sum of the subproblem results `a` and `b`. */
export function addSubproblemResults(a: SubproblemResult, b: SubproblemResult): SubproblemResult {
  const valueGradient = { ...a.valueGradient };
  for (const id in valueGradient) valueGradient[id] = addArrays(valueGradient[id], b.valueGradient[id]);
  return {
    lnL: a.lnL + b.lnL,
    valueGradient,
    posteriorOuterProduct:
      a.posteriorOuterProduct && addArrays(a.posteriorOuterProduct, b.posteriorOuterProduct),
    siteCount: a.siteCount + b.siteCount,
    substitutionCount: a.substitutionCount + b.substitutionCount,
    converged: a.converged && b.converged,
  };
}

type OuterPoint = LikelihoodPoint & DataSummary & { results: SubproblemResult[] };

/** Maximises the sum of the results of `solveSubproblems` over the blocks of `group`, to `tolerance` in lnL. */
export function maximiseOuterProblem(
  group: ParameterGroup,
  start: BlockValues,
  fixed: FixedParameters,
  solveSubproblems: (values: BlockValues) => Promise<SubproblemResult[]>,
  tolerance: number,
): Promise<Optimum<OuterPoint>> {
  const coordinates = new Coordinates(group.blocks);
  const objective: Objective<OuterPoint> = {
    maxStep: coordinates.maxStep,
    tolerance,
    evaluate: (x) =>
      evaluatePoint(coordinates, x, async (values) => {
        const results = await solveSubproblems(values);
        const { posteriorOuterProduct: product, ...total } = results.reduce(addSubproblemResults);
        const valueGradient = deserialiseValues(total.valueGradient);
        const posteriorOuterProduct = product && Float64Array.from(product);
        return { ...total, valueGradient, posteriorOuterProduct, results };
      }),
    precondition: (point) => ({
      solve: group.createInformationSolver({ ...point, coordinates: coordinates.split(point.x) }, point),
      scale: point.x.map(() => 1),
    }),
    getBoundaryRestarts: (point, bounds) =>
      findBoundaryRestarts(coordinates, point.siteCount, tolerance, point, bounds),
  };
  return maximiseObjective(objective, coordinates.fromValues(start), coordinates.getBounds(fixed));
}

/** The property weights shared under one hypothesis, with their `start` values. Each `curve` must be the identity. */
export interface SharedParameterSet {
  scalars: readonly ScalarParameter[];
  start: Float64Array;
  /** Multiplies by an approximate inverse of the alignments' total Fisher information about `scalars`. */
  solve: LinearSolver;
}

/** A request to solve the subproblems with the shared parameter set `setIndex` fixed at `values`. */
type SubproblemRequest = { setIndex: number; values: FixedParameters };

/** Solves every alignment's subproblem for each of `requests`. The results are indexed by [alignment][request]. */
export type SubproblemSolver = (requests: readonly SubproblemRequest[]) => Promise<SubproblemResult[][]>;

interface SharedOptimum {
  values: FixedParameters;
  /** Each alignment's result at the last evaluated point. `step` is the unevaluated step from that point to `values`. */
  subproblemResults: SubproblemResult[];
  step: Float64Array;
  converged: boolean;
}

/** Solves an outer problem for each of `sets`, to `tolerance` in lnL. Calls of `solver` batch all unfinished sets. */
export function maximiseShared(
  sets: readonly SharedParameterSet[],
  solver: SubproblemSolver,
  tolerance: number,
): Promise<SharedOptimum[]> {
  const queue: (SubproblemRequest & { resolve: (results: Promise<SubproblemResult[]>) => void })[] = [];
  let activeCount = sets.length;
  const flushIfFull = (): void => {
    if (activeCount === 0 || queue.length < activeCount) return;
    const requests = queue.splice(0);
    const results = solver(requests.map(({ setIndex, values }) => ({ setIndex, values })));
    requests.forEach(({ resolve }, r) => resolve(results.then((rows) => rows.map((row) => row[r]))));
  };
  const maximiseSet = async (
    { scalars, start, solve }: SharedParameterSet,
    setIndex: number,
  ): Promise<SharedOptimum> => {
    const toWeights = (x: ArrayLike<number>): FixedParameters =>
      Object.fromEntries(scalars.map(({ id }, i) => [id, x[i]]));
    const enqueueRequest = (values: BlockValues): Promise<SubproblemResult[]> =>
      new Promise((resolve) => {
        queue.push({ setIndex, values: toWeights(scalars.map(({ id }) => values[id][0])), resolve });
        flushIfFull();
      });
    // A boundary restart would cost an iteration over all alignments.
    const blocks = scalars.map(({ getBoundaryRestart: _omitted, transform, ...block }) => {
      return { ...block, transform: transform && { ...transform, maxStep: MAX_WEIGHT_STEP } };
    });
    const group = { blocks, createInformationSolver: (): LinearSolver => solve };
    const initialValues = toBlockValues(toWeights(start));
    const optimum = await maximiseOuterProblem(group, initialValues, {}, enqueueRequest, tolerance);
    const { x, results } = optimum.point;
    const step = optimum.finalStep?.step ?? start.map(() => 0);
    const converged = optimum.converged && results.every((result) => result.converged);
    return { values: toWeights(addScaled(x.slice(), 1, step)), subproblemResults: results, step, converged };
  };
  const finishSet = (): void => {
    activeCount--;
    flushIfFull();
  };
  return Promise.all(sets.map((set, setIndex) => maximiseSet(set, setIndex).finally(finishSet)));
}

interface SavedPoint {
  x: number[];
  lnL: number;
  valueGradient: SerialisedValues;
}

/** A local optimum of an alignment's separate fit, with its L-BFGS history. */
export interface SavedOptimum {
  point: SavedPoint;
  /** Each secant's step s followed by its gradient change y, scaled so that s · y = 1, in units of SECANT_UNIT. */
  secants: number[][];
}

/** The point that a subproblem last reached from each of the alignment's saved optima. */
export type SubproblemState = SavedPoint[];

function savePoint({ x, lnL, valueGradient }: LikelihoodPoint): SavedPoint {
  return { x: Array.from(x), lnL, valueGradient: serialiseValues(valueGradient) };
}

function restoreSecant(entries: readonly number[]): Secant {
  const size = entries.length / 2;
  const [s, y] = [new Float64Array(size), new Float64Array(size)];
  for (let i = 0; i < size; i++) [s[i], y[i]] = [entries[i] * SECANT_UNIT, entries[size + i] * SECANT_UNIT];
  return { s, y, sy: 1 };
}

/** Serialises `fit` with `secants`, and its secondary optima, one of which may be the best once weights are shared. */
export function saveOptima(fit: Fit, secants: readonly Secant[] = fit.secants): SavedOptimum[] {
  return [{ point: fit.point, secants }, ...(fit.secondaryOptima ?? [])].map(({ point, secants }) => ({
    point: savePoint(point),
    secants: secants.map(({ s, y, sy }) =>
      [...s, ...y].map((entry) => Math.round(entry / (SECANT_UNIT * Math.sqrt(sy))) || 0),
    ),
  }));
}

/** Returns the best result with `sharedWeights` fixed, starting from each of `optima`, or from its `previous` point. */
export async function solveSubproblem(
  objective: LikelihoodObjective,
  optima: readonly SavedOptimum[],
  sharedWeights: FixedParameters,
  previous?: SubproblemState,
): Promise<{ result: SubproblemResult; state: SubproblemState }> {
  const fixedParameters = { ...objective.model.spec.fixed, ...sharedWeights };
  const solutions = [];
  for (const [i, optimum] of optima.entries()) {
    const secants = optimum.secants.map(restoreSecant);
    const { x, lnL, valueGradient } = previous?.[i] ?? optimum.point;
    const evaluation = { lnL, valueGradient: deserialiseValues(valueGradient) };
    const point = createPoint(objective.coordinates, new Float64Array(x), evaluation);
    const start = predictStart({ objective, point, secants, fixedParameters }).x;
    const options = { secants, tolerance: SUBPROBLEM_TOLERANCE };
    solutions.push(
      await maximiseSubproblem(objective, start, fixedParameters, Object.keys(sharedWeights), options),
    );
  }
  const { result } = solutions.reduce((best, other) => (other.result.lnL > best.result.lnL ? other : best));
  return { result, state: solutions.map(({ point }) => savePoint(point)) };
}
