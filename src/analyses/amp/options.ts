/** The options of the three `amp` commands. The analyses check the ranges of decimal values. */
import { quoteText } from "../../data/text.ts";
import {
  defineDecimal,
  defineFlag,
  defineInteger,
  defineString,
  type LibraryOptions,
  type Option,
  toList,
} from "../../input/option.ts";
import { DEFINITION_OPTIONS } from "../../input/shared-options.ts";
import { InputError } from "../../input-error.ts";
import { parseDecimal } from "../../io/scanner.ts";

export const GAMMA_CATEGORY_RANGE = [2, 32] as const;
export const SITES_RANGE = [1, 1e9] as const;
export const REPLICATES_RANGE = [10, 10_000] as const;
/** The default of `maxPairs`: the number of pairs among 200 sequences, rounded up. */
export const DEFAULT_MAX_PAIRS = 20_000;
export const MAX_PAIRS_RANGE: readonly [number, number] = [1, 1e9];

/**
 * The distribution of rates among sites. Several gamma shapes give an equally weighted mixture, as when
 * proteins are pooled. An array lists relative rates.
 */
export type RateChoice =
  "equal" | "eq10" | { gamma: readonly number[]; categories?: number } | readonly number[];

function parseRates(text: string, flag: string): RateChoice {
  const name = text.trim().toLowerCase();
  if (name === "equal" || name === "eq10") return name;
  const numbers = name
    .replace(/^gamma:/, "")
    .split(",")
    .map((number) => parseDecimal(number.trim()));
  if (numbers.every((number) => number !== undefined))
    return name.startsWith("gamma:") ? { gamma: numbers } : numbers;
  const hint = "Give equal, eq10, gamma:0.5, a mixture such as gamma:0.3,0.8,2, or rates such as 0.1,1,5.";
  throw new InputError("option", `${flag} cannot be ${quoteText(text)}.`, hint);
}

const RATES: Option<RateChoice> = {
  ...defineFlag(
    "Rates among sites: equal, eq10 (the paper's twelve), gamma:ALPHA[,ALPHA...] or R1,R2,...",
    parseRates,
    { default: "equal" },
  ),
  validate: (value) => value as RateChoice,
};
const PAIRS = toList(defineString("Pairs of amino acids to score", { default: "WF,WY,CW,RW,CM,CV" }));

export const PROCESS_OPTIONS = {
  process: defineString("codon, a matrix such as Dayhoff, or a PAML file; may have weights: 'codon:V{2}'", {
    default: "codon",
  }),
  kappa: defineDecimal("Transition/transversion rate ratio", { default: "2.5" }),
  omega: defineDecimal("Nonsynonymous/synonymous rate ratio", { default: "0.2" }),
  codonFrequencies: {
    ...defineString("equal, or a table of codons and their frequencies or counts", {
      flag: "codonFreq",
      default: "equal",
    }),
    /** The library takes a number for each sense codon, in the order TTT, TTC, TTA… */
    validate: (value: unknown) => value as readonly number[],
  },
  rates: RATES,
  categories: {
    ...defineInteger("The number of rate categories in each gamma", GAMMA_CATEGORY_RANGE, { default: "4" }),
    validate: undefined,
  },
  ...DEFINITION_OPTIONS,
  properties: { ...DEFINITION_OPTIONS.properties, parse: undefined },
};

export const CHAPMAN_KOLMOGOROV_OPTIONS = {
  from: toList(defineString("Amino acids at the start", { default: "C" })),
  to: toList(defineString("Amino acids at the end", { default: "M,R" })),
  time: defineDecimal("The whole time, in nucleotide substitutions per codon", { default: "5" }),
  tau: toList(defineDecimal("Intermediate times", { default: "11 from 0 to --time" })),
  ...PROCESS_OPTIONS,
  process: { ...PROCESS_OPTIONS.process, parse: undefined },
};

export const CURVES_OPTIONS = {
  times: toList(defineDecimal("True times, in substitutions per codon (per site for an amino acid process)")),
  pams: toList(defineDecimal("Instead of --times: inferred distances", { default: "14 from 1 to 100" })),
  pairs: PAIRS,
  ...PROCESS_OPTIONS,
  sites: defineInteger("Add the sampling noise in this many sites", SITES_RANGE),
  replicates: defineInteger("The number of samples that estimate the noise", REPLICATES_RANGE, {
    default: "100",
  }),
};

export const OBSERVED_OPTIONS = {
  pairs: PAIRS,
  ...PROCESS_OPTIONS,
  rates: { ...RATES, default: "eq10" },
  maxPairs: defineInteger("Sample this many pairs of sequences from a larger alignment", MAX_PAIRS_RANGE, {
    default: `${DEFAULT_MAX_PAIRS}`,
  }),
};

export type ProcessOptions = LibraryOptions<typeof PROCESS_OPTIONS>;
export type ChapmanKolmogorovOptions = Omit<LibraryOptions<typeof CHAPMAN_KOLMOGOROV_OPTIONS>, "process">;
export type CurvesOptions = LibraryOptions<typeof CURVES_OPTIONS> & { seed?: number };
export type ObservedOptions = LibraryOptions<typeof OBSERVED_OPTIONS>;
export type TallyOptions = Pick<ObservedOptions, "maxPairs"> & { seed?: number };
