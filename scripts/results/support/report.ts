/** Extracts the tables and figures of a report, and renders parts of a results page. */
import type { TopLevelSpec } from "vega-lite";
import { createResultView, type Result } from "../../../src/analyses/registry.ts";
import { toStoredResult } from "../../../src/records/result.ts";
import {
  createFigure,
  type Figure,
  getContents,
  type Report,
  type Table,
} from "../../../src/report/document.ts";
import { drawPlots } from "../../../src/report/figures/plotting.ts";
import { writePage } from "./run.ts";

export function buildReport(result: Result): Report {
  return createResultView(toStoredResult(result)).buildReport();
}

export function getTables(report: Report): Table[] {
  return getContents(report).filter((content) => content.kind === "table");
}

/** Returns the figures of `report` that have a Vega-Lite spec. */
export function getFigures(report: Report): Extract<Figure, { spec: unknown }>[] {
  return getContents(report).filter((content) => "spec" in content);
}

/** Renders `commandLines` as a Markdown code block. */
export function renderShellBlock(...commandLines: string[]): string {
  return ["```sh", ...commandLines, "```"].join("\n");
}

/** Draws `spec` to `results/<id>.svg`, and returns a Markdown image of it with `description` as alternative text. */
export async function writeFigure(
  id: string,
  description: string,
  spec: () => TopLevelSpec,
): Promise<string> {
  const contents = [createFigure(id, description, spec)];
  const [{ svg }] = await drawPlots({
    title: id,
    summary: [],
    warnings: [],
    sections: [{ heading: id, contents }],
  });
  writePage(`${id}.svg`, [svg]);
  return `![${description}](${id}.svg)`;
}
