import { describe, it } from "vitest";
import { parseModel } from "../../src/io/model/model-name.ts";
import { buildModel } from "../../src/models/model.ts";
import { sum } from "../../src/numeric/vectors.ts";
import { createSeedChecker, expectRelativelyClose } from "../support/property-checks.ts";
import { createTestFitter, generateRandomCase } from "../support/random-case.ts";
import { computeReferenceSiteLnL } from "../support/reference-likelihood.ts";
import { MODEL_CASES } from "./model-cases.ts";

const checkSeeds = createSeedChecker(2018);

describe.each(MODEL_CASES)("$modelName", ({ modelName, isExpensive, caseOptions }) => {
  const model = buildModel(parseModel(modelName), {});

  it("matches the reference lnL at every site", () =>
    checkSeeds(isExpensive ? 6 : 20, async (seed) => {
      const { dataset, spec, values } = generateRandomCase(seed, modelName, caseOptions);
      const { likelihood } = createTestFitter(dataset);
      const patternLnL = await likelihood.computePatternLnL(model, values);
      const expected = computeReferenceSiteLnL(dataset, spec, values);
      expected.forEach((lnL, site) =>
        expectRelativelyClose(patternLnL[likelihood.patterns.patternOfSite[site]], lnL, 1e-7),
      );
      expectRelativelyClose(await likelihood.computeLnL(model, values), sum(expected), 1e-7);
    }));
});
