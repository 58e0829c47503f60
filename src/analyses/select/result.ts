/** The result of `select`. */
import type { BatchSummary } from "../../records/dataset.ts";
import type { CommonResult } from "../../records/result.ts";

export interface SelectResult extends CommonResult<"select">, Partial<BatchSummary> {}
