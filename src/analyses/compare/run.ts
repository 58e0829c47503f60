import type { Attachment } from "../../commands/analysis.ts";
import { loadEach, splitOutcomes } from "../../inference/dataset-outcomes.ts";
import { writeSiteLnL } from "../../io/sites/site-writers.ts";
import type { Batch, Stored } from "../../runtime/batch.ts";
import type { AnalysisOutput } from "../../runtime/result-assembly.ts";
import { fitTopologies, getSiteLnL, type TopologyFits } from "./fit-topologies.ts";
import { rankModels } from "./model-ranking.ts";
import type { CompareOptions } from "./options.ts";
import type { CompareResult } from "./result.ts";
import { resampleAlignments, testTopologies } from "./topology-tests.ts";

/** Fits every model on every topology of each dataset in `batch`, and tests the topologies. `seed` is for resampling. */
export async function compareTopologies(
  batch: Batch,
  options: CompareOptions,
  seed: number,
): Promise<AnalysisOutput<CompareResult> & { attachments: Iterable<Attachment> }> {
  const outcomes = await batch.mapDatasets(fitTopologies, options);
  const { datasets, succeeded } = splitOutcomes(outcomes, ({ record }) => record);
  const { tests, profiles } = await testTopologies(succeeded, seed, batch.signal, (job) =>
    batch.runJob(resampleAlignments, job),
  );
  return { datasets, tests: rankModels(tests, datasets), profiles, attachments: listSiteLnLFiles(succeeded) };
}

function* listSiteLnLFiles(alignments: readonly Stored<TopologyFits>[]): Generator<Attachment> {
  for (const fits of loadEach(alignments)) {
    for (const [model, m] of new Map(fits.models.map(({ model }, m) => [model, m]))) {
      const stem = `${fits.record.name}.${model}`;
      yield { directory: "sites/", stem, extension: "sitelh", chunks: writeSiteLnL(getSiteLnL(fits, m)) };
    }
  }
}
