/** The tasks of `diagnose` on one alignment. Their options and outputs are serialisable. */
import { AMINO_ACIDS } from "../../data/amino-acids.ts";
import type { Dataset } from "../../data/dataset.ts";
import { PAIR_COUNT } from "../../data/empirical-matrix.ts";
import { getSiteProfiles, pickProfiles } from "../../data/patterns.ts";
import { maskAberrantSegments } from "../../inference/aberrant-segments.ts";
import { DEFAULT_MODEL, withDatasetCode } from "../../inference/dataset-settings.ts";
import { createDatasetRecord, recordFit } from "../../inference/fit-records.ts";
import { getUnidentifiableReason } from "../../inference/fit-warnings.ts";
import { type FitterState, restoreFitter, saveFitter } from "../../inference/fitter-cache.ts";
import { createProgressCounter, type ExecutionContext } from "../../inference/fitting/context.ts";
import { encodeDataset, Fitter } from "../../inference/fitting/fitter.ts";
import { fitModels } from "../../inference/fitting/model-sets.ts";
import type { Fit, WarmStartState } from "../../inference/fitting/optimum.ts";
import { createFitterWithCode } from "../../inference/genetic-code-choice.ts";
import { simulateAlignment } from "../../inference/simulation.ts";
import { InputError } from "../../input-error.ts";
import { parseModel } from "../../io/model/model-name.ts";
import { buildModel } from "../../models/model.ts";
import { deserialiseValues, type SerialisedValues, serialiseValues } from "../../models/parameters.ts";
import {
  deduplicateModels,
  formatModelName,
  getFreeWeightIds,
  hasFreeExchangeabilities,
  type ModelSpec,
  withEstimatedFrequencies,
  withFreeExchangeabilities,
  withWeights,
} from "../../models/spec.ts";
import { assertSharedMatrix } from "../../models/substitution-counts.ts";
import { createRandom, type Random } from "../../numeric/random.ts";
import { clamp, sum } from "../../numeric/vectors.ts";
import type { DatasetRecord } from "../../records/dataset.ts";
import type { Candidate, CandidateFit } from "./candidates.ts";
import type { GeneOptions } from "./options.ts";
import { computeBlockScores, countPairSubstitutions } from "./residuals.ts";
import type { Diagnosis } from "./result.ts";

/** The lnL gain of GTR20 above which one null simulation suffices, since its sampling error is about 10. */
const SINGLE_SIMULATION_GAIN = 500;
/** The lnL gain of GTR20 above which its asymptotic null expectation is used instead of simulation. */
const NO_SIMULATION_GAIN = 5000;
const MAX_SIMULATION_COUNT = 4;
const PMSF_WARNING =
  "The tests treat the profiles of +PMSF as known, although they come from the same sites, so they can reject a true model. The mixture without +PMSF avoids that.";

/** The model's optimum, from which the candidates' fits start. */
export interface FitState extends FitterState, Pick<WarmStartState, "uniqueOptimum"> {
  lnL: number;
  values: SerialisedValues;
}

export interface GeneResiduals {
  /** The record with the fits of the model, of the model without weights, and of GTR20. */
  record: DatasetRecord;
  fitState: FitState;
  /** Observed and expected substitution counts, by amino acid pair. */
  observed: number[];
  expected: number[];
  /** Each site block's term in observed − expected, indexed by [block][amino acid pair]. */
  scores: number[][];
  gains: Diagnosis["gains"];
}

/** Parses `options.model`, or the default model. Throws unless it has one matrix with constrained exchangeabilities. */
export function parseDiagnosedModel(options: GeneOptions): ModelSpec {
  const spec = parseModel(options.model ?? DEFAULT_MODEL, options);
  assertSharedMatrix(spec, "diagnose");
  if (!hasFreeExchangeabilities(spec)) return spec;
  const problem = `${formatModelName(spec)} has all ${PAIR_COUNT} rates free, so it has no residuals.`;
  throw new InputError("model", problem, "Name a model such as LG or F81:VP.");
}

/** Fits the model and GTR20 to `dataset`, and returns the model's pair scores in `blockCount` blocks of sites. */
export async function computeGeneResiduals(
  dataset: Dataset,
  { blockCount, seed, ...rawOptions }: GeneOptions & { blockCount: number; seed: number },
  context: ExecutionContext,
): Promise<GeneResiduals> {
  // GTR20 has too many parameters for AICc on most proteins.
  const options = withDatasetCode(dataset, { ...rawOptions, seed, criterion: "AIC" as const });
  const spec = parseDiagnosedModel(options);
  const { dataset: maskedDataset, aberrantSegments } = maskAberrantSegments(dataset, context);
  // The weights G and T are candidates, so the genetic code is needed even if the model has no weight.
  const codeSpecs = [withWeights(spec, ["G"])];
  const namedSpecs = options.model ? [spec] : undefined;
  const fitter = await createFitterWithCode(maskedDataset, options, context, codeSpecs, namedSpecs);
  // GTR20 has no published frequencies, so lnL gains are computed among models with estimated frequencies.
  const weightedSpec = withEstimatedFrequencies(spec);
  const requiredSpecs = [spec, weightedSpec, withWeights(weightedSpec, []), withFreeExchangeabilities(spec)];
  const specs = deduplicateModels(requiredSpecs);
  const fits = await fitModels(fitter, specs, createProgressCounter(context, specs.length));
  const names = specs.map(formatModelName);
  const [fit, ...gainFits] = requiredSpecs.map(formatModelName).map((name) => fits[names.indexOf(name)]);
  // With site profiles, GTR20 can mimic site rates by extreme exchangeabilities on a very long tree. That is no property
  // of the data, so its fit gives no warning.
  const recordedFits = fits.map((modelFit) => ({
    ...recordFit(fitter, modelFit),
    ...(spec.siteProfiles && hasFreeExchangeabilities(modelFit.spec) && { fit: undefined }),
  }));
  const record = { ...createDatasetRecord(fitter, recordedFits, "all"), aberrantSegments };
  if (spec.siteProfiles?.mixture) record.notices.push(PMSF_WARNING);
  const unidentifiable = record.unidentifiable ?? getUnidentifiableReason(fit);
  if (unidentifiable) throw new InputError("data", unidentifiable, "Use other taxa, or a longer alignment.");
  const { objective, point, uniqueOptimum } = fit;
  const { likelihood, model } = objective;
  const { observed, expected } = await countPairSubstitutions(likelihood, model, point.values);
  const scores = await computeBlockScores(fit, Math.min(blockCount, record.sites));
  const random = createRandom((seed + Math.round(-point.lnL)) >>> 0);
  return {
    record,
    fitState: { ...saveFitter(fitter), lnL: point.lnL, values: serialiseValues(point.values), uniqueOptimum },
    observed: [...observed],
    expected: [...expected],
    scores: scores.map((byPair) => [...byPair]),
    gains: await computeGains(fitter, gainFits, blockCount > 1 ? MAX_SIMULATION_COUNT : 1, random),
  };
}

