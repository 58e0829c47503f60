/** Chooses the models that `compare` uses when none is named. */
import { EMPIRICAL_MATRICES } from "../../data/matrices.generated.ts";
import { subsamplePatterns } from "../../data/patterns.ts";
import { recordFit } from "../../inference/fit-records.ts";
import { createProgressCounter } from "../../inference/fitting/context.ts";
import { Fitter } from "../../inference/fitting/fitter.ts";
import { type Fit, getWarmStart } from "../../inference/fitting/optimum.ts";
import { scoreFits } from "../../inference/model-comparison.ts";
import { fitModelSets, planSelection } from "../../inference/model-selection.ts";
import { parseModel } from "../../io/model/model-name.ts";
import { PROFILE_MIXTURE_MATRICES } from "../../models/exchangeabilities.ts";
import { formatModelName, type ModelSpec, withWeights } from "../../models/spec.ts";
import { findMaxIndex } from "../../numeric/vectors.ts";
import type { DatasetRecord } from "../../records/dataset.ts";

/** The number of evenly spaced sites to which candidate mixtures are fitted, if the data have more site patterns. */
const MAX_SAMPLE_SIZE = 2000;
const REFERENCE_MATRIX = "LG";

/**
 * Returns the best `MATRIX:weightIds+C20+F+G4` over all built-in matrices on the tree of `fitter`, with its fit if
 * that used every site. The reference matrix is fitted and the others are scored at its estimates. Matrices estimated
 * under profiles need different branch lengths and score low there, so they form a separate group. The
 * highest-scoring matrix of each group is fitted too, and the three fits are ranked by lnL on all sites.
 */
export async function chooseMixture(
  fitter: Fitter,
  weightIds: readonly string[],
): Promise<{ spec: ModelSpec; fit?: Fit }> {
  const { data, topology, settings, context } = fitter;
  const getSpec = (matrix: string): ModelSpec =>
    parseModel(`${matrix}:${weightIds.join("")}+C20+F+G4`, settings);
  const matrixGroups = [
    Object.keys(EMPIRICAL_MATRICES).filter((matrix) => matrix !== REFERENCE_MATRIX),
    PROFILE_MIXTURE_MATRICES,
  ];
  const patterns = subsamplePatterns(data.patterns, MAX_SAMPLE_SIZE);
  const sampleFitter =
    patterns === data.patterns ? fitter : new Fitter({ ...data, patterns }, topology, settings, context);
  const onFit = createProgressCounter(context, 1 + matrixGroups.length);

  const referenceFit = await sampleFitter.fit(getSpec(REFERENCE_MATRIX));
  onFit(referenceFit);
  const { values, lnL: referenceLnL } = referenceFit.point;
  const fitBestOfGroup = async (matrices: readonly string[]): Promise<Fit> => {
    const specs = matrices.map(getSpec);
    // The property weights were estimated for the reference matrix, so the other matrices omit them.
    const models = specs.map((spec) => sampleFitter.buildModel(withWeights(spec, [])));
    const scores = await Promise.all(
      models.map((model) => sampleFitter.likelihood.computeLnL(model, values)),
    );
    const start = { ...getWarmStart(referenceFit), referenceLnL };
    const fit = await sampleFitter.fit(specs[findMaxIndex(scores)], start);
    onFit(fit);
    return fit;
  };
  const fits = [referenceFit, ...(await Promise.all(matrixGroups.map(fitBestOfGroup)))];
  const fullLnLs = await Promise.all(
    fits.map(({ objective, point }) => fitter.likelihood.computeLnL(objective.model, point.values)),
  );
  const bestFit = fits[findMaxIndex(fullLnLs)];
  return { spec: bestFit.spec, fit: sampleFitter === fitter ? bestFit : undefined };
}

interface DefaultModels {
  /** The chosen models, in the order of `DEFAULT_CHOICES`. */
  specs: ModelSpec[];
  /** The existing fits of `specs`, on the topology on which the models were chosen. */
  fits: Fit[];
  ranking: Pick<DatasetRecord, "criterion" | "best" | "modelsChosenOn">;
}

/** Runs Braun's model selection on the topology of `fitters` with the highest LG lnL, independently of input order. */
export async function chooseModels(fitters: readonly Fitter[]): Promise<DefaultModels> {
  const lgFits = await Promise.all(fitters.map((fitter) => fitter.fit(parseModel("LG"))));
  const fitter = fitters[findMaxIndex(lgFits.map(({ point }) => point.lnL))];
  const { criterion: requestedCriterion, code, properties } = fitter.settings;
  const plan = planSelection({ code, properties });
  const setFits = await fitModelSets(fitter, plan);
  const { criterion, best } = scoreFits(
    setFits.map(({ fit, set }) => recordFit(fitter, fit, set).record),
    fitter.likelihood.siteCount,
    requestedCriterion,
  );
  const names = [formatModelName(parseModel("F81")), ...plan.sets.flatMap((set) => best[set] ?? [])];
  const fits = names.flatMap(
    (name) => setFits.find(({ fit }) => formatModelName(fit.spec) === name)?.fit ?? [],
  );
  const mixture = await chooseMixture(fitter, plan.fullModel.weights);
  return {
    specs: [...fits.map(({ spec }) => spec), mixture.spec, { ...mixture.spec, frequencies: "own" }],
    fits: mixture.fit ? [...fits, mixture.fit] : fits,
    ranking: { criterion, best, modelsChosenOn: fitter.topology.name },
  };
}
