import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { EMPIRICAL_MATRICES } from "../../src/data/matrices.generated.ts";
import { prepareDataset, readAlignment, readTrees, simulate } from "../../src/index.ts";
import { recordFit } from "../../src/inference/fit-records.ts";
import { encodeDataset } from "../../src/inference/fitting/fitter.ts";
import { fitSubModels } from "../../src/inference/fitting/model-sets.ts";
import { LikelihoodObjective } from "../../src/inference/fitting/objective.ts";
import { proposeRateDistributions } from "../../src/inference/model-choice/rate-distributions.ts";
import { predictWeightSubsets } from "../../src/inference/model-choice/weight-subsets.ts";
import { chooseModel } from "../../src/inference/model-choice.ts";
import { parseModel } from "../../src/io/model/model-name.ts";
import { formatModelName, getDataKind, withWeights } from "../../src/models/spec.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { sum } from "../../src/numeric/vectors.ts";
import {
  createTestDataset,
  createTestFitter,
  generateRandomCase,
  generateRandomTree,
} from "../support/random-case.ts";
import { computeReferenceSiteLnL } from "../support/reference-likelihood.ts";

function simulateDataset(model, taxonCount, siteCount, seed = 1) {
  const random = createRandom(seed);
  const tree = generateRandomTree(taxonCount, random, () => 0.1 + 0.3 * random());
  const alignment = simulate(tree, { model, sites: siteCount, seed });
  return createTestDataset(alignment, tree, getDataKind(parseModel(model)));
}

function chooseOnOwnTree(dataset, sampleSize?: number) {
  const options = { effort: "standard", seed: 1, fixedTree: dataset.topologies[0].tree, sampleSize };
  return chooseModel(encodeDataset(dataset, {}), options, {}, {});
}

const getBic = (fitter, fit) => recordFit(fitter, fit).record.BIC;

