import { describe, it } from "vitest";
import { Likelihood } from "../../src/engine/likelihood.ts";
import { SearchKernel } from "../../src/engine/search-kernel.ts";
import { buildSearchModel } from "../../src/engine/search-model.ts";
import { createExchangeabilityModel } from "../../src/models/exchangeabilities.ts";
import { buildRateMatrix, diagonaliseRateMatrix, pullBackRateMatrix } from "../../src/models/rate-matrix.ts";
import { addScaled, dot, normaliseBySum, sum } from "../../src/numeric/vectors.ts";
import { createSeedChecker, estimateDerivative, expectRelativelyClose } from "../support/property-checks.ts";
import { createBlockOptions, createTestFitter, generateRandomCase } from "../support/random-case.ts";
import { buildReferenceRateMatrix, computeReferenceMixtureLnL } from "../support/reference-likelihood.ts";

const checkSeeds = createSeedChecker(14);

/**
 * Draws one to three frequency vectors, each with one to three rate matrices that differ in their property weights. A
 * component uses one vector, and either one of its matrices or one for each branch. Some rates are zero.
 */
function generateRandomMixture(seed, modelName, { perBranchProbability = 0.6, ...caseOptions }) {
  const { dataset, spec, random, values: caseValues } = generateRandomCase(seed, modelName, caseOptions);
  const drawList = (maxLength, createItem) =>
    Array.from({ length: 1 + Math.floor(random() * maxLength) }, (_, i) => createItem(i));
  const pickItem = (items) => items[Math.floor(random() * items.length)];
  const exchangeabilities = createExchangeabilityModel(spec, {});
  const values = { lengths: caseValues.lengths };
  // For each rate matrix, a map from its parameter ids to block ids in `values`.
  const blockIdMaps = [];
  const matrixGroups = drawList(3, (group) => {
    values[`frequencies${group}`] = normaliseBySum(caseValues.frequencies.map(() => 0.1 + random()));
    return drawList(3, () => {
      const entries = exchangeabilities.terms.map(({ id }) => [id, `${id}${blockIdMaps.length}`]);
      for (const [, blockId] of entries) values[blockId] = Float64Array.of(0.2 + 2 * random());
      return blockIdMaps.push({ frequencies: `frequencies${group}`, ...Object.fromEntries(entries) }) - 1;
    });
  });
  const matrixIndices = drawList(6, () => {
    const group = pickItem(matrixGroups);
    return random() < perBranchProbability
      ? Int32Array.from(values.lengths, () => pickItem(group))
      : pickItem(group);
  });
  values.mixtureWeights = normaliseBySum(Float64Array.from(matrixIndices, () => 0.1 + random()));
  values.rates = Float64Array.from(matrixIndices, (_, c) =>
    c > 0 && random() < 0.15 ? 0 : 0.1 + 2 * random(),
  );

  const getMatrixValues = (point) =>
    blockIdMaps.map((map) =>
      Object.fromEntries(Object.entries(map).map(([id, blockId]) => [id, point[blockId]])),
    );
  const model = {
    observedStateOf: exchangeabilities.observedStateOf,
    componentCount: matrixIndices.length,
    buildMixture(point) {
      const matrixValues = getMatrixValues(point);
      const matrices = matrixValues.map((entry) => buildRateMatrix(exchangeabilities, entry));
      const components = matrixIndices.map((eigenSystemIndex, c) => ({
        mixtureWeight: point.mixtureWeights[c],
        rate: point.rates[c],
        eigenSystemIndex,
      }));
      const pullBack = ({ mixtureWeights, rates, eigenSystems }) => {
        const gradient = { mixtureWeights, rates };
        eigenSystems.forEach((systemGradient, i) => {
          const terms = pullBackRateMatrix(exchangeabilities, matrixValues[i], matrices[i], systemGradient);
          for (const [id, term] of Object.entries(terms))
            addScaled((gradient[blockIdMaps[i][id]] ??= new Float64Array(term.length)), 1, term);
        });
        return gradient;
      };
      const eigenSystems = matrices.map((matrix) => diagonaliseRateMatrix(exchangeabilities, matrix));
      return { mixture: { eigenSystems, components }, pullBack };
    },
  };
  const computeExpectedSiteLnL = () => {
    const matrices = getMatrixValues(values).map((entry) => buildReferenceRateMatrix(spec, entry));
    const components = matrixIndices.map((index, c) => {
      const getMatrix = (branch) => matrices[typeof index === "number" ? index : index[branch]];
      return {
        mixtureWeight: values.mixtureWeights[c],
        rate: values.rates[c],
        pi: getMatrix(0).pi,
        getRateMatrix: (branch) => getMatrix(branch).q,
      };
    });
    return computeReferenceMixtureLnL(dataset, matrices[0].observedStates, components, values.lengths);
  };
  return { model, values, computeExpectedSiteLnL, random, likelihood: createTestFitter(dataset).likelihood };
}

