import type { FileSetup } from "../../input/file-storage.ts";
import type { Platform } from "../../runtime/thread-pool.ts";
import type { MessageHandler } from "../../runtime/worker.ts";
import type { FileMap } from "../protocol.ts";
import { startWorkerClient } from "../worker-client.ts";

/** The methods of `WorkerApi` that the thread pool calls. */
export interface PoolWorker {
  initialise(contents: FileMap, setup: FileSetup): void;
  handleMessage: MessageHandler;
}

const channel = new MessageChannel();
const pendingResolvers: (() => void)[] = [];
channel.port1.onmessage = () => pendingResolvers.shift()?.();

/** Yields through a `MessageChannel`, because `setTimeout` is clamped to 4 ms. */
export function yieldToEventLoop(): Promise<void> {
  return new Promise((resolve) => {
    pendingResolvers.push(resolve);
    channel.port2.postMessage(undefined);
  });
}

/** Returns a `Platform` whose workers run `script`, with the files of `contents` mounted. */
export function createBrowserPlatform(script: Blob, contents: FileMap, setup: FileSetup): Platform {
  return {
    yieldToEventLoop,
    async startWorker() {
      const { call, stop } = startWorkerClient<PoolWorker>(script);
      await call((api) => api.initialise(contents, setup));
      return { run: (message) => call((api) => api.handleMessage(message)), close: async () => stop() };
    },
  };
}
