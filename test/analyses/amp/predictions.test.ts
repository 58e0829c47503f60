import * as fc from "fast-check";
import { Matrix } from "ml-matrix";
import { describe, expect, test } from "vitest";
import { ampCurves, chapmanKolmogorov } from "../../../src/analyses/amp/predictions.ts";
import { buildProcess, computePairFrequencies } from "../../../src/analyses/amp/process.ts";
import { createStatisticsCalculator } from "../../../src/analyses/amp/statistics.ts";
import { AMINO_ACIDS } from "../../../src/data/amino-acids.ts";
import { compareCodons, getGeneticCode } from "../../../src/data/genetic-code.ts";
import { InputError } from "../../../src/input-error.ts";

const RESIDUES = AMINO_ACIDS.split("");
const createDoubleArbitrary = (min: number, max: number) => fc.double({ min, max, noNaN: true });
const codonProcesses = fc.record({
  kappa: createDoubleArbitrary(0.5, 8),
  omega: createDoubleArbitrary(0.05, 2),
  codonFrequencies: fc.array(createDoubleArbitrary(1, 10), { minLength: 61, maxLength: 61 }),
  rates: fc.array(createDoubleArbitrary(0.1, 3), { minLength: 1, maxLength: 3 }),
});

/** Implements eqs. 3 and 7 of Kosiol and Goldman (2011), with the matrix exponential as a power series. */
function computeReferencePairFrequencies(
  { kappa, omega, codonFrequencies, rates }: typeof codonProcesses extends fc.Arbitrary<infer T> ? T : never,
  time: number,
) {
  const { codons, aminoAcidOf } = getGeneticCode();
  const pi = codonFrequencies.map((value) => value / codonFrequencies.reduce((a, b) => a + b));
  const q = new Matrix(
    codons.map((from, i) =>
      codons.map((to, j) => {
        const { differenceCount, transversionCount } = compareCodons(from, to);
        return differenceCount === 1
          ? pi[j] * (transversionCount ? 1 : kappa) * (aminoAcidOf[i] === aminoAcidOf[j] ? 1 : omega)
          : 0;
      }),
    ),
  );
  const exitRates = q.sum("row");
  q.sub(Matrix.diag(exitRates)).div(exitRates.reduce((total, rate, i) => total + pi[i] * rate, 0));
  const table = new Float64Array(400);
  for (const rate of rates) {
    const step = Matrix.mul(q, (time * rate * rates.length) / rates.reduce((a, b) => a + b) / 1024);
    const series = [5, 4, 3, 2, 1].reduce(
      (rest, n) => step.mmul(rest).div(n).add(Matrix.eye(61)),
      Matrix.eye(61),
    );
    const p = series.mpow(1024);
    for (let i = 0; i < 61; i++)
      for (let j = 0; j < 61; j++)
        table[20 * aminoAcidOf[i] + aminoAcidOf[j]] += (pi[i] * p.get(i, j)) / rates.length;
  }
  return table;
}

test("pair frequencies are those of the paper's equations", async () => {
  await fc.assert(
    fc.property(codonProcesses, createDoubleArbitrary(0.01, 5), (options, time) => {
      const expected = computeReferencePairFrequencies(options, time);
      const actual = computePairFrequencies(buildProcess(options), time);
      expect(Math.max(...actual.map((value, cell) => Math.abs(value - expected[cell])))).toBeLessThan(1e-11);
    }),
    { seed: 1, numRuns: 4 },
  );
});

describe("the Chapman–Kolmogorov equation", () => {
  test("holds for codons, for any pair and any process", async () => {
    await fc.assert(
      fc.property(
        codonProcesses,
        createDoubleArbitrary(0.5, 10),
        createDoubleArbitrary(0, 1),
        (options, time, fraction) => {
          const { rows } = chapmanKolmogorov({
            ...options,
            from: RESIDUES,
            to: RESIDUES,
            time,
            tau: [0, fraction * time],
          });
          const direct = rows.filter((_, i) => i % 2 === 0);
          const differences = direct.map(({ aggregated }, i) => Math.abs(rows[2 * i + 1].codon - aggregated));
          expect(Math.max(...differences)).toBeLessThan(1e-12);
          expect(direct.reduce((total, { codon }) => total + codon, 0)).toBeCloseTo(20, 9);
        },
      ),
      { seed: 1, numRuns: 10 },
    );
  });

  test("fails for amino acids, with a larger error for pairs that are distant in the genetic code", () => {
    const [start, middle, end, , near] = chapmanKolmogorov({ tau: [0, 2.5, 5] }).rows;
    expect(start.aggregated).toBeCloseTo(0.00274305, 8);
    expect(middle.aggregated).toBeCloseTo(0.0033858, 8);
    expect(end.aggregated).toBeCloseTo(start.aggregated, 12);
    expect(near.aggregated).toBeCloseTo(0.13904412, 8);
    expect(near.error).toBeCloseTo(0.13904412 / 0.14016781 - 1, 6);
  });
});

