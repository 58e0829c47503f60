import { setImmediate } from "node:timers/promises";
import { ThreadPool } from "../../src/runtime/thread-pool.ts";
import type { MessageHandler } from "../../src/runtime/worker.ts";

/**
 * Resolves to a pool whose workers have started, with no start delay. They run on this thread, with the handler that
 * `createHandler` returns, and exchange structured clones as real workers do.
 */
export async function startMockPool(threadCount: number, createHandler: () => MessageHandler) {
  async function startWorker() {
    const handleMessage = createHandler();
    return {
      run: async (message) => structuredClone(await handleMessage(structuredClone(message))),
      close: async () => {},
    };
  }
  const pool = new ThreadPool(threadCount, { yieldToEventLoop: () => setImmediate(), startWorker }, 0);
  await pool.acquireWorkers(true, new AbortController().signal);
  return pool;
}
