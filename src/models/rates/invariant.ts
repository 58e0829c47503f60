/**
 * +I: a last category with rate zero and proportion p. The other rates are divided by 1 − p, so the mean stays 1.
 * With +G, lnL has a ridge along which α and p change but the mean squared rate, (1 + 1/α) / (1 − p), is constant.
 */

import { addScaled, dot, multiplyBy } from "../../numeric/vectors.ts";
import {
  type BlockValues,
  createJointSolver,
  createScalarParameter,
  type FixedParameters,
  type ParameterGroup,
  type ScalarParameter,
  toBlockValues,
} from "../parameters.ts";
import { IDENTITY } from "../transforms.ts";
import { ALPHA } from "./gamma.ts";
import type { RateVariation } from "./variation.ts";

export const P_INVARIANT: ScalarParameter = createScalarParameter({
  id: "pInvariant",
  curve: IDENTITY,
  bounds: [0, 0.99],
  start: 0.1,
  nullValue: 0,
  maxStep: 0.3,
});

const INVARIANT_GROUP: ParameterGroup = {
  blocks: [P_INVARIANT],
  createInformationSolver({ values }, { substitutionCount }) {
    const information = 1 + substitutionCount / (0.1 + values.pInvariant[0]);
    return (b) => Float64Array.of(b[0] / information);
  },
};

/** Adds invariant sites to `variableSites`, the rate variation of the other sites. */
export function withInvariantSites(variableSites: RateVariation): RateVariation {
  const { categoryCount: count, free } = variableSites;
  const hasRidge = variableSites.blocks.includes(ALPHA);
  const isRidgeFree = (fixed: FixedParameters): boolean =>
    hasRidge && !(ALPHA.id in fixed || P_INVARIANT.id in fixed);
  return {
    ...variableSites,
    blocks: [...variableSites.blocks, P_INVARIANT],
    categoryCount: count + 1,
    free: free && {
      toValues: ({ rates, proportions }) => ({
        ...free.toValues({ rates: rates.slice(0, count), proportions: proportions.slice(0, count) }),
        pInvariant: proportions.slice(count),
      }),
    },

    getCategories(values) {
      const [p] = values.pInvariant;
      const { rates, proportions } = variableSites.getCategories(values);
      return {
        rates: Float64Array.of(...rates.map((rate) => rate / (1 - p)), 0),
        proportions: Float64Array.of(...proportions.map((proportion) => proportion * (1 - p)), p),
      };
    },

    pullBack(values, { rates: rateGradient, proportions: proportionGradient }) {
      const [p] = values.pInvariant;
      const { rates, proportions } = variableSites.getCategories(values);
      const derivative =
        dot(rates, rateGradient) / (1 - p) ** 2 -
        dot(proportions, proportionGradient) +
        proportionGradient[count];
      const gradient = variableSites.pullBack(values, {
        rates: rates.map((_, c) => rateGradient[c] / (1 - p)),
        proportions: proportions.map((_, c) => proportionGradient[c] * (1 - p)),
      });
      return { ...gradient, pInvariant: Float64Array.of(derivative) };
    },

    createInformationSolver(point, data) {
      const solve = createJointSolver([variableSites, INVARIANT_GROUP], point, data);
      if (!hasRidge) return solve;
      // Adds variance along the α–pInvariant ridge. For α's coordinate u, sinh(2u) is ∂(1/α)/∂u.
      const derivative = Math.sinh(2 * point.coordinates.alpha[0]);
      const direction = Float64Array.of(-getMeanSquaredRate(point.values) / Math.max(1, derivative), 1);
      const variance = 10 / (10 + data.substitutionCount);
      return (b) => addScaled(solve(b), variance * dot(direction, b), direction);
    },

    // The α–pInvariant ridge ends at +G alone and +I alone. The +I start keeps the mean squared rate.
    getNestedStarts(values, fixedParameters) {
      if (!isRidgeFree(fixedParameters)) return [];
      const { rates, proportions } = variableSites.getCategories(values);
      const meanSquare = dot(multiplyBy(rates.slice(), rates), proportions) / (1 - values.pInvariant[0]);
      const invariantOnly = toBlockValues({ alpha: ALPHA.bounds[1], pInvariant: 1 - 1 / meanSquare });
      return [getRidgePoint(values, 0), invariantOnly];
    },

    // The α–pInvariant ridge of lnL often has two local optima.
    getRestartPoints: (values, fixedParameters) =>
      isRidgeFree(fixedParameters)
        ? [0, 0.4, 0.8, 1].map((fraction) => getRidgePoint(values, fraction))
        : (variableSites.getRestartPoints?.(values, fixedParameters) ?? []),
  };
}

const getMeanSquaredRate = ({ alpha, pInvariant }: BlockValues): number =>
  (1 + 1 / alpha[0]) / (1 - pInvariant[0]);

/** Returns the (α, pInvariant) with the mean squared rate of `values`, and pInvariant at `fraction` of its maximum. */
function getRidgePoint(values: BlockValues, fraction: number): BlockValues {
  const meanSquare = getMeanSquaredRate(values);
  const pInvariant = Math.max(0.01, fraction * (1 - 1 / meanSquare));
  return toBlockValues({ pInvariant, alpha: 1 / Math.max(0.01, meanSquare * (1 - pInvariant) - 1) });
}
