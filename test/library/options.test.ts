import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import {
  ampCurves,
  compare,
  contrast,
  fit,
  fittedMatrix,
  InputError,
  lnl,
  matrix,
  prepareDataset,
  readAlignment,
  readTrees,
  select,
  simulate,
} from "../../src/index.ts";

const readExample = (file: string) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
const topologies = [{ name: "species", tree: readTrees(readExample("species.nwk"))[0] }];
const alignment = readAlignment(readExample("Ung1p.fasta"));
const ung1 = prepareDataset({ name: "Ung1p", alignment, topologies });
/** Bypasses the type checker, to simulate a JavaScript caller. */
const toUntyped = (options: object) => options as never;

describe("the genetic code", () => {
  const [tree] = readTrees("((a:0.3,b:0.3):0.2,c:0.4,d:0.5);");
  const dna = simulate(tree, { model: "M0{kappa=2,omega=0.5}+FQ", sites: 200, code: 3 });
  const input = { name: "x", alignment: dna, topologies: [{ name: "tree", tree }] };

  test.each([
    ["GT+F+E", { translate: true }],
    ["M0", { kind: "codon" }],
  ] as const)("of a dataset is used by %s", async (model, preparation) => {
    const dataset = prepareDataset(input, { ...preparation, code: 3 });
    const result = await fit(dataset, { models: [model] });
    expect(result).toEqual(await fit({ ...dataset, code: undefined }, { models: [model], code: 3 }));
    expect(result.fits[0].code).toBe(3);
    await expect(fit(dataset, { models: [model], code: 2 })).rejects.toThrow("prepared under genetic code 3");
  });

  test("of a fit is used for its exported matrix", async () => {
    const [fitRecord] = (await fit(ung1, { models: ["G{2}T{1}+FQ+E"], code: 2 })).fits;
    expect(fittedMatrix(fitRecord)).toEqual(matrix(fitRecord.model, { code: 2 }));
    expect(fittedMatrix(fitRecord)).not.toEqual(matrix(fitRecord.model));
  });
});

test("choices are accepted in any letter case, as by the command", async () => {
  const options = { weights: "VP", standardErrors: false };
  const mixedCase = { criterion: "bic", sets: ["Eq3"], freq: "f", rates: "e", optimizer: "Gradient" };
  expect(await select(ung1, toUntyped({ ...options, ...mixedCase }))).toEqual(
    await select(ung1, {
      ...options,
      criterion: "BIC",
      sets: ["eq3"],
      freq: "F",
      rates: "E",
      optimizer: "gradient",
    }),
  );
});

test.each([
  [() => fit(ung1, toUntyped({ model: "LG" })), "Did you mean models?"],
  [() => fit(ung1, toUntyped({ models: "LG" })), 'Write ["LG"]'],
  [() => fit(ung1, toUntyped({ criterion: "DIC" })), "Choose from AICc, AIC, BIC"],
  [() => select(ung1, toUntyped({ sets: ["eq5"] })), "is not a value of sets"],
  [() => select(ung1, toUntyped({ matrices: "LG" })), "is not a list of matrices"],
  [() => select(ung1, toUntyped({ models: ["LG"] })), 'no option "models"'],
  [() => lnl(ung1, toUntyped({})), "No model was given"],
  [() => compare([ung1], toUntyped({ model: "LG" })), "Did you mean models?"],
  [() => contrast([ung1, ung1], toUntyped({ models: ["VP"] })), "Did you mean model?"],
  [() => contrast([ung1, ung1], toUntyped({ groups: { Ung1p: "a" } })), "takes a Map"],
  [async () => ampCurves(toUntyped({ rates: { gamma: [0.5] }, categories: 8 })), 'no option "categories"'],
])("an option that would be ignored or misread is rejected, case %#", async (run, message) => {
  await expect(run()).rejects.toThrow(InputError);
  await expect(run()).rejects.toThrow(message);
});

test("with no topologies, the tree is inferred", async () => {
  const record = await fit(prepareDataset({ name: "Ung1p", alignment }), { models: ["LG+E"] });
  expect(record.fits[0].topology).toBe("inferred");
});

test("the overall dN/dS is that of a plain codon fit to the same data", async () => {
  const [tree] = readTrees("((a:0.2,b:0.2):0.1,c:0.2,d:0.3);");
  const dna = simulate(tree, { model: "M0{kappa=2,omega=1.5}:V{2}P{2}+FQ", sites: 6000 });
  const dataset = prepareDataset(
    { name: "x", alignment: dna, topologies: [{ name: "tree", tree }] },
    { kind: "codon" },
  );
  const [plain, weighted] = (await fit(dataset, { models: ["M0{kappa=2}+FQ", "M0{kappa=2}:VP+FQ"] })).fits;
  expect(weighted.omega! / plain.omega!).toBeGreaterThan(2);
  expect(Math.abs(weighted.dNdS! / plain.omega! - 1)).toBeLessThan(0.05);
});
