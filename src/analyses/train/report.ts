/** The report, tables and files of `train`. */
import { AMINO_ACIDS } from "../../data/amino-acids.ts";
import { getPairName } from "../../data/empirical-matrix.ts";
import { EMPIRICAL_MATRICES } from "../../data/matrices.generated.ts";
import { formatCount, formatList } from "../../data/text.ts";
import { getTrainedModel, writeTrainedMixture } from "../../io/model/export-files.ts";
import { writePamlMatrix } from "../../io/model/matrix-files.ts";
import { writeProfiles } from "../../io/model/profile-files.ts";
import { sum } from "../../numeric/vectors.ts";
import type { ResultMetadata, RunOptions } from "../../records/result.ts";
import { planTableFromRecords } from "../../report/data-table.ts";
import {
  alignLeft,
  type Content,
  createTable,
  type Methods,
  type Report,
  type Table,
} from "../../report/document.ts";
import { createExchangeabilityMap, createPairFigure } from "../../report/figures/exchangeability-figures.ts";
import { formatFixed, formatPair, formatSignificant, MISSING_VALUE } from "../../report/formatting.ts";
import { describeBaseModelCodes } from "../../report/model-descriptions.ts";
import type { Digest, Reporter } from "../../report/reporter.ts";
import { createDatasetReport, describeTree } from "../../report/sections/dataset-report.ts";
import { type FitsSummary, summariseFits } from "../../report/sections/dataset-summaries.ts";
import { planFitsTable } from "../../report/sections/fit-data-tables.ts";
import {
  createMethods,
  describeModelMethods,
  describeTranslation,
  formatProgramVersion,
} from "../../report/sections/methods.ts";
import { formatWeightLabel } from "../../report/sections/parameter-formatting.ts";
import { describeWeights } from "../../report/sections/weight-descriptions.ts";
import { computeFlux } from "./lg-comparison.ts";
import type { MatrixScore, TrainedMatrix, TrainResult } from "./result.ts";

const MAX_VISIBLE_ROW_COUNT = 8;
/** The minimum absolute value of a property weight on LG that the report summary describes. */
const MIN_DESCRIBED_WEIGHT = 0.25;

type AlignmentSummary = FitsSummary & { isTest?: boolean };
type TrainMetadata = ResultMetadata<TrainResult>;
/** `changes` is an amino acid pair's proportion of substitutions; `overLg`, its ratio to LG's at the same frequencies. */
type PairRow = { pair: string; exchangeability: number; overLg: number; changes: number; isUnseen: boolean };

export const trainReporter: Reporter<TrainResult, AlignmentSummary> = {
  summarise: (dataset) => ({ ...summariseFits(dataset), isTest: dataset.isTest }),
  buildDocument: buildTrainReport,
  planTables({ trained, scores, provenance }) {
    const pairColumns = ["pair", "exchangeability", "overLg", "changes", "isUnseen"];
    const scoreColumns = ["matrix", "lnL", "behind", "standardError", "wins"];
    const frequencyRows = trained.frequencies.map((frequency, i) => ({ state: AMINO_ACIDS[i], frequency }));
    const scoreRows = scores.map((score) => ({ ...score }));
    return [
      planTableFromRecords("exchangeabilities", pairColumns, buildPairRows(trained)),
      planTableFromRecords("frequencies", ["state", "frequency"], frequencyRows),
      ...(scores.length > 0 ? [planTableFromRecords("scores", scoreColumns, scoreRows)] : []),
      planFitsTable(provenance.options),
    ];
  },
  omitsMatrices: true,
  listFiles({ trained }) {
    const { spec, profiles } = trained;
    const getIqtreeModel = getTrainedModel.bind(null, spec);
    const matrixFile = { stem: "trained", extension: "dat", text: writePamlMatrix(trained) };
    if (!profiles) return [{ ...matrixFile, getIqtreeModel }];
    const note = "has the profiles, with their trained mixture weights.";
    return [
      matrixFile,
      { stem: "trained-profiles", extension: "tsv", text: writeProfiles(profiles), note },
      { stem: "trained", extension: "nex", text: writeTrainedMixture(trained, profiles), getIqtreeModel },
    ];
  },
};

