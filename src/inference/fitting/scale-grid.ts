/**
 * With a few rate categories, lnL has several local optima over the tree scale and the shape of the rate distribution,
 * because sites can shift to an adjacent category. A grid over that plane costs about one gradient evaluation.
 */
import type { BlockValues, FixedParameters } from "../../models/parameters.ts";
import type { RateVariation } from "../../models/rates/variation.ts";
import { maximiseObjective, type Objective, type Point } from "../../numeric/lbfgs.ts";
import { clamp, dot, findMaxIndex, sum } from "../../numeric/vectors.ts";
import { Coordinates } from "./coordinates.ts";
import type { LikelihoodObjective } from "./objective.ts";
import {
  computeRateCurves,
  createCurveLikelihood,
  type RateCurves,
  tabulateLnLByScale,
} from "./rate-curves.ts";

/** The limits on the largest tree scale factor that is tabulated, which shifts sites by two rate categories. */
const MAX_SCALE_LIMITS = [6, 20] as const;
/** Below this tree length, lnL may have an optimum near each end of the range of the rate distribution's shape. */
const MIN_INFORMATIVE_LENGTH = 1;
/** The lnL deficit at both ends of the range of the rate distribution's shape that excludes an optimum there. */
const MIN_SHAPE_END_DEFICIT = 3;
/** The largest lnL deficit at which a point from `findShoulders` is a restart candidate. */
const MAX_SHOULDER_DEFICIT = 10;
/** The largest lnL deficit on a ridge. It exceeds 1.92 (a 95% confidence region), since other parameters are fixed. */
const MAX_RIDGE_DEFICIT = 4;
/** The lnL tolerance on `RateCurves`, their largest lnL error, and the minimum lnL gain on them for a restart. */
const CURVE_TOLERANCE = 0.002;
const MAX_CURVE_ERROR = 0.3;
const MIN_CURVE_GAIN = 0.01;

/** A change to a fit from which L-BFGS may reach another optimum. */
export interface RestartCandidate {
  /** The factor on every branch length. */
  scale: number;
  /** New values of the rate distribution's parameters. */
  shape: BlockValues;
  /** The candidate's lnL minus the fit's lnL, with all other parameters fixed. */
  deltaLnL: number;
}

interface ScaleGrid {
  /** The best optimum that the rate distribution's own restart points lead to, if it improves on the fit. */
  rateOptimum?: RestartCandidate;
  /** The local maxima and shoulders (see `findShoulders`) of lnL over tree scale and rate shape, best first. */
  candidates: RestartCandidate[];
  /** False if a related model could have an optimum at an extreme rate shape, or at a restart point of the rates. */
  isShapeDetermined: boolean;
  /** The grid cells with the smallest and the largest tree scale whose lnL is within MAX_RIDGE_DEFICIT of the fit's. */
  ridgeEnds: RestartCandidate[];
}

type ModelAndData = Pick<LikelihoodObjective, "model" | "likelihood">;

/** Returns the model's positive category rates at `values`, in decreasing order. */
export function getPositiveRates({ model }: ModelAndData, values: BlockValues): Float64Array {
  const { rates } = model.rates.getCategories(values);
  return rates.filter((rate) => rate > 0).sort((a, b) => b - a);
}

/** Tabulates lnL over tree scale and rate shape around `values`, with `fixed` constant, and lists restart candidates. */
export async function searchScaleGrid(
  objective: ModelAndData,
  values: BlockValues,
  fixed: FixedParameters,
): Promise<ScaleGrid> {
  const { likelihood, model } = objective;
  const treeLength = sum(values.lengths);
  const [highestRate, , thirdRate = 0] = getPositiveRates(objective, values);
  const maxScale = clamp(highestRate / thirdRate, ...MAX_SCALE_LIMITS);
  const curves = await computeRateCurves(likelihood, model, values, maxScale * highestRate);

  const step = clamp(0.4 / Math.sqrt(treeLength), 0.03, 0.25);
  const centreColumn = Math.ceil(Math.log(maxScale) / step);
  const coversFullRange = treeLength < MIN_INFORMATIVE_LENGTH;
  const options = { fixedParameters: fixed, step: 1.5 * step, coversFullRange };
  const { shapes = [{}], currentIndex: centreRow = 0 } = model.rates.getShapeGrid?.(values, options) ?? {};
  const distributions = shapes.map((shape) => model.rates.getCategories({ ...values, ...shape }));
  const grid = tabulateLnLByScale(curves, distributions, step, centreColumn);

  const toCandidate = (row: number, column: number): RestartCandidate => ({
    shape: shapes[row],
    scale: Math.exp((column - centreColumn) * step),
    deltaLnL: grid[row][column] - grid[centreRow][centreColumn],
  });
  const maxima = grid.flatMap((row, i) =>
    Array.from(row.keys())
      .filter((j) => isLocalMaximum(grid, i, j) && (j !== centreColumn || Math.abs(i - centreRow) > 1))
      .map((j) => toCandidate(i, j)),
  );
  const scaleProfile = Array.from(grid[0], (_, j) => toCandidate(findMaxIndex(grid.map((row) => row[j])), j));
  const shapeProfile = grid.map((row, i) => toCandidate(i, findMaxIndex(row)));
  const shoulders = [...findShoulders(scaleProfile, centreColumn), ...findShoulders(shapeProfile, centreRow)];
  const endDeltaLnLs = [shapeProfile[0].deltaLnL, shapeProfile[shapes.length - 1].deltaLnL];
  const excludesShapeEnds =
    shapes.length === 1 || !coversFullRange || Math.max(...endDeltaLnLs) < -MIN_SHAPE_END_DEFICIT;
  const hasRestarts = model.rates.getRestartPoints?.(values, fixed).length;
  const rateOptima = hasRestarts ? await findRateOptima(model.rates, values, fixed, curves) : [];
  const ridge = scaleProfile.filter(({ deltaLnL }) => deltaLnL > -MAX_RIDGE_DEFICIT);
  return {
    ridgeEnds: [...ridge.slice(0, 1), ...ridge.slice(-1)],
    rateOptimum: rateOptima.find(({ deltaLnL }) => deltaLnL > MIN_CURVE_GAIN),
    candidates: sortCandidates([...maxima, ...shoulders]),
    isShapeDetermined: rateOptima.length === 0 && excludesShapeEnds,
  };
}

