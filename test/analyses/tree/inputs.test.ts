import { describe, expect, it } from "vitest";
import {
  assertNoUnknownTips,
  findUnknownTips,
  parseConstraint,
  prepareTreeInputs,
} from "../../../src/analyses/tree/inputs.ts";
import { type TreeOptions, validateTreeOptions } from "../../../src/analyses/tree/options.ts";
import { recordSupports } from "../../../src/analyses/tree/supports.ts";
import { findConflictingQuartet, isSameTopology, listSplits } from "../../../src/data/splits.ts";
import { pruneTree, type Tree } from "../../../src/data/tree.ts";
import { readTrees } from "../../../src/io/read.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import { ensurePrepared, parseDatasetText } from "../../../src/runtime/dataset-source.ts";
import { createSeedChecker } from "../../support/property-checks.ts";
import { generateRandomTree } from "../../support/random-case.ts";

const checkSeeds = createSeedChecker(26);
const parseTree = (text: string) => readTrees(text)[0];
const TAXA = ["ant", "bee", "cow", "dog", "eel", "fox"];

function createDataset(tree?: string, { names = TAXA, emptyNames = [] as string[], dropExtra = false } = {}) {
  const alignment = names
    .map((name) => `>${name}\n${emptyNames.includes(name) ? "-----" : "MKVLE"}\n`)
    .join("");
  return ensurePrepared(parseDatasetText({ alignment, tree }, { dropExtra }));
}

const expectError = (action: () => unknown, code: string, ...names: string[]) => {
  expect(action).toThrow(expect.objectContaining({ code }));
  for (const name of names) expect(action).toThrow(name);
};

describe("findConflictingQuartet", () => {
  /** Returns the taxon that `tree` pairs with `quartet[0]`, or undefined if it leaves the quartet unresolved. */
  function findPartner(tree: Tree, quartet: readonly string[]) {
    const subtree = pruneTree(tree, (name) => quartet.includes(name));
    const split = listSplits(subtree, quartet).find((text) => text.replaceAll("0", "") === "11");
    return split && quartet[split.lastIndexOf("0")];
  }

  it("finds a quartet exactly when brute force does, in partial trees with polytomies", () =>
    checkSeeds(80, (seed) => {
      const random = createRandom(seed);
      const [first, second] = [0, 1].map(() => {
        const omittedName = `t${Math.floor(10 * random())}`;
        return pruneTree(generateRandomTree(6, random, random, 0.6), (name) => name !== omittedName);
      });
      const shared = first.tips.filter((name) => second.tips.includes(name));
      const subsets = Array.from({ length: 2 ** shared.length }, (_, mask) =>
        shared.filter((_, i) => (mask >> i) & 1),
      );
      const hasConflict = subsets
        .filter(({ length }) => length === 4)
        .map((taxa) => [findPartner(first, taxa), findPartner(second, taxa)])
        .some(([a, b]) => a && b && a !== b);
      const quartet = findConflictingQuartet(first, second);
      expect(quartet !== undefined).toBe(hasConflict);
      if (quartet)
        expect([findPartner(first, quartet), findPartner(second, quartet)]).toEqual(quartet.slice(1, 3));
    }));
});

it("recordSupports gives each inner branch its values and the smaller side of its split", () =>
  checkSeeds(30, (seed) => {
    const random = createRandom(seed);
    const tree = generateRandomTree(2 + Math.floor(12 * random()), random, random);
    const splits = listSplits(tree, tree.tips);
    const supports = recordSupports(
      tree,
      splits.map((_, branch) => ({ ufboot: branch })),
    );
    expect(supports).toHaveLength(Math.max(0, tree.tips.length - 3));
    for (const { taxa, branch, ufboot } of supports) {
      const split = tree.tips
        .map((name) => Number(taxa.includes(name) !== taxa.includes(tree.tips[0])))
        .join("");
      expect([split, ufboot]).toEqual([splits[branch], branch]);
      expect(2 * taxa.length).toBeLessThanOrEqual(tree.tips.length);
    }
  }));

