/** The result of `fit`. */
import type { BatchSummary } from "../../records/dataset.ts";
import type { CommonResult } from "../../records/result.ts";

export interface FitResult extends CommonResult<"fit">, Partial<BatchSummary> {}
