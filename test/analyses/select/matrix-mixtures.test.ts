import { expect, it } from "vitest";
import { SIX_TAXA, simulateUnderModel } from "../../../bench/calibration/replicates.ts";
import { fit, renderReport, select } from "../../../src/index.ts";
import { createRandom } from "../../../src/numeric/random.ts";

const dataset = simulateUnderModel(
  "LG4X+R4{0.3,0.2,0.3,0.6,0.2,1.3,0.2,2.5}",
  "gene",
  400,
  SIX_TAXA,
  createRandom(1),
);

it("select ranks LG4X and LG4M together with single matrices, each at the optimum of its own fit", async () => {
  const result = await select(dataset, { matrices: ["LG", "lg4x", "LG4M", "WAG"], sets: ["empirical"] });
  const models = ["LG+FO+G4", "WAG+FO+G4", "LG4X+R4", "LG4M+G4"];
  const { fits } = await fit(dataset, { models, standardErrors: false });
  expect(result.fits.map(({ model }) => model).toSorted()).toEqual(models.toSorted());
  for (const { model, lnL, k } of fits)
    expect(result.fits.find((candidate) => candidate.model === model)).toMatchObject({
      lnL: expect.closeTo(lnL, 1),
      k,
    });
});

it("select bases eq4 on LG4X when LG4X is best by AICc", async () => {
  const result = await select(dataset, { matrices: ["LG", "LG4X"], weights: "V" });
  expect(result.best?.empirical).toBe("LG4X+R4");
  const eq4Fits = result.fits.filter(({ set }) => set === "eq4");
  expect(eq4Fits.map(({ model }) => model)).toEqual(["LG4X+R4", "LG4X:V+R4"]);
  expect(eq4Fits[1].lnL).toBeGreaterThanOrEqual(eq4Fits[0].lnL);
  expect(await renderReport(result, "markdown")).toContain("LG4X");
});

it("select infers a tree when LG4X is a candidate", async () => {
  const result = await select(
    { ...dataset, topologies: [] },
    { matrices: ["LG4X", "LG"], sets: ["empirical"] },
  );
  expect(result.treeSearch?.model).toBe("LG+FO+G4");
  expect(result.fits).toHaveLength(2);
});
