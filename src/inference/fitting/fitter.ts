/** Maximum-likelihood fits of models to one dataset on one tree. */
import { countObservedStates, encodeCharacters } from "../../data/characters.ts";
import type { Dataset } from "../../data/dataset.ts";
import { getGeneticCode } from "../../data/genetic-code.ts";
import { compressPatterns, type Patterns, type ProfileTables, toProfileTables } from "../../data/patterns.ts";
import { matchSiteFrequencies } from "../../data/site-frequencies.ts";
import type { NamedTree } from "../../data/tree.ts";
import { evaluateBlock } from "../../engine/kernel.ts";
import type { BlockRunner } from "../../engine/likelihood.ts";
import { formatOptionName, InputError } from "../../input-error.ts";
import { buildModel, type Model } from "../../models/model.ts";
import { type FixedParameters, toBlockValues } from "../../models/parameters.ts";
import { toProfileTable } from "../../models/profiles.ts";
import { formatModelName, getDataKind, isMixture, type ModelSpec } from "../../models/spec.ts";
import { DEFAULT_TOLERANCE } from "../../numeric/lbfgs.ts";
import { runStepwiseSweep } from "../../numeric/stepwise-search.ts";
import type { DatasetRecord } from "../../records/dataset.ts";
import { createYielder, type ExecutionContext, type Settings, type TraceStep } from "./context.ts";
import { createMixtureStart } from "./mixture-start.ts";
import { MonitoredLikelihood } from "./monitored-likelihood.ts";
import { LikelihoodObjective } from "./objective.ts";
import type { Fit, FitStart, RestartResult } from "./optimum.ts";
import { maximiseWithRestarts, restartPolytomies } from "./restarts.ts";
import { estimateInitialLengths, findLengthRange, resetSaturatedLengths } from "./tree-length.ts";

/** A fit whose lnL is this much below `referenceLnL` has an Akaike weight under 10⁻⁶, even with six parameters fewer. */
const EARLY_STOP_DEFICIT = 20;
const MAX_STEPWISE_ROUNDS = 500;

/** A dataset's site patterns, which all of its fits share. */
export interface EncodedDataset {
  dataset: Dataset;
  /** The site patterns, with rows in the alignment's order. */
  patterns: Patterns;
  stateCounts: Float64Array;
  /** The fits from which the posterior mean profiles in `patterns` were computed. */
  guides?: DatasetRecord["guides"];
}

/**
 * Returns the site patterns and state counts of `dataset`, under the genetic code and any site frequencies of the
 * settings. `profiles` replace those site frequencies.
 */
export function encodeDataset(
  dataset: Dataset,
  { code, siteFrequencies = {} }: Settings,
  profiles?: ProfileTables,
): EncodedDataset {
  const characters = encodeCharacters(dataset, getGeneticCode(code));
  const tables = new Map<string, Float64Array>();
  for (const [name, frequencies] of Object.entries(siteFrequencies))
    tables.set(name, toProfileTable(matchSiteFrequencies(dataset, name, frequencies)));
  const patterns = compressPatterns(characters, profiles ?? toProfileTables(tables));
  return { dataset, patterns, stateCounts: countObservedStates(characters) };
}

interface ResolvedTree extends NamedTree {
  /** The method and model of the tree search. Present if the tree was inferred. */
  treeSearch?: DatasetRecord["treeSearch"];
}

function createCancellableRunner({ runBlock = evaluateBlock, signal }: ExecutionContext): BlockRunner {
  if (!signal) return runBlock;
  const yieldIfDue = createYielder(signal);
  return (job) => yieldIfDue().then(() => runBlock(job));
}

/** Whether `spec` has mixture weights or free rates, in whose flat regions the predicted gain in lnL is too low. */
export const hasFlatRegions = (spec: ModelSpec): boolean =>
  (isMixture(spec) && !spec.siteProfiles) || spec.rates === "R";

/** Fits models to `data` on `topology`. All its fits share one likelihood, and so one set of site repeats. */
export class Fitter {
  readonly data: EncodedDataset;
  readonly topology: ResolvedTree;
  readonly likelihood: MonitoredLikelihood;
  readonly settings: Settings;
  readonly context: ExecutionContext;

  /** `previous` is a fitter of the same data and tree, whose block plans are reused. */
  constructor(
    data: EncodedDataset,
    topology: ResolvedTree,
    settings: Settings,
    context: ExecutionContext,
    previous?: Fitter,
  ) {
    const rowsByName = new Map(data.dataset.alignment.names.map((name, i) => [name, data.patterns.rows[i]]));
    const rows = topology.tree.tips.flatMap((name) => rowsByName.get(name) ?? []);
    this.likelihood = new MonitoredLikelihood({ ...data.patterns, rows }, topology.tree, {
      runBlock: createCancellableRunner(context),
      checkpoint: context.checkpoint,
      onEvaluation: context.monitor?.onEvaluation,
      plans: previous?.likelihood.plans,
    });
    [this.data, this.topology, this.settings, this.context] = [data, topology, settings, context];
  }

  /** Builds the model of `spec`, with `stateCounts` for its empirical frequencies. Throws if it is for other data. */
  buildModel(spec: ModelSpec, stateCounts: Float64Array = this.data.stateCounts): Model {
    const { name, kind } = this.data.dataset;
    if (getDataKind(spec) === kind) return buildModel(spec, this.settings, stateCounts);
    const problem = `${formatModelName(spec)} cannot be fitted to ${name}, which is ${kind === "codon" ? "coding DNA" : "protein"}.`;
    const hint = kind === "codon" ? `Use ${formatOptionName("translate")}, or M0.` : "For proteins, use AMP.";
    throw new InputError("model", problem, hint);
  }

