/** Figures of property weights with their 95% confidence intervals, for one dataset or across a batch. */
import type { TopLevelSpec } from "vega-lite";
import { computeMedianWeight, getOneSidedLimit } from "../../inference/pooled-estimates.ts";
import type { WeightEstimates } from "../../records/fit.ts";
import type { RunOptions } from "../../records/result.ts";
import { createFigure, type Figure } from "../document.ts";
import { MAX_LISTED_DATASETS } from "../sections/dataset-report.ts";
import {
  type DatasetFit,
  type FitSummary,
  filterIdentifiable,
  getFits,
} from "../sections/dataset-summaries.ts";
import { formatWeightLabel, getWeightIds, hasWeights } from "../sections/parameter-formatting.ts";
import {
  type ColourScale,
  createGroupColourScale,
  createLabelExpression,
  createReferenceLine,
  createRowEncoding,
  type Encoding,
  type Layer,
  type LayeredSpec,
  MUTED_COLOUR,
  PALETTE,
  type PositionEncoding,
  SET_COLOURS,
  TOP_LEGEND,
} from "./plotting.ts";

export const WEIGHT_SIGN_NOTE = "A positive weight makes substitutions of that kind rarer.";

/** The maximum number of estimates plotted for one property weight. A larger batch is sampled evenly by rank. */
const MAX_INTERVALS_PER_PANEL = 500;

/** One plotted property weight: a circle with its confidence interval, or a triangle at its one-sided limit. */
interface PlottedEstimate {
  estimate: number;
  low?: number | null;
  high?: number | null;
  shape: string;
}

/** The Vega-Lite position channel on which property weights are plotted. */
type WeightChannel = "x" | "y";

const LIMIT_SHAPES = {
  x: { lower: "triangle-right", upper: "triangle-left" },
  y: { lower: "triangle-up", upper: "triangle-down" },
};

/** The encoding that takes each point's symbol directly from the data field `shape`, with no scale. */
export const SHAPE_ENCODING = { field: "shape", type: "nominal", scale: null } as const;

/** Returns the point for the weight `weightId` of `fit` with the data `fields`, or none if it is absent, undetermined or at a bound. */
export function getPlottedEstimates(
  fit: WeightEstimates,
  weightId: string,
  fields: object = {},
  channel: WeightChannel = "x",
): PlottedEstimate[] {
  const { value = NaN, limit } = getOneSidedLimit(fit, weightId) ?? {};
  if (limit) return [{ ...fields, estimate: value, shape: LIMIT_SHAPES[channel][limit] }];
  const interval = fit.intervals?.[weightId];
  if (!(weightId in fit.weights) || interval === null || fit.atBound.includes(weightId)) return [];
  const [low, high] = interval ?? [];
  return [{ ...fields, estimate: fit.weights[weightId], low, high, shape: "circle" }];
}

/**
 * Returns the layers that draw PlottedEstimate data: intervals, then points. `position` is the weights' encoding on
 * `channel`, and `encoding` has the other channels.
 */
export function createEstimateLayers(
  channel: WeightChannel,
  position: PositionEncoding,
  encoding: Encoding,
  pointStyle: { size: number; opacity?: number; clip?: true },
  intervalStyle: { strokeWidth?: number; opacity?: number; clip?: true } = { strokeWidth: 2 },
): Layer[] {
  return [
    {
      mark: { type: "rule", ...intervalStyle },
      encoding: { ...encoding, [channel]: { ...position, field: "low" }, [`${channel}2`]: { field: "high" } },
    },
    {
      mark: { type: "point", filled: true, opacity: 1, ...pointStyle },
      encoding: { ...encoding, shape: SHAPE_ENCODING, [channel]: { ...position, field: "estimate" } },
    },
  ];
}

/** Returns the width in pixels of each panel, in a row with one panel for each of `weightIds`. */
export const getPanelWidth = (weightIds: readonly string[]): number =>
  Math.min(240, 740 / weightIds.length - 20);

/** The x encoding of side-by-side panels. */
export const PANEL_X_AXIS = {
  type: "quantitative",
  title: null,
  axis: { tickCount: 3, grid: false, format: "~f", labelFlush: false },
  scale: { padding: 6, nice: false },
} as const;

