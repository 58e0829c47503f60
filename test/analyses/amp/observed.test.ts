import * as fc from "fast-check";
import { expect, test } from "vitest";
import { buildProcess } from "../../../src/analyses/amp/process.ts";
import { BAND_EDGES, tallyPairs } from "../../../src/analyses/amp/run.ts";
import { simulate } from "../../../src/analyses/simulate/run.ts";
import type { Alignment } from "../../../src/data/alignment.ts";
import { AMINO_ACIDS } from "../../../src/data/amino-acids.ts";
import { prepareDataset } from "../../../src/data/prepare-dataset.ts";
import { ampObserved } from "../../../src/index.ts";
import { readTrees } from "../../../src/io/read.ts";
import { computeTransitionMatrix } from "../../../src/models/mixture.ts";

const tallyAlignment = (alignment: Alignment, options = {}) =>
  tallyPairs(prepareDataset({ name: "test", alignment, topologies: [] }), options);

function simulateOnStarTree(lengths: number[], model: string, sites: number, seed: number) {
  const [tree] = readTrees(`(${lengths.map((length, i) => `s${i}:${length}`).join()});`);
  return simulate(tree, { model, sites, seed });
}

test.each([
  {
    model: "AMP{kappa=2.5,omega=0.2}+FQ+G4{0.5}",
    times: [0.35, 1.2, 4],
    truth: "codon, gamma 0.5",
    alternative: "Dayhoff, equal rates",
  },
  {
    model: "Dayhoff+E",
    times: [0.1, 0.34, 0.85],
    truth: "Dayhoff, equal rates",
    alternative: "codon, gamma 0.5",
  },
])("data simulated under $model agree with its prediction", ({ model, times, truth, alternative }) => {
  const tallies = times.flatMap((time, t) =>
    Array.from({ length: 20 }, (_, i) =>
      tallyAlignment(simulateOnStarTree([time / 2, time / 2], model, 20_000, 100 * t + i)),
    ),
  );
  const bands = ampObserved(tallies, { rates: { gamma: [0.5] } }).rows.filter(({ sites }) => sites > 0);
  expect(bands.map(({ sequencePairs }) => sequencePairs)).toEqual([20, 20, 20]);
  const computeZScores = (process: string) =>
    bands.flatMap(({ predicted, logOdds, singleChangeShare, standardErrors }) => {
      const expected = predicted.find((prediction) => prediction.process === process);
      return [
        [singleChangeShare, expected?.singleChangeShare, standardErrors?.singleChangeShare],
        ...Object.keys(logOdds).map((pair) => [
          logOdds[pair],
          expected?.logOdds[pair],
          standardErrors?.logOdds[pair],
        ]),
      ].map(([observed, predictedValue, error]) =>
        Math.abs((Number(observed) - Number(predictedValue)) / Number(error)),
      );
    });
  expect(Math.max(...computeZScores(truth))).toBeLessThan(4);
  // The root mean square z-score is near 1 unless the standard errors are overestimated.
  expect(Math.hypot(...computeZScores(truth)) / Math.sqrt(21)).toBeGreaterThan(0.5);
  expect(Math.max(...computeZScores(alternative))).toBeGreaterThan(20);
  bands.forEach(({ predicted }, i) => {
    expect(Number(predicted.find(({ process }) => process === truth)?.time) / times[i]).toBeCloseTo(1, 1);
  });
});

test("a pair's distance band contains the maximum-likelihood distance from a grid search", async () => {
  const dayhoff = buildProcess({ process: "Dayhoff" });
  const pams = Array.from({ length: 1500 }, (_, i) => 0.05 + i / 10); // The grid avoids the band limits.
  const tables = pams.map((pam) => computeTransitionMatrix(dayhoff, pam / 100).map(Math.log));
  await fc.assert(
    fc.property(fc.double({ min: -4, max: 0.3, noNaN: true }), fc.nat(1000), (logLength, seed) => {
      const alignment = simulateOnStarTree([0, Math.exp(logLength)], "LG+E", 200, seed);
      const [first, second] = alignment.sequences.map((row) =>
        row.split("").map((residue) => AMINO_ACIDS.indexOf(residue)),
      );
      const lnL = tables.map((table) =>
        first.reduce((total, x, site) => total + table[20 * x + second[site]], 0),
      );
      const bestPam = pams[lnL.indexOf(Math.max(...lnL))];
      const { bands, sequencePairs } = tallyAlignment(alignment);
      const actualBand = sequencePairs.closer ? -1 : sequencePairs.farther ? 10 : bands[0].band;
      expect(actualBand).toBe(BAND_EDGES.findLastIndex((edge) => edge <= bestPam));
    }),
    { seed: 1, numRuns: 100 },
  );
});

test("gaps and ambiguous residues are excluded", () => {
  const conserved = AMINO_ACIDS.repeat(2);
  const sequences = [`${conserved}WFIE-BXW-`, `${conserved}FWVEWFF--`, `${"-".repeat(48)}L`];
  const { rows, sequencePairs } = ampObserved([tallyAlignment({ names: ["a", "b", "c"], sequences })], {
    rates: "equal",
  });
  expect(sequencePairs).toEqual({ banded: 1, closer: 0, farther: 0, disjoint: 2 });
  expect(rows.filter(({ sites }) => sites > 0)).toMatchObject([{ sites: 44, exchanges: { WF: 2, CW: 0 } }]);
  expect(rows[9]).toMatchObject({ pam: null, predicted: [], noValueBecause: { WF: "There are no sites." } });
});

test("a large alignment gives a sample of its pairs, whatever the order of its sequences", () => {
  const alignment = simulateOnStarTree(
    Array.from({ length: 30 }, (_, i) => 0.05 + i / 100),
    "LG+E",
    300,
    1,
  );
  const reversed = { names: alignment.names.toReversed(), sequences: alignment.sequences.toReversed() };
  const [all, nearlyAll] = [tallyAlignment(alignment), tallyAlignment(alignment, { maxPairs: 434 })];
  expect([all, nearlyAll].map(({ sequencePairs }) => sequencePairs.banded)).toEqual([435, 434]);
  // No pair is drawn twice.
  expect(
    nearlyAll.bands.every(({ counts }, band) =>
      counts.every((count, cell) => count <= all.bands[band].counts[cell]),
    ),
  ).toBe(true);
  expect([all, nearlyAll].map(({ dataset }) => dataset.notices.length)).toEqual([0, 1]);
  expect(tallyAlignment(reversed, { maxPairs: 50 })).toEqual(tallyAlignment(alignment, { maxPairs: 50 }));
});
