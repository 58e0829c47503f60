/** Estimates one matrix for many alignments, each with its own branch lengths and rates, as in QMaker (Minh et al. 2021). */
import { formatCount, quoteText } from "../../data/text.ts";
import { createFailureError, type DatasetOutcome, loadOrThrow } from "../../inference/dataset-outcomes.ts";
import {
  addSubproblemResults,
  maximiseOuterProblem,
  type SubproblemResult,
} from "../../inference/fitting/shared-parameters.ts";
import { InputError } from "../../input-error.ts";
import { exportTrainedValues } from "../../io/model/export-matrices.ts";
import { getInitialValues } from "../../models/model.ts";
import { type BlockValues, serialiseValues } from "../../models/parameters.ts";
import { formatModelName } from "../../models/spec.ts";
import { computeStandardDeviation, sum } from "../../numeric/vectors.ts";
import type { FailedDataset } from "../../records/dataset.ts";
import type { DatasetEntry } from "../../records/result.ts";
import type { Batch, MapOptions } from "../../runtime/batch.ts";
import type { AnalysisOutput } from "../../runtime/result-assembly.ts";
import type { DatasetTask } from "../../runtime/task-runner.ts";
import { findCopies, hashSequences } from "./duplicate-alignments.ts";
import { compareWithLg } from "./lg-comparison.ts";
import type { TrainOptions } from "./options.ts";
import type { MatrixScore, TrainedMatrix, TrainResult } from "./result.ts";
import {
  type AlignmentState,
  buildTrainingModel,
  evaluateShared,
  type FinalFit,
  fitUnderLg,
  type InitialFit,
  refitShared,
  type SharedOptions,
  scoreMatrices,
  type TestFit,
} from "./tasks.ts";

/** The optimiser's minimum lnL tolerance. */
const MIN_TOLERANCE = 0.005;
/** The lnL tolerance per alignment, which changes no exchangeability by a tenth of its standard error. */
const TOLERANCE_PER_ALIGNMENT = 2e-4;
/** The matrix is re-estimated if new trees or optima increase lnL by more than this value per alignment. */
const MIN_RETRAINING_GAIN = 0.1;
const MAX_TRAINING_COUNT = 3;
const MIN_VARIABLE_SITE_COUNT = 50;

/** A training alignment's fit under LG, with its latest `state` and its `index` in the batch. */
type TrainingAlignment = InitialFit & { index: number };

/** Trains the model of `options` on the training alignments of `batch`, and scores it on the test alignments. */
export async function trainMatrix(batch: Batch, options: TrainOptions): Promise<AnalysisOutput<TrainResult>> {
  const indexes = [...Array(batch.size).keys()];
  const testIndexes = indexes.splice(batch.size - batch.testDatasetCount);
  if (indexes.length === 0)
    throw new InputError(
      "option",
      "There is no alignment to train on.",
      "Give some besides the test alignments.",
    );
  const lgFits = await batch.mapDatasets(fitUnderLg, options, {
    indexes,
    cachesDatasets: true,
    stage: "fitting LG",
  });
  const initialFits = lgFits.map(excludeIfSaturated);
  const { trained, shared, finalFits } = await estimateMatrix(batch, initialFits, options);
  const testFits = await scoreTestAlignments(batch, shared, [...finalFits.keys()], testIndexes);
  const outcomes = [...initialFits.map((load, index) => finalFits.get(index) ?? load), ...testFits];
  const datasets = outcomes.map((load) => (): DatasetEntry => {
    const fit = load();
    // An alignment with only an initial fit became saturated under the trained matrix.
    return "error" in fit ? fit : "record" in fit ? fit.record : createSaturationFailure(fit.name);
  });
  return { datasets, trained, scores: compareMatrices(testFits) };
}

function createSaturationFailure(name: string): FailedDataset {
  const error =
    "Excluded: most of its terminal branches are saturated, as when sequences are unrelated or misaligned.";
  return { name, error, isExcluded: true };
}

