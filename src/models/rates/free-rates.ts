/** +R: a free rate and proportion per category (Yang 1995). The rates' scale is arbitrary, so both are simplexes. */

import { computeGammaRates } from "../../numeric/distributions.ts";
import { createCholeskySolver, type LinearSolver } from "../../numeric/linear-algebra.ts";
import {
  addScaled,
  concatenateVectors,
  dot,
  findMaxIndex,
  normaliseBySum,
  sum,
} from "../../numeric/vectors.ts";
import type { BlockValues, DataSummary, ParameterBlock } from "../parameters.ts";
import { getRateProportionsId, hasRateSpecificMatrices, type ModelSpec } from "../spec.ts";
import { SIMPLEX } from "../transforms.ts";
import type { RateCategories, RateVariation } from "./variation.ts";

interface Category {
  rate: number;
  proportion: number;
}

/** Returns the free-rate variation of `spec`. Its parameter blocks are constant if the model name fixes them. */
export function createFreeRateVariation(spec: ModelSpec): RateVariation {
  const { categories: categoryCount, fixedLists } = spec;
  const proportionsId = getRateProportionsId(spec);
  const fromValues = (values: BlockValues): RateCategories => ({
    rates: values.rates,
    proportions: values[proportionsId],
  });
  const toValues = ({ rates, proportions }: RateCategories): BlockValues => ({
    rates,
    [proportionsId]: proportions,
  });
  const createBlock = (id: string, start: Float64Array): ParameterBlock =>
    fixedLists?.[id]
      ? { id, parameterCount: 0, start: normaliseBySum(Float64Array.from(fixedLists[id])) }
      : { id, parameterCount: categoryCount - 1, start, transform: SIMPLEX };
  const decreasing = normaliseBySum(new Float64Array(categoryCount).map((_, c) => categoryCount + 1 - c));
  // Categories that each have a matrix are not interchangeable.
  const isInterchangeable = !hasRateSpecificMatrices(spec);
  const getRestarts = isInterchangeable ? getMergeRestarts : permuteCategories;
  return {
    blocks: [
      createBlock("rates", computeGammaRates(1, categoryCount)),
      createBlock(proportionsId, decreasing),
    ],
    categoryCount,
    free: fixedLists ? undefined : { toValues },
    getCategories: (values) => normaliseRates(fromValues(values)),
    pullBack: (values, gradient) => toValues(pullBackNormalisation(fromValues(values), gradient)),
    getVariance(values) {
      const { rates, proportions } = normaliseRates(fromValues(values));
      return sum(rates.map((rate, c) => (rate - 1) ** 2 * proportions[c]));
    },
    toReportedValues: (values) => toValues(normaliseRates(fromValues(values))),
    createInformationSolver: ({ values, coordinates }, data) =>
      createPoissonSolver(fromValues(values), fromValues(coordinates), data),
    getRestartPoints: (values) => (fixedLists ? [] : getRestarts(fromValues(values)).map(toValues)),
    ...(isInterchangeable && {
      sortCategories: (values) => toValues(fromList(toSortedList(fromValues(values)))),
      embedCategories: (categories) =>
        toValues(fromList(splitCategories(toSortedList(categories), categoryCount))),
    }),
  };
}

function normaliseRates({ rates, proportions }: RateCategories): RateCategories {
  const mean = dot(rates, proportions);
  return { rates: rates.map((rate) => rate / mean), proportions };
}

/** Applies the chain rule for `normaliseRates` at `values` to `gradient`. */
function pullBackNormalisation(values: RateCategories, gradient: RateCategories): RateCategories {
  const { rates, proportions } = normaliseRates(values);
  const mean = dot(values.rates, proportions);
  const logScaleDerivative = dot(gradient.rates, rates);
  return {
    rates: proportions.map((proportion, c) => (gradient.rates[c] - proportion * logScaleDerivative) / mean),
    proportions: rates.map((rate, c) => gradient.proportions[c] - rate * logScaleDerivative),
  };
}

