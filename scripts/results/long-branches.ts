/** Writes long-branches.md: two classic cases of long-branch attraction, from the simplest model to the best-fitting. */

import { parse } from "node:path";
import type { TopLevelSpec } from "vega-lite";
import { isSignificant, rankModels } from "../../src/analyses/compare/model-ranking.ts";
import type { TopologyTest } from "../../src/analyses/compare/result.ts";
import { formatProbability, groupTopologyTests } from "../../src/analyses/compare/topology-sections.ts";
import { formatCount, formatInteger, formatList } from "../../src/data/text.ts";
import type { DatasetRecord } from "../../src/records/dataset.ts";
import { alignLeft, createTable, type Row } from "../../src/report/document.ts";
import {
  createReferenceLine,
  createRowEncoding,
  MUTED_COLOUR,
  PALETTE,
} from "../../src/report/figures/plotting.ts";
import { formatFixed } from "../../src/report/formatting.ts";
import { renderMarkdownTable } from "../../src/report/plain-text.ts";
import { buildReport, renderShellBlock, writeFigure } from "./support/report.ts";
import { getFittedDatasets, resolveDataPath, runAminofit, writePage } from "./support/run.ts";

interface Case {
  title: string;
  alignment: string;
  /** The file paths of the accepted tree and of the Coelomata tree, relative to AMINOFIT_DATA. */
  trees: [string, string];
  accepted: string;
}

const CASES: Case[] = [
  {
    title: "Flatworms",
    alignment: "lba/flatworms.fasta",
    trees: ["lba/flatworms-protostomia.nwk", "lba/flatworms-coelomata.nwk"],
    accepted: "Protostomia",
  },
  {
    title: "Nematodes",
    alignment: "bench/nematode.fasta",
    trees: ["lba/nematode-ecdysozoa.nwk", "lba/nematode-coelomata.nwk"],
    accepted: "Ecdysozoa",
  },
];

/** Models fitted in addition to the defaults of `compare`. */
const MIXTURE_MODELS = ["LG+C20+G4", "LG+C20Opt+G4", "LG+C20+F+G4", "LG:VPCAGT+C20Opt+G4"];

/** The topology tests of the accepted tree and of the Coelomata tree under one model. */
interface ModelTests {
  model: string;
  isDefault: boolean;
  hasProfiles: boolean;
  k: number;
  accepted: TopologyTest;
  coelomata: TopologyTest;
  /** The lnL of the accepted tree minus that of Coelomata. */
  deltaLnL: number;
  standardError: number;
}

interface CaseResult extends Case {
  dataset: DatasetRecord;
  /** The summary of `compare` with its default models. */
  summary: string[];
  warnings: string[];
  /** The topology tests of each model, ordered from the worst-fitting model to the best-fitting. */
  modelTests: ModelTests[];
}

function analyseCase(treeCase: Case): CaseResult {
  const args = [
    resolveDataPath(treeCase.alignment),
    ...treeCase.trees.flatMap((tree) => ["-t", resolveDataPath(tree)]),
  ];
  const defaultResult = runAminofit("compare", ...args);
  const isDefault = (name: string): boolean => defaultResult.tests.some(({ model }) => model === name);
  const mixtureResult = runAminofit(
    "compare",
    ...args,
    ...MIXTURE_MODELS.flatMap((name) => (isDefault(name) ? [] : ["-m", name])),
  );
  const datasets = [defaultResult, mixtureResult].flatMap(getFittedDatasets);
  const fits = datasets.flatMap((dataset) => dataset.fits);
  const tests = rankModels(
    [...defaultResult.tests, ...mixtureResult.tests],
    datasets.map((dataset) => () => dataset),
  );
  const byModel = new Map(
    groupTopologyTests({ tests }).overall.map((testGroup) => [testGroup[0].model, testGroup]),
  );
  const modelTests = Array.from(byModel, ([model, [accepted, coelomata]]): ModelTests => {
    const [{ k, spec }] = fits.filter((fit) => fit.model === model);
    return {
      model,
      isDefault: isDefault(model),
      hasProfiles: spec.profiles !== undefined,
      k,
      accepted,
      coelomata,
      deltaLnL: accepted.lnL - coelomata.lnL,
      standardError: Math.max(accepted.standardError, coelomata.standardError),
    };
  });
  const reports = [defaultResult, mixtureResult].map(buildReport);
  return {
    ...treeCase,
    dataset: datasets[0],
    summary: reports[0].summary,
    warnings: [...new Set(reports.flatMap(({ warnings }) => warnings))],
    modelTests: modelTests.sort((a, b) => b.accepted.deltaCriterion - a.accepted.deltaCriterion),
  };
}

const formatDeltaLnL = ({ deltaLnL, standardError }: ModelTests): string =>
  `${formatFixed(deltaLnL, 1)} ± ${formatFixed(standardError, 1)}`;
const getWorseTreeTest = ({ deltaLnL, accepted, coelomata }: ModelTests): TopologyTest =>
  deltaLnL < 0 ? accepted : coelomata;

function summariseCase({ title, accepted, dataset, modelTests }: CaseResult): string {
  const [best] = modelTests.slice(-1);
  const [betterTree, worseTree] = best.deltaLnL < 0 ? ["Coelomata", accepted] : [accepted, "Coelomata"];
  const { rejected, pAU, deltaLnL } = getWorseTreeTest(best);
  const formatRejectionCount = (hasProfiles: boolean): string => {
    const matchingModels = modelTests.filter((entry) => entry.hasProfiles === hasProfiles);
    return `${matchingModels.filter((entry) => isSignificant(entry.accepted)).length} of the ${formatCount(matchingModels.length, "model")} ${hasProfiles ? "with" : "without"} profiles`;
  };
  return [
    `**${title}.** \`${best.model}\` fits best by ${dataset.criterion}.`,
    `Under it ${betterTree} is favoured by ΔlnL = ${formatDeltaLnL({ ...best, deltaLnL })}, and ${worseTree} is ${rejected ? "" : "not "}rejected (AU ${formatProbability(pAU)}).`,
    `${accepted} has p < 0.05 under ${formatRejectionCount(false)}, and ${formatRejectionCount(true)}.`,
  ].join(" ");
}

