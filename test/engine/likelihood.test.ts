import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { simulate } from "../../src/analyses/simulate/run.ts";
import { buildTreeFromEdges, listEdges } from "../../src/data/tree.ts";
import { MAX_ALWAYS_CACHED_COMPONENTS, OPERATION_SIZE } from "../../src/engine/block-job.ts";
import { type BlockSizes, chooseBlockSizes } from "../../src/engine/block-plan.ts";
import { Likelihood } from "../../src/engine/likelihood.ts";
import { LikelihoodObjective } from "../../src/inference/fitting/objective.ts";
import { parseModel } from "../../src/io/model/model-name.ts";
import { buildModel, getInitialValues } from "../../src/models/model.ts";
import { toBlockValues } from "../../src/models/parameters.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { sum } from "../../src/numeric/vectors.ts";
import { createSeedChecker, estimateDerivative, expectRelativelyClose } from "../support/property-checks.ts";
import {
  createBlockOptions,
  createTestDataset,
  createTestFitter,
  generateRandomCase,
  generateRandomTree,
  shuffleItems,
} from "../support/random-case.ts";
import { computeReferenceSiteLnL } from "../support/reference-likelihood.ts";
import { MODEL_CASES } from "./model-cases.ts";

const checkSeeds = createSeedChecker(2018);

describe.each(MODEL_CASES)("$modelName", ({ modelName, isExpensive, isCodonModel, caseOptions }) => {
  const model = buildModel(parseModel(modelName), {});

  it("matches the finite-difference gradient", () =>
    checkSeeds(isExpensive ? 3 : 12, async (seed) => {
      const { dataset, values } = generateRandomCase(seed, modelName, {
        ...caseOptions,
        zeroLengthProbability: 0,
      });
      const objective = new LikelihoodObjective(createTestFitter(dataset).likelihood, model);
      const x = objective.coordinates.fromValues(values);
      const { gradient } = await objective.evaluate(x);
      // The step is large because rounding errors are significant in the probabilities of multiple substitutions.
      for (let i = 0; i < x.length; i++) {
        const expected = await estimateDerivative(
          (offset) => objective.computeLnL(x.with(i, x[i] + offset)),
          5e-4,
        );
        expectRelativelyClose(gradient[i], expected, isCodonModel ? 1e-4 : 1e-5);
      }
    }));

  it("is unchanged by rerooting, the order of taxa and the block size", () =>
    checkSeeds(isExpensive ? 5 : 20, async (seed) => {
      const { dataset, values, random } = generateRandomCase(seed, modelName, {
        ...caseOptions,
        maxTaxonCount: 14,
        maxSiteCount: 40,
      });
      const { likelihood } = createTestFitter(dataset);
      const expected = await likelihood.evaluate(model, values);

      const { tree } = dataset.topologies[0];
      const nodes = Array.from({ length: tree.parent.length + 1 }, (_, i) => i);
      const nodeOrder = [
        ...shuffleItems(nodes.slice(0, tree.tips.length), random),
        ...shuffleItems(nodes.slice(tree.tips.length), random),
      ];
      const edges = listEdges(tree).map(({ from, to, length }) => ({
        from: nodeOrder.indexOf(from),
        to: nodeOrder.indexOf(to),
        length,
      }));
      const rerooted = buildTreeFromEdges(
        tree.tips.map((_, i) => tree.tips[nodeOrder[i]]),
        shuffleItems(edges, random),
      );
      const { names, sequences } = dataset.alignment;
      const reordered = createTestDataset(
        { names: names.toReversed(), sequences: sequences.toReversed() },
        rerooted,
        dataset.kind,
      );
      const lnL = await createTestFitter(reordered).likelihood.computeLnL(model, {
        ...values,
        lengths: rerooted.lengths,
      });
      expectRelativelyClose(lnL, expected.lnL, 1e-8);

      const blockedLikelihood = new Likelihood(
        likelihood.patterns,
        tree,
        createBlockOptions(1 + Math.floor(7 * random())),
      );
      const actual = await blockedLikelihood.evaluate(model, values);
      expectRelativelyClose(actual.lnL, expected.lnL, 1e-12);
      actual.valueGradient.lengths.forEach((derivative, b) =>
        expectRelativelyClose(derivative, expected.valueGradient.lengths[b], 1e-6),
      );
      expect(await blockedLikelihood.computePatternLnL(model, values)).toEqual(
        await likelihood.computePatternLnL(model, values),
      );
    }));
});

