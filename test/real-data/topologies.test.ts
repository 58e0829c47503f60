import { beforeAll, describe, expect, test } from "vitest";
import { fitTopologies } from "../../src/analyses/compare/fit-topologies.ts";
import type { CompareResult } from "../../src/analyses/compare/result.ts";
import { testTopologies } from "../../src/analyses/compare/topology-tests.ts";
import { prepareDataset, readAlignment, readTrees } from "../../src/index.ts";
import { runJson } from "../cli/run.ts";
import { DATA_DIRECTORY, getDataPath, readDataText, readReferenceRows } from "../support/real-data.ts";

const getStem = (path: string) => path.replace(/.*\/|\.\w+$/g, "");

describe.skipIf(!DATA_DIRECTORY)(
  "Ecdysozoa against Coelomata on eight functional classes of proteins",
  () => {
    const models = ["F81", "F81:VPCAGT", "LG", "LG:VPCAGT"];
    let result: CompareResult;
    const getFits = (name: string) =>
      result.datasets.flatMap((dataset) => ("fits" in dataset && dataset.name === name ? dataset.fits : []));
    beforeAll(async () => {
      const trees = ["ecdysozoa", "coelomata"].flatMap((name) => ["-t", getDataPath(`kog6/${name}.nwk`)]);
      result = await runJson(
        "compare",
        getDataPath("kog6/classes"),
        ...trees,
        ...models.flatMap((model) => ["-m", model]),
      );
    }, 300_000);

    test.each(readReferenceRows("topologies.tsv"))("$alignment on $tree under $model", (row) => {
      const fit = getFits(getStem(row.alignment)).find(
        ({ model, topology }) => model === row.model && topology === getStem(row.tree),
      );
      expect(fit?.k).toBe(Number(row.k));
      expect(Math.abs((fit?.lnL ?? NaN) - Number(row.lnL))).toBeLessThan(0.01);
      for (const [name, value] of Object.entries({ ...fit?.weights, alpha: fit?.alpha ?? NaN }))
        expect(Math.abs(value - Number(row[name])), name).toBeLessThan(0.03);
    });

    test("Ecdysozoa has the higher total lnL under every model", () => {
      const coelomataTests = result.tests.filter(
        ({ dataset, topology }) => dataset === "total" && topology === "coelomata",
      );
      expect(coelomataTests.map(({ deltaLnL }) => deltaLnL.toFixed(1))).toEqual([
        "5.9",
        "32.9",
        "7.4",
        "10.0",
      ]);
    });
  },
);

describe.skipIf(!DATA_DIRECTORY)("CONSEL's p-values", () => {
  const rows = readReferenceRows("consel.tsv");
  test.each([...new Set(rows.map(({ alignment }) => alignment))])("%s, with 30 seeds", async (name) => {
    const topologies = readTrees(readDataText("kog6/three-trees.nwk")).map((tree, i) => ({
      name: `${i + 1}`,
      tree,
    }));
    const dataset = prepareDataset({ name, alignment: readAlignment(readDataText(name)), topologies });
    const fits = await fitTopologies(dataset, { models: ["LG"] });
    for (let seed = 0; seed < 30; seed++) {
      const { tests } = await testTopologies([() => fits], seed);
      for (const row of rows.filter(({ alignment }) => alignment === name)) {
        const actual = tests[Number(row.tree) - 1];
        expect(Math.abs(actual.lnL - Number(row.lnL))).toBeLessThan(0.01);
        for (const key of ["bp", "pKH", "pSH", "pAU"] as const)
          expect(Math.abs(actual[key] - Number(row[key])), `${key}, seed ${seed}`).toBeLessThan(0.02);
      }
    }
  });
});
