/** Invalid calls that a type checker would reject, as a JavaScript caller can make them. */
import { describe, expect, test } from "vitest";
import * as library from "../../src/index.ts";
import { readText } from "../cli/run.ts";

type Untyped = Record<keyof typeof library, (...args: unknown[]) => unknown>;
const js = library as unknown as Untyped;
const { analyse, compare, fit, likelihoodFunction, lnl, readDataset, renderReport } = library;

const alignment = ">a\nMKVLAW\n>b\nMKILAW\n>c\nMRVLGW\n>d\nMRVIGF\n";
const tree = "((a:0.1,b:0.2):0.1,c:0.1,d:0.3);";
const gene = { name: "gene", alignment, tree };
const cds = { alignment: ">a\nATGAAAGTT\n>b\nATGAAGGTT\n>c\nATGCGAGTT\n>d\nATGCGAATT\n", tree };
const input = { name: "gene", alignment: library.readAlignment(alignment) };
const [bareTree] = library.readTrees(tree);
const LG = { model: "LG+E" };

async function expectInputError(run: () => unknown, code: string, message: string) {
  const promise = Promise.resolve().then(run);
  await expect(promise).rejects.toMatchObject({ name: "InputError", code });
  await expect(promise).rejects.toThrow(message);
}

test.each([
  [() => js.readDataset({ alignment, trees: tree }), "Did you mean tree?"],
  [() => js.readDataset({ alignment, topologies: [] }), 'no key "topologies"'],
  [() => js.readDataset(alignment), "is not text"],
  [() => js.readDataset({ alignment, tree: null }), "is not text"],
  [() => js.readDataset(gene, { dropextra: true }), "Did you mean dropExtra?"],
  [() => js.readDataset(gene, { kind: "dna" }), "Choose from protein, codon"],
  [() => js.readDataset(gene, { translate: "false" }), "Give a boolean"],
  [() => js.prepareDataset(gene), "Text goes to readDataset"],
  [() => js.prepareDataset({ ...input, tree: bareTree }), 'no key "tree"'],
  [() => js.prepareDataset({ ...input, topologies: [bareTree] }), "[{ name, tree }]"],
  [() => js.prepareDataset(input, { dropextra: true }), "Did you mean dropExtra?"],
  [() => js.inspect(input, { dropextra: true }), "Did you mean dropExtra?"],
  [() => js.fit(), "is not text"],
  [() => js.fit(input), "go to prepareDataset"],
  [() => js.fit(gene, "LG"), "not an object"],
  [() => js.lnl(gene), "No model was given"],
  [() => js.lnl(gene, { model: ["LG"] }), "Give a string"],
  [() => js.likelihoodFunction(gene, { models: ["LG"] }), "Did you mean model?"],
  [() => js.analyse("fit", gene), "No list of datasets"],
  [() => js.analyse("fit", []), "No list of datasets"],
  [() => js.analyse("fit", [gene, { alignment, trees: tree }]), "Did you mean tree?"],
  [() => js.analyse("fit", [cds], { models: ["M0"], translate: true }), "Leave out `translate`"],
  [() => js.analyse("lnl", [gene], {}), "No model was given"],
  [() => js.analyse("inspect", [gene], { foo: 1 }), 'no option "foo"'],
  [() => js.analyse("amp observed", [gene], { maxpairs: 1 }), "Did you mean maxPairs?"],
  [() => js.ampCurves({ pam: [1] }), "Did you mean pams?"],
  [() => js.ampObserved([], { kapa: 1 }), "Did you mean kappa?"],
  [() => js.tallyPairs(readDataset(gene), { maxpairs: 1 }), "Did you mean maxPairs?"],
  [() => js.chapmanKolmogorov({ taus: [1] }), "Did you mean tau?"],
  [() => js.simulate(bareTree, { ...LG, sites: 5, sed: 2 }), "Did you mean seed?"],
  [async () => js.renderReport(await lnl(gene, LG), "json"), "Choose from text, markdown, html"],
  [async () => js.renderReport(await lnl(gene, LG), "text", { al: true }), "Did you mean all?"],
])("an invalid call is rejected, case %#", (run, message) => expectInputError(run, "option", message));

test("a kind or a format may be in any letter case", async () => {
  expect(js.readDataset(cds, { kind: "Codon" })).toEqual(readDataset(cds, { kind: "codon" }));
  expect(js.prepareDataset(input, { kind: "Protein" })).toEqual(library.prepareDataset(input));
  expect(await js.renderReport(await lnl(gene, LG), "HTML")).toMatch(/^<!doctype html>/i);
});

test("one options object is accepted by every step, and an input may have extra keys", async () => {
  const options = { ...LG, dropExtra: true, code: 2 };
  const extended = { ...input, topologies: [{ name: "tree", tree: bareTree }], locus: 7 };
  const { fits } = await lnl(library.prepareDataset(extended, options), options);
  expect(fits[0].code).toBe(2);
});

