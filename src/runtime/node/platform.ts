import { setImmediate } from "node:timers/promises";
import type { Platform } from "../thread-pool.ts";

/**
 * Returns Node's threading primitives. Each worker loads `file`, whose default export is its message handler,
 * and can read `workerData` from Tinypool.
 */
export function createNodePlatform(file: URL, workerData?: unknown): Platform {
  return {
    yieldToEventLoop: () => setImmediate(),
    async startWorker() {
      const { Tinypool } = await import("tinypool");
      // Each worker has its own pool, so that a task can be sent to the worker that caches its dataset.
      const pool = new Tinypool({
        filename: file.href,
        workerData,
        minThreads: 1,
        maxThreads: 1,
        concurrentTasksPerWorker: Infinity,
        // With atomics, a worker returns no result until it has finished all its queued blocks.
        useAtomics: false,
        // A worker rejects some of its parent's flags, such as --input-type.
        execArgv: [],
      });
      return { run: (message) => pool.run(message), close: () => pool.destroy() };
    },
  };
}
