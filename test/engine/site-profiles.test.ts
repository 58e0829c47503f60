import { describe, expect, it } from "vitest";
import { withSites } from "../../src/data/dataset.ts";
import { expandToSites, selectPatterns } from "../../src/data/patterns.ts";
import { Likelihood } from "../../src/engine/likelihood.ts";
import { encodeDataset, Fitter } from "../../src/inference/fitting/fitter.ts";
import { LikelihoodObjective } from "../../src/inference/fitting/objective.ts";
import { parseModel } from "../../src/io/model/model-name.ts";
import { createBranchSetModel } from "../../src/models/branch-set-model.ts";
import { createGroupEffects } from "../../src/models/linked-models.ts";
import { getInitialValues } from "../../src/models/model.ts";
import { withSubstitutionCounts } from "../../src/models/substitution-counts.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { normaliseBySum } from "../../src/numeric/vectors.ts";
import { createSeedChecker, estimateDerivative, expectRelativelyClose } from "../support/property-checks.ts";
import {
  createBlockOptions,
  createTestDataset,
  generateRandomCase,
  generateRandomTree,
} from "../support/random-case.ts";
import { computeReferenceSiteLnL } from "../support/reference-likelihood.ts";

const checkSeeds = createSeedChecker(2018);

function createSiteFitter(dataset, profiles, modelName) {
  const settings = { siteFrequencies: { test: { profiles } } };
  const fitter = new Fitter(encodeDataset(dataset, settings), dataset.topologies[0], settings, {});
  return { likelihood: fitter.likelihood, model: fitter.buildModel(parseModel(modelName, settings)) };
}

/** Returns a profile whose frequencies span `decadeCount` orders of magnitude. */
const drawProfile = (random, decadeCount) => [
  ...normaliseBySum(new Float64Array(20).map(() => 10 ** (-decadeCount * random()))),
];

/** Returns a random case in which every column appears twice, with the same profile or with another. */
function generateSiteCase(seed, modelName, options = {}) {
  const {
    dataset: original,
    values,
    random,
    spec,
  } = generateRandomCase(seed, modelName.replace("+SSF{test}", "+FQ"), { maxSiteCount: 4, ...options });
  const { names, sequences } = original.alignment;
  const dataset = { ...original, alignment: { names, sequences: sequences.map((row) => row + row) } };
  const firstHalf = Array.from(sequences[0], () => drawProfile(random, 7 * random()));
  const profiles = [...firstHalf, ...firstHalf.map((row) => (random() < 0.5 ? row : drawProfile(random, 2)))];
  return {
    dataset,
    profiles,
    values,
    random,
    referenceSpec: spec,
    ...createSiteFitter(dataset, profiles, modelName),
  };
}

const computeExpectedLnL = ({ dataset, profiles, values, referenceSpec }) =>
  profiles.map(
    (profile, site) =>
      computeReferenceSiteLnL(withSites(dataset, [site]), referenceSpec, {
        ...values,
        frequencies: Float64Array.from(profile),
      })[0],
  );

const computeSiteLnL = async (likelihood, model, values) =>
  expandToSites(await likelihood.computePatternLnL(model, values), likelihood.patterns.patternOfSite);

async function expectExactGradient(objective, x) {
  const { gradient } = await objective.evaluate(x);
  for (let i = 0; i < x.length; i += 1 + Math.floor(x.length / 50)) {
    const expected = await estimateDerivative(
      (offset) => objective.computeLnL(x.with(i, x[i] + offset)),
      5e-4,
    );
    expectRelativelyClose(gradient[i], expected, 1e-5);
  }
}

describe.each([
  "LG+SSF{test}+G4",
  "F81+SSF{test}+E",
  "F81:VP+SSF{test}+I+G4",
  "WAG:CAGT+SSF{test}+R5",
  "GTR20+SSF{test}+I+R2",
])("%s", (modelName) => {
  it("matches the reference lnL of each site", () =>
    checkSeeds(5, async (seed) => {
      const testCase = generateSiteCase(seed, modelName, { maxTaxonCount: 7 });
      const actual = await computeSiteLnL(testCase.likelihood, testCase.model, testCase.values);
      computeExpectedLnL(testCase).forEach((lnL, site) => expectRelativelyClose(actual[site], lnL, 1e-8));
    }));

  it("matches the finite-difference gradient", () =>
    checkSeeds(6, async (seed) => {
      const { likelihood, model, values } = generateSiteCase(seed, modelName, { zeroLengthProbability: 0 });
      const objective = new LikelihoodObjective(likelihood, model);
      await expectExactGradient(objective, objective.coordinates.fromValues(values));
    }));
});

