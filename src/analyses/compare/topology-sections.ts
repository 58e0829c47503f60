/** The topology tests of `compare`, grouped for the report, and the figures of support by alignment and by site. */
import type { TopLevelSpec } from "vega-lite";
import { formatList } from "../../data/text.ts";
import { createFigure, dropAbsent, type Figure } from "../../report/document.ts";
import {
  AXIS_COLOUR,
  createLabelExpression,
  createReferenceLine,
  createRowEncoding,
  type Encoding,
  type PositionEncoding,
  TOP_LEGEND,
} from "../../report/figures/plotting.ts";
import { escapeControlCharacters, formatFixed } from "../../report/formatting.ts";
import { MAX_LISTED_DATASETS } from "../../report/sections/dataset-report.ts";
import type { DatasetSummary } from "../../report/sections/dataset-summaries.ts";
import type { CompareResult, SupportProfile, TopologyTest } from "./result.ts";

/** The tests of all topologies on one dataset under one model, in input order. */
export type TopologyTestGroup = TopologyTest[];

export interface TopologyTestGroups {
  /** The test groups of the individual alignments, indexed by [alignment][model]. */
  byAlignment: TopologyTestGroup[][];
  /** For each model, the tests of the total or of the only alignment. Empty if the alignments have different topologies. */
  overall: TopologyTestGroup[];
}

/** Groups the `tests` of a result by alignment and by model. */
export function groupTopologyTests({ tests }: Pick<CompareResult, "tests">): TopologyTestGroups {
  const groupByModel = (members: TopologyTest[]): TopologyTestGroup[] => [
    ...Map.groupBy(members, ({ choice }) => choice).values(),
  ];
  const alignmentTests = tests.filter(({ alignments }) => alignments === 1);
  const byAlignment = [...Map.groupBy(alignmentTests, ({ dataset }) => dataset).values()].map(groupByModel);
  const totalTests = tests.filter(({ alignments }) => alignments > 1);
  return { byAlignment, overall: byAlignment.length === 1 ? byAlignment[0] : groupByModel(totalTests) };
}

/** Returns the tests of `group`, with the topology of highest lnL first. */
export function sortByDeltaLnL(group: TopologyTestGroup): TopologyTestGroup {
  return group.toSorted((a, b) => a.deltaLnL - b.deltaLnL);
}

/** Returns the topology of highest lnL in `group`, or undefined if it is indistinguishable from another. */
export function getFavouredTopology(group: TopologyTestGroup): string | undefined {
  const [best] = sortByDeltaLnL(group);
  return best.indistinguishableFrom.length === 0 ? best.topology : undefined;
}

/** Returns the element of `groups` whose model has the lowest information criterion. */
export function getBestModelGroup(groups: readonly TopologyTestGroup[]): TopologyTestGroup {
  return groups.find(([{ fitsBest }]) => fitsBest) ?? groups[0];
}

/** Returns whether `tests` were made under more than one model. */
export function hasCompetingModels(tests: readonly TopologyTest[]): boolean {
  return tests.some(({ fitsBest }) => !fitsBest);
}

/** Returns the condition under which `tests` reject a topology, as a clause. */
export function describeRejectionRule(tests: readonly TopologyTest[]): string {
  const conditions = dropAbsent([
    "p < 0.05 under the best-fitting model",
    tests.some((test) => test.confirmingMixture) && "the best-fitting site-heterogeneous model",
    tests.some((test) => test.hasOnlyProfiles) && "the best-fitting profile mixture without +F",
  ]);
  return formatList(conditions);
}

/** Formats `p`, a proportion of bootstrap replicates, with three decimals. */
export const formatProbability = (p: number): string => (p < 0.0005 ? "<0.001" : formatFixed(p, 3));

const FIGURE_WIDTH = 620;
const MAX_POINTS_PER_LINE = 1000;

/** The indices in a `TopologyTestGroup` of the best-fitting model's two best topologies, and their plot encodings. */
interface TopologyPair {
  bestIndex: number;
  secondBestIndex: number;
  deltaLnL: PositionEncoding;
  color: Encoding["color"];
}

/** The ΔlnL between the two best topologies under the model at index `model`, at the horizontal coordinate `x`. */
interface SupportPoint {
  model: number;
  x: number;
  deltaLnL: number;
}

function findBestPair(overall: readonly TopologyTestGroup[]): TopologyPair {
  const group = getBestModelGroup(overall);
  const [best, secondBest] = sortByDeltaLnL(group);
  const title = escapeControlCharacters(`ΔlnL (${best.topology} − ${secondBest.topology})`);
  const labelExpr = createLabelExpression(overall.map(([{ choice }]) => choice));
  return {
    bestIndex: group.indexOf(best),
    secondBestIndex: group.indexOf(secondBest),
    deltaLnL: { field: "deltaLnL", type: "quantitative", title },
    color: { field: "model", type: "nominal", legend: { ...TOP_LEGEND, labelExpr } },
  };
}

