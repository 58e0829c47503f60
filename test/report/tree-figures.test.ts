import * as fc from "fast-check";
import { expect, test } from "vitest";
import { rootOnOutgroup } from "../../src/data/outgroup.ts";
import { listSplits } from "../../src/data/splits.ts";
import type { Tree } from "../../src/data/tree.ts";
import { readTrees } from "../../src/io/read.ts";
import { buildTreeFigures, type TreeStyle } from "../../src/report/figures/tree-figures.ts";
import { computeTreeLayout } from "../../src/report/figures/tree-layout.ts";
import { renderMarkdown } from "../../src/report/plain-text.ts";
import { createArbitraryTree } from "../io/support.ts";

const STYLE = { lengthUnit: "amino acid changes per site", hasTextDrawing: true } as const;
const buildFigures = (tree: Tree, style: TreeStyle = {}) =>
  buildTreeFigures(tree, "A tree.", { ...STYLE, ...style });

/** Returns the position and text of each label in the group `className` of `svg`. */
function listLabels(svg: string, className: string): { x: number; y: number; text: string }[] {
  const [group] = new RegExp(`<g class="${className}".*`).exec(svg);
  return Array.from(group.matchAll(/<text x="(.+?)" y="(.+?)">([^<]*)/g), ([, x, y, text]) => ({
    x: Number(x),
    y: Number(y),
    text,
  }));
}

function createCaterpillar(taxonCount: number) {
  const inner = Array.from({ length: taxonCount - 3 }, (_, index) => `,t${index + 1}:1)${index}:1`).join("");
  return readTrees(`${"(".repeat(taxonCount - 2)}t0:1${inner},x:1,y:1);`)[0];
}

test("each node is drawn with its own branch, and no line crosses the row to its right", () =>
  fc.assert(
    fc.property(createArbitraryTree(), fc.nat(), (tree, mask) => {
      const outgroup = tree.tips.filter((_, tip) => (mask >> tip) & 1);
      const nodes = computeTreeLayout(rootOnOutgroup(tree, mask % 3 ? outgroup : []), true);
      expect(new Set(nodes.map(({ y }) => y)).size).toBe(nodes.length);
      const splits = listSplits(tree, tree.tips);
      const findExtremeRow = (node, side) =>
        node.name === undefined
          ? findExtremeRow(
              nodes.find(({ y }) => y === node[side]),
              side,
            )
          : node.y;
      for (const node of nodes.slice(1)) {
        const [first, last] = [findExtremeRow(node, "top"), findExtremeRow(node, "bottom")];
        const isBelow = tree.tips.map((tip) =>
          nodes.some(({ name, y }) => name === tip && y >= first && y <= last),
        );
        expect(isBelow.map((value) => Number(value !== isBelow[0])).join("")).toBe(splits[node.branch]);
        expect(nodes.some(({ x, top, bottom }) => x > node.x && top <= node.y && node.y <= bottom)).toBe(
          false,
        );
      }
    }),
    { seed: 1, numRuns: 100 },
  ));

test("a text drawing has the outgroup at its root, and one label for the root's branch", () => {
  const [tree] = readTrees("((a:0,b:0)95.3/100:0,(c:0,d:0)60/7:0,e:0);");
  expect(buildFigures(tree, { outgroup: ["c", "d"] })[0].drawText()).toEqual([
    " ┌─ c",
    "┌┤ 60/7",
    "│└─ d",
    "│",
    "│┌─ e",
    "└┤",
    " │┌─ a",
    " └┤ 95.3/100",
    "  └─ b",
  ]);
});

test("the scale bar has the scale of the branches", () => {
  const [figure] = buildFigures(readTrees("(a:0.7,b:0.1,c:0.4);")[0], { outgroup: ["a"] });
  const { svg } = figure.draw();
  const [, barWidth, barLength] = /<path d="M[\d. ]+h([\d.]+)".*?>([\d.]+) amino/.exec(svg).map(Number);
  const { b, c } = Object.fromEntries(listLabels(svg, "names").map(({ text, x }) => [text, x]));
  expect(((c - b) / barWidth) * barLength).toBeCloseTo(0.3, 3);
});

test("names are drawn as text, and a very long name is shortened", () => {
  const longName = `start${"x".repeat(300)}end`;
  const tips = ["<b>&</b>", "bell\x07\n# heading", longName];
  const figures = buildFigures({ ...readTrees("(a:1,b:1,c:1);")[0], tips });
  const { svg } = figures[0].draw();
  expect(
    listLabels(svg, "names")
      .map(({ text }) => text)
      .sort(),
  ).toEqual([
    "&#60;b&#62;&#38;&#60;/b&#62;",
    "bell\\u0007\\u000a# heading",
    expect.stringMatching(/^startx{20,60}…x{5,30}end$/),
  ]);
  expect(svg).toContain(`<title>${longName}</title>`);
  const sections = [{ heading: "Tree", contents: figures }];
  const lines = renderMarkdown({ title: "Title", summary: [], warnings: [], sections }).split("\n");
  expect(lines.filter((line) => /<b>|heading/.test(line))).toEqual(
    Array(2).fill(expect.stringMatching(/^ {4}/)),
  );
});

test("the printed pages of 500 taxa have every name and support once", () => {
  const [labelled, overview] = buildFigures(createCaterpillar(500));
  expect([labelled.id, overview.id, labelled.drawText]).toEqual(["tree-named", "tree", undefined]);
  const { svg, pages } = labelled.draw();
  for (const [className, count] of [
    ["names", 500],
    ["supports", 497],
  ] as const) {
    const listTexts = (document) =>
      listLabels(document, className)
        .map(({ text }) => text)
        .sort();
    expect(new Set(listTexts(svg)).size).toBe(count);
    expect(pages.flatMap(listTexts).sort()).toEqual(listTexts(svg));
  }
});

test("a caterpillar of 10,000 taxa is drawn as an overview", () => {
  const [overview, ...others] = buildFigures(createCaterpillar(10_000));
  expect(others).toEqual([]);
  expect(overview.draw().svg.match(/H[\d.]+/g)).toHaveLength(2 * 10_000 - 2);
});
