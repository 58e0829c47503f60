/** Measures the speed-up from a second thread on each kind of long-running job. */

import { parseCommandLine } from "../scripts/results/support/run.ts";
import { measureAminofit } from "./measure.ts";
import { formatNumber, formatRatio, printHeader, printRow } from "./table.ts";

/** The aminofit command lines to time. Their paths are relative to AMINOFIT_DATA. */
const COMMAND_LINES = [
  "fit bench/nematode.fasta -t bench/nematode.nwk",
  "fit -m LG+C20 bench/vertebrates.fasta -t bench/vertebrates.nwk",
  "select bench/vertebrates.fasta -t bench/vertebrates.nwk",
  "fit birds/genes -t birds/species.nwk --drop-extra",
  "contrast yeast/genes -t yeast/species.nwk",
  "train birds/genes -t birds/species.nwk --drop-extra",
  "compare -m LG kog6/genes -t kog6/ecdysozoa.nwk -t kog6/coelomata.nwk",
  "fit birds/genes/8289_COL6A3.fasta",
];

export function runThreadBenchmark(dataDirectory: string): void {
  printHeader("Threads", "One, s", "Two, s", "Speed-up");
  for (const commandLine of COMMAND_LINES) {
    const args = parseCommandLine(commandLine, dataDirectory);
    const [oneThreadSeconds, twoThreadSeconds] = ["1", "2"].map(
      (threadCount) => measureAminofit(...args, "--threads", threadCount).seconds,
    );
    printRow(
      `\`${commandLine}\``,
      formatNumber(oneThreadSeconds),
      formatNumber(twoThreadSeconds),
      formatRatio(oneThreadSeconds, twoThreadSeconds),
    );
  }
}
