/** The sentences and tables on the fitted property weights of one dataset, and on their pooled means over a batch. */

import { formatCount, formatList } from "../../data/text.ts";
import { getCensoredMean, getOneSidedLimit } from "../../inference/pooled-estimates.ts";
import { excludesZero } from "../../inference/property-tests.ts";
import { getWeightSdId, hasProfiles } from "../../models/spec.ts";
import type {
  BatchSummary,
  DatasetRecord,
  PooledWeight,
  PropertyOutcome,
  PropertyTest,
} from "../../records/dataset.ts";
import type { CensoredValue, Interval } from "../../records/fit.ts";
import type { RunOptions } from "../../records/result.ts";
import { planTableFromRecords, type TablePlan } from "../data-table.ts";
import { alignLeft, createHeadingRow, createRows, createTable, dropAbsent, type Table } from "../document.ts";
import { CODE_WEIGHT_DESCRIPTIONS, describeBaseModel, getWeightName } from "../model-descriptions.ts";
import { type DatasetFit, type FitSummary, filterIdentifiable, getFits } from "./dataset-summaries.ts";
import {
  formatCensoredValue,
  formatConfidenceInterval,
  formatWeightLabel,
  getWeightSdIds,
} from "./parameter-formatting.ts";

/** With fewer observed amino acids than this, there are hardly more exchangeabilities than property weights. */
const MIN_AMINO_ACID_COUNT = 10;

/** One free weight or among-site standard deviation of a fit, or the mean of a weight over a batch. */
interface ReportedEstimate {
  id: string;
  estimate: CensoredValue;
  /** The 95% confidence interval, or null if the data do not determine the value. */
  interval: Interval | null;
  /** Whether the summary omits the estimate unless it is significantly different from zero. */
  isOptional?: boolean;
}

/** For each test outcome, why a nonzero property weight is not attributed to selection, as a clause after "because". */
const NON_SELECTION_REASONS: Readonly<Partial<Record<PropertyOutcome, string>>> = {
  "genetic code": "the genetic code alone can give such a weight",
  "relaxed constraint": "a negative weight only relaxes a constraint that the matrix or the profiles impose",
  "matrix correction":
    "the matrix was estimated without profiles, and under profiles its weights only correct it",
  "fixed site profiles": "the standard errors treat the site profiles as known",
  "only with profiles": "the model without profiles shows no such effect",
  "not significant": "the evidence is not significant after adjustment for the number of properties",
};

const isNonzero = ({ interval }: ReportedEstimate): boolean => !!interval && excludesZero(interval);

/** Returns `P = 3.24` or `G > 5.8`. */
function formatEquation(id: string, estimate: CensoredValue): string {
  return `${id} ${estimate.limit ? "" : "= "}${formatCensoredValue(id, estimate)}`;
}

/** Returns `V is` or `V and P are`. */
function formatSubject(names: readonly string[]): string {
  return `${formatList(names)} ${names.length > 1 ? "are" : "is"}`;
}

/** Returns the effects of `weights` as a noun phrase, such as `fewer substitutions that change polarity (P = 3.24)`. */
export function describeWeights(weights: readonly [string, CensoredValue][], options: RunOptions): string {
  const sorted = weights.toSorted(([, a], [, b]) => Math.abs(b.value) - Math.abs(a.value));
  const phrases = [1, -1].flatMap((sign) => {
    const direction = sign > 0 ? "fewer" : "more";
    const properties: string[] = [];
    const codeEffects: string[] = [];
    for (const [id, estimate] of sorted.filter(([, { value }]) => sign * value > 0)) {
      const substitutions = CODE_WEIGHT_DESCRIPTIONS.get(id)?.substitutions;
      if (substitutions) codeEffects.push(`${direction} ${substitutions} (${formatEquation(id, estimate)})`);
      else properties.push(`${getWeightName(id, options)} (${formatEquation(id, estimate)})`);
    }
    if (properties.length === 0) return codeEffects;
    return [`${direction} substitutions that change ${formatList(properties)}`, ...codeEffects];
  });
  return phrases.length > 1 ? `${phrases.slice(0, -1).join(", ")}, and ${phrases.at(-1)}` : phrases.join("");
}

/** Returns one clause on the `estimates` that are not significant, and one on those that are undetermined. */
function describeInconclusive(estimates: readonly ReportedEstimate[]): string[] {
  const inconclusive = estimates.filter((entry) => !isNonzero(entry) && !entry.isOptional);
  const insignificantIds = inconclusive.filter(({ interval }) => interval).map(({ id }) => id);
  const undeterminedIds = inconclusive.filter(({ interval }) => !interval).map(({ id }) => id);
  return dropAbsent([
    insignificantIds.length > 0 && `${formatSubject(insignificantIds)} not significantly different from zero`,
    undeterminedIds.length > 0 && `${formatList(undeterminedIds)} cannot be determined`,
  ]);
}

