/** Writes properties.md: properties that Braun's six weights omit, selected on half of the proteins and tested on the rest. */

import { mkdtempDisposableSync, readdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sortResiduals } from "../../src/analyses/diagnose/report.ts";
import type { CandidateRecord, DiagnoseResult } from "../../src/analyses/diagnose/result.ts";
import { AMINO_ACIDS } from "../../src/data/amino-acids.ts";
import { formatList } from "../../src/data/text.ts";
import { alignLeft, createTable } from "../../src/report/document.ts";
import { formatFixed, formatPair, formatPValue } from "../../src/report/formatting.ts";
import { renderMarkdownTable } from "../../src/report/plain-text.ts";
import { buildReport, getFigures, writeFigure } from "./support/report.ts";
import { resolveDataPath, runAminofit, writePage } from "./support/run.ts";

const SELECTED_PROPERTY_COUNT = 5;
const LISTED_PAIR_COUNT = 5;

function diagnoseHalf(dataDirectory: string, halfIndex: number, candidatesPath: string): DiagnoseResult {
  const files = readdirSync(resolveDataPath(`${dataDirectory}/genes`))
    .sort()
    .filter((_, i) => i % 2 === halfIndex);
  const paths = files.map((file) => resolveDataPath(`${dataDirectory}/genes/${file}`));
  return runAminofit(
    "diagnose",
    ...paths,
    "-t",
    resolveDataPath(`${dataDirectory}/species.nwk`),
    "--drop-extra",
    "--candidates",
    candidatesPath,
  );
}

function testOnSecondHalf(
  dataDirectory: string,
  selectedProperties: readonly CandidateRecord[],
): DiagnoseResult {
  using directory = mkdtempDisposableSync(join(tmpdir(), "aminofit-results-"));
  const candidatesPath = join(directory.path, "selected.tsv");
  const rows = [
    ["name", ...Array.from(AMINO_ACIDS)],
    ...selectedProperties.map(({ name, values = [] }) => [name, ...values]),
  ];
  writeFileSync(candidatesPath, rows.map((cells) => `${cells.join("\t")}\n`).join(""));
  return diagnoseHalf(dataDirectory, 1, candidatesPath);
}

async function renderSection(dataDirectory: string): Promise<string[]> {
  const firstHalf = diagnoseHalf(dataDirectory, 0, resolveDataPath("tables/aaindex1"));
  const selectedProperties = firstHalf.candidates
    .filter(({ like }) => like === undefined)
    .slice(0, SELECTED_PROPERTY_COUNT);
  const secondHalf = testOnSecondHalf(dataDirectory, selectedProperties);
  const rows = selectedProperties.map(({ name, description = "", gain, weight }) => {
    const [secondHalfCandidate] = secondHalf.candidates.filter((candidate) => candidate.name === name);
    return {
      cells: [
        name,
        description,
        formatFixed(gain, 0),
        formatFixed(weight),
        formatFixed(secondHalfCandidate.gain, 0),
        formatFixed(secondHalfCandidate.weight),
        formatPValue(secondHalfCandidate.p),
      ],
    };
  });
  const describeHalf = (
    label: string,
    { datasets, diagnosis: { share: capturedProportion }, residuals }: DiagnoseResult,
  ): string => {
    const pairs = sortResiduals(residuals)
      .slice(0, LISTED_PAIR_COUNT)
      .map(({ pair, observed, expected }) => `${formatPair(pair)} (× ${formatFixed(observed / expected)})`);
    return `- **${label} half**, ${datasets.length} proteins: the six weights capture ${capturedProportion === null ? "an unknown proportion" : `${formatFixed(100 * capturedProportion, 0)}%`} of the lnL improvement of a free exchangeability matrix. The pairs with the largest residuals, with their observed/expected ratios, are ${formatList(pairs)}.`;
  };
  const [residualFigure] = getFigures(buildReport(secondHalf));
  return [
    [describeHalf("First", firstHalf), describeHalf("Second", secondHalf)].join("\n"),
    renderMarkdownTable(
      createTable(
        [
          alignLeft("Selected on the first half"),
          alignLeft("Description"),
          "ΔlnL",
          "Weight",
          "ΔlnL on the second half",
          "Weight",
          "p",
        ],
        rows,
      ),
    ),
    await writeFigure(`properties-${dataDirectory}`, "The second half's residuals", residualFigure.spec),
    `The second half. ${residualFigure.caption}`,
  ];
}

writePage("properties.md", [
  "# Which properties do the six weights miss?",
  `Braun (2018) asks which other properties of amino acids matter. Each set of proteins was split into halves, by taking every other file. On the first, [\`diagnose\`](../docs/analyses.md#model-misfit-diagnose) screened AAindex1 (Kawashima et al. 2008) as additions to \`F81:VPCAGT+FO+G4\`. The best ${SELECTED_PROPERTY_COUNT} that are not near-duplicates were then tested on the second, which was not used to select them.`,
  `Each protein has its own weight, so the expected ΔlnL under the null hypothesis is 0.5 per protein; the weight shown is the median. p is adjusted for the ${SELECTED_PROPERTY_COUNT} tests, and is at least 5e-4. \`npm run results -- properties\` writes this page, from \`yeast/\`, \`birds/\` and \`tables/aaindex1\` under \`AMINOFIT_DATA\`.`,
  "## Yeasts",
  "106 proteins of eight species (Rokas et al. 2003).",
  ...(await renderSection("yeast")),
  "## Birds",
  "29 proteins of up to 48 species (Jarvis et al. 2014).",
  ...(await renderSection("birds")),
]);
