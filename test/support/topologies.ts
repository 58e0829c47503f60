/** Enumerations of topologies, and brute-force checks of the tree search. */
import { listSplits } from "../../src/data/splits.ts";
import { buildTreeFromEdges, listEdges, pruneTree, type Tree } from "../../src/data/tree.ts";
import { parseModel } from "../../src/io/model/model-name.ts";
import { createTestDataset, createTestFitter } from "./random-case.ts";

/** Builds a binary tree by stepwise addition. `pickEdge` receives the edge count, and returns the edge to attach to. */
export function buildBinaryTree(tips, pickEdge, drawLength = () => 0.1) {
  const edges = [{ from: 0, to: 1, length: drawLength() }];
  for (let tip = 2; tip < tips.length; tip++) {
    const edge = edges[pickEdge(edges.length)];
    const node = tips.length + tip;
    edges.push(
      { from: node, to: edge.to, length: drawLength() },
      { from: node, to: tip, length: drawLength() },
    );
    edge.to = node;
  }
  return buildTreeFromEdges(tips, edges);
}

/** Returns all (2n − 5)!! binary trees of the n `tips`. */
export function listAllTrees(tips): Tree[] {
  const treeCount = tips.slice(2).reduce((count, _, i) => count * (2 * i + 1), 1);
  return Array.from({ length: treeCount }, (_, index) =>
    buildBinaryTree(tips, (edgeCount) => {
      const edge = index % edgeCount;
      index = Math.floor(index / edgeCount);
      return edge;
    }),
  );
}

/** Returns the 2(n − 3) NNI neighbours of the binary `tree`. */
export function listNniNeighbours(tree: Tree): Tree[] {
  const edges = listEdges(tree);
  return edges.flatMap(({ from: node, to: parent }) => {
    const sibling = edges.find(({ from, to }) => to === parent && from !== node);
    return edges
      .filter(({ to }) => to === node)
      .map((child) =>
        buildTreeFromEdges(
          tree.tips,
          edges.map((edge) => ({ ...edge, to: edge === child ? parent : edge === sibling ? node : edge.to })),
        ),
      );
  });
}

/** Whether `tree`, pruned to the taxa of `constraint`, has every split of `constraint`. */
export function hasSplitsOf(tree: Tree, constraint: Tree) {
  const splits = listSplits(
    pruneTree(tree, (name) => constraint.tips.includes(name)),
    constraint.tips,
  );
  return listSplits(constraint, constraint.tips).every((split) => splits.includes(split));
}

/** Fits the model named `model` on `tree`, and returns the fit with its fitter. */
export async function fitTree(alignment, tree, model) {
  const fitter = createTestFitter(createTestDataset(alignment, tree));
  return { fitter, fit: await fitter.fit(parseModel(model)) };
}
