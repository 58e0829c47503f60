/** Conversion between Newick text and `Tree`. */
import { assertValidUtf8, quoteText } from "../../data/text.ts";
import { BACKGROUND, buildUnrootedTree, type Support, type Tree, toRootedTree } from "../../data/tree.ts";
import { parseDecimal, type Scanner } from "../scanner.ts";
import { mergeSpellings, type Notify } from "../spelling.ts";
import { PAML_COUNT_LINE, skipFreeText, TRAILING_MARK, takeNewickTokens } from "./newick-tokens.ts";

/** PAML's mark for background branches. */
const UNMARKED = "#0";
const NEEDS_QUOTES = /[\s()[\]{}'":;,#$]/;

/** Reads every tree from the cursor of `scanner` to the end of a Newick file. */
export function readNewick(scanner: Scanner): Tree[] {
  const trees: Tree[] = [];
  do {
    scanner.take(PAML_COUNT_LINE);
    trees.push(takeTree(scanner));
  } while (skipFreeText(scanner));
  return trees;
}

/** Consumes one tree from `scanner`. `translate` maps a tip's label to its taxon name. */
export function takeTree(scanner: Scanner, translate: (label: string) => string = String): Tree {
  if (scanner.seekToken() !== "(") {
    const hint = "Remove the text between trees, or put it in [ ].";
    throw scanner.createError('Expected the "(" that starts a tree.', hint);
  }
  const start = scanner.offset;
  const { tips, tipIndexes, parent, lengths, innerLabels, marks: rawMarks } = takeNewickTokens(scanner);
  if (tips.length < 2)
    throw scanner.createError("The tree has only one tip.", "Give a tree of two or more.", start, "tree");

  const rawNames = tips.map(({ label }) => translate(label));
  const seenNames = new Set<string>();
  rawNames.forEach((name, tip) => {
    const { offset } = tips[tip];
    assertValidUtf8(name, () => scanner.locate(offset));
    const hint = "Give each a unique name.";
    if (seenNames.has(name))
      throw scanner.createError(`Duplicate tip ${quoteText(name)}.`, hint, offset, "tree");
    seenNames.add(name);
  });

  // A suffix such as "#1" is part of the names if removing it would make two of them equal.
  const unmarkedNames = tips.map(({ label, isQuoted }) => translate(isQuoted ? label : removeMark(label)));
  const names = new Set(unmarkedNames).size === tips.length ? unmarkedNames : rawNames;
  const tipMarks = tips.map(({ label }, tip) =>
    names[tip] === rawNames[tip] ? undefined : TRAILING_MARK.exec(label)?.[0],
  );
  const notices: string[] = [];
  const nodeMarks = rawMarks.map((mark, node) => mark ?? tipMarks[tipIndexes[node]] ?? "");
  const marks = resolveBranchMarks(nodeMarks, parent, (warning) => notices.push(warning));
  const textLabels = innerLabels.filter((label) => /\p{L}/u.test(label));
  let innerIndex = 0;
  const supports = tipIndexes.map((tip) => (tip < 0 ? parseSupport(innerLabels[innerIndex++]) : undefined));
  // By convention, a Newick tree is rooted if its outermost node has two children.
  const isRooted = parent.filter((node) => node === parent.length).length === 2;
  return {
    ...buildUnrootedTree(names, { tipOf: tipIndexes, parent, lengths, marks, supports, isRooted }),
    ...(tipMarks.some(Boolean) && { markedTips: rawNames }),
    ...(textLabels.length > 0 && { innerLabels: textLabels }),
    ...(notices.length > 0 && { notices }),
  };
}

const removeMark = (label: string): string => label.replace(TRAILING_MARK, "").trimEnd() || label;

/** Returns the numbers in an inner node's `label`, such as `95.3/100`, or undefined if it has any other text. */
function parseSupport(label = ""): number[] | undefined {
  const values = removeMark(label).split("/").map(parseDecimal);
  return values.every((value) => value !== undefined) ? values : undefined;
}

/**
 * Returns each branch's set name, given the mark on each post-order node, or "". A branch mark (`#1`, `{name}`)
 * overrides a clade mark (`$1`), and an inner clade's mark overrides an outer clade's.
 */
function resolveBranchMarks(rawMarks: readonly string[], parent: Int32Array, notify: Notify): Tree["marks"] {
  const rawNames = rawMarks.map((mark) =>
    mark.startsWith("{") ? mark.slice(1, -1).trim() : mark.replace(/^[#$] ?/, "#"),
  );
  const names = mergeSpellings([BACKGROUND, ...rawNames], "branch mark", notify).slice(1);
  const cladeMarks = Array<string | undefined>(parent.length);
  const marks = Array<string | undefined>(parent.length);
  for (let node = parent.length - 1; node >= 0; node--) {
    cladeMarks[node] = rawMarks[node].startsWith("$") ? names[node] : cladeMarks[parent[node]];
    const mark = names[node] || cladeMarks[node];
    marks[node] = mark === UNMARKED ? undefined : mark;
  }
  return marks;
}

/** Formats a tree as unrooted Newick, with branch lengths in full precision and children in the order of their first tips. */
export const writeNewick = (tree: Tree): string => formatNewick({ ...tree, supports: undefined });

/**
 * Formats `tree` as `writeNewick` does, but with its root, and with each branch's supports as the label of the node
 * below it. A root divides one branch in two, and both have its label.
 */
export const writeAnnotatedNewick = (tree: Tree): string => formatNewick(toRootedTree(tree));

/** The characters that ASTRAL's parser cannot read in a name, quoted or not. */
const NON_PORTABLE_CHARACTERS = /[^\w.-]/gu;

/**
 * Returns a distinct replacement for each of `names` that some programs cannot read: "_" for each unusual character,
 * and a numeric suffix if another name has that spelling.
 */
export function createPortableNames(names: ReadonlySet<string>): Map<string, string> {
  const usedNames = new Set(names);
  const lastSuffixByStem = new Map<string, number>();
  const portableNames = new Map<string, string>();
  for (const name of [...names].sort()) {
    const stem = name.replace(NON_PORTABLE_CHARACTERS, "_");
    if (stem === name) continue;
    let [portableName, suffix] = [stem, lastSuffixByStem.get(stem) ?? 1];
    while (usedNames.has(portableName)) portableName = `${stem}_${++suffix}`;
    lastSuffixByStem.set(stem, suffix);
    usedNames.add(portableName);
    portableNames.set(name, portableName);
  }
  return portableNames;
}

function formatNewick({ tips, parent, lengths, supports }: Tree): string {
  if (parent.length === 1) return `(${tips.map((tip) => formatTip(tip, lengths[0] / 2)).join(",")});`;

  // Traversing from each tip toward the root visits every node's children in order.
  const root = parent.length;
  const firstChild = new Int32Array(root + 1).fill(-1);
  const lastChild = new Int32Array(root + 1);
  const nextSibling = new Int32Array(root + 1).fill(-1);
  for (let tip = 0; tip < tips.length; tip++) {
    for (let node = tip, isFirstChild = true; isFirstChild && node !== root; node = parent[node]) {
      isFirstChild = firstChild[parent[node]] < 0;
      if (isFirstChild) firstChild[parent[node]] = node;
      else nextSibling[lastChild[parent[node]]] = node;
      lastChild[parent[node]] = node;
    }
  }

  let text = "";
  for (let node = root; ; node = nextSibling[node]) {
    for (; node >= tips.length; node = firstChild[node]) text += "(";
    text += formatTip(tips[node], lengths[node]);
    while (nextSibling[node] < 0) {
      node = parent[node];
      if (node === root) return `${text});`;
      text += `)${formatSupport(supports?.[node])}${formatLength(lengths[node])}`;
    }
    text += ",";
  }
}

/** Formats the `support` of one branch as IQ-TREE does: `95.3/100`. NaN is an empty field, and no value at all is "". */
export function formatSupport(support: Support = []): string {
  if (support.every(Number.isNaN)) return "";
  // Six digits remove the rounding error of a percentage, such as 100 × 0.953.
  return support.map((value) => (Number.isNaN(value) ? "" : Number(value.toPrecision(6)))).join("/");
}

function formatTip(name: string, length: number): string {
  // Unquoted digits with no length would parse as the decimals of the preceding length.
  const isQuoted = NEEDS_QUOTES.test(name) || (Number.isNaN(length) && /^\d/.test(name));
  return (isQuoted ? `'${name.replaceAll("'", "''")}'` : name) + formatLength(length);
}

const formatLength = (length: number): string => (Number.isNaN(length) ? "" : `:${length}`);
