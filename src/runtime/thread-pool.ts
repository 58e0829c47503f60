import type { BlockJob, BlockResult } from "../engine/block-job.ts";
import { evaluateBlock } from "../engine/kernel.ts";
import type { ExecutionContext } from "../inference/fitting/context.ts";
import { LongJobQueue } from "./long-job-queue.ts";
import type { WorkerHandle, WorkerMessage } from "./worker.ts";

/** The threading primitives of Node or a browser. */
export interface Platform {
  startWorker(): Promise<WorkerHandle>;
  /** Resolves after one iteration of the event loop, with no timer delay. */
  yieldToEventLoop: () => Promise<void>;
}

/** The delay before workers start, because their startup would slow a shorter run. */
const START_DELAY_MS = 200;
/** The longest that the main thread computes before it handles messages, timers and signals. */
const YIELD_INTERVAL_MS = 2;
/** A worker is sent several jobs at once, so that it is not idle while the main thread computes. */
const MAX_JOBS_PER_WORKER = 3;

interface QueuedJob {
  message: WorkerMessage;
  execute: () => unknown;
  resolve: (output: unknown) => void;
  reject: (error: unknown) => void;
}

/** A worker that counts its pending messages of each kind. */
class TrackedWorker implements WorkerHandle {
  readonly pendingCounts = { ping: 0, job: 0, longJob: 0, abort: 0, task: 0, end: 0 };
  readonly #worker: WorkerHandle;
  readonly #onResponse: () => void;
  #isClosed = false;

  constructor(worker: WorkerHandle, onResponse: () => void) {
    this.#worker = worker;
    this.#onResponse = onResponse;
  }

  /** Whether the worker has no dataset task and no long job. */
  get isAvailable(): boolean {
    return this.pendingCounts.task + this.pendingCounts.longJob === 0;
  }

  async run(message: WorkerMessage): Promise<unknown> {
    this.pendingCounts[message.kind]++;
    try {
      if (!this.#isClosed) return await this.#worker.run(message);
    } catch (error) {
      if (!this.#isClosed) throw error;
    } finally {
      this.pendingCounts[message.kind]--;
      this.#onResponse();
    }
    throw new Error(
      "close() was called during an analysis. Await the analysis first, or cancel it with a signal.",
    );
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#worker.close();
  }
}

/** The main thread and `threadCount − 1` workers, which start on demand once `startDelayMs` has elapsed. */
export class ThreadPool {
  readonly threadCount: number;
  /** @internal The part of an `ExecutionContext` that distributes an analysis over this pool. */
  readonly context: Pick<ExecutionContext, "runBlock" | "longJobRunner" | "threadCount">;
  readonly #platform: Platform;
  readonly #longJobs: LongJobQueue;
  readonly #workerStartTime: number;
  readonly #queue: QueuedJob[] = [];
  #startup?: Promise<TrackedWorker[]>;
  #readyWorkers: TrackedWorker[] = [];
  #lastYieldTime = performance.now();
  #isProcessing = false;

  constructor(threadCount: number, platform: Platform, startDelayMs = START_DELAY_MS) {
    this.threadCount = threadCount;
    this.#platform = platform;
    this.#workerStartTime = performance.now() + startDelayMs;
    this.#longJobs = new LongJobQueue(platform.yieldToEventLoop, () => this.#listAvailableWorkers());
    this.context = { runBlock: this.runBlock, longJobRunner: this.#longJobs.run, threadCount };
  }

  /** Resolves to `job(input)`, computed on any idle thread. Workers look `job` up by `name`. */
  runJob<Input, Output>(name: string, job: (input: Input) => Output, input: Input): Promise<Output> {
    return new Promise<unknown>((resolve, reject) => {
      this.#queue.push({ message: { kind: "job", name, input }, execute: () => job(input), resolve, reject });
      if (!this.#isProcessing) void this.#processQueue();
    }) as Promise<Output>;
  }

  readonly runBlock = (job: BlockJob): Promise<BlockResult> =>
    this.runJob("evaluateBlock", evaluateBlock, job);

  /** Resolves to the workers after the start delay, unless `skipsDelay`. Never resolves if `signal` aborts first. */
  async acquireWorkers(skipsDelay: boolean, signal: AbortSignal): Promise<WorkerHandle[]> {
    if (!this.#startup && !skipsDelay) {
      await new Promise((resolve) => {
        const timer = setTimeout(resolve, Math.max(0, this.#workerStartTime - performance.now()));
        signal.addEventListener("abort", () => clearTimeout(timer));
      });
    }
    return this.#startWorkers();
  }

  /** Yields to the event loop if `intervalMs` has elapsed since the last yield. */
  async yieldIfDue(intervalMs = YIELD_INTERVAL_MS): Promise<void> {
    if (performance.now() - this.#lastYieldTime < intervalMs) return;
    await this.#platform.yieldToEventLoop();
    this.#lastYieldTime = performance.now();
  }

  /** Stops the workers, and rejects if one failed to start. A later job starts new workers. */
  async close(): Promise<void> {
    const workers = (await this.#startup) ?? [];
    [this.#startup, this.#readyWorkers] = [undefined, []];
    await Promise.all(workers.map((worker) => worker.close()));
  }

  #startWorkers(): Promise<WorkerHandle[]> {
    if (!this.#startup) {
      this.#startup = Promise.all(Array.from({ length: this.threadCount - 1 }, () => this.#startWorker()));
      // Not every caller awaits the startup, so close() reports its failure.
      this.#startup.catch(() => {});
    }
    return this.#startup;
  }

  async #startWorker(): Promise<TrackedWorker> {
    const worker = new TrackedWorker(await this.#platform.startWorker(), () =>
      this.#longJobs.scheduleDispatch(),
    );
    await worker.run({ kind: "ping" });
    this.#readyWorkers.push(worker);
    return worker;
  }

  /** Whether jobs may be sent to workers: the start delay has elapsed, and a worker is available or yet to start. */
  get #canUseWorkers(): boolean {
    const busyCount = this.#readyWorkers.filter(({ isAvailable }) => !isAvailable).length;
    return busyCount < this.threadCount - 1 && performance.now() >= this.#workerStartTime;
  }

  /** Returns the workers that can take a job now, and starts the workers if that is due. */
  #listAvailableWorkers(): TrackedWorker[] {
    if (!this.#canUseWorkers) return [];
    void this.#startWorkers();
    return this.#readyWorkers.filter(({ isAvailable }) => isAvailable);
  }

  async #processQueue(): Promise<void> {
    this.#isProcessing = true;
    while (this.#queue.length > 0) {
      // Yielding lets every concurrent fit enqueue its blocks, so that there are jobs to dispatch.
      await this.yieldIfDue(this.#canUseWorkers ? 0 : YIELD_INTERVAL_MS);
      const [{ execute, resolve, reject }] = this.#queue.splice(0, 1);
      if (this.#queue.length > 0) this.#dispatchJobs();
      try {
        resolve(execute());
      } catch (error) {
        reject(error);
      }
    }
    this.#isProcessing = false;
  }

  /** Sends queued jobs to workers. To balance the load, no worker gets more jobs than remain for the main thread. */
  #dispatchJobs(): void {
    const workers = this.#listAvailableWorkers();
    for (let jobCount = 0; jobCount < MAX_JOBS_PER_WORKER; jobCount++) {
      for (const worker of workers) {
        const { job } = worker.pendingCounts;
        if (job > jobCount || this.#queue.length <= jobCount) continue;
        const [{ message, resolve }] = this.#queue.splice(0, 1);
        resolve(worker.run(message));
      }
    }
  }
}
