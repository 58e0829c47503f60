/** Tables 2 to 5 of Braun (2018) for a batch of selections, and the same layout for the other model sets. */

import { computeLnLDifferencePerSite } from "../../inference/model-comparison.ts";
import { withRequiredWeights } from "../../models/spec.ts";
import { computeDeltaCriterion } from "../../records/dataset.ts";
import { MODEL_SETS } from "../../records/fit.ts";
import type { RunOptions } from "../../records/result.ts";
import {
  alignLeft,
  createHeadingRow,
  createTable,
  dropAbsent,
  type Section,
  type Table,
} from "../../report/document.ts";
import { formatFixed, MISSING_VALUE } from "../../report/formatting.ts";
import { type FitSummary, getFits } from "../../report/sections/dataset-summaries.ts";
import {
  createDatasetTable,
  createGroupedRows,
  createScalarColumns,
  createWeightColumns,
  type DatasetColumn,
  describeBatchFlags,
  LNL_COLUMN,
  SITES_COLUMN,
} from "../../report/sections/dataset-table.ts";
import {
  describeErrorSymbols,
  describeParameterMeanings,
  formatCensoredValue,
  formatEstimate,
  formatFlags,
  formatWeightKey,
  SCALAR_IDS_WITH_INTERVALS,
} from "../../report/sections/parameter-formatting.ts";
import {
  collectBestFits,
  type DatasetBestFit,
  getCandidateWeightIds,
  type SelectionSummary,
} from "./selection-summary.ts";

type BestFitColumn = DatasetColumn<DatasetBestFit>;

const ABSENT_NOTE = `${MISSING_VALUE} Not in the best model; counted as zero in means and medians.`;

const GAIN_COLUMN: BestFitColumn = {
  column: "ΔlnL/site",
  cell: ({ fit }) => (Object.keys(fit.weights).length > 0 ? formatFixed(fit.gainPerSite, 4) : MISSING_VALUE),
};
const MODEL_COLUMN: BestFitColumn = { column: alignLeft("Model"), cell: ({ fit }) => fit.model };
const MATRIX_COLUMN: BestFitColumn = { column: alignLeft("Base"), cell: ({ fit }) => fit.base };

/** Returns a section for each of Braun's tables over `datasets`. The section of an unfitted model set is empty. */
export function buildPaperTables(datasets: readonly SelectionSummary[], options: RunOptions): Section[] {
  const [empirical, eq3, eq4, amp] = MODEL_SETS.map((set) => collectBestFits(datasets, set));
  const weightIds = getCandidateWeightIds(datasets, "eq3", "eq4");
  const tables = {
    "Best empirical matrices":
      empirical.length > 0 &&
      eq3.length === 0 &&
      createDatasetTable(empirical, [SITES_COLUMN, MODEL_COLUMN, LNL_COLUMN], []),
    "Single-parameter eq3 models (Braun's Table 2)": eq3.length > 0 && buildTable2(eq3, weightIds, options),
    "Best eq3 models (Table 3)": eq3.length > 0 && buildTable3(eq3, weightIds, empirical.length > 0),
    "Best eq4 models (Table 4)": eq4.length > 0 && buildTable4(eq4, weightIds),
    "Best models, with standard errors (Table 5)":
      eq3.length + eq4.length > 0 && buildTable5(eq3, eq4, weightIds),
    "Best aggregated codon models (AMP)":
      amp.length > 0 && buildAmpTable(amp, getCandidateWeightIds(datasets, "amp")),
  };
  return Object.entries(tables).map(([heading, table]) => ({ heading, contents: dropAbsent([table]) }));
}

