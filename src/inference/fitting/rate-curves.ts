/**
 * Each pattern's likelihood as a function of its rate, with all other parameters fixed. These curves give lnL at any tree
 * scale and under any rate distribution, with no further evaluation on the tree.
 */
import { classifyPairs } from "../../data/patterns.ts";
import type { Likelihood } from "../../engine/likelihood.ts";
import type { Model } from "../../models/model.ts";
import type { BlockValues } from "../../models/parameters.ts";
import type { RateCategories } from "../../models/rates/variation.ts";
import {
  addScaled,
  clamp,
  concatenateVectors,
  divideBy,
  dot,
  multiplyBy,
  sum,
} from "../../numeric/vectors.ts";

/** The number of points in each interpolating polynomial. */
const ORDER = 8;
/** Substitutions per site over the tree at the lowest evaluated rate. `extrapolateCurves` applies below that rate. */
const MIN_SUBSTITUTIONS = 0.2;
/** The range of ln(rate) that `tabulateLnLByScale` extrapolates below `minLogRate`. Below it, likelihood is linear in rate. */
const TAIL_WIDTH = 3;
/** A finite substitute for ln(rate) at rate zero. */
const LN_ZERO = -1000;
/** The bin width, in lnL, for merging site patterns by their lnL increases below and above the middle evaluated rate. */
const BIN_WIDTH = 0.4;
/** The finite-difference step in ln(rate). */
const DIFFERENCE_STEP = 1e-5;
/** A lower bound on likelihoods, such that the product of two does not underflow. */
export const MIN_LIKELIHOOD = 1e-150;

/** The lnL of each bin of similar sites at ln(rate) = `minLogRate`, `minLogRate + spacing`, … `maxLogRate`. */
export interface RateCurves {
  minLogRate: number;
  maxLogRate: number;
  spacing: number;
  /** Site lnL, indexed by [rate][bin], or by [rate][category × bin count + bin] with a rate matrix per category. */
  lnL: Float64Array[];
  /** The number of sites in each bin of similar sites. */
  siteCounts: Float64Array;
}

/** Returns the entries of `row`, the values of all `curves` at one rate, that apply to the rate category `category`. */
function selectCategory(row: Float64Array, category: number, curves: RateCurves): Float64Array {
  const { length } = curves.siteCounts;
  return row.length === length ? row : row.subarray(category * length, (category + 1) * length);
}

/** Returns the rate curves of `model` at `values` up to at least `maxRate`. Each rate costs one single-rate evaluation. */
export async function computeRateCurves(
  likelihood: Likelihood,
  model: Model,
  values: BlockValues,
  maxRate: number,
): Promise<RateCurves> {
  const treeLength = sum(values.lengths);
  // A site with more substitutions has a higher curvature of lnL, which needs a smaller grid spacing.
  const spacing = clamp(3 / Math.sqrt(treeLength), 0.5, 0.7);
  const minLogRate = Math.log(MIN_SUBSTITUTIONS / treeLength);
  const length = Math.max(ORDER, 1 + Math.ceil((Math.log(maxRate) - minLogRate) / spacing));
  const rates = Array.from({ length }, (_, i) => Math.exp(minLogRate + i * spacing));
  const { isRateSpecific } = model.classes;
  const tables = await Promise.all(
    Array.from({ length: isRateSpecific ? model.rates.categoryCount : 1 }, (_, category) => {
      const isIncluded = (c: number): boolean =>
        !isRateSpecific || model.componentSpecs[c].category === category;
      return likelihood.computePatternLnLByRate(model, values, rates, isIncluded);
    }),
  );
  const maxLogRate = minLogRate + spacing * (length - 1);
  return { minLogRate, maxLogRate, spacing, ...mergeCurves(tables, likelihood.patterns.patternWeights) };
}

