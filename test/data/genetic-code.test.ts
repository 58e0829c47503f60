import { expect, test } from "vitest";
import { AMINO_ACIDS, BRAUN_PROPERTIES, type Property } from "../../src/data/amino-acids.ts";
import { getGeneticCode, getMutationalDistances } from "../../src/data/genetic-code.ts";
import { sum } from "../../src/numeric/vectors.ts";

function computeCorrelation(x: Property, y: Property) {
  const centreValues = (values: Property) => values.map((value) => value - sum(values) / values.length);
  const computeCovariance = (a: Property, b: Property) =>
    sum(centreValues(a).map((value, i) => value * centreValues(b)[i]));
  return computeCovariance(x, y) / Math.sqrt(computeCovariance(x, x) * computeCovariance(y, y));
}

test("the built-in properties have the correlations that Braun reports", () => {
  const { V, P, C, A } = BRAUN_PROPERTIES;
  expect(computeCorrelation(V, A)).toBeCloseTo(0.716, 3);
  expect(computeCorrelation(C, A)).toBeCloseTo(-0.474, 3);
  expect(computeCorrelation(C, P)).toBeCloseTo(0.37, 2);
  expect(computeCorrelation(C.toSpliced(4, 1), P.toSpliced(4, 1))).toBeCloseTo(0.809, 3);
});

test("the mutational distances N and T follow from the genetic code", () => {
  const getDistances = (code: number, [from, to]: string) => {
    const { differenceCount, needsTransversion } = getMutationalDistances(getGeneticCode(code));
    const cell = AMINO_ACIDS.indexOf(from) * 20 + AMINO_ACIDS.indexOf(to);
    return [differenceCount[cell], needsTransversion[cell]];
  };
  expect(getDistances(1, "RW")).toEqual([1, 0]); // CGG–TGG
  expect(getDistances(1, "CM")).toEqual([3, 1]);
  expect(getDistances(2, "CM")).toEqual([3, 1]);
  expect(getDistances(1, "RM")).toEqual([1, 1]); // AGG–ATG, but AGG is a stop in mitochondria
  expect(getDistances(2, "RM")).toEqual([2, 1]);
  expect(getMutationalDistances(getGeneticCode(1)).differenceCount.filter((n) => n === 1)).toHaveLength(
    2 * 75,
  );
});

test("each genetic code has the expected number of sense codons", () => {
  expect([1, 2, 5, 6, 23].map((id) => getGeneticCode(id).codons.length)).toEqual([61, 60, 62, 63, 60]);
  expect(() => getGeneticCode(7)).toThrow("`code`");
});