function buildTable2(entries: DatasetBestFit[], weightIds: string[], options: RunOptions): Table {
  type Entries = readonly DatasetBestFit[];
  const models = weightIds.map(withRequiredWeights);
  const getFitsByModel = (members: Entries): FitSummary[][] =>
    models.map((model) => members.flatMap(({ dataset }) => dataset.table2Fits[model.join("")] ?? []));
  const formatCells = (members: Entries, format: (fits: FitSummary[], id: string) => string): string[] =>
    getFitsByModel(members).map((fits, i) =>
      fits.length > 0 ? models[i].map((id) => format(fits, id)).join("/") : MISSING_VALUE,
    );
  const rows = createGroupedRows(
    entries,
    (entry) => [
      entry.dataset.name + formatFlags(...getFitsByModel([entry]).flat()),
      SITES_COLUMN.cell(entry),
      ...formatCells([entry], ([fit], id) => formatEstimate(fit, id)),
    ],
    (members, average) => [
      "",
      ...formatCells(members, (fits, id) => formatCensoredValue(id, average(fits, id))),
    ],
  );
  return createTable([alignLeft("Dataset"), "Sites", ...models.map((model) => model.join("+"))], rows, [
    "Each column is a separate model.",
    formatWeightKey(weightIds, options),
    ...describeBatchFlags(getFitsByModel(entries).flat()),
  ]);
}

function buildTable3(entries: DatasetBestFit[], weightIds: string[], hasEmpirical: boolean): Table {
  const empiricalColumn: BestFitColumn = {
    column: "Best empirical",
    cell: ({ dataset, fit }) => {
      const empirical = dataset.bestFits.find(({ set }) => set === "empirical");
      if (!empirical) return MISSING_VALUE;
      return `${empirical.base} (${formatFixed(computeLnLDifferencePerSite(dataset, fit, empirical), 4)})`;
    },
  };
  const columns = dropAbsent([
    ...createWeightColumns(weightIds),
    GAIN_COLUMN,
    hasEmpirical && empiricalColumn,
  ]);
  const empiricalNote =
    "In brackets, the same against the best empirical matrix: negative where the matrix is better.";
  const notes = dropAbsent([ABSENT_NOTE, "ΔlnL/site is the gain over F81.", hasEmpirical && empiricalNote]);
  return createDatasetTable(entries, columns, notes);
}

function buildTable4(entries: DatasetBestFit[], weightIds: string[]): Table {
  const columns = [...createWeightColumns(weightIds), MATRIX_COLUMN, GAIN_COLUMN];
  return createDatasetTable(entries, columns, [ABSENT_NOTE, "ΔlnL/site is the gain over the base matrix."]);
}

function buildTable5(eq3: DatasetBestFit[], eq4: DatasetBestFit[], weightIds: string[]): Table {
  const columns = [SITES_COLUMN, ...createWeightColumns(weightIds, { errors: true })];
  const rows = Object.entries({ "Eq3 models": eq3, "Eq4 models": eq4 }).flatMap(([heading, entries]) =>
    entries.length > 0 ? [createHeadingRow(heading), ...createDatasetTable(entries, columns, []).rows] : [],
  );
  const fits = getFits([...eq3, ...eq4]);
  const notes = [ABSENT_NOTE, ...describeErrorSymbols(fits), ...describeBatchFlags(fits)];
  return createTable([alignLeft("Dataset"), ...columns.map(({ column }) => column)], rows, notes);
}

function buildAmpTable(entries: DatasetBestFit[], weightIds: string[]): Table {
  const delta = `Δ${entries[0].dataset.criterion}`;
  const deltaColumn: BestFitColumn = {
    column: delta,
    cell: ({ dataset, fit }) => {
      const competitor = dataset.bestFits.find(({ set }) => set !== "amp");
      return formatFixed(competitor && computeDeltaCriterion(dataset, competitor, fit), 1);
    },
  };
  const fits = getFits(entries);
  const estimateColumns = [
    ...createWeightColumns(weightIds),
    ...createScalarColumns(SCALAR_IDS_WITH_INTERVALS, fits),
  ];
  const notes = [
    ABSENT_NOTE,
    "ΔlnL/site is the gain over AMP with no weights.",
    ...describeParameterMeanings(fits),
    `${delta} is that of the best model of any other set: positive where AMP fits best.`,
  ];
  return createDatasetTable(entries, [...estimateColumns, GAIN_COLUMN, deltaColumn], notes);
}