/** Replaces similar curves by their mean, to reduce their number. `tables` is indexed by [category][rate][pattern]. */
function mergeCurves(
  tables: Float64Array[][],
  patternWeights: Float64Array,
): Pick<RateCurves, "lnL" | "siteCounts"> {
  const toBins = (from: Float64Array, to: Float64Array): Int32Array =>
    new Int32Array(
      addScaled(addScaled(new Float64Array(to.length), 1 / BIN_WIDTH, to), -1 / BIN_WIDTH, from),
    );
  const [lnL, ...otherTables] = tables;
  const middle = lnL.length >> 1;
  const { classOf: binOf, representatives } = otherTables.reduce(
    (bins, table) => classifyPairs(bins.classOf, toBins(lnL[middle], table[middle])),
    classifyPairs(toBins(lnL[0], lnL[middle]), toBins(lnL[middle], lnL[lnL.length - 3])),
  );
  const sumByBin = (values: Float64Array): Float64Array => {
    const sums = new Float64Array(representatives.length);
    for (let p = 0; p < values.length; p++) sums[binOf[p]] += values[p];
    return sums;
  };
  const siteCounts = sumByBin(patternWeights);
  const computeMeans = (rate: number): Float64Array =>
    concatenateVectors(
      tables.map((table) => divideBy(sumByBin(multiplyBy(table[rate], patternWeights)), siteCounts)),
    );
  return { lnL: lnL.map((_, rate) => computeMeans(rate)), siteCounts };
}

/** Returns each curve's lnL at `position` < 1, in `spacing` steps, from k ln(rate) − c × rate through its first two points. */
function extrapolateCurves(
  { spacing, lnL: [firstLnLs, secondLnLs] }: RateCurves,
  position: number,
): Float64Array {
  const [secondOffset, offset] = [Math.expm1(spacing), Math.expm1(position * spacing)];
  const result = new Float64Array(firstLnLs.length);
  for (let p = 0; p < result.length; p++) {
    const increase = secondLnLs[p] - firstLnLs[p];
    // k counts substitutions. Without gaps, c × rate is about MIN_SUBSTITUTIONS at the lowest rate.
    const k = Math.max(0, Math.round((increase + MIN_SUBSTITUTIONS * secondOffset) / spacing));
    result[p] = firstLnLs[p] + k * position * spacing - ((k * spacing - increase) / secondOffset) * offset;
  }
  return result;
}

/** Returns a Lagrange interpolator of `curves` in ln(rate). Points are padded, as it is accurate only near the middle. */
function createInterpolator(curves: RateCurves): (logRate: number) => Float64Array {
  const padding = Array.from({ length: ORDER / 2 }, (_, i) => extrapolateCurves(curves, i - ORDER / 2));
  const points = [...padding, ...curves.lnL];
  return (logRate) => {
    const gridPosition = (logRate - curves.minLogRate) / curves.spacing;
    if (gridPosition < 1) return extrapolateCurves(curves, gridPosition);
    const position = gridPosition + padding.length;
    const result = new Float64Array(points[0].length);
    const start = Math.min(Math.ceil(position - ORDER / 2), points.length - ORDER);
    for (let i = start; i < start + ORDER; i++) {
      let coefficient = 1;
      for (let j = start; j < start + ORDER; j++) if (j !== i) coefficient *= (position - j) / (i - j);
      addScaled(result, coefficient, points[i]);
    }
    return result;
  };
}

/**
 * Returns lnL, less a constant, under each of `distributions` (rows) with all rates multiplied by exp(j × `step`), for j
 * from −`stepCount` to `stepCount` (columns). It is −Infinity where a rate exceeds the range of `curves`.
 */
export function tabulateLnLByScale(
  curves: RateCurves,
  distributions: readonly RateCategories[],
  step: number,
  stepCount: number,
): Float64Array[] {
  const { siteCounts, spacing } = curves;
  const origin = curves.minLogRate - TAIL_WIDTH;
  // A long tree has small steps and a high curvature of lnL, which need table columns between the steps.
  const stride = step < 0.1 ? 3 : 1;
  const width = step / stride;
  const columnCount = Math.floor((TAIL_WIDTH + spacing * (curves.lnL.length - 1)) / width);
  const logRates = Array.from({ length: columnCount }, (_, column) =>
    column === 0 ? LN_ZERO : origin + column * width,
  );
  const table = tabulateLikelihoods(curves, logRates);
  const mixture = new Float64Array(siteCounts.length);
  return distributions.map(({ rates, proportions }) => {
    const positions = rates.map((rate) => (Math.log(rate) - origin) / width);
    const lastStep = Math.min(stepCount, Math.floor((columnCount - 2 - Math.max(...positions)) / stride));
    const row = new Float64Array(2 * stepCount + 1).fill(-Infinity);
    for (let j = -stepCount; j <= lastStep; j++) {
      mixture.fill(MIN_LIKELIHOOD);
      for (let c = 0; c < positions.length; c++) {
        // Linear interpolation between two columns has errors that cancel on average.
        const position = positions[c] + j * stride;
        const column = Math.max(0, Math.floor(position));
        const fraction = column > 0 ? position - column : Math.exp((position - 1) * width);
        const lower = selectCategory(table[column], c, curves);
        const upper = selectCategory(table[column + 1], c, curves);
        addInterpolated(mixture, proportions[c], fraction, lower, upper);
      }
      row[stepCount + j] = sumLogarithms(mixture, siteCounts);
    }
    return row;
  });
}

