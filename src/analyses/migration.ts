/**
 * Migrates a saved result to the current format, without changing any number. Format 1 stored some data only
 * in names, notices, Newick and options, which only this module parses. Format 2 omitted the standard genetic
 * code. Both formats lack `claims` and pooled estimates, which `saved-result.ts` computes.
 */

import { quoteText } from "../data/text.ts";
import { InputError } from "../input-error.ts";
import { parseModel } from "../io/model/model-name.ts";
import { readTrees } from "../io/read.ts";
import type { ModelSpec } from "../models/spec.ts";
import { sum } from "../numeric/vectors.ts";
import { createTreeRecord, type DatasetRecord, rankFits, type TreeRecord } from "../records/dataset.ts";
import type { FitRecord } from "../records/fit.ts";
import {
  type DatasetEntry,
  FORMAT_VERSION,
  type ResultMetadata,
  type RunOptions,
} from "../records/result.ts";
import type { ProcessRecord } from "./amp/result.ts";
import { rankModels } from "./compare/model-ranking.ts";
import type { TopologyTest, UnrankedTest } from "./compare/result.ts";
import type { Result } from "./registry.ts";

export type Format1Fit = Omit<FitRecord, "spec" | "treeLength">;
export type Format1Dataset = Omit<DatasetRecord, "fits"> & { fits: Format1Fit[] };
export type Format1Process = Omit<ProcessRecord, "states">;

/** The result type `Current` as format 1 stored it. */
export type InFormat1<Current> = {
  [Key in keyof Current]: Key extends "formatVersion"
    ? 1
    : Key extends "datasets"
      ? DatasetEntry<Format1Dataset>[]
      : Key extends "processes"
        ? Format1Process[]
        : Current[Key] extends never[]
          ? Current[Key]
          : Current[Key] extends TopologyTest[]
            ? UnrankedTest[]
            : Current[Key];
};

export type InFormat2<Current> = { [Key in keyof Current]: Key extends "formatVersion" ? 2 : Current[Key] };

/** A saved result in any format version. */
export type SavedResult = Result | InFormat2<Result> | InFormat1<Result>;
export type SavedMetadata =
  ResultMetadata<Result> | InFormat2<ResultMetadata<Result>> | InFormat1<ResultMetadata<Result>>;
export type SavedEntry = DatasetEntry | Format1Dataset;

/** The number of matrices in each preset of `select`, in the releases that wrote format 1. */
const PRESET_MATRIX_COUNTS: Readonly<Record<string, number>> = { paper: 18, all: 28 };

function parseSavedModel({ model, base }: Format1Fit, options: RunOptions): ModelSpec {
  if (!Object.hasOwn(options.customMatrices ?? {}, base)) return parseModel(model, options);
  // A custom matrix's name may now collide with a built-in base's, so the modifiers are parsed with LG as the
  // base.
  return { ...parseModel(`LG${model.slice(base.length)}`, options), base };
}

const parseSavedTree = ({ model, tree }: Format1Fit): TreeRecord =>
  createTreeRecord(model, readTrees(tree)[0]);

function migrateFormat1Fit(fit: Format1Fit, options: RunOptions): FitRecord {
  const { code = 1 } = options;
  return { ...fit, spec: parseSavedModel(fit, options), treeLength: sum(parseSavedTree(fit).lengths), code };
}

function addStandardCode(dataset: DatasetRecord): DatasetRecord {
  const addToFits = (fits: FitRecord[]): FitRecord[] => fits.map((fit) => ({ ...fit, code: fit.code ?? 1 }));
  const { fits, withoutProfiles } = dataset;
  return {
    ...dataset,
    ...(withoutProfiles && {
      withoutProfiles: { ...withoutProfiles, winners: addToFits(withoutProfiles.winners) },
    }),
    fits: addToFits(fits),
  };
}

/** Returns the number of candidate base matrices for eq4, or undefined if the options of `select` named the bases. */
function countBaseCandidates({ best }: Format1Dataset, options: RunOptions): number | undefined {
  const { base = "best", matrices = "paper" } = options;
  if (!best?.eq4 || typeof base !== "string" || base.toLowerCase() !== "best") return undefined;
  if (typeof matrices === "string") return PRESET_MATRIX_COUNTS[matrices.toLowerCase()];
  return Array.isArray(matrices)
    ? new Set(matrices.map((name) => parseModel(String(name), options).base)).size
    : undefined;
}

function migrateFormat1Dataset(
  dataset: Format1Dataset,
  { command, provenance: { options } }: SavedMetadata,
): DatasetRecord {
  const unidentifiable = dataset.notices.find((notice) =>
    notice.endsWith("the weights are not identifiable."),
  );
  const candidateCount = command === "select" ? countBaseCandidates(dataset, options) : undefined;
  const bestFit = rankFits(dataset, dataset.fits).at(0);
  return {
    ...dataset,
    ...(unidentifiable && { unidentifiable }),
    ...(candidateCount && { baseChosenFrom: candidateCount }),
    ...(bestFit && { leadingTree: parseSavedTree(bestFit) }),
    fits: dataset.fits.map((fit) => migrateFormat1Fit(fit, options)),
  };
}

/** Returns `entry`, a dataset of the saved result that has `metadata`, in the current format. Errors name `file`. */
export function migrateDataset(entry: SavedEntry, metadata: SavedMetadata, file?: string): DatasetEntry {
  if (metadata.formatVersion === FORMAT_VERSION || "error" in entry) return entry as DatasetEntry;
  if (metadata.formatVersion === 2) return addStandardCode(entry as DatasetRecord);
  try {
    return migrateFormat1Dataset(entry, metadata);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const problem = `The dataset ${quoteText(entry.name)} has a model or a tree that cannot be read.`;
    throw new InputError("result", problem, "Give a result.json as aminofit wrote it.", { file });
  }
}

/** Returns `metadata` in the current format. `datasets` are the already migrated datasets of its result. */
export function migrateMetadata(
  metadata: SavedMetadata,
  datasets: readonly (() => DatasetEntry)[],
): ResultMetadata<Result> {
  if (metadata.formatVersion === FORMAT_VERSION) return metadata;
  if (metadata.formatVersion === 2) return { ...metadata, formatVersion: FORMAT_VERSION };
  if (metadata.command === "compare")
    return { ...metadata, formatVersion: FORMAT_VERSION, tests: rankModels(metadata.tests, datasets) };
  if (!("processes" in metadata)) return { ...metadata, formatVersion: FORMAT_VERSION };
  const processes = metadata.processes.map(
    (process): ProcessRecord => ({
      ...process,
      states: process.kappa === undefined ? "amino acid" : "codon",
    }),
  );
  return { ...metadata, formatVersion: FORMAT_VERSION, processes };
}

/** Returns the in-memory result `saved` in the current format. */
export function migrateResult(saved: SavedResult): Result {
  const datasets = saved.datasets.map((entry) => migrateDataset(entry, saved));
  const loaders = datasets.map((entry) => () => entry);
  return { ...migrateMetadata(saved, loaders), datasets } as Result;
}
