import * as fc from "fast-check";
import { expect, it } from "vitest";
import { isSameTopology } from "../../../src/data/splits.ts";
import { readTrees, simulate } from "../../../src/index.ts";
import { encodeDataset } from "../../../src/inference/fitting/fitter.ts";
import { inferTree, searchFromFit } from "../../../src/inference/search/infer-tree.ts";
import { parseModel } from "../../../src/io/model/model-name.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import { createTestDataset, generateRandomTree } from "../../support/random-case.ts";
import { fitTree, listNniNeighbours } from "../../support/topologies.ts";

/** The minimum lnL gain of an NNI move, 0.02, plus the convergence tolerance of two fits. */
const LNL_TOLERANCE = 0.04;

async function searchFromTree(alignment, initialTree, model) {
  const { fitter, fit } = await fitTree(alignment, initialTree, model);
  return searchFromFit(fitter, fit);
}

// The models have no free parameter. A neighbour's fit re-optimises all branch lengths, not just the local 5.
it.each([
  ["LG+F+G4{0.8}", 12, 7],
  ["F81+FQ+E", 16, 9],
  ["F81+C10+E", 5, 5],
  ["LG+C10+G4{0.8}", 3, 6],
])("a search under %s returns an NNI optimum, from BIONJ or a random tree", (model, numRuns, maxTaxonCount) =>
  fc.assert(
    fc.asyncProperty(
      fc.nat(),
      fc.integer({ min: 4, max: maxTaxonCount }),
      fc.boolean(),
      async (seed, taxonCount, hasRandomStart) => {
        const random = createRandom(seed);
        // Long branches next to short ones make parsimony and likelihood disagree.
        const drawLength = () => (random() < 0.35 ? 0.5 + 0.5 * random() : 0.04 * random());
        const trueTree = generateRandomTree(taxonCount, random, drawLength);
        const alignment = simulate(trueTree, { model: model.replace("+F+", "+"), sites: 400, seed });
        const tree = hasRandomStart
          ? await searchFromTree(alignment, generateRandomTree(taxonCount, random, drawLength), model)
          : (
              await inferTree(
                encodeDataset(createTestDataset(alignment, trueTree), {}),
                [parseModel(model)],
                {},
                {},
              )
            ).tree;

        const { lnL } = (await fitTree(alignment, tree, model)).fit.point;
        const neighbours = listNniNeighbours(tree);
        expect(neighbours).toHaveLength(2 * (taxonCount - 3));
        for (const neighbour of neighbours)
          expect((await fitTree(alignment, neighbour, model)).fit.point.lnL).toBeLessThan(
            lnL + LNL_TOLERANCE,
          );
      },
    ),
    {
      seed: 1,
      numRuns,
      endOnFailure: true,
    },
  ),
);

it("a search that starts from the long-branch tree returns the true tree", async () => {
  const [trueTree, longBranchTree] = readTrees("((a:1,b:0.03):0.04,c:1,d:0.03);((a,c),b,d);");
  const alignment = simulate(trueTree, { model: "LG+G4{0.8}", sites: 8000 });
  expect(isSameTopology(await searchFromTree(alignment, longBranchTree, "LG+G4"), trueTree)).toBe(true);
});

it("on quartets with two long branches, the search reaches the best of the three trees from each of them", () =>
  fc.assert(
    fc.asyncProperty(fc.nat(), async (seed) => {
      const model = "F81+FQ+G4{1}";
      const random = createRandom(seed);
      const [longLength, innerLength] = [0.6 + random(), 0.05 * random()];
      const trees = readTrees(
        `((a:${longLength},b:0.03):${innerLength},c:${longLength},d:0.03);((a,c),b,d);((a,d),b,c);`,
      );
      const alignment = simulate(trees[0], { model, sites: 2000, seed });
      const fits = await Promise.all(trees.map((tree) => fitTree(alignment, tree, model)));
      const bestLnL = Math.max(...fits.map(({ fit }) => fit.point.lnL));
      for (const initialTree of trees) {
        const tree = await searchFromTree(alignment, initialTree, model);
        const { lnL } = fits[trees.findIndex((candidate) => isSameTopology(candidate, tree))].fit.point;
        expect(lnL).toBeGreaterThan(bestLnL - LNL_TOLERANCE);
      }
    }),
    { seed: 1, numRuns: 5, endOnFailure: true },
  ));
