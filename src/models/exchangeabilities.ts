/** The states, frequencies and exchangeabilities of a model: r_ij = K_ij exp(−Σ_k φ_k D^k_ij), for its terms k. */
import { AMINO_ACIDS, BRAUN_PROPERTIES, computePropertyDistances } from "../data/amino-acids.ts";
import { AMINO_ACID_PAIRS, type EmpiricalMatrix, getPairIndex } from "../data/empirical-matrix.ts";
import {
  compareCodons,
  type GeneticCode,
  getGeneticCode,
  getMutationalDistances,
  NUCLEOTIDE_ORDER,
} from "../data/genetic-code.ts";
import { EMPIRICAL_MATRICES } from "../data/matrices.generated.ts";
import { MIXTURE_MATRICES } from "../data/mixtures.generated.ts";
import { sum } from "../numeric/vectors.ts";
import type { ParameterBlock } from "./parameters.ts";
import {
  getDataKind,
  hasCodonStates,
  hasHiddenStates,
  hasRateSpecificMatrices,
  type ModelDefinitions,
  type ModelSpec,
} from "./spec.ts";
import { getTerms, KAPPA, type LogLinearTerm, OMEGA } from "./terms.ts";
import { SIMPLEX, toPositiveProportions } from "./transforms.ts";

export interface StateSpace {
  /** The observed states: amino acids or codons. */
  alphabet: readonly string[];
  /** Each state's index in `alphabet`. An observed state's frequency is divided equally among its states. */
  observedStateOf: readonly number[];
  /** The number of model states for each observed state. */
  stateMultiplicities: Float64Array;
  aminoAcidOf: readonly number[];
}

/** Parallel arrays over the unordered pairs of states whose exchangeability is not zero. */
export interface ExchangeabilityModel extends StateSpace {
  first: Int32Array;
  second: Int32Array;
  /** Each pair's baseline exchangeability K, which applies when every log-linear coefficient is zero. */
  baseline: Float64Array;
  /** 1 if the pair's two states have different observed states, and otherwise 0. */
  isVisible: Float64Array;
  terms: readonly LogLinearTerm[];
  /** Each pair's distance D^k under the log-linear term k, indexed by [term][pair]. */
  distances: Float64Array[];
}

/** The id of the parameter block of GTR20's free exchangeabilities, which multiply `ExchangeabilityModel.baseline`. */
export const EXCHANGEABILITIES = "exchangeabilities";

/** The matrices that were estimated under profile mixtures, and are candidates only for models with profiles. */
export const PROFILE_MIXTURE_MATRICES: readonly string[] = ["ELM", "EAL"];

type PairFunction = (i: number, j: number) => number;

/** Returns the built-in or user-defined matrix called `name`, if there is one. */
export function findEmpiricalMatrix(
  name: string,
  definitions: ModelDefinitions,
): EmpiricalMatrix | undefined {
  if (PROFILE_MIXTURE_MATRICES.includes(name)) return JSON.parse(MIXTURE_MATRICES[name]);
  const tables = [EMPIRICAL_MATRICES, definitions.customMatrices ?? {}];
  return tables.find((matrices) => Object.hasOwn(matrices, name))?.[name];
}

/** Returns the four matrices of the base model `name`, slowest first, if it has one for each rate category. */
export function getRateSpecificMatrices(name: string): EmpiricalMatrix[] | undefined {
  if (!hasRateSpecificMatrices({ base: name })) return undefined;
  return [1, 2, 3, 4].map((i) => JSON.parse(MIXTURE_MATRICES[name + i]));
}

/** Builds the exchangeabilities of `spec` on `matrix`. `stateCounts` are the data's counts of observed states. */
export function createExchangeabilityModel(
  spec: ModelSpec,
  definitions: ModelDefinitions,
  stateCounts?: Float64Array,
  matrix = findEmpiricalMatrix(spec.base, definitions),
): ExchangeabilityModel {
  const code = getGeneticCode(definitions.code);
  const states = createStateSpace(spec, code);
  const { observedStateOf, aminoAcidOf } = states;
  const getBaseline: PairFunction = hasCodonStates(spec)
    ? (i, j) => Number(compareCodons(code.codons[i], code.codons[j]).differenceCount === 1)
    : createAminoAcidBaseline(spec, matrix, stateCounts);
  const createStateDistance = ({ id }: LogLinearTerm): PairFunction => {
    if (id === KAPPA.id) return (i, j) => 1 - compareCodons(code.codons[i], code.codons[j]).transversionCount;
    if (id === OMEGA.id) return (i, j) => Number(aminoAcidOf[i] !== aminoAcidOf[j]);
    const distances = getWeightDistances(id, definitions);
    return (i, j) => distances[aminoAcidOf[i] * 20 + aminoAcidOf[j]];
  };

  const [first, second]: number[][] = [[], []];
  for (let i = 0; i < observedStateOf.length; i++) {
    for (let j = 0; j < i; j++) {
      if (getBaseline(i, j) === 0) continue;
      first.push(i);
      second.push(j);
    }
  }
  const mapPairs = (getValue: PairFunction): Float64Array =>
    new Float64Array(first.map((i, pair) => getValue(i, second[pair])));
  const terms = getTerms(spec);
  return {
    ...states,
    first: new Int32Array(first),
    second: new Int32Array(second),
    baseline: mapPairs(getBaseline),
    isVisible: mapPairs((i, j) => Number(observedStateOf[i] !== observedStateOf[j])),
    terms,
    distances: terms.map(createStateDistance).map(mapPairs),
  };
}

