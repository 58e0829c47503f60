/** The summary and warnings of a contrast among proteins, and sentences that within-gene contrasts also use. */
import { formatCount, formatList } from "../../data/text.ts";
import { getCensoredMean } from "../../inference/pooled-estimates.ts";
import { formatOptionName } from "../../input-error.ts";
import type { Interval } from "../../records/fit.ts";
import type { RunOptions } from "../../records/result.ts";
import { dropAbsent } from "../../report/document.ts";
import {
  formatFixed,
  formatPValueClause,
  formatSignificant,
  toSentenceCase,
} from "../../report/formatting.ts";
import { getWeightName } from "../../report/model-descriptions.ts";
import { formatCensoredValue } from "../../report/sections/parameter-formatting.ts";
import type { ContrastRecord, ContrastTest, CovariateRecord, GroupContrast } from "./result.ts";
import { getSignificantWeights, isJointTestSignificant } from "./test-sections.ts";

/** A noun phrase for what the property weights measure, used in the first sentence of every contrast's summary. */
export const CONSTRAINTS_PHRASE = "the physicochemical constraints on amino acid substitution";
const HIGHER_WEIGHT_NOTE = "A higher weight makes substitutions of that kind rarer.";
/** The max/min ratio of a covariate above which the report warns that a few proteins determine the slope. */
const MAX_COVARIATE_RATIO = 100;
/** The protein count below which the report warns that a group's test has power only against a large difference. */
const MIN_GROUP_SIZE = 4;

/** Returns the name of `weightId` with the id in brackets, such as `volume (V)`. */
const formatWeightWithId = (weightId: string, options: RunOptions): string =>
  `${getWeightName(weightId, options)} (${weightId})`;

/** Returns the end of a sentence that says whether the joint test of `tests` supports `claim`. */
function describeConclusion(claim: string, tests: readonly ContrastTest[]): string {
  const [{ df, p }] = tests;
  if (df === 0) return `these data allow no test of whether ${claim}.`;
  return `${isJointTestSignificant(tests) ? "" : "there is no significant evidence that "}${claim} (${formatPValueClause(p)}).`;
}

/** Returns sentences on whether `tests` support `claim`, and on each significant weight. The first starts with `prefix`. */
export function describeTests(
  prefix: string,
  claim: string,
  tests: readonly ContrastTest[],
  describeWeight: (weightId: string) => string | undefined,
  options: RunOptions,
): string[] {
  const conclusion = toSentenceCase(prefix + describeConclusion(claim, tests));
  const sentences = getSignificantWeights(tests).flatMap((id) => {
    const verbPhrase = describeWeight(id);
    return verbPhrase ? `The weight of ${formatWeightWithId(id, options)} ${verbPhrase}.` : [];
  });
  if (sentences.length > 0) return [conclusion, ...sentences, HIGHER_WEIGHT_NOTE];
  if (!isJointTestSignificant(tests)) return [conclusion];
  return [`${conclusion} No single weight is significant after adjustment for multiple tests.`];
}

/** Formats the absolute `value` with its `interval`, for a sentence that gives the sign in words. */
export function formatMagnitude(
  value: number,
  interval: Interval | null | undefined,
  format: (value: number) => string,
): string {
  const limits = (interval ?? [null, null]).map((limit) => limit && Math.sign(value) * limit);
  const [lower, upper] = value < 0 ? limits.toReversed() : limits;
  if (lower !== null && upper !== null)
    return `${format(Math.abs(value))} (95% confidence interval ${format(lower)} to ${format(upper)})`;
  return lower !== null && lower > 0 ? `at least ${format(lower)}` : "an amount that the data do not bound";
}

