/** Likelihood-ratio tests of shared against separate property weights among proteins. */
import { inverse, Matrix } from "ml-matrix";
import { selectCovariances } from "../../inference/fitting/covariances.ts";
import {
  maximiseShared,
  type SharedParameterSet,
  type SubproblemSolver,
} from "../../inference/fitting/shared-parameters.ts";
import {
  computePooledMean,
  dropMissingEstimates,
  estimateBetweenVariance,
  getWeightEstimates,
} from "../../inference/pooled-estimates.ts";
import type { FixedParameters } from "../../models/parameters.ts";
import { createWeightTerm } from "../../models/terms.ts";
import { sum } from "../../numeric/vectors.ts";
import { isUnbounded, type ProteinSample } from "./protein-sample.ts";
import type { ContrastRecord } from "./result.ts";
import {
  addAdjustedPValues,
  computeScaledTest,
  computeTraceOfSquare,
  type Moments,
  mapWeights,
  NO_MOMENTS,
} from "./test-statistics.ts";

/** The maximum-likelihood fit with some property weights constrained to be equal in all proteins. */
interface SharedFit {
  weights: FixedParameters;
  /** Each protein's 2ΔlnL between its unconstrained fit and this fit. */
  losses: number[];
  converged: boolean;
}

/** Added to the diagonal of each protein's information matrix, to keep the sum invertible if a weight is not estimable. */
const RIDGE = 1e-2;
/**
 * The optimiser stops at this predicted gain in lnL times √(protein count), and a quadratic step estimates the rest,
 * because each iteration refits every protein. The statistic's standard deviation also grows as √(protein count).
 */
const LNL_TOLERANCE = 0.02;
/** A protein with a non-estimable weight adds a degree of freedom only if constraining it gives a larger 2ΔlnL than this. */
const MIN_INFORMATIVE_LOSS = 0.01;

const toColumnVector = (values: FixedParameters, weightIds: readonly string[]): Matrix =>
  Matrix.columnVector(weightIds.map((id) => values[id]));

const sumMatrices = (matrices: Matrix[]): Matrix => matrices.reduce((a, b) => Matrix.add(a, b));

const isEstimable = ({ covariances }: ProteinSample, id: string): boolean => covariances.names.includes(id);

/**
 * Returns one protein's information I about `weightIds`, profiled over its other parameters, and their sandwich
 * covariance S. Both are zero in the rows and columns of weights that it cannot estimate.
 */
function getPrecision(sample: ProteinSample, weightIds: readonly string[]): { I: Matrix; S: Matrix } {
  const estimableIds = weightIds.filter((id) => isEstimable(sample, id));
  const { hessian, sandwich } = selectCovariances(sample.covariances, estimableIds);
  const indexes = weightIds.map((id) => estimableIds.indexOf(id));
  const padMatrix = (rows: number[][]): Matrix =>
    new Matrix(indexes.map((a) => indexes.map((b) => rows[a]?.[b] ?? 0)));
  // A sandwich covariance of k weights from m variable sites is too small by about k/m. The bias is small in one
  // protein, but accumulates over many while sampling error cancels.
  const correction = 1 + sample.covariances.names.length / Math.max(1, sample.variableSiteCount);
  const I = padMatrix(estimableIds.length > 0 ? inverse(hessian).to2DArray() : []);
  return { I, S: padMatrix(sandwich).mul(correction) };
}

/** Returns a fit for each of `hypotheses`, which lists the shared weights; the others stay separate. */
async function fitSharedWeights(
  samples: readonly ProteinSample[],
  hypotheses: readonly (readonly string[])[],
  solver: SubproblemSolver,
): Promise<SharedFit[]> {
  // Information matrices, indexed by [hypothesis][protein].
  const informations = hypotheses.map((weightIds) => {
    const ridge = Matrix.eye(weightIds.length, weightIds.length, RIDGE);
    return samples.map((sample) => getPrecision(sample, weightIds).I.add(ridge));
  });
  const parameterSets = hypotheses.map((weightIds, h): SharedParameterSet => {
    const covariance = inverse(sumMatrices(informations[h]));
    const solveSystem = (b: Matrix): Float64Array => new Float64Array(covariance.mmul(b).to1DArray());
    const terms = samples.map(({ weights }, i) =>
      informations[h][i].mmul(toColumnVector(weights, weightIds)),
    );
    return {
      scalars: weightIds.map(createWeightTerm),
      start: solveSystem(sumMatrices(terms)),
      solve: (b) => solveSystem(Matrix.columnVector(b)),
    };
  });
  const optima = await maximiseShared(parameterSets, solver, LNL_TOLERANCE * Math.sqrt(samples.length));
  return optima.map(({ values, subproblemResults, step, converged }, h) => {
    const delta = Matrix.columnVector(step);
    const losses = subproblemResults.map(({ lnL, valueGradient }, i) => {
      const gradient = Matrix.columnVector(hypotheses[h].map((id) => valueGradient[id][0]));
      const predictedGain = delta.dot(gradient) - delta.dot(informations[h][i].mmul(delta)) / 2;
      return Math.max(0, 2 * (samples[i].lnL - lnL - predictedGain));
    });
    return { weights: values, losses, converged };
  });
}

/**
 * Returns the null moments of the statistic and of each protein's term in it, over the `sharedIds` that two or more
 * proteins can estimate. They are traces in T = ΣI and B = ΣISI, for information I and sandwich covariance S.
 */
