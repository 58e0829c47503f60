/** Compares `select` on a whole proteome with one RAxML-NG or IQ-TREE fit of each protein. */
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type Measurement, measureAminofit, measureCommand, WORKING_DIRECTORY } from "./measure.ts";
import { buildIqtreeCommand, buildRaxmlCommand } from "./peers.ts";
import { formatNumber, printHeader, printRow } from "./table.ts";

export function runProteomeBenchmark(dataDirectory: string, peers: readonly string[]): void {
  const [geneDirectory, tree] = [
    join(dataDirectory, "kog6/genes"),
    join(dataDirectory, "kog6/ecdysozoa.nwk"),
  ];
  const files = readdirSync(geneDirectory);
  printHeader("Proteome", "Seconds", "MB");
  const printMeasurement = (label: string, { seconds, megabytes }: Measurement): void =>
    printRow(label, formatNumber(seconds), megabytes.toFixed(0));
  const measureSelect = (directory: string): Measurement =>
    measureAminofit("select", directory, "-t", tree, "--threads", "2");
  printMeasurement(`\`select\`, ${files.length} proteins, two threads`, measureSelect(geneDirectory));

  const subsetDirectory = join(WORKING_DIRECTORY, "tenth");
  mkdirSync(subsetDirectory);
  const subsetFiles = files.filter((_, i) => i % 10 === 0);
  for (const file of subsetFiles) symlinkSync(join(geneDirectory, file), join(subsetDirectory, file));
  printMeasurement(`\`select\`, ${subsetFiles.length} of them`, measureSelect(subsetDirectory));

  const input = { name: "", alignment: `${geneDirectory}/{}`, tree };
  for (const peer of peers) {
    const command =
      peer === "raxml-ng"
        ? [...buildRaxmlCommand(input, "0.01"), "--model"]
        : [...buildIqtreeCommand(peer, input), "-m"];
    const args = [...command, "LG+FO+G4", "--prefix", "{}"];
    printMeasurement(
      `${peer}, one LG+FO+G4 fit of each, two at a time`,
      measureCommand("bash", "-c", 'ls "$0" | xargs -P 2 -I {} "$@"', geneDirectory, ...args),
    );
  }
}