function renderModelTable({ accepted, dataset, modelTests }: CaseResult): string {
  const rows = modelTests.map((entry): Row => {
    const { topology, pKH, pAU, degenerate } = getWorseTreeTest(entry);
    return {
      cells: [
        entry.model,
        entry.isDefault ? "yes" : "",
        String(entry.k),
        formatFixed(entry.accepted.deltaCriterion, 0),
        formatFixed(entry.accepted.lnL),
        formatFixed(entry.coelomata.lnL),
        formatDeltaLnL(entry),
        topology === entry.accepted.topology ? accepted : "Coelomata",
        formatProbability(pKH),
        formatProbability(pAU) + (degenerate ? "‡" : ""),
      ],
      style: entry.accepted.fitsBest ? "strong" : undefined,
    };
  });
  const columns = ["k", `Δ${dataset.criterion}`, `lnL, ${accepted}`, "lnL, Coelomata", "ΔlnL"];
  const isDegenerate = modelTests.some((entry) => getWorseTreeTest(entry).degenerate);
  return renderMarkdownTable(
    createTable(
      [alignLeft("Model"), alignLeft("Default"), ...columns, alignLeft("Lower lnL"), "KH", "AU"],
      rows,
      isDegenerate
        ? ["‡ Too few replicates favoured this tree to fit the AU curve: this is the bootstrap proportion."]
        : [],
    ),
  );
}

function createDeltaLnLPanel({
  title,
  accepted,
  modelTests,
}: CaseResult): Extract<TopLevelSpec, { layer: unknown }> {
  const kinds = ["Site-homogeneous", "Profile mixture"];
  const values = modelTests.map(({ deltaLnL, standardError, hasProfiles }, row) => ({
    row,
    deltaLnL,
    lower: deltaLnL - 1.96 * standardError,
    upper: deltaLnL + 1.96 * standardError,
    kind: kinds[Number(hasProfiles)],
  }));
  const sharedEncoding = {
    y: createRowEncoding(modelTests.map(({ model }) => model)),
    color: {
      field: "kind",
      type: "nominal",
      scale: { domain: kinds, range: [MUTED_COLOUR, PALETTE[0]] as string[] },
      legend: { title: null, orient: "top" },
    },
  } as const;
  const axisTitle = `lnL of ${accepted} minus that of Coelomata`;
  return {
    title: { text: title, anchor: "start" },
    width: 480,
    height: 24 * modelTests.length,
    data: { values },
    layer: [
      createReferenceLine({ x: { datum: 0 } }),
      {
        mark: { type: "rule", strokeWidth: 2 },
        encoding: {
          ...sharedEncoding,
          x: { field: "lower", type: "quantitative", title: axisTitle },
          x2: { field: "upper" },
        },
      },
      {
        mark: { type: "point", filled: true, size: 60, opacity: 1 },
        encoding: { ...sharedEncoding, x: { field: "deltaLnL", type: "quantitative" } },
      },
    ],
  };
}

function renderSection(caseResult: CaseResult): string[] {
  const { title, alignment, trees, dataset, summary, warnings } = caseResult;
  return [
    `## ${title}`,
    `${formatInteger(dataset.taxa)} taxa and ${formatInteger(dataset.sites)} sites. The accepted tree is \`${parse(trees[0]).name}\`.`,
    renderModelTable(caseResult),
    ...warnings,
    "With its default models, the command reports:",
    renderShellBlock(`aminofit compare ${alignment} ${trees.map((tree) => `-t ${tree}`).join(" ")}`),
    summary.map((paragraph) => `> ${paragraph}`).join("\n>\n"),
  ];
}

const caseResults = CASES.map(analyseCase);

writePage("long-branches.md", [
  "# Long-branch attraction, from the simplest model to the best-fitting",
  `Flatworms and nematodes evolve fast, so long-branch attraction places them near the distant fungal outgroup, giving the
Coelomata tree. The accepted trees, ${formatList(CASES.map(({ accepted }) => accepted))}, group each with the arthropods. Here
[\`compare\`](../docs/analyses.md#topologies-compare) tests each pair under its default models and under further site-heterogeneous profile mixtures.
\`npm run results -- long-branches\` writes this page.`,
  ...caseResults.map(summariseCase),
  await writeFigure("long-branches", "ΔlnL between the accepted tree and Coelomata under each model", () => ({
    vconcat: caseResults.map(createDeltaLnLPanel),
    spacing: 30,
  })),
  `Models are ordered from worst to best fit. ΔlnL is the lnL of the accepted tree minus that of Coelomata: error bars
are ± 1.96 standard errors, and the tables give ± one. Their p-values are those of the tree with the lower lnL.`,
  ...caseResults.flatMap(renderSection),
  "## Data",
  `The alignments are from Philippe et al. (2005), and the trees from Szánthó et al. (2023). The two trees of each pair
differ in one branch. The profiles are C20 of Le, Gascuel and Lartillot (2008), and the weights are Braun's (2018).
Paths are under \`AMINOFIT_DATA\`; the files are not distributed with aminofit.`,
]);