/** The y encoding, without its scale, of panels in a grid. */
export const PANEL_Y_AXIS = { type: "quantitative", title: null, axis: { tickCount: 5 } } as const;

/** Returns the caption's sentence on arrowheads, with a trailing space, if any of `fits` has a one-sided limit. */
export function describeArrows(fits: readonly WeightEstimates[]): string {
  const hasLimit = fits.some((fit) => Object.keys(fit.weights).some((id) => getOneSidedLimit(fit, id)));
  return hasLimit ? "An arrowhead is a one-sided limit: the data allow any weight beyond it. " : "";
}

/** Returns the figure of the weights of one dataset's `fits`, with a colour for each fit, or none if they have no weight. */
export function createWeightFigures(fits: readonly FitSummary[], options: RunOptions): Figure[] {
  const plottedFits = fits.filter(hasWeights).slice(0, PALETTE.length);
  if (plottedFits.length === 0) return [];
  const buildSpec = (): TopLevelSpec => {
    const weightIds = getWeightIds(plottedFits);
    const values = plottedFits.flatMap((fit, series) =>
      weightIds.flatMap((id, row) => getPlottedEstimates(fit, id, { row, series })),
    );
    const setColours = plottedFits.map(({ set }) => SET_COLOURS[set]);
    const labelExpr = createLabelExpression(plottedFits.map(({ model }) => model));
    const x = { type: "quantitative", title: "Weight", axis: { tickCount: 8 } } as const;
    const encoding: Encoding = {
      y: createRowEncoding(weightIds.map((id) => formatWeightLabel(id, options))),
      yOffset: { field: "series", type: "ordinal" },
      color: {
        field: "series",
        type: "nominal",
        scale: { range: new Set(setColours).size === setColours.length ? setColours : PALETTE },
        legend: { ...TOP_LEGEND, columns: 3, labelExpr },
      },
    };
    return {
      width: 620,
      height: weightIds.length * (18 + 10 * plottedFits.length),
      data: { values },
      layer: [
        createReferenceLine({ x: { ...x, datum: 0 } }),
        ...createEstimateLayers("x", x, encoding, { size: 80 }),
      ],
    };
  };
  const caption = `Weights with 95% confidence intervals. ${describeArrows(plottedFits)}${WEIGHT_SIGN_NOTE}`;
  return [createFigure("weights", caption, buildSpec)];
}

/**
 * Returns the figure `id`, with a panel for each weight of `entries`, or none if they have no weight. Datasets are
 * labelled if there are few, and otherwise sorted by estimate. `subject` names the models in the caption.
 */
export function createBatchWeightFigures(
  id: string,
  subject: string,
  entries: readonly DatasetFit[],
  options: RunOptions,
): Figure[] {
  if (!getFits(entries).some(hasWeights)) return [];
  const isLabelled = entries.length <= MAX_LISTED_DATASETS;
  const layout = isLabelled
    ? "A gap is a weight that the model lacks."
    : `Alignments whose model has the weight are sorted by its estimate${entries.length > MAX_INTERVALS_PER_PANEL ? `, and sampled evenly to ${MAX_INTERVALS_PER_PANEL}` : ""}; the most extreme 1% at each end may lie outside the axis.`;
  const caption = `Weights of ${subject}, with 95% confidence intervals. ${layout} The dashed line is the median, with absent weights as zero. ${describeArrows(getFits(entries))}${WEIGHT_SIGN_NOTE}`;
  const buildSpec = isLabelled ? buildLabelledPanels : buildSortedPanels;
  return [createFigure(id, caption, () => buildSpec(entries, options))];
}

/** Colours `entries` by group or, if there are no groups, by their model set. */
function createEntryColourScale(entries: readonly DatasetFit[]): ColourScale {
  const uniformScale = { encoding: { value: SET_COLOURS[entries[0].fit.set] }, getSeries: () => 0 };
  return createGroupColourScale(entries.map(({ dataset }) => dataset)) ?? uniformScale;
}

function isUnplottable(fit: FitSummary, weightId: string): boolean {
  return weightId in fit.weights && getPlottedEstimates(fit, weightId).length === 0;
}

