/** Plans and fits the model sets of Braun (2018), for `select` and for the default models of `compare`. */

import { BRAUN_MATRICES } from "../data/empirical-matrix.ts";
import { EMPIRICAL_MATRICES } from "../data/matrices.generated.ts";
import { formatOptionName, InputError, parseChoice, selectByFrontEnd } from "../input-error.ts";
import { findBaseModel, getCustomProfilesName, parseModel, tryParseModel } from "../io/model/model-name.ts";
import { BUILT_IN_PROFILES } from "../models/profiles.ts";
import {
  deduplicateModels,
  findUnmetDependency,
  formatModelName,
  getAvailableWeightIds,
  getModelFamily,
  hasFreeExchangeabilities,
  hasRateSpecificMatrices,
  type ModelDefinitions,
  type ModelSpec,
  toAggregatedModel,
} from "../models/spec.ts";
import { rankFits } from "../records/dataset.ts";
import { MODEL_SETS, type ModelSet } from "../records/fit.ts";
import { recordFit } from "./fit-records.ts";
import { createProgressCounter } from "./fitting/context.ts";
import type { Fitter } from "./fitting/fitter.ts";
import { fitMatrices, fitSubModels, listSubModels } from "./fitting/model-sets.ts";
import type { Fit } from "./fitting/optimum.ts";
import { scoreFits } from "./model-comparison.ts";

/** The maximum number of weights for `select`. Each weight doubles the number of sub-models. */
const MAX_WEIGHT_COUNT = 10;
/** The matrix of the mixture from which `select` computes posterior mean site profiles. */
const GUIDE_MATRIX = "LG";
const MATRIX_LISTS = { paper: BRAUN_MATRICES, all: Object.keys(EMPIRICAL_MATRICES) };

/** The options of `select` that determine its models. */
interface SelectionSettings
  extends ModelDefinitions,
    Partial<Record<"base" | "weights" | "freq" | "profiles" | "rates", string>> {
  sets?: readonly ModelSet[];
  matrices?: string | readonly string[];
}

export interface SelectPlan {
  sets: readonly ModelSet[];
  /** The model of each candidate empirical matrix. */
  candidates: ModelSpec[];
  /** The candidates without profiles, and with LG for LG4M and LG4X, for the tree search. */
  singleClassCandidates: ModelSpec[];
  /** The base matrices of the eq4 model set. If undefined, the best of `candidates` is used. */
  bases?: ModelSpec[];
  /** The eq3 model with every weight. The other model sets use the same weights. */
  fullModel: ModelSpec;
}

/** Validates `options`, and returns the sets and models that they request. */
export function planSelection(options: SelectionSettings): SelectPlan {
  const { sets = ["empirical", "eq3", "eq4"], matrices = "paper", base = "best" } = options;
  const rates = normaliseRateModifiers(options.rates ?? "G4");
  const singleClassModifiers = `+${options.freq ?? "FO"}+${rates}`;
  const modifiers = getProfileModifiers(options, rates) ?? singleClassModifiers;
  if (options.profiles !== undefined && sets.includes("amp")) {
    const problem = "The set amp has codons for states, so it cannot take profiles of amino acids.";
    const hint = `Leave amp out of ${formatOptionName("sets")}, or leave out ${formatOptionName("profiles")}.`;
    throw new InputError("option", problem, hint);
  }
  // Under +PMSF every model has the profiles of one mixture, so that their likelihoods can be compared.
  const { siteProfiles } = parseModel(`${GUIDE_MATRIX}${modifiers}`, options);
  const shareProfiles = (spec: ModelSpec): ModelSpec => {
    if (!siteProfiles) return spec;
    if (spec.siteProfiles) return { ...spec, siteProfiles };
    const hint = `Leave it out of ${formatOptionName("matrices")}.`;
    throw new InputError(
      "option",
      `${spec.base} has its own frequencies, so it cannot take site profiles.`,
      hint,
    );
  };
  const toSpec = (name: string): ModelSpec => shareProfiles(parseMatrix(name, modifiers, options));
  const names =
    typeof matrices === "string"
      ? MATRIX_LISTS[parseChoice(matrices, ["paper", "all"], "a list of matrices")]
      : matrices;
  const candidates = deduplicateModels(names.map(toSpec));
  if (sets.length === 0 || candidates.length === 0) {
    const problem = `${formatOptionName(sets.length === 0 ? "sets" : "matrices")} is empty.`;
    throw new InputError("option", problem, "Name at least one set and one matrix.");
  }
  const fullModel = shareProfiles(parseFullModel(modifiers, options));
  const bases = /^best$/i.test(base) ? undefined : /^all$/i.test(base) ? candidates : [toSpec(base)];
  const singleMatrices = candidates.map((spec) => (hasRateSpecificMatrices(spec) ? "LG" : spec.base));
  const singleClassCandidates = deduplicateModels(
    singleMatrices.map((name) => parseModel(name + singleClassModifiers, options)),
  );
  return { sets: [...new Set(sets)], candidates, singleClassCandidates, bases, fullModel };
}

