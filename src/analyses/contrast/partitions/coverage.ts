/**
 * Weights fitted to amino acids depend on divergence, so partitions that are observed in different taxa differ
 * even under one process. Masking residues until every taxon has the same coverage in all partitions removes that bias.
 */

import { encodeCharacters } from "../../../data/characters.ts";
import { type Dataset, maskCells } from "../../../data/dataset.ts";
import { getGeneticCode } from "../../../data/genetic-code.ts";
import { sum } from "../../../numeric/vectors.ts";

/** A taxon is not masked if its coverage (the proportion of sites observed) differs among partitions by at most this. */
const COVERAGE_TOLERANCE = 0.05;
/** The minimum number of residues in an informative column. */
const MIN_OCCUPANCY = 2;
/** Candidate minimum column occupancies, as proportions of taxa. Excluding sparse columns can mask fewer residues. */
const OCCUPANCY_THRESHOLDS = [0, 0.25, 0.5];

/** Indexed by [taxon][site]: 1 for a residue, 0 for a gap or an unknown character. */
type ResidueMask = readonly Uint8Array[];

/** The sites of each partition that have at least `minOccupancy` residues. */
interface CoverageDesign {
  minOccupancy: number;
  sitesByPartition: Int32Array[];
  /** The proportion of `sitesByPartition` that have a residue, indexed by [taxon][partition]. */
  coverage: number[][];
}

/**
 * Returns `dataset` with residues masked so that each taxon has equal coverage in the partitions of `sitesByPartition` (site
 * indices), and the names of the taxa whose coverage was unequal. If there are none, `dataset` is returned unchanged.
 */
export function equaliseCoverage(
  dataset: Dataset,
  sitesByPartition: readonly Int32Array[],
): { dataset: Dataset; unbalancedTaxa: string[] } {
  const { rows, symbols, alphabetSize } = encodeCharacters(dataset, getGeneticCode(dataset.code));
  const observed = rows.map((row) =>
    new Uint8Array(row.length).map((_, site) => Number(symbols[row[site]].length < alphabetSize)),
  );
  const occupancy = new Int32Array(rows[0].length);
  for (const row of observed) for (let site = 0; site < row.length; site++) occupancy[site] += row[site];
  const designs = OCCUPANCY_THRESHOLDS.map((proportion) =>
    createDesign(observed, occupancy, sitesByPartition, Math.max(MIN_OCCUPANCY, proportion * rows.length)),
  );
  const unbalancedTaxa = dataset.alignment.names.filter((_, taxon) =>
    isUnbalanced(designs[0].coverage[taxon]),
  );
  if (unbalancedTaxa.length === 0) return { dataset, unbalancedTaxa };
  const design = designs.reduce((best, other) =>
    getRelativeVariance(other) < getRelativeVariance(best) ? other : best,
  );
  const masked = maskCells(dataset, (taxon) => [
    ...selectExcessSites(observed[taxon], design.sitesByPartition, design.coverage[taxon]),
    ...occupancy
      .keys()
      .filter((site) => observed[taxon][site] === 1 && occupancy[site] < design.minOccupancy),
  ]);
  return { dataset: masked, unbalancedTaxa };
}

function createDesign(
  observed: ResidueMask,
  occupancy: Int32Array,
  allSitesByPartition: readonly Int32Array[],
  minOccupancy: number,
): CoverageDesign {
  const sitesByPartition = allSitesByPartition.map((sites) =>
    sites.filter((site) => occupancy[site] >= minOccupancy),
  );
  const coverage = observed.map((row) =>
    sitesByPartition.map(
      (sites) => sites.reduce((count, site) => count + row[site], 0) / (sites.length || 1),
    ),
  );
  return { minOccupancy, sitesByPartition, coverage };
}

function isUnbalanced(coverageByPartition: readonly number[]): boolean {
  return Math.max(...coverageByPartition) - Math.min(...coverageByPartition) > COVERAGE_TOLERANCE;
}

/** Returns Σ 1/n over partitions, for the n residues retained beyond one per site: about the variance of a difference. */
function getRelativeVariance({ sitesByPartition, coverage }: CoverageDesign): number {
  const residuesPerSite = sum(coverage.map((coverageByPartition) => Math.min(...coverageByPartition)));
  return sum(sitesByPartition.map((sites) => 1 / (sites.length * Math.max(0, residuesPerSite - 1))));
}

/**
 * Returns the sites to mask in one taxon's `row`, to lower its coverage in every partition to the lowest. They match the gaps
 * of the least covered partition in order, so taxa that are missing together there are masked together.
 */
function selectExcessSites(
  row: Uint8Array,
  sitesByPartition: readonly Int32Array[],
  coverageByPartition: readonly number[],
): number[] {
  if (!isUnbalanced(coverageByPartition)) return [];
  const minCoverage = Math.min(...coverageByPartition);
  const template = sitesByPartition[coverageByPartition.indexOf(minCoverage)];
  return sitesByPartition.flatMap((sites, partition) => {
    const excessCount = Math.round((coverageByPartition[partition] - minCoverage) * sites.length);
    const isTemplateGap = (index: number): boolean =>
      row[template[Math.floor((index * template.length) / sites.length)]] === 0;
    // Sites that match a gap of the least covered partition are masked first, then others if too few match.
    const candidates = [true, false].flatMap((isGap) => [
      ...sites.filter((site, index) => row[site] === 1 && isTemplateGap(index) === isGap),
    ]);
    return candidates.slice(0, excessCount);
  });
}
