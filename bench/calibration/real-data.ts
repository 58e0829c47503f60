/** Reads the real data under AMINOFIT_DATA. */
import { readdirSync, readFileSync } from "node:fs";
import { resolveDataPath } from "../../scripts/results/support/run.ts";
import type { Dataset } from "../../src/data/dataset.ts";
import { parseDataset } from "./replicates.ts";

export function readDataFile(path: string): string {
  return readFileSync(resolveDataPath(path), "utf8");
}

/** Reads the alignment `bench/<name>.fasta` and its tree. */
export function readBenchmarkDataset(name: string): Dataset {
  return parseDataset(name, readDataFile(`bench/${name}.fasta`), readDataFile(`bench/${name}.nwk`));
}

/** Reads every alignment in `directory`, in file name order, with the tree at `getTreePath(file)` if that is given. */
export function readGenes(directory: string, getTreePath?: (file: string) => string): Dataset[] {
  return readdirSync(resolveDataPath(directory))
    .sort()
    .map((file) =>
      parseDataset(
        file,
        readDataFile(`${directory}/${file}`),
        getTreePath && readDataFile(getTreePath(file)),
      ),
    );
}

export function readYeastProteins(): Dataset[] {
  return readGenes("yeast/genes", () => "yeast/species.nwk");
}
