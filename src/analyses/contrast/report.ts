/** The report of a contrast among proteins. */

import { getCensoredMean, getIntervalOfMean } from "../../inference/pooled-estimates.ts";
import { isDivergenceDependent } from "../../models/spec.ts";
import type { MeanWeight } from "../../records/fit.ts";
import type { Provenance, ResultMetadata, RunOptions } from "../../records/result.ts";
import { planTableFromRecords, type TablePlan } from "../../report/data-table.ts";
import {
  alignLeft,
  createRows,
  createTable,
  dropAbsent,
  type Methods,
  type Report,
  type Section,
  type Table,
} from "../../report/document.ts";
import { createGroupColourScale } from "../../report/figures/plotting.ts";
import { createBatchWeightFigures, WEIGHT_SIGN_NOTE } from "../../report/figures/weight-figures.ts";
import { formatFixed, formatPValue, formatSignificant, MISSING_VALUE } from "../../report/formatting.ts";
import { getWeightName } from "../../report/model-descriptions.ts";
import type { Digest, Reporter } from "../../report/reporter.ts";
import {
  createDatasetReport,
  describeTree,
  getEstimateWarnings,
} from "../../report/sections/dataset-report.ts";
import {
  type DatasetFit,
  describeAberrantSegments,
  describeMaskingMethod,
  type FitsSummary,
  filterIdentifiable,
  getDatasetFits,
  getFits,
  summariseFits,
} from "../../report/sections/dataset-summaries.ts";
import {
  createDatasetTable,
  createWeightColumns,
  createWeightSdColumns,
  SITES_COLUMN,
} from "../../report/sections/dataset-table.ts";
import { planFitTables } from "../../report/sections/fit-data-tables.ts";
import { describeFitMethods } from "../../report/sections/fit-methods.ts";
import { createMethods } from "../../report/sections/methods.ts";
import {
  describeErrorSymbols,
  describeWeightSdSymbol,
  formatCensoredValue,
  formatWeightKey,
  formatWeightLabel,
} from "../../report/sections/parameter-formatting.ts";
import { createCovariateFigure, createMeansFigure } from "./contrast-figures.ts";
import type {
  ContrastRecord,
  ContrastResult,
  CovariateContrast,
  DivergenceRecord,
  GroupContrast,
} from "./result.ts";
import { describeProteinContrast, getContrastWarnings } from "./summary.ts";
import {
  createFTestTable,
  createLikelihoodRatioTable,
  createTestRecords,
  TEST_COLUMNS,
} from "./test-sections.ts";
import { mapWeights } from "./test-statistics.ts";

const MAX_VISIBLE_PROTEIN_COUNT = 5;
const SLOPE_COLUMNS = "model weight slope standardError lower upper intercept proteins units".split(" ");
const POOLED_COLUMNS = "weight shared proteins mean standardError standardDeviation limit".split(" ");
const GROUP_COLUMNS = "group weight proteins mean standardError limit".split(" ");
const CENSORED_MEAN_NOTE =
  "> or < gives the 95% confidence limit of a mean that includes unbounded estimates.";

export const contrastReporter: Reporter<ContrastResult, FitsSummary> = {
  summarise: summariseFits,
  buildDocument,
  planTables: ({ contrast, provenance }) => [
    ...planContrastTables(contrast),
    ...planFitTables(provenance.options),
  ],
};

