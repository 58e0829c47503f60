import { defineAnalysis, type Plan } from "../../commands/analysis.ts";
import { splitOutcomes } from "../../inference/dataset-outcomes.ts";
import { getRequiredDataKind } from "../../inference/dataset-settings.ts";
import { INPUT_FLAGS, OUTPUT_OPTIONS } from "../../input/shared-options.ts";
import { InputError } from "../../input-error.ts";
import { isPrepared, type LoadedDataset } from "../../runtime/dataset-source.ts";
import { INSPECT_OPTIONS, type InspectOptions } from "./options.ts";
import { inspectReporter } from "./report.ts";
import type { InspectedDataset, InspectedTree, InspectResult } from "./result.ts";
import { inspectAlignment, inspectTree } from "./run.ts";

/** Returns the inspection of `dataset`, and of each of its trees whose name is not in `sharedTreeNames`. */
function inspectDataset(
  dataset: LoadedDataset,
  { sharedTreeNames, ...options }: InspectOptions & { sharedTreeNames: string[] },
): { dataset: InspectedDataset; trees: InspectedTree[] } {
  if (isPrepared(dataset))
    throw new InputError("option", "A prepared dataset no longer shows how it was read.", "Give its text.");
  return {
    dataset: inspectAlignment(dataset, { ...options, ...dataset.preparation }),
    trees: dataset.topologies.filter(({ name }) => !sharedTreeNames.includes(name)).map(inspectTree),
  };
}

function planInspection(options: InspectOptions): Plan<InspectResult> {
  const { models = [] } = options;
  return {
    options,
    kind: getRequiredDataKind(models, options),
    models,
    trees: "any",
    outputFiles: { tables: "alignments|trees" },
    async run(batch) {
      const threads = options.threads ?? (models.length > 0 ? batch.threadCount : undefined);
      const taskOptions = { ...options, threads, sharedTreeNames: batch.sharedTrees.map(({ name }) => name) };
      const outcomes = await batch.mapDatasets(inspectDataset, taskOptions, { skipsPreparation: true });
      const { datasets, succeeded } = splitOutcomes(outcomes, ({ dataset }) => dataset);
      return {
        datasets,
        trees: [...batch.sharedTrees.map(inspectTree), ...succeeded.flatMap((load) => load().trees)],
      };
    },
  };
}

export const inspectAnalysis = defineAnalysis({
  name: "inspect",
  usage: "[ALIGNMENT...] [-t TREE] [-m MODEL]...",
  summary: "Say how the inputs were read, and fit nothing",
  examples: [
    "inspect genes/ -t species.nwk",
    "inspect -t species.nwk",
    "inspect Flc2p.fasta -t species.nwk -m LG+C60",
  ],
  options: INSPECT_OPTIONS,
  flags: { ...INPUT_FLAGS, ...OUTPUT_OPTIONS },
  allowsNoAlignment: ({ tree, partitions }, reader) =>
    tree !== undefined && !tree.some((path) => reader.isDirectory(path)) && !partitions,
  plan: planInspection,
  tasks: { inspectDataset },
  getReporter: () => inspectReporter,
});
