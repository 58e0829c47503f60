import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { withSites } from "../../src/data/dataset.ts";
import { PartitionedLikelihood } from "../../src/engine/partitioned-likelihood.ts";
import { LikelihoodObjective } from "../../src/inference/fitting/objective.ts";
import { createBranchSetModel } from "../../src/models/branch-set-model.ts";
import { createGroupEffects, createSlopeEffect } from "../../src/models/linked-models.ts";
import { buildModel } from "../../src/models/model.ts";
import { createPartitionedModel } from "../../src/models/partitioned-model.ts";
import { addScaled, dot, sum } from "../../src/numeric/vectors.ts";
import { expectRelativelyClose } from "../support/property-checks.ts";
import { createTestFitter, generateRandomCase } from "../support/random-case.ts";
import {
  buildReferenceComponents,
  computeReferenceMixtureLnL,
  computeReferenceSiteLnL,
} from "../support/reference-likelihood.ts";

const MODELS = ["F81:VP+FO+G4", "LG:VG+C10Opt+G2", "LG:P~A+FQ+I+G2", "LG4X:V", "M0:P+FQ+E"];
const MODEL_INDICES = [0, 1, 2];
const seeds = fc.integer({ min: 1, max: 1e6 });

/** Returns a random case with three linked models. Each property weight has an effect for each of two groups, and a slope. */
function generateLinkedCase(seed, modelName) {
  const testCase = generateRandomCase(seed, modelName, { zeroLengthProbability: 0 });
  const baseModel = buildModel(testCase.spec, {});
  const groups = MODEL_INDICES.map((index) => index % 2);
  const covariate = groups.map(() => testCase.random() - 0.5);
  const effects = baseModel.terms
    .filter(({ isWeight }) => isWeight)
    .flatMap((term) => [...createGroupEffects(term, groups), createSlopeEffect(term, covariate)]);
  return { ...testCase, baseModel, effects, likelihood: createTestFitter(testCase.dataset).likelihood };
}

/** Returns a random point of `objective` near `values`, with its parameter values. */
function drawPoint({ coordinates, model }, { values, random }) {
  const x = coordinates
    .fromValues({ ...model.expandValues(values), lengths: values.lengths })
    .map((coordinate) => coordinate * (1 + 0.3 * random()) + 0.02 * random());
  return { x, values: coordinates.toValues(x) };
}

async function expectDirectionalDerivative(objective, x, random) {
  const { gradient } = await objective.evaluate(x);
  const direction = x.map(() => random() - 0.5);
  const [upper, lower] = await Promise.all(
    [1e-6, -1e-6].map((step) => objective.computeLnL(addScaled(x.slice(), step, direction))),
  );
  expectRelativelyClose((upper - lower) / 2e-6, dot(gradient, direction), 1e-4);
}

describe.each(MODELS)("under %s", (modelName) => {
  const numRuns = modelName.startsWith("M0") ? 1 : 4;

  it("branch sets match the reference lnL and the finite-difference gradient", () =>
    fc.assert(
      fc.property(seeds, async (seed) => {
        const testCase = generateLinkedCase(seed, modelName);
        const { random, spec, dataset, baseModel, effects, likelihood } = testCase;
        const setOfBranch = Int32Array.from(testCase.values.lengths, () => 3 * random());
        const model = createBranchSetModel(baseModel, setOfBranch, effects);
        const objective = new LikelihoodObjective(likelihood, model);
        const { x, values } = drawPoint(objective, testCase);
        const references = MODEL_INDICES.map((i) =>
          buildReferenceComponents(spec, model.getModelValues(i, values)),
        );
        const components = references[0].components.map((component, c) => ({
          ...component,
          getRateMatrix: (branch) => references[setOfBranch[branch]].components[c].getRateMatrix(branch),
        }));
        const expected = computeReferenceMixtureLnL(
          dataset,
          references[0].observedStates,
          components,
          values.lengths,
        );
        expect(await objective.computeLnL(x)).toBeCloseTo(sum(expected), 6);
        await expectDirectionalDerivative(objective, x, random);
      }),
      { seed: 1, numRuns },
    ));

  it("site partitions match the reference lnL and the finite-difference gradient", () =>
    fc.assert(
      fc.property(seeds, async (seed) => {
        const testCase = generateLinkedCase(seed, modelName);
        const { random, spec, dataset, baseModel, effects, likelihood } = testCase;
        fc.pre(likelihood.siteCount >= 3);
        const allSites = Int32Array.from(Array(likelihood.siteCount).keys());
        const partitionSites = MODEL_INDICES.map((i) => allSites.filter((site) => site % 3 === i));
        const siteCounts = partitionSites.map(({ length }) => length);
        const model = createPartitionedModel([baseModel, baseModel, baseModel], siteCounts, effects);
        const objective = new LikelihoodObjective(
          new PartitionedLikelihood(likelihood, partitionSites),
          model,
        );
        const { x, values } = drawPoint(objective, testCase);
        const expected = partitionSites.flatMap((sites, i) =>
          computeReferenceSiteLnL(withSites(dataset, [...sites]), spec, model.getModelValues(i, values)),
        );
        expect(await objective.computeLnL(x)).toBeCloseTo(sum(expected), 6);
        expect(dot(Float64Array.from(siteCounts), model.getPartitionRates(values))).toBeCloseTo(
          allSites.length,
          9,
        );
        await expectDirectionalDerivative(objective, x, random);
      }),
      { seed: 2, numRuns },
    ));
});
