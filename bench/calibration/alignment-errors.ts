/** Introduces the defects of real alignments into a dataset: a misaligned segment, or a site partition with gaps. */
import { countSites, type Dataset, type SiteLabel } from "../../src/data/dataset.ts";
import type { Random } from "../../src/numeric/random.ts";

/** Returns `dataset` with `length` residues of sequence `row` moved one column to the left, to start at index `start`. */
export function shiftSegment(dataset: Dataset, row: number, start: number, length: number): Dataset {
  const { names, sequences } = dataset.alignment;
  const sequence = sequences[row];
  const end = start + length + 1;
  const shifted = `${sequence.slice(0, start)}${sequence.slice(start + 1, end)}-${sequence.slice(end)}`;
  return { ...dataset, alignment: { names, sequences: sequences.with(row, shifted) } };
}

/** Returns `dataset` with `length` residues shifted at a random position of a random sequence. */
export function shiftRandomSegment(dataset: Dataset, length: number, random: Random): Dataset {
  const row = Math.floor(random() * dataset.alignment.names.length);
  return shiftSegment(dataset, row, Math.floor(random() * (countSites(dataset) - length)), length);
}

/** Returns `dataset` with gaps in `taxa` at each site whose label satisfies `isMissing`. */
export function insertGaps(
  dataset: Dataset,
  taxa: readonly string[],
  isMissing: (label: SiteLabel) => boolean,
): Dataset {
  const { names, sequences } = dataset.alignment;
  const isGap = (dataset.siteClasses?.labels ?? []).map(isMissing);
  const gapped = sequences.map((sequence, row) =>
    taxa.includes(names[row])
      ? Array.from(sequence, (residue, site) => (isGap[site] ? "-" : residue)).join("")
      : sequence,
  );
  return { ...dataset, alignment: { names, sequences: gapped } };
}
