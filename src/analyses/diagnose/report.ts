/** The report of `diagnose`. */
import { getPairName, PAIR_COUNT } from "../../data/empirical-matrix.ts";
import { formatCount, formatList } from "../../data/text.ts";
import { SIGNIFICANCE_LEVEL } from "../../numeric/distributions.ts";
import type { ResultMetadata } from "../../records/result.ts";
import { planTableFromRecords } from "../../report/data-table.ts";
import {
  alignLeft,
  type Content,
  createRows,
  createTable,
  type Methods,
  type Report,
  type Row,
  type Table,
} from "../../report/document.ts";
import { createPairFigure } from "../../report/figures/exchangeability-figures.ts";
import {
  formatFixed,
  formatPair,
  formatPValue,
  formatPValueClause,
  formatShellArgument,
} from "../../report/formatting.ts";
import { describeProperties } from "../../report/model-descriptions.ts";
import type { Digest, Reporter } from "../../report/reporter.ts";
import { createDatasetReport, describeTree } from "../../report/sections/dataset-report.ts";
import {
  describeAberrantSegments,
  describeMaskingMethod,
  type FitsSummary,
  summariseFits,
} from "../../report/sections/dataset-summaries.ts";
import { planFitTables } from "../../report/sections/fit-data-tables.ts";
import { describeFittedModels } from "../../report/sections/fit-methods.ts";
import { createMethods } from "../../report/sections/methods.ts";
import {
  type CandidateRecord,
  type DiagnoseResult,
  type Residual,
  SIGN_FLIP_COUNT,
  SIGNIFICANT_RESIDUAL_Z,
} from "./result.ts";

const MAX_NAMED_PAIR_COUNT = 3;
const MAX_VISIBLE_PAIR_COUNT = 10;
const CANDIDATE_COLUMNS = "name gain weight p like similar model description".split(" ");

type Metadata = ResultMetadata<DiagnoseResult>;

export const diagnoseReporter: Reporter<DiagnoseResult, FitsSummary> = {
  summarise: summariseFits,
  buildDocument,
  planTables({ residuals, candidates, provenance }) {
    const residualRecords = residuals.map((residual) => ({ ...residual }));
    const records = candidates.map((record) => ({
      ...record,
      values: null,
      similar: record.similar.join(" "),
    }));
    return [
      planTableFromRecords("residuals", ["pair", "observed", "expected", "z"], residualRecords),
      planTableFromRecords("candidates", CANDIDATE_COLUMNS, records),
      ...planFitTables(provenance.options),
    ];
  },
  getExportedFits: ({ fits }) => [fits[0]],
};

/** Returns `residuals` in descending order of |z|. */
export const sortResiduals = (residuals: readonly Residual[]): Residual[] =>
  residuals.toSorted((a, b) => Math.abs(b.z) - Math.abs(a.z));

function buildDocument(result: Metadata, digest: Digest<FitsSummary>): Report {
  return createDatasetReport("Diagnosis of", digest, (datasets) => {
    const { text, command } = describeBestCandidate(result, datasets);
    const candidateTables =
      result.candidates.length > 0 ? [createCandidateTable(result, datasets.length)] : [];
    return {
      summary: [...describeModelFit(result), ...describeTree(datasets), text],
      command,
      warnings: describeAberrantSegments(datasets),
      sections: [
        { heading: "Observed and expected substitutions", contents: createResidualContents(result) },
        { heading: "Which property would improve the fit?", contents: candidateTables },
        {
          heading: "Comparison with free exchangeabilities",
          contents: [createGainTable(result, datasets.length)],
        },
      ],
      methods: () => describeMethods(result, datasets),
    };
  });
}

function describeModelFit({ diagnosis, residuals, tests: [{ p }] }: Metadata): string[] {
  const { model, share, shareError } = diagnosis;
  const pairs = sortResiduals(residuals)
    .filter(({ z }) => Math.abs(z) > SIGNIFICANT_RESIDUAL_Z)
    .slice(0, MAX_NAMED_PAIR_COUNT)
    .map(
      ({ pair, observed, expected }) =>
        `${formatPair(pair)} (${formatFixed(observed, 0)} substitutions against ${formatFixed(expected, 0)} expected)`,
    );
  const conclusion =
    p < SIGNIFICANCE_LEVEL
      ? `The pattern of amino acid substitution deviates from the model (${formatPValueClause(p)})${pairs.length > 0 ? `, most significantly in ${formatList(pairs)}` : ""}.`
      : `The pattern of amino acid substitution does not deviate significantly from the model (${formatPValueClause(p)}).`;
  const error = shareError && shareError >= 0.01 ? ` ± ${formatFixed(100 * shareError, 0)}` : "";
  const proportion =
    share === null
      ? ""
      : ` Its weights account for ${formatFixed(100 * share, 0)}%${error} of the gain in lnL from free exchangeabilities, net of chance.`;
  return [conclusion, `The model is ${model}.${proportion}`];
}

