import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fitWithRestarts, simulateOptimisationCase } from "../../../bench/calibration/local-optima.ts";
import { parseDataset } from "../../../bench/calibration/replicates.ts";
import { isSameTopology } from "../../../src/data/splits.ts";
import { Likelihood } from "../../../src/engine/likelihood.ts";
import { fit, simulate } from "../../../src/index.ts";
import { computeRateCurves, tabulateLnLByScale } from "../../../src/inference/fitting/rate-curves.ts";
import { createFitterWithTree } from "../../../src/inference/search/infer-tree.ts";
import { parseModel } from "../../../src/io/model/model-name.ts";
import { buildModel, getInitialValues } from "../../../src/models/model.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import {
  createBlockOptions,
  createTestDataset,
  createTestFitter,
  generateRandomTree,
} from "../../support/random-case.ts";
import { expectReferenceCovariances } from "../../support/reference-covariances.ts";

const readFixture = (file) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
const UNG1P = parseDataset("Ung1p", readFixture("Ung1p.fasta"), readFixture("species.nwk"));

test("recomputed mixture components give the same gradient as cached ones", async () => {
  const tree = generateRandomTree(60, createRandom(1), () => 0.3);
  const { likelihood } = createTestFitter(
    createTestDataset(simulate(tree, { model: "LG+E", sites: 300 }), tree),
  );
  const model = buildModel(parseModel("LG:V+C10+G4"), {});
  const values = { ...getInitialValues(model), lengths: tree.lengths };
  // A 40-component block takes about 100 MB, of which the kernel caches 64 MB. A small block is fully cached.
  const [whole, small] = await Promise.all(
    [300, 30].map((blockSize) =>
      new Likelihood(likelihood.patterns, tree, createBlockOptions(blockSize)).evaluate(model, values),
    ),
  );
  for (const id of ["V", "alpha", "lengths"])
    expect([...whole.valueGradient[id]]).toEqual(
      [...small.valueGradient[id]].map((derivative) => expect.closeTo(derivative, 7)),
    );
});

test("estimated mixture weights meet the KKT conditions, with several at zero", async () => {
  const { point, objective } = await createTestFitter(UNG1P).fit(parseModel("LG+C30+F"));
  const relative = point.valueGradient.shares.map(
    (derivative) => derivative / objective.likelihood.siteCount,
  );
  expect(point.values.shares.filter((weight) => weight < 1e-5).length).toBeGreaterThan(5);
  expect(Math.max(...relative)).toBeLessThan(1.02);
  point.values.shares.forEach((weight, c) => expect(Math.abs(relative[c] - 1) * weight).toBeLessThan(1e-3));
  expect(objective.evaluationCount).toBeLessThan(15);
});

test.each(["LG:VP+C10+F", "F81:VP~+F+G4"])(
  "the standard errors of %s are those of the full Hessian",
  (model) => expectReferenceCovariances(UNG1P, model),
);

test("the largest among-site SD of a weight is positive from a start of either sign", async () => {
  const fitter = createTestFitter(UNG1P);
  const spec = parseModel("F81:V~P~+F+G4");
  const defaultPoint = (await fitter.fit(spec)).point;
  const flipped = Object.fromEntries(
    ["V~", "P~"].map((id) => [id, defaultPoint.values[id].map((sd) => -1.1 * sd)]),
  );
  const { values } = (await fitter.fit(spec, { values: { ...defaultPoint.values, ...flipped } })).point;
  for (const id of ["V~", "P~"]) expect(values[id][0]).toBeCloseTo(defaultPoint.values[id][0], 1);
  expect(values["V~"][0] + values["P~"][0]).toBeGreaterThan(0);
});

test("an among-site SD that starts at zero reaches its optimum", async () => {
  const fitter = createTestFitter(UNG1P);
  const spec = parseModel("F81:VP~+F+G4");
  const { point } = await fitter.fit(spec);
  const values = { ...point.values, "P~": Float64Array.of(0) };
  expect(point.values["P~"][0]).toBeGreaterThan(0.5);
  expect((await fitter.fit(spec, { values, keepsSaturatedLengths: true })).point.lnL).toBeCloseTo(
    point.lnL,
    1.5,
  );
});

test.each(["LG+C10+G4", "LG4M"])("the scale grid matches the exact lnL under %s", async (name) => {
  const { objective, point } = await createTestFitter(UNG1P).fit(parseModel(name));
  const { likelihood, model } = objective;
  const { values } = point;
  const curves = await computeRateCurves(likelihood, model, values, 30);
  const [row] = tabulateLnLByScale(curves, [model.rates.getCategories(values)], 0.05, 20);
  for (const j of [-20, -7, 5, 20]) {
    const lengths = values.lengths.map((length) => length * Math.exp(j * 0.05));
    const decrease = point.lnL - (await likelihood.computeLnL(model, { ...values, lengths }));
    expect(Math.abs(row[20] - row[20 + j] - decrease)).toBeLessThan(0.3 + 0.03 * decrease);
  }
});

test("an LG4M fit reaches the best optimum of many restarts", async () => {
  const { lnL, restartLnL } = await fitWithRestarts(simulateOptimisationCase(69), "LG4M");
  expect(lnL).toBeGreaterThan(restartLnL - 0.05);
});

test("the tree search runs under a mixture, and finds the true tree", async () => {
  const tree = generateRandomTree(8, createRandom(2), () => 0.25);
  const dataset = createTestDataset(simulate(tree, { model: "LG+C10+G4{0.8}", sites: 400 }), tree);
  const { treeSearch, leadingTree } = await fit({ ...dataset, topologies: [] }, { models: ["LG+C10"] });
  expect(treeSearch.model).toBe("LG+C10+G4");
  expect(isSameTopology({ ...leadingTree, parent: Int32Array.from(leadingTree.parent) }, tree)).toBe(true);
});

test("the search of a long alignment runs under the mixture itself", async () => {
  const tree = generateRandomTree(5, createRandom(2), () => 0.6);
  const dataset = {
    ...createTestDataset(simulate(tree, { model: "LG+E", sites: 800 }), tree),
    topologies: [],
  };
  const { topology } = await createFitterWithTree(dataset, {}, {}, [parseModel("LG+C60")]);
  expect(topology.treeSearch).toEqual({ model: "LG+C60+G4", method: "BIONJ, then NNI and SPR moves" });
  expect(isSameTopology(topology.tree, tree)).toBe(true);
});

test("an among-site SD estimated at zero has the Hessian's standard error, since the site scores vanish", async () => {
  const flc2p = parseDataset("Flc2p", readFixture("Flc2p.fasta"), readFixture("species.nwk"));
  const [{ spreads, standardErrors, hessianErrors }] = (await fit(flc2p, { models: ["F81:VP~+FQ+G2"] })).fits;
  expect(spreads.P).toBeLessThan(0.05);
  expect(standardErrors["P~"]).toBeCloseTo(hessianErrors["P~"], 9);
  expect(standardErrors["P~"]).toBeGreaterThan(0.5);
});
