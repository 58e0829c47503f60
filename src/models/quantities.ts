/**
 * The parameters that a fit's record reports besides weights and frequencies, and accessors for that record. The
 * record's fields and the columns of data tables and reports are derived from `QUANTITIES`, in its order.
 */

import { getPairName } from "../data/empirical-matrix.ts";
import { getWeightSdId, type ModelSpec } from "./spec.ts";

export interface QuantityLabel {
  symbol: string;
  meaning: string;
}

export interface ScalarQuantity extends QuantityLabel {
  kind: "scalar";
  /** Whether a fit gives the quantity a standard error and a confidence interval. */
  hasInterval: boolean;
  /** The quantity's label in a model that has weights, with an explanatory note. */
  withWeights?: QuantityLabel & { note: string };
}

/** The effective value of the scalar `of` after weights are applied: proportional to `of`, and equal without weights. */
export interface DerivedQuantity extends QuantityLabel {
  kind: "overall";
  of: string;
}

/** A quantity that is a list of numbers. Lists with the same row heading, `each`, are the columns of one table. */
export interface ListQuantity extends QuantityLabel {
  kind: "list";
  each: string;
}

export type Quantity = ScalarQuantity | DerivedQuantity | ListQuantity;

export const QUANTITIES = {
  kappa: { kind: "scalar", symbol: "κ", meaning: "transition bias", hasInterval: true },
  /** With weights, this is ω₀: the ratio for amino acids with equal properties. */
  omega: {
    kind: "scalar",
    symbol: "ω",
    meaning: "dN/dS",
    hasInterval: true,
    withWeights: {
      symbol: "ω₀",
      meaning: "at equal properties",
      note: "ω₀ is dN/dS between amino acids with equal properties, and not the overall dN/dS.",
    },
  },
  /** The overall dN/dS that a codon process with weights implies. */
  dNdS: { kind: "overall", of: "omega", symbol: "dN/dS", meaning: "Overall dN/dS" },
  alpha: { kind: "scalar", symbol: "α", meaning: "gamma shape", hasInterval: false },
  pInvariant: { kind: "scalar", symbol: "p-inv", meaning: "invariant sites", hasInterval: false },
  /** The relative rates of the categories of variable sites, slowest first. Their mean is 1. */
  rates: { kind: "list", symbol: "r", meaning: "relative rate", each: "Category" },
  /** The mixture weights of the profiles if there are any, and otherwise the proportions of the rate categories. */
  shares: { kind: "list", symbol: "w", meaning: "proportion", each: "Category" },
  /** The proportions of the rate categories in a model with profiles. */
  rateShares: { kind: "list", symbol: "w", meaning: "proportion", each: "Category" },
} as const satisfies Record<string, Quantity>;

/** The values of the quantities that a model has. */
export type QuantityValues = {
  -readonly [Id in keyof typeof QUANTITIES]?: (typeof QUANTITIES)[Id] extends ListQuantity
    ? number[]
    : number;
};

/** Returns the among-site standard deviations of a fit's weights by parameter id, such as `P~`. */
export function getWeightSds({ spreads = {} }: { spreads?: Record<string, number> }): Record<string, number> {
  return Object.fromEntries(Object.entries(spreads).map(([id, sd]) => [getWeightSdId(id), sd]));
}

/** Returns the estimates of `fit` as the fixed values of a model specification. */
export function toFixedValues(
  fit: QuantityValues & { weights: Record<string, number>; spreads?: Record<string, number> },
): Required<Pick<ModelSpec, "fixed" | "fixedLists">> {
  const [fixed, fixedLists] = [{ ...fit.weights, ...getWeightSds(fit) }, {} as Record<string, number[]>];
  for (const id of Object.keys(QUANTITIES) as (keyof QuantityValues)[]) {
    const value = fit[id];
    if (Array.isArray(value)) fixedLists[id] = value;
    else if (value !== undefined) fixed[id] = value;
  }
  return { fixed, fixedLists };
}

/** Returns the mixture weight of each profile of `fit`, if it has any, labelled by 1-based index or as `+F` or `+FO`. */
export function getProfileWeights(
  fit: QuantityValues & { spec: ModelSpec },
): { profile: string; share: number }[] | undefined {
  const { spec, shares = [] } = fit;
  const extraIndex = spec.frequencies === "own" ? -1 : shares.length - 1;
  const getLabel = (i: number): string => (i === extraIndex ? `+${spec.frequencies}` : String(i + 1));
  return spec.profiles && shares.map((share, i) => ({ profile: getLabel(i), share }));
}

export const hasEstimatedProfileWeights = (spec: ModelSpec): boolean =>
  spec.profiles?.estimatesShares ?? false;

/** Returns a row for each estimated exchangeability of `fit`, or none if its model is not GTR20. */
export function listExchangeabilities(fit: {
  exchangeabilities?: number[];
  exchangeabilityErrors?: (number | null)[];
  unseenPairs?: string[];
}): { pair: string; exchangeability: number; standardError?: number | null; isUnseen: boolean }[] {
  const unseen = new Set(fit.unseenPairs);
  return (fit.exchangeabilities ?? []).map((exchangeability, i) => ({
    pair: getPairName(i),
    exchangeability,
    standardError: fit.exchangeabilityErrors?.[i],
    isUnseen: unseen.has(getPairName(i)),
  }));
}
