/** Real alignments on which the first local optimum is not the global one. */
import { describe, expect, test } from "vitest";
import { fit, readDataset } from "../../src/index.ts";
import { DATA_DIRECTORY, readDataText } from "../support/real-data.ts";

async function fitSingleModel(alignmentPath: string, treePath: string, model: string) {
  const dataset = readDataset(
    { alignment: readDataText(alignmentPath), tree: readDataText(treePath) },
    { dropExtra: true },
  );
  return (await fit(dataset, { models: [model], standardErrors: false })).fits[0];
}

describe.skipIf(!DATA_DIRECTORY)("a model fitted alone", () => {
  test("LG+R5 reaches the optimum of LG+I+R4 on the globins", async () => {
    const stem = "cases/free-rates-nested/globins";
    const { lnL, converged } = await fitSingleModel(`${stem}.fasta`, `${stem}.nwk`, "LG+R5");
    expect(lnL).toBeGreaterThan(-29118.9);
    expect(converged).toBe(true);
  });

  test("LG4X finds the best assignment of rates to its matrices", async () => {
    const stem = "cases/lg4x-lower-peak/deep0";
    expect((await fitSingleModel(`${stem}.fa`, `${stem}.nwk`, "LG4X")).lnL).toBeGreaterThan(-1344.905);
  });

  test("a profile mixture escapes its initial model's resolution of a polytomy", async () => {
    const { lnL } = await fitSingleModel(
      "birds/genes/11125_LZTFL1.fasta",
      "birds/species.nwk",
      "LG+C20+F+G4",
    );
    expect(lnL).toBeGreaterThan(-2983.64);
  });

  test("LG+C10Opt reports no tree length for 50 sites of Ptc1p", async () => {
    const directory = "cases/profile-tree-length";
    const record = await fitSingleModel(`${directory}/ptc50.fa`, `${directory}/species.nwk`, "LG+C10Opt");
    expect(record).toMatchObject({ lnL: expect.closeTo(-257.14, 1), treeLength: null });
  });
});
