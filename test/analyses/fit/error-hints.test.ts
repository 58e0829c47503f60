import { expect, test } from "vitest";
import {
  BUILT_IN_PROPERTIES,
  fit,
  lnl,
  matrix,
  prepareDataset,
  readTrees,
  simulate,
} from "../../../src/index.ts";
import { planSelection } from "../../../src/inference/model-selection.ts";

const createStarTree = (length: number) => readTrees(`(a:${length},b:${length},c:${length},d:${length});`)[0];

function simulateDataset(length: number) {
  const tree = createStarTree(length);
  const alignment = simulate(tree, { model: "F81+FQ+E", sites: 400 });
  return prepareDataset({ name: "x", alignment, topologies: [{ name: "star", tree }] });
}

test.each([
  ["LG", "LG+G4{0.5}"],
  ["V{2}P", "F81:V{2}P{1}+FQ+G4{0.5}"],
  ["WAG+F+I", "WAG+I{0.1}"],
  ["M0{omega=0.1}", "M0{kappa=2,omega=0.1}+FQ"],
  ["AMP:V+E", "AMP{kappa=2,omega=0.3}:V{1}+FQ+E"],
])("simulating %s suggests %s, which works", (model, suggested) => {
  expect(() => simulate(createStarTree(0.1), { model, sites: 5 })).toThrow(`'${suggested}'`);
  expect(simulate(createStarTree(0.1), { model: suggested, sites: 5 }).sequences).toHaveLength(4);
});

test("exporting the matrix of a name with no frequency option suggests the matrix's own frequencies", () => {
  expect(() => matrix("LG:V{1}")).toThrow("'LG:V{1}+G4'");
  expect(matrix("LG:V{1}+G4").exchangeabilities).toHaveLength(190);
});

test.each([
  [{ weights: "V+I" }, "weight letters"],
  [{ weights: "V{1}" }, "weight letters"],
  [{ matrices: ["LG+I", "WAG"] }, "not an empirical matrix"],
  [{ base: "LG+I" }, "not an empirical matrix"],
  [{ base: "LG:V" }, "not an empirical matrix"],
])("select rejects %o, which would give its sets different kinds of model", (options, message) => {
  expect(() => planSelection(options)).toThrow(message);
});

test("collinear weights give a warning only within one model", async () => {
  const getWarnings = async (...models: string[]) =>
    (
      await fit(simulateDataset(0.2), {
        models,
        properties: { H: BUILT_IN_PROPERTIES.volume },
        standardErrors: false,
      })
    ).notices.join();
  expect(await getWarnings("VH+FQ")).toContain("V and H are nearly collinear");
  expect(await getWarnings("V+FQ", "H+FQ")).not.toContain("collinear");
});

test("saturation is detected under AMP, ignoring synonymous substitutions", async () => {
  const getUnidentifiableReason = async (length: number) =>
    (await fit(simulateDataset(length), { models: ["AMP{kappa=2,omega=0.001}+F+E"] })).unidentifiable;
  expect(await getUnidentifiableReason(50)).toContain("saturated");
  expect(await getUnidentifiableReason(0.1)).toBeUndefined();
});

test("lnl and simulate accept the long branches that AMP fits when ω is small", async () => {
  const model = "AMP{kappa=2,omega=0.0001}+FQ+E";
  const dataset = simulateDataset(0.2);
  const [fitted] = (await fit(dataset, { models: [model] })).fits;
  const [tree] = readTrees(fitted.tree);
  expect(Math.max(...tree.lengths)).toBeGreaterThan(100);
  const evaluated = await lnl({ ...dataset, topologies: [{ name: "fitted", tree }] }, { model });
  expect(evaluated.fits[0].lnL).toBeCloseTo(fitted.lnL, 5);
  expect(simulate(tree, { model, sites: 5 }).sequences).toHaveLength(4);
  expect(() => simulate(tree, { model: "LG+E", sites: 5 })).toThrow("outside 0 to 100,");
});