function buildPairRows({ exchangeabilities, frequencies, unseenPairs = [] }: TrainedMatrix): PairRow[] {
  const flux = computeFlux(exchangeabilities, frequencies);
  const lgFlux = computeFlux(EMPIRICAL_MATRICES.LG.exchangeabilities, frequencies);
  return exchangeabilities.map((exchangeability, i) => {
    const pair = getPairName(i);
    return {
      pair,
      exchangeability,
      overLg: flux[i] / lgFlux[i] || 0,
      changes: flux[i],
      isUnseen: unseenPairs.includes(pair),
    };
  });
}

function buildTrainReport(metadata: TrainMetadata, digest: Digest<AlignmentSummary>): Report {
  const { trained, scores, provenance } = metadata;
  const training = digest.summaries.filter(({ isTest }) => !isTest);
  const testAlignments = digest.summaries.filter(({ isTest }) => isTest);
  const { converged, unseenPairs = [] } = trained;
  const warnings = converged
    ? []
    : ["The optimisation did not converge, so the matrix may not be the maximum-likelihood estimate."];
  if (unseenPairs.length > 0)
    warnings.push(
      `${formatCount(unseenPairs.length, "amino acid pair has", "amino acid pairs have")} no observed substitution, and so an exchangeability near zero: ${formatList(unseenPairs.map(formatPair), 5)}. Such substitutions remain possible by way of a third amino acid.`,
    );
  return createDatasetReport("Training on", { ...digest, summaries: training }, () => ({
    summary: [...describeTraining(metadata, training, testAlignments.length), ...describeTree(training)],
    warnings,
    sections: [
      {
        heading: "Test alignments",
        contents: scores.length > 0 ? [buildScoreTable(scores, testAlignments)] : [],
      },
      { heading: "Comparison with LG", contents: buildLgComparison(trained) },
      { heading: "Property weights", contents: [buildWeightTable(trained, provenance.options)] },
      {
        heading: "Amino acid frequencies",
        contents: [buildFrequencyTable(trained)],
        isOmittedInTerminal: true,
      },
    ],
    methods: () => buildMethods(metadata, training),
  }));
}

const countSites = (alignments: readonly AlignmentSummary[]): number =>
  sum(alignments.map(({ sites }) => sites));

function describeTraining(
  { trained, scores, provenance }: TrainMetadata,
  training: readonly AlignmentSummary[],
  testCount: number,
): string[] {
  const { model, lnL, lnLUnderLg } = trained;
  const { correlation, weights, explained } = trained.againstLg;
  const best = scores.find(({ matrix }) => matrix !== "trained");
  const error = typeof best?.standardError === "number" ? ` ± ${formatFixed(best.standardError, 1)}` : "";
  const largeWeights = Object.entries(weights).filter(([, value]) => Math.abs(value) >= MIN_DESCRIBED_WEIGHT);
  const description = describeWeights(
    largeWeights.map(([id, value]) => [id, { value }]),
    provenance.options,
  );
  const comparisonClause =
    testCount > 1 ? `, and has the higher lnL on ${testCount - (best?.wins ?? 0)} of them` : "";
  return [
    explained === null
      ? "The trained matrix has the exchangeabilities of LG."
      : `${description && `Compared with LG, the trained matrix has ${description}. `}Property weights account for ${formatFixed(100 * explained, 0)}% of the difference between LG and the trained matrix; the correlation of their log exchangeabilities is ${formatFixed(correlation)}.`,
    best
      ? `On ${formatCount(testCount, "test alignment")}, the trained matrix fits ${best.behind < 0 ? "worse" : "better"} than the best built-in matrix, ${best.matrix} (ΔlnL = ${formatFixed(best.behind, 1)}${error})${comparisonClause}.`
      : "No test alignment was scored. A matrix is overfitted to its training alignments, so test it on others before you rely on it.",
    `On the training alignments, the trained model (${model}) has lnL ${formatFixed(lnL)}, which is ${formatFixed(Math.abs(lnL - lnLUnderLg) / countSites(training), 3)} per site ${lnL < lnLUnderLg ? "below" : "above"} that of LG with its published frequencies.`,
  ];
}

function buildScoreTable(scores: readonly MatrixScore[], testAlignments: readonly AlignmentSummary[]): Table {
  const rows = scores.map(({ matrix, lnL, behind, standardError, wins }, rank) => {
    const cells = [matrix, formatFixed(lnL)];
    if (matrix === "trained")
      return { cells: [...cells, ...Array(4).fill(MISSING_VALUE)], style: "strong" as const };
    const perSite = formatFixed(behind / countSites(testAlignments), 4);
    cells.push(formatFixed(behind, 1), formatFixed(standardError, 1), perSite, String(wins));
    return { cells, isCollapsed: matrix !== "LG" && rank >= MAX_VISIBLE_ROW_COUNT };
  });
  return createTable([alignLeft("Matrix"), "lnL", "ΔlnL", "SE", "ΔlnL per site", "Better on"], rows, [
    `Totals over ${formatCount(testAlignments.length, "alignment")}, each with its own branch lengths and site rates. ΔlnL is the trained matrix's lnL minus this one's, and its standard error takes alignments as the units. The last column counts the alignments that this matrix fits better.`,
  ]);
}

