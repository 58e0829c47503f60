import { describe, expect, test } from "vitest";
import { ampCurves, chapmanKolmogorov } from "../../src/analyses/amp/predictions.ts";
import { DATA_DIRECTORY, readReferenceRows } from "../support/real-data.ts";

/** Allows one unit in the last digit of `reference`: half for rounding, and half for its numerical search. */
function expectReferenceDigits(actual: number | null, reference: string) {
  const tolerance = 10 ** -reference.split(".")[1].length;
  expect(Math.abs((actual ?? Number.NaN) - Number(reference))).toBeLessThan(tolerance);
}

describe.skipIf(!DATA_DIRECTORY)("the aggregated process matches an independent implementation", () => {
  test("in its Chapman–Kolmogorov probabilities", () => {
    const references = readReferenceRows("amp-chapman-kolmogorov.tsv");
    expect(references).toHaveLength(10);
    for (const { from, to, tau, aggregated } of references) {
      const [row] = chapmanKolmogorov({ from: [from], to: [to], tau: [Number(tau)] }).rows;
      expectReferenceDigits(row.aggregated, aggregated);
    }
  });

  test("in its distances, single-base proportions and log-odds scores", () => {
    const references = readReferenceRows("amp-curves.tsv");
    expect(references).toHaveLength(10);
    for (const { rates, time, pam, singleChangeShare, ...logOdds } of references) {
      const pairs = Object.keys(logOdds);
      expect(pairs).toHaveLength(6);
      const [row] = ampCurves({ rates: rates as "equal" | "eq10", times: [Number(time)], pairs }).rows;
      expectReferenceDigits(row.pam, pam);
      expectReferenceDigits(row.singleChangeShare, singleChangeShare);
      for (const pair of pairs) expectReferenceDigits(row.logOdds[pair], logOdds[pair]);
    }
  });
});
