/** The code common to all figures: the theme, colour scales, Vega-Lite layers, and rendering to SVG. */
import type { Config, TopLevelSpec } from "vega-lite";
import { REMAINDER_NAME } from "../../data/dataset.ts";
import { BACKGROUND } from "../../data/tree.ts";
import { type Drawing, getContents, type Report } from "../document.ts";
import { escapeControlCharacters } from "../formatting.ts";

export type LayeredSpec = Extract<TopLevelSpec, { layer: unknown }>;
export type Layer = Extract<LayeredSpec["layer"][number], { mark: unknown }>;
export type Encoding = NonNullable<Layer["encoding"]>;
export type PositionEncoding = Extract<Encoding["x"], { field?: unknown }>;
type Axis = NonNullable<PositionEncoding["axis"]>;

/** The Okabe–Ito palette, which is distinguishable under the common forms of colour blindness. */
export const PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
export const TEXT_COLOUR = "#1f2933";
export const MUTED_COLOUR = "#616e7c";
export const AXIS_COLOUR = "#c3cbd4";
export const FONT_FAMILY = "Helvetica, Arial, sans-serif";

/** The colour of each model set, which is the same in every figure. */
export const SET_COLOURS = {
  eq3: PALETTE[0],
  eq4: PALETTE[1],
  empirical: MUTED_COLOUR,
  amp: PALETTE[2],
  codon: PALETTE[3],
};

const LABEL_STYLE = { labelColor: TEXT_COLOUR, labelFontSize: 12 };
const GUIDE_STYLE = { ...LABEL_STYLE, titleColor: MUTED_COLOUR, titleFontWeight: "normal" } as const;

const THEME: Config = {
  aria: false,
  font: FONT_FAMILY,
  background: "white",
  view: { stroke: null },
  mark: { color: PALETTE[0] },
  range: { category: PALETTE },
  text: { color: TEXT_COLOUR, fontSize: 12 },
  axis: {
    ...GUIDE_STYLE,
    labelLimit: 320,
    titleFontSize: 12,
    titlePadding: 8,
    gridColor: "#e9edf1",
    domainColor: AXIS_COLOUR,
    tickColor: AXIS_COLOUR,
  },

  legend: { ...GUIDE_STYLE, labelLimit: 300 },
  title: { color: TEXT_COLOUR, fontSize: 13 },
};

export const TOP_LEGEND = { title: null, orient: "top" } as const;

/**
 * Returns a `labelExpr` that shows `labels[i]` for the value `i`. User-supplied names must be plotted by index: as keys,
 * equal names would merge, and a name such as `constructor` collides with Vega's own properties.
 */
export function createLabelExpression(labels: readonly string[]): string {
  return `split(${JSON.stringify(labels.map(escapeControlCharacters).join("\n"))}, "\\n")[datum.value]`;
}

/** Returns a y encoding with one row for each of `labels`, indexed by the data field `row`. */
export function createRowEncoding(labels: readonly string[], axis: Axis = {}): PositionEncoding {
  return {
    field: "row",
    type: "ordinal",
    title: null,
    scale: { domain: [...labels.keys()] },
    axis: {
      labelExpr: createLabelExpression(labels),
      ticks: false,
      domain: false,
      labelPadding: 10,
      ...axis,
    },
  };
}

/** Returns a layer that draws a line across the plot, at the `datum` of the one channel in `encoding`. */
export function createReferenceLine(encoding: Encoding, { isDashed = false } = {}): Layer {
  const stroke = isDashed ? { color: TEXT_COLOUR, strokeDash: [4, 3] } : { color: MUTED_COLOUR };
  return { data: { values: [{}] }, mark: { type: "rule", clip: true, ...stroke }, encoding };
}

/** Returns a deterministic jitter in [0, 1) for the point `index`, from the low-discrepancy golden-ratio sequence. */
export const computeJitter = (index: number): number => (index * 0.618034) % 1;

