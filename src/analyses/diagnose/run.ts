/** Runs `diagnose`: finds the substitutions that a model fits poorly, and the properties that would improve it. */
import { PAIR_COUNT } from "../../data/empirical-matrix.ts";
import { createFailureError, type DatasetOutcome, loadOrThrow } from "../../inference/dataset-outcomes.ts";
import { formatModelName } from "../../models/spec.ts";
import { createRandom } from "../../numeric/random.ts";
import { addScaled, clamp, sum } from "../../numeric/vectors.ts";
import type { Batch } from "../../runtime/batch.ts";
import type { AnalysisOutput } from "../../runtime/result-assembly.ts";
import { listCandidates, rankCandidates, screenCandidates, selectShortlist } from "./candidates.ts";
import {
  computeGeneResiduals,
  type FitState,
  fitCandidates,
  type GeneResiduals,
  parseDiagnosedModel,
} from "./gene-fits.ts";
import type { DiagnoseOptions } from "./options.ts";
import { computeResiduals, type PairScores, testModel } from "./residuals.ts";
import type { DiagnoseResult, Diagnosis } from "./result.ts";

/** The minimum gene count for genes to be the sampling units. Fewer are split into about TOTAL_BLOCK_COUNT site blocks. */
const MIN_GENE_UNIT_COUNT = 20;
const TOTAL_BLOCK_COUNT = 128;

/** Tests the model's pair residuals over the datasets of `batch`, and ranks the candidate properties. */
export async function diagnoseDatasets(
  batch: Batch,
  { candidates: properties, ...options }: DiagnoseOptions,
  seed: number,
): Promise<AnalysisOutput<DiagnoseResult>> {
  const spec = parseDiagnosedModel(options);
  const fitGenes = async (geneCount: number): Promise<[DatasetOutcome<GeneResiduals>[], number]> => {
    const blockCount = geneCount < MIN_GENE_UNIT_COUNT ? Math.ceil(TOTAL_BLOCK_COUNT / geneCount) : 1;
    const taskOptions = { ...options, blockCount, seed };
    const outcomes = await batch.mapDatasets(computeGeneResiduals, taskOptions, { cachesDatasets: true });
    const successCount = outcomes.filter((load) => !("error" in load())).length;
    if (successCount === 0) throw createFailureError(outcomes);
    const hasTooFewUnits = 2 * successCount < Math.min(geneCount, MIN_GENE_UNIT_COUNT);
    return hasTooFewUnits ? fitGenes(successCount) : [outcomes, blockCount];
  };
  const [outcomes, blockCount] = await fitGenes(batch.size);
  const { statistics, gains, fitStates } = sumGenes(outcomes);

  // The pooled scores are screened under the most common genetic code.
  const statesByCode = Map.groupBy(fitStates.values(), ({ code }) => code);
  const [[code]] = [...statesByCode].sort(([, a], [, b]) => b.length - a.length);
  const definitions = { ...options, code };
  const candidates = listCandidates(spec, definitions, properties);
  const screened = screenCandidates(candidates, spec, definitions, statistics);
  const shortlist = selectShortlist(screened);
  const taskOptions = {
    ...options,
    shortlist: shortlist.map(({ name, letter, values }) => ({ name, letter, values })),
  };
  const refits = await batch.mapDatasets(
    fitCandidates,
    (index) => ({ ...taskOptions, fitState: fitStates.get(index) as FitState }),
    { indexes: [...fitStates.keys()] },
  );
  return {
    datasets: outcomes.map((load) => () => {
      const gene = load();
      return "error" in gene ? gene : gene.record;
    }),
    tests: [testModel(statistics)],
    residuals: computeResiduals(statistics),
    candidates: rankCandidates(screened, shortlist, refits.map(loadOrThrow), spec, createRandom(seed)),
    diagnosis: {
      model: formatModelName(spec),
      units: { kind: blockCount > 1 ? "runs of sites" : "genes", count: statistics.units.length },
      screened: screened.length,
      gains,
      ...computeGainProportion(gains, spec.weights.length > 0),
    },
  };
}

/** Sums the counts and gains of the successful `outcomes`. `fitStates` is keyed by dataset index. */
function sumGenes(outcomes: readonly DatasetOutcome<GeneResiduals>[]): {
  statistics: PairScores;
  gains: Diagnosis["gains"];
  fitStates: Map<number, FitState>;
} {
  const [observed, expected] = [new Float64Array(PAIR_COUNT), new Float64Array(PAIR_COUNT)];
  const units: PairScores["units"] = [];
  const gains = { weights: { found: 0, byChance: 0 }, free: { found: 0, byChance: 0 } };
  const fitStates = new Map<number, FitState>();
  for (const [index, load] of outcomes.entries()) {
    const gene = load();
    if ("error" in gene) continue;
    addScaled(observed, 1, Float64Array.from(gene.observed));
    addScaled(expected, 1, Float64Array.from(gene.expected));
    const proportion = sum(gene.expected) / gene.scores.length;
    for (const scores of gene.scores) units.push({ scores: Float64Array.from(scores), proportion });
    for (const key of ["weights", "free"] as const) {
      gains[key].found += gene.gains[key].found;
      gains[key].byChance += gene.gains[key].byChance;
    }
    fitStates.set(index, gene.fitState);
  }
  const totalCount = sum(expected);
  for (const unit of units) unit.proportion /= totalCount;
  return { statistics: { observed, expected, units }, gains, fitStates };
}

/** Returns the weights' proportion of GTR20's lnL gain, both net of chance; null without weights or a gain above 3 SE. */
function computeGainProportion(
  { weights, free }: Diagnosis["gains"],
  hasWeights: boolean,
): Pick<Diagnosis, "share" | "shareError"> {
  const netGain = free.found - free.byChance;
  // The gain by chance has a variance of about its mean, in both the real and the simulated data.
  const standardError = Math.sqrt(2 * free.byChance);
  if (!hasWeights || !(netGain > 3 * standardError)) return { share: null, shareError: null };
  const share = clamp((weights.found - weights.byChance) / netGain, 0, 1);
  return { share, shareError: (share * standardError) / netGain };
}
