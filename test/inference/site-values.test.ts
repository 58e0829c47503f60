import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { AMINO_ACIDS } from "../../src/data/amino-acids.ts";
import { extractColumns } from "../../src/data/partition.ts";
import { evaluateBlock } from "../../src/engine/kernel.ts";
import { type Dataset, fit, readDataset, simulate } from "../../src/index.ts";
import { LikelihoodObjective } from "../../src/inference/fitting/objective.ts";
import { computeSiteValues } from "../../src/inference/site-values.ts";
import { buildModel } from "../../src/models/model.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { findMaxIndex, sum } from "../../src/numeric/vectors.ts";
import {
  createTestDataset,
  createTestFitter,
  generateRandomCase,
  generateRandomTree,
} from "../support/random-case.ts";
import { buildReferenceComponents, computeReferenceMixtureLnL } from "../support/reference-likelihood.ts";

const readExample = (file: string) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
const loadYeastDataset = (file: string, kind?: Dataset["kind"]) =>
  readDataset({ alignment: readExample(file), tree: readExample("species.nwk") }, { kind });
const UNG1P = loadYeastDataset("Ung1p.fasta");

const fitWithSiteValues = async (dataset: Dataset, model: string, options = {}) =>
  (await fit(dataset, { models: [model], perSite: true, ...options })).fits[0];

describe("site posteriors", () => {
  const getGroupClass = ({ group }) => group + 1;
  it.each([
    ["LG:V+FO+G4", "rate category", ({ category }) => category + 1],
    ["WAG+FO+I+G2", "rate category", ({ category }) => (category + 1) % 3],
    ["F81:P+FO+E", "rate category", () => 1],
    ["M0:V+FO+G2", "rate category", ({ category }) => category + 1],
    ["F81:V~P~G+FO+G2", "quartile", ({ quartile }) => quartile + 1],
    ["LG:P~+C10+FO+I+R2", "profile", getGroupClass],
    ["LG4X:V~", "matrix", getGroupClass],
  ])("under %s match the reference implementation, by %s", async (name, classKind, classOf) => {
    const { dataset, spec, values } = generateRandomCase(3, name, {
      maxTaxonCount: 5,
      maxSiteCount: 9,
      zeroLengthProbability: 0,
    });
    const objective = new LikelihoodObjective(createTestFitter(dataset).likelihood, buildModel(spec, {}));
    const actual = await computeSiteValues(dataset, { objective, point: { values } }, {});
    const reference = buildReferenceComponents(spec, values);
    const components = reference.components.filter(({ mixtureWeight }) => mixtureWeight > 0);
    const joint = components.map((component) =>
      computeReferenceMixtureLnL(dataset, reference.observedStates, [component], values.lengths).map(
        Math.exp,
      ),
    );

    expect(actual.classKind).toBe(classKind);
    expect(actual.column).toEqual(joint[0].map((_, site) => site + 1));
    expect(Object.keys(actual.weights ?? {})).toEqual(spec.spreads ?? []);
    expect(Object.keys(actual.frequencies ?? {})).toHaveLength(spec.profiles ? 20 : 0);
    actual.column.forEach((_, site) => {
      const likelihood = sum(joint.map((likelihoods) => likelihoods[site]));
      const computePosteriorMean = (trait) =>
        sum(components.map((component, c) => joint[c][site] * trait(component))) / likelihood;
      const ofClass = Array.from({ length: 12 }, (_, c) =>
        computePosteriorMean((component) => Number(classOf(component) === c)),
      );
      expect(actual.lnL[site]).toBeCloseTo(Math.log(likelihood), 6);
      expect(actual.rate[site]).toBeCloseTo(
        computePosteriorMean(({ rate }) => rate),
        5,
      );
      expect(actual.class[site]).toBe(findMaxIndex(ofClass));
      expect(actual.probability[site]).toBeCloseTo(Math.max(...ofClass), 5);
      for (const [weightId, means] of Object.entries(actual.weights ?? {}))
        expect(means[site]).toBeCloseTo(
          computePosteriorMean(({ weights }) => weights[weightId][0]),
          5,
        );
      for (const [residue, means] of Object.entries(actual.frequencies ?? {}))
        expect(means[site]).toBeCloseTo(
          computePosteriorMean(({ pi, rate }) => Math.sign(rate) * pi[AMINO_ACIDS.indexOf(residue)]) /
            computePosteriorMean(({ rate }) => Math.sign(rate)),
          5,
        );
    });
  });

  it("index the free rates in the same order as the fit's record", async () => {
    const { rates, lnL, perSite } = await fitWithSiteValues(UNG1P, "LG+R3");
    const confidentSites = perSite.class.flatMap((category, site) =>
      perSite.probability[site] > 0.9 ? { category, site } : [],
    );
    expect(confidentSites.length).toBeGreaterThan(5);
    for (const { category, site } of confidentSites)
      expect(findMaxIndex(rates.map((rate) => -Math.abs(rate - perSite.rate[site]))) + 1).toBe(category);
    expect(sum(perSite.lnL)).toBeCloseTo(lnL, 8);
  });
});

