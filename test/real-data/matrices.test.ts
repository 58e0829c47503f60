import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { runJson } from "../cli/run.ts";
import { DATA_DIRECTORY, getDataPath } from "../support/real-data.ts";

test.runIf(DATA_DIRECTORY).each([
  ["hsp90", { CHOP780202: 131 }],
  ["chaperonins", { FAUJ880105: 337, LIFS790101: 235 }],
])("diagnose with AAindex1 on %s finds the reference lnL gains", async (name, gains) => {
  const inputs = [getDataPath(`bench/${name}.fasta`), "-t", getDataPath(`bench/${name}.nwk`)];
  const scales = getDataPath("tables/aaindex1");
  const { candidates, residuals } = await runJson("diagnose", ...inputs, "--candidates", scales);
  for (const [accession, expectedGain] of Object.entries(gains)) {
    const computeGain = async (...flags: string[]) => {
      const models = ["-m", "VPCAGT", "-m", "VPCAHGT", "--property", `H=${scales}:${accession}`];
      const { fits } = (await runJson("fit", ...inputs, ...models, ...flags)).datasets[0];
      return fits[1].lnL - fits[0].lnL;
    };
    // The reference gains are for all residues, whereas diagnose masks the aberrant segments.
    expect(await computeGain()).toBeCloseTo(expectedGain, 0);
    const { gain } = candidates.find((candidate) => candidate.name === accession);
    expect(gain).toBeCloseTo(await computeGain("--mask-segments"), 1);
  }
  expect(candidates[0].name).toBe(Object.keys(gains)[0]);
  expect(residuals.toSorted((a, b) => Math.abs(b.z) - Math.abs(a.z))[0].pair).toBe("IV");
});

test.runIf(DATA_DIRECTORY)(
  "a matrix trained on five plant genes has a higher lnL than IQ-TREE's",
  async () => {
    const genes = readdirSync(getDataPath("plants/train")).sort().slice(0, 5);
    const { trained } = await runJson(
      "train",
      ...genes.map((gene) => getDataPath(`plants/train/${gene}`)),
      "-t",
      getDataPath("plants/species.nwk"),
    );
    expect(trained.converged).toBe(true);
    expect(trained.lnL).toBeGreaterThan(-38938.535);
  },
);
