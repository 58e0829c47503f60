/** The result of `lnl`. */
import type { CommonResult } from "../../records/result.ts";

export interface LnlResult extends CommonResult<"lnl"> {}
