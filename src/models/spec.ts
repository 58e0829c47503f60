/** A model's specification as plain data. A weight id is the capital letter of a property or genetic-code weight. */
import { BRAUN_PROPERTIES, isProperty, type Property } from "../data/amino-acids.ts";
import type { EmpiricalMatrix, ProfileSet } from "../data/empirical-matrix.ts";
import type { SiteFrequencies } from "../data/site-frequencies.ts";
import { InputError } from "../input-error.ts";

/** The genetic code, and the user-defined properties, matrices and profiles that model names may refer to. */
export interface ModelDefinitions {
  /** The NCBI genetic code, for the weights G and T and for codon models. Default 1. */
  code?: number;
  /** User-defined amino acid properties, by the capital letter of their weight. */
  properties?: Readonly<Record<string, Property>>;
  /** User-defined matrices, by the name that models use (for the command, the file's path). */
  customMatrices?: Readonly<Record<string, EmpiricalMatrix>>;
  /** User-defined profile sets, by the name in `+FMIX{…}` (for the command, the file's path). */
  customProfiles?: Readonly<Record<string, ProfileSet>>;
  /** Frequencies for each site, by the name in `+SSF{…}` (for the command, the file's path). Results omit them. */
  siteFrequencies?: Readonly<Record<string, SiteFrequencies>>;
}

/** The sources of equilibrium frequencies. `own` is an empirical matrix's published frequencies. */
export const FREQUENCY_KINDS = ["FO", "F", "FQ", "F3X4", "own"] as const;
export type FrequencyKind = (typeof FREQUENCY_KINDS)[number];

/** The kinds of among-site rate variation: equal rates, a discrete gamma, or free rates. */
export const RATE_KINDS = ["E", "G", "R"] as const;
export type RateKind = (typeof RATE_KINDS)[number];

/** The base models that have a matrix for each of four rate categories, and their kind of rate variation. */
export const RATE_SPECIFIC_MATRICES: Readonly<Record<string, RateKind>> = { LG4M: "G", LG4X: "R" };

/** The profile set of a mixture. */
export interface ProfileSpec {
  readonly name: string;
  readonly isCustom: boolean;
  /** Whether the profiles' mixture weights are estimated. */
  readonly estimatesShares: boolean;
}

/** A parsed model name. */
export interface ModelSpec {
  /** The base model: `F81`, `GTR20`, `M0`, `AMP`, or an empirical matrix. */
  readonly base: string;
  /** The letters of its weights: V, P, C and A, then any user-defined ones, then G and T. */
  readonly weights: readonly string[];
  /** The weights that vary among sites, if any. */
  readonly spreads?: readonly string[];
  /** A built-in profile set such as `C20`, or a user-defined one. */
  readonly profiles?: ProfileSpec;
  /** Under `+SSF` or `+PMSF`: each site has its own fixed frequencies, and `frequencies` is `own`. */
  readonly siteProfiles?: {
    /** The name in `+SSF{…}`, or the name of the mixture that is fitted on the guide tree. */
    readonly source: string;
    /** Under `+PMSF`: the `profiles` and `frequencies` of that mixture. */
    readonly mixture?: { readonly profiles?: ProfileSpec; readonly frequencies: FrequencyKind };
  };
  /** The source of the equilibrium frequencies. With profiles, any but `own` adds a mixture class. */
  readonly frequencies: FrequencyKind;
  readonly invariant: boolean;
  readonly rates: RateKind;
  /** The number of rate categories: 1 for equal rates. @asType integer @minimum 1 */
  readonly categories: number;
  /** The values fixed in braces, by parameter: such as `P`, `P~`, `kappa`, `omega`, `alpha` or `pInvariant`. */
  readonly fixed: Readonly<Record<string, number>>;
  /** The lists fixed in braces, by parameter: `rates`, and `shares` or `rateShares`. */
  readonly fixedLists?: Readonly<Record<string, readonly number[]>>;
}

type BaseModel = Pick<ModelSpec, "base">;

/** The weights that describe the genetic code instead of an amino acid property. */
export const CODE_WEIGHTS: readonly string[] = ["G", "T"];

const isBuiltInWeight = (id: string): boolean => id in BRAUN_PROPERTIES || CODE_WEIGHTS.includes(id);

/** Returns the distinct `weightIds` in canonical order: VPCA, the user-defined ids alphabetically, then GT. */
export function sortWeightIds(weightIds: Iterable<string>): string[] {
  const present = new Set(weightIds);
  const customIds = [...present].filter((id) => !isBuiltInWeight(id)).sort();
  return [...Object.keys(BRAUN_PROPERTIES), ...customIds, ...CODE_WEIGHTS].filter((id) => present.has(id));
}

