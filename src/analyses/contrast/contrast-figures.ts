/** The figures of `contrast`: property weights against a covariate, mean weights by group or partition, and branch sets. */
import type { TopLevelSpec } from "vega-lite";
import { toTree } from "../../records/dataset.ts";
import type { FitRecord, WeightEstimates } from "../../records/fit.ts";
import type { RunOptions } from "../../records/result.ts";
import { createFigure, type Figure } from "../../report/document.ts";
import {
  type ColourScale,
  computeJitter,
  createColourScale,
  createGroupColourScale,
  createReferenceLine,
  createRowEncoding,
  type LayeredSpec,
  PALETTE,
  sampleEvenly,
  TEXT_COLOUR,
} from "../../report/figures/plotting.ts";
import { buildTreeFigures } from "../../report/figures/tree-figures.ts";
import {
  createEstimateLayers,
  describeArrows,
  getPanelWidth,
  getPlottedEstimates,
  PANEL_X_AXIS,
  PANEL_Y_AXIS,
  SHAPE_ENCODING,
  WEIGHT_SIGN_NOTE,
} from "../../report/figures/weight-figures.ts";
import { escapeControlCharacters } from "../../report/formatting.ts";
import { type DatasetFit, getFits } from "../../report/sections/dataset-summaries.ts";
import { formatWeightLabel } from "../../report/sections/parameter-formatting.ts";
import type { CovariateRecord, PartitionedTree } from "./result.ts";

/** The limits on plotted proteins. A larger set of proteins is subsampled evenly. */
const MAX_POINTS_PER_PANEL = 500;
const MAX_POINTS_PER_ROW = 300;

/** Returns an axis domain that includes all `requiredValues`, and all `points` but the most extreme 2% at each end. */
function computeDomain(points: readonly { estimate: number }[], requiredValues: readonly number[]): number[] {
  const sorted = points.map(({ estimate }) => estimate).sort((a, b) => a - b);
  const trimCount = Math.round(0.02 * sorted.length);
  const ends = [...requiredValues, sorted[trimCount] ?? 0, sorted.at(-1 - trimCount) ?? 0];
  return [Math.min(...ends), Math.max(...ends)];
}

/** Returns a figure with a panel for each of `weightIds`: the estimates of `entries` against a covariate, and the regression line. */
export function createCovariateFigure(
  { name, values, slopes }: CovariateRecord,
  entries: readonly DatasetFit[],
  weightIds: readonly string[],
  options: RunOptions,
): Figure {
  const buildSpec = (): TopLevelSpec => {
    const valueByDataset = new Map(values.map(({ dataset, value }) => [dataset, value]));
    const sorted = [...valueByDataset.values()].sort((a, b) => a - b);
    const measuredEntries = entries.filter(({ dataset }) => valueByDataset.has(dataset.name));
    const colours = createGroupColourScale(entries.map(({ dataset }) => dataset));
    const x = {
      field: "value",
      type: "quantitative",
      title: escapeControlCharacters(name),
      axis: { tickCount: 4, grid: false, titleLimit: 240 },
      scale: { zero: false, padding: 12, nice: false },
    } as const;
    const encoding = { x, color: colours?.encoding ?? { value: PALETTE[0] } };
    const concat = weightIds.map((weightId): LayeredSpec => {
      const points = sampleEvenly(measuredEntries, MAX_POINTS_PER_PANEL).flatMap(({ dataset, fit }) => {
        const fields = { value: valueByDataset.get(dataset.name), series: colours?.getSeries(dataset.group) };
        return getPlottedEstimates(fit, weightId, fields, "y");
      });
      const regression = slopes[weightId];
      const xEnds = [sorted[0], sorted[sorted.length - 1]];
      const yEnds = regression ? xEnds.map((value) => regression.intercept + regression.slope * value) : [];
      const y = { ...PANEL_Y_AXIS, scale: { domain: computeDomain(points, yEnds), padding: 8, nice: false } };
      const pointStyle = { size: 24, opacity: 0.8, clip: true } as const;
      return {
        title: formatWeightLabel(weightId, options),
        width: 230,
        height: 150,
        data: { values: points },
        layer: [
          ...createEstimateLayers("y", y, encoding, pointStyle, { opacity: 0.25, clip: true }),
          {
            data: { values: yEnds.map((estimate, index) => ({ value: xEnds[index], estimate })) },
            mark: { type: "line", color: TEXT_COLOUR },
            encoding: { x, y: { ...y, field: "estimate" } },
          },
        ],
      };
    });
    return { columns: 3, spacing: 24, concat };
  };
  const caption = `Each protein's weights against ${name}, with 95% confidence intervals and the regression line. ${describeArrows(getFits(entries))}${WEIGHT_SIGN_NOTE}`;
  return createFigure("covariate", caption, buildSpec);
}

