import { formatCount, formatInteger, formatList, formatMegabytes } from "../../data/text.ts";
import type { MemoryEstimate } from "../../inference/memory-estimate.ts";
import { formatOptionName } from "../../input-error.ts";
import { sum } from "../../numeric/vectors.ts";
import type { ResultMetadata } from "../../records/result.ts";
import {
  createErrorRows,
  type DataRecord,
  planTableByDataset,
  planTableFromRecords,
} from "../../report/data-table.ts";
import {
  alignLeft,
  createRows,
  createTable,
  dropAbsent,
  type Report,
  type Section,
} from "../../report/document.ts";
import { formatFixed } from "../../report/formatting.ts";
import type { Digest, Reporter } from "../../report/reporter.ts";
import { createProblemSections, MAX_LISTED_DATASETS } from "../../report/sections/dataset-report.ts";
import {
  type DatasetSummary,
  describeAberrantSegments,
  summariseDataset,
} from "../../report/sections/dataset-summaries.ts";
import type { InspectedDataset, InspectedTree, Inspection, InspectResult } from "./result.ts";

const MAX_LISTED_NAME_COUNT = 6;
const ALIGNMENT_COLUMNS = "dataset format dataType taxa sites patterns gaps ambiguous error".split(" ");
const TREE_COLUMNS = "tree tips branches lengths polytomies".split(" ");

type InspectionSummary = DatasetSummary & Pick<InspectedDataset, "patterns" | "inspection">;
type DatasetMemory = MemoryEstimate & { name: string };

export const inspectReporter: Reporter<InspectResult, InspectionSummary, InspectedDataset> = {
  summarise: (dataset) => ({
    ...summariseDataset(dataset),
    patterns: dataset.patterns,
    inspection: dataset.inspection,
  }),
  buildDocument: buildInspectReport,
  // The first table is the main table: `alignments`, or `trees` if only trees were given.
  planTables: ({ datasets, trees }) =>
    dropAbsent([
      datasets.length > 0 &&
        planTableByDataset("alignments", ALIGNMENT_COLUMNS, toAlignmentRows, createErrorRows),
      planTableFromRecords("trees", TREE_COLUMNS, trees.map(toTreeRow)),
    ]),
};

function toAlignmentRows({ name, taxa, sites, patterns, inspection }: InspectedDataset): DataRecord[] {
  const { format, dataType, gaps } = inspection;
  const ambiguous = sum(Object.values(inspection.ambiguous));
  return [{ dataset: name, format, dataType, taxa, sites, patterns, gaps, ambiguous }];
}

function toTreeRow({ name, tips, branches, lengths, polytomies }: InspectedTree): DataRecord {
  return { tree: name, tips, branches, lengths, polytomies };
}

/** Returns a section with one table, or with no contents if `cells` has no rows. */
function createTableSection(
  heading: string,
  textColumns: string[],
  numberColumns: string[],
  cells: string[][],
): Section {
  const table = createTable(
    [...textColumns.map(alignLeft), ...numberColumns],
    createRows(cells, MAX_LISTED_DATASETS),
  );
  return { heading, contents: cells.length > 0 ? [table] : [] };
}

function buildInspectReport(
  { trees }: ResultMetadata<InspectResult>,
  digest: Digest<InspectionSummary>,
): Report {
  const { summaries: datasets, failures } = digest;
  const inputs = dropAbsent([
    datasets.length > 0 && formatCount(datasets.length, "alignment"),
    trees.length > 0 && formatCount(trees.length, "tree"),
  ]);
  const memory = datasets.flatMap(({ name, inspection: { memory = [] } }) =>
    memory.map((entry) => ({ name, ...entry })),
  );
  const details = datasets.flatMap(({ name, inspection }) =>
    describeDetails(inspection).map((text) => [name, text]),
  );
  return {
    title: "How the inputs were read",
    summary: [
      inputs.length > 0 ? `Read ${formatList(inputs)}.` : "Nothing could be read.",
      ...describeNameMatching(datasets),
      ...describePeakMemory(memory),
    ],
    warnings: dropAbsent([
      failures.length > 0 && `${formatCount(failures.length, "alignment")} could not be read.`,
      ...describeAberrantSegments(datasets),
    ]),
    sections: [
      buildAlignmentSection(datasets),
      buildMemorySection(memory),
      buildTreeSection(trees),
      createTableSection("Details", ["Dataset", "Detail"], [], details),
      ...createProblemSections(digest),
    ],
  };
}

