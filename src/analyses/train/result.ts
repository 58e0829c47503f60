/** The result of `train`. */

import type { Property } from "../../data/amino-acids.ts";
import type { ModelSpec } from "../../models/spec.ts";
import type { Count } from "../../records/fit.ts";
import type { CommonResult } from "../../records/result.ts";

/** The matrix that all the training alignments share. */
export interface TrainedMatrix {
  model: string;
  spec: ModelSpec;
  /** Summed over the training alignments, each with its own branch lengths and rates. */
  lnL: number;
  /** The training alignments' lnL under LG. */
  lnLUnderLg: number;
  converged: boolean;
  /** Iterations over all the alignments. */
  rounds: Count;
  /** In PAML's order, scaled to one substitution per unit of length. @minItems 190 @maxItems 190 */
  exchangeabilities: number[];
  /** In PAML's order. With profiles, their mean. @minItems 20 @maxItems 20 */
  frequencies: number[];
  weights: Record<string, number>;
  /** With profiles: their frequencies and mixture weights. */
  profiles?: { profiles: Property[]; shares: number[] };
  /** Under `GTR20`: the pairs with under 0.02 expected substitutions. */
  unseenPairs?: string[];
  againstLg: {
    /** The correlation of log exchangeabilities, weighted by substitution counts. */
    correlation: number;
    /** Braun's six weights on LG that best approximate the matrix. */
    weights: Record<string, number>;
    /** The proportion of the difference from LG that `weights` explain; null with no difference. */
    explained: number | null;
  };
}

/** One matrix's score on the test alignments, each with refitted branch lengths and rates. */
export interface MatrixScore {
  /** `trained`, or a built-in matrix. */
  matrix: string;
  lnL: number;
  /** The trained matrix's lnL minus this one's. */
  behind: number;
  /** The standard error of `behind`, with alignments as the units; null with only one. */
  standardError: number | null;
  /** The number of alignments on which it has a higher lnL than the trained matrix. */
  wins: Count;
}

export interface TrainResult extends CommonResult<"train"> {
  trained: TrainedMatrix;
  /** The best first. Empty with no test alignments. */
  scores: MatrixScore[];
}
