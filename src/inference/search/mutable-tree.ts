/** An unrooted binary tree of half-edges that is rearranged in place, and invalidates only the affected subtrees. */
import { buildTreeFromEdges, listNodeIds, type Tree } from "../../data/tree.ts";
import { type DirectedEdge, joinEdges, type Subtree } from "./clv-cache.ts";

/** One end of a branch, at `node`. It stands for the subtree on its own side of the branch. */
export class HalfEdge {
  /** The index in `MutableTree.halfEdges`. A tip's half-edge has the tip's index. */
  readonly index: number;
  readonly node: number;
  /** The other end of the branch. */
  back: HalfEdge = this;
  /** The node's two other half-edges; empty at a tip. */
  siblings: readonly HalfEdge[] = [];
  length = 0;
  /** The cached subtree. `directedEdge` caches that subtree together with the branch. */
  subtree?: Subtree = undefined;
  directedEdge?: DirectedEdge = undefined;

  constructor(index: number, node: number) {
    this.index = index;
    this.node = node;
  }

  get isTip(): boolean {
    return this.siblings.length === 0;
  }
}

/** Calls `update` on each half-edge in the subtree of `root` that fails `isValid`, children first, without recursion. */
function updateInPostOrder(
  root: HalfEdge,
  isValid: (halfEdge: HalfEdge) => boolean,
  update: (halfEdge: HalfEdge) => void,
): void {
  if (isValid(root)) return;
  const invalid = [root];
  for (const { siblings } of invalid) for (const { back } of siblings) if (!isValid(back)) invalid.push(back);
  for (const halfEdge of invalid.reverse()) update(halfEdge);
}

const hasSubtree = ({ subtree }: HalfEdge): boolean => subtree !== undefined;

export class MutableTree {
  readonly tips: readonly string[];
  /** One half-edge for each tip, then three for each inner node. */
  readonly halfEdges: HalfEdge[];
  /** Called with each directed edge that the tree no longer has. */
  onInvalidate?: (edge: DirectedEdge) => void;
  /** For each branch of the tree given to `fromTree`, its end at the child node. */
  readonly branchEnds: HalfEdge[] = [];
  #nodeIds?: Int32Array;

  /** Creates the unconnected `tips`. */
  constructor(tips: readonly string[]) {
    this.tips = tips;
    this.halfEdges = tips.map((_, tip) => new HalfEdge(tip, tip));
  }

  /** Converts the binary `tree` of three or more tips. Its nodes keep their indices. */
  static fromTree(tree: Tree): MutableTree {
    const result = new MutableTree(tree.tips);
    const freeEnds = Array.from({ length: tree.parent.length + 1 }, (_, node) =>
      node < tree.tips.length ? [result.halfEdges[node]] : result.addNode(),
    );
    tree.parent.forEach((parentNode, node) => {
      const [lower, upper] = [freeEnds[node].pop(), freeEnds[parentNode].pop()];
      if (!lower || !upper) throw new Error(`The tree is not binary at node ${lower ? parentNode : node}.`);
      result.connect(lower, upper, tree.lengths[node]);
      result.branchEnds.push(lower);
    });
    result.#nodeIds = listNodeIds(tree);
    return result;
  }

  /** Returns the three unconnected half-edges of a new inner node. */
  addNode(): HalfEdge[] {
    const { length } = this.halfEdges;
    const node = this.tips.length + (length - this.tips.length) / 3;
    const ends = [0, 1, 2].map((offset) => new HalfEdge(length + offset, node));
    for (const end of ends) end.siblings = ends.filter((other) => other !== end);
    this.halfEdges.push(...ends);
    return ends;
  }

