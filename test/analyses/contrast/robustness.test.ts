import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { insertGaps, shiftSegment } from "../../../bench/calibration/alignment-errors.ts";
import { labelSitesRandomly, simulateSiteEffect } from "../../../bench/calibration/partition-contrasts.ts";
import {
  concatenateDatasets,
  parseDataset,
  SIX_TAXA,
  simulateProtein,
  TRUE_WEIGHTS,
} from "../../../bench/calibration/replicates.ts";
import { equaliseCoverage } from "../../../src/analyses/contrast/partitions/coverage.ts";
import { getSignificantWeights } from "../../../src/analyses/contrast/test-sections.ts";
import { addAdjustedPValues } from "../../../src/analyses/contrast/test-statistics.ts";
import { analyse, contrast, fit, renderReport } from "../../../src/index.ts";
import { createRandom } from "../../../src/numeric/random.ts";

const readExample = (file: string) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
const readGene = (name: string) =>
  parseDataset(name, readExample(`${name}.fasta`), readExample("species.nwk"));
const MODEL = "F81:VP+F";

describe("one misaligned segment", () => {
  const clean = readGene("Rfc2p");
  const shifted = shiftSegment(clean, clean.alignment.names.indexOf("Skud"), 150, 29);
  const expectedSegments = [{ sequence: "Skud", firstColumn: 152, lastColumn: 179 }];
  const clades = new Map(["Scer", "Spar", "Smik", "Skud", "Sbay"].map((taxon) => [taxon, "close"]));

  test("does not change the test of a clade, and is named in the result and the report", async () => {
    const result = await contrast([shifted], { clades });
    // The p-value is 0.83 for the unaltered gene, and 4e-4 if the misaligned segment is not masked.
    expect(result.tests[0].p).toBeCloseTo(0.83, 1);
    expect(result.datasets[0]).toMatchObject({ aberrantSegments: expectedSegments });
    expect(await renderReport(result, "markdown")).toContain("columns 152–179 of Skud");
  });

  test("is masked with ignoreLength too, while lnL remains that of all the data", async () => {
    const options = { clades, model: MODEL, ignoreLength: true };
    const [expected, result] = await Promise.all([clean, shifted].map((gene) => contrast([gene], options)));
    expect(expected.contrast.masked).toBeUndefined();
    const { lnL, masked } = result.contrast;
    expect(result.tests[0].statistic).toBeCloseTo(2 * (masked.lnL.separate - masked.lnL.shared), 6);
    expect(Math.abs(result.tests[0].statistic - expected.tests[0].statistic)).toBeLessThan(1);
    expect(lnL.shared).toBeCloseTo((await fit(shifted, { models: [MODEL] })).fits[0].lnL, 2);
  });

  test("causes no significant difference between a protein and its unaltered copy", async () => {
    const result = await contrast([clean, { ...shifted, name: "shifted" }], { model: MODEL });
    expect(result.tests[0].statistic).toBeLessThan(0.05);
    expect(result.datasets.map(({ aberrantSegments }) => aberrantSegments)).toEqual([
      undefined,
      expectedSegments,
    ]);
    expect(await renderReport(result, "markdown")).toContain("columns 152–179 of Skud in shifted");
  });

  test("is reported by inspect", async () => {
    const { names, sequences } = shifted.alignment;
    const alignment = names.map((name, row) => `>${name}\n${sequences[row]}\n`).join("");
    const result = await analyse("inspect", [{ alignment }]);
    expect(result.datasets[0]).toMatchObject({ aberrantSegments: expectedSegments });
    expect(await renderReport(result, "markdown")).toContain("columns 152–179 of Skud");
  });
});