function createStateSpace(spec: ModelSpec, code: GeneticCode): StateSpace {
  const alphabet = getDataKind(spec) === "codon" ? code.codons : Array.from(AMINO_ACIDS);
  const observedStateOf = hasHiddenStates(spec) ? code.aminoAcidOf : alphabet.map((_, i) => i);
  const stateMultiplicities = new Float64Array(alphabet.length);
  for (const observedState of observedStateOf) stateMultiplicities[observedState]++;
  const aminoAcidOf = hasCodonStates(spec) ? code.aminoAcidOf : observedStateOf;
  return { alphabet, observedStateOf, stateMultiplicities, aminoAcidOf };
}

/**
 * Under +F and +FO, an amino acid with zero `counts` gets zero exchangeabilities. Otherwise extreme weights could make
 * it a fast unobserved intermediate, which gives spurious local optima and an unbounded tree length. Intermediates are
 * kept under profiles, and for a `matrix` that forbids a direct substitution between two observed amino acids.
 */
function createAminoAcidBaseline(
  spec: ModelSpec,
  matrix?: EmpiricalMatrix,
  counts?: Float64Array,
): PairFunction {
  const getEntry: PairFunction = (i, j) => matrix?.exchangeabilities[getPairIndex(i, j)] ?? 1;
  if (!counts?.includes(0) || spec.profiles || !["FO", "F"].includes(spec.frequencies)) return getEntry;
  const isObserved = (i: number, j: number): boolean => counts[i] > 0 && counts[j] > 0;
  const observedPairs = AMINO_ACID_PAIRS.filter(([i, j]) => isObserved(i, j));
  if (observedPairs.length === 0 || observedPairs.some(([i, j]) => getEntry(i, j) === 0)) return getEntry;
  return (i, j) => (isObserved(i, j) ? getEntry(i, j) : 0);
}

/** Returns the 20 × 20 distances of `weightId`: a scaled property difference, ln(mutation count) for G, or 0/1 for T. */
export function getWeightDistances(weightId: string, { code, properties }: ModelDefinitions): Float64Array {
  const property = BRAUN_PROPERTIES[weightId] ?? properties?.[weightId];
  if (property) return computePropertyDistances(property);
  const { differenceCount, needsTransversion } = getMutationalDistances(getGeneticCode(code));
  return weightId === "G" ? differenceCount.map(Math.log) : needsTransversion;
}

/**
 * Returns the parameter block of equilibrium frequencies over `alphabet`. `stateCounts` are the counts in the data. With
 * site profiles, which replace them in the likelihood, the frequencies are equal.
 */
export function createFrequencyBlock(
  { base, frequencies: kind, siteProfiles }: ModelSpec,
  definitions: ModelDefinitions,
  { alphabet, stateMultiplicities }: StateSpace,
  stateCounts: Float64Array = new Float64Array(),
): ParameterBlock {
  const matrix = kind === "own" && !siteProfiles ? findEmpiricalMatrix(base, definitions) : undefined;
  let unnormalised = stateCounts;
  if (matrix) unnormalised = new Float64Array(matrix.frequencies);
  else if (kind === "FQ" || kind === "own" || sum(stateCounts) === 0) unnormalised = stateMultiplicities;
  else if (kind === "FO") unnormalised = stateCounts.map((count) => count + 0.1);
  else if (kind === "F3X4") unnormalised = computeF3x4Products(alphabet, stateCounts);
  return {
    id: "frequencies",
    labels: alphabet,
    parameterCount: { FO: alphabet.length - 1, F: alphabet.length - 1, F3X4: 9, FQ: 0, own: 0 }[kind],
    start: toPositiveProportions(unnormalised),
    transform: kind === "FO" ? SIMPLEX : undefined,
  };
}

/** For each of `codons`, multiplies the counts of its nucleotides at their three codon positions. */
function computeF3x4Products(codons: readonly string[], codonCounts: Float64Array): Float64Array {
  const cells = codons.map((codon) =>
    Array.from(codon, (nucleotide, position) => 4 * position + NUCLEOTIDE_ORDER.indexOf(nucleotide)),
  );
  const counts = new Float64Array(12);
  for (const [codon, codonCells] of cells.entries())
    for (const cell of codonCells) counts[cell] += codonCounts[codon];
  return Float64Array.from(cells, ([a, b, c]) => counts[a] * counts[b] * counts[c]);
}
