import * as fc from "fast-check";
import { expect, test } from "vitest";
import { computeChiSquareTail, computeFTail } from "../../src/numeric/distributions.ts";

test("chi-square and F tails match their closed forms at two degrees of freedom", async () => {
  const drawUniform = (min: number, max: number) => fc.double({ min, max, noNaN: true });
  await fc.assert(
    fc.property(drawUniform(0, 200), drawUniform(0.5, 300), (x, df) => {
      expect(Math.log(computeChiSquareTail(x, 2))).toBeCloseTo(-x / 2, 8);
      expect(Math.log(computeFTail(x, 2, df))).toBeCloseTo((-df / 2) * Math.log1p((2 * x) / df), 6);
    }),
    { seed: 1 },
  );
});

test("tails with 120,000 degrees of freedom reach the normal limit, and underflow without throwing", () => {
  const df = 120_000;
  expect(computeChiSquareTail(df + 1.96 * Math.sqrt(2 * df), df)).toBeCloseTo(0.025, 3);
  expect(computeChiSquareTail(3 * df, df)).toBe(0);
  expect(computeChiSquareTail(df / 3, df)).toBe(1);
  expect(computeFTail(1e6, 5, df)).toBeLessThan(1e-300);
});

test("chi-square and F tails are between 0 and 1 for any statistic", async () => {
  const drawLogUniform = (min: number, max: number) =>
    fc.double({ min, max, noNaN: true }).map((e) => 10 ** e);
  await fc.assert(
    fc.property(
      drawLogUniform(-20, 15),
      drawLogUniform(-1, 7),
      drawLogUniform(-1, 7),
      (x, df, denominatorDf) =>
        [computeChiSquareTail(x, df), computeFTail(x, df, denominatorDf)].every((p) => p >= 0 && p <= 1),
    ),
    { seed: 1, numRuns: 3000 },
  );
});