it("site profiles have the exact gradient at zero weights, where all nonzero eigenvalues are equal", () =>
  checkSeeds(6, async (seed) => {
    const { likelihood, model, values } = generateSiteCase(seed, "F81:VG+SSF{test}+G4", {
      zeroLengthProbability: 0,
    });
    const objective = new LikelihoodObjective(likelihood, model);
    const zeros = { V: Float64Array.of(0), G: Float64Array.of(0) };
    await expectExactGradient(objective, objective.coordinates.fromValues({ ...values, ...zeros }));
  }));

it("site profiles have the exact gradient when a weight differs among branch sets", () =>
  checkSeeds(5, async (seed) => {
    const { likelihood, model, values, random } = generateSiteCase(seed, "LG:V+SSF{test}+G4", {
      zeroLengthProbability: 0,
    });
    const setOfBranch = Int32Array.from(values.lengths, (_, branch) => branch % 2);
    const branchModel = createBranchSetModel(model, setOfBranch, createGroupEffects(model.terms[0], [0, 1]));
    const objective = new LikelihoodObjective(likelihood, branchModel);
    const x = objective.coordinates.fromValues({
      ...branchModel.expandValues(values),
      lengths: values.lengths,
    });
    expectRelativelyClose(await objective.computeLnL(x), await likelihood.computeLnL(model, values), 1e-10);
    await expectExactGradient(
      objective,
      x.map((u) => u * (1 + 0.2 * random())),
    );
  }));

it("sites keep their profiles in any resample and at any block size", () =>
  checkSeeds(15, async (seed) => {
    const { likelihood, model, values, random, profiles } = generateSiteCase(seed, "LG+SSF{test}+G4", {
      maxSiteCount: 20,
    });
    const expected = await computeSiteLnL(likelihood, model, values);
    const sites = Int32Array.from(profiles, () => Math.floor(random() * profiles.length));
    const options = createBlockOptions(1 + Math.floor(5 * random()));
    const resample = new Likelihood(selectPatterns(likelihood.patterns, sites), likelihood.tree, options);
    expect(await computeSiteLnL(resample, model, values)).toEqual(expandToSites(expected, sites));
  }));

it("the tree search's eigensystems, and the lnL by rate, agree with the blocks under site profiles", () =>
  checkSeeds(6, async (seed) => {
    const { likelihood, model, values } = generateSiteCase(seed, "LG:V+SSF{test}+E");
    const { patterns } = likelihood;
    const lengths = values.lengths.map((length) => 3 * length);
    const expected = await likelihood.computePatternLnL(model, { ...values, lengths });
    const [, byRate] = await likelihood.computePatternLnLByRate(model, values, [0.5, 3], () => true);
    const { eigenSystems, systemOfPattern, components } = likelihood.createJob(model, values).mixture;
    for (const [pattern, lnL] of expected.entries()) {
      const mixture = { eigenSystems: [eigenSystems[systemOfPattern[pattern]]], components };
      const singleModel = { ...model, buildMixture: () => ({ mixture, pullBack: () => ({}) }) };
      const actual = await new Likelihood(patterns, likelihood.tree).computePatternLnL(singleModel, {
        lengths,
      });
      expectRelativelyClose(actual[pattern], lnL, 1e-8);
      expectRelativelyClose(byRate[pattern], lnL, 1e-12);
    }
  }));

it("equal site profiles give the lnL, gradient and substitution counts of one matrix, on a tree that needs rescaling", async () => {
  const random = createRandom(5);
  const tree = generateRandomTree(400, random, () => 0.05 + random());
  const sequences = tree.tips.map(() =>
    Array.from({ length: 3 }, () => "ARNDCQEGHILKB"[Math.floor(13 * random())]).join(""),
  );
  const dataset = createTestDataset({ names: tree.tips, sequences }, tree);
  const profile = drawProfile(random, 1);
  const { likelihood, model } = createSiteFitter(dataset, [profile, profile, profile], "LG:V+SSF{test}+G4");
  const singleModel = createSiteFitter(dataset, [profile, profile, profile], "LG:V+FQ+G4").model;
  const values = { ...getInitialValues(model), lengths: tree.lengths };
  const actual = await likelihood.evaluate(withSubstitutionCounts(model), values);
  const expected = await likelihood.evaluate(withSubstitutionCounts(singleModel), {
    ...values,
    frequencies: Float64Array.from(profile),
  });
  expect(expected.lnL).toBeLessThan(3 * Math.log(Number.MIN_VALUE));
  expectRelativelyClose(actual.lnL, expected.lnL, 1e-12);
  for (const id of ["lengths", "alpha", "V", "observed", "expected"])
    expected.valueGradient[id].forEach((value, i) =>
      expectRelativelyClose(actual.valueGradient[id][i], value, 1e-6),
    );
});
