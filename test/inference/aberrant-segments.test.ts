import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { shiftSegment } from "../../bench/calibration/alignment-errors.ts";
import {
  SHALLOW_CLADE,
  simulateCladeEffect,
  simulateSiteEffect,
} from "../../bench/calibration/partition-contrasts.ts";
import { parseDataset, SIX_TAXA, scaleTree, simulateUnderModel } from "../../bench/calibration/replicates.ts";
import { withSites } from "../../src/data/dataset.ts";
import { prepareDataset } from "../../src/data/prepare-dataset.ts";
import { maskAberrantSegments } from "../../src/inference/aberrant-segments.ts";
import { readAlignment } from "../../src/io/read.ts";
import { createRandom } from "../../src/numeric/random.ts";

const readExample = (file: string) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
const gene = parseDataset("Rfc2p", readExample("Rfc2p.fasta"));

test("a shifted segment is found in any sequence at any position, and nothing else is masked", async () => {
  await fc.assert(
    fc.property(fc.nat(7), fc.nat(260), (row, start) => {
      const shifted = shiftSegment(gene, row, start, 30);
      const { dataset, aberrantSegments } = maskAberrantSegments(shifted);
      expect(aberrantSegments).toHaveLength(1);
      const [{ sequence, firstColumn, lastColumn }] = aberrantSegments;
      expect(sequence).toBe(gene.alignment.names[row]);
      expect(Math.abs(firstColumn - (start + 1))).toBeLessThan(10);
      expect(Math.abs(lastColumn - (start + 30))).toBeLessThan(10);
      const { sequences } = shifted.alignment;
      const expected =
        sequences[row].slice(0, firstColumn - 1).padEnd(lastColumn, "X") + sequences[row].slice(lastColumn);
      expect(dataset.alignment.sequences).toEqual(sequences.with(row, expected));
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("non-homologous segments at both ends of one sequence are reported separately", () => {
  const { names, sequences } = gene.alignment;
  const swapped = sequences[2].slice(-25) + sequences[2].slice(25, -25) + sequences[2].slice(0, 25);
  const alignment = { names, sequences: sequences.with(2, swapped) };
  expect(maskAberrantSegments({ ...gene, alignment }).aberrantSegments).toEqual([
    { sequence: names[2], firstColumn: 1, lastColumn: 25 },
    { sequence: names[2], firstColumn: 274, lastColumn: 298 },
  ]);
});

test("simulated alignments have no aberrant segment, at any divergence", async () => {
  await fc.assert(
    fc.property(fc.nat(), fc.constantFrom(0.02, 0.3, 1, 4, 30), (seed, rate) => {
      const dataset = simulateUnderModel(
        "LG+C20+G4{0.6}",
        "",
        300,
        scaleTree(SIX_TAXA, rate),
        createRandom(seed),
      );
      expect(maskAberrantSegments(dataset)).toEqual({ dataset });
    }),
    { seed: 1, numRuns: 15 },
  );
});

test("a clade or a domain with different weights is not masked", () => {
  const random = createRandom(1);
  for (const dataset of [
    simulateCladeEffect(1000, 4, SHALLOW_CLADE, random),
    simulateSiteEffect(1000, 4, SIX_TAXA, random),
  ])
    expect(maskAberrantSegments(dataset).dataset).toBe(dataset);
});

test("two sequences have no aberrant segment, since a mismatch cannot be attributed to either", () => {
  const { names, sequences } = shiftSegment(gene, 0, 100, 30).alignment;
  const pair = { ...gene, alignment: { names: names.slice(0, 2), sequences: sequences.slice(0, 2) } };
  expect(maskAberrantSegments(pair).aberrantSegments).toBeUndefined();
});

test("segments are numbered by the file's columns when the dataset is part of the file", () => {
  const shifted = shiftSegment(gene, 3, 150, 30);
  const part = withSites(
    shifted,
    Array.from({ length: 200 }, (_, site) => site + 90),
  );
  const expected = maskAberrantSegments(shifted).aberrantSegments;
  expect(expected).toHaveLength(1);
  expect(maskAberrantSegments(part).aberrantSegments).toEqual(expected);
});

test.each([
  [{ kind: "codon" }, "NNN"],
  [{ translate: true }, "X"],
] as const)(
  "coding DNA prepared with %j is masked by codon and numbered by nucleotide",
  (options, unknown) => {
    const { names, sequences } = readAlignment(readExample("Tkl1p.cds.fasta"));
    const shifted = `${sequences[1].slice(0, 300)}${sequences[1].slice(303, 393)}---${sequences[1].slice(393)}`;
    const alignment = { names, sequences: sequences.with(1, shifted) };
    const { dataset, aberrantSegments } = maskAberrantSegments(
      prepareDataset({ name: "", alignment }, options),
    );
    // The last shifted codon encodes the same residue as the one that it replaces.
    expect(aberrantSegments).toEqual([{ sequence: names[1], firstColumn: 301, lastColumn: 387 }]);
    expect(dataset.alignment.sequences[1].indexOf(unknown.repeat(29))).toBe(100 * unknown.length);
  },
);

test("tasks that share a datasetCache get the same masked dataset", () => {
  const shifted = shiftSegment(gene, 0, 100, 30);
  const context = { datasetCache: new Map() };
  const { dataset } = maskAberrantSegments(shifted, context);
  expect(dataset).not.toBe(shifted);
  expect(maskAberrantSegments(shifted, context).dataset).toBe(dataset);
  expect(maskAberrantSegments(shifted).dataset).toEqual(dataset);
});
