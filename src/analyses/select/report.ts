import { formatList } from "../../data/text.ts";
import { getBestFitsBySet } from "../../inference/model-comparison.ts";
import { computeMeanWeight, computeMedianWeight } from "../../inference/pooled-estimates.ts";
import { getWeightDependencies, withRequiredWeights } from "../../models/spec.ts";
import { type BatchSummary, computeDeltaCriterion } from "../../records/dataset.ts";
import type { ModelSet } from "../../records/fit.ts";
import type { ResultMetadata, RunOptions } from "../../records/result.ts";
import { type DataRecord, planTableFromSummaries } from "../../report/data-table.ts";
import { dropAbsent } from "../../report/document.ts";
import { createSetRankingFigures, SET_DEFINITIONS } from "../../report/figures/ranking-figures.ts";
import { createBatchWeightFigures } from "../../report/figures/weight-figures.ts";
import {
  describeCodonModels,
  describeFrequencies,
  describeLogLinearModel,
  describeRateVariation,
  formatWithCitation,
} from "../../report/model-descriptions.ts";
import type { Reporter } from "../../report/reporter.ts";
import {
  createDatasetReport,
  describeLabelCounts,
  getEstimateWarnings,
  groupByFrequency,
  type ReportBody,
} from "../../report/sections/dataset-report.ts";
import { type FitSummary, getFits } from "../../report/sections/dataset-summaries.ts";
import { planFitTables } from "../../report/sections/fit-data-tables.ts";
import {
  applyCommonCode,
  type Cite,
  createMethods,
  describeClaimMethod,
  describeCodeChoice,
  describeErrorMethod,
  describeEstimation,
  describePoolingMethod,
  describeRankingMethod,
  describeSeparateFits,
  describeTranslation,
  formatCriteria,
  formatProgramVersion,
  getSpecs,
} from "../../report/sections/methods.ts";
import { SET_NAMES, WEIGHTED_SETS } from "../../report/sections/parameter-formatting.ts";
import {
  createPooledTable,
  describePooled,
  planPooledTable,
} from "../../report/sections/weight-descriptions.ts";
import { buildDatasetBody } from "./dataset-sections.ts";
import { buildPaperTables } from "./paper-tables.ts";
import type { SelectResult } from "./result.ts";
import {
  collectBestFits,
  describeSelection,
  getCandidateWeightIds,
  SET_DESCRIPTIONS,
  type SelectionSummary,
  summariseSelection,
} from "./selection-summary.ts";

export const selectReporter: Reporter<SelectResult, SelectionSummary> = {
  summarise: summariseSelection,
  buildDocument(result, digest) {
    const { options } = result.provenance;
    const { singleDataset } = digest;
    return createDatasetReport("Model selection for", digest, (datasets) => ({
      ...(singleDataset
        ? buildDatasetBody(singleDataset, options)
        : buildBatchBody(datasets, result, options)),
      warnings: getEstimateWarnings(digest, options),
      methods: () => createMethods((cite) => describeSelectMethods(result, datasets, cite)),
    }));
  },
  planTables: ({ provenance, pooled }) => [
    ...planFitTables(provenance.options, getBestFitsBySet),
    planTableFromSummaries("best", BEST_COLUMNS, buildBestFitRows),
    planTableFromSummaries("averages", AVERAGE_COLUMNS, buildAverageRows),
    planTableFromSummaries("means", MEAN_COLUMNS, buildMeanRows),
    planPooledTable(pooled),
  ],
  getExportedFits: getBestFitsBySet,
};

const BEST_COLUMNS = "dataset group set model lnL gainPerSite criterion deltaOverall".split(" ");
const AVERAGE_COLUMNS = "dataset set weight support prior estimate limit".split(" ");
const MEAN_COLUMNS = "group set models datasets weight mean meanLimit median medianLimit".split(" ");