/** Returns a line at zero, and a dashed line at the median of `weightId` unless that median is a one-sided limit. */
function createGuideLines(
  channel: WeightChannel,
  position: PositionEncoding,
  entries: readonly DatasetFit[],
  weightId: string,
): Layer[] {
  const median = computeMedianWeight(getFits(filterIdentifiable(entries)), weightId);
  return [0, ...(median && !median.limit ? [median.value] : [])].map((datum, index) =>
    createReferenceLine({ [channel]: { ...position, datum } }, { isDashed: index > 0 }),
  );
}

function buildLabelledPanels(entries: readonly DatasetFit[], options: RunOptions): TopLevelSpec {
  const groupedEntries = [...Map.groupBy(entries, ({ dataset }) => dataset.group).values()].flat();
  const fits = getFits(groupedEntries);
  const weightIds = getWeightIds(fits);
  const names = groupedEntries.map(({ dataset }) => dataset.name);
  const { encoding: color, getSeries } = createEntryColourScale(entries);
  const width = getPanelWidth(weightIds);
  const hconcat = weightIds.map((weightId, panelIndex): LayeredSpec => {
    const y = createRowEncoding(names, { labels: panelIndex === 0, grid: true });
    const values = groupedEntries.flatMap(({ dataset, fit }, row) =>
      getPlottedEstimates(fit, weightId, { row, series: getSeries(dataset.group) }),
    );
    return {
      title: formatWeightLabel(weightId, options),
      width,
      height: 20 * fits.length,
      data: { values },
      layer: [
        ...createGuideLines("x", PANEL_X_AXIS, entries, weightId),
        ...createEstimateLayers("x", PANEL_X_AXIS, { y, color }, { size: 50 }),
        {
          data: { values: fits.flatMap((fit, row) => (isUnplottable(fit, weightId) ? { row } : [])) },
          mark: { type: "text", text: "undetermined", x: width / 2, color: MUTED_COLOUR, fontSize: 11 },
          encoding: { y },
        },
      ],
    };
  });
  return { bounds: "flush", spacing: 20, hconcat };
}

function buildSortedPanels(entries: readonly DatasetFit[], options: RunOptions): TopLevelSpec {
  const fits = getFits(entries);
  const { encoding: color, getSeries } = createEntryColourScale(entries);
  const concat = getWeightIds(fits).map((weightId): LayeredSpec => {
    const points = entries
      .flatMap(({ dataset: { group }, fit }) =>
        getPlottedEstimates(fit, weightId, { series: getSeries(group) }, "y"),
      )
      .sort((a, b) => a.estimate - b.estimate);
    const getQuantile = (fraction: number): PlottedEstimate =>
      points[Math.floor(fraction * points.length)] ?? { estimate: 0, shape: "circle" };
    const length = Math.min(points.length, MAX_INTERVALS_PER_PANEL);
    const values = Array.from({ length }, (_, rank) => ({ ...getQuantile((rank + 0.5) / length), rank }));
    const [lowest, highest] = [getQuantile(0.01).estimate, getQuantile(0.99).estimate];
    const margin = 0.5 + (highest - lowest) / 4;
    const yDomain = { domainMin: Math.min(0, lowest - margin), domainMax: Math.max(0, highest + margin) };
    const y = { ...PANEL_Y_AXIS, scale: { ...yDomain, nice: false } };
    const xScale = { domainMin: -1, domainMax: length, nice: false };
    const x = { field: "rank", type: "quantitative", axis: null, scale: xScale } as const;
    const omittedCount = fits.filter((fit) => isUnplottable(fit, weightId)).length;
    const subtitle = `${points.length} of ${fits.length}${omittedCount > 0 ? `, and ${omittedCount} undetermined` : ""}`;
    return {
      title: { text: formatWeightLabel(weightId, options), subtitle, subtitleColor: MUTED_COLOUR },
      width: 245,
      height: 150,
      data: { values },
      layer: [
        ...createEstimateLayers("y", y, { x, color }, { size: 14, clip: true }, { opacity: 0.3, clip: true }),
        ...createGuideLines("y", y, entries, weightId),
      ],
    };
  });
  return { columns: 3, spacing: 24, concat };
}
