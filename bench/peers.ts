/** Runs equivalent fits in the reference programs (RAxML-NG, IQ-TREE, codeml), on one thread and a fixed topology. */
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { measureWithTimeout, WORKING_DIRECTORY } from "./measure.ts";

export interface InputFiles {
  name: string;
  alignment: string;
  tree: string;
}

export interface FitMeasurement {
  seconds: number;
  megabytes: number;
  /** The log-likelihood of the best model. */
  lnL: number;
}

/** Runs a reference program on each of `matrices` with `modifiers`, such as `+FO+G4`. Returns undefined on a timeout. */
type Peer = (
  input: InputFiles,
  matrices: readonly string[],
  modifiers: string,
  timeoutSeconds: number,
  maxRunCount?: number,
) => FitMeasurement | undefined;

/** Measures `command`. Group 1 of `lnLPattern` matches each model's lnL in the output, with or without its minus sign. */
export function runPeer(
  command: string[],
  lnLPattern: RegExp,
  timeoutSeconds: number,
  maxRunCount?: number,
): FitMeasurement | undefined {
  const run = measureWithTimeout(timeoutSeconds, command, maxRunCount);
  return (
    run && {
      ...run,
      lnL: Math.max(...Array.from(run.output.matchAll(lnLPattern), (match) => -Math.abs(Number(match[1])))),
    }
  );
}

export function buildRaxmlCommand({ alignment, tree }: InputFiles, epsilon: string): string[] {
  return [
    "raxml-ng",
    "--msa",
    alignment,
    "--tree",
    tree,
    "--lh-epsilon",
    epsilon,
    ..."--evaluate --threads 1 --seed 1 --force --redo".split(" "),
  ];
}

/** Runs RAxML-NG once per matrix, in a shell loop. Several matrices are fitted at ModelFinder's tolerance of 0.1 lnL. */
const runRaxml: Peer = (input, matrices, modifiers, timeoutSeconds, maxRunCount) => {
  const models = matrices.map(
    (matrix) => matrix.replace("JTTDCMut", "JTT-DCMut") + modifiers.replace("+F+", "+FC+"),
  );
  const loop = 'for model in $0; do "$@" --prefix raxml --model "$model" || exit; done';
  const command = [
    "bash",
    "-c",
    loop,
    models.join(" "),
    ...buildRaxmlCommand(input, matrices.length > 1 ? "0.1" : "0.01"),
  ];
  return runPeer(command, /Final LogLikelihood: (\S+)/g, timeoutSeconds, maxRunCount);
};

export function buildIqtreeCommand(program: string, { alignment, tree }: InputFiles): string[] {
  return [
    program,
    "-s",
    alignment,
    "-te",
    tree,
    ..."-T 1 -keep-ident -seed 1 -redo --prefix iqtree".split(" "),
  ];
}

export const IQTREE_LNL_PATTERN = /BEST SCORE FOUND : (\S+)/g;

function createIqtreePeer(program: string): Peer {
  return (input, matrices, modifiers, timeoutSeconds, maxRunCount) => {
    const command = buildIqtreeCommand(program, input);
    if (matrices.length === 1)
      return runPeer(
        [...command, "-m", matrices[0] + modifiers],
        IQTREE_LNL_PATTERN,
        timeoutSeconds,
        maxRunCount,
      );
    const modelFinderArguments = [
      "-m",
      "TESTONLY",
      "-mset",
      matrices.join(),
      "-mfreq",
      modifiers.split("+")[1],
      "-mrate",
      "G",
    ];
    return runPeer(
      [...command, ...modelFinderArguments],
      /(?:^ *\d+ +\S+\+G4|BEST SCORE FOUND :) +(\S+)/gm,
      timeoutSeconds,
      maxRunCount,
    );
  };
}

export const PEERS: Readonly<Record<string, Peer>> = {
  "raxml-ng": runRaxml,
  iqtree3: createIqtreePeer("iqtree3"),
  iqtree2: createIqtreePeer("iqtree2"),
};

/** Measures codeml on one input. `settings` are the control file entries that define the model. */
export function runCodeml(
  { alignment, tree }: InputFiles,
  settings: Record<string, number>,
): FitMeasurement | undefined {
  // codeml truncates long paths, and its tree file must start with the taxon count and the tree count.
  copyFileSync(alignment, join(WORKING_DIRECTORY, "codeml.fasta"));
  const taxonCount = readFileSync(alignment, "utf8").split(">").length - 1;
  writeFileSync(join(WORKING_DIRECTORY, "codeml.nwk"), `${taxonCount} 1\n${readFileSync(tree, "utf8")}`);
  const control = {
    seqfile: "codeml.fasta",
    treefile: "codeml.nwk",
    outfile: "codeml.out",
    noisy: 1,
    cleandata: 0,
    ...settings,
  };
  writeFileSync(
    join(WORKING_DIRECTORY, "codeml.ctl"),
    Object.entries(control)
      .map(([key, value]) => `${key} = ${value}\n`)
      .join(""),
  );
  return runPeer(["codeml"], /lnL += *(\S+)/g, Infinity);
}