describe("site influences", () => {
  const tree = generateRandomTree(16, createRandom(1), () => 0.2);
  const simulatedDataset = createTestDataset(
    simulate(tree, { model: "F81:V{2}P{3}~{3}+FQ+G2{1}", sites: 500 }),
    tree,
  );

  function removeColumn(dataset: Dataset, column: number): Dataset {
    const { alignment, kind } = dataset;
    const width = kind === "codon" ? 3 : 1;
    const kept = Array.from(alignment.sequences[0], (_, i) => i).filter(
      (i) => Math.floor(i / width) !== column - 1,
    );
    return { ...dataset, alignment: { ...alignment, sequences: extractColumns(alignment, kept) } };
  }

  it.each([
    ["F81:VPG+FO+G4", UNG1P, 12],
    ["LG:VP+C10+G2", UNG1P, 4],
    ["F81:VP~+FQ+G2", simulatedDataset, 4],
    ["M0:V+FQ", loadYeastDataset("Tkl1p.cds.fasta", "codon"), 3],
  ])(
    "under %s predict the change in each estimate when the site is removed",
    async (model, dataset, count) => {
      const fullFit = await fitWithSiteValues(dataset, model);
      const { influence, notable } = fullFit.perSite;
      expect(Object.keys(influence)).toEqual(Object.keys(fullFit.standardErrors));
      const getEstimate = (record, name: string) =>
        record.weights[name] ?? record[name] ?? record.spreads[name[0]];
      const columns = Array.from({ length: count }, (_, i) => (i % 2 ? 17 * i : notable[i / 2].column));
      for (const column of columns) {
        const reducedFit = await fitWithSiteValues(removeColumn(dataset, column), model, {
          perSite: false,
          standardErrors: false,
        });
        const inErrors = Object.entries(influence).map(([name, bySite]) =>
          [bySite[column - 1], getEstimate(fullFit, name) - getEstimate(reducedFit, name)].map(
            (difference) => difference / fullFit.standardErrors[name],
          ),
        );
        // An influence is a first-order approximation, so its error is proportional to the site's largest
        // influence.
        const largest = Math.max(...inErrors.map(([, actualChange]) => Math.abs(actualChange)));
        for (const [predicted, actualChange] of inErrors)
          expect(Math.abs(predicted - actualChange)).toBeLessThan(0.015 + 0.3 * largest);
      }
    },
  );

  it("sum in quadrature to the standard errors, and rank the notable sites", async () => {
    const { standardErrors, hessianErrors, perSite } = await fitWithSiteValues(UNG1P, "F81:V{2}PG+F+G4");
    const { influence, notable, column } = perSite;
    expect(Object.keys(influence)).toEqual(["P", "G"]);
    for (const name of ["P", "G"])
      expect(Math.hypot(...influence[name])).toBeCloseTo(standardErrors[name], 5);
    const getLargestInfluence = (site: number) =>
      Math.max(
        ...["P", "G"].map(
          (name) => Math.abs(influence[name][site]) / Math.max(standardErrors[name], hessianErrors[name]),
        ),
      );
    const ranked = column.toSorted((a, b) => getLargestInfluence(b - 1) - getLargestInfluence(a - 1));
    expect(notable.map((site) => site.column)).toEqual(ranked.slice(0, 10));
    const residueCounts = {};
    for (const { [ranked[0] - 1]: residue } of UNG1P.alignment.sequences)
      residueCounts[residue] = (residueCounts[residue] ?? 0) + 1;
    expect(notable[0].residues).toEqual(residueCounts);
  });

  it("list no influential site for an among-site SD of zero", async () => {
    const { spreads, perSite } = await fitWithSiteValues(loadYeastDataset("Flc2p.fasta"), "F81:VP~+FQ+G2");
    expect(Math.abs(spreads.P)).toBeLessThan(0.05);
    expect(perSite.notable.map(({ strongest }) => strongest.parameter)).not.toContain("P~");
  });

  it("require no extra gradient evaluation, and do not change the fit", async () => {
    const countGradients = async (perSite: boolean) => {
      let gradients = 0;
      const runBlock = (job) => {
        gradients += Number(job.outputs.includes("gradient"));
        return evaluateBlock(job);
      };
      const [record] = (await fit(UNG1P, { models: ["LG:VP"], perSite }, { runBlock })).fits;
      return { gradients, record };
    };
    const [on, off] = [await countGradients(true), await countGradients(false)];
    expect(off.record).not.toHaveProperty("perSite");
    expect(off.gradients).toBeGreaterThan(0);
    expect(on).toEqual({ ...off, record: { ...off.record, perSite: expect.anything() } });
  });

  it("are absent without standard errors, and the sites of lowest lnL are notable", async () => {
    const { influence, notable, lnL } = (await fitWithSiteValues(UNG1P, "LG:V", { standardErrors: false }))
      .perSite;
    expect(influence).toEqual({});
    expect(notable.map((site) => site.lnL)).toEqual(lnL.toSorted((a, b) => a - b).slice(0, 10));
  });
});

it("too many per-site values are rejected before anything is fitted", async () => {
  const { names, sequences } = UNG1P.alignment;
  const long = { ...UNG1P, alignment: { names, sequences: sequences.map((row) => row.padEnd(1e6, row)) } };
  const runBlock = () => expect.unreachable();
  await expect(fit(long, { models: ["LG+C60"], perSite: true }, { runBlock })).rejects.toThrow(
    /1,000,000 sites; under this model the limit for `perSite` is 800,000/,
  );
});
