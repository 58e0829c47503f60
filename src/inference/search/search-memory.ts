/** The memory limits of the tree search. They depend on the taxon count, and not on the site count. */
import type { Patterns } from "../../data/patterns.ts";
import { getTermBytes, type SearchModel } from "../../engine/search-model.ts";
import type { Model } from "../../models/model.ts";
import { clamp } from "../../numeric/vectors.ts";

export const MAX_SEARCH_TAXA = 10_000;
/** A kernel may use the larger of MIN_KERNEL_BYTES, and KERNEL_BYTES_PER_TAXON for each taxon. */
const MIN_KERNEL_BYTES = 2e8;
const KERNEL_BYTES_PER_TAXON = 1.5e5;
/** With fewer CLVs than this, or than one for each taxon, recomputation would dominate the run time. */
const MIN_CACHE_CAPACITY = 32;
/** Bytes per taxon and site pattern, for the symbol and the parsimony state sets. */
const BYTES_PER_CHARACTER = 16;

export const getMaxKernelBytes = (taxonCount: number): number =>
  Math.max(MIN_KERNEL_BYTES, KERNEL_BYTES_PER_TAXON * taxonCount);

const getMinCapacity = (taxonCount: number): number => Math.max(MIN_CACHE_CAPACITY, taxonCount);

/** Returns the least memory that a kernel needs for `patternCount` patterns, whose terms take `clvBytes` in one CLV. */
export function getMinKernelBytes(taxonCount: number, patternCount: number, clvBytes: number): number {
  return getMinCapacity(taxonCount) * clvBytes + BYTES_PER_CHARACTER * taxonCount * patternCount;
}

/** Returns the number of CLVs that a search under `model` caches. */
export function getCacheCapacity({ patterns: { rows }, mixture, terms, precision }: SearchModel): number {
  const clvBytes =
    terms.rowTerms.length * getTermBytes(mixture.eigenSystems[0].frequencies.length, precision);
  // A tree has two branches for each taxon, and a CLV for each direction of a branch.
  const maxCapacity = 4 * rows.length + MIN_CACHE_CAPACITY;
  return clamp(
    Math.floor(getMaxKernelBytes(rows.length) / clvBytes),
    getMinCapacity(rows.length),
    maxCapacity,
  );
}

/** Returns an upper bound on the bytes of a thread's kernels, in both precisions, in a search of `patterns` under `model`. */
export function estimateSearchBytes(model: Model, { rows, patternWeights }: Patterns): number {
  const termCount = patternWeights.length * model.componentCount;
  const bytes = 4 * rows.length * termCount * getTermBytes(model.observedStateOf.length, "single");
  return 2 * Math.min(bytes, getMaxKernelBytes(rows.length));
}
