/** Compares fits of free rates, mixtures and GTR20 with those of RAxML-NG and IQ-TREE. */
import { formatMeasurement, measureFit } from "./fits.ts";
import {
  buildIqtreeCommand,
  type FitMeasurement,
  type InputFiles,
  IQTREE_LNL_PATTERN,
  PEERS,
  runPeer,
} from "./peers.ts";
import { formatRatio, printHeader, printRow } from "./table.ts";

/** IQ-TREE's `-m` arguments, by aminofit model name. RAxML-NG has no profile mixtures. */
export const IQTREE_MODEL_ARGUMENTS: Readonly<Record<string, string>> = {
  "LG+C20+G4": "LG+C20+G4",
  "LG+C20Opt+G4": "LG+C20+G4 -mwopt",
  "LG+C20+F+G4": "LG+C20+F+G4",
  "LG+C60+F+G4": "LG+C60+F+G4",
  "LG+R4": "LG+R4",
  LG4X: "LG4X",
  "GTR20+FO+G4": "GTR20+FO+G4",
};

const TIMEOUT_SECONDS = 1200;

function fitWithPeer(peer: string, input: InputFiles, model: string): FitMeasurement | undefined {
  if (peer === "raxml-ng")
    return model.includes("+C")
      ? undefined
      : PEERS[peer](input, [model.replace("GTR20", "PROTGTR")], "", TIMEOUT_SECONDS, 3);
  return runPeer(
    [...buildIqtreeCommand(peer, input), "-m", ...IQTREE_MODEL_ARGUMENTS[model].split(" ")],
    IQTREE_LNL_PATTERN,
    TIMEOUT_SECONDS,
    3,
  );
}

export function runMixtureBenchmark(inputs: InputFiles[], peers: string[], models: readonly string[]): void {
  printHeader("Alignment", "Model", "aminofit", ...peers, "Fastest peer ÷ aminofit");
  for (const input of inputs) {
    for (const model of models) {
      const aminofitRun = measureFit(input, "fit", "-m", model);
      const peerRuns = peers.map((peer) => fitWithPeer(peer, input, model));
      const fastestSeconds = Math.min(...peerRuns.map((run) => run?.seconds ?? Infinity));
      printRow(
        input.name,
        model,
        formatMeasurement(aminofitRun),
        ...peerRuns.map((run) => (run ? formatMeasurement(run) : "—")),
        formatRatio(fastestSeconds, aminofitRun.seconds),
      );
    }
  }
}
