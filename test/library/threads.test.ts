/** These tests use the built package, because workers load its files. */
import { expect, test } from "vitest";
import { createGenes, runProgram } from "./support.ts";

/** Repeats an analysis until the workers have started: a dataset that a worker fits does not call `onProgress`. */
const START_WORKERS = `
  const context = threads(3);
  let progressCount = 0;
  const listening = { ...context, onProgress: () => progressCount++ };
  do {
    progressCount = 0;
    await aminofit.analyse("fit", input, { models: ["LG"] }, listening);
  } while (progressCount === input.length);`;

test("threads give identical results, are reused across analyses, and let the process exit", () => {
  const [singleThreaded, multiThreaded] = runProgram(
    `${START_WORKERS}
    const long = aminofit.readDataset(input[0]);
    const runAll = (context) => Promise.all([
      aminofit.contrast(input, { model: "VP+F+E" }, context),
      aminofit.analyse("fit", input.map((text) => aminofit.readDataset(text)), { models: ["LG"] }, context),
      aminofit.select(long, { sets: ["eq3"], weights: "VPG" }, context),
    ]);
    return [await runAll({}), await runAll(context)];`,
    createGenes(14),
  );
  expect(multiThreaded[0].datasets).toHaveLength(14);
  expect(multiThreaded).toEqual(singleThreaded);
});

test("an error from a worker is an InputError, and names the library's options", () => {
  const errors = runProgram(
    `${START_WORKERS}
    const invalid = input.map((text) => ({ ...text, alignment: text.alignment.replace(">Scer", ">Zebra") }));
    const { datasets } = await aminofit.analyse("fit", invalid, {}, context);
    // The valid dataset is the largest, so the main thread is still fitting it when the workers fail.
    const valid = { ...input[0], tree: input[0].tree.repeat(2), alignment: input[0].alignment + " ".repeat(9000) };
    const error = await aminofit.compare([valid, ...invalid], { models: ["LG"] }, context).catch((error) => error);
    assert(error instanceof aminofit.InputError);
    await context.close();
    return { rows: datasets.map(({ error }) => error), code: error.code, file: error.file };`,
    createGenes(14),
  );
  expect(errors).toEqual({
    rows: Array(14).fill(expect.stringContaining("leave these sequences out with `dropExtra`")),
    code: "names",
    file: expect.stringMatching(/^gene\d+$/),
  });
});

test("aborting the signal stops the workers, which remain usable for the next analysis", () => {
  const outcome = runProgram(
    `${START_WORKERS}
    // Without cancellation, each of these datasets would take minutes.
    const tree = aminofit.readTrees("((a:.4,b:.3):.2,(c:.5,d:.4):.1,((e:.3,f:.6):.2,(g:.4,h:.3):.3):.1);")[0];
    const alignment = aminofit.simulate(tree, { model: "LG+G4{0.8}", sites: 20000 });
    const long = aminofit.prepareDataset({ name: "long", alignment, topologies: [{ name: "tree", tree }] });
    const controller = new AbortController();
    const cancellable = { ...context, signal: controller.signal, onProgress: () => controller.abort("cancelled") };
    const options = { base: "all", matrices: "all" };
    const reason = await aminofit.analyse("select", Array(12).fill(long), options, cancellable).catch((error) => error);
    const { datasets } = await aminofit.analyse("fit", input, { models: ["LG"] }, context);
    return { reason, fitted: datasets.filter(({ fits }) => fits).length };`,
    createGenes(14),
  );
  expect(outcome).toEqual({ reason: "cancelled", fitted: 14 });
});

test("close() rejects a running analysis, and the context remains usable", () => {
  const outcome = runProgram(
    `${START_WORKERS}
    const closing = { ...context, onDataset: ({ done }) => done === 2 && void context.close() };
    const { message } = await aminofit.analyse("select", input, { sets: ["eq3"] }, closing).catch((error) => error);
    const { datasets } = await aminofit.analyse("fit", input, { models: ["LG"] }, context);
    return { message, fitted: datasets.filter(({ fits }) => fits).length };`,
    createGenes(14),
  );
  expect(outcome).toEqual({ message: expect.stringMatching(/^close\(\) was called/), fitted: 14 });
});

test("a thread count that is not a positive integer is rejected", () => {
  runProgram(
    'for (const count of [0, 1.5, "2"]) assert.throws(() => threads(count), { code: "option" });',
    null,
  );
});
