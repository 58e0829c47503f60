/** A Markov process on codons or amino acids, and the amino acid pairs that it produces. */
import { AMINO_ACIDS } from "../../data/amino-acids.ts";
import { getGeneticCode } from "../../data/genetic-code.ts";
import { quoteText } from "../../data/text.ts";
import { formatOptionName, InputError } from "../../input-error.ts";
import { describeProcess, parseProcess } from "../../io/model/model-name.ts";
import { computeTransitionMatrix, type EigenSystem } from "../../models/mixture.ts";
import { buildModel, getInitialValues } from "../../models/model.ts";
import { ALPHA } from "../../models/rates/gamma.ts";
import { KAPPA, type LogLinearTerm, OMEGA } from "../../models/terms.ts";
import { computeGammaRates } from "../../numeric/distributions.ts";
import { sum } from "../../numeric/vectors.ts";
import { GAMMA_CATEGORY_RANGE, type ProcessOptions, type RateChoice } from "./options.ts";
import type { ProcessRecord } from "./result.ts";

/** The maximum length of each list option, such as the times, distances, pairs or gamma shapes. */
const MAX_LIST_LENGTH = 1000;
/** The twelve site rates of eq. 10 of Kosiol and Goldman (2011). */
const EQ10_RATES = [1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.15, 0.2, 0.3, 0.5, 2, 8.738889];
const RELATIVE_RATE_RANGE = [0, 1e6] as const;
/** The valid range of an evolutionary time, in substitutions per site or per codon. */
export const TIME_RANGE = [1e-4, 1e4] as const;
/** The threshold below which a probability or eigenvalue is indistinguishable from rounding error. */
export const ROUNDING_TOLERANCE = 1e-12;

export interface ObservedProcess extends EigenSystem {
  record: ProcessRecord;
  aminoAcidOf: readonly number[];
  /** Amino acid substitutions per site in one unit of time. */
  replacementRate: number;
}

/** Returns `value` if it is from `lower` to `upper`, and otherwise throws an InputError that names it by `label`. */
export function checkRange(label: string, value: number, [lower, upper]: readonly [number, number]): number {
  if (value >= lower && value <= upper) return value;
  throw new InputError("option", `${label} cannot be ${value}.`, `Give a number from ${lower} to ${upper}.`);
}

/** Returns `value` if it is an integer within `range`, and otherwise throws an InputError that names it by `label`. */
export function checkCount(label: string, value: number, range: readonly [number, number]): number {
  if (Number.isInteger(value)) return checkRange(label, value, range);
  throw new InputError("option", `${label} cannot be ${value}.`, "Give a whole number.");
}

/** Returns `items` if its length is 1 to MAX_LIST_LENGTH, and otherwise throws an InputError that includes `label`. */
export function checkList<Item>(label: string, items: readonly Item[]): readonly Item[] {
  if (items.length >= 1 && items.length <= MAX_LIST_LENGTH) return items;
  throw new InputError("option", `${items.length} ${label} were given.`, `Give 1 to ${MAX_LIST_LENGTH}.`);
}

/** Returns the index in AMINO_ACIDS of the one-letter code `symbol`, in either case. */
export function parseAminoAcid(symbol: string): number {
  const index = AMINO_ACIDS.split("").indexOf(symbol.toUpperCase());
  if (index >= 0) return index;
  const hint = `Give one letter of ${AMINO_ACIDS}.`;
  throw new InputError("option", `${quoteText(symbol)} is not an amino acid.`, hint);
}

/** Returns the rates of `choice`, as equiprobable categories with mean 1. */
function computeRateCategories(choice: RateChoice): { label: string; rates: number[] } {
  if (choice === "equal") return { label: "equal rates", rates: [1] };
  if (choice === "eq10") return { label: "eq10 rates", rates: [...EQ10_RATES] };
  if ("gamma" in choice) {
    const categoryCount = checkCount(
      "The number of categories",
      choice.categories ?? 4,
      GAMMA_CATEGORY_RANGE,
    );
    const shapes = checkList("gamma shapes", choice.gamma).map((alpha) =>
      checkRange("α", alpha, ALPHA.bounds),
    );
    const label = shapes.length === 1 ? `gamma ${shapes[0]}` : `${shapes.length} gammas`;
    return { label, rates: shapes.flatMap((alpha) => [...computeGammaRates(alpha, categoryCount)]) };
  }
  for (const rate of checkList("rates", choice)) checkRange("A rate", rate, RELATIVE_RATE_RANGE);
  const mean = sum(choice) / choice.length;
  if (mean > 0) return { label: "listed rates", rates: choice.map((rate) => rate / mean) };
  throw new InputError("option", "Every rate is zero.", "Give at least one that is positive.");
}

const checkTermValue = ({ id, bounds }: LogLinearTerm, value?: number): number | undefined =>
  value === undefined ? value : checkRange(id, value, bounds);

/** Validates `options`, and returns the process that they describe: by default the codon process with equal rates. */
export function buildProcess(options: ProcessOptions): ObservedProcess {
  const { process = "codon", kappa, omega, codonFrequencies } = options;
  const ratios = { kappa: checkTermValue(KAPPA, kappa), omega: checkTermValue(OMEGA, omega) };
  const spec = parseProcess(process, ratios, codonFrequencies !== undefined, options);
  const model = buildModel(spec, options, checkCodonFrequencies(options));
  const values = getInitialValues(model);
  const { label, rates } = computeRateCategories(options.rates ?? "equal");
  const { name, ...description } = describeProcess(spec);
  return {
    record: { name: `${name}, ${label}`, ...description, rates },
    ...model.buildMixture(values).mixture.eigenSystems[0],
    aminoAcidOf: model.exchanges.aminoAcidOf,
    replacementRate: model.getNonsynonymousRate(values),
  };
}

function checkCodonFrequencies({ codonFrequencies: values, code }: ProcessOptions): Float64Array | undefined {
  if (!values) return undefined;
  const codonCount = getGeneticCode(code).codons.length;
  const total = sum(values);
  if (values.length === codonCount && Math.min(...values) >= 0 && total > 0 && total < Infinity)
    return Float64Array.from(values);
  const problem = `${formatOptionName("codonFrequencies")} has ${values.length} values with a sum of ${total}.`;
  throw new InputError("option", problem, `Give ${codonCount} numbers, none negative and not all zero.`);
}

/**
 * Returns the 20 × 20 joint frequencies of the amino acids of two sequences `time` apart under `process`, averaged
 * over its rates (eq. 7 of Kosiol and Goldman 2011).
 */
export function computePairFrequencies(process: ObservedProcess, time: number): Float64Array {
  const { frequencies, aminoAcidOf, record } = process;
  const stateCount = frequencies.length;
  const table = new Float64Array(400);
  const p = computeTransitionMatrix(process, time, record.rates);
  for (let i = 0; i < stateCount; i++)
    for (let j = 0; j < stateCount; j++)
      table[aminoAcidOf[i] * 20 + aminoAcidOf[j]] += frequencies[i] * p[i * stateCount + j];
  return table;
}

/** Returns the row sums of a 20 × 20 `table` of residue pairs: the diagonal of N in Kosiol and Goldman (2011). */
export function computeRowTotals(table: Float64Array): Float64Array {
  return new Float64Array(20).map((_, x) => sum(table.subarray(20 * x, 20 * x + 20)));
}
