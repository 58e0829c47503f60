/** The CLI's commands: one for each entry of `REGISTRY`, plus `matrix`, `report`, `example` and `page`. */
import { readFileSync } from "node:fs";
import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import { EXAMPLES, resolveExamplePaths } from "../analyses/examples.ts";
import { getDatasetAnalysis, REGISTRY } from "../analyses/registry.ts";
import type { ComputedAnalysis, DatasetAnalysis, TextCommand } from "../commands/analysis.ts";
import { createOptionReader, readAnalysisOptions } from "../commands/job.ts";
import { rerootResult } from "../commands/outgroup.ts";
import { readInputPaths } from "../input/alignment-sources.ts";
import { type Arguments, formatCommandLine, type Usage, validateArguments } from "../input/arguments.ts";
import type { InputFiles } from "../input/input-files.ts";
import { defineString, type OptionTable, throwMissingOption } from "../input/option.ts";
import {
  DEFINITION_OPTIONS,
  FIXED_MODEL,
  GROUPS,
  OUTGROUP,
  OUTPUT_OPTIONS,
  type SEED,
  TREE_OUTPUT_OPTIONS,
} from "../input/shared-options.ts";
import { readGroupFile } from "../input/table-files.ts";
import { InputError, parseChoice } from "../input-error.ts";
import { modelFile } from "../io/model/export-files.ts";
import { formatShellArgument } from "../report/formatting.ts";
import { assembleResult, withGroups } from "../runtime/result-assembly.ts";
import { Output } from "./output/output.ts";
import { writeStderr, writeStdout } from "./output/terminal.ts";
import { runBatch } from "./run-batch.ts";
import { getPackageUrl } from "./system.ts";

export interface Command<Flags extends OptionTable = OptionTable> extends Usage<OptionTable, Flags> {
  /** Resolves to the exit status, or to undefined for 0. Files read through `inputs` are recorded in the provenance. */
  run(args: Arguments<Flags>, inputs: InputFiles): Promise<number | void>;
}

function toCommand(entry: DatasetAnalysis | ComputedAnalysis | TextCommand): Command {
  async function runEntry(
    args: Arguments<typeof OUTPUT_OPTIONS & { seed: typeof SEED }>,
    inputs: InputFiles,
  ): Promise<number | void> {
    if ("plan" in entry) return runBatch(entry, args, inputs);
    const reader = createOptionReader(args, inputs);
    if ("createText" in entry) return writeStdout([await entry.createText(args, reader)]);
    const options = await readAnalysisOptions(entry, args, reader);
    const record = entry.compute(options, args.seed);
    const output = new Output(args, inputs);
    await output.publish(
      assembleResult(entry.name, record, { ...output.getRunMetadata(options), seed: args.seed }),
    );
  }
  return { ...entry, run: runEntry };
}

const MATRIX_FLAGS = { model: FIXED_MODEL, ...DEFINITION_OPTIONS };

const matrixCommand: Command<typeof MATRIX_FLAGS> = {
  name: "matrix",
  usage: "-m MODEL",
  summary: "Print a model's matrix in PAML format, or a mixture for IQ-TREE's -mdef",
  examples: ["matrix -m 'LG:V{0.5}G{0.4}+E' > model.dat", "matrix -m 'LG:V{0.5}+C20' > model.nex"],
  maxOperandCount: 0,
  options: {},
  flags: MATRIX_FLAGS,
  async run(args, inputs) {
    const model = args.model ?? throwMissingOption("-m MODEL");
    await writeStdout([modelFile(model, await createOptionReader(args, inputs).readModelDefinitions())]);
  },
};

const REPORT_FLAGS = {
  list: defineString("File that lists results, one path a line"),
  groups: GROUPS,
  outgroup: OUTGROUP,
  ...TREE_OUTPUT_OPTIONS,
};

const reportCommand: Command<typeof REPORT_FLAGS> = {
  name: "report",
  usage: "RESULT...",
  summary: "Check and merge saved results, and show them in any format",
  examples: [
    "report results/result.json --format html > report.html",
    "report shards/*/result.json --out merged",
  ],
  options: {},
  flags: REPORT_FLAGS,
  async run(args, inputs) {
    const paths = await readInputPaths(args, inputs);
    if (paths.length === 0)
      throw new InputError(
        "option",
        "No result was given.",
        "Name a result.json, or the directory that holds it.",
      );
    const { mergeResults } = await import("../analyses/merge-results.ts");
    const output = new Output(args, inputs);
    const storeOutput = <Value>(json: string): (() => Value) => output.spool.add(json);
    const { result, names } = await mergeResults(paths, storeOutput, inputs);
    const rooted = args.outgroup ? rerootResult(result, args.outgroup, storeOutput) : result;
    const { groups } = await readGroupFile(names, args, inputs);
    await output.publish(withGroups(rooted, groups));
  },
};

const exampleCommand: Command = {
  name: "example",
  usage: `[${Object.keys(EXAMPLES).join("|")}]`,
  summary: "Run on real data that come with aminofit",
  examples: ["example", "example yeast --out yeast-results"],
  maxOperandCount: 1,
  options: {},
  flags: OUTPUT_OPTIONS,
  run({ operands: [name = "flc2p"], ...outputArguments }, inputs) {
    const example = EXAMPLES[parseChoice(name, Object.keys(EXAMPLES), "an example")];
    const analysis = getDatasetAnalysis(example.command);
    const rawArguments = resolveExamplePaths(example, (file) =>
      relative(".", fileURLToPath(getPackageUrl(`fixtures/examples/${file}`))),
    );
    writeStderr(`Running: ${formatCommandLine(analysis, rawArguments).map(formatShellArgument).join(" ")}\n`);
    return runBatch(analysis, { ...validateArguments(analysis, rawArguments), ...outputArguments }, inputs);
  },
};

const pageCommand: Command = {
  name: "page",
  usage: "> aminofit.html",
  summary: "Print aminofit as one web page, which needs neither Node nor a network",
  examples: ["page > aminofit.html"],
  maxOperandCount: 0,
  options: {},
  flags: {},
  run: () => writeStdout([readFileSync(getPackageUrl("dist/aminofit.html"), "utf8")]),
};

/** Every CLI command, in the order of `aminofit --help`. */
export const COMMANDS: readonly Command[] = [
  ...REGISTRY.map(toCommand),
  matrixCommand,
  reportCommand,
  exampleCommand,
  pageCommand,
];
