/** The progress of a run: counts, time estimates, and the status line. */
import type { FitProgress, FitStatus, SearchStatus } from "../inference/fitting/context.ts";
import { sum } from "../numeric/vectors.ts";

export interface BatchProgress {
  /** The 1-based index of the pass over the datasets. Some analyses, such as `contrast`, make many passes. */
  round: number;
  /** The label of the current pass over the datasets, if the analysis gives one. */
  stage?: string;
  done: number;
  total: number;
  /** The number of finished datasets that came from a checkpoint. */
  resumed: number;
  /** The estimated time until the current pass ends, from the datasets' sizes. Absent until a dataset has been computed. */
  secondsLeft?: number;
}

/** Reports the start of a pass over `sources` to `onProgress`. Returns a function to call as each dataset finishes. */
export function createBatchCounter(
  sources: readonly { size: number }[],
  { round, stage }: Pick<BatchProgress, "round" | "stage">,
  onProgress?: (progress: BatchProgress) => void,
): (size: number, isResumed: boolean) => void {
  const startTime = performance.now();
  const progress = { round, ...(stage && { stage }), done: 0, total: sources.length, resumed: 0 };
  let remainingSize = sum(sources.map(({ size }) => size));
  let computedSize = 0;
  onProgress?.({ ...progress });
  return (size, isResumed) => {
    progress.done++;
    remainingSize -= size;
    if (isResumed) progress.resumed++;
    else computedSize += size;
    const secondsLeft = (((performance.now() - startTime) / 1000) * remainingSize) / computedSize;
    onProgress?.({ ...progress, ...(computedSize > 0 && { secondsLeft }) });
  };
}

function formatDuration(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const formatTimeLeft = (seconds?: number): string =>
  seconds === undefined ? "" : `, about ${formatDuration(seconds)} left`;

function formatFitCount({ done, total, model, searchRound }: FitProgress, includesModel: boolean): string {
  return searchRound
    ? `tree search, round ${searchRound}, ${Math.floor((100 * done) / total)}%`
    : `${done} of ${total} fits done${includesModel ? ` (${model})` : ""}`;
}

function formatFitStatus({ model, stage, lnL, secondsLeft }: FitStatus): string {
  return `${model}: ${stage}${lnL === undefined ? "" : `, lnL ${lnL.toFixed(2)}`}${formatTimeLeft(secondsLeft)}`;
}

function formatSearchStatus({ stage, done, total, lnL }: SearchStatus): string {
  const count = done === undefined ? "" : `, ${done}${total === undefined ? "" : ` of ${total}`} done`;
  return `${stage}${count}${lnL === undefined ? "" : `, best lnL ${lnL.toFixed(2)}`}`;
}

/** Returns the status line of a run on the one dataset `name`, after `seconds`. */
export function formatDatasetStatus(
  name: string,
  seconds: number,
  fits?: FitProgress,
  status?: FitStatus,
): string {
  const fitCount = fits && !(status && fits.total === 1) ? `, ${formatFitCount(fits, !status)}` : "";
  return `${name}: ${formatDuration(seconds)}${fitCount}${status ? `; ${formatFitStatus(status)}` : ""}`;
}

/** Returns the status line of a batch, followed by `slowFit` if one slow dataset delays the batch. */
export function formatBatchStatus(
  { round, stage, done, total, secondsLeft }: BatchProgress,
  slowFit?: FitStatus,
): string {
  const prefix = stage ? `Round ${round}, ${stage}: ` : round > 1 ? `Round ${round}: ` : "";
  const line = `${prefix}${done} of ${total} datasets done${formatTimeLeft(secondsLeft)}`;
  if (!slowFit) return line;
  return `${line}; ${slowFit.dataset}, ${formatFitStatus(slowFit)}${slowFit.secondsLeft === undefined ? "" : " for it"}`;
}

/** A batch shows one dataset's status, and a search one fit's, only when it has made no progress for this long. */
const SLOW_STEP_MS = 3000;

/** Receives a job's progress callbacks. It counts fits if there is one dataset, and datasets if there are several. */
export class ProgressTracker {
  /** The number of datasets that were resumed from checkpoints in the first pass over the datasets. */
  resumedCount = 0;
  readonly #sources: readonly { name: string }[];
  readonly #startTime = Date.now();
  #fits?: FitProgress;
  #datasets?: BatchProgress & { time: number };
  #status?: FitStatus & { time: number };
  #search?: SearchStatus & { time: number };
  /** The latest lnL of each dataset's search, for the stages that report none. */
  readonly #searchLnLs = new Map<string, number>();

  constructor(sources: readonly { name: string }[]) {
    this.#sources = sources;
  }

  get statusLine(): string {
    const now = Date.now();
    if (this.#search) return this.#formatSearchLine(this.#search, now);
    const status = this.#status && { ...this.#status };
    // The estimate counts down between updates, but to no less than half, so that it never reaches zero early.
    if (status?.secondsLeft)
      status.secondsLeft = Math.max(status.secondsLeft / 2, status.secondsLeft - (now - status.time) / 1000);
    if (this.#sources.length === 1 || !this.#datasets)
      return formatDatasetStatus(this.#sources[0].name, (now - this.#startTime) / 1000, this.#fits, status);
    const isSlow = now - this.#datasets.time > SLOW_STEP_MS;
    return formatBatchStatus(this.#datasets, isSlow ? status : undefined);
  }

  #formatSearchLine(search: SearchStatus & { time: number }, now: number): string {
    const fit = this.#status;
    const isFitSlow = fit?.dataset === search.dataset && fit.time - search.time > SLOW_STEP_MS;
    const line = `${formatSearchStatus(search)}${isFitSlow ? `; ${formatFitStatus({ ...fit, secondsLeft: undefined })}` : ""}`;
    return this.#sources.length === 1 || !this.#datasets
      ? `${formatDatasetStatus(this.#sources[0].name, (now - this.#startTime) / 1000)}; ${line}`
      : `${formatBatchStatus(this.#datasets)}; ${search.dataset}, ${line}`;
  }

  /** The completed fraction of the current stage, if that has several steps. */
  get completedFraction(): number | undefined {
    const { done = 0, total = 0 } =
      (this.#sources.length === 1 ? (this.#search ?? this.#fits) : this.#datasets) ?? {};
    return total > 1 ? done / total : undefined;
  }

  readonly onProgress = (fits: FitProgress): void => {
    this.#fits = fits;
    if (fits.searchRound) this.#status = undefined;
  };

  readonly onStatus = (status: FitStatus): void => {
    this.#status = { ...status, time: Date.now() };
    if (this.#fits?.searchRound) this.#fits = undefined;
  };

  readonly onSearch = ({ dataset, stage, done, total, lnL }: SearchStatus): void => {
    if (lnL !== undefined) this.#searchLnLs.set(dataset, lnL);
    this.#search = { dataset, stage, done, total, lnL: this.#searchLnLs.get(dataset), time: Date.now() };
  };

  readonly onDataset = (datasets: BatchProgress): void => {
    this.#search = undefined;
    this.#datasets = { ...datasets, time: Date.now() };
    this.#status = undefined;
    if (datasets.round === 1) this.resumedCount = datasets.resumed;
  };
}