/**
 * Returns the gains in lnL of the model and of GTR20 over the model without weights. With few substitutions, most rates
 * are zero and the expected null gain is far below 0.5 per parameter, so it is estimated from simulated data.
 */
async function computeGains(
  fitter: Fitter,
  [fit, unweightedFit, freeFit]: readonly Fit[],
  maxSimulationCount: number,
  random: Random,
): Promise<Diagnosis["gains"]> {
  const gain = Math.max(fit.point.lnL, freeFit.point.lnL) - unweightedFit.point.lnL;
  const weights = {
    found: fit.point.lnL - unweightedFit.point.lnL,
    byChance: getFreeWeightIds(fit.spec).length / 2,
  };
  if (gain > NO_SIMULATION_GAIN) return { weights, free: { found: gain, byChance: (PAIR_COUNT - 1) / 2 } };
  const simulationCount = clamp(Math.ceil((SINGLE_SIMULATION_GAIN / gain) ** 2), 1, maxSimulationCount);
  const nullGains = await Promise.all(
    Array.from({ length: simulationCount }, () => simulateGain(fitter, fit, freeFit.spec, random)),
  );
  return { weights, free: { found: gain, byChance: weights.byChance + sum(nullGains) / simulationCount } };
}

/** Returns the gain in lnL of `freeSpec` on data simulated under `fit`, with the gaps of the real alignment. */
async function simulateGain(fitter: Fitter, fit: Fit, freeSpec: ModelSpec, random: Random): Promise<number> {
  const { data, topology, settings, context } = fitter;
  const { model, likelihood } = fit.objective;
  const { values } = fit.point;
  const tree = { ...topology.tree, lengths: values.lengths };
  const { mixture } = model.buildMixture(values);
  const { siteProfiles: tables, patternOfSite: rowOfSite } = data.patterns;
  const profiles =
    mixture.siteProfiles &&
    pickProfiles(getSiteProfiles(data.patterns, mixture.siteProfiles.source), rowOfSite);
  const simulated = simulateAlignment(tree, mixture, model.exchanges, likelihood.siteCount, random, profiles);
  const { names, sequences } = data.dataset.alignment;
  const gappedSequences = simulated.names.map((name, row) =>
    Array.from(sequences[names.indexOf(name)], (character, site) =>
      AMINO_ACIDS.includes(character) ? simulated.sequences[row][site] : "-",
    ).join(""),
  );
  const dataset = { ...data.dataset, alignment: { names: simulated.names, sequences: gappedSequences } };
  // The context has no checkpoint, whose keys do not distinguish simulated from real data.
  const simulationContext = { runBlock: context.runBlock, signal: context.signal };
  const simulatedData = encodeDataset(dataset, settings, tables && { tables, rowOfSite });
  const simulatedFitter = new Fitter(simulatedData, topology, settings, simulationContext);
  const [nullFit, alternativeFit] = await Promise.all([
    simulatedFitter.fit(fit.spec, { values }),
    simulatedFitter.fit(freeSpec),
  ]);
  return Math.max(0, alternativeFit.point.lnL - nullFit.point.lnL);
}

/** Fits the model with each candidate of `shortlist` added, starting from `fitState`. */
export async function fitCandidates(
  dataset: Dataset,
  { fitState, shortlist, ...options }: GeneOptions & { fitState: FitState; shortlist: Candidate[] },
  context: ExecutionContext,
): Promise<CandidateFit[]> {
  const fitter = restoreFitter(maskAberrantSegments(dataset, context).dataset, options, context, fitState);
  const baseSpec = parseDiagnosedModel(options);
  const onFit = createProgressCounter(context, shortlist.length);
  const { uniqueOptimum } = fitState;
  return Promise.all(
    shortlist.map(async ({ letter, values }) => {
      const properties = { ...options.properties, ...(values && { [letter]: values }) };
      const spec = withWeights(baseSpec, [...baseSpec.weights, letter]);
      const model = buildModel(spec, { ...fitter.settings, properties }, fitter.data.stateCounts);
      const start = { values: deserialiseValues(fitState.values), uniqueOptimum };
      const fit = await fitter.fit(spec, { ...start, keepsSaturatedLengths: true }, model);
      onFit(fit);
      return { gain: Math.max(0, fit.point.lnL - fitState.lnL), weight: fit.point.values[letter][0] };
    }),
  );
}
