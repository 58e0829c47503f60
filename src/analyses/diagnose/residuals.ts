/** Residuals of the amino acid pairs. A pair's score, ∂lnL/∂(ln rate), is its observed minus expected substitution count. */
import { Matrix, solve } from "ml-matrix";
import { getPairName, PAIR_COUNT } from "../../data/empirical-matrix.ts";
import { selectPatterns } from "../../data/patterns.ts";
import type { Likelihood } from "../../engine/likelihood.ts";
import { getInactiveParameters } from "../../inference/fitting/covariances.ts";
import type { Fit } from "../../inference/fitting/optimum.ts";
import type { Model } from "../../models/model.ts";
import type { BlockValues } from "../../models/parameters.ts";
import { withSubstitutionCounts } from "../../models/substitution-counts.ts";
import { computeChiSquareTail } from "../../numeric/distributions.ts";
import { addScaled, createUnitVector, dot, multiplyBy, subtractVectors, sum } from "../../numeric/vectors.ts";
import type { ModelTest, Residual } from "./result.ts";

/** The finite-difference step, in the optimiser's coordinates. */
const DIFFERENCE_STEP = 1e-5;

/** Substitution counts and scores by amino acid pair, over independent sampling units: genes, or blocks of sites. */
export interface PairScores {
  observed: Float64Array;
  expected: Float64Array;
  /** Each sampling unit's scores by amino acid pair, and its proportion of all expected substitutions. */
  units: { scores: Float64Array; proportion: number }[];
}

/** Returns the gradient of lnL at `values`, with the `observed` and `expected` substitution counts by pair. */
export async function countPairSubstitutions(
  likelihood: Likelihood,
  model: Model,
  values: BlockValues,
): Promise<BlockValues> {
  // Checkpoints are keyed by values, so the extra key avoids loading an evaluation without the counts.
  const keyedValues = { ...values, counts: new Float64Array() };
  return (await likelihood.evaluate(withSubstitutionCounts(model), keyedValues)).valueGradient;
}

/**
 * Returns the pair scores of `blockCount` equal blocks of consecutive sites. Each is corrected for the block's influence
 * on the fitted parameters and the tree scale, because fitting has removed that component from their sum.
 */
export async function computeBlockScores(fit: Fit, blockCount: number): Promise<Float64Array[]> {
  const { likelihood, model, coordinates } = fit.objective;
  const { x } = fit.point;
  const firstLength = coordinates.indexOf("lengths");
  const inactiveIndexes = getInactiveParameters(fit).map((id) => coordinates.indexOf(id));
  const freeIndexes = [...x.keys()].filter((i) => i < firstLength && !inactiveIndexes.includes(i));
  const scaleDirection = x.map((u, i) => (i < firstLength ? 0 : u));
  const directions = [...freeIndexes.map((i) => createUnitVector(x.length, i)), scaleDirection];
  const computeScores = async (
    blockLikelihood: Likelihood,
    point: Float64Array,
  ): Promise<Record<"byPair" | "byDirection", Float64Array>> => {
    const values = coordinates.toValues(point);
    const valueGradient = await countPairSubstitutions(blockLikelihood, model, values);
    const gradient = coordinates.transformGradient(point, values, valueGradient);
    const byPair = subtractVectors(valueGradient.observed, valueGradient.expected);
    return { byPair, byDirection: Float64Array.from(directions, (direction) => dot(direction, gradient)) };
  };
  const total = await computeScores(likelihood, x);
  if (blockCount === 1) return [total.byPair];

  const steps = await Promise.all(
    directions.map((direction) =>
      computeScores(likelihood, addScaled(x.slice(), DIFFERENCE_STEP, direction)),
    ),
  );
  const blocks = await Promise.all(
    Array.from({ length: blockCount }, (_, block) => {
      const [start, end] = [block, block + 1].map((i) => Math.floor((i * likelihood.siteCount) / blockCount));
      const sites = new Int32Array(end - start).map((_, i) => start + i);
      return computeScores(likelihood.withPatterns(selectPatterns(likelihood.patterns, sites)), x);
    }),
  );
  const curvature = new Matrix(steps.map((step) => subtractVectors(total.byDirection, step.byDirection)));
  // lnL is invariant to rescaling a simplex's coordinates, so the curvature needs a ridge to be invertible.
  curvature.add(Matrix.eye(directions.length).mul(DIFFERENCE_STEP));
  const blockGradients = new Matrix(blocks.map(({ byDirection }) => byDirection));
  const influences = solve(curvature.transpose(), blockGradients.transpose());
  const scoreChanges = steps.map(({ byPair }) => subtractVectors(byPair, total.byPair));
  return blocks.map(({ byPair }, block) =>
    scoreChanges.reduce((scores, change, d) => addScaled(scores, influences.get(d, block), change), byPair),
  );
}

/** Returns each amino acid pair's z. A deficit adds its Poisson variance, which the variance among sampling units omits. */
export function computeResiduals({ observed, expected, units }: PairScores): Residual[] {
  const residuals = Array.from({ length: PAIR_COUNT }, (_, pair): Residual => {
    const excess = observed[pair] - expected[pair];
    const squares = sum(units.map(({ scores, proportion }) => (scores[pair] - proportion * excess) ** 2));
    const variance = (squares * units.length) / (units.length - 1) + Math.max(0, -excess);
    const z = excess / Math.sqrt(variance) || 0;
    return { pair: getPairName(pair), observed: observed[pair], expected: expected[pair], z };
  });
  return residuals.sort((a, b) => (a.pair < b.pair ? -1 : 1));
}

/**
 * Tests the model by Pearson's statistic |Σs|², where s is a sampling unit's scores divided by √(expected count).
 * Under the null hypothesis, products of different units' scores have mean zero, which gives the statistic's mean and
 * variance (Chen and Qin 2010). A chi-square is scaled to match them.
 */
export function testModel({ expected, units }: PairScores): ModelTest {
  // The pseudocount keeps a pair with a tiny expected count from dominating.
  const scale = expected.map((count) => (1 + count) ** -0.5);
  const total = new Float64Array(PAIR_COUNT);
  const products = Array.from({ length: PAIR_COUNT }, () => new Float64Array(PAIR_COUNT));
  const squares = units.map(({ scores }) => {
    const s = multiplyBy(scores.slice(), scale);
    addScaled(total, 1, s);
    products.forEach((row, pair) => addScaled(row, s[pair], s));
    return dot(s, s);
  });
  const mean = sum(squares);
  const variance =
    2 * (sum(products.map((row) => dot(row, row))) - sum(squares.map((square) => square ** 2)));
  if (!(variance > 0)) return { statistic: 0, df: 0, p: 1 };
  // With few units, the moments can imply more degrees of freedom than there are pairs.
  const df = Math.min(PAIR_COUNT, (2 * mean ** 2) / variance);
  const statistic = Math.max(0, df + (dot(total, total) - mean) * Math.sqrt((2 * df) / variance));
  return { statistic, df, p: computeChiSquareTail(statistic, df) };
}
