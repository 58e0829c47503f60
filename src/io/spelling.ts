import { formatQuotedList, quoteText } from "../data/text.ts";

/** Receives a warning about how an input was read. */
export type Notify = (warning: string) => void;

/**
 * Replaces each of `names` by the first one that differs from it only in letter case, spacing or a final full stop.
 * Warns through `notify` if any changed; `noun` says what the names denote.
 */
export function mergeSpellings(names: readonly string[], noun: string, notify?: Notify): string[] {
  const firstSpellings = new Map<string, string>();
  const replacements = new Set<string>();
  const mergedNames = names.map((name) => {
    const key = name.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").replace(/\.$/, "");
    const merged = name && firstSpellings.getOrInsert(key, name);
    if (merged !== name) replacements.add(`${quoteText(name)} as ${quoteText(merged)}`);
    return merged;
  });
  const hint = "To keep them apart, use names that differ by more than letter case, spacing or a full stop.";
  if (replacements.size > 0)
    notify?.(`Read the ${noun} ${formatQuotedList([...replacements], String)}. ${hint}`);
  return mergedNames;
}
