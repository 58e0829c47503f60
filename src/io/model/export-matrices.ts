/** Converts a 20-state model to the exchangeabilities and frequencies that other programs read. */
import { AMINO_ACIDS } from "../../data/amino-acids.ts";
import {
  type EmpiricalMatrix,
  getPairIndex,
  type MatrixMixture,
  PAIR_COUNT,
} from "../../data/empirical-matrix.ts";
import { InputError } from "../../input-error.ts";
import type { ExchangeabilityModel } from "../../models/exchangeabilities.ts";
import { buildModel, getInitialValues, type Model } from "../../models/model.ts";
import { type BlockValues, deserialiseValues, toBlockValues } from "../../models/parameters.ts";
import { type QuantityValues, toFixedValues } from "../../models/quantities.ts";
import { buildRateMatrix } from "../../models/rate-matrix.ts";
import { findUnobservedPairs } from "../../models/reported-values.ts";
import {
  hasCodonStates,
  hasSharedMatrix,
  hasSingleMatrix,
  isMixture,
  type ModelDefinitions,
  type ModelSpec,
} from "../../models/spec.ts";
import { getSpecifiedValues } from "../../models/specified-values.ts";
import { normaliseBySum } from "../../numeric/vectors.ts";
import { parseModel } from "./model-name.ts";

/** Returns the matrix of the model `name`, which must fix every weight and have frequencies that need no data. */
export function matrix(name: string, definitions: ModelDefinitions = {}): EmpiricalMatrix {
  const model = buildProteinModel(name, definitions);
  if (isMixture(model.spec)) {
    const problem = `Model "${name}" is a mixture, so it has no single matrix.`;
    throw new InputError("model", problem, "Use matrixMixture.");
  }
  return exportMatrix(model.exchanges, getSpecifiedValues(model, definitions, { needed: model.terms }));
}

/** Returns the classes of the mixture `name`, which must fix every weight, mixture weight and matrix-specific rate. */
export function matrixMixture(name: string, definitions: ModelDefinitions = {}): MatrixMixture {
  const model = buildProteinModel(name, definitions);
  const needed = model.classes.isRateSpecific ? model.blocks : model.classes.blocks;
  return exportMixture(model, getSpecifiedValues(model, definitions, { needed }));
}

function buildProteinModel(name: string, definitions: ModelDefinitions): Model {
  const spec = parseModel(name, definitions);
  if (spec.siteProfiles) {
    const problem = `Model "${name}" has a matrix for each site.`;
    throw new InputError("model", problem, "Leave out +SSF or +PMSF.");
  }
  if (!hasCodonStates(spec)) return buildModel(spec, definitions);
  const problem = `${spec.base} has codons for states, so it has no 20-state matrix.`;
  throw new InputError("model", problem, "Name a protein model.");
}

/** The fields of a fit's record that determine its matrices. A record in format 1 has no `spec`. */
export interface FittedValues extends QuantityValues {
  model: string;
  spec?: ModelSpec;
  code?: number;
  weights: Record<string, number>;
  spreads?: Record<string, number>;
  exchangeabilities?: number[];
  frequencies: Record<string, number>;
}

/** Returns the matrix that `fit` estimated, or undefined for a mixture or a model with codon states. */
export function fittedMatrix(
  fit: FittedValues,
  definitions: ModelDefinitions = {},
): EmpiricalMatrix | undefined {
  const restored = restoreModel(fit, definitions, hasSingleMatrix);
  return restored && exportMatrix(restored.model.exchanges, restored.values);
}

/** Returns the mixture that `fit` estimated, or undefined if its model is not a mixture or has site profiles. */
export function fittedMixture(
  fit: FittedValues,
  definitions: ModelDefinitions = {},
): MatrixMixture | undefined {
  const restored = restoreModel(fit, definitions, (spec) => isMixture(spec) && !spec.siteProfiles);
  return restored && exportMixture(restored.model, restored.values);
}

/** Returns the exchangeabilities common to the classes of `fit`, at its mean weights, if its model has them. */
export function getSharedExchangeabilities(
  fit: FittedValues,
  definitions: ModelDefinitions,
): readonly number[] | undefined {
  const restored = restoreModel(fit, definitions, hasSharedMatrix);
  return restored && exportMatrix(restored.model.exchanges, restored.values).exchangeabilities;
}

