/** The report of `amp observed`. */

import { formatCount, formatInteger, formatList } from "../../data/text.ts";
import type { ResultMetadata } from "../../records/result.ts";
import { type DataRecord, planTableFromRecords, type TablePlan } from "../../report/data-table.ts";
import {
  alignLeft,
  type Content,
  createFigure,
  createHeadingRow,
  createRows,
  createTable,
  dropAbsent,
  type Row,
} from "../../report/document.ts";
import { formatFixed } from "../../report/formatting.ts";
import type { Reporter } from "../../report/reporter.ts";
import { createDatasetReport, type ReportBody } from "../../report/sections/dataset-report.ts";
import { type DatasetSummary, summariseDataset } from "../../report/sections/dataset-summaries.ts";
import { type Cite, createMethods, formatProgramVersion } from "../../report/sections/methods.ts";
import { AXIS_TITLES, createCurvePanels, type PlottedCurve } from "./curve-figures.ts";
import {
  buildStatisticCurve,
  createSingleChangeFigure,
  describeSingleChangeTrend,
  SINGLE_CHANGE_DEFINITION,
  type StatisticGetter,
} from "./prediction-reports.ts";
import type { BandRow, ObservedResult, SequencePairCounts, StatisticsWithReasons } from "./result.ts";
import { MIN_JACKKNIFE_ALIGNMENT_COUNT } from "./run.ts";
import {
  describeMissingValues,
  describeProcess,
  describeStatisticMethods,
  formatLogOddsCells,
  formatMissingReasons,
  formatWithError,
  getPairs,
  toStatisticColumns,
} from "./statistic-sections.ts";

const MAX_PANEL_COUNT = 12;
const FIGURE_LEGEND =
  "Dots are the observed values, with ± 1 standard error where available; lines are predictions.";

const formatBand = ({ band }: BandRow): string => `${band.join("–")} PAM`;

export const observedReporter: Reporter<ObservedResult, DatasetSummary> = {
  summarise: summariseDataset,
  buildDocument: (result, digest) =>
    createDatasetReport("Substitution patterns by divergence in", digest, () => buildObservedBody(result)),
  planTables: planObservedTables,
};

function buildObservedBody(result: ResultMetadata<ObservedResult>): ReportBody {
  const { processes, sequencePairs, provenance } = result;
  const rows = result.rows.filter(({ sites }) => sites > 0);
  const processNames = processes.map(({ name }) => name);
  const processRows = createRows(
    processes.map(({ name, model, rates }) => [name, model, String(rates.length)]),
  );
  const processTable = createTable([alignLeft("Name"), alignLeft("Model"), "Rates"], processRows);
  const sections = [
    { heading: "Single-base substitutions", contents: buildSingleChangeContents(rows, processNames) },
    { heading: "Log-odds extrapolated to 250 PAM", contents: buildLogOddsContents(rows) },
    { heading: "Processes", contents: [processTable] },
  ];
  const describeMethods = (cite: Cite): string[] =>
    dropAbsent([
      `With ${formatProgramVersion(provenance)}, we sorted pairs of aligned sequences into ten bands of distance from 4.7 to 100 PAM, and pooled the aligned residues of each band.`,
      ...describeStatisticMethods(provenance.options, cite),
      rows.some((row) => row.standardErrors) &&
        "Standard errors are from a jackknife over up to 20 groups of alignments.",
      `Predictions, at the time when each process has the band's inferred distance, are for ${processes.map(describeProcess).join("; and for ")}.`,
    ]);
  return {
    summary: [dropAbsent([describeSingleChangeTrend(rows), describePairCounts(sequencePairs)]).join(" ")],
    sections: rows.length > 0 ? sections : [],
    methods: () => createMethods(describeMethods),
  };
}

function describePairCounts({ banded, closer, farther, disjoint }: SequencePairCounts): string {
  const excluded = Object.entries({ closer, "farther apart": farther, "with no site in common": disjoint })
    .filter(([, count]) => count > 0)
    .map(([reason, count]) => `${formatInteger(count)} ${reason}`);
  const suffix = excluded.length > 0 ? `, excluding ${formatList(excluded)}` : "";
  return `Benner's bands, from 4.7 to 100 PAM, contain ${formatCount(banded, "pair")} of sequences${suffix}.`;
}

function describeStandardErrors(rows: readonly BandRow[]): string {
  return rows.some((row) => row.standardErrors)
    ? `± is a jackknife standard error over alignments, for bands with ${MIN_JACKKNIFE_ALIGNMENT_COUNT} or more alignments.`
    : `Pairs from one alignment are not independent, so standard errors need ${MIN_JACKKNIFE_ALIGNMENT_COUNT} or more alignments in a band.`;
}

