/** The result of `diagnose`. Counts and lnL gains are totals over the alignments. */

import type { Count } from "../../records/fit.ts";
import type { CommonResult, DatasetEntry } from "../../records/result.ts";

/** The |z| that the largest of 190 residuals exceeds by chance with probability 0.05. */
export const SIGNIFICANT_RESIDUAL_Z = 3.6;
/** The number of random sign flips in the permutation test of a candidate property. */
export const SIGN_FLIP_COUNT = 1999;

export interface Residual {
  /** Two amino acids, such as `IV`. @minLength 2 @maxLength 2 */
  pair: string;
  /** The posterior mean number of substitutions. */
  observed: number;
  /** The number of substitutions that the model's rate predicts over the same time. */
  expected: number;
  z: number;
}

/** A candidate property that was added to the model and refitted. */
export interface CandidateRecord {
  name: string;
  description?: string;
  /** ΔlnL, with a separate weight for each alignment. */
  gain: number;
  /** The median weight over alignments. */
  weight: number;
  /** Adjusted for all screened candidates. */
  p: number;
  /** The better candidate of which this is a near-duplicate. */
  like?: string;
  /** Near-duplicates that were screened but not refitted. */
  similar: string[];
  /** The model with the candidate added as the weight `letter`. */
  model: string;
  letter: string;
  /** The property's 20 values; absent where `letter` is already defined. */
  values?: number[];
}

/** The chi-square test that every pair of amino acids has the model's rate. */
export interface ModelTest {
  statistic: number;
  df: number;
  p: number;
}

export interface Diagnosis {
  model: string;
  /** The independent units of the tests and of z. */
  units: { kind: "genes" | "runs of sites"; count: Count };
  /** The number of candidates, excluding any that the model has. */
  screened: Count;
  /** ΔlnL over the model without weights: of its `weights`, and of `free` exchangeabilities (GTR20). */
  gains: Record<"weights" | "free", { found: number; byChance: number }>;
  /** The ratio of the two `gains`, each net of chance. Null with no weights, or where GTR20 gains too little. */
  share: number | null;
  /** The standard error of `share`. */
  shareError: number | null;
}

export interface DiagnoseResult extends CommonResult<"diagnose", DatasetEntry, ModelTest> {
  diagnosis: Diagnosis;
  /** All 190, in alphabetical order. */
  residuals: Residual[];
  /** Those that were refitted, the best first. */
  candidates: CandidateRecord[];
}
