/** Writes braun.md: Braun's Tables 2–5 and topology comparison, with aminofit's values and the published ones. */

import { MIXTURE_CHOICES } from "../../src/analyses/compare/result.ts";
import { groupTopologyTests, type TopologyTestGroup } from "../../src/analyses/compare/topology-sections.ts";
import {
  computeGainPerSite,
  findEq3SubModel,
  getBestFitOfSet,
} from "../../src/inference/model-comparison.ts";
import { computeMeanWeight } from "../../src/inference/pooled-estimates.ts";
import type { DatasetRecord } from "../../src/records/dataset.ts";
import type { FitRecord, ModelSet } from "../../src/records/fit.ts";
import { alignLeft, createTable, type Row } from "../../src/report/document.ts";
import { formatFixed } from "../../src/report/formatting.ts";
import { renderMarkdownTable } from "../../src/report/plain-text.ts";
import { formatCensoredValue, formatEstimate } from "../../src/report/sections/parameter-formatting.ts";
import * as paper from "./support/braun-2018.ts";
import { getFittedDatasets, resolveDataPath, runAminofit, writePage } from "./support/run.ts";

const WEIGHT_IDS = "VPCAGT".split("");
const YEAST_DIRECTORY = "fixtures/examples/yeast";
const KOG_ARGUMENTS = [resolveDataPath("kog6/classes"), "-t", resolveDataPath("kog6/ecdysozoa.nwk")];

const proteins = ["Flc2p", "Ptc1p", "Rfc2p", "Ung1p", "Tkl1p"].map(
  (name) => `${YEAST_DIRECTORY}/${name}.fasta`,
);
const yeast = getFittedDatasets(runAminofit("select", ...proteins, "-t", `${YEAST_DIRECTORY}/species.nwk`));
const proteinClasses = getFittedDatasets(runAminofit("select", ...KOG_ARGUMENTS));
const { tests } = runAminofit("compare", ...KOG_ARGUMENTS, "-t", resolveDataPath("kog6/coelomata.nwk"));
// The paper used only the four default models that are not mixtures.
const { overall, byAlignment } = groupTopologyTests({
  tests: tests.filter(({ choice }) => !MIXTURE_CHOICES.includes(choice)),
});

/** Formats the cells of a row for one dataset, or for the mean of several `datasets`. */
type CellFormatter = (datasets: DatasetRecord[]) => string[];

/** Returns a formatter with one cell for each of `formatters`. The cells are empty in the row of means. */
function createDatasetFormatter(...formatters: ((dataset: DatasetRecord) => string)[]): CellFormatter {
  return (datasets) => formatters.map((formatCell) => (datasets.length === 1 ? formatCell(datasets[0]) : ""));
}

function formatWeight(fits: FitRecord[], weightId: string): string {
  return fits.length === 1
    ? formatEstimate(fits[0], weightId)
    : formatCensoredValue(weightId, computeMeanWeight(fits, weightId));
}

function requireBestFit(dataset: DatasetRecord, set: ModelSet): FitRecord {
  const fit = getBestFitOfSet(dataset, set);
  if (!fit) throw new Error(`${dataset.name} has no ${set} model.`);
  return fit;
}

function createWeightFormatter(set: ModelSet): CellFormatter {
  return (datasets) =>
    WEIGHT_IDS.map((weightId) =>
      formatWeight(
        datasets.map((dataset) => requireBestFit(dataset, set)),
        weightId,
      ),
    );
}

function formatSubModelWeights(datasets: DatasetRecord[], weightIds: string): string[] {
  const fits = datasets.flatMap((dataset) => findEq3SubModel(dataset, weightIds) ?? []);
  return weightIds.split("").map((weightId) => formatWeight(fits, weightId));
}

const formatSiteCount = createDatasetFormatter((dataset) => String(dataset.sites));
const formatBestMatrix = createDatasetFormatter((dataset) => requireBestFit(dataset, "empirical").base);
const formatSingleWeightModels: CellFormatter = (datasets) =>
  ["V", "P", "C", "A", "G", "GT"].map((model) => formatSubModelWeights(datasets, model).join("/"));

function createGainFormatter(set: ModelSet, baselineSet?: ModelSet): CellFormatter {
  return createDatasetFormatter((dataset) =>
    formatFixed(
      computeGainPerSite(
        dataset,
        requireBestFit(dataset, set),
        baselineSet && requireBestFit(dataset, baselineSet),
      ),
      4,
    ),
  );
}

function renderComparisonTable(
  datasets: DatasetRecord[],
  published: Readonly<Record<string, string>>,
  headings: string[],
  formatters: CellFormatter[],
): string {
  const buildRowPair = (name: string, members: DatasetRecord[], style?: Row["style"]): Row[] => [
    { cells: [name, "aminofit", ...formatters.flatMap((formatCells) => formatCells(members))], style },
    { cells: ["", "paper", ...published[name].split(" ")], style },
  ];
  const rows = [
    ...datasets.flatMap((dataset) => buildRowPair(dataset.name, [dataset])),
    ...buildRowPair("Mean", datasets, "strong"),
  ];
  return renderMarkdownTable(createTable([alignLeft("Dataset"), alignLeft(""), ...headings], rows));
}

