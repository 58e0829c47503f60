/** The procedure of Benner et al. (1994): bins sequence pairs into distance bands, and pools each over alignments. */
import { countAminoAcids, encodeCharacters } from "../../data/characters.ts";
import type { Dataset } from "../../data/dataset.ts";
import { getGeneticCode } from "../../data/genetic-code.ts";
import { compressPatterns } from "../../data/patterns.ts";
import { formatInteger } from "../../data/text.ts";
import { SequencePair } from "../../inference/distance-methods.ts";
import { formatOptionName, InputError } from "../../input-error.ts";
import { createRandom, DEFAULT_SEED } from "../../numeric/random.ts";
import { addScaled, computeStandardDeviation, subtractVectors, sum } from "../../numeric/vectors.ts";
import type { DatasetRecord } from "../../records/dataset.ts";
import { DEFAULT_MAX_PAIRS, MAX_PAIRS_RANGE, type ObservedOptions, type TallyOptions } from "./options.ts";
import { computeCurveRow } from "./predictions.ts";
import { buildProcess, checkCount } from "./process.ts";
import type { BandRow, ObservedRecord, PairStatistics, SequencePairCounts } from "./result.ts";
import {
  computeDerivativeTable,
  createStatisticsCalculator,
  findTimeAtPam,
  reduceStatistics,
  type StatisticsCalculator,
} from "./statistics.ts";

/** The boundaries of the ten distance bands of Benner et al. (1994), in PAM. */
export const BAND_EDGES: readonly number[] = [4.7, 6.4, 8.7, 11.8, 16, 22, 29, 40, 54, 74, 100];
/** A distance band's alignments are assigned round-robin to at most this many jackknife groups, to bound memory use. */
const MAX_JACKKNIFE_GROUP_COUNT = 20;
export const MIN_JACKKNIFE_ALIGNMENT_COUNT = 5;
const NO_PAIRS: Readonly<SequencePairCounts> = { banded: 0, closer: 0, farther: 0, disjoint: 0 };

/** The residue pair counts of one alignment, by distance band. A tally is JSON-serialisable. */
export interface PairTally {
  dataset: DatasetRecord;
  sequencePairs: SequencePairCounts;
  /** The non-empty distance bands. `counts` is 20 × 20, indexed by the residues of the first and second sequence. */
  bands: { band: number; sequencePairs: number; counts: number[] }[];
}

interface PooledBand {
  alignments: number;
  sequencePairs: number;
  /** The summed 20 × 20 residue pair counts of each jackknife group. */
  groups: Float64Array[];
}

let edgeDerivatives: Float64Array[] | undefined;

/** Counts the residue pairs of the protein `dataset` by distance band, over at most `options.maxPairs` sequence pairs. */
export function tallyPairs(dataset: Dataset, options: TallyOptions = {}): PairTally {
  const { maxPairs = DEFAULT_MAX_PAIRS, seed = DEFAULT_SEED } = options;
  checkCount(formatOptionName("maxPairs"), maxPairs, MAX_PAIRS_RANGE);
  if (dataset.kind !== "protein") {
    const hint = `Prepare coding DNA with ${formatOptionName("translate")}.`;
    throw new InputError("data", "Benner's procedure compares proteins.", hint);
  }
  const { names } = dataset.alignment;
  const patterns = compressPatterns(encodeCharacters(dataset, getGeneticCode()));
  // Sequences are sorted by name, so that their order in the file cannot change a sample.
  const order = [...names.keys()].sort((a, b) => (names[a] < names[b] ? -1 : 1));
  const pair = new SequencePair(patterns);
  edgeDerivatives ??= BAND_EDGES.map(computeDerivativeTable);
  const bands = BAND_EDGES.slice(1).map((_, band) => ({
    band,
    sequencePairs: 0,
    counts: new Float64Array(400),
  }));
  const pairCounts = { ...NO_PAIRS };
  for (const [i, j] of sampleSequencePairs(names.length, maxPairs, seed)) {
    const hasCommonSites = pair.countPairs(order[i], order[j]);
    const band = pair.findInterval(edgeDerivatives);
    if (!hasCommonSites) pairCounts.disjoint++;
    else if (band < 0) pairCounts.closer++;
    else if (band === bands.length) pairCounts.farther++;
    else {
      pairCounts.banded++;
      bands[band].sequencePairs++;
      addScaled(bands[band].counts, 1, pair.counts);
    }
  }
  const warning = `There are more than ${formatInteger(maxPairs)} pairs of sequences, so a random sample of that many was compared; see ${formatOptionName("maxPairs")}.`;
  return {
    dataset: {
      name: dataset.name,
      taxa: names.length,
      sites: patterns.patternOfSite.length,
      patterns: patterns.patternWeights.length,
      residueCounts: countAminoAcids(dataset, getGeneticCode()),
      notices: [...dataset.notices, ...(countPairs(names.length) > maxPairs ? [warning] : [])],
      fits: [],
    },
    sequencePairs: pairCounts,
    bands: bands.flatMap((band) => (band.sequencePairs > 0 ? { ...band, counts: [...band.counts] } : [])),
  };
}

