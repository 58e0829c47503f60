/** Compares codon model fits with codeml and IQ-TREE, on the `codon` directory under AMINOFIT_DATA. */
import { join } from "node:path";
import { formatMeasurement, measureFit } from "./fits.ts";
import { isOnPath } from "./measure.ts";
import {
  buildIqtreeCommand,
  type FitMeasurement,
  type InputFiles,
  IQTREE_LNL_PATTERN,
  runCodeml,
  runPeer,
} from "./peers.ts";
import { formatRatio, printHeader, printRow } from "./table.ts";

export function runCodonBenchmark(dataDirectory: string): void {
  const getInput = (name: string): InputFiles => ({
    name,
    alignment: join(dataDirectory, `codon/${name}.fasta`),
    tree: join(dataDirectory, `codon/${name}.nwk`),
  });
  const [lysin, apes] = [getInput("lysin"), getInput("apes-mt")];
  const iqtree = isOnPath("iqtree3") ? "iqtree3" : "iqtree2";
  const createGoldmanYangJob = (modifiers: string) => (): FitMeasurement | undefined =>
    runPeer(
      [...buildIqtreeCommand(iqtree, lysin), "-st", "CODON", "-m", `GY${modifiers}`],
      IQTREE_LNL_PATTERN,
      Infinity,
    );
  const freeParameters = { fix_kappa: 0, kappa: 2, fix_omega: 0, omega: 0.4, fix_alpha: 1, alpha: 0 };
  const jobs: [InputFiles, string[], string, () => FitMeasurement | undefined][] = [
    [
      lysin,
      ["M0+F3X4"],
      "codeml",
      () => runCodeml(lysin, { seqtype: 1, CodonFreq: 2, model: 0, ...freeParameters }),
    ],
    [lysin, ["M0+F3X4"], iqtree, createGoldmanYangJob("+F3X4")],
    [lysin, ["M0+F3X4+G4"], iqtree, createGoldmanYangJob("+F3X4+G4")],
    [
      apes,
      ["AMP+F+E", "--code", "2"],
      "codeml",
      () => runCodeml(apes, { seqtype: 2, model: 5, icode: 1, ...freeParameters }),
    ],
  ];
  printHeader("Codon job", "aminofit", "Peer", "", "Peer ÷ aminofit");
  for (const [input, modelArguments, peer, runPeerJob] of jobs) {
    const aminofitRun = measureFit(input, "fit", "-m", ...modelArguments);
    const peerRun = isOnPath(peer) ? runPeerJob() : undefined;
    printRow(
      `${modelArguments[0]}, ${input.name}`,
      formatMeasurement(aminofitRun),
      peer,
      peerRun ? formatMeasurement(peerRun) : "—",
      formatRatio(peerRun?.seconds ?? 0, aminofitRun.seconds),
    );
  }
}
