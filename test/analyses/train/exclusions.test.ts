import * as fc from "fast-check";
import { expect, test } from "vitest";
import { findCopies, hashSequences } from "../../../src/analyses/train/duplicate-alignments.ts";
import { trainMatrix } from "../../../src/analyses/train/run.ts";
import { refitShared } from "../../../src/analyses/train/tasks.ts";
import { AMINO_ACIDS } from "../../../src/data/amino-acids.ts";
import { readAlignment, readDataset, train } from "../../../src/index.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import { getProteinPath, readText, TREE_PATH } from "../../cli/run.ts";

const readGene = (name) => ({ name, alignment: readText(getProteinPath(name)), tree: readText(TREE_PATH) });
const toFasta = (names, sequences) => sequences.map((sequence, i) => `>${names[i]}\n${sequence}\n`).join("");
const getExcludedNames = ({ datasets }) =>
  datasets.filter((entry) => "error" in entry).map(({ name }) => name);
const hashRows = (name, sequences) => hashSequences({ name, alignment: { sequences } } as never);

test("a test alignment that copies a training alignment is listed and does not change the scores", async () => {
  const training = [readGene("Ung1p"), readGene("Ptc1p")];
  const { names, sequences } = readAlignment(training[1].alignment);
  const renamed = {
    name: "renamed",
    alignment: toFasta(
      names.map((_, i) => `taxon${i}`),
      sequences.toReversed().map((sequence) => sequence.toLowerCase()),
    ),
  };
  const options = { model: "LG:V+F+G4" };
  const result = await train(training, { ...options, test: [training[0], readGene("Rfc2p"), renamed] });
  const expected = await train(training, { ...options, test: [readGene("Rfc2p")] });
  expect(result.datasets.map((entry) => "error" in entry)).toEqual([false, false, true, false, true]);
  expect(result.datasets[4]).toMatchObject({ isExcluded: true, error: expect.stringContaining("Ptc1p") });
  expect(result.scores).toHaveLength(29);
  expect(result.scores).toEqual(expected.scores);
});

test("copies match under any row order, gaps and taxon subset, and one shared sequence is no match", async () => {
  const sequence = fc.string({
    unit: fc.constantFrom(...Array.from(AMINO_ACIDS)),
    minLength: 20,
    maxLength: 30,
  });
  const rows = fc.uniqueArray(sequence, { minLength: 12, maxLength: 12 });
  const property = fc.asyncProperty(
    rows,
    fc.shuffledSubarray([0, 1, 2, 3, 4, 5], { minLength: 3 }),
    async (all, order) => {
      const copy = await hashRows(
        "copy",
        order.map((row) => `${all[row].slice(0, row)}--${all[row].slice(row)}X`),
      );
      const other = await hashRows("other", [all[0], ...all.slice(6), "----"]);
      const original = await hashRows("original", [...all.slice(0, 6), "----"]);
      expect([...findCopies([other, copy], [original])]).toEqual([[copy, "original"]]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test("a saturated alignment is listed, and changes neither the matrix nor the scores", async () => {
  const training = [readGene("Ung1p"), readGene("Ptc1p")];
  const { names } = readAlignment(training[0].alignment);
  const random = createRandom(1);
  const createUnrelated = (name) => {
    const sequences = names.map(() =>
      Array.from({ length: 80 }, () => AMINO_ACIDS[Math.floor(20 * random())]).join(""),
    );
    return { name, alignment: toFasta(names, sequences), tree: readText(TREE_PATH) };
  };
  const options = { model: "LG:VP+F+G4" };
  const expected = await train(training, { ...options, test: [readGene("Rfc2p")] });
  const result = await train([createUnrelated("first"), ...training], {
    ...options,
    test: [readGene("Rfc2p"), createUnrelated("second")],
  });
  expect(getExcludedNames(result)).toEqual(["first", "second"]);
  expect([result.trained, result.scores]).toEqual([expected.trained, expected.scores]);
  await expect(train([createUnrelated("only")], options)).rejects.toMatchObject({ code: "data" });
});

test("an alignment that is saturated only under the trained matrix is excluded, and +F is recounted", async () => {
  const genes = ["Rfc2p", "Ung1p", "Ptc1p"].map(readGene);
  const datasets = genes.map((gene) => readDataset(gene));
  const options = { model: "LG:V+F+G2" };
  // This batch reports the first alignment as saturated whenever it is refitted.
  const batch = {
    size: datasets.length,
    testDatasetCount: 0,
    memoise: (_, compute) => compute(),
    mapDatasets: (task, taskOptions, { indexes }) =>
      Promise.all(
        indexes.map(async (i) => {
          const output = await task(
            datasets[i],
            typeof taskOptions === "function" ? taskOptions(i) : taskOptions,
            {},
          );
          return () => (task === refitShared ? { ...output, isSaturated: i === 0 } : output);
        }),
      ),
  };
  const result = await trainMatrix(batch as never, options);
  const expected = (await train(genes.slice(1), options)).trained;
  expect(getExcludedNames({ datasets: result.datasets.map((load) => load()) })).toEqual(["Rfc2p"]);
  expect(result.trained.frequencies).toEqual(expected.frequencies);
  expect(result.trained.lnLUnderLg).toBe(expected.lnLUnderLg);
  expect(result.trained.lnL).toBeCloseTo(expected.lnL, 1);
});