/** Returns the figure of each alignment's ΔlnL between the two best topologies, or none if there is no overall test. */
export function createSupportFigures({ byAlignment, overall }: TopologyTestGroups): Figure[] {
  if (overall.length === 0) return [];
  const pair = findBestPair(overall);
  const getPoints = (model: number): Record<"row" | "model" | "deltaLnL" | "low" | "high", number>[] =>
    byAlignment.map((groups, row) => {
      const [a, b] = [groups[model][pair.bestIndex], groups[model][pair.secondBestIndex]];
      const deltaLnL = a.lnL - b.lnL;
      // Standard errors are of the difference from an alignment's best topology, so the pair has one only if
      // it includes that topology.
      const error = a.deltaLnL === 0 ? b.standardError : b.deltaLnL === 0 ? a.standardError : 0;
      return { row, model, deltaLnL, low: deltaLnL - error, high: deltaLnL + error };
    });
  const buildLabelledSpec = (): TopLevelSpec => {
    const names = byAlignment.map(([[{ dataset }]]) => dataset);
    const y = { ...createRowEncoding(names, { labelPadding: 12 }), scale: { paddingInner: 0.3 } };
    const encoding: Encoding = { y, yOffset: { field: "model", type: "nominal" }, color: pair.color };
    return {
      width: FIGURE_WIDTH,
      height: names.length * (14 + 9 * overall.length),
      data: { values: overall.flatMap((_, model) => getPoints(model)) },
      layer: [
        createReferenceLine({ x: { datum: 0 } }),
        {
          mark: { type: "rule", strokeWidth: 1.5 },
          encoding: { ...encoding, x: { ...pair.deltaLnL, field: "low" }, x2: { field: "high" } },
        },
        {
          mark: { type: "point", filled: true, size: 50, opacity: 1 },
          encoding: { ...encoding, x: pair.deltaLnL },
        },
      ],
    };
  };
  const buildSortedSpec = (): TopLevelSpec => {
    const stride = Math.ceil(byAlignment.length / MAX_POINTS_PER_LINE);
    const points = overall.flatMap((_, model) =>
      getPoints(model)
        .sort((a, b) => b.deltaLnL - a.deltaLnL)
        .map(({ deltaLnL }, index) => ({ model, deltaLnL, x: index + 1 }))
        .filter(({ x }) => (x - 1) % stride === 0 || x === byAlignment.length),
    );
    return buildLineSpec(points, "Alignments, in order", pair);
  };
  const isLabelled = byAlignment.length <= MAX_LISTED_DATASETS;
  const caption = isLabelled
    ? "Each alignment's ΔlnL between the best and second-best topologies, ± one standard error."
    : "The alignments under each model, sorted by their ΔlnL between the best and second-best topologies.";
  return [createFigure("topology-support", caption, isLabelled ? buildLabelledSpec : buildSortedSpec)];
}

/** Draws a line through the `points` of each model, and a dashed vertical line at each of `boundaries`. */
function buildLineSpec(
  points: SupportPoint[],
  title: string,
  pair: TopologyPair,
  boundaries: number[] = [],
): TopLevelSpec {
  const x = {
    field: "x",
    type: "quantitative",
    title,
    scale: { nice: false },
    axis: { grid: false },
  } as const;
  return {
    width: FIGURE_WIDTH,
    height: 280,
    layer: [
      {
        data: { values: boundaries.map((boundary) => ({ x: boundary })) },
        mark: { type: "rule", color: AXIS_COLOUR, strokeDash: [3, 3] },
        encoding: { x },
      },
      createReferenceLine({ y: { datum: 0 } }),
      {
        data: { values: points },
        mark: { type: "line", strokeWidth: 1.5 },
        encoding: { x, y: pair.deltaLnL, color: pair.color },
      },
    ],
  };
}

/** Returns the figure of the cumulative ΔlnL between the two best topologies along `datasets`, if there are `profiles`. */
export function createCumulativeSupportFigures(
  profiles: readonly SupportProfile[],
  overall: TopologyTestGroup[],
  datasets: readonly DatasetSummary[],
): Figure[] {
  if (profiles.length === 0 || overall.length === 0) return [];
  const hasBoundaries = datasets.length > 1 && datasets.length <= MAX_LISTED_DATASETS;
  const buildSpec = (): TopLevelSpec => {
    const pair = findBestPair(overall);
    const points = overall.flatMap((group, model) => {
      // A model's best topology has no `SupportProfile`, because ΔlnL is relative to that topology.
      const [a, b] = [group[pair.bestIndex], group[pair.secondBestIndex]].map(({ choice, topology }) =>
        profiles.find((profile) => profile.choice === choice && profile.topology === topology),
      );
      const getDeltaLnL = (i: number): number => (b?.deltaLnL[i] ?? 0) - (a?.deltaLnL[i] ?? 0);
      return profiles[0].sites.map((x, i) => ({ model, x, deltaLnL: getDeltaLnL(i) }));
    });
    let siteCount = 0;
    const boundaries = hasBoundaries ? datasets.slice(0, -1).map(({ sites }) => (siteCount += sites)) : [];
    return buildLineSpec(points, "Sites", pair, boundaries);
  };
  const sentences = dropAbsent([
    "Cumulative ΔlnL over sites. A jump means that a few sites carry much of the support.",
    datasets.length > 1 &&
      `The alignments are concatenated in input order${hasBoundaries ? ", with dashed lines between them" : ""}.`,
  ]);
  return [createFigure("topology-profile", sentences.join(" "), buildSpec)];
}