/** Returns a verb phrase on a weight's slope against the variable `name`, with the line's values at the ends of `range`. */
export function describeSlope(
  { slope, intercept, interval }: { slope: number; intercept?: number; interval?: Interval | null },
  name: string,
  range: readonly number[],
): string {
  const change = `${slope > 0 ? "increases" : "decreases"} by ${formatMagnitude(slope, interval, formatSignificant)} per unit of ${name}`;
  if (intercept === undefined || !interval || interval.includes(null)) return change;
  const endpoints = range.map((x) => `${formatFixed(intercept + slope * x)} at ${formatSignificant(x)}`);
  return `${change}, from ${endpoints.join(" to ")}`;
}

function getCovariateRange({ values }: CovariateRecord): [min: number, max: number] {
  const sorted = values.map(({ value }) => value).sort((a, b) => a - b);
  return [sorted[0], sorted[sorted.length - 1]];
}

/** Returns a verb phrase on the difference in weight `id` between the groups with the highest and lowest means. */
function describeGroupDifference({ means }: GroupContrast, id: string): string {
  const estimates = means.flatMap(({ group, weights }) => {
    const { mean, limit } = weights[id];
    return mean === null ? [] : { group, mean, limit };
  });
  estimates.sort((a, b) => b.mean - a.mean);
  const [high, low] = [estimates[0], estimates[estimates.length - 1]];
  const direction = `higher in ${high.group} than in ${low.group}`;
  return high.limit || low.limit
    ? `is about ${formatFixed(high.mean - low.mean, 1)} ${direction}; some proteins do not bound it`
    : `is ${formatFixed(high.mean - low.mean)} ${direction} (${formatFixed(high.mean)} against ${formatFixed(low.mean)})`;
}

/** Returns sentences on the covariate or the groups, under the model that allows for divergence if there is one. */
function describeTraitTests({ groups, covariate, depth }: ContrastRecord, options: RunOptions): string[] {
  const prefix = (covariate ?? depth)?.check ? "allowing for divergence, " : "";
  if (covariate) {
    const { name } = covariate;
    const { tests, slopes } = covariate.check ?? covariate;
    const range = getCovariateRange(covariate);
    const claim = `${CONSTRAINTS_PHRASE} depend on ${name}`;
    return describeTests(prefix, claim, tests, (id) => describeSlope(slopes[id], name, range), options);
  }
  const contrast = depth?.check ?? groups;
  if (!contrast) return [];
  const claim = `the ${formatCount(contrast.means.length, "group")} differ in ${CONSTRAINTS_PHRASE}`;
  return describeTests(prefix, claim, contrast.tests, (id) => describeGroupDifference(contrast, id), options);
}

/** Returns the paragraphs on the covariate or group tests. If `isConfounded`, they cite divergence as a possible cause. */
function describeTrait(contrast: ContrastRecord, isConfounded: boolean, options: RunOptions): string[] {
  const { model, groups, covariate, depth } = contrast;
  const conclusion = describeTraitTests(contrast, options).join(" ");
  if (!depth) return [conclusion];
  const divergences = depth.groups.map((group) => `${formatSignificant(group.depth)} in ${group.group}`);
  const taxaSentence = `The groups have different taxa, with a mean divergence (substitutions per site) of ${formatList(divergences, 4)}.`;
  const dependence = `${taxaSentence} The weights of ${model} ${isConfounded ? "" : "do not "}depend on divergence`;
  if (!isConfounded) return [conclusion, `${dependence}.`];
  const { check } = covariate ?? depth;
  if (check) {
    const caveat = isJointTestSignificant(check.tests)
      ? " AMP allows for unobserved codon substitutions but not for site heterogeneity, so confirm a marginal difference on the same taxa."
      : "";
    return [
      conclusion,
      `${dependence}, so its tests below are no evidence that the groups differ. The result above is under ${check.model}, whose weights do not.${caveat}`,
    ];
  }
  const hint = `Leave out ${formatOptionName("model")} for a test that allows for it.`;
  const tests = (covariate ?? groups)?.tests;
  if (!tests || !isJointTestSignificant(tests)) return [conclusion, `${dependence}. ${hint}`];
  const names = formatSignificantWeights(tests, options) || "weight";
  return [
    `${dependence}, which could explain why their ${names} estimates differ (${formatPValueClause(tests[0].p)}). ${hint}`,
  ];
}

