/** Expected amino acid statistics under a fixed process. Figure and equation numbers cite Kosiol and Goldman (2011). */

import { AMINO_ACIDS } from "../../data/amino-acids.ts";
import { formatOptionName, InputError } from "../../input-error.ts";
import { computeTransitionMatrix } from "../../models/mixture.ts";
import { createRandom, DEFAULT_SEED, drawMultinomial } from "../../numeric/random.ts";
import { computeStandardDeviation, sum } from "../../numeric/vectors.ts";
import {
  type ChapmanKolmogorovOptions,
  type CurvesOptions,
  REPLICATES_RANGE,
  SITES_RANGE,
} from "./options.ts";
import {
  buildProcess,
  checkCount,
  checkList,
  checkRange,
  computePairFrequencies,
  computeRowTotals,
  type ObservedProcess,
  parseAminoAcid,
  ROUNDING_TOLERANCE,
  TIME_RANGE,
} from "./process.ts";
import type { AmpRecord, ChapmanKolmogorovRow, CurveRow, PairStatistics, SamplingNoise } from "./result.ts";
import {
  createStatisticsCalculator,
  findTimeAtPam,
  reduceStatistics,
  type StatisticsCalculator,
} from "./statistics.ts";

const REQUESTED_PAM_RANGE = [0.1, 1000] as const;
const DEFAULT_PAMS = [1, 5, 10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90, 100];

/** Returns the expected statistics of sequence pairs at each time in `options` (Kosiol and Goldman 2011, Figs. 2–3). */
export function ampCurves(options: CurvesOptions = {}): AmpRecord<CurveRow> {
  const { sites, replicates = 100, seed = DEFAULT_SEED } = options;
  if (sites !== undefined) checkCount("The number of sites", sites, SITES_RANGE);
  checkCount("The number of replicates", replicates, REPLICATES_RANGE);
  const calculator = createStatisticsCalculator(options);
  const process = buildProcess(options);
  const rows = resolveTimes(process, options).map((time) => {
    const row = computeCurveRow(process, time, calculator);
    if (sites === undefined) return row;
    // Each row restarts from the seed, so that it does not depend on which other rows were requested.
    const random = createRandom(seed);
    const frequencies = computePairFrequencies(process, time);
    const samples = Array.from({ length: replicates }, () =>
      calculator.compute(drawMultinomial(sites, frequencies, random)),
    );
    return { ...row, noise: { sites, replicates, ...summariseSamples(samples) } };
  });
  return { processes: [process.record], rows };
}

/** Returns the expected statistics of `process` at `time`, with the true PAM distance and the bias of its estimate. */
export function computeCurveRow(
  process: ObservedProcess,
  time: number,
  calculator: StatisticsCalculator,
): CurveRow {
  const { pam, ...statistics } = calculator.compute(computePairFrequencies(process, time));
  const truePam = 100 * time * process.replacementRate;
  return { time, pam, truePam, bias: pam === null ? null : pam / truePam - 1, ...statistics };
}

function resolveTimes(process: ObservedProcess, { times, pams }: CurvesOptions): number[] {
  const [timesName, pamsName] = ["times", "pams"].map(formatOptionName);
  if (times && pams)
    throw new InputError("option", `Both ${timesName} and ${pamsName} were given.`, "Give one.");
  if (times) return checkList("times", times).map((time) => checkRange("A time", time, TIME_RANGE));
  if (!pams) {
    const defaultTimes = DEFAULT_PAMS.flatMap((pam) => findTimeAtPam(process, pam) ?? []);
    return defaultTimes.length > 0 ? defaultTimes : [TIME_RANGE[1]];
  }
  for (const pam of checkList("distances", pams)) checkRange("A PAM distance", pam, REQUESTED_PAM_RANGE);
  return pams.map((pam) => {
    const time = findTimeAtPam(process, pam);
    if (time !== undefined) return time;
    const problem = `This process does not reach an inferred distance of ${pam} PAM by time ${TIME_RANGE[1]}.`;
    throw new InputError("option", problem, `Give smaller ${pamsName}, or give ${timesName}.`);
  });
}

