/** Per-site report sections: plots of rate, influence and posterior weight by column, and tables of notable sites. */

import { formatInteger } from "../../data/text.ts";
import { clamp, findMaxIndex, sum } from "../../numeric/vectors.ts";
import type { FitRecord, NotableSite, SitesRecord } from "../../records/fit.ts";
import type { RunOptions } from "../../records/result.ts";
import {
  alignLeft,
  createFigure,
  createRows,
  createTable,
  dropAbsent,
  type Figure,
  type Section,
} from "../../report/document.ts";
import {
  type Encoding,
  type Layer,
  type LayeredSpec,
  MUTED_COLOUR,
  PALETTE,
  TEXT_COLOUR,
} from "../../report/figures/plotting.ts";
import { escapeControlCharacters, formatFixed, formatSignificant } from "../../report/formatting.ts";
import type { DatasetFit, FitSummary } from "../../report/sections/dataset-summaries.ts";
import { formatParameterLabel, getParameterSymbol } from "../../report/sections/parameter-formatting.ts";

/** The dimensions of a track (one plot along the alignment) and of a label character, in pixels. */
const TRACK_WIDTH = 760;
const TRACK_HEIGHT = 76;
const CHARACTER_WIDTH = 6.5;
/** The y axis extends to this multiple of each labelled value, to leave a margin for the label. */
const LABEL_MARGIN_FACTOR = 1.5;
const MAX_LISTED_RESIDUE_COUNT = 6;
const MAX_VISIBLE_DATASET_COUNT = 10;

/** The x axis, divided into bins that are at least one pixel wide. */
interface Bins {
  firstColumn: number;
  count: number;
  columnsPerBin: number;
}

interface SitePoint {
  column: number;
  value: number;
}

interface Track {
  title: string;
  colour: string;
  /** The plotted value of each site. */
  values: readonly number[];
  /** The value at which bars start; zero by default. */
  baseline?: number;
  /** Whether a bin shows the minimum and maximum of its sites instead of their mean, so that outliers remain visible. */
  showsExtremes?: boolean;
  labelledSites: SitePoint[];
}

function createBins(columns: readonly number[]): Bins {
  const firstColumn = columns.reduce((a, b) => Math.min(a, b));
  const span = columns.reduce((a, b) => Math.max(a, b)) - firstColumn + 1;
  const columnsPerBin = Math.ceil(span / TRACK_WIDTH);
  return { firstColumn, count: Math.ceil(span / columnsPerBin), columnsPerBin };
}

/** Returns a bar for each bin, with its left edge in `column`, and an empty bar for the last bin's right edge. */
function computeBars(
  columns: readonly number[],
  { values, baseline = 0, showsExtremes }: Track,
  { firstColumn, count, columnsPerBin }: Bins,
): { column: number; low: number; high: number }[] {
  const valuesByBin = Array.from({ length: count + 1 }, (): number[] => []);
  for (const [site, column] of columns.entries())
    valuesByBin[Math.floor((column - firstColumn) / columnsPerBin)].push(values[site]);
  return valuesByBin.map((binValues, index) => {
    const ends = showsExtremes || binValues.length === 0 ? binValues : [sum(binValues) / binValues.length];
    const column = firstColumn + index * columnsPerBin - 0.5;
    return { column, low: Math.min(baseline, ...ends), high: Math.max(baseline, ...ends) };
  });
}

type SiteLabel = SitePoint & { text: string; halfWidth: number };

/** Returns labels for `points` on one side of the baseline. Overlapping labels are merged, as in `212, 215`. */
function createLabels(
  points: readonly SitePoint[],
  { firstColumn, count, columnsPerBin }: Bins,
): SiteLabel[] {
  const span = count * columnsPerBin;
  const createLabel = (group: readonly SitePoint[]): SiteLabel => {
    const text = group.map(({ column }) => column).join(", ");
    const halfWidth = (((text.length + 1) * CHARACTER_WIDTH) / 2) * (span / TRACK_WIDTH);
    const middle = (group[0].column + group[group.length - 1].column) / 2;
    const column = clamp(middle, firstColumn + halfWidth, firstColumn + span - halfWidth);
    const { value } = group[findMaxIndex(group.map((point) => Math.abs(point.value)))];
    return { text, halfWidth, column, value };
  };
  const hasOverlap = (left: SiteLabel, right: SiteLabel): boolean =>
    right.column - left.column < left.halfWidth + right.halfWidth;
  const groups: SitePoint[][] = [];
  for (const point of points.toSorted((a, b) => a.column - b.column)) {
    const group = [point];
    while (groups.length > 0 && hasOverlap(createLabel(groups[groups.length - 1]), createLabel(group)))
      group.unshift(...(groups.pop() ?? []));
    groups.push(group);
  }
  return groups.map(createLabel);
}

