/**
 * A local search for the model with the highest score, which is lnL less a penalty for each parameter. Every candidate is
 * fitted as a sub-model of the model with all property weights, so that its gradient also predicts the omitted weights.
 */
import { countParameters, type Model } from "../../models/model.ts";
import type { BlockValues, FixedParameters } from "../../models/parameters.ts";
import { formatModelName, hasRateSpecificMatrices, type ModelSpec, withWeights } from "../../models/spec.ts";
import { sum } from "../../numeric/vectors.ts";
import type { Fitter } from "../fitting/fitter.ts";
import { restartFreeRates } from "../fitting/free-rate-search.ts";
import { countFreeParameters } from "../fitting/model-sets.ts";
import { LikelihoodObjective } from "../fitting/objective.ts";
import { type Fit, getBestFit, predictStart } from "../fitting/optimum.ts";
import { scaleLengths } from "../fitting/tree-length.ts";
import { proposeRateDistributions } from "./rate-distributions.ts";
import { predictWeightSubsets } from "./weight-subsets.ts";

/** The largest assumed ratio of an optimisation's remaining gain in lnL to the gain that its next step predicts. */
const GAIN_FACTOR = 2;
const MAX_RATE_PROPOSALS = 3;

/** Limits in lnL units. */
interface SearchLimits {
  /** The predicted gain at which a candidate's optimisation converges. */
  tolerance: number;
  /** The largest predicted score deficit at which a subset of weights, or a rate distribution, is fitted. */
  maxWeightsDeficit: number;
  maxRatesDeficit: number;
  /** The largest score deficit of a matrix that may rank first under another rate distribution. */
  maxMatrixDeficit: number;
}

/** Returns the limits for `spec`. A profile mixture gets fewer evaluations, as each costs about 20 times more. */
const getLimits = ({ profiles }: ModelSpec): SearchLimits =>
  profiles
    ? { tolerance: 0.15, maxWeightsDeficit: 0, maxRatesDeficit: 1.5, maxMatrixDeficit: 3 }
    : { tolerance: 0.01, maxWeightsDeficit: 1, maxRatesDeficit: 3, maxMatrixDeficit: 8 };

/** A model, and its starting values. Its property weights start at zero unless `values` has them. */
export interface CandidateStart {
  spec: ModelSpec;
  values: BlockValues;
}

/** Returns the values of the parameters of the rate distribution of `fit`. */
export function getRateValues({ objective, point }: Fit): BlockValues {
  return Object.fromEntries(objective.model.rates.blocks.map(({ id }) => [id, point.values[id]]));
}

/** The fits of the candidate models on the data and tree of one fitter. */
export class CandidateSet {
  readonly fitter: Fitter;
  readonly #weightIds: readonly string[];
  readonly #parameterPenalty: number;
  readonly #onFit: () => void;
  /** The best converged fit of each model, by name. */
  readonly #fits = new Map<string, Fit>();
  /** The names of the models whose optimisation has been started. */
  readonly #visitedNames = new Set<string>();

  /** `parameterPenalty` is in lnL units: ln(site count) / 2 for BIC. `onFit` is called as each fit converges. */
  constructor(fitter: Fitter, weightIds: readonly string[], parameterPenalty: number, onFit: () => void) {
    [this.fitter, this.#weightIds, this.#parameterPenalty, this.#onFit] = [
      fitter,
      weightIds,
      parameterPenalty,
      onFit,
    ];
  }

  getScore(fit: Fit): number {
    return fit.point.lnL - this.#parameterPenalty * countFreeParameters(fit);
  }

  getBestScore(): number {
    return this.getScore(this.getRanking()[0]);
  }

  /** Returns the converged fits by decreasing score. */
  getRanking(): Fit[] {
    return this.#rankFits([...this.#fits.values()]);
  }

  /** Adds a converged `fit`, unless a fit of the same model has a higher lnL. */
  add(fit: Fit): void {
    const name = formatModelName(fit.spec);
    this.#fits.set(name, getBestFit([this.#fits.get(name) ?? fit, fit]));
    this.#visitedNames.add(name);
    this.#onFit();
  }

