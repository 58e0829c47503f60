/** Values published in Braun (2018), by aminofit's name for each dataset. A dash is a weight that the best model omits. */

/** Table 2, for single-weight eq3 models: the site count, the weights V, P, C, A and G, and G/T fitted together. */
export const TABLE_2: Readonly<Record<string, string>> = {
  Flc2p: "494 4.86 4.87 3.33 2.73 3.25 3.05/0.65",
  Ptc1p: "217 4.43 5.72 2.50 2.85 3.61 3.53/0.27",
  Rfc2p: "296 4.69 4.79 3.22 3.71 3.07 2.90/0.54",
  Ung1p: "185 3.71 4.39 1.99 3.22 2.08 1.89/0.48",
  Tkl1p: "629 4.69 4.33 2.64 3.08 2.50 2.42/0.26",
  Mean: " 4.48 4.82 2.74 3.12 2.90 2.76/0.44",
};

/** Table 3, for the best eq3 models: weights VPCAGT, ΔlnL per site from F81, the best matrix, ΔlnL per site from it. */
export const TABLE_3: Readonly<Record<string, string>> = {
  Flc2p: "2.13 3.24 — 1.97 1.59 0.63 0.9621 LG -0.2062",
  Ptc1p: "1.91 4.08 — 1.47 2.48 — 0.8091 LG -0.1132",
  Rfc2p: "2.27 3.63 — 2.55 1.50 0.56 0.8790 LG -0.1692",
  Ung1p: "1.85 3.51 — 2.66 0.72 0.35 0.7615 rtREV -0.1217",
  Tkl1p: "2.65 2.91 — 1.71 1.08 0.24 0.6869 LG -0.2438",
  Mean: "2.16 3.48 0.00 2.07 1.47 0.35",
};

/** Table 4, for the best eq4 models: the weights VPCAGT, the base matrix, and ΔlnL per site from the base matrix. */
export const TABLE_4: Readonly<Record<string, string>> = {
  Flc2p: "— — — — 0.60 — LG 0.0098",
  Ptc1p: "— 1.03 — — 1.00 -0.44 LG 0.0550",
  Rfc2p: "1.34 — — — — — LG 0.0164",
  Ung1p: "— 1.06 -1.06 1.13 — — rtREV 0.0464",
  Tkl1p: "0.92 — — — — — LG 0.0086",
  Mean: "0.45 0.42 -0.21 0.23 0.32 -0.09",
};

/** Table 5, for the best eq3 model of each protein class: the site count and the weights VPCAGT. */
export const TABLE_5_EQ3: Readonly<Record<string, string>> = {
  chaperonins: "3970 2.68 3.87 -0.20 1.86 0.74 0.19",
  clathrin: "2138 2.11 3.62 -0.25 3.06 0.68 0.39",
  dna_polymerase: "1782 2.19 2.99 0.53 2.15 1.03 0.16",
  dna_replication_mcm: "2284 2.36 3.10 0.47 2.08 0.98 0.15",
  proteasome: "2474 2.43 3.18 0.21 2.44 0.76 0.18",
  ribosomal: "11586 2.23 2.92 0.29 2.28 0.62 0.10",
  rna_polymerase: "3274 2.26 2.97 0.29 1.96 0.86 0.27",
  translation_factors: "2045 2.13 3.21 0.32 2.36 0.80 0.21",
  Mean: " 2.30 3.23 0.21 2.27 0.81 0.21",
};

/** Table 5, for the best eq4 model of each protein class: the weights VPCAGT and the base matrix. */
export const TABLE_5_EQ4: Readonly<Record<string, string>> = {
  chaperonins: "1.10 0.88 -0.55 — -0.44 -0.18 LG",
  clathrin: "0.49 0.74 -0.65 1.11 -0.54 — LG",
  dna_polymerase: "0.68 — — 0.24 -0.24 -0.21 LG",
  dna_replication_mcm: "0.89 — — — -0.21 -0.21 LG",
  proteasome: "0.84 0.27 — 0.51 -0.47 -0.19 LG",
  ribosomal: "0.73 -0.23 — 0.45 -0.34 -0.55 LG",
  rna_polymerase: "0.54 — — 0.25 -0.31 -0.11 LG",
  translation_factors: "0.44 — — 0.42 -0.33 -0.20 LG",
  Mean: "0.71 0.21 -0.15 0.37 -0.38 -0.18",
};

/** Section 3.3: the total lnL of Ecdysozoa minus that of Coelomata, under each of `compare`'s default models. */
export const ECDYSOZOA_DELTA_LNL: Readonly<Record<string, number>> = {
  F81: 60.1499,
  "best empirical": 29.3364,
  "best eq3": 44.9233,
  "best eq4": 33.5569,
};

/** The protein classes that favoured Ecdysozoa under LG, eq3 and eq4. Under F81, clathrin also favoured it. */
export const CLASSES_FAVOURING_ECDYSOZOA = ["chaperonins", "proteasome", "ribosomal", "rna_polymerase"];
