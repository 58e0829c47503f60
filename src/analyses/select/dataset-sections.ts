/** The report of `select` on a single dataset. */

import { formatCount, formatList } from "../../data/text.ts";
import { computeGainPerSite, getBestFitOfSet, getBestFitsBySet } from "../../inference/model-comparison.ts";
import { sortWeightIds } from "../../models/spec.ts";
import {
  type AveragedWeight,
  computeDeltaCriterion,
  type DatasetRecord,
  getCriterionValue,
  MIN_DECISIVE_DELTA_AIC,
  rankFits,
} from "../../records/dataset.ts";
import { type FitRecord, MODEL_SETS } from "../../records/fit.ts";
import type { RunOptions } from "../../records/result.ts";
import {
  alignLeft,
  createHeadingRow,
  createTable,
  dropAbsent,
  type Row,
  type Table,
} from "../../report/document.ts";
import { createRankingFigures } from "../../report/figures/ranking-figures.ts";
import { createWeightFigures } from "../../report/figures/weight-figures.ts";
import { formatFixed, MISSING_VALUE } from "../../report/formatting.ts";
import type { ReportBody } from "../../report/sections/dataset-report.ts";
import {
  createCorrelationSections,
  createMatrixAndTreeSections,
} from "../../report/sections/fit-sections.ts";
import {
  describeErrorSymbols,
  describeFlags,
  describeLimitSymbols,
  describeParameterMeanings,
  describeTreeLengths,
  formatCensoredValue,
  formatDerivedQuantity,
  formatEstimateWithError,
  formatFlags,
  formatParameterLabel,
  formatTreeLength,
  getDerivedQuantities,
  getParameterIds,
  SET_NAMES,
} from "../../report/sections/parameter-formatting.ts";
import { describeDatasetWeights } from "../../report/sections/weight-descriptions.ts";
import { describeSelection, SET_DESCRIPTIONS, summariseSelection } from "./selection-summary.ts";

const MAX_VISIBLE_ROWS_PER_SET = 3;

/** Returns the report summary and sections for the model selection in `dataset`. */
export function buildDatasetBody(dataset: DatasetRecord, options: RunOptions): ReportBody {
  const bestFits = MODEL_SETS.flatMap((set) => getBestFitOfSet(dataset, set) ?? []);
  const weightedFits = bestFits.filter(({ set }) => set !== "empirical");
  const fits = weightedFits.length > 0 ? weightedFits : bestFits;
  const weights = describeDatasetWeights(dataset, weightedFits, options);
  const correlations = weightedFits.flatMap(createCorrelationSections);
  return {
    summary: describeSelection([summariseSelection(dataset)], dataset, describeBestModel(dataset), weights),
    sections: [
      {
        heading: "Estimates in the best models",
        contents: [...createWeightFigures(fits, options), buildEstimateTable(dataset, fits, options)],
      },
      {
        heading: `Ranking by ${dataset.criterion}`,
        contents: [...createRankingFigures(dataset), buildRankingTable(dataset, bestFits)],
      },
      { heading: "Best eq4 model on each matrix", contents: buildMatrixTable(dataset) },
      ...correlations.map((section) => ({ ...section, isOmittedInTerminal: true })),
      ...createMatrixAndTreeSections(dataset, rankFits(dataset, fits), options),
    ],
  };
}

/** Returns the first of `fits` for each value of `key`. */
function deduplicateFits(fits: FitRecord[], key: "model" | "base"): FitRecord[] {
  return Array.from(Map.groupBy(fits, (fit) => fit[key]).values(), ([fit]) => fit);
}

function rankSet(dataset: DatasetRecord, set: FitRecord["set"]): FitRecord[] {
  return rankFits(dataset, dataset.fits).filter((fit) => fit.set === set);
}

function describeBestModel(dataset: DatasetRecord): string {
  const { criterion, best } = dataset;
  // A matrix without property weights is in both the empirical set and the eq4 set.
  const [bestFit, ...others] = deduplicateFits(getBestFitsBySet(dataset), "model");
  const getDelta = (fit: FitRecord): number => computeDeltaCriterion(dataset, fit, bestFit);
  const closeCount = deduplicateFits(dataset.fits, "model").filter(
    (fit) => fit.model !== bestFit.model && getDelta(fit) < MIN_DECISIVE_DELTA_AIC,
  ).length;
  const deltas = others.map((fit) => `${formatFixed(getDelta(fit), 1)} for ${SET_DESCRIPTIONS[fit.set]}`);
  return dropAbsent([
    `${criterion} favours ${SET_DESCRIPTIONS[bestFit.set]}: ${bestFit.model}.`,
    deltas.length > 0 && `Δ${criterion} is ${formatList(deltas)}.`,
    closeCount > 0 &&
      `Δ${criterion} is below ${MIN_DECISIVE_DELTA_AIC} for ${formatCount(closeCount, "other model")}.`,
    best?.eq4 !== undefined &&
      best.eq4 === best.empirical &&
      "Weights on the matrix (eq4) do not improve it.",
  ]).join(" ");
}

