/** Models for partitions or branch sets, whose log-linear terms may be linked as sums of effects. */
import { inverse } from "ml-matrix";
import { createCholeskySolver, type LinearSolver } from "../numeric/linear-algebra.ts";
import { addScaled, createUnitVector, sum } from "../numeric/vectors.ts";
import type { Model } from "./model.ts";
import {
  type BlockValues,
  createBlockDiagonalSolver,
  type DataSummary,
  type FixedParameters,
  getCoordinateIds,
  type ParameterBlock,
  type ParameterPoint,
} from "./parameters.ts";
import type { LogLinearTerm } from "./terms.ts";

/** A ridge on the Fisher information of each effect, which would be zero for an effect that does not change lnL. */
const MIN_INFORMATION = 1e-3;

/** A free parameter of a linked term. In model m, the term's value is Σ effect × loadings[m] over its effects. */
export interface Effect {
  id: string;
  term: LogLinearTerm;
  loadings: readonly number[];
  /** Whether the effect is a slope. If all models are equal, a slope is zero and any other effect equals the term's value. */
  isSlope?: boolean;
}

/** Returns the joint id of the parameter block or term `id` for the model or group `index`. */
export const getIndexedId = (id: string, index: number): string => `${id}:${index}`;

/** Returns the id of the slope effect on the term `id`. */
export const getSlopeId = (id: string): string => `${id}:slope`;

/** Returns an effect on `term` for each group of models. `groups` has each model's group index. */
export function createGroupEffects(term: LogLinearTerm, groups: readonly number[]): Effect[] {
  return Array.from(new Set(groups), (group) => ({
    id: getIndexedId(term.id, group),
    term,
    loadings: groups.map((other) => Number(other === group)),
  }));
}

/** Returns an effect on `term` that is common to all `modelCount` models. */
export function createCommonEffect(term: LogLinearTerm, modelCount: number): Effect {
  return { id: term.id, term, loadings: Array(modelCount).fill(1) };
}

/** Returns the slope of `term` on a covariate that has one of `scores` for each model. */
export function createSlopeEffect(term: LogLinearTerm, scores: readonly number[]): Effect {
  return { id: getSlopeId(term.id), term, loadings: scores, isSlope: true };
}

export interface LinkedModels {
  blocks: ParameterBlock[];
  /** A log-linear term for each effect. */
  terms: LogLinearTerm[];
  /** The scalar parameters that the model names fix, by joint id. */
  fixedParameters: FixedParameters;
  /** Returns the joint values at which every model has `values`. Constant blocks, such as +F frequencies, keep their own. */
  expandValues(values: BlockValues): BlockValues;
  /** Returns the parameter values of the model `index` at the joint `values`. */
  getModelValues(index: number, values: BlockValues): BlockValues;
  /** Applies the chain rule to the `gradients` of the models, and returns the joint gradient. */
  pullBack(gradients: readonly BlockValues[]): BlockValues;
  /** Returns a solver for the approximate Fisher information at `point`, from a summary of each model's data. */
  createInformationSolver(point: ParameterPoint, summaries: readonly DataSummary[]): LinearSolver;
}

/**
 * Links `models`, which must all have the terms of `effects`. Each model has its own copy of the other
 * blocks, unless `sharesBlocks` is set. Without effects, time and memory are linear in the model count.
 */
