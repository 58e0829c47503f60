/** Reports the stage of one dataset's fits, and estimates the remaining time from the remaining cost and the throughput. */
import type {
  ExecutionContext,
  FitListener,
  FitMonitor,
  FitStatus,
  Settings,
} from "../inference/fitting/context.ts";
import type { MixtureModel, Model } from "../models/model.ts";
import { formatModelName, type ModelSpec } from "../models/spec.ts";
import { clamp, sum } from "../numeric/vectors.ts";

/** The expected number of gradient evaluations in an optimisation that has not taken a step. */
const TYPICAL_STEP_COUNT = 9;
/** The expected number of gradient evaluations in the search for other optima. */
const RESTART_EVALUATION_COUNT = 1;
/** The expected number of gradient evaluations for one term's standard error and confidence interval. */
const EVALUATIONS_PER_TERM = 3.5;
/** The evaluation time before the first time estimate. Earlier throughput mostly reflects JIT compilation. */
const WARM_UP_MS = 200;

/** The prior decrease of ln(predicted lnL gain) per optimiser step, and its weight as a number of observed steps. */
const PRIOR_DECAY_RATE = 1.3;
const PRIOR_STEP_COUNT = 2;
const MIN_DECAY_RATE = 0.2;
/** The number of latest optimiser steps that determine the decay rate of the predicted gain, since convergence slows. */
const RECENT_STEP_COUNT = 5;

/** Returns the steps left in an optimisation, from its `predictedGains` so far in units of the tolerance. */
export function estimateRemainingSteps(predictedGains: readonly number[]): number {
  if (predictedGains.length === 0) return TYPICAL_STEP_COUNT;
  const logGains = predictedGains.slice(-1 - RECENT_STEP_COUNT).map((gain) => Math.log(clamp(gain, 1, 1e12)));
  const lastLogGain = logGains[logGains.length - 1];
  const decrease = logGains[0] - lastLogGain + PRIOR_STEP_COUNT * PRIOR_DECAY_RATE;
  return Math.ceil(
    lastLogGain / Math.max(MIN_DECAY_RATE, decrease / (logGains.length - 1 + PRIOR_STEP_COUNT)),
  );
}

interface FitState {
  name: string;
  model: Model;
  /** The relative cost of one likelihood evaluation. */
  cost: number;
  /** The expected cost of the standard errors that remain to be computed. */
  errorCost: number;
  /** The predicted lnL gain at each step of the current optimisation, in units of the tolerance. */
  predictedGains: number[];
  lnL?: number;
}

interface EstimatorSetup {
  onStatus: (status: FitStatus) => void;
  dataset: string;
  computesErrors: boolean;
  isPredictable: boolean;
}

class EtaEstimator implements FitMonitor {
  readonly #setup: EstimatorSetup;
  readonly #activeFits = new Set<FitState>();
  /** The first finished fit of each full model. About one of a full model's sub-models gets standard errors. */
  readonly #finishedFits = new Map<MixtureModel, FitState>();
  /** The number of fits from `expectFits` that have not started. Undefined before that call, as in a tree search. */
  #pendingFitCount?: number;
  /** The exponential moving average of the total cost of a fit. */
  #meanFitCost?: number;
  #completedCost = 0;
  #busyMs = 0;
  #lastEndTime = 0;

  constructor(setup: EstimatorSetup) {
    this.#setup = setup;
  }

  expectFits(fitCount: number): void {
    this.#pendingFitCount = fitCount;
    // Earlier fits, such as those of a tree search, get no standard errors.
    this.#finishedFits.clear();
  }

