import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { readAlignment, readSiteLabels } from "../../src/index.ts";
import { runJson } from "../cli/run.ts";
import { DATA_DIRECTORY, getDataPath, readDataText, readReferenceRows } from "../support/real-data.ts";

/** Checks a contrast against reference rows: `shared` gives the null lnL, and `separate` a partition's weights. */
function expectReferenceRows({ lnL, classes }, rows) {
  expect(rows).toHaveLength(3);
  for (const { weights: kind, class: name, lnL: expected, ...referenceWeights } of rows) {
    expect(Math.abs(lnL[kind] - Number(expected))).toBeLessThan(0.02);
    const weights = kind === "separate" ? classes.find((partition) => partition.name === name).weights : {};
    for (const [weightId, weight] of Object.entries<number>(weights))
      expect(Math.abs(weight - Number(referenceWeights[weightId]))).toBeLessThan(0.05);
  }
}

test.runIf(DATA_DIRECTORY)("a clade contrast of hsp90 matches the reference values", async () => {
  const [alignment, tree, clades] = ["bench/hsp90.fasta", "bench/hsp90.nwk", "clades/hsp90.tsv"].map(
    getDataPath,
  );
  expectReferenceRows(
    (await runJson("contrast", alignment, "-t", tree, "--clades", clades)).contrast,
    readReferenceRows("clades.tsv"),
  );
});

test.runIf(DATA_DIRECTORY)(
  "a contrast of the membrane sites of three receptors matches the reference values",
  async () => {
    const rows = readReferenceRows("site-classes.tsv");
    const [genes, trees, sites] = ["genes", "trees", "sites"].map((directory) =>
      getDataPath(`structure/receptors/${directory}`),
    );
    const files = [...new Set(rows.map(({ gene }) => `${genes}/${gene}.fasta`))];
    const { datasets } = await runJson(
      "contrast",
      ...files,
      "-t",
      trees,
      "--site-classes",
      sites,
      "--focus",
      "membrane",
      "-m",
      "F81:VP",
    );
    expect(datasets).toHaveLength(3);
    for (const { name, contrast } of datasets)
      expectReferenceRows(
        contrast,
        rows.filter(({ gene }) => gene === name),
      );
  },
);

test.runIf(DATA_DIRECTORY)(
  "non-consecutive residue numbers give the same site labels as column numbers",
  () => {
    for (const file of readdirSync(getDataPath("structure/enzymes/sites"))) {
      const name = file.replace(".tsv", "");
      const alignment = readAlignment(readDataText(`structure/enzymes/genes/${name}.fasta`));
      const rows = readDataText(`structure/enzymes/sites/${file}`)
        .split("\n")
        .map((line) => line.split("\t"));
      const byResidue = readSiteLabels(
        rows.map((cells) => cells.slice(1)),
        alignment,
        { reference: name.replace("_", "") },
      );
      expect(byResidue.labels, name).toEqual(readSiteLabels(rows, alignment).labels);
    }
  },
);
