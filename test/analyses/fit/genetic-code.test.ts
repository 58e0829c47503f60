import { expect, test } from "vitest";
import { fit, readTrees, simulate } from "../../../src/index.ts";
import { createTestDataset } from "../../support/random-case.ts";

test.each([1, 2])("a fit records genetic code %i", async (code) => {
  const [tree] = readTrees("(a:0.1,b:0.2,c:0.3);");
  const dataset = createTestDataset(simulate(tree, { model: "LG+E", sites: 50 }), tree);
  const { fits } = await fit(dataset, { models: ["LG+E"], code });
  expect(fits[0].code).toBe(code);
});
