/** Assigns datasets to threads, and decides which datasets each thread caches. */
import { createYielder, type ExecutionContext } from "../inference/fitting/context.ts";
import { sum } from "../numeric/vectors.ts";
import {
  type DatasetSource,
  type DatasetStorage,
  type TaskRequest,
  type TaskResult,
  TaskRunner,
  type TaskSettings,
  type TaskTable,
} from "./task-runner.ts";
import type { ThreadPool } from "./thread-pool.ts";
import { parseTaskResponse, type WorkerHandle } from "./worker.ts";

/** With fewer datasets per thread than this, assigning whole datasets to threads would not balance the load. */
const MIN_DATASETS_PER_THREAD = 4;
const DEFAULT_CACHE_BYTES = 64e6;

/** The memory of one thread: its heap, kernel and dataset cache. */
export const THREAD_BYTES = 150e6;

/** Estimates the bytes of a prepared dataset's text, site patterns and block plans, from its `sourceSize` in bytes. */
export const estimateDatasetBytes = (sourceSize: number): number => 20e3 + 40 * sourceSize;

/** Whether each thread runs whole datasets. Otherwise each dataset's site blocks are distributed over the threads. */
export const isDatasetParallel = (datasetCount: number, threadCount: number): boolean =>
  datasetCount >= MIN_DATASETS_PER_THREAD * threadCount;

/** The run time of a divisible task is taken to be proportional to this power of its dataset's size. */
const COST_EXPONENT = 1.5;

/** Returns whether each dataset of `sizes` is too large a part of the batch for one of `threadCount` threads. */
export function findLargeDatasets(sizes: readonly number[], threadCount: number): boolean[] {
  const costs = sizes.map((size) => Math.ceil((size + 1) ** COST_EXPONENT));
  const totalCost = sum(costs);
  return costs.map((cost) => !isDatasetParallel(totalCost / cost, threadCount));
}

export interface SchedulerSetup {
  sources: readonly DatasetSource[];
  storage: DatasetStorage;
  tasks: TaskTable;
  context: ExecutionContext;
  /** The thread pool, whose workers must have the same `storage` and `tasks`. */
  threads?: ThreadPool;
  /** The size limit of each thread's dataset cache, in bytes. */
  cacheBytes?: number;
}

/** One pass over the datasets: a task to be run on each dataset in `indexes`. */
interface Round {
  task: TaskSettings & Pick<TaskRequest, "taskName">;
  indexes: readonly number[];
  cachesDatasets: boolean;
  getOptions(index: number): object;
  onResult(index: number, result: TaskResult): Promise<void>;
}

interface ActiveRound extends Round {
  /** The indexes of the datasets that are not yet assigned to a thread. */
  queuedIndexes: Set<number>;
  unfinishedCount: number;
  /** The signal that aborts once the round has finished or failed. */
  signal: AbortSignal;
  resolve: () => void;
  reject: (error: unknown) => void;
}

/**
 * A thread and the datasets that it caches. The first datasets to arrive are cached, and none is evicted: every round
 * scans all datasets, so an LRU cache would never hit.
 */
class ThreadState {
  readonly cachedIndexes = new Set<number>();
  readonly #send: (request: TaskRequest) => Promise<TaskResult>;
  readonly #maxBytes: number;
  #usedBytes = 0;

  constructor(send: (request: TaskRequest) => Promise<TaskResult>, maxBytes = DEFAULT_CACHE_BYTES) {
    this.#send = send;
    this.#maxBytes = maxBytes;
  }

  async runTask(index: number, source: DatasetSource, round: Round): Promise<TaskResult> {
    const isCached = this.cachedIndexes.has(index);
    const bytes = estimateDatasetBytes(source.size);
    const shouldCache = !isCached && round.cachesDatasets && this.#usedBytes + bytes <= this.#maxBytes;
    if (shouldCache) this.#usedBytes += bytes;
    const request = {
      ...round.task,
      options: round.getOptions(index),
      name: source.name,
      index,
      shouldCache,
    };
    try {
      const result = await this.#send(isCached ? request : { ...request, source });
      if (shouldCache && "json" in result) this.cachedIndexes.add(index);
      else if (shouldCache) this.#usedBytes -= bytes;
      return result;
    } catch (error) {
      // A worker that crashes, as when out of memory, fails only its pending tasks. Its replacement has an empty cache.
      this.cachedIndexes.clear();
      this.#usedBytes = 0;
      return { inputs: [], error: error as Error };
    }
  }
}

let nextBatchId = 0;

/** Distributes the rounds of one batch over the threads. */
export class Scheduler {
  readonly #setup: SchedulerSetup;
  readonly #batchReference: { batchId: number; isCancellable: boolean };
  /** Dataset indexes in descending order of dataset size, so that the threads finish at about the same time. */
  readonly #indexesBySize: number[];
  readonly #mainThread: ThreadState;
  readonly #workerThreads = new Map<WorkerHandle, ThreadState>();
  readonly #yieldIfDue: () => Promise<void>;

