/** Jobs that take up to minutes, such as a trial of the tree search. */
import { evaluateBlock } from "../engine/kernel.ts";
import { createYielder, type ExecutionContext, type LongJobRunner, type Yielder } from "./fitting/context.ts";
import type { CheckpointInputs } from "./fitting/monitored-likelihood.ts";

/**
 * A pure function of structured-cloneable data, which is listed in `LONG_JOBS`. It awaits `yieldIfDue` often, so that it
 * can be cancelled. It may call `runLongJob` only with a context from `createNestedContext`.
 */
export type LongJob<Input, Output> = (input: Input, yieldIfDue: Yielder) => Promise<Output>;

/** A job that ends sooner than this is not checkpointed. */
const MIN_CHECKPOINT_MS = 50;

/** Returns a runner of jobs on this thread. They run one at a time, since each holds a kernel. */
function createSerialRunner(getYielder: (signal: AbortSignal) => Yielder): LongJobRunner {
  let queue: Promise<unknown> = Promise.resolve();
  return ({ job, input, signal }) => {
    const result = queue.then(() => {
      signal.throwIfAborted();
      return job(input as never, getYielder(signal));
    });
    queue = result.catch(() => {});
    return result;
  };
}

const runSerially = createSerialRunner(createYielder);

/** Returns the context of fits and searches inside a long job, which run on its thread and await its `yieldIfDue`. */
export function createNestedContext(yieldIfDue: Yielder): ExecutionContext {
  return {
    runBlock: (job) => yieldIfDue().then(() => evaluateBlock(job)),
    longJobRunner: createSerialRunner((signal) => () => yieldIfDue().then(() => signal.throwIfAborted())),
  };
}

/** Returns the content of `input` in a canonical form: its typed arrays, and JSON for everything else. */
function toCheckpointInputs(input: unknown): CheckpointInputs {
  const arrays: Float64Array[] = [];
  const json = JSON.stringify(input, (_key, value: unknown) => {
    if (ArrayBuffer.isView(value)) return `${value.constructor.name} ${arrays.push(value as Float64Array)}`;
    if (value instanceof Map || value instanceof Set) return [...value];
    return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
  });
  return [json, ...arrays];
}

/**
 * Resolves to the output of `job`, from any free thread or from a checkpoint. It rejects soon after the signal of
 * `context` aborts. A job with its own `signal` is speculative: its caller may abort it, and need not await it.
 */
export function runLongJob<Input, Output>(
  context: ExecutionContext,
  job: LongJob<Input, Output>,
  input: Input,
  signal?: AbortSignal,
): Promise<Output> {
  const { longJobRunner = runSerially, checkpoint } = context;
  const request = {
    job,
    input,
    signal: AbortSignal.any([context.signal, signal].filter((each) => each !== undefined)),
    owner: context,
    isSpeculative: signal !== undefined,
  };
  const compute = (): Promise<Output> => longJobRunner(request) as Promise<Output>;
  const output = checkpoint
    ? checkpoint.getOrCompute([job.name, ...toCheckpointInputs(input)], compute, () => {}, MIN_CHECKPOINT_MS)
    : compute();
  if (signal) output.catch(() => {});
  return output;
}

/** Resolves to `task` of each of `items`, in order, with at most `limit` calls pending at once. */
export async function mapWithLimit<Item, Output>(
  items: readonly Item[],
  limit: number,
  task: (item: Item) => Promise<Output>,
): Promise<Output[]> {
  const outputs = Array<Output>(items.length);
  const entries = items.entries();
  const consumeEntries = async (): Promise<void> => {
    for (const [index, item] of entries) outputs[index] = await task(item);
  };
  await Promise.all(Array.from({ length: limit }, consumeEntries));
  return outputs;
}
