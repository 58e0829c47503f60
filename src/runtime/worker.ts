/** The messages that a worker receives, and its handler for them. */
import { evaluateBlock } from "../engine/kernel.ts";
import { InputError, type PlainInputError } from "../input-error.ts";
import { createLongJobHandler, type LongJobMessage, LongJobQueue } from "./long-job-queue.ts";
import {
  type DatasetStorage,
  type TaskRequest,
  type TaskResult,
  TaskRunner,
  type TaskTable,
} from "./task-runner.ts";

interface BatchReference {
  batchId: number;
  isCancellable: boolean;
}

export type WorkerMessage =
  | { kind: "ping" }
  /** Calls a short pure function: `evaluateBlock`, or one in the `TaskTable`. */
  | { kind: "job"; name: string; input: unknown }
  | LongJobMessage
  | ({ kind: "task"; request: TaskRequest } & BatchReference)
  /** Cancels the batch's tasks, and releases its cached datasets. */
  | { kind: "end"; batchId: number };

export type MessageHandler = (message: WorkerMessage) => Promise<unknown>;

/** The main thread's handle on a worker. Several calls to `run` may be pending at once. */
export interface WorkerHandle {
  run: MessageHandler;
  close(): Promise<void>;
}

/** A worker's response to a task. An `InputError` is serialised, because a structured clone drops its class and fields. */
type TaskResponse = TaskResult | (Pick<TaskResult, "inputs"> & { inputError: PlainInputError });

interface BatchState {
  runner: TaskRunner;
  controller: AbortController;
}

/** Returns a worker's message handler, which opens datasets from `storage` and runs the functions in `tasks`. */
export function createMessageHandler(
  storage: DatasetStorage,
  tasks: TaskTable,
  yieldToEventLoop: () => Promise<void>,
): MessageHandler {
  const longJobs = new LongJobQueue(yieldToEventLoop);
  const handleLongJobMessage = createLongJobHandler(longJobs);
  const jobs: TaskTable = { ...tasks, evaluateBlock };
  const batches = new Map<number, BatchState>();

  function getBatch({ batchId, isCancellable }: BatchReference): BatchState {
    const existing = batches.get(batchId);
    if (existing) return existing;
    const controller = new AbortController();
    const signal = isCancellable ? controller.signal : undefined;
    const runner = new TaskRunner(storage, tasks, { signal, longJobRunner: longJobs.run });
    batches.set(batchId, { runner, controller });
    return { runner, controller };
  }

  return async (message) => {
    switch (message.kind) {
      case "job":
        return jobs[message.name](message.input as never);
      case "longJob":
      case "abort":
        return handleLongJobMessage(message);
      case "task": {
        const result = await getBatch(message).runner.run(message.request);
        return "error" in result && result.error instanceof InputError
          ? { inputs: result.inputs, inputError: result.error.toPlain() }
          : result;
      }
      case "end":
        batches.get(message.batchId)?.controller.abort();
        return batches.delete(message.batchId);
    }
  };
}

/** Converts a worker's `response` to a task message into a result, restoring any `InputError`. */
export function parseTaskResponse(response: unknown): TaskResult {
  const result = response as TaskResponse;
  if (!("inputError" in result)) return result;
  return { inputs: result.inputs, error: InputError.fromPlain(result.inputError) };
}
