/** Adds checkpointing and progress reporting to the engine's likelihood. */
import { getSiteProfiles, type Patterns } from "../../data/patterns.ts";
import {
  type EngineOptions,
  type EvaluationRequest,
  Likelihood,
  type PatternEvaluation,
} from "../../engine/likelihood.ts";
import type { Mixture } from "../../models/mixture.ts";
import type { MixtureModel } from "../../models/model.ts";
import type { BlockValues } from "../../models/parameters.ts";

/** All the data that a checkpointed result depends on. */
export type CheckpointInputs = readonly (string | Float64Array | Int32Array | Patterns["rows"][number])[];

/** Persistent memoisation. A fit is deterministic, so a resumed run requests the same results in the same order. */
export interface Checkpoint {
  /**
   * Calls `onRestored` and returns the result saved for `inputs`, or else saves the serialisable result of `compute`,
   * unless that took less than `minDurationMs`.
   */
  getOrCompute<Result>(
    inputs: CheckpointInputs,
    compute: () => Promise<Result>,
    onRestored: () => void,
    minDurationMs?: number,
  ): Promise<Result>;
}

/** Called when an evaluation starts, with its `cost` in the units of `estimateCost`. Returns a callback for its end. */
export type EvaluationListener = (model: MixtureModel, cost: number, isRestored?: boolean) => () => void;

interface MonitorOptions extends EngineOptions {
  checkpoint?: Checkpoint;
  onEvaluation?: EvaluationListener;
}

/** The minimum `estimateCost`, about 10 to 20 ms, of a result that is checkpointed. */
const MIN_CHECKPOINT_COST = 1.5e8;

/** Returns the cost of an evaluation relative to one that includes the gradient. */
const getCostFraction = (outputs: string | readonly string[]): number =>
  outputs.includes("gradient") ? 1 : 0.3;

export class MonitoredLikelihood extends Likelihood<MonitorOptions> {
  /** Returns the cost of lnL and its gradient: taxa × patterns × components × states². */
  estimateCost(model: MixtureModel, componentCount: number = model.componentCount): number {
    const { rows, patternWeights } = this.patterns;
    return rows.length * patternWeights.length * componentCount * model.observedStateOf.length ** 2;
  }

  /** Checkpoints `compute`, whose result must be serialisable and depend only on `label`, `model` and `values`. */
  getOrCompute<Result>(
    label: string,
    model: MixtureModel,
    values: BlockValues,
    compute: () => Promise<Result>,
    mixture?: Mixture,
  ): Promise<Result> {
    const { checkpoint, onEvaluation } = this.options;
    const cost = this.estimateCost(model, mixture?.components.length);
    if (!checkpoint || cost < MIN_CHECKPOINT_COST) return compute();
    const { eigenSystems, components, groupOf, siteProfiles } = mixture ?? model.buildMixture(values).mixture;
    const inputs = [
      label,
      JSON.stringify([this.tree.tips, components]),
      this.tree.parent,
      ...this.patterns.rows,
      this.patterns.patternWeights,
      groupOf ?? "",
      siteProfiles ? getSiteProfiles(this.patterns, siteProfiles.source) : "",
      ...eigenSystems.flatMap((system) => [system.frequencies, system.eigenvalues, system.eigenvectors]),
      ...Object.entries(values).flat(),
    ];
    return checkpoint.getOrCompute(inputs, compute, () =>
      onEvaluation?.(model, cost * getCostFraction(label), true)(),
    );
  }

  protected override runEvaluation(request: EvaluationRequest): Promise<PatternEvaluation> {
    const { outputs, model, values, mixture } = request;
    return this.getOrCompute(outputs.join(), model, values, () => super.runEvaluation(request), mixture);
  }

  protected override async runBlocks(...args: Parameters<Likelihood["runBlocks"]>): Promise<void> {
    const [{ model, mixture, outputs }] = args;
    const cost = this.estimateCost(model, mixture.components.length) * getCostFraction(outputs);
    const onEnd = this.options.onEvaluation?.(model, cost);
    await super.runBlocks(...args);
    onEnd?.();
  }
}
