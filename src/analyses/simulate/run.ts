import type { Alignment } from "../../data/alignment.ts";
import { formatCount, formatInteger } from "../../data/text.ts";
import type { Tree } from "../../data/tree.ts";
import { simulateAlignment } from "../../inference/simulation.ts";
import { formatOptionName, InputError } from "../../input-error.ts";
import { MAX_TEXT_LENGTH } from "../../io/limits.ts";
import { parseModel } from "../../io/model/model-name.ts";
import { buildModel } from "../../models/model.ts";
import { toProfileTable } from "../../models/profiles.ts";
import type { ModelSpec } from "../../models/spec.ts";
import { getSpecifiedValues, validateBranchLengths } from "../../models/specified-values.ts";
import { createRandom, DEFAULT_SEED } from "../../numeric/random.ts";
import type { SimulateOptions } from "./options.ts";

/** Simulates independent sites along `tree` under `options.model`: coding DNA under M0, and otherwise protein. */
export function simulate(tree: Tree, options: SimulateOptions): Alignment {
  const { sites, seed = DEFAULT_SEED } = options;
  const model = buildModel(parseModel(options.model, options), options);
  if (!(Number.isInteger(sites) && sites >= 1))
    throw new InputError("option", `Cannot simulate ${sites} sites.`, "Give a whole number from 1.");
  // An alignment of more than MAX_TEXT_LENGTH characters could not be read back.
  const characterCount = tree.tips.length * sites * model.exchanges.alphabet[0].length;
  if (characterCount > MAX_TEXT_LENGTH) {
    const problem = `The alignment would have ${formatInteger(characterCount)} characters; the limit is ${formatInteger(MAX_TEXT_LENGTH)}.`;
    const hint = `Simulate fewer ${formatOptionName("sites")}, in several runs with different seeds.`;
    throw new InputError("limit", problem, hint);
  }
  const profiles = getSimulatedProfiles(model.spec, options);
  const values = getSpecifiedValues(model, options);
  validateBranchLengths({ name: "to simulate on", tree }, model, values);
  const scale = model.getLengthScale(values);
  const internalTree = { ...tree, lengths: tree.lengths.map((length) => length / scale) };
  const { mixture } = model.buildMixture(values);
  return simulateAlignment(internalTree, mixture, model.exchanges, sites, createRandom(seed), profiles);
}

/** Returns the table of site profiles of `spec`, if it has any. Throws unless it has a row for each of `options.sites`. */
function getSimulatedProfiles(
  { siteProfiles }: ModelSpec,
  { siteFrequencies = {}, model, sites }: SimulateOptions,
): Float64Array | undefined {
  if (!siteProfiles) return undefined;
  if (siteProfiles.mixture) {
    const hint = `Simulate under the mixture, or write profiles with fit and ${formatOptionName("perSite")}, and name them in +SSF{…}.`;
    throw new InputError(
      "model",
      `Model "${model}": +PMSF needs an alignment to compute its profiles from.`,
      hint,
    );
  }
  const { profiles } = siteFrequencies[siteProfiles.source];
  if (profiles.length === sites) return toProfileTable(profiles);
  const problem = `${formatOptionName("sites")} is ${sites}, but +SSF{${siteProfiles.source}} has ${formatCount(profiles.length, "profile")}.`;
  throw new InputError("option", problem, `Set it to ${profiles.length}.`);
}
