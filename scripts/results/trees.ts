/** Writes trees.md, which tests whether Braun's (2018) property weights give more accurate trees. */
import { mkdtempDisposableSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { listSplits } from "../../src/data/splits.ts";
import { pruneTree, type Tree } from "../../src/data/tree.ts";
import { readTrees, simulate } from "../../src/index.ts";
import { sum } from "../../src/numeric/vectors.ts";
import type { DatasetRecord } from "../../src/records/dataset.ts";
import { getFittedDatasets, resolveDataPath, runAminofit, writePage } from "./support/run.ts";

/** Each pair is a base model, and the same model with the six weights. */
const MODEL_PAIRS = [
  ["LG+G4", "LG:VPCAGT+G4"],
  ["F81+F+G4", "F81:VPCAGT+F+G4"],
];
const GENE_SETS = [
  { label: "Yeasts", directory: "yeast/genes", treePath: "yeast/species.nwk", geneCount: 106 },
  { label: "Plants", directory: "plants/test", treePath: "plants/species.nwk", geneCount: 20 },
];

/** Returns the proportion of the inner splits of `reference` that each gene's tree under `model` lacks. */
function measureErrors(paths: readonly string[], model: string, reference: Tree): number[] {
  const result = runAminofit("tree", ...paths, "-m", model, "--search", "quick", "--support", "none");
  return getFittedDatasets(result).map(({ fits }) => {
    const [tree] = readTrees(fits[0].tree);
    const splits = new Set(listSplits(tree, tree.tips));
    const pruned = pruneTree(reference, (name) => tree.tips.includes(name));
    const expected = listSplits(pruned, tree.tips).slice(tree.tips.length);
    return expected.filter((split) => !splits.has(split)).length / expected.length;
  });
}

/** Writes an alignment to `directory` that is simulated from the fit of `dataset`. Returns its path. */
function writeSimulation(
  { name, sites, fits: [fit] }: DatasetRecord,
  seed: number,
  directory: string,
): string {
  const weights = Object.entries(fit.weights).map(([id, weight]) => `${id}{${weight}}`);
  const model = `LG:${weights.join("")}+G4{${fit.alpha}}`;
  const { names, sequences } = simulate(readTrees(fit.tree)[0], { model, sites, seed });
  const path = join(directory, `${name}.fasta`);
  writeFileSync(path, names.map((taxon, i) => `>${taxon}\n${sequences[i]}\n`).join(""));
  return path;
}

const computeMean = (values: readonly number[]): number => sum(values) / values.length;
const formatPercent = (proportion: number): string => (100 * proportion).toFixed(1);

interface Comparison {
  row: string;
  meanChange: number;
  /** The mean change in error over its standard error. It is negative if the weights help. */
  z: number;
}

function compareModels(
  label: string,
  paths: readonly string[],
  models: string[],
  reference: Tree,
): Comparison {
  const [base, weighted] = models.map((model) => measureErrors(paths, model, reference));
  const changes = weighted.map((error, gene) => error - base[gene]);
  const mean = computeMean(changes);
  const error = Math.sqrt(computeMean(changes.map((change) => (change - mean) ** 2)) / (changes.length - 1));
  const cells = [
    label,
    changes.length,
    formatPercent(computeMean(base)),
    formatPercent(computeMean(weighted)),
    `${formatPercent(mean)} ± ${formatPercent(error)}`,
    changes.filter((change) => change < 0).length,
    changes.filter((change) => change > 0).length,
  ];
  return { row: `| ${cells.join(" | ")} |`, meanChange: mean, z: mean / error };
}

using directory = mkdtempDisposableSync(join(tmpdir(), "aminofit-results-"));
const cases = GENE_SETS.flatMap(({ label, directory: geneDirectory, treePath, geneCount }) => {
  const files = readdirSync(resolveDataPath(geneDirectory)).sort().slice(0, geneCount);
  const paths = files.map((file) => resolveDataPath(join(geneDirectory, file)));
  const [reference] = readTrees(readFileSync(resolveDataPath(treePath), "utf8"));
  const options = ["-t", resolveDataPath(treePath), "-m", MODEL_PAIRS[0][1]];
  const fitted = getFittedDatasets(runAminofit("fit", ...paths, ...options));
  const simulated = fitted.map((dataset, index) => writeSimulation(dataset, index + 1, directory.path));
  return [
    { label: `${label}, simulated`, paths: simulated, reference },
    { label: `${label}, real`, paths, reference },
  ];
});

const sections = MODEL_PAIRS.flatMap((models) => {
  const comparisons = cases.map(({ label, paths, reference }) =>
    compareModels(label, paths, models, reference),
  );
  const [betterCount, worseCount] = [-1, 1].map((sign) => comparisons.filter(({ z }) => sign * z > 2).length);
  const changes = comparisons.map(({ meanChange }) => meanChange);
  return [
    `## \`${models[1]}\` against \`${models[0]}\``,
    `The weights change the error by ${formatPercent(Math.min(...changes))} to ${formatPercent(Math.max(...changes))} percentage points. By more than two standard errors, they give better trees in ${betterCount} of the ${comparisons.length} sets, and worse trees in ${worseCount}.`,
    [
      "| Genes | Count | Error without weights, % | With weights, % | Change ± SE | Genes better | Worse |",
      "| --- | --: | --: | --: | --: | --: | --: |",
      ...comparisons.map(({ row }) => row),
    ].join("\n"),
  ];
});

writePage("trees.md", [
  "# Do Braun's weights give better trees?",
  "Braun (2018) leaves open whether his models improve phylogenetic estimates. Each gene here has its tree inferred with and without the six weights, by `aminofit tree --search quick`. A tree's error is the proportion of the species tree's inner branches that it lacks. The change in error is paired by gene.",
  ...sections,
  "## Data",
  "The yeasts are 106 proteins of eight species (Rokas et al. 2003; `yeast/`). The plants are the first 20, by name, of QMaker's test genes of 38 species (Ran et al. 2018; Minh et al. 2021; `plants/`). Their species tree is aminofit's own, from 84 joined genes, so it is an estimate too. A real gene's history can differ from its species', which adds the same error under every model.",
  "Each simulated gene has the length, branch lengths, gamma shape and weights of one real gene's `LG:VPCAGT+G4` fit on the species tree, and no gaps. That model is then true, which is the most favourable case for weights on LG. The `F81` models are wrong for all sets.",
]);
