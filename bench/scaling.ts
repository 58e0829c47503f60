/** Measures how the time of one likelihood evaluation scales with sites and taxa, on simulated alignments. */

import { prepareDataset, readTrees, simulate } from "../src/index.ts";
import { encodeDataset, Fitter } from "../src/inference/fitting/fitter.ts";
import { parseModel } from "../src/io/model/model-name.ts";
import { getInitialValues } from "../src/models/model.ts";
import { formatNumber, printHeader, printRow } from "./table.ts";

const MODEL = "LG+G4{0.7}";

function buildBalancedNewick(firstTipIndex: number, taxonCount: number): string {
  const leftCount = taxonCount >> 1;
  return taxonCount === 1
    ? `t${firstTipIndex}:0.1`
    : `(${buildBalancedNewick(firstTipIndex, leftCount)},${buildBalancedNewick(firstTipIndex + leftCount, taxonCount - leftCount)}):0.05`;
}

/** Returns the Newick text of a caterpillar (fully unbalanced) tree with `taxonCount` tips. */
function buildCaterpillarNewick(taxonCount: number): string {
  return Array.from({ length: taxonCount - 1 }, (_, i) => i + 1).reduce(
    (subtree, tip) => `(${subtree},t${tip}:0.1):0.05`,
    "t0:0.1",
  );
}

interface ProblemSize {
  taxonCount: number;
  siteCount: number;
  isCaterpillar?: boolean;
  /** A profile modifier of the model name, such as `+C10`. */
  profiles?: string;
}

async function measureGradientSeconds({
  taxonCount,
  siteCount,
  isCaterpillar,
  profiles = "",
}: ProblemSize): Promise<number> {
  const topology = {
    name: "tree",
    tree: readTrees(
      isCaterpillar ? buildCaterpillarNewick(taxonCount) : buildBalancedNewick(0, taxonCount),
    )[0],
  };
  const alignment = simulate(topology.tree, { model: MODEL, sites: siteCount });
  const fitter = new Fitter(
    encodeDataset(prepareDataset({ name: "simulated", alignment, topologies: [topology] }), {}),
    topology,
    {},
    {},
  );
  const model = fitter.buildModel(parseModel(MODEL.replace("+", `${profiles}+`)));
  const values = { ...getInitialValues(model), lengths: topology.tree.lengths };
  let fastestSeconds = Infinity;
  for (let run = 0; run < 3; run++) {
    const startMs = performance.now();
    await fitter.likelihood.evaluate(model, values);
    fastestSeconds = Math.min(fastestSeconds, (performance.now() - startMs) / 1000);
  }
  return fastestSeconds;
}

export async function runScalingBenchmark(): Promise<void> {
  printHeader("Data", "lnL and gradient, ms", "÷ the row above");
  const series: ProblemSize[][] = [
    [1000, 10_000, 100_000, 1_000_000].map((siteCount) => ({ taxonCount: 20, siteCount })),
    [50, 500, 5000].map((taxonCount) => ({ taxonCount, siteCount: 1000 })),
    [50, 500, 5000].map((taxonCount) => ({ taxonCount, siteCount: 1000, isCaterpillar: true })),
    ["", "+C10", "+C60"].map((profiles) => ({ taxonCount: 20, siteCount: 1000, profiles })),
  ];
  for (const sizes of series) {
    let previousSeconds = 0;
    for (const size of sizes) {
      const seconds = await measureGradientSeconds(size);
      const label = `${size.taxonCount} × ${size.siteCount}${size.isCaterpillar ? ", caterpillar" : ""}${size.profiles ? `, ${size.profiles}` : ""}`;
      printRow(
        label,
        formatNumber(1000 * seconds),
        previousSeconds > 0 ? formatNumber(seconds / previousSeconds) : "",
      );
      previousSeconds = seconds;
    }
  }
}