/** Returns the curves of the statistic `getValue` of `rows`: one predicted by each process, then the observed one. */
export function buildObservedCurves(rows: readonly BandRow[], getValue: StatisticGetter): PlottedCurve[] {
  const predictions = rows.flatMap(({ predicted }) => predicted);
  const byProcess = Map.groupBy(predictions, ({ process }) => process);
  const curves = Array.from(byProcess, ([name, members]) => buildStatisticCurve(name, members, getValue));
  const points = rows.map((row) => ({
    x: row.pam,
    y: getValue(row),
    error: row.standardErrors && getValue(row.standardErrors),
  }));
  return [...curves, { name: "observed", points, isData: true }];
}

function buildSingleChangeContents(rows: readonly BandRow[], processNames: string[]): Content[] {
  const cells = rows.map(({ band, sequencePairs, sites, singleChangeShare, standardErrors, predicted }) => [
    band.join("–"),
    ...[sequencePairs, sites].map(formatInteger),
    formatWithError(singleChangeShare, standardErrors?.singleChangeShare, 3),
    ...processNames.map((name) =>
      formatFixed(predicted.find(({ process }) => process === name)?.singleChangeShare, 3),
    ),
  ]);
  const curves = buildObservedCurves(rows, (statistics) => statistics.singleChangeShare);
  return [
    createSingleChangeFigure(curves, FIGURE_LEGEND),
    createTable([alignLeft("PAM"), "Pairs", "Sites", "Observed", ...processNames], createRows(cells), [
      `The ${SINGLE_CHANGE_DEFINITION}.`,
      describeStandardErrors(rows),
      rows.some(({ predicted }) => predicted.length < processNames.length) &&
        "A process has no prediction at a distance that it never reaches.",
    ]),
  ];
}

function buildLogOddsContents(rows: readonly BandRow[]): Content[] {
  const pairs = getPairs(rows);
  const tableRows = rows.flatMap((row): Row[] => [
    createHeadingRow(`${formatBand(row)}, pooled distance ${formatFixed(row.pam, 1)}`),
    { cells: ["observed", ...formatLogOddsCells(row, row.standardErrors)], style: "strong" },
    { cells: ["observed count", ...pairs.map((pair) => formatInteger(row.exchanges[pair]))] },
    ...createRows(row.predicted.map((prediction) => [prediction.process, ...formatLogOddsCells(prediction)])),
  ]);
  const panels = pairs.slice(0, MAX_PANEL_COUNT).map((pair) => ({
    title: pair,
    x: AXIS_TITLES.pam,
    y: AXIS_TITLES.logOdds,
    curves: buildObservedCurves(rows, ({ logOdds }) => logOdds[pair]),
  }));
  const caption = `Log-odds scores against the divergence at which they were measured. ${FIGURE_LEGEND}`;
  const notes = [describeStandardErrors(rows), ...describeMissingValues(rows, formatBand)];
  return [
    createFigure("log-odds", caption, () => createCurvePanels(panels, { columns: 3 })),
    createTable([alignLeft("Source"), ...pairs], tableRows, notes),
  ];
}

/** Defines `bands.tsv`. Each distance band has a row of observed values, then a row for each process's prediction. */
function planObservedTables({ rows }: ResultMetadata<ObservedResult>): TablePlan[] {
  const records = rows.flatMap((row) => {
    const { band, alignments, sequencePairs, sites, exchanges, standardErrors, predicted } = row;
    const toRecord = (source: string, statistics: StatisticsWithReasons): DataRecord => ({
      lowerPam: band[0],
      upperPam: band[1],
      source,
      ...toStatisticColumns(statistics),
      noValueBecause: formatMissingReasons(statistics),
    });
    const counts = Object.fromEntries(
      Object.entries(exchanges).map(([pair, count]) => [`${pair}_count`, count]),
    );
    const errors = toStatisticColumns(standardErrors, "_se");
    return [
      { ...toRecord("observed", row), alignments, sequencePairs, sites, ...errors, ...counts },
      ...predicted.map((prediction) => ({
        ...toRecord(prediction.process, prediction),
        time: prediction.time,
      })),
    ];
  });
  const header = [
    ..."lowerPam upperPam source alignments sequencePairs sites time".split(" "),
    ...["", "_se"].flatMap((suffix) => Object.keys(toStatisticColumns(rows[0], suffix))),
    ...getPairs(rows).map((pair) => `${pair}_count`),
    "noValueBecause",
  ];
  return [planTableFromRecords("bands", header, records)];
}
