/** Validates saved results against the JSON Schemas that the build generates from the result types. */

import { z } from "zod";
import { InputError, selectByFrontEnd } from "../input-error.ts";
import type { TreeRecord } from "../records/dataset.ts";
import type { SitesRecord } from "../records/fit.ts";
import { FORMAT_VERSION } from "../records/result.ts";
import { RECORD_SCHEMAS } from "../records/schemas.generated.ts";
import type { ContrastDataset, PartitionContrast } from "./contrast/result.ts";
import type { SavedEntry, SavedMetadata, SavedResult } from "./migration.ts";

type JsonSchema = z.core.JSONSchema.JSONSchema;
type KeyPath = PropertyKey[];

/** The required keys that format 1 lacked, by type name. */
const KEYS_ADDED_IN_FORMAT_2: Record<string, string[]> = {
  FitRecord: ["spec", "treeLength"],
  ProcessRecord: ["states"],
  TopologyTest: ["deltaCriterion", "fitsBest"],
};

const getProperty = (schema: JsonSchema, key: string): JsonSchema =>
  (schema.properties?.[key] ?? {}) as JsonSchema;

/** The JSON Schemas of the result types, by command. `contrast` has two. */
const RESULT_SCHEMAS = Map.groupBy(
  Object.values(RECORD_SCHEMAS).filter((schema) => getProperty(schema, "command").const),
  (schema) => String(getProperty(schema, "command").const),
);

/** The top-level keys of any result, other than `datasets`. */
export const METADATA_KEYS: readonly string[] = [
  ...new Set([...RESULT_SCHEMAS.values()].flat().flatMap(({ properties = {} }) => Object.keys(properties))),
].filter((key) => key !== "datasets");

const ENVELOPE = z.object({
  formatVersion: z.literal([1, 2, FORMAT_VERSION]),
  command: z.enum([...RESULT_SCHEMAS.keys()]),
});

function omitKeys(schema: JsonSchema, keys: readonly string[]): JsonSchema {
  const properties = Object.entries(schema.properties ?? {}).filter(([key]) => !keys.includes(key));
  const required = schema.required?.filter((key) => !keys.includes(key));
  return { ...schema, properties: Object.fromEntries(properties), required };
}

type Envelope = z.infer<typeof ENVELOPE>;
type Validators = Record<"metadata" | "dataset", z.ZodType>;

function compileValidators({ command, formatVersion }: Envelope): Validators {
  const definitions = { ...RECORD_SCHEMAS };
  for (const [name, keys] of formatVersion === 1 ? Object.entries(KEYS_ADDED_IN_FORMAT_2) : [])
    definitions[name] = omitKeys(definitions[name], keys);
  const compileUnion = (select: (result: JsonSchema) => JsonSchema): z.ZodType =>
    z.fromJSONSchema(
      { anyOf: RESULT_SCHEMAS.get(command)?.map(select), definitions },
      { defaultTarget: "draft-7" },
    );
  return {
    metadata: compileUnion((result) => omitKeys(result, ["formatVersion", "datasets"])),
    dataset: compileUnion((result) => getProperty(result, "datasets").items as JsonSchema),
  };
}

const validatorCache: Record<string, Validators> = {};

function getValidators(envelope: Envelope): Validators {
  return (validatorCache[`${envelope.command} ${envelope.formatVersion}`] ??= compileValidators(envelope));
}

function throwInvalidResult(path: KeyPath, reason: string, file?: string): never {
  const location = z.core.toDotPath(path);
  const hint = selectByFrontEnd({
    command: "Give a result.json as aminofit wrote it.",
    library: "Give what an analysis resolved to, or a parsed result.json.",
  });
  const problem = `Not a valid result${location && ` at ${location}`}: ${reason}.`;
  throw new InputError("result", problem, hint, { file });
}

/** Replaces each failed union in `issues` by the issues of one member: that with the deepest path, then fewest issues. */
function flattenIssues(issues: readonly z.core.$ZodIssue[]): { path: KeyPath; message: string }[] {
  return issues.flatMap((issue) => {
    if (issue.code !== "invalid_union" || issue.errors.length === 0) return issue;
    const [closest] = issue.errors
      .map(flattenIssues)
      .toSorted((a, b) => b[0].path.length - a[0].path.length || a.length - b.length);
    return closest.map(({ path, message }) => ({ path: [...issue.path, ...path], message }));
  });
}

