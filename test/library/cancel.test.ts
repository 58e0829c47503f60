import { expect, test } from "vitest";
import { analyse, type BatchContext, compare, contrast, fit, readDataset, select } from "../../src/index.ts";
import { createGenes } from "./support.ts";

const TEXTS = createGenes(3);
const DATASETS = TEXTS.map((text) => readDataset(text));
const TWO_TREES = TEXTS.map((text) => ({
  ...text,
  tree: `${text.tree}(Scer,Smik,(Spar,(Skud,(Sbay,(Scas,(Sklu,Calb))))));`,
}));
const REASON = new Error("Cancelled.");

const ANALYSES: Record<string, (context: BatchContext) => Promise<unknown>> = {
  fit: (context) => fit(DATASETS[0], {}, context),
  "a tree search": (context) => fit({ ...DATASETS[0], topologies: [] }, {}, context),
  select: (context) => select(DATASETS[0], {}, context),
  compare: (context) => compare(TWO_TREES, {}, context),
  contrast: (context) => contrast(DATASETS, {}, context),
  analyse: (context) => analyse("select", TEXTS, {}, context),
};

test.each(Object.keys(ANALYSES))("%s rejects if its signal is already aborted", async (name) => {
  await expect(ANALYSES[name]({ signal: AbortSignal.abort(REASON) })).rejects.toBe(REASON);
});

test.each(["select", "compare", "analyse"])(
  "%s yields to timers, and stops when one aborts its signal",
  async (name) => {
    const controller = new AbortController();
    let fitCount = 0;
    const onProgress = () => fitCount++;
    setTimeout(() => controller.abort(REASON));
    await expect(ANALYSES[name]({ signal: controller.signal, onProgress })).rejects.toBe(REASON);
    expect(fitCount).toBeLessThan(114);
  },
);

test("a batch stops between datasets, and a cancelled dataset does not become a row", async () => {
  const controller = new AbortController();
  const doneCounts: number[] = [];
  const onDataset = ({ done }) => doneCounts.push(done) === 2 && controller.abort(REASON);
  await expect(analyse("inspect", TEXTS, {}, { signal: controller.signal, onDataset })).rejects.toBe(REASON);
  await new Promise((resolve) => setTimeout(resolve));
  expect(doneCounts).toEqual([0, 1]);
});

test("compare can be cancelled during resampling, after the last fit", async () => {
  const controller = new AbortController();
  const onDataset = ({ done, total }) => done === total && setTimeout(() => controller.abort(REASON));
  const datasets = Array.from({ length: 8 }, () => TWO_TREES).flat();
  const context = { signal: controller.signal, onDataset };
  await expect(compare(datasets, { models: ["LG+E", "WAG+E"] }, context)).rejects.toBe(REASON);
});
