import {
  type ComputedAnalysis,
  defineAnalysis,
  type OptionReader,
  type Plan,
} from "../../commands/analysis.ts";
import { getGeneticCode } from "../../data/genetic-code.ts";
import { loadEach, splitOutcomes } from "../../inference/dataset-outcomes.ts";
import { type OptionValues, throwIgnoredOption } from "../../input/option.ts";
import { INPUT_FLAGS, OUTPUT_OPTIONS, SEED } from "../../input/shared-options.ts";
import { readCodonFrequencies } from "../../io/table/keyed-table.ts";
import { ensurePrepared, type LoadedDataset } from "../../runtime/dataset-source.ts";
import {
  CHAPMAN_KOLMOGOROV_OPTIONS,
  CURVES_OPTIONS,
  OBSERVED_OPTIONS,
  type ObservedOptions,
  type PROCESS_OPTIONS,
  type ProcessOptions,
  type TallyOptions,
} from "./options.ts";
import { chapmanKolmogorovReporter, curvesReporter } from "./prediction-reports.ts";
import { ampCurves, chapmanKolmogorov } from "./predictions.ts";
import { observedReporter } from "./report.ts";
import type { ChapmanKolmogorovResult, CurvesResult, ObservedResult } from "./result.ts";
import { createTallyAnalyser, type PairTally, tallyPairs } from "./run.ts";

async function readProcessOptions(
  args: OptionValues<typeof PROCESS_OPTIONS>,
  reader: OptionReader,
): Promise<ProcessOptions> {
  const { process, codonFrequencies: path = "equal", categories } = args;
  let { rates } = args;
  if (categories !== undefined) {
    if (typeof rates !== "object" || !("gamma" in rates))
      throwIgnoredOption("--categories", "--rates gamma:ALPHA");
    rates = { ...rates, categories };
  }
  const definitions = await reader.readDefinitions(process === undefined ? [] : [process]);
  const frequencies =
    path.toLowerCase() === "equal"
      ? undefined
      : await reader.readTable(path, (rows, file) =>
          readCodonFrequencies(rows, getGeneticCode(args.code), file),
        );
  return { codonFrequencies: frequencies && [...frequencies], rates, ...definitions };
}

export const chapmanKolmogorovAnalysis: ComputedAnalysis<
  ChapmanKolmogorovResult,
  typeof CHAPMAN_KOLMOGOROV_OPTIONS
> = {
  name: "amp chapman-kolmogorov",
  usage: "[--from C] [--to M] [--time T] [--tau LIST]",
  summary: "Show that a codon process is not Markov when only its amino acids are seen",
  examples: ["amp chapman-kolmogorov --from C --to M --time 5 --tau 0,1,2.5"],
  maxOperandCount: 0,
  options: CHAPMAN_KOLMOGOROV_OPTIONS,
  flags: OUTPUT_OPTIONS,
  readOptions: readProcessOptions,
  compute: chapmanKolmogorov,
  getReporter: () => chapmanKolmogorovReporter,
};

const CURVES_FLAGS = { seed: SEED, ...OUTPUT_OPTIONS };

export const curvesAnalysis: ComputedAnalysis<CurvesResult, typeof CURVES_OPTIONS, typeof CURVES_FLAGS> = {
  name: "amp curves",
  usage: "[--process NAME] [--rates RATES] [--times LIST] [--pairs LIST]",
  summary: "Predict log-odds scores and single-base changes against inferred distance",
  examples: [
    "amp curves --rates eq10 --times 0.1,1 --pairs WF,CW",
    "amp curves --process Dayhoff --rates gamma:0.3,0.8,2 --sites 100000",
  ],
  maxOperandCount: 0,
  options: CURVES_OPTIONS,
  flags: CURVES_FLAGS,
  readOptions(args, reader) {
    for (const key of ["replicates", "seed"] as const)
      if (args[key] !== undefined && args.sites === undefined) throwIgnoredOption(`--${key}`, "--sites");
    return readProcessOptions(args, reader);
  },
  compute: (options, seed) => ampCurves({ ...options, seed }),
  getReporter: () => curvesReporter,
};

/** Counts the residue pairs of `dataset` without its trees, so that a tree in its file cannot prune or reject sequences. */
function tallyDataset(dataset: LoadedDataset, options: TallyOptions): PairTally {
  return tallyPairs(ensurePrepared({ ...dataset, topologies: [] }), options);
}

function planObserved(options: ObservedOptions): Plan<ObservedResult> {
  const analyseTallies = createTallyAnalyser(options);
  return {
    options,
    trees: "any",
    outputFiles: { tables: "bands", plots: "log-odds|single-base-changes" },
    async run(batch, seed) {
      const outcomes = await batch.mapDatasets(
        tallyDataset,
        { maxPairs: options.maxPairs, seed },
        { skipsPreparation: true },
      );
      const { datasets, succeeded } = splitOutcomes(outcomes, ({ dataset }) => dataset);
      return { datasets, ...analyseTallies(loadEach(succeeded)) };
    },
  };
}

const { list, partitions, translate } = INPUT_FLAGS;

export const observedAnalysis = defineAnalysis({
  name: "amp observed",
  usage: "ALIGNMENT... [--pairs LIST]",
  summary: "Measure those curves in your own alignments, beside the predictions",
  examples: [
    "amp observed genes/ --out observed",
    "amp observed genes/ --pairs IV,DE --omega 0.1 --rates gamma:0.4",
  ],
  options: OBSERVED_OPTIONS,
  flags: { seed: SEED, list, partitions, translate, ...OUTPUT_OPTIONS },
  readOptions: readProcessOptions,
  plan: planObserved,
  tasks: { tallyDataset },
  getReporter: () => observedReporter,
});
