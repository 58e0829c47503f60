import { describe, expect, test } from "vitest";
import {
  SIX_TAXA,
  scaleTree,
  simulateProtein,
  simulateUnderModel,
} from "../../../bench/calibration/replicates.ts";
import { countPairSubstitutions } from "../../../src/analyses/diagnose/residuals.ts";
import { getPairName } from "../../../src/data/empirical-matrix.ts";
import {
  BUILT_IN_PROPERTIES,
  diagnose,
  fit,
  renderReport,
  simulate,
  writeFasta,
  writeNewick,
} from "../../../src/index.ts";
import { buildModel } from "../../../src/models/model.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import { sum } from "../../../src/numeric/vectors.ts";
import { createGenes, readYeastText } from "../../library/support.ts";
import { createTestFitter, generateRandomCase } from "../../support/random-case.ts";
import { computeReferenceSiteLnL } from "../../support/reference-likelihood.ts";

const ung1 = readYeastText("Ung1p");

describe("diagnose", () => {
  test.each(["GTR20+FO+I+G2", "GTR20+C10+E"])(
    "under %s, observed minus expected substitutions equals the reference derivative by a log exchangeability",
    async (name) => {
      for (const seed of [1, 2]) {
        const { dataset, spec, values, random } = generateRandomCase(seed, name, {
          maxTaxonCount: 5,
          maxSiteCount: 6,
          zeroLengthProbability: 0,
        });
        const { observed, expected } = await countPairSubstitutions(
          createTestFitter(dataset).likelihood,
          buildModel(spec, {}),
          values,
        );
        // The reference normalises Q, which for one class equals shortening the tree by the pair's proportion of the flux.
        const computePerturbedLnL = (getLogFactor) =>
          sum(
            computeReferenceSiteLnL(dataset, spec, {
              ...values,
              exchangeabilities: values.exchangeabilities.map(
                (rate, pair) => rate * Math.exp(getLogFactor(pair)),
              ),
            }),
          );
        expect(Math.min(...observed)).toBeGreaterThan(-1e-9);
        const computeScaledLnL = (logScale) =>
          sum(
            computeReferenceSiteLnL(dataset, spec, {
              ...values,
              lengths: values.lengths.map((length) => length * Math.exp(logScale)),
            }),
          );
        const scaleDerivative = (computeScaledLnL(1e-4) - computeScaledLnL(-1e-4)) / 2e-4;
        expect(sum(observed) - sum(expected)).toBeCloseTo(scaleDerivative, 4);
        if (spec.profiles) continue;
        const flux = Array.from(
          values.exchangeabilities,
          (rate, pair) =>
            rate *
            Array.from(getPairName(pair)).reduce(
              (product, letter) => product * values.frequencies["ARNDCQEGHILKMFPSTWYV".indexOf(letter)],
              1,
            ),
        );
        for (const pair of [observed.indexOf(Math.max(...observed)), Math.floor(190 * random())]) {
          const derivative =
            (computePerturbedLnL((other) => (other === pair ? 1e-4 : 0)) -
              computePerturbedLnL((other) => (other === pair ? -1e-4 : 0))) /
            2e-4;
          expect(observed[pair] - expected[pair]).toBeCloseTo(
            derivative + (scaleDerivative * flux[pair]) / sum(flux),
            4,
          );
        }
      }
    },
  );

  test("finds a simulated property that the model lacks, with the lnL gain that fit reports", async () => {
    const properties = { H: BUILT_IN_PROPERTIES.charge };
    const alignment = writeFasta(
      simulate(SIX_TAXA, { model: "F81:V{2}P{2}H{3}+FQ+E", sites: 1500, properties }),
    );
    const gene = { name: "gene", alignment, tree: writeNewick(SIX_TAXA) };
    const result = await diagnose([gene], { model: "F81:VP+FQ+E" });
    const [best] = result.candidates;
    expect(best).toMatchObject({ name: "charge", model: "F81:VPH+FQ+E", p: 5e-4 });
    expect(best.weight).toBeCloseTo(3, 0);
    const { fits } = await fit(gene, { models: [best.model, "F81:VP+FQ+E"], properties });
    expect(best.gain).toBeCloseTo(fits[0].lnL - fits[1].lnL, 2);
    expect(result.tests[0].p).toBeLessThan(1e-4);
    expect(result.residuals.map(({ pair }) => pair)).toEqual(
      Array.from({ length: 190 }, (_, i) => getPairName(i)).sort(),
    );
    expect(await renderReport(result, "text")).toMatch(/charge improves the fit most[^]*F81:VPH\+FQ\+E/);
  });

  test("rarely rejects the true model, whose weights explain over 90% of the signal", async () => {
    const random = createRandom(3);
    const results = [];
    for (let i = 0; i < 24; i++) results.push(await diagnose([simulateProtein("gene", 400, random)]));
    expect(results.filter(({ tests }) => tests[0].p < 0.05).length).toBeLessThan(5);
    expect(results.filter(({ candidates }) => candidates.some(({ p }) => p < 0.05)).length).toBeLessThan(5);
    expect(sum(results.map(({ diagnosis }) => diagnosis.share)) / 24).toBeGreaterThan(0.9);
  });

  test("an invalid alignment is listed as failed, and the counts are summed over the others", async () => {
    const options = { model: "LG+E", candidates: [] };
    const validGenes = createGenes(2);
    const { datasets, residuals } = await diagnose(
      [...validGenes, { name: "bad", alignment: ">a\nA\n>b\nAA\n" }],
      options,
    );
    expect(datasets.map((dataset) => "error" in dataset)).toEqual([false, false, true]);
    const separateResults = await Promise.all(validGenes.map((gene) => diagnose([gene], options)));
    residuals.forEach(({ observed }, i) =>
      expect(observed).toBeCloseTo(sum(separateResults.map((one) => one.residuals[i].observed)), 6),
    );
  });

  test("with few substitutions, the lnL gain of a free matrix over the true model is within its null distribution", async () => {
    const random = createRandom(5);
    const alignments = Array.from({ length: 20 }, (_, g) =>
      simulateUnderModel("LG+G4{0.6}", `gene${g}`, 200, scaleTree(SIX_TAXA, 0.5), random),
    );
    const { found, byChance } = (await diagnose(alignments, { model: "LG+G4", candidates: [] })).diagnosis
      .gains.free;
    expect(found).toBeGreaterThan(600);
    expect(Math.abs(found - byChance)).toBeLessThan(3 * Math.sqrt(2 * byChance));
  });

  test.each([
    [() => diagnose([ung1], { model: "GTR20" }), /has no residuals/],
    [() => diagnose([ung1], { model: "LG4X" }), /no single matrix/],
    [
      () => diagnose([ung1], { candidates: [{ name: "flat", values: Array(20).fill(1) }] }),
      /not a list of properties/,
    ],
  ])("invalid call %# is rejected with its reason", (call, message) =>
    expect(call()).rejects.toThrow(message),
  );
});
