/** Branch supports on simulated alignments: how often a split with a given support is in the true tree. */
import { listSplits } from "../../../src/data/splits.ts";
import { tree as inferTree } from "../../../src/library/analyses.ts";
import type { Random } from "../../../src/numeric/random.ts";
import { formatSplit } from "../../../test/support/splits.ts";
import { formatPercentages, printHeader, printRow } from "../../table.ts";
import { computeProportion, generateTree, runTrials, simulateUnderModel } from "../replicates.ts";

/** Every tree is inferred under LG+G4. Inner branch lengths are exponential with mean `innerLength`. */
const SCENARIOS = [
  { model: "LG+G4{0.7}", taxonCount: 8, siteCount: 1000, innerLength: 0.01, trialCount: 60 },
  { model: "LG+G4{0.7}", taxonCount: 30, siteCount: 200, innerLength: 0.04, trialCount: 25 },
  { model: "LG+G4{0.7}", taxonCount: 150, siteCount: 200, innerLength: 0.04, trialCount: 3 },
  { model: "LG+C20+G4{0.7}", taxonCount: 30, siteCount: 200, innerLength: 0.04, trialCount: 25 },
];

interface SplitOutcome {
  isTrue: boolean;
  shAlrt: number;
  ufboot: number;
}

const SUPPORT_CLASSES: Record<string, (split: SplitOutcome) => boolean> = {
  "UFBoot < 70": ({ ufboot }) => ufboot < 70,
  "70 to 95": ({ ufboot }) => ufboot >= 70 && ufboot < 95,
  "≥ 95": ({ ufboot }) => ufboot >= 95,
  "≥ 95, and SH-aLRT ≥ 80": ({ ufboot, shAlrt }) => ufboot >= 95 && shAlrt >= 80,
};

/** Simulates an alignment, and returns the splits of its inferred tree that have supports. */
async function runSupportTrial(
  { model, taxonCount, siteCount, innerLength }: (typeof SCENARIOS)[number],
  random: Random,
): Promise<SplitOutcome[]> {
  const unitTree = generateTree(taxonCount, 1, random);
  const lengths = unitTree.lengths.map((length, branch) =>
    branch < taxonCount ? 0.02 + 0.16 * length : innerLength * length,
  );
  const trueTree = { ...unitTree, lengths };
  const dataset = simulateUnderModel(model, "simulated", siteCount, trueTree, random);
  const { supports } = await inferTree({ ...dataset, topologies: [] }, { model: "LG+G4" });
  const trueSplits = new Set(listSplits(trueTree, trueTree.tips));
  return supports.flatMap(({ taxa, shAlrt, ufboot }) =>
    shAlrt === undefined || ufboot === undefined
      ? []
      : { isTrue: trueSplits.has(formatSplit(taxa, trueTree.tips)), shAlrt, ufboot },
  );
}

/** Prints the proportion of true splits in each of SUPPORT_CLASSES, for each of SCENARIOS. */
export async function printSupportCalibration(random: Random): Promise<void> {
  printHeader("Simulated under", "Taxa × sites", "Alignments", ...Object.keys(SUPPORT_CLASSES));
  for (const scenario of SCENARIOS) {
    const { model, taxonCount, siteCount, trialCount } = scenario;
    const splits = (await runTrials(trialCount, () => runSupportTrial(scenario, random))).flat();
    const cells = Object.values(SUPPORT_CLASSES).map((isInClass) => {
      const members = splits.filter(isInClass);
      const [percentage] = formatPercentages([computeProportion(members, ({ isTrue }) => isTrue)]);
      return `${percentage} of ${members.length}`;
    });
    printRow(`\`${model}\``, `${taxonCount} × ${siteCount}`, String(trialCount), ...cells);
  }
}
