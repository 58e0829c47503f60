/**
 * The statistics of Benner and of Mitchison and Durbin, from a symmetric 20 × 20 table T of aligned residue
 * pairs. Equation numbers are those of Kosiol and Goldman (2011). A PAM distance is 100 × the
 * maximum-likelihood distance under Dayhoff's model, with its own frequencies and equal rates.
 */
import { AMINO_ACIDS } from "../../data/amino-acids.ts";
import { getGeneticCode, getMutationalDistances } from "../../data/genetic-code.ts";
import { quoteText } from "../../data/text.ts";
import { InputError } from "../../input-error.ts";
import { computeTransitionMatrix } from "../../models/mixture.ts";
import { diagonaliseSymmetric } from "../../numeric/linear-algebra.ts";
import { findDecreasingRoot } from "../../numeric/root-finding.ts";
import { dot, sum } from "../../numeric/vectors.ts";
import type { CurvesOptions } from "./options.ts";
import {
  buildProcess,
  checkList,
  computePairFrequencies,
  computeRowTotals,
  type ObservedProcess,
  parseAminoAcid,
  ROUNDING_TOLERANCE,
  TIME_RANGE,
} from "./process.ts";
import type { PairStatistics, StatisticsWithReasons } from "./result.ts";

/** The range of estimable PAM distances. Outside it, rounding error exceeds the derivative of lnL. */
const PAM_RANGE: readonly [number, number] = [1e-4, 2000];

/** The central-difference step in ln(time), which gives a relative error of about 1e-8. */
const DIFFERENCE_STEP = 1e-4;

let dayhoff: ObservedProcess | undefined;

/**
 * Returns Dayhoff's 20 × 20 ∂ln(transition probability)/∂ln(time) at distance `pam`. Its dot product with
 * residue pair counts is their lnL derivative, which is positive iff their distance exceeds `pam`.
 */
export function computeDerivativeTable(pam: number): Float64Array {
  dayhoff ??= buildProcess({ process: "Dayhoff" });
  const above = computeTransitionMatrix(dayhoff, (pam / 100) * (1 + DIFFERENCE_STEP));
  const below = computeTransitionMatrix(dayhoff, (pam / 100) * (1 - DIFFERENCE_STEP));
  return above.map((p, cell) => (p - below[cell]) / (p + below[cell]) / DIFFERENCE_STEP);
}

/** Returns the PAM distance of a `table` of residue pairs, or the reason why it has none within PAM_RANGE. */
function estimatePamDistance(table: Float64Array): Statistic {
  if (sum(table) === 0) return NO_SITES_REASON;
  const pDistance = sum(table.filter((_, cell) => cell % 21 !== 0)) / sum(table);
  const computeDerivative = (pam: number): number => dot(table, computeDerivativeTable(pam));
  const pam = findDecreasingRoot(computeDerivative, -100 * Math.log1p(-pDistance), PAM_RANGE);
  if (pam === 0) return `The sequences are less than ${PAM_RANGE[0]} PAM apart.`;
  return pam < Infinity ? pam : `The sequences are saturated: more than ${PAM_RANGE[1]} PAM apart.`;
}

/** Returns the time at which `process` has the inferred distance `pam`, if that is within TIME_RANGE. */
export function findTimeAtPam(process: ObservedProcess, pam: number): number | undefined {
  const derivatives = computeDerivativeTable(pam);
  const computeResidual = (time: number): number => -dot(computePairFrequencies(process, time), derivatives);
  const time = findDecreasingRoot(computeResidual, pam / 100 / process.replacementRate, TIME_RANGE);
  return time > 0 && time < Infinity ? time : undefined;
}

interface AminoAcidPair {
  name: string;
  x: number;
  y: number;
}

export interface StatisticsCalculator {
  pairs: AminoAcidPair[];
  /** Symmetrises the 20 × 20 `counts` of residue pairs, and returns their statistics. */
  compute(counts: ArrayLike<number>): StatisticsWithReasons;
}

const DEFAULT_PAIRS = ["WF", "WY", "CW", "RW", "CM", "CV"];
const TARGET_PAM = 250;
const NO_SITES_REASON = "There are no sites.";

/** The value of a statistic, or a sentence that explains why it is undefined. */
type Statistic = number | string;