function buildDocument(
  { contrast, provenance }: ResultMetadata<ContrastResult>,
  digest: Digest<FitsSummary>,
): Report {
  const { options } = provenance;
  const { groups, covariate, depth, model } = contrast;
  const weightIds = Object.keys(contrast.pooled);
  const check = (covariate ?? depth)?.check;
  const checkSuffix = ` under ${check?.model}`;
  const suffix = check ? ` under ${model}, which divergence confounds` : "";
  const report = createDatasetReport("Contrast of", digest, (datasets) => {
    const entries = getDatasetFits(datasets);
    const fits = getFits(entries);
    const columns = [
      SITES_COLUMN,
      ...createWeightColumns(weightIds, { errors: true }),
      ...createWeightSdColumns(fits),
    ];
    const notes = [...describeErrorSymbols(fits), ...describeWeightSdSymbol(fits)];
    const dependsOnDivergence = isDivergenceDependent(fits[0].spec);
    const sections = dropAbsent([
      depth && { heading: "Divergence of each group", contents: [createDivergenceTable(depth)] },
      ...createGroupSections("group-means-any-depth", checkSuffix, depth?.check, [], options),
      ...createGroupSections("group-means", suffix, groups, entries, options),
      covariate?.check && createCovariateSection(covariate.name, checkSuffix, covariate.check, options),
      covariate && createCovariateSection(covariate.name, suffix, covariate, options),
      covariate && {
        heading: `Weights against ${covariate.name}${suffix}`,
        contents: [createCovariateFigure(covariate, entries, weightIds, options)],
      },
      ...createHeterogeneitySections(contrast, options),
      {
        heading: `Each protein's weights under ${model}`,
        contents: [
          ...createBatchWeightFigures("weights", model, entries, options),
          createDatasetTable(entries, columns, notes),
        ],
      },
    ]);
    return {
      summary: [
        ...describeProteinContrast(contrast, datasets.length, dependsOnDivergence, options),
        ...(depth ? [] : [`The model is ${model}.`]),
        ...describeTree(datasets),
      ],
      sections,
      warnings: [...getEstimateWarnings(digest, options), ...describeAberrantSegments(datasets)],
      methods: () => describeMethods(provenance, datasets, contrast),
    };
  });
  return { ...report, warnings: [...report.warnings, ...getContrastWarnings(contrast)] };
}

function createDivergenceTable({ groups }: DivergenceRecord): Table {
  const rows = createRows(
    groups.map(({ group, taxa, depth }) => [group, String(taxa), formatSignificant(depth)]),
  );
  return createTable([alignLeft("Group"), "Taxa", "Divergence"], rows, [
    "Divergence is the mean number of amino acid substitutions per site between two taxa, in the group's median protein.",
  ]);
}

/** Returns the report sections on the tests and means of `groups`. `id` is the figure's id; `suffix` ends each heading. */
function createGroupSections(
  id: string,
  suffix: string,
  groups: GroupContrast | undefined,
  entries: readonly DatasetFit[],
  options: RunOptions,
): Section[] {
  if (!groups) return [];
  const { tests, means } = groups;
  const weightIds = Object.keys(means[0].weights);
  const members = Map.groupBy(filterIdentifiable(entries), ({ dataset }) => dataset.group);
  const figureRows = means.map(({ group, weights }) => ({
    name: group,
    mean: {
      weights: mapWeights(weightIds, (id) => weights[id].mean ?? 0),
      intervals: mapWeights(weightIds, (id) => getIntervalOfMean(weights[id]) ?? null),
      atBound: [],
    },
    genes: (members.get(group) ?? []).map(({ fit }) => ({ group, estimates: fit })),
  }));
  const datasets = entries.map(({ dataset }) => dataset);
  const colours = createGroupColourScale(datasets, false);
  const caption = { id, subject: "Each group's mean weights", note: WEIGHT_SIGN_NOTE };
  const figure = createMeansFigure(caption, figureRows, weightIds, options, colours);
  const rows = means.map(({ group, proteins, weights }) => {
    const cells = Object.entries(weights).map(
      ([id, mean]) => formatMean(id, mean) + (mean.proteins < proteins ? ` (n = ${mean.proteins})` : ""),
    );
    return { cells: [group, String(proteins), ...cells] };
  });
  const table = createTable([alignLeft("Group"), "Proteins", ...weightIds], rows, [
    "± is one standard error, with proteins as the units.",
    means.some(({ weights }) => weightIds.some((id) => weights[id].limit)) && CENSORED_MEAN_NOTE,
  ]);
  const note = "The variance between groups is tested against that between the proteins of a group.";
  return [
    { heading: `Do the groups differ${suffix}?`, contents: [createFTestTable(tests, note, options)] },
    { heading: `Mean weights by group${suffix}`, contents: [figure, table] },
  ];
}

