import { REMAINDER_NAME } from "../../../data/dataset.ts";
import { formatQuotedList } from "../../../data/text.ts";
import { BACKGROUND } from "../../../data/tree.ts";
import { formatOptionName, InputError } from "../../../input-error.ts";
import { type ClassOptions, MAX_PARTITION_COUNT } from "../options.ts";

/** Throws if `options` has a key that does not apply to its kind of contrast, or an invalid number of `quantiles`. */
export function validatePartitionOptions(options: Partial<ClassOptions>): void {
  const { by, quantiles, focus } = options;
  const requiredKinds = {
    focus: by ?? "sites or branches",
    clades: "branches",
    ignoreLength: "branches",
    quantiles: "sites",
  };
  for (const [key, kind] of Object.entries(requiredKinds))
    if (options[key as keyof ClassOptions] !== undefined && by !== kind)
      throw new InputError(
        "option",
        `${formatOptionName(key)} is for a contrast of ${kind}.`,
        "Leave it out.",
      );
  if (quantiles === undefined) return;
  const name = formatOptionName("quantiles");
  if (!(Number.isInteger(quantiles) && quantiles >= 2 && quantiles <= MAX_PARTITION_COUNT))
    throw new InputError(
      "option",
      `${name} is ${quantiles}.`,
      `Give an integer from 2 to ${MAX_PARTITION_COUNT}.`,
    );
  if (focus === undefined) return;
  const problem = `${formatOptionName("focus")} takes a named class, so it cannot be used with ${name}.`;
  throw new InputError("option", problem, "Leave one out.");
}

/** Returns the distinct `names` in natural order, background or remainder first, so that signs agree across genes. */
export function sortPartitionNames(names: Iterable<string>): string[] {
  const getKey = (name: string): string =>
    name === BACKGROUND || name === REMAINDER_NAME ? "" : name.replace(/\d+/g, (n) => n.padStart(12, "0"));
  return [...new Set(names)].sort((a, b) =>
    (getKey(a) === getKey(b) ? a < b : getKey(a) < getKey(b)) ? -1 : 1,
  );
}

/** Returns `labels` with every label except `focus` replaced by `remainder`. `file` is for error messages. */
export function applyFocus(
  labels: readonly string[],
  focus: string | undefined,
  remainder: string,
  file?: string,
): readonly string[] {
  if (focus === undefined) return labels;
  const names = sortPartitionNames(labels);
  const match = names.includes(focus)
    ? focus
    : names.find((name) => name.toLowerCase() === focus.toLowerCase());
  if (match === undefined) {
    const hint = `Give ${formatOptionName("focus")} one of ${formatQuotedList(names)}.`;
    throw new InputError("data", `No class is named ${formatQuotedList([focus])}.`, hint, { file });
  }
  const otherName = match === remainder ? `not ${remainder}` : remainder;
  return labels.map((label) => (label === match ? match : otherName));
}

/** Returns the sorted distinct `labels` of the sites or branches (`noun`). Throws unless 2 to MAX_PARTITION_COUNT exist. */
export function listPartitionNames(
  labels: readonly string[],
  noun: string,
  hint: string,
  file?: string,
): string[] {
  const names = sortPartitionNames(labels);
  if (names.length === 0) throw new InputError("data", `None of the ${noun} has a class.`, hint, { file });
  if (names.length === 1) {
    const problem = `All the ${noun} are in the class ${formatQuotedList(names)}; a contrast needs two classes.`;
    throw new InputError("data", problem, hint, { file });
  }
  if (names.length <= MAX_PARTITION_COUNT) return names;
  const problem = `The ${noun} are in ${names.length} classes, and the limit is ${MAX_PARTITION_COUNT}: ${formatQuotedList(names)}.`;
  const limitHint = `Merge some, or test one against the rest with ${formatOptionName("focus")}.`;
  throw new InputError("limit", problem, limitHint, { file });
}
