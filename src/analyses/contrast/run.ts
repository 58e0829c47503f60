/** Runs `contrast`: in several passes over whole proteins, or gene by gene for site partitions or branch sets. */
import type { DatasetOutcome } from "../../inference/dataset-outcomes.ts";
import type { SubproblemSolver } from "../../inference/fitting/shared-parameters.ts";
import { InputError, selectByFrontEnd } from "../../input-error.ts";
import { formatModelName, getFreeWeightIds } from "../../models/spec.ts";
import type { FailedDataset } from "../../records/dataset.ts";
import type { Batch } from "../../runtime/batch.ts";
import type { AnalysisOutput } from "../../runtime/result-assembly.ts";
import { compareProteins } from "./heterogeneity.ts";
import type { ClassOptions, ContrastOptions } from "./options.ts";
import { compareBranchSets } from "./partitions/by-branches.ts";
import { compareSitePartitions } from "./partitions/by-sites.ts";
import { poolPartitionContrasts } from "./partitions/pool-genes.ts";
import {
  fitDivergenceModel,
  fitProtein,
  fitWithFixedWeights,
  type ProteinFit,
  parseContrastModel,
} from "./protein-fits.ts";
import {
  computeGroupDivergences,
  DIVERGENCE_MODEL,
  type ProteinSample,
  toProteinSample,
} from "./protein-sample.ts";
import type { ContrastRecord, ContrastResult, PartitionContrastResult } from "./result.ts";
import {
  compareGroups,
  regressOnCovariate,
  splitAtMedian,
  validateCovariate,
  validateGroups,
} from "./trait-tests.ts";

/** Compares the site partitions or branch sets of each gene in `batch` under `model`, and pools the genes. */
export async function contrastPartitions(
  batch: Batch,
  options: ClassOptions,
  model: string,
): Promise<AnalysisOutput<PartitionContrastResult>> {
  const task = options.by === "sites" ? compareSitePartitions : compareBranchSets;
  const datasets = await batch.mapDatasets(task, options);
  const contrast = poolPartitionContrasts(datasets, { by: options.by, model });
  return { datasets, tests: contrast.tests, contrast };
}

/** A protein whose unconstrained fit succeeded. `index` is its dataset index in the batch. */
interface Protein {
  index: number;
  sample: ProteinSample;
  loadFit: () => ProteinFit;
}

type Solutions = Awaited<ReturnType<typeof fitWithFixedWeights>>;

/** Aborts the optimisation of shared weights, which must restart without a protein that has failed. */
class ProteinFailedError extends Error {}

/** Fits each protein in `batch` separately, and tests for differences among them, between groups or along a covariate. */
export async function contrastProteins(
  batch: Batch,
  options: ContrastOptions,
): Promise<AnalysisOutput<ContrastResult>> {
  const { groups, covariates } = batch;
  assertProteinCount(batch.size);
  if (options.covariate !== undefined) validateCovariate(options.covariate, [...covariates.values()]);
  else if (groups.size > 0) validateGroups([...groups.values()]);
  const spec = parseContrastModel(options);
  const createSample = (fit: ProteinFit): ProteinSample =>
    toProteinSample(fit, groups.get(fit.record.name), covariates.get(fit.record.name));
  const outcomes = await batch.mapDatasets(fitProtein, options, {
    cachesDatasets: true,
    computesErrors: true,
  });
  const failures = new Map<number, FailedDataset>();
  let proteins: Protein[] = [];
  for (const [index, load] of outcomes.entries()) {
    const fit = load();
    if ("error" in fit) failures.set(index, fit);
    else proteins.push({ index, sample: createSample(fit), loadFit: load as () => ProteinFit });
  }

  let heterogeneity: Omit<ContrastRecord, "model"> | undefined;
  while (!heterogeneity) {
    proteins = proteins.filter(({ index }) => !failures.has(index));
    assertProteinCount(proteins.length, failures.values().next().value);
    const testable = proteins.filter(({ sample }) => sample.isTestable);
    const testableSamples = testable.map(({ sample }) => sample);
    const solver = createSolver(batch, options, testable, failures);
    try {
      heterogeneity = await compareProteins(testableSamples, getFreeWeightIds(spec), solver);
    } catch (error) {
      if (!(error instanceof ProteinFailedError)) throw error;
    }
  }

  const fitDivergenceSamples = async (): Promise<ProteinSample[]> => {
    const fits = await batch.mapDatasets(
      fitDivergenceModel,
      (index) => ({ ...options, ...(outcomes[index]() as ProteinFit).fitterState }),
      { indexes: proteins.map(({ index }) => index) },
    );
    return fits.flatMap((load) => {
      const fit = load();
      return "error" in fit ? [] : createSample(fit);
    });
  };
  const samples = proteins.map(({ sample }) => sample);
  const hasTrait = options.covariate !== undefined || groups.size > 0;
  const trait = hasTrait ? await compareByTrait(samples, options, fitDivergenceSamples) : {};
  return {
    datasets: outcomes.map((load, index) => () => failures.get(index) ?? (load() as ProteinFit).record),
    tests: (trait.covariate ?? trait.groups)?.tests ?? heterogeneity.proteinTests,
    contrast: { model: formatModelName(spec), ...heterogeneity, ...trait },
  };
}

