import { expect, test } from "vitest";
import { analyse, fit, readDataset } from "../../src/index.ts";
import {
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  readText,
  runAminofit,
  runJson,
  TREE_PATH,
} from "./run.ts";

const MODEL = "LG+FQ+E";
const UNG1P = getProteinPath("Ung1p");
const ARGUMENTS = [UNG1P, "-t", TREE_PATH, "-m", MODEL, "--threads", "1"];

/** Returns the Ung1p alignment without the taxa in `names`. */
const removeTaxa = (...names: string[]) =>
  readText(UNG1P)
    .split(/(?=>)/)
    .filter((record) => !names.some((name) => record.startsWith(`>${name}`)))
    .join("");

/** Returns the sorted taxa of the smaller clade at the root of `newick`, or undefined if the root has three children. */
function getRootTaxa(newick: string) {
  let depth = 0;
  const clades = newick
    .replace(/[(),]/g, (token) => {
      depth += { "(": 1, ")": -1, ",": 0 }[token];
      return token === "," && depth === 1 ? "\t" : token;
    })
    .split("\t")
    .map((text) => text.match(/[A-Z][a-z]{3}/g).sort());
  return clades.length === 2 ? clades.sort((a, b) => a.length - b.length)[0] : undefined;
}

test("--outgroup roots the files and the figure without changing lnL, and report keeps or replaces the root", async () => {
  const getPath = createTemporaryDirectory();
  const readTree = (directory) => readText(getPath(directory, "trees/Ung1p.LG+FQ+E.nwk"));
  const readFirstName = (directory) =>
    /"names"><text.*?>(\w+)/.exec(readText(getPath(directory, "plots/tree.svg")))[1];
  const [unrooted] = (await runJson("fit", ...ARGUMENTS, "--out", getPath("a"))).datasets;
  const [rooted] = (await runJson("fit", ...ARGUMENTS, "--out", getPath("a"), "--outgroup", "Spar,Scer"))
    .datasets;
  expect(rooted.outgroup).toEqual(["Spar", "Scer"]);
  expect({ ...rooted.fits[0], tree: "" }).toEqual({ ...unrooted.fits[0], tree: "" });
  expect([getRootTaxa(unrooted.fits[0].tree), getRootTaxa(readTree("a"))]).toEqual([
    undefined,
    ["Scer", "Spar"],
  ]);
  expect(readFirstName("a")).toMatch(/Scer|Spar/);

  await runAminofit("report", getPath("a"), "--out", getPath("b"));
  expect([readTree("b"), readFirstName("b")]).toEqual([readTree("a"), readFirstName("a")]);
  await runAminofit("report", getPath("a"), "--out", getPath("c"), "--outgroup", "Skud");
  expect([getRootTaxa(readTree("c")), readFirstName("c")]).toEqual([["Skud"], "Skud"]);
  expect(await expectInputError("report", getPath("a"), "--outgroup", "Skuud")).toMatch(/"Skuud".*"Skud"/);
});

test("an unknown name, a conflict with the given tree and an outgroup of every taxon are rejected", async () => {
  expect(await expectInputError("fit", ...ARGUMENTS, "--outgroup", "Scer,Calbb")).toMatch(/"Calbb".*"Calb"/);
  const dataset = readDataset({ alignment: readText(UNG1P), tree: readText(TREE_PATH) });
  for (const [outgroup, code] of [
    [["Scer", "Calb"], "tree"],
    [["Homo"], "names"],
    [dataset.alignment.names, "option"],
    ["Calb", "option"],
  ])
    await expect(fit(dataset, { models: [MODEL], outgroup })).rejects.toMatchObject({ code });
});

test("each gene is rooted on the outgroup taxa that it has, and a name must be in some gene", async () => {
  const genes = [["Calb", "Sklu"], ["Calb"], []].map((names, index) => ({
    name: `gene${index}`,
    alignment: removeTaxa(...names),
  }));
  const options = { models: [MODEL], standardErrors: false };
  const { datasets } = await analyse("fit", genes, { ...options, outgroup: ["Calb", "Sklu"] });
  expect(datasets.map(({ outgroup }) => outgroup)).toEqual([[], ["Sklu"], ["Calb", "Sklu"]]);
  expect(datasets.slice(0, 2).map(({ fits }) => getRootTaxa(fits[0].tree))).toEqual([undefined, ["Sklu"]]);
  for (const { notices } of datasets.slice(0, 2)) expect(notices.join()).toContain('"Calb"');

  const misspelt = { ...options, outgroup: ["Calb", "Skluu"] };
  await expect(analyse("fit", genes, misspelt)).rejects.toMatchObject({ code: "names" });
  expect((await analyse("fit", genes, { ...misspelt, dropExtra: true })).datasets[2].outgroup).toEqual([
    "Calb",
  ]);
});

test("an inferred tree in which the outgroup is not a clade is kept, with a notice that a new outgroup removes", async () => {
  const getPath = createTemporaryDirectory();
  const args = [UNG1P, "-m", MODEL, "--threads", "1", "--out", getPath("out")];
  const [dataset] = (await runJson("fit", ...args, "--outgroup", "Calb,Scer")).datasets;
  expect(getRootTaxa(dataset.fits[0].tree)).toEqual(["Calb"]);
  const [rerooted] = (await runJson("report", getPath("out"), "--outgroup", "Calb")).datasets;
  expect(dataset.notices).toEqual([...rerooted.notices, expect.stringMatching(/"Calb".*"Scer"/)]);
});

test("tree roots each gene tree, and writes a copy with distinct names that ASTRAL can read", async () => {
  const renameTaxa = (text) => text.replace(">Calb", ">C|alb").replace(">Sklu", ">C/alb");
  const getPath = createTemporaryDirectory({
    "genes/a.fasta": renameTaxa(removeTaxa()),
    "genes/b.fasta": renameTaxa(removeTaxa("Sklu")),
  });
  const args = ["-m", MODEL, "--search", "quick", "--support", "none", "--threads", "1"];
  await runJson("tree", getPath("genes"), ...args, "--outgroup", "C|alb", "--out", getPath("out"));
  const newicks = readText(getPath("out/gene-trees.nwk"));
  expect(newicks.match(/^\(C\|alb:|,C\|alb:[\d.]+\);$/gm)).toHaveLength(2);
  const expected = newicks.replaceAll("C/alb", "C_alb").replaceAll("C|alb", "C_alb_2");
  expect(readText(getPath("out/portable.nwk"))).toBe(expected);
  expect(readText(getPath("out/portable-names.tsv"))).toMatch(/C\/alb\tC_alb\n"?C\|alb"?\tC_alb_2\n/);
});
