/** The parser of model names: `BASE[{kappa=…,omega=…}][:WEIGHTS][+MODIFIER]…`. */
import { BRAUN_MATRICES } from "../../data/empirical-matrix.ts";
import { EMPIRICAL_MATRICES } from "../../data/matrices.generated.ts";
import { formatList, quoteText } from "../../data/text.ts";
import { findClosestMatch, formatOptionName, InputError } from "../../input-error.ts";
import { findEmpiricalMatrix, PROFILE_MIXTURE_MATRICES } from "../../models/exchangeabilities.ts";
import type { FixedParameters } from "../../models/parameters.ts";
import {
  CODE_WEIGHTS,
  formatModelName,
  getAvailableWeightIds,
  getFreeWeightIds,
  getLengthUnit,
  hasCodonStates,
  hasFreeExchangeabilities,
  isMixture,
  type ModelDefinitions,
  type ModelSpec,
  RATE_SPECIFIC_MATRICES,
  sortWeightIds,
  toPosteriorMeanModel,
} from "../../models/spec.ts";
import { createWeightSdTerm, createWeightTerm, KAPPA, OMEGA } from "../../models/terms.ts";
import {
  parseFixedValue,
  parseModifiers,
  rejectForeignBaseModel,
  type ThrowModelError,
} from "./model-name-modifiers.ts";

const MODEL_NAME =
  /^(?<base>.*?)(?::(?<weights>[^:+./\\{}]*(?:\{[^{}]*\}[^:+./\\{}]*)*))?(?<modifiers>(?:\+\w*(?:\{[^{}]*\})?)*)$/s;
