import { describe, expect, test } from "vitest";
import { computeLogCorrelation } from "../../../bench/calibration/matrices.ts";
import { SIX_TAXA, simulateUnderModel } from "../../../bench/calibration/replicates.ts";
import { compareWithLg } from "../../../src/analyses/train/lg-comparison.ts";
import { getPairName } from "../../../src/data/empirical-matrix.ts";
import { EMPIRICAL_MATRICES } from "../../../src/data/matrices.generated.ts";
import { fit, fittedMatrix, lnl, matrix, select, train } from "../../../src/index.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import { sum } from "../../../src/numeric/vectors.ts";
import { readYeastText } from "../../library/support.ts";
import { generateRandomTree } from "../../support/random-case.ts";

const ung1 = readYeastText("Ung1p");

describe("GTR20", () => {
  test("has a higher lnL than its nested models, and its exported matrix reproduces that lnL", async () => {
    const {
      fits: [free, ...nested],
    } = await fit(ung1, { models: ["GTR20", "LG", "VPCAGT"] });
    expect(free).toMatchObject({ model: "GTR20+FO+G4", k: nested[0].k + 189, converged: true });
    expect(free.exchangeabilityErrors).toBeUndefined();
    for (const other of nested) expect(free.lnL).toBeGreaterThan(other.lnL + 20);
    const evaluation = await lnl(
      { ...ung1, tree: free.tree },
      { model: `custom+G4{${free.alpha}}`, customMatrices: { custom: fittedMatrix(free) } },
    );
    expect(evaluation.fits[0].lnL).toBeCloseTo(free.lnL, 3);
  });

  test("lists the unobserved pairs, and has standard errors for the others with rateErrors", async () => {
    const {
      fits: [free],
    } = await fit(ung1, { models: ["GTR20+F+E"], rateErrors: true });
    const isUnseen = free.exchangeabilities.map((_, pair) => free.unseenPairs.includes(getPairName(pair)));
    expect(free.unseenPairs).not.toContain("IV");
    expect(free.unseenPairs.length).toBeGreaterThan(50);
    expect(Math.max(...free.exchangeabilities.filter((_, pair) => isUnseen[pair]))).toBeLessThan(0.05);
    expect(free.exchangeabilityErrors.map((error) => error === null)).toEqual(isUnseen);
  });

  test("has standard errors with nominal coverage of the true exchangeabilities", async () => {
    const gene = simulateUnderModel("WAG+E", "gene", 6000, SIX_TAXA, createRandom(1));
    const {
      fits: [free],
    } = await fit(gene, { models: ["GTR20+FO+E"], rateErrors: true });
    const trueRates = EMPIRICAL_MATRICES.WAG.exchangeabilities;
    const zScores = trueRates.flatMap((rate, pair) => {
      const error = free.exchangeabilityErrors[pair];
      return error ? (free.exchangeabilities[pair] - (190 * rate) / sum(trueRates)) / error : [];
    });
    const covered = zScores.filter((z) => Math.abs(z) < 1).length / zScores.length;
    expect(covered).toBeGreaterThan(0.55);
    expect(covered).toBeLessThan(0.8);
  });

  test.each([
    [() => fit(ung1, { models: ["GTR20:V"] }), /weights would add nothing/],
    [() => lnl(ung1, { model: "GTR20+FQ+E" }), /no values for its exchangeabilities/],
    [() => fit(ung1, { rateErrors: true }), /is for GTR20/],
    [() => train([ung1], { model: "LG+G4" }), /nothing to train/],
    [() => select(ung1, { base: "GTR20" }), /select ranks published/],
    [() => select(ung1, { matrices: ["LG", "GTR20"] }), /select ranks published/],
    [() => train([{ alignment: ">a\nARND\n>b\nARNE\n>c\nARNE\n" }]), /1 variable site in all/],
    [() => train(ung1), /list|array/],
    [() => train([ung1], { model: "AMP" }), /no single matrix/],
  ])("invalid call %# is rejected with its reason", (call, message) =>
    expect(call()).rejects.toThrow(message),
  );
});

describe("train", () => {
  test("train on one alignment gives the estimates of fit", async () => {
    for (const model of ["GTR20", "LG:VPG+F+I+G4", "GTR20+C10Opt+E"]) {
      const [{ trained }, { fits }] = [
        await train([ung1], { model }),
        await fit(ung1, { models: [model], standardErrors: false }),
      ];
      // With few substitutions GTR20 has several local optima, and only `fit` uses multiple starts.
      expect(Math.abs(trained.lnL - fits[0].lnL), model).toBeLessThan(model.includes(":") ? 0.02 : 1.5);
      for (const [letter, weight] of Object.entries(fits[0].weights))
        expect(trained.weights[letter]).toBeCloseTo(weight, 1);
    }
  });

  test("recovers a simulated matrix, which ranks among the best on test alignments and reproduces each lnL", async () => {
    const random = createRandom(9);
    const all = Array.from({ length: 12 }, (_, g) =>
      simulateUnderModel(
        `WAG+G4{${0.5 + random()}}`,
        `gene${g}`,
        3000,
        generateRandomTree(16, random, () => 0.3 * random()),
        random,
      ),
    );
    const { trained, scores, datasets } = await train(all.slice(0, 10), { test: all.slice(10) });
    expect(trained.converged).toBe(true);
    expect(
      computeLogCorrelation(trained.exchangeabilities, EMPIRICAL_MATRICES.WAG.exchangeabilities),
    ).toBeGreaterThan(0.95);
    expect(
      scores
        .slice(0, 2)
        .map(({ matrix }) => matrix)
        .sort(),
    ).toEqual(["WAG", "trained"]);
    expect(sum(datasets.slice(0, 10).map(({ fits }) => fits[0].lnL))).toBeCloseTo(trained.lnL, 6);
    for (const g of [0, 11]) {
      const { fits } = await fit(all[g], { models: ["custom+G4"], customMatrices: { custom: trained } });
      expect(fits[0].lnL).toBeCloseTo(datasets[g].fits[0].lnL, 2);
    }
  });

  test("fitting weights to a matrix built from LG and property weights recovers those weights", () => {
    const { weights, explained } = compareWithLg(matrix("LG:V{1}A{-0.5}G{2}+E"), {});
    Object.entries({ V: 1, P: 0, C: 0, A: -0.5, G: 2, T: 0 }).forEach(([letter, weight]) =>
      expect(weights[letter]).toBeCloseTo(weight, 4),
    );
    expect(explained).toBeCloseTo(1, 6);
    expect(compareWithLg(matrix("LG+E"), {}).explained).toBeNull();
  });
});
