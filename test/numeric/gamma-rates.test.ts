import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ALPHA } from "../../src/models/rates/gamma.ts";
import { computeGammaRates } from "../../src/numeric/distributions.ts";

test("discrete gamma rates are positive and increasing for every valid shape and category count", async () => {
  const [min, max] = ALPHA.bounds;
  const shapes = fc.double({ min, max, noNaN: true });
  await fc.assert(
    fc.property(shapes, fc.integer({ min: 2, max: 32 }), (alpha, count) => {
      computeGammaRates(alpha, count).forEach((rate, i, rates) =>
        expect(rate).toBeGreaterThan(rates[i - 1] ?? 0),
      );
    }),
    {
      seed: 1,
      numRuns: 500,
      examples: [
        [min, 32],
        [max, 32],
      ],
    },
  );
});

test("discrete gamma rates match closed forms and published values", () => {
  // With α = 1 the gamma is exponential: the mass below the quantile q is q + (1 − q) ln(1 − q).
  const getMass = (q: number) => (q === 1 ? 1 : q + (1 - q) * Math.log(1 - q));
  computeGammaRates(1, 4).forEach((rate, i) =>
    expect(rate).toBeCloseTo(4 * (getMass((i + 1) / 4) - getMass(i / 4)), 12),
  );
  // Published rates from Yang (1994), for α = 0.5.
  expect(Array.from(computeGammaRates(0.5, 4), (rate) => rate.toFixed(4))).toEqual([
    "0.0334",
    "0.2519",
    "0.8203",
    "2.8944",
  ]);
  // With a large shape the gamma is nearly normal, so its top quartile's mean is 1.2711 SDs above the mean.
  expect((computeGammaRates(1000, 4)[3] - computeGammaRates(1000, 4)[0]) * Math.sqrt(1000)).toBeCloseTo(
    2 * 1.2711,
    3,
  );
});
