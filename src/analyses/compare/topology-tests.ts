/** The second stage of `compare`: resamples the fitted site lnLs, for each alignment and for their total. */
import { createYielder } from "../../inference/fitting/context.ts";
import { drawPermutation } from "../../numeric/bootstrap.ts";
import { createRandom, DEFAULT_SEED } from "../../numeric/random.ts";
import { findMaxIndex, sum } from "../../numeric/vectors.ts";
import { getSiteLnL, type TopologyFits } from "./fit-topologies.ts";
import { type IndexedScore, scoreTopologies } from "./p-values.ts";
import { addRellSample, createRellSample, REPLICATE_COUNT, type RellSample, resampleSites } from "./rell.ts";
import type { SupportProfile, UnrankedTest } from "./result.ts";

const MAX_PROFILE_STEP_COUNT = 250;
/** The job size is independent of the thread count, so that the order of summation is too. */
const ALIGNMENTS_PER_JOB = 8;
/** Bounds memory: each topology takes 4 MB in every resampling job whose result is not yet added to the total. */
const MAX_PENDING_TOPOLOGY_COUNT = 32;

/** Accumulates each topology's lnL along the concatenated alignments. */
class SupportProfileBuilder {
  /** The site counts at which the cumulative lnL is sampled. */
  private readonly positions: number[];
  /** The cumulative lnL at `positions`, indexed by [topology][position]. */
  private readonly samples: number[][];
  private readonly cumulativeLnL: Float64Array;
  private siteOffset = 0;

  constructor(topologyCount: number, siteCount: number) {
    const stepCount = Math.min(siteCount, MAX_PROFILE_STEP_COUNT);
    this.positions = Array.from({ length: stepCount + 1 }, (_, i) => Math.round((i * siteCount) / stepCount));
    this.samples = Array.from({ length: topologyCount }, () => [0]);
    this.cumulativeLnL = new Float64Array(topologyCount);
  }

  /** Appends one alignment's `siteLnL` ([topology][site]). */
  add(siteLnL: readonly Float64Array[]): void {
    const { positions, cumulativeLnL, siteOffset } = this;
    this.samples.forEach((samples, topology) => {
      for (let site = 0; site < siteLnL[topology].length; site++) {
        cumulativeLnL[topology] += siteLnL[topology][site];
        if (siteOffset + site + 1 === positions[samples.length]) samples.push(cumulativeLnL[topology]);
      }
    });
    this.siteOffset += siteLnL[0].length;
  }

  /** Returns a `SupportProfile` for each of `topologies` except the one with the highest total lnL. */
  build(choice: string, topologies: readonly string[]): SupportProfile[] {
    const best = findMaxIndex(this.cumulativeLnL);
    return topologies.flatMap((topology, t) => {
      const deltaLnL = this.samples[t].map((lnL, position) => this.samples[best][position] - lnL);
      return t === best ? [] : { choice, topology, sites: this.positions, deltaLnL };
    });
  }
}

export interface ResamplingJob {
  /** Site lnLs, indexed by [alignment][topology][site]. */
  siteLnLs: Float64Array[][];
  /** The index of the job's first alignment among all alignments. */
  firstIndex: number;
  seed: number;
  hasTotal: boolean;
}

/** One job's output. `scores` is indexed by [alignment][topology]; `subtotal` is empty unless the job `hasTotal`. */
type ResamplingResult = { scores: IndexedScore[][]; subtotal: RellSample };

/** Resamples and tests the alignments of one job. The function is pure, so it can run on any thread. */
export function resampleAlignments({
  siteLnLs,
  firstIndex,
  seed,
  hasTotal,
}: ResamplingJob): ResamplingResult {
  const buffers = createRellSample(Math.max(...siteLnLs.map(({ length }) => length))).replicates;
  const subtotal = createRellSample(hasTotal ? siteLnLs[0].length : 0);
  const order = drawPermutation(REPLICATE_COUNT, createRandom(seed + 1));
  const scores = siteLnLs.map((siteLnL, i) => {
    const sample = resampleSites(siteLnL, seed, buffers);
    if (hasTotal) addRellSample(subtotal, sample, [order, firstIndex + i + 1]);
    return scoreTopologies(sample);
  });
  return { scores, subtotal };
}

