import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fit, lnl, readDataset, readTrees, renderReport, simulate } from "../../src/index.ts";
import { parseModel } from "../../src/io/model/model-name.ts";
import { formatModelName } from "../../src/models/spec.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { sum } from "../../src/numeric/vectors.ts";
import { createTestDataset, createTestFitter, generateRandomTree } from "../support/random-case.ts";

const readExample = (file) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
const UNG1P = readDataset({
  name: "Ung1p",
  alignment: readExample("Ung1p.fasta"),
  tree: readExample("species.nwk"),
});

test("a +R name specifies 2 to 10 categories, and optionally their values", () => {
  const formatCanonical = (name) => formatModelName(parseModel(name));
  expect(["lg+r", "LG+R2+I+F", "VP+R2{0.7, 0.4/0.3,2.4}"].map(formatCanonical)).toEqual([
    "LG+R4",
    "LG+F+I+R2",
    "F81:VP+FO+R2{0.7,0.4,0.3,2.4}",
  ]);
  for (const name of ["LG+R1", "LG+R11"])
    expect(() => formatCanonical(name)).toThrow("takes 2 to 10 categories");
  for (const values of ["1,2,3", "1,2,3,-4", "1,0,0,1", "1,,3,4"])
    expect(() => formatCanonical(`LG+R2{${values}}`)).toThrow("Give a proportion and a rate");
  expect(() => formatCanonical("LG+G4+R4")).toThrow("conflict");
});

test("the recorded rates are in order, have mean 1, and give the fit's lnL", async () => {
  const [record] = (await fit(UNG1P, { models: ["LG+I+R3"] })).fits;
  const { rates, shares, pInvariant, k, tree } = record;
  expect(k).toBe(13 + 4 + 1);
  expect(rates).toEqual(rates.toSorted((a, b) => a - b));
  expect([sum(shares), sum(rates.map((rate, c) => rate * shares[c]))]).toEqual([
    expect.closeTo(1, 9),
    expect.closeTo(1, 9),
  ]);
  const model = `LG+I{${pInvariant}}+R3{${shares.map((proportion, c) => [proportion, rates[c]]).join()}}`;
  const [evaluated] = (
    await lnl({ ...UNG1P, topologies: [{ name: "fitted", tree: readTrees(tree)[0] }] }, { model })
  ).fits;
  expect(evaluated).toMatchObject({ k: 13, lnL: expect.closeTo(record.lnL, 6) });
});

test("simulated rates are recovered from a start with two identical categories", async () => {
  const tree = generateRandomTree(30, createRandom(3), () => 0.15);
  const alignment = simulate(tree, { model: "LG+R3{0.5,0.1,0.4,1.125,0.1,5}", sites: 2000 });
  const values = { rates: Float64Array.of(1, 1, 10), shares: Float64Array.of(1, 1, 2) };
  const { objective: surface, point } = await createTestFitter(createTestDataset(alignment, tree)).fit(
    parseModel("LG+R3"),
    { values },
  );
  const { rates, shares } = surface.model.rates.sortCategories(point.values);
  expect([...shares]).toEqual([0.5, 0.4, 0.1].map((proportion) => expect.closeTo(proportion, 1)));
  [0.1, 1.125, 5].forEach((rate, c) => expect(Math.abs(rates[c] / rate - 1)).toBeLessThan(0.15));
});

test("free-rate models have nested tests only at equal category counts", async () => {
  const { nestedTests } = await fit(UNG1P, { models: ["LG+E", "LG+G3", "LG+R2", "LG+R3"] });
  expect(nestedTests.map(({ inner, outer, df }) => `${inner} ${outer} ${df}`)).toEqual([
    "LG+E LG+G3 1",
    "LG+G3 LG+R3 3",
  ]);
});

test("the report shows the categories, and its Methods cite the free-rate model", async () => {
  const report = await renderReport(await fit(UNG1P, { models: ["LG+R3"] }), "markdown");
  expect(report).toMatch(/Category.*relative rate.*proportion/);
  expect(report).toContain("3 categories with freely estimated rates and proportions (+R; Yang 1995)");
});
