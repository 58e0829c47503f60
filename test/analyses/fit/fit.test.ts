import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  BUILT_IN_PROPERTIES,
  evaluateBlock,
  fit,
  fittedMatrix,
  lnl,
  prepareDataset,
  readAlignment,
  readTrees,
  select,
  simulate,
} from "../../../src/index.ts";
import { parseModel } from "../../../src/io/model/model-name.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import { sum } from "../../../src/numeric/vectors.ts";
import {
  createTestDataset,
  createTestFitter,
  generateRandomCase,
  generateRandomTree,
} from "../../support/random-case.ts";

const readExample = (file: string) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
const [species] = readTrees(readExample("species.nwk"));
const ung1 = readAlignment(readExample("Ung1p.fasta"));
const createDataset = (
  alignment: typeof ung1 | { names: readonly string[]; sequences: readonly string[] },
  tree = species,
) => prepareDataset({ name: "test", alignment, topologies: [{ name: "tree", tree }] });
const createEditedDataset = (edit: (sequence: string, row: number) => string) =>
  createDataset({ names: ung1.names, sequences: ung1.sequences.map(edit) });

describe("fits recover simulated parameters", () => {
  const random = createRandom(11);
  const tree = generateRandomTree(10, random, () => 0.05 + 0.3 * random());
  it.each([
    ["F81:V{2}P{3}G{1.5}T{0.4}+FQ+G4{0.6}", "F81:VPGT+FO+G4", { V: 2, P: 3, G: 1.5, T: 0.4 }],
    ["LG:A{-1}+I{0.3}", "LG:A+I", { A: -1 }],
    ["M0{kappa=3,omega=0.3}:V{1}+FQ", "M0:V+F3X4", { kappa: 3, omega: 0.3, V: 1 }],
    ["AMP{kappa=3,omega=0.4}:P{1.5}+FQ+E", "AMP:P+FQ+E", { kappa: 3, omega: 0.4, P: 1.5 }],
  ])("%s", async (truth, model, expected) => {
    const alignment = simulate(tree, { model: truth, sites: 5000, seed: 5 });
    const [record] = (
      await fit(createTestDataset(alignment, tree, model.startsWith("M0") ? "codon" : "protein"), {
        models: [model],
      })
    ).fits;
    const estimates: Record<string, number | undefined> = {
      ...record.weights,
      kappa: record.kappa,
      omega: record.omega,
    };
    for (const [name, value] of Object.entries(expected)) {
      const error = record.standardErrors?.[name] ?? Number.NaN;
      expect(error).toBeLessThan(0.25);
      expect(Math.abs((estimates[name] ?? Number.NaN) - value)).toBeLessThan(3.5 * error);
    }
    expect(record.alpha).toEqual(truth.includes("+G4") ? expect.closeTo(0.6, 1) : undefined);
    expect(record.pInvariant).toEqual(truth.includes("+I") ? expect.closeTo(0.3, 1) : undefined);
    if (!model.startsWith("AMP"))
      expect(sum(readTrees(record.tree)[0].lengths) / sum(tree.lengths)).toBeCloseTo(1, 1);
  });

  it("the same seed simulates the same alignment", () => {
    const simulateWithSeed = (seed: number) => simulate(tree, { model: "WAG+E", sites: 30, seed });
    expect(simulateWithSeed(1)).toEqual(simulateWithSeed(1));
    expect(simulateWithSeed(1)).not.toEqual(simulateWithSeed(2));
  });
});

it("a fit reaches a local optimum on random small cases", () =>
  fc.assert(
    fc.property(fc.nat(), fc.constantFrom("VPGT", "LG+FO+I+G4", "WAG:A+F+E"), async (seed, name) => {
      const { dataset, spec, random } = generateRandomCase(seed, name, { maxSiteCount: 60 });
      const { point, objective, converged } = await createTestFitter(dataset).fit(spec);
      expect(converged).toBe(true);
      const bounds = objective.coordinates.getBounds({});
      for (let trial = 0; trial < 10; trial++) {
        const x = point.x.map((u, i) => {
          const [lower, upper] = bounds.get(i) ?? [-Infinity, Infinity];
          return random() < 0.2 ? Math.min(upper, Math.max(lower, u + 0.02 * (random() - 0.5))) : u;
        });
        expect(await objective.computeLnL(x)).toBeLessThan(point.lnL + 0.002);
      }
    }),
    { seed: 4, numRuns: 60, endOnFailure: true },
  ));

it("a fit recovers from branch lengths that start at zero", async () => {
  const fitter = createTestFitter(createDataset(ung1));
  const best = await fitter.fit(parseModel("LG"));
  const lengths = best.point.values.lengths.map((length, b) => (b >= species.tips.length ? 0 : length));
  const repeated = await fitter.fit(best.spec, { values: { ...best.point.values, lengths } });
  expect(repeated.point.lnL).toBeCloseTo(best.point.lnL, 2);
});

