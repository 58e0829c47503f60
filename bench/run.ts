/** `npm run bench`: prints the Markdown tables of results/speed.md. */
import { existsSync, readdirSync } from "node:fs";
import { cpus } from "node:os";
import { join, parse, resolve } from "node:path";
import { parseArgs } from "node:util";
import { runCodonBenchmark } from "./codons.ts";
import { runCommandBenchmark } from "./commands.ts";
import { runMatrixBenchmark, runPeerBenchmark, runSelectBenchmark } from "./fits.ts";
import { isOnPath } from "./measure.ts";
import { IQTREE_MODEL_ARGUMENTS, runMixtureBenchmark } from "./mixtures.ts";
import { runPageBenchmark } from "./page.ts";
import { PEERS } from "./peers.ts";
import { runProteomeBenchmark } from "./proteome.ts";
import { runScalingBenchmark } from "./scaling.ts";
import { runThreadBenchmark } from "./threads.ts";
import { runTrainingBenchmark } from "./training.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    jobs: { type: "string", default: "fit,select" },
    only: { type: "string" },
    models: { type: "string", default: Object.keys(IQTREE_MODEL_ARGUMENTS).join() },
    peers: { type: "string", default: Object.keys(PEERS).join() },
  },
});

function getDataDirectory(): string {
  if (process.env.AMINOFIT_DATA) return resolve(process.env.AMINOFIT_DATA);
  throw new Error("AMINOFIT_DATA is not set; this job requires the directory of the real data.");
}

const inputDirectory = resolve(
  positionals[0] ??
    (process.env.AMINOFIT_DATA ? join(getDataDirectory(), "bench") : "fixtures/examples/yeast"),
);
const inputs = readdirSync(inputDirectory)
  .map((file) => parse(file))
  .filter(
    ({ name, ext }) =>
      ext === ".fasta" && !name.endsWith(".cds") && (values.only?.split(",").includes(name) ?? true),
  )
  .map(({ name, base }) => {
    const geneTreePath = join(inputDirectory, `${name}.nwk`);
    return {
      name,
      alignment: join(inputDirectory, base),
      tree: existsSync(geneTreePath) ? geneTreePath : join(inputDirectory, "species.nwk"),
    };
  });
const peers = values.peers.split(",").filter((peer) => peer in PEERS && isOnPath(peer));

let peerFitSeconds: number[] = [];
const JOBS: Readonly<Record<string, () => unknown>> = {
  fit: () => {
    peerFitSeconds = runPeerBenchmark(inputs, peers, ["LG"], "FO");
  },
  select: () => runSelectBenchmark(inputs, peerFitSeconds),
  counted: () => runPeerBenchmark(inputs, peers, ["LG"], "F"),
  matrices: () => runMatrixBenchmark(inputs, peers),
  mixtures: () => runMixtureBenchmark(inputs, peers, values.models.split(",")),
  threads: () => runThreadBenchmark(getDataDirectory()),
  page: () => runPageBenchmark(inputs),
  growth: runScalingBenchmark,
  codons: () => runCodonBenchmark(getDataDirectory()),
  train: () => runTrainingBenchmark(getDataDirectory()),
  commands: () => runCommandBenchmark(getDataDirectory()),
  proteome: () => runProteomeBenchmark(getDataDirectory(), peers),
};

const jobs = values.jobs.split(",");
const unknownJob = jobs.find((job) => !Object.hasOwn(JOBS, job));
if (unknownJob !== undefined)
  throw new Error(
    `--jobs has the unknown job "${unknownJob}"; expected any of ${Object.keys(JOBS).join(", ")}.`,
  );
console.log(
  `${cpus().length} × ${cpus()[0].model}, Node ${process.versions.node}. Cells give time, lnL and peak memory.`,
);
for (const job of jobs) await JOBS[job]();
