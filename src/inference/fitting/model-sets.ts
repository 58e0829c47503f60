/** Fits of several models to one dataset: arbitrary models, the sub-models of one model, and candidate matrices. */
import { countParameters } from "../../models/model.ts";
import { embedNestedValues, isNested } from "../../models/nesting.ts";
import { findUnmetDependency, type ModelSpec } from "../../models/spec.ts";
import { addScaled, subtractVectors } from "../../numeric/vectors.ts";
import type { Fitter } from "./fitter.ts";
import { type Fit, type FitStart, getBestFit, getWarmStart, predictStart } from "./optimum.ts";

/** A sub-model with at most this many property weights never stops early: Braun's Table 2 reports it at any rank. */
const MAX_ALWAYS_REPORTED_WEIGHTS = 2;
/** The number of matrices that `fitBestMatrix` fits. In 81 real proteins, the best was always among the top four. */
const MAX_FITTED_MATRICES = 6;

type FitCallback = (fit: Fit) => void;

/** Returns the number of free parameters of a fit, excluding branch lengths. */
export const countFreeParameters = (fit: Fit): number =>
  countParameters(fit.objective.model, fit.fixedParameters);

/** Orders fits by parameter count, then by coordinate count: empirical frequencies are parameters without coordinates. */
const compareDimensions = (a: Fit, b: Fit): number =>
  countFreeParameters(a) - countFreeParameters(b) ||
  a.objective.coordinates.size - b.objective.coordinates.size;

/** Returns `initialFits`, after restarting each whose lnL is below that of a nested model from that model's optimum. */
export async function refitFromNestedModels(fitter: Fitter, initialFits: readonly Fit[]): Promise<Fit[]> {
  const fits = [...initialFits];
  for (const i of Array.from(fits.keys()).sort((a, b) => compareDimensions(fits[a], fits[b]))) {
    const fit = fits[i];
    const betterFits = fits.filter(
      ({ point, spec }) => point.lnL > fit.point.lnL && isNested(spec, fit.spec),
    );
    if (betterFits.length === 0) continue;
    const { model } = fit.objective;
    const nested = getBestFit(betterFits);
    const start =
      nested.objective.model === model
        ? getWarmStart(nested)
        : { values: embedNestedValues(nested.objective.model, nested.point.values, model) };
    fits[i] = getBestFit([fit, await fitter.fit(fit.spec, { ...start, keepsSaturatedLengths: true }, model)]);
    if (fits[i] !== fit) fits[i].objective.evaluationCount += fit.objective.evaluationCount;
  }
  return fits;
}

async function reportFit(pendingFit: Fit | Promise<Fit>, onFit: FitCallback): Promise<Fit> {
  const fit = await pendingFit;
  onFit(fit);
  return fit;
}

/** Fits each of `specs`, calling `onFit` as each finishes. No returned lnL is below that of a nested model. */
export async function fitModels(
  fitter: Fitter,
  specs: readonly ModelSpec[],
  onFit: FitCallback,
): Promise<Fit[]> {
  const fits = await Promise.all(specs.map((spec) => reportFit(fitter.fit(spec), onFit)));
  return refitFromNestedModels(fitter, fits);
}

/** Returns the subsets of `weightIds` that form valid models, smallest first. */
export function listSubModels(weightIds: readonly string[]): string[][] {
  return weightIds
    .reduce<string[][]>((subsets, id) => [...subsets, ...subsets.map((subset) => [...subset, id])], [[]])
    .filter((subset) => !findUnmetDependency(subset))
    .sort((a, b) => a.length - b.length);
}

function isProperSubset(subset: readonly string[], superset: readonly string[]): boolean {
  return subset.length < superset.length && subset.every((id) => superset.includes(id));
}

/**
 * Returns the fits of all sub-models of `fullSpec`, in the order of `listSubModels`. `baseFit` is an existing
 * fit of the model with no weights. Each start depends only on fits that it awaits, so the order of
 * completion changes nothing.
 */
