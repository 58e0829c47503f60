/** The registry of analyses, used by the command line, the library, the workers, the reports and the web page. */
import type { Analysis, DatasetAnalysis } from "../commands/analysis.ts";
import type { LibraryOptions } from "../input/option.ts";
import { parseChoice } from "../input-error.ts";
import type { StoredResult } from "../records/result.ts";
import { type AnyReporter, ResultView } from "../report/reporter.ts";
import type { TaskTable } from "../runtime/task-runner.ts";
import { chapmanKolmogorovAnalysis, curvesAnalysis, observedAnalysis } from "./amp/index.ts";
import { compareAnalysis } from "./compare/index.ts";
import { contrastAnalysis } from "./contrast/index.ts";
import { diagnoseAnalysis } from "./diagnose/index.ts";
import { fitAnalysis } from "./fit/index.ts";
import { inspectAnalysis } from "./inspect/index.ts";
import { lnlAnalysis } from "./lnl/index.ts";
import { selectAnalysis } from "./select/index.ts";
import { simulateCommand } from "./simulate/index.ts";
import { trainAnalysis } from "./train/index.ts";
import { treeAnalysis } from "./tree/index.ts";

/** Every command that runs an analysis, in the order of `aminofit --help`. */
export const REGISTRY = [
  treeAnalysis,
  selectAnalysis,
  fitAnalysis,
  lnlAnalysis,
  compareAnalysis,
  contrastAnalysis,
  diagnoseAnalysis,
  trainAnalysis,
  chapmanKolmogorovAnalysis,
  curvesAnalysis,
  observedAnalysis,
  simulateCommand,
  inspectAnalysis,
] as const;

/** The document that `--format json` prints and `--out` saves as `result.json`. */
export type Result = NonNullable<Extract<(typeof REGISTRY)[number], { resultType?: unknown }>["resultType"]>;

export type ResultOf<Command extends Result["command"]> = Extract<Result, { command: Command }>;

/** The options of each analysis that `analyse` runs, by its name. */
export type AnalysisOptions = {
  [Entry in Extract<(typeof REGISTRY)[number], { tasks: unknown }> as Entry["name"]]: LibraryOptions<
    Entry["options"]
  >;
};

export type AnalysisName = keyof AnalysisOptions;

const ANALYSES = REGISTRY.filter((entry) => "getReporter" in entry) as readonly Analysis[];

/** @internal The analyses that run tasks on datasets. */
export const DATASET_ANALYSES = ANALYSES.filter((entry): entry is DatasetAnalysis => "tasks" in entry);

/** @internal The functions that a worker can run. */
export const TASKS: TaskTable = Object.assign({}, ...DATASET_ANALYSES.map(({ tasks }) => tasks));

function findByName<Entry extends Analysis>(
  entries: readonly Entry[],
  name: string,
  description: string,
): Entry {
  const names = entries.map((entry) => entry.name);
  return entries[names.indexOf(parseChoice(name, names, description))];
}

/** @internal Returns the analysis with this `name`, in any letter case, or throws. */
export const getAnalysis = (name: string): Analysis => findByName(ANALYSES, name, "an analysis");

/** @internal Returns the analysis of datasets with this `name`, in any letter case, or throws. */
export const getDatasetAnalysis = (name: string): DatasetAnalysis =>
  findByName(DATASET_ANALYSES, name, "an analysis of datasets");

/** @internal Returns the report, tables and files of `result`, built by the reporter of its analysis. */
export function createResultView(result: StoredResult): ResultView {
  return new ResultView(result, getAnalysis(result.command).getReporter(result) as AnyReporter);
}
