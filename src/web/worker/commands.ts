/** Runs the analyses on the page's files. */
import { mergeResults } from "../../analyses/merge-results.ts";
import { getDatasetAnalysis } from "../../analyses/registry.ts";
import { chooseThreadCount, estimateJobMemory, openJob } from "../../commands/job.ts";
import { formatCommandLine, validateArguments } from "../../input/arguments.ts";
import { createFileStorage } from "../../input/file-storage.ts";
import { InputFiles } from "../../input/input-files.ts";
import { formatShellArgument } from "../../report/formatting.ts";
import { storeInMemory } from "../../runtime/batch.ts";
import { ensurePrepared } from "../../runtime/dataset-source.ts";
import { ProgressTracker } from "../../runtime/progress.ts";
import { ThreadPool } from "../../runtime/thread-pool.ts";
import type { CommandRequest, RunResponse, RunStatus, Upload, ValidationResult } from "../protocol.ts";
import { renderResult } from "./archive.ts";
import { files, mountFiles, toErrorMessage } from "./file-system.ts";
import { checkMemory, checkSources, getMaxThreadCount } from "./limits.ts";
import { createBrowserPlatform } from "./platform.ts";

const STATUS_INTERVAL_MS = 200;

/** Validates the options of `request`, and reads every dataset as `runRequest` would, without fitting a model. */
export async function validateRequest(request: CommandRequest): Promise<ValidationResult> {
  const messages = mountFiles(request.contents);
  const analysis = getDatasetAnalysis(request.command);
  const commandLine = formatCommandLine(analysis, request).map(formatShellArgument).join(" ");
  try {
    const job = await openJob(analysis, validateArguments(analysis, request), new InputFiles(false));
    checkSources(job.sources);
    const storage = createFileStorage(job.fileSetup);
    let validCount = 0;
    for (const source of job.sources) {
      try {
        const { notices } = ensurePrepared(await storage.open(source, []));
        for (const warning of notices) files.warn(warning, source.path);
        validCount++;
      } catch (error) {
        messages.push(toErrorMessage(error, source.path));
      }
    }
    checkMemory(await estimateJobMemory(job, storage));
    return { commandLine, messages, datasetCount: job.sources.length, validCount };
  } catch (error) {
    return { commandLine, messages: [...messages, toErrorMessage(error)], datasetCount: 0, validCount: 0 };
  }
}

/** Runs a `request` that `validateRequest` has accepted, on workers that are started from `script`. */
export async function runRequest(
  request: CommandRequest,
  script: Blob,
  onStatus: (status: RunStatus) => void,
): Promise<RunResponse> {
  const startTime = performance.now();
  mountFiles(request.contents);
  try {
    const analysis = getDatasetAnalysis(request.command);
    const args = validateArguments(analysis, request);
    const job = await openJob(analysis, args, new InputFiles(true));
    const storage = createFileStorage(job.fileSetup);
    const threadCount = await chooseThreadCount(job, storage, (bytesPerThread, sharedBytes) =>
      getMaxThreadCount(args.threads, bytesPerThread, sharedBytes),
    );
    const platform = createBrowserPlatform(script, request.contents, job.fileSetup);
    const threads = new ThreadPool(threadCount, platform);
    const tracker = new ProgressTracker(job.sources);
    const sendStatus = (): void =>
      onStatus({ text: tracker.statusLine, completedFraction: tracker.completedFraction });
    const timer = setInterval(sendStatus, STATUS_INTERVAL_MS);
    const getElapsedSeconds = (): number => (performance.now() - startTime) / 1000;
    const { result, attachments } = await job
      .run({ storage, threads, storeOutput: storeInMemory, tracker, getElapsedSeconds })
      .finally(() => clearInterval(timer));
    onStatus({ text: "Writing the report" });
    return { rendered: await renderResult(result, attachments), messages: [] };
  } catch (error) {
    return { messages: [toErrorMessage(error)] };
  }
}

/** Validates an uploaded `result.json`, and renders its report and files. */
export async function openSavedResult({ path, contents }: Upload): Promise<RunResponse> {
  mountFiles(contents);
  try {
    const { result } = await mergeResults([...contents.keys()], storeInMemory, new InputFiles(true));
    return { rendered: await renderResult(result), messages: [] };
  } catch (error) {
    return { messages: [toErrorMessage(error, path)] };
  }
}
