import { drawPlots } from "./figures/plotting.ts";
import { renderHtml } from "./html.ts";
import { renderMarkdown, renderText } from "./plain-text.ts";
import type { ReportOptions, ResultView } from "./reporter.ts";

export const REPORT_FORMATS = ["text", "markdown", "html"] as const;
export type ReportFormat = (typeof REPORT_FORMATS)[number];

/** @internal Returns the report of `view` in `format`. With `options.all`, no row of any table is collapsed. */
export async function renderView(
  view: ResultView,
  format: ReportFormat,
  options?: ReportOptions,
): Promise<string> {
  const report = view.buildReport(options);
  if (format === "html") return renderHtml(report, await drawPlots(report));
  return format === "text" ? renderText(report) : renderMarkdown(report);
}
