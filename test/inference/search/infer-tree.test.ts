import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { subsamplePatterns } from "../../../src/data/patterns.ts";
import { isSameTopology } from "../../../src/data/splits.ts";
import { listEdges, pruneTree } from "../../../src/data/tree.ts";
import {
  evaluateBlock,
  fit,
  InputError,
  lnl,
  prepareDataset,
  readTrees,
  select,
  simulate,
} from "../../../src/index.ts";
import { buildBionjTree, computeDistanceMatrix } from "../../../src/inference/distance-methods.ts";
import { createYielder } from "../../../src/inference/fitting/context.ts";
import { encodeDataset } from "../../../src/inference/fitting/fitter.ts";
import { MAX_SEARCH_TAXA } from "../../../src/inference/search/search-memory.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import { sum } from "../../../src/numeric/vectors.ts";
import { createTestDataset, generateRandomTree } from "../../support/random-case.ts";

const prepareWithoutTree = (alignment, kind = "protein") =>
  prepareDataset({ name: "test", alignment, topologies: [] }, { kind });
const toAlignment = (rows) => ({ names: Object.keys(rows), sequences: Object.values(rows) });
const parseTree = (text) => readTrees(text)[0];
const getPathLength = (tree, ...names) => pruneTree(tree, (name) => names.includes(name)).lengths[0];

function simulateAlignment(seed, taxonCount, siteCount, model = "LG+G4{0.8}") {
  const random = createRandom(seed);
  const tree = generateRandomTree(taxonCount, random, () => 0.04 + 0.3 * random() ** 2);
  return { tree, alignment: simulate(tree, { model, sites: siteCount, seed }) };
}

async function fitWithSearch(alignment, model = "LG+G4", kind = "protein") {
  const [record] = (
    await fit(prepareWithoutTree(alignment, kind), { models: [model], standardErrors: false })
  ).fits;
  return { ...record, tree: parseTree(record.tree) };
}

describe("the starting tree", () => {
  it("uses distances that match a full fit of each pair", async () => {
    const { alignment } = simulateAlignment(1, 5, 400);
    const matrix = await computeDistanceMatrix(
      encodeDataset(prepareWithoutTree(alignment), {}),
      {},
      createYielder(),
    );
    for (let i = 1; i < 5; i++) {
      const pair = toAlignment({ a: alignment.sequences[0], b: alignment.sequences[i] });
      const { tree } = await fitWithSearch(pair, "LG+G4{0.8}");
      expect(matrix[0][i] / sum(tree.lengths)).toBeCloseTo(1, 1.7);
    }
  });

  it("has the true topology and total length when the distances are additive", () =>
    fc.assert(
      fc.property(fc.nat(), fc.integer({ min: 2, max: 25 }), async (seed, taxonCount) => {
        const random = createRandom(seed);
        const tree = generateRandomTree(taxonCount, random, () => 0.01 + random());
        const matrix = tree.tips.map((a) =>
          Float32Array.from(tree.tips, (b) => (a === b ? 0 : getPathLength(tree, a, b))),
        );
        const actual = await buildBionjTree(tree.tips, matrix, createYielder());
        expect(isSameTopology(actual, tree)).toBe(true);
        expect(sum(actual.lengths)).toBeCloseTo(sum(tree.lengths), 3);
      }),
      { seed: 8, numRuns: 30 },
    ));
});