/** Validates the user-defined `properties`, and returns all the weight ids that a name may use, in canonical order. */
export function getAvailableWeightIds({ properties = {} }: ModelDefinitions): string[] {
  for (const [id, values] of Object.entries(properties)) {
    if (!/^[A-Z]$/.test(id) || isBuiltInWeight(id)) {
      const hint = "Use one capital letter other than V, P, C, A, G and T.";
      throw new InputError("model", `"${id}" cannot name a new weight.`, hint);
    }
    if (!isProperty(values)) {
      const hint = "Give 20 numbers that are not all equal.";
      throw new InputError("model", `Property ${id} does not distinguish amino acids.`, hint);
    }
  }
  return sortWeightIds([...Object.keys({ ...BRAUN_PROPERTIES, ...properties }), ...CODE_WEIGHTS]);
}

/** A rule that model selection tests `weightId` only in models that also have `requiredWeightId`. */
interface WeightDependency {
  weightId: string;
  requiredWeightId: string;
}

/** The dependencies among weights in Braun (2018), section 2. */
const WEIGHT_DEPENDENCIES: readonly WeightDependency[] = [{ weightId: "T", requiredWeightId: "G" }];

export function getWeightDependencies(weightIds: readonly string[]): WeightDependency[] {
  return WEIGHT_DEPENDENCIES.filter(({ weightId }) => weightIds.includes(weightId));
}

/** Returns a dependency of one of `weightIds` on a weight that is not among them, if there is one. */
export function findUnmetDependency(weightIds: readonly string[]): WeightDependency | undefined {
  return getWeightDependencies(weightIds).find((item) => !weightIds.includes(item.requiredWeightId));
}

/** Returns `weightId` and the weights that it requires, in canonical order. */
export function withRequiredWeights(weightId: string): string[] {
  return sortWeightIds([weightId, ...getWeightDependencies([weightId]).map((item) => item.requiredWeightId)]);
}

export const hasCodonStates = ({ base }: BaseModel): boolean => base === "M0" || base === "AMP";
/** Whether the states are codons, of which only the amino acids are observed. */
export const hasHiddenStates = ({ base }: BaseModel): boolean => base === "AMP";
export const hasFreeExchangeabilities = ({ base }: BaseModel): boolean => base === "GTR20";
export const hasRateSpecificMatrices = ({ base }: BaseModel): boolean =>
  Object.hasOwn(RATE_SPECIFIC_MATRICES, base);
export const getDataKind = ({ base }: BaseModel): "protein" | "codon" =>
  base === "M0" ? "codon" : "protein";

/** Whether sites differ in their equilibrium frequencies, by a profile mixture or by site profiles. */
export const hasProfiles = ({ profiles, siteProfiles }: ModelSpec): boolean =>
  profiles !== undefined || siteProfiles !== undefined;

/** Whether an information criterion can rank `specs`. It cannot if their site profiles, which k omits, differ. */
export const areComparable = (specs: readonly ModelSpec[]): boolean =>
  specs.every(({ siteProfiles }) => siteProfiles?.source === specs[0].siteProfiles?.source);

/** Whether `spec` is site-heterogeneous: sites differ in more than their rate. */
export const isMixture = (spec: ModelSpec): boolean =>
  hasProfiles(spec) || spec.spreads !== undefined || hasRateSpecificMatrices(spec);

/** Whether one 20-state rate matrix describes `spec`. */
export const hasSingleMatrix = (spec: ModelSpec): boolean => !hasCodonStates(spec) && !isMixture(spec);

/** Whether all mixture classes of `spec` are built on one 20-state base matrix. */
export const hasSharedMatrix = (spec: ModelSpec): boolean =>
  !hasCodonStates(spec) && !hasRateSpecificMatrices(spec);

/** Whether weight estimates under `spec` depend on the divergence of the taxa. Those of codon models do not. */
export const isDivergenceDependent = (spec: ModelSpec): boolean => !hasCodonStates(spec);

/** Returns the family of a model. Braun's eq3 has weights on equal exchangeabilities, and eq4 on an empirical matrix. */
export function getModelFamily({ base, weights }: ModelSpec): "empirical" | "eq3" | "eq4" | "amp" | "codon" {
  if (base === "M0") return "codon";
  if (base === "AMP") return "amp";
  if (base === "F81") return "eq3";
  return weights.length > 0 ? "eq4" : "empirical";
}

/** Returns the unit of branch length under `spec`, as a result records it. */
export function getLengthUnit(
  spec: ModelSpec,
): "amino acid changes per site" | "nucleotide changes per codon" {
  return hasCodonStates(spec) ? "nucleotide changes per codon" : "amino acid changes per site";
}

/** Returns the parameter id of the among-site standard deviation (SD) of a weight: `P~` for `P`. */
export const getWeightSdId = (weightId: string): string => `${weightId}~`;

/** Returns the block id of the free-rate proportions. With `profiles`, `shares` is taken by the profile weights. */
export const getRateProportionsId = ({ profiles }: Pick<ModelSpec, "profiles">): string =>
  profiles ? "rateShares" : "shares";

