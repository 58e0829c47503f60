import { type Alignment, countCharacters, countOccurrences } from "./alignment.ts";
import { AMBIGUOUS_RESIDUES, AMINO_ACIDS, labelByAminoAcid } from "./amino-acids.ts";
import { translateAlignment } from "./coding-dna.ts";
import type { Dataset } from "./dataset.ts";
import {
  CODON_KEY_COUNT,
  createSenseCodonFinder,
  type GeneticCode,
  getCodonKey,
  NUCLEOTIDE_MASKS,
} from "./genetic-code.ts";

/** An alignment encoded as integers. Each cell is a symbol, and each symbol allows a set of observed states. */
export interface Characters {
  /** The encoded sequences, in the alignment's order, with one symbol per amino acid or codon. */
  readonly rows: readonly (Uint8Array | Uint16Array)[];
  /** The observed states that each symbol allows: indices into `AMINO_ACIDS`, or into the code's sense codons. */
  readonly symbols: readonly (readonly number[])[];
  /** The number of observed states. A symbol that allows every state is a gap or an unknown. */
  readonly alphabetSize: number;
}

type TypedAlignment = Pick<Dataset, "kind" | "alignment">;

/** Encodes `alignment`. The first `alphabetSize` symbols are the observed states; gaps and unknowns are one symbol. */
export function encodeCharacters({ kind, alignment }: TypedAlignment, code: GeneticCode): Characters {
  return kind === "codon" ? encodeCodons(alignment.sequences, code) : encodeProtein(alignment.sequences);
}

function encodeProtein(sequences: readonly string[]): Characters {
  const residueCodes = [...AMINO_ACIDS.split(""), ...Object.keys(AMBIGUOUS_RESIDUES)];
  const symbols = [...residueCodes.map((code) => AMBIGUOUS_RESIDUES[code] ?? code), AMINO_ACIDS].map(
    (residues) => Array.from(residues, (residue) => AMINO_ACIDS.indexOf(residue)),
  );
  const symbolOf = new Uint8Array(256).fill(residueCodes.length);
  residueCodes.forEach((code, symbol) => (symbolOf[code.charCodeAt(0)] = symbol));
  return { rows: sequences.map((sequence) => encodeRow(sequence, symbolOf)), symbols, alphabetSize: 20 };
}

/** Encodes DNA `sequences` by nucleotide. Each symbol is a bit mask from `NUCLEOTIDE_MASKS`. */
export function encodeNucleotides({ sequences }: Alignment): Characters {
  const symbols = Array.from({ length: 16 }, (_, mask) => [0, 1, 2, 3].filter((bit) => mask & (1 << bit)));
  return { rows: sequences.map((row) => encodeRow(row, NUCLEOTIDE_MASKS)), symbols, alphabetSize: 4 };
}

function encodeRow(sequence: string, symbolOf: Uint8Array): Uint8Array {
  const row = new Uint8Array(sequence.length);
  for (let site = 0; site < row.length; site++) row[site] = symbolOf[sequence.charCodeAt(site)];
  return row;
}

function encodeCodons(sequences: readonly string[], code: GeneticCode): Characters {
  const findSenseCodons = createSenseCodonFinder(code);
  const symbols = code.codons.map((_, codon) => [codon]);
  const symbolOfSet = new Map(symbols.map((codons, symbol) => [codons.join(), symbol]));
  const symbolOfKey = new Int16Array(CODON_KEY_COUNT).fill(-1);
  const getSymbol = (codons: number[]): number => {
    if (codons.length === 0) throw new Error(`The dataset has a stop codon under genetic code ${code.id}.`);
    return symbolOfSet.getOrInsertComputed(codons.join(), () => symbols.push(codons) - 1);
  };
  const rows = sequences.map((sequence) => {
    const row = new Uint16Array(sequence.length / 3);
    for (let site = 0; site < row.length; site++) {
      const key = getCodonKey(sequence, 3 * site);
      if (symbolOfKey[key] < 0) symbolOfKey[key] = getSymbol(findSenseCodons(key));
      row[site] = symbolOfKey[key];
    }
    return row;
  });
  return { rows, symbols, alphabetSize: code.codons.length };
}

/** Counts each observed state in `rows`. Gaps are ignored, and an ambiguous symbol is divided equally among its states. */
export function countObservedStates({ rows, symbols, alphabetSize }: Characters): Float64Array {
  const symbolCounts = new Uint32Array(symbols.length);
  for (const row of rows) for (let site = 0; site < row.length; site++) symbolCounts[row[site]]++;
  const counts = new Float64Array(alphabetSize);
  symbols.forEach((states, symbol) => {
    if (states.length === alphabetSize) return;
    for (const state of states) counts[state] += symbolCounts[symbol] / states.length;
  });
  return counts;
}

/** Counts the unambiguous amino acids in `alignment`, after translating coding DNA under `code`. */
export function countAminoAcids(
  { kind, alignment }: TypedAlignment,
  code: GeneticCode,
): Record<string, number> {
  const counts = countCharacters(
    (kind === "codon" ? translateAlignment(alignment, code) : alignment).sequences,
  );
  return labelByAminoAcid(Array.from(AMINO_ACIDS, (residue) => countOccurrences(counts, residue)));
}