  startFit(spec: ModelSpec, model: Model, cost: number, isInitialModel: boolean): FitListener {
    const termCount = model.terms.filter(({ id }) => !(id in model.spec.fixed)).length;
    const errorCost =
      this.#setup.computesErrors && !isInitialModel ? cost * EVALUATIONS_PER_TERM * termCount : 0;
    const fit: FitState = { name: formatModelName(spec), model, cost, errorCost, predictedGains: [] };
    let currentStage: FitStatus["stage"] = "optimising";
    let totalCost = 0;
    this.#activeFits.add(fit);
    if (!isInitialModel && this.#pendingFitCount) this.#pendingFitCount--;
    return {
      onStage: (stage) => {
        if (stage !== "starting") currentStage = stage;
        this.#reportStatus(fit, stage);
      },
      onStep: (lnL, predictedGain, stepIndex) => {
        if (stepIndex === 0) fit.predictedGains = [];
        fit.predictedGains.push(predictedGain || 0);
        fit.lnL = Math.max(lnL, fit.lnL ?? lnL);
        totalCost += cost;
        this.#reportStatus(fit, currentStage);
      },
      end: () => {
        this.#activeFits.delete(fit);
        if (isInitialModel) return;
        this.#meanFitCost = (totalCost + 3 * (this.#meanFitCost ?? totalCost)) / 4;
        if (!this.#finishedFits.has(model)) this.#finishedFits.set(model, fit);
      },
    };
  }

  readonly onEvaluation = (model: MixtureModel, cost: number, isCacheHit = false): (() => void) => {
    const startTime = performance.now();
    return () => {
      if (!isCacheHit) {
        // Evaluations overlap, so the time before the previous one ended is already counted.
        const now = performance.now();
        this.#busyMs += now - Math.max(startTime, this.#lastEndTime);
        this.#lastEndTime = now;
        this.#completedCost += cost;
      }
      const fit = this.#finishedFits.get(model);
      if (!fit || !this.#setup.computesErrors || this.#pendingFitCount !== 0 || this.#activeFits.size > 0)
        return;
      fit.errorCost = Math.max(0, fit.errorCost - cost);
      this.#reportStatus(fit, "computing standard errors");
    };
  };

  #estimateRemainingCost(pendingFitCount: number): number {
    const active = [...this.#activeFits];
    const fitsByModel = new Map([...active.map((fit) => [fit.model, fit] as const), ...this.#finishedFits]);
    // A fit with a warm start takes about half as long as the first fit.
    const fitCost =
      this.#meanFitCost ?? (Math.max(0, ...active.map(({ cost }) => cost)) * TYPICAL_STEP_COUNT) / 2;
    const activeCosts = active.map(
      (fit) => fit.cost * (estimateRemainingSteps(fit.predictedGains) + RESTART_EVALUATION_COUNT),
    );
    const errorCosts = Array.from(fitsByModel.values(), ({ errorCost }) => errorCost);
    return sum(activeCosts) + pendingFitCount * fitCost + sum(errorCosts);
  }

  #reportStatus({ name: model, lnL }: FitState, stage: FitStatus["stage"]): void {
    const { onStatus, dataset, isPredictable } = this.#setup;
    const secondsLeft =
      ((this.#busyMs / 1000) * this.#estimateRemainingCost(this.#pendingFitCount ?? 0)) / this.#completedCost;
    const isKnown =
      isPredictable && this.#pendingFitCount !== undefined && this.#busyMs >= WARM_UP_MS && secondsLeft > 0;
    onStatus({ dataset, model, stage, lnL, ...(isKnown && { secondsLeft }) });
  }
}

/** Returns `context` with a monitor of one task on the named `dataset`, if it has an `onStatus` callback. */
export function withEtaEstimator(
  context: ExecutionContext,
  dataset: string,
  taskComputesErrors: boolean,
  { standardErrors = true, optimizer }: Settings,
): ExecutionContext {
  const { onStatus } = context;
  if (!onStatus) return context;
  const setup = {
    onStatus,
    dataset,
    computesErrors: taskComputesErrors && standardErrors,
    isPredictable: optimizer !== "stepwise",
  };
  return { ...context, monitor: new EtaEstimator(setup) };
}
