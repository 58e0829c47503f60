/** `aminofit/node`: the parts of the library that need Node. */
import { validateThreadCount } from "../inference/dataset-settings.ts";
import { getMaxKernelBytes } from "../inference/search/search-memory.ts";
import type { BatchContext } from "../library/request.ts";
import { createNodePlatform } from "../runtime/node/platform.ts";
import { getMaxThreadCount } from "../runtime/node/resource-limits.ts";
import { THREAD_BYTES } from "../runtime/scheduler.ts";
import { ThreadPool } from "../runtime/thread-pool.ts";

export interface ThreadedContext extends BatchContext {
  /** Frees the workers' memory at once. Idle workers never keep a program alive, so this is optional. */
  close(): Promise<void>;
}

/**
 * Returns a reusable context that computes on at most `count` threads, including the calling one. The default
 * `count` is the number of cores that the process may use.
 */
export function threads(count?: number): ThreadedContext {
  validateThreadCount(count ?? 1);
  const platform = createNodePlatform(new URL("worker.js", import.meta.url));
  // The data are not yet known, so each thread is allowed one search kernel of a small tree.
  const pool = new ThreadPool(getMaxThreadCount(count, THREAD_BYTES + getMaxKernelBytes(0)), platform);
  return { ...pool.context, sharedThreads: pool, close: () => pool.close() };
}
