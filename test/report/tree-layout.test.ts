import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readTrees } from "../../src/io/read.ts";
import { computeTreeLayout } from "../../src/report/figures/tree-layout.ts";

/** Joins clades two or three at a time, and returns the Newick text, the tree length and the diameter. */
function createRandomTree(steps: [number, number, boolean][]) {
  let total = 0;
  let diameter = 0;
  const clades = steps.map((_, i) => ({ text: `t${i}`, height: 0 }));
  for (const [pick, tenths, isPolytomy] of steps) {
    if (clades.length === 1) break;
    const children = clades.splice(pick % (clades.length - 1), isPolytomy ? 3 : 2);
    const lengths = children.map((_, i) => (tenths * (i + 1)) / 10);
    const heights = children.map(({ height }, i) => height + lengths[i]).sort((a, b) => b - a);
    total += lengths.reduce((a, b) => a + b);
    diameter = Math.max(diameter, heights[0] + heights[1]);
    clades.push({
      text: `(${children.map(({ text }, i) => `${text}:${lengths[i]}`).join()})`,
      height: heights[0],
    });
  }
  return { newick: `${clades[0].text};`, total, diameter };
}

test("a layout preserves the tree length, gives each tip one row and is rooted at the midpoint", async () => {
  const steps = fc.array(fc.tuple(fc.nat(), fc.nat(9), fc.boolean()), { minLength: 2, maxLength: 30 });
  await fc.assert(
    fc.property(steps, (choices) => {
      const { newick, total, diameter } = createRandomTree(choices);
      const nodes = computeTreeLayout({ ...readTrees(newick)[0], root: undefined });
      const tips = nodes.filter(({ name }) => name !== undefined);
      expect(tips.map(({ y }) => y).sort((a, b) => a - b)).toEqual(choices.map((_, i) => i));
      expect(nodes.reduce((sum, { x, parentX }) => sum + x - parentX, 0)).toBeCloseTo(total, 9);
      expect(Math.max(...tips.map(({ x }) => x))).toBeCloseTo(diameter / 2, 9);
      for (const { x, parentX } of nodes) expect(x).toBeGreaterThanOrEqual(parentX);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("sister tips are adjacent, and their parent lies between them", () => {
  const nodes = computeTreeLayout(readTrees("((a:1,b:1):1,e:9,(c:1,d:1):1);")[0]);
  const getY = (tip: string) => nodes.find(({ name }) => name === tip)?.y ?? Number.NaN;
  expect([getY("e"), Math.abs(getY("a") - getY("b")), Math.abs(getY("c") - getY("d"))]).toEqual([0, 1, 1]);
  expect(nodes).toContainEqual(
    expect.objectContaining({ y: (getY("a") + getY("b")) / 2, top: getY("a"), bottom: getY("b") }),
  );
});
