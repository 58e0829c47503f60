import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isSameTopology, listSplits } from "../../src/data/splits.ts";
import {
  buildTreeFromEdges,
  countTipsBelow,
  listEdges,
  listNodeIds,
  pruneTree,
  rerootTree,
  type Tree,
  toRootedTree,
} from "../../src/data/tree.ts";
import { prepareDataset } from "../../src/index.ts";
import { readTrees } from "../../src/io/read.ts";
import { writeAnnotatedNewick, writeNewick } from "../../src/io/tree/newick.ts";
import { createArbitraryTree, expectValidTree, getSplitLengths } from "../io/support.ts";

const parseTree = (text: string) => readTrees(text)[0];

/** Returns the summed length of the branches that separate tips `a` and `b`. */
const getPathLength = (tree: Tree, a: string, b: string) =>
  [...getSplitLengths(tree)]
    .filter(([side]) => JSON.parse(side).includes(a) !== JSON.parse(side).includes(b))
    .reduce((total, [, length]) => total + length, 0);

/** Returns the node indices from the tip `name` to the last node. */
function listAncestors({ tips, parent }: Tree, name: string) {
  const nodes = [tips.indexOf(name)];
  while (nodes.at(-1) < parent.length) nodes.push(parent[nodes.at(-1)]);
  return nodes;
}

/** Returns the distance of each of `names` from their most recent common ancestor. */
function getAncestorDistances(tree: Tree, names: readonly string[]) {
  const rooted = toRootedTree(tree);
  const paths = names.map((name) => listAncestors(rooted, name));
  const isCommon = (node) => paths.every((path) => path.includes(node));
  return paths.map((path) =>
    path.filter((node) => !isCommon(node)).reduce((sum, node) => sum + rooted.lengths[node], 0),
  );
}

/** Returns the id of the median node of three tips, which lies on all paths between them. */
function getMedianNodeId(tree: Tree, names: readonly string[]) {
  const paths = names.map((name) => listAncestors(tree, name));
  const commonAncestors = paths.map((path, i) => path.find((node) => paths[(i + 1) % 3].includes(node)));
  return listNodeIds(tree)[Math.min(...commonAncestors)];
}

const getSupportsBySplit = (tree: Tree) =>
  new Map(listSplits(tree, tree.tips.toSorted()).map((split, branch) => [split, tree.supports?.[branch]]));

/** Generates trees with a root on a random branch, and two support values on each inner branch. */
const annotatedTrees = fc
  .tuple(createArbitraryTree(), fc.nat(), fc.nat(4))
  .map(([tree, choice, quarters]) => {
    const supports = Array.from(tree.parent, (_, node) =>
      node < tree.tips.length ? undefined : [node / 4, 100 - node],
    );
    return rerootTree({ ...tree, supports }, choice % tree.parent.length, quarters / 4);
  });

/** Checks a property of an annotated tree and its subtree on at least `minTipCount` random tips. */
const checkPrunedTrees = (minTipCount: number, check: (tree: Tree, pruned: Tree) => void) =>
  fc.assert(
    fc.property(annotatedTrees, fc.nat(), (tree, mask) => {
      const keptTips = tree.tips.filter((_, i) => (mask >> i) & 1);
      fc.pre(keptTips.length >= minTipCount);
      const pruned = pruneTree(tree, (name) => keptTips.includes(name));
      expectValidTree(pruned);
      expect(pruned.tips).toEqual(keptTips);
      check(tree, pruned);
    }),
    { seed: 1, numRuns: 200 },
  );

test("pruning preserves the path length between any two tips", () =>
  checkPrunedTrees(2, (tree, pruned) => {
    for (const a of pruned.tips)
      for (const b of pruned.tips) expect(getPathLength(pruned, a, b)).toBe(getPathLength(tree, a, b));
  }));

test("pruning moves the root to the most recent common ancestor of the remaining tips", () =>
  checkPrunedTrees(2, (tree, pruned) => {
    const expected = getAncestorDistances(tree, pruned.tips).map((distance) => expect.closeTo(distance, 9));
    expect(getAncestorDistances(pruned, pruned.tips)).toEqual(expected);
  }));

test("pruning and rooting preserve node ids", () =>
  checkPrunedTrees(3, (tree, pruned) => {
    for (const actual of [pruned, toRootedTree(pruned)]) {
      actual.tips.forEach((name, tip) => {
        expect(listNodeIds(actual)[tip]).toBe(tree.tips.indexOf(name));
        const triple = [0, 1, 2].map((offset) => actual.tips[(tip + offset) % actual.tips.length]);
        expect(getMedianNodeId(actual, triple)).toBe(getMedianNodeId(tree, triple));
      });
    }
  }));

