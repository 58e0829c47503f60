/** Compares the lnL of a default fit with the best optimum that restarts, RAxML-NG or IQ-TREE find. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { simulate } from "../../src/analyses/simulate/run.ts";
import type { Dataset } from "../../src/data/dataset.ts";
import { encodeDataset, Fitter } from "../../src/inference/fitting/fitter.ts";
import { writeFasta } from "../../src/io/alignment/fasta.ts";
import { parseModel } from "../../src/io/model/model-name.ts";
import { writeNewick } from "../../src/io/tree/newick.ts";
import { maximiseObjective } from "../../src/numeric/lbfgs.ts";
import { createRandom } from "../../src/numeric/random.ts";
import type { InputFiles } from "../peers.ts";
import { createDataset, drawLogUniform, generateTree } from "./replicates.ts";

/** Simulates a dataset from `seed`: 2 to 300 taxa, 60 to 400 sites, α from 0.2 to 2, mean branch length from 0.01 to 2. */
export function simulateOptimisationCase(seed: number): Dataset {
  const random = createRandom(seed);
  const taxonCount = Math.round(drawLogUniform(2, 300, random));
  const meanLength = drawLogUniform(0.01, 2, random);
  const tree = generateTree(taxonCount, meanLength, random);
  // 32 categories approximate the continuous rate distribution of real data.
  const model = `LG+G${seed % 2 ? 4 : 32}{${drawLogUniform(0.2, 2, random)}}`;
  const alignment = simulate(tree, { model, sites: Math.round(drawLogUniform(60, 400, random)), seed });
  return createDataset(`simulation${seed}`, alignment, tree);
}

/** Factors applied to the fitted branch lengths to start each restart. One more restart uses the input tree's lengths. */
const RESTART_SCALES = [0.1, 0.25, 0.5, 0.8, 1.25, 2, 4, 10];

/** Returns the lnL of the default fit of `model` to `dataset`, and the highest lnL of the L-BFGS restarts. */
export async function fitWithRestarts(
  dataset: Dataset,
  model: string,
): Promise<{ lnL: number; restartLnL: number }> {
  const [topology] = dataset.topologies;
  const { objective, point } = await new Fitter(encodeDataset(dataset, {}), topology, {}, {}).fit(
    parseModel(model),
  );
  const initialLengths = RESTART_SCALES.map((scale) =>
    point.values.lengths.map((length) => Math.min(30, length * scale)),
  );
  let restartLnL = -Infinity;
  for (const lengths of [...initialLengths, topology.tree.lengths]) {
    const x = objective.coordinates.fromValues({ ...point.values, lengths });
    restartLnL = Math.max(
      restartLnL,
      (await maximiseObjective(objective, x, objective.coordinates.getBounds({}))).point.lnL,
    );
  }
  return { lnL: point.lnL, restartLnL };
}

/** Writes a dataset's alignment and tree into `directory`, and returns their paths for RAxML-NG or IQ-TREE. */
export function writePeerInput({ name, alignment, topologies }: Dataset, directory: string): InputFiles {
  const input = { name, alignment: join(directory, "case.fasta"), tree: join(directory, "case.nwk") };
  writeFileSync(input.alignment, writeFasta(alignment));
  writeFileSync(input.tree, writeNewick(topologies[0].tree));
  return input;
}