/** Returns the ids of the `weights` that are not `fixed`. */
export const getFreeWeightIds = ({ weights, fixed }: ModelSpec): string[] =>
  weights.filter((id) => !(id in fixed));

/** Returns `spec` on the aggregated Markov process (AMP), without G and T, which its codon states make redundant. */
export function toAggregatedModel(spec: ModelSpec): ModelSpec {
  return { ...spec, base: "AMP", weights: spec.weights.filter((id) => !CODE_WEIGHTS.includes(id)) };
}

/** Returns the site-homogeneous model that is closest to the mixture model `spec`. */
export function toSingleClassModel({ profiles, siteProfiles, ...spec }: ModelSpec): ModelSpec {
  const fixedLists = spec.fixedLists && {
    rates: spec.fixedLists.rates,
    shares: spec.fixedLists[getRateProportionsId({ profiles })],
  };
  return {
    ...spec,
    spreads: undefined,
    fixedLists,
    ...(hasRateSpecificMatrices(spec) && { base: "LG" }),
    ...((profiles || siteProfiles || hasRateSpecificMatrices(spec)) && { frequencies: "F" }),
  };
}

/** Returns the model in which each site has its posterior mean frequencies under the profile mixture `spec`. */
export function toPosteriorMeanModel(spec: ModelSpec): ModelSpec {
  const mixture = { profiles: spec.profiles, frequencies: spec.frequencies };
  const siteProfiles = { source: formatModelName(spec), mixture };
  return { ...toSingleClassModel(spec), siteProfiles, frequencies: "own" };
}

/** Returns `spec` with `weightIds` as its weights. The fixed values of the weights that remain are kept. */
export function withWeights(spec: ModelSpec, weightIds: readonly string[]): ModelSpec {
  const isKept = (id: string): boolean => !spec.weights.includes(id) || weightIds.includes(id);
  const fixed = Object.fromEntries(Object.entries(spec.fixed).filter(([id]) => isKept(id)));
  return { ...spec, weights: sortWeightIds(weightIds), fixed };
}

/** Returns `spec` with +FO in place of a matrix's published frequencies. */
export const withEstimatedFrequencies = (spec: ModelSpec): ModelSpec =>
  spec.frequencies === "own" && !hasProfiles(spec) ? { ...spec, frequencies: "FO" } : spec;

/** Returns `spec` with GTR20 in place of its base model and weights. */
export function withFreeExchangeabilities(spec: ModelSpec): ModelSpec {
  return { ...withWeights(withEstimatedFrequencies(spec), []), base: "GTR20" };
}

/** Returns LG with its published frequencies, and the rate variation of `spec`. */
export function toLgModel(spec: ModelSpec): ModelSpec {
  return { ...withWeights(toSingleClassModel(spec), []), base: "LG", frequencies: "own" };
}

/** Returns the canonical name of `spec`, which identifies the model, and which `parseModel` accepts. */
export function formatModelName(spec: ModelSpec): string {
  const { base, weights, siteProfiles, invariant, rates, categories, fixed, fixedLists } = spec;
  const { profiles, frequencies } = siteProfiles?.mixture ?? spec;
  const formatFixed = (id: string): string => (id in fixed ? `{${fixed[id]}}` : "");
  const formatWeight = (id: string): string =>
    id + formatFixed(id) + (spec.spreads?.includes(id) ? `~${formatFixed(getWeightSdId(id))}` : "");
  const freeRates = fixedLists?.[getRateProportionsId(spec)]?.map((p, c) => [p, fixedLists.rates[c]]);
  const ratios = ["kappa", "omega"].filter((id) => id in fixed).map((id) => `${id}=${fixed[id]}`);
  // With profiles, +F and +FO already imply estimated mixture weights.
  const suffix = profiles?.estimatesShares && frequencies === "own" ? "Opt" : "";
  return [
    base,
    ratios.length > 0 ? `{${ratios.join(",")}}` : "",
    weights.length > 0 ? `:${weights.map(formatWeight).join("")}` : "",
    profiles ? (profiles.isCustom ? `+FMIX${suffix}{${profiles.name}}` : `+${profiles.name}${suffix}`) : "",
    siteProfiles && !siteProfiles.mixture ? `+SSF{${siteProfiles.source}}` : "",
    frequencies === "own" ? "" : `+${frequencies}`,
    invariant ? `+I${formatFixed("pInvariant")}` : "",
    rates === "G" ? `+G${categories}${formatFixed("alpha")}` : "",
    rates === "R" ? `+R${categories}${freeRates ? `{${freeRates.join()}}` : ""}` : "",
    rates === "E" && (profiles || (!invariant && base !== "M0")) ? "+E" : "",
    siteProfiles?.mixture ? "+PMSF" : "",
  ].join("");
}

/** Returns one of `specs` for each distinct canonical name. */
export function deduplicateModels(specs: readonly ModelSpec[]): ModelSpec[] {
  return [...new Map(specs.map((spec) => [formatModelName(spec), spec])).values()];
}
