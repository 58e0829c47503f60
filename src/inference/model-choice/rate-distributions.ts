/** Predicts the lnL of a fitted model under other rate distributions, from one set of rate curves. */
import { MAX_CATEGORY_COUNT } from "../../io/model/model-name-modifiers.ts";
import { createRateVariation } from "../../models/model.ts";
import type { BlockValues } from "../../models/parameters.ts";
import { ALPHA } from "../../models/rates/gamma.ts";
import { P_INVARIANT } from "../../models/rates/invariant.ts";
import type { FreeCategories, RateCategories } from "../../models/rates/variation.ts";
import type { ModelSpec } from "../../models/spec.ts";
import { sum } from "../../numeric/vectors.ts";
import {
  FreeRateSurrogate,
  generateNestedOptima,
  getBestOptimum,
  RATE_RANGE,
  withRateCategories,
} from "../fitting/free-rate-search.ts";
import type { Fit } from "../fitting/optimum.ts";
import { computeRateCurves } from "../fitting/rate-curves.ts";
import { findRateOptima } from "../fitting/scale-grid.ts";
import { scaleLengths } from "../fitting/tree-length.ts";

/** The enumeration of free-rate models ends after this many consecutive ones that do not improve the score. */
const MAX_FAILED_SIZES = 3;
const GAMMA_CATEGORY_COUNT = 4;

/** Converts a single variable category, with or without an invariant one, to the parameters of +E or +I. */
const SINGLE_CATEGORY: FreeCategories = {
  toValues: ({ proportions }) => ({ [P_INVARIANT.id]: proportions.slice(1) }),
};

export interface RateProposal {
  spec: ModelSpec;
  /** The starting values of a fit of `spec`. */
  values: BlockValues;
  /** The predicted change in lnL, less the penalty for the change in the number of parameters. */
  deltaScore: number;
}

const countRateParameters = (spec: ModelSpec): number =>
  sum(createRateVariation(spec).blocks.map(({ parameterCount }) => parameterCount));

/**
 * Returns the model of `fit` under +E, +I, +G4, +I+G4, +Rk and +I+Rk, best first. `parameterPenalty` is in lnL units. Only the
 * scale of the branch lengths is refitted, so the predictions are lower bounds, apart from interpolation error.
 */
export async function proposeRateDistributions(fit: Fit, parameterPenalty: number): Promise<RateProposal[]> {
  const { likelihood, model } = fit.objective;
  const { values } = fit.point;
  const current = model.rates.getCategories(values);
  const curves = await computeRateCurves(likelihood, model, values, RATE_RANGE * Math.max(...current.rates));
  const surrogate = new FreeRateSurrogate(curves, sum(values.lengths));
  const computeScore = (spec: ModelSpec, categories: RateCategories): number =>
    surrogate.getLnL(categories) - parameterPenalty * countRateParameters(spec);
  const currentScore = computeScore(fit.spec, current);
  const proposals: RateProposal[] = [];

  let [bestScore, failureCount] = [-Infinity, 0];
  for await (const { optima, invariant } of generateNestedOptima(surrogate, MAX_CATEGORY_COUNT.R)) {
    // A rate at the surrogate's limit diverges to fit one or two sites.
    const finiteOptima = optima.filter(({ isAtMaxRate }) => !isAtMaxRate);
    const optimum = getBestOptimum(finiteOptima.length > 0 ? finiteOptima : optima);
    const categories = optimum.rates.length - Number(invariant);
    const spec: ModelSpec = { ...fit.spec, invariant, rates: categories > 1 ? "R" : "E", categories };
    const { free = SINGLE_CATEGORY } = createRateVariation(spec);
    const score = computeScore(spec, optimum);
    proposals.push({
      spec,
      values: withRateCategories(values, free, optimum),
      deltaScore: score - currentScore,
    });
    [bestScore, failureCount] = score > bestScore ? [score, 0] : [bestScore, failureCount + 1];
    if (failureCount === MAX_FAILED_SIZES) break;
  }

  const start = { [ALPHA.id]: ALPHA.start, [P_INVARIANT.id]: P_INVARIANT.start, ...values };
  for (const invariant of [false, true]) {
    const spec: ModelSpec = { ...fit.spec, invariant, rates: "G", categories: GAMMA_CATEGORY_COUNT };
    const variation = createRateVariation(spec);
    const [{ scale, shape }] = await findRateOptima(variation, start, {}, curves);
    const { rates, proportions } = variation.getCategories(shape);
    const score = computeScore(spec, { rates: rates.map((rate) => rate * scale), proportions });
    proposals.push({
      spec,
      values: scaleLengths({ ...values, ...shape }, scale),
      deltaScore: score - currentScore,
    });
  }
  return proposals
    .filter(({ deltaScore }) => Number.isFinite(deltaScore))
    .sort((a, b) => b.deltaScore - a.deltaScore);
}