function buildBestFitRows(datasets: readonly SelectionSummary[]): DataRecord[] {
  return datasets.flatMap(({ name, group, criterion, bestFits }) =>
    bestFits.map((fit) => {
      const { set, model, lnL, gainPerSite } = fit;
      const deltaOverall = computeDeltaCriterion({ criterion }, fit, bestFits[0]);
      return { dataset: name, group, set, model, lnL, gainPerSite, criterion, deltaOverall };
    }),
  );
}

function buildAverageRows(datasets: readonly SelectionSummary[]): DataRecord[] {
  return datasets.flatMap(({ name, averages = {} }) =>
    Object.entries(averages).flatMap(([set, weights]) =>
      Object.entries(weights).map(([weight, average]) => ({ dataset: name, set, weight, ...average })),
    ),
  );
}

/** Returns rows of mean and median weights for each dataset group, then for all `datasets` (with `group` undefined). */
function buildMeanRows(datasets: readonly SelectionSummary[]): DataRecord[] {
  const identifiable = datasets.filter(({ unidentifiable }) => !unidentifiable);
  const groups = [...Map.groupBy(identifiable, ({ group }) => group)].filter(
    ([group]) => group !== undefined,
  );
  return [...groups, [undefined, identifiable] as const].flatMap(([group, members]) => {
    const buildRows = (set: string, models: string, fits: FitSummary[], weightIds: string[]): DataRecord[] =>
      weightIds.map((weight) => {
        const { value: mean, limit: meanLimit } = computeMeanWeight(fits, weight) ?? {};
        const { value: median, limit: medianLimit } = computeMedianWeight(fits, weight) ?? {};
        return { group, set, models, datasets: fits.length, weight, mean, meanLimit, median, medianLimit };
      });
    const table2Rows = getCandidateWeightIds(members, "eq3").flatMap((weightId) => {
      const weightIds = withRequiredWeights(weightId);
      const fits = members.flatMap(({ table2Fits }) => table2Fits[weightIds.join("")] ?? []);
      return buildRows("eq3", weightIds.join(""), fits, weightIds);
    });
    const bestRows = WEIGHTED_SETS.flatMap((set) =>
      buildRows(set, "best", getFits(collectBestFits(members, set)), getCandidateWeightIds(members, set)),
    );
    return [...table2Rows, ...bestRows].filter((record) => record.datasets !== 0);
  });
}

function buildBatchBody(
  datasets: SelectionSummary[],
  batch: Partial<BatchSummary>,
  options: RunOptions,
): ReportBody {
  const pools = WEIGHTED_SETS.map((set) => ({
    set,
    subject: `the best ${SET_NAMES[set]} models`,
    entries: collectBestFits(datasets, set),
  }));
  const weights = pools.flatMap(({ set, subject, entries }) => {
    const paragraphs = entries.length > 0 ? describePooled(batch, set, entries, subject, options) : [];
    const definition = SET_DEFINITIONS.find(([name]) => name === set)?.[1];
    return paragraphs.map((paragraph) => dropAbsent([paragraph, definition]).join(" "));
  });
  const figures = pools.flatMap(({ set, subject, entries }) =>
    createBatchWeightFigures(`weights-${set}`, subject, entries, options),
  );
  const formatPoolHeading = (set: string): string => `Best ${SET_NAMES[set as ModelSet]} models`;
  return {
    summary: describeSelection(datasets, batch, describeBestSets(datasets), weights),
    sections: [
      { heading: "Weights across alignments", contents: figures },
      { heading: "How the sets compare", contents: createSetRankingFigures(datasets) },
      ...buildPaperTables(datasets, options),
      { heading: "Pooled weights", contents: createPooledTable(batch.pooled, options, formatPoolHeading) },
    ],
  };
}