interface TrainedValues {
  exchangeabilities: number[];
  frequencies: number[];
  weights: Record<string, number>;
  unseenPairs?: string[];
  profiles?: { profiles: number[][]; shares: number[] };
}

/** Returns the record fields of `model` at `values`, which were trained on `substitutionCount` substitutions. */
export function exportTrainedValues(
  model: Model,
  values: BlockValues,
  substitutionCount: number,
): TrainedValues {
  const { spec, classes, exchanges } = model;
  const frequencies = classes.getMeanFrequencies(values);
  const profiles = classes.classes.map((item) => [...classes.getClassValues(item, values).frequencies]);
  return {
    exchangeabilities: [...exportMatrix(exchanges, { ...values, frequencies }).exchangeabilities],
    frequencies: [...frequencies],
    weights: Object.fromEntries(spec.weights.map((id) => [id, values[id][0]])),
    unseenPairs: findUnobservedPairs(model, values, substitutionCount),
    profiles: spec.profiles && { profiles, shares: [...values.shares] },
  };
}

/** Rebuilds the model of `fit` and its values, if its specification satisfies `isSupported`. */
function restoreModel(
  fit: FittedValues,
  userDefinitions: ModelDefinitions,
  isSupported: (spec: ModelSpec) => boolean,
): { model: Model; values: BlockValues } | undefined {
  const definitions = { ...userDefinitions, code: fit.code ?? userDefinitions.code };
  const spec = fit.spec ?? parseModel(fit.model, definitions);
  if (!isSupported(spec)) return undefined;
  const { fixed, fixedLists } = toFixedValues(fit);
  const { exchangeabilities } = fit;
  const frequencies = Array.from(AMINO_ACIDS, (residue) => fit.frequencies[residue]);
  const lists = deserialiseValues({
    ...fixedLists,
    ...(exchangeabilities && { exchangeabilities }),
    frequencies,
  });
  const model = buildModel(spec, definitions);
  return { model, values: { ...getInitialValues(model), ...toBlockValues(fixed), ...lists } };
}

function exportMixture(model: Model, values: BlockValues): MatrixMixture {
  const { classes, isRateSpecific, getClassValues } = model.classes;
  // Profiles differ only in frequencies, so the first profile's matrices apply to all of them.
  const matrixClasses = model.spec.profiles
    ? classes
        .filter(({ group }) => group === 0)
        .map((mixtureClass) => ({ ...mixtureClass, frequencies: undefined }))
    : classes;
  const categories = isRateSpecific ? model.rates.getCategories(values) : undefined;
  const proportions = Float64Array.from(matrixClasses, ({ group }) => categories?.proportions[group] ?? 1);
  const mixtureWeights = normaliseBySum(proportions);
  const profiles = classes
    .filter(({ z }) => z === classes[0].z)
    .map(({ frequencies = values.frequencies }) => [...frequencies]);
  return {
    classes: matrixClasses.map((mixtureClass, c) => ({
      matrix: exportMatrix(mixtureClass.exchanges, getClassValues(mixtureClass, values)),
      share: mixtureWeights[c],
      rate: categories?.rates[mixtureClass.group] ?? 1,
    })),
    ...(model.spec.profiles && { profiles: { profiles, shares: [...values.shares] } }),
  };
}

/** Returns exchangeabilities r and frequencies π, scaled so that Q_ij = r_ij π_j has a mean substitution rate of 1. */
function exportMatrix(exchanges: ExchangeabilityModel, values: BlockValues): EmpiricalMatrix {
  const { flux, frequencies } = buildRateMatrix(exchanges, values);
  const exchangeabilities = Array.from({ length: PAIR_COUNT }, () => 0);
  exchanges.first.forEach((i, pair) => {
    const j = exchanges.second[pair];
    exchangeabilities[getPairIndex(i, j)] = flux[pair] / (2 * frequencies[i] * frequencies[j]);
  });
  return { exchangeabilities, frequencies: [...frequencies] };
}