it.each(["F81+FO+G4", "LG:VP+FO+G4"])(
  "%s matches the finite-difference gradient at a branch of length zero",
  (modelName) =>
    checkSeeds(15, async (seed) => {
      const {
        dataset,
        spec,
        values: initialValues,
        random,
      } = generateRandomCase(seed, modelName, { zeroLengthProbability: 0 });
      const model = buildModel(spec, {});
      const { likelihood } = createTestFitter(dataset);
      if (initialValues.lengths.length === 1) return; // Two differing taxa cannot be at distance zero.
      const branch = Math.floor(random() * initialValues.lengths.length);
      const getValues = (length: number, alpha = initialValues.alpha[0]) => ({
        ...initialValues,
        alpha: Float64Array.of(alpha),
        lengths: initialValues.lengths.with(branch, length),
      });
      const { lnL, valueGradient: gradient } = await likelihood.evaluate(model, getValues(0));
      const step = 1e-4 / Math.max(1e3, Math.abs(gradient.lengths[branch]));
      const [lnLAtStep, lnLAtTwoSteps] = [
        await likelihood.computeLnL(model, getValues(step)),
        await likelihood.computeLnL(model, getValues(2 * step)),
      ];
      expectRelativelyClose(
        gradient.lengths[branch],
        (4 * lnLAtStep - lnLAtTwoSteps - 3 * lnL) / (2 * step),
        1e-4,
      );
      const [upper, lower] = await Promise.all(
        [1e-5, -1e-5].map((offset) =>
          likelihood.computeLnL(model, getValues(0, initialValues.alpha[0] + offset)),
        ),
      );
      expectRelativelyClose(gradient.alpha[0], (upper - lower) / 2e-5, 1e-5);
    }),
);

describe("trees large enough to underflow", () => {
  const spec = parseModel("LG+FO+I+G2");
  const model = buildModel(spec, {});
  const random = createRandom(7);
  const buildStarTree = (taxonCount: number) => {
    const tips = Array.from({ length: taxonCount }, (_, i) => `t${i}`);
    return buildTreeFromEdges(
      tips,
      tips.map((_, to) => ({ from: taxonCount, to, length: 0.1 })),
    );
  };

  it.each([
    ["binary", generateRandomTree(1200, random, () => (random() < 0.5 ? 0.05 : 0.5))],
    ["a star", buildStarTree(1200)],
  ])("match the reference lnL and the finite-difference gradient when %s", async (_, tree) => {
    const sequences = tree.tips.map(
      (_, i) => `A${"ARNDCQEGHI"[Math.floor(10 * random())]}${i < 580 ? "W" : "K"}${i % 2 ? "C" : "D"}`,
    );
    const dataset = createTestDataset({ names: tree.tips, sequences }, tree);
    const values = {
      frequencies: new Float64Array(20).fill(0.05),
      ...toBlockValues({ alpha: 0.5, pInvariant: 0.2 }),
      lengths: tree.lengths,
    };
    const objective = new LikelihoodObjective(createTestFitter(dataset).likelihood, model);
    const x = objective.coordinates.fromValues(values);
    const { lnL, gradient } = await objective.evaluate(x);
    const expected = computeReferenceSiteLnL(dataset, spec, values);
    expect(Math.min(...expected)).toBeLessThan(Math.log(Number.MIN_VALUE));
    expectRelativelyClose(lnL, sum(expected), 1e-9);
    for (const i of [0, 20, 21, 22, 700, x.length - 1]) {
      const difference =
        (await objective.computeLnL(x.with(i, x[i] + 1e-5))) -
        (await objective.computeLnL(x.with(i, x[i] - 1e-5)));
      expectRelativelyClose(gradient[i], difference / 2e-5, 1e-5);
    }
  });
});

