import { InputError } from "../input-error.ts";
import type { FailedDataset } from "../records/dataset.ts";

/** A task's output for one dataset, or its failure. It is loaded on demand, so that thousands need not be in memory. */
export type DatasetOutcome<Output> = () => Output | FailedDataset;

/** Returns the error for an analysis in which all of `outcomes` failed. Its hint is the first failure's message. */
export function createFailureError(outcomes: readonly DatasetOutcome<object>[]): InputError {
  const { name, error, code = "data" } = outcomes[0]() as FailedDataset;
  const problem =
    outcomes.length > 1 ? `None of the ${outcomes.length} alignments could be used.` : "An alignment failed.";
  return new InputError(code, problem, `${name}: ${error}`);
}

/** Returns the output of `load`, or throws its failure. */
export function loadOrThrow<Output extends object>(load: DatasetOutcome<Output>): Output {
  const output = load();
  if ("error" in output) throw createFailureError([load]);
  return output;
}

/** Returns each dataset's entry in the result, which `getEntry` takes from its output, and the successful outputs. */
export function splitOutcomes<Output extends object, Entry>(
  outcomes: readonly DatasetOutcome<Output>[],
  getEntry: (output: Output) => Entry,
): { datasets: DatasetOutcome<Entry>[]; succeeded: (() => Output)[] } {
  const succeeded: (() => Output)[] = [];
  const datasets = outcomes.map((load) => {
    const output = load();
    if ("error" in output) return () => output;
    succeeded.push(load as () => Output);
    const entry = getEntry(output);
    return () => entry;
  });
  return { datasets, succeeded };
}

/** Yields the value of each of `loaders`, one at a time. */
export function* loadEach<Output>(loaders: readonly (() => Output)[]): Generator<Output> {
  for (const load of loaders) yield load();
}