export function linkModels(
  models: readonly Model[],
  effects: readonly Effect[],
  sharesBlocks = false,
): LinkedModels {
  const linkedTerms = [...new Set(effects.map(({ term }) => term))];
  const isLinked = (id: string): boolean => linkedTerms.some((term) => term.id === id);
  // An owner is a model that has its own unlinked blocks.
  const getOwner = (index: number): number => (sharesBlocks ? 0 : index);
  const ownedBlocks = (sharesBlocks ? models.slice(0, 1) : models).map(({ blocks }, owner) =>
    blocks.flatMap((block) =>
      isLinked(block.id) ? [] : { block, owner, jointId: getIndexedId(block.id, owner) },
    ),
  );
  const selectOwned = (index: number, joint: BlockValues): BlockValues =>
    Object.fromEntries(
      ownedBlocks[getOwner(index)].flatMap(({ block, jointId }) =>
        jointId in joint ? [[block.id, joint[jointId]]] : [],
      ),
    );
  const mapOwned = <Value>(
    getValue: (block: ParameterBlock, owner: number) => Value | undefined,
  ): Record<string, Value> =>
    Object.fromEntries(
      ownedBlocks
        .flat()
        .map(({ block, owner, jointId }) => [jointId, getValue(block, owner)])
        .filter(([, value]) => value !== undefined),
    );
  const terms = effects.map(({ id, term }) => ({ ...term, id }));

  function getModelValues(index: number, values: BlockValues): BlockValues {
    const sums = Object.fromEntries(linkedTerms.map(({ id }) => [id, new Float64Array(1)]));
    for (const { id, term, loadings } of effects) addScaled(sums[term.id], loadings[index], values[id]);
    return { ...selectOwned(index, values), ...sums };
  }

  /** Returns a solver for the unlinked blocks of model `owner`, and the linked terms' information per substitution. */
  function computeOwnerInformation(
    owner: number,
    point: ParameterPoint,
    summary: DataSummary,
  ): { size: number; solve: LinearSolver; perSubstitution: number[][] } {
    const values = getModelValues(owner, point.values);
    const coordinates = { ...selectOwned(owner, point.coordinates) };
    for (const { id, curve } of linkedTerms)
      coordinates[id] = values[id].map((value) => curve.toCoordinate(value));
    const valueGradient = point.valueGradient && selectOwned(owner, point.valueGradient);
    const solve = models[owner].createInformationSolver({ values, coordinates, valueGradient }, summary);
    const ids = getCoordinateIds(models[owner].blocks);
    if (linkedTerms.length === 0) return { size: ids.length, solve, perSubstitution: [] };
    const ownedIndexes = [...ids.keys()].filter((i) => !isLinked(ids[i]));
    const linkedIndexes = linkedTerms.map(({ id }) => ids.indexOf(id));
    const columns = linkedIndexes.map((i) => solve(createUnitVector(ids.length, i)));
    const covariance = columns.map((column) => linkedIndexes.map((i) => column[i]));
    return {
      size: ownedIndexes.length,
      solve(b) {
        const padded = new Float64Array(ids.length);
        ownedIndexes.forEach((i, k) => (padded[i] = b[k]));
        const x = solve(padded);
        return Float64Array.from(ownedIndexes, (i) => x[i]);
      },
      perSubstitution: inverse(covariance, true).div(summary.substitutionCount).to2DArray(),
    };
  }

  return {
    terms,
    blocks: [...terms, ...ownedBlocks.flat().map(({ block, jointId }) => ({ ...block, id: jointId }))],
    fixedParameters: mapOwned(({ id }, owner) => models[owner].spec.fixed[id]),
    getModelValues,

    expandValues(values) {
      const joint = mapOwned(({ id, start, transform }) => (transform ? values[id] : start));
      for (const { id, term, isSlope } of effects) joint[id] = isSlope ? Float64Array.of(0) : values[term.id];
      return joint;
    },

    pullBack(gradients) {
      const joint: Record<string, Float64Array> = mapOwned(({ start }) => new Float64Array(start.length));
      gradients.forEach((gradient, index) => {
        for (const { block, jointId } of ownedBlocks[getOwner(index)])
          addScaled(joint[jointId], 1, gradient[block.id]);
      });
      for (const { id, term, loadings } of effects)
        joint[id] = Float64Array.of(
          sum(gradients.map((gradient, index) => loadings[index] * gradient[term.id][0])),
        );
      return joint;
    },

    createInformationSolver(point, summaries) {
      const counts = summaries.map(({ substitutionCount }) => substitutionCount);
      const ownerSummaries = sharesBlocks ? [{ ...summaries[0], substitutionCount: sum(counts) }] : summaries;
      const owners = ownerSummaries.map((summary, owner) => computeOwnerInformation(owner, point, summary));
      if (effects.length === 0) return createBlockDiagonalSolver(owners);
      const getInformation = (a: Effect, b: Effect): number => {
        const [k, l] = [linkedTerms.indexOf(a.term), linkedTerms.indexOf(b.term)];
        const contributions = counts.map(
          (count, i) => a.loadings[i] * b.loadings[i] * count * owners[getOwner(i)].perSubstitution[k][l],
        );
        return sum(contributions) + (a === b ? MIN_INFORMATION : 0);
      };
      const matrix = Float64Array.from(effects.flatMap((a) => effects.map((b) => getInformation(a, b))));
      const solve = createCholeskySolver(matrix, effects.length);
      return createBlockDiagonalSolver([{ size: effects.length, solve }, ...owners]);
    },
  };
}
