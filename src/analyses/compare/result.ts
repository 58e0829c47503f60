/** The result of `compare`. */

import type { Count } from "../../records/fit.ts";
import type { CommonResult, DatasetEntry } from "../../records/result.ts";

/** An alignment's best matrix under `+C20+F`, with every property weight. */
export const MIXTURE_CHOICE = "profile mixture";

/** An alignment's best matrix under `+C20Opt`, with every property weight: no class has the alignment's frequencies. */
export const PROFILES_ONLY_CHOICE = "profile mixture without +F";

export const MIXTURE_CHOICES: readonly string[] = [MIXTURE_CHOICE, PROFILES_ONLY_CHOICE];

/** The choices that denote each alignment's own best model of a set. */
export const BEST_MODEL_CHOICES: readonly string[] = [
  "best empirical",
  "best eq3",
  "best eq4",
  ...MIXTURE_CHOICES,
];

/** The models that `compare` uses when none is named. */
export const DEFAULT_CHOICES: readonly string[] = ["F81", ...BEST_MODEL_CHOICES];

/** The tests of one topology against the others, on the same sites under the same model. */
export interface TopologyScore {
  lnL: number;
  /** The best topology's lnL minus this one's. */
  deltaLnL: number;
  /** The standard error of `deltaLnL`, with sites as the units. */
  standardError: number;
  /** The RELL bootstrap proportion. Indistinguishable topologies divide theirs equally. */
  bp: number;
  pKH: number;
  pSH: number;
  pAU: number;
  /** Too few replicates were won, or lost, to fit the AU curve. `pAU` is then the bootstrap proportion. */
  degenerate: boolean;
  /** `significant` under this model and every `confirmingMixture`. Before format 3, under this model alone. */
  rejected: boolean;
}

/** The rank of a model among the others on the same sites, each on its own best topology. */
export interface ModelRank {
  /** The model's criterion minus the smallest; in a total, summed over alignments. @minimum 0 */
  deltaCriterion: number;
  /** True for the one model that the summary reports. */
  fitsBest: boolean;
  /** The model is the best-fitting mixture, or the best-fitting one that `hasOnlyProfiles`. */
  confirmingMixture?: boolean;
  /** The model is a profile mixture without a class of the alignment's frequencies. */
  hasOnlyProfiles?: boolean;
  /** p < 0.05 under this model, by AU or, where that is degenerate, by SH. */
  significant?: boolean;
}

export interface TopologyTest extends TopologyScore, ModelRank {
  /** `total` for the sum over several alignments. */
  dataset: string;
  /** The number of alignments in the row. */
  alignments: Count;
  /** The requested model: a full name, or a default such as `best eq3`. */
  choice: string;
  /** The full name; `choice` in a total over alignments whose best models differ. */
  model: string;
  topology: string;
  /** The topologies that the data cannot distinguish from this one. */
  indistinguishableFrom: string[];
}

export type UnrankedTest = Omit<TopologyTest, keyof ModelRank>;

/** The cumulative support against one topology along the alignments, concatenated in input order. */
export interface SupportProfile {
  choice: string;
  topology: string;
  /** Evenly spaced site counts, from 0 to the total. */
  sites: Count[];
  /** The lnL of the first `sites[i]` sites on the best topology, minus that on this one. */
  deltaLnL: number[];
}

export interface CompareResult extends CommonResult<"compare", DatasetEntry, TopologyTest> {
  profiles: SupportProfile[];
}
