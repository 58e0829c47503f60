/** Writes the files of a result: its JSON, tables, trees, matrices, per-site files, HTML report and plots. */

import {
  exportModelNames,
  formatPmsfName,
  getPmsfMatrix,
  mergeSiteProfiles,
  type SiteProfiles,
} from "../io/model/export-files.ts";
import { writePamlMatrix } from "../io/model/matrix-files.ts";
import { writeSiteFrequencies, writeSiteTable } from "../io/sites/site-writers.ts";
import type { FitRecord, SitesRecord } from "../records/fit.ts";
import type { StoredResult } from "../records/result.ts";
import type { DataCell } from "./data-table.ts";
import { drawPlots } from "./figures/plotting.ts";
import { type FileSink, toIqtreeStem, toModelStem } from "./file-sink.ts";
import { renderHtml } from "./html.ts";
import type { ExtraFile, ReportOptions, ResultView } from "./reporter.ts";
import { MAX_LISTED_DATASETS } from "./sections/dataset-report.ts";

/** The exported files of one kind: the path of the table that lists them, its row count, and its first entry. */
interface FileListing<First> {
  tablePath: string;
  count: number;
  first: First;
}

type MatrixListing = FileListing<{ fit: FitRecord; paths: string[] }>;
/** A listing of the site-frequency files written for IQ-TREE's `-fs`. */
type ProfileListing = FileListing<{ fit: FitRecord; profilesPath: string; matrixPath: string }>;

export interface WrittenFiles {
  title: string;
  html: string;
  matrices?: MatrixListing;
  profiles?: ProfileListing;
  /** The analysis-specific files, keyed by the path written. */
  extraFiles: Map<string, ExtraFile>;
}

/** Yields the JSON of `result`, one dataset at a time. In a large batch, or with per-site values, each dataset is one line. */
export function* streamResultJson(result: StoredResult): Generator<string> {
  // Line breaks inside strings are escaped, so only the top-level key can match.
  const [before, after] = JSON.stringify({ ...result, datasets: [] }, null, 2).split('\n  "datasets": []');
  const indent = result.datasets.length > MAX_LISTED_DATASETS || result.provenance.options.perSite ? 0 : 2;
  yield `${before}\n  "datasets": [`;
  for (const [index, load] of result.datasets.entries())
    yield `${index > 0 ? "," : ""}\n    ${JSON.stringify(load(), null, indent).replaceAll("\n", "\n    ")}`;
  yield `\n  ]${after}\n`;
}

/** Writes every file of `view` to `sink`, and returns the HTML report with the listings of exported models. */
export async function writeResultFiles(
  view: ResultView,
  sink: FileSink,
  options?: ReportOptions,
): Promise<WrittenFiles> {
  const { result } = view;
  await sink.write("", "result", "json", streamResultJson(result));
  for (const table of view.buildDataTables()) await sink.writeTable(table);
  const extraFiles = new Map<string, ExtraFile>();
  for (const file of view.listExtraFiles())
    extraFiles.set(await sink.write("", file.stem, file.extension, [file.text]), file);
  const matrices = await writeFitFiles(view, sink);
  const profiles = result.provenance.options.perSite ? await writeSiteFiles(result, sink) : undefined;
  const report = view.buildReport({ ...options, isSaved: true });
  const plots = await drawPlots(report);
  const html = renderHtml(report, plots);
  await sink.write("", "report", "html", [html]);
  for (const { id, svg } of plots) await sink.write("plots/", id, "svg", [svg]);
  return { title: report.title, html, matrices, profiles, extraFiles };
}

