import { defineString, type LibraryOptions } from "../../input/option.ts";
import { DEFINITION_OPTIONS } from "../../input/shared-options.ts";

export const DEFAULT_TRAINING_MODEL = "GTR20+FO+G4";

export const TRAIN_OPTIONS = {
  model: defineString("GTR20, or weights as in LG:VPCAGT, with any profiles and rates", {
    alias: "m",
    default: DEFAULT_TRAINING_MODEL,
  }),
  ...DEFINITION_OPTIONS,
};

export type TrainOptions = LibraryOptions<typeof TRAIN_OPTIONS>;
