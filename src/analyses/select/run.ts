/** The protocol of Braun (2018): the empirical matrices, every eq3 sub-model, and every eq4 sub-model on the best matrix. */
import type { Dataset } from "../../data/dataset.ts";
import { addClaims } from "../../inference/claims.ts";
import { withDatasetCode } from "../../inference/dataset-settings.ts";
import { createDatasetRecord, recordFit } from "../../inference/fit-records.ts";
import type { ExecutionContext } from "../../inference/fitting/context.ts";
import type { Fitter } from "../../inference/fitting/fitter.ts";
import type { Fit } from "../../inference/fitting/optimum.ts";
import { createFitterWithCode } from "../../inference/genetic-code-choice.ts";
import { getBestFitsBySet, isInTable2 } from "../../inference/model-comparison.ts";
import { fitModelSets, planSelection, type SelectPlan } from "../../inference/model-selection.ts";
import { getOneSidedLimit, isUndetermined } from "../../inference/pooled-estimates.ts";
import { computeLnLDecreaseAtBound, estimateUncertainty, getTerm } from "../../inference/uncertainty.ts";
import { sum } from "../../numeric/vectors.ts";
import {
  type AveragedWeight,
  computeDeltaCriterion,
  type DatasetRecord,
  rankFits,
} from "../../records/dataset.ts";
import type { FitRecord, ModelSet } from "../../records/fit.ts";
import type { SelectOptions } from "./options.ts";

/** The Akaike weight below which a model changes no model average by 0.005, even with an estimate at its bound. */
const MIN_AKAIKE_WEIGHT = 2.5e-4;
/** The magnitude below which a property weight is too far from its bound to bias a model average. */
const MIN_UNBOUNDED_WEIGHT = 3;
/** A property weight may be unbounded if moving it to its bound decreases lnL by less than this threshold. */
const MAX_UNBOUNDED_LNL_DECREASE = 6;

interface RecordedFit {
  record: FitRecord;
  fit: Fit;
}

/** Fits and ranks the model sets of `rawOptions` on `dataset`. The best model of each set gets confidence intervals. */
export async function selectModels(
  dataset: Dataset,
  rawOptions: SelectOptions = {},
  context: ExecutionContext = {},
): Promise<DatasetRecord> {
  const options = withDatasetCode(dataset, rawOptions);
  const plan = planSelection(options);
  const { fullModel, singleClassCandidates } = plan;
  const fitter = await createFitterWithCode(dataset, options, context, [fullModel], singleClassCandidates);
  const record = await runSelection(fitter, plan);
  if (!fullModel.profiles) return addClaims("select", record, options);
  const singleClass = await runSelection(fitter, planSelection({ ...options, profiles: undefined }));
  // The criteria differ only if one selection had too few sites for AICc, and used AIC.
  const criterion = singleClass.criterion === record.criterion ? (record.criterion ?? "AIC") : "AIC";
  const [best, bestSingleClass] = [record, singleClass].map(({ fits }) => rankFits({ criterion }, fits)[0]);
  const behind = computeDeltaCriterion({ criterion }, bestSingleClass, best);
  const withoutProfiles = { behind, winners: getBestFitsBySet(singleClass) };
  return addClaims("select", { ...record, withoutProfiles }, options);
}

async function runSelection(fitter: Fitter, plan: SelectPlan): Promise<DatasetRecord> {
  const fits = await fitModelSets(fitter, plan);
  const records = fits.map(({ fit, set }) => recordFit(fitter, fit, set));
  const dataset = createDatasetRecord(fitter, records);
  const { unidentifiable } = dataset;
  const rankedFits = dataset.fits
    .map((record, i) => ({ record, fit: fits[i].fit }))
    .sort((a, b) => (a.record.delta ?? 0) - (b.record.delta ?? 0));
  const getMembers = (set: ModelSet): RecordedFit[] => rankedFits.filter(({ record }) => record.set === set);
  if (fitter.settings.standardErrors !== false)
    await Promise.all(plan.sets.map((set) => addIntervals(getMembers(set), unidentifiable)));
  const averages: DatasetRecord["averages"] = {};
  for (const set of plan.sets.filter((set) => set !== "empirical")) {
    const members = getMembers(set).map(({ record }) => record);
    const weightIds = plan.fullModel.weights.filter((id) => members.some(({ weights }) => id in weights));
    averages[set] = Object.fromEntries(
      weightIds.map((id) => [id, averageWeight(members, id, !unidentifiable)]),
    );
  }
  const baseChoice = plan.sets.includes("eq4") && !plan.bases && { baseChosenFrom: plan.candidates.length };
  return { ...dataset, ...baseChoice, averages };
}

/**
 * Returns the model average of `weightId` over `fits`, which are one model set in rank order. All estimates
 * are censored at the first one-sided confidence limit among `fits`.
 */
function averageWeight(
  fits: readonly FitRecord[],
  weightId: string,
  isIdentifiable: boolean,
): AveragedWeight {
  const members = fits.filter(({ weights }) => weightId in weights);
  const influentialFits = members.filter(
    ({ intervals, akaikeWeight = 0 }) => intervals && akaikeWeight > MIN_AKAIKE_WEIGHT,
  );
  const support = Math.min(1, sum(members.map(({ akaikeWeight = 0 }) => akaikeWeight)));
  const prior = members.length / fits.length;
  if (!isIdentifiable || influentialFits.some((fit) => isUndetermined(fit, weightId)))
    return { support, prior, estimate: null };
  const bound = influentialFits.map((fit) => getOneSidedLimit(fit, weightId)).find(Boolean);
  const censorValue = (value: number): number =>
    bound ? (bound.limit === "lower" ? Math.min : Math.max)(value, bound.value) : value;
  const terms = members.map(({ akaikeWeight = 0, weights }) => akaikeWeight * censorValue(weights[weightId]));
  return { support, prior, estimate: sum(terms), ...(bound && { limit: bound.limit }) };
}

/**
 * Adds confidence intervals to the first of `members` (one model set, in rank order), and to any other member
 * with a possibly unbounded property weight that is used in Braun's Table 2 or in a model average.
 */
async function addIntervals(members: readonly RecordedFit[], unidentifiable?: string): Promise<void> {
  // A model average needs only one confidence interval for each property weight.
  const checkedIds = new Set<string>();
  for (const [rank, { record, fit }] of members.entries()) {
    const isPossiblyUnbounded = async (id: string): Promise<boolean> => {
      const weight = record.weights[id];
      const isAveraged = (record.akaikeWeight ?? 0) > MIN_AKAIKE_WEIGHT && !checkedIds.has(id);
      if (!(isInTable2(record) || (isAveraged && Math.abs(weight) > MIN_UNBOUNDED_WEIGHT))) return false;
      return (await computeLnLDecreaseAtBound(fit, getTerm(fit, id), weight)) < MAX_UNBOUNDED_LNL_DECREASE;
    };
    const weightIds = Object.keys(record.weights);
    const needsInterval = unidentifiable
      ? [isInTable2(record)]
      : await Promise.all(weightIds.map(isPossiblyUnbounded));
    if (rank > 0 && !needsInterval.includes(true)) continue;
    Object.assign(record, await estimateUncertainty(fit, unidentifiable));
    for (const [i, id] of weightIds.entries()) if (needsInterval[i]) checkedIds.add(id);
  }
}