describe("the search", () => {
  it.each([
    ["LG+G4{0.8}", "LG+G4", 20, 800, "protein"],
    ["F81:V{2}P{3}G{1}+FQ+I{0.2}", "F81:VPG+I", 10, 800, "protein"],
    ["M0{kappa=2,omega=0.3}+FQ", "M0", 8, 600, "codon"],
    ["AMP{kappa=2,omega=0.5}+FQ+E", "AMP+FQ+E", 6, 1500, "protein"],
  ])("recovers a topology simulated under %s", async (trueModel, model, taxonCount, siteCount, kind) => {
    const { tree, alignment } = simulateAlignment(2, taxonCount, siteCount, trueModel);
    expect(isSameTopology((await fitWithSearch(alignment, model, kind)).tree, tree)).toBe(true);
  });

  it("recovers the true tree when long-branch attraction makes the BIONJ tree wrong", async () => {
    const [trueTree, longBranchTree] = readTrees("((a:1,b:0.03):0.04,c:1,d:0.03);((a,c),b,d);");
    // The distances assume α = 0.8, so at α = 0.3 they underestimate the long paths.
    const alignment = simulate(trueTree, { model: "LG+G4{0.3}", sites: 8000 });
    const matrix = await computeDistanceMatrix(
      encodeDataset(prepareWithoutTree(alignment), {}),
      {},
      createYielder(),
    );
    const initialTree = await buildBionjTree(alignment.names, matrix, createYielder());
    expect(isSameTopology(initialTree, longBranchTree)).toBe(true);
    expect(isSameTopology((await fitWithSearch(alignment)).tree, trueTree)).toBe(true);
  });

  it("reaches the true tree's lnL from a wrong BIONJ tree when many pairs have no common site", async () => {
    const { tree, alignment } = simulateAlignment(3, 16, 1200);
    const sequences = alignment.sequences.map(
      (row, i) => [row, row.slice(0, 600).padEnd(1200, "-"), row.slice(600).padStart(1200, "-")][i % 3],
    );
    const gappedAlignment = { ...alignment, sequences };
    const matrix = await computeDistanceMatrix(
      encodeDataset(prepareWithoutTree(gappedAlignment), {}),
      {},
      createYielder(),
    );
    const fitTreeLnL = async (topology) =>
      (await fit(createTestDataset(gappedAlignment, topology), { models: ["LG+G4"] })).fits[0].lnL;
    const trueLnL = await fitTreeLnL(tree);
    expect(
      await fitTreeLnL(await buildBionjTree(gappedAlignment.names, matrix, createYielder())),
    ).toBeLessThan(trueLnL - 5);
    expect((await fitWithSearch(gappedAlignment)).lnL).toBeGreaterThan(trueLnL - 0.1);
  });

  it("groups identical sequences, and recovers the topology of the others", async () => {
    const { tree, alignment } = simulateAlignment(4, 7, 800);
    const actual = await fitWithSearch({
      names: [...alignment.names, "copy", "another"],
      sequences: [...alignment.sequences, alignment.sequences[0], alignment.sequences[0]],
    });
    for (const copy of ["copy", "another"]) {
      expect(getPathLength(actual.tree, alignment.names[0], copy)).toBeLessThan(1e-5);
    }
    expect(
      isSameTopology(
        pruneTree(actual.tree, (name) => tree.tips.includes(name)),
        tree,
      ),
    ).toBe(true);
  });

  it.each([
    ["two taxa", { a: "ARNDCQEG", b: "ARNDCQEW" }, "(a,b);"],
    ["three taxa", { a: "ARNDCQEG", b: "ARNDCQEW", c: "ARKDCQEW" }, "(a,b,c);"],
    ["two taxa with no overlap", { a: "ARND----", b: "----CQEW" }, "(a,b);"],
    [
      "only identical sequences",
      { a: "MKLW", b: "MKLW", c: "MKLW", d: "MKLW", e: "MKLW" },
      "((a,b),c,(d,e));",
    ],
    ["no overlap at all", { a: "W---", b: "-R--", c: "--L-", d: "---E" }, "((a,b),c,d);"],
    ["an empty sequence", { a: "MKLW", b: "MKLF", c: "MRLF", d: "----" }, "((a,b),c,d);"],
  ])("matches any tree's likelihood for %s", async (_, rows, newickText) => {
    const actual = await fitWithSearch(toAlignment(rows), "LG+G4{1}");
    const [expected] = (
      await fit(createTestDataset(toAlignment(rows), parseTree(newickText)), { models: ["LG+G4{1}"] })
    ).fits;
    expect(actual.tree.tips.toSorted()).toEqual(Object.keys(rows));
    expect(actual.lnL).toBeCloseTo(expected.lnL, 2);
  });

  it("returns the same tree for any sequence order, optimiser or concurrent search", async () => {
    const { alignment } = simulateAlignment(5, 14, 40);
    const reversed = { names: alignment.names.toReversed(), sequences: alignment.sequences.toReversed() };
    const runBlock = (job) => new Promise((resolve) => setTimeout(() => resolve(evaluateBlock(job))));
    const options = { models: ["LG+G4"] };
    const records = await Promise.all([
      fit(prepareWithoutTree(alignment), options),
      fit(prepareWithoutTree(reversed), options, { runBlock }),
      fit(prepareWithoutTree(alignment), { ...options, optimizer: "stepwise" }),
    ]);
    const [first, second, third] = records.map(({ fits }) => parseTree(fits[0].tree));
    expect(listEdges(second)).toEqual(listEdges(first));
    expect(isSameTopology(third, first)).toBe(true);
  });
});

