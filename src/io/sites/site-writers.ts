/** Writers of per-site output. Each yields its text in chunks. */
import { AMINO_ACIDS } from "../../data/amino-acids.ts";

const ROWS_PER_CHUNK = 1000;

function* generateChunks(siteCount: number, formatRow: (site: number) => string): Generator<string> {
  for (let start = 0; start < siteCount; start += ROWS_PER_CHUNK) {
    const length = Math.min(ROWS_PER_CHUNK, siteCount - start);
    yield Array.from({ length }, (_, i) => formatRow(start + i)).join("");
  }
}

/** Yields a TSV table of `siteCount` rows. `fields` maps each heading to per-site values or to a constant. */
export function* writeSiteTable(
  siteCount: number,
  fields: Readonly<Record<string, readonly number[] | number>>,
): Generator<string> {
  const columns = Object.values(fields);
  const getRow = (site: number): number[] =>
    columns.map((field) => (typeof field === "number" ? field : field[site]));
  yield `${Object.keys(fields).join("\t")}\n`;
  yield* generateChunks(siteCount, (site) => `${getRow(site).join("\t")}\n`);
}

/** Yields IQ-TREE's `-fs` file: each distinct number in `columns`, then its site's `frequencies` in PAML's order. */
export function writeSiteFrequencies(
  columns: readonly number[],
  frequencies: Readonly<Record<string, readonly number[]>>,
): Iterable<string> {
  const fields = [columns, ...Array.from(AMINO_ACIDS, (residue) => frequencies[residue])];
  return generateChunks(columns.length, (site) =>
    columns[site] === columns[site - 1] ? "" : `${fields.map((values) => values[site]).join(" ")}\n`,
  );
}

/** Yields `siteLnL`, indexed [topology][site], in TREE-PUZZLE's format, which CONSEL reads. */
export function* writeSiteLnL(siteLnL: readonly Float64Array[]): Generator<string> {
  yield `${siteLnL.length} ${siteLnL[0].length}\n`;
  for (const [i, values] of siteLnL.entries()) yield `tr${i + 1}\t${values.join(" ")}\n`;
}
