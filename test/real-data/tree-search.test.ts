import { describe, expect, test } from "vitest";
import { fit, prepareDataset, readAlignment, tree } from "../../src/index.ts";
import { DATA_DIRECTORY, readDataText } from "../support/real-data.ts";

describe.skipIf(!DATA_DIRECTORY)("the tree search on real data", () => {
  // Each lnL is that of the default searches of both RAxML-NG 2 and IQ-TREE.
  test.each([
    ["S15062_0", -4214.99],
    ["S11256_0", -4957.44],
    ["S11802_0", -13049.17],
  ])("reaches the lnL of other programs on %s", async (gene, expected) => {
    const alignment = readDataText(`search/${gene}.fasta`);
    const { fits } = await tree({ alignment }, { model: "LG+G4", support: ["none"] });
    expect(fits[0].lnL).toBeCloseTo(expected, 0);
  });

  test("leaves Coelomata for Protostomia on the Schistosoma mansoni quartet, under a mixture", async () => {
    const alignment = readAlignment(readDataText("cases/flatworm-quartets/mansoni.fasta"));
    const options = { models: ["LG:VPCAGT+C20Opt"], standardErrors: false };
    const { fits } = await fit(prepareDataset({ name: "mansoni", alignment }), options);
    // The Coelomata tree has −219467.9.
    expect(fits[0].lnL).toBeCloseTo(-219449.5, 0);
  });
});