function createCovariateSection(
  name: string,
  suffix: string,
  { tests, slopes }: CovariateContrast,
  options: RunOptions,
): Section {
  const note =
    "A slope is tested against the proteins' residual variance, or against their sampling variance if that is larger.";
  const rows = Object.entries(slopes).map(([id, { slope, interval, units }]) => {
    const limits = interval.map(formatSignificant).join(" to ");
    return { cells: [formatWeightLabel(id, options), formatSignificant(slope), limits, String(units)] };
  });
  const slopeTable = createTable([alignLeft("Weight"), "Slope", "95% CI", "Units"], rows, [
    `Slopes are per unit of ${name}. CI is the confidence interval.`,
    Object.values(slopes).some(({ units, proteins }) => units < proteins) &&
      "Proteins that share a value and deviate from the line together count as one unit.",
  ]);
  const contents = dropAbsent([createFTestTable(tests, note, options), rows.length > 0 && slopeTable]);
  return { heading: `Do the weights depend on ${name}${suffix}?`, contents };
}

function formatMean(weightId: string, pooled: MeanWeight): string {
  if (pooled.mean === null) return MISSING_VALUE;
  if (pooled.limit) return formatCensoredValue(weightId, getCensoredMean(pooled));
  return `${formatFixed(pooled.mean)}±${formatFixed(pooled.standardError)}`;
}

function createHeterogeneitySections(
  { proteinTests, pooled, departures }: ContrastRecord,
  options: RunOptions,
): Section[] {
  if (departures.length === 0) return [];
  const weightIds = Object.keys(pooled);
  const note =
    "The null model has shared weights, and the alternative separate ones. In the test of one weight, the others stay separate.";
  const meanRows = Object.entries(pooled).map(([id, weight]) => {
    const cells = [formatFixed(weight.shared), formatMean(id, weight), formatFixed(weight.standardDeviation)];
    return { cells: [formatWeightLabel(id, options), ...cells, String(weight.proteins)] };
  });
  const meanTable = createTable([alignLeft("Weight"), "Shared", "Mean", "SD", "Proteins"], meanRows, [
    "Shared is the maximum-likelihood estimate for all proteins together.",
    "Mean ± standard error, and SD between proteins net of sampling error, are over the proteins that can estimate the weight.",
    weightIds.some((id) => pooled[id].limit) && CENSORED_MEAN_NOTE,
  ]);
  const proteinCells = departures.map(({ dataset, statistic, p, z }) => {
    const [extremeId] = Object.keys(z).sort((a, b) => Math.abs(z[b]) - Math.abs(z[a]));
    const extreme = extremeId
      ? `${getWeightName(extremeId, options)} (${z[extremeId] > 0 ? "high" : "low"})`
      : "";
    const zCells = weightIds.map((id) => formatFixed(z[id], 1));
    return [dataset, formatFixed(statistic), formatPValue(p), ...zCells, extreme];
  });
  const columns = [alignLeft("Dataset"), "2ΔlnL", "p", ...weightIds, alignLeft("Largest |z|")];
  const proteinTable = createTable(columns, createRows(proteinCells, MAX_VISIBLE_PROTEIN_COUNT), [
    `Under each letter is z, the deviation from the shared weight in standard errors: ${formatWeightKey(weightIds, options)}`,
    "These p-values are not adjusted for the number of proteins.",
  ]);
  return [
    {
      heading: "Do the proteins differ?",
      contents: [createLikelihoodRatioTable(proteinTests, note, options)],
    },
    { heading: "By how much?", contents: [meanTable] },
    { heading: "Proteins that deviate most", contents: [proteinTable] },
  ];
}

