/** Candidate properties for an additional weight. All are screened by score statistics, and a shortlist is refitted. */
import {
  BRAUN_PROPERTIES,
  BUILT_IN_PROPERTIES,
  type NamedProperty,
  type Property,
} from "../../data/amino-acids.ts";
import { PAIR_COUNT } from "../../data/empirical-matrix.ts";
import { InputError } from "../../input-error.ts";
import {
  formatModelName,
  getAvailableWeightIds,
  getFreeWeightIds,
  type ModelDefinitions,
  type ModelSpec,
  withWeights,
} from "../../models/spec.ts";
import { getPairDistances } from "../../models/substitution-counts.ts";
import type { Random } from "../../numeric/random.ts";
import { createLeastSquaresSolver } from "../../numeric/regression.ts";
import {
  addScaled,
  computeMedian,
  dot,
  multiplyBy,
  normaliseByNorm,
  subtractVectors,
  sum,
} from "../../numeric/vectors.ts";
import { getWeightName } from "../../report/model-descriptions.ts";
import type { PairScores } from "./residuals.ts";
import { type CandidateRecord, SIGN_FLIP_COUNT } from "./result.ts";

/** A property weight to add to the model. `values`, if present, define the property with the id `letter`. */
export interface Candidate extends Omit<NamedProperty, "values"> {
  letter: string;
  values?: Property;
}

interface ScreenedCandidate extends Candidate {
  /** The pair distances' residuals on the model's distances, times √(expected count), as a unit vector. */
  direction: Float64Array;
  /** The derivative of each sampling unit's lnL with respect to the candidate's weight, normalised to a unit vector. */
  unitScores: Float64Array;
  /** The gain in lnL under a quadratic approximation. */
  predictedGain: number;
}

/** A candidate's ΔlnL and weight in one gene. */
export type CandidateFit = { gain: number; weight: number };

/** The number of top-ranked candidates to refit. Predicted gains underestimate ΔlnL unevenly, so the ranking is inexact. */
const TOP_CANDIDATE_COUNT = 12;
/** The number of clusters of near-duplicates whose best candidate is added to the shortlist. */
const TOP_CLUSTER_COUNT = 6;
/** The absolute correlation of two candidates' `direction` vectors above which they are near-duplicates. */
const DUPLICATE_CORRELATION = 0.8;
/** A candidate is collinear with the model's weights if they leave less than this proportion of its sum of squares. */
const MIN_RESIDUAL_PROPORTION = 1e-4;

/** Descriptions of the built-in properties whose names are not descriptive. */
const DESCRIPTIONS: Readonly<Record<string, string>> = {
  width: "The side chain's minimum width, which distinguishes only G and the β-branched I, V and T",
};

/** Returns `properties` as candidates. The default is the built-in properties, and Braun's weights that `spec` lacks. */
export function listCandidates(
  spec: ModelSpec,
  definitions: ModelDefinitions,
  properties?: readonly NamedProperty[],
): Candidate[] {
  const usedIds = getAvailableWeightIds(definitions);
  const letter = Array.from("HBDEFJKLMNOQRSUWXYZI").find((id) => !usedIds.includes(id));
  if (!letter)
    throw new InputError("model", "Every letter has a weight already.", "Define fewer properties.");
  if (properties) return properties.map((property) => ({ ...property, letter }));
  const missingIds = getAvailableWeightIds({}).filter((id) => !spec.weights.includes(id));
  const otherProperties = Object.entries(BUILT_IN_PROPERTIES).filter(
    ([, values]) => !Object.values(BRAUN_PROPERTIES).includes(values),
  );
  return [
    ...missingIds.map((id) => ({ name: getWeightName(id, {}), letter: id })),
    ...otherProperties.map(([name, values]) => ({ name, description: DESCRIPTIONS[name], letter, values })),
  ];
}

