import { expect, test } from "vitest";
import { createRandom, drawMultinomial } from "../../src/numeric/random.ts";
import { sum } from "../../src/numeric/vectors.ts";

test.each([3, 200, 1e7])("%i trials give the multinomial's total, means and variances", (trials) => {
  const probabilities = Float64Array.of(0.7, 0, 0.05, 0.25, 0);
  const random = createRandom(1);
  const draws = Array.from({ length: 4000 }, () => drawMultinomial(trials, probabilities, random));
  expect(new Set(draws.map(sum))).toEqual(new Set([trials]));
  probabilities.forEach((p, cell) => {
    const deviations = draws.map((counts) => counts[cell] - trials * p);
    const variance = trials * p * (1 - p);
    expect(Math.abs(sum(deviations))).toBeLessThanOrEqual(4 * Math.sqrt(4000 * variance));
    expect(Math.abs(sum(deviations.map((d) => d * d)) / 4000 - variance)).toBeLessThanOrEqual(
      0.15 * variance,
    );
  });
});