export async function fitSubModels(
  fitter: Fitter,
  fullSpec: ModelSpec,
  { start, baseFit, onFit }: { start?: FitStart; baseFit?: Fit; onFit: FitCallback },
): Promise<Fit[]> {
  const model = fitter.buildModel(fullSpec);
  const pending = new Map<readonly string[], Promise<Fit>>();
  const fitSubModel = async (weights: string[]): Promise<Fit> => {
    const largerModels = [...pending].filter(
      ([ids]) => isProperSubset(weights, ids) && ids.length <= weights.length + 2,
    );
    const fits = await Promise.all(largerModels.map(([, fit]) => fit));
    const [fullFit] = pending.values();
    const canStopEarly = weights.length > MAX_ALWAYS_REPORTED_WEIGHTS && fits.length > 0;
    const referenceLnL = canStopEarly ? (await fullFit).point.lnL : undefined;
    const subStart = fits.length > 0 ? { ...predictSubModelStart(weights, fits), referenceLnL } : start;
    return (weights.length === 0 && baseFit) || fitter.fit({ ...fullSpec, weights }, subStart, model);
  };
  for (const weights of listSubModels(fullSpec.weights).reverse())
    pending.set(weights, reportFit(fitSubModel(weights), onFit));
  return refitFromNestedModels(fitter, (await Promise.all(pending.values())).reverse());
}

/** Returns a start for the sub-model with `weights`, from the `largerFits` that have one or two more property weights. */
function predictSubModelStart(weights: readonly string[], largerFits: Fit[]): FitStart {
  // A parent model has one extra weight. The nearest parent is the one with the lowest lnL.
  const [nearest, ...otherParents] = largerFits
    .filter(({ spec }) => spec.weights.length === weights.length + 1)
    .sort((a, b) => a.point.value - b.point.value);
  for (const parent of otherParents) {
    const grandparent = largerFits.find(({ spec }) =>
      [nearest, parent].every((fit) => isProperSubset(fit.spec.weights, spec.weights)),
    );
    if (!grandparent) continue;
    // Removing the extra weight should move the optimum of `nearest` as it moved that of `grandparent`.
    const x = addScaled(subtractVectors(parent.point.x, grandparent.point.x), 1, nearest.point.x);
    return { ...getWarmStart(nearest), x };
  }
  const [extraId] = nearest.spec.weights.filter((id) => !weights.includes(id));
  return predictStart(nearest, { [extraId]: 0 });
}

/** Fits one general-purpose matrix from the default start. The other candidates start from its optimum. */
function fitReferenceMatrix(fitter: Fitter, candidates: readonly ModelSpec[]): Promise<Fit> {
  return fitter.fit(candidates.find(({ base }) => base === "LG") ?? candidates[0]);
}

async function fitFromReference(fitter: Fitter, spec: ModelSpec, reference: Fit): Promise<Fit> {
  if (spec === reference.spec) return reference;
  return fitter.fit(spec, { ...getWarmStart(reference), referenceLnL: reference.point.lnL });
}

/** Fits all `candidates`, which differ only in their matrix, calling `onFit` as each finishes. */
export async function fitMatrices(
  fitter: Fitter,
  candidates: readonly ModelSpec[],
  onFit: FitCallback,
): Promise<Fit[]> {
  const reference = await fitReferenceMatrix(fitter, candidates);
  return Promise.all(candidates.map((spec) => reportFit(fitFromReference(fitter, spec, reference), onFit)));
}

/** Returns the best fit among `candidates`. Fits only the MAX_FITTED_MATRICES best at `fitReferenceMatrix`'s optimum. */
export async function fitBestMatrix(fitter: Fitter, candidates: readonly ModelSpec[]): Promise<Fit> {
  const reference = await fitReferenceMatrix(fitter, candidates);
  const lnLs = await Promise.all(
    candidates.map((spec) => fitter.likelihood.computeLnL(fitter.buildModel(spec), reference.point.values)),
  );
  const indexes = [...candidates.keys()].sort((a, b) => lnLs[b] - lnLs[a]).slice(0, MAX_FITTED_MATRICES);
  const fits = await Promise.all(indexes.map((i) => fitFromReference(fitter, candidates[i], reference)));
  return getBestFit(fits);
}
