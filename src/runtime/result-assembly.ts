/** Assembles a result from the output of its analysis. */
import manifest from "../../package.json" with { type: "json" };
import { DEFAULT_SEED } from "../numeric/random.ts";
import {
  type AnyResult,
  type DistributiveOmit,
  FORMAT_VERSION,
  type Provenance,
  type StoredResult,
} from "../records/result.ts";

export const VERSION: string = manifest.version;

/** The first keys of every result. */
export interface ResultHeader<Command extends string = string> {
  formatVersion: typeof FORMAT_VERSION;
  command: Command;
  provenance: Provenance;
}

/** A result without its header. `datasets` and `tests` may be omitted where they are empty. */
export type AnalysisOutput<Whole extends AnyResult> = DistributiveOmit<
  Whole,
  keyof ResultHeader | "datasets" | "tests"
> & {
  datasets?: readonly (() => Whole["datasets"][number])[];
  tests?: Whole["tests"];
};

export interface RunMetadata extends Partial<Pick<Provenance, "seed" | "inputs" | "seconds">> {
  /** The analysis's options, together with the options for preparing its datasets. */
  options: object;
}

/** Returns the header of a result of `command`, with its provenance. */
export function createResultHeader<Command extends string>(
  command: Command,
  { options, seed = DEFAULT_SEED, inputs = [], seconds }: RunMetadata,
): ResultHeader<Command> {
  // Site frequencies are as large as the alignment, and like it are recorded only among `inputs`.
  const { siteFrequencies: _, ...recordedOptions }: Provenance["options"] = { ...options };
  const provenance = { version: VERSION, options: recordedOptions, seed, inputs, seconds };
  return { formatVersion: FORMAT_VERSION, command, provenance };
}

/** Returns the result of `command`: a header from `metadata`, followed by the analysis's output. */
export function assembleResult(
  command: string,
  { datasets = [], tests = [], ...output }: AnalysisOutput<AnyResult>,
  metadata: RunMetadata,
): StoredResult {
  const result = { ...createResultHeader(command, metadata), datasets, tests };
  return { ...result, ...output };
}

/** Returns `result` with a `group` on each analysed dataset whose name is a key of `groups`. */
export function withGroups(result: StoredResult, groups: ReadonlyMap<string, string>): StoredResult {
  const datasets = result.datasets.map((load) => () => {
    const entry = load();
    const group = groups.get(entry.name);
    return group === undefined || "error" in entry ? entry : { ...entry, group };
  });
  return { ...result, datasets };
}
