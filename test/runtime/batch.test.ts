import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { evaluateDataset } from "../../src/analyses/lnl/run.ts";
import { Batch, type BatchSetup, storeInMemory } from "../../src/runtime/batch.ts";
import { parseDatasetText } from "../../src/runtime/dataset-source.ts";
import { estimateDatasetBytes } from "../../src/runtime/scheduler.ts";
import type { DatasetStorage } from "../../src/runtime/task-runner.ts";
import { createMessageHandler, type WorkerMessage } from "../../src/runtime/worker.ts";
import { startMockPool } from "./mock-pool.ts";

const DATASET_COUNT = 40;
const SOURCE_SIZE = 30;
const MODEL = { model: "LG+E" };
const CACHED = { cachesDatasets: true };
const TEXT = { alignment: ">a\nMKVL\n>b\nMKIL\n>c\nMRVL\n", tree: "(a:0.1,b:0.2,c:0.3);" };

/** A task that returns how many times it has run on this dataset with the same `datasetCache`. */
function countRuns(_dataset, _options, { datasetCache = new Map() }) {
  return datasetCache.set("runCount", (datasetCache.get("runCount") ?? 0) + 1).get("runCount");
}

const tasks = { evaluateDataset, countRuns };

/** Creates a batch. `onMessage` is called before a worker receives a message; if it throws, the worker is replaced. */
async function createBatch(
  threadCount: number,
  setup: Partial<BatchSetup> = {},
  onMessage?: (message: WorkerMessage) => void,
) {
  const openedNames: string[] = [];
  const checkpoints = new Map<string, string>();
  const storage: DatasetStorage = {
    async open({ name }) {
      openedNames.push(name);
      await setImmediate();
      return parseDatasetText({ ...TEXT, name }, {});
    },
    checkpoints: {
      hash: (text) => text,
      find: async (key) => checkpoints.get(key),
      save: async (key, json) => void checkpoints.set(key, json),
    },
  };
  const threads = await startMockPool(threadCount, () => {
    let handleMessage = createMessageHandler(storage, tasks, setImmediate);
    return async (message) => {
      try {
        onMessage?.(message);
      } catch (error) {
        handleMessage = createMessageHandler(storage, tasks, setImmediate);
        throw error;
      }
      return handleMessage(message);
    };
  });
  const sources = Array.from({ length: DATASET_COUNT }, (_, i) => ({ name: `gene${i}`, size: SOURCE_SIZE }));
  const batch = new Batch({
    sources,
    storage,
    tasks,
    storeOutput: storeInMemory,
    isRecoverable: () => true,
    threads,
    context: {},
    ...setup,
  });
  const runRound = async (mapOptions = {}, options = MODEL) =>
    (await batch.mapDatasets(evaluateDataset, options, { isCheckpointed: false, ...mapOptions })).map(
      (load) => load(),
    );
  return { batch, runRound, openedNames, checkpoints };
}

test("a cached dataset is opened once, and an uncached one in every round", async () => {
  const cached = await createBatch(1);
  const uncached = await createBatch(1);
  for (let round = 0; round < 3; round++)
    expect(await cached.runRound(CACHED)).toEqual(await uncached.runRound());
  expect([cached.openedNames.length, uncached.openedNames.length]).toEqual([
    DATASET_COUNT,
    3 * DATASET_COUNT,
  ]);
});

test("beyond cacheBytes, the same datasets are reopened in every round", async () => {
  const { runRound, openedNames } = await createBatch(1, {
    cacheBytes: (DATASET_COUNT - 5) * estimateDatasetBytes(SOURCE_SIZE),
  });
  for (let round = 0; round < 3; round++) await runRound(CACHED);
  expect(openedNames).toHaveLength(DATASET_COUNT + 2 * 5);
  expect(new Set(openedNames.slice(DATASET_COUNT)).size).toBe(5);
});

