/** The reports of `amp curves` and `amp chapman-kolmogorov`, which take no alignment. */

import { formatCount } from "../../data/text.ts";
import type { ResultMetadata } from "../../records/result.ts";
import { planTableFromRecords, type TablePlan } from "../../report/data-table.ts";
import {
  type Content,
  createFigure,
  createHeadingRow,
  createRows,
  createTable,
  dropAbsent,
  type Figure,
  type Report,
  type Table,
} from "../../report/document.ts";
import { formatFixed, formatSignificant, MISSING_VALUE } from "../../report/formatting.ts";
import type { Reporter } from "../../report/reporter.ts";
import { type DatasetSummary, summariseDataset } from "../../report/sections/dataset-summaries.ts";
import { createMethods, formatProgramVersion } from "../../report/sections/methods.ts";
import { AXIS_TITLES, createCurvePanels, MAX_CURVE_COUNT, type PlottedCurve } from "./curve-figures.ts";
import type { ChapmanKolmogorovResult, CurveRow, CurvesResult, PairStatistics } from "./result.ts";
import {
  describeMissingValues,
  describeProcess,
  describeRange,
  describeStatisticMethods,
  formatLogOddsCells,
  formatMissingReasons,
  formatWithError,
  getPairs,
  toStatisticColumns,
} from "./statistic-sections.ts";

const MAX_PANEL_COUNT = 6;

export const SINGLE_CHANGE_DEFINITION =
  "proportion of amino acid differences that one nucleotide substitution can explain";

export const curvesReporter: Reporter<CurvesResult, DatasetSummary> = {
  summarise: summariseDataset,
  buildDocument: buildCurvesReport,
  planTables: planCurveTables,
};

export const chapmanKolmogorovReporter: Reporter<ChapmanKolmogorovResult, DatasetSummary> = {
  summarise: summariseDataset,
  buildDocument: buildChapmanKolmogorovReport,
  planTables({ rows }) {
    const header = "from to tau codon aggregated error time".split(" ");
    const records = rows.map((row) => ({ ...row }));
    return [planTableFromRecords("chapman-kolmogorov", header, records)];
  },
};

export type StatisticGetter = (statistics: PairStatistics) => number | null;

/** Returns the curve of the statistic `getValue` of `rows` against inferred distance, with noise as error bars. */
export function buildStatisticCurve(
  name: string,
  rows: readonly CurveRow[],
  getValue: StatisticGetter,
): PlottedCurve {
  const points = rows.map((row) => ({
    x: row.pam,
    y: getValue(row),
    error: row.noise && getValue(row.noise.standardDeviations),
  }));
  return { name, points };
}

/** Returns the log-odds curve of each amino acid pair of `rows`, up to MAX_CURVE_COUNT. */
export function buildLogOddsCurves(rows: readonly CurveRow[]): PlottedCurve[] {
  const pairs = getPairs(rows).slice(0, MAX_CURVE_COUNT);
  return pairs.map((pair) => buildStatisticCurve(pair, rows, ({ logOdds }) => logOdds[pair]));
}

/** Returns the figure of the single-base proportion `curves` against distance, with `note` appended to its caption. */
export function createSingleChangeFigure(curves: PlottedCurve[], note = ""): Figure {
  return createFigure("single-base-changes", `The ${SINGLE_CHANGE_DEFINITION}.${note && ` ${note}`}`, () =>
    createCurvePanels([{ x: AXIS_TITLES.pam, y: AXIS_TITLES.singleChangeProportion, curves }]),
  );
}

/** Returns a sentence on the single-base proportion across `rows`, or undefined if they have fewer than two values. */
export function describeSingleChangeTrend(rows: readonly PairStatistics[]): string | undefined {
  const distances = describeRange(rows.map(({ pam }) => pam));
  const values = rows.map((row) => row.singleChangeShare);
  const proportions = describeRange(values, (value) => formatFixed(value, 3));
  if (!distances || !proportions) return undefined;
  return `As divergence increases ${distances} PAM, the ${SINGLE_CHANGE_DEFINITION} goes ${proportions}.`;
}

function formatPercentage(value: number | null, decimals: number): string {
  return value === null ? MISSING_VALUE : `${formatFixed(100 * value, decimals)}%`;
}

