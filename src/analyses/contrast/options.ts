import { DEFAULT_MODEL } from "../../inference/dataset-settings.ts";
import {
  defineChoice,
  defineInteger,
  defineString,
  defineSwitch,
  type LibraryOptions,
} from "../../input/option.ts";
import { DEFINITION_OPTIONS, FITTING_OPTIONS } from "../../input/shared-options.ts";
import { InputError } from "../../input-error.ts";
import type { CladeRow } from "../../io/table/group-table.ts";

/** The maximum number of site partitions or branch sets. Each adds property weights and, for sites, frequencies. */
export const MAX_PARTITION_COUNT = 10;

/** The clade name (`group`) of each taxon, as a map or as table rows. */
export type Clades = ReadonlyMap<string, string> | readonly CladeRow[];

function validateClades(clades: unknown): Clades {
  const rows = clades instanceof Map ? Array.from(clades, ([taxon, group]) => ({ taxon, group })) : clades;
  const isValid = (row?: CladeRow): boolean =>
    typeof row?.taxon === "string" && typeof row.group === "string";
  if (Array.isArray(rows) && rows.every(isValid)) return rows;
  const hint = "Write new Map([[taxon, group], …]).";
  throw new InputError("option", "The option clades takes a Map of names.", hint);
}

export const CONTRAST_OPTIONS = {
  model: defineString("The model whose free weights are compared", { alias: "m", default: DEFAULT_MODEL }),
  by: {
    ...defineChoice("Compare each dataset's siteClasses, or its branches by clades or by the tree's marks", [
      "sites",
      "branches",
    ]),
    parse: undefined,
  },
  quantiles: defineInteger(
    "The number of classes that a numeric column is cut into",
    [2, MAX_PARTITION_COUNT],
    { default: "3" },
  ),
  clades: {
    ...defineString("Compare classes of branches: a CSV or TSV table of taxon and group"),
    validate: validateClades,
  },
  ignoreLength: defineSwitch("In the test of branches, do not let the weights depend on branch length"),
  focus: defineString("Test this class of sites or branches against all the others"),
  covariate: defineString("Regress the proteins' weights on this numeric column of the --groups table"),
  ...DEFINITION_OPTIONS,
  ...FITTING_OPTIONS,
};

export type ContrastOptions = LibraryOptions<typeof CONTRAST_OPTIONS>;

/** The validated options of a contrast of site partitions or branch sets. */
export type ClassOptions = Omit<ContrastOptions, "clades"> & {
  by: "sites" | "branches";
  clades?: readonly CladeRow[];
};