/** Returns a function from rate categories to lnL on `curves`, less a constant, and its gradient by rate and proportion. */
export function createCurveLikelihood(
  curves: RateCurves,
): (categories: RateCategories) => { lnL: number; gradient: RateCategories } {
  const { siteCounts } = curves;
  const interpolators: ReturnType<typeof createInterpolator>[] = [];
  const interpolateCategory = (logRate: number, c: number): Float64Array => {
    interpolators[c] ??= createInterpolator({
      ...curves,
      lnL: curves.lnL.map((row) => selectCategory(row, c, curves)),
    });
    return interpolators[c](logRate);
  };
  return ({ rates, proportions }) => {
    const logRates = Array.from(rates, (rate) => Math.max(LN_ZERO, Math.log(rate)));
    const lnLs = logRates.map(interpolateCategory);
    const shiftedLnLs = logRates.map((logRate, c) => interpolateCategory(logRate + DIFFERENCE_STEP, c));
    const gradient = { rates: new Float64Array(rates.length), proportions: new Float64Array(rates.length) };
    const likelihoods = new Float64Array(rates.length);
    let lnL = 0;
    for (let p = 0; p < siteCounts.length; p++) {
      let maxLnL = -Infinity;
      for (const row of lnLs) maxLnL = Math.max(maxLnL, row[p]);
      for (let c = 0; c < rates.length; c++) likelihoods[c] = Math.exp(lnLs[c][p] - maxLnL);
      const mixture = dot(likelihoods, proportions);
      lnL += siteCounts[p] * (maxLnL + Math.log(mixture));
      for (let c = 0; c < rates.length; c++) {
        const derivative = (siteCounts[p] * likelihoods[c]) / mixture;
        const change = shiftedLnLs[c][p] - lnLs[c][p];
        gradient.proportions[c] += derivative;
        if (rates[c] > 0)
          gradient.rates[c] += (derivative * proportions[c] * change) / (DIFFERENCE_STEP * rates[c]);
      }
    }
    return { lnL: Math.max(...logRates) > curves.maxLogRate ? -Infinity : lnL, gradient };
  };
}

/** Returns the likelihoods of `curves` at each of `logRates`, scaled so that each bin's maximum is 1. */
export function tabulateLikelihoods(curves: RateCurves, logRates: readonly number[]): Float64Array[] {
  const interpolateCurves = createInterpolator(curves);
  const table = logRates.map((logRate) => interpolateCurves(Math.max(LN_ZERO, logRate)));
  const binCount = curves.siteCounts.length;
  const maxima = new Float64Array(binCount).fill(-Infinity);
  for (const column of table)
    for (let p = 0; p < column.length; p++)
      if (column[p] > maxima[p % binCount]) maxima[p % binCount] = column[p];
  for (const column of table)
    for (let p = 0; p < column.length; p++) column[p] = Math.exp(column[p] - maxima[p % binCount]) || 0;
  return table;
}

/** Adds `factor` times the linear interpolation between `a` and `b` at fraction `t` to `target`. */
function addInterpolated(
  target: Float64Array,
  factor: number,
  t: number,
  a: Float64Array,
  b: Float64Array,
): void {
  for (let p = 0; p < a.length; p++) target[p] += factor * (a[p] + t * (b[p] - a[p]));
}

/** Returns Σ count × ln(value). Values with a count of 1, the majority, are multiplied first to save logarithms. */
function sumLogarithms(values: Float64Array, counts: Float64Array): number {
  let total = 0;
  let product = 1;
  for (let p = 0; p < counts.length; p++) {
    if (counts[p] !== 1) total += counts[p] * Math.log(values[p]);
    else product *= values[p];
    if (product > MIN_LIKELIHOOD) continue;
    total += Math.log(product);
    product = 1;
  }
  return total + Math.log(product);
}
