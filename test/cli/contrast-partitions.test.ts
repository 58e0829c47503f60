import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import {
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  PROTEIN_NAMES,
  readText,
  runAminofit,
  runJson,
  TREE_PATH,
} from "./run.ts";

const FAST_ARGS = ["-m", "F81:VP+F"];
const countSites = (name: string) =>
  readText(getProteinPath(name)).split(">")[1].split("\n").slice(1).join("").length;
const formatLabelTable = (count: number, names = ["odd", "even"]) =>
  `column\tclass\n${Array.from({ length: count }, (_, i) => `${i + 1}\t${names[i % 2]}\n`).join("")}`;
const tips = readText(TREE_PATH).match(/[A-Za-z]\w+/g) ?? [];

test("a directory of labels is matched by stem, an invalid table fails one gene, and pooled shards equal one run", async () => {
  const names = ["<b>odd", "even"];
  const tables = PROTEIN_NAMES.map((name, i) => [
    `sites/${name}${i % 2 ? ".sites" : ""}.tsv`,
    formatLabelTable(countSites(name) + Number(i === 4), names),
  ]);
  const getPath = createTemporaryDirectory(Object.fromEntries(tables));
  const runContrast = (genes: string[], out: string) =>
    runAminofit(
      "contrast",
      ...genes.map(getProteinPath),
      "-t",
      TREE_PATH,
      "--site-classes",
      getPath("sites"),
      ...FAST_ARGS,
      "--out",
      getPath(out),
    );
  const runs = [
    await runContrast(PROTEIN_NAMES, "whole"),
    await runContrast(PROTEIN_NAMES.slice(0, 1), "a"),
    await runContrast(PROTEIN_NAMES.slice(1), "b"),
  ];
  expect(runs.map(({ status }) => status)).toEqual([1, 0, 1]);
  const whole = JSON.parse(readText(getPath("whole/result.json")));
  expect(whole.contrast.genes).toBe(4);
  expect(whole.datasets[4]).toMatchObject({
    file: getPath("sites/Ung1p.tsv"),
    line: countSites("Ung1p") + 2,
  });
  expect(await runJson("report", getPath("a"), getPath("b"))).toEqual({
    ...whole,
    provenance: expect.anything(),
  });
  expect(readdirSync(getPath("whole"))).toEqual(
    expect.arrayContaining(["tests.tsv", "differences.tsv", "classes.tsv"]),
  );
  expect(readText(getPath("whole/report.html"))).toContain("&lt;b&gt;odd");
  expect(readText(getPath("whole/report.html"))).not.toContain("<b>odd");
});

test("a table of taxa and the same marks give one result, and other commands mention the marks", async () => {
  const getPath = createTemporaryDirectory({
    "clades.csv": `taxon,group\n${tips.at(-1)},#1\n`,
    "marked.nwk": readText(TREE_PATH).replace(/\w+(?=\W*$)/, "$& #1"),
  });
  const gene = [getProteinPath("Flc2p"), ...FAST_ARGS];
  const fromTable = await runJson("contrast", ...gene, "-t", TREE_PATH, "--clades", getPath("clades.csv"));
  const fromMarks = await runJson(
    "contrast",
    ...gene,
    "-t",
    getPath("marked.nwk"),
    "--branches",
    "--out",
    getPath("out"),
  );
  expect(fromMarks.contrast).toEqual(fromTable.contrast);
  expect(fromMarks.datasets[0].notices).toEqual([]);
  expect(readText(getPath("out/plots/tree.svg"))).toContain("background");
  expect((await runAminofit("fit", ...gene, "-t", getPath("marked.nwk"))).stderr).toMatch(
    /marks \("#1"\) are ignored here.*contrast --branches/,
  );
});

