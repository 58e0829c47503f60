/** Warm starts for a mixture from the fit of a single-class model, which is tens of times faster to evaluate. */
import { subsamplePatterns } from "../../data/patterns.ts";
import type { Model } from "../../models/model.ts";
import type { BlockValues } from "../../models/parameters.ts";
import {
  computeInverseHessianColumns,
  type Probe,
  toSecants,
} from "../../numeric/inverse-hessian-columns.ts";
import { createInverseHessian, type Secant } from "../../numeric/lbfgs.ts";
import { addScaled, dot } from "../../numeric/vectors.ts";
import { createPoint, type LikelihoodObjective } from "./objective.ts";
import type { Fit, FitStart } from "./optimum.ts";

/** The limit on patterns × mixture classes. Above it, EM uses evenly spaced patterns. */
const MAX_EM_TABLE_SIZE = 2e6;
const EM_ITERATION_COUNT = 60;
/** An initial single-class fit that took fewer evaluations than this is well conditioned. */
const MIN_SLOW_EVALUATION_COUNT = 16;
/** The limit on the cost of the initial model's Hessian, in evaluations of the mixture. */
const MAX_HESSIAN_COST = 2;
const MIN_SAMPLED_PATTERNS = 4000;

/** Converts `values` of the single-class model of `model` to starting values for `model`, which need not be a mixture. */
export function adaptInitialValues({ initialModel }: Model, values: BlockValues): BlockValues {
  if (!initialModel) return values;
  const entries = Object.entries(values).map(([id, block]) => [initialModel.mapBlockId(id), block]);
  return initialModel.adaptValues(Object.fromEntries(entries));
}

/** Returns the values and secants of `initialFit` in the coordinates of `objective`, with `fixed` and EM mixture weights. */
export async function createMixtureStart(
  initialFit: Fit,
  objective: LikelihoodObjective,
  fixed: BlockValues,
): Promise<FitStart> {
  const { coordinates, likelihood, model } = objective;
  const { slices } = initialFit.objective.coordinates;
  const offsets = slices.map(({ id }) => coordinates.indexOf(model.initialModel?.mapBlockId(id) ?? id));
  const expandVector = (vector: Float64Array): Float64Array => {
    const expanded = new Float64Array(coordinates.size);
    slices.forEach(({ offset, end }, i) => expanded.set(vector.subarray(offset, end), offsets[i]));
    return expanded;
  };
  const estimates = Object.fromEntries(slices.map(({ id }) => [id, initialFit.point.values[id]]));
  const values = { ...coordinates.start, ...adaptInitialValues(model, estimates), ...fixed };
  const secants = await likelihood.getOrCompute("secants", model, values, () =>
    computeSecants(initialFit, model.componentCount),
  );
  const mixtureWeights = await fitMixtureWeights(objective, values);
  return {
    x: coordinates.fromValues({ ...values, ...mixtureWeights }),
    secants: secants.map(({ s, y, sy }) => ({ s: expandVector(s), y: expandVector(y), sy })),
    uniqueOptimum: initialFit.uniqueOptimum,
  };
}

/**
 * Returns the L-BFGS secants of an initial fit. If it converged slowly, its branch lengths are correlated, as
 * where taxa lack whole genes. Exact secants from a sample of the sites are then added, if they cost at most
 * MAX_HESSIAN_COST evaluations of a mixture with `componentCount` components.
 */
async function computeSecants(
  { objective, point, secants }: Fit,
  componentCount: number,
): Promise<readonly Secant[]> {
  const { likelihood, model, coordinates, evaluationCount } = objective;
  const patternCount = likelihood.patterns.patternWeights.length;
  const patterns = subsamplePatterns(likelihood.patterns, Math.max(MIN_SAMPLED_PATTERNS, patternCount >> 2));
  const cost =
    (coordinates.size * model.componentCount * patterns.patternWeights.length) /
    (componentCount * patternCount);
  const isSingular = coordinates.slices.some(({ transform }) => transform.isSimplex);
  if (evaluationCount < MIN_SLOW_EVALUATION_COUNT || cost > MAX_HESSIAN_COST || isSingular) return secants;

  const sample = likelihood.withPatterns(patterns);
  const factor = likelihood.siteCount / sample.siteCount;
  const evaluateProbe = async (x: Float64Array): Promise<Probe> => {
    const { gradient } = createPoint(coordinates, x, await sample.evaluate(model, coordinates.toValues(x)));
    return { gradient: gradient.map((derivative) => factor * derivative), outputs: new Float64Array() };
  };
  const preconditioner = objective.precondition(point);
  const origin = { x: point.x, ...(await evaluateProbe(point.x)) };
  const solve = createInverseHessian(secants, preconditioner);
  const { basis } = await computeInverseHessianColumns(evaluateProbe, origin, solve, [...point.x.keys()]);
  // L-BFGS discards its oldest secants first, so the exact secants are last.
  return [...secants.slice(-8), ...toSecants(basis, preconditioner.scale)];
}

/** Returns the mixture weights that EM estimates at `values`. The result is checkpointed. */
export function fitMixtureWeights(
  objective: Pick<LikelihoodObjective, "likelihood" | "model">,
  values: BlockValues,
): Promise<BlockValues> {
  const { likelihood, model } = objective;
  return likelihood.getOrCompute("mixture weights", model, values, () => runEm(objective, values));
}

/** Fits mixture weights by EM from one evaluation: a site's likelihood in a class is proportional to posterior / weight. */
async function runEm(
  { likelihood, model }: Pick<LikelihoodObjective, "likelihood" | "model">,
  values: BlockValues,
): Promise<BlockValues> {
  const { groupWeightsId: id, componentSpecs } = model;
  if (!id) return {};
  let weights = values[id];
  const { patternWeights } = likelihood.patterns;
  const stride = Math.ceil((patternWeights.length * weights.length) / MAX_EM_TABLE_SIZE);
  const rows: { siteCount: number; likelihoods: Float64Array }[] = [];
  await likelihood.forEachPosterior(model, values, (pattern, posterior) => {
    if (pattern % stride !== 0) return;
    const likelihoods = new Float64Array(weights.length);
    componentSpecs.forEach(({ group }, c) => (likelihoods[group] += posterior[c] / weights[group]));
    rows.push({ siteCount: patternWeights[pattern], likelihoods });
  });
  for (let iteration = 0; iteration < EM_ITERATION_COUNT; iteration++) {
    const gradient = new Float64Array(weights.length);
    for (const { siteCount, likelihoods } of rows)
      addScaled(gradient, siteCount / dot(likelihoods, weights), likelihoods);
    const total = dot(gradient, weights);
    weights = weights.map((weight, group) => (weight * gradient[group]) / total);
  }
  return weights.every(Number.isFinite) ? { [id]: weights } : {};
}