const sortCandidates = (candidates: RestartCandidate[]): RestartCandidate[] =>
  candidates.sort((a, b) => b.deltaLnL - a.deltaLnL);

/**
 * Returns the shoulders of `profile`: points where the mean slope from `centre` has a minimum, or is much
 * lower than on the opposite side. They may become local optima once the branch lengths are refitted.
 */
function findShoulders(profile: readonly RestartCandidate[], centre: number): RestartCandidate[] {
  const slopes = profile.map(({ deltaLnL }, j) => (j === centre ? 0 : -deltaLnL / Math.abs(j - centre)));
  return profile.filter(({ deltaLnL }, j) => {
    const isMinimum = j !== centre && slopes[j] < slopes[j - 1] && slopes[j] <= slopes[j + 1];
    const isFlat = Math.abs(j - centre) === 2 && slopes[2 * centre - j] > Math.max(1, 10 * slopes[j]);
    return deltaLnL > -MAX_SHOULDER_DEFICIT && (isMinimum || isFlat);
  });
}

/** Whether `grid[row][column]` is the maximum of its 5 × 5 neighbourhood, which allows for an oblique ridge. */
function isLocalMaximum(grid: readonly Float64Array[], row: number, column: number): boolean {
  const lnL = grid[row][column];
  for (let i = Math.max(0, row - 2); i <= Math.min(grid.length - 1, row + 2); i++)
    for (let j = column - 2; j <= column + 2; j++) if (grid[i][j] > lnL) return false;
  return Number.isFinite(lnL);
}

/** Returns the optima of `variation` and the tree scale on `curves`, from `values` and each restart point, best first. */
export async function findRateOptima(
  variation: RateVariation,
  values: BlockValues,
  fixed: FixedParameters,
  curves: RateCurves,
): Promise<RestartCandidate[]> {
  const shapes = variation.getRestartPoints?.(values, fixed) ?? [];
  // x is [the coordinates of the rate distribution, ln scale].
  const coordinates = new Coordinates(variation.blocks);
  const scaleIndex = coordinates.size;
  const siteCount = sum(curves.siteCounts);
  const substitutionCount = 0.6 * siteCount * sum(values.lengths);
  const evaluateCurves = createCurveLikelihood(curves);
  const solve = variation.createInformationSolver(
    { values, coordinates: coordinates.split(coordinates.fromValues(values)) },
    { siteCount, substitutionCount },
  );
  const scaleVariance = 1 / substitutionCount + variation.getVariance(values) / siteCount;
  const objective: Objective<Point> = {
    async evaluate(x) {
      const [shape, scale] = [coordinates.toValues(x), Math.exp(x[scaleIndex])];
      const { rates, proportions } = variation.getCategories(shape);
      const { lnL, gradient } = evaluateCurves({ rates: rates.map((rate) => rate * scale), proportions });
      const rateGradient = gradient.rates.map((derivative) => derivative * scale);
      const valueGradient = variation.pullBack(shape, { ...gradient, rates: rateGradient });
      const shapeGradient = coordinates.transformGradient(x, shape, valueGradient);
      return { x, value: lnL, gradient: Float64Array.of(...shapeGradient, dot(rateGradient, rates)) };
    },
    precondition: ({ x }) => ({
      solve: (b) => Float64Array.of(...solve(b.slice(0, scaleIndex)), scaleVariance * b[scaleIndex]),
      scale: x.map(() => 1),
    }),
    maxStep: Float64Array.of(...coordinates.maxStep, 0.5),
    tolerance: CURVE_TOLERANCE,
  };
  const starts = [{}, ...shapes].map((shape) =>
    Float64Array.of(...coordinates.fromValues({ ...values, ...shape }), 0),
  );
  const bounds = coordinates.getBounds(fixed);
  const optima = await Promise.all(starts.map((x) => maximiseObjective(objective, x, bounds)));
  // Interpolation error displaces the optimum on `curves`. A larger gain indicates another optimum.
  const startLnL = (await objective.evaluate(starts[0])).value;
  const currentLnL = Math.min(optima[0].point.value, startLnL + MAX_CURVE_ERROR);
  return sortCandidates(
    optima.map(({ point: { x, value } }) => ({
      scale: Math.exp(x[scaleIndex]),
      shape: coordinates.toValues(x),
      deltaLnL: value - currentLnL,
    })),
  );
}
