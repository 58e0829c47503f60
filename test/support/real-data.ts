import { readFileSync } from "node:fs";
import { resolve } from "node:path";

/** The directory of real alignments and reference values. Tests that need it are skipped if it is unset. */
export const DATA_DIRECTORY = process.env.AMINOFIT_DATA;

export const getDataPath = (path: string) => resolve(DATA_DIRECTORY ?? "", path);
export const readDataText = (path: string) => readFileSync(getDataPath(path), "utf8");

/** Returns the rows of `reference/${file}`, keyed by column name, or no rows if AMINOFIT_DATA is unset. */
export function readReferenceRows(file: string): Record<string, string>[] {
  if (!DATA_DIRECTORY) return [];
  const [header, ...rows] = readDataText(`reference/${file}`)
    .split("\n")
    .filter(Boolean)
    .map((line) => line.split("\t"));
  return rows.map((row) => Object.fromEntries(header.map((column, i) => [column, row[i] ?? ""])));
}
