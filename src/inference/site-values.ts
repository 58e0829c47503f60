/** Per-site values of a fit: lnL, posterior means and each site's influence on the estimates. */

import { AMINO_ACIDS } from "../data/amino-acids.ts";
import { countResiduesAtSite, countSites, type Dataset, getSiteColumns } from "../data/dataset.ts";
import { expandToSites, getSiteProfiles, type Patterns } from "../data/patterns.ts";
import { formatCount, formatInteger } from "../data/text.ts";
import type { Likelihood } from "../engine/likelihood.ts";
import { formatOptionName, InputError } from "../input-error.ts";
import type { Model } from "../models/model.ts";
import type { BlockValues } from "../models/parameters.ts";
import { sortRateCategories } from "../models/reported-values.ts";
import { countModelValuesPerSite, getSiteTraits, type SiteTraits } from "../models/site-traits.ts";
import type { ModelSpec } from "../models/spec.ts";
import { dot, findMaxIndex, multiplyBy, normaliseBySum, sum } from "../numeric/vectors.ts";
import type { NotableSite, SitesRecord } from "../records/fit.ts";
import type { Fit } from "./fitting/optimum.ts";
import type { UncertaintyEstimate } from "./uncertainty.ts";

const NOTABLE_SITE_COUNT = 10;
const SIGNIFICANT_DIGITS = 7;
/** The smallest probability that is used as a divisor. Division by a smaller one could overflow. */
const MIN_PROBABILITY = 1e-290;
/** The number of per-site values that every model has: column, lnL, rate, class and class probability. */
const COMMON_VALUE_COUNT = 5;
/** The limit on per-site values. A record is one JSON string of at most 2²⁹ characters, and a value takes up to 16. */
const MAX_VALUE_COUNT = 20_000_000;

/** Throws an InputError if the per-site values of `specs` on `dataset` would exceed MAX_VALUE_COUNT. */
export function checkSiteValueLimit(dataset: Dataset, specs: readonly ModelSpec[]): void {
  const siteCount = countSites(dataset);
  const valuesPerSite = sum(specs.map((spec) => COMMON_VALUE_COUNT + countModelValuesPerSite(spec)));
  const maxSiteCount = Math.floor(MAX_VALUE_COUNT / valuesPerSite);
  if (siteCount <= maxSiteCount) return;
  const [models, hintStart] =
    specs.length > 1 ? ["these models", "Fit one model at a time, or split"] : ["this model", "Split"];
  throw new InputError(
    "option",
    `${dataset.name} has ${formatCount(siteCount, "site")}; under ${models} the limit for ${formatOptionName("perSite")} is ${formatInteger(maxSiteCount)}.`,
    `${hintStart} the alignment into parts.`,
  );
}

/** Returns the per-site record of `fit`, with influences for the parameters that have a standard error in `uncertainty`. */
export async function computeSiteValues(
  dataset: Dataset,
  fit: Fit,
  uncertainty: UncertaintyEstimate,
): Promise<SitesRecord> {
  // Influences are scaled by the larger error: the sandwich error is zero at an among-site SD of zero.
  const { standardErrors = {}, hessianErrors = {} } = uncertainty.errors ?? {};
  const errors = mapValues(standardErrors, (error, id) => Math.max(error ?? 0, hessianErrors[id] ?? 0));
  const { likelihood, model } = fit.objective;
  const { patternOfSite } = likelihood.patterns;
  const toSiteValues = (byPattern: Float64Array): number[] => [...expandToSites(byPattern, patternOfSite)];
  const toRoundedSiteValues = (byPattern: Float64Array): number[] =>
    toSiteValues(byPattern.map((value) => Number(value.toPrecision(SIGNIFICANT_DIGITS)) || 0));

  const posteriors = await summarisePosteriors(likelihood, model, fit.point.values);
  const { classKind, rate, mapClass, probability, weights } = posteriors;
  const frequencies = getFixedFrequencies(likelihood.patterns, model.spec) ?? posteriors.frequencies;
  const influences = Object.entries(uncertainty.covariances?.influences ?? {}).filter(([id]) => errors[id]);
  const siteValues = {
    column: getSiteColumns(dataset),
    lnL: toSiteValues(await likelihood.computePatternLnL(model, fit.point.values)),
    rate: toRoundedSiteValues(rate),
    classKind,
    class: toSiteValues(mapClass),
    probability: toRoundedSiteValues(probability),
    ...(weights && { weights: mapValues(weights, toRoundedSiteValues) }),
    ...(frequencies && { frequencies: mapValues(frequencies, toRoundedSiteValues) }),
    influence: mapValues(Object.fromEntries(influences), toRoundedSiteValues),
  };
  return { ...siteValues, notable: findNotableSites(dataset, siteValues, errors) };
}