/** Returns the `candidates` that are not collinear with the free weights of `spec`, in descending order of predicted gain. */
export function screenCandidates(
  candidates: readonly Candidate[],
  spec: ModelSpec,
  definitions: ModelDefinitions,
  { observed, expected, units }: PairScores,
): ScreenedCandidate[] {
  const modelDistances = getFreeWeightIds(spec).map((id) => getPairDistances(id, definitions));
  const predictors = [new Float64Array(PAIR_COUNT).fill(1), ...modelDistances];
  const solveRegression = createLeastSquaresSolver(predictors, expected);
  const rootCounts = expected.map(Math.sqrt);
  const excess = subtractVectors(observed, expected);
  const screened = candidates.flatMap((candidate) => {
    const { letter, values } = candidate;
    const distances = getPairDistances(letter, values ? { properties: { [letter]: values } } : definitions);
    const weightedDistances = multiplyBy(distances.slice(), expected);
    const netDistances = distances.slice();
    solveRegression(weightedDistances).forEach((slope, k) => addScaled(netDistances, -slope, predictors[k]));
    const direction = multiplyBy(netDistances.slice(), rootCounts);
    const information = dot(direction, direction);
    if (!(information > MIN_RESIDUAL_PROPORTION * dot(weightedDistances, distances))) return [];
    const unitScores = normaliseByNorm(Float64Array.from(units, ({ scores }) => dot(scores, netDistances)));
    const predictedGain = dot(excess, netDistances) ** 2 / (2 * information);
    return { ...candidate, direction: normaliseByNorm(direction), unitScores, predictedGain };
  });
  return screened.sort((a, b) => b.predictedGain - a.predictedGain);
}

const findDuplicate = (
  candidate: ScreenedCandidate,
  others: ScreenedCandidate[],
): ScreenedCandidate | undefined =>
  others.find((other) => Math.abs(dot(other.direction, candidate.direction)) > DUPLICATE_CORRELATION);

/** Returns up to `maxCount` of the ranked `candidates`, omitting near-duplicates of those already selected. */
function selectRepresentatives(candidates: ScreenedCandidate[], maxCount = Infinity): ScreenedCandidate[] {
  const selected: ScreenedCandidate[] = [];
  for (const candidate of candidates)
    if (selected.length < maxCount && !findDuplicate(candidate, selected)) selected.push(candidate);
  return selected;
}

/** Returns the `screened` candidates to refit. */
export function selectShortlist(screened: ScreenedCandidate[]): ScreenedCandidate[] {
  const representatives = selectRepresentatives(screened, TOP_CLUSTER_COUNT);
  return [...new Set([...screened.slice(0, TOP_CANDIDATE_COUNT), ...representatives])];
}

/**
 * Returns the records of `shortlist` in descending order of ΔlnL, from `fits` ([gene][candidate]). A p-value is adjusted
 * for all `screened` candidates (Westfall and Young 1993): z is the sum of `unitScores`, whose signs are random under
 * the null hypothesis, so sign flips give the distribution of the largest z. Each z is at most the refit's √(2ΔlnL).
 */
export function rankCandidates(
  screened: ScreenedCandidate[],
  shortlist: ScreenedCandidate[],
  fits: readonly CandidateFit[][],
  spec: ModelSpec,
  random: Random,
): CandidateRecord[] {
  if (screened.length === 0) return [];
  const nullMaxima = Array.from({ length: SIGN_FLIP_COUNT }, () => {
    const signs = screened[0].unitScores.map(() => (random() < 0.5 ? -1 : 1));
    return screened.reduce((max, { unitScores }) => Math.max(max, Math.abs(dot(signs, unitScores))), 0);
  });
  const ranked = shortlist.map((candidate, i) => ({
    ...candidate,
    gain: sum(fits.map((byCandidate) => byCandidate[i].gain)),
    weight: computeMedian(fits.map((byCandidate) => byCandidate[i].weight)),
  }));
  const representatives = selectRepresentatives(ranked.sort((a, b) => b.gain - a.gain));
  const unfitted = screened.filter((candidate) => !shortlist.includes(candidate));
  const unfittedByRepresentative = Map.groupBy(unfitted, (other) => findDuplicate(other, representatives));
  return ranked.map((candidate) => {
    const { name, description, gain, weight, letter, values, unitScores } = candidate;
    const z = Math.min(Math.abs(sum(unitScores)), Math.sqrt(2 * gain));
    const p = (1 + nullMaxima.filter((maxZ) => maxZ >= z).length) / (1 + SIGN_FLIP_COUNT);
    const like = representatives.includes(candidate)
      ? undefined
      : findDuplicate(candidate, representatives)?.name;
    const similar = unfittedByRepresentative.get(candidate)?.map((other) => other.name) ?? [];
    const model = formatModelName(withWeights(spec, [...spec.weights, letter]));
    const record = { name, description, gain, weight, p, like, similar, model, letter };
    return { ...record, values: values && [...values] };
  });
}
