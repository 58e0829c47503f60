/**
 * Covariances of the estimates. Real sites have amino acid preferences that the models ignore, so the inverse Hessian H⁻¹
 * understates the errors. The reported ones are from the sandwich estimator, with sites as the independent units.
 */
import {
  computeInverseHessianColumns,
  type Probe,
  toSecants,
} from "../../numeric/inverse-hessian-columns.ts";
import { computeConstrainedStep, createInverseHessian, type Secant } from "../../numeric/lbfgs.ts";
import { addScaled, dot, findMaxIndex, multiplyBy } from "../../numeric/vectors.ts";
import { createPoint } from "./objective.ts";
import { getParametersAtBound, type LikelihoodOptimum } from "./optimum.ts";

/** Covariances of the exponents φ: the property weights, −ln κ and −ln ω. All other free parameters are profiled out. */
export interface Covariances {
  /** The ids of the free log-linear terms that are not at a bound. */
  names: string[];
  /** The inverse of the observed information matrix. */
  hessian: number[][];
  sandwich: number[][];
}

export interface FitCovariances extends Covariances {
  /** Each term's column of the inverse Hessian, in the optimiser's coordinates. */
  columns: Float64Array[];
  /** Each site pattern's approximate jackknife effect (inverse Hessian × score) on each term's value, by term id. */
  influences: Record<string, Float64Array>;
  /** The exact Hessian-vector products that were computed, as an L-BFGS history. */
  secants: readonly Secant[];
}

/** Returns the ids of the scalar parameters of `fit` that are fixed or at a bound. */
export function getInactiveParameters(fit: LikelihoodOptimum): string[] {
  return [...Object.keys(fit.fixedParameters), ...getParametersAtBound(fit)];
}

/** Returns, for each coordinate in `indexes`, its column of the inverse Hessian and each site pattern's influence. */
async function computeInfluences(
  fit: LikelihoodOptimum,
  indexes: readonly number[],
): Promise<Pick<FitCovariances, "columns" | "secants"> & { influences: Float64Array[] }> {
  const { objective, point } = fit;
  const { coordinates, likelihood, model } = objective;
  const zeroSteps = new Map(getInactiveParameters(fit).map((id) => [coordinates.indexOf(id), 0]));
  // lnL is invariant to a simplex's scale, so the Hessian is singular unless one coordinate is fixed.
  for (const { id, transform, offset } of coordinates.slices)
    if (transform.isSimplex) zeroSteps.set(offset + findMaxIndex(point.values[id]), 0);
  const preconditioner = objective.precondition(point);
  const solve = createInverseHessian(fit.secants, preconditioner);
  const solveConstrained = (b: Float64Array): Float64Array =>
    computeConstrainedStep(solve, b, zeroSteps).step;
  const evaluateProbe = async (x: Float64Array): Promise<Probe> => {
    const evaluation = await likelihood.evaluate(model, coordinates.toValues(x), ["patternLnL"]);
    return { gradient: createPoint(coordinates, x, evaluation).gradient, outputs: evaluation.patternLnL };
  };
  const origin = { ...point, outputs: await likelihood.computePatternLnL(model, point.values) };
  const result = await computeInverseHessianColumns(evaluateProbe, origin, solveConstrained, indexes);
  // A site's influence is the derivative of its lnL along the parameter's inverse-Hessian column.
  const { columns, outputDerivatives: influences, basis } = result;
  return { columns, influences, secants: toSecants(basis, preconditioner.scale) };
}

/** Returns sandwich standard errors of the entries `indexes` of the simplex block `id`. Each costs about one evaluation. */
export async function computeProportionErrors(
  fit: LikelihoodOptimum,
  id: string,
  indexes: readonly number[],
): Promise<number[]> {
  const { coordinates, likelihood } = fit.objective;
  const { patternWeights } = likelihood.patterns;
  const squareRoots = coordinates.split(fit.point.x)[id];
  const coordinateIndexes = indexes.map((i) => coordinates.indexOf(id) + i);
  // A proportion is u² / Σu² for coordinates u, so its influence has terms for u² and for the sum.
  const squareTerms = (await computeInfluences(fit, coordinateIndexes)).influences.map((influence, c) =>
    influence.map((change) => (2 * squareRoots[indexes[c]] * change) / dot(squareRoots, squareRoots)),
  );
  const sumTerm = new Float64Array(patternWeights.length);
  for (const term of squareTerms) addScaled(sumTerm, 1, term);
  return squareTerms.map((term, c) => {
    const influence = addScaled(term, -fit.point.values[id][indexes[c]], sumTerm);
    return Math.sqrt(dot(patternWeights, multiplyBy(influence.slice(), influence)));
  });
}

/** Returns the inverse-Hessian and sandwich covariances of the log-linear terms of `fit` that are free. */
export async function computeCovariances(fit: LikelihoodOptimum): Promise<FitCovariances> {
  const { coordinates, likelihood, model } = fit.objective;
  const inactiveIds = getInactiveParameters(fit);
  const terms = model.terms.filter(({ id }) => !inactiveIds.includes(id));
  const names = terms.map(({ id }) => id);
  if (names.length === 0)
    return { names, hessian: [], sandwich: [], columns: [], influences: {}, secants: fit.secants };

  const indexes = names.map((name) => coordinates.indexOf(name));
  const { columns, influences, secants } = await computeInfluences(fit, indexes);
  const weighted = influences.map((row) => multiplyBy(row.slice(), likelihood.patterns.patternWeights));
  // The derivatives of each term's value, and of its exponent, with respect to its coordinate.
  const valueDerivatives = terms.map(({ curve }, c) => curve.getDerivative(fit.point.x[indexes[c]]));
  const jacobian = terms.map(
    ({ id, exponent }, c) =>
      valueDerivatives[c] / exponent.getDerivative(exponent.toCoordinate(fit.point.values[id][0])),
  );
  const buildSymmetric = (getEntry: (a: number, b: number) => number): number[][] =>
    jacobian.map((da, a) => jacobian.map((db, b) => ((getEntry(a, b) + getEntry(b, a)) / 2) * (da * db)));
  return {
    names,
    hessian: buildSymmetric((a, b) => columns[a][indexes[b]]),
    sandwich: buildSymmetric((a, b) => dot(weighted[a], influences[b])),
    columns,
    influences: Object.fromEntries(
      names.map((id, c) => [id, influences[c].map((u) => u * valueDerivatives[c])]),
    ),
    secants,
  };
}

/** Returns the rows and columns of `covariances` for the terms in `names`. */
export function selectCovariances(covariances: Covariances, names: string[]): Covariances {
  const { hessian, sandwich } = covariances;
  const indexes = names.map((name) => covariances.names.indexOf(name));
  const selectEntries = (rows: number[][]): number[][] => indexes.map((a) => indexes.map((b) => rows[a][b]));
  return { names, hessian: selectEntries(hessian), sandwich: selectEntries(sandwich) };
}