function computeNullMoments(
  samples: readonly ProteinSample[],
  sharedIds: readonly string[],
): { total: Moments; byProtein: Moments[] } {
  const countProteins = (id: string): number => samples.filter((sample) => isEstimable(sample, id)).length;
  const weightIds = sharedIds.filter((id) => countProteins(id) > 1);
  if (weightIds.length === 0) return { total: NO_MOMENTS, byProtein: samples.map(() => NO_MOMENTS) };

  const proteins = samples.map((sample) => {
    const { I, S } = getPrecision(sample, weightIds);
    return { I, S, IS: I.mmul(S), ISI: I.mmul(S).mmul(I) };
  });
  const inverseT = inverse(sumMatrices(proteins.map(({ I }) => I)));
  const inverseTB = inverseT.mmul(sumMatrices(proteins.map(({ ISI }) => ISI)));
  const sharedCovariance = inverseTB.mmul(inverseT);
  const byProtein = proteins.map(({ I, S, IS }, i): Moments => {
    // The information matrix I times the covariance of (the protein's weights − the shared weights).
    const crossTerm = inverseT.mmul(IS);
    const product = I.mmul(S.clone().sub(crossTerm).sub(crossTerm.transpose()).add(sharedCovariance));
    const count = weightIds.filter((id) => isEstimable(samples[i], id)).length;
    return { count, eigenvalueSum: product.trace(), squaredEigenvalueSum: computeTraceOfSquare(product) };
  });
  const squaredTerms = proteins.map(
    ({ IS, ISI }) => computeTraceOfSquare(IS) - 2 * inverseT.mmul(IS).mmul(ISI).trace(),
  );
  const count = sum(weightIds.map((id) => countProteins(id) - 1));
  const eigenvalueSum = sum(byProtein.map((moments) => moments.eigenvalueSum));
  const squaredEigenvalueSum = sum(squaredTerms) + computeTraceOfSquare(inverseTB);
  return { total: { count, eigenvalueSum, squaredEigenvalueSum }, byProtein };
}

/** Returns the heterogeneity tests and each protein's term. `jointFit` constrains all `weightIds`; `singleFits`, one each. */
export function testProteins(
  samples: readonly ProteinSample[],
  weightIds: readonly string[],
  jointFit: SharedFit,
  singleFits: readonly SharedFit[],
): Pick<ContrastRecord, "proteinTests" | "departures"> {
  // Indexed by [protein][weight]: 1 if the protein is informative about the weight, and otherwise 0.
  const indicators = samples.map((sample, i) =>
    weightIds.map((id, k) =>
      Number(isEstimable(sample, id) || singleFits[k].losses[i] > MIN_INFORMATIVE_LOSS),
    ),
  );
  const dfs = weightIds.map((_, k) => Math.max(0, sum(indicators.map((row) => row[k])) - 1));
  const { total, byProtein } = computeNullMoments(samples, weightIds);
  const jointTest = computeScaledTest("all", sum(jointFit.losses), sum(dfs), total);
  const singleTests = weightIds.map((id, k) =>
    computeScaledTest(id, sum(singleFits[k].losses), dfs[k], computeNullMoments(samples, [id]).total),
  );

  const estimates = weightIds.map((id) => (isUnbounded(samples, id) ? [] : getWeightEstimates(samples, id)));
  const departures = samples.map(({ name }, i) => {
    const z = weightIds.flatMap((id, k) => {
      const estimate = estimates[k][i];
      return estimate ? [[id, (estimate.value - jointFit.weights[id]) / Math.sqrt(estimate.variance)]] : [];
    });
    const { statistic, p } = computeScaledTest("all", jointFit.losses[i], sum(indicators[i]), byProtein[i]);
    return { dataset: name, statistic, p, z: Object.fromEntries(z) };
  });
  departures.sort((a, b) => a.p - b.p || b.statistic - a.statistic);
  return { proteinTests: addAdjustedPValues([jointTest, ...singleTests]), departures };
}

/** Tests whether `samples` differ in `weightIds`, and estimates each weight's mean and variance among them. */
export async function compareProteins(
  samples: readonly ProteinSample[],
  weightIds: readonly string[],
  solver: SubproblemSolver,
): Promise<Omit<ContrastRecord, "model">> {
  const hypotheses = weightIds.length > 1 ? [weightIds, ...weightIds.map((id) => [id])] : [weightIds];
  const fits = samples.length > 1 ? await fitSharedWeights(samples, hypotheses, solver) : [];
  const jointFit = fits.at(0);
  const pooled = mapWeights(weightIds, (id) => {
    const estimates = dropMissingEstimates(getWeightEstimates(samples, id));
    const tau2 = estimateBetweenVariance([estimates]);
    const standardDeviation = estimates.length > 1 ? Math.sqrt(tau2) : null;
    const shared = jointFit && !isUnbounded(samples, id) ? jointFit.weights[id] : null;
    return { shared, ...computePooledMean(estimates, tau2), standardDeviation };
  });
  const separate = sum(samples.map(({ lnL }) => lnL));
  const lnL = { separate, shared: separate - sum(jointFit?.losses ?? []) / 2 };
  const summary = { lnL, converged: fits.every(({ converged }) => converged), pooled };
  if (jointFit)
    return { ...summary, ...testProteins(samples, weightIds, jointFit, fits.slice(-weightIds.length)) };
  const proteinTests = ["all", ...weightIds].map((id) => computeScaledTest(id, 0, 0, NO_MOMENTS));
  return { ...summary, proteinTests, departures: [] };
}
