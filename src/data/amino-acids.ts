/** The one-letter amino acid codes in PAML's order, which is the order of every array of 20 values. */
export const AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV";

/** The ambiguity codes that denote either of two amino acids. */
export const AMBIGUOUS_RESIDUES: Readonly<Record<string, string>> = { B: "ND", Z: "QE", J: "IL" };

/** Returns the 20 `values` keyed by one-letter code. */
export function labelByAminoAcid(values: ArrayLike<number>): Record<string, number> {
  return Object.fromEntries(Array.from(AMINO_ACIDS, (residue, i) => [residue, values[i]]));
}

/** One number per amino acid, in the order ARNDCQEGHILKMFPSTWYV. @minItems 20 @maxItems 20 */
export type Property = readonly number[];

/** Whether `values` are 20 finite numbers that are not all equal. */
export const isProperty = (values: Property | undefined): boolean =>
  values?.length === 20 && values.every(Number.isFinite) && new Set(values).size > 1;

export interface NamedProperty {
  name: string;
  description?: string;
  values: Property;
}

// biome-ignore format: one property per line
export const BUILT_IN_PROPERTIES = {
  /** Side-chain volume. Grantham 1974, Science 185:862. */
  volume: [31, 124, 56, 54, 55, 85, 83, 3, 96, 111, 111, 119, 105, 132, 32.5, 32, 61, 170, 136, 84],
  /** Polarity. Grantham 1974. */
  polarity: [8.1, 10.5, 11.6, 13, 5.5, 10.5, 12.3, 9, 10.4, 5.2, 4.9, 11.3, 5.7, 5.2, 8, 9.2, 8.6, 5.4, 6.2, 5.9],
  /** Atomic weight ratio of non-carbon elements to carbon in the side chain. Grantham 1974. */
  composition: [0, 0.65, 1.33, 1.38, 2.75, 0.89, 0.92, 0.74, 0.58, 0, 0, 0.33, 0, 0, 0.39, 1.42, 0.71, 0.13, 0.2, 0],
  /** Aromaticity: principal component III of Sneath 1966, J Theor Biol 12:157. */
  aromaticity: [-0.11, 0.079, -0.136, -0.285, -0.184, -0.067, -0.246, -0.073, 0.32, 0.001, -0.008, 0.049, -0.041, 0.438, -0.016, -0.153, -0.208, 0.493, 0.381, -0.155],
  /** Hydropathy index. Kyte and Doolittle 1982, J Mol Biol 157:105. */
  hydropathy: [1.8, -4.5, -3.5, -3.5, 2.5, -3.5, -3.5, -0.4, -3.2, 4.5, 3.8, -3.9, 1.9, 2.8, -1.6, -0.8, -0.7, -0.9, -1.3, 4.2],
  /** Net charge. Klein, Kanehisa and DeLisi 1984, Biochim Biophys Acta 787:221. */
  charge: [0, 1, 0, -1, 0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0],
  /** Isoelectric point. Zimmerman, Eliezer and Simha 1968, J Theor Biol 21:170. */
  "isoelectric-point": [6, 10.76, 5.41, 2.77, 5.05, 5.65, 3.22, 5.97, 7.59, 6.02, 5.98, 9.74, 5.74, 5.48, 6.3, 5.68, 5.66, 5.89, 5.66, 5.96],
  /** α-helix propensity. Chou and Fasman 1978, Adv Enzymol 47:45. */
  "helix-propensity": [1.42, 0.98, 0.67, 1.01, 0.7, 1.11, 1.51, 0.57, 1, 1.08, 1.21, 1.16, 1.45, 1.13, 0.57, 0.77, 0.83, 1.08, 0.69, 1.06],
  /** β-sheet propensity. Chou and Fasman 1978. */
  "sheet-propensity": [0.83, 0.93, 0.89, 0.54, 1.19, 1.1, 0.37, 0.75, 0.87, 1.6, 1.3, 0.74, 1.05, 1.38, 0.55, 0.75, 1.19, 1.37, 1.47, 1.7],
  /** The minimum side-chain width, which distinguishes β-branched residues. Fauchère et al. 1988, Int J Pept Protein Res 32:269. */
  width: [1.52, 1.52, 1.52, 1.52, 1.52, 1.52, 1.52, 1, 1.52, 1.9, 1.52, 1.52, 1.52, 1.52, 1.52, 1.52, 1.73, 1.52, 1.52, 1.9],
} as const satisfies Record<string, Property>;

/** The properties of Braun's four selective weights, by weight id. */
export const BRAUN_PROPERTIES: Readonly<Record<string, Property>> = {
  V: BUILT_IN_PROPERTIES.volume,
  P: BUILT_IN_PROPERTIES.polarity,
  C: BUILT_IN_PROPERTIES.composition,
  A: BUILT_IN_PROPERTIES.aromaticity,
};

/** Returns Δ_ij = |x_i − x_j| / range(x) for the `property` x, as a 20 × 20 row-major matrix. */
export function computePropertyDistances(property: Property): Float64Array {
  const range = Math.max(...property) - Math.min(...property);
  return new Float64Array(400).map(
    (_, cell) => Math.abs(property[Math.floor(cell / 20)] - property[cell % 20]) / range,
  );
}
