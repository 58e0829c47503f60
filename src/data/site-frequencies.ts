/** User-supplied amino acid frequencies for each site, and their assignment to the sites of a dataset. */
import { InputError } from "../input-error.ts";
import type { Property } from "./amino-acids.ts";
import { type Dataset, getSiteColumns } from "./dataset.ts";
import { formatCount, formatInteger } from "./text.ts";

/** A frequency profile for each column of one alignment. */
export interface SiteFrequencies {
  /** Each has 20 numbers in the order ARNDCQEGHILKMFPSTWYV, on any scale. @minItems 1 */
  profiles: readonly Property[];
  /** Each profile's column in the alignment's file, from 1; for DNA, its codon. By default 1, 2, 3 and so on. */
  columns?: readonly number[];
}

/** Returns the profile of each site of `dataset`. Throws unless `frequencies`, called `name`, are for its columns. */
export function matchSiteFrequencies(
  dataset: Dataset,
  name: string,
  frequencies: SiteFrequencies,
): Property[] {
  const { profiles, columns = profiles.map((_, i) => i + 1) } = frequencies;
  const profilesByColumn = new Map(columns.map((column, i) => [column, profiles[i]]));
  const siteColumns = getSiteColumns(dataset);
  const missingColumn = siteColumns.find((column) => !profilesByColumn.has(column));
  // A dataset with `columns` is a selection from its file, whose other columns may have profiles.
  if (missingColumn === undefined && (dataset.columns || profiles.length === siteColumns.length))
    return siteColumns.map((column) => profilesByColumn.get(column) ?? []);
  const detail = missingColumn === undefined ? "" : `, and none for column ${formatInteger(missingColumn)}`;
  throw new InputError(
    "data",
    `${dataset.name} has ${formatCount(siteColumns.length, "site")}, but +SSF{${name}} has ${formatCount(profiles.length, "profile")}${detail}.`,
    "Give the site frequencies of this alignment, with its columns numbered from 1, or estimate them with +C20+F+G4+PMSF.",
  );
}
