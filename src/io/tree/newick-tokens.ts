/** Newick syntax: one tree's text as flat arrays of nodes, and the free text between trees. */
import { parse } from "newick-js";
import { formatCount, formatInteger, quoteText } from "../../data/text.ts";
import { MAX_TAXON_COUNT } from "../limits.ts";
import { parseDecimal, type Scanner } from "../scanner.ts";

interface NewickTip {
  readonly label: string;
  readonly isQuoted: boolean;
  readonly offset: number;
}

/** One rooted tree as written. Nodes are indexed in post-order, so the root is last. */
interface NewickTokens {
  readonly tips: readonly NewickTip[];
  /** For each node, its index in `tips`, or −1 for an inner node. */
  readonly tipIndexes: readonly number[];
  /** The parent index of each node except the root. `lengths` and `marks` also omit the root. */
  readonly parent: Int32Array;
  readonly lengths: readonly number[];
  /** The branch mark after each node, unless it is part of a tip's label. */
  readonly marks: readonly (string | undefined)[];
  /** The label of each inner node but the root. */
  readonly innerLabels: readonly string[];
}

/** Matches a branch mark that ends a label: PAML's `#1` for a branch or `$1` for a clade, or HyPhy's `{name}`. */
export const TRAILING_MARK = /(?:[#$] ?\d{1,9}(?:\.\d{1,20})?|\{[^{}]*\})$/;
/** Matches PAML's line with the numbers of taxa and trees. */
export const PAML_COUNT_LINE = /\d+(?:[ \t]+\d+)?\s*(?=[([])/y;

/** An unquoted label ends at punctuation or a line break, so it may contain spaces. */
const UNQUOTED_LABEL = /[^()[\],:;\r\n]*/y;
const LENGTH = /[^()[\],:;\s#${]*/y;
const MARK = /[#$] ?\d[\d.]*|\{[^{}(),;]*\}/y;
/** Matches the digits after a decimal comma, which would otherwise parse as a numbered tip with no length. */
const COMMA_DECIMALS = /,\d+(?:e-?\d+)?[,)]/iy;
/** Matches the tokens that programs print for a branch length that they could not estimate. */
const NON_FINITE = /^[+-]?(?:nan?|inf(?:inity)?)$/i;
const TREE_ON_NEXT_LINE = /[^\S\r\n]*[\r\n]\s*\(/y;
/** The largest branch length for which sums of lengths safely stay finite. */
const MAX_BRANCH_LENGTH = 1e300;
const MAX_NODE_COUNT = 50 * MAX_TAXON_COUNT;
/** The maximum subtree height passed to newick-js, which recurses and overflows the stack near 3,200 levels. */
const MAX_PARSE_DEPTH = 500;

/** Consumes the tree that starts at the "(" under `scanner`, checking its syntax and size. */
export function takeNewickTokens(scanner: Scanner): NewickTokens {
  const start = scanner.offset;
  const tips: NewickTip[] = [];
  const tipIndexes: number[] = [];
  const lengths: number[] = [];
  const innerLabels: string[] = [];
  const marks: (string | undefined)[] = [];
  const takeBranch = (label = ""): void => {
    const markBeforeLength = takeMark(scanner);
    lengths.push(takeLength(scanner));
    marks.push(takeMark(scanner) ?? markBeforeLength ?? TRAILING_MARK.exec(label)?.[0]);
  };
  let punctuation = "";
  let depth = 0;
  do {
    while (scanner.seekToken() === "(") {
      if (++depth + tipIndexes.length > MAX_NODE_COUNT) throw createSizeError(scanner, start);
      punctuation += scanner.text[scanner.offset++];
    }
    if (tips.length === MAX_TAXON_COUNT) throw createSizeError(scanner, start);
    tipIndexes.push(tips.push(takeTip(scanner, depth)) - 1);
    takeBranch();
    while (scanner.nextCharacter === ")") {
      punctuation += scanner.text[scanner.offset++];
      tipIndexes.push(-1);
      if (--depth === 0) break;
      innerLabels.push(takeInnerLabel(scanner));
      takeBranch(innerLabels.at(-1));
    }
    if (depth > 0) {
      if (scanner.nextCharacter !== ",") throw createSyntaxError(scanner, depth);
      punctuation += scanner.text[scanner.offset++];
    }
  } while (depth > 0);
  skipRootSuffix(scanner);
  const parent = parseParents(punctuation, tipIndexes.length);
  return { tips, tipIndexes, parent, lengths, innerLabels, marks };
}

/**
 * Returns each node's parent from a tree's parentheses and commas. newick-js is given no labels, because it merges
 * equal ones in quadratic time. A subtree of height MAX_PARSE_DEPTH is parsed separately, and becomes a leaf.
 */
function parseParents(punctuation: string, nodeCount: number): Int32Array {
  const parent = new Int32Array(nodeCount - 1);
  const tokens: string[] = [];
  const nodes: number[] = [];
  const openSubtrees: { firstToken: number; firstNode: number; height: number }[] = [];
  let nextNode = 0;
  for (let i = 0; i < punctuation.length; i++) {
    const token = punctuation[i];
    if (token === "(") openSubtrees.push({ firstToken: tokens.length, firstNode: nodes.length, height: 1 });
    else if (punctuation[i - 1] !== ")") nodes.push(nextNode++);
    tokens.push(token);
    const closed = token === ")" && openSubtrees.pop();
    if (!closed) continue;
    nodes.push(nextNode++);
    const outer = openSubtrees.at(-1);
    if (outer && closed.height < MAX_PARSE_DEPTH) outer.height = Math.max(outer.height, closed.height + 1);
    else {
      const [vertices, arcs] = parse(tokens.splice(closed.firstToken).join("")).graph;
      const nodeByVertex = new Map(
        Array.from(vertices, (vertex, j) => [vertex, nodes[closed.firstNode + j]]),
      );
      for (const [from, to] of arcs)
        parent[nodeByVertex.get(to) as number] = nodeByVertex.get(from) as number;
      nodes.splice(closed.firstNode, Infinity, nextNode - 1);
    }
  }
  return parent;
}

function takeTip(scanner: Scanner, depth: number): NewickTip {
  const { offset } = scanner;
  const quotedLabel = scanner.takeQuoted();
  const label = quotedLabel ?? scanner.take(UNQUOTED_LABEL).trimEnd();
  if (label) return { label, isQuoted: quotedLabel !== undefined, offset };
  if (scanner.isAtEnd) throw createSyntaxError(scanner, depth);
  throw scanner.createError("A tip has no name.", "Name it, or remove the extra comma or parentheses.");
}

/** Consumes the label or support value after an inner node's ")". */
function takeInnerLabel(scanner: Scanner): string {
  scanner.seekToken();
  return scanner.takeQuoted() ?? scanner.take(UNQUOTED_LABEL).trimEnd();
}

/** Consumes `:length`. Returns NaN if it is absent or not finite. */
function takeLength(scanner: Scanner): number {
  if (scanner.nextCharacter !== ":") return Number.NaN;
  scanner.offset++;
  if (!scanner.seekToken()) return Number.NaN;
  const token = scanner.take(LENGTH);
  const length = NON_FINITE.test(token) ? Number.NaN : parseDecimal(token);
  if (length === undefined || Math.abs(length) > MAX_BRANCH_LENGTH) {
    const hint = 'Write a number after ":", check for a missing comma, and quote any name with a colon.';
    throw scanner.createError(`${quoteText(token)} is not a branch length.`, hint);
  }
  if (scanner.matches(COMMA_DECIMALS) && /^[^.]*\d$/.test(token))
    throw scanner.createError(`A decimal comma follows the branch length ${token}.`, "Use a decimal point.");
  return length;
}

/** Consumes consecutive branch marks, and returns the last. */
function takeMark(scanner: Scanner): string | undefined {
  let mark: string | undefined;
  while (scanner.seekToken() && scanner.matches(MARK)) mark = scanner.take(MARK);
  return mark;
}

/** Skips the root's label and length, and the semicolon, which is optional at the end of a line or file. */
function skipRootSuffix(scanner: Scanner): void {
  if (scanner.matches(TREE_ON_NEXT_LINE)) return;
  takeInnerLabel(scanner);
  takeMark(scanner);
  takeLength(scanner);
  takeMark(scanner);
  const character = scanner.nextCharacter;
  if (character === ";") scanner.offset++;
  else if (character === ")" || character === ",") {
    const problem = `Unbalanced parentheses: "${character}" follows the ")" that closes the tree.`;
    throw scanner.createError(problem, 'Add the missing "(" or remove the extra ")".');
  } else if (character)
    throw scanner.createError(`Expected ";" before ${quoteNextText(scanner)}.`, "End each tree with one.");
}

function createSyntaxError(scanner: Scanner, depth: number): Error {
  if (scanner.isAtEnd || scanner.nextCharacter === ";") {
    const problem = `Unbalanced parentheses: the tree ends with ${formatCount(depth, "parenthesis", "parentheses")} still open.`;
    return scanner.createError(problem, 'Add the missing ")", or check whether the file is truncated.');
  }
  const hint = "Add it, or quote any name that contains ( ) [ ] : or ;.";
  return scanner.createError(`A comma is missing before ${quoteNextText(scanner)}.`, hint);
}

function quoteNextText({ text, offset }: Scanner): string {
  return quoteText(text.slice(offset, offset + 20).split(/[\r\n]/)[0]);
}

/** Counts the nodes of the oversized tree at offset `start` without building it, and returns the limit error. */
function createSizeError(scanner: Scanner, start: number): Error {
  const { text } = scanner;
  let [tipCount, innerCount, closedCount, isInComment] = [1, 0, 0, false];
  for (let i = start; i < text.length && (innerCount > closedCount || i === start); i++) {
    const character = text[i];
    if (character === "[" || character === "]") isInComment = character === "[";
    else if (isInComment) continue;
    else if (character === ",") tipCount++;
    else if (character === "(") innerCount++;
    else if (character === ")") closedCount++;
  }
  const [size, limit, hint] =
    tipCount > MAX_TAXON_COUNT
      ? [formatCount(tipCount, "tip"), MAX_TAXON_COUNT, "Prune it first."]
      : [formatCount(innerCount + tipCount, "node"), MAX_NODE_COUNT, "Remove the nodes that have one child."];
  const problem = `The tree has ${size}; the limit is ${formatInteger(limit)}.`;
  return scanner.createError(problem, hint, start, "limit");
}

const TEXT_WITHOUT_TREES = /[^()]*$/y;
const LINE_COMMENT = /[ \t]*\/\/[^\r\n]*/y;
const BLOCK_COMMENT = /\/ ?\*[\s\S]*?(?:\* ?\/|$)/y;
const FREE_TEXT = /[^\r\n[]*/y;
/** Matches parentheses with no comma inside, which cannot be a subtree. */
const PARENTHETICAL = /\([^(),]*\)/g;

/** Advances `scanner` past the free text and comments after a tree. Returns whether another tree follows. */
export function skipFreeText(scanner: Scanner): boolean {
  const hasLineComment = scanner.take(LINE_COMMENT) !== "";
  if (scanner.matches(TEXT_WITHOUT_TREES)) return false;
  while (scanner.seekToken()) {
    const start = scanner.offset;
    if (scanner.nextCharacter === "(" || scanner.matches(PAML_COUNT_LINE)) return true;
    // In PAML, "//" ends the file, unless it is on a tree's line and another tree follows directly.
    if (hasLineComment || scanner.text.startsWith("//", start)) return false;
    if (scanner.nextCharacter === ";") scanner.offset++;
    else if (scanner.take(BLOCK_COMMENT)) {
      if (scanner.text[scanner.offset - 1] !== "/")
        throw scanner.createError("A comment is never closed.", 'Add the missing "*/".', start);
    } else if (/[()]/.test(scanner.take(FREE_TEXT).replace(PARENTHETICAL, ""))) {
      // The line may be a malformed tree, which the tree parser must reject.
      scanner.offset = start;
      return true;
    }
  }
  return false;
}
