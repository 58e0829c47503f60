/** Times `train` on increasing numbers of QMaker's plant genes. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { TrainResult } from "../src/analyses/train/result.ts";
import { measureAminofit } from "./measure.ts";
import { formatNumber, printHeader, printRow } from "./table.ts";

export function runTrainingBenchmark(dataDirectory: string): void {
  const geneDirectory = join(dataDirectory, "plants/train");
  const genes = readdirSync(geneDirectory)
    .sort()
    .map((file) => join(geneDirectory, file));
  printHeader("Genes", "Threads", "Seconds", "Seconds per gene", "MB", "Iterations", "lnL");
  for (const [geneCount, threadCount] of [
    [5, 1],
    [100, 1],
    [100, 2],
    [1000, 1],
  ]) {
    const { seconds, megabytes, output } = measureAminofit(
      "train",
      ...genes.slice(0, geneCount),
      "-t",
      join(dataDirectory, "plants/species.nwk"),
      "--threads",
      String(threadCount),
      "--format",
      "json",
    );
    const { rounds, lnL } = (JSON.parse(output) as TrainResult).trained;
    printRow(
      ...[
        geneCount,
        threadCount,
        formatNumber(seconds),
        formatNumber(seconds / geneCount),
        megabytes.toFixed(0),
        rounds,
        lnL.toFixed(3),
      ].map(String),
    );
  }
}
