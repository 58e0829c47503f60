/** GTR20, in which all 190 exchangeabilities are free. They form a simplex, because the rate matrix is normalised. */
import { AMINO_ACID_PAIRS, getPairIndex, PAIR_COUNT } from "../data/empirical-matrix.ts";
import { EMPIRICAL_MATRICES } from "../data/matrices.generated.ts";
import { createCholeskySolver, type LinearSolver } from "../numeric/linear-algebra.ts";
import { dot } from "../numeric/vectors.ts";
import { EXCHANGEABILITIES, type ExchangeabilityModel } from "./exchangeabilities.ts";
import { EXCHANGE_INFORMATION_FACTOR, getLogDerivatives } from "./fisher-information.ts";
import type { BlockValues, DataSummary, ParameterBlock, ParameterPoint } from "./parameters.ts";
import { SIMPLEX, toPositiveProportions } from "./transforms.ts";

/** The approximate rate of two successive substitutions that appear as a direct one, relative to their rates' product. */
const INDIRECT_PATH_FACTOR = 0.1;
/** The number of rare amino acids that get a restart, and the number of exchangeabilities that a restart preserves. */
const RARE_RESIDUE_COUNT = 3;
const RETAINED_PAIR_COUNT = 2;

/** Returns the parameter block of free exchangeabilities, initialised from LG. Excluded pairs stay at zero. */
export function createExchangeabilityBlock({ first, second }: ExchangeabilityModel): ParameterBlock {
  const start = new Float64Array(PAIR_COUNT);
  const pairIndices = first.map((i, pair) => getPairIndex(i, second[pair]));
  for (const index of pairIndices) start[index] = EMPIRICAL_MATRICES.LG.exchangeabilities[index];
  return {
    id: EXCHANGEABILITIES,
    parameterCount: PAIR_COUNT - 1,
    start: toPositiveProportions(start),
    transform: SIMPLEX,
    hasGradientDependentInformation: true,
  };
}

/**
 * Returns the information solver for any free frequencies, then the exchangeabilities. `frequencies` are the means over
 * the mixture classes.
 *
 * With Q_ij = s_ij √(π_j/π_i), s and π are orthogonal. Each pair is then an independent Poisson count, the frequencies
 * form a separate 20 × 20 block, and δ ln r_ij = δ ln s_ij − (δ ln π_i + δ ln π_j) / 2 transforms back to r.
 */
export function createFreeExchangeSolver(
  frequencies: Float64Array,
  { values, coordinates, valueGradient }: ParameterPoint,
  data: DataSummary,
): LinearSolver {
  const effectiveCount = EXCHANGE_INFORMATION_FACTOR * data.substitutionCount;
  const [r, u] = [values[EXCHANGEABILITIES], coordinates[EXCHANGEABILITIES]];
  const roots = coordinates.frequencies;
  const products = Float64Array.from(AMINO_ACID_PAIRS, ([i, j]) => frequencies[i] * frequencies[j]);
  const meanRate = dot(products, r);
  const squaredNorm = dot(u, u);

  const curvatures = Float64Array.from(AMINO_ACID_PAIRS, ([i, j], pair) => {
    let indirectRate = 0;
    for (let k = 0; k < 20; k++)
      if (k !== i && k !== j) indirectRate += frequencies[k] * r[getPairIndex(i, k)] * r[getPairIndex(k, j)];
    const exposure = (effectiveCount * products[pair]) / meanRate;
    const directFraction = r[pair] / (r[pair] + (INDIRECT_PATH_FACTOR * indirectRate) / (2 * meanRate));
    // The exact curvature at coordinate zero, so that one step reaches an optimum at zero.
    const boundaryTerm = -2 * (valueGradient?.[EXCHANGEABILITIES][pair] ?? 0);
    const curvature = 4 * exposure * directFraction + Math.max(0, boundaryTerm);
    return (Math.max(curvature, 0.2 * exposure, Math.abs(boundaryTerm)) + 1) / squaredNorm;
  });
  if (!roots?.length) return (b) => curvatures.map((curvature, pair) => b[pair] / curvature);

  const dLogPi = getLogDerivatives(roots);
  const information = new Float64Array(400);
  AMINO_ACID_PAIRS.forEach(([i, j], pair) => {
    const quarterCount = (effectiveCount * products[pair] * r[pair]) / (4 * meanRate);
    information[21 * i] += quarterCount * dLogPi[i] ** 2;
    information[21 * j] += quarterCount * dLogPi[j] ** 2;
    information[20 * i + j] -= quarterCount * dLogPi[i] * dLogPi[j];
  });
  for (let i = 0; i < 20; i++) information[21 * i] += (4 * data.siteCount) / dot(roots, roots);
  const solveFrequencies = createCholeskySolver(information, 20);
  return (b) => {
    const reduced = b.slice(0, 20);
    AMINO_ACID_PAIRS.forEach((residues, pair) => {
      for (const i of residues) reduced[i] -= (u[pair] * dLogPi[i] * b[20 + pair]) / 4;
    });
    const x = new Float64Array(20 + PAIR_COUNT);
    x.set(solveFrequencies(reduced));
    AMINO_ACID_PAIRS.forEach(([i, j], pair) => {
      x[20 + pair] = b[20 + pair] / curvatures[pair] - (u[pair] * (dLogPi[i] * x[i] + dLogPi[j] * x[j])) / 4;
    });
    return x;
  };
}

/**
 * Returns restarts that each shrink all but the largest exchangeabilities of one rare amino acid. Its few substitutions
 * can be explained as direct or as passing through an intermediate, and each explanation can be a local optimum.
 */
export function getExchangeabilityRestarts({
  [EXCHANGEABILITIES]: r,
  frequencies,
}: BlockValues): BlockValues[] {
  const present = [...frequencies.keys()].filter((i) => frequencies[i] > 1e-6);
  const rarest = present.toSorted((a, b) => frequencies[a] - frequencies[b]).slice(0, RARE_RESIDUE_COUNT);
  return rarest.map((i) => {
    const pairs = present.filter((j) => j !== i).map((j) => getPairIndex(i, j));
    const minorPairs = pairs.sort((a, b) => r[b] - r[a]).slice(RETAINED_PAIR_COUNT);
    return { [EXCHANGEABILITIES]: r.map((rate, pair) => (minorPairs.includes(pair) ? 1e-3 * rate : rate)) };
  });
}