/** If `spec` has site profiles, returns each amino acid's frequency in each of `patterns`. */
export function getFixedFrequencies(
  patterns: Patterns,
  { siteProfiles }: ModelSpec,
): SiteTraits["frequencies"] {
  if (!siteProfiles) return undefined;
  const profiles = getSiteProfiles(patterns, siteProfiles.source);
  const getColumn = (i: number): Float64Array =>
    patterns.patternWeights.map((_, pattern) => profiles[pattern * AMINO_ACIDS.length + i]);
  return Object.fromEntries(Array.from(AMINO_ACIDS, (residue, i) => [residue, getColumn(i)]));
}

function mapValues<From, To>(
  byName: Record<string, From>,
  convert: (value: From, id: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(byName).map(([id, value]) => [id, convert(value, id)]));
}

/** Posterior means, and the most probable class with its probability. Every array is indexed by pattern. */
interface Posteriors extends Omit<SiteTraits, "classOf" | "isVariable"> {
  mapClass: Float64Array;
  probability: Float64Array;
}

/** Returns the `Posteriors` at `unsortedValues`, one pattern at a time, so memory is independent of the class count. */
export async function summarisePosteriors(
  likelihood: Likelihood,
  model: Model,
  unsortedValues: BlockValues,
): Promise<Posteriors> {
  const values = sortRateCategories(model, unsortedValues);
  const { classKind, classOf, isVariable, rate, weights, frequencies } = getSiteTraits(model, values);
  const createPatternArray = (): Float64Array => new Float64Array(likelihood.patterns.patternWeights.length);
  const summary = {
    classKind,
    rate: createPatternArray(),
    weights: weights && mapValues(weights, createPatternArray),
    frequencies: frequencies && mapValues(frequencies, createPatternArray),
    mapClass: createPatternArray(),
    probability: createPatternArray(),
  };
  const classPosteriors = new Float64Array(classOf.length + 1);
  await likelihood.forEachPosterior(model, values, (pattern, posterior) => {
    summary.rate[pattern] = dot(posterior, rate);
    if (weights) for (const id in summary.weights) summary.weights[id][pattern] = dot(posterior, weights[id]);
    if (frequencies) {
      const conditional = restrictToVariable(posterior, isVariable);
      for (const id in summary.frequencies)
        summary.frequencies[id][pattern] = dot(conditional, frequencies[id]);
    }
    classPosteriors.fill(0);
    for (let c = 0; c < posterior.length; c++) classPosteriors[classOf[c]] += posterior[c];
    summary.mapClass[pattern] = findMaxIndex(classPosteriors);
    summary.probability[pattern] = classPosteriors[summary.mapClass[pattern]];
  });
  return summary;
}

/** Conditions `posterior` on a variable component, as IQ-TREE does for site frequencies, unless that has probability zero. */
function restrictToVariable(posterior: Float64Array, isVariable: Float64Array): Float64Array {
  return dot(posterior, isVariable) > MIN_PROBABILITY
    ? normaliseBySum(multiplyBy(posterior.slice(), isVariable))
    : posterior;
}

/**
 * Returns the NOTABLE_SITE_COUNT sites with the largest influence in standard errors or, without influences,
 * the lowest lnL.
 */
function findNotableSites(
  dataset: Dataset,
  { column, lnL, rate, influence }: Omit<SitesRecord, "notable">,
  errors: Record<string, number>,
): NotableSite[] {
  const parameters = Object.keys(influence);
  const findStrongest = (site: number): NotableSite["strongest"] => {
    const inErrors = parameters.map((name) => influence[name][site] / errors[name]);
    const index = findMaxIndex(inErrors.map(Math.abs));
    const parameter = parameters.at(index);
    if (!parameter) return undefined;
    return { parameter, influence: influence[parameter][site], inErrors: inErrors[index] };
  };
  // In an alignment read from a pattern file, adjacent sites can have the same column. Only the first is listed.
  const priorities = Float64Array.from(column, (_, site) =>
    column[site] === column[site - 1] ? -Infinity : Math.abs(findStrongest(site)?.inErrors ?? lnL[site]),
  );
  const notable: NotableSite[] = [];
  while (notable.length < NOTABLE_SITE_COUNT) {
    const site = findMaxIndex(priorities);
    if (priorities[site] === -Infinity) break;
    priorities[site] = -Infinity;
    const [strongest, residues] = [findStrongest(site), countResiduesAtSite(dataset, site)];
    const entry = { column: column[site], residues, lnL: lnL[site], rate: rate[site] };
    notable.push(strongest ? { ...entry, strongest } : entry);
  }
  return notable;
}
