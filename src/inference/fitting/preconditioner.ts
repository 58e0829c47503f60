/** An approximate negative Hessian of lnL: the Fisher information of the model's parameters and of the branch lengths. */
import type { Evaluation, Evaluator } from "../../engine/likelihood.ts";
import type { OptimisableModel } from "../../models/model.ts";
import type { BlockValues } from "../../models/parameters.ts";
import type { Preconditioner } from "../../numeric/lbfgs.ts";
import type { LinearSolver } from "../../numeric/linear-algebra.ts";
import type { Coordinates } from "./coordinates.ts";

/** The model's Fisher information is expensive to compute, so it is reused until lnL has changed by this much. */
const MAX_CACHED_LNL_CHANGE = 3;

/**
 * Returns the curvature of lnL in each √length, and the expected number of observable substitutions. A branch's count is
 * taken as Poisson with mean effectiveSiteCount × (length + homoplasy), where homoplasy is from parallel substitutions
 * on two adjacent branches. A Newton step with the curvature reaches that model's optimum. The constants are empirical.
 */
export function estimateLengthInformation<Model extends OptimisableModel>(
  likelihood: Evaluator<Model>,
  model: Model,
  { values, valueGradient }: { values: BlockValues; valueGradient: BlockValues },
): { curvatures: Float64Array; substitutionCount: number; rateVariance: number } {
  const rateVariance = model.rates.getVariance(values);
  const { parent, tips } = likelihood.tree;
  const siteCounts = likelihood.getBranchSiteCounts(model);
  const { lengths } = values;
  const getAdjacentProduct = createAdjacentProduct(parent, lengths);
  const meanSquaredRate = 1 + rateVariance;
  const curvatures = new Float64Array(lengths.length);
  let substitutionCount = 0;
  for (let b = 0; b < lengths.length; b++) {
    const length = lengths[b];
    const derivative = valueGradient.lengths[b];
    const adjacentProduct = getAdjacentProduct(b, length) + getAdjacentProduct(parent[b], length);
    const apparentLength = length + 0.2 * meanSquaredRate * adjacentProduct;
    const effectiveSiteCount =
      1 + ((b < tips.length ? 0.7 : 0.6) * siteCounts[b]) / (1 + length * meanSquaredRate);
    const optimum = Math.max(0, length + (apparentLength * derivative) / effectiveSiteCount);
    const curvature =
      optimum > 0
        ? (2 * effectiveSiteCount * (length + Math.sqrt(length * optimum))) / apparentLength
        : -2 * derivative;
    curvatures[b] = Math.max(curvature, Math.abs(derivative), 0.3 * effectiveSiteCount);
    substitutionCount += effectiveSiteCount * length;
  }
  return { curvatures, substitutionCount, rateVariance };
}

/** Returns a function of a node and the length of one of its branches: the mean product of two of its other lengths. */
function createAdjacentProduct(
  parent: Int32Array,
  lengths: Float64Array,
): (node: number, length: number) => number {
  const sums = new Float64Array(lengths.length + 1);
  const squares = new Float64Array(lengths.length + 1);
  const degrees = new Int32Array(lengths.length + 1);
  const addBranch = (node: number, length: number): void => {
    sums[node] += length;
    squares[node] += length * length;
    degrees[node]++;
  };
  for (let b = 0; b < lengths.length; b++) {
    addBranch(b, lengths[b]);
    addBranch(parent[b], lengths[b]);
  }
  return (node, length) => {
    const count = degrees[node] - 1;
    if (count < 2) return 0;
    const crossTerms = (sums[node] - length) ** 2 - (squares[node] - length * length);
    return Math.max(0, crossTerms) / (count * (count - 1));
  };
}

/** Returns a function from a point to its preconditioner. It has a cache, so each optimisation needs its own. */
export function createPreconditionerFactory<Model extends OptimisableModel>(
  likelihood: Evaluator<Model>,
  model: Model,
  coordinates: Coordinates,
): (point: Evaluation & { x: Float64Array; values: BlockValues }) => Preconditioner {
  const { siteCount } = likelihood;
  const offset = coordinates.indexOf("lengths");
  const dependsOnGradient = model.blocks.some((block) => block.hasGradientDependentInformation);
  let cached: { lnL: number; solve: LinearSolver } = { lnL: Infinity, solve: (b) => b.slice() };
  return (point) => {
    const { x, values, lnL, valueGradient, posteriorOuterProduct } = point;
    const { curvatures, substitutionCount, rateVariance } = estimateLengthInformation(
      likelihood,
      model,
      point,
    );
    if (posteriorOuterProduct || dependsOnGradient || Math.abs(lnL - cached.lnL) > MAX_CACHED_LNL_CHANGE) {
      const summary = { siteCount, substitutionCount, posteriorOuterProduct };
      const parameters = { values, coordinates: coordinates.split(x), valueGradient };
      cached = { lnL, solve: model.createInformationSolver(parameters, summary) };
    }
    const solveModel = cached.solve;
    // The uncertainty of the mean site rate adds a common scale factor to all lengths.
    const scaleVariance = rateVariance / (4 * siteCount);
    const solve: LinearSolver = (b) => {
      const step = solveModel(b);
      let scaleStep = 0;
      for (let i = offset; i < b.length; i++) scaleStep += scaleVariance * x[i] * b[i];
      for (let i = offset; i < b.length; i++) step[i] = b[i] / curvatures[i - offset] + scaleStep * x[i];
      return step;
    };
    const scale = new Float64Array(x.length).fill(1);
    scale.set(curvatures.map(Math.sqrt), offset);
    return { solve, scale };
  };
}