describe.each([
  ["LG:VG+FO+E", 25, {}],
  ["F81:P+FO+E", 15, {}],
  ["AMP:V+FO+E", 3, { maxTaxonCount: 4, maxSiteCount: 5, zeroLengthProbability: 0 }],
])(
  "a random mixture of %s matrices that vary by component and by branch",
  (modelName, runCount, caseOptions) => {
    it("matches the reference lnL at every site, for any block size", () =>
      checkSeeds(runCount, async (seed) => {
        const { model, values, computeExpectedSiteLnL, random, likelihood } = generateRandomMixture(
          seed,
          modelName,
          caseOptions,
        );
        const { patterns, tree } = likelihood;
        const blockedLikelihood = new Likelihood(
          patterns,
          tree,
          createBlockOptions(1 + Math.floor(7 * random())),
        );
        const patternLnL = await blockedLikelihood.computePatternLnL(model, values);
        const expected = computeExpectedSiteLnL();
        expected.forEach((lnL, site) =>
          expectRelativelyClose(patternLnL[patterns.patternOfSite[site]], lnL, 1e-7),
        );
        expectRelativelyClose(await likelihood.computeLnL(model, values), sum(expected), 1e-7);
      }));

    it("matches the finite-difference gradient", () =>
      checkSeeds(runCount, async (seed) => {
        const options = { ...caseOptions, zeroLengthProbability: 0 };
        const { model, values, random, likelihood } = generateRandomMixture(seed, modelName, options);
        const { valueGradient } = await likelihood.evaluate(model, values);
        for (const [id, block] of Object.entries(values)) {
          const direction = block.map((value) => value * (2 * random() - 1));
          const computeLnL = (step) =>
            likelihood.computeLnL(model, { ...values, [id]: addScaled(block.slice(), step, direction) });
          expectRelativelyClose(
            dot(direction, valueGradient[id]),
            await estimateDerivative(computeLnL, 2e-3),
            1e-5,
          );
        }
      }));
  },
);

it("the search's edge evaluation matches the block lnL and derivative under a mixture of matrices", () =>
  checkSeeds(15, async (seed) => {
    const options = { perBranchProbability: 0, maxTaxonCount: 2, zeroLengthProbability: 0 };
    const { model, values, likelihood } = generateRandomMixture(seed, "LG:VG+FO+E", options);
    const { lnL, valueGradient } = await likelihood.evaluate(model, values);
    const kernel = new SearchKernel("double");
    const { patterns } = likelihood;
    const indices = Int32Array.from(patterns.patternWeights.keys());
    kernel.loadSearch(buildSearchModel(likelihood.createJob(model, values), patterns, indices, "double"));
    kernel.selectEdge(0, 1);
    const actual = kernel.evaluateEdge(values.lengths[0]);
    expectRelativelyClose(actual.lnL, lnL, 1e-9);
    expectRelativelyClose(actual.firstDerivative, valueGradient.lengths[0], 1e-7);
  }));