it("a fit does not depend on the input branch lengths", async () => {
  const expected = await fit(createDataset(ung1));
  for (const length of [0, -1, 350]) {
    expect(
      await fit(createDataset(ung1, { ...species, lengths: species.lengths.map(() => length) })),
    ).toEqual(expected);
  }
});

it("a fit's exported matrix, tree and α reproduce its lnL", async () => {
  const [record] = (await fit(createDataset(ung1), { models: ["LG:VPG"] })).fits;
  const customMatrices = { saved: fittedMatrix(record) ?? expect.unreachable() };
  const repeated = await lnl(createDataset(ung1, readTrees(record.tree)[0]), {
    model: `saved+G4{${record.alpha}}`,
    customMatrices,
  });
  expect(repeated.fits[0].lnL).toBeCloseTo(record.lnL, 5);
});

it("lnl rejects missing branch lengths and parameter values", async () => {
  await expect(lnl(createDataset(ung1), { model: "LG+G4{1}" })).rejects.toThrow(
    "13 of 13 branches have no length",
  );
  await expect(lnl(createDataset(ung1), { model: "LG:V+G4" })).rejects.toThrow("no value for V, alpha");
});

it("a user-defined copy of volume fits exactly as V, with a warning if both are used", async () => {
  const properties = { H: [...BUILT_IN_PROPERTIES.volume] };
  const { fits, notices } = await fit(createDataset(ung1), { models: ["V", "H", "VHP"], properties });
  expect([fits[1].lnL, fits[1].weights.H, fits[1].standardErrors?.H]).toEqual([
    fits[0].lnL,
    fits[0].weights.V,
    fits[0].standardErrors?.V,
  ]);
  expect(notices.join()).toContain("V and H are nearly collinear");
  expect(fits[2].standardErrors).toEqual({ V: null, H: null, P: expect.any(Number) });
});

it("two spellings of one model give one fit", async () => {
  expect((await fit(createDataset(ung1), { models: ["LG+G", "lg+g4"] })).fits).toHaveLength(1);
});

describe("degenerate data", () => {
  it("a branch at the length limit is reported", async () => {
    // With low-rate categories and no identical site, lnL increases monotonically with branch length.
    const sequences = ["ARNDCQEGHILKMFPSTWYV", "SKDEVHQANLIRFYTPGFWM"].map((sequence) => sequence.repeat(5));
    const alignment = { names: ["Scer", "Calb"], sequences };
    const { notices } = await fit(createDataset(alignment), { models: ["F81+FQ+G4{0.2}"] });
    expect(notices.join()).toContain("1 branch ended at the length limit");
  });

  it("an all-gap column, or sequence, changes no likelihood", async () => {
    const expectedLnL = (await fit(createDataset(ung1))).fits[0].lnL;
    expect((await fit(createEditedDataset((sequence) => `${sequence}-?X`))).fits[0].lnL).toBeCloseTo(
      expectedLnL,
      3,
    );
    const withoutSequence = await fit(
      createDataset({ names: ung1.names.slice(1), sequences: ung1.sequences.slice(1) }),
    );
    const withGapSequence = await fit(
      createEditedDataset((sequence, row) => (row === 0 ? "-".repeat(sequence.length) : sequence)),
    );
    expect([withGapSequence.taxa, withGapSequence.fits[0].k]).toEqual([8, withoutSequence.fits[0].k + 2]);
    expect(withGapSequence.fits[0].lnL).toBeCloseTo(withoutSequence.fits[0].lnL, 2);
  });

  it.each([
    [2, 1],
    [3, 3],
  ])("%i sequences have %i branches", async (taxa, branches) => {
    const { fits } = await fit(
      createDataset({ names: ung1.names.slice(-taxa), sequences: ung1.sequences.slice(-taxa) }),
      { models: ["LG+E"] },
    );
    expect(fits[0]).toMatchObject({ k: branches, converged: true });
  });

  it("a polytomy is not resolved into extra branches", async () => {
    const [star] = readTrees(`(${ung1.names.join(",")});`);
    expect((await fit(createDataset(ung1, star), { models: ["LG+E"] })).fits[0]).toMatchObject({
      k: 8,
      converged: true,
    });
  });

  it("an absent amino acid leaves lnL finite, and is reported", async () => {
    const { fits, notices } = await fit(
      createEditedDataset((sequence) => sequence.replaceAll("W", "F")),
      { models: ["LG+F+G4", "LG+FO+G4"] },
    );
    expect(fits[1].lnL).toBeGreaterThan(fits[0].lnL);
    expect(fits[0].lnL).toBeGreaterThan(-2000);
    expect(fits[1].frequencies.W).toBeLessThan(1e-5);
    expect(notices.join()).toMatch(/\bW\b/);
  });

  const random = createRandom(9);
  it.each([
    ["no variable site", () => ung1.sequences[0]],
    [
      "unrelated sequences",
      () => Array.from({ length: 300 }, () => "ARNDCQEGHILKMFPSTWYV"[Math.floor(20 * random())]).join(""),
    ],
  ])("%s: the weights are reported as not identifiable", async (_, sequence) => {
    for (const record of [
      await fit(createEditedDataset(sequence)),
      await select(createEditedDataset(sequence), { weights: "VPG", matrices: ["LG", "JTT"] }),
    ]) {
      expect(record.notices.join()).toContain("not identifiable");
      const errors = record.fits.flatMap(({ standardErrors = {} }) => Object.values(standardErrors));
      expect(errors.filter((error) => error !== null)).toEqual([]);
      expect(record.fits.every(({ lnL, converged }) => Number.isFinite(lnL) && converged)).toBe(true);
    }
  });

  it.each([
    [13, null],
    [14, null],
    [15, 2 * 13 * 14],
  ])("with k = 13 and %i sites, AICc − AIC is %s", async (sites, excess) => {
    const { fits, criterion } = await fit(
      createEditedDataset((sequence) => sequence.slice(0, sites)),
      { models: ["LG+E"], criterion: "AICc" },
    );
    expect(fits[0].AICc).toBe(excess && fits[0].AIC + excess);
    expect(criterion).toBe(excess ? "AICc" : "AIC");
  });

  it("α is reported at its bound when rates are equal", async () => {
    const sequences = ["AAAKKKLLLWWW", "RAARKKRLLRWW", "ANAKNKLNLWNW", "AADKKDLLDWWD"].map((sequence) =>
      sequence.repeat(10),
    );
    const [tree] = readTrees("((a,b),(c,d));");
    const { fits } = await fit(createDataset({ names: tree.tips, sequences }, tree), { models: ["F81"] });
    expect(fits[0].atBound).toEqual(["alpha"]);
    expect(fits[0].alpha).toBeCloseTo(1000, 6);
  });
});