/** Validates `options.pairs`, such as `WF`, and returns a calculator of their statistics under `options.code`. */
export function createStatisticsCalculator(
  options: Pick<CurvesOptions, "pairs" | "code">,
): StatisticsCalculator {
  const { pairs: names = DEFAULT_PAIRS, code } = options;
  const pairs = [...new Set(checkList("pairs", names).map((name) => name.toUpperCase()))].map(parsePair);
  const { differenceCount } = getMutationalDistances(getGeneticCode(code));
  const computeStatistics = (counts: ArrayLike<number>): StatisticsWithReasons => {
    const table = symmetriseCounts(counts);
    const noValueBecause: Record<string, string> = {};
    const recordValue = (key: string, statistic: Statistic): number | null => {
      if (typeof statistic === "number") return statistic;
      noValueBecause[key] = statistic;
      return null;
    };
    const pam = estimatePamDistance(table);
    const proportion = computeSingleChangeProportion(table, differenceCount);
    const getScore = typeof pam === "number" ? createLogOddsScorer(table, pam) : () => pam;
    return {
      pam: recordValue("pam", pam),
      singleChangeShare: recordValue("singleChangeShare", proportion),
      logOdds: Object.fromEntries(pairs.map((pair) => [pair.name, recordValue(pair.name, getScore(pair))])),
      noValueBecause,
    };
  };
  return { pairs, compute: computeStatistics };
}

function parsePair(name: string): AminoAcidPair {
  if (name.length === 2 && name[0] !== name[1])
    return { name, x: parseAminoAcid(name[0]), y: parseAminoAcid(name[1]) };
  const hint = "Give two different one-letter codes, such as WF.";
  throw new InputError("option", `${quoteText(name)} is not a pair.`, hint);
}

/** Returns the single-base proportion (eq. 6). `table` is row-normalised, so all amino acids contribute equally. */
function computeSingleChangeProportion(table: Float64Array, differenceCount: Float64Array): Statistic {
  const totals = computeRowTotals(table);
  const p = table.map((count, cell) => count && count / totals[Math.floor(cell / 20)]);
  const differingTotal = sum(p.filter((_, cell) => differenceCount[cell] > 0));
  if (differingTotal > 0) return sum(p.filter((_, cell) => differenceCount[cell] === 1)) / differingTotal;
  return sum(totals) > 0 ? "No site differs." : NO_SITES_REASON;
}

/**
 * Returns a scorer of 10 log₁₀([P^(250/pam)]_xy / f_y) (eqs. 4–5), with P = N⁻¹T, T = `table`, row sums N and
 * frequencies f. It diagonalises the symmetric N^−½ T N^−½, with an identity row per absent residue.
 */
function createLogOddsScorer(table: Float64Array, pam: number): (pair: AminoAcidPair) => Statistic {
  const totals = computeRowTotals(table);
  const getScale = (x: number, y: number): number => Math.sqrt(totals[x] * totals[y]);
  const symmetric = table.map((count, cell) => {
    const [x, y] = [Math.floor(cell / 20), cell % 20];
    return getScale(x, y) > 0 ? count / getScale(x, y) : Number(x === y);
  });
  const { values, vectors } = diagonaliseSymmetric(symmetric, 20);
  if (Math.min(...values) < ROUNDING_TOLERANCE) {
    return () =>
      "The substitution matrix has a zero or negative eigenvalue, so it has no valid fractional power.";
  }
  const powers = values.map((value) => value ** (TARGET_PAM / pam));
  return ({ x, y }) => {
    if (getScale(x, y) === 0) return `${AMINO_ACIDS[totals[x] === 0 ? x : y]} never occurs.`;
    const entry = sum(powers.map((power, k) => vectors[20 * x + k] * power * vectors[20 * y + k]));
    return entry > ROUNDING_TOLERANCE
      ? 10 * Math.log10((entry * sum(totals)) / getScale(x, y))
      : "The probability extrapolated to 250 PAM is not positive, so it has no logarithm.";
  };
}

/** Applies `reduce` to the non-null values of each statistic over `samples`. */
export function reduceStatistics(
  samples: readonly PairStatistics[],
  reduce: (values: number[]) => number | null,
): PairStatistics {
  const reduceStatistic = (getValue: (sample: PairStatistics) => number | null): number | null =>
    reduce(samples.flatMap((sample) => getValue(sample) ?? []));
  const pairs = Object.keys(samples[0].logOdds);
  return {
    pam: reduceStatistic(({ pam }) => pam),
    singleChangeShare: reduceStatistic((sample) => sample.singleChangeShare),
    logOdds: Object.fromEntries(
      pairs.map((pair) => [pair, reduceStatistic((sample) => sample.logOdds[pair])]),
    ),
  };
}

/** Returns the mean of the 20 × 20 table `counts` and its transpose. */
function symmetriseCounts(counts: ArrayLike<number>): Float64Array {
  return new Float64Array(400).map(
    (_, cell) => (counts[cell] + counts[20 * (cell % 20) + Math.floor(cell / 20)]) / 2,
  );
}