const formatSignificantWeights = (tests: readonly ContrastTest[], options: RunOptions): string =>
  formatList(getSignificantWeights(tests).map((id) => formatWeightWithId(id, options)));

/**
 * Returns the summary paragraphs of `contrast`, among `proteinCount` proteins. `dependsOnDivergence` is true
 * if the weights of its model depend on divergence.
 */
export function describeProteinContrast(
  contrast: ContrastRecord,
  proteinCount: number,
  dependsOnDivergence: boolean,
  options: RunOptions,
): string[] {
  const { proteinTests, pooled, departures, depth } = contrast;
  const isConfounded = depth !== undefined && dependsOnDivergence;
  const paragraphs = describeTrait(contrast, isConfounded, options).filter(Boolean);
  const claim = `the ${formatCount(departures.length || proteinCount, "protein")} differ in ${CONSTRAINTS_PHRASE}`;
  const conclusion = toSentenceCase(describeConclusion(claim, proteinTests));
  if (!isJointTestSignificant(proteinTests)) return [...paragraphs, conclusion];
  const pClause = formatPValueClause(proteinTests[0].p);
  if (isConfounded)
    return [
      ...paragraphs,
      `The weights also vary among proteins (${pClause}), which divergence could explain too.`,
    ];
  const names = formatSignificantWeights(proteinTests, options);
  const [[id, mostVariable], ...others] = Object.entries(pooled).sort(
    ([, a], [, b]) => (b.standardDeviation ?? 0) - (a.standardDeviation ?? 0),
  );
  const details = dropAbsent([
    Boolean(mostVariable.standardDeviation) &&
      `The weight of ${formatWeightWithId(id, options)} varies${others.length > 0 ? " most," : ""} with a standard deviation of ${formatFixed(mostVariable.standardDeviation)} about a mean of ${formatCensoredValue(id, getCensoredMean(mostVariable))}.`,
    departures.length > 2 && `${departures[0].dataset} deviates most significantly from the rest.`,
  ]);
  paragraphs.push(names ? `${conclusion} They differ significantly in the weight of ${names}.` : conclusion);
  return details.length > 0 ? [...paragraphs, details.join(" ")] : paragraphs;
}

/** Returns the warnings on the convergence, missing estimates and design of `contrast`. */
export function getContrastWarnings(contrast: ContrastRecord): string[] {
  const { converged, groups, covariate, pooled, departures } = contrast;
  const smallGroupCount = groups?.means.filter(({ proteins }) => proteins < MIN_GROUP_SIZE).length ?? 0;
  const omissions = Object.entries(pooled)
    .filter(([, { proteins }]) => proteins < departures.length)
    .map(([id, { proteins }]) => `${id} in ${formatCount(departures.length - proteins, "protein")}`);
  const [min, max] = covariate ? getCovariateRange(covariate) : [0, 0];
  return dropAbsent([
    !converged && "A fit with shared weights did not converge, so 2ΔlnL may be too high.",
    omissions.length > 0 &&
      `${groups ? "Group tests, means" : "Means"} and standard deviations omit weights that have no confidence interval: ${formatList(omissions)}.`,
    smallGroupCount > 0 &&
      `${formatCount(smallGroupCount, "group has", "groups have")} fewer than ${MIN_GROUP_SIZE} proteins, so only a large difference is detectable.`,
    covariate?.values.every(({ value }) => value === min || value === max) &&
      `${covariate.name} has only two values, so any other difference between those two sets of proteins could explain a slope.`,
    min > 0 &&
      max > MAX_COVARIATE_RATIO * min &&
      `${covariate?.name} spans over ${MAX_COVARIATE_RATIO}-fold, so its largest values determine the slope. Consider giving ${formatOptionName("covariate")} its logarithm.`,
  ]);
}
