import type { ModelDefinitions } from "../models/spec.ts";
import type { DatasetRecord, FailedDataset } from "./dataset.ts";
import type { Criterion } from "./fit.ts";

export const FORMAT_VERSION = 3;

/** The options of the analysis, as they were given. Only those that reports read are listed. */
export interface RunOptions extends ModelDefinitions {
  criterion?: Criterion;
  optimizer?: string;
  translate?: boolean;
  perSite?: boolean;
  outgroup?: readonly string[];
  /** From the command `diagnose`: the arguments that named its input, and its file of candidates. */
  inputWords?: string[];
  candidateFile?: string;
  [option: string]: unknown;
}

/** The version, options and inputs of a run. Anything that varies between identical runs is here only. */
export interface Provenance {
  /** The version of aminofit that fitted the models. */
  version: string;
  /** The version that opened the saved result and summarised it, where that is another. */
  summaryVersion?: string;
  options: RunOptions;
  seed: number;
  /** The input files, with their hashes. */
  inputs: { file: string; sha256: string }[];
  seconds?: number;
}

/** The record of one alignment, or its failure. */
export type DatasetEntry<Dataset = DatasetRecord> = Dataset | FailedDataset;

/** The keys that every result has. A list of `never` is always empty. */
export interface CommonResult<Command extends string, Outcome = DatasetEntry, Test = never> {
  /** 3. Formats 1 and 2 also open. */
  formatVersion: typeof FORMAT_VERSION;
  command: Command;
  /** The version, options, inputs and run time. Nothing else differs between identical runs. */
  provenance: Provenance;
  /** One for each alignment. A failed one has `name` and `error`. */
  datasets: Outcome[];
  /** The statistical tests of `compare`, `contrast` and `diagnose`; otherwise empty. */
  tests: Test[];
}

/** The keys of a result of any analysis. */
export type AnyResult = CommonResult<string, DatasetEntry, unknown>;

/** Applies `Omit` to each member of a union. */
export type DistributiveOmit<Union, Key extends PropertyKey> = Union extends unknown
  ? Omit<Union, Key>
  : never;

/** A result without its datasets. */
export type ResultMetadata<Source extends AnyResult = AnyResult> = DistributiveOmit<Source, "datasets">;

/** A result that may be too large for memory: each dataset is a function that loads it. */
export type StoredResult<Source extends AnyResult = AnyResult> = Source extends unknown
  ? ResultMetadata<Source> & { datasets: readonly (() => Source["datasets"][number])[] }
  : never;

/** Returns `result`, which is in memory, with a loader in place of each dataset. */
export function toStoredResult(result: AnyResult): StoredResult {
  return { ...result, datasets: result.datasets.map((entry) => () => entry) };
}
