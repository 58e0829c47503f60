/** Compares the supports of `tree` under LG+G4 with those of `iqtree -m LG+G4 -B 1000 -alrt 1000`, on their shared splits. */
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { listSplits } from "../src/data/splits.ts";
import { readTrees } from "../src/io/read.ts";
import { tree as inferTree } from "../src/library/analyses.ts";
import { sum } from "../src/numeric/vectors.ts";
import { formatSplit } from "../test/support/splits.ts";
import { printHeader, printRow } from "./table.ts";

/** Our support minus IQ-TREE's, in percentage points. */
type Difference = Record<"shAlrt" | "ufboot", number>;

async function compareSupports(alignmentPath: string, treePath: string): Promise<Difference[]> {
  const [peerTree] = readTrees(readFileSync(treePath, "utf8"));
  const splits = listSplits(peerTree, peerTree.tips);
  const peerSupports = new Map(splits.map((split, branch) => [split, peerTree.supports?.[branch]]));
  const { supports } = await inferTree(
    { alignment: readFileSync(alignmentPath, "utf8") },
    { model: "LG+G4" },
  );
  return supports.flatMap(({ taxa, shAlrt, ufboot }) => {
    const peer = peerSupports.get(formatSplit(taxa, peerTree.tips));
    if (!peer || shAlrt === undefined || ufboot === undefined) return [];
    return { shAlrt: shAlrt - peer[0], ufboot: ufboot - peer[1] };
  });
}

function printDifferences(name: string, differences: readonly Difference[]): void {
  const columns = [
    differences.map(({ shAlrt }) => Math.abs(shAlrt)),
    differences.map(({ ufboot }) => Math.abs(ufboot)),
    differences.map(({ ufboot }) => ufboot),
  ];
  printRow(
    name,
    String(differences.length),
    ...columns.map((values) => (sum(values) / values.length).toFixed(1)),
  );
}

const paths = process.argv.slice(2);
if (paths.length === 0 || paths.length % 2 === 1) {
  console.error("Usage: node bench/supports.ts (ALIGNMENT IQTREE_TREEFILE)...");
  process.exit(2);
}
printHeader("Gene", "Shared splits", "SH-aLRT, absolute", "UFBoot, absolute", "UFBoot, signed");
const allDifferences: Difference[] = [];
for (let index = 0; index < paths.length; index += 2) {
  const differences = await compareSupports(paths[index], paths[index + 1]);
  printDifferences(basename(paths[index]), differences);
  allDifferences.push(...differences);
}
printDifferences("All", allDifferences);