/**
 * Returns a paragraph on `estimates`, whose property weights have `tests`. `formatEffects` makes a sentence of the
 * phrase from `describeWeights`, and `subject` names the fits if there is no effect.
 */
function describeEstimates(
  estimates: readonly ReportedEstimate[],
  tests: readonly PropertyTest[],
  { subject, formatEffects }: { subject: string; formatEffects: (effects: string) => string },
  options: RunOptions,
): string {
  const inconclusive = describeInconclusive(estimates);
  if (!estimates.some(isNonzero))
    return estimates.some(({ interval, isOptional }) => !interval && !isOptional)
      ? `In ${subject}, ${inconclusive.join("; ")}.`
      : `No weight of ${subject} is significantly different from zero.`;
  // The weights of the genetic code have no property test, so they are reported whenever they differ from zero.
  const byOutcome = Map.groupBy(estimates.filter(isNonzero), ({ id }): PropertyOutcome => {
    if (CODE_WEIGHT_DESCRIPTIONS.has(id)) return "selection";
    return tests.find(({ weight }) => weight === id)?.outcome ?? "not significant";
  });
  const effects = byOutcome
    .get("selection")
    ?.map(({ id, estimate }): [string, CensoredValue] => [id, estimate]);
  const opening = effects
    ? formatEffects(describeWeights(effects, options))
    : `In ${subject}, no weight is evidence of selection`;
  const nonSelectionSentences = [...byOutcome].flatMap(([outcome, members]) => {
    const equations = formatSubject(members.map(({ id, estimate }) => formatEquation(id, estimate)));
    const properties = formatList(members.map(({ id }) => getWeightName(id, options)));
    const reason = NON_SELECTION_REASONS[outcome];
    return reason ? `${equations} not attributed to selection on ${properties}, because ${reason}.` : [];
  });
  return [`${[opening, ...inconclusive].join("; ")}.`, ...nonSelectionSentences].join(" ");
}

/** Returns an estimate for each entry of `values` that is a free parameter of `fit`. */
function getFreeEstimates(fit: FitSummary, values: Readonly<Record<string, number>>): ReportedEstimate[] {
  return Object.entries(values).flatMap(([id, value]) => {
    const interval = fit.intervals?.[id];
    return interval === undefined ? [] : { id, estimate: getOneSidedLimit(fit, id) ?? { value }, interval };
  });
}

function describeFitWeights(fit: FitSummary, tests: readonly PropertyTest[], options: RunOptions): string[] {
  const estimates = getFreeEstimates(fit, fit.weights);
  if (estimates.length === 0) return [];
  const wording = {
    subject: fit.model + (fit.spreads ? " (averaged over sites)" : ""),
    formatEffects: (effects: string) =>
      `${fit.spreads ? "On average over sites, the" : "The"} data show ${effects} than expected under ${describeBaseModel(fit.spec)} (model ${fit.model})`,
  };
  const modelTests = tests.filter(({ model }) => model === fit.model);
  return [describeEstimates(estimates, modelTests, wording, options)];
}

/** Describes the weights of `fit` that vary among sites. Only the signs of significant SDs say which weights covary. */
function describeFitWeightSds(fit: FitSummary, options: RunOptions): string[] {
  const estimates = Object.entries(fit.spreads ?? {}).flatMap(([weightId, value]) => {
    const [entry] = getFreeEstimates(fit, { [getWeightSdId(weightId)]: value });
    return entry ? { ...entry, weightId, value } : [];
  });
  if (estimates.length === 0) return [];
  const significant = estimates.filter(isNonzero).sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
  const inconclusive = describeInconclusive(estimates);
  if (significant.length === 0)
    return [`No weight varies significantly among sites: ${inconclusive.join("; ")}.`];
  const labels = significant.map(
    ({ weightId, id, estimate }) => `${getWeightName(weightId, options)} (${formatEquation(id, estimate)})`,
  );
  const [largest, ...others] = significant;
  const correlations = [true, false].flatMap((isSameSign) => {
    const members = others.filter(({ value }) => value * largest.value > 0 === isSameSign);
    const weightIds = members.map(({ weightId }) => weightId);
    return members.length > 0 ? `${formatSubject(weightIds)} ${isSameSign ? "higher" : "lower"}` : [];
  });
  const sentences = dropAbsent([
    `Sites differ in the ${labels.length > 1 ? "weights" : "weight"} of ${[formatList(labels), ...inconclusive].join("; ")}.`,
    correlations.length > 0 &&
      `At sites where ${largest.weightId} is higher, ${correlations.join(", and ")}.`,
    !hasProfiles(fit.spec) &&
      "Site-heterogeneous amino acid frequencies can mimic this variation, so check it in a model with +C20.",
  ]);
  return [sentences.join(" ")];
}

