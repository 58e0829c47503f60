/** Dot plots of the difference in an information criterion between each model and the best model. */
import type { TopLevelSpec } from "vega-lite";
import { computeDeltaCriterion, type DatasetRecord, rankFits } from "../../records/dataset.ts";
import { createFigure, type Figure } from "../document.ts";
import { MAX_LISTED_DATASETS } from "../sections/dataset-report.ts";
import type { DatasetSummary, FitSummary } from "../sections/dataset-summaries.ts";
import { SET_NAMES } from "../sections/parameter-formatting.ts";
import { computeJitter, createRowEncoding, SET_COLOURS, TOP_LEGEND } from "./plotting.ts";

const MAX_MODELS_PER_SET = 6;
const MAX_POINTS = 3000;
const TICKS = [0, 2, 5, 10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5, 1e6];
const SHAPES = ["circle", "square", "triangle-up", "diamond", "cross"];

export const SET_DEFINITIONS = [
  ["eq3", "In eq3 models, the weights act on equal exchangeabilities (Braun's equation 3)."],
  ["eq4", "In eq4 models, the weights act on an empirical matrix (Braun's equation 4)."],
];

interface ModelPoint {
  row: number;
  fit: FitSummary;
  /** The fit's information criterion minus that of the best model. */
  delta: number;
}

/** Returns the caption sentences that explain the axis and define the model sets of `fits`. */
function describeRankingKey(fits: readonly FitSummary[]): string {
  const definitions = SET_DEFINITIONS.flatMap(([set, text]) =>
    fits.some((fit) => fit.set === set) ? text : [],
  );
  return ["Lower is better; the scale is logarithmic above 2.", ...definitions].join(" ");
}

/** Returns the figure of the best models of each set in `dataset`, or none if it has fewer than two fits. */
export function createRankingFigures(dataset: DatasetRecord): Figure[] {
  const { criterion = "AICc" } = dataset;
  if (dataset.fits.length < 2) return [];
  const buildSpec = (): TopLevelSpec => {
    const sets = [...Map.groupBy(rankFits(dataset, dataset.fits), ({ set }) => set).values()];
    const unranked = sets.flatMap((members) => members.slice(0, MAX_MODELS_PER_SET));
    const fits = rankFits(dataset, unranked);
    const points = fits.map((fit, row) => ({
      row,
      fit,
      delta: computeDeltaCriterion(dataset, fit, fits[0]),
    }));
    const labels = fits.map(({ model }) => model);
    return buildDotPlot(points, labels, criterion);
  };
  const caption = `Δ${criterion} from the best model, for up to ${MAX_MODELS_PER_SET} models of each set. ${describeRankingKey(dataset.fits)}`;
  return [createFigure("ranking", caption, buildSpec)];
}

/** Returns the figure of the best model of each set in each of `datasets`, or none if there is only one set. */
export function createSetRankingFigures(
  datasets: readonly (DatasetSummary & { bestFits: FitSummary[] })[],
): Figure[] {
  const [{ criterion = "AICc", bestFits }] = datasets;
  if (bestFits.length < 2) return [];
  const buildSpec = (): TopLevelSpec => {
    const points = datasets.flatMap((dataset, row) =>
      dataset.bestFits.map((fit, _, [best]) => ({
        row,
        fit,
        delta: computeDeltaCriterion(dataset, fit, best),
      })),
    );
    const names = datasets.map(({ name }) => name);
    if (datasets.length <= MAX_LISTED_DATASETS) return buildDotPlot(points, names, criterion);
    // Sampling is by dataset, so that every model set shows the same datasets.
    const stride = Math.ceil(points.length / MAX_POINTS);
    const sample = points.filter(({ row }) => row % stride === 0);
    const sets = Map.groupBy(sample, ({ fit }) => SET_NAMES[fit.set]);
    const pointsBySet = [...sets.values()].flatMap((members, row) =>
      members.map((point) => ({ ...point, row })),
    );
    return buildDotPlot(pointsBySet, [...sets.keys()], criterion, { hasJitter: true });
  };
  const caption = `Δ${criterion} between the best model of each set and the best of all, with one point for each alignment. ${describeRankingKey(bestFits)}`;
  return [createFigure("ranking", caption, buildSpec)];
}

function buildDotPlot(
  points: ModelPoint[],
  labels: string[],
  criterion: string,
  { hasJitter = false } = {},
): TopLevelSpec {
  const sets = [...new Set(points.map(({ fit }) => fit.set))];
  const domain = sets.map((set) => SET_NAMES[set]);
  const axisMax = 1.2 * points.reduce((max, { delta }) => Math.max(max, delta), 10);
  const values = points.map(({ row, fit, delta }, i) => ({
    row,
    set: SET_NAMES[fit.set],
    delta,
    jitter: computeJitter(i),
  }));
  const setEncoding = { field: "set", type: "nominal", legend: hasJitter ? null : TOP_LEGEND } as const;
  return {
    width: 620,
    height: labels.length * (hasJitter ? 70 : 20),
    data: { values },
    mark: { type: "point", filled: true, size: hasJitter ? 18 : 80, opacity: hasJitter ? 0.45 : 0.9 },
    encoding: {
      y: createRowEncoding(labels, { grid: !hasJitter }),
      ...(hasJitter && {
        yOffset: { field: "jitter", type: "quantitative", scale: { domain: [-0.1, 1.1] } },
      }),
      x: {
        field: "delta",
        type: "quantitative",
        title: `Δ${criterion}`,
        scale: { type: "symlog", constant: 2, domain: [0, axisMax], nice: false },
        axis: { values: TICKS.filter((tick) => tick <= axisMax), format: ",d" },
      },
      color: { ...setEncoding, scale: { domain, range: sets.map((set) => SET_COLOURS[set]) } },
      shape: { ...setEncoding, scale: { domain, range: SHAPES } },
    },
  };
}