it("keeps every block within the kernel's 1 GB limit on one allocation, or throws a limit error", async () => {
  const dimensions = [fc.integer({ min: 2, max: 20_000 }), fc.integer({ min: 1, max: 1e6 })] as const;
  const checkSizes = (
    taxonCount: number,
    patternCount: number,
    stateCount: number,
    componentCount: number,
  ) => {
    // With more components, the kernel caches only those that fit in 64 MB, and at least one.
    const cachedCount = componentCount <= MAX_ALWAYS_CACHED_COMPONENTS ? componentCount : 4;
    const padCount = (count: number) => 4 * Math.ceil(count / 4);
    // The worst case has no site repeats. Each taxon adds a tip, an inner node, and a transition matrix.
    const getBlockBytes = (size: number) =>
      8 *
      padCount(stateCount) *
      cachedCount *
      taxonCount *
      (padCount(Math.min(size, stateCount + 4)) + padCount(size) + padCount(stateCount));
    let sizes: BlockSizes;
    try {
      sizes = chooseBlockSizes(taxonCount, patternCount, stateCount, componentCount);
    } catch (error) {
      expect(error).toMatchObject({ code: "limit" });
      expect(getBlockBytes(8)).toBeGreaterThan(0.8 * 2 ** 30);
      return;
    }
    expect(sizes.safeSize).toBeGreaterThanOrEqual(1);
    expect(sizes.preferredSize).toBeGreaterThanOrEqual(sizes.safeSize);
    expect(getBlockBytes(sizes.safeSize)).toBeLessThan(2 ** 30);
    const maxRowCount = sizes.maxRepeatClassCount + taxonCount * (2 * 3 + padCount(stateCount));
    if (sizes.preferredSize > sizes.safeSize)
      expect(8 * padCount(stateCount) * cachedCount * maxRowCount).toBeLessThan(2 ** 30);
  };
  const property = fc.property(
    ...dimensions,
    fc.constantFrom(20, 61),
    fc.integer({ min: 1, max: 33 }),
    checkSizes,
  );
  await fc.assert(property, { seed: 6, numRuns: 5000 });
  expect(chooseBlockSizes(20_000, 1e5, 20, 5).safeSize).toBeGreaterThan(10);
});

it("uses the safe block size when the preferred size has too many repeat classes, with the same lnL", async () => {
  const sizes = new Set<number>();
  for (let seed = 0; seed < 20; seed++) {
    const random = createRandom(seed);
    const tree = generateRandomTree(12, random, () => 0.1);
    const fitter = createTestFitter(
      createTestDataset(simulate(tree, { model: "LG+G4{0.5}", sites: 200, seed }), tree),
    );
    const model = fitter.buildModel(parseModel("LG+G4"));
    const values = { ...getInitialValues(model), lengths: tree.lengths };
    const maxClassCount = 200 + 400 * random();
    const mixedSizeLikelihood = new Likelihood(
      fitter.likelihood.patterns,
      tree,
      createBlockOptions(40, 7, maxClassCount),
    );
    for (const { operations, patternWeights } of mixedSizeLikelihood.getBlockPlan(model).blocks) {
      const classCount = sum(operations.filter((_, i) => i % OPERATION_SIZE === 3));
      expect(patternWeights.length <= 7 || classCount <= maxClassCount).toBe(true);
      sizes.add(patternWeights.length);
    }
    expect(await mixedSizeLikelihood.computeLnL(model, values)).toBeCloseTo(
      await fitter.likelihood.computeLnL(model, values),
      8,
    );
  }
  expect([...sizes]).toEqual(expect.arrayContaining([7, 40]));
});
