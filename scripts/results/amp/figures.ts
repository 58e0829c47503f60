/** Figures 2–4 of Kosiol and Goldman (2011), with their tables. */

import { AXIS_TITLES, createCurvePanels } from "../../../src/analyses/amp/curve-figures.ts";
import { buildLogOddsCurves, buildStatisticCurve } from "../../../src/analyses/amp/prediction-reports.ts";
import { buildObservedCurves } from "../../../src/analyses/amp/report.ts";
import type { CurveRow, PairStatistics } from "../../../src/analyses/amp/result.ts";
import { formatCount } from "../../../src/data/text.ts";
import type { Table } from "../../../src/report/document.ts";
import { formatFixed } from "../../../src/report/formatting.ts";
import { renderMarkdownTable } from "../../../src/report/plain-text.ts";
import { buildReport, getFigures, getTables, renderShellBlock, writeFigure } from "../support/report.ts";
import { getFittedDatasets, resolveDataPath, runAminofit, writePage } from "../support/run.ts";

const PAMS = Array.from({ length: 40 }, (_, i) => 2.5 * (i + 1));
const TABULATED_PAMS = [5, 10, 20, 40, 70, 100];
const TAUS = Array.from({ length: 41 }, (_, i) => i / 8);

interface Prediction {
  name: string;
  rows: CurveRow[];
  /** The report's tables, restricted to TABULATED_PAMS. */
  tables: Table[];
}

function predictCurves(name: string, ...options: string[]): Prediction {
  const result = runAminofit("amp curves", ...options, "--pams", PAMS.join());
  const { rows } = result;
  return {
    name,
    rows,
    tables: getTables(
      buildReport({ ...result, rows: rows.filter((_, i) => TABULATED_PAMS.includes(PAMS[i])) }),
    ),
  };
}

const getSingleBaseProportion = ({ singleChangeShare }: PairStatistics): number | null => singleChangeShare;

/** Formats the largest range (maximum minus minimum) among the log-odds curves of a prediction. */
function formatMaxRange({ rows }: Prediction): string {
  const ranges = buildLogOddsCurves(rows).map(({ points }) => {
    const values = points.flatMap(({ y }) => y ?? []);
    return Math.max(...values) - Math.min(...values);
  });
  return formatFixed(Math.max(...ranges));
}

