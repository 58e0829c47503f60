import { isProperty, type NamedProperty } from "../../data/amino-acids.ts";
import { formatInteger } from "../../data/text.ts";
import { DEFAULT_MODEL } from "../../inference/dataset-settings.ts";
import { defineString, type LibraryOptions } from "../../input/option.ts";
import { DEFINITION_OPTIONS } from "../../input/shared-options.ts";
import { InputError } from "../../input-error.ts";

export const MAX_CANDIDATE_COUNT = 5000;

function validateCandidates(candidates: unknown): readonly NamedProperty[] {
  const isValid = (item?: NamedProperty): boolean =>
    typeof item?.name === "string" && isProperty(item.values);
  if (!(Array.isArray(candidates) && candidates.every(isValid))) {
    const hint = "Give each a name and 20 numbers that are not all equal.";
    throw new InputError("option", "The candidates are not a list of properties.", hint);
  }
  if (candidates.length <= MAX_CANDIDATE_COUNT) return candidates;
  const problem = `There are ${formatInteger(candidates.length)} candidates; the limit is ${formatInteger(MAX_CANDIDATE_COUNT)}.`;
  throw new InputError("limit", problem, "Divide them among several runs.");
}

export const DIAGNOSE_OPTIONS = {
  model: defineString("The model to diagnose", { alias: "m", default: DEFAULT_MODEL }),
  candidates: {
    ...defineString("Properties to try: an AAindex1 file, or a table with a column for each", {
      default: "a built-in few",
    }),
    validate: validateCandidates,
  },
  ...DEFINITION_OPTIONS,
};

export type DiagnoseOptions = LibraryOptions<typeof DIAGNOSE_OPTIONS>;

/** The options of a task on one gene. */
export type GeneOptions = Omit<DiagnoseOptions, "candidates">;