  /** Returns the current tree. It has the initial tree's node ids, but not its root or supports, which moves invalidate. */
  toTree(): Tree {
    const edges = this.halfEdges
      .filter(({ node, back }) => node < back.node)
      .map(({ node, back, length }) => ({ from: node, to: back.node, length }));
    return buildTreeFromEdges(this.tips, edges, this.#nodeIds);
  }

  /** Returns every half-edge in the order of an Euler tour, in which consecutive entries share most of their CLVs. */
  getEulerTour(): HalfEdge[] {
    const tour: HalfEdge[] = [];
    const stack = [this.halfEdges[0]];
    const isEntered = new Uint8Array(this.halfEdges.length);
    for (let halfEdge = stack.pop(); halfEdge; halfEdge = stack.pop()) {
      tour.push(halfEdge);
      if (isEntered[halfEdge.back.index]) continue;
      isEntered[halfEdge.index] = 1;
      stack.push(halfEdge.back, ...halfEdge.back.siblings);
    }
    return tour;
  }

  getSubtree(halfEdge: HalfEdge): Subtree {
    updateInPostOrder(halfEdge, hasSubtree, this.#buildSubtree);
    return halfEdge.subtree as Subtree;
  }

  getDirectedEdge(halfEdge: HalfEdge): DirectedEdge {
    return (halfEdge.directedEdge ??= { subtree: this.getSubtree(halfEdge), length: halfEdge.length });
  }

  /** Makes `a` and `b` the ends of one branch of `length`, and invalidates every subtree that contains it. */
  connect(a: HalfEdge, b: HalfEdge, length: number): void {
    a.back = b;
    b.back = a;
    a.length = b.length = length;
    this.#invalidateEdge(a);
    this.#invalidateEdge(b);
    const stack = [...a.siblings, ...b.siblings];
    for (let halfEdge = stack.pop(); halfEdge; halfEdge = stack.pop()) {
      // Every subtree that contains an invalid one is already invalid.
      if (halfEdge.subtree === undefined) continue;
      halfEdge.subtree = undefined;
      this.#invalidateEdge(halfEdge);
      stack.push(...halfEdge.back.siblings);
    }
  }

  /** Moves the node of `pruneEdge`, with the subtree at `pruneEdge.back`, to the middle of the branch of `target`. */
  moveSubtree(pruneEdge: HalfEdge, target: HalfEdge): void {
    const [a, b] = pruneEdge.siblings.map(({ back }) => back);
    this.connect(a, b, a.length + b.length);
    this.insertNode(pruneEdge, target);
  }

  /** Connects the siblings of `end` to the two halves of the branch of `target`, the first of them to `target`. */
  insertNode({ siblings: [first, second] }: HalfEdge, target: HalfEdge): void {
    const { back, length } = target;
    this.connect(first, target, length / 2);
    this.connect(second, back, length / 2);
  }

  readonly #buildSubtree = (halfEdge: HalfEdge): void => {
    const [left, right] = halfEdge.siblings;
    halfEdge.subtree = left
      ? joinEdges(this.getDirectedEdge(left.back), this.getDirectedEdge(right.back))
      : halfEdge.node;
  };

  #invalidateEdge(halfEdge: HalfEdge): void {
    if (halfEdge.directedEdge) this.onInvalidate?.(halfEdge.directedEdge);
    halfEdge.directedEdge = undefined;
  }
}

/** A number for each subtree of a `MutableTree`, which is computed from those of its children on demand. */
export class SubtreeValues {
  readonly #tree: MutableTree;
  readonly #values: number[];
  /** For each half-edge, the subtree that its value was computed for. */
  readonly #subtrees: (Subtree | undefined)[];
  readonly #update: (halfEdge: HalfEdge) => void;

  /** `combine` receives the children's values, and the half-edge's previous value if it has one. */
  constructor(
    tree: MutableTree,
    tipValues: ArrayLike<number>,
    combine: (left: number, right: number, previous?: number) => number,
  ) {
    this.#tree = tree;
    const values = (this.#values = Array.from({ length: 4 * tipValues.length }, (_, i) => tipValues[i]));
    this.#subtrees = Array.from(values, () => undefined);
    this.#update = ({ index, subtree, siblings: [left, right] }) => {
      values[index] = combine(values[left.back.index], values[right.back.index], values[index]);
      this.#subtrees[index] = subtree;
    };
  }

  get(halfEdge: HalfEdge): number {
    this.#tree.getSubtree(halfEdge);
    updateInPostOrder(halfEdge, this.#isValid, this.#update);
    return this.#values[halfEdge.index];
  }

  readonly #isValid = ({ isTip, index, subtree }: HalfEdge): boolean =>
    isTip || this.#subtrees[index] === subtree;
}
