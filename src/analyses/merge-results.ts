/** Reads, validates and merges saved results. */
import { join } from "node:path";
import { JSONParser } from "@streamparser/json";
import { files } from "#files";
import { quoteText } from "../data/text.ts";
import { isDirectory } from "../input/file-names.ts";
import { createTextDecoder, getFileLabel, type InputFiles } from "../input/input-files.ts";
import { InputError } from "../input-error.ts";
import {
  type DatasetEntry,
  FORMAT_VERSION,
  type ResultMetadata,
  type StoredResult,
} from "../records/result.ts";
import type { BatchSetup, Stored } from "../runtime/batch.ts";
import { migrateDataset, migrateMetadata } from "./migration.ts";
import { getAnalysis } from "./registry.ts";
import { addMissingClaims, addSummaries } from "./saved-result.ts";
import { METADATA_KEYS, validateDataset, validateMetadata } from "./validation.ts";

type StoreOutput = BatchSetup["storeOutput"];

interface OpenedResult {
  file: string;
  metadata: ResultMetadata;
  names: string[];
  datasets: Stored<DatasetEntry>[];
}

/**
 * Reads the result at `path`. It streams the datasets to `storeOutput`, because a proteome's result exceeds
 * the maximum string length.
 */
async function readResult(path: string, storeOutput: StoreOutput, inputs: InputFiles): Promise<OpenedResult> {
  const file = getFileLabel(path);
  const rawMetadata: Record<string, unknown> = {};
  const rawDatasets: Stored<unknown>[] = [];
  const hash = files.createHash();
  const decode = createTextDecoder(file);
  const paths = ["$.datasets.*", ...METADATA_KEYS.map((key) => `$.${key}`)];
  const parser = new JSONParser({ paths, keepStack: false, separator: "" });
  parser.onValue = ({ key, value, stack }) => {
    if (stack.length === 1) rawMetadata[String(key)] = value;
    else rawDatasets.push(storeOutput(JSON.stringify(value)));
  };
  try {
    for await (const chunk of files.readChunks(path)) {
      hash.update(chunk);
      parser.write(decode(chunk, { stream: true }));
    }
    parser.write(decode());
    parser.end();
  } catch (error) {
    // Only the JSON parser's errors lack a `code` property.
    if ("code" in Object(error)) throw error;
    const hint = "Give a result.json as aminofit wrote it; run its command again to rewrite it.";
    throw new InputError("result", "This is not JSON, or it is truncated.", hint, { file });
  }
  inputs.addFileHashes([{ file, sha256: hash.digest() }]);

  const metadata = validateMetadata(rawMetadata, file);
  const names: string[] = [];
  const datasets = rawDatasets.map((load, index) => {
    const entry = validateDataset(load(), index, metadata, file);
    names.push(entry.name);
    if (metadata.formatVersion === FORMAT_VERSION) return load as Stored<DatasetEntry>;
    // The migrated dataset is stored, so that it is not migrated at each load.
    return storeOutput<DatasetEntry>(
      JSON.stringify(addMissingClaims(migrateDataset(entry, metadata, file), metadata)),
    );
  });
  return { file, metadata: migrateMetadata(metadata, datasets), names, datasets };
}

function getRunSettings({
  command,
  provenance: { version, seed, options },
}: ResultMetadata): Record<string, unknown> {
  return { command, version, seed, ...options };
}

/** Throws unless the two results have the same command, version, seed and options, and the command is mergeable. */
function assertMergeable(firstResult: OpenedResult, { metadata, file }: OpenedResult): void {
  const { command } = metadata;
  if (command === firstResult.metadata.command && !getAnalysis(command).isMergeable?.(metadata)) {
    const problem = `Results of ${quoteText(command)} describe all their inputs together, so they cannot be merged.`;
    const hint = "Report on each by itself, or run the command once on all the inputs.";
    throw new InputError("result", problem, hint, { file });
  }
  const [expected, actual] = [firstResult.metadata, metadata].map(getRunSettings);
  const differingKey = Object.keys({ ...expected, ...actual }).find(
    (key) => JSON.stringify(expected[key]) !== JSON.stringify(actual[key]),
  );
  if (!differingKey) return;
  const problem = `It differs from ${firstResult.file} in ${quoteText(differingKey)}.`;
  const hint = "Merge only results of the same command, options and version.";
  throw new InputError("result", problem, hint, { file });
}

/** Validates the results at `paths`, and concatenates their datasets. A directory path resolves to its `result.json`. */
export async function mergeResults(
  paths: readonly string[],
  storeOutput: StoreOutput,
  inputs: InputFiles,
): Promise<{ result: StoredResult; names: string[] }> {
  const results: OpenedResult[] = [];
  const fileByName = new Map<string, string>();
  for (const path of paths) {
    const resultPath = isDirectory(path) ? join(path, "result.json") : path;
    const result = await readResult(resultPath, storeOutput, inputs);
    const { file } = result;
    if (results.length > 0) assertMergeable(results[0], result);
    for (const name of result.names) {
      if (fileByName.has(name)) {
        const problem = `The dataset ${quoteText(name)} is also in ${fileByName.get(name)}.`;
        throw new InputError("result", problem, "Give each dataset once.", { file });
      }
      fileByName.set(name, file);
    }
    results.push(result);
  }
  const provenances = results.map(({ metadata }) => metadata.provenance);
  const distinctInputs = new Map(
    provenances.flatMap(({ inputs }) => inputs.map((input) => [input.sha256 + input.file, input])),
  );
  const seconds = provenances.reduce((sum, { seconds = 0 }) => sum + seconds, 0);
  const provenance = { ...provenances[0], inputs: [...distinctInputs.values()], seconds };
  const datasets = results.flatMap((result) => result.datasets);
  const { formatVersion, command, provenance: _first, ...rest } = results[0].metadata;
  const result = { formatVersion, command, provenance, datasets, ...rest };
  return { result: addSummaries(result, results.length > 1), names: [...fileByName.keys()] };
}
