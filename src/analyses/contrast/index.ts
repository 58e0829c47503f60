import { defineAnalysis, FIT_TABLES, type Plan } from "../../commands/analysis.ts";
import { getRequiredDataKind } from "../../inference/dataset-settings.ts";
import { defineSwitch, throwIgnoredOption } from "../../input/option.ts";
import {
  DRY_RUN,
  FITTING_FLAGS,
  GROUPS,
  INPUT_FLAGS,
  OUTPUT_OPTIONS,
  SITE_FLAGS,
} from "../../input/shared-options.ts";
import { formatOptionName, InputError } from "../../input-error.ts";
import { NAME_SEPARATORS } from "../../io/table/cells.ts";
import { type CladeRow, readClades } from "../../io/table/group-table.ts";
import { formatModelName } from "../../models/spec.ts";
import { CONTRAST_OPTIONS, type ContrastOptions } from "./options.ts";
import { compareBranchSets } from "./partitions/by-branches.ts";
import { compareSitePartitions } from "./partitions/by-sites.ts";
import { validatePartitionOptions } from "./partitions/partition-names.ts";
import { poolPartitionContrasts } from "./partitions/pool-genes.ts";
import { partitionReporter } from "./partitions/report.ts";
import { fitDivergenceModel, fitProtein, fitWithFixedWeights, parseContrastModel } from "./protein-fits.ts";
import { contrastReporter } from "./report.ts";
import type { ContrastResult, PartitionContrastResult } from "./result.ts";
import { contrastPartitions, contrastProteins } from "./run.ts";

const PROTEIN_FILES = {
  tables: `${FIT_TABLES}|tests|pooled|departures|slopes|groups|depths`,
  plots: "weights|covariate|group-means(-any-depth)?",
};
const PARTITION_FILES = {
  tables: `${FIT_TABLES}|tests|classes|differences`,
  plots: "classes(-by-length|-masked)?|differences",
};

function planContrast(rawOptions: ContrastOptions): Plan<ContrastResult | PartitionContrastResult> {
  // `validateClades` has converted a Map to rows.
  const clades = rawOptions.clades as readonly CladeRow[] | undefined;
  const by = rawOptions.by ?? (clades && "branches");
  const options = { ...rawOptions, clades, by };
  validatePartitionOptions(options);
  if (by && options.covariate !== undefined) {
    const problem = `${formatOptionName("covariate")} compares whole proteins, and not classes of ${by}.`;
    throw new InputError("option", problem, "Make the two comparisons in separate runs.");
  }
  const spec = parseContrastModel(options);
  const model = formatModelName(spec);
  return {
    options,
    kind: getRequiredDataKind([model], options),
    models: [model],
    codeChoiceModels: [spec],
    outputFiles: by ? PARTITION_FILES : PROTEIN_FILES,
    run: (batch) =>
      by ? contrastPartitions(batch, { ...options, by }, model) : contrastProteins(batch, options),
  };
}

const SITE_KEYS = ["siteClasses", "column", "reference", "quantiles"];
const CLADE_KEYS = ["clades", "ignoreLength"];

export const contrastAnalysis = defineAnalysis({
  name: "contrast",
  usage: "ALIGNMENT... [-t TREE] [-m MODEL] [--groups FILE | --site-classes FILE | --clades FILE]",
  summary: "Test whether weights differ among proteins, sites or clades",
  examples: [
    "contrast genes/ -t species.nwk",
    "contrast all.fasta --partitions genes.nex -t species.nwk -m LG:VP --groups classes.csv",
    "contrast gene.fasta --site-classes structure.tsv --column rsa",
    "contrast genes/ -t species.nwk --clades hosts.tsv",
    "contrast genes/ --groups traits.tsv --covariate log_Ne",
  ],
  options: CONTRAST_OPTIONS,
  flags: {
    ...FITTING_FLAGS,
    ...SITE_FLAGS,
    branches: defineSwitch("Compare classes of branches: those marked #1, $1 or {name} in the tree"),
    groups: GROUPS,
    ...INPUT_FLAGS,
    ...OUTPUT_OPTIONS,
    dryRun: DRY_RUN,
  },
  async readOptions(args, reader) {
    const { siteClasses, dropExtra } = args;
    const modes = { "--site-classes": siteClasses, "--clades": args.clades, "--branches": args.branches };
    const [flag, otherFlag] = Object.entries(modes).flatMap(([name, value]) => (value ? name : []));
    if (otherFlag)
      throw new InputError("option", `${flag} and ${otherFlag} each say what to compare.`, "Give one.");
    if (args.covariate !== undefined && !args.groups) throwIgnoredOption("--covariate", "--groups");
    for (const key of ["column", "reference"] as const)
      if (args[key] !== undefined && !siteClasses) throwIgnoredOption(`--${key}`, "--site-classes");
    const clades =
      args.clades &&
      (await reader.readTable(
        args.clades,
        (rows, file) => readClades(rows, file, (warning) => reader.warn(warning, file)),
        NAME_SEPARATORS,
      ));
    const by = siteClasses ? "sites" : flag ? "branches" : undefined;
    return { by, ...(clades && { clades, dropExtra }), ...(await reader.readModelDefinitions()) } as const;
  },
  getImpliedOptions: (datasets, { clades, dropExtra }) =>
    clades ? { dropExtra } : { by: datasets.some(({ siteClasses }) => siteClasses) ? "sites" : undefined },
  plan: planContrast,
  tasks: { compareSitePartitions, compareBranchSets, fitProtein, fitWithFixedWeights, fitDivergenceModel },
  getReporter: ({ contrast }) => (contrast.by ? partitionReporter : contrastReporter),
  isMergeable: ({ contrast }) => contrast.by !== undefined,
  updateSummaries(result, isMerged) {
    if (!(isMerged && result.contrast.by)) return undefined;
    const contrast = poolPartitionContrasts(result.datasets, result.contrast);
    return { tests: contrast.tests, contrast };
  },
  questions: {
    proteins: {
      title: "Do the proteins differ?",
      help: "Compares several proteins' weights: one by one, in groups, or along a trait.",
      excludedOptions: [...SITE_KEYS, ...CLADE_KEYS, "focus"],
      needsSeveral: true,
    },
    sites: {
      title: "Do classes of sites differ?",
      help: "Such as buried and exposed ones, from a table with a row for each column.",
      primaryOptions: ["column"],
      excludedOptions: ["covariate", ...CLADE_KEYS],
      requiredRole: [
        "siteClasses",
        "Add a table of the classes of sites, or mark the alignment as having its own.",
      ],
    },
    clades: {
      title: "Do clades differ?",
      help: "From a table of taxon and group, or else the tree's #1 marks.",
      excludedOptions: ["covariate", ...SITE_KEYS],
    },
  },
});