describe("site partitions with unequal coverage", () => {
  const gene = simulateProtein("gene", 200, createRandom(1));
  const createRange = (start: number, end: number) =>
    Int32Array.from({ length: end - start }, (_, i) => start + i);
  const getCoverage = (sequence: string, sites: Int32Array) =>
    sites.filter((site) => !"-X".includes(sequence[site])).length / sites.length;

  test("masking equalises each taxon's coverage, and only replaces residues with X", async () => {
    await fc.assert(
      fc.property(
        fc.nat(),
        fc.integer({ min: 40, max: 160 }),
        fc.integer({ min: 20, max: 100 }),
        (seed, boundary, gapPercent) => {
          const random = createRandom(seed);
          const labels = Array.from({ length: 200 }, (_, site) => Number(site < boundary));
          const gapped = insertGaps(
            { ...gene, siteClasses: { labels } },
            ["e", "f"],
            (label) => label === 1 && 100 * random() < gapPercent,
          );
          const partitions = [createRange(0, boundary), createRange(boundary, 200)];
          equaliseCoverage(gapped, partitions).dataset.alignment.sequences.forEach((sequence, row) => {
            expect(
              Math.abs(getCoverage(sequence, partitions[0]) - getCoverage(sequence, partitions[1])),
            ).toBeLessThanOrEqual(0.05);
            expect(gapped.alignment.sequences[row]).toMatch(new RegExp(sequence.replaceAll("X", ".")));
          });
        },
      ),
      { seed: 1, numRuns: 50 },
    );
  });

  test("equal gaps in all classes mask no residue", () => {
    const labels = Array.from({ length: 200 }, (_, site) => site % 2);
    const gapped = insertGaps({ ...gene, siteClasses: { labels } }, ["e", "f"], (label) => label === 1);
    expect(equaliseCoverage(gapped, [createRange(0, 100), createRange(100, 200)])).toEqual({
      dataset: gapped,
      unbalancedTaxa: [],
    });
  });

  test("sparse insertion columns of one class are masked in place of the other class's residues", () => {
    const labels = Array.from({ length: 200 }, (_, site) => Number(site >= 150));
    const gapped = insertGaps(
      { ...gene, siteClasses: { labels } },
      ["c", "d", "e", "f"],
      (label) => label === 1,
    );
    const { sequences } = equaliseCoverage(gapped, [createRange(0, 100), createRange(100, 200)]).dataset
      .alignment;
    for (const [row, sequence] of sequences.entries()) {
      expect(sequence.slice(0, 150)).toBe(gene.alignment.sequences[row].slice(0, 150));
      expect(sequence.slice(150)).toMatch(/^[-X]+$/);
    }
  });

  test.each([
    ["named classes", 0.5, (label) => label === "b"],
    ["a numeric column", undefined, (label) => label > 0.6],
  ])(
    "the test of %s is that of the taxa in which all classes are observed",
    async (_, proportion, isMissing) => {
      const labelled = labelSitesRandomly(
        simulateProtein("gene", 400, createRandom(2)),
        createRandom(3),
        proportion,
      );
      const [result, expected] = await Promise.all(
        [isMissing, () => true].map((predicate) =>
          contrast([insertGaps(labelled, ["e", "f"], predicate)], { by: "sites", model: MODEL }),
        ),
      );
      expect(result.tests.map(({ p }) => p)).toEqual(expected.tests.map(({ p }) => expect.closeTo(p, 6)));
      expect(result.contrast.masked.lnL.shared).toBeGreaterThan(result.contrast.lnL.shared);
    },
  );

  test("a simulated difference is detected after masking", async () => {
    const planted = insertGaps(
      simulateSiteEffect(1000, 3, SIX_TAXA, createRandom(4)),
      ["f"],
      (label) => label === "b",
    );
    const { tests } = await contrast([planted], { by: "sites", model: MODEL });
    expect(getSignificantWeights(tests)).toEqual(["P"]);
  });

  test("classes that share no taxon are rejected", async () => {
    const labelled = labelSitesRandomly(gene, createRandom(5), 0.5);
    const disjoint = insertGaps(
      insertGaps(labelled, ["a", "b", "c"], (label) => label === "a"),
      ["d", "e", "f"],
      (label) => label === "b",
    );
    await expect(contrast([disjoint], { by: "sites", model: MODEL })).rejects.toMatchObject({
      code: "data",
      problem: expect.stringContaining("taxa that they share"),
    });
  });
});

describe("tests of single weights", () => {
  const createTests = (pValues: Record<string, number>) =>
    Object.entries(pValues).map(([weight, p]) => ({ weight, statistic: 1, df: Number(p < 1), p }));

  test("are adjusted by Holm's method, excluding the joint test and untested weights", () => {
    const tests = addAdjustedPValues(createTests({ all: 0.001, V: 0.03, P: 0.01, C: 1, A: 0.04 }));
    expect(tests.map(({ p }) => p)).toEqual([0.001, 0.03, 0.01, 1, 0.04]);
    expect(tests.map(({ pAdjusted }) => pAdjusted)).toEqual([undefined, 0.06, 0.03, undefined, 0.06]);
    expect(getSignificantWeights(tests)).toEqual(["P"]);
  });

  test("are not significant at p = 0.025 among six weights", () => {
    const tests = createTests({ all: 0.001, V: 0.025, P: 0.025, C: 0.025, A: 0.5, G: 0.5, T: 0.5 });
    expect(getSignificantWeights(tests)).toEqual([]);
  });
});

test.each([1, 4])(
  "the reported slope and endpoints of a trend lie on one line, in %i genes",
  async (geneCount) => {
    const random = createRandom(6);
    // The weight V is nonlinear in the labels, so the per-class estimates deviate from the trend line.
    const genes = Array.from({ length: geneCount }, (_, index) => ({
      ...concatenateDatasets(
        `gene${index}`,
        [5, 2, 1].map((V) => simulateProtein("", 200, random, { V, P: TRUE_WEIGHTS.P })),
      ),
      siteClasses: {
        name: "depth",
        labels: Array.from({ length: 600 }, (_, site) => [1, 2, 6][Math.floor(site / 200)]),
      },
    }));
    const result = await contrast(genes, { by: "sites", model: MODEL });
    const [slope, first, last] = (await renderReport(result, "markdown"))
      .match(/\(V\) decreases by (\S+) .* from (\S+) at 1\S* to (\S+) at 6/)
      .slice(1)
      .map(Number);
    expect((first - last) / 5).toBeCloseTo(slope, 1.7);
    expect(first).toBeCloseTo(result.contrast.differences[0].intercepts.V - slope, 1.7);
    expect(first).toBeGreaterThan(2);
    expect(first).toBeLessThan(5);
    expect(result.tests[1].pAdjusted).toBeCloseTo(2 * result.tests[1].p, 12);
  },
);
