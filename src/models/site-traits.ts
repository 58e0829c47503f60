/** The rate, weights and frequencies of each mixture component, which are averaged over a site's posterior. */
import { AMINO_ACIDS } from "../data/amino-acids.ts";
import type { Model } from "./model.ts";
import type { BlockValues } from "./parameters.ts";
import { hasProfiles, type ModelSpec } from "./spec.ts";
import { getTerms } from "./terms.ts";

/** What distinguishes a model's site classes: the first of these that it has. */
export type ClassKind = "profile" | "matrix" | "quartile" | "rate category";

/** The traits of a model's mixture components. Every array is indexed by component. */
export interface SiteTraits {
  classKind: ClassKind;
  /** The 1-based site class of each component. The rate category of invariant sites is 0. */
  classOf: number[];
  /** An indicator that is 0 for a component of invariant sites, and otherwise 1. */
  isVariable: Float64Array;
  rate: Float64Array;
  /** The values of the weights that vary among sites, keyed by weight id. */
  weights?: Record<string, Float64Array>;
  /** The equilibrium frequencies of a profile mixture, keyed by amino acid. */
  frequencies?: Record<string, Float64Array>;
}

/** Returns the traits of each component of `model` at `values`. */
export function getSiteTraits(model: Model, values: BlockValues): SiteTraits {
  const { spec, classes, componentSpecs } = model;
  const componentValues = componentSpecs.map((item) =>
    classes.getClassValues(classes.classes[item.classIndex], values),
  );
  const getTrait = (blockId: string, index: number): Float64Array =>
    Float64Array.from(componentValues, (blocks) => blocks[blockId][index]);
  return {
    ...classifyComponents(model),
    isVariable: Float64Array.from(componentSpecs, ({ category }) => Number(!isInvariant(model, category))),
    rate: Float64Array.from(model.buildMixture(values).mixture.components, ({ rate }) => rate),
    weights: spec.spreads && Object.fromEntries(spec.spreads.map((id) => [id, getTrait(id, 0)])),
    frequencies:
      spec.profiles &&
      Object.fromEntries(Array.from(AMINO_ACIDS, (residue, i) => [residue, getTrait("frequencies", i)])),
  };
}

const isInvariant = ({ spec, rates }: Model, category: number): boolean =>
  spec.invariant && category === rates.categoryCount - 1;

function classifyComponents(model: Model): Pick<SiteTraits, "classKind" | "classOf"> {
  const { spec, classes, componentSpecs } = model;
  if (spec.profiles || classes.isRateSpecific) {
    const classOf = componentSpecs.map(({ group }) => group + 1);
    return { classKind: spec.profiles ? "profile" : "matrix", classOf };
  }
  // Without profiles or rate-specific matrices, the mixture classes are the quartiles in order.
  if (spec.spreads)
    return { classKind: "quartile", classOf: componentSpecs.map((item) => item.classIndex + 1) };
  const classOf = componentSpecs.map(({ category }) => (isInvariant(model, category) ? 0 : category + 1));
  return { classKind: "rate category", classOf };
}

/** Returns an upper bound on the number of values per site (traits and influences) that depend on the model `spec`. */
export function countModelValuesPerSite(spec: ModelSpec): number {
  return (
    getTerms(spec).length + 2 * (spec.spreads?.length ?? 0) + (hasProfiles(spec) ? AMINO_ACIDS.length : 0)
  );
}
