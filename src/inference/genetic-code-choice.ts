/** Chooses between the standard genetic code and the mitochondrial ones, for proteins whose code was not given. */

import type { Dataset } from "../data/dataset.ts";
import { AMINO_ACID_PAIRS, getPairIndex, PAIR_COUNT } from "../data/empirical-matrix.ts";
import { EMPIRICAL_MATRICES } from "../data/matrices.generated.ts";
import { formatOptionName } from "../input-error.ts";
import { parseModel } from "../io/model/model-name.ts";
import { getAvailableWeightIds, hasCodonStates, type ModelSpec } from "../models/spec.ts";
import { getPairDistances } from "../models/substitution-counts.ts";
import { fitLogLinear } from "../numeric/regression.ts";
import { findMaxIndex, sum } from "../numeric/vectors.ts";
import type { ExecutionContext, Settings } from "./fitting/context.ts";
import { type EncodedDataset, encodeDataset, Fitter } from "./fitting/fitter.ts";
import { getWarmStart } from "./fitting/optimum.ts";
import { toGuideSearchModels, withGuideProfiles } from "./posterior-profiles.ts";
import { createFitterWithTree } from "./search/infer-tree.ts";

/**
 * The name of each candidate genetic code, by NCBI number. Proteins cannot distinguish other mitochondrial
 * codes from these, except yeast's, which is confounded with selection on leucine in nuclear proteins.
 */
const MITOCHONDRIAL_CODES: ReadonlyMap<number, string> = new Map([
  [2, "vertebrate"],
  [5, "invertebrate"],
]);
const STANDARD_MATRICES = ["LG", "JTT", "cpREV"];
const MITOCHONDRIAL_MATRICES = ["mtVer", "mtInv", "mtZOA"];
/** Added to each exchangeability, so that no observed pair has probability zero. */
const EXCHANGEABILITY_OFFSET = 1e-3;

/** The statistics of a protein alignment that `screenCodes` needs. They can be summed over alignments. */
interface ScreeningCounts {
  /** For each of the 190 amino acid pairs, the number of sites where one is the consensus and the other occurs. */
  pairCounts: number[];
  /** The number of occurrences of each amino acid. */
  residueCounts: number[];
}

/** Returns the screening counts of an encoded protein alignment. */
function countForScreening({ patterns, stateCounts }: EncodedDataset): ScreeningCounts {
  const { rows, patternWeights, alphabetSize } = patterns;
  const residueCounts = new Int32Array(patternWeights.length * alphabetSize);
  for (const row of rows)
    for (let pattern = 0; pattern < row.length; pattern++)
      if (row[pattern] < alphabetSize) residueCounts[pattern * alphabetSize + row[pattern]]++;
  const pairCounts = new Float64Array(PAIR_COUNT);
  for (let pattern = 0; pattern < patternWeights.length; pattern++) {
    const counts = residueCounts.subarray(pattern * alphabetSize, (pattern + 1) * alphabetSize);
    const consensus = findMaxIndex(counts);
    for (let residue = 0; residue < alphabetSize; residue++)
      if (residue !== consensus && counts[residue] > 0)
        pairCounts[getPairIndex(residue, consensus)] += patternWeights[pattern];
  }
  return { pairCounts: [...pairCounts], residueCounts: [...stateCounts] };
}

/**
 * Returns the mitochondrial codes, best first, whose lnL in a regression on the pair counts exceeds the
 * standard code's by over `minGain`. That must hold both on F81 and on the best empirical matrix, each with
 * the six weights: on F81 alone, a long alignment of divergent nuclear proteins can favour a mitochondrial
 * code by hundreds of lnL units.
 */
function screenCodes({ pairCounts, residueCounts }: ScreeningCounts, minGain: number): number[] {
  const counts = Float64Array.from(pairCounts);
  const computeBestLnL = (code: number, matrixNames: readonly string[]): number => {
    const distances = getAvailableWeightIds({}).map((weightId) => getPairDistances(weightId, { code }));
    const fits = matrixNames.map((name) => {
      const exchangeabilities = EMPIRICAL_MATRICES[name]?.exchangeabilities;
      const baseline = Float64Array.from(
        AMINO_ACID_PAIRS,
        ([i, j], pair) =>
          residueCounts[i] * residueCounts[j] * ((exchangeabilities?.[pair] ?? 1) + EXCHANGEABILITY_OFFSET),
      );
      return fitLogLinear(counts, baseline, distances);
    });
    return Math.max(...fits.map(({ lnL }) => lnL));
  };
  const standardLnL = computeBestLnL(1, ["F81"]);
  const candidates = [...MITOCHONDRIAL_CODES.keys()]
    .map((code) => [code, computeBestLnL(code, ["F81"]) - standardLnL])
    .sort(([, a], [, b]) => b - a)
    .flatMap(([code, gain]) => (gain > minGain ? code : []));
  if (candidates.length === 0) return [];
  const threshold = computeBestLnL(1, STANDARD_MATRICES) + minGain;
  return candidates.filter(
    (code) => computeBestLnL(code, [...STANDARD_MATRICES, ...MITOCHONDRIAL_MATRICES]) > threshold,
  );
}

