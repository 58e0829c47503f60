/** Writes contrast.md, which tests whether proteins differ in their property weights, as Braun (2018) reports. */

import { getPrintableSections, renderMarkdownTable } from "../../src/report/plain-text.ts";
import { buildReport, renderShellBlock } from "./support/report.ts";
import { resolveDataPath, runAminofit, writePage } from "./support/run.ts";

/** Runs `contrast` on `alignments` and `tree`, and renders its summary and every table but the last, per-protein one. */
function renderContrast(alignments: string, tree: string): string[] {
  const report = buildReport(
    runAminofit("contrast", resolveDataPath(alignments), "-t", resolveDataPath(tree)),
  );
  const tables = getPrintableSections(
    report.sections.filter(({ isOmittedInTerminal }) => !isOmittedInTerminal),
  )
    .slice(0, -1)
    .flatMap(({ heading, contents }) => [
      `### ${heading}`,
      ...contents.flatMap((content) => (content.kind === "table" ? renderMarkdownTable(content) : [])),
    ]);
  return [
    renderShellBlock(`aminofit contrast ${alignments} -t ${tree}`),
    report.summary.join(" "),
    ...report.warnings,
    ...tables,
  ];
}

writePage("contrast.md", [
  "# Do proteins differ in their weights?",
  "Braun (2018) reports variation among proteins, but gives no test of it. This page applies [`contrast`](../docs/analyses.md#proteins-groups-and-traits-contrast) under `F81:VPCAGT+FO+G4`. His own alignments were not available, so both datasets are comparable replacements.",
  "## Eight classes of proteins",
  "Concatenations that correspond to his Table 5, in six eukaryotes (Parra et al. 2007; Tatusov et al. 2003). The assignment of proteins to classes is model-labelled. Each concatenation counts as one protein here, so the test is of whether these eight sets of sites differ, and not of whether class predicts a protein's weights.",
  ...renderContrast("kog6/classes", "kog6/ecdysozoa.nwk"),
  "## 106 yeast proteins",
  "Translated genes of eight yeasts (Rokas et al. 2003).",
  ...renderContrast("yeast/genes", "yeast/species.nwk"),
]);
