/** The report of a contrast among site partitions or branch sets. */
import { formatInteger } from "../../../data/text.ts";
import { excludesZero } from "../../../inference/property-tests.ts";
import type { WeightEstimates } from "../../../records/fit.ts";
import type { ResultMetadata, RunOptions } from "../../../records/result.ts";
import {
  createErrorRows,
  type DataRecord,
  planTableByDataset,
  type TablePlan,
} from "../../../report/data-table.ts";
import {
  alignLeft,
  type Content,
  createHeadingRow,
  createRows,
  createTable,
  dropAbsent,
  type Report,
  type Section,
  type Table,
} from "../../../report/document.ts";
import { createGroupColourScale } from "../../../report/figures/plotting.ts";
import { WEIGHT_SIGN_NOTE } from "../../../report/figures/weight-figures.ts";
import { formatSignificant, MISSING_VALUE, toSentenceCase } from "../../../report/formatting.ts";
import type { Digest, Reporter } from "../../../report/reporter.ts";
import { createDatasetReport, MAX_LISTED_DATASETS } from "../../../report/sections/dataset-report.ts";
import { summariseFits } from "../../../report/sections/dataset-summaries.ts";
import { planFitTables } from "../../../report/sections/fit-data-tables.ts";
import {
  formatConfidenceInterval,
  formatWeightKey,
  formatWeightLabel,
} from "../../../report/sections/parameter-formatting.ts";
import {
  type Caption,
  createBranchSetTreeFigures,
  createMeansFigure,
  type MeansRow,
} from "../contrast-figures.ts";
import type {
  ContrastDataset,
  ContrastTest,
  PartitionContrast,
  PartitionContrastResult,
  PartitionFit,
  ProteinTest,
  WeightDifference,
} from "../result.ts";
import {
  createFTestTable,
  createLikelihoodRatioTable,
  createTestRecords,
  formatTestPValue,
  TEST_COLUMNS,
} from "../test-sections.ts";
import {
  describeMethods,
  describePartitionContrast,
  formatEstimate,
  type GeneSummary,
  getGeneDifferences,
  getPartitionWarnings,
} from "./summary.ts";

const ESTIMATE_COLUMNS = "weight estimate standardError lower upper";
const PARTITION_COLUMNS = `class byLength ${ESTIMATE_COLUMNS} size changes rate alpha omega mean pComposition masked`;

export const partitionReporter: Reporter<PartitionContrastResult, GeneSummary> = {
  summarise: (dataset: ContrastDataset) => ({
    ...summariseFits(dataset),
    contrast: dataset.contrast && { ...dataset.contrast, tree: undefined },
  }),
  buildDocument,
  planTables: ({ contrast, provenance }) => [
    planTable(contrast, "tests", [...TEST_COLUMNS, "error"], ({ by, model, tests }) =>
      createTestRecords(by, model, tests),
    ),
    planTable(contrast, "differences", `of from ${ESTIMATE_COLUMNS}`.split(" "), createDifferenceRecords),
    planTable(contrast, "classes", PARTITION_COLUMNS.split(" "), createPartitionRecords),
    ...planFitTables(provenance.options),
  ],
  // The recorded fits are the unpartitioned baseline fits, so none is exported.
  getExportedFits: () => [],
};

const getWeightIds = ({ tests }: PartitionContrast): string[] => tests.slice(1).map(({ weight }) => weight);

/** Returns the label of a weight difference or slope, such as `membrane − other` or `per unit of rsa`. */
const formatDifferenceName = ({ of, from }: WeightDifference): string =>
  from === undefined ? `per unit of ${of}` : `${of} − ${from}`;