function formatRankingRow(dataset: DatasetRecord, fit: FitRecord): string[] {
  return [
    fit.model + formatFlags(fit),
    String(fit.k),
    ...[fit.lnL, getCriterionValue(dataset, fit), fit.delta].map((value) => formatFixed(value)),
    formatFixed(fit.akaikeWeight, 3),
    formatFixed(computeGainPerSite(dataset, fit), 4),
  ];
}

function createRankingTable({ criterion = "AICc" }: DatasetRecord, rows: Row[], notes: string[]): Table {
  const weight = criterion === "BIC" ? "Weight" : "Akaike weight";
  const columns = [alignLeft("Model"), "k", "lnL", criterion, `Δ${criterion}`, weight, "ΔlnL/site"];
  return createTable(columns, rows, notes);
}

function buildRankingTable(dataset: DatasetRecord, bestFits: FitRecord[]): Table {
  const rows = bestFits.flatMap((bestFit) => {
    const fits = rankSet(dataset, bestFit.set);
    const toRow = (fit: FitRecord, rank: number): Row => ({
      cells: formatRankingRow(dataset, fit),
      style: fit === bestFit ? "strong" : undefined,
      isCollapsed: rank >= MAX_VISIBLE_ROWS_PER_SET,
    });
    return [createHeadingRow(formatSetHeading(bestFit, fits)), ...fits.map(toRow)];
  });
  const note = `Δ${dataset.criterion} and weights are within each set. ΔlnL/site is the gain over the model's matrix, or over F81.`;
  return createRankingTable(dataset, rows, [note, ...describeFlags(dataset.fits)]);
}

function formatSetHeading({ set, base }: FitRecord, fits: FitRecord[]): string {
  const matrixCount = deduplicateFits(fits, "base").length;
  const models = formatCount(fits.length, "model");
  if (set === "eq3") return `Eq3, weights on equal exchangeabilities (${models})`;
  if (set === "eq4")
    return `Eq4, weights on ${matrixCount > 1 ? `${matrixCount} matrices` : base} (${models})`;
  return set === "amp" ? `Aggregated codon process (${models})` : `Empirical matrices (${fits.length})`;
}

/** Returns a table of the best eq4 model on each base matrix (Braun 2018, section 3.4), or none for a single matrix. */
function buildMatrixTable(dataset: DatasetRecord): Table[] {
  const fits = deduplicateFits(rankSet(dataset, "eq4"), "base");
  const rows = fits.map((fit) => ({ cells: formatRankingRow(dataset, fit) }));
  return fits.length > 1 ? [createRankingTable(dataset, rows, describeFlags(fits))] : [];
}

function formatAverageCells(weightId: string, average?: AveragedWeight): string[] {
  if (!average) return ["", ""];
  const { support, estimate, limit } = average;
  const censored = estimate === null ? undefined : { value: estimate, limit };
  return [formatFixed(support), formatCensoredValue(weightId, censored)];
}

/** Returns a table of estimates with a column for each of `fits`, each followed by its set's model averages, if any. */
function buildEstimateTable(dataset: DatasetRecord, fits: FitRecord[], options: RunOptions): Table {
  const getAverages = ({ set }: FitRecord): Record<string, AveragedWeight> =>
    (set !== "codon" && dataset.averages?.[set]) || {};
  const hasAverages = (fit: FitRecord): boolean => Object.keys(getAverages(fit)).length > 0;
  const createRow = (label: string, formatCell: (fit: FitRecord) => string, id = ""): Row => {
    const averageCells = fits.map((fit) =>
      hasAverages(fit) ? formatAverageCells(id, getAverages(fit)[id]) : [],
    );
    return { cells: [label, ...fits.flatMap((fit, i) => [formatCell(fit), ...averageCells[i]])] };
  };
  const averages = new Map(fits.flatMap((fit) => Object.entries(getAverages(fit))));
  const rows = [
    ...Array.from(new Set([...sortWeightIds(averages.keys()), ...getParameterIds(fits)]), (id) =>
      createRow(formatParameterLabel(id, fits, options), (fit) => formatEstimateWithError(fit, id), id),
    ),
    ...getDerivedQuantities(fits).map((quantity) =>
      createRow(quantity.meaning, (fit) => formatDerivedQuantity(fit, quantity)),
    ),
    createRow("Tree length", formatTreeLength),
  ];
  const columns = fits.flatMap((fit) => [
    `Best ${SET_NAMES[fit.set]}`,
    ...(hasAverages(fit) ? ["Support", "Averaged"] : []),
  ]);
  const priors = [...averages].flatMap(([id, { prior }]) =>
    prior === 0.5 ? [] : `${id} ${formatFixed(prior)}`,
  );
  return createTable([alignLeft("Parameter"), ...columns], rows, [
    ...describeErrorSymbols(fits),
    ...describeLimitSymbols(fits),
    averages.size > 0 && `${MISSING_VALUE} is not in the model.`,
    averages.size > 0 &&
      `Support is the summed ${dataset.criterion} weight of the set's models with the parameter: 0.50${priors.length > 0 ? ` (${priors.join(", ")})` : ""} if all models tied. Averaged is the model-averaged estimate.`,
    describeTreeLengths(fits),
    ...describeParameterMeanings(fits),
    ...describeFlags(fits),
  ]);
}
