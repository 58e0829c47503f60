import { defineInteger, type LibraryOptions } from "../../input/option.ts";
import { DEFINITION_OPTIONS, FIXED_MODEL, SEED } from "../../input/shared-options.ts";
import { MAX_TEXT_LENGTH } from "../../io/limits.ts";

export const SIMULATE_OPTIONS = {
  model: FIXED_MODEL,
  sites: defineInteger("The number of amino acids, or codons, in each sequence", [1, MAX_TEXT_LENGTH]),
  seed: SEED,
  ...DEFINITION_OPTIONS,
};

export type SimulateOptions = LibraryOptions<typeof SIMULATE_OPTIONS> & { model: string; sites: number };
