import { expect, test } from "vitest";
import { measureProteinRejectionRates } from "../../bench/calibration/rejections.ts";
import { parseDataset, splitColumnsRandomly } from "../../bench/calibration/replicates.ts";
import { createRandom, DEFAULT_SEED } from "../../src/numeric/random.ts";
import { DATA_DIRECTORY, readDataText } from "../support/real-data.ts";

test.skipIf(!DATA_DIRECTORY)(
  "the biases of 100 short proteins do not accumulate into a group difference",
  async () => {
    const dataset = parseDataset(
      "chaperonins",
      readDataText("bench/chaperonins.fasta"),
      readDataText("bench/chaperonins.nwk"),
    );
    const random = createRandom(DEFAULT_SEED);
    const { meanStatisticRatios } = await measureProteinRejectionRates(
      () => splitColumnsRandomly(dataset, 100, random),
      3,
    );
    // The ratio's sampling error is about 0.05. Without the small-sample correction, the ratio is 1.2.
    expect(Math.abs(meanStatisticRatios[0] - 1)).toBeLessThan(0.1);
  },
);