/** Returns each statistic's standard deviation over `samples`, or null if fewer than half of them have a value. */
function summariseSamples(samples: PairStatistics[]): Omit<SamplingNoise, "sites" | "replicates"> {
  const countValid = (pair: string): number => samples.filter(({ logOdds }) => logOdds[pair] !== null).length;
  return {
    standardDeviations: reduceStatistics(samples, (values) =>
      2 * values.length >= samples.length ? computeStandardDeviation(values) : null,
    ),
    validReplicates: Object.fromEntries(
      Object.keys(samples[0].logOdds).map((pair) => [pair, countValid(pair)]),
    ),
  };
}

/** Returns the probability of amino acid `y` at the end of a time interval, given amino acid `x` at its start. */
type ComposedProbability = (x: number, y: number) => number;

/**
 * Returns substitution probabilities composed at each intermediate time τ in `options`, over codons and over
 * amino acids (eqs. 7–9). Under a Markov process they do not depend on τ.
 */
export function chapmanKolmogorov(options: ChapmanKolmogorovOptions = {}): AmpRecord<ChapmanKolmogorovRow> {
  const { from = ["C"], to = ["M", "R"], time = 5 } = options;
  checkRange("The time", time, TIME_RANGE);
  const [starts, ends] = [from, to].map((symbols) => [
    ...new Set(checkList("amino acids", symbols).map(parseAminoAcid)),
  ]);
  const taus = options.tau ?? Array.from({ length: 11 }, (_, i) => Math.min(time, (time * i) / 10));
  for (const tau of checkList("values of tau", taus)) checkRange("tau", tau, [0, time]);
  const process = buildProcess(options);
  const byCodon = taus.map((tau) => buildCodonComposition(process, [tau, time - tau]));
  const byAminoAcid = taus.map((tau) => buildAminoAcidComposition(process, [tau, time - tau]));
  const rows = starts.flatMap((x) =>
    ends.flatMap((y) =>
      taus.map((tau, i) => {
        const [codon, aggregated] = [byCodon[i](x, y), byAminoAcid[i](x, y)];
        const error = codon > ROUNDING_TOLERANCE ? aggregated / codon - 1 : null;
        return { from: AMINO_ACIDS[x], to: AMINO_ACIDS[y], tau, codon, aggregated, error, time };
      }),
    ),
  );
  return { processes: [process.record], rows };
}

/** Composes codon transition probabilities over two successive `durations` (eq. 9). The state includes the site rate. */
function buildCodonComposition(process: ObservedProcess, durations: number[]): ComposedProbability {
  const { frequencies, aminoAcidOf } = process;
  const stateCount = frequencies.length;
  const table = new Float64Array(400);
  for (const rate of process.record.rates) {
    const [before, after] = durations.map((time) => computeTransitionMatrix(process, rate * time));
    for (let middle = 0; middle < stateCount; middle++) {
      const [inflow, outflow] = [new Float64Array(20), new Float64Array(20)];
      for (let i = 0; i < stateCount; i++) {
        inflow[aminoAcidOf[i]] += frequencies[i] * before[i * stateCount + middle];
        outflow[aminoAcidOf[i]] += after[middle * stateCount + i];
      }
      for (let x = 0; x < 20; x++) for (let y = 0; y < 20; y++) table[20 * x + y] += inflow[x] * outflow[y];
    }
  }
  const totals = computeRowTotals(table);
  return (x, y) => table[20 * x + y] / totals[x];
}

/** Composes the amino acid transition probabilities of eq. 7 over two successive `durations` (eq. 8). */
function buildAminoAcidComposition(process: ObservedProcess, durations: number[]): ComposedProbability {
  const [before, after] = durations.map((time) => computePairFrequencies(process, time));
  const totals = computeRowTotals(before);
  return (x, y) =>
    sum(totals.map((total, z) => (before[20 * x + z] * after[20 * z + y]) / total)) / totals[x];
}
