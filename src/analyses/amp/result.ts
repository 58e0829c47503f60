/** The results of Kosiol and Goldman's analyses. Pairs of amino acids have keys such as `WF`. */

import type { Count, FitRecord } from "../../records/fit.ts";
import type { CommonResult } from "../../records/result.ts";

/** A substitution process with every parameter fixed. */
export interface ProcessRecord {
  /** Such as `codon, eq10 rates`; unique within a result. */
  name: string;
  /** The model of one rate category, such as `M0{kappa=2.5,omega=0.2}+FQ`. */
  model: string;
  states: "codon" | "amino acid";
  /** Present for a codon process, as is `omega`. */
  kappa?: number;
  omega?: number;
  /** The rates of equally probable categories, with mean 1. */
  rates: number[];
  timeUnit: FitRecord["lengthUnit"];
}

/** The right-hand side of eq. 8: the probability of `from` → `to`, composed at time `tau`. */
export interface ChapmanKolmogorovRow {
  from: string;
  to: string;
  tau: number;
  /** The probability with the codon known at `tau` (eq. 9). */
  codon: number;
  /** The probability with only the amino acid known at `tau` (eq. 7). */
  aggregated: number;
  /** aggregated / codon − 1; null where the probability is below rounding error. */
  error: number | null;
  /** t₁, the total time. */
  time: number;
}

/** The statistics of a count matrix of aligned residue pairs. */
export interface PairStatistics {
  /** 100 × the maximum-likelihood distance under Dayhoff's model. */
  pam: number | null;
  /** Eq. 6: the proportion of amino acid differences that one nucleotide substitution can explain. */
  singleChangeShare: number | null;
  /** Eqs. 4–5: log-odds scores extrapolated to 250 PAM. */
  logOdds: Record<string, number | null>;
}

export interface StatisticsWithReasons extends PairStatistics {
  /** The reason for each null statistic, by its key or pair. */
  noValueBecause: Record<string, string>;
}

/** The variation of the statistics among samples of `sites` independent sites. */
export interface SamplingNoise {
  sites: Count;
  replicates: Count;
  /** Null unless at least half of the replicates gave a value. */
  standardDeviations: PairStatistics;
  /** By pair: the number of replicates that gave a log-odds score. */
  validReplicates: Record<string, Count>;
}

export interface CurveRow extends StatisticsWithReasons {
  /** In the process's `timeUnit`. */
  time: number;
  /** 100 × the expected number of amino acid substitutions per site. */
  truePam: number;
  /** pam / truePam − 1. */
  bias: number | null;
  noise?: SamplingNoise;
}

export interface Prediction extends CurveRow {
  process: string;
}

/** The pooled sequence pairs in one of Benner's distance bands. */
export interface BandRow extends StatisticsWithReasons {
  /** In PAM; the lower bound is inclusive. */
  band: [number, number];
  alignments: Count;
  sequencePairs: Count;
  /** Columns where both sequences have an unambiguous residue, summed over the sequence pairs. */
  sites: Count;
  /** By pair of amino acids: the number of columns where they are aligned. */
  exchanges: Record<string, Count>;
  /** From a jackknife over alignments. Absent where the band has too few. */
  standardErrors?: PairStatistics;
  /** The statistics of each process at the time when its `pam` equals the band's. */
  predicted: Prediction[];
}

/** The numbers of sequence pairs inside, below and above the distance bands. */
export interface SequencePairCounts {
  banded: Count;
  closer: Count;
  farther: Count;
  /** Pairs with no column where both have an unambiguous residue. */
  disjoint: Count;
}

export interface AmpRecord<Row> {
  processes: ProcessRecord[];
  rows: Row[];
}

export interface ObservedRecord extends AmpRecord<BandRow> {
  sequencePairs: SequencePairCounts;
}

export interface ChapmanKolmogorovResult
  extends CommonResult<"amp chapman-kolmogorov", never>,
    AmpRecord<ChapmanKolmogorovRow> {}

export interface CurvesResult extends CommonResult<"amp curves", never>, AmpRecord<CurveRow> {}

export interface ObservedResult extends CommonResult<"amp observed">, ObservedRecord {}
