/** Claims (significant tests of selection) of `fit` and `select`, per dataset and pooled. They use only the records. */

import { CODE_WEIGHTS, type ModelDefinitions, sortWeightIds } from "../models/spec.ts";
import { sum } from "../numeric/vectors.ts";
import {
  type BatchSummary,
  type DatasetRecord,
  type PooledWeight,
  type PropertyTest,
  rankFits,
} from "../records/dataset.ts";
import {
  type FitRecord,
  type Interval,
  MODEL_SETS,
  type ModelSet,
  type WeightEstimates,
} from "../records/fit.ts";
import type { DatasetEntry } from "../records/result.ts";
import { getBestFitsBySet } from "./model-comparison.ts";
import {
  computePooledMean,
  computeWeightedMean,
  dropMissingEstimates,
  estimateBetweenVariance,
  getIntervalOfMean,
  getWeightEstimates,
} from "./pooled-estimates.ts";
import {
  computeNeutralRanges,
  getPropertyWeights,
  type PropertyEstimate,
  restrictToConfirmed,
  testProperties,
  toClaims,
} from "./property-tests.ts";

type ClaimingCommand = "fit" | "select";
type ProfileComparison = { withoutProfiles?: { behind: number } };

/** Returns the best information criterion with profiles minus the best without, summed over `datasets`. */
export function computeProfileDeficit(datasets: readonly ProfileComparison[]): number {
  return -sum(datasets.map(({ withoutProfiles }) => withoutProfiles?.behind ?? 0));
}

/** Returns the number of candidate properties: for `select`, those of the model set `fit.set`, or else those of `fit`. */
function countCandidateProperties({ averages }: DatasetRecord, fit: FitRecord): number {
  const candidateIds = Object.keys(averages?.[fit.set as ModelSet] ?? {});
  if (candidateIds.length === 0) return getPropertyWeights(fit.spec).length;
  return candidateIds.filter((id) => !CODE_WEIGHTS.includes(id)).length;
}

function testFit(dataset: DatasetRecord, fit: FitRecord, definitions: ModelDefinitions): PropertyTest[] {
  if (dataset.unidentifiable || !fit.intervals) return [];
  const ranges = computeNeutralRanges(fit, dataset.residueCounts, definitions);
  const estimates = Object.entries(ranges).flatMap(([weight, neutralRange]) => {
    const interval = fit.intervals?.[weight];
    return interval ? { weight, value: fit.weights[weight], interval, neutralRange } : [];
  });
  const tests = testProperties(fit.model, estimates, countCandidateProperties(dataset, fit));
  return fit.spec.siteProfiles ? withdrawClaims(tests) : tests;
}

/** Site profiles usually come from the same sites, which biases the weights and shrinks their standard errors. */
function withdrawClaims(tests: readonly PropertyTest[]): PropertyTest[] {
  return tests.map((test) =>
    test.outcome === "selection" ? { ...test, outcome: "fixed site profiles" } : test,
  );
}

/**
 * Returns `dataset` with its `propertyTests` and `claims`. For `fit`, every model is tested, and the claims
 * are the best model's. For `select`, only the best model of each model set is tested.
 */
export function addClaims(
  command: ClaimingCommand,
  dataset: DatasetRecord,
  definitions: ModelDefinitions,
): DatasetRecord {
  const testWeights = (fit: FitRecord): PropertyTest[] => testFit(dataset, fit, definitions);
  if (command === "fit") {
    const propertyTests = dataset.fits.flatMap(testWeights);
    const [best] = rankFits(dataset, dataset.fits);
    const claims = toClaims(propertyTests.filter(({ model }) => model === best.model));
    return { ...dataset, propertyTests, claims };
  }
  const { withoutProfiles } = dataset;
  if (!withoutProfiles) {
    const propertyTests = getBestFitsBySet(dataset).flatMap(testWeights);
    return { ...dataset, propertyTests, claims: toClaims(propertyTests) };
  }
  const singleClassTests = new Map(withoutProfiles.winners.map((fit) => [fit.set, testWeights(fit)]));
  const propertyTests = getBestFitsBySet(dataset).flatMap((fit) =>
    restrictToConfirmed(testWeights(fit), singleClassTests.get(fit.set) ?? [], -withoutProfiles.behind),
  );
  return {
    ...dataset,
    withoutProfiles: { ...withoutProfiles, propertyTests: [...singleClassTests.values()].flat() },
    propertyTests,
    claims: toClaims(propertyTests),
  };
}

/** The fields of one fit that pooling needs, so that the datasets need not be in memory together. */
interface PoolMember extends WeightEstimates {
  /** The model's name or, for `select`, the name of its model set. */
  poolName: string;
  neutralRanges: ReadonlyMap<string, Interval>;
  propertyCount: number;
  hasSiteProfiles: boolean;
}

