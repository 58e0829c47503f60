import { setImmediate } from "node:timers/promises";
import { beforeEach, expect, test, vi } from "vitest";
import type { ExecutionContext, Yielder } from "../../src/inference/fitting/context.ts";
import { createNestedContext, runLongJob } from "../../src/inference/long-jobs.ts";
import { LONG_JOBS } from "../../src/runtime/long-job-table.ts";
import { MEMORY_STORAGE } from "../../src/runtime/task-runner.ts";
import { createMessageHandler } from "../../src/runtime/worker.ts";
import { startMockPool } from "./mock-pool.ts";

const startedIds: string[] = [];
const runningIds = new Set<string>();
let maxRunningCount = 0;

/** Returns `id` after `stepCount` iterations of the event loop. */
async function runSteps({ id, stepCount = 10 }: { id: string; stepCount?: number }, yieldIfDue: Yielder) {
  startedIds.push(id);
  maxRunningCount = Math.max(maxRunningCount, runningIds.add(id).size);
  try {
    for (let step = 0; step < stepCount; step++) await setImmediate().then(yieldIfDue);
    if (id === "invalid") throw new RangeError(id);
    return id;
  } finally {
    runningIds.delete(id);
  }
}

function runNestedJobs(ids: string[], yieldIfDue: Yielder) {
  const context = createNestedContext(yieldIfDue);
  return Promise.all(ids.map((id) => runLongJob(context, runSteps, { id })));
}

Object.assign(LONG_JOBS, { runSteps, runNestedJobs });

/** Resolves to the context of a pool of `threadCount` threads, or with 0, to a context with no pool. */
async function createContext(threadCount: number): Promise<ExecutionContext> {
  if (threadCount === 0) return {};
  const pool = await startMockPool(threadCount, () => createMessageHandler(MEMORY_STORAGE, {}, setImmediate));
  return pool.context;
}

beforeEach(() => {
  startedIds.length = maxRunningCount = 0;
});

test.for([0, 1, 3])(
  "a pool of %i threads runs one job on each, and survives a failed job",
  async (threadCount) => {
    const context = await createContext(threadCount);
    const ids = "abcdefg".split("");
    const failure = runLongJob(context, runSteps, { id: "invalid" }).catch((error) => error);
    expect(await Promise.all(ids.map((id) => runLongJob(context, runSteps, { id })))).toEqual(ids);
    expect(await failure).toBeInstanceOf(RangeError);
    expect(maxRunningCount).toBe(Math.max(1, threadCount));
    if (threadCount < 2) expect(startedIds).toEqual(["invalid", ...ids]);
  },
);

test.for([0, 1, 3])(
  "with %i threads, an abort stops running jobs and discards queued ones",
  async (threadCount) => {
    const context = await createContext(threadCount);
    const controller = new AbortController();
    // Only the first is awaited: an unhandled rejection of another would fail the run.
    const [first] = "abcde"
      .split("")
      .map((id) => runLongJob(context, runSteps, { id, stepCount: Infinity }, controller.signal));
    await vi.waitUntil(() => runningIds.size === Math.max(1, threadCount), { interval: 1, timeout: 20_000 });
    controller.abort();
    await expect(first).rejects.toBe(controller.signal.reason);
    expect(await runLongJob(context, runSteps, { id: "next" })).toBe("next");
    await vi.waitUntil(() => runningIds.size === 0, { interval: 1, timeout: 20_000 });
    expect(startedIds).toHaveLength(Math.max(1, threadCount) + 1);
  },
);

test("threads are shared among owners, and a speculative job has the lowest priority", async () => {
  const context = await createContext(2);
  const { signal } = new AbortController();
  await Promise.all([
    ...["a1", "a2"].map((id) => runLongJob(context, runSteps, { id }, signal)),
    runLongJob({ ...context }, runSteps, { id: "b" }, signal),
    runLongJob(context, runSteps, { id: "a3" }),
  ]);
  expect(startedIds.slice(0, 2).sort()).toEqual(["a3", "b"]);
});

test.for([0, 2])("with %i threads, nested jobs run one at a time", async (threadCount) => {
  expect(await runLongJob(await createContext(threadCount), runNestedJobs, ["a", "b"])).toEqual(["a", "b"]);
  expect(maxRunningCount).toBe(1);
});

test("a job that is not in LONG_JOBS is rejected, even with no workers", async () => {
  const runUnlistedJob = async () => 0;
  await expect(runLongJob(await createContext(1), runUnlistedJob, {})).rejects.toThrow("runUnlistedJob");
});

test("a checkpoint's key depends on all of the input's content, and on nothing else", async () => {
  const getKey = (input: unknown) => {
    const getOrCompute = async (inputs) => JSON.stringify(inputs);
    return runLongJob({ checkpoint: { getOrCompute } } as ExecutionContext, async () => "", input);
  };
  const inputs = [
    Int32Array.of(1),
    Int32Array.of(2),
    Float32Array.of(1),
    [1],
    NaN,
    Infinity,
    null,
    new Map([[1, 2]]),
    new Map(),
  ];
  const keys = await Promise.all(inputs.map((value) => getKey({ value })));
  expect(new Set(keys).size).toBe(inputs.length);
  expect(await getKey({ value: Int32Array.of(0, 1).subarray(1) })).toBe(keys[0]);
});
