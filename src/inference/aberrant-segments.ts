/**
 * Detects aberrant segments: runs of sites in one sequence that are misaligned or not homologous, as after an
 * alignment error, a frameshift or a wrong exon. It needs no tree and no model fit, and is linear in taxa × sites.
 */

import { AMINO_ACIDS } from "../data/amino-acids.ts";
import { encodeCharacters } from "../data/characters.ts";
import { translateAlignment } from "../data/coding-dna.ts";
import { type Dataset, getSiteColumns, maskCells } from "../data/dataset.ts";
import { getPairIndex } from "../data/empirical-matrix.ts";
import { getGeneticCode } from "../data/genetic-code.ts";
import { EMPIRICAL_MATRICES } from "../data/matrices.generated.ts";
import { normaliseBySum } from "../numeric/vectors.ts";
import type { AberrantSegment } from "../records/dataset.ts";
import type { ExecutionContext } from "./fitting/context.ts";

/** Indices into `AMINO_ACIDS`; a value of STATE_COUNT or more is a gap or an ambiguous residue. */
type Row = ArrayLike<number>;

/**
 * Returns the log likelihood ratio, against the alignment, that a sequence's residue at `site` belongs to
 * column `site + shift` or, without `shift`, is drawn from the overall frequencies. Missing data score 0.
 */
type SiteScorer = (site: number, shift?: number) => number;

const STATE_COUNT = AMINO_ACIDS.length;
const COMPONENT_COUNT = 3;
/** Columns are stratified by the number of distinct residues in the other sequences: 1, 2, 3, or more. */
const STRATUM_COUNT = 4;
/** The minimum number of other residues in a column. With only one, a mismatch cannot be attributed to a sequence. */
const MIN_OTHER_SEQUENCES = 2;
const EM_ITERATIONS = 4;
const PSEUDOCOUNT = 0.5;

/** Returns LG's substitution probabilities, indexed by [from][to], with a zero diagonal and rows that sum to 1. */
function getSubstitutionProbabilities(): Float64Array[] {
  const { exchangeabilities, frequencies } = EMPIRICAL_MATRICES.LG;
  return frequencies.map((_, from) =>
    normaliseBySum(
      Float64Array.from(frequencies, (frequency, to) =>
        to === from ? 0 : frequency * exchangeabilities[getPairIndex(from, to)],
      ),
    ),
  );
}

/**
 * Predicts each residue of a sequence from the other sequences in its column, as a mixture of three components:
 *
 *     P(x) = w₀ f(x) + w₁ Σₐ f(a) M(a → x) + w₂ π(x)
 *
 * f is the column's frequencies without that sequence, M is LG's distribution of substitutions, and π is the
 * alignment's frequencies. The mixture weights w are estimated by EM for each sequence and each stratum of column
 * diversity, so that neither a long branch nor a variable region is poorly predicted.
 */
class ResiduePredictor {
  readonly #substitutions = getSubstitutionProbabilities();
  /** The residue counts of each column, indexed by site × STATE_COUNT + residue. */
  readonly #counts: Uint32Array;
  /** Σₐ count(a) × `#substitutions`[a][residue] for each column, indexed as `#counts` is. */
  readonly #substitutedCounts: Float64Array;
  /** The number of unambiguous residues at each site. */
  readonly #totals: Uint32Array;
  readonly #distinctCounts: Uint8Array;
  readonly #frequencies: Float64Array;

  constructor(rows: readonly Row[]) {
    const siteCount = rows[0].length;
    this.#counts = new Uint32Array(siteCount * STATE_COUNT);
    this.#substitutedCounts = new Float64Array(siteCount * STATE_COUNT);
    this.#totals = new Uint32Array(siteCount);
    this.#distinctCounts = new Uint8Array(siteCount);
    for (const row of rows)
      for (let site = 0; site < siteCount; site++)
        if (row[site] < STATE_COUNT) this.#counts[site * STATE_COUNT + row[site]]++;
    const residueCounts = new Float64Array(STATE_COUNT).fill(PSEUDOCOUNT);
    for (let site = 0; site < siteCount; site++) {
      for (let from = 0; from < STATE_COUNT; from++) {
        const count = this.#counts[site * STATE_COUNT + from];
        if (count === 0) continue;
        this.#totals[site] += count;
        this.#distinctCounts[site]++;
        residueCounts[from] += count;
        for (let to = 0; to < STATE_COUNT; to++)
          this.#substitutedCounts[site * STATE_COUNT + to] += count * this.#substitutions[from][to];
      }
    }
    this.#frequencies = normaliseBySum(residueCounts);
  }

