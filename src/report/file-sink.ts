import type { DataTable } from "./data-table.ts";

/** A destination for files. Each method derives a safe, unique path from an arbitrary stem, and returns that path. */
export interface FileSink {
  /** Writes `chunks` to a file, and returns its path. `directory` is empty, or ends in a slash. */
  write(directory: string, stem: string, extension: string, chunks: Iterable<string>): Promise<string>;
  /** Writes `table` to a file with the stem `table.id`, and returns its path. */
  writeTable(table: DataTable): Promise<string>;
}

const RESERVED_BY_WINDOWS = /^(con|prn|aux|nul|(com|lpt)[\d¹²³])(?=\.|$)/i;
const MAX_STEM_BYTES = 200;

/** Replaces the characters of `stem` that are unsafe in a file name, and escapes names that Windows reserves. */
export function toSafeStem(stem: string): string {
  return stem.replace(/[^\w.+\u00a1-\ud7ff-]|^[.-]/g, "_").replace(RESERVED_BY_WINDOWS, "_$&");
}

/** Returns a function that maps any stem to a safe path, and adds `~2`, `~3`, … to a path that it has already returned. */
export function createFileNamer(): (directory: string, stem: string, extension: string) => string {
  // The paths are stored in lower case, because some file systems are case-insensitive.
  const usedPaths = new Set<string>();
  return (directory, stem, extension) => {
    const safeStem = toSafeStem(stem);
    const { read } = new TextEncoder().encodeInto(safeStem, new Uint8Array(MAX_STEM_BYTES));
    const prefix = directory + safeStem.slice(0, read);
    let path = `${prefix}.${extension}`;
    for (let copy = 2; usedPaths.has(path.toLowerCase()); copy++) path = `${prefix}~${copy}.${extension}`;
    usedPaths.add(path.toLowerCase());
    return path;
  };
}

/** Returns `model` with each tilde spelled `var`. A tilde is unsafe in a file name, and `P~C` must differ from `P_C`. */
export const toModelStem = (model: string): string => model.replaceAll("~", "var");

/** Returns `stem` without plus signs, at which IQ-TREE splits a model name even inside a path. */
export const toIqtreeStem = (stem: string): string => stem.replaceAll("+", "_");
