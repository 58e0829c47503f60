/** Times fits of each input alignment, in aminofit and in the reference programs RAxML-NG and IQ-TREE. */
import { BRAUN_MATRICES } from "../src/data/empirical-matrix.ts";
import type { DatasetRecord } from "../src/records/dataset.ts";
import { measureAminofit } from "./measure.ts";
import { type FitMeasurement, type InputFiles, PEERS } from "./peers.ts";
import { formatNumber, formatRatio, printHeader, printRow } from "./table.ts";

/** Measures an aminofit `command` on one input and one thread. The lnL is that of its best model. */
export function measureFit(
  { alignment, tree }: InputFiles,
  command: string,
  ...options: string[]
): FitMeasurement {
  const run = measureAminofit(
    command,
    alignment,
    "-t",
    tree,
    ...options,
    "--threads",
    "1",
    "--format",
    "json",
  );
  const [{ fits }]: DatasetRecord[] = JSON.parse(run.output).datasets;
  return { ...run, lnL: Math.max(...fits.map(({ lnL }) => lnL)) };
}

export function formatMeasurement({ seconds, lnL, megabytes }: FitMeasurement): string {
  return `${formatNumber(seconds)} s, ${lnL.toFixed(3)}, ${megabytes.toFixed(0)} MB`;
}

/** Returns whether the reference fit `peer` is within tolerance of aminofit's `lnL`, so that its time is comparable. */
function isConverged(peer: FitMeasurement, lnL: number): boolean {
  return peer.lnL > lnL - Math.max(0.5, 5e-5 * Math.abs(lnL));
}

/** The minimum timeout of a reference program. Above it, the timeout is the time of the fastest reference program so far. */
const MIN_TIMEOUT_SECONDS = 20;

/** Prints the fits of `matrices` with `frequencies` and G4. Returns, for each input, the fastest time among `peers`. */
export function runPeerBenchmark(
  inputs: InputFiles[],
  peers: string[],
  matrices: readonly string[],
  frequencies: string,
): number[] {
  const modifiers = `+${frequencies}+G4`;
  const job = matrices.length === 1 ? matrices[0] + modifiers : `${matrices.length} matrices, ${modifiers}`;
  printHeader(job, "aminofit", ...peers, "Fastest peer ÷ aminofit");
  return inputs.map((input) => {
    const aminofitRun =
      matrices.length === 1
        ? measureFit(input, "fit", "-m", job)
        : measureFit(input, "select", "--sets", "empirical", "--freq", frequencies);
    let fastestSeconds = Infinity;
    const cells = peers.map((peer) => {
      const timeoutSeconds = Math.ceil(Math.max(MIN_TIMEOUT_SECONDS, fastestSeconds));
      const peerRun = PEERS[peer](input, matrices, modifiers, timeoutSeconds);
      if (!peerRun) return `over ${timeoutSeconds} s`;
      if (!isConverged(peerRun, aminofitRun.lnL)) return `${formatMeasurement(peerRun)} (lower lnL)`;
      fastestSeconds = Math.min(fastestSeconds, peerRun.seconds);
      return formatMeasurement(peerRun);
    });
    printRow(
      input.name,
      formatMeasurement(aminofitRun),
      ...cells,
      formatRatio(fastestSeconds, aminofitRun.seconds),
    );
    return fastestSeconds;
  });
}

export function runMatrixBenchmark(inputs: InputFiles[], peers: string[]): void {
  for (const frequencies of ["FO", "F"]) runPeerBenchmark(inputs, peers, BRAUN_MATRICES, frequencies);
}

/** Times `select` on `inputs`. `peerFitSeconds` has the fastest reference program's LG+FO+G4 time for each input. */
export function runSelectBenchmark(inputs: InputFiles[], peerFitSeconds: number[]): void {
  printHeader("select", "All 114 fits, s", "÷ the peer's one fit", "MB");
  inputs.forEach((input, i) => {
    const { seconds, megabytes } = measureFit(input, "select");
    printRow(
      input.name,
      formatNumber(seconds),
      formatRatio(seconds, peerFitSeconds[i]),
      megabytes.toFixed(0),
    );
  });
}
