/** Seeded random trees, alignments and parameter values. */
import type { Alignment } from "../../src/data/alignment.ts";
import type { Dataset } from "../../src/data/dataset.ts";
import { getGeneticCode } from "../../src/data/genetic-code.ts";
import { buildTreeFromEdges, type Tree } from "../../src/data/tree.ts";
import { encodeDataset, Fitter } from "../../src/inference/fitting/fitter.ts";
import { parseModel } from "../../src/io/model/model-name.ts";
import { buildModel } from "../../src/models/model.ts";
import { type BlockValues, isScalar, type ParameterBlock } from "../../src/models/parameters.ts";
import { getDataKind } from "../../src/models/spec.ts";
import { createRandom, type Random } from "../../src/numeric/random.ts";
import { normaliseBySum } from "../../src/numeric/vectors.ts";

export function shuffleItems<T>(items: readonly T[], random: Random): T[] {
  return items
    .map((item) => ({ item, key: random() }))
    .sort((a, b) => a.key - b.key)
    .map(({ item }) => item);
}

/** Returns a tree built by joining random subtrees. Each node gets a third child with `polytomyProbability`. */
export function generateRandomTree(
  taxonCount: number,
  random: Random,
  drawLength: () => number,
  polytomyProbability = 0,
): Tree {
  const tips = Array.from({ length: taxonCount }, (_, i) => `t${i}`);
  const subtrees = [...tips.keys()];
  const edges = [];
  for (let node = taxonCount; subtrees.length > 1; node++) {
    for (
      let childCount = random() < polytomyProbability ? 3 : 2;
      childCount > 0 && subtrees.length > 0;
      childCount--
    ) {
      const [child] = subtrees.splice(Math.floor(random() * subtrees.length), 1);
      edges.push({ from: node, to: child, length: drawLength() });
    }
    subtrees.push(node);
  }
  return buildTreeFromEdges(tips, edges);
}

export function createTestDataset(
  alignment: Alignment,
  tree: Tree,
  kind: Dataset["kind"] = "protein",
): Dataset {
  return { name: "test", kind, alignment, topologies: [{ name: "tree", tree }], notices: [] };
}

/** Returns `Likelihood` options that force these `BlockSizes`. */
export const createBlockOptions = (
  preferredSize: number,
  safeSize = preferredSize,
  maxRepeatClassCount = Infinity,
) => ({
  sizes: { preferredSize, safeSize, maxRepeatClassCount },
});

export const createTestFitter = (dataset: Dataset) =>
  new Fitter(encodeDataset(dataset, {}), dataset.topologies[0], {}, {});

/**
 * Returns a random tree, alignment and parameter values for `modelName`. Each column is 70% one state, so that subtrees
 * have site repeats; its other characters include gaps and ambiguity codes.
 */
export function generateRandomCase(
  seed: number,
  modelName: string,
  { maxTaxonCount = 9, maxSiteCount = 14, zeroLengthProbability = 0.15 } = {},
) {
  const random = createRandom(seed);
  const spec = parseModel(modelName);
  const kind = getDataKind(spec);
  const drawLength = () => (random() < zeroLengthProbability ? 1e-8 : 10 ** (3 * random() - 2.5));
  const tree = generateRandomTree(2 + Math.floor(random() * (maxTaxonCount - 1)), random, drawLength, 0.25);
  const symbols =
    kind === "codon" ? [...getGeneticCode().codons, "---"] : Array.from("ARNDCQEGHILKMFPSTWYVBZJX--");
  const drawSymbol = () => symbols[Math.floor(random() * symbols.length)];
  const consensus = Array.from({ length: 1 + Math.floor(random() * maxSiteCount) }, drawSymbol);
  const sequences = tree.tips.map(() =>
    consensus.map((symbol) => (random() < 0.7 ? symbol : drawSymbol())).join(""),
  );
  const drawValues = (block: ParameterBlock) => {
    if (!block.transform && block.id !== "frequencies") return block.start;
    if (!isScalar(block)) return normaliseBySum(block.start.map(() => 0.1 + random()));
    if (block.bounds[1] < 1) return Float64Array.of(0.6 * random() + 0.01);
    return Float64Array.of(block.bounds[0] < 0 ? 4 * random() - 1 : 10 ** (1.5 * random() - 0.7));
  };
  const values: BlockValues = {
    ...Object.fromEntries(buildModel(spec, {}).blocks.map((block) => [block.id, drawValues(block)])),
    lengths: tree.lengths,
  };
  return { random, spec, values, dataset: createTestDataset({ names: tree.tips, sequences }, tree, kind) };
}