/** Returns the model of the empirical matrix `name` with `modifiers`, such as `+FO+G4`. */
function parseMatrix(name: string, modifiers: string, definitions: ModelDefinitions): ModelSpec {
  const spec = parseModel(name, definitions);
  const isEmpirical = getModelFamily(spec) === "empirical";
  // LG4M and LG4X define their own frequencies and rate categories, so the modifiers do not apply.
  if (isEmpirical && hasRateSpecificMatrices(spec)) return spec;
  if (hasFreeExchangeabilities(spec)) {
    const problem = `${name} is estimated, and select ranks published matrices.`;
    throw new InputError("option", problem, "Use fit to compare it with other models.");
  }
  if (isEmpirical && findBaseModel(name.trim(), definitions))
    return parseModel(name.trim() + modifiers, definitions);
  const hint = `Name one such as LG, or a file in PAML format. ${formatOptionName("freq")}, ${formatOptionName("profiles")} and ${formatOptionName("rates")} give its modifiers.`;
  throw new InputError("option", `${name} is not an empirical matrix.`, hint);
}

/** Returns the eq3 model with `modifiers` and every weight in `options`. */
function parseFullModel(modifiers: string, options: SelectionSettings): ModelSpec {
  const { weights = getAvailableWeightIds(options).join("") } = options;
  const optionName = formatOptionName("weights");
  if (weights.length > MAX_WEIGHT_COUNT || !/^[A-Z]+$/i.test(weights)) {
    const hint = `Give 1 to ${MAX_WEIGHT_COUNT} weight letters with no values, such as VPGT.`;
    throw new InputError("option", `${optionName} cannot be "${weights}".`, hint);
  }
  const spec = parseModel(`F81:${weights}${modifiers}`, options);
  const unmet = findUnmetDependency(spec.weights);
  if (!unmet) return spec;
  const { weightId, requiredWeightId } = unmet;
  const problem = `${weightId} is fitted only together with ${requiredWeightId}, as in Braun (2018).`;
  throw new InputError("option", problem, `Add ${requiredWeightId} to ${optionName}, or drop ${weightId}.`);
}

/** Returns the modifiers for `options.profiles` and `rates`, such as `+C20+G4`, or undefined without profiles. */
function getProfileModifiers(
  { freq, profiles, customProfiles = {}, siteFrequencies }: SelectionSettings,
  rates: string,
): string | undefined {
  if (profiles === undefined) return undefined;
  const optionName = formatOptionName("profiles");
  if (freq !== undefined) {
    const problem = `${optionName} gives the frequencies, so ${formatOptionName("freq")} has no effect.`;
    throw new InputError("option", problem, "Leave one out.");
  }
  const modifier = toProfileModifier(profiles);
  const customName = getCustomProfilesName(`F81${modifier}`);
  if (
    customName === undefined
      ? !tryParseModel(`F81${modifier}`, { siteFrequencies })
      : !Object.hasOwn(customProfiles, customName)
  ) {
    const source = selectByFrontEnd({ command: "a table's path", library: "a name in `customProfiles`" });
    const hint = `Give ${optionName} one of ${BUILT_IN_PROFILES.join(", ")} (with Opt to estimate the mixture weights, as in C20Opt), or ${source}.`;
    throw new InputError("option", `"${profiles}" is not a set of profiles.`, hint);
  }
  // With profiles, +I alone would mean +I+G4.
  return `${modifier}+${rates}${/^I[^+]*$/.test(rates) ? "+E" : ""}`;
}

