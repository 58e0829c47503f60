import { InputError } from "../input-error.ts";
import { formatCount, formatQuotedList } from "./text.ts";

/** Throws if `groups` has none of the dataset `names`; returns a warning if it lacks some. Messages call a group `noun`. */
export function checkGroupCoverage(
  names: readonly string[],
  groups: ReadonlyMap<string, unknown>,
  file?: string,
  noun = "group",
): string | undefined {
  const missingNames = names.filter((name) => !groups.has(name));
  if (missingNames.length === names.length) {
    const hint = `Put their names ${file ? "in the first column" : "as its keys"}: ${formatQuotedList(missingNames)}.`;
    throw new InputError("data", `The table of ${noun}s names none of the datasets.`, hint, { file });
  }
  if (missingNames.length === 0) return undefined;
  return `${formatCount(missingNames.length, "dataset has", "datasets have")} no ${noun}: ${formatQuotedList(missingNames)}.`;
}