  /**
   * Fits each of `starts` with its best subset of weights, in the order of the scores that one gradient predicts. Returns
   * the fits by decreasing score, without those that were abandoned as too far below the best of them or below `minScore`.
   * The first `minFitCount` are not abandoned.
   */
  async fitMatrices(
    starts: readonly CandidateStart[],
    minScore = -Infinity,
    minFitCount = 0,
  ): Promise<Fit[]> {
    const initialPoints = await Promise.all(starts.map((start) => this.#evaluateStart(start)));
    const ordered = initialPoints
      .filter(({ point }) => Number.isFinite(point.lnL))
      .map((initial) => ({ initial, score: this.#rankWeightSubsets(initial, 1)[0].score }))
      .sort((a, b) => b.score - a.score);
    const fits: Fit[] = [];
    for (const { initial } of ordered) {
      const bestScore = Math.max(minScore, ...fits.map((fit) => this.getScore(fit)));
      const maxDeficit = fits.length < minFitCount ? Infinity : getLimits(initial.spec).maxMatrixDeficit;
      const fit = await this.#fitBestWeights(initial, bestScore - maxDeficit);
      if (fit) fits.push(fit);
    }
    return this.#rankFits(fits);
  }

  /**
   * Chooses the rate distribution for the first of `fits`, which are ranked and have one rate distribution, and tries it
   * on those with a similar score.
   */
  async refitWithBestRates([first, ...others]: readonly Fit[]): Promise<void> {
    if (!first) return;
    const refined = await this.#fitBestRates(first);
    if (refined === first) return;
    const { rates, categories, invariant } = refined.spec;
    const scale = sum(refined.point.values.lengths) / sum(first.point.values.lengths);
    const starts = others
      .filter((fit) => this.getScore(fit) > this.getScore(first) - getLimits(fit.spec).maxMatrixDeficit)
      .map(({ spec, point }) => ({
        spec: { ...spec, rates, categories, invariant },
        values: scaleLengths({ ...point.values, ...getRateValues(refined) }, scale),
      }));
    await this.fitMatrices(starts, this.getScore(refined) + getLimits(refined.spec).maxMatrixDeficit);
  }

  /** Returns the best fit that changes of the rate distribution and of the weights reach from `initial`. */
  async #fitBestRates(initial: Fit): Promise<Fit> {
    if (hasRateSpecificMatrices(initial.spec)) return this.#restartRates(initial);
    const maxDeficit = getLimits(initial.spec).maxRatesDeficit;
    const proposals = await proposeRateDistributions(initial, this.#parameterPenalty);
    const predictedGain = Math.max(0, proposals[0]?.deltaScore ?? 0);
    const starts = proposals
      .filter(({ spec, deltaScore }) => deltaScore > predictedGain - maxDeficit && !this.#isVisited(spec))
      .slice(0, MAX_RATE_PROPOSALS);
    let best = initial;
    for (const start of starts) {
      const fit = await this.#fitBestWeights(await this.#evaluateStart(start), this.getScore(best));
      if (fit) [best] = this.#rankFits([best, fit]);
    }
    // If the other parameters have moved enough to gain more than was predicted, the predictions are out of date.
    const isOutdated = this.getScore(best) - this.getScore(initial) > predictedGain + maxDeficit;
    return isOutdated ? this.#fitBestRates(best) : best;
  }

  /** Searches for other optima of the rates of a model with a matrix for each rate category. */
  async #restartRates(fit: Fit): Promise<Fit> {
    const { objective, fixedParameters } = fit;
    const { free } = objective.model.rates;
    if (!free) return fit;
    const optima = await restartFreeRates(objective, free, fit, fixedParameters);
    const best = getBestFit(optima.map((optimum) => ({ ...fit, ...optimum })));
    if (best.point.lnL < fit.point.lnL + objective.tolerance) return fit;
    // The other subsets of weights were fitted at the lower optimum.
    for (const { spec } of this.#rankWeightSubsets(fit)) {
      this.#fits.delete(formatModelName(spec));
      this.#visitedNames.delete(formatModelName(spec));
    }
    this.add(best);
    return (await this.#fitBestWeights(best, this.getScore(best))) ?? best;
  }

  /** Evaluates lnL and its gradient at `start`, and returns them as a fit that has not converged. */
  async #evaluateStart({ spec, values }: CandidateStart): Promise<Fit> {
    const objective = this.#createObjective(this.fitter.buildModel(withWeights(spec, this.#weightIds)));
    const point = await objective.evaluate(objective.coordinates.fromValues(values));
    return {
      spec,
      objective,
      point,
      secants: [],
      converged: false,
      fixedParameters: this.#fixOmittedWeights(spec),
    };
  }

  /**
   * Fits the subset of weights with the best predicted score, and repeats that from the best fit until no unvisited
   * subset is promising. Returns the best fit, or undefined if none was expected to reach `minScore`.
   */
  async #fitBestWeights(initial: Fit, minScore: number): Promise<Fit | undefined> {
    const [predicted, optimistic] = [1, GAIN_FACTOR].map(
      (factor) => this.#rankWeightSubsets(initial, factor)[0].spec,
    );
    // The extra weights of the optimistic subset may be omitted later, so their penalty must not end its fit.
    const extraPenalty =
      this.#parameterPenalty * Math.max(0, optimistic.weights.length - predicted.weights.length);
    let best = await this.#optimise(initial, optimistic, minScore - extraPenalty);
    const { tolerance, maxWeightsDeficit } = getLimits(initial.spec);
    // A deficit above the penalty, as with very few sites, would admit every subset of the weights that have no effect.
    const maxDeficit = Math.min(maxWeightsDeficit, this.#parameterPenalty / 2);
    while (best) {
      const bestScore = this.getScore(best);
      const next = this.#rankWeightSubsets(best).find(({ spec }) => !this.#isVisited(spec));
      if (!next || next.score < Math.max(minScore, bestScore) - maxDeficit + tolerance) break;
      const fit = await this.#optimise(best, next.spec, bestScore);
      if (fit) [best] = this.#rankFits([best, fit]);
    }
    return best;
  }

  /** Returns every sub-model of `fit.objective`, by decreasing predicted score, with gains multiplied by `gainFactor`. */
  #rankWeightSubsets(fit: Fit, gainFactor = GAIN_FACTOR): { spec: ModelSpec; score: number }[] {
    const score = this.getScore(fit);
    return predictWeightSubsets(fit)
      .map(({ weights, deltaLnL }) => ({
        spec: withWeights(fit.spec, weights),
        score:
          score +
          (Math.max(deltaLnL, gainFactor * deltaLnL) || 0) -
          this.#parameterPenalty * (weights.length - fit.spec.weights.length),
      }))
      .sort((a, b) => b.score - a.score);
  }

  /** Fits `spec`, a sub-model of `source.objective`, from `source`. Returns undefined once `minScore` is unreachable. */
  async #optimise(source: Fit, spec: ModelSpec, minScore: number): Promise<Fit | undefined> {
    this.#visitedNames.add(formatModelName(spec));
    const { model } = source.objective;
    const fixedParameters = this.#fixOmittedWeights(spec);
    const minLnL = minScore + this.#parameterPenalty * countParameters(model, fixedParameters);
    // The gradient at `source` is reused, unless `spec` omits a weight that is not zero there.
    const isFeasible = Object.keys(fixedParameters).every((id) => source.point.values[id][0] === 0);
    const start = isFeasible ? source.point.x : predictStart({ ...source, fixedParameters }).x;
    const objective = this.#createObjective(model);
    const optimum = await objective.maximise(start, fixedParameters, {
      secants: source.secants,
      evaluate: async (x) =>
        x.every((u, i) => u === source.point.x[i]) ? source.point : objective.evaluate(x),
      shouldStop: ({ lnL }, gain) => lnL + GAIN_FACTOR * gain + objective.tolerance < minLnL,
    });
    const fit = { ...optimum, spec, objective, fixedParameters };
    if (!Number.isFinite(fit.point.lnL) || (!optimum.converged && fit.point.lnL < minLnL)) return undefined;
    this.add(fit);
    return fit;
  }

  #createObjective(model: Model): LikelihoodObjective {
    const objective = new LikelihoodObjective(this.fitter.likelihood, model);
    objective.tolerance = getLimits(model.spec).tolerance;
    return objective;
  }

  #fixOmittedWeights({ weights }: ModelSpec): FixedParameters {
    return Object.fromEntries(this.#weightIds.filter((id) => !weights.includes(id)).map((id) => [id, 0]));
  }

  #isVisited(spec: ModelSpec): boolean {
    return this.#visitedNames.has(formatModelName(spec));
  }

  #rankFits(fits: readonly Fit[]): Fit[] {
    return fits.toSorted((a, b) => this.getScore(b) - this.getScore(a));
  }
}
