/** A null model is nested in an alternative model if it equals the alternative with some free parameters fixed. */

import { createRateVariation, getInitialValues, type Model } from "./model.ts";
import { type BlockValues, isScalar, type ScalarParameter } from "./parameters.ts";
import { ALPHA } from "./rates/gamma.ts";
import { P_INVARIANT } from "./rates/invariant.ts";
import { getWeightSdId, type ModelSpec } from "./spec.ts";
import { createWeightSdTerm, getTerms } from "./terms.ts";

/** Caches each specification's scalar parameters, because a model selection tests thousands of pairs for nesting. */
const scalarCache = new WeakMap<ModelSpec, ScalarParameter[]>();

function getScalars(spec: ModelSpec): ScalarParameter[] {
  return scalarCache.getOrInsertComputed(spec, () => [
    ...getTerms(spec),
    ...(spec.spreads ?? []).map(createWeightSdTerm),
    ...createRateVariation(spec).blocks.filter(isScalar),
  ]);
}

/** Returns the value of a scalar parameter that `spec` fixes or lacks, or undefined if `spec` estimates it. */
function getFixedValue(spec: ModelSpec, { id, nullValue }: ScalarParameter): number | undefined {
  return getScalars(spec).some((scalar) => scalar.id === id) ? spec.fixed[id] : nullValue;
}

/** Whether `alternative` has free rates, which can represent any rate distribution with as many categories or fewer. */
const canRepresentRates = (nullModel: ModelSpec, alternative: ModelSpec): boolean =>
  alternative.rates === "R" && !alternative.fixedLists && nullModel.categories <= alternative.categories;

const hasExtraCategory = (nullModel: ModelSpec, alternative: ModelSpec): boolean =>
  canRepresentRates(nullModel, alternative) && nullModel.categories < alternative.categories;

/** Whether `alternative` has an extra free-rate category, which can have rate zero and so represent invariant sites. */
const canRepresentInvariant = (nullModel: ModelSpec, alternative: ModelSpec): boolean =>
  hasExtraCategory(nullModel, alternative) && !alternative.invariant;

function hasNestedRates(nullModel: ModelSpec, alternative: ModelSpec): boolean {
  const getKey = (spec: ModelSpec): string => JSON.stringify([spec.rates, spec.categories, spec.fixedLists]);
  if (canRepresentRates(nullModel, alternative) || getKey(nullModel) === getKey(alternative)) return true;
  return nullModel.rates === "E" && alternative.rates === "G";
}

function hasNestedScalars(nullModel: ModelSpec, alternative: ModelSpec): boolean {
  const isNestedScalar = (scalar: ScalarParameter): boolean => {
    const value = getFixedValue(alternative, scalar);
    if (value === undefined || value === getFixedValue(nullModel, scalar)) return true;
    if (scalar === ALPHA) return canRepresentRates(nullModel, alternative);
    return scalar === P_INVARIANT && canRepresentInvariant(nullModel, alternative);
  };
  return getScalars(nullModel).every(isNestedScalar) && getScalars(alternative).every(isNestedScalar);
}

/** Whether the profile sets are nested. A single-class model is not nested in a mixture: it is too poor a warm start. */
function hasNestedProfiles({ profiles }: ModelSpec, { profiles: alternative }: ModelSpec): boolean {
  if (!profiles || !alternative) return profiles === alternative;
  const isSameSet = profiles.name === alternative.name && profiles.isCustom === alternative.isCustom;
  return isSameSet && (alternative.estimatesShares || !profiles.estimatesShares);
}

/** Whether `nullModel` is nested in or equal to `alternative`. Only +FO nests other frequencies, as +F is not fitted. */
export function isNested(nullModel: ModelSpec, alternative: ModelSpec): boolean {
  return (
    nullModel.base === alternative.base &&
    nullModel.siteProfiles?.source === alternative.siteProfiles?.source &&
    (nullModel.frequencies === alternative.frequencies ||
      alternative.frequencies === "FO" ||
      (nullModel.profiles !== undefined && nullModel.frequencies === "own")) &&
    hasNestedProfiles(nullModel, alternative) &&
    hasNestedScalars(nullModel, alternative) &&
    hasNestedRates(nullModel, alternative)
  );
}

/**
 * Returns whether `nullModel` is in the interior of the parameter space of `alternative`, or on its boundary, as +E is
 * for +G. Returns undefined if no likelihood-ratio test applies: for +F against +FO, because counted frequencies are
 * neither fixed nor fitted, and against more free-rate categories, whose spare rates are unidentifiable under the null.
 */
export function getNestingPosition(
  nullModel: ModelSpec,
  alternative: ModelSpec,
): "inside" | "edge" | undefined {
  if (![alternative.frequencies, "own", "FQ"].includes(nullModel.frequencies)) return undefined;
  if (hasExtraCategory(nullModel, alternative) || !isNested(nullModel, alternative)) return undefined;
  // The frequencies of a class with zero mixture weight are unidentifiable.
  if (alternative.profiles && nullModel.frequencies !== alternative.frequencies) return undefined;
  // Where every among-site standard deviation is zero, lnL is flat to first order in all of them.
  const countSds = ({ spreads = [], fixed }: ModelSpec): number =>
    spreads.filter((id) => fixed[getWeightSdId(id)] !== 0).length;
  const newSdCount = countSds(nullModel) > 0 ? 0 : countSds(alternative);
  if (newSdCount > 0) return newSdCount === 1 ? "edge" : undefined;
  const isOnBoundary = (scalar: ScalarParameter): boolean =>
    getFixedValue(alternative, scalar) === undefined &&
    getFixedValue(nullModel, scalar) === scalar.nullValue &&
    scalar.bounds.includes(scalar.nullValue ?? NaN);
  return getScalars(alternative).some(isOnBoundary) ? "edge" : "inside";
}

/** Returns the parameter values at which `alternative` is equivalent to the nested model (first argument) at `values`. */
export function embedNestedValues({ spec }: Model, values: BlockValues, alternative: Model): BlockValues {
  const nullValues = alternative.blocks
    .filter(isScalar)
    .flatMap(({ id, nullValue }) => (nullValue === undefined ? [] : [[id, Float64Array.of(nullValue)]]));
  const invariant = spec.invariant && canRepresentInvariant(spec, alternative.spec);
  const categories = createRateVariation({ ...spec, invariant }).getCategories(values);
  const addsClass = spec.profiles && spec.frequencies === "own" && alternative.spec.frequencies !== "own";
  const extraClass = addsClass && {
    shares: Float64Array.of(...values.shares, 0),
    frequencies: getInitialValues(alternative).frequencies,
  };
  const rates = alternative.rates.embedCategories?.(categories);
  return { ...Object.fromEntries(nullValues), ...values, ...extraClass, ...rates };
}