describe("curves", () => {
  test("Dayhoff's process gives flat log-odds, its own scores at 250 PAM, and unbiased distances", () => {
    const table = computePairFrequencies(buildProcess({ process: "Dayhoff" }), 2.5);
    const { frequencies } = buildProcess({ process: "Dayhoff" });
    for (const row of ampCurves({ process: "Dayhoff", times: [0.001, 0.05, 0.3, 1, 5] }).rows) {
      expect(row.pam).toBeCloseTo(100 * row.time, 4);
      expect(row.bias).toBeCloseTo(0, 6);
      for (const [pair, score] of Object.entries(row.logOdds)) {
        const [x, y] = pair.split("").map((residue) => AMINO_ACIDS.indexOf(residue));
        expect(score).toBeCloseTo(10 * Math.log10(table[20 * x + y] / (frequencies[x] * frequencies[y])), 5);
      }
    }
  });

  test("the codon process with eq10 rates gives log-odds that depend on divergence", () => {
    const [early, late] = ampCurves({ rates: "eq10", times: [0.1, 30] }).rows;
    expect([early.logOdds.CW, late.logOdds.CW]).toEqual([
      expect.closeTo(3.6078, 3),
      expect.closeTo(1.4883, 3),
    ]);
    expect([early.pam, late.pam]).toEqual([expect.closeTo(3.0844, 3), expect.closeTo(92.8042, 3)]);
    expect(late.singleChangeShare).toBeCloseTo(0.578172, 5);
  });

  test("the true distance is the proportion of sites that differ, at very short times", () => {
    const table = computePairFrequencies(buildProcess({ code: 2 }), 1e-4);
    const differing = table.reduce((total, value, cell) => total + (cell % 21 ? value : 0), 0);
    expect(ampCurves({ code: 2, times: [1e-4] }).rows[0].truePam / differing).toBeCloseTo(100, 1);
  });

  test("the time solved for a distance reproduces that distance", () => {
    const { rows } = ampCurves({ rates: { gamma: [0.3] }, pams: [0.5, 30, 100] });
    expect(rows.map(({ pam }) => pam)).toEqual([0.5, 30, 100].map((pam) => expect.closeTo(pam, 5)));
  });

  test("a mixture of gammas pools the pairs of its members", () => {
    const computeTable = (...gamma: number[]) =>
      computePairFrequencies(buildProcess({ process: "LG", rates: { gamma, categories: 6 } }), 0.7);
    const [low, high] = [computeTable(0.3), computeTable(2)];
    expect([...computeTable(0.3, 2)]).toEqual(
      [...low].map((value, cell) => expect.closeTo((value + high[cell]) / 2, 14)),
    );
  });

  test("the noise in a distance matches the Fisher information, and is reproducible", () => {
    const options = { process: "Dayhoff", times: [0.4], sites: 20_000, replicates: 400 };
    const [below, at, above] = [0.399, 0.4, 0.401].map((time) =>
      computePairFrequencies(buildProcess(options), time),
    );
    const information = at.reduce(
      (total, p, cell) => total + ((above[cell] - below[cell]) / 0.2) ** 2 / p,
      0,
    );
    const { noise } = ampCurves(options).rows[0];
    expect(
      Math.abs(Number(noise?.standardDeviations.pam) * Math.sqrt(20_000 * information) - 1),
    ).toBeLessThan(0.12);
    const few = { ...options, replicates: 10 };
    expect(ampCurves(few)).toEqual(ampCurves(few));
    expect(ampCurves({ ...few, seed: 2 })).not.toEqual(ampCurves(few));
  });
});

describe("a statistic with no valid value is null, with the reason", () => {
  /** Returns the statistics of a table with 100 conserved sites for each amino acid, overridden by `cells`. */
  function computeStatistics(cells: Record<string, number>) {
    const table = new Float64Array(400).map((_, cell) => (cell % 21 ? 0 : 100));
    for (const [pair, count] of Object.entries(cells)) {
      const [x, y] = pair.split("").map((residue) => AMINO_ACIDS.indexOf(residue));
      table[20 * x + y] = table[20 * y + x] = count;
    }
    return createStatisticsCalculator({ pairs: ["IV", "WF"] }).compute(table);
  }

  test.each([
    [{ IV: 150 }, "IV", /negative eigenvalue/],
    [{ IV: 10 }, "WF", /not positive/],
    [{ IV: 10, WW: 0 }, "WF", /W never occurs/],
    [{}, "IV", /less than/],
  ])("with the counts %o", (cells, pair, reason) => {
    expect(computeStatistics(cells).logOdds[pair]).toBeNull();
    expect(computeStatistics(cells).noValueBecause[pair]).toMatch(reason);
  });

  test("an absent amino acid does not affect the scores of other pairs", () => {
    const { pam, logOdds } = computeStatistics({ IV: 10, WW: 0 });
    const changed = (1 - (90 / 110) ** (250 / Number(pam))) / 2; // I and V are a two-state chain
    expect(logOdds.IV).toBeCloseTo(10 * Math.log10(changed / (110 / 1920)), 9);
  });

  test("saturated sequences have no distance or score", () => {
    const [row] = ampCurves({ times: [1000] }).rows;
    expect([row.pam, row.bias, row.logOdds.WF]).toEqual([null, null, null]);
    expect(row.noValueBecause.pam).toMatch(/saturated/);
  });
});

test.each([
  [{ times: [0] }, /time cannot be 0/],
  [{ times: [] }, /0 times/],
  [{ pairs: ["WW"] }, /not a pair/],
  [{ pairs: ["WX"] }, /not an amino acid/],
  [{ kappa: -1 }, /kappa cannot be/],
  [{ rates: [0, 0] }, /Every rate is zero/],
  [{ rates: [1, -1] }, /rate cannot be -1/],
  [{ rates: [0, 0, 0, 1], pams: [100] }, /does not reach/],
  [{ process: "Dayhoff", omega: 1 }, /no κ, ω/],
  [{ process: "LG+G4" }, /\+ part/],
  [{ process: "codon:V" }, /no value for V/],
  [{ codonFrequencies: [1, 2] }, /61 numbers/],
])("ampCurves rejects %o", (options, message) => {
  expect(() => ampCurves(options)).toThrow(InputError);
  expect(() => ampCurves(options)).toThrow(message);
});