test("the table of groups gives each dataset's tree and covariate", async () => {
  const rows = PROTEIN_NAMES.map((name, i) => `${name}.fasta,trees/t.nwk,${i}\n`);
  const getPath = createTemporaryDirectory({
    "traits.csv": `gene,tree,Ne\n${rows.join("")}`,
    "trees/t.nwk": readText(TREE_PATH),
  });
  const result = await runJson(
    "contrast",
    ...PROTEIN_NAMES.map(getProteinPath),
    "--groups",
    getPath("traits.csv"),
    "--covariate",
    "Ne",
    ...FAST_ARGS,
    "--out",
    getPath("out"),
  );
  expect(result.datasets.map(({ fits }) => fits[0].topology)).toEqual(Array(5).fill("t"));
  expect(result.contrast.covariate.slopes.P.proteins).toBe(5);
  expect(readText(getPath("out/slopes.tsv")).split("\n")).toHaveLength(4);
  expect(await runJson("report", getPath("out"))).toMatchObject({ contrast: result.contrast });
});

test.each([
  [["--clades", "clades.csv"], /clades.csv, line 3: The tree lacks 1 taxon of the table: "nobody"/],
  [["--branches"], /No branch of the tree "species".*--clades/],
  [["--branches", "--clades", "clades.csv"], /each say what to compare/],
  [["--site-classes", "sites.tsv", "--focus", "third"], /No class is named "third".*"even", "odd"/],
  [["--site-classes", "sites.tsv", "--quantiles", "4"], /"class" is not numeric/],
  [["--site-classes", "sites.tsv", "--ignore-length"], /--ignore-length is for a contrast of branches/],
  [["--column", "rsa"], /--column has no effect without --site-classes/],
  [["--covariate", "Ne"], /--covariate has no effect without --groups/],
])("rejects %j", async (args, message) => {
  const getPath = createTemporaryDirectory({
    "clades.csv": `taxon,group\n${tips[0]},x\nnobody,x\n`,
    "sites.tsv": formatLabelTable(100),
  });
  const resolvedArgs = args.map((arg) => (arg.includes(".") ? getPath(arg) : arg));
  expect(
    await expectInputError("contrast", getProteinPath("Flc2p"), "-t", TREE_PATH, ...resolvedArgs),
  ).toMatch(message);
});

test("example buried finds a trend, in which no single weight is significant after adjustment", async () => {
  const [joint, ...singles] = (await runJson("example", "buried")).tests;
  expect(joint.p).toBeLessThan(0.05);
  expect(Math.min(...singles.map(({ pAdjusted }) => pAdjusted))).toBeGreaterThan(0.05);
});

// These values are near their thresholds, and move with the tree, so the tree is fixed.
test("on a given tree, the buried example has the unadjusted trends in V, C and T", async () => {
  const labels = ["--site-classes", "fixtures/examples/buried/3na8.tsv", "--column", "rsa"];
  const args = ["fixtures/examples/buried/3na8.fasta", "-t", "test/files/3na8.nwk", ...labels];
  const { contrast, tests } = await runJson("contrast", ...args);
  const [joint, ...singles] = tests;
  expect(joint.p).toBeLessThan(0.05);
  expect(singles.filter(({ p }) => p < 0.05).map(({ weight }) => weight)).toEqual(["V", "C", "T"]);
  expect(Math.min(...singles.map(({ pAdjusted }) => pAdjusted))).toBeGreaterThan(0.1);
  expect(contrast.differences[0].intervals.V[1]).toBeLessThan(0);
});

test("with --partitions, each partition's label table uses that partition's column numbers", async () => {
  const getPath = createTemporaryDirectory({
    "parts.txt": "LG, a = 1-267\nLG, b = 268-567\n",
    "sites/a.tsv": formatLabelTable(267),
    "sites/b.tsv": formatLabelTable(300),
  });
  const { datasets } = await runJson(
    "contrast",
    getProteinPath("Flc2p"),
    "-t",
    TREE_PATH,
    "--partitions",
    getPath("parts.txt"),
    "--site-classes",
    getPath("sites"),
    ...FAST_ARGS,
  );
  expect(datasets.map(({ contrast }) => contrast.classes.map(({ size }) => size))).toEqual([
    [133, 134],
    [150, 150],
  ]);
});