function toPoolMember(
  dataset: DatasetRecord,
  fit: FitRecord,
  poolName: string,
  tests: readonly PropertyTest[] = [],
): PoolMember {
  const { weights, atBound, intervals, profiled, standardErrors, hessianErrors, noErrorBecause } = fit;
  const fitTests = tests.filter(({ model }) => model === fit.model);
  const neutralRanges = new Map(fitTests.map(({ weight, neutralRange }) => [weight, neutralRange]));
  const estimates = { weights, atBound, intervals, profiled, standardErrors, hessianErrors, noErrorBecause };
  const propertyCount = countCandidateProperties(dataset, fit);
  return { ...estimates, poolName, neutralRanges, propertyCount, hasSiteProfiles: !!fit.spec.siteProfiles };
}

/** Pools `weight` over `members`. Each limit of its neutral range is averaged with the precisions of the estimates. */
function poolWeight(
  members: readonly PoolMember[],
  weight: string,
): { pooled: PooledWeight; estimate: PropertyEstimate } | undefined {
  const estimates = getWeightEstimates(members, weight);
  const usableEstimates = dropMissingEstimates(estimates);
  const tau2 = estimateBetweenVariance([usableEstimates]);
  const summary = computePooledMean(usableEstimates, tau2);
  const { proteins: datasets, mean, limit, standardError } = summary;
  const interval = getIntervalOfMean(summary);
  if (!interval || mean === null || standardError === null) return undefined;
  const [lower, upper] = [0, 1].map((side) => {
    const limits = estimates.flatMap((estimate, index) => {
      const range = members[index].neutralRanges.get(weight) ?? [0, 0];
      return estimate ? { ...estimate, value: range[side] ?? NaN } : [];
    });
    const { value } = computeWeightedMean(limits, tau2);
    return Number.isNaN(value) ? null : value;
  });
  const includesAbsent = members.some(({ weights }) => !(weight in weights));
  const meanFields = { mean, ...(limit && { limit }), standardError, interval };
  return {
    pooled: { model: members[0].poolName, weight, datasets, ...meanFields, includesAbsent },
    estimate: { weight, value: mean, interval, neutralRange: [lower, upper] },
  };
}

function poolMembers(members: readonly PoolMember[]): Omit<BatchSummary, "claims"> {
  const weightIds = sortWeightIds(members.flatMap(({ weights }) => Object.keys(weights)));
  const results = weightIds.flatMap((weightId) => poolWeight(members, weightId) ?? []);
  const estimates = results
    .map(({ estimate }) => estimate)
    .filter(({ weight }) => !CODE_WEIGHTS.includes(weight));
  const [member] = members;
  const tests = member ? testProperties(member.poolName, estimates, member.propertyCount) : [];
  const propertyTests = member?.hasSiteProfiles ? withdrawClaims(tests) : tests;
  return { pooled: results.map(({ pooled }) => pooled), propertyTests };
}

/**
 * Pools each model's weights over `datasets`, which are loaded one at a time and must have their
 * `propertyTests`. For `select`, it pools the best models of each set. With a single dataset, it returns that
 * dataset's tests and claims.
 */
export function summariseBatch(
  command: ClaimingCommand,
  datasets: readonly (() => DatasetEntry)[],
): BatchSummary {
  const members: PoolMember[] = [];
  const singleClassMembers: PoolMember[] = [];
  const profileComparisons: ProfileComparison[] = [];
  let lastDataset: DatasetRecord | undefined;
  for (const load of datasets) {
    const dataset = load();
    if ("error" in dataset) continue;
    lastDataset = dataset;
    const { propertyTests, withoutProfiles } = dataset;
    if (withoutProfiles) profileComparisons.push({ withoutProfiles: { behind: withoutProfiles.behind } });
    if (dataset.unidentifiable) continue;
    for (const fit of command === "fit" ? dataset.fits : getBestFitsBySet(dataset))
      members.push(toPoolMember(dataset, fit, command === "fit" ? fit.model : fit.set, propertyTests));
    for (const fit of withoutProfiles?.winners ?? [])
      singleClassMembers.push(toPoolMember(dataset, fit, fit.set, withoutProfiles?.propertyTests));
  }
  const poolNames = command === "fit" ? new Set(members.map(({ poolName }) => poolName)) : MODEL_SETS;
  const profileDeficit = computeProfileDeficit(profileComparisons);
  const pools = Array.from(poolNames, (name) => {
    const isInPool = ({ poolName }: PoolMember): boolean => poolName === name;
    const { pooled, propertyTests: tests } = poolMembers(members.filter(isInPool));
    if (profileComparisons.length === 0) return { pooled, tests };
    const singleClassTests = poolMembers(singleClassMembers.filter(isInPool)).propertyTests;
    return { pooled, tests: restrictToConfirmed(tests, singleClassTests, profileDeficit) };
  });
  const pooled = pools.flatMap((pool) => pool.pooled);
  if (datasets.length === 1)
    return { pooled, propertyTests: lastDataset?.propertyTests ?? [], claims: lastDataset?.claims ?? [] };
  const propertyTests = pools.flatMap((pool) => pool.tests);
  return { pooled, propertyTests, claims: toClaims(propertyTests) };
}