/**
 * Returns the tests by alignment, model and topology, followed by the totals if all `alignments` have the same
 * topologies. Alignments are loaded a few at a time for one model at a time, so memory is independent of their number.
 */
export async function testTopologies(
  alignments: readonly (() => TopologyFits)[],
  seed = DEFAULT_SEED,
  signal?: AbortSignal,
  runJob = async (job: ResamplingJob): Promise<ResamplingResult> => resampleAlignments(job),
): Promise<{ tests: UnrankedTest[]; profiles: SupportProfile[] }> {
  if (alignments.length === 0) return { tests: [], profiles: [] };
  const headers = alignments.map((load) => {
    const { record, topologies, models } = load();
    const keys = models.map(({ choice, model }) => ({ dataset: record.name, choice, model }));
    return { siteCount: record.sites, topologies, keys };
  });
  const [{ topologies, keys }] = headers;
  const hasSameTopologies = headers.every((header) => header.topologies.join("\n") === topologies.join("\n"));
  const hasTotal = hasSameTopologies && alignments.length > 1;
  const maxPendingCount = Math.ceil(MAX_PENDING_TOPOLOGY_COUNT / topologies.length);
  const siteCount = sum(headers.map((header) => header.siteCount));

  const tests = alignments.map((): UnrankedTest[] => []);
  const totals: UnrankedTest[] = [];
  const profiles: SupportProfile[] = [];
  const yieldToEventLoop = createYielder(signal);
  for (const [m, { choice, model }] of keys.entries()) {
    const total = createRellSample(hasTotal ? topologies.length : 0);
    const profileBuilder = new SupportProfileBuilder(topologies.length, siteCount);
    const pendingJobs: [firstIndex: number, Promise<ResamplingResult>][] = [];
    const collectOldestJob = async (): Promise<void> => {
      const [[firstIndex, promise]] = pendingJobs.splice(0, 1);
      const { scores, subtotal } = await promise;
      for (const [i, byTopology] of scores.entries()) {
        const header = headers[firstIndex + i];
        tests[firstIndex + i].push(...createTestRows(byTopology, header.keys[m], header.topologies, 1));
      }
      addRellSample(total, subtotal);
    };
    for (let firstIndex = 0; firstIndex < alignments.length; firstIndex += ALIGNMENTS_PER_JOB) {
      await yieldToEventLoop();
      const loaders = alignments.slice(firstIndex, firstIndex + ALIGNMENTS_PER_JOB);
      const siteLnLs = loaders.map((load) => getSiteLnL(load(), m));
      if (hasSameTopologies) for (const siteLnL of siteLnLs) profileBuilder.add(siteLnL);
      const promise = runJob({ siteLnLs, firstIndex, seed, hasTotal });
      // Prevents an unhandled rejection if an earlier job fails before this one is awaited.
      promise.catch(() => {});
      if (pendingJobs.push([firstIndex, promise]) >= maxPendingCount) await collectOldestJob();
    }
    while (pendingJobs.length > 0) await collectOldestJob();
    const hasOneModel = headers.every((header) => header.keys[m].model === model);
    const key = { dataset: "total", choice, model: hasOneModel ? model : choice };
    if (hasTotal) totals.push(...createTestRows(scoreTopologies(total), key, topologies, alignments.length));
    if (hasSameTopologies) profiles.push(...profileBuilder.build(choice, topologies));
  }
  return { tests: [...tests.flat(), ...totals], profiles };
}

function createTestRows(
  scores: readonly IndexedScore[],
  key: Pick<UnrankedTest, "dataset" | "choice" | "model">,
  topologies: readonly string[],
  alignmentCount: number,
): UnrankedTest[] {
  return scores.map(({ tiedIndexes, ...score }, t) => {
    const indistinguishableFrom = tiedIndexes.map((index) => topologies[index]);
    return { ...key, topology: topologies[t], alignments: alignmentCount, ...score, indistinguishableFrom };
  });
}