  /** Estimates the mixture weights of `row`, and returns the scorer of its sites. */
  createScorer(row: Row): SiteScorer {
    // Each component's probability of the observed residue, indexed by site × COMPONENT_COUNT + component.
    const components = new Float64Array(row.length * COMPONENT_COUNT);
    const offsets = new Int8Array(row.length);
    for (let site = 0; site < row.length; site++)
      offsets[site] = this.#fillComponents(components, site, row, site, row[site]);
    const mixtureWeights = estimateMixtureWeights(components, offsets);
    const shifted = new Float64Array(COMPONENT_COUNT);
    return (site, shift) => {
      if (!(offsets[site] >= 0)) return 0;
      const offset =
        shift === undefined ? -1 : this.#fillComponents(shifted, 0, row, site + shift, row[site]);
      const alternative =
        offset < 0 ? this.#frequencies[row[site]] : mixComponents(shifted, 0, mixtureWeights, offset);
      return Math.log(alternative / mixComponents(components, site, mixtureWeights, offsets[site]));
    };
  }

  /**
   * Writes each component's probability of `residue` at `site` to record `index` of `output`, with `row` excluded from
   * the column. Returns the offset of the column's stratum in the mixture weights, or −1 if there is no prediction.
   */
  #fillComponents(output: Float64Array, index: number, row: Row, site: number, residue: number): number {
    if (residue >= STATE_COUNT || site < 0 || site >= row.length) return -1;
    const excluded = row[site];
    const isCounted = excluded < STATE_COUNT;
    const otherCount = this.#totals[site] - Number(isCounted);
    if (otherCount < MIN_OTHER_SEQUENCES) return -1;
    const cell = site * STATE_COUNT + residue;
    const start = index * COMPONENT_COUNT;
    output[start] = (this.#counts[cell] - Number(excluded === residue)) / otherCount;
    output[start + 1] =
      (this.#substitutedCounts[cell] - (isCounted ? this.#substitutions[excluded][residue] : 0)) / otherCount;
    output[start + 2] = this.#frequencies[residue];
    const isSingleton = isCounted && this.#counts[site * STATE_COUNT + excluded] === 1;
    return (Math.min(this.#distinctCounts[site] - Number(isSingleton), STRATUM_COUNT) - 1) * COMPONENT_COUNT;
  }
}

/** Returns EM mixture weights, indexed by stratum × COMPONENT_COUNT + component. `offsets` gives each site's stratum. */
function estimateMixtureWeights(components: Float64Array, offsets: Int8Array): Float64Array {
  const mixtureWeights = new Float64Array(STRATUM_COUNT * COMPONENT_COUNT).fill(1 / COMPONENT_COUNT);
  for (let iteration = 0; iteration < EM_ITERATIONS; iteration++) {
    const posteriorSums = new Float64Array(mixtureWeights.length).fill(PSEUDOCOUNT);
    for (let site = 0; site < offsets.length; site++) {
      const offset = offsets[site];
      if (offset < 0) continue;
      const scale = 1 / mixComponents(components, site, mixtureWeights, offset);
      for (let k = 0; k < COMPONENT_COUNT; k++)
        posteriorSums[offset + k] +=
          mixtureWeights[offset + k] * components[site * COMPONENT_COUNT + k] * scale;
    }
    for (let offset = 0; offset < mixtureWeights.length; offset += COMPONENT_COUNT)
      mixtureWeights.set(normaliseBySum(posteriorSums.subarray(offset, offset + COMPONENT_COUNT)), offset);
  }
  return mixtureWeights;
}

/** Returns the mixture probability of record `index` of `components`, under the `mixtureWeights` at `offset`. */
function mixComponents(
  components: Float64Array,
  index: number,
  mixtureWeights: Float64Array,
  offset: number,
): number {
  let probability = 0;
  for (let k = 0; k < COMPONENT_COUNT; k++)
    probability += mixtureWeights[offset + k] * components[index * COMPONENT_COUNT + k];
  return probability;
}

/** A range of 0-based site indices, with both ends inclusive. */
interface SiteInterval {
  first: number;
  last: number;
}

/** A segment's log likelihood ratio must exceed ln(taxa × sites) by this margin. */
const SCORE_MARGIN = 5;
/** The minimum segment length, in sites. A shorter run of unusual residues may consist of real substitutions. */
const MIN_SEGMENT_LENGTH = 6;
/** An interval whose log likelihood ratio exceeds this is also tested for a shift, with FLANK_LENGTH sites on each side. */
const CANDIDATE_THRESHOLD = 3;
const FLANK_LENGTH = 15;
/** The misalignment offsets that are tested, in columns. */
const SHIFTS = [-3, -2, -1, 1, 2, 3];

export interface MaskedDataset {
  /** The dataset with the aberrant segments replaced by unknown residues, or the original object if there is none. */
  dataset: Dataset;
  /** The masked segments, ordered by sequence and column as in `DatasetRecord`. Undefined if there is none. */
  aberrantSegments?: AberrantSegment[];
}

/**
 * Returns the aberrant segments of `dataset`, and the dataset with those segments masked. With the `context` of a task
 * on `dataset`, later tasks get the same masked object, by which `restoreFitter` recognises its cached fitter.
 */
export function maskAberrantSegments(dataset: Dataset, context?: ExecutionContext): MaskedDataset {
  const cached = context?.datasetCache?.getOrInsertComputed("masked", () => maskAberrantSegments(dataset));
  if (cached) return cached as MaskedDataset;
  const intervals = findAberrantIntervals(dataset);
  if (intervals.every(({ length }) => length === 0)) return { dataset };
  const { names } = dataset.alignment;
  const columns = getSiteColumns(dataset);
  const columnsPerSite = dataset.kind === "codon" || dataset.isTranslated ? 3 : 1;
  const aberrantSegments = intervals.flatMap((rowIntervals, row) =>
    rowIntervals.map(({ first, last }) => ({
      sequence: names[row],
      firstColumn: (columns[first] - 1) * columnsPerSite + 1,
      lastColumn: columns[last] * columnsPerSite,
    })),
  );
  const masked = maskCells(dataset, (row) =>
    intervals[row].flatMap(({ first, last }) =>
      Array.from({ length: last - first + 1 }, (_, i) => first + i),
    ),
  );
  return { dataset: masked, aberrantSegments };
}

/** Returns the aberrant site intervals of each sequence of a dataset, disjoint and in ascending order. */
function findAberrantIntervals({ kind, alignment, code }: Dataset): SiteInterval[][] {
  const table = getGeneticCode(code);
  const protein = kind === "codon" ? translateAlignment(alignment, table) : alignment;
  const { rows } = encodeCharacters({ kind: "protein", alignment: protein }, table);
  const predictor = new ResiduePredictor(rows);
  const threshold = Math.log(rows.length * rows[0].length) + SCORE_MARGIN;
  const range = { first: 0, last: rows[0].length - 1 };
  return rows.map((row) => {
    const scoreSite = predictor.createScorer(row);
    const candidates = findHighScoringIntervals(scoreSite, range, CANDIDATE_THRESHOLD).map(
      ({ first, last }) => ({
        first: Math.max(range.first, first - FLANK_LENGTH),
        last: Math.min(range.last, last + FLANK_LENGTH),
      }),
    );
    return mergeIntervals(
      mergeIntervals(candidates).flatMap((candidate) =>
        [undefined, ...SHIFTS].flatMap((shift) =>
          findHighScoringIntervals(scoreSite, candidate, threshold, shift),
        ),
      ),
    ).filter(({ first, last }) => last - first + 1 >= MIN_SEGMENT_LENGTH);
  });
}

/**
 * Returns the maximal intervals within `range` whose total score under `shift` exceeds `threshold`, by Kadane's
 * algorithm. An interval ends at its maximum once the running total falls to zero, or `threshold` below that maximum.
 */
function findHighScoringIntervals(
  scoreSite: SiteScorer,
  range: SiteInterval,
  threshold: number,
  shift?: number,
): SiteInterval[] {
  const intervals: SiteInterval[] = [];
  let [first, last, total, maximum] = [range.first, 0, 0, 0];
  for (let site = range.first; site <= range.last + 1; site++) {
    total += site <= range.last ? scoreSite(site, shift) : -Infinity;
    if (total > maximum) {
      maximum = total;
      last = site;
    } else if (total <= Math.max(0, maximum - threshold)) {
      if (maximum > threshold) intervals.push({ first, last });
      first = site + 1;
      total = maximum = 0;
    }
  }
  return intervals;
}

/** Returns the union of `intervals`, as disjoint intervals in ascending order. */
function mergeIntervals(intervals: readonly SiteInterval[]): SiteInterval[] {
  const merged: SiteInterval[] = [];
  for (const { first, last } of intervals.toSorted((a, b) => a.first - b.first)) {
    const previous = merged.at(-1);
    if (previous && first <= previous.last + 1) previous.last = Math.max(previous.last, last);
    else merged.push({ first, last });
  }
  return merged;
}
