/** Writes amp-selection.md: how often an aggregated Markov process (AMP) fits better than every 20-state model. */

import { formatCount, formatList } from "../../../src/data/text.ts";
import { getBestFitOfSet, getBestFitsBySet } from "../../../src/inference/model-comparison.ts";
import { type DatasetRecord, getCriterionValue } from "../../../src/records/dataset.ts";
import { MODEL_SETS, type ModelSet } from "../../../src/records/fit.ts";
import { alignLeft, createTable } from "../../../src/report/document.ts";
import { formatFixed } from "../../../src/report/formatting.ts";
import { renderMarkdownTable } from "../../../src/report/plain-text.ts";
import { formatEstimate } from "../../../src/report/sections/parameter-formatting.ts";
import { renderShellBlock } from "../support/report.ts";
import { getFittedDatasets, resolveDataPath, runAminofit, writePage } from "../support/run.ts";

const MODEL_SET_OPTIONS = ["--sets", MODEL_SETS.join(), "--base", "all"];
const YEAST_PATHS = ["Flc2p", "Ptc1p", "Rfc2p", "Tkl1p", "Ung1p"].map(
  (name) => `fixtures/examples/yeast/${name}.fasta`,
);

/** Returns the criterion (AICc or AIC) of the best AMP model minus that of the best model of `set`. */
function computeDeltaCriterion(dataset: DatasetRecord, set: ModelSet): number {
  const [amp, competitor] = [getBestFitOfSet(dataset, "amp"), getBestFitOfSet(dataset, set)];
  return amp && competitor
    ? getCriterionValue(dataset, amp) - getCriterionValue(dataset, competitor)
    : Number.NaN;
}

function buildSummaryRow(name: string, datasets: DatasetRecord[]): { cells: string[] } {
  const bestCounts = MODEL_SETS.map(
    (set) => datasets.filter((dataset) => getBestFitsBySet(dataset)[0].set === set).length,
  );
  const betterThanEmpiricalCount = datasets.filter(
    (dataset) => computeDeltaCriterion(dataset, "empirical") < 0,
  ).length;
  return { cells: [name, ...[datasets.length, ...bestCounts, betterThanEmpiricalCount].map(String)] };
}

function renderProteinTable(datasets: DatasetRecord[]): string {
  const rows = datasets.map((dataset) => {
    const amp = getBestFitOfSet(dataset, "amp");
    const competitor = getBestFitsBySet(dataset).find(({ set }) => set !== "amp");
    const formatParameter = (name: "kappa" | "omega"): string => (amp ? formatEstimate(amp, name) : "");
    const models = [amp, competitor].map((fit) => fit?.model.replace("+FO+G4", "") ?? "");
    return {
      cells: [
        dataset.name + (dataset.criterion === "AICc" ? "" : ` (${dataset.criterion})`),
        ...[dataset.taxa, dataset.sites].map(String),
        models[0],
        formatParameter("kappa"),
        formatParameter("omega"),
        models[1],
        formatFixed(competitor && computeDeltaCriterion(dataset, competitor.set as ModelSet), 1),
        formatFixed(computeDeltaCriterion(dataset, "empirical"), 1),
      ],
    };
  });
  const columns = [
    alignLeft("Protein"),
    "Taxa",
    "Sites",
    alignLeft("Best AMP"),
    "κ",
    "ω",
    alignLeft("Best other model"),
    "Δ to other model",
    "Δ to best empirical",
  ];
  return renderMarkdownTable(
    createTable(columns, rows, [
      "Δ is ΔAICc, or ΔAIC for a short protein; a negative value favours AMP. > or < gives a 95% confidence limit, and ? is undetermined.",
    ]),
  );
}

function describeConvergence(datasets: DatasetRecord[]): string {
  const fits = datasets.flatMap(({ name, fits }) => fits.map((fit) => ({ name, ...fit })));
  const unconvergedFits = fits
    .filter(({ converged }) => !converged)
    .map(({ name, model }) => `${model} on ${name}`);
  const fitCountText = formatCount(fits.length, "fit");
  return unconvergedFits.length === 0
    ? `All ${fitCountText} converged.`
    : `Of ${fitCountText}, these did not converge: ${formatList(unconvergedFits)}.`;
}

export function writeSelection(): void {
  const birds = getFittedDatasets(
    runAminofit(
      "select",
      resolveDataPath("birds/genes"),
      "-t",
      resolveDataPath("birds/species.nwk"),
      "--drop-extra",
      ...MODEL_SET_OPTIONS,
    ),
  );
  const yeast = getFittedDatasets(
    runAminofit("select", ...YEAST_PATHS, "-t", "fixtures/examples/yeast/species.nwk", ...MODEL_SET_OPTIONS),
  );
  const formatAmpBestCount = (datasets: DatasetRecord[]): string =>
    `${datasets.filter((dataset) => getBestFitsBySet(dataset)[0].set === "amp").length} of the ${datasets.length}`;
  writePage("amp-selection.md", [
    "# The aggregated process as a fitted model",
    `An aggregated Markov process (AMP), a codon model observed only as amino acids, fits best in **${formatAmpBestCount(birds)}** bird proteins and **${formatAmpBestCount(yeast)}** yeast proteins. Its 16 sub-models compete with 18 empirical matrices, 48 eq3 sub-models, and 48 eq4 sub-models on each of those matrices, all with +FO+G4. eq3 and eq4 are Braun's (2018) equations 3 and 4: eq3 derives the exchangeabilities from weights on amino acid properties and the genetic code alone, and eq4 applies the same weights to an empirical matrix such as LG. ${describeConvergence([...birds, ...yeast])}`,
    renderMarkdownTable(
      createTable(
        [
          alignLeft("Data"),
          "Proteins",
          ...MODEL_SETS.map((set) => `Best is ${set}`),
          "AMP better than every empirical matrix",
        ],
        [buildSummaryRow("Birds", birds), buildSummaryRow("Yeast", yeast)],
      ),
    ),
    "`npm run results -- amp` regenerates this page with:",
    renderShellBlock(
      `aminofit select birds/genes -t birds/species.nwk --drop-extra ${MODEL_SET_OPTIONS.join(" ")}`,
      `aminofit select Flc2p.fasta Ptc1p.fasta Rfc2p.fasta Tkl1p.fasta Ung1p.fasta -t species.nwk ${MODEL_SET_OPTIONS.join(" ")}`,
    ),
    "## Birds",
    "From Jarvis et al. (2014), read from `birds/` under `AMINOFIT_DATA`. Outgroups that are not in the tree are excluded.",
    renderProteinTable(birds),
    "## Yeast",
    "Braun's five proteins in the eight species of Rokas et al. (2003), from `fixtures/examples/yeast/`.",
    renderProteinTable(yeast),
  ]);
}