/** Returns a paragraph on the best significant candidate, and, for a result from the CLI, the command that fits it. */
function describeBestCandidate(
  { diagnosis: { screened }, candidates, provenance }: Metadata,
  datasets: FitsSummary[],
): { text: string; command?: string } {
  if (screened === 0) return { text: "There was no candidate property that the model lacks." };
  const best = candidates.find(({ p }) => p < SIGNIFICANCE_LEVEL);
  if (!best)
    return {
      text: `No candidate property significantly improves the fit, of the ${screened} that the model lacks.`,
    };
  const { name, description, gain, weight, p, model, letter, values } = best;
  const text = `Of ${formatCount(screened, "candidate property", "candidate properties")}, ${name}${description ? `, "${description}",` : ""} improves the fit most${best === candidates[0] ? "" : " among the significant ones"}, with a weight of ${formatFixed(weight)} (ΔlnL = ${formatFixed(gain, 1)}; ${formatPValueClause(p)}, adjusted for all candidates). To use it`;
  const { inputWords, candidateFile } = provenance.options;
  if (!inputWords)
    return {
      text: `${text}, fit the model ${model}${values ? `, with its \`values\` as the property ${letter}` : ""}.`,
    };
  const args = ["aminofit", "fit", ...inputWords];
  if (datasets.some(({ aberrantSegments }) => aberrantSegments)) args.push("--mask-segments");
  args.push("-m", model);
  if (values) args.push("--property", `${letter}=${candidateFile ? `${candidateFile}:` : ""}${name}`);
  return { text: `${text}:`, command: args.map(formatShellArgument).join(" ") };
}

function createResidualContents({ diagnosis: { model, units }, residuals }: Metadata): Content[] {
  const caption =
    "Each pair's z. Red pairs have more substitutions than the model expects, and blue ones fewer.";
  const figure = createPairFigure("residuals", caption, () => {
    const zByPair = new Map(residuals.map(({ pair, z }) => [pair, z]));
    const maxZ = Math.max(4, ...residuals.map(({ z }) => Math.ceil(Math.abs(z))));
    const values = Array.from({ length: PAIR_COUNT }, (_, pair) => zByPair.get(getPairName(pair)) ?? 0);
    const scale = { scheme: "redblue" as const, domain: [-maxZ, maxZ], reverse: true };
    return [{ title: model, values, scale, legend: { title: "z" } }];
  });
  const cells = sortResiduals(residuals).map(({ pair, observed, expected, z }) => [
    formatPair(pair),
    ...[observed, expected, z].map((value) => formatFixed(value, 1)),
  ]);
  const note = `Observed is the posterior mean number of substitutions. z has ${units.count} ${units.kind} as its units; the largest |z| of ${PAIR_COUNT} pairs exceeds ${SIGNIFICANT_RESIDUAL_Z} by chance with probability 0.05.`;
  const columns = [alignLeft("Pair"), "Observed", "Expected", "z"];
  return [figure, createTable(columns, createRows(cells, MAX_VISIBLE_PAIR_COUNT), [note])];
}

function createCandidateTable({ diagnosis, candidates }: Metadata, geneCount: number): Table {
  const hasDescriptions = candidates.some(({ description }) => description);
  const createRow = (
    { name, gain, weight, p, description, like }: CandidateRecord,
    duplicates: string,
  ): Row => {
    const cells = [name, formatFixed(gain, 1), formatFixed(weight), formatPValue(p), duplicates];
    return {
      cells: hasDescriptions ? [...cells, description ?? ""] : cells,
      isCollapsed: like !== undefined,
    };
  };
  const rows = candidates.flatMap((candidate) => {
    if (candidate.like !== undefined) return [];
    const duplicates = candidates.filter(({ like }) => like === candidate.name);
    const names = formatList([...duplicates.map(({ name }) => name), ...candidate.similar], 1);
    return [
      createRow(candidate, names),
      ...duplicates.map((other) => createRow(other, `see ${candidate.name}`)),
    ];
  });
  const columns = [alignLeft("Candidate"), "ΔlnL", "Weight", "p", alignLeft("Near-duplicates")];
  return createTable([...columns, hasDescriptions && alignLeft("Description")], rows, [
    `The highest-scoring of ${formatCount(diagnosis.screened, "candidate")} were each added alone, and refitted. p is adjusted for all candidates, and is at least ${formatPValue(1 / (1 + SIGN_FLIP_COUNT))}.`,
    geneCount > 1 &&
      `Each alignment has its own weight, so ΔlnL is about ${formatFixed(geneCount / 2, 0)} by chance. The weight shown is their median, and p is for a common direction.`,
  ]);
}

function createGainTable({ diagnosis: { gains } }: Metadata, geneCount: number): Table {
  const rows = Object.entries({ "The model's weights": gains.weights, "All 189 rates (GTR20)": gains.free })
    .filter(([, { found }]) => found !== 0)
    .map(([name, { found, byChance }]) => ({
      cells: [name, ...[found, byChance, found - byChance].map((gain) => formatFixed(gain, 1))],
    }));
  return createTable([alignLeft("Free parameters"), "ΔlnL", "By chance", "Net"], rows, [
    `ΔlnL is relative to the model with no weights and estimated frequencies${geneCount > 1 ? ", with each alignment fitted separately" : ""}.`,
  ]);
}

function describeMethods({ provenance, diagnosis, candidates }: Metadata, datasets: FitsSummary[]): Methods {
  const { units, screened } = diagnosis;
  const builtInNames = provenance.options.candidateFile ? [] : candidates.map(({ name }) => name);
  return createMethods((cite) => [
    ...describeFittedModels(provenance, datasets, cite),
    ...describeMaskingMethod(datasets),
    "For each pair of amino acids, the posterior mean number of substitutions was compared with the number that its rate predicts from the posterior mean time spent in those states.",
    `The differences were standardised by their variance among ${units.count} ${units.kind}, net of the fitted parameters, and their weighted sum of squares was tested against its moments under independence of those units (${cite("Chen and Qin 2010")}).`,
    `We screened ${formatCount(screened, "further property", "further properties")} by their scores, refitted the highest-scoring ones, and adjusted p-values by the distribution of the largest z among all of them under random sign flips of the units (${cite("Westfall and Young 1993")}).`,
    ...describeProperties(builtInNames, cite),
    "The gain in lnL that free exchangeabilities make by chance was measured on data simulated under the model, with the same tree and gaps.",
  ]);
}
