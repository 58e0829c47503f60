/** Runs long jobs one at a time on this thread, and on any idle workers. */
import { createYielder, type LongJobRequest, type LongJobRunner } from "../inference/fitting/context.ts";
import { LONG_JOBS } from "./long-job-table.ts";

/** The longest that a job computes before its thread handles messages. A yield takes about 1% of this. */
const YIELD_INTERVAL_MS = 2;

export type LongJobMessage =
  /** Calls the function `name` of `LONG_JOBS`. */
  { kind: "longJob"; jobId: number; name: string; input: unknown } | { kind: "abort"; jobId: number };

interface JobWorker {
  run(message: LongJobMessage): Promise<unknown>;
}

interface QueuedJob extends LongJobRequest {
  name: string;
  resolve: (output: unknown) => void;
  reject: (error: unknown) => void;
}

function findJobName(job: LongJobRequest["job"]): string {
  const name = Object.keys(LONG_JOBS).find((key) => LONG_JOBS[key] === job);
  if (name === undefined) throw new Error(`The function ${job.name} is not in LONG_JOBS.`);
  return name;
}

export class LongJobQueue {
  readonly #yieldToEventLoop: () => Promise<void>;
  readonly #listIdleWorkers: () => JobWorker[];
  readonly #queuedJobs = new Set<QueuedJob>();
  readonly #runningJobs = new Set<QueuedJob>();
  #isThreadBusy = false;
  #isDispatchScheduled = false;
  #nextJobId = 0;

  constructor(yieldToEventLoop: () => Promise<void>, listIdleWorkers: () => JobWorker[] = () => []) {
    this.#yieldToEventLoop = yieldToEventLoop;
    this.#listIdleWorkers = listIdleWorkers;
  }

  /** Resolves to the output of the job. It rejects as soon as the signal aborts, and the job stops at its next yield. */
  readonly run: LongJobRunner = async (request) => {
    const { signal } = request;
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<unknown>();
    const job = { ...request, name: findJobName(request.job), resolve, reject };
    const onAbort = (): void => {
      this.#queuedJobs.delete(job);
      reject(signal.reason);
    };
    signal.addEventListener("abort", onAbort);
    this.#queuedJobs.add(job);
    this.scheduleDispatch();
    return promise.finally(() => signal.removeEventListener("abort", onAbort));
  };

  /** Starts queued jobs on idle threads. It yields first, so that a finished job's caller can add or abort jobs. */
  scheduleDispatch(): void {
    if (this.#isDispatchScheduled || this.#queuedJobs.size === 0) return;
    this.#isDispatchScheduled = true;
    void this.#yieldToEventLoop().then(() => {
      this.#isDispatchScheduled = false;
      this.#dispatchJobs();
    });
  }

  #dispatchJobs(): void {
    // This thread gets the first job, whose input then needs no copy.
    const localJob = this.#isThreadBusy ? undefined : this.#takeNextJob();
    for (const worker of this.#listIdleWorkers()) {
      const job = this.#takeNextJob();
      if (job) this.#settleJob(job, this.#runOnWorker(job, worker));
    }
    if (localJob) this.#settleJob(localJob, this.#runLocally(localJob));
  }

  /**
   * Marks the next job as running. Owners with fewer running jobs have priority, so that concurrent searches share the
   * threads and waste no work on speculation. Ties go to a job that is not speculative, and then to the oldest.
   */
  #takeNextJob(): QueuedJob | undefined {
    const runningByOwner = Map.groupBy(this.#runningJobs, ({ owner }) => owner);
    const getRank = ({ owner, isSpeculative }: QueuedJob): number =>
      2 * (runningByOwner.get(owner)?.length ?? 0) + Number(isSpeculative);
    if (this.#queuedJobs.size === 0) return undefined;
    const job = this.#queuedJobs.values().reduce((a, b) => (getRank(b) < getRank(a) ? b : a));
    this.#queuedJobs.delete(job);
    this.#runningJobs.add(job);
    return job;
  }

  #settleJob(job: QueuedJob, output: Promise<unknown>): void {
    void output.then(job.resolve, job.reject).then(() => {
      this.#runningJobs.delete(job);
      this.scheduleDispatch();
    });
  }

  async #runLocally({ job, input, signal }: QueuedJob): Promise<unknown> {
    this.#isThreadBusy = true;
    const yieldToEventLoop = (): Promise<void> => {
      // Workers start only after a delay, which may end during this job.
      this.scheduleDispatch();
      return this.#yieldToEventLoop();
    };
    try {
      // The messages to workers are posted asynchronously, and must leave before this thread computes.
      await this.#yieldToEventLoop();
      signal.throwIfAborted();
      return await job(input as never, createYielder(signal, YIELD_INTERVAL_MS, yieldToEventLoop));
    } finally {
      this.#isThreadBusy = false;
    }
  }

  async #runOnWorker({ name, input, signal }: QueuedJob, worker: JobWorker): Promise<unknown> {
    const jobId = this.#nextJobId++;
    // A worker that has crashed or closed has nothing to abort.
    const onAbort = (): void => void worker.run({ kind: "abort", jobId }).catch(() => {});
    signal.addEventListener("abort", onAbort);
    try {
      return await worker.run({ kind: "longJob", jobId, name, input });
    } finally {
      signal.removeEventListener("abort", onAbort);
    }
  }
}

/** Returns a worker's handler of the messages from another thread's queue. It runs their jobs in `queue`. */
export function createLongJobHandler(queue: LongJobQueue): JobWorker["run"] {
  const controllers = new Map<number, AbortController>();
  return async (message) => {
    const { jobId } = message;
    if (message.kind === "abort") return controllers.get(jobId)?.abort(new Error("The job was aborted."));
    const { signal } = controllers.getOrInsert(jobId, new AbortController());
    const request = { job: LONG_JOBS[message.name], input: message.input, signal };
    return queue
      .run({ ...request, owner: controllers, isSpeculative: false })
      .finally(() => controllers.delete(jobId));
  };
}
