/** Line plots of predicted curves and observed points, for the `amp` reports. */
import type { TopLevelSpec } from "vega-lite";
import { PALETTE, TEXT_COLOUR, TOP_LEGEND } from "../../report/figures/plotting.ts";

export interface PlottedCurve {
  name: string;
  /** The points of the curve. A null `y` breaks the line. `error` is the half-length of an error bar. */
  points: { x: number | null; y: number | null; error?: number | null }[];
  /** Whether the points are observations, which are drawn as dark dots instead of a coloured line. */
  isData?: boolean;
}

/** One plot of a figure. `x` and `y` are the axis titles. */
interface Panel {
  title?: string;
  x: string;
  y: string;
  curves: PlottedCurve[];
}

/** Dash patterns, which distinguish the curves in greyscale. */
const DASH_PATTERNS = [
  [1, 0],
  [7, 3],
  [2, 2],
  [9, 3, 2, 3],
  [4, 4],
  [12, 3],
  [1, 4],
];
export const MAX_CURVE_COUNT = DASH_PATTERNS.length;

export const AXIS_TITLES = {
  pam: "Inferred distance (PAM)",
  logOdds: "Log-odds at 250 PAM",
  singleChangeProportion: "Proportion of single-base substitutions",
};

/** Returns a figure of `panels` in `columns` columns, with one legend. With `hasSharedY`, they have one y scale. */
export function createCurvePanels(panels: Panel[], { columns = 2, hasSharedY = false } = {}): TopLevelSpec {
  const curveByName = new Map(panels.flatMap((panel) => panel.curves.map((curve) => [curve.name, curve])));
  // Observations are last, so that the lines get the first colours and dash patterns.
  const allCurves = [...curveByName.values()].sort((a, b) => Number(!!a.isData) - Number(!!b.isData));
  const domain = allCurves.map(({ name }) => name);
  const colours = allCurves.map(({ isData }, index) => (isData ? TEXT_COLOUR : PALETTE[index]));
  const dashes = allCurves.map(({ isData }, index) => DASH_PATTERNS[isData ? 0 : index]);
  const isDataExpression = `indexof(${JSON.stringify(allCurves.flatMap(({ name, isData }) => (isData ? name : [])))}, datum.value) >= 0`;
  const legend = {
    ...TOP_LEGEND,
    columns: domain.length > 4 && domain.join("").length > 60 ? 3 : domain.length,
    symbolType: { expr: `${isDataExpression} ? "circle" : "stroke"` },
    symbolSize: { expr: `${isDataExpression} ? 30 : 700` },
    symbolStrokeWidth: 2.5,
  };
  const nameEncoding = { field: "name", type: "nominal", legend: domain.length > 1 ? legend : null } as const;
  const position = { type: "quantitative", axis: { tickCount: 6 } } as const;
  const columnCount = Math.min(columns, panels.length);
  return {
    columns: columnCount,
    spacing: 24,
    resolve: { scale: { y: hasSharedY ? "shared" : "independent" } },
    concat: panels.map(({ title, x, y, curves }) => ({
      ...(title && { title: { text: title, offset: 8 } }),
      width: [560, 330, 215][columnCount - 1],
      height: [300, 260, 180][columnCount - 1],
      data: { values: curves.flatMap(toPlotData) },
      encoding: {
        x: { ...position, field: "x", title: x },
        y: { ...position, field: "y", title: y, scale: { zero: false, padding: 6, nice: false } },
        color: { ...nameEncoding, scale: { domain, range: colours } },
      },
      layer: [
        {
          transform: [{ filter: "!datum.isData" }],
          mark: { type: "line", strokeWidth: 2 },
          encoding: { strokeDash: { ...nameEncoding, scale: { domain, range: dashes } } },
        },
        {
          transform: [{ filter: "isValid(datum.low)" }],
          mark: "rule",
          encoding: { y: { field: "low", type: "quantitative" }, y2: { field: "high" } },
        },
        { transform: [{ filter: "datum.isDot" }], mark: { type: "circle", size: 32, opacity: 1 } },
      ],
    })),
  };
}

function toPlotData({ name, points, isData = false }: PlottedCurve): object[] {
  const plottedPoints = points.filter(({ x }) => x !== null);
  // A line through a single point would be invisible.
  const isDot = isData || plottedPoints.filter(({ y }) => y !== null).length === 1;
  return plottedPoints.map(({ x, y, error }) => {
    const errorBar = y !== null && error ? { low: y - error, high: y + error } : {};
    return { name, isData, isDot, x, y, ...errorBar };
  });
}
