import { defineAnalysis, type Plan } from "../../commands/analysis.ts";
import { DRY_RUN, INPUT_FLAGS, OUTPUT_OPTIONS, TEST } from "../../input/shared-options.ts";
import { formatModelName } from "../../models/spec.ts";
import { hashSequences } from "./duplicate-alignments.ts";
import { TRAIN_OPTIONS, type TrainOptions } from "./options.ts";
import { trainReporter } from "./report.ts";
import type { TrainResult } from "./result.ts";
import { trainMatrix } from "./run.ts";
import { buildTrainingModel, evaluateShared, fitUnderLg, refitShared, scoreMatrices } from "./tasks.ts";

const planTraining = (options: TrainOptions): Plan<TrainResult> => ({
  options,
  models: [formatModelName(buildTrainingModel(options).spec)],
  infersMissingTrees: true,
  outputFiles: {
    tables: "fits|exchangeabilities|frequencies|scores|trained-profiles",
    plots: "against-lg",
    otherPaths: ["trained.dat", "trained.nex"],
  },
  run: (batch) => trainMatrix(batch, options),
});

export const trainAnalysis = defineAnalysis({
  name: "train",
  usage: "ALIGNMENT... [-t TREE] [-m MODEL] [--test ALIGNMENT...]",
  summary: "Estimate one matrix for many alignments",
  examples: ["train genes/ --test held-out/ --out my-matrix", "train genes/ -t species.nwk -m GTR20+C20Opt"],
  options: TRAIN_OPTIONS,
  flags: { test: TEST, ...INPUT_FLAGS, ...OUTPUT_OPTIONS, dryRun: DRY_RUN },
  plan: planTraining,
  tasks: { fitUnderLg, evaluateShared, refitShared, hashSequences, scoreMatrices },
  getReporter: () => trainReporter,
  questions: {
    train: {
      title: "What is the best matrix for them all?",
      help: "Estimates all 190 rates from many alignments.",
    },
  },
});
