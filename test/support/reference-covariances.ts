import { inverse, Matrix } from "ml-matrix";
import { expect } from "vitest";
import type { Dataset } from "../../src/data/dataset.ts";
import { encodeDataset, Fitter } from "../../src/inference/fitting/fitter.ts";
import { type Fit, getParametersAtBound } from "../../src/inference/fitting/optimum.ts";
import { estimateUncertainty } from "../../src/inference/uncertainty.ts";
import { parseModel } from "../../src/io/model/model-name.ts";

const STEP = 1e-4;

/** A reference for `computeCovariances`: the full Hessian and every site's score, by central differences. */
async function computeReferenceCovariances(fit: Fit) {
  const { objective, point } = fit;
  const { coordinates, likelihood, model } = objective;
  const fixedIndexes = [...Object.keys(fit.fixedParameters), ...getParametersAtBound(fit)].map((name) =>
    coordinates.indexOf(name),
  );
  // Proportions sum to 1, so one of their coordinates is redundant.
  for (const { id, offset } of coordinates.slices.filter(({ transform }) => transform.isSimplex))
    fixedIndexes.push(offset + point.values[id].indexOf(Math.max(...point.values[id])));
  const freeIndexes = [...point.x.keys()].filter((i) => !fixedIndexes.includes(i));
  const differentiateNumerically = async (evaluate: (x: Float64Array) => Promise<number[]>) => {
    const rows = [];
    for (const i of freeIndexes) {
      const [up, down] = [
        await evaluate(point.x.with(i, point.x[i] + STEP)),
        await evaluate(point.x.with(i, point.x[i] - STEP)),
      ];
      rows.push(up.map((value, j) => (value - down[j]) / (2 * STEP)));
    }
    return new Matrix(rows);
  };
  const hessian = await differentiateNumerically(async (x) => {
    const { gradient } = await objective.evaluate(x);
    return freeIndexes.map((i) => -gradient[i]);
  });
  const scores = await differentiateNumerically(async (x) =>
    Array.from(
      await likelihood.computePatternLnL(model, coordinates.toValues(x)),
      (lnL, p) => lnL * Math.sqrt(likelihood.patterns.patternWeights[p]),
    ),
  );
  const jacobian = await differentiateNumerically(async (x) =>
    coordinates.scalars.map(({ id }) => coordinates.toValues(x)[id][0]),
  );
  const columns = jacobian.transpose().mmul(inverse(hessian));
  const influences = columns.mmul(scores);
  return { hessian: columns.mmul(jacobian), sandwich: influences.mmul(influences.transpose()) };
}

/** Fits `model` to `dataset`, and expects both kinds of standard error within 3% of the reference, correlations within 0.03. */
export async function expectReferenceCovariances(dataset: Dataset, model: string) {
  const fit = await new Fitter(encodeDataset(dataset, {}), dataset.topologies[0], {}, {}).fit(
    parseModel(model, {}),
  );
  const uncertainty = (await estimateUncertainty(fit))!;
  const { hessian, sandwich } = await computeReferenceCovariances(fit);
  const getIndex = (name: string) => fit.objective.coordinates.scalars.findIndex(({ id }) => id === name);
  const getError = (matrix: Matrix, name: string) => Math.sqrt(matrix.get(getIndex(name), getIndex(name)));
  const names = Object.keys(uncertainty.standardErrors).filter(
    (name) => !getParametersAtBound(fit).includes(name),
  );
  expect(names).not.toEqual([]);
  const relativeErrors = names.flatMap((name) => [
    Math.abs(uncertainty.standardErrors[name]! / getError(sandwich, name) - 1),
    Math.abs(uncertainty.hessianErrors[name]! / getError(hessian, name) - 1),
  ]);
  expect(Math.max(...relativeErrors)).toBeLessThan(0.03);
  for (const a of names) {
    for (const b of names) {
      const correlation =
        sandwich.get(getIndex(a), getIndex(b)) / (getError(sandwich, a) * getError(sandwich, b));
      expect(Math.abs(uncertainty.correlations[a][b] - correlation)).toBeLessThan(0.03);
    }
  }
}
