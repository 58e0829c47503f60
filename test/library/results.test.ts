import { describe, expect, test } from "vitest";
import {
  analyse,
  type BatchProgress,
  BUILT_IN_PROPERTIES,
  compare,
  contrast,
  fit,
  lnl,
  prepareDataset,
  readAlignment,
  readDataset,
  readTrees,
  renderReport,
  select,
} from "../../src/index.ts";
import {
  createTemporaryDirectory,
  getProteinPath,
  readText,
  replaceOptionsWithFlags,
  runAminofit,
  runJson,
  TREE_PATH,
} from "../cli/run.ts";
import { readYeastText } from "./support.ts";

const NAMES = ["Ptc1p", "Rfc2p", "Ung1p"];
const FILES = NAMES.map(getProteinPath);
const OTHER_TREE = "(Scer,Smik,(Spar,(Skud,(Sbay,(Scas,(Sklu,Calb))))));";
const WITH_LENGTHS = OTHER_TREE.replace(/([a-z)])(?=[,)])/g, "$1:0.1");
/** Returns the text of a yeast gene, with the tree named as the command names it. */
const readGene = (name: string, tree = { species: readText(TREE_PATH) } as Record<string, string>) => ({
  ...readYeastText(name),
  tree,
});

describe("readDataset", () => {
  test("equals readAlignment and readTrees followed by prepareDataset", () => {
    const { alignment, tree } = readYeastText("Ung1p");
    const topologies = [{ name: "tree", tree: readTrees(tree)[0] }];
    expect(readDataset({ name: "Ung1p", alignment, tree }, { code: 2 })).toEqual(
      prepareDataset({ name: "Ung1p", alignment: readAlignment(alignment), topologies }, { code: 2 }),
    );
  });

  test("names several trees, and takes one from inside the alignment", () => {
    const getNames = ({ topologies }) => topologies.map(({ name }) => name);
    expect(
      getNames(readDataset(readGene("Ung1p", { a: readText(TREE_PATH), b: OTHER_TREE.repeat(2) }))),
    ).toEqual(["a", "b", "b#2"]);
    const nexus = `#NEXUS begin data; dimensions ntax=3 nchar=3; format datatype=protein;
      matrix a MKV\nb MKL\nc MRV\n; end; begin trees; tree t = (a,b,c); end;`;
    expect(getNames(readDataset({ alignment: nexus }))).toEqual(["alignment"]);
  });
});

describe("a result renders as the command prints it", () => {
  const captureStdout = async (...args: string[]) => (await runAminofit(...args)).stdout;
  const ung1 = [getProteinPath("Ung1p"), "-t", TREE_PATH];

  test("fit, with a property and a genetic code, even after JSON", async () => {
    const options = { models: ["VGH+F", "V+F"], properties: { H: BUILT_IN_PROPERTIES.hydropathy } };
    const result = await fit(readDataset(readGene("Ung1p"), { code: 3 }), options);
    expect(await renderReport(JSON.parse(JSON.stringify(result)), "text")).toBe(
      await captureStdout(
        "fit",
        ...ung1,
        "-m",
        "VGH+F",
        "-m",
        "V+F",
        "--property",
        "H=hydropathy",
        "--code",
        "3",
      ),
    );
    expect(await renderReport(result, "html")).toContain("<svg");
  });

  test("select", async () => {
    const result = await select(readDataset(readGene("Ung1p")), { sets: ["eq3"], weights: "VP", rates: "E" });
    expect(replaceOptionsWithFlags(await renderReport(result, "text", { all: true }))).toBe(
      await captureStdout("select", ...ung1, "--all", "--sets", "eq3", "--weights", "VP", "--rates", "E"),
    );
  });

  test("lnl", async () => {
    const getPath = createTemporaryDirectory({ "t.nwk": WITH_LENGTHS });
    const result = await lnl(readDataset(readGene("Ung1p", { t: WITH_LENGTHS })), { model: "LG+G4{0.7}" });
    expect(await renderReport(result, "text")).toBe(
      await captureStdout("lnl", getProteinPath("Ung1p"), "-t", getPath("t.nwk"), "-m", "LG+G4{0.7}"),
    );
  });

  test("compare", async () => {
    const getPath = createTemporaryDirectory({ "other.nwk": OTHER_TREE });
    const datasets = NAMES.map((name) =>
      readDataset(readGene(name, { species: readText(TREE_PATH), other: OTHER_TREE })),
    );
    expect(await renderReport(await compare(datasets, { models: ["LG+E"], seed: 4 }), "text")).toBe(
      await captureStdout(
        "compare",
        ...FILES,
        "-t",
        TREE_PATH,
        "-t",
        getPath("other.nwk"),
        "-m",
        "LG+E",
        "--seed",
        "4",
      ),
    );
  });

  test("contrast", async () => {
    const datasets = NAMES.map((name) => readDataset(readGene(name)));
    expect(await renderReport(await contrast(datasets, { model: "VP+F+E" }), "text")).toBe(
      await captureStdout("contrast", ...FILES, "-t", TREE_PATH, "-m", "VP+F+E"),
    );
  });
});

describe("analyse", () => {
  test("gives the command's JSON, except for the files, the time and the notice of a missing group", async () => {
    const getPath = createTemporaryDirectory({ "groups.csv": "Ptc1p,a\nUng1p,b\n" });
    const args = ["-t", TREE_PATH, "-m", "LG:V+E", "--drop-extra", "--groups", getPath("groups.csv")];
    const { provenance, ...expected } = await runJson("fit", ...FILES, ...args);
    const groups = new Map(Object.entries({ Ptc1p: "a", Ung1p: "b" }));
    const datasets = NAMES.map((name) => readGene(name));
    expected.datasets[1].notices.push('1 dataset has no group: "Rfc2p".');
    expect(await analyse("fit", datasets, { models: ["LG:V+E"], dropExtra: true, groups })).toEqual({
      ...expected,
      provenance: { ...provenance, inputs: [], seconds: undefined },
    });
  });

  test("records an invalid dataset as a row, and counts it in the progress", async () => {
    const reports: BatchProgress[] = [];
    const bad = { name: "bad", alignment: ">a\nMKV\n>b\nMK\n" };
    const context = { onDataset: (progress) => reports.push(progress) };
    const { datasets } = await analyse("fit", [bad, readGene("Ung1p")], { models: ["LG+E"] }, context);
    expect(datasets).toMatchObject([
      { name: "bad", error: expect.stringMatching(/^bad, line 3/), code: "format", file: "bad", line: 3 },
      { name: "Ung1p", fits: [{ converged: true }] },
    ]);
    expect(reports.map(({ done, total }) => `${done}/${total}`)).toEqual(["0/2", "1/2", "2/2"]);
  });

  test("parses text as the data type that the models require", async () => {
    const cds = { alignment: readText(getProteinPath("Tkl1p.cds")), tree: WITH_LENGTHS };
    const { datasets } = await analyse("lnl", [cds], { model: "M0{kappa=2,omega=0.1}+FQ" });
    expect(datasets).toMatchObject([{ fits: [{ omega: 0.1 }] }]);
  });

  test("rejects an invalid option, and propagates an error that is not an InputError", async () => {
    const datasets = [readGene("Ung1p")];
    await expect(analyse("fit", datasets, { models: ["LGG"] })).rejects.toMatchObject({ name: "InputError" });
    await expect(analyse("fitt" as "fit", datasets)).rejects.toThrow("Did you mean fit?");
    const runBlock = () => Promise.reject(new RangeError("lost"));
    await expect(analyse("fit", datasets, {}, { runBlock })).rejects.toThrow(RangeError);
  });
});
