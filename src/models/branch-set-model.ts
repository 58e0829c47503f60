/** A model whose property weights differ among branch sets. Frequencies and rates do not, so the tree needs no root. */
import { sum } from "../numeric/vectors.ts";
import { type Effect, type LinkedModels, linkModels } from "./linked-models.ts";
import type { MixtureModel, Model, OptimisableModel } from "./model.ts";
import type { LogLinearTerm } from "./terms.ts";

type BranchSetModel = OptimisableModel &
  MixtureModel &
  Pick<LinkedModels, "fixedParameters" | "expandValues" | "getModelValues">;

/** Returns the free terms that must vary by branch set, because their variation is confounded with that of the weights. */
export function getConfoundedTerms({ terms, spec }: Model): LogLinearTerm[] {
  return terms.filter(({ id, isConfoundedWithWeights }) => isConfoundedWithWeights && !(id in spec.fixed));
}

/** Returns `model` with log-linear terms that are sums of `effects`. `setOfBranch` maps a branch to its loadings index. */
export function createBranchSetModel(
  model: Model,
  setOfBranch: Int32Array,
  effects: readonly Effect[],
): BranchSetModel {
  const models = effects[0].loadings.map(() => model);
  const linked = linkModels(models, effects, true);
  // The eigensystems are ordered by branch set, and then by mixture class.
  const classCount = model.classes.classes.length;
  const eigenSystemIndexes = model.classes.classes.map((_, c) =>
    setOfBranch.map((set) => set * classCount + c),
  );
  return {
    ...linked,
    observedStateOf: model.observedStateOf,
    componentCount: model.componentCount,
    rates: { getVariance: (values) => model.rates.getVariance(linked.getModelValues(0, values)) },

    buildMixture(values) {
      const sets = models.map((_, set) => model.buildMixture(linked.getModelValues(set, values)));
      const components = sets[0].mixture.components.map((component, c) => ({
        ...component,
        eigenSystemIndex: eigenSystemIndexes[model.componentSpecs[c].classIndex],
      }));
      const eigenSystems = sets.flatMap(({ mixture }) => mixture.eigenSystems);
      return {
        mixture: { ...sets[0].mixture, eigenSystems, components },
        pullBack(gradient) {
          // All branch sets have the same components, so only set 0 gets the component derivatives.
          const zeros = new Float64Array(model.componentCount);
          const gradients = sets.map(({ pullBack }, set) =>
            pullBack({
              ...gradient,
              ...(set > 0 && { mixtureWeights: zeros, rates: zeros }),
              eigenSystems: gradient.eigenSystems.slice(set * classCount, (set + 1) * classCount),
            }),
          );
          return linked.pullBack(gradients);
        },
      };
    },

    createInformationSolver(point, summary) {
      const { lengths } = point.values;
      const setLengths = models.map(() => 0);
      setOfBranch.forEach((set, branch) => (setLengths[set] += lengths[branch]));
      const treeLength = sum(lengths);
      const counts = setLengths.map((length) => (summary.substitutionCount * length) / treeLength);
      const summaries = counts.map((substitutionCount) => ({ ...summary, substitutionCount }));
      return linked.createInformationSolver(point, summaries);
    },
  };
}
