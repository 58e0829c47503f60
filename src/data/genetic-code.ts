import { formatOptionName, InputError } from "../input-error.ts";
import { AMINO_ACIDS } from "./amino-acids.ts";

/** NCBI's order of nucleotides: the pyrimidines, then the purines. */
export const NUCLEOTIDE_ORDER = "TCAG";

/** All 64 codons, the last position varying fastest. */
export const CODONS: readonly string[] = Array.from(
  { length: 64 },
  (_, i) => NUCLEOTIDE_ORDER[i >> 4] + NUCLEOTIDE_ORDER[(i >> 2) & 3] + NUCLEOTIDE_ORDER[i & 3],
);

export interface GeneticCode {
  /** The NCBI translation table number. */
  id: number;
  /** The sense codons, in the order of `CODONS`: the states of a codon model. */
  codons: readonly string[];
  /** For each sense codon, its amino acid's index in `AMINO_ACIDS`. */
  aminoAcidOf: readonly number[];
}

const STANDARD_CODE = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG";

/** The codons that differ from the standard code, keyed by NCBI table number. `*` is a stop. */
const REASSIGNED_CODONS: Readonly<Record<number, Readonly<Record<string, string>>>> = {
  1: {},
  2: { AGA: "*", AGG: "*", ATA: "M", TGA: "W" },
  3: { ATA: "M", CTT: "T", CTC: "T", CTA: "T", CTG: "T", TGA: "W" },
  4: { TGA: "W" },
  5: { AGA: "S", AGG: "S", ATA: "M", TGA: "W" },
  6: { TAA: "Q", TAG: "Q" },
  9: { AAA: "N", AGA: "S", AGG: "S", TGA: "W" },
  10: { TGA: "C" },
  11: {},
  12: { CTG: "S" },
  13: { AGA: "G", AGG: "G", ATA: "M", TGA: "W" },
  14: { AAA: "N", AGA: "S", AGG: "S", TAA: "Y", TGA: "W" },
  15: { TAG: "Q" },
  16: { TAG: "L" },
  21: { AAA: "N", AGA: "S", AGG: "S", ATA: "M", TGA: "W" },
  22: { TCA: "*", TAG: "L" },
  23: { TTA: "*" },
  24: { AGA: "S", AGG: "K", TGA: "W" },
  25: { TGA: "G" },
  26: { CTG: "A" },
  27: { TAA: "Q", TAG: "Q", TGA: "W" },
  28: { TAA: "Q", TAG: "Q", TGA: "W" },
  29: { TAA: "Y", TAG: "Y" },
  30: { TAA: "E", TAG: "E" },
  31: { TAA: "E", TAG: "E", TGA: "W" },
  32: { TAG: "W" },
  33: { AGA: "S", AGG: "K", TAA: "Y", TGA: "W" },
};

/** Returns the genetic code whose NCBI table number is `id`. */
export function getGeneticCode(id = 1): GeneticCode {
  const reassigned = REASSIGNED_CODONS[id];
  if (!reassigned) {
    const hint = `Give ${formatOptionName("code")} one of ${Object.keys(REASSIGNED_CODONS).join(", ")}.`;
    throw new InputError("option", `There is no NCBI genetic code ${id}.`, hint);
  }
  const translations = CODONS.map((codon, i) => AMINO_ACIDS.indexOf(reassigned[codon] ?? STANDARD_CODE[i]));
  const codons = CODONS.filter((_, i) => translations[i] >= 0);
  return { id, codons, aminoAcidOf: translations.filter((aminoAcid) => aminoAcid >= 0) };
}

/** Counts the positions at which the codons `a` and `b` differ, and those at which they differ by a transversion. */
export function compareCodons(a: string, b: string): { differenceCount: number; transversionCount: number } {
  const counts = { differenceCount: 0, transversionCount: 0 };
  for (let position = 0; position < 3; position++) {
    if (a[position] !== b[position]) counts.differenceCount++;
    if (isPurine(a[position]) !== isPurine(b[position])) counts.transversionCount++;
  }
  return counts;
}

