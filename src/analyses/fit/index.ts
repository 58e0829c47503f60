import { defineAnalysis, FIT_PLOTS, FIT_TABLES, type Plan } from "../../commands/analysis.ts";
import { summariseBatch } from "../../inference/claims.ts";
import { DEFAULT_MODEL, getRequiredDataKind } from "../../inference/dataset-settings.ts";
import { throwIgnoredOption } from "../../input/option.ts";
import { DRY_RUN, FITTING_FLAGS, GROUPS, INPUT_FLAGS, OUTPUT_OPTIONS } from "../../input/shared-options.ts";
import { parseModel } from "../../io/model/model-name.ts";
import { FIT_OPTIONS, type FitOptions } from "./options.ts";
import { fitReporter } from "./report.ts";
import type { FitResult } from "./result.ts";
import { fitDataset } from "./run.ts";

function planFit(options: FitOptions): Plan<FitResult> {
  const models = options.models?.length ? options.models : [DEFAULT_MODEL];
  return {
    options,
    kind: getRequiredDataKind(models, options),
    models,
    codeChoiceModels: models.map((name) => parseModel(name, options)),
    outputFiles: {
      tables: `${FIT_TABLES}|nested|pooled`,
      plots: String.raw`${FIT_PLOTS}|sites(-\d+)?`,
      otherPaths: options.perSite ? ["sites", "sitefreq.tsv"] : [],
      hasFixedModels: true,
    },
    async run(batch) {
      const datasets = await batch.mapDatasets(fitDataset, options, { computesErrors: true });
      return { datasets, ...summariseBatch("fit", datasets) };
    },
  };
}

export const fitAnalysis = defineAnalysis({
  name: "fit",
  usage: "ALIGNMENT... [-t TREE] [-m MODEL]...",
  summary: "Fit the named models by maximum likelihood",
  examples: [
    "fit Flc2p.fasta -t species.nwk -m LG -m LG:VPCAGT",
    "fit Tkl1p.cds.fasta -t species.nwk -m M0+F3X4",
  ],
  options: FIT_OPTIONS,
  flags: { ...FITTING_FLAGS, ...INPUT_FLAGS, groups: GROUPS, ...OUTPUT_OPTIONS, dryRun: DRY_RUN },
  readOptions({ perSite, out, format }, reader) {
    if (perSite && out === undefined && (format === "tsv" || format === "csv"))
      throwIgnoredOption("--per-site", "--out, which writes its tables");
    return reader.readModelDefinitions();
  },
  plan: planFit,
  tasks: { fitDataset },
  getReporter: () => fitReporter,
  isMergeable: () => true,
  updateSummaries: ({ pooled, datasets }, isMerged) =>
    isMerged || !pooled ? summariseBatch("fit", datasets) : undefined,
  questions: {
    fit: {
      title: "How well do these models fit?",
      help: "Fits the models that you name, with confidence intervals.",
      primaryOptions: ["model"],
    },
  },
});