test("datasetCache persists between rounds only for a cached dataset", async () => {
  const { batch } = await createBatch(1, { cacheBytes: estimateDatasetBytes(SOURCE_SIZE) });
  const mapOptions = { ...CACHED, indexes: [0, 1], isCheckpointed: false };
  await batch.mapDatasets(countRuns, {}, mapOptions);
  expect((await batch.mapDatasets(countRuns, {}, mapOptions)).map((load) => load())).toEqual([2, 1]);
});

test("a function that is not in tasks is rejected, even with no workers", async () => {
  const { batch } = await createBatch(1);
  await expect(batch.mapDatasets(parseDatasetText, {})).rejects.toThrow("parseDatasetText");
  await expect(batch.runJob(Math.abs, -1)).rejects.toThrow("abs");
});

test("a worker is sent each dataset's source only once if it caches the dataset", async () => {
  const requests = [];
  const { runRound } = await createBatch(
    2,
    {},
    (message) => message.kind === "task" && requests.push(message.request),
  );
  const expected = await (await createBatch(1)).runRound();
  for (let round = 0; round < 4; round++) expect(await runRound(CACHED)).toEqual(expected);
  const indexesWithSource = requests.filter((request) => "source" in request).map(({ index }) => index);
  expect(indexesWithSource).toEqual([...new Set(requests.map(({ index }) => index))]);
  expect(requests.length).toBeGreaterThan(indexesWithSource.length);
});

test("a divisible task keeps its large datasets on the main thread, and workers take the others", async () => {
  const sources = Array.from({ length: DATASET_COUNT }, (_, i) => ({
    name: `gene${i}`,
    size: i % 20 === 7 ? 1000 : 10,
  }));
  for (const isDivisible of [false, true]) {
    const workerIndexes: number[] = [];
    const { runRound } = await createBatch(
      3,
      { sources },
      (message) => message.kind === "task" && workerIndexes.push(message.request.index),
    );
    expect(await runRound({ isDivisible })).toHaveLength(DATASET_COUNT);
    expect(workerIndexes.length).toBeGreaterThan(5);
    expect(workerIndexes.some((index) => index % 20 === 7)).toBe(!isDivisible);
  }
});

test("a dataset's options are computed only when it is dispatched", async () => {
  const events: string[] = [];
  const { runRound } = await createBatch(1, { onDataset: ({ done }) => events.push(`${done} done`) });
  const outputs = await runRound({}, (index: number) => {
    events.push(`options ${index}`);
    return index === 1 ? { model: "WAG+E" } : MODEL;
  });
  expect(events.slice(0, 5)).toEqual(["0 done", "options 0", "1 done", "options 1", "2 done"]);
  expect(outputs.slice(0, 3).map((output) => output.fits[0].base)).toEqual(["LG", "WAG", "LG"]);
});

test("a worker that crashes fails only its pending tasks, and its replacement reopens the other datasets", async () => {
  let shouldCrash = false;
  const { runRound } = await createBatch(2, {}, () => {
    if (!shouldCrash) return;
    shouldCrash = false;
    throw new Error("Out of memory.");
  });
  await runRound(CACHED);
  shouldCrash = true;
  const failures = (await runRound(CACHED)).filter((output) => "error" in output);
  expect(failures.length).toBeLessThanOrEqual(2);
  expect(failures[0]).toMatchObject({ error: "Out of memory." });
  expect((await runRound(CACHED)).filter((output) => "error" in output)).toEqual([]);
});

test("a checkpointed task is resumed, whether or not its dataset is cached", async () => {
  let resumedCount = 0;
  const { runRound, checkpoints } = await createBatch(1, {
    onDataset: ({ resumed }) => (resumedCount = resumed),
  });
  await runRound();
  expect(checkpoints.size).toBe(0);
  const expected = await runRound({ isCheckpointed: true });
  expect([checkpoints.size, resumedCount]).toEqual([DATASET_COUNT, 0]);
  for (let round = 0; round < 2; round++) {
    expect(await runRound({ ...CACHED, isCheckpointed: true })).toEqual(expected);
    expect(resumedCount).toBe(DATASET_COUNT);
  }
});