function assertProteinCount(count: number, failure?: FailedDataset): void {
  if (count >= 2) return;
  const hint = failure
    ? `${failure.name} failed: ${failure.error}`
    : selectByFrontEnd({
        command: "Give several alignments, or --partitions.",
        library: "Give several datasets.",
      });
  throw new InputError("data", `A contrast needs two or more proteins, but has ${count}.`, hint);
}

/**
 * Returns the solver for one optimisation of shared weights. Each of `proteins` continues from its state in the
 * previous iteration. If one fails, the solver adds it to `failures` and throws.
 */
function createSolver(
  batch: Batch,
  options: ContrastOptions,
  proteins: Protein[],
  failures: Map<number, FailedDataset>,
): SubproblemSolver {
  const positions = new Map(proteins.map(({ index }, position) => [index, position]));
  const mapOptions = { indexes: [...positions.keys()], cachesDatasets: true, isCheckpointed: false };
  let previousSets: number[] = [];
  let previousOutcomes: DatasetOutcome<Solutions>[] = [];
  return async (requests) => {
    const outcomes = await batch.mapDatasets(
      fitWithFixedWeights,
      (index) => {
        const position = positions.get(index) ?? 0;
        const { fitterState, optima } = proteins[position].loadFit();
        const previous = previousOutcomes[position]?.() as Solutions | undefined;
        const subproblems = requests.map(({ setIndex, values }) => ({
          values,
          state: previous?.[previousSets.indexOf(setIndex)].state,
        }));
        return { ...options, ...fitterState, optima, subproblems };
      },
      mapOptions,
    );
    [previousSets, previousOutcomes] = [requests.map(({ setIndex }) => setIndex), outcomes];
    return outcomes.map((load, position) => {
      const solutions = load();
      if (!("error" in solutions)) return solutions.map(({ result }) => result);
      failures.set(proteins[position].index, solutions);
      throw new ProteinFailedError();
    });
  };
}

/**
 * Tests the covariate of `options` or, if it has none, the groups. If the taxa vary with that trait and no model was
 * named, the test is repeated on `fitDivergenceSamples`, whose weights do not depend on divergence.
 */
async function compareByTrait(
  samples: readonly ProteinSample[],
  options: ContrastOptions,
  fitDivergenceSamples: () => Promise<ProteinSample[]>,
): Promise<Pick<ContrastRecord, "groups" | "covariate" | "depth">> {
  const { covariate: name } = options;
  const weightIds = getFreeWeightIds(parseContrastModel(options));
  const divergences = computeGroupDivergences(name === undefined ? samples : splitAtMedian(samples, name));
  const repeatTest = async <Tests>(
    test: (samples: ProteinSample[], weightIds: string[]) => Tests,
  ): Promise<{ check?: Tests & { model: string } }> => {
    if (!divergences || options.model) return {};
    const spec = parseContrastModel({ ...options, model: DIVERGENCE_MODEL });
    const tests = test(await fitDivergenceSamples(), getFreeWeightIds(spec));
    return { check: { model: DIVERGENCE_MODEL, ...tests } };
  };
  if (name === undefined) {
    const groups = compareGroups(samples, weightIds);
    return divergences
      ? { groups, depth: { groups: divergences, ...(await repeatTest(compareGroups)) } }
      : { groups };
  }
  const values = samples.flatMap(({ name: dataset, covariate: value }) =>
    value === undefined ? [] : { dataset, value },
  );
  const regression = regressOnCovariate(samples, weightIds);
  const covariate = { name, values, ...regression, ...(await repeatTest(regressOnCovariate)) };
  return divergences ? { covariate, depth: { groups: divergences } } : { covariate };
}