function buildDocument(
  { contrast, provenance }: ResultMetadata<PartitionContrastResult>,
  digest: Digest<GeneSummary>,
): Report {
  const { options } = provenance;
  const { tree, byLength, masked, differences, classes } = contrast;
  return createDatasetReport(`Contrast of ${contrast.by} in`, digest, (genes) => {
    const isPooled = contrast.genes > 1;
    const pooledGenes = isPooled ? genes : [];
    const createEstimateContents = (caption: Caption, rows: MeansRow[], heading: string): Content[] => [
      createMeansFigure(caption, rows, getWeightIds(contrast), options, createGroupColourScale(pooledGenes)),
      createEstimateTable(rows, getWeightIds(contrast), heading, options),
    ];
    const createWeightSection = (
      id: string,
      suffix: string,
      getFit: (gene: PartitionContrast) => PartitionFit | undefined,
    ): Section => {
      const rows = (getFit(contrast)?.classes ?? []).map((mean) => ({
        name: mean.name,
        mean,
        genes: pooledGenes.flatMap((gene) => {
          const estimates =
            gene.contrast && getFit(gene.contrast)?.classes.find(({ name }) => name === mean.name);
          return estimates ? { group: gene.group, estimates } : [];
        }),
      }));
      const subject = `Each class's ${isPooled ? "mean " : ""}weights${suffix}`;
      const contents = createEstimateContents({ id, subject, note: WEIGHT_SIGN_NOTE }, rows, "Estimate");
      return { heading: `Weights by class${suffix}`, contents };
    };
    const differenceRows = differences.map((mean) => ({
      name: formatDifferenceName(mean),
      mean,
      genes: getGeneDifferences(mean, pooledGenes),
    }));
    const note = "A positive difference makes substitutions of that kind rarer.";
    const caption = { id: "differences", subject: "Differences in the weights", note };
    const suffix = byLength ? ", without adjustment for branch length" : masked ? ", in all the data" : "";
    const treeFigures = tree
      ? createBranchSetTreeFigures(tree, classes, genes[0].fits[0], options.outgroup)
      : [];
    return {
      summary: describePartitionContrast(contrast, genes, options),
      warnings: getPartitionWarnings(contrast, genes),
      sections: dropAbsent([
        { heading: "Do the classes differ?", contents: [createTestTable(contrast, options)] },
        { heading: "By how much?", contents: createEstimateContents(caption, differenceRows, "Difference") },
        byLength &&
          createWeightSection("classes-by-length", ", at a typical branch length", (gene) => gene.byLength),
        masked &&
          createWeightSection(
            "classes-masked",
            ", in the masked data that were tested",
            (gene) => gene.masked ?? gene,
          ),
        { ...createWeightSection("classes", suffix, (gene) => gene), isOmittedInTerminal: suffix !== "" },
        { heading: "The classes", contents: [createSizeTable(contrast), ...treeFigures] },
        isPooled && {
          heading: "Each gene's difference",
          contents: [createGeneTable(contrast, genes, options)],
        },
      ]),
      methods: () => describeMethods(provenance, genes, contrast),
    };
  });
}

function createTestTable({ genes, tests, differences }: PartitionContrast, options: RunOptions): Table {
  if (genes > 1) {
    const pairNote =
      " Each weight's F is that of its most significant pair of classes, and p is adjusted for that.";
    const note = `The mean difference is tested against its variance among genes, or against their sampling variance if that is larger.${differences.length > 1 ? pairNote : ""}`;
    return createFTestTable(tests, note, options);
  }
  const note = `The null model has shared weights, and the alternative ${differences[0].from === undefined ? "a trend" : "separate ones"}. In the test of one weight, the others stay free.`;
  return createLikelihoodRatioTable(tests as ProteinTest[], note, options);
}

/** Returns a table with a heading for each of `means`, and a row for each weight in the column `heading`. */
function createEstimateTable(
  means: MeansRow[],
  weightIds: string[],
  heading: string,
  options: RunOptions,
): Table {
  const rows = means.flatMap(({ name, mean }) => [
    createHeadingRow(name),
    ...weightIds.map((id) => {
      const interval = mean.intervals?.[id];
      const limits = interval ? formatConfidenceInterval(id, interval) : MISSING_VALUE;
      return { cells: [formatWeightLabel(id, options), formatEstimate(mean, id), limits] };
    }),
  ]);
  return createTable([alignLeft("Weight"), heading, "95% CI"], rows);
}

