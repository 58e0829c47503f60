/** Profile mixtures, whose classes have the same exchangeabilities and different amino acid frequencies. */

import type { ProfileSet } from "../data/empirical-matrix.ts";
import { PROFILE_SETS } from "../data/mixtures.generated.ts";
import { createCholeskySolver, type LinearSolver } from "../numeric/linear-algebra.ts";
import { concatenateVectors, dot, normaliseBySum } from "../numeric/vectors.ts";
import type {
  BlockValues,
  DataSummary,
  ParameterBlock,
  ParameterGroup,
  ParameterPoint,
} from "./parameters.ts";
import type { ModelDefinitions, ModelSpec } from "./spec.ts";
import { MIN_PROPORTION, SIMPLEX, toPositiveProportions } from "./transforms.ts";

export const BUILT_IN_PROFILES: readonly string[] = Object.keys(PROFILE_SETS);

/** The initial mixture weight of the class that +F or +FO adds. */
const EXTRA_CLASS_WEIGHT = 0.2;

interface ProfileGroup extends ParameterGroup {
  /** The frequencies of each mixture class. A last entry of undefined means the model's `frequencies` block. */
  frequencies: (Float64Array | undefined)[];
}

/** Returns the built-in or user-defined profile set called `name`. */
export function getProfileSet(
  { name, isCustom }: NonNullable<ModelSpec["profiles"]>,
  { customProfiles = {} }: ModelDefinitions,
): ProfileSet {
  return isCustom ? customProfiles[name] : JSON.parse(PROFILE_SETS[name]);
}

/** Returns `profiles` as the rows of one table of positive proportions. */
export function toProfileTable(profiles: ProfileSet["profiles"]): Float64Array {
  return concatenateVectors(profiles.map((row) => toPositiveProportions(Float64Array.from(row))));
}

/** Returns the profiles of `spec`, with the parameter block of their mixture weights. No profiles give one class. */
export function createProfileGroup(spec: ModelSpec, definitions: ModelDefinitions): ProfileGroup {
  if (!spec.profiles) return { blocks: [], frequencies: [undefined], createInformationSolver };
  const { profiles, shares = profiles.map(() => 1) } = getProfileSet(spec.profiles, definitions);
  const frequencies: ProfileGroup["frequencies"] = profiles.map((row) =>
    toPositiveProportions(Float64Array.from(row)),
  );
  let start = normaliseBySum(Float64Array.from(shares));
  if (spec.frequencies !== "own") {
    start = Float64Array.of(...start.map((weight) => weight * (1 - EXTRA_CLASS_WEIGHT)), EXTRA_CLASS_WEIGHT);
    frequencies.push(undefined);
  }
  const block: ParameterBlock = spec.profiles.estimatesShares
    ? { id: "shares", start, parameterCount: start.length - 1, transform: SIMPLEX }
    : { id: "shares", start, parameterCount: 0 };
  return { blocks: [block], frequencies, createInformationSolver };
}

/**
 * For mixture weights w = u² and site posteriors z, the negative Hessian is 4 Σ z zᵀ / (u uᵀ) + 2 diag(siteCount −
 * ∂lnL/∂w), apart from a term that cancels it along u, where lnL is flat. The diagonal zeroes a weight in one step.
 */
function createInformationSolver(point: ParameterPoint, data: DataSummary): LinearSolver {
  const { siteCount, posteriorOuterProduct } = data;
  const u = point.coordinates.shares;
  const size = u.length;
  const squaredNorm = dot(u, u);
  const inverses = u.map((root) => root / (root * root + MIN_PROPORTION));
  const matrix = new Float64Array(size * size);
  for (let c = 0; c < size; c++) {
    for (let d = 0; d <= c; d++)
      matrix[c * size + d] = 4 * (posteriorOuterProduct?.[c * size + d] ?? 0) * inverses[c] * inverses[d];
    const residual = Math.abs(siteCount - (point.valueGradient?.shares[c] ?? 0));
    matrix[c * size + c] += (2 * residual) / squaredNorm + 0.1 * Math.sqrt(siteCount);
  }
  return createCholeskySolver(matrix, size);
}

/** Adapts a single-class model's `values` to a profile mixture, which infers longer branches and a lower gamma shape. */
export function adaptToProfileMixture(values: BlockValues): BlockValues {
  const lengths = values.lengths.map((length) => 1.25 * length);
  return { ...values, lengths, ...(values.alpha && { alpha: values.alpha.map((alpha) => 0.8 * alpha) }) };
}
