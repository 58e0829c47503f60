/** Among-site rate variation, as a discrete distribution with mean 1. */
import type { BlockValues, FixedParameters, ParameterGroup } from "../parameters.ts";

export interface RateCategories {
  rates: Float64Array;
  proportions: Float64Array;
}

/** Options for the grid of shape parameters on which the search for other local optima evaluates lnL. */
export interface GridOptions {
  fixedParameters: FixedParameters;
  /** The grid spacing, in ln(shape). */
  step: number;
  /** Whether to cover all shapes, for data that may be uninformative, instead of only those near the current one. */
  coversFullRange: boolean;
}

export interface FreeCategories {
  /** Inverts `RateVariation.getCategories`, up to the scale of the rates. */
  toValues(categories: RateCategories): BlockValues;
}

/** A model of among-site rate variation. A method that returns `BlockValues` returns only the blocks that it overrides. */
export interface RateVariation extends ParameterGroup {
  categoryCount: number;
  /** The inverse of `getCategories`, present if every category's rate and proportion are free parameters. */
  free?: FreeCategories;
  getCategories(values: BlockValues): RateCategories;
  /** Applies the chain rule to the `gradient` with respect to the categories, and returns ∂lnL/∂`values`. */
  pullBack(values: BlockValues, gradient: RateCategories): BlockValues;
  /** Returns the variance of the rates of variable sites. For +G it is the variance of the continuous distribution. */
  getVariance(values: BlockValues): number;
  /** Rescales the rates to mean 1, if their scale is arbitrary. */
  toReportedValues?(values: BlockValues): BlockValues;
  /** Sorts the categories by rate, if their order is arbitrary. */
  sortCategories?(values: BlockValues): BlockValues;
  /** Returns the values that represent `categories`. Present only for free rates whose categories are interchangeable. */
  embedCategories?(categories: RateCategories): BlockValues;
  /** Returns points from which optimising only the rate variation may find another local optimum. */
  getRestartPoints?(values: BlockValues, fixedParameters: FixedParameters): BlockValues[];
  /** Returns a starting point near each nested rate distribution, with the same variance as at `values`. */
  getNestedStarts?(values: BlockValues, fixedParameters: FixedParameters): BlockValues[];
  /** Returns an ascending grid of shape parameters, in which `shapes[currentIndex]` is the shape in `values`. */
  getShapeGrid?(values: BlockValues, options: GridOptions): { shapes: BlockValues[]; currentIndex: number };
}

export const EQUAL_RATES: RateVariation = {
  blocks: [],
  categoryCount: 1,
  getCategories: () => ({ rates: Float64Array.of(1), proportions: Float64Array.of(1) }),
  pullBack: () => ({}),
  getVariance: () => 0,
  createInformationSolver: () => (b) => b,
};
