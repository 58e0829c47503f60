import { defineAnalysis, FIT_TABLES, type Plan } from "../../commands/analysis.ts";
import { formatArguments } from "../../input/arguments.ts";
import {
  DEFINITION_OPTIONS,
  DRY_RUN,
  INPUT_FLAGS,
  OUTPUT_OPTIONS,
  SEED,
} from "../../input/shared-options.ts";
import { formatModelName, withWeights } from "../../models/spec.ts";
import { computeGeneResiduals, fitCandidates, parseDiagnosedModel } from "./gene-fits.ts";
import { DIAGNOSE_OPTIONS, type DiagnoseOptions, MAX_CANDIDATE_COUNT } from "./options.ts";
import { diagnoseReporter } from "./report.ts";
import type { DiagnoseResult } from "./result.ts";
import { diagnoseDatasets } from "./run.ts";

// `candidates` is omitted from the recorded options, since it can have thousands of properties.
// The result stores the values of the refitted candidates only.
function planDiagnosis({ candidates, ...options }: DiagnoseOptions): Plan<DiagnoseResult> {
  const spec = parseDiagnosedModel(options);
  return {
    options,
    models: [formatModelName(spec)],
    codeChoiceModels: [withWeights(spec, ["G"])],
    outputFiles: { tables: `${FIT_TABLES}|residuals|candidates`, plots: "residuals" },
    run: (batch, seed) => diagnoseDatasets(batch, { ...options, candidates }, seed),
  };
}

export const diagnoseAnalysis = defineAnalysis({
  name: "diagnose",
  usage: "ALIGNMENT... [-t TREE] [-m MODEL] [--candidates FILE]",
  summary: "Show which substitutions a model fits poorly, and which property would help",
  examples: [
    "diagnose Flc2p.fasta -t species.nwk",
    "diagnose genes/ -t species.nwk -m LG --candidates aaindex1",
  ],
  options: DIAGNOSE_OPTIONS,
  flags: { ...INPUT_FLAGS, seed: SEED, ...OUTPUT_OPTIONS, dryRun: DRY_RUN },
  readOptions: async ({ candidates: path }, reader) => ({
    ...(await reader.readModelDefinitions()),
    candidates: path === undefined ? undefined : await reader.readProperties(path, MAX_CANDIDATE_COUNT),
  }),
  // The report prints a command that fits the best candidate to the same data.
  getRecordedArguments: ({ rawArguments, candidates }) => ({
    inputWords: formatArguments({ ...INPUT_FLAGS, ...DEFINITION_OPTIONS, seed: SEED }, rawArguments),
    candidateFile: candidates,
  }),
  plan: planDiagnosis,
  tasks: { computeGeneResiduals, fitCandidates },
  getReporter: () => diagnoseReporter,
  questions: {
    diagnose: {
      title: "What does the model miss?",
      help: "Finds the substitutions that it fits poorly, and the property that would help.",
    },
  },
});
