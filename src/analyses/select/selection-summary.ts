/** The per-dataset summary of a model selection, and the summary paragraphs of its report. */

import { formatList } from "../../data/text.ts";
import { computeProfileDeficit } from "../../inference/claims.ts";
import { computeGainPerSite, getBestFitsBySet, isInTable2 } from "../../inference/model-comparison.ts";
import { formatOptionName } from "../../input-error.ts";
import { sortWeightIds } from "../../models/spec.ts";
import type { ClaimSummary, DatasetRecord } from "../../records/dataset.ts";
import type { ModelSet } from "../../records/fit.ts";
import { dropAbsent } from "../../report/document.ts";
import { formatFixed } from "../../report/formatting.ts";
import { describeTree } from "../../report/sections/dataset-report.ts";
import {
  type DatasetFit,
  type DatasetSummary,
  type FitSummary,
  summariseDataset,
  summariseFit,
} from "../../report/sections/dataset-summaries.ts";
import { describeSiteHomogeneityCaveat } from "../../report/sections/weight-descriptions.ts";

type BestFitSummary = FitSummary & { gainPerSite?: number };

export interface SelectionSummary extends DatasetSummary, Pick<DatasetRecord, "averages" | "baseChosenFrom"> {
  /** The best fit of each model set, in rank order. */
  bestFits: BestFitSummary[];
  withoutProfiles?: { behind: number; bestModel: string };
  /** The fits of Braun's Table 2, keyed by their weight ids, such as `GT`. */
  table2Fits: Partial<Record<string, FitSummary>>;
  /** The number of distinct matrices in the empirical and eq4 sets. */
  matrixCounts: { empirical: number; eq4: number };
}

export type DatasetBestFit = DatasetFit<SelectionSummary, BestFitSummary>;

/** A noun phrase that describes the models of each `ModelSet`, for reports. */
export const SET_DESCRIPTIONS = {
  empirical: "an empirical matrix alone",
  eq3: "weights on equal exchangeabilities (eq3)",
  eq4: "weights on an empirical matrix (eq4)",
  amp: "an aggregated codon process (AMP)",
  codon: "a codon model",
};

/** Returns the parts of `dataset` that a batch report needs. Most of its fits are omitted. */
export function summariseSelection(dataset: DatasetRecord): SelectionSummary {
  const { fits, averages, baseChosenFrom, withoutProfiles } = dataset;
  const countMatrices = (set: ModelSet): number =>
    new Set(fits.filter((fit) => fit.set === set).map(({ base }) => base)).size;
  return {
    ...summariseDataset(dataset),
    averages,
    baseChosenFrom,
    bestFits: getBestFitsBySet(dataset).map((fit) => ({
      ...summariseFit(fit),
      gainPerSite: computeGainPerSite(dataset, fit),
    })),
    withoutProfiles: withoutProfiles && {
      behind: withoutProfiles.behind,
      bestModel: withoutProfiles.winners[0].model,
    },
    table2Fits: Object.fromEntries(
      fits.filter(isInTable2).map((fit) => [Object.keys(fit.weights).join(""), summariseFit(fit)]),
    ),
    matrixCounts: { empirical: countMatrices("empirical"), eq4: countMatrices("eq4") },
  };
}

/** Returns the best fit of `set` in each of `datasets` that has one. */
export function collectBestFits(datasets: readonly SelectionSummary[], set: ModelSet): DatasetBestFit[] {
  return datasets.flatMap((dataset) =>
    dataset.bestFits.flatMap((fit) => (fit.set === set ? { dataset, fit } : [])),
  );
}

/** Returns the ids of the weights that were candidates in `sets`, whether or not a best model has them. */
export function getCandidateWeightIds(datasets: readonly SelectionSummary[], ...sets: ModelSet[]): string[] {
  return sortWeightIds(
    datasets.flatMap(({ averages }) => sets.flatMap((set) => Object.keys(averages?.[set] ?? {}))),
  );
}

/**
 * Returns the summary paragraphs of a selection on `datasets`: the paragraphs on the `weights`, then the one on the
 * `ranking` of models, then the caveats on the `claims`.
 */
export function describeSelection(
  datasets: readonly SelectionSummary[],
  { claims = [] }: Partial<ClaimSummary>,
  ranking: string,
  weights: readonly string[],
): string[] {
  const { profiles, siteProfiles } = datasets[0].bestFits[0].spec;
  const trees = describeTree(datasets);
  if (siteProfiles) {
    const source = `Every model has the site profiles of ${siteProfiles.source}, which favour the matrix that they were estimated under.`;
    return [...weights, ranking, source, ...trees];
  }
  if (!profiles) {
    const caveat = describeSiteHomogeneityCaveat(`${formatOptionName("profiles")} C20`);
    return dropAbsent([...weights, ranking, claims.length > 0 && caveat, ...trees]);
  }
  const searches = trees.map((search) => `${search} The search used no profiles.`);
  const deficit = computeProfileDeficit(datasets);
  if (deficit > 0) return [describeUnsuitableProfiles(datasets, deficit), ranking, ...searches];
  const weightIds = [...new Set(claims.map(({ weight }) => weight))];
  const confirmed = `With site-heterogeneous frequencies (${profiles.name}), ${formatList(weightIds) || "no property weight"} ${weightIds.length > 1 ? "remain" : "remains"} significant.`;
  const isTested = datasets.some(({ bestFits }) => bestFits.some(({ intervals }) => intervals));
  return dropAbsent([...weights, isTested && confirmed, ranking, ...searches]);
}

/** Explains that no property weight is reported, since the profile mixture fits worse than a single class by `deficit`. */
function describeUnsuitableProfiles(datasets: readonly SelectionSummary[], deficit: number): string {
  const [{ withoutProfiles, bestFits, criterion }] = datasets;
  const { profiles, frequencies } = bestFits[0].spec;
  const comparison =
    datasets.length > 1
      ? `the best models without them fit better (summed Δ${criterion}`
      : `without them, ${withoutProfiles?.bestModel} fits better (Δ${criterion}`;
  const alternative = `${formatOptionName("profiles")} ${profiles?.isCustom ? "C20" : profiles?.name}+F`;
  const hint = frequencies === "own" ? `Try ${alternative}, or omit` : "Omit";
  return `These profiles do not suit the data: ${comparison} = ${formatFixed(deficit, 1)}). Weights estimated with them may only compensate for that. ${hint} the profiles.`;
}
