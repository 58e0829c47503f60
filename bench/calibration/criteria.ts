/** Model selection errors under AIC and AICc, as the parameter count approaches the site count. */
import { selectModels } from "../../src/analyses/select/run.ts";
import type { Random } from "../../src/numeric/random.ts";
import { sum } from "../../src/numeric/vectors.ts";
import type { FitRecord } from "../../src/records/fit.ts";
import { generateTree, runTrials, simulateProtein } from "./replicates.ts";

/** Property weights that resemble those of the yeast proteins' best models: some large, one small and some zero. */
const TRUE_WEIGHT_SETS: readonly Readonly<Record<string, number>>[] = [
  { V: 2.5, P: 3, C: 0, A: 2, G: 1.5, T: 0 },
  { V: 1.5, P: 1, C: 0, A: 0, G: 0.7, T: 0.3 },
  { V: 0, P: 0, C: 0, A: 1.4, G: 0.9, T: 0 },
];

interface SelectionErrors {
  /** Mean count of non-zero true weights that the selected model omits. */
  missed: number;
  /** Mean count of zero true weights that the selected model includes. */
  spurious: number;
}

/** Returns each criterion's selection errors when the largest model has `parametersPerSite` parameters per site. */
export async function measureSelectionErrors(
  taxonCount: number,
  parametersPerSite: number,
  replicateCount: number,
  random: Random,
): Promise<Record<"AIC" | "AICc", SelectionErrors>> {
  // The largest model has 2 × taxonCount − 3 branch lengths, 19 frequencies, α and six property weights.
  const siteCount = Math.round((2 * taxonCount - 3 + 26) / parametersPerSite);
  let replicateIndex = 0;
  const trials = await runTrials(replicateCount, async () => {
    const trueWeights = TRUE_WEIGHT_SETS[replicateIndex++ % TRUE_WEIGHT_SETS.length];
    const tree = generateTree(taxonCount, 1.5 / taxonCount, random);
    const { fits } = await selectModels(simulateProtein("", siteCount, random, trueWeights, tree), {
      sets: ["eq3"],
      standardErrors: false,
    });
    return { trueWeights, fits };
  });
  const computeErrors = (criterion: "AIC" | "AICc"): SelectionErrors => {
    const getScore = (fit: FitRecord): number => fit[criterion] ?? Infinity;
    const computeMeanErrorCount = (isNonzero: boolean): number =>
      sum(
        trials.map(({ trueWeights, fits }) => {
          const { weights } = fits.reduce((a, b) => (getScore(b) < getScore(a) ? b : a));
          return Object.keys(trueWeights).filter(
            (weightId) => (trueWeights[weightId] !== 0) === isNonzero && weightId in weights !== isNonzero,
          ).length;
        }),
      ) / replicateCount;
    return { missed: computeMeanErrorCount(true), spurious: computeMeanErrorCount(false) };
  };
  return { AIC: computeErrors("AIC"), AICc: computeErrors("AICc") };
}
