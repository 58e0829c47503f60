import { describe, test } from "vitest";
import { parseDataset } from "../../bench/calibration/replicates.ts";
import { DATA_DIRECTORY, readDataText } from "../support/real-data.ts";
import { expectReferenceCovariances } from "../support/reference-covariances.ts";

describe.skipIf(!DATA_DIRECTORY)("standard errors match a sandwich estimator from the full Hessian", () => {
  test.each(["chaperonins", "hsp90", "bird-synj2", "vertebrates"])("%s", (name) =>
    expectReferenceCovariances(
      parseDataset(name, readDataText(`bench/${name}.fasta`), readDataText(`bench/${name}.nwk`)),
      "VPCAGT",
    ),
  );
});
