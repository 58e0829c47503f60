import type { Reporter } from "../../report/reporter.ts";
import { type FitsSummary, summariseFits } from "../../report/sections/dataset-summaries.ts";
import { planFitTables } from "../../report/sections/fit-data-tables.ts";
import { describeLnlMethods } from "../../report/sections/fit-methods.ts";
import { buildFitReport } from "../fit/report.ts";
import type { LnlResult } from "./result.ts";

/** The reporter of `lnl`, which uses the report layout of `fit` for one model with fixed parameters. */
export const lnlReporter: Reporter<LnlResult, FitsSummary> = {
  summarise: summariseFits,
  buildDocument: ({ provenance }, digest) =>
    buildFitReport("Likelihood of", digest, { provenance }, (cite) =>
      describeLnlMethods(provenance, digest.summaries, cite),
    ),
  planTables: ({ provenance }) => planFitTables(provenance.options),
};