function buildCurvesReport({ rows, processes, provenance }: ResultMetadata<CurvesResult>): Report {
  const process = processes.map(describeProcess).join();
  const noise = rows[0]?.noise;
  const describeNoise = (subject: string, noun: string): string | undefined =>
    noise &&
    `${subject} is the standard deviation over ${formatCount(noise.replicates, noun)} of ${formatCount(noise.sites, "site")}.`;
  const rowsWithDistance = rows.filter(({ pam }) => pam !== null).sort((a, b) => a.time - b.time);
  const trueDistances = describeRange(rowsWithDistance.map(({ truePam }) => truePam));
  const sentences = dropAbsent([
    describeSingleChangeTrend(rowsWithDistance),
    trueDistances &&
      `Those distances are inferred under Dayhoff's model; the true ones go ${trueDistances} PAM.`,
    `These are predictions for ${process}.`,
  ]);
  const noiseNotes = dropAbsent([describeNoise("±", "sample")]);
  const timeNotes = processes.map(({ timeUnit }) => `Time is in ${timeUnit}.`);
  return {
    title: "Substitution patterns against divergence",
    summary: [sentences.join(" ")],
    warnings: getMissingScoreWarnings(rows),
    sections: [
      {
        heading: "Distances and single-base substitutions",
        contents: [
          buildDistanceTable(rows, [...timeNotes, ...noiseNotes]),
          buildBiasFigure(rows, rowsWithDistance),
          createSingleChangeFigure([buildStatisticCurve("proportion", rows, (row) => row.singleChangeShare)]),
        ],
      },
      { heading: "Log-odds extrapolated to 250 PAM", contents: buildLogOddsContents(rows, noiseNotes) },
    ],
    methods: () =>
      createMethods((cite) => [
        `With ${formatProgramVersion(provenance)}, we computed the expected frequencies of aligned amino acid pairs under ${process}.`,
        ...describeStatisticMethods(provenance.options, cite),
        ...dropAbsent([describeNoise("Sampling noise", "multinomial sample")]),
      ]),
  };
}

/** Returns a warning if some samples of `rows` have no log-odds score, since omitting them understates the noise. */
function getMissingScoreWarnings(rows: readonly CurveRow[]): string[] {
  const incompleteNoise = rows
    .flatMap(({ noise }) => noise ?? [])
    .find(({ replicates, validReplicates }) =>
      Object.values(validReplicates).some((count) => count < replicates),
    );
  if (!incompleteNoise) return [];
  return [
    `Some samples of ${formatCount(incompleteNoise.sites, "site")} give no log-odds score. The noise is that of the others, and is omitted where they are fewer than half.`,
  ];
}

function buildDistanceTable(rows: readonly CurveRow[], notes: string[]): Table {
  const cells = rows.map(({ time, truePam, pam, bias, singleChangeShare, noise }) => [
    formatSignificant(time),
    formatFixed(truePam),
    formatWithError(pam, noise?.standardDeviations.pam, 2),
    formatPercentage(bias, 1),
    formatWithError(singleChangeShare, noise?.standardDeviations.singleChangeShare, 4),
  ]);
  return createTable(
    ["Time", "True PAM", "Inferred PAM", "Bias", "Single-base proportion"],
    createRows(cells),
    [
      "True PAM is 100 × the amino acid substitutions per site; inferred PAM assumes Dayhoff's model.",
      ...notes,
    ],
  );
}

/** Returns the figure of inferred against true distance. `rowsWithDistance` are the `rows` that have an inferred distance. */
function buildBiasFigure(rows: readonly CurveRow[], rowsWithDistance: readonly CurveRow[]): Figure {
  const findMax = (key: "pam" | "truePam"): number =>
    Math.max(0, ...rowsWithDistance.map((row) => row[key] ?? 0));
  const diagonal = [0, Math.min(findMax("pam"), findMax("truePam"))].map((pam) => ({ x: pam, y: pam }));
  const points = rows.map((row) => ({
    x: row.truePam,
    y: row.pam,
    error: row.noise?.standardDeviations.pam,
  }));
  const curves = [
    { name: "inferred", points },
    { name: "without bias", points: diagonal },
  ];
  const caption = "The distance inferred under Dayhoff's model, against the true number of substitutions.";
  return createFigure("distance-bias", caption, () =>
    createCurvePanels([{ x: "True distance (PAM)", y: AXIS_TITLES.pam, curves }]),
  );
}