/** Writes the tree and the matrices of each exported fit, and `matrices.tsv`. */
async function writeFitFiles(view: ResultView, sink: FileSink): Promise<MatrixListing | undefined> {
  const rows: DataCell[][] = [];
  let first: MatrixListing["first"] | undefined;
  for (const load of view.result.datasets) {
    const dataset = load();
    if ("error" in dataset) continue;
    const hasSeveralTrees = dataset.fits.some(({ topology }) => topology !== dataset.fits[0].topology);
    for (const fit of view.getExportedFits(dataset)) {
      const { model, code = 1 } = fit;
      const stem = `${dataset.name}.${toModelStem(model)}${hasSeveralTrees ? `.${fit.topology}` : ""}`;
      const treePath = await sink.write("trees/", stem, "nwk", [`${view.formatTree(dataset, fit)}\n`]);
      const paths: string[] = [];
      for (const { extension, text } of view.listMatrixFiles(fit))
        paths.push(await sink.write("matrices/", toIqtreeStem(stem), extension, [text]));
      if (paths.length === 0) continue;
      const { iqtree, raxml = "", aminofit, properties = [] } = exportModelNames(fit, paths);
      const modelNames = [iqtree, raxml, aminofit];
      rows.push([dataset.name, model, treePath, paths[0], ...modelNames, code, properties.join(" ")]);
      first ??= { fit, paths };
    }
  }
  if (!first) return undefined;
  const header = ["dataset", "model", "tree", "matrix", "iqtree", "raxml", "aminofit", "code", "properties"];
  return { tablePath: await sink.writeTable({ id: "matrices", header, rows }), count: rows.length, first };
}

function formatSiteTable(fit: FitRecord, sites: SitesRecord): Iterable<string> {
  const { column, lnL, rate, probability } = sites;
  const influences = Object.entries(sites.influence).map(([id, values]) => [`influence_${id}`, values]);
  const columns = { column, lnL, rate, class: sites.class, probability, ...fit.weights, ...sites.weights };
  return writeSiteTable(column.length, { ...columns, ...Object.fromEntries(influences) });
}

/** Writes the site table of each fit, one file of site profiles for each alignment and profile mixture, and `sitefreq.tsv`. */
async function writeSiteFiles(result: StoredResult, sink: FileSink): Promise<ProfileListing | undefined> {
  const rows: string[][] = [];
  let first: ProfileListing["first"] | undefined;

  async function writeProfiles(name: string, fit: FitRecord, sites: SiteProfiles): Promise<void> {
    const stem = `${name}.${toModelStem(fit.model)}`;
    const chunks = writeSiteFrequencies(sites.columns, sites.frequencies);
    const profilesPath = await sink.write("sites/", stem, "sitefreq", chunks);
    const matrixPath = await sink.write("sites/", toIqtreeStem(stem), "dat", [writePamlMatrix(sites.matrix)]);
    rows.push([name, fit.model, profilesPath, formatPmsfName(fit.spec, matrixPath)]);
    first ??= { fit, profilesPath, matrixPath };
  }

  // The partitions of one alignment are consecutive datasets.
  const partitions: { alignmentName: string; fit: FitRecord; sites: SiteProfiles }[] = [];
  async function flushPartitions(): Promise<void> {
    for (const members of Map.groupBy(partitions.splice(0), ({ fit }) => fit.model).values()) {
      const [{ alignmentName, fit }] = members;
      await writeProfiles(alignmentName, fit, mergeSiteProfiles(members.map(({ sites }) => sites)));
    }
  }

  for (const load of result.datasets) {
    const dataset = load();
    if ("error" in dataset) continue;
    const { name, partitionOf } = dataset;
    if (partitionOf !== partitions[0]?.alignmentName) await flushPartitions();
    for (const { perSite, ...fit } of dataset.fits) {
      if (!perSite) continue;
      await sink.write("sites/", `${name}.${toModelStem(fit.model)}`, "tsv", formatSiteTable(fit, perSite));
      const matrix = perSite.frequencies && getPmsfMatrix(fit, result.provenance.options);
      if (!perSite.frequencies || !matrix) continue;
      const sites = { columns: perSite.column, frequencies: perSite.frequencies, matrix };
      if (partitionOf === undefined) await writeProfiles(name, fit, sites);
      else partitions.push({ alignmentName: partitionOf, fit, sites });
    }
  }
  await flushPartitions();
  if (!first) return undefined;
  const header = ["dataset", "model", "sitefreq", "iqtree"];
  return { tablePath: await sink.writeTable({ id: "sitefreq", header, rows }), count: rows.length, first };
}