const REFERENCE_MODEL = "F81:VPCAGT+F+G4";
/** The lnL gain over the standard genetic code that is required to select a mitochondrial code. */
const MIN_GAIN = 10;
/**
 * The minimum lnL gain in `screenCodes` for a genetic code to be fitted. An alignment whose lnL decreases by
 * this much under `settings.batchCode` does not use that code.
 */
const MIN_SCREENING_GAIN = 4;

/** Whether the lnL of `spec`, or the test of its weights, depends on the genetic code. */
function usesGeneticCode(spec: ModelSpec): boolean {
  return spec.weights.length > 0 || hasCodonStates(spec);
}

/** Whether a genetic code must be chosen: `settings` give none, and one of `specs` depends on it. */
export function shouldChooseCode({ code }: Pick<Settings, "code">, specs: readonly ModelSpec[]): boolean {
  return code === undefined && specs.some(usesGeneticCode);
}

/** Whether the dataset is protein with no genetic code given. Translated DNA already has a genetic code. */
function hasUnknownCode({ kind, code, isTranslated }: Dataset): boolean {
  return kind === "protein" && code === undefined && !isTranslated;
}

/** Returns the screening counts of `dataset` in an array, which is empty if its genetic code is known. */
export async function sampleCodeEvidence(dataset: Dataset): Promise<ScreeningCounts[]> {
  return hasUnknownCode(dataset) ? [countForScreening(encodeDataset(dataset, {}))] : [];
}

/** Returns the mitochondrial code whose lnL gain on the summed `samples` exceeds MIN_GAIN, if there is one. */
export function chooseBatchCode(samples: readonly ScreeningCounts[]): number | undefined {
  if (samples.length < 2) return undefined;
  const sumCounts = (key: keyof ScreeningCounts): number[] =>
    samples[0][key].map((_, index) => sum(samples.map((sample) => sample[key][index])));
  const totals = { pairCounts: sumCounts("pairCounts"), residueCounts: sumCounts("residueCounts") };
  return screenCodes(totals, MIN_GAIN)[0];
}

/**
 * Returns a fitter of the same data and tree under a mitochondrial code, if the data or their batch clearly favour one.
 * Otherwise, and for coding DNA or unless `shouldChooseCode` for `specs`, it returns `fitter`.
 */
export async function chooseGeneticCode(fitter: Fitter, specs: readonly ModelSpec[]): Promise<Fitter> {
  const { data, topology, settings, context } = fitter;
  if (!shouldChooseCode(settings, specs) || !hasUnknownCode(data.dataset)) return fitter;
  const counts = countForScreening(data);
  const { batchCode } = settings;
  if (batchCode && screenCodes(counts, -MIN_SCREENING_GAIN).includes(batchCode))
    return switchCode(fitter, batchCode, "the alignments together favour it");
  const candidates = screenCodes(counts, MIN_SCREENING_GAIN);
  if (candidates.length === 0) return fitter;

  const spec = parseModel(REFERENCE_MODEL);
  const createFitter = (code: number): Fitter =>
    new Fitter(data, topology, { code }, { ...context, monitor: undefined }, fitter);
  const standardFit = await createFitter(1).fit(spec);
  const fits = await Promise.all(
    candidates.map((code) => createFitter(code).fit(spec, getWarmStart(standardFit))),
  );
  const gains = fits.map(({ point }) => point.lnL - standardFit.point.lnL);
  const bestIndex = findMaxIndex(gains);
  const reason = `its lnL is ${gains[bestIndex].toFixed(1)} higher than the standard code's`;
  return gains[bestIndex] > MIN_GAIN ? switchCode(fitter, candidates[bestIndex], reason) : fitter;
}

/**
 * Returns a fitter of `dataset` as `createFitterWithTree` does, under the genetic code that the data favour
 * if any of `specs` depends on it. A tree that was inferred under another code is inferred again. The fitter has the
 * profiles of any +PMSF model of `specs`.
 */
export async function createFitterWithCode(
  dataset: Dataset,
  settings: Settings,
  context: ExecutionContext,
  specs: readonly ModelSpec[],
  searchModels?: readonly ModelSpec[],
): Promise<Fitter> {
  const candidates = searchModels && toGuideSearchModels(searchModels);
  const initialFitter = await createFitterWithTree(dataset, settings, context, candidates);
  let fitter = await chooseGeneticCode(initialFitter, specs);
  if (fitter !== initialFitter && candidates?.some(usesGeneticCode))
    fitter = await createFitterWithTree(fitter.data.dataset, fitter.settings, context, candidates);
  return withGuideProfiles(fitter, specs, searchModels);
}

function switchCode(fitter: Fitter, code: number, reason: string): Fitter {
  const { data, topology, settings, context } = fitter;
  const warning = `The ${MITOCHONDRIAL_CODES.get(code)} mitochondrial genetic code (NCBI ${code}) is used, because ${reason}. Give ${formatOptionName("code")} to use another.`;
  const dataset = { ...data.dataset, notices: [...data.dataset.notices, warning] };
  return new Fitter({ ...data, dataset }, topology, { ...settings, code }, context, fitter);
}