  constructor(setup: SchedulerSetup) {
    const { sources, storage, tasks, context, threads, cacheBytes } = setup;
    this.#setup = setup;
    this.#batchReference = { batchId: nextBatchId++, isCancellable: context.signal !== undefined };
    const runner = new TaskRunner(storage, tasks, context);
    this.#indexesBySize = [...sources.keys()].sort((a, b) => sources[b].size - sources[a].size || a - b);
    this.#mainThread = new ThreadState((request) => runner.run(request), cacheBytes);
    this.#yieldIfDue = threads ? () => threads.yieldIfDue() : createYielder();
  }

  /** Resolves when every dataset of `round` has its result. Rejects on cancellation, or if `onResult` does. */
  async run(round: Round): Promise<void> {
    const callerSignal = this.#setup.context.signal;
    callerSignal?.throwIfAborted();
    const controller = new AbortController();
    const { signal } = controller;
    await new Promise<void>((resolve, reject) => {
      callerSignal?.addEventListener("abort", () => reject(callerSignal.reason), { signal });
      const queuedIndexes = new Set(round.indexes);
      const unfinishedCount = queuedIndexes.size;
      this.#startRound({ ...round, queuedIndexes, unfinishedCount, signal, resolve, reject });
    }).finally(() => controller.abort());
  }

  /** Tells the workers to release this batch's datasets and cancel its tasks. Does not wait for them. */
  end(): void {
    const { batchId } = this.#batchReference;
    // A worker that has crashed or closed has nothing to release.
    for (const worker of this.#workerThreads.keys()) worker.run({ kind: "end", batchId }).catch(() => {});
  }

  /** Returns the datasets of `round` whose tasks must run on the main thread, which distributes their jobs over the pool. */
  #findSharedIndexes({ task, indexes }: Round, threadCount: number): Set<number> {
    if (!task.isDivisible) return new Set(isDatasetParallel(indexes.length, threadCount) ? [] : indexes);
    const isLarge = findLargeDatasets(
      indexes.map((index) => this.#setup.sources[index].size),
      threadCount,
    );
    return new Set(indexes.filter((_, i) => isLarge[i]));
  }

  /** Starts `round`. The main thread runs up to `threadCount` shared datasets at once, and any thread runs the others. */
  #startRound(round: ActiveRound): void {
    const { threads, context } = this.#setup;
    const threadCount = threads && !context.onTrace ? threads.threadCount : 1;
    const sharedIndexes = this.#findSharedIndexes(round, threadCount);
    const isShared = (index: number): boolean => sharedIndexes.has(index);
    const startConsumer = (thread: ThreadState, indexes: number[], reservedCount = 0): void =>
      void this.#consumeQueue(round, thread, indexes, reservedCount).catch(round.reject);
    const assignWorker = (worker: WorkerHandle): void => {
      if (round.signal.aborted) return;
      const thread = this.#getThreadState(worker);
      const isUnshared = (index: number): boolean => !isShared(index);
      startConsumer(thread, this.#rankDatasets(thread).filter(isUnshared));
      // A task on a cached dataset may end before the main thread next yields, so a second one is queued at the worker.
      startConsumer(thread, this.#listCached(thread).filter(isUnshared), 2 * threadCount);
    };
    if (threadCount > 1 && sharedIndexes.size < round.indexes.length)
      threads
        ?.acquireWorkers(round.cachesDatasets, round.signal)
        .then((workers) => workers.forEach(assignWorker), round.reject);
    const rankedIndexes = this.#rankDatasets(this.#mainThread);
    startConsumer(this.#mainThread, rankedIndexes);
    for (let i = 1; i < Math.min(threadCount, sharedIndexes.size); i++)
      startConsumer(this.#mainThread, rankedIndexes.filter(isShared));
  }

  /** Runs each dataset of `indexes` that is still queued on `thread`, in order, until `reservedCount` remain queued. */
  async #consumeQueue(
    round: ActiveRound,
    thread: ThreadState,
    indexes: number[],
    reservedCount: number,
  ): Promise<void> {
    for (const index of indexes) {
      if (round.signal.aborted || round.queuedIndexes.size <= reservedCount) return;
      if (!round.queuedIndexes.delete(index)) continue;
      const result = await thread.runTask(index, this.#setup.sources[index], round);
      if (round.signal.aborted) return;
      await round.onResult(index, result);
      if (--round.unfinishedCount === 0) round.resolve();
      else if (thread === this.#mainThread) await this.#yieldIfDue();
    }
  }

  #getThreadState(worker: WorkerHandle): ThreadState {
    const sendRequest = (request: TaskRequest): Promise<TaskResult> =>
      worker.run({ ...this.#batchReference, kind: "task", request }).then(parseTaskResponse);
    const thread = this.#workerThreads.get(worker) ?? new ThreadState(sendRequest, this.#setup.cacheBytes);
    this.#workerThreads.set(worker, thread);
    return thread;
  }

  #listCached({ cachedIndexes }: ThreadState): number[] {
    return this.#indexesBySize.filter((index) => cachedIndexes.has(index));
  }

  /** Returns the dataset indexes in priority order: cached by `thread`, cached by no thread, then the rest, smallest first. */
  #rankDatasets(thread: ThreadState): number[] {
    const threads = [this.#mainThread, ...this.#workerThreads.values()];
    const uncached = this.#indexesBySize.filter(
      (i) => !threads.some(({ cachedIndexes }) => cachedIndexes.has(i)),
    );
    return [...this.#listCached(thread), ...uncached, ...this.#indexesBySize.toReversed()];
  }
}
