import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readTrees } from "../../src/io/read.ts";
import { writeNewick } from "../../src/io/tree/newick.ts";
import {
  arbitraryName,
  createArbitraryTree,
  expectValidTree,
  getErrorMessage,
  getSplitLengths,
  readSampleFiles,
  TEXT_VARIANTS,
} from "./support.ts";

const FILES = readSampleFiles("trees");
const rewriteNewick = (text: string) => readTrees(text).map(writeNewick).join("\n");
const getReadError = (text: string) => getErrorMessage(() => readTrees(text, "in.nwk"));
const createCaterpillar = (depth: number) =>
  `${"(".repeat(depth)}t${Array.from({ length: depth }, (_, i) => `,t${i})`).join("")};`;
const createStarTree = (tips: number) => `(${Array.from({ length: tips }, (_, i) => `t${i}`).join()});`;

describe.each(Object.keys(FILES))("%s", (name) => {
  test.each(Object.keys(TEXT_VARIANTS))("parses identically to the clean file: %s", (variant) => {
    expect(rewriteNewick(TEXT_VARIANTS[variant](FILES[name]))).toBe(FILES["clean.nwk"].trim());
  });
});

test("tips are numbered as they appear, and nodes come before their parents", () => {
  expect(readTrees("(c:1,(a:2,b):4,d:5);")).toEqual([
    {
      tips: ["c", "a", "b", "d"],
      parent: Int32Array.of(5, 4, 4, 5, 5),
      lengths: Float64Array.of(1, 2, NaN, 5, 4),
    },
  ]);
});

test("children in another order give the same branches", () => {
  const [tree] = readTrees("(Newt:1,(Frog:2,(Mouse:0.25,Human:0.125):0.5):0.75,Chicken:0.375);");
  expect(getSplitLengths(tree)).toEqual(getSplitLengths(readTrees(FILES["clean.nwk"])[0]));
});

test.each([
  ["(a:1,b:2);", 1],
  ["((a,b),c);", 3],
  ["(a,b,c,(d,e,f));", 7],
])("%s has %i branches", (text, branches) => {
  const [tree] = readTrees(text);
  expectValidTree(tree);
  expect(tree.parent).toHaveLength(branches);
});

test.each([
  ["(a:0,b:-0.5,c:450000000,d);", "(a:0,b:-0.5,c:450000000,d);"],
  ["(Homo sapiens,'it''s',O'Hara,sp|P1/2-9,Émeu_1);", "('Homo sapiens','it''s','O''Hara',sp|P1/2-9,Émeu_1);"],
  ["(a:-nan,b:inf,c:NA,4:1);", "(a,b,c,4:1);"],
  ["2\n(a,b,c); / * first */\n(a,c,b); /* as (a,c) */", "(a,b,c);\n(a,c,b);"],
  ["(a,b,c); // first\n(a,c,b); // second\n", "(a,b,c);\n(a,c,b);"],
  ["(a,b,c);\n// end of file\n(a,c,b);", "(a,b,c);"],
  ["(a,b,c); best\nAfter Smith (1990):\n(a,c,b);\nSee (1).", "(a,b,c);\n(a,c,b);"],
  ["(run#1,run#2,c);", "('run#1','run#2',c);"],
  ["(a,b,c)\n(a,c,b)\n", "(a,b,c);\n(a,c,b);"],
  ["(a,b,c);(a,c,b);;\nTwo trees.", "(a,b,c);\n(a,c,b);"],
])("%j reads as %j", (text, expected) => {
  expect(rewriteNewick(text)).toBe(expected);
});

test("writing and rereading preserves any tree, name and length", async () => {
  const length = fc.oneof(fc.double({ min: 1e-300, max: 1e9, noNaN: true }), fc.constantFrom(0, -1, NaN));
  await fc.assert(
    fc.property(createArbitraryTree(arbitraryName, length), (tree) => {
      const text = writeNewick(tree);
      const [reread] = readTrees(text);
      expectValidTree(reread);
      expect(getSplitLengths(reread)).toEqual(getSplitLengths(tree));
      expect(writeNewick(reread)).toBe(text);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  ["((a,b),c;", /^in.nwk, line 1: Unbalanced parentheses.*1 parenthesis still open/],
  ["((a,b),(c,", /Unbalanced parentheses.*2 parentheses/],
  ["(a,b),c);", /Unbalanced parentheses/],
  ["(a,b,c));", /Unbalanced parentheses/],
  ["(a:1,\nb:2 c:3);", /line 2: A comma is missing before "c:3\);"/],
  ["((a,b)(c,d));", /comma is missing/],
  ["(a\nb,c);", /comma is missing/],
  ["('a' 'b',c);", /comma is missing/],
  ["(a:1x,b,c);", /"1x" is not a branch length/],
  ["(a:,b,c);", /"" is not a branch length/],
  ["(a,b,c); /* open\n(a,c,b);", /comment is never closed/],
  ["(a,b,c);\nsecond = (a,c,b);", /line 2: Expected the "\("/],
  ["(a:1e999,b,c);", /not a branch length/],
  ["(a:0,1,b:0,2,c:0,3);", /decimal comma/],
  ["(a,b,\n(c,a));", /line 2: Duplicate tip "a"/],
  ["(a,,b);", /tip has no name/],
  ["((a));", /only one tip/],
  ["(a,'b,c);", /quote is never closed/],
  ["(a,b[,c);", /comment is never closed/],
  ["(a,b,c); a,(b,c));", /Expected the "\("/],
  ["", /empty/],
  ["tree", /not recognised/],
  ["[;] ;", /not recognised/],
  [">a\nMK\n", /FASTA alignment, not a tree.*swapped/],
  ["2 2\na MK\nb MK\n", /PHYLIP alignment, not a tree/],
  [readSampleFiles("alignments")["sequential.nex"], /contains no tree/],
  ["#NEXUS begin trees; translate 1 a 2 b; tree t = (1,2); end;", /TRANSLATE/],
])("%j is rejected", (text, message) => {
  expect(getReadError(text)).toMatch(message);
});

test("trees at the limits are read and written", () => {
  const createUnrooted = (depth: number) =>
    createCaterpillar(depth)
      .slice(1)
      .replace(/\)(,t\d+\);)$/, "$1");
  for (const depth of [499, 500, 501, 2500, 19_999])
    expect(rewriteNewick(createCaterpillar(depth))).toBe(createUnrooted(depth));
  expect(rewriteNewick(createStarTree(20_000))).toBe(createStarTree(20_000));
});

test("sibling subtrees deeper than the parser's depth limit round-trip", () => {
  const createDeepSubtree = (stem: string) => createCaterpillar(1200).replaceAll("t", stem).slice(0, -1);
  const text = `(${createDeepSubtree("a")},(x,${createDeepSubtree("b")}),${createDeepSubtree("c")});`;
  expect(rewriteNewick(text)).toBe(text);
});

test("trees over the limits are rejected with the value and the limit", () => {
  expect(getReadError("(".repeat(1_000_001))).toContain("1,000,002 nodes; the limit is 1,000,000");
  expect(getReadError(createStarTree(25_000))).toContain("25,000 tips; the limit is 20,000");
});