/** Returns at most `maxCount` evenly spaced elements of `items`. */
export function sampleEvenly<Item>(items: readonly Item[], maxCount: number): Item[] {
  const stride = Math.ceil(items.length / maxCount);
  return items.filter((_, index) => index % stride === 0);
}

/** The colours of partitions, branch sets or dataset groups. */
export interface ColourScale {
  /** Returns the value of the data field `series` for the category `name`. */
  getSeries: (name?: string) => number;
  encoding: Encoding["color"];
}

const UNGROUPED = "no group";
/** The categories drawn in grey: unmarked branches, sites outside the partition of `--focus`, and ungrouped datasets. */
const GREY_CATEGORIES = [BACKGROUND, REMAINDER_NAME, UNGROUPED];

/** Returns the colour of each category in `names`. Those in `GREY_CATEGORIES` are grey, and the others cycle through `PALETTE`. */
export function listCategoryColours(names: readonly string[]): { colours: string[]; areDistinct: boolean } {
  const colouredNames = names.filter((name) => !GREY_CATEGORIES.includes(name));
  const colours = names.map((name) =>
    GREY_CATEGORIES.includes(name) ? MUTED_COLOUR : PALETTE[colouredNames.indexOf(name) % PALETTE.length],
  );
  return { colours, areDistinct: colouredNames.length <= PALETTE.length };
}

/** Returns a colour scale over the categories `names`. */
export function createColourScale(names: readonly string[], hasLegend = true): ColourScale {
  const { colours: range, areDistinct } = listCategoryColours(names);
  const indexByName = new Map(names.map((name, index) => [name, index]));
  // With more names than colours, a legend would be ambiguous.
  const legend =
    hasLegend && areDistinct
      ? { ...TOP_LEGEND, columns: 5, labelExpr: createLabelExpression(names), symbolOpacity: 1 }
      : null;
  return {
    getSeries: (name = UNGROUPED) => indexByName.get(name) ?? 0,
    encoding: { field: "series", type: "nominal", scale: { domain: [...names.keys()], range }, legend },
  };
}

/** Returns a colour scale over the groups of `datasets`, or undefined if none has a group. */
export function createGroupColourScale(
  datasets: readonly { group?: string }[],
  hasLegend = true,
): ColourScale | undefined {
  if (datasets.every(({ group }) => group === undefined)) return undefined;
  return createColourScale([...new Set(datasets.map(({ group = UNGROUPED }) => group))], hasLegend);
}

/** A rendered figure. */
export interface Plot extends Drawing {
  id: string;
}

/** Resolves to a function that renders a Vega-Lite spec. Vega is slow to load, so it is imported only on demand. */
async function loadSpecRenderer(): Promise<(spec: TopLevelSpec) => Promise<Drawing>> {
  const [{ parse, resetSVGDefIds, View }, { compile }, { expressionInterpreter }] = await Promise.all([
    import("vega"),
    import("vega-lite"),
    import("vega-interpreter"),
  ]);
  // Restarts the ids of clip paths and gradients, so that the same report always gives the same SVG.
  resetSVGDefIds();
  return async (spec) => {
    // Expressions are interpreted, because the browser page's content security policy forbids eval.
    const runtime = parse(compile(spec, { config: THEME }).spec, undefined, { ast: true });
    const view = new View(runtime, { renderer: "none", expr: expressionInterpreter });
    // Vega escapes markup in text, but not control characters, which XML forbids.
    const svg = escapeControlCharacters(await view.toSVG());
    view.finalize();
    return { svg };
  };
}

/** Renders every figure of `report` as SVG. */
export async function drawPlots(report: Report): Promise<Plot[]> {
  let renderSpec: Awaited<ReturnType<typeof loadSpecRenderer>> | undefined;
  const plots: Plot[] = [];
  for (const figure of getContents(report).filter((content) => content.kind === "figure")) {
    const drawing =
      "draw" in figure ? figure.draw() : await (renderSpec ??= await loadSpecRenderer())(figure.spec());
    plots.push({ id: figure.id, ...drawing });
  }
  return plots;
}