const TRACK_TITLE_STYLE = {
  anchor: "start",
  frame: "group",
  fontSize: 12,
  fontWeight: "normal",
  offset: 3,
} as const;

function buildTrackSpec(track: Track, columns: readonly number[], bins: Bins, isLast: boolean): LayeredSpec {
  const { title, colour, baseline = 0, labelledSites } = track;
  const bars = computeBars(columns, track, bins);
  const yValues = [
    ...bars.flatMap(({ low, high }) => [low, high]),
    ...labelledSites.map(({ value }) => LABEL_MARGIN_FACTOR * value),
  ];
  const x = {
    field: "column",
    type: "quantitative",
    title: isLast ? "Column" : null,
    scale: { domain: [bars[0].column, bars[bins.count].column], nice: false, zero: false },
    axis: { labels: isLast, ticks: isLast, domain: false, format: "d", tickMinStep: 1, tickCount: 10 },
  } satisfies Encoding["x"];
  const y = {
    field: "value",
    type: "quantitative",
    title: null,
    scale: { domain: [Math.min(...yValues), Math.max(...yValues)], nice: false, zero: false },
    axis: { tickCount: 3, grid: false, minExtent: 48, labelFontSize: 11 },
  } satisfies Encoding["y"];
  const labelLayers = [true, false].map((isAbove): Layer => {
    const points = labelledSites.filter(({ value }) => value >= baseline === isAbove);
    const mark = { type: "text", fontSize: 11, dy: isAbove ? -9 : 11 } as const;
    return {
      data: { values: createLabels(points, bins) },
      mark,
      encoding: { x, y, text: { field: "text" } },
    };
  });
  return {
    title: { text: escapeControlCharacters(title), color: MUTED_COLOUR, ...TRACK_TITLE_STYLE },
    width: TRACK_WIDTH,
    height: TRACK_HEIGHT,
    layer: [
      {
        data: { values: bars },
        mark: { type: "area", interpolate: "step-after", color: colour, stroke: colour, strokeWidth: 0.4 },
        encoding: { x, y: { ...y, field: "high" }, y2: { field: "low" } },
      },
      {
        data: { values: labelledSites },
        mark: { type: "circle", size: 28, opacity: 1, color: TEXT_COLOUR },
        encoding: { x, y },
      },
      ...labelLayers,
    ],
  };
}

function createTracks(fit: FitRecord, sites: SitesRecord, options: RunOptions): Track[] {
  const { rate, influence, weights = {}, notable } = sites;
  const ratePoints = notable.flatMap(({ column, rate: value, strongest }) =>
    strongest ? [] : { column, value },
  );
  return [
    { title: "Rate", colour: MUTED_COLOUR, values: rate, labelledSites: ratePoints },
    ...Object.entries(influence).map(([parameter, values]) => ({
      title: `Influence on ${formatParameterLabel(parameter, [fit], options)}`,
      colour: PALETTE[0],
      values,
      showsExtremes: true,
      labelledSites: notable.flatMap(({ column, strongest }) =>
        strongest?.parameter === parameter ? { column, value: strongest.influence } : [],
      ),
    })),
    ...Object.entries(weights).map(([weightId, values]) => ({
      title: `Posterior weight of ${formatParameterLabel(weightId, [fit], options)}`,
      colour: PALETTE[2],
      values,
      baseline: fit.weights[weightId],
      labelledSites: [],
    })),
  ];
}

