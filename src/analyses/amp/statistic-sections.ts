/** Table cells, notes and sentences that are common to the three `amp` reports. */

import { formatCount, formatShortList } from "../../data/text.ts";
import type { RunOptions } from "../../records/result.ts";
import type { DataRecord } from "../../report/data-table.ts";
import { formatFixed, formatSignificant, MISSING_VALUE } from "../../report/formatting.ts";
import { formatWithCitation } from "../../report/model-descriptions.ts";
import type { Cite } from "../../report/sections/methods.ts";
import type { PairStatistics, ProcessRecord, StatisticsWithReasons } from "./result.ts";

const MAX_LISTED_RATE_COUNT = 12;

/** Returns a noun phrase for a process, such as `the codon process M0{…}+FQ, with one rate for all sites`. */
export function describeProcess({ model, states, rates }: ProcessRecord): string {
  const roundedRates = rates.map((rate) => Number(rate.toPrecision(4)));
  const values = rates.length > MAX_LISTED_RATE_COUNT ? "" : ` (${roundedRates.join(", ")})`;
  const variation = `${formatCount(rates.length, "equally likely rate")} of mean 1${values}`;
  return `the ${states} process ${model}, with ${rates.length === 1 ? "one rate for all sites" : variation}`;
}

/** Returns the amino acid pairs for which `rows` have log-odds scores. */
export function getPairs(rows: readonly PairStatistics[]): string[] {
  return Object.keys(rows[0]?.logOdds ?? {});
}

/** Formats `value` as `−0.93 ± 0.24`, or as `−0.93` if `error` is undefined. */
export function formatWithError(
  value: number | null,
  error: number | null | undefined,
  decimals: number,
): string {
  const suffix = value === null || error === undefined ? "" : ` ± ${formatFixed(error, decimals)}`;
  return formatFixed(value, decimals) + suffix;
}

/** Returns a table cell for each amino acid pair's log-odds score, with its standard error if `errors` is given. */
export function formatLogOddsCells({ logOdds }: PairStatistics, errors?: PairStatistics): string[] {
  return Object.entries(logOdds).map(([pair, value]) => formatWithError(value, errors?.logOdds[pair], 2));
}

/** Returns a note for each reason why `rows` have missing values. Each note labels its rows with `formatLabel`. */
export function describeMissingValues<Row extends StatisticsWithReasons>(
  rows: readonly Row[],
  formatLabel: (row: Row) => string,
): string[] {
  const reasons = new Set(rows.flatMap((row) => Object.values(row.noValueBecause)));
  return [...reasons].map((reason) => {
    const affectedRows = rows.filter((row) => Object.values(row.noValueBecause).includes(reason));
    return `${MISSING_VALUE} at ${formatShortList(affectedRows.map(formatLabel))}: ${reason}`;
  });
}

/** Returns `statistics` as TSV cells. `suffix` is appended to each column name, as in `pam_se`. */
export function toStatisticColumns(statistics: PairStatistics | undefined, suffix = ""): DataRecord {
  if (!statistics) return {};
  const { pam, singleChangeShare, logOdds } = statistics;
  const entries = Object.entries({ pam, singleChangeShare, ...logOdds });
  return Object.fromEntries(entries.map(([key, value]) => [key + suffix, value]));
}

/** Returns the distinct reasons for a row's missing values, as one TSV cell. */
export function formatMissingReasons({ noValueBecause }: StatisticsWithReasons): string {
  return [...new Set(Object.values(noValueBecause))].join(" ");
}

/** Returns the first and last non-null `values` as `from 0.99 to 0.56`, or undefined if there are fewer than two. */
export function describeRange(
  values: readonly (number | null)[],
  formatValue: (value: number) => string = formatSignificant,
): string | undefined {
  const labels = values.flatMap((value) => (value === null ? [] : formatValue(value)));
  return labels.length > 1 ? `from ${labels[0]} to ${labels.at(-1)}` : undefined;
}

/** Returns Methods sentences on the PAM distance, log-odds scores and single-base proportion under genetic code `code`. */
export function describeStatisticMethods({ code = 1 }: RunOptions, cite: Cite): string[] {
  return [
    `PAM distances are maximum-likelihood estimates under ${formatWithCitation("Dayhoff", cite)}, with its own frequencies and one rate for all sites.`,
    `Each substitution matrix was raised to the power 250/PAM and converted to log-odds scores (${cite("Benner et al. 1994")}).`,
    `The proportion of amino acid substitutions that one base change can explain, under NCBI genetic code ${code}, is Mitchison and Durbin's statistic, as in eq. 6 of ${cite("Kosiol and Goldman 2011")}.`,
  ];
}