function excludeIfSaturated<Fit extends InitialFit | TestFit>(
  load: DatasetOutcome<Fit>,
): DatasetOutcome<Fit> {
  return () => {
    const fit = load();
    return "isSaturated" in fit && fit.isSaturated ? createSaturationFailure(fit.name) : fit;
  };
}

/** Returns the amino acid counts over all `alignments`. Throws if they have too few variable sites. */
function poolStateCounts(alignments: readonly TrainingAlignment[]): number[] {
  const variableSiteCount = sum(alignments.map((alignment) => alignment.variableSiteCount));
  if (variableSiteCount < MIN_VARIABLE_SITE_COUNT)
    throw new InputError(
      "data",
      `The usable alignments have ${formatCount(variableSiteCount, "variable site")} in all, and training needs ${MIN_VARIABLE_SITE_COUNT}.`,
      "Give more alignments: a matrix that generalises to other genes needs tens of thousands of sites.",
    );
  return alignments[0].stateCounts.map((_, i) => sum(alignments.map(({ stateCounts }) => stateCounts[i])));
}

/**
 * Trains the matrix from `initialFits`. An alignment that is saturated only under the trained matrix is
 * excluded, and is missing from `finalFits`.
 */
async function estimateMatrix(
  batch: Batch,
  initialFits: readonly DatasetOutcome<InitialFit>[],
  options: TrainOptions,
): Promise<{
  trained: TrainedMatrix;
  shared: SharedOptions;
  finalFits: Map<number, DatasetOutcome<FinalFit>>;
}> {
  let alignments = initialFits.flatMap((load, index) => {
    const fit = load();
    return "error" in fit ? [] : { ...fit, index };
  });
  if (alignments.length === 0) throw createFailureError(initialFits);
  let stateCounts = poolStateCounts(alignments);
  const toSharedOptions = (values: BlockValues): SharedOptions => ({
    ...options,
    stateCounts,
    sharedValues: serialiseValues(values),
  });

  /** Runs `task` on each training alignment that is not excluded, from its latest state. */
  function mapAlignments<Options, Output>(
    task: DatasetTask<Options & { state: AlignmentState }, Output>,
    taskOptions: Options,
    mapOptions: MapOptions,
  ): Promise<DatasetOutcome<Output>[]> {
    const states = Object.fromEntries(alignments.map(({ index, state }) => [index, state] as const));
    const settings = { indexes: alignments.map(({ index }) => index), cachesDatasets: true, ...mapOptions };
    return batch.mapDatasets(task, (index) => ({ ...taskOptions, state: states[index] }), settings);
  }

  let [roundCount, bestLnL] = [0, -Infinity];
  async function solveSubproblems(values: BlockValues): Promise<SubproblemResult[]> {
    const shared = toSharedOptions(values);
    const stage = roundCount > 0 ? `training, lnL ${bestLnL.toFixed(1)}` : "training";
    // In the cache key, the alignments' lnLs under LG identify the alignments.
    const { total, states } = await batch.memoise(
      [shared, alignments.map(({ lnL }) => lnL), ++roundCount],
      async () => {
        const outcomes = await mapAlignments(evaluateShared, shared, {
          stage,
          isCheckpointed: false,
          isTransient: true,
        });
        const states: AlignmentState[] = [];
        // An alignment that fails now would change the objective function, so the failure is fatal.
        const results = outcomes.values().map((load) => {
          const { result, state } = loadOrThrow(load);
          states.push(state);
          return result;
        });
        return { total: results.reduce(addSubproblemResults), states };
      },
    );
    // The line search rejects a step that lowers lnL, so the states of such a step are discarded too.
    if (total.lnL > bestLnL) {
      bestLnL = total.lnL;
      alignments.forEach((alignment, i) => (alignment.state = states[i]));
    }
    return [total];
  }

  // Each estimation starts from the previous values, except +F frequencies, which depend on `stateCounts`.
  let start = getInitialValues(buildTrainingModel(options, stateCounts));
  for (let trainingCount = 1; ; trainingCount++) {
    const model = buildTrainingModel(options, stateCounts);
    const { classes, spec } = model;
    const tolerance = Math.max(MIN_TOLERANCE, TOLERANCE_PER_ALIGNMENT * alignments.length);
    const { point, converged } = await maximiseOuterProblem(
      classes,
      start,
      spec.fixed,
      solveSubproblems,
      tolerance,
    );
    start = point.values;
    const shared = toSharedOptions(point.values);
    const canRetrain = trainingCount < MAX_TRAINING_COUNT;
    const stage = "refitting under the trained matrix";
    const refits = await mapAlignments(refitShared, { ...shared, searchesTree: canRetrain }, { stage });
    let lnL = 0;
    alignments = alignments.flatMap((alignment, i) => {
      const refit = loadOrThrow(refits[i]);
      lnL += refit.lnL;
      return refit.isSaturated ? [] : { ...alignment, state: refit.state };
    });
    if (alignments.length < refits.length) [stateCounts, bestLnL] = [poolStateCounts(alignments), -Infinity];
    else if (!(canRetrain && lnL - point.lnL > MIN_RETRAINING_GAIN * alignments.length)) {
      const matrix = exportTrainedValues(model, point.values, point.substitutionCount);
      const lnLUnderLg = sum(alignments.map((alignment) => alignment.lnL));
      const fit = { model: formatModelName(spec), spec, lnL, lnLUnderLg, converged, rounds: roundCount };
      const trained = { ...fit, ...matrix, againstLg: compareWithLg(matrix, options) };
      return { trained, shared, finalFits: new Map(alignments.map(({ index }, i) => [index, refits[i]])) };
    }
  }
}