const countPairs = (sequenceCount: number): number => (sequenceCount * (sequenceCount - 1)) / 2;

/** Yields the sequence index pairs [i, j] with j < i: all of them, or a stratified random sample of `maxCount`. */
function* sampleSequencePairs(sequenceCount: number, maxCount: number, seed: number): Generator<number[]> {
  const pairCount = countPairs(sequenceCount);
  const sampleSize = Math.min(pairCount, maxCount);
  const random = createRandom(seed);
  for (let stratum = 0, i = 1, start = 0; stratum < sampleSize; stratum++) {
    const end = Math.round(((stratum + 1) * pairCount) / sampleSize);
    const index = start + Math.floor(random() * (end - start));
    while (countPairs(i + 1) <= index) i++;
    yield [i, index - countPairs(i)];
    start = end;
  }
}

/** Validates `options` before any alignment is read, and returns a function that pools tallies and adds predictions. */
export function createTallyAnalyser(
  options: ObservedOptions,
): (tallies: Iterable<PairTally>) => ObservedRecord {
  const calculator = createStatisticsCalculator(options);
  const candidates = [
    buildProcess({ process: "Dayhoff" }),
    buildProcess({ ...options, rates: "equal" }),
    buildProcess({ ...options, rates: options.rates ?? "eq10" }),
  ];
  const processes = [...new Map(candidates.map((process) => [process.record.name, process])).values()];
  const buildRow = ({ groups, ...sizes }: PooledBand, band: number): BandRow => {
    const counts = groups.reduce((total, group) => addScaled(total, 1, group), new Float64Array(400));
    const observed = calculator.compute(counts);
    const exchanges = calculator.pairs.map(({ name, x, y }) => [
      name,
      counts[20 * x + y] + counts[20 * y + x],
    ]);
    const hasErrors = groups.length >= MIN_JACKKNIFE_ALIGNMENT_COUNT;
    const predicted = processes.flatMap((process) => {
      const time = observed.pam === null ? undefined : findTimeAtPam(process, observed.pam);
      if (time === undefined) return [];
      return { process: process.record.name, ...computeCurveRow(process, time, calculator) };
    });
    return {
      band: [BAND_EDGES[band], BAND_EDGES[band + 1]],
      ...sizes,
      sites: sum(counts),
      exchanges: Object.fromEntries(exchanges),
      ...observed,
      ...(hasErrors && { standardErrors: estimateJackknifeErrors(counts, groups, calculator) }),
      predicted,
    };
  };
  return (tallies) => {
    const [bands, sequencePairs] = poolTallies(tallies);
    return { processes: processes.map(({ record }) => record), sequencePairs, rows: bands.map(buildRow) };
  };
}

function poolTallies(tallies: Iterable<PairTally>): [PooledBand[], SequencePairCounts] {
  const bands = BAND_EDGES.slice(1).map((): PooledBand => ({ alignments: 0, sequencePairs: 0, groups: [] }));
  const pairCounts = { ...NO_PAIRS };
  for (const tally of tallies) {
    for (const key of Object.keys(pairCounts) as (keyof SequencePairCounts)[])
      pairCounts[key] += tally.sequencePairs[key];
    for (const { band, sequencePairs, counts } of tally.bands) {
      const { groups } = bands[band];
      const group = bands[band].alignments++ % MAX_JACKKNIFE_GROUP_COUNT;
      bands[band].sequencePairs += sequencePairs;
      groups[group] = addScaled(groups[group] ?? new Float64Array(400), 1, Float64Array.from(counts));
    }
  }
  return [bands, pairCounts];
}

/**
 * Returns jackknife standard errors that omit one of the `groups` of whole alignments at a time, since the
 * sequence pairs of one alignment are not independent.
 */
function estimateJackknifeErrors(
  counts: Float64Array,
  groups: Float64Array[],
  calculator: StatisticsCalculator,
): PairStatistics {
  const samples = groups.map((group) => calculator.compute(subtractVectors(counts, group)));
  const groupCount = groups.length;
  return reduceStatistics(samples, (values) =>
    values.length === groupCount
      ? (computeStandardDeviation(values) * (groupCount - 1)) / Math.sqrt(groupCount)
      : null,
  );
}
