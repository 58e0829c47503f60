/** The coordinates of a rooted, ladderised phylogram, independent of how it is drawn. */
import { countTipsBelow, listNodeIds, rootAtMidpoint, type Tree, toRootedTree } from "../../data/tree.ts";

/** A node's coordinates: `x` is its distance from the root, and tips lie at `y` = 0, 1, 2, …. */
export interface LayoutNode {
  x: number;
  y: number;
  parentX: number;
  /** `top` and `bottom` are the minimum and maximum `y` of the node's children. Both equal `y` at a tip. */
  top: number;
  bottom: number;
  name?: string;
  /** The index in the unrooted tree of the branch to the parent; −1 at the root. Both halves of the root's branch have it. */
  branch: number;
}

/**
 * Returns the coordinates of each node of `tree`, in pre-order, with smaller clades above their sisters. A tree with no
 * root is rooted at its midpoint. An inner node lies midway between its outermost children or, if `hasLabelRows`, on the
 * boundary between the rows of two of its subtrees. No other node has that `y`, and no line crosses it to the right.
 */
export function computeTreeLayout(tree: Tree, hasLabelRows = false): LayoutNode[] {
  const { root } = tree.root ? tree : rootAtMidpoint(tree);
  const rooted = toRootedTree({ ...tree, root });
  const { tips, parent, lengths } = rooted;
  const rootNode = parent.length;
  const sizes = countTipsBelow(rooted, () => true);
  const firstTips = new Int32Array(rootNode + 1).map((_, node) => Math.min(node, tips.length));
  const children = Array.from(firstTips, (): number[] => []);
  parent.forEach((parentNode, node) => {
    children[parentNode].push(node);
    firstTips[parentNode] = Math.min(firstTips[parentNode], firstTips[node]);
  });

  // A branch's index in `tree` is the smaller of its two node indexes there. An inserted root is not a node of `tree`.
  const indexById = new Map(Array.from(listNodeIds(tree), (id, node) => [id, node]));
  const indexes = Array.from(listNodeIds(rooted), (id) => indexById.get(id) ?? -1);
  const getBranch = (node: number): number => {
    const ends = indexes[parent[node]] < 0 ? children[rootNode] : [node, parent[node]];
    return Math.min(indexes[ends[0]], indexes[ends[1]]);
  };

  const nodes: LayoutNode[] = [];
  const firstRows = new Int32Array(rootNode + 1);
  const preorder: number[] = [];
  const stack = [rootNode];
  let row = 0;
  for (let node = stack.pop(); node !== undefined; node = stack.pop()) {
    preorder.push(node);
    firstRows[node] = row;
    const parentX = node === rootNode ? 0 : nodes[parent[node]].x;
    const [x, branch] = node === rootNode ? [0, -1] : [parentX + lengths[node], getBranch(node)];
    nodes[node] = { x, y: row, parentX, top: row, bottom: row, name: tips[node], branch };
    if (node < tips.length) row++;
    children[node].sort((a, b) => sizes[a] - sizes[b] || firstTips[a] - firstTips[b]);
    for (const child of children[node].toReversed()) stack.push(child);
  }
  for (let node = tips.length; node <= rootNode; node++) {
    const childNodes = children[node];
    const [top, bottom] = [nodes[childNodes[0]].y, nodes[childNodes[childNodes.length - 1]].y];
    const y = hasLabelRows ? firstRows[childNodes[childNodes.length >> 1]] - 0.5 : (top + bottom) / 2;
    Object.assign(nodes[node], { y, top, bottom });
  }
  return preorder.map((node) => nodes[node]);
}

/** A node with the text to its right: a tip's name, or the supports of an inner node's branch. */
export interface LabelledNode extends LayoutNode {
  label: string;
}

/** Returns the length of a scale bar: the largest 1, 2 or 5 times a power of ten that is at most `maxLength`. */
export function chooseBarLength(maxLength: number): number {
  const exponent = Math.floor(Math.log10(maxLength));
  const lengths = [5, 2, 1].map((digit) => Number(`${digit}e${exponent}`));
  return lengths.find((length) => length <= maxLength) ?? lengths[2];
}

/** Returns the largest scale at which each of `nodes` ends within `width`, given the width of its label. Zero if all `x` are. */
export function fitScale(
  nodes: readonly LabelledNode[],
  width: number,
  measureLabel: (node: LabelledNode) => number,
): number {
  const scale = nodes.reduce((min, node) => Math.min(min, (width - measureLabel(node)) / node.x), Infinity);
  return Number.isFinite(scale) ? scale : 0;
}

/** Returns `name`, with an ellipsis in place of its middle if `measureText` gives more than `maxWidth`. */
export function shortenName(name: string, maxWidth: number, measureText: (text: string) => number): string {
  if (measureText(name) <= maxWidth) return name;
  const takeCharacters = (characters: string[], width: number): string[] => {
    let total = 0;
    return characters.slice(
      0,
      characters.findIndex((character) => (total += measureText(character)) > width),
    );
  };
  const characters = Array.from(name);
  const width = maxWidth - measureText("…");
  const tail = takeCharacters(characters.toReversed(), width / 3).reverse();
  return [...takeCharacters(characters, (2 * width) / 3), "…", ...tail].join("");
}
