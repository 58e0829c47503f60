import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parseDataset, simulateProtein } from "../../bench/calibration/replicates.ts";
import { measureCoverage, measureErrorRatios } from "../../bench/calibration/standard-errors.ts";
import { fit, prepareDataset, readAlignment } from "../../src/index.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { expectReferenceCovariances } from "../support/reference-covariances.ts";

const readExample = (file: string) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
const loadYeastDataset = (name: string) =>
  parseDataset(name, readExample(`${name}.fasta`), readExample("species.nwk"));
const createThreeTaxonDataset = (...sequences: string[]) =>
  parseDataset("trio", sequences.map((sequence, i) => `>s${i}\n${sequence}\n`).join(""), "(s0,s1,s2);");

describe("standard errors agree with a sandwich estimator from the full Hessian", () => {
  test.each([
    ["Flc2p", "F81:VPCAGT+FO+G4"],
    ["Ung1p", "LG:VPCAGT+FO+G4"],
    ["Rfc2p", "F81:V{2}PG+F+I+G4"],
    ["Ptc1p", "LG:P+E"],
    ["Ung1p", "AMP:V+F+E"],
  ])("%s under %s", (name, model) => expectReferenceCovariances(loadYeastDataset(name), model));

  test("κ, ω and a weight of a codon model", () => {
    const { topologies } = loadYeastDataset("Tkl1p");
    const alignment = readAlignment(readExample("Tkl1p.cds.fasta"));
    return expectReferenceCovariances(
      prepareDataset({ name: "cds", alignment, topologies }, { kind: "codon" }),
      "M0:P+F3X4",
    );
  });

  test("with branches of zero length and amino acids that never occur", () => {
    const dataset = loadYeastDataset("Ung1p");
    const { names, sequences } = dataset.alignment;
    const changed = sequences.with(1, sequences[0]).map((sequence) => sequence.replaceAll(/[WC]/g, "F"));
    return expectReferenceCovariances({ ...dataset, alignment: { names, sequences: changed } }, "VPCAGT");
  });
});

describe("calibration", () => {
  test("standard errors match the standard deviation of bootstrap refits", async () => {
    const { sandwich } = await measureErrorRatios(loadYeastDataset("Flc2p"), 100, createRandom(1));
    // The standard deviation of 100 refits has a relative error of 7%.
    for (const ratio of sandwich) expect(Math.abs(ratio - 1)).toBeLessThan(0.25);
    expect(Math.abs(sandwich.reduce((a, b) => a + b) / 6 - 1)).toBeLessThan(0.1);
  });

  test("95% confidence intervals have nominal coverage", async () => {
    const random = createRandom(2);
    const mean =
      (await measureCoverage(() => simulateProtein("", 300, random), 100)).reduce((a, b) => a + b) / 6;
    expect(mean).toBeGreaterThan(0.92);
    expect(mean).toBeLessThan(0.98);
  });
});

describe("a weight with no standard error has a recorded reason", () => {
  const constant = "ACDEFGHIKLMNPQRSTVWY".repeat(5);

  test("where no site varies", async () => {
    const [record] = (await fit(createThreeTaxonDataset(constant, constant, constant))).fits;
    expect(Object.values(record.standardErrors!)).toEqual(Array(6).fill(null));
    expect(Object.keys(record.noErrorBecause!)).toEqual("VPCAGT".split(""));
  });

  test("where every substitution takes one nucleotide, so that G is unbounded", async () => {
    const dataset = createThreeTaxonDataset(
      `${constant}IKDSFAVLRN`,
      `${constant}VRESYTILKS`,
      `${constant}IKDTFAVMRN`,
    );
    const [record] = (await fit(dataset, { models: ["F81:PG+F+E"] })).fits;
    expect(record.noErrorBecause).toEqual({ G: "at a bound" });
    expect(record.intervals!.G).toEqual([expect.any(Number), null]);
    expect(record.standardErrors!.P).toBeGreaterThan(0);
  });

  test("where two weights have the same property", async () => {
    const H = Array.from({ length: 20 }, (_, i) => (i * 7) % 20);
    const options = { models: ["F81:PHK+F+G4"], properties: { H, K: H } };
    const [record] = (await fit(loadYeastDataset("Flc2p"), options)).fits;
    expect(Object.keys(record.noErrorBecause!)).toEqual(["H", "K"]);
    const [single] = (await fit(loadYeastDataset("Flc2p"), { ...options, models: ["F81:PH+F+G4"] })).fits;
    expect(record.standardErrors!.P! / single.standardErrors!.P!).toBeCloseTo(1, 1.5);
  });
});