function createSitesFigure(id: string, fit: FitRecord, sites: SitesRecord, options: RunOptions): Figure {
  const bins = createBins(sites.column);
  const extremes = Object.keys(sites.influence).length > 0 ? ", or for an influence their extremes" : "";
  const sentences = dropAbsent([
    `The sites under ${fit.model}. Dots mark those of the table.`,
    sites.weights && "The bars of a posterior weight start at its mean over sites.",
    bins.columnsPerBin > 1 &&
      `Each bar covers ${formatInteger(bins.columnsPerBin)} columns, and shows their mean${extremes}.`,
  ]);
  return createFigure(id, sentences.join(" "), () => ({
    spacing: 10,
    vconcat: createTracks(fit, sites, options).map((track, index, { length }) =>
      buildTrackSpec(track, sites.column, bins, index === length - 1),
    ),
  }));
}

const SITE_COLUMNS = ["Column", alignLeft("Residues"), "lnL", "Rate"];
const INFLUENCE_COLUMNS = [alignLeft("Parameter"), "Influence", "In SE"];
const INFLUENCE_NOTE =
  "An influence approximates the decrease in the estimate if the column were removed. Sites are ranked by their largest influence, in standard errors (SE).";
const NO_INFLUENCE_NOTE =
  "These are the sites of lowest lnL: with no standard error for any weight, the fit has no influences.";

/** Formats a site's residue counts as in `I×5 V×2 L`. A long list is truncated with a suffix such as `+3 more`. */
function formatResidues({ residues }: NotableSite): string {
  const labels = Object.entries(residues).map(([state, count]) => (count > 1 ? `${state}×${count}` : state));
  const omittedCount = labels.length - MAX_LISTED_RESIDUE_COUNT;
  if (omittedCount > 1) labels.splice(MAX_LISTED_RESIDUE_COUNT, omittedCount, `+${omittedCount} more`);
  return labels.join(" ");
}

function formatSiteCells(site: NotableSite, fit: FitSummary): string[] {
  const cells = [String(site.column), formatResidues(site), formatFixed(site.lnL), formatFixed(site.rate)];
  if (!site.strongest) return cells;
  const { parameter, influence, inErrors } = site.strongest;
  const symbol = getParameterSymbol(parameter, [fit]);
  return [...cells, symbol, formatSignificant(influence), formatFixed(inErrors)];
}

/** Returns a section, with per-site plots and notable sites, for each of one dataset's `fits` that has `perSite`. */
export function createSiteSections(fits: readonly FitRecord[], options: RunOptions): Section[] {
  return fits.flatMap((fit, index) => {
    if (!fit.perSite) return [];
    const figure = createSitesFigure(index === 0 ? "sites" : `sites-${index + 1}`, fit, fit.perSite, options);
    const rows = createRows(fit.perSite.notable.map((site) => formatSiteCells(site, fit)));
    const table = fit.perSite.notable[0]?.strongest
      ? createTable([...SITE_COLUMNS, ...INFLUENCE_COLUMNS], rows, [INFLUENCE_NOTE])
      : createTable(SITE_COLUMNS, rows, [NO_INFLUENCE_NOTE]);
    return { heading: `Sites under ${fit.model}`, contents: [figure, table] };
  });
}

/** Returns a section with the most influential site of each of `entries`, the fits of `model`, or none if there is no such site. */
export function createTopSiteSections(model: string, entries: readonly DatasetFit[]): Section[] {
  const getInfluence = ({ fit }: DatasetFit): number => Math.abs(fit.topSite?.strongest?.inErrors ?? 0);
  const cellLists = entries
    .toSorted((a, b) => getInfluence(b) - getInfluence(a))
    .flatMap(({ dataset, fit }) =>
      fit.topSite?.strongest ? [[dataset.name, ...formatSiteCells(fit.topSite, fit)]] : [],
    );
  if (cellLists.length === 0) return [];
  const columns = [alignLeft("Dataset"), ...SITE_COLUMNS, ...INFLUENCE_COLUMNS];
  const table = createTable(columns, createRows(cellLists, MAX_VISIBLE_DATASET_COUNT), [INFLUENCE_NOTE]);
  return [{ heading: `Each alignment's most influential site under ${model}`, contents: [table] }];
}