const isPurine = (nucleotide: string): boolean => nucleotide === "A" || nucleotide === "G";

/** The shortest mutational paths between amino acids, as 20 × 20 row-major matrices. */
interface MutationalDistances {
  /** Braun's N: the minimum number of nucleotide differences between codons of the two amino acids. */
  differenceCount: Float64Array;
  /** Braun's Δᵀ: 1 if every pair of codons with the minimum `differenceCount` differs by a transversion, otherwise 0. */
  needsTransversion: Float64Array;
}

const distanceCache = new Map<number, MutationalDistances>();

/** Returns the mutational distances between amino acids under a genetic code, cached by its `id`. */
export function getMutationalDistances({ id, codons, aminoAcidOf }: GeneticCode): MutationalDistances {
  const cached = distanceCache.get(id);
  if (cached) return cached;
  const differenceCount = new Float64Array(400).fill(Infinity);
  const needsTransversion = new Float64Array(400);
  for (let i = 0; i < codons.length; i++) {
    for (let j = 0; j < codons.length; j++) {
      const cell = aminoAcidOf[i] * 20 + aminoAcidOf[j];
      const path = compareCodons(codons[i], codons[j]);
      if (path.differenceCount > differenceCount[cell]) continue;
      if (path.differenceCount < differenceCount[cell]) needsTransversion[cell] = 1;
      if (path.transversionCount === 0) needsTransversion[cell] = 0;
      differenceCount[cell] = path.differenceCount;
    }
  }
  distanceCache.set(id, { differenceCount, needsTransversion });
  return { differenceCount, needsTransversion };
}

// biome-ignore format: a table
const IUPAC_CODES: Readonly<Record<string, string>> = {
  T: "T", U: "T", C: "C", A: "A", G: "G", R: "AG", Y: "CT", S: "CG", W: "AT", K: "GT", M: "AC",
  B: "CGT", D: "AGT", H: "ACT", V: "ACG", N: "ACGT", X: "ACGT", "?": "ACGT", "-": "ACGT", "~": "ACGT",
};

export const CODON_KEY_COUNT = 4096;
/** The value of `getCodonKey` for the fully unknown codon NNN. */
export const UNKNOWN_CODON = CODON_KEY_COUNT - 1;

/** Bit masks of the nucleotides in `NUCLEOTIDE_ORDER` that a character allows, by character code; 0 if it is invalid. */
export const NUCLEOTIDE_MASKS = new Uint8Array(128);
for (const [character, nucleotides] of Object.entries(IUPAC_CODES)) {
  for (const nucleotide of nucleotides)
    NUCLEOTIDE_MASKS[character.charCodeAt(0)] |= 1 << NUCLEOTIDE_ORDER.indexOf(nucleotide);
}

/** Packs the `NUCLEOTIDE_MASKS` of the three characters at `offset` in `sequence` into a 12-bit key. */
export function getCodonKey(sequence: string, offset: number): number {
  const masks = NUCLEOTIDE_MASKS;
  const firstMask = masks[sequence.charCodeAt(offset)];
  return (
    (firstMask << 8) | (masks[sequence.charCodeAt(offset + 1)] << 4) | masks[sequence.charCodeAt(offset + 2)]
  );
}

/** Returns a function from a codon key to the sense codons that it allows, as indices into `code.codons`. */
export function createSenseCodonFinder(code: GeneticCode): (key: number) => number[] {
  const keys = code.codons.map((codon) => getCodonKey(codon, 0));
  const indices = [...keys.keys()];
  return (key) => indices.filter((i) => (keys[i] & key) === keys[i]);
}

/** Returns the IUPAC code that allows exactly the union of `nucleotides`, which may themselves be ambiguous. */
export function getAmbiguityCode(nucleotides: readonly string[]): string {
  const getMask = (code: string): number => (code in IUPAC_CODES ? NUCLEOTIDE_MASKS[code.charCodeAt(0)] : 15);
  const union = nucleotides.reduce((mask, code) => mask | getMask(code), 0);
  return Object.keys(IUPAC_CODES).find((code) => getMask(code) === union) ?? "N";
}
