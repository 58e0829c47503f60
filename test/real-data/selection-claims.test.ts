import { describe, expect, test } from "vitest";
import { analyse } from "../../src/index.ts";
import { createTemporaryDirectory, runAminofit, runJson } from "../cli/run.ts";
import { DATA_DIRECTORY, getDataPath, readDataText } from "../support/real-data.ts";

const getInputs = (stem: string) => [getDataPath(`${stem}.fasta`), "-t", getDataPath(`${stem}.nwk`)];
const getClaimedWeights = ({ claims }) => claims.map(({ weight }) => weight);

describe.skipIf(!DATA_DIRECTORY)("evidence of selection", () => {
  test("ape mitochondrial proteins get code 2, and no evidence of selection on Grantham's composition", async () => {
    const [dataset] = (await runJson("select", ...getInputs("codon/apes-mt"))).datasets;
    expect(new Set(dataset.fits.map(({ code }) => code))).toEqual(new Set([2]));
    expect(getClaimedWeights(dataset)).toEqual(["V", "P", "A"]);
    const [withExplicitCode] = (await runJson("select", ...getInputs("codon/apes-mt"), "--code", "2"))
      .datasets;
    expect(dataset.fits).toEqual(withExplicitCode.fits);
  });

  test("short mitochondrial genes get code 2 together, and a nuclear gene among them does not", async () => {
    const partitions = Array.from(
      { length: 12 },
      (_, index) => `LG, gene${index} = ${277 * index + 1}-${277 * (index + 1)}`,
    );
    const partitionFile = createTemporaryDirectory({ "genes.txt": partitions.join("\n") })("genes.txt");
    const result = await runJson("fit", ...getInputs("codon/apes-mt"), "--partitions", partitionFile);
    expect(result.datasets.map(({ fits }) => fits[0].code)).toEqual(partitions.map(() => 2));
    expect(getClaimedWeights(result)).toEqual(["V", "P", "A"]);

    const [apes, yeast] = ["codon/apes-mt", "bench/flc2p"].map((stem) => ({
      name: stem,
      alignment: readDataText(`${stem}.fasta`),
      tree: readDataText(`${stem}.nwk`),
    }));
    const copies = Array.from({ length: 6 }, (_, index) => ({ ...apes, name: `apes${index}` }));
    const mixed = await analyse("fit", [...copies, yeast], { standardErrors: false });
    expect(mixed.datasets.map(({ fits }) => fits[0].code)).toEqual([...copies.map(() => 2), 1]);
  });

  test("nuclear proteins keep the standard code, although F81 alone prefers code 5", async () => {
    const inputs = [getDataPath("kog6/classes/ribosomal.fasta"), "-t", getDataPath("kog6/ecdysozoa.nwk")];
    const [[chosen], [mitochondrial]] = await Promise.all(
      [[], ["--code", "5"]].map(
        async (flags) => (await runJson("fit", ...inputs, ...flags)).datasets[0].fits,
      ),
    );
    expect(mitochondrial.lnL).toBeGreaterThan(chosen.lnL + 10);
    expect(chosen.code).toBe(1);
  });

  test("a codon process with no property effects keeps the paper's estimates, and gives no evidence of selection", async () => {
    const tree = ["-t", getDataPath("yeast/species.nwk")];
    const { stdout } = await runAminofit(
      "simulate",
      ...tree,
      "-m",
      "AMP{kappa=2.5,omega=0.2}+FQ+G4{1}",
      "--sites",
      "10000",
    );
    const result = await runJson(
      "fit",
      createTemporaryDirectory({ "amp.fasta": stdout })("amp.fasta"),
      ...tree,
    );
    const { V, P, A } = result.datasets[0].fits[0].weights;
    expect([V, P, A]).toEqual([0.44, 0.54, -0.78].map((value) => expect.closeTo(value, 2)));
    expect([result.claims, result.datasets[0].claims]).toEqual([[], []]);
  });

  test("LG under profiles gives no evidence of selection on hsp90", async () => {
    const [dataset] = (await runJson("fit", ...getInputs("bench/hsp90"), "-m", "LG:VPCAGT+C20Opt")).datasets;
    expect(dataset.fits[0].weights.P).toBeCloseTo(-0.7, 1);
    expect(dataset.claims).toEqual([]);
  });

  test.each(["flc2p", "chaperonins"])(
    "the claims on %s are those of the codon process itself",
    async (name) => {
      const [byDefault, underAmp] = await Promise.all(
        [[], ["-m", "AMP:VPCA"]].map((flags) => runJson("fit", ...getInputs(`bench/${name}`), ...flags)),
      );
      expect(getClaimedWeights(byDefault)).toEqual(["V", "P", "A"]);
      expect(getClaimedWeights(underAmp)).toEqual(expect.arrayContaining(["V", "P", "A"]));
    },
  );
});
