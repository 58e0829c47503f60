/** The result of `inspect`. */

import type { MemoryEstimate } from "../../inference/memory-estimate.ts";
import type { DatasetRecord } from "../../records/dataset.ts";
import type { Count } from "../../records/fit.ts";
import type { CommonResult, DatasetEntry } from "../../records/result.ts";

/** The match between an alignment's sequence names and one tree's tips. */
export interface TreeMatch {
  topology: string;
  /** The number of sequences that are tips of the tree. */
  matched: Count;
  /** Sequences that the tree lacks: a fit needs `--drop-extra`, or matching names. */
  extraSequences: string[];
  /** Tips that the alignment lacks: a fit prunes them. */
  extraTips: string[];
}

/** How an alignment was parsed. Counts are of alignment cells, after any translation. */
export interface Inspection {
  /** `FASTA`, `PHYLIP`, `NEXUS`, `Clustal`, `Stockholm`, `PIR`, `MEGA` or `MSF`. */
  format: string;
  /** The file's data type. For untranslated DNA, sites and cells are nucleotides. */
  dataType: "protein" | "DNA";
  gaps: Count;
  /** The count of each ambiguous character, such as `B`, `X` or `?`. */
  ambiguous: Record<string, Count>;
  /** Amino acids that never occur. */
  absentResidues: string[];
  /** Groups of names whose sequences are identical. */
  identicalSequences: string[][];
  matches: TreeMatch[];
  /** For each named model. Absent where the alignment cannot be fitted. */
  memory?: MemoryEstimate[];
}

/** A dataset with no fits. */
export interface InspectedDataset extends DatasetRecord {
  inspection: Inspection;
}

export interface InspectedTree {
  name: string;
  tips: Count;
  tipNames: string[];
  /** The number of branches of the unrooted tree. */
  branches: Count;
  /** The number of branches that have a length. */
  lengths: Count;
  /** The number of inner nodes with more than three neighbours. */
  polytomies: Count;
}

export interface InspectResult extends CommonResult<"inspect", DatasetEntry<InspectedDataset>> {
  trees: InspectedTree[];
}