function buildLogOddsContents(rows: readonly CurveRow[], notes: string[]): Content[] {
  const cells = rows.map((row) => [
    formatSignificant(row.time),
    formatFixed(row.pam, 1),
    ...formatLogOddsCells(row, row.noise?.standardDeviations),
  ]);
  const missingNotes = describeMissingValues(rows, ({ time }) => `time ${formatSignificant(time)}`);
  const caption =
    "Log-odds scores extrapolated to 250 PAM, against the divergence at which they were measured. Under Dayhoff's process they are constant.";
  return [
    createTable(["Time", "PAM", ...getPairs(rows)], createRows(cells), [...notes, ...missingNotes]),
    createFigure("log-odds", caption, () =>
      createCurvePanels([{ x: AXIS_TITLES.pam, y: AXIS_TITLES.logOdds, curves: buildLogOddsCurves(rows) }]),
    ),
  ];
}

function planCurveTables({ rows }: ResultMetadata<CurvesResult>): TablePlan[] {
  const records = rows.map((row) => ({
    time: row.time,
    ...toStatisticColumns(row),
    truePam: row.truePam,
    bias: row.bias,
    ...toStatisticColumns(row.noise?.standardDeviations, "_sd"),
    noValueBecause: formatMissingReasons(row),
  }));
  return [planTableFromRecords("curves", Object.keys(records[0] ?? {}), records)];
}

function buildChapmanKolmogorovReport(result: ResultMetadata<ChapmanKolmogorovResult>): Report {
  const { rows, processes, provenance } = result;
  const formatTau = (tau: number): string => String(Number(tau.toPrecision(6)));
  const substitutions = [...Map.groupBy(rows, ({ from, to }) => `${from} → ${to}`)];
  const process = processes.map(describeProcess).join();
  const largestErrors = rows.toSorted((a, b) => Math.abs(b.error ?? 0) - Math.abs(a.error ?? 0)).slice(0, 1);
  const tableRows = substitutions.flatMap(([substitution, members]) => [
    createHeadingRow(substitution),
    ...members.map(({ tau, codon, aggregated, error }) => ({
      cells: [formatTau(tau), codon.toPrecision(6), aggregated.toPrecision(6), formatPercentage(error, 2)],
    })),
  ]);
  const panels = substitutions.slice(0, MAX_PANEL_COUNT).map(([title, members]) => ({
    title,
    x: "τ (nucleotide substitutions per codon)",
    y: "Probability",
    curves: (["codon", "aggregated"] as const).map((name) => ({
      name,
      points: members.map((row) => ({ x: row.tau, y: row[name] })),
    })),
  }));
  const caption =
    "The probability of each substitution, composed at an intermediate time τ from the codon there, or from the amino acid alone (aggregated). For a Markov process it does not depend on τ.";
  const notes = [caption, "Times are nucleotide substitutions per codon."];
  const contents = [
    createFigure("chapman-kolmogorov", caption, () => createCurvePanels(panels)),
    createTable(["τ", "Codon", "Aggregated", "Error"], tableRows, notes),
  ];
  return {
    title: "Chapman–Kolmogorov test of the aggregated process",
    summary: largestErrors.map(
      ({ from, to, error, tau, time }) =>
        `Treating amino acid substitution as a Markov process misstates the probability of ${from} → ${to} by up to ${formatPercentage(error, 2)}, at τ = ${formatTau(tau)} of ${time}. The sequences evolve by ${process}.`,
    ),
    warnings: [],
    sections: [{ heading: "Probabilities", contents }],
    methods: () =>
      createMethods((cite) => [
        `With ${formatProgramVersion(provenance)}, we evaluated the Chapman–Kolmogorov equation (eqs. 7–9 of ${cite("Kosiol and Goldman 2011")}) for ${process} (${cite("Goldman and Yang 1994")}).`,
      ]),
  };
}
