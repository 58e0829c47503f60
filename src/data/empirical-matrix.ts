import { AMINO_ACIDS, type Property } from "./amino-acids.ts";

/** A published or user-supplied amino acid substitution matrix. */
export interface EmpiricalMatrix {
  /** The 190 exchangeabilities below the diagonal, row by row, as in a PAML file. @minItems 190 @maxItems 190 */
  exchangeabilities: readonly number[];
  /** 20 frequencies that sum to 1. @minItems 20 @maxItems 20 */
  frequencies: readonly number[];
}

export const MAX_PROFILE_COUNT = 1024;

/** The amino acid frequency profiles of a site-heterogeneous mixture. */
export interface ProfileSet {
  /** Each has 20 numbers in the order ARNDCQEGHILKMFPSTWYV, on any scale. @minItems 1 */
  profiles: readonly Property[];
  /** The mixture weight of each profile, on any scale. If absent, the mixture weights are estimated. */
  shares?: readonly number[];
}

/** A mixture of substitution matrices. Each is scaled to `rate` substitutions per unit of branch length. */
export interface MatrixMixture {
  /** The mixture classes. `share` is a class's mixture weight. */
  classes: { matrix: EmpiricalMatrix; share: number; rate: number }[];
  /** If present, each class is subdivided among the profiles, whose frequencies replace those of its matrix. */
  profiles?: Required<ProfileSet>;
}

/** The 18 candidate matrices of Braun (2018). */
export const BRAUN_MATRICES: readonly string[] =
  "Blosum62 cpREV Dayhoff DCMut FLU HIVb HIVw JTT JTTDCMut LG mtART mtMAM mtREV mtZOA PMB rtREV VT WAG".split(
    " ",
  );

/** Returns the index among the 190 exchangeabilities of the distinct amino acids `i` and `j`. */
export function getPairIndex(i: number, j: number): number {
  return i > j ? (i * (i - 1)) / 2 + j : (j * (j - 1)) / 2 + i;
}

/** The indices of the two amino acids of each pair, the larger first, indexed by `getPairIndex`. */
export const AMINO_ACID_PAIRS: readonly (readonly [number, number])[] = Array.from(AMINO_ACIDS).flatMap(
  (_, i) => Array.from({ length: i }, (_, j) => [i, j] as const),
);

export const PAIR_COUNT = AMINO_ACID_PAIRS.length;

/** Returns the one-letter codes of the pair at `pairIndex` in alphabetical order, such as `IV`. */
export function getPairName(pairIndex: number): string {
  const residues = AMINO_ACID_PAIRS[pairIndex].map((i) => AMINO_ACIDS[i]);
  return residues.sort().join("");
}