/** Returns the model name modifier for a value of the `profiles` option, such as `+C20` or `+FMIX{file}`. */
export function toProfileModifier(profiles: string): string {
  const isModifier = /^((C\d+(Opt)?|FMIX(Opt)?\{.*\})(\+FO?)?(\+PMSF)?|SSF\{.*\})$/i.test(profiles);
  return isModifier ? `+${profiles}` : `+FMIX{${profiles}}`;
}

/** Returns the rate modifiers in `text` in their canonical form: `g+i` gives `I+G4`. */
export function normaliseRateModifiers(text: string): string {
  // The prefix sets the frequencies, so only rate modifiers can follow it.
  const prefix = "F81+FQ+";
  const spec = tryParseModel(prefix + String(text).replace(/^\+/, ""));
  if (spec) return formatModelName(spec).slice(prefix.length);
  const hint = `Give ${formatOptionName("rates")} the rate modifiers of a model name: G2 to G32, R2 to R10, I, I with one of those as in I+G4, or E.`;
  throw new InputError("option", `"${text}" is not a rate distribution.`, hint);
}

/** Fits `specs`. LG4M and LG4X have different parameters from a single matrix, so they get no warm start from one. */
async function fitCandidates(fitter: Fitter, specs: ModelSpec[], onFit: (fit: Fit) => void): Promise<Fit[]> {
  const groups = Map.groupBy(specs, (spec) => (hasRateSpecificMatrices(spec) ? spec : "single matrix"));
  const fits = await Promise.all(Array.from(groups.values(), (group) => fitMatrices(fitter, group, onFit)));
  return fits.flat();
}

/** Returns the best of `fits` by the information criterion, since LG4M and LG4X have different parameter counts. */
function getBestCandidate(fitter: Fitter, fits: readonly Fit[]): Fit {
  const records = fits.map((fit) => recordFit(fitter, fit).record);
  const { criterion } = scoreFits(records, fitter.likelihood.siteCount, fitter.settings.criterion);
  return fits[records.indexOf(rankFits({ criterion }, records)[0])];
}

/** Returns every fit of the sets in `plan`, in the order of MODEL_SETS. */
export async function fitModelSets(fitter: Fitter, plan: SelectPlan): Promise<{ set: ModelSet; fit: Fit }[]> {
  const { sets, candidates, bases, fullModel } = plan;
  const ampModel = toAggregatedModel(fullModel);
  const needsCandidates = sets.includes("empirical") || (sets.includes("eq4") && !bases);
  const baseCount = Number(sets.includes("eq3")) + (sets.includes("eq4") ? (bases?.length ?? 1) : 0);
  const fitCount =
    (needsCandidates ? candidates.length : 0) +
    baseCount * listSubModels(fullModel.weights).length +
    (sets.includes("amp") ? listSubModels(ampModel.weights).length : 0);
  const onFit = createProgressCounter(fitter.context, fitCount);
  const empiricalFits = needsCandidates ? fitCandidates(fitter, candidates, onFit) : Promise.resolve([]);
  const fitEq4 = async (): Promise<Fit[]> => {
    const matrixFits = await empiricalFits;
    const fits: Fit[] = [];
    for (const base of bases ?? [getBestCandidate(fitter, matrixFits).spec]) {
      const baseFit = matrixFits.find(({ spec }) => formatModelName(spec) === formatModelName(base));
      const options = { start: { values: baseFit?.point.values }, baseFit, onFit };
      fits.push(...(await fitSubModels(fitter, { ...base, weights: fullModel.weights }, options)));
    }
    return fits;
  };
  const fitSet: Record<ModelSet, () => Promise<Fit[]>> = {
    empirical: () => empiricalFits,
    eq3: () => fitSubModels(fitter, fullModel, { onFit }),
    eq4: fitEq4,
    amp: () => fitSubModels(fitter, ampModel, { onFit }),
  };
  const requested = MODEL_SETS.filter((set) => sets.includes(set));
  const fitsBySet = await Promise.all(requested.map((set) => fitSet[set]()));
  return requested.flatMap((set, i) => fitsBySet[i].map((fit) => ({ set, fit })));
}
