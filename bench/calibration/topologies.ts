/** Long-branch attraction in real data: how often `compare` rejects the accepted tree on small random taxon sets. */
import { PROFILES_ONLY_CHOICE } from "../../src/analyses/compare/result.ts";
import type { Dataset } from "../../src/data/dataset.ts";
import { prepareDataset } from "../../src/data/prepare-dataset.ts";
import { listSplits } from "../../src/data/splits.ts";
import type { Tree } from "../../src/data/tree.ts";
import { readAlignment, readTrees } from "../../src/io/read.ts";
import { compare } from "../../src/library/analyses.ts";
import { drawPermutation } from "../../src/numeric/bootstrap.ts";
import type { Random } from "../../src/numeric/random.ts";
import { printHeader, printRow } from "../table.ts";
import { readDataFile } from "./real-data.ts";

/** The alignments and their two candidate trees, which differ by one NNI. Paths are relative to AMINOFIT_DATA. */
const CASES = [
  {
    name: "flatworms",
    alignmentPath: "lba/flatworms.fasta",
    treePaths: { accepted: "lba/flatworms-protostomia.nwk", coelomata: "lba/flatworms-coelomata.nwk" },
  },
  {
    name: "nematodes",
    alignmentPath: "bench/nematode.fasta",
    treePaths: { accepted: "lba/nematode-ecdysozoa.nwk", coelomata: "lba/nematode-coelomata.nwk" },
  },
];
const SET_COUNT = 20;
const MIN_TAXON_COUNT = 4;
const MAX_TAXON_COUNT = 8;

/** Returns, for each of `taxa`, a key of its subtree among the four around the branch at which `trees` differ. */
function getSubtreeKeys(trees: readonly Tree[], taxa: readonly string[]): string[] {
  const [acceptedSplits, coelomataSplits] = trees.map((tree) => new Set(listSplits(tree, taxa)));
  const conflictingSplits = [...acceptedSplits.symmetricDifference(coelomataSplits)];
  return taxa.map((_, taxonIndex) => conflictingSplits.map((split) => split[taxonIndex]).join(""));
}

/**
 * Draws `setCount` datasets from CASES in turn, with the topologies `accepted` and `coelomata`. Each has 4 to
 * 8 taxa: one from each subtree around the branch at which the trees differ, and the rest at random.
 */
export function drawTaxonSets(setCount: number, random: Random): Dataset[] {
  const sources = CASES.map(({ name, alignmentPath, treePaths }) => {
    const alignment = readAlignment(readDataFile(alignmentPath));
    const topologies = Object.entries(treePaths).map(([treeName, path]) => ({
      name: treeName,
      tree: readTrees(readDataFile(path))[0],
    }));
    const trees = topologies.map(({ tree }) => tree);
    return { name, alignment, topologies, subtreeKeys: getSubtreeKeys(trees, alignment.names) };
  });
  return Array.from({ length: setCount }, (_, setIndex) => {
    const { name, alignment, topologies, subtreeKeys } = sources[setIndex % sources.length];
    const taxonCount = MIN_TAXON_COUNT + Math.floor(random() * (MAX_TAXON_COUNT - MIN_TAXON_COUNT + 1));
    const shuffleTaxa = (): number[] => Array.from(drawPermutation(subtreeKeys.length, random));
    const representatives = new Map(shuffleTaxa().map((taxonIndex) => [subtreeKeys[taxonIndex], taxonIndex]));
    const taxonIndices = [...new Set([...representatives.values(), ...shuffleTaxa()])].slice(0, taxonCount);
    return prepareDataset({
      name: `${name}-${setIndex + 1}`,
      alignment: {
        names: taxonIndices.map((index) => alignment.names[index]),
        sequences: taxonIndices.map((index) => alignment.sequences[index]),
      },
      topologies,
    });
  });
}

/** Prints the default comparison of each of SET_COUNT taxon sets drawn with `random`, and the number of rejections. */
export async function printTopologyTable(random: Random): Promise<void> {
  printHeader(
    "Set",
    "Taxa",
    "Best-fitting model",
    "ΔlnL of the accepted tree",
    "AU",
    "AU without +F",
    "Rejected",
  );
  let rejectionCount = 0;
  for (const dataset of drawTaxonSets(SET_COUNT, random)) {
    const { tests } = await compare([dataset]);
    const [accepted, coelomata] = tests.filter(({ fitsBest }) => fitsBest);
    const [profilesOnly] = tests.filter(({ choice }) => choice === PROFILES_ONLY_CHOICE);
    if (accepted.rejected) rejectionCount++;
    printRow(
      dataset.name,
      dataset.alignment.names.join(" "),
      accepted.model,
      (accepted.lnL - coelomata.lnL).toFixed(1),
      accepted.pAU.toFixed(3),
      profilesOnly.pAU.toFixed(3),
      accepted.rejected ? "yes" : "no",
    );
  }
  printRow("Total", "", "", "", "", "", `${rejectionCount} of ${SET_COUNT}`);
}
