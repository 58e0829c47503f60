/** The result of `contrast`: among proteins, and among partitions of sites or sets of branches. */

import type { DatasetRecord, TreeRecord } from "../../records/dataset.ts";
import type { Count, MeanWeight, WeightEstimates } from "../../records/fit.ts";
import type { CommonResult, DatasetEntry } from "../../records/result.ts";

export interface ContrastTest {
  /** A weight's letter, or `all` for the joint test. */
  weight: string;
  statistic: number;
  /** 0 where the data allow no test; `p` is then 1. */
  df: number;
  p: number;
  /** For one weight: `p` with Holm's adjustment over the weights. The summary uses this. */
  pAdjusted?: number;
}

/** Shared against separate weights. `statistic` is 2ΔlnL, and `df` the difference in free parameters. */
export interface ProteinTest extends ContrastTest {
  /** `p` takes statistic / scale as chi-square with `effectiveDf` degrees of freedom. */
  scale: number;
  effectiveDf: number;
  /** Within one gene the scale is itself estimated, and `p` is from an F distribution with this denominator. */
  denominatorDf?: number;
  /** From the uncorrected chi-square with `df`. It is far too small on real data. */
  pUncorrected: number;
}

/** Variation among groups against that within them. `statistic` is F for one weight, and chi-square for all. */
export interface GroupTest extends ContrastTest {
  denominatorDf?: number;
}

/** A test of the amino acid frequencies of one branch set's taxa against the other taxa, with sites as the units. */
export interface CompositionTest {
  statistic: number;
  df: Count;
  p: number;
  /** The most over-represented amino acids. */
  richer: string;
  /** The most under-represented amino acids. */
  poorer: string;
}

/** A partition of sites, or a set of branches. Pooled over genes, counts are totals and the other values are means. */
export interface PartitionRecord extends WeightEstimates {
  name: string;
  /** The number of sites or branches. */
  size: Count;
  /** The expected number of substitutions. */
  changes: number;
  /** The rate of a partition of sites, relative to the mean. */
  rate?: number;
  alpha?: number;
  omega?: number;
  /** The mean of a numeric label over the partition's sites. */
  mean?: number;
  composition?: CompositionTest;
}

/** The weights of partition `of` minus those of `from`; with no `from`, their slopes on the numeric label `of`. */
export interface WeightDifference extends WeightEstimates {
  of: string;
  from?: string;
  /** With slopes: each weight's value where the label is 0. */
  intercepts?: Record<string, number>;
}

export interface PartitionFit {
  lnL: { shared: number; separate: number };
  classes: PartitionRecord[];
}

export interface PartitionedTree extends TreeRecord {
  dataset: string;
  /** The name of each branch's set. */
  classOf: string[];
}

/** A contrast within one gene, or pooled over several. `lnL` and `classes` are of the unmasked data, without `byLength`. */
export interface PartitionContrast extends PartitionFit {
  by: "sites" | "branches";
  model: string;
  genes: Count;
  converged: boolean;
  /** The units are sites for one gene, and otherwise genes. @minItems 1 */
  tests: (ProteinTest | GroupTest)[];
  /** The estimates that `tests` compare with zero. */
  differences: WeightDifference[];
  /** The fit to masked data in which weights also depend on branch length. If present, it gives the tests and differences. */
  byLength?: PartitionFit;
  /** The fit with aberrant segments masked and coverage equalised. If present, it gives the tests and differences. */
  masked?: PartitionFit;
  /** With several genes, the tree of the one with the most taxa. */
  tree?: PartitionedTree;
}

export interface SharedWeight extends MeanWeight {
  /** The maximum-likelihood estimate when all proteins share all weights; null where unbounded. */
  shared: number | null;
  /** Among proteins, net of sampling error; null with fewer than two. */
  standardDeviation: number | null;
}

/** One protein's deviation from the shared weights. */
export interface HeterogeneityContribution {
  dataset: string;
  /** Its term in the joint statistic. */
  statistic: number;
  /** Corrected for overdispersion, but not for the number of proteins. */
  p: number;
  /** By weight: (its estimate − the shared estimate) / its standard error. */
  z: Record<string, number>;
}

export interface GroupContrast {
  /** @minItems 1 */
  tests: GroupTest[];
  /** @minItems 1 */
  means: { group: string; proteins: Count; weights: Record<string, MeanWeight> }[];
}

/** The regression of one weight on a covariate. */
export interface CovariateRegression {
  proteins: Count;
  /** Independent units: proteins that share a covariate value count as one. */
  units: Count;
  slope: number;
  intercept: number;
  standardError: number;
  interval: [lower: number, upper: number];
}

export interface CovariateContrast {
  /** @minItems 1 */
  tests: GroupTest[];
  /** By letter, for the weights that could be tested. */
  slopes: Record<string, CovariateRegression>;
}

export interface CovariateRecord extends CovariateContrast {
  name: string;
  /** @minItems 1 */
  values: { dataset: string; value: number }[];
  /** The regression under `AMP`, unless a model was named. */
  check?: CovariateContrast & { model: string };
}

export interface GroupDivergence {
  group: string;
  /** The number of taxa in any of the group's proteins. */
  taxa: Count;
  /** The median over proteins of the mean tip-to-tip distance, in amino acid substitutions per site. */
  depth: number;
}

/** Present where the groups, or the proteins with low and high covariate values, have different taxa. */
export interface DivergenceRecord {
  /** @minItems 1 */
  groups: GroupDivergence[];
  /** The group tests under `AMP`, unless a model was named. */
  check?: GroupContrast & { model: string };
}

export interface ContrastRecord {
  /** Absent in a contrast among proteins. */
  by?: undefined;
  model: string;
  /** Totals over the tested proteins. */
  lnL: { separate: number; shared: number };
  /** Whether every fit with shared weights converged. */
  converged: boolean;
  /** @minItems 1 */
  proteinTests: ProteinTest[];
  pooled: Record<string, SharedWeight>;
  /** Every tested protein, in descending order of deviation. */
  departures: HeterogeneityContribution[];
  groups?: GroupContrast;
  covariate?: CovariateRecord;
  depth?: DivergenceRecord;
}

export interface ContrastDataset extends DatasetRecord {
  /** By sites or branches: this gene's own contrast. Its `fits` are then unpartitioned. */
  contrast?: PartitionContrast;
}

export interface ContrastResult
  extends CommonResult<"contrast", DatasetEntry<ContrastDataset>, ProteinTest | GroupTest> {
  contrast: ContrastRecord;
}

export interface PartitionContrastResult
  extends CommonResult<"contrast", DatasetEntry<ContrastDataset>, ProteinTest | GroupTest> {
  contrast: PartitionContrast;
}
