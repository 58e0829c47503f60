/** +G: equiprobable categories of a gamma distribution with shape α (Yang 1994). */

import { computeGammaRates } from "../../numeric/distributions.ts";
import { dot, subtractVectors } from "../../numeric/vectors.ts";
import {
  createScalarParameter,
  restartFromInfinity,
  type ScalarParameter,
  toBlockValues,
} from "../parameters.ts";
import { RATIO } from "../transforms.ts";
import type { GridOptions, RateVariation } from "./variation.ts";

export const ALPHA: ScalarParameter = createScalarParameter({
  id: "alpha",
  curve: RATIO,
  bounds: [0.02, 1000],
  start: 0.8,
  example: 0.5,
  // The upper bound approximates α = ∞, which gives equal rates.
  nullValue: 1000,
  maxStep: 0.7,
  getBoundaryRestart: restartFromInfinity,
});

export function createGammaVariation(categoryCount: number): RateVariation {
  const proportions = new Float64Array(categoryCount).fill(1 / categoryCount);
  const getRates = (alpha: number): Float64Array => computeGammaRates(alpha, categoryCount);
  return {
    blocks: [ALPHA],
    categoryCount,
    getCategories: ({ alpha: [alpha] }) => ({ rates: getRates(alpha), proportions }),
    getVariance: ({ alpha: [alpha] }) => 1 / alpha,

    // Gamma quantiles have no closed-form derivative in α, so this is a central difference, accurate to about 1e-9.
    pullBack({ alpha: [alpha] }, gradient) {
      const step = 1e-5 * alpha;
      const difference = subtractVectors(getRates(alpha + step), getRates(alpha - step));
      return { alpha: Float64Array.of(dot(gradient.rates, difference) / (2 * step)) };
    },

    // Approximates the information in a negative binomial count of substitutions per site.
    createInformationSolver({ values }, { siteCount, substitutionCount }) {
      const [alpha] = values.alpha;
      const perSite = substitutionCount / siteCount;
      const atInfinity = 1e-3 + Math.sqrt(siteCount) * Math.min(1, perSite);
      // On a long tree each site's category is nearly certain, and the categories' rates add information about α.
      const lengthFactor = 1 + 0.07 * perSite;
      const information =
        atInfinity + 2.4 * lengthFactor * siteCount * (1 + alpha) * (perSite / (perSite + alpha)) ** 2;
      return (b) => Float64Array.of(b[0] / information);
    },

    getShapeGrid({ alpha: [alpha] }, options) {
      const alphas = ALPHA.id in options.fixedParameters ? [alpha] : createAlphaGrid(alpha, options);
      return { shapes: alphas.map((alpha) => toBlockValues({ alpha })), currentIndex: alphas.indexOf(alpha) };
    },
  };
}

/** The factor by which the grid of gamma shapes α extends on each side of its centre. */
const GRID_RADIUS = 4;
/** The maximum centre of the grid of gamma shapes α. At larger α the rates are nearly equal. */
const MAX_GRID_CENTRE = 3;
const FULL_RANGE = [0.02, 0.035, 0.06, 0.1, 0.2, 0.4, 1, 3, 100];

/** Returns an ascending grid of gamma shapes that includes `alpha`. */
function createAlphaGrid(alpha: number, { step, coversFullRange }: GridOptions): number[] {
  const centre = Math.min(alpha, MAX_GRID_CENTRE);
  const stepCount = Math.ceil(Math.log(GRID_RADIUS) / step);
  const fine = Array.from({ length: 2 * stepCount + 1 }, (_, i) => centre * Math.exp((i - stepCount) * step));
  const coarse = coversFullRange ? FULL_RANGE.filter((x) => x < fine[0] || x > fine[2 * stepCount]) : [];
  const withinBounds = [...fine, ...coarse].filter((x) => x >= ALPHA.bounds[0]);
  return [...new Set([...withinBounds, alpha])].sort((a, b) => a - b);
}
