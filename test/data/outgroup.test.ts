import * as fc from "fast-check";
import { expect, test } from "vitest";
import { locateOutgroup, matchOutgroup, rootOnOutgroup } from "../../src/data/outgroup.ts";
import { listSplits } from "../../src/data/splits.ts";
import type { Tree } from "../../src/data/tree.ts";
import { OUTGROUP } from "../../src/input/shared-options.ts";
import { readTrees } from "../../src/io/read.ts";
import { writeAnnotatedNewick } from "../../src/io/tree/newick.ts";
import { createArbitraryTree, getSplitLengths } from "../io/support.ts";

/** Returns the taxa on each side of every branch. */
const listSides = (tree: Tree) =>
  listSplits(tree, tree.tips).flatMap((split) =>
    ["0", "1"].map((side) => tree.tips.filter((_, tip) => split[tip] === side)),
  );

const getSupportsBySplit = (tree: Tree) =>
  new Map(listSplits(tree, tree.tips.toSorted()).map((split, branch) => [split, tree.supports?.[branch]]));

/** Checks a property of a tree with distinct supports, and a non-empty proper subset of its tips. */
const checkOutgroups = (check: (tree: Tree, outgroup: string[]) => void) =>
  fc.assert(
    fc.property(createArbitraryTree(), fc.nat(), (tree, mask) => {
      const outgroup = tree.tips.filter((_, tip) => (mask >> tip) & 1).reverse();
      fc.pre(outgroup.length > 0 && outgroup.length < tree.tips.length);
      const supports = Array.from(tree.parent, (_, node) =>
        node < tree.tips.length || node % 5 === 0 ? undefined : [node / 4, 100 - node],
      );
      check({ ...tree, supports }, outgroup);
    }),
    { seed: 1, numRuns: 150 },
  );

test("the position of an outgroup matches a brute-force search of the splits", () =>
  checkOutgroups((tree, outgroup) => {
    const isOutgroup = (name) => outgroup.includes(name);
    const sides = listSides(tree);
    const pureSides = sides.filter((side) => side.every(isOutgroup));
    const size = Math.max(...pureSides.map(({ length }) => length));
    // Two splits are compatible if one of their four intersections is empty.
    const isCompatible = sides.every((side) =>
      [side, tree.tips.filter((name) => !side.includes(name))].some(
        (part) => part.every(isOutgroup) || !part.some(isOutgroup),
      ),
    );
    const { status, rootTaxa } = locateOutgroup(tree, outgroup);
    expect(status).toBe(size === outgroup.length ? "clade" : isCompatible ? "polytomy" : "conflict");
    if (status === "polytomy") return;
    const largest = pureSides.filter(({ length }) => length === size);
    const [expected] = outgroup.flatMap((name) => largest.filter((side) => side.includes(name)));
    expect(rootTaxa.toSorted()).toEqual(expected.toSorted());
  }));

test("rooted Newick keeps each length and support on its split, and has the outgroup beside the root", () =>
  checkOutgroups((tree, outgroup) => {
    const [parsed] = readTrees(writeAnnotatedNewick(rootOnOutgroup(tree, outgroup)));
    expect(getSplitLengths(parsed)).toEqual(getSplitLengths(tree));
    expect(getSupportsBySplit(parsed)).toEqual(getSupportsBySplit(tree));
    const { status, rootTaxa } = locateOutgroup(tree, outgroup);
    if (status === "polytomy") return;
    const split = listSplits(parsed, parsed.tips)[Math.min(parsed.root.from, parsed.root.to)];
    const side = split[parsed.tips.indexOf(rootTaxa[0])];
    expect(parsed.tips.filter((_, tip) => split[tip] === side).sort()).toEqual(rootTaxa.toSorted());
  }));

test("a caterpillar of 10,000 taxa is rooted and written", () => {
  const inner = Array.from({ length: 9997 }, (_, index) => `,t${index + 1}:1)${index % 100}:1`).join("");
  const [tree] = readTrees(`${"(".repeat(9998)}t0:1${inner},x:1,y:1);`);
  expect(writeAnnotatedNewick(rootOnOutgroup(tree, ["t0", "t1"]))).toMatch(/^\(\(t0:1,t1:1\)0:0.5,\(t2:1,/);
});

test("a support that is NaN is written as an empty field", () => {
  const [tree] = readTrees("((a,b),(c,d),(e,f));");
  const supports = [...Array(6), [100 * 0.953, 100], [Number.NaN, 7], [Number.NaN, Number.NaN]];
  expect(writeAnnotatedNewick({ ...tree, supports })).toBe("((a,b)95.3/100,(c,d)/7,(e,f));");
});

test.each([
  ["Homo sapiens", ["Homo_sapiens"]],
  ["a_b", ["a_b"]],
  ["mt+", ["mt_"]],
  ["Käfer".normalize("NFD"), ["Käfer"]],
  ["ant", ["ant|g1", "ant|g2"]],
  ["Homo", []],
])("the outgroup name %s denotes %j", (name, expected) => {
  const taxa = ["Homo_sapiens", "a b", "a_b", "mt_", "Käfer", "ant|g1", "ant|g2"];
  expect(matchOutgroup([name], taxa)).toEqual(expected);
});

test("--outgroup takes quoted names with commas, and rejects an empty name", () => {
  const parseNames = (text) => OUTGROUP.parse([text], "--outgroup");
  expect(parseNames(`a b, 'c,''d' ,"e,f",5'UTR,'g`)).toEqual(["a b", "c,'d", "e,f", "5'UTR", "'g"]);
  expect(() => parseNames("a,,b")).toThrow(expect.objectContaining({ code: "option" }));
});
