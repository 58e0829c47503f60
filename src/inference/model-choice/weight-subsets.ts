/** Predicts the lnL of every subset of a model's property weights from one point, by a quadratic model of lnL. */
import { createInverseHessian } from "../../numeric/lbfgs.ts";
import { createCholeskySolver } from "../../numeric/linear-algebra.ts";
import { createUnitVector, dot } from "../../numeric/vectors.ts";
import { listSubModels } from "../fitting/model-sets.ts";
import { type Fit, predictStart } from "../fitting/optimum.ts";

/**
 * Returns each valid subset of the weights of `fit.objective`, with the predicted change in lnL from `fit.point` to its
 * optimum. With the unconstrained optimum w of the omitted weights and their block C of the inverse Hessian, omitting
 * them costs wᵀ C⁻¹ w / 2. This is the Wald statistic for a weight that `fit` estimates, and the score statistic otherwise.
 */
export function predictWeightSubsets(fit: Fit): { weights: string[]; deltaLnL: number }[] {
  const { objective, point, secants } = fit;
  const { weights: weightIds } = objective.model.spec;
  const { x: optimum } = predictStart({ ...fit, fixedParameters: {} });
  const unconstrainedGain = (dot(optimum, point.gradient) - dot(point.x, point.gradient)) / 2;
  const solve = createInverseHessian(secants, objective.precondition(point));
  const indexes = weightIds.map((id) => objective.coordinates.indexOf(id));
  const columns = indexes.map((index) => solve(createUnitVector(optimum.length, index)));
  return listSubModels(weightIds).map((weights) => {
    const omitted = [...weightIds.keys()].filter((i) => !weights.includes(weightIds[i]));
    if (omitted.length === 0) return { weights, deltaLnL: unconstrainedGain };
    const estimates = Float64Array.from(omitted, (i) => optimum[indexes[i]]);
    const covariance = Float64Array.from(omitted.flatMap((i) => omitted.map((j) => columns[i][indexes[j]])));
    const loss = dot(estimates, createCholeskySolver(covariance, omitted.length)(estimates)) / 2;
    return { weights, deltaLnL: unconstrainedGain - loss };
  });
}