test("a merged inner branch takes the higher support, and a terminal branch has none", () => {
  const tree = parseTree("(((a,b)70/1,c)90/2,d,(e,f)80/3);");
  const formatWithout = (removed) => writeAnnotatedNewick(pruneTree(tree, (name) => name !== removed));
  expect(formatWithout("c")).toBe("((a,b)90/2,d,(e,f)80/3);");
  expect(formatWithout("f")).toBe("(((a,b)70/1,c)90/2,d,e);");
});

test("the root and the supports survive a round trip through Newick", () =>
  fc.assert(
    fc.property(annotatedTrees, (tree) => {
      const parsed = parseTree(writeAnnotatedNewick(tree));
      expectValidTree(parsed);
      expect(getSplitLengths(parsed)).toEqual(getSplitLengths(tree));
      expect(getSupportsBySplit(parsed)).toEqual(getSupportsBySplit(tree));
      const expected = getAncestorDistances(tree, tree.tips).map((distance) => expect.closeTo(distance, 9));
      expect(getAncestorDistances(parsed, tree.tips)).toEqual(expected);
    }),
    { seed: 1, numRuns: 200 },
  ));

test("only a bifurcating outermost node is a root, and only numeric labels are supports", () => {
  const tree = parseTree("((a,b)Apes,(c,d)0.9 #1,(e,f)'1/x');");
  expect(tree.root).toBeUndefined();
  expect(writeAnnotatedNewick(tree)).toBe("((a,b),(c,d)0.9,(e,f));");
});

test("a prepared dataset keeps the root and the supports, which writeNewick omits", () => {
  const tree = parseTree("(((a:1,b:1)95:1,(c:1,x:1)60:1)80:1,d:3);");
  const alignment = { names: ["a", "b", "c", "d"], sequences: ["MKLW", "MKLF", "MRLF", "MRIF"] };
  const [topology] = prepareDataset({
    name: "test",
    alignment,
    topologies: [{ name: "tree", tree }],
  }).topologies;
  expect(writeAnnotatedNewick(topology.tree)).toBe("(((a:1,b:1)95:1,c:2):1,d:3);");
  expect(writeNewick(topology.tree)).toBe("((a:1,b:1):1,c:2,d:4);");
});

test("a tree is rebuilt from its edges, for any edge direction and inner node numbering", () =>
  fc.assert(
    fc.property(createArbitraryTree(), (tree) => {
      const mapNode = (node: number) => (node < tree.tips.length ? node : 100 - node);
      const edges = listEdges(tree).map(({ from, to, length }) => ({
        from: mapNode(to),
        to: mapNode(from),
        length,
      }));
      const rebuilt = buildTreeFromEdges(tree.tips, edges.toReversed());
      expectValidTree(rebuilt);
      expect(getSplitLengths(rebuilt)).toEqual(getSplitLengths(tree));
      expect(isSameTopology(rebuilt, tree)).toBe(true);
    }),
    { seed: 1 },
  ));

test("buildTreeFromEdges throws if the edges contain a cycle", () => {
  const edges = [0, 1, 2].flatMap((tip) => [
    { from: tip, to: tip + 3 },
    { from: tip + 3, to: ((tip + 1) % 3) + 3 },
  ]);
  expect(() => buildTreeFromEdges(["a", "b", "c"], edges)).toThrow(/cycle/);
});

test("each split separates the tips below its branch from the others, with the first taxon on side 0", () =>
  fc.assert(
    fc.property(createArbitraryTree(), (tree) => {
      const taxa = tree.tips.toSorted();
      const isBelow = taxa.map((taxon) => countTipsBelow(tree, (tip) => tree.tips[tip] === taxon));
      const expected = Array.from(tree.parent, (_, branch) =>
        isBelow.map((row) => row[branch] ^ isBelow[0][branch]).join(""),
      );
      expect(listSplits(tree, taxa)).toEqual(expected);
    }),
    { seed: 1 },
  ));

test("two trees have the same topology exactly when they have the same splits", async () => {
  const smallTrees = createArbitraryTree(fc.constantFrom(..."abcde".split("")));
  const getKey = (tree: Tree) =>
    [...tree.tips.toSorted(), ...[...getSplitLengths(tree).keys()].sort()].join();
  await fc.assert(
    fc.property(smallTrees, smallTrees, (a, b) => isSameTopology(a, b) === (getKey(a) === getKey(b))),
    { seed: 1, numRuns: 2000 },
  );
  expect(isSameTopology(parseTree("((a,b),(c,(d,e)));"), parseTree("(e,(d,(c,(b,a))));"))).toBe(true);
  expect(isSameTopology(parseTree("((a,b),(c,(d,e)));"), parseTree("(a,b,c,(d,e));"))).toBe(false);
});