describe("the constraint", () => {
  it("is pruned to the sequences that the dataset has", () => {
    const dataset = createDataset(undefined, { emptyNames: ["fox"] });
    const inputs = prepareTreeInputs(dataset, { constraint: "((ant,bee,yak),cow,dog,fox);" });
    expect(isSameTopology(inputs.constraint as Tree, parseTree("((ant,bee),cow,dog);"))).toBe(true);
    expect(inputs.dataset.notices.join()).toContain('"yak"');
  });

  it("is dropped if pruning leaves no split", () => {
    expect(
      prepareTreeInputs(createDataset(), { constraint: "((ant,yak),cow,dog,eel);" }).constraint,
    ).toBeUndefined();
  });

  it("matches names that differ in punctuation, have a gene's suffix, or end like a branch mark", () => {
    const names = ["ant_one", "bee|g7", "run#1", "dog"];
    const { constraint } = prepareTreeInputs(createDataset(undefined, { names }), {
      constraint: "(('ant one',bee),run#1,dog);",
    });
    expect(constraint?.tips).toEqual(names);
  });

  it("may name a sequence that dropExtra removed", () => {
    const dataset = createDataset("((ant,bee),cow,(dog,eel));", { dropExtra: true });
    expect(findUnknownTips(dataset, { constraint: "((ant,bee),fox,dog);" })).toEqual([]);
  });

  it("is refused only for a taxon that every alignment lacks", () => {
    const constraint = "((ant,bee),cow,dog,hors);";
    const listTips = (names: string[]) =>
      findUnknownTips(createDataset(undefined, { names }), { constraint });
    assertNoUnknownTips([listTips(["ant", "bee", "cow"]), listTips(["dog", "hors"])]);
    expectError(
      () => assertNoUnknownTips([listTips(TAXA), listTips(["dog", "horse"])]),
      "names",
      '"hors"',
      '"horse"',
    );
  });

  it("is refused if it conflicts with any starting tree", () => {
    const dataset = createDataset("((ant,bee),cow,(dog,eel,fox));\n((ant,cow),bee,(dog,eel,fox));");
    expectError(
      () => prepareTreeInputs(dataset, { constraint: "((ant,bee),cow,dog);" }),
      "tree",
      "tree#2",
      '"cow"',
    );
    expect(prepareTreeInputs(dataset, { constraint: "((eel,fox),cow,ant);" }).constraint).toBeDefined();
  });

  it("is refused if a starting tree has a polytomy in place of one of its splits", () => {
    const dataset = createDataset("((ant,bee),cow,(dog,eel,fox));");
    expectError(
      () => prepareTreeInputs(dataset, { constraint: "(cow,dog,(eel,fox));" }),
      "tree",
      '"eel", "fox"',
    );
  });

  it.each(["(ant,bee,cow,dog);", "((ant,bee),cow);", "((ant,bee),cow,dog);((ant,cow),bee,dog);"])(
    "cannot be %s",
    (text) => expectError(() => parseConstraint(text), "tree"),
  );
});

it("a fixed topology must be given, and be binary", () => {
  const options = { fixedTopology: true };
  expectError(() => prepareTreeInputs(createDataset(), options), "option");
  expectError(
    () => prepareTreeInputs(createDataset("((ant,bee),cow,(dog,eel,fox));"), options),
    "tree",
    "constraint",
  );
});

it("sequences of only gaps leave the alignment and its trees", () => {
  const source = createDataset("((ant,bee),cow,(dog,eel,fox));", { emptyNames: ["fox"] });
  const { dataset, fixedTree } = prepareTreeInputs(source, { fixedTopology: true });
  expect([dataset.alignment.names, fixedTree?.tree.tips]).toEqual([TAXA.slice(0, 5), TAXA.slice(0, 5)]);
  expect(dataset.notices.filter((notice) => notice.includes("fox"))).toHaveLength(1);
  expectError(() => prepareTreeInputs(createDataset(undefined, { emptyNames: TAXA.slice(1) }), {}), "data");
});

it("takes 10,000 taxa, and no more", () => {
  const createLargeDataset = (length: number) => ({
    ...createDataset(),
    alignment: {
      names: Array.from({ length }, (_, i) => `t${i}`),
      sequences: Array<string>(length).fill("M"),
    },
  });
  prepareTreeInputs(createLargeDataset(10_000), {});
  expectError(() => prepareTreeInputs(createLargeDataset(10_001), {}), "limit");
});

it.each<TreeOptions>([
  { support: ["none", "ufboot"] },
  { support: ["abayes"], replicates: 2000 },
  { replicates: 10 },
  { replicates: 1000.5 },
  { bootstraps: 10 },
  { pruneConstraint: true },
  { fixedTopology: true, search: "thorough" },
  { fixedTopology: true, constraint: "((ant,bee),cow,dog);" },
])("refuses the options %j", (options) => expectError(() => validateTreeOptions(options), "option"));