export async function writeFigures(): Promise<void> {
  const genes = resolveDataPath("yeast/genes");
  const fittedProteins = getFittedDatasets(
    runAminofit("fit", genes, "-t", resolveDataPath("yeast/species.nwk"), "-m", "Dayhoff+G4"),
  );
  const gammaShapes = fittedProteins.flatMap(({ fits }) => fits[0].alpha ?? []).sort((a, b) => a - b);
  const dayhoff = predictCurves("Dayhoff, equal rates", "--process", "Dayhoff");
  const mixture = predictCurves(
    "Dayhoff, mixture of gammas",
    "--process",
    "Dayhoff",
    "--rates",
    `gamma:${gammaShapes.join()}`,
  );
  const codon = predictCurves("codon, equal rates");
  const eq10 = predictCurves("codon, eq10 rates", "--rates", "eq10");
  const predictions = [dayhoff, mixture, codon, eq10];

  const observed = runAminofit("amp observed", genes);
  const bands = observed.rows;
  const [observedProportions, observedLogOdds] = getTables(buildReport(observed));
  const observedCurves = buildObservedCurves(bands, getSingleBaseProportion).flatMap((curve) =>
    curve.isData ? { ...curve, name: "yeast proteins" } : [],
  );
  const formatMaxError = (name: string): string => {
    const errors = bands.map(
      (row) =>
        Number(getSingleBaseProportion(row)) -
        Number(row.predicted.find(({ process }) => process === name)?.singleChangeShare),
    );
    return formatFixed(Math.max(...errors.map(Math.abs)), 3);
  };
  const finePrediction = runAminofit("amp chapman-kolmogorov", "--tau", TAUS.join());
  const coarsePrediction = runAminofit("amp chapman-kolmogorov", "--tau", "0,1,2,2.5,3,4,5");

  writePage("amp.md", [
    "# Kosiol and Goldman's figures",
    "Figures 2–4 of Kosiol and Goldman (2011), remade by `npm run results -- amp`. [The manual](../docs/analyses.md#the-aggregated-process-amp) defines the statistics, and [another page](amp-selection.md) ranks the process as a fitted model.",
    "## Substitutes",
    "κ = 2.5, ω = 0.2 and the twelve rates of eq. 10 are the paper's. Three of its inputs were not available, so compare shapes with the paper, not digits.",
    [
      "| The paper used | These figures use |",
      "| --- | --- |",
      "| Codon frequencies from its supplement | Equal frequencies for the 61 sense codons |",
      `| 182 values of α from globular proteins | ${gammaShapes.length} values, fitted under Dayhoff+G4 to the yeast proteins: ${formatFixed(gammaShapes[0])} to ${formatFixed(gammaShapes.at(-1))}, median ${formatFixed(gammaShapes[gammaShapes.length >> 1])}. Each gives four rates |`,
      `| Measurements by Benner et al. and by Mitchison and Durbin | Benner's procedure on the yeast proteins: ${formatCount(observed.sequencePairs?.banded ?? 0, "pair")} of sequences fall in his bands |`,
    ].join("\n"),
    `The yeast data are ${fittedProteins.length} proteins of eight species (Rokas et al. 2003), read from \`yeast/genes/\` and \`yeast/species.nwk\` under \`AMINOFIT_DATA\`.`,
    renderShellBlock(
      "aminofit fit yeast/genes -t yeast/species.nwk -m Dayhoff+G4    # the values of α",
      "aminofit amp curves --process Dayhoff --pams 2.5,5,...,100",
      "aminofit amp curves --process Dayhoff --rates gamma:α1,α2,... --pams 2.5,5,...,100",
      "aminofit amp curves --pams 2.5,5,...,100",
      "aminofit amp curves --rates eq10 --pams 2.5,5,...,100",
      "aminofit amp observed yeast/genes",
      "aminofit amp chapman-kolmogorov --tau 0,0.125,...,5",
    ),

    "## Figure 2: log-odds scores",
    await writeFigure(
      "amp-figure-2",
      "Log-odds at 250 PAM against inferred distance, under four processes",
      () =>
        createCurvePanels(
          predictions.map(({ name, rows }) => ({
            title: name,
            x: AXIS_TITLES.pam,
            y: AXIS_TITLES.logOdds,
            curves: buildLogOddsCurves(rows),
          })),
          { hasSharedY: true },
        ),
    ),
    `The last panel is the paper's Fig. 2c and d. Between 2.5 and 100 PAM, the score that moves most does so by ${formatMaxRange(dayhoff)} under Dayhoff's process, ${formatMaxRange(mixture)} under the mixture of gammas, ${formatMaxRange(codon)} under the codon process with equal rates, and ${formatMaxRange(eq10)} with the rates of eq. 10.`,
    "The paper found only very slight changes under its mixture of gammas. With these values of α the changes are not slight, above all for CW and CM, which never exchange directly in Dayhoff's matrix. What sets the last panel apart is its shape: a quick change up to about 20 PAM, and then a plateau.",
    ...predictions.flatMap(({ name, tables }) => [`### ${name}`, renderMarkdownTable(tables[1])]),
    "### Observed in yeast",
    "These stand in for the paper's Fig. 2a and b. Bars are one standard error to each side. Tryptophan and cysteine seldom change, so their scores are noisy in data of this size. M0 ignores what amino acids are like, so it need not predict the level of a score.",
    await writeFigure(
      "amp-figure-2-observed",
      "Log-odds observed in yeast proteins, beside three predictions",
      getFigures(buildReport(observed))[1].spec,
    ),
    renderMarkdownTable({
      ...observedLogOdds,
      columns: [{ heading: "PAM", align: "left" }, ...observedLogOdds.columns.slice(1)],
      rows: observedLogOdds.rows
        .filter(({ style }) => style === "strong")
        .map(({ cells }, i) => ({ cells: [bands[i].band.join("–"), ...cells.slice(1)] })),
    }),

    "## Figure 3: single-base changes",
    await writeFigure("amp-figure-3", "The share of single-base changes against inferred distance", () =>
      createCurvePanels(
        Object.entries({
          "(a) Amino acid processes": [dayhoff, mixture],
          "(b) Aggregated codon processes": [codon, eq10],
        }).map(([title, panelPredictions]) => ({
          title,
          x: AXIS_TITLES.pam,
          y: AXIS_TITLES.singleChangeProportion,
          curves: [
            ...panelPredictions.map(({ name, rows }) =>
              buildStatisticCurve(name, rows, getSingleBaseProportion),
            ),
            ...observedCurves,
          ],
        })),
        { hasSharedY: true },
      ),
    ),
    `Nothing here is fitted to the dots, except the values of α. Over the ten bands, the prediction misses them by at most ${formatMaxError(eq10.name)} for the codon process with the rates of eq. 10, ${formatMaxError(codon.name)} with equal rates, and ${formatMaxError(dayhoff.name)} for Dayhoff's process. The mixture of gammas follows the dots beyond about 20 PAM, but not their steep start.`,
    renderMarkdownTable(observedProportions),
    "The next tables also give the bias of the inferred distance, which is the paper's Fig. S3.",
    ...predictions.flatMap(({ name, tables }) => [`### ${name}`, renderMarkdownTable(tables[0])]),

    "## Figure 4: the Chapman–Kolmogorov equation",
    await writeFigure(
      "amp-figure-4",
      "Probabilities of C to M and C to R, composed at an intermediate time",
      getFigures(buildReport(finePrediction))[0].spec,
    ),
    ...buildReport(finePrediction).summary,
    renderMarkdownTable(getTables(buildReport(coarsePrediction))[0]),
  ]);
}