describe("the analyses", () => {
  const dataset = prepareWithoutTree(simulateAlignment(6, 5, 600, "mtREV+G4{1}").alignment);
  const baseOptions = { standardErrors: false };

  it("search under the model if only one is named, record it, and report progress", async () => {
    const steps = [];
    const record = await fit(dataset, { models: ["WAG+F+G4"] }, { onProgress: (step) => steps.push(step) });
    expect(record.treeSearch).toEqual({ method: expect.stringContaining("BIONJ"), model: "WAG+F+G4" });
    expect(record.fits[0].topology).toBe("inferred");
    expect(steps[0]).toMatchObject({ done: 1, model: "WAG+F+G4", searchRound: 1 });
    expect(steps.at(-1)).toEqual({ done: 1, total: 1, model: "WAG+F+G4" });
  });

  it("search under the best candidate matrix if no model is named", async () => {
    expect((await fit(dataset, baseOptions)).treeSearch.model).toBe("mtREV+FO+G4");
    const selected = await select(dataset, {
      ...baseOptions,
      sets: ["empirical"],
      matrices: ["LG", "mtMAM"],
      freq: "F",
    });
    expect(selected.treeSearch.model).toBe(selected.best.empirical);
  });

  it("search under M0 for coding DNA with several models", async () => {
    const { alignment } = simulateAlignment(7, 4, 60, "M0{kappa=2,omega=0.3}+FQ");
    const record = await fit(prepareWithoutTree(alignment, "codon"), {
      ...baseOptions,
      models: ["M0+FQ", "M0+FQ+G4"],
    });
    expect(record.treeSearch.model).toMatch(/^M0/);
  });

  it("do not search if a tree is given, and lnl throws without one", async () => {
    const { tree, alignment } = simulateAlignment(8, 4, 30);
    expect(await fit(createTestDataset(alignment, tree), { models: ["LG"] })).not.toHaveProperty(
      "treeSearch",
    );
    await expect(lnl(prepareWithoutTree(alignment), { model: "LG+G4{1}" })).rejects.toThrow(InputError);
  });

  it("reject more than MAX_SEARCH_TAXA taxa", async () => {
    const names = Array.from({ length: MAX_SEARCH_TAXA + 1 }, (_, i) => `t${i}`);
    await expect(fit(prepareWithoutTree({ names, sequences: names.map(() => "MKLW") }))).rejects.toThrow(
      /10,001 sequences.*at most 10,000/,
    );
  });
});

it("subsamplePatterns selects evenly spaced sites only if there are too many patterns", () => {
  const getPatterns = (rows) => encodeDataset(prepareWithoutTree(toAlignment(rows)), {}).patterns;
  const patterns = getPatterns({ a: "WRNDWQEGHILK", b: "WRNDWQEGFILK" });
  expect(subsamplePatterns(patterns, 11)).toBe(patterns);
  expect(subsamplePatterns(patterns, 3)).toEqual(getPatterns({ a: "WWH", b: "WWF" }));
});
