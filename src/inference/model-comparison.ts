/** Compares fits by information criteria and Akaike weights (Burnham and Anderson 2002), and by likelihood-ratio tests. */

import { getNestingPosition } from "../models/nesting.ts";
import { formatModelName, withRequiredWeights } from "../models/spec.ts";
import { computeChiSquareTail } from "../numeric/distributions.ts";
import { dot, multiplyBy, subtractVectors, sum } from "../numeric/vectors.ts";
import { computeDeltaCriterion, type DatasetRecord, type NestedTest, rankFits } from "../records/dataset.ts";
import { type Criterion, type FitRecord, MODEL_SETS, type ModelSet } from "../records/fit.ts";
import { countFreeParameters } from "./fitting/model-sets.ts";
import type { Fit } from "./fitting/optimum.ts";

type Ranking = Required<Pick<DatasetRecord, "criterion" | "best" | "fits" | "notices">>;

/** Which fits on one topology are compared with each other. */
export type ComparisonScope = "all" | "within sets";

/** The largest ratio of parameters to sites at which AICc selects better models than AIC, measured by simulation. */
const MAX_PARAMETERS_PER_SITE = 0.4;

/** Chooses one criterion for all `fits`: `requested`, or AIC where AICc is undefined or (unless requested) overcorrects. */
function chooseCriterion(
  fits: readonly FitRecord[],
  siteCount: number,
  requested?: Criterion,
): { criterion: Criterion; notices: string[] } {
  const k = Math.max(...fits.map((fit) => fit.k));
  const useAic = (cause: string): ReturnType<typeof chooseCriterion> => ({
    criterion: "AIC",
    notices: fits.length > 1 ? [`${cause}, so models are ranked by AIC.`] : [],
  });
  if (requested && requested !== "AICc") return { criterion: requested, notices: [] };
  if (siteCount <= k + 1) return useAic("AICc is undefined with so few sites (n ≤ k + 1)");
  if (requested || k <= MAX_PARAMETERS_PER_SITE * siteCount) return { criterion: "AICc", notices: [] };
  return useAic("AICc overcorrects with so few sites (n < 2.5k)");
}

/** Returns `fits`, in their order, with `delta` and `akaikeWeight` within `scope`, and the best model of each set. */
export function scoreFits(
  fits: readonly FitRecord[],
  siteCount: number,
  requested?: Criterion,
  scope: ComparisonScope = "within sets",
): Ranking {
  const { criterion, notices } = chooseCriterion(fits, siteCount, requested);
  const scored = fits.map((fit) => ({ ...fit, delta: 0, akaikeWeight: 1 }));
  const getGroupKey = ({ set, topology, spec }: FitRecord): string =>
    `${scope === "all" ? "" : set} ${topology} ${spec.siteProfiles?.source}`;
  for (const comparedFits of Map.groupBy(scored, getGroupKey).values()) {
    const [bestFit] = rankFits({ criterion }, comparedFits);
    for (const fit of comparedFits) fit.delta = computeDeltaCriterion({ criterion }, fit, bestFit);
    const total = sum(comparedFits.map(({ delta }) => Math.exp(-delta / 2)));
    for (const fit of comparedFits) fit.akaikeWeight = Math.exp(-fit.delta / 2) / total;
  }
  const best: Ranking["best"] = {};
  for (const set of MODEL_SETS) {
    const members = scored.filter((fit) => fit.set === set);
    if (members.length > 0) best[set] = rankFits({ criterion }, members)[0].model;
  }
  return { criterion, best, fits: scored, notices };
}

/** Returns the best fit of `set` in `dataset`, if that set was fitted. */
export function getBestFitOfSet(dataset: DatasetRecord, set: ModelSet): FitRecord | undefined {
  return dataset.fits.find((fit) => fit.set === set && fit.model === dataset.best?.[set]);
}

/** Returns the best fit of each model set in `dataset`, in rank order. In a tie, the simpler set is first. */
export function getBestFitsBySet(dataset: DatasetRecord): FitRecord[] {
  const bestFits = MODEL_SETS.flatMap((set) => getBestFitOfSet(dataset, set) ?? []);
  return rankFits(dataset, bestFits);
}

