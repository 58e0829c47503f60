import { defineLibraryOption, defineString, type LibraryOptions, toRepeated } from "../../input/option.ts";
import { DEFINITION_OPTIONS } from "../../input/shared-options.ts";

export const INSPECT_OPTIONS = {
  models: toRepeated(
    defineString("Predict the peak memory of a fit of this model; may be repeated", {
      flag: "model",
      alias: "m",
    }),
  ),
  threads: {
    ...defineLibraryOption<number>("The number of threads in that fit"),
    default: "1, or in a batch the context's",
  },
  ...DEFINITION_OPTIONS,
};

export type InspectOptions = LibraryOptions<typeof INSPECT_OPTIONS>;
