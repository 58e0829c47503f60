import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { fit, lnl, readAlignment, readTrees, renderReport, simulate } from "../../../src/index.ts";
import { parseModel } from "../../../src/io/model/model-name.ts";
import { sum } from "../../../src/numeric/vectors.ts";
import { buildTables, createResult } from "../../report/fixtures.ts";
import { createTestDataset, createTestFitter } from "../../support/random-case.ts";

function readYeastProtein(name: string, siteCount = Infinity) {
  const readFixture = (file: string) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
  const { names, sequences } = readAlignment(readFixture(`${name}.fasta`));
  const alignment = { names, sequences: sequences.map((sequence) => sequence.slice(0, siteCount)) };
  return createTestDataset(alignment, readTrees(readFixture("species.nwk"))[0]);
}

describe("50 sites of Ptc1p, whose tree length under profiles has two distant optima", () => {
  let result: Awaited<ReturnType<typeof fit>>;
  beforeAll(async () => {
    result = await fit(readYeastProtein("Ptc1p", 50), { models: ["LG+C10Opt"] });
  });

  test("the record has a range of tree lengths in place of an estimate", () => {
    const [{ lnL, treeLength, treeLengthRange, tree }] = result.fits;
    expect(lnL).toBeGreaterThan(-257.15);
    expect(treeLength).toBeNull();
    expect(treeLengthRange[0]).toBeLessThan(2);
    expect(treeLengthRange[1]).toBeCloseTo(sum(readTrees(tree)[0].lengths), 3);
    expect(result.notices.filter((notice) => notice.includes("tree length"))).toHaveLength(1);
  });

  test("the text and HTML reports show no tree length", async () => {
    expect(await renderReport(result, "text")).toMatch(/Tree length +undetermined/);
    const html = await renderReport(result, "html");
    expect(html).toContain("undetermined");
    expect(html).toContain("without branch lengths");
  });

  test("fits.tsv has no tree length", () => {
    const { header, rows } = buildTables(createResult("fit", [result])).find(({ id }) => id === "fits");
    expect(rows[0][header.indexOf("lnL")]).toBe(result.fits[0].lnL);
    expect(rows[0][header.indexOf("treeLength")]).toBeNull();
  });
});

test("one unrelated sequence leaves the tree length undetermined, and the tree still gives the lnL", async () => {
  const [tree] = readTrees("((a:0.1,b:0.1):0.1,c:0.2,d:90);");
  const alignment = simulate(tree, { model: "LG+E", sites: 200, seed: 2 });
  const [record] = (await fit(createTestDataset(alignment, tree), { models: ["LG+E"] })).fits;
  expect(record.treeLength).toBeNull();
  const [evaluation] = (await lnl(createTestDataset(alignment, readTrees(record.tree)[0]), { model: "LG+E" }))
    .fits;
  expect(evaluation.lnL).toBeCloseTo(record.lnL, 4);
  expect(evaluation.treeLength).toBeCloseTo(sum(readTrees(record.tree)[0].lengths), 4);
});

test.each(["LG+G4", "LG+I+G4", "LG+R3"])(
  "two distant sequences do not determine the tree length under %s",
  async (model) => {
    const [tree] = readTrees("(a:1.5,b:1.5);");
    const alignment = simulate(tree, { model: "LG+I{0.4}+E", sites: 80, seed: 1 });
    const [{ treeLength, treeLengthRange }] = (
      await fit(createTestDataset(alignment, tree), { models: [model] })
    ).fits;
    expect(treeLength).toBeNull();
    expect(treeLengthRange[1] / treeLengthRange[0]).toBeGreaterThan(2.99);
  },
);

test.each(["LG+G4", "LG+I+G4", "LG+R4", "LG4X", "LG+C10+F"])(
  "a whole protein determines the tree length under %s",
  async (model) => {
    expect(
      (await createTestFitter(readYeastProtein("Ung1p")).fit(parseModel(model))).lengthRange,
    ).toBeUndefined();
  },
);
