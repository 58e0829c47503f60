/** Updates a saved result of any release: migrates its format, and computes the summaries that it lacks. */
import { addClaims } from "../inference/claims.ts";
import { type DatasetEntry, FORMAT_VERSION, type StoredResult, toStoredResult } from "../records/result.ts";
import { VERSION } from "../runtime/result-assembly.ts";
import { migrateResult, type SavedMetadata, type SavedResult } from "./migration.ts";
import { getAnalysis } from "./registry.ts";

/** Returns the migrated dataset `entry`, with `claims` (significant weights) added if `formatVersion` lacked them. */
export function addMissingClaims(
  entry: DatasetEntry,
  { formatVersion, command, provenance }: SavedMetadata,
): DatasetEntry {
  if (formatVersion === FORMAT_VERSION || "error" in entry) return entry;
  return command === "fit" || command === "select" ? addClaims(command, entry, provenance.options) : entry;
}

/**
 * Returns `result` with its summaries over datasets, computed if they are missing or if `isMerged` is true.
 * The provenance gets `summaryVersion` if a different version of aminofit fitted the models.
 */
export function addSummaries(result: StoredResult, isMerged = false): StoredResult {
  const { version, summaryVersion: _previous, ...rest } = result.provenance;
  const provenance = { version, ...(version !== VERSION && { summaryVersion: VERSION }), ...rest };
  return { ...result, provenance, ...getAnalysis(result.command).updateSummaries?.(result, isMerged) };
}

/** Returns the in-memory result `saved` in the current format, with its summaries over datasets. */
export function openResult(saved: SavedResult): StoredResult {
  const result = migrateResult(saved);
  const datasets = result.datasets.map((entry) => addMissingClaims(entry, saved));
  return addSummaries(toStoredResult({ ...result, datasets }));
}
