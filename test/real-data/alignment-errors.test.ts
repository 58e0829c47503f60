import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { contrast, diagnose, renderReport } from "../../src/index.ts";
import { DATA_DIRECTORY, getDataPath, readDataText } from "../support/real-data.ts";

const readCase = (path: string) => readDataText(`cases/${path}`);
const readLabels = (path: string) => ({ labels: readCase(path).trim().split("\n").slice(1) });

describe.runIf(DATA_DIRECTORY)("a misaligned segment", () => {
  const readGene = (file: string) => ({
    alignment: readCase(`misaligned-stretch/${file}`),
    tree: readCase("misaligned-stretch/species.nwk"),
  });
  const expectedSegments = [{ sequence: "Scer", firstColumn: 101, lastColumn: 139 }];

  test("does not change the contrast of site partitions", async () => {
    const siteClasses = readLabels("misaligned-stretch/domains.tsv");
    const result = await contrast([{ ...readGene("shift402.fa"), siteClasses }], { by: "sites" });
    // The p-value of clean2.fa, which has no misaligned segment.
    expect(result.tests[0].p).toBeCloseTo(0.16, 1);
    expect(result.datasets[0]).toMatchObject({ aberrantSegments: expectedSegments });
  });

  test("does not change the p-values of diagnose", async () => {
    const result = await diagnose([readGene("shift402.fa")]);
    // The p-value of clean2.fa, which has no misaligned segment.
    expect(result.tests[0].p).toBeCloseTo(0.85, 1);
    expect(Math.min(...result.candidates.map(({ p }) => p))).toBeGreaterThan(0.5);
    expect(result.datasets[0]).toMatchObject({ aberrantSegments: expectedSegments });
    expect(await renderReport(result, "markdown")).toContain("columns 101–139 of Scer");
  });
});

test.runIf(DATA_DIRECTORY)(
  "random site partitions do not differ when one is missing in the distant taxa",
  async () => {
    const genes = readdirSync(getDataPath("cases/site-classes-gaps/genes")).map((file) => ({
      name: file,
      alignment: readCase(`site-classes-gaps/genes/${file}`),
      tree: readCase("site-classes-gaps/species.nwk"),
      siteClasses: readLabels(`site-classes-gaps/sites/${file.replace("fasta", "tsv")}`),
    }));
    const result = await contrast(genes, { by: "sites" });
    expect(result.contrast.genes).toBe(20);
    // The joint p-value is 0.43 without the gaps, and 6e-4 with the gaps and no masking.
    expect(result.tests[0].p).toBeGreaterThan(0.3);
    expect(Math.min(...result.tests.map(({ p }) => p))).toBeGreaterThan(0.1);
  },
);