/** Returns paragraphs on the property weights of `fits`, or the reason why no weight is identifiable in `dataset`. */
export function describeDatasetWeights(
  dataset: DatasetRecord,
  fits: readonly FitSummary[],
  options: RunOptions,
): string[] {
  if (dataset.unidentifiable) return [dataset.unidentifiable];
  const paragraphs = fits.flatMap((fit) => [
    ...describeFitWeights(fit, dataset.propertyTests ?? [], options),
    ...describeFitWeightSds(fit, options),
  ]);
  const aminoAcidCount = Object.values(dataset.residueCounts).filter((count) => count > 0).length;
  const caveat = `Only ${aminoAcidCount} amino acids occur, so the weights describe substitutions among those, and not the properties in general.`;
  return paragraphs.length > 0 && aminoAcidCount < MIN_AMINO_ACID_COUNT
    ? [...paragraphs, caveat]
    : paragraphs;
}

/** Returns a sentence that counts the significant among-site SDs in `entries`. Their signs are arbitrary, so none is pooled. */
export function describeBatchWeightSds(model: string, entries: readonly DatasetFit[]): string[] {
  const fits = getFits(filterIdentifiable(entries));
  const counts = getWeightSdIds(fits).flatMap((id) => {
    const intervals = fits.map((fit) => fit.intervals?.[id]);
    const count = intervals.filter((interval) => interval && excludesZero(interval)).length;
    return intervals.some((interval) => interval !== undefined) ? `of ${id} in ${count || "none"}` : [];
  });
  if (counts.length === 0) return [];
  return [
    `Among ${formatCount(fits.length, "fit")} of ${model}, zero lies outside the 95% confidence interval ${formatList(counts)}.`,
  ];
}

/** Returns the caveat on weights from a site-homogeneous model. `profileOption` is the setting that adds profiles. */
export const describeSiteHomogeneityCaveat = (profileOption: string): string =>
  `The weights describe substitution rates averaged over sites, which site-heterogeneous amino acid frequencies can mimic. Check them with ${profileOption}.`;

function getPooledEstimate(pooled: PooledWeight): CensoredValue {
  return getCensoredMean({ ...pooled, proteins: pooled.datasets }) ?? { value: pooled.mean };
}

/** Returns a paragraph on the weights pooled under `poolName`. `entries` are the pooled fits, which `subject` names. */
export function describePooled(
  { pooled = [], propertyTests = [] }: Partial<BatchSummary>,
  poolName: string,
  entries: readonly DatasetFit[],
  subject: string,
  options: RunOptions,
): string[] {
  if (filterIdentifiable(entries).length === 0) return [`No weight can be determined from ${subject}.`];
  const isInPool = ({ model }: { model: string }): boolean => model === poolName;
  const estimates = pooled.filter(isInPool).map((entry) => ({
    id: entry.weight,
    estimate: getPooledEstimate(entry),
    interval: entry.interval,
    isOptional: entry.includesAbsent,
  }));
  if (estimates.length === 0) return [];
  const { spec } = entries[0].fit;
  const hasOneBase = entries.every(({ fit }) => fit.spec.base === spec.base);
  const wording = {
    subject: `${subject} taken together`,
    formatEffects: (effects: string) =>
      `Together, the alignments show ${effects} than expected under ${hasOneBase ? describeBaseModel(spec) : "their base matrices"} (pooled over ${subject})`,
  };
  return [describeEstimates(estimates, propertyTests.filter(isInPool), wording, options)];
}

/** Returns the table of `pooled`, unless it is empty. With several pooled models, `formatHeading` gives their headings. */
export function createPooledTable(
  pooled: readonly PooledWeight[] | undefined = [],
  options: RunOptions,
  formatHeading: (poolName: string) => string = String,
): Table[] {
  if (pooled.length === 0) return [];
  const formatCells = (entry: PooledWeight): string[] => [
    formatWeightLabel(entry.weight, options),
    formatCensoredValue(entry.weight, getPooledEstimate(entry)),
    formatConfidenceInterval(entry.weight, entry.interval),
    String(entry.datasets),
  ];
  const pools = Map.groupBy(pooled, ({ model }) => model);
  const rows = [...pools].flatMap(([poolName, entries]) => [
    ...(pools.size > 1 ? [createHeadingRow(formatHeading(poolName))] : []),
    ...createRows(entries.map(formatCells)),
  ]);
  const notes = [
    "Random-effects means with confidence intervals (CI). Each alignment is weighted by its precision.",
    pooled.some(({ includesAbsent }) => includesAbsent) &&
      "A weight that a best model lacks counts as zero, which understates weak effects; fit pools them in full.",
  ];
  return [createTable([alignLeft("Weight"), "Pooled", "95% CI", "Alignments"], rows, notes)];
}

/** Returns the `TablePlan` of `pooled.tsv`, with a row for each of `pooled`. */
export function planPooledTable(pooled: readonly PooledWeight[] = []): TablePlan {
  return planTableFromRecords(
    "pooled",
    "models weight datasets mean limit standardError lower upper".split(" "),
    pooled.map(({ model, interval: [lower, upper], ...rest }) => ({ ...rest, models: model, lower, upper })),
  );
}