/** Returns the eq3 fit of `dataset` with exactly `weightIds`, such as `GT`. An empty string gives F81. */
export function findEq3SubModel(dataset: DatasetRecord, weightIds: string): FitRecord | undefined {
  return dataset.fits.find((fit) => fit.set === "eq3" && Object.keys(fit.weights).join("") === weightIds);
}

/** Whether a fit is in Braun's Table 2, which has the smallest eq3 model that contains each weight. */
export function isInTable2({ set, weights }: FitRecord): boolean {
  const weightIds = Object.keys(weights);
  return set === "eq3" && weightIds.some((id) => withRequiredWeights(id).length === weightIds.length);
}

/** Returns the fit of the same matrix as `fit` without weights, or of F81 if `fit` is an empirical matrix. */
function findBaselineFit(dataset: DatasetRecord, fit: FitRecord): FitRecord | undefined {
  if (fit.set === "empirical") return findEq3SubModel(dataset, "");
  return dataset.fits.find(
    ({ set, base, weights }) => set === fit.set && base === fit.base && Object.keys(weights).length === 0,
  );
}

/** Returns the lnL of `fit` minus that of `reference`, per site. */
export function computeLnLDifferencePerSite(
  { sites }: Pick<DatasetRecord, "sites">,
  fit: Pick<FitRecord, "lnL">,
  reference: Pick<FitRecord, "lnL">,
): number {
  return (fit.lnL - reference.lnL) / sites;
}

/** Returns Braun's ΔlnL/site of `fit` over `reference`, by default its baseline, or undefined if that was not fitted. */
export function computeGainPerSite(
  dataset: DatasetRecord,
  fit: FitRecord,
  reference = findBaselineFit(dataset, fit),
): number | undefined {
  return reference && computeLnLDifferencePerSite(dataset, fit, reference);
}

/** The smallest lnL gain that counts as nonzero. A smaller one is within the optimiser's tolerance. */
const MIN_LNL_GAIN = 1e-3;

/**
 * Returns a likelihood-ratio test for each nested pair of `fits`. Under the null model the squared site lnL
 * differences sum to about 2ΔlnL. The statistic is divided by the ratio of the two, if above 1, which
 * estimates the ratio of the sandwich variance to the inverse Hessian along the line between the fits.
 */
export async function testNestedModels(fits: readonly Fit[]): Promise<NestedTest[]> {
  const pairs = fits.flatMap((alternative) =>
    fits.flatMap((nullFit) => {
      const df = countFreeParameters(alternative) - countFreeParameters(nullFit);
      const position = df > 0 ? getNestingPosition(nullFit.spec, alternative.spec) : undefined;
      return position === undefined ? [] : { pair: [nullFit, alternative], df, position };
    }),
  );
  const tested = fits.filter((fit) => pairs.some(({ pair }) => pair.includes(fit)));
  const patternLnLs = await Promise.all(
    tested.map(({ objective, point }) =>
      objective.likelihood.computePatternLnL(objective.model, point.values),
    ),
  );
  return pairs.map(({ pair, df, position }) => {
    const { patterns, siteCount } = pair[1].objective.likelihood;
    const [nullLnLs, alternativeLnLs] = pair.map((fit) => patternLnLs[tested.indexOf(fit)]);
    const gains = subtractVectors(alternativeLnLs, nullLnLs);
    const gain = pair[1].point.lnL - pair[0].point.lnL;
    const squares = dot(multiplyBy(gains.slice(), gains), patterns.patternWeights) - gain ** 2 / siteCount;
    const statistic = gain > MIN_LNL_GAIN ? 2 * gain : 0;
    const scale = statistic > 0 ? Math.max(1, squares / statistic) : 1;
    const computeTail = (df: number): number =>
      df > 0 || statistic === 0 ? computeChiSquareTail(statistic / scale, df) : 0;
    // On a boundary, the null distribution is an equal mixture of χ²(df) and χ²(df − 1) (Self and Liang 1987).
    const p = position === "edge" ? (computeTail(df) + computeTail(df - 1)) / 2 : computeTail(df);
    const [inner, outer] = pair.map(({ spec }) => formatModelName(spec));
    return { inner, outer, statistic, df, scale, p };
  });
}
