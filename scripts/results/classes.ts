/** Writes classes.md, which tests Braun's predictions that weights differ among structural environments and lineages. */

import { renderMarkdownTable } from "../../src/report/plain-text.ts";
import { buildReport, getFigures, getTables, renderShellBlock, writeFigure } from "./support/report.ts";
import { parseCommandLine, runAminofit, writePage } from "./support/run.ts";

const MIXTURE_MODEL = "LG:VPCAGT+C20Opt";

/** Runs `contrast` with `commandLine`, and renders its summary, its differences and, given `figureId`, its weight figure. */
async function renderContrast(commandLine: string, figureId?: string): Promise<string[]> {
  const report = buildReport(runAminofit("contrast", ...parseCommandLine(commandLine)));
  const [, differences] = getTables(report);
  const [, weightFigure] = getFigures(report);
  return [
    renderShellBlock(`aminofit contrast ${commandLine}`),
    `> ${[...report.summary, ...report.warnings].join(" ")}`,
    ...(figureId
      ? [await writeFigure(figureId, weightFigure.caption, weightFigure.spec), weightFigure.caption]
      : []),
    renderMarkdownTable(differences),
  ];
}

const formatSiteArguments = (directory: string): string =>
  `${directory}/genes -t ${directory}/trees --site-classes ${directory}/sites`;
const RECEPTOR_ARGUMENTS = `${formatSiteArguments("structure/receptors")} --focus membrane`;
const ENZYME_ARGUMENTS = `${formatSiteArguments("structure/enzymes")} --column wcn`;
const formatFluArguments = (name: string): string =>
  `clades/${name}.fasta -t clades/${name}.nwk --clades clades/${name}.hosts.tsv`;

writePage("classes.md", [
  "# Weights by structural environment and lineage",
  "Braun (2018) predicts that the weights differ with a site's structural environment, and among lineages. This page tests that with [`contrast`](../docs/analyses.md#sites-and-clades-contrast), under `F81:VPCAGT+FO+G4` unless another model is named. `npm run results -- classes` writes it. Paths are under `AMINOFIT_DATA`; the files are not distributed with aminofit.",
  "## Membrane against other sites",
  "Forty mammalian receptors, with each site's predicted location relative to the membrane (Spielman and Wilke 2013).",
  ...(await renderContrast(RECEPTOR_ARGUMENTS, "classes-membrane")),
  "The same test on LG with a site-heterogeneous profile mixture. LG was estimated without profiles, so the weights on it are then negative; only their differences are informative.",
  ...(await renderContrast(`${RECEPTOR_ARGUMENTS} -m ${MIXTURE_MODEL}`)),
  "## Contact number",
  "Eight families of enzymes, of up to 301 taxa (Echave, Jackson and Wilke 2015). `wcn` is a residue's weighted contact number, which is high in the core.",
  ...(await renderContrast(ENZYME_ARGUMENTS, "classes-contacts")),
  "## Human against avian influenza",
  "Two proteins of influenza A (Tamuri et al. 2009). The table lists the human strains, so the background is the avian branches. First the haemagglutinin H3:",
  ...(await renderContrast(formatFluArguments("flu-H3"), "classes-h3")),
  "Then the polymerase subunit PA:",
  ...(await renderContrast(formatFluArguments("flu-PA"))),
]);
