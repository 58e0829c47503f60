import { defineAnalysis, FIT_PLOTS, FIT_TABLES, type Plan } from "../../commands/analysis.ts";
import { summariseBatch } from "../../inference/claims.ts";
import { normaliseRateModifiers, planSelection, toProfileModifier } from "../../inference/model-selection.ts";
import { throwIgnoredOption } from "../../input/option.ts";
import { DRY_RUN, FITTING_FLAGS, GROUPS, INPUT_FLAGS, OUTPUT_OPTIONS } from "../../input/shared-options.ts";
import { formatModelName } from "../../models/spec.ts";
import { SELECT_OPTIONS, type SelectOptions } from "./options.ts";
import { selectReporter } from "./report.ts";
import type { SelectResult } from "./result.ts";
import { selectModels } from "./run.ts";

/** Throws for a flag that has no effect on the chosen sets of models. */
function rejectUnusedFlags(options: SelectOptions, hasTree: boolean): void {
  const { base, matrices, weights, properties = {} } = options;
  const { sets, fullModel } = planSelection(options);
  const exploresWeights = sets.some((set) => set !== "empirical");
  const isBaseACandidate = sets.includes("eq4") && ["best", "all"].includes(base ?? "best");
  if (base && !sets.includes("eq4")) throwIgnoredOption("--base", "eq4 in --sets");
  if (weights && !exploresWeights) throwIgnoredOption("--weights", "eq3, eq4 or amp in --sets");
  // With no tree, the tree search uses the candidate matrices.
  if (matrices && hasTree && !sets.includes("empirical") && !isBaseACandidate)
    throwIgnoredOption("--matrices", "empirical in --sets");
  for (const letter of Object.keys(properties)) {
    if (!exploresWeights) throwIgnoredOption("--property", "eq3, eq4 or amp in --sets");
    if (!fullModel.weights.includes(letter))
      throwIgnoredOption(`--property ${letter}`, `${letter} in --weights`);
  }
}

function planSelect(rawOptions: SelectOptions): Plan<SelectResult> {
  const options = { ...rawOptions, rates: rawOptions.rates && normaliseRateModifiers(rawOptions.rates) };
  const { fullModel } = planSelection(options);
  return {
    options,
    models: [formatModelName(fullModel)],
    codeChoiceModels: [fullModel],
    outputFiles: { tables: `${FIT_TABLES}|pooled|best|averages|means`, plots: FIT_PLOTS },
    async run(batch) {
      const datasets = await batch.mapDatasets(selectModels, options, { computesErrors: true });
      return { datasets, ...summariseBatch("select", datasets) };
    },
  };
}

export const selectAnalysis = defineAnalysis({
  name: "select",
  usage: "ALIGNMENT... [-t TREE]",
  summary: "Rank Braun's 114 models: matrices, weights alone (eq3), and weights on a matrix (eq4)",
  examples: [
    "select Flc2p.fasta -t species.nwk",
    "select genes/ -t species.nwk --out results",
    "select Flc2p.fasta -t species.nwk --profiles C20",
  ],
  options: SELECT_OPTIONS,
  flags: { ...FITTING_FLAGS, ...INPUT_FLAGS, groups: GROUPS, ...OUTPUT_OPTIONS, dryRun: DRY_RUN },
  async readOptions(args, reader) {
    const { matrices = [], base, profiles } = args;
    const modelNames = matrices.concat(base ?? [], profiles ? `F81${toProfileModifier(profiles)}` : []);
    const preset = (["paper", "all"] as const).find((name) => name === matrices.join().toLowerCase());
    const options = {
      matrices: preset ?? args.matrices,
      base: base?.replace(/^(best|all)$/i, (keyword) => keyword.toLowerCase()),
      ...(await reader.readDefinitions(modelNames)),
    };
    rejectUnusedFlags({ ...args, properties: undefined, ...options }, args.tree !== undefined);
    return options;
  },
  plan: planSelect,
  tasks: { selectModels },
  getReporter: () => selectReporter,
  isMergeable: () => true,
  updateSummaries: ({ pooled, datasets }, isMerged) =>
    isMerged || !pooled ? summariseBatch("select", datasets) : undefined,
  questions: {
    select: {
      title: "Which properties of amino acids constrain it?",
      help: "Ranks Braun's 114 models, and gives the best one's weights.",
    },
  },
});
