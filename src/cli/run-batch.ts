import type { Ora } from "ora";
import type { DatasetAnalysis } from "../commands/analysis.ts";
import { chooseThreadCount, type JobArguments, openJob } from "../commands/job.ts";
import { formatCount } from "../data/text.ts";
import type { TraceStep } from "../inference/fitting/context.ts";
import type { InputFiles } from "../input/input-files.ts";
import type { OptionValues } from "../input/option.ts";
import type { OUTPUT_OPTIONS } from "../input/shared-options.ts";
import { escapeControlCharacters } from "../report/formatting.ts";
import { createNodePlatform } from "../runtime/node/platform.ts";
import { getMaxThreadCount } from "../runtime/node/resource-limits.ts";
import { ProgressTracker } from "../runtime/progress.ts";
import { ThreadPool } from "../runtime/thread-pool.ts";
import { createCheckpointStorage } from "./checkpoints.ts";
import { files } from "./disk.ts";
import { deleteBestTrees, planBestTrees } from "./output/best-trees.ts";
import { createFileFilter } from "./output/expected-files.ts";
import { Output } from "./output/output.ts";
import { writeStderr, writeStdout } from "./output/terminal.ts";
import { getPackageUrl } from "./system.ts";

const SPINNER_INTERVAL_MS = 250;
const LOG_INTERVAL_MS = 30_000;

function printTraceStep({ model, lnL, parameter, value, delta }: TraceStep): void {
  const step = parameter ? `${parameter} = ${value?.toFixed(5)}, δ = ${delta}` : "other parameters refitted";
  writeStderr(`${model}  lnL ${lnL.toFixed(4)}  ${step}`);
}

/** Shows the status of `tracker` as a spinner on a terminal, or as periodic log lines. Returns a function that stops it. */
function startProgressDisplay(tracker: ProgressTracker): () => void {
  // On a terminal of zero width, as under `script` or `docker -t`, ora would erase lines in an infinite loop.
  if (!process.stderr.isTTY || process.stderr.columns === 0) {
    const timer = setInterval(() => writeStderr(tracker.statusLine), LOG_INTERVAL_MS);
    return () => clearInterval(timer);
  }
  let spinner: Ora | undefined;
  let isStopped = false;
  const timer = setInterval(async () => {
    const { default: ora } = await import("ora");
    if (isStopped) return;
    // With the cursor and stdin untouched, no clean-up is needed, so Ctrl-C ends the process at once.
    spinner ??= ora({ discardStdin: false, hideCursor: false, isEnabled: true }).start();
    spinner.text = escapeControlCharacters(tracker.statusLine);
  }, SPINNER_INTERVAL_MS);
  return () => {
    isStopped = true;
    clearInterval(timer);
    spinner?.stop();
  };
}

/** Runs `analysis` on the datasets that `args` name, and prints and saves its result. Resolves to the exit status. */
export async function runBatch(
  analysis: DatasetAnalysis,
  args: JobArguments & OptionValues<typeof OUTPUT_OPTIONS> & { dryRun?: boolean },
  inputs: InputFiles,
): Promise<number> {
  const job = await openJob(analysis, args, inputs);
  const { sources } = job;
  if (args.dryRun) {
    await writeStdout([job.files.map(({ path }) => `${path}\n`).join("")]);
    return 0;
  }
  if (job.isSingle) files.assertExists(sources[0].path);
  const datasetNames = [...sources, ...job.files].map(({ name }) => name);
  const output = new Output(args, inputs, createFileFilter(job.plan, datasetNames));
  const { directory, spool } = output;
  const treeOptions = { outgroup: args.outgroup, treePaths: args.tree ?? [] };
  const bestTrees = job.plan.isTreeSearch
    ? directory &&
      planBestTrees(
        directory,
        sources.map(({ name }) => name),
        treeOptions,
      )
    : undefined;
  const storageSetup = {
    ...job.fileSetup,
    bestTrees,
    directories: directory && {
      checkpointDirectory: directory.checkpointDirectory,
      scratchDirectory: directory.scratchDirectory,
    },
  };
  const storage = createCheckpointStorage(storageSetup);
  const threadCount = await chooseThreadCount(job, storage, (bytesPerThread, sharedBytes) =>
    getMaxThreadCount(args.threads, bytesPerThread, undefined, sharedBytes),
  );
  const tracker = new ProgressTracker(sources);
  const stopDisplay = args.trace || sources.length === 0 ? undefined : startProgressDisplay(tracker);
  const { result, attachments } = await job
    .run({
      storage,
      threads: new ThreadPool(
        threadCount,
        createNodePlatform(getPackageUrl("dist/cli/work.js"), storageSetup),
      ),
      storeOutput: (json) => spool.add(json),
      tracker,
      onTrace: args.trace ? printTraceStep : undefined,
      getElapsedSeconds: () => process.uptime(),
    })
    .finally(stopDisplay);
  if (tracker.resumedCount > 0)
    writeStderr(
      `Resumed: ${tracker.resumedCount} of ${formatCount(sources.length, "dataset")} already done in ${args.out}.`,
    );
  const failureCount = await output.publish(result, attachments);
  if (bestTrees) await deleteBestTrees(bestTrees);
  return failureCount > 0 ? 1 : 0;
}