test("text is accepted in place of a dataset, and is prepared for the model", async () => {
  expect(await fit(gene, { models: ["LG+E"] })).toEqual(await fit(readDataset(gene), { models: ["LG+E"] }));
  const options = { model: "M0{kappa=2,omega=0.5}+FQ" };
  const { fits } = await lnl(readDataset(cds, { kind: "codon" }), options);
  expect(await (await likelihoodFunction(cds, options)).lnL()).toBeCloseTo(fits[0].lnL, 9);
});

test("a context may be an instance of a class", async () => {
  const context = new (class {
    reportedModels: string[] = [];
    onProgress({ model }: library.FitProgress) {
      this.reportedModels.push(model);
    }
  })();
  await fit(gene, { models: ["LG+E"] }, context);
  expect(context.reportedModels).toEqual(["LG+E"]);
});

test("Methods mentions translation only if the data were translated", async () => {
  const hasTranslationNote = async (...args: Parameters<typeof lnl>) =>
    (await renderReport(await lnl(...args), "markdown")).includes("were translated");
  expect(await hasTranslationNote(readDataset(gene), { ...LG, translate: true })).toBe(false);
  expect(await hasTranslationNote(readDataset(cds, { translate: true }), LG)).toBe(true);
  expect(await hasTranslationNote(cds, { ...LG, translate: true })).toBe(true);
});

describe("the datasets of a batch", () => {
  test("get distinct names, and the group of the name that they were given", async () => {
    const datasets = ["a", "a#2", "a", "b", "a"].map((name) => ({ ...gene, name }));
    const groups = new Map(Object.entries({ a: "x", "a#2": "y", b: "z" }));
    expect((await analyse("lnl", datasets, { ...LG, groups })).datasets).toMatchObject([
      { name: "a", group: "x" },
      { name: "a#2", group: "y" },
      { name: "a#3", group: "x" },
      { name: "b", group: "z" },
      { name: "a#4", group: "x" },
    ]);
    const twoTrees = readDataset({ alignment, tree: `${tree}((a,c),b,d);` });
    const { datasets: compared } = await compare([twoTrees, twoTrees], { models: ["LG+E"] });
    expect(compared.map(({ name }) => name)).toEqual(["alignment", "alignment#2"]);
  });

  test("must be keys of groups, whose other keys are ignored", async () => {
    const datasets = ["a", "b", "c"].map((name) => ({ ...gene, name }));
    const createCall = (groups: object) => () =>
      library.contrast(datasets, { groups: new Map(Object.entries(groups)) });
    await expectInputError(createCall({ A1: "x", B1: "x", C1: "y" }), "data", "names none of the datasets");
    await expectInputError(createCall({ a: "x", b: "x", c: "x", d: "y" }), "data", "in 1 group");
  });
});

describe("renderReport", () => {
  const loadSavedResult = () => JSON.parse(readText("test/files/released/fit/result.json"));
  const corruptResult = loadSavedResult();
  delete corruptResult.datasets[0].fits[0].weights;

  test.each([
    [undefined, "expected object"],
    [{}, "at formatVersion"],
    [JSON.stringify(loadSavedResult()), "a parsed result.json"],
    [corruptResult, "at datasets[0].fits[0].weights"],
    [{ ...loadSavedResult(), datasets: undefined }, "at datasets"],
    [{ ...loadSavedResult(), formatVersion: 4 }, "Update aminofit"],
    [library.inspect(input), "Give what an analysis"],
    [library.chapmanKolmogorov(), "Give what an analysis"],
  ])("rejects a value that is not a valid result, case %#", (result, message) =>
    expectInputError(() => js.renderReport(result, "text"), "result", message),
  );

  test("accepts a format 1 result that the caller assembled", async () => {
    const twoTrees = readDataset({ ...gene, tree: `${tree}((a,c),b,d);` });
    const { datasets, tests } = await compare([twoTrees], { models: ["LG+E"] });
    const provenance = { version: "mine", options: {}, seed: 1, inputs: [] };
    for (const [parts, expected] of [
      [{ command: "fit", datasets: [await fit(gene, { models: ["LG+E"] })] }, "LG+E"],
      [{ command: "compare", datasets, tests }, "tree#2"],
      [{ command: "inspect", datasets: [library.inspect(input)] }, "FASTA"],
      [{ command: "amp chapman-kolmogorov", ...library.chapmanKolmogorov() }, "Kolmogorov"],
    ] as const) {
      const result = { formatVersion: 1, provenance, datasets: [], tests: [], ...(parts as object) };
      expect(await js.renderReport(result, "text")).toContain(expected);
    }
  });
});
