import { describe, expect, test } from "vitest";
import { drawTaxonSets } from "../../bench/calibration/topologies.ts";
import { isSameTopology } from "../../src/data/splits.ts";
import { compare, fit, prepareDataset, readAlignment, readTrees } from "../../src/index.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { DATA_DIRECTORY, readDataText } from "../support/real-data.ts";

const TIMEOUT_MS = 600_000;

describe.skipIf(!DATA_DIRECTORY)("long-branch attraction", { timeout: TIMEOUT_MS }, () => {
  test("the search under a profile mixture applies the NNI that parsimony opposes", async () => {
    const alignment = readAlignment(readDataText("cases/parsimony-veto/sim.fasta"));
    const { fits } = await fit(prepareDataset({ name: "sim", alignment }), { models: ["F81+C10+G4"] });
    const [trueTree] = readTrees(readDataText("cases/parsimony-veto/true.nwk"));
    expect(isSameTopology(readTrees(fits[0].tree)[0], trueTree)).toBe(true);
    expect(fits[0].lnL).toBeCloseTo(-46167.8, 0);
  });

  test("the default comparison does not reject Protostomia on the Schistosoma japonicum quartet", async () => {
    const alignment = readAlignment(readDataText("cases/flatworm-quartets/japonicum.fasta"));
    const topologies = ["protostomia", "coelomata"].map((name) => ({
      name,
      tree: readTrees(readDataText(`lba/flatworms-${name}.nwk`))[0],
    }));
    const { tests } = await compare([prepareDataset({ name: "japonicum", alignment, topologies })]);
    const [bestHomogeneous, mixture] = tests.filter(({ topology }) => topology === "protostomia").slice(-3);
    expect(mixture).toMatchObject({ model: "LG:VPCAGT+C20+F+G4", fitsBest: true, significant: false });
    expect(bestHomogeneous).toMatchObject({ significant: true, deltaCriterion: expect.closeTo(413, -0.5) });
    expect(tests.filter(({ rejected }) => rejected)).toEqual([]);
  });

  test("the mixture without +F prevents a rejection of Ecdysozoa that the mixture with +F would make", async () => {
    const dataset = drawTaxonSets(6, createRandom(1))[5];
    const { tests } = await compare([dataset]);
    expect(tests.filter(({ topology }) => topology === "accepted").slice(-2)).toMatchObject([
      { fitsBest: true, significant: true, rejected: false },
      { confirmingMixture: true, significant: false },
    ]);
  });

  test("every calibration set has 4 to 8 taxa and spans the disputed branch", () => {
    const datasets = drawTaxonSets(20, createRandom(2));
    expect(datasets).toHaveLength(20);
    for (const { alignment, topologies } of datasets) {
      expect(alignment.names.length).toBeGreaterThanOrEqual(4);
      expect(alignment.names.length).toBeLessThanOrEqual(8);
      expect(isSameTopology(topologies[0].tree, topologies[1].tree)).toBe(false);
    }
  });
});
