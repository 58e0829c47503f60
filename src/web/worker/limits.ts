/** Input and memory limits. The page keeps every result in memory, and a browser kills a tab that uses too much. */
import { formatCount, formatInteger, formatMegabytes } from "../../data/text.ts";
import type { MemoryEstimate } from "../../inference/memory-estimate.ts";
import { InputError } from "../../input-error.ts";
import { sum } from "../../numeric/vectors.ts";
import type { DatasetSource } from "../../runtime/task-runner.ts";

const MAX_TEXT_BYTES = 100e6;
const MAX_DATASETS = 1000;
/** The memory limit: half of the device's memory, up to 4 GB. Only Chromium reports `deviceMemory`. */
const MAX_MEMORY_BYTES = 0.5e9 * Math.min(8, (navigator as { deviceMemory?: number }).deviceMemory ?? 4);

function throwLimitError(message: string, file?: string): never {
  throw new InputError("limit", message, "Use the aminofit command, which has higher limits.", { file });
}

export function checkTextSize(byteCount: number, file?: string): void {
  if (byteCount > MAX_TEXT_BYTES)
    throwLimitError(
      `The input has ${formatMegabytes(byteCount)} of text; the page's limit is ${formatMegabytes(MAX_TEXT_BYTES)}.`,
      file,
    );
}

export function checkSources(sources: readonly DatasetSource[]): void {
  if (sources.length > MAX_DATASETS)
    throwLimitError(
      `There are ${formatCount(sources.length, "alignment")}; the page's limit is ${formatInteger(MAX_DATASETS)}.`,
    );
  checkTextSize(sum(sources.map(({ size }) => size)));
}

export function checkMemory(estimates: readonly MemoryEstimate[]): void {
  for (const { model, firstThread } of estimates)
    if (firstThread > MAX_MEMORY_BYTES)
      throwLimitError(
        `Fitting ${model} needs about ${formatMegabytes(firstThread)} of memory; the limit in this browser is ${formatMegabytes(MAX_MEMORY_BYTES)}.`,
      );
}

/** Returns the number of threads that fit in memory, from 1 to `requestedCount`. */
export function getMaxThreadCount(
  requestedCount = navigator.hardwareConcurrency,
  bytesPerThread: number,
  sharedBytes = 0,
): number {
  return Math.max(1, Math.floor(Math.min(requestedCount, (MAX_MEMORY_BYTES - sharedBytes) / bytesPerThread)));
}
