/** Starts a worker, and calls its methods through Comlink. */
import { type Remote, wrap } from "comlink";

export interface WorkerClient<Api> {
  /** Calls `invoke` with the worker's API. Rejects if the worker fails or is stopped before the call resolves. */
  call: <Value>(invoke: (api: Remote<Api>) => Promise<Value>) => Promise<Value>;
  /** Terminates the worker, and the workers that it started. */
  stop: () => void;
}

/** Starts a worker from `script`, with a new object URL, because workers on a file: page cannot reuse one. */
export function startWorkerClient<Api>(script: Blob): WorkerClient<Api> {
  const url = URL.createObjectURL(script);
  const worker = new Worker(url);
  const api = wrap<Api>(worker);
  const controller = new AbortController();
  worker.onerror = ({ message }) => controller.abort(new Error(message ?? "A worker could not be started."));
  // The worker drops messages until it has compiled its WebAssembly and posted "ready".
  const ready = new Promise((resolve) => worker.addEventListener("message", resolve, { once: true }));
  return {
    call: (invoke) =>
      new Promise((resolve, reject) => {
        controller.signal.throwIfAborted();
        const onAbort = (): void => reject(controller.signal.reason);
        controller.signal.addEventListener("abort", onAbort);
        ready
          .then(() => invoke(api))
          .then(resolve, reject)
          .finally(() => controller.signal.removeEventListener("abort", onAbort));
      }),
    stop() {
      worker.terminate();
      URL.revokeObjectURL(url);
      controller.abort();
    },
  };
}
