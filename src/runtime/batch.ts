import type { Dataset } from "../data/dataset.ts";
import type { NamedTree } from "../data/tree.ts";
import type { DatasetOutcome } from "../inference/dataset-outcomes.ts";
import { InputError } from "../input-error.ts";
import type { FailedDataset } from "../records/dataset.ts";
import type { Provenance } from "../records/result.ts";
import { type BatchProgress, createBatchCounter } from "./progress.ts";
import { Scheduler, type SchedulerSetup } from "./scheduler.ts";
import type { DatasetTask, TaskSettings, TaskTable } from "./task-runner.ts";

/** A function that loads a stored value at each call, so that thousands of values need not be in memory together. */
export type Stored<Value> = () => Value;

/** Returns a loader that parses `json` at each call. */
export const storeInMemory: BatchSetup["storeOutput"] = (json) => () => JSON.parse(json);

/** The datasets of one run, and the storage for their outputs. */
export interface BatchSetup extends SchedulerSetup {
  /** Stores a task's output until the run ends. */
  storeOutput: <Value>(json: string) => Stored<Value>;
  /** Whether `error` is recorded as the failure of one dataset. Otherwise it aborts the run. */
  isRecoverable: (error: Error) => boolean;
  /** The group of each dataset, keyed by dataset name. */
  groups?: ReadonlyMap<string, string>;
  /** The covariate value of each dataset, keyed by dataset name. */
  covariates?: ReadonlyMap<string, number>;
  /** The number of test datasets, which come last in `sources`. */
  testDatasetCount?: number;
  /** The trees that apply to every dataset, before pruning. */
  sharedTrees?: readonly NamedTree[];
  onDataset?: (progress: BatchProgress) => void;
}

export interface MapOptions extends TaskSettings {
  /** The indexes of the datasets to run the task on, in ascending order. Default all. */
  indexes?: readonly number[];
  /** The label of this pass over the datasets in progress reports. */
  stage?: string;
  /** Whether the outputs stay in memory and bypass `storeOutput`, because they are small and short-lived. */
  isTransient?: boolean;
  /** Whether the threads cache the datasets for later `mapDatasets` calls. */
  cachesDatasets?: boolean;
  /** Whether this pass over the datasets is neither counted nor reported to `onDataset`, because it is short. */
  isSilent?: boolean;
}

function createFailedDataset(name: string, error: Error): FailedDataset {
  const details = error instanceof InputError && { code: error.code, file: error.file, line: error.line };
  return { name, error: error.message, ...details };
}

/** The datasets of one run. An analysis maps tasks over them, independently of the thread that runs each task. */
export class Batch {
  readonly size: number;
  readonly threadCount: number;
  readonly testDatasetCount: number;
  readonly groups: ReadonlyMap<string, string>;
  readonly covariates: ReadonlyMap<string, number>;
  readonly sharedTrees: readonly NamedTree[];
  readonly signal?: AbortSignal;
  /** The options that are added to the options of every task. */
  sharedOptions: object = {};
  readonly #setup: BatchSetup;
  readonly #scheduler: Scheduler;
  readonly #inputsByDataset: Provenance["inputs"][] = [];
  #roundCount = 0;

  constructor(setup: BatchSetup) {
    this.size = setup.sources.length;
    this.threadCount = setup.threads?.threadCount ?? 1;
    this.testDatasetCount = setup.testDatasetCount ?? 0;
    this.groups = setup.groups ?? new Map();
    this.covariates = setup.covariates ?? new Map();
    this.sharedTrees = setup.sharedTrees ?? [];
    this.signal = setup.context.signal;
    this.#setup = setup;
    this.#scheduler = new Scheduler(setup);
  }

  /** The files that have been read, in dataset order. */
  get inputs(): Provenance["inputs"] {
    return this.#inputsByDataset.flat();
  }

  /**
   * Runs `task` on each dataset, or finds its checkpoint, and resolves to the outcomes in dataset order. If `options`
   * is a function of the dataset's index, it is called only when that dataset is dispatched.
   */
  async mapDatasets<Options extends object | undefined, Output>(
    task: DatasetTask<Options, Output, Dataset>,
    options: NoInfer<Options | ((index: number) => Options)>,
    mapOptions: MapOptions = {},
  ): Promise<DatasetOutcome<Output>[]> {
    const { sources, storage, storeOutput, isRecoverable, onDataset } = this.#setup;
    const {
      indexes = [...sources.keys()],
      stage,
      isTransient,
      cachesDatasets = false,
      isSilent,
      ...settings
    } = mapOptions;
    if (indexes.length === 0) return [];
    const outcomes = Array<DatasetOutcome<Output>>(this.size);
    const countDataset = createBatchCounter(
      indexes.map((index) => sources[index]),
      { round: isSilent ? this.#roundCount : ++this.#roundCount, stage },
      isSilent ? undefined : onDataset,
    );
    await this.#scheduler.run({
      task: { taskName: this.#findTaskName(task), ...settings },
      indexes,
      cachesDatasets,
      getOptions: (index) => ({
        ...(typeof options === "function" ? options(index) : options),
        ...this.sharedOptions,
      }),
      onResult: async (index, result) => {
        const { name, size } = sources[index];
        if ("error" in result && !isRecoverable(result.error)) throw result.error;
        const json = "json" in result ? result.json : JSON.stringify(createFailedDataset(name, result.error));
        if ("json" in result && result.checkpointKey)
          await storage.checkpoints?.save(result.checkpointKey, json);
        outcomes[index] = (isTransient ? storeInMemory : storeOutput)(json);
        if (result.inputs.length > 0) this.#inputsByDataset[index] = result.inputs;
        countDataset(size, "isResumed" in result);
      },
    });
    return indexes.map((index) => outcomes[index]);
  }

  /** Resolves to `job(input)`, computed on any free thread. `job` is a short pure function. */
  async runJob<Input, Output>(job: (input: Input) => Output, input: Input): Promise<Output> {
    const name = this.#findTaskName(job);
    return this.#setup.threads ? this.#setup.threads.runJob(name, job, input) : job(input);
  }

  /** Resolves to the value that an earlier run saved under `cacheKey`, or to `compute()`. Key and value must be JSON. */
  async memoise<Value>(cacheKey: unknown, compute: () => Promise<Value>): Promise<Value> {
    const { checkpoints } = this.#setup.storage;
    if (!checkpoints) return compute();
    const key = checkpoints.hash(JSON.stringify(cacheKey));
    const savedJson = await checkpoints.find(key);
    if (savedJson) {
      this.#roundCount++;
      return JSON.parse(savedJson);
    }
    const value = await compute();
    await checkpoints.save(key, JSON.stringify(value));
    return value;
  }

  /** Releases the workers' dataset caches. Call this method when the analysis has finished or failed. */
  end(): void {
    this.#scheduler.end();
  }

  #findTaskName(task: TaskTable[string]): string {
    const { tasks } = this.#setup;
    const name = Object.keys(tasks).find((key) => tasks[key] === task);
    if (name === undefined) throw new Error(`The function ${task.name} is not in the analysis's tasks.`);
    return name;
  }
}