/** One row of a figure: a protein group or partition, with its mean property weights and each gene's estimates. */
export interface MeansRow {
  name: string;
  mean: WeightEstimates;
  genes: { group?: string; estimates: WeightEstimates }[];
}

export type Caption = { id: string; subject: string; note: string };

/**
 * Returns a figure of `rows`, with a panel for each of `weightIds`. The caption starts with `subject` and ends with `note`.
 * Genes are coloured by `groupColours` if it is given, and otherwise by row.
 */
export function createMeansFigure(
  { id, subject, note }: Caption,
  rows: readonly MeansRow[],
  weightIds: readonly string[],
  options: RunOptions,
  groupColours?: ColourScale,
): Figure {
  const names = rows.map(({ name }) => name);
  const hasGenes = rows.some(({ genes }) => genes.length > 0);
  const colours = (hasGenes && groupColours) || createColourScale(names, false);
  const buildPanel = (weightId: string, panelIndex: number): LayeredSpec => {
    const means = rows.flatMap(({ name, mean }, row) =>
      getPlottedEstimates(mean, weightId, { row, series: colours.getSeries(name) }),
    );
    const genePoints = rows.flatMap(({ name, genes }, row) =>
      sampleEvenly(genes, MAX_POINTS_PER_ROW).flatMap(({ group, estimates }, index) => {
        const series = colours.getSeries(colours === groupColours ? group : name);
        return getPlottedEstimates(estimates, weightId, { row, series, jitter: computeJitter(index) });
      }),
    );
    const meanEnds = means.flatMap(({ estimate, low, high }) => [estimate, low ?? 0, high ?? 0]);
    const x = {
      ...PANEL_X_AXIS,
      scale: { ...PANEL_X_AXIS.scale, domain: computeDomain(genePoints, meanEnds) },
    };
    const y = createRowEncoding(names, { labels: panelIndex === 0, grid: true });
    const color = colours.encoding;
    const meanEncoding = { y, color: hasGenes ? { value: TEXT_COLOUR } : color };
    const yOffset = { field: "jitter", type: "quantitative" as const, scale: { domain: [-0.25, 1.25] } };
    return {
      title: formatWeightLabel(weightId, options),
      width: getPanelWidth(weightIds),
      height: (hasGenes ? 46 : 26) * rows.length,
      data: { values: means },
      layer: [
        createReferenceLine({ x: { ...x, datum: 0 } }),
        {
          data: { values: genePoints },
          mark: { type: "point", filled: true, size: 20, opacity: 0.5, clip: true },
          encoding: { y, yOffset, color, shape: SHAPE_ENCODING, x: { ...x, field: "estimate" } },
        },
        ...createEstimateLayers("x", x, meanEncoding, { size: 60 }),
      ],
    };
  };
  const allEstimates = rows.flatMap(({ mean, genes }) => [mean, ...genes.map(({ estimates }) => estimates)]);
  const geneNote = hasGenes ? "Each small dot is a gene; the most extreme may lie outside the axis. " : "";
  const caption = `${subject}, with 95% confidence intervals. ${geneNote}${describeArrows(allEstimates)}${note}`;
  return createFigure(id, caption, () => ({
    bounds: "flush",
    spacing: 20,
    hconcat: weightIds.map(buildPanel),
  }));
}

/** Returns the figures of `tree`, with a colour for each of `branchSets`, and a scale bar in the length unit of a fit. */
export function createBranchSetTreeFigures(
  tree: PartitionedTree,
  branchSets: readonly { name: string }[],
  { lengthUnit }: Partial<Pick<FitRecord, "lengthUnit">>,
  outgroup?: readonly string[],
): Figure[] {
  const names = branchSets.map(({ name }) => name);
  const subject = `The branch sets of ${tree.dataset}, with branch lengths under ${tree.model}.`;
  return buildTreeFigures(toTree(tree), subject, {
    lengthUnit,
    outgroup,
    branchSets: { names, nameByBranch: tree.classOf },
  });
}