/** Returns a solver for the Fisher information of a Poisson mixture, as if each site's substitutions were counted. */
function createPoissonSolver(
  values: RateCategories,
  coordinates: RateCategories,
  data: DataSummary,
): LinearSolver {
  const { siteCount, substitutionCount } = data;
  const { rates, proportions } = normaliseRates(values);
  const means = rates.map((rate) => 1e-9 + (rate * substitutionCount) / siteCount);
  const u = Float64Array.of(...coordinates.rates, ...coordinates.proportions);
  const size = u.length;
  const matrix = new Float64Array(size * size);
  const addOuterProduct = (factor: number, score: Float64Array): void => {
    for (let i = 0; i < size; i++)
      addScaled(matrix.subarray(i * size, (i + 1) * size), factor * score[i], score);
  };
  const maxMean = Math.max(...means);
  const countLimit = Math.min(2000, maxMean + 5 * Math.sqrt(maxMean) + 5);
  for (let n = 0, logFactorial = 0; n < countLimit; logFactorial += Math.log(++n)) {
    const poisson = means.map((mean) => Math.exp(n * Math.log(mean) - mean - logFactorial));
    const probability = dot(poisson, proportions);
    if (probability < 1e-6) continue;
    const ratios = poisson.map((p) => p / probability);
    const rateGradient = ratios.map((ratio, c) => (ratio * proportions[c] * (n - means[c])) / rates[c]);
    const gradient = pullBackNormalisation(values, { rates: rateGradient, proportions: ratios });
    const rateScore = SIMPLEX.pullBack(coordinates.rates, values.rates, gradient.rates);
    const proportionScore = SIMPLEX.pullBack(coordinates.proportions, proportions, gradient.proportions);
    addOuterProduct(siteCount * probability, concatenateVectors([rateScore, proportionScore]));
  }
  // lnL does not depend on the norm of either simplex's coordinates; penalising those directions keeps them constant.
  addOuterProduct(siteCount, u.slice().fill(0, rates.length));
  addOuterProduct(siteCount, u.slice().fill(0, 0, rates.length));
  // Nearly equal categories make the matrix singular, so a ridge limits the step.
  for (let i = 0; i < size; i++)
    matrix[i * size + i] = 1.02 * matrix[i * size + i] + 2 * Math.sqrt(siteCount);
  return createCholeskySolver(matrix, size);
}

function toSortedList(categories: RateCategories): Category[] {
  const { rates, proportions } = normaliseRates(categories);
  return Array.from(rates, (rate, c) => ({ rate, proportion: proportions[c] })).sort(
    (a, b) => a.rate - b.rate,
  );
}

function fromList(categories: readonly Category[]): RateCategories {
  const proportions = normaliseBySum(Float64Array.from(categories, ({ proportion }) => proportion));
  return { rates: Float64Array.from(categories, ({ rate }) => rate), proportions };
}

/** Returns the rate distribution `categories` with at least `count` categories, by repeatedly halving the largest. */
function splitCategories(categories: readonly Category[], count: number): readonly Category[] {
  if (categories.length >= count) return categories;
  const largest = findMaxIndex(categories.map(({ proportion }) => proportion));
  const half = { ...categories[largest], proportion: categories[largest].proportion / 2 };
  return splitCategories(categories.toSpliced(largest, 1, half, half), count);
}

/** Returns restarts that merge one of the two closest pairs of adjacent categories, and insert a category elsewhere. */
function getMergeRestarts(values: RateCategories): RateCategories[] {
  const categories = toSortedList(values);
  const merges = categories.slice(1).map((b, c) => {
    const a = categories[c];
    const proportion = a.proportion + b.proportion;
    const rate = (a.proportion * a.rate + b.proportion * b.rate) / proportion;
    const cost = ((a.proportion * b.proportion) / proportion) * (Math.sqrt(b.rate) - Math.sqrt(a.rate)) ** 2;
    return { cost, merged: categories.toSpliced(c, 2, { rate, proportion }) };
  });
  const closestMerges = merges.sort((a, b) => a.cost - b.cost).slice(0, 2);
  return closestMerges.flatMap(({ merged }) => insertCategory(fromList(merged)));
}

/** Returns starting points that prepend a category to `categories`: a slowest, a fastest, or half of an existing one. */
export function insertCategory(categories: RateCategories): RateCategories[] {
  const { rates, proportions } = categories;
  const prependCategory = (rate: number, proportion: number, others = categories): RateCategories => ({
    rates: Float64Array.of(rate, ...others.rates),
    proportions: normaliseBySum(Float64Array.of(proportion, ...others.proportions)),
  });
  const splitCategory = (c: number): RateCategories =>
    prependCategory(1.5 * rates[c] + 0.02, proportions[c] / 2, {
      rates: rates.with(c, 0.5 * rates[c]),
      proportions: proportions.with(c, proportions[c] / 2),
    });
  const splits = [...rates.keys()].filter((c) => rates[c] > 0).map(splitCategory);
  return [prependCategory(0.01, 0.05), prependCategory(2.5 * Math.max(...rates), 0.01), ...splits];
}

/** Returns a starting point for every permutation of the rate categories, for a model with a matrix per category. */
export function permuteCategories({ rates, proportions }: RateCategories): RateCategories[] {
  let orders: number[][] = [[]];
  for (const c of rates.keys())
    orders = orders.flatMap((order) => Array.from({ length: c + 1 }, (_, i) => order.toSpliced(i, 0, c)));
  return orders.map((order) =>
    fromList(order.map((c) => ({ rate: rates[c] + 0.01, proportion: proportions[c] + 0.1 }))),
  );
}