function describeNameMatching(datasets: InspectionSummary[]): string[] {
  if (datasets.every(({ inspection }) => inspection.matches.length === 0)) return [];
  const unmatched = datasets.filter(({ inspection }) =>
    inspection.matches.some((match) => match.extraSequences.length > 0),
  );
  if (unmatched.length === 0) return ["Every sequence has its tip in the tree."];
  return [
    `In ${formatCount(unmatched.length, "alignment")}, some sequences have no tip in the tree: correct the names, or add ${formatOptionName("dropExtra")}.`,
  ];
}

function describePeakMemory(estimates: readonly DatasetMemory[]): string[] {
  if (estimates.length === 0) return [];
  const { name, model, peak, threads } = estimates.reduce((a, b) => (b.peak > a.peak ? b : a));
  return [
    `Fitting ${model} to ${name} should take about ${formatMegabytes(peak)} on ${formatCount(threads, "thread")}${estimates.length > 1 ? ", the most of these" : ""}.`,
  ];
}

function buildMemorySection(estimates: readonly DatasetMemory[]): Section {
  const cells = estimates.map(({ name, model, firstThread, furtherThread, threads, peak }) => {
    const perThread = [firstThread, furtherThread].map(formatMegabytes);
    return [name, model, ...perThread, formatInteger(threads), formatMegabytes(peak)];
  });
  const numberColumns = ["First thread", "Each further", "Threads", "Peak"];
  return createTableSection("Predicted memory", ["Dataset", "Model"], numberColumns, cells);
}

function buildAlignmentSection(datasets: InspectionSummary[]): Section {
  const cells = datasets.map(({ name, taxa, sites, patterns, inspection }) => {
    const { format, dataType, gaps, ambiguous } = inspection;
    const percentages = [gaps, sum(Object.values(ambiguous))].map(
      (cellCount) => `${formatFixed((100 * cellCount) / (taxa * sites), 1)}%`,
    );
    return [name, format, dataType, ...[taxa, sites, patterns].map(formatInteger), ...percentages];
  });
  const numberColumns = ["Taxa", "Sites", "Patterns", "Gaps", "Ambiguous"];
  return createTableSection("Alignments", ["Dataset", "Format", "Data"], numberColumns, cells);
}

function buildTreeSection(trees: InspectedTree[]): Section {
  const cells = trees.map(({ name, tips, branches, lengths, polytomies }) => [
    name,
    ...[tips, branches, lengths, polytomies].map(formatInteger),
  ]);
  return createTableSection("Trees", ["Tree"], ["Tips", "Branches", "With lengths", "Polytomies"], cells);
}

function describeDetails({ matches, ambiguous, absentResidues, identicalSequences }: Inspection): string[] {
  const formatDetail = (label: string, items: readonly string[]): string[] =>
    items.length > 0 ? [`${label}: ${formatList(items, MAX_LISTED_NAME_COUNT)}`] : [];
  const counts = Object.entries(ambiguous).map(
    ([character, count]) => `${character} (${formatInteger(count)})`,
  );
  return [
    ...matches.flatMap(({ topology, extraSequences, extraTips }) => [
      ...formatDetail(`Sequences that the tree ${topology} lacks`, extraSequences),
      ...formatDetail(`Tips to be pruned from ${topology}`, extraTips),
    ]),
    ...formatDetail("Ambiguous characters", counts),
    ...formatDetail("Amino acids that never occur", absentResidues),
    ...identicalSequences.flatMap((group) => formatDetail("Identical sequences", group)),
  ];
}
