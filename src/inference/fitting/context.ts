/** The settings of a fit, and the callbacks and services that its caller provides. */
import type { Tree } from "../../data/tree.ts";
import type { BlockRunner } from "../../engine/likelihood.ts";
import type { Model } from "../../models/model.ts";
import { formatModelName, type ModelDefinitions, type ModelSpec } from "../../models/spec.ts";
import type { Criterion } from "../../records/fit.ts";
import type { Checkpoint, EvaluationListener } from "./monitored-likelihood.ts";

export const OPTIMIZERS = ["gradient", "stepwise"] as const;

/** The options of every analysis that fits a model. They are serialisable, so they can be sent to a worker or saved. */
export interface Settings extends ModelDefinitions {
  /** The information criterion. By default `AICc`, or `AIC` where there are too few sites for its correction. */
  criterion?: Criterion;
  /** The optimisation method. Default `gradient`; `stepwise` is Braun's δ method. */
  optimizer?: (typeof OPTIMIZERS)[number];
  /** Whether to compute standard errors and confidence intervals. Default true. */
  standardErrors?: boolean;
  /** @internal With no `code`: the genetic code that the alignments of the batch favour together. */
  batchCode?: number;
}

export interface FitProgress {
  done: number;
  total: number;
  /** The model name of the fit that has just finished. */
  model: string;
  /** Set in a tree search under `model`, where `done` and `total` count this thread's subtrees in this round. */
  searchRound?: number;
}

/** The state of one dataset's analysis between the calls of `onProgress`. */
export interface FitStatus {
  dataset: string;
  /** The model of the fit that most recently took a step. A sub-model's standard errors are listed under its full model. */
  model: string;
  /** The stage of the fit of `model`. A mixture is `starting` once its initial single-class model has been fitted. */
  stage: "starting" | "optimising" | "searching for other optima" | "computing standard errors";
  /** The highest lnL so far in the fit of `model`. */
  lnL?: number;
  /** The estimated remaining time of the planned fits and their standard errors. Absent if it cannot be estimated. */
  secondsLeft?: number;
}

/** Receives the progress of one fit. */
export interface FitListener {
  /** Called when the fit enters `stage`. The stage is `optimising` by default, and again after `starting`. */
  onStage(stage: FitStatus["stage"]): void;
  /** Called at each step. `relativeGain` is predicted lnL gain / tolerance. `stepIndex` resets to 0 at each restart. */
  onStep: (lnL: number, relativeGain: number, stepIndex: number) => void;
  end(): void;
}

/** @internal Receives the progress of all fits in the analysis of one dataset. */
export interface FitMonitor {
  expectFits(fitCount: number): void;
  /** Returns a new fit's listener. `cost` is per gradient evaluation. `isInitial` marks a mixture's warm-start fit. */
  startFit(spec: ModelSpec, model: Model, cost: number, isInitial: boolean): FitListener;
  onEvaluation: EvaluationListener;
}

/** One accepted move of the stepwise search; `parameter` is absent for a refit of the other parameters. */
export interface TraceStep {
  model: string;
  lnL: number;
  parameter?: string;
  value?: number;
  delta?: number;
}

/** The state of one dataset's tree inference. */
export interface SearchStatus {
  dataset: string;
  stage: string;
  /** The finished and planned steps of `stage`. */
  done?: number;
  total?: number;
  /** The lnL of the best result so far, and its tree with branch lengths. */
  lnL?: number;
  tree?: Tree;
}

/** One call of a `LongJob`. */
export interface LongJobRequest {
  job: (input: never, yieldIfDue: Yielder) => Promise<unknown>;
  input: unknown;
  signal: AbortSignal;
  /** Identifies the caller. Threads are shared evenly among owners. */
  owner: object;
  /** Whether the owner may discard the output. */
  isSpeculative: boolean;
}

/** Runs one long job, and resolves to its output. */
export type LongJobRunner = (request: LongJobRequest) => Promise<unknown>;

/** The callbacks and services that a caller may provide to an analysis. None of them changes a result. */
export interface ExecutionContext {
  /** Evaluates blocks of patterns, perhaps on other threads. By default they run on the calling thread. */
  runBlock?: BlockRunner;
  onProgress?: (progress: FitProgress) => void;
  /** Called about once for each likelihood evaluation. */
  onStatus?: (status: FitStatus) => void;
  /** Called at each step of a model choice, a tree search or the computation of supports. */
  onSearch?: (status: SearchStatus) => void;
  /** Cancels the analysis, which stops soon after the abort and rejects with the signal's reason. */
  signal?: AbortSignal;
  onTrace?: (step: TraceStep) => void;
  /** @internal The number of threads that can run long jobs at once. Default 1. */
  threadCount?: number;
  /** @internal Runs long jobs, perhaps on other threads. By default they run on the calling thread. */
  longJobRunner?: LongJobRunner;
  /** @internal */
  checkpoint?: Checkpoint;
  /** @internal */
  monitor?: FitMonitor;
  /** @internal Values derived from the current dataset. The map is present while the thread caches that dataset. */
  datasetCache?: Map<string, unknown>;
}

/** Returns a callback for the end of each of `total` fits, which reports the progress to `context`. */
export function createProgressCounter(
  context: ExecutionContext,
  total: number,
): (fit: { spec: ModelSpec }) => void {
  context.monitor?.expectFits(total);
  let done = 0;
  return ({ spec }) => context.onProgress?.({ done: ++done, total, model: formatModelName(spec) });
}

/** Resolves after the event loop has run its pending timers and I/O callbacks. */
export const yieldToEventLoop = (): Promise<void> => new Promise((resolve) => setTimeout(resolve));

export type Yielder = () => Promise<void>;

const MAX_BLOCKING_MS = 50;

/** Returns a function to await in a long loop. It yields every `intervalMs`, and throws once `signal` is aborted. */
export function createYielder(
  signal?: AbortSignal,
  intervalMs = MAX_BLOCKING_MS,
  yieldNow = yieldToEventLoop,
): Yielder {
  let resumeTime = performance.now();
  return async () => {
    if (performance.now() - resumeTime >= intervalMs) {
      await yieldNow();
      resumeTime = performance.now();
    }
    signal?.throwIfAborted();
  };
}