describe("select", () => {
  it("fits 114 models, none with a lower lnL than a nested model, for any block completion order", async () => {
    const record = await select(createDataset(ung1));
    expect(
      ["empirical", "eq3", "eq4"].map((set) => record.fits.filter((fit) => fit.set === set).length),
    ).toEqual([18, 48, 48]);
    for (const alternative of record.fits) {
      const nested = record.fits.filter(
        ({ base, weights }) =>
          base === alternative.base && Object.keys(weights).every((w) => w in alternative.weights),
      );
      expect(alternative.lnL).toBe(Math.max(...nested.map(({ lnL }) => lnL)));
    }
    const eq3 = record.fits.filter(({ set }) => set === "eq3");
    expect(sum(eq3.map(({ akaikeWeight = 0 }) => akaikeWeight))).toBeCloseTo(1, 12);
    expect(eq3.filter(({ standardErrors }) => standardErrors).map(({ model }) => model)).toEqual([
      record.best?.eq3,
    ]);
    expect(record.averages?.eq3).toMatchObject({
      P: { prior: 0.5, support: expect.closeTo(1, 6) },
      G: { prior: 32 / 48 },
      T: { prior: 16 / 48 },
    });

    const random = createRandom(2);
    const runBlock = async (job: Parameters<typeof evaluateBlock>[0]) => {
      if (random() < 0.3) await new Promise((resolve) => setImmediate(resolve));
      return evaluateBlock(structuredClone(job));
    };
    expect(await select(createDataset(ung1), {}, { runBlock })).toEqual(record);
  });

  it("finds the same optima as separate fits, and as the stepwise search", async () => {
    const options = { sets: ["eq3"], weights: "VPG", rates: "I+G4" } as const;
    const { fits } = await select(createDataset(ung1), options);
    const separate = await fit(createDataset(ung1), { models: fits.map(({ model }) => model) });
    const steps: (string | undefined)[] = [];
    const stepwise = await select(
      createDataset(ung1),
      { ...options, optimizer: "stepwise" },
      { onTrace: ({ parameter }) => steps.push(parameter) },
    );
    fits.forEach(({ lnL }, i) => {
      expect(separate.fits[i].lnL).toBeCloseTo(lnL, 2);
      expect(stepwise.fits[i].lnL).toBeCloseTo(lnL, 2);
    });
    expect(new Set(steps)).toEqual(new Set(["V", "P", "G", undefined]));
  });
});