/** Captures a weight id, its optional value, an optional tilde, and the optional value of its standard deviation. */
const WEIGHT = /([A-Z])(?:\{([^{}]*)\})?(?:(~)(?:\{([^{}]*)\})?)?/g;
/** Matches an unparsed `+FMIX{` or `+SSF{`, which remains in the base model's text only if its braces are unbalanced or nested. */
const UNPARSED_PROFILES = /\+(FMIX(OPT)?|SSF)\{/i;
/** Matches a modifier that sets frequencies or profiles. */
const FREQUENCY_MODIFIER = /\+(F|C\d|SSF)/i;
/** Matches matrix families in which a similar name is a different matrix, not a typo: mtOrt is not mtART. */
const MATRIX_FAMILY = /^(Q\w?\.|mt|cp|HIV)/i;

/** IQ-TREE's name for F81, with equal frequencies unless a modifier sets others. */
const POISSON = "Poisson";
const BASE_MODELS: readonly string[] = [
  ...["F81", POISSON, "GTR20", "M0", "AMP"],
  ...Object.keys({ ...EMPIRICAL_MATRICES, ...RATE_SPECIFIC_MATRICES }),
  ...PROFILE_MIXTURE_MATRICES,
];
/** Maps other programs' upper-case names for built-in base models to aminofit's names. */
const BASE_MODEL_ALIASES: Readonly<Record<string, string>> = {
  "JTT-DCMUT": "JTTDCMut",
  PROTGTR: "GTR20",
  MTREV24: "mtREV",
};

/** Returns the names of the models that are tried on data of this `kind` when none is specified. */
export function getDefaultModels(kind: "protein" | "codon"): string[] {
  return kind === "codon" ? ["M0"] : BRAUN_MATRICES.map((matrix) => `${matrix}+FO+G4`);
}

/** Returns the canonical spelling of the built-in or user-defined base model that `text` names, if there is one. */
export function findBaseModel(text: string, { customMatrices = {} }: ModelDefinitions): string | undefined {
  const key = (BASE_MODEL_ALIASES[text.toUpperCase()] ?? text).toLowerCase();
  const builtIn = BASE_MODELS.find((base) => base.toLowerCase() === key);
  return builtIn ?? (Object.hasOwn(customMatrices, text) ? text : undefined);
}

/** Returns the base of the model `name` if it is not built in. It may be the path of a matrix file. */
export function getCustomMatrixName(name: string): string | undefined {
  const { base } = splitName(name);
  return findBaseModel(base.replace(/\{.*\}$/, ""), {}) || UNPARSED_PROFILES.test(base) ? undefined : base;
}

/** Returns the text in `+FMIX{…}`, if the model `name` has that modifier. It may be the path of a profile table. */
export function getCustomProfilesName(name: string): string | undefined {
  return /\+FMIX(?:OPT)?\{([^{}]*)\}/i.exec(splitName(name).modifiers)?.[1];
}

/** Returns the text in `+SSF{…}`, if the model `name` has that modifier. It may be the path of a site-frequency file. */
export function getSiteFrequenciesName(name: string): string | undefined {
  return /\+SSF\{([^{}]*)\}/i.exec(splitName(name).modifiers)?.[1];
}

function splitName(name: string): { base: string; weights?: string; modifiers: string } {
  const { base = "", weights, modifiers = "" } = MODEL_NAME.exec(name.trim())?.groups ?? {};
  // `C20` alone is short for `F81+C20`.
  if (/^C\d0(Opt)?$/i.test(base)) return { base: "F81", weights, modifiers: `+${base}${modifiers}` };
  return { base, weights, modifiers };
}

/** Parses the model `name`, which may refer to `definitions`. Throws an `InputError` if it is invalid. */
export function parseModel(name: string, definitions: ModelDefinitions = {}): ModelSpec {
  const reject: ThrowModelError = (problem, hint) => {
    throw new InputError("model", `Model "${name}": ${problem}`, hint);
  };
  const text = splitName(name);
  if (UNPARSED_PROFILES.test(text.base)) {
    const hint = "Write it as in LG+FMIX{udm.tsv}+G4, and rename a file whose path contains a brace.";
    reject("the braces of +FMIX{…} or +SSF{…} are unbalanced or nested.", hint);
  }
  const availableIds = getAvailableWeightIds(definitions);
  const [, baseText, ratiosText] = /^(M0|AMP)\{(.*)\}$/i.exec(text.base) ?? ["", text.base];
  let base = findBaseModel(baseText, definitions);
  if (!base) {
    rejectForeignBaseModel(baseText, reject);
    if (text.weights !== undefined || !isWeightList(baseText, availableIds))
      reject(`"${baseText}" is neither built in nor a known matrix file.`, getBaseModelHint(baseText));
    [base, text.weights] = ["F81", baseText];
  } else if (base === POISSON) {
    base = "F81";
    if (!FREQUENCY_MODIFIER.test(text.modifiers)) text.modifiers = `+FQ${text.modifiers}`;
  }

  const ratios = parseRatios(ratiosText, base, reject);
  const { weights, spreads, fixed } = parseWeights(text.weights, availableIds, reject);
  if (hasFreeExchangeabilities({ base }) && weights.length > 0) {
    const hint = "Leave them out, or put them on F81 or LG.";
    reject(`every rate of ${base} is free already, so weights would add nothing.`, hint);
  }
  if (hasCodonStates({ base }) && CODE_WEIGHTS.some((id) => weights.includes(id)))
    reject(`G and T do not apply to ${base}, whose states are codons.`, "Leave them out.");
  if (hasCodonStates({ base }) && spreads.length > 0) {
    const hint = "Leave out each ~, or put the weights on F81 or on a matrix.";
    reject(`weights cannot vary among sites under ${base}.`, hint);
  }

  const isValidWeightList = (candidate: string): boolean =>
    isWeightList(candidate, availableIds) && tryParseModel(`${base}:${candidate}`, definitions) !== undefined;
  const { isPosteriorMean, ...modifiers } = parseModifiers(
    text.modifiers,
    base,
    definitions,
    isValidWeightList,
    reject,
  );
  const allFixed = { ...ratios, ...fixed, ...modifiers.fixed };
  if ((isPosteriorMean || modifiers.siteProfiles) && spreads.length > 0)
    reject("weights cannot vary among sites under +SSF or +PMSF.", "Leave out each ~, or use the mixture.");
  const spec = { base, weights, ...(spreads.length > 0 && { spreads }), ...modifiers, fixed: allFixed };
  return isPosteriorMean ? toPosteriorMeanModel(spec) : spec;
}

/** Returns the model that `name` specifies, or undefined if `parseModel` rejects it. */
export function tryParseModel(name: string, definitions: ModelDefinitions = {}): ModelSpec | undefined {
  try {
    return parseModel(name, definitions);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** Suggests the built-in base model that `name` misspells, or else lists them all. */
function getBaseModelHint(name: string): string {
  const suggestion = findClosestMatch(name, BASE_MODELS);
  const toKey = (text: string): string => text.replace(/[._-]/g, "").toLowerCase();
  if (suggestion && (!MATRIX_FAMILY.test(name) || toKey(suggestion) === toKey(name)))
    return `Did you mean ${suggestion}?`;
  return `Give it as a file in PAML format, or use one of ${BASE_MODELS.join(", ")}.`;
}

/** Parses `text` of the form `kappa=…,omega=…` as the fixed parameters of the codon model `base`. */
function parseRatios(text: string | undefined, base: string, reject: ThrowModelError): FixedParameters {
  const fixed = {};
  for (const assignment of text?.split(",") ?? []) {
    const [, id, value] = /^\s*(kappa|omega)\s*=(.*)$/i.exec(assignment) ?? [];
    if (!id || id.toLowerCase() in fixed)
      reject(`cannot read "${assignment}".`, `Give each at most once, as in ${base}{kappa=2.5,omega=0.2}.`);
    Object.assign(fixed, parseFixedValue(id.toLowerCase() === KAPPA.id ? KAPPA : OMEGA, value, reject));
  }
  return fixed;
}

function isWeightList(text: string, availableIds: string[]): boolean {
  const unparsed = text
    .toUpperCase()
    .replace(WEIGHT, (match, id) => (availableIds.includes(id) ? "" : match));
  return text !== "" && unparsed === "";
}

function parseWeights(
  text: string | undefined,
  availableIds: string[],
  reject: ThrowModelError,
): Required<Pick<ModelSpec, "weights" | "spreads" | "fixed">> {
  if (text !== undefined && !isWeightList(text, availableIds)) {
    const hint = `Use letters from ${availableIds.join("")}, or add one with ${formatOptionName("properties")}.`;
    reject(`cannot read the weights "${text}".`, hint);
  }
  const variesById = new Map<string, boolean>();
  const fixed = {};
  for (const [, id, value, tilde, sd] of text?.toUpperCase().matchAll(WEIGHT) ?? []) {
    if (variesById.has(id)) reject(`the weight ${id} appears twice.`, "Give it once.");
    variesById.set(id, tilde !== undefined);
    Object.assign(fixed, parseFixedValue(createWeightTerm(id), value, reject));
    Object.assign(fixed, parseFixedValue(createWeightSdTerm(id), sd, reject));
  }
  const weights = sortWeightIds(variesById.keys());
  return { weights, spreads: weights.filter((id) => variesById.get(id)), fixed };
}

/** The values of κ and ω that Kosiol and Goldman (2011) use. */
const DEFAULT_RATIOS = { kappa: 2.5, omega: 0.2 };

/**
 * Parses the substitution process of an `amp` command: `codon` or a matrix, with fixed values for any weights.
 * `ratios` and `hasFrequencies` come from the command's options for κ, ω and codon frequencies.
 */
export function parseProcess(
  name: string,
  ratios: { kappa?: number; omega?: number },
  hasFrequencies: boolean,
  definitions: ModelDefinitions,
): ModelSpec {
  const reject: ThrowModelError = (problem, hint) => {
    throw new InputError("option", problem, hint);
  };
  if (/\+\w*(\{[^{}]*\})?$/.test(name)) {
    const hint = `Leave it out: ${formatOptionName("rates")} and ${formatOptionName("codonFrequencies")} give those.`;
    reject(`The process ${quoteText(name)} cannot have a + part.`, hint);
  }
  const modelName = name.replace(/^(codon|AMP)(?=$|[:{])/i, "M0");
  const spec: ModelSpec = { ...parseModel(modelName, definitions), rates: "E", categories: 1 };
  if (isMixture(spec))
    reject(`${quoteText(name)} is a mixture, and not one process.`, "Name codon, or one matrix.");
  const freeIds = getFreeWeightIds(spec);
  if (freeIds.length > 0) {
    const hint = "Give values in braces, as in codon:V{2}P{3}.";
    reject(`The process ${quoteText(name)} has no value for ${freeIds.join(", ")}.`, hint);
  }
  if (!hasCodonStates(spec)) {
    if (hasFrequencies || (ratios.kappa ?? ratios.omega) !== undefined) {
      const hint = `Leave out ${formatList(["kappa", "omega", "codonFrequencies"].map(formatOptionName))}.`;
      reject(`${spec.base} is a process on amino acids, so it has no κ, ω or codon frequencies.`, hint);
    }
    return { ...spec, frequencies: findEmpiricalMatrix(spec.base, definitions) ? "own" : "FQ" };
  }
  const fixed: Record<string, number> = { ...DEFAULT_RATIOS, ...spec.fixed };
  for (const [id, value] of Object.entries(ratios)) {
    if (value === undefined) continue;
    if (id in spec.fixed) reject(`${id} is also in the name of the process.`, "Give it once.");
    fixed[id] = value;
  }
  return { ...spec, fixed, frequencies: hasFrequencies ? "F" : "FQ" };
}

/** Returns the fields with which an `amp` result records the process `spec`. */
export function describeProcess(spec: ModelSpec): {
  name: string;
  model: string;
  states: "codon" | "amino acid";
  kappa?: number;
  omega?: number;
  timeUnit: ReturnType<typeof getLengthUnit>;
} {
  const isCodon = hasCodonStates(spec);
  const { kappa, omega } = spec.fixed;
  return {
    name: `${isCodon ? "codon" : spec.base}${spec.weights.length > 0 ? `:${spec.weights.join("")}` : ""}`,
    model: formatModelName(spec).replace(/\+E$/, ""),
    states: isCodon ? "codon" : "amino acid",
    ...(isCodon && { kappa, omega }),
    timeUnit: getLengthUnit(spec),
  };
}
