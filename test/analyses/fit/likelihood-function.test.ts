import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseDataset } from "../../../bench/calibration/replicates.ts";
import { fit, likelihoodFunction, lnl, renderReport } from "../../../src/index.ts";
import { sum } from "../../../src/numeric/vectors.ts";

const readExample = (file) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
const UNG1P = parseDataset("Ung1p", readExample("Ung1p.fasta"), readExample("species.nwk"));

test.each(["LG:VP+FO+I+G4", "LG:V+FO+R4", "AMP:V+FO+E"])(
  "under %s, the gradient matches finite differences of lnL",
  async (model) => {
    const likelihood = (await likelihoodFunction(UNG1P, { model })).set({ V: 1.5 });
    const [start, gradient] = [likelihood.values, await likelihood.gradient()];
    for (const [id, value] of Object.entries(start)) {
      const key = typeof value === "number" ? undefined : Object.keys(value)[3];
      const createPerturbation = (step) => ({
        [id]: key ? Object.assign(structuredClone(value), { [key]: value[key] + step }) : value + step,
      });
      const difference =
        (await likelihood.set(createPerturbation(1e-5)).lnL()) -
        (await likelihood.set(createPerturbation(-1e-5)).lnL());
      likelihood.set(start);
      expect(key ? gradient[id][key] : gradient[id], id).toBeCloseTo(difference / 2e-5, 2);
    }
  },
);

test.each([
  ["LG:V+F+G4", "LG:V{1.5}+F+G4{0.6}", { V: 1.5, alpha: 0.6 }],
  ["AMP+F+E", "AMP{kappa=3,omega=0.1}+F+E", { kappa: 3, omega: 0.1 }],
])("%s at given values has the lnL of %s, site by site", async (model, named, values) => {
  const likelihood = (await likelihoodFunction(UNG1P, { model })).set({
    ...values,
    lengths: Array(13).fill(0.2),
  });
  const { fits, sites } = await lnl(
    { ...UNG1P, topologies: [{ name: "set", tree: likelihood.tree }] },
    { model: named },
  );
  expect(fits[0].treeLength).toBeCloseTo(2.6, 10);
  expect(await likelihood.lnL()).toBeCloseTo(fits[0].lnL, 8);
  const bySite = await likelihood.siteLnL();
  expect([bySite.length, sum(bySite)]).toEqual([sites, expect.closeTo(fits[0].lnL, 8)]);
});

test("fit starts from the current values, fixes those in `held`, and stores the optimum", async () => {
  const likelihood = await likelihoodFunction(UNG1P, { model: "LG:VP" });
  const [fixed] = (await likelihood.set({ V: 2 }).fit({ held: ["V"] })).fits;
  const [named, free] = (await fit(UNG1P, { models: ["LG:V{2}P", "LG:VP"] })).fits;
  expect(fixed).toMatchObject({ model: named.model, k: named.k, lnL: expect.closeTo(named.lnL, 2) });
  expect(await likelihood.lnL()).toBeCloseTo(fixed.lnL, 8);

  const result = await likelihood.fit();
  const [released] = result.fits;
  expect(await renderReport(result, "text")).toContain(released.lnL.toFixed(4));
  expect(released.lnL).toBeCloseTo(free.lnL, 2);
  expect(released.standardErrors.V).toBeCloseTo(free.standardErrors.V, 1);
  expect(likelihood.values.V).toBe(released.weights.V);
  expect((await likelihood.fit()).fits[0].evaluations).toBeLessThan(free.evaluations / 2);
});

test.each([
  [{ alfa: 1 }, "Did you mean alpha?"],
  [{ alpha: 0 }, "from 0.02 to 1000"],
  [{ alpha: "1" }, "from 0.02 to 1000"],
  [{ lengths: [1, 2] }, "Give 13 numbers"],
  [{ lengths: Array(13).fill(-1) }, "none negative"],
  [{ frequencies: { A: 1 } }, "Give 20 numbers"],
  [{ P: 2 }, "fixes P"],
])("set rejects %j, and changes nothing", async (values, message) => {
  const likelihood = await likelihoodFunction(UNG1P, { model: "LG:VP{1}" });
  const before = likelihood.values;
  expect(() => likelihood.set({ V: 3, ...values })).toThrow(message);
  expect(likelihood.values).toEqual(before);
});

test("values can be saved and restored, and set one at a time", async () => {
  const likelihood = await likelihoodFunction(UNG1P, { model: "LG+R2" });
  const [saved, lnL] = [likelihood.values, await likelihood.lnL()];
  const together = await likelihood.set({ rates: [2, 0.5], shares: [0.2, 0.8] }).lnL();
  expect(await likelihood.set(saved).lnL()).toBeCloseTo(lnL, 9);
  expect(
    await likelihood
      .set({ rates: [2, 0.5] })
      .set({ shares: [0.2, 0.8] })
      .lnL(),
  ).toBeCloseTo(together, 9);
  expect(likelihood.values.rates).toEqual([expect.closeTo(2.5, 9), expect.closeTo(0.625, 9)]);
  await expect(likelihood.fit({ hold: [] })).rejects.toThrow("Did you mean held?");
});

test("a tree with a negative length gets the same initial values as one with no lengths", async () => {
  const [{ name, tree }] = UNG1P.topologies;
  const topologies = [{ name, tree: { ...tree, lengths: tree.lengths.map((_, b) => (b ? 0.3 : -0.001)) } }];
  const [withNegativeLength, withoutLengths] = await Promise.all(
    [{ ...UNG1P, topologies }, UNG1P].map((dataset) => likelihoodFunction(dataset)),
  );
  expect(withNegativeLength.values).toEqual(withoutLengths.values);
});