const formatDeltaLnL = ([ecdysozoa, coelomata]: TopologyTestGroup): string =>
  `${formatFixed(ecdysozoa.lnL - coelomata.lnL, 1)} ± ${formatFixed(ecdysozoa.standardError + coelomata.standardError, 1)}`;

const totalRows = overall.map((testGroup): Row => {
  const [, { choice, pKH, pAU }] = testGroup;
  return {
    cells: [
      choice,
      formatDeltaLnL(testGroup),
      formatFixed(paper.ECDYSOZOA_DELTA_LNL[choice], 1),
      formatFixed(pKH),
      formatFixed(pAU),
    ],
  };
});
const datasetRows = byAlignment.map((testGroups): Row => {
  const [[{ dataset }]] = testGroups;
  return {
    cells: [
      dataset,
      ...testGroups.map(formatDeltaLnL),
      paper.CLASSES_FAVOURING_ECDYSOZOA.includes(dataset) ? "Ecdysozoa" : "Coelomata",
    ],
  };
});

writePage("braun.md", [
  `# Braun's tables on comparable data

**These are not the paper's alignments**, which we could not obtain. They are data of the same kind, so agreement
shows that the paper's patterns recur, and is not an exact replication. Rows marked "paper" are from Braun EL
(2018), Bioinformatics 34:i350–i356. \`npm run results -- braun\` writes this page.

| Data | aminofit | Paper |
| --- | --- | --- |
| Yeast | The same five proteins in 8 species, on the species tree (\`${YEAST_DIRECTORY}\`). From Rokas et al. (2003), through the R package phangorn, and translated | 14 species, on each protein's own tree |
| Classes | Eight gap-free concatenations from the same six species (\`kog6/classes\`, \`kog6/ecdysozoa.nwk\` and \`kog6/coelomata.nwk\` under \`AMINOFIT_DATA\`). The proteins are CEGMA's core set (Parra et al. 2007), drawn from the KOG database (Tatusov et al. 2003). **Their assignment to classes is model-labelled**, from yeast gene names | The eight concatenations of Wolf et al. (2004) |

eq3 and eq4 are the paper's equations 3 and 4. eq3 derives the exchangeabilities from weights on amino acid properties
and the genetic code alone, and eq4 applies the same weights to an empirical matrix (the base), such as LG.

The weights are V volume, P polarity, C Grantham's composition, A aromaticity, G genetic code and T transversions. A dash is a
weight that the best model by AICc lacks; means count it as zero. ΔlnL in Tables 3 and 4 is per site. \`>\` gives the 95% confidence limit
of a weight that the data do not bound, and marks a mean that includes one. G is unbounded when single-nucleotide substitutions
alone explain a short alignment.`,
  "## Table 2: single-parameter eq3 models of the yeast proteins",
  renderComparisonTable(
    yeast,
    paper.TABLE_2,
    ["Sites", "V", "P", "C", "A", "G", "G/T"],
    [formatSiteCount, formatSingleWeightModels],
  ),
  "## Table 3: best eq3 models of the yeast proteins",
  renderComparisonTable(
    yeast,
    paper.TABLE_3,
    [...WEIGHT_IDS, "ΔlnL from F81", "Best matrix", "ΔlnL from best matrix"],
    [
      createWeightFormatter("eq3"),
      createGainFormatter("eq3"),
      formatBestMatrix,
      createGainFormatter("eq3", "empirical"),
    ],
  ),
  "## Table 4: best eq4 models of the yeast proteins",
  renderComparisonTable(
    yeast,
    paper.TABLE_4,
    [...WEIGHT_IDS, "Base", "ΔlnL from base"],
    [createWeightFormatter("eq4"), formatBestMatrix, createGainFormatter("eq4")],
  ),
  "## Table 5: the protein classes, on the Ecdysozoa tree",
  "Best eq3 models:",
  renderComparisonTable(
    proteinClasses,
    paper.TABLE_5_EQ3,
    ["Sites", ...WEIGHT_IDS],
    [formatSiteCount, createWeightFormatter("eq3")],
  ),
  `The paper's best model had all six weights in every class. With all six fitted to these data too, the means are\n${formatSubModelWeights(proteinClasses, "VPCAGT").join(", ")}.`,
  "Best eq4 models:",
  renderComparisonTable(
    proteinClasses,
    paper.TABLE_5_EQ4,
    [...WEIGHT_IDS, "Base"],
    [createWeightFormatter("eq4"), formatBestMatrix],
  ),
  "## Ecdysozoa against Coelomata",
  "ΔlnL is the lnL of Ecdysozoa minus that of Coelomata, ± one standard error. The p-values are Coelomata's; the paper\ngives none. Summed over the eight classes:",
  renderMarkdownTable(createTable([alignLeft("Model"), "ΔlnL", "ΔlnL in the paper", "KH", "AU"], totalRows)),
  "ΔlnL in each class, and the tree that the class favoured in the paper (where clathrin favoured Ecdysozoa under F81 only):",
  renderMarkdownTable(
    createTable(
      [alignLeft("Dataset"), ...overall.map(([{ choice }]) => choice), alignLeft("Paper")],
      datasetRows,
    ),
  ),
]);