describe("chooseModel", () => {
  it.each([
    ["JTT+E", "JTT+E", 6, 300],
    ["mtART+I{0.4}", "mtART+I", 8, 300],
    ["WAG:V{3}G{1.5}+G4{0.6}", "WAG:VG+G4", 8, 400],
    ["cpREV+R2{0.6,0.3,0.4,2.05}", "cpREV+R2", 16, 400],
    ["F81:P{4}+FQ+G4{1}", "F81:P+FQ+G4", 8, 300],
    ["LG4M+G4{0.8}", "LG4M+G4", 8, 400],
    ["M0{kappa=3,omega=0.3}:V{3}+FQ", "M0:V+FQ", 5, 300],
  ])("recovers %s from a simulation", async (model, expected, taxonCount, siteCount) => {
    const { fit } = await chooseOnOwnTree(simulateDataset(model, taxonCount, siteCount));
    expect(formatModelName(fit.spec)).toBe(expected);
  });

  it("chooses a profile mixture for site-heterogeneous data", async () => {
    const { fit } = await chooseOnOwnTree(simulateDataset("F81+C10+G4{1}", 8, 400));
    expect(formatModelName(fit.spec)).toBe("F81+C10+F+G4");
  });

  it("is no worse than every matrix, and than every subset of weights and rates of its matrix", async () => {
    const readExample = (name) => readFileSync(`fixtures/examples/ef1a/${name}`, "utf8");
    const topologies = [{ name: "tree", tree: readTrees(readExample("ecdysozoa.nwk"))[0] }];
    const alignment = readAlignment(readExample("EF1a.fasta"));
    const { fitter, fit, candidates } = await chooseOnOwnTree(
      prepareDataset({ name: "EF1a", alignment, topologies }),
    );
    const { base } = fit.spec;
    const names = [
      ...Object.keys(EMPIRICAL_MATRICES).flatMap((matrix) => [`${matrix}:VPCAGT+G4`, `${matrix}+FO+G4`]),
      ...["E", "I", "I+G4", "R2", "I+R2", "R3"].map(
        (rates) => `${base}:${fit.spec.weights.join("")}+${rates}`,
      ),
    ];
    const fits = [
      ...(await Promise.all(names.map((name) => fitter.fit(parseModel(name), { isLocal: true })))),
      ...(await fitSubModels(fitter, withWeights(fit.spec, Array.from("VPCAGT")), { onFit: () => {} })),
    ];
    expect(candidates[0].BIC).toBeCloseTo(Math.min(...fits.map((each) => getBic(fitter, each))), 2);
    for (const { model, lnL, k } of candidates) {
      const { record } = recordFit(fitter, await fitter.fit(parseModel(model)));
      expect([k, lnL]).toEqual([record.k, expect.closeTo(record.lnL, 0)]);
    }
  });

  it("screens a long alignment on a sample, and lists only fits to all sites", async () => {
    const dataset = simulateDataset("VT:A{1.5}+G4{2}", 8, 620);
    const { fitter, fit, candidates } = await chooseOnOwnTree(dataset, 200);
    expect(fitter.data.patterns.patternWeights.length).toBeGreaterThan(400);
    expect(formatModelName(fit.spec)).toBe("VT:A+G4");
    expect(fitter.likelihood.siteCount).toBe(620);
    const { lnL } = (await fitter.fit(parseModel("LG+G4"))).point;
    expect(candidates.find(({ model }) => model === "LG+G4").lnL).toBeCloseTo(lnL, 2);
    expect(candidates[0].lnL).toBeGreaterThan(lnL);
  });

  it("infers a tree if none is fixed, reports progress, and returns the same result each time", async () => {
    const data = encodeDataset({ ...simulateDataset("JTT+E", 5, 100), topologies: [] }, {});
    const statuses = [];
    const choose = (context) => chooseModel(data, { effort: "standard", seed: 1 }, {}, context);
    const [first, second] = [await choose({}), await choose({ onSearch: (status) => statuses.push(status) })];
    const stepCount = statuses.filter(({ stage }) => stage === "choosing the model").length;
    expect(stepCount).toBeGreaterThanOrEqual(first.candidates.length);
    expect(first.fit.objective.likelihood.tree).toEqual(first.fitter.topology.tree);
    expect(second.candidates).toEqual(first.candidates);
  });

  it.each([
    ["identical sequences", ["ACDEFGHIKL", "ACDEFGHIKL", "ACDEFGHIKL", "ACDEFGHIKL"]],
    ["one site", ["A", "L", "W"]],
    ["one amino acid", ["LLLL", "LLLL", "LL-L"]],
    ["two amino acids", ["LLIILILLIL", "LILILILIIL", "ILIILLLLIL", "LLILLILLLI"]],
    ["sequences with no site in common", ["AC----", "--DE--", "----FG"]],
  ])("ranks finite fits of %s", async (_, sequences) => {
    const tree = generateRandomTree(sequences.length, createRandom(1), () => 0.1);
    const { candidates } = await chooseOnOwnTree(createTestDataset({ names: tree.tips, sequences }, tree));
    expect(candidates.every(({ BIC }) => Number.isFinite(BIC))).toBe(true);
    expect(candidates[0].BIC).toBeCloseTo(Math.min(...candidates.map(({ BIC }) => BIC)), 6);
  });

  it("returns the reference lnL and sorted BIC values on tiny random alignments", async () => {
    const checkSeed = async (seed) => {
      const { dataset } = generateRandomCase(seed, "LG", { maxTaxonCount: 5 });
      const { fit, candidates } = await chooseOnOwnTree(dataset);
      const siteLnLs = computeReferenceSiteLnL(dataset, fit.spec, fit.point.values);
      expect(candidates[0]).toMatchObject({
        model: formatModelName(fit.spec),
        lnL: expect.closeTo(sum(siteLnLs), 4),
      });
      for (const { lnL, k, BIC } of candidates)
        expect(BIC).toBeCloseTo(k * Math.log(siteLnLs.length) - 2 * lnL, 8);
      candidates.slice(1).forEach(({ BIC }, i) => expect(BIC).toBeGreaterThan(candidates[i].BIC - 1e-6));
    };
    await fc.assert(fc.asyncProperty(fc.nat(), checkSeed), { seed: 1, numRuns: 4, endOnFailure: true });
  });
});

describe("the predictions of the model choice", () => {
  const fitter = createTestFitter(simulateDataset("LG:V{0.8}P{0.4}+G4{0.7}", 8, 300));

  it("gives each subset of weights about the lnL of its fit", async () => {
    const fits = await fitSubModels(fitter, parseModel("LG:VPC+G4"), { onFit: () => {} });
    const fullFit = fits.at(-1);
    predictWeightSubsets(fullFit).forEach(({ weights, deltaLnL }, i) => {
      const actual = fits[i].point.lnL - fullFit.point.lnL;
      expect(weights).toEqual(fits[i].spec.weights);
      expect(Math.abs(deltaLnL - actual)).toBeLessThan(0.05 + 0.35 * Math.abs(actual));
    });
  });

  it("gives each rate distribution the lnL of an evaluation at its starting values", async () => {
    const fit = await fitter.fit(parseModel("LG+G4"));
    const proposals = await proposeRateDistributions(fit, 0);
    const names = proposals.map(({ spec }) => formatModelName(spec));
    expect(names).toEqual(expect.arrayContaining(["LG+E", "LG+I", "LG+I+G4", "LG+R3", "LG+I+R2"]));
    for (const { spec, values, deltaScore } of proposals) {
      const objective = new LikelihoodObjective(fitter.likelihood, fitter.buildModel(spec));
      const lnL = await objective.computeLnL(objective.coordinates.fromValues(values));
      // The curves merge similar sites. Their error must be below the deficit at which a proposal is still fitted.
      expect(Math.abs(deltaScore - (lnL - fit.point.lnL))).toBeLessThan(1.5);
    }
  });
});