function createSizeTable({ by, classes, genes, differences }: PartitionContrast): Table {
  const headings = { rate: "Rate", alpha: "α", omega: "ω₀", mean: `Mean ${differences[0]?.of}` };
  const keys = (["rate", "alpha", "omega", "mean"] as const).filter((key) => classes[0][key] !== undefined);
  const rows = classes.map((partition) => {
    const counts = [partition.size, Math.round(partition.changes)].map(formatInteger);
    return { cells: [partition.name, ...counts, ...keys.map((key) => formatSignificant(partition[key]))] };
  });
  const columns = [
    alignLeft("Class"),
    toSentenceCase(by),
    "Substitutions",
    ...keys.map((key) => headings[key]),
  ];
  const note = `Substitutions are expected numbers under the model${genes > 1 ? `, in all ${genes} genes` : ""}.`;
  return createTable(columns, rows, [note]);
}

function createGeneTable(contrast: PartitionContrast, genes: GeneSummary[], options: RunOptions): Table {
  const weightIds = getWeightIds(contrast);
  const getJointTest = (gene: GeneSummary): ContrastTest => (gene.contrast ?? contrast).tests[0];
  const formatCell = (estimates: WeightEstimates, id: string): string =>
    formatEstimate(estimates, id) + (excludesZero(estimates.intervals?.[id] ?? [null, null]) ? "*" : " ");
  const rows = contrast.differences.flatMap((difference) => {
    const cells = getGeneDifferences(difference, genes)
      .sort((a, b) => getJointTest(a).p - getJointTest(b).p)
      .map((gene) => [
        gene.name,
        formatTestPValue(getJointTest(gene)),
        ...weightIds.map((id) => formatCell(gene.estimates, id)),
      ]);
    const visibleCount = MAX_LISTED_DATASETS / contrast.differences.length;
    return [createHeadingRow(formatDifferenceName(difference)), ...createRows(cells, visibleCount)];
  });
  return createTable([alignLeft("Dataset"), "p", ...weightIds], rows, [
    `${formatWeightKey(weightIds, options)} * marks a 95% confidence interval that excludes zero.`,
    "p is from the gene's joint test, with sites as the units. It is not adjusted for the number of genes.",
  ]);
}

/** Defines a data table with the `createRecords` rows of the `pooled` contrast (no dataset name), then of each gene. */
function planTable(
  pooled: PartitionContrast,
  id: string,
  columns: string[],
  createRecords: (contrast: PartitionContrast) => DataRecord[],
): TablePlan {
  const plan = planTableByDataset(
    id,
    ["dataset", "group", ...columns],
    ({ name: dataset, group, contrast }: ContrastDataset) =>
      contrast ? createRecords(contrast).map((record) => ({ dataset, group, ...record })) : [],
    columns.includes("error") ? createErrorRows : undefined,
  );
  return {
    ...plan,
    *records(source) {
      if (pooled.genes > 1) yield* createRecords(pooled);
      yield* plan.records(source);
    },
  };
}

function createEstimateRecords(
  contrast: PartitionContrast,
  estimates: WeightEstimates,
  fields: DataRecord,
): DataRecord[] {
  return getWeightIds(contrast).map((weight) => {
    const [lower, upper] = estimates.intervals?.[weight] ?? [];
    const standardError = estimates.standardErrors?.[weight];
    return { ...fields, weight, estimate: estimates.weights[weight], standardError, lower, upper };
  });
}

function createDifferenceRecords(contrast: PartitionContrast): DataRecord[] {
  return contrast.differences.flatMap(({ of, from, ...estimates }) =>
    createEstimateRecords(contrast, estimates, { of, from }),
  );
}

function createPartitionRecords(contrast: PartitionContrast): DataRecord[] {
  return dropAbsent([contrast, contrast.byLength ?? contrast.masked]).flatMap((fit) =>
    fit.classes.flatMap(({ name, size, changes, rate, alpha, omega, mean, composition, ...estimates }) => {
      const keys = { class: name, byLength: fit === contrast.byLength, masked: fit === contrast.masked };
      const fields = { ...keys, size, changes, rate, alpha, omega, mean, pComposition: composition?.p };
      return createEstimateRecords(contrast, estimates, fields);
    }),
  );
}