function buildLgComparison(trained: TrainedMatrix): Content[] {
  const pairs = buildPairRows(trained);
  // Returns an amino acid pair's term in the Kullback–Leibler divergence from LG.
  const getDivergence = ({ changes, overLg }: PairRow): number =>
    overLg > 0 ? changes * (Math.log(overLg) - 1 + 1 / overLg) : 0;
  const rows = pairs
    .toSorted((a, b) => getDivergence(b) - getDivergence(a))
    .map(({ pair, exchangeability, overLg, changes, isUnseen }, rank) => {
      const estimate = isUnseen ? "unobserved" : formatSignificant(exchangeability);
      const cells = [formatPair(pair), estimate, formatFixed(overLg), `${formatFixed(100 * changes)}%`];
      return { cells, isCollapsed: rank >= MAX_VISIBLE_ROW_COUNT };
    });
  const caption =
    "The trained exchangeabilities, and their ratio to LG's. Red pairs have a higher exchangeability than in LG.";
  const figure = createPairFigure("against-lg", caption, () => [
    createExchangeabilityMap(trained.model, trained.exchangeabilities),
    {
      title: "Ratio to LG",
      values: pairs.map(({ overLg }) => Math.max(overLg, 0.01)),
      scale: { type: "log", scheme: "redblue", domain: [0.125, 8], reverse: true },
      legend: { title: "× LG", values: [0.125, 0.5, 1, 2, 8] },
    },
  ]);
  const columns = [alignLeft("Pair"), "Exchangeability", "× LG", "Of all substitutions"];
  return [
    figure,
    createTable(columns, rows, ["Pairs are sorted by their contribution to the divergence from LG."]),
  ];
}

function buildWeightTable({ weights, againstLg }: TrainedMatrix, options: RunOptions): Table {
  const hasWeights = Object.keys(weights).length > 0;
  const columns = hasWeights ? [weights, againstLg.weights] : [againstLg.weights];
  const rows = Object.keys({ ...againstLg.weights, ...weights }).map((id) => ({
    cells: [formatWeightLabel(id, options), ...columns.map((column) => formatFixed(column[id]))],
  }));
  return createTable([alignLeft("Weight"), ...(hasWeights ? ["Trained"] : []), "Nearest on LG"], rows, [
    "The nearest weights bring LG closest to the trained matrix. They are descriptive; contrast estimates weights with standard errors.",
  ]);
}

function buildFrequencyTable({ frequencies }: TrainedMatrix): Table {
  const rows = frequencies.map((frequency, i) => ({
    cells: [AMINO_ACIDS[i], formatFixed(frequency, 4), formatFixed(EMPIRICAL_MATRICES.LG.frequencies[i], 4)],
  }));
  return createTable([alignLeft("Amino acid"), "Trained", "LG"], rows);
}

function buildMethods(
  { trained, scores, provenance }: TrainMetadata,
  training: readonly AlignmentSummary[],
): Methods {
  return createMethods((cite) => [
    ...describeTranslation(provenance.options),
    `We fitted ${trained.model} to ${formatCount(training.length, "alignment")} together by maximum likelihood with ${formatProgramVersion(provenance)}, as in QMaker (${cite("Minh et al. 2021")}): they shared the exchangeabilities and frequencies, and each had its own branch lengths and distribution of rates.`,
    ...describeBaseModelCodes([trained.spec]),
    ...describeModelMethods(training[0].fits, provenance.options, cite),
    training.some(({ treeSearch }) => treeSearch)
      ? `Where no tree was supplied, one was inferred by a quick search under LG (${cite("Le and Gascuel 2008")}), and searched again under the trained model.`
      : "The topologies were supplied and held fixed.",
    ...(scores.length > 0
      ? [
          `The branch lengths and site rates of each test alignment were fitted under the trained matrix and ${scores.length - 1} published ones${trained.profiles ? ", with the same profiles" : ", each with its own frequencies"}, on one topology.`,
        ]
      : []),
  ]);
}