function describeBestSets(datasets: SelectionSummary[]): string {
  const bestSets = datasets.map(
    ({ bestFits: [{ set, weights }] }) =>
      SET_DESCRIPTIONS[set === "eq4" && Object.keys(weights).length === 0 ? "empirical" : set],
  );
  const matrices = collectBestFits(datasets, "empirical").map(({ fit }) => fit.base);
  const isEmpiricalOnly = datasets[0].bestFits.length === 1 && matrices.length > 0;
  return dropAbsent([
    !isEmpiricalOnly && `The best model has ${describeLabelCounts(bestSets)}.`,
    matrices.length > 0 && `The best empirical matrix is ${describeLabelCounts(matrices)}.`,
  ]).join(" ");
}

function describeEq4Matrices({ matrixCounts, baseChosenFrom = 1 }: SelectionSummary): string {
  if (matrixCounts.eq4 > 1) return `each of ${matrixCounts.eq4} empirical matrices`;
  return baseChosenFrom > 1 ? `the best of ${baseChosenFrom} empirical matrices` : "one empirical matrix";
}

function describeSelectMethods(
  { provenance, propertyTests = [] }: ResultMetadata<SelectResult>,
  datasets: readonly SelectionSummary[],
  cite: Cite,
): string[] {
  const { options } = provenance;
  const fits = datasets.flatMap(({ bestFits }) => bestFits);
  const specs = getSpecs(fits);
  const definitions = applyCommonCode(options, fits);
  const hasSet = (set: ModelSet): boolean => fits.some((fit) => fit.set === set);
  const getMatrices = (set: ModelSet): string[] =>
    groupByFrequency(fits.filter((fit) => fit.set === set).map(({ base }) => base)).map(([base]) => base);
  const citeMatrices = (set: ModelSet): string =>
    formatList(getMatrices(set).map((base) => formatWithCitation(base, cite)));
  const weightIds = getCandidateWeightIds(datasets, ...WEIGHTED_SETS);
  const dependencies = getWeightDependencies(weightIds).map(
    ({ weightId, requiredWeightId }) => ` (${weightId} only together with ${requiredWeightId})`,
  );
  const candidateCount = datasets[0].matrixCounts.empirical;
  const bestMatrix =
    candidateCount > 1
      ? `Of ${candidateCount} empirical matrices, the best ${getMatrices("empirical").length > 1 ? "were" : "was"}`
      : "The empirical matrix was";
  const baseModels = dropAbsent([
    hasSet("eq3") && "equal exchangeabilities (eq3)",
    hasSet("eq4") && `${describeEq4Matrices(datasets[0])} (eq4)`,
    hasSet("amp") && "a codon process (AMP; property weights only)",
  ]);
  const hasOtherEq4Matrices =
    hasSet("eq4") && String(getMatrices("eq4")) !== String(getMatrices("empirical"));
  return dropAbsent([
    ...describeTranslation(options),
    `Models of protein evolution were fitted by maximum likelihood with ${formatProgramVersion(provenance)}${describeSeparateFits(datasets)}.`,
    hasSet("empirical") && `${bestMatrix} ${citeMatrices("empirical")}.`,
    ...describeLogLinearModel(weightIds, definitions, cite),
    baseModels.length > 0 &&
      `Every combination of the weights${dependencies.join("")} was fitted on ${formatList(baseModels)}.`,
    hasOtherEq4Matrices &&
      `The best eq4 ${datasets.length > 1 ? "models were" : "model was"} based on ${citeMatrices("eq4")}.`,
    ...describeCodonModels(specs, definitions, cite),
    ...describeCodeChoice(fits, options),
    describeFrequencies(specs, cite),
    describeRateVariation(specs, cite),
    ...describeEstimation(datasets, options, cite),
    ...describeRankingMethod(datasets, fits[0], options, cite),
    baseModels.length > 0 &&
      `The support for a weight is the summed ${formatCriteria(datasets)} weight of the models in its set that have it (${cite("Burnham and Anderson 2002")}).`,
    ...describeErrorMethod(fits, cite),
    ...describePoolingMethod(datasets, fits, cite),
    ...describeClaimMethod(propertyTests, cite),
  ]);
}
