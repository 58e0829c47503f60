/** Validation of user-specified parameter values, for the analyses that do not estimate parameters. */

import { quoteText } from "../data/text.ts";
import type { NamedTree } from "../data/tree.ts";
import { InputError, selectByFrontEnd } from "../input-error.ts";
import { sum } from "../numeric/vectors.ts";
import { findEmpiricalMatrix } from "./exchangeabilities.ts";
import { getInitialValues, type Model } from "./model.ts";
import { type BlockValues, isScalar, LENGTH_BOUNDS, type ParameterBlock } from "./parameters.ts";
import { getProfileSet } from "./profiles.ts";
import type { ReportedValue } from "./reported-values.ts";
import { formatModelName, hasFreeExchangeabilities, type ModelDefinitions, type ModelSpec } from "./spec.ts";
import { toPositiveProportions } from "./transforms.ts";

/**
 * Returns the values that the name of `model` specifies. Throws if one of the `needed` blocks has no value,
 * or if frequencies must be counted and `hasData` is false.
 */
export function getSpecifiedValues(
  model: Model,
  definitions: ModelDefinitions,
  { hasData = false, needed = model.blocks }: { hasData?: boolean; needed?: readonly ParameterBlock[] } = {},
): BlockValues {
  const { spec } = model;
  const hasFrequencies = ["own", "FQ", ...(hasData ? ["F", "F3X4"] : [])].includes(spec.frequencies);
  const freeBlocks = needed.filter(
    ({ id, transform }) => transform && id !== "frequencies" && !(id in spec.fixed),
  );
  if (freeBlocks.length === 0 && hasFrequencies) return getInitialValues(model);

  const name = formatModelName(spec);
  if (hasFreeExchangeabilities(spec)) {
    const hint = selectByFrontEnd({
      command: "Fit it with --out, and name the file in matrices/ instead.",
      library: "Fit it, and put its fittedMatrix in `customMatrices`.",
    });
    throw new InputError("model", `Model "${name}" has no values for its exchangeabilities.`, hint);
  }
  const missing = freeBlocks.map(({ id }) =>
    spec.profiles && id === "shares" ? "the profiles' mixture weights" : id,
  );
  if (!hasFrequencies) missing.push(`the frequencies (+${spec.frequencies})`);
  const fallback = findEmpiricalMatrix(spec.base, definitions) ? "own" : hasData ? "F" : "FQ";
  const frequencies = spec.profiles ? "own" : hasFrequencies ? spec.frequencies : fallback;
  const example = formatExampleName({ ...spec, frequencies }, freeBlocks);
  const hintStart =
    spec.profiles && !getProfileSet(spec.profiles, definitions).shares
      ? `${selectByFrontEnd({ command: 'Add a "weight" column to the table', library: "Give the profiles `shares`" })}, and leave`
      : "Leave";
  const hint = `${hintStart} nothing to estimate, as in '${example}', or use fit.`;
  throw new InputError("model", `Model "${name}" has no value for ${missing.join(", ")}.`, hint);
}

/** Returns the name of `spec` with example values for `freeBlocks`, and with fixed mixture weights for any profiles. */
function formatExampleName(spec: ModelSpec, freeBlocks: readonly ParameterBlock[]): string {
  const [fixed, fixedLists] = [{ ...spec.fixed }, { ...spec.fixedLists }];
  for (const block of freeBlocks) {
    if (isScalar(block)) fixed[block.id] = block.example ?? block.start[0];
    else fixedLists[block.id] ??= Array.from(block.start, (value) => Number(value.toPrecision(2)));
  }
  const profiles = spec.profiles && { ...spec.profiles, estimatesShares: false };
  return formatModelName({ ...spec, profiles, fixed, fixedLists });
}

/** Validates `input` as the values of `block`, and returns them as an array. A simplex is normalised. */
export function parseBlockValues(block: ParameterBlock, input: ReportedValue): Float64Array {
  const { id, labels, start, transform } = block;
  const [lower, upper] = isScalar(block) ? block.bounds : [0, Number.MAX_VALUE];
  let items: unknown[] = input instanceof Object ? Object.values(input) : [input];
  if (labels && input instanceof Object && !(Symbol.iterator in input))
    items = labels.map((label) => Reflect.get(input, label));
  const values = Float64Array.from(items, (item) => (typeof item === "number" ? item : Number.NaN));
  const isValid = values.length === start.length && values.every((value) => value >= lower && value <= upper);
  if (isValid && !transform?.isSimplex) return values;
  if (isValid && sum(values) > 0) return toPositiveProportions(values);
  const expected = isScalar(block)
    ? `a number from ${lower} to ${upper}`
    : `${start.length} numbers, none negative${transform?.isSimplex ? " and not all zero" : ""}`;
  throw new InputError("option", `${id} cannot be ${quoteText(values.join(", "))}.`, `Give ${expected}.`);
}

/** Throws unless every branch of `tree` has a length within the bounds of `model` at `values`, in the reported unit. */
export function validateBranchLengths({ name, tree }: NamedTree, model: Model, values: BlockValues): void {
  const maxLength = Math.ceil(LENGTH_BOUNDS[1] * model.getLengthScale(values));
  const invalid = tree.lengths.filter((length) => !(length >= 0 && length <= maxLength));
  if (invalid.length === 0) return;
  const detail = Number.isNaN(invalid[0])
    ? "no length"
    : `a length outside 0 to ${maxLength}, such as ${invalid[0]}`;
  const problem = `In tree ${name}, ${invalid.length} of ${tree.lengths.length} branches have ${detail}.`;
  const hint = "Give every branch a length in substitutions per site, or estimate them with fit.";
  throw new InputError("tree", problem, hint);
}