  /**
   * Fits `spec` from `start`. If `model` has more property weights than `spec`, they are fixed at zero, so that sub-models
   * share their coordinates. The tree's own branch lengths are ignored, so that they cannot change the result.
   */
  async fit(spec: ModelSpec, start: FitStart = {}, model: Model = this.buildModel(spec)): Promise<Fit> {
    const omittedIds = model.spec.weights.filter((id) => !spec.weights.includes(id));
    const fixed = { ...Object.fromEntries(omittedIds.map((id) => [id, 0])), ...spec.fixed };
    const objective = new LikelihoodObjective(this.likelihood, model);
    const { coordinates } = objective;
    const cost = this.likelihood.estimateCost(model);
    objective.listener = this.context.monitor?.startFit(spec, model, cost, start.isInitial ?? false);
    objective.earlyStopThreshold = (start.referenceLnL ?? -Infinity) - EARLY_STOP_DEFICIT;
    // A fit with a warm start from another fit begins outside the flat regions of lnL.
    const isStrict = hasFlatRegions(spec) && !start.x && !start.keepsSaturatedLengths && !start.isLocal;
    if (isStrict) objective.useStrictConvergence();
    objective.tolerance = start.tolerance ?? objective.tolerance;
    if (model.initialModel && !start.x && !start.values) {
      // LG4X searches its own rates, whose optima are not those of its initial model.
      const isLocal = model.classes.isRateSpecific && model.rates.free !== undefined;
      const existingFit = isLocal ? undefined : start.initialFit;
      const initialFit =
        existingFit ?? (await this.fit(model.initialModel.spec, { isLocal, isInitial: true }));
      objective.listener?.onStage("starting");
      start = await createMixtureStart(initialFit, objective, toBlockValues(fixed));
    }
    const x = getStartCoordinates(objective, start);
    const onTrace: TraceCallback = (step) =>
      this.context.onTrace?.({ model: formatModelName(spec), ...step });
    let optimum = await (this.settings.optimizer === "stepwise"
      ? maximiseStepwise(objective, x, fixed, onTrace)
      : maximiseWithRestarts(objective, x, fixed, start));
    const isFinite = Number.isFinite(optimum.point.value);
    if (isFinite && isStrict)
      optimum = { ...optimum, ...(await restartPolytomies(objective, optimum, fixed)) };
    const lengthRange =
      isFinite && !start.isLocal ? await findLengthRange(objective, optimum, fixed) : undefined;
    objective.listener?.end();
    if (!isFinite) throw createZeroLikelihoodError(spec, this.data.dataset);
    const fit = { ...optimum, spec, objective, fixedParameters: fixed, lengthRange };
    const signChanges = model.normaliseSigns(optimum.point.values);
    if (!signChanges || Object.keys(signChanges).some((id) => id in fixed)) return fit;
    const normalised = coordinates.fromValues({ ...optimum.point.values, ...signChanges });
    return { ...fit, ...(await objective.maximise(normalised, fixed)) };
  }
}

function getStartCoordinates(
  { coordinates, model, likelihood }: LikelihoodObjective,
  start: FitStart,
): Float64Array {
  const { values, keepsSaturatedLengths } = start;
  const x =
    start.x ??
    coordinates.fromValues({ ...values, lengths: values?.lengths ?? estimateInitialLengths(likelihood) });
  const shortened = !keepsSaturatedLengths && resetSaturatedLengths(model, coordinates.toValues(x));
  return shortened ? coordinates.fromValues(shortened) : x;
}

type TraceCallback = (step: Omit<TraceStep, "model">) => void;

/** Braun's procedure: the δ search over the property weights alternates with a refit of all other parameters. */
async function maximiseStepwise(
  objective: LikelihoodObjective,
  start: Float64Array,
  fixed: FixedParameters,
  onTrace: TraceCallback,
): Promise<RestartResult> {
  const { coordinates, model } = objective;
  const freeIds = model.spec.weights.filter((id) => !(id in fixed));
  const idsByIndex = new Map(freeIds.map((id) => [coordinates.indexOf(id), id]));
  const weightBounds = new Map([...coordinates.getBounds(fixed)].filter(([i]) => idsByIndex.has(i)));
  const refitOthers = async (x: Float64Array, previous?: RestartResult): Promise<RestartResult> => {
    const weights = Object.fromEntries([...idsByIndex].map(([i, id]) => [id, x[i]]));
    const optimum = await maximiseWithRestarts(objective, x, { ...fixed, ...weights }, previous);
    onTrace({ lnL: optimum.point.value });
    return optimum;
  };

  let best = await refitOthers(start);
  if (freeIds.length === 0) return best;
  for (let round = 0; round < MAX_STEPWISE_ROUNDS; round++) {
    const { point } = best;
    const x = await runStepwiseSweep(
      (trial) => objective.computeLnL(trial),
      point,
      weightBounds,
      ({ index, x: value, delta, value: lnL }) =>
        onTrace({ lnL, parameter: idsByIndex.get(index), value, delta }),
    );
    best = await refitOthers(x, best);
    if (best.point.value - point.value < DEFAULT_TOLERANCE) return best;
  }
  return { ...best, converged: false };
}

/** Returns the error for a dataset whose likelihood is zero under `spec`, or under any of several specs. */
export function createZeroLikelihoodError(spec: ModelSpec | ModelSpec[], { name }: Dataset): InputError {
  const modelNames = [...new Set([spec].flat().map((each) => formatModelName(each)))];
  const hint = "Check that the matrix connects all the amino acids, and that fixed values are moderate.";
  return new InputError("model", `${name} has likelihood zero under ${modelNames.join(", ")}.`, hint);
}