/** Returns an outcome for each of `testIndexes`. A copy of one of the alignments at `trainingIndexes` is not scored. */
async function scoreTestAlignments(
  batch: Batch,
  options: SharedOptions,
  trainingIndexes: readonly number[],
  testIndexes: readonly number[],
): Promise<DatasetOutcome<TestFit>[]> {
  if (testIndexes.length === 0) return [];
  const indexes = [...trainingIndexes, ...testIndexes];
  const stage = "comparing test and training alignments";
  const hashes = await batch.mapDatasets(hashSequences, {}, { indexes, stage, isCheckpointed: false });
  const tests = hashes.splice(trainingIndexes.length).map((load) => load());
  const validTests = tests.filter((test) => "hashes" in test);
  const originalNames = findCopies(validTests, hashes.values().map(loadOrThrow));
  const failures = tests.map((test): FailedDataset | undefined => {
    if ("error" in test) return test;
    const originalName = originalNames.get(test);
    if (originalName === undefined) return undefined;
    const error = `Not scored: this test alignment has the sequences of the training alignment ${quoteText(originalName)}.`;
    return { name: test.name, error, isExcluded: true };
  });
  const fits = await batch.mapDatasets(scoreMatrices, options, {
    indexes: testIndexes.filter((_, i) => !failures[i]),
    stage: "scoring the test alignments",
  });
  let fitIndex = 0;
  return failures.map((failure) => (failure ? () => failure : excludeIfSaturated(fits[fitIndex++])));
}

/** Returns each matrix's total lnL over `testFits`, in descending order of lnL. */
function compareMatrices(testFits: readonly DatasetOutcome<TestFit>[]): MatrixScore[] {
  // The lnLs, indexed by [alignment][matrix], with the trained matrix first.
  const table = testFits.flatMap((load) => {
    const fit = load();
    return "error" in fit ? [] : [[{ matrix: "trained", lnL: fit.lnL }, ...fit.builtInLnLs]];
  });
  const scores = (table[0] ?? []).map(({ matrix }, m): MatrixScore => {
    const deltas = table.map((row) => row[0].lnL - row[m].lnL);
    const standardError =
      deltas.length > 1 ? computeStandardDeviation(deltas) * Math.sqrt(deltas.length) : null;
    const wins = deltas.filter((delta) => delta < 0).length;
    return { matrix, lnL: sum(table.map((row) => row[m].lnL)), behind: sum(deltas), standardError, wins };
  });
  return scores.sort((a, b) => a.behind - b.behind);
}