function describeMethods(provenance: Provenance, datasets: FitsSummary[], contrast: ContrastRecord): Methods {
  const { groups, covariate, depth } = contrast;
  const check = (covariate ?? depth)?.check;
  return createMethods((cite) => [
    ...describeFitMethods(provenance, datasets, cite),
    ...describeMaskingMethod(datasets),
    "We compared shared with separate weights by likelihood-ratio tests, jointly and for each weight with the others left separate; all other parameters were separate for each alignment.",
    `To allow for misspecification, each statistic was referred to a scaled chi-square distribution (${cite("Satterthwaite 1946")}) with the mean and variance that the sandwich covariances imply, after multiplying each by 1 + k/m for k weights estimated from m variable sites.`,
    `Tests of single weights were adjusted for multiple testing (${cite("Holm 1979")}).`,
    "Means and between-protein standard deviations come from the random-effects model.",
    groups &&
      "Groups were compared with proteins as the units, by an analysis of variance of each weight with the random-effects model's weighting, and jointly by Fisher's combination of those p-values, scaled for the correlations between weights.",
    covariate &&
      `Each weight was regressed on ${covariate.name} by weighted least squares under that model, with proteins as the units; where proteins that shared a value deviated from the line together (p < 0.05), each such set was one unit. The joint test is Fisher's combination of those p-values, scaled for the correlations between weights. No allowance was made for the phylogeny of the trait.`,
    check &&
      `Because the groups had different taxa, and such weights depend on divergence, we based their comparison on ${check.model}: a codon process observed only as amino acids (${cite("Kosiol and Goldman 2011")}), with weights on its nonsynonymous substitutions.`,
  ]);
}

function planGroupTable(id: string, { means }: GroupContrast): TablePlan {
  const records = means.flatMap(({ group, weights }) =>
    Object.entries(weights).map(([weight, mean]) => ({ group, weight, ...mean })),
  );
  return planTableFromRecords(id, GROUP_COLUMNS, records);
}

function planContrastTables(contrast: ContrastRecord): TablePlan[] {
  const { model, proteinTests, pooled, departures, groups, covariate, depth } = contrast;
  const weightIds = Object.keys(pooled);
  const tests = [
    ...createTestRecords("values", model, covariate?.tests),
    ...createTestRecords("groups", model, groups?.tests),
    ...createTestRecords("proteins", model, proteinTests),
    ...createTestRecords("groups at any depth", depth?.check?.model, depth?.check?.tests),
    ...createTestRecords("values at any depth", covariate?.check?.model, covariate?.check?.tests),
  ];
  const slopes = dropAbsent([covariate && { model, slopes: covariate.slopes }, covariate?.check]).flatMap(
    (fit) =>
      Object.entries(fit.slopes).map(([weight, { interval, ...regression }]) => {
        return { model: fit.model, weight, ...regression, lower: interval[0], upper: interval[1] };
      }),
  );
  const means = weightIds.map((weight) => ({ weight, ...pooled[weight] }));
  const zColumns = weightIds.map((id) => `z${id}`);
  const deviations = departures.map(({ z, ...test }) => ({
    ...test,
    ...mapWeights(zColumns, (_, k) => z[weightIds[k]]),
  }));
  const divergences = depth?.groups.map((group) => ({ ...group }));
  return dropAbsent([
    planTableFromRecords("tests", TEST_COLUMNS, tests),
    planTableFromRecords("pooled", POOLED_COLUMNS, means),
    planTableFromRecords("departures", ["dataset", "statistic", "p", ...zColumns], deviations),
    covariate && planTableFromRecords("slopes", SLOPE_COLUMNS, slopes),
    groups && planGroupTable("groups", groups),
    depth?.check && planGroupTable("groups-any-depth", depth.check),
    divergences && planTableFromRecords("depths", ["group", "taxa", "depth"], divergences),
  ]);
}