/** Returns `value` uncopied, which preserves its key order, or throws if it does not match `schema`. */
function validateValue<Value>(schema: z.ZodType<Value>, value: unknown, path: KeyPath, file?: string): Value {
  const [issue] = flattenIssues(schema.safeParse(value).error?.issues ?? []);
  return issue ? throwInvalidResult([...path, ...issue.path], issue.message, file) : (value as Value);
}

const isValidTree = ({ tips, parent, lengths }: TreeRecord): boolean =>
  lengths.length === parent.length &&
  tips.length <= parent.length + 1 &&
  parent.every((parentNode, node) => node < parentNode && parentNode <= parent.length);

function hasEqualLengths(sites: SitesRecord): boolean {
  const { column, lnL, rate, probability, weights = {}, frequencies = {}, influence } = sites;
  return [[lnL, rate, sites.class, probability], ...[weights, frequencies, influence].map(Object.values)]
    .flat()
    .every(({ length }) => length === column.length);
}

/** Checks the constraints on `record` that JSON Schema cannot express. `record` is at `path`, and matches its schema. */
function validateInvariants(record: Partial<ContrastDataset>, path: KeyPath, file?: string): void {
  const { leadingTree, fits = [], contrast } = record;
  const reject = (keys: KeyPath, reason: string): never =>
    throwInvalidResult([...path, ...keys], reason, file);
  const treeReason = "The branches do not make a tree";
  if (leadingTree && !isValidTree(leadingTree)) reject(["leadingTree"], treeReason);
  if (contrast?.tree && !isValidTree(contrast.tree)) reject(["contrast", "tree"], treeReason);
  if (contrast?.genes && (contrast.classes.length < 2 || contrast.differences.length === 0))
    reject(["contrast"], "There are no classes to compare");
  for (const [index, { perSite }] of fits.entries())
    if (perSite && !hasEqualLengths(perSite))
      reject(["fits", index, "perSite"], "The lists do not all have an entry for each column");
}

/** Validates every key of the saved result `value` except `datasets`, which may not fit in memory. Errors name `file`. */
export function validateMetadata(value: Record<string, unknown>, file?: string): SavedMetadata {
  const version = value.formatVersion;
  if (typeof version === "number" && version > FORMAT_VERSION) {
    const problem = `This result has format version ${version}, which is newer than the ${FORMAT_VERSION} that this aminofit reads.`;
    throw new InputError("result", problem, "Update aminofit.", { file });
  }
  validateValue(getValidators(validateValue(ENVELOPE, value, [], file)).metadata, value, [], file);
  if (value.command === "contrast")
    validateInvariants({ contrast: value.contrast as PartitionContrast }, [], file);
  return value as SavedMetadata;
}

/** Validates and returns `value`, the dataset at `index` of the saved result that has `metadata`. Errors name `file`. */
export function validateDataset(
  value: unknown,
  index: number,
  metadata: SavedMetadata,
  file?: string,
): SavedEntry {
  const path = ["datasets", index];
  const entry = validateValue(getValidators(metadata).dataset, value, path, file) as SavedEntry;
  if ("error" in entry) return entry;
  const record = metadata.command === "contrast" ? entry : { ...entry, contrast: undefined };
  validateInvariants(record as ContrastDataset, path, file);
  return entry;
}

/** Validates and returns `value`, a saved result of any format that is entirely in memory. */
export function validateResult(value: unknown): SavedResult {
  const saved = validateValue(z.looseObject({}), value, []);
  // Format 1 omitted `profiles` and `trees` if they were empty.
  const emptyLists = { compare: { profiles: [] }, inspect: { trees: [] } }[String(saved.command)];
  const metadata = validateMetadata({ ...(saved.formatVersion === 1 && emptyLists), ...saved });
  const datasets = validateValue(z.array(z.unknown()), saved.datasets, ["datasets"]);
  return {
    ...metadata,
    datasets: datasets.map((entry, index) => validateDataset(entry, index, metadata)),
  } as SavedResult;
}
