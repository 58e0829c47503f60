import { defineChoice, defineString, type LibraryOptions, toList } from "../../input/option.ts";
import { DEFINITION_OPTIONS, FITTING_OPTIONS } from "../../input/shared-options.ts";
import { MODEL_SETS } from "../../records/fit.ts";

export const SELECT_OPTIONS = {
  sets: toList(
    defineChoice("Sets of models, with commas between", MODEL_SETS, { default: "the first three" }),
  ),
  matrices: {
    ...toList(
      defineString("The empirical candidates: paper, all, or names and PAML files such as LG,own.dat", {
        default: "paper",
      }),
    ),
    validate: (value: unknown) => value as "paper" | "all" | readonly string[],
  },
  base: defineString("The base matrix of eq4: best, all, a matrix's name or a PAML file", {
    default: "best",
  }),
  weights: defineString("The property weights to explore, such as VPG, and any of --property", {
    default: "VPCAGT",
  }),
  freq: defineChoice("Amino acid frequencies: estimated, counted or equal", ["FO", "F", "FQ"], {
    default: "FO",
  }),
  profiles: defineString(
    "A profile mixture in place of --freq: C10 to C60, C20Opt and the like, or a table's path; or site profiles, as in C20+F+PMSF or SSF{FILE}; not with the set amp",
  ),
  rates: defineString("Rates among sites, as in a model's name: G4, I+G4, R3, E and so on", {
    default: "G4",
  }),
  ...DEFINITION_OPTIONS,
  ...FITTING_OPTIONS,
};

export type SelectOptions = LibraryOptions<typeof SELECT_OPTIONS>;
