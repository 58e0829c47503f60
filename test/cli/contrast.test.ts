import { existsSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseDataset } from "../../bench/calibration/replicates.ts";
import { contrast } from "../../src/index.ts";
import {
  createGeneDirectory,
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  PROTEIN_NAMES,
  readText,
  runAminofit,
  runJson,
  TREE_PATH,
} from "./run.ts";

const FAST_ARGS = ["-t", TREE_PATH, "-m", "VP+F+E"];
const ALIGNMENT_FILES = PROTEIN_NAMES.map(getProteinPath);

test("the command gives a result bit-identical to the library's", async () => {
  const datasets = PROTEIN_NAMES.map((name) =>
    parseDataset(name, readText(getProteinPath(name)), readText(TREE_PATH)),
  );
  const { tests, contrast: record } = await contrast(datasets, { model: "VP+F+E" });
  expect(await runJson("contrast", ...ALIGNMENT_FILES, ...FAST_ARGS)).toMatchObject({
    tests,
    contrast: record,
  });
});

test("the thread count changes nothing, and an invalid file fails only its dataset", async () => {
  const path = createTemporaryDirectory();
  const genes = createGeneDirectory(path("genes"), 16);
  writeFileSync(path("genes", "gene003.fasta"), "not an alignment");
  const runWithThreads = async (threads: string) => {
    const { status, stdout } = await runAminofit(
      "contrast",
      genes,
      "-t",
      TREE_PATH,
      "-m",
      "VP",
      "--threads",
      threads,
      "--format",
      "json",
    );
    expect(status).toBe(1);
    return { ...JSON.parse(stdout), provenance: null };
  };
  const result = await runWithThreads("1");
  expect(await runWithThreads("3")).toEqual(result);
  expect(result.datasets[3]).toEqual({
    name: "gene003",
    error: expect.stringContaining("not recognised"),
    code: "format",
    file: expect.stringContaining("gene003"),
    line: 1,
  });
  expect(result.tests[0].df).toBe(2 * 14);
});

test("partitions and groups are compared, saved, resumed and reported again", async () => {
  const path = createTemporaryDirectory({
    parts: "LG, a = 1-140\nLG, b = 141-280\nLG, c = 281-420\nLG, d = 421-567\n",
    "groups.csv": "dataset,group\na,<b>x</b>\nb,<b>x</b>\nc,__proto__\nd,__proto__\n",
  });
  const args = [
    "contrast",
    getProteinPath("Flc2p"),
    ...FAST_ARGS,
    "--partitions",
    path("parts"),
    "--groups",
    path("groups.csv"),
    "--out",
    path("out"),
  ];
  const first = await runAminofit(...args);
  expect(first.stdout, first.stderr).toContain("Do the groups differ?");
  const saved = JSON.parse(readText(path("out", "result.json")));
  expect(saved.tests[1]).toMatchObject({ weight: "V", df: 1, denominatorDf: 2 });
  expect(saved.contrast.groups.means[1].group).toBe("__proto__");
  expect(readText(path("out", "report.html"))).not.toContain("<b>x");
  for (const file of ["tests.tsv", "groups.tsv", "plots/group-means.svg"])
    expect(existsSync(path("out", file))).toBe(true);

  expect(await runAminofit(...args)).toMatchObject({
    stdout: first.stdout,
    stderr: expect.stringContaining("4 of 4"),
  });
  expect((await runAminofit("report", path("out"))).stdout).toBe(first.stdout);
});

test("with no tree, each protein's tree is inferred, as in the library", async () => {
  const datasets = PROTEIN_NAMES.map((name) => ({
    ...parseDataset(name, readText(getProteinPath(name)), readText(TREE_PATH)),
    topologies: [],
  }));
  const { tests, contrast: record } = await contrast(datasets, { model: "VP+F+E" });
  const result = await runJson("contrast", ...ALIGNMENT_FILES, "-m", "VP+F+E");
  expect(result.datasets[0].fits[0].topology).toBe("inferred");
  expect(result).toMatchObject({ tests, contrast: record });
});

test.each([
  ["fit", 2],
  ["contrast", 3],
])("%s announces a tree search once", async (command, end) => {
  const { stdout, stderr } = await runAminofit(command, ...ALIGNMENT_FILES.slice(1, end), "-m", "VP+F+E");
  expect((stdout + stderr).match(/inferred/g)).toHaveLength(1);
});

test("inputs for which no contrast is possible are rejected", async () => {
  const path = createTemporaryDirectory({ "one.csv": "Flc2p,a\nPtc1p,a\n", "bad.fasta": "?" });
  expect(await expectInputError("contrast", ALIGNMENT_FILES[0], ...FAST_ARGS)).toContain(
    "two or more proteins",
  );
  expect(await expectInputError("contrast", path("absent"))).toContain(
    "absent: Cannot be read: no such file",
  );
  expect(await expectInputError("contrast", ALIGNMENT_FILES[0], path("bad.fasta"), ...FAST_ARGS)).toContain(
    "bad failed",
  );
  expect(await expectInputError("contrast", ...ALIGNMENT_FILES, "-t", TREE_PATH, "-m", "LG")).toContain(
    "no free weight",
  );
  expect(
    await expectInputError("contrast", ...ALIGNMENT_FILES, ...FAST_ARGS, "--groups", path("one.csv")),
  ).toContain("two or more groups");
});

test("an input error after the workers have started still ends the run", async () => {
  const path = createTemporaryDirectory({ "groups.csv": "gene000,a\ngene001,a\ngene002,b\n" });
  const genes = createGeneDirectory(path("genes"), 24);
  writeFileSync(path("genes", "gene002.fasta"), "not an alignment");
  expect(
    await expectInputError(
      "contrast",
      genes,
      "-t",
      TREE_PATH,
      "--threads",
      "2",
      "--groups",
      path("groups.csv"),
    ),
  ).toContain("two or more groups");
});
