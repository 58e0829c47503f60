import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { AMINO_ACIDS, BUILT_IN_PROPERTIES } from "../../src/data/amino-acids.ts";
import {
  BIN_PATH,
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  PROTEIN_NAMES,
  readText,
  runAminofit,
  runJson,
  startAminofit,
  TREE_PATH,
} from "./run.ts";

const TRAINING_FILES = PROTEIN_NAMES.slice(0, 3).map(getProteinPath);
const omitProvenance = (result) => ({ ...result, provenance: undefined });

test("the fit command that diagnose prints gives the reported lnL gain, for a name with shell and HTML characters", async () => {
  const { "sheet-propensity": sheet, "helix-propensity": helix } = BUILT_IN_PROPERTIES;
  const rows = Array.from(AMINO_ACIDS, (aminoAcid, i) => `${aminoAcid},${helix[i]},${sheet[i]}\n`);
  const getPath = createTemporaryDirectory({
    "my scales.csv": `aa,q,it's <b>$HOME: sheet\n${rows.join("")}`,
  });
  const args = [
    getProteinPath("Tkl1p"),
    "-t",
    TREE_PATH,
    "--candidates",
    getPath("my scales.csv"),
    "--out",
    getPath("out"),
  ];
  const { stdout } = await runAminofit("diagnose", ...args);
  const { candidates, datasets } = JSON.parse(readText(getPath("out/result.json")));
  const [, command] = /^ {2}aminofit (fit .*)$/m.exec(stdout) ?? [];
  const refit = JSON.parse(
    execFileSync("sh", ["-c", `"${process.execPath}" "${BIN_PATH}" ${command} --format json`], {
      encoding: "utf8",
    }),
  );
  expect(candidates[0].name).toBe("it's <b>$HOME: sheet");
  expect(refit.datasets[0].fits[0].lnL - datasets[0].fits[0].lnL).toBeCloseTo(candidates[0].gain, 2);
  expect(readText(getPath("out/residuals.tsv")).trim().split("\n")).toHaveLength(191);
  expect(readText(getPath("out/report.html"))).not.toContain("<b>");
  expect(readdirSync(getPath("out/plots"))).toEqual(["residuals.svg"]);
  expect((await runAminofit("report", getPath("out"))).stdout).toBe(stdout);
});

test.each([["diagnose"], ["train"]])(
  "the result of %s does not depend on the thread count",
  async (command) => {
    const [singleThreaded, multiThreaded] = await Promise.all(
      ["1", "2"].map((threads) => runJson(command, ...TRAINING_FILES, "--threads", threads)),
    );
    expect(omitProvenance(multiThreaded)).toEqual(omitProvenance(singleThreaded));
  },
);

test("train reports an invalid alignment, scores the others, and writes a matrix that reproduces their lnL", async () => {
  const getPath = createTemporaryDirectory({ "bad.fasta": ">a\nAR\n>b\nA\n" });
  const { status, stdout } = await runAminofit(
    "train",
    ...TRAINING_FILES,
    getPath("bad.fasta"),
    "--test",
    getProteinPath("Tkl1p"),
    getProteinPath("Ung1p"),
    "-t",
    TREE_PATH,
    "--out",
    getPath("out"),
  );
  expect(status).toBe(1);
  expect(stdout).toMatch(/On 2 test alignments[^]*failed and took no part: bad/);
  const { scores } = JSON.parse(readText(getPath("out/result.json")));
  const { datasets } = await runJson(
    "fit",
    getProteinPath("Tkl1p"),
    getProteinPath("Ung1p"),
    "-t",
    TREE_PATH,
    "-m",
    `${getPath("out/trained.dat")}+G4`,
    "-m",
    "LG+G4",
  );
  ["trained", "LG"].forEach((name, modelIndex) =>
    expect(datasets[0].fits[modelIndex].lnL + datasets[1].fits[modelIndex].lnL).toBeCloseTo(
      scores.find(({ matrix }) => matrix === name).lnL,
      2,
    ),
  );
  expect((await runAminofit("report", getPath("out"))).stdout).toBe(stdout);
  expect(await expectInputError("train", ...TRAINING_FILES, "--test", TRAINING_FILES[0])).toContain(
    "both trained on and tested",
  );
});

test("train resumes after SIGKILL to the result of an uninterrupted run", async () => {
  const getPath = createTemporaryDirectory();
  const args = [
    "train",
    ...PROTEIN_NAMES.map(getProteinPath),
    "-t",
    TREE_PATH,
    "-m",
    "GTR20+C10+G4",
    "--threads",
    "1",
  ];
  const uninterrupted = runJson(...args);
  const { child, finished } = startAminofit([...args, "--out", getPath()]);
  const listCheckpoints = () =>
    readdirSync(getPath(), { recursive: true, encoding: "utf8" }).filter((name) => /saved.\w+$/.test(name));
  await expect
    .poll(() => listCheckpoints().length, { timeout: 60_000, interval: 10 })
    .toBeGreaterThan(PROTEIN_NAMES.length + 3);
  child.kill("SIGKILL");
  expect((await finished).stdout).toBe("");
  const { stdout, stderr } = await runAminofit(...args, "--out", getPath(), "--format", "json");
  expect(stderr).toContain("Resumed");
  expect(omitProvenance(JSON.parse(stdout))).toEqual(omitProvenance(await uninterrupted));
});

test("train infers the trees missing from the tree directories, and writes every tree", async () => {
  const getPath = createTemporaryDirectory({
    "one/Flc2p.nwk": readText(TREE_PATH),
    "other/Tkl1p.nwk": readText(TREE_PATH),
  });
  const { datasets } = await runJson(
    "train",
    ...TRAINING_FILES,
    "--test",
    getProteinPath("Tkl1p"),
    "-t",
    getPath("one"),
    "-t",
    getPath("other"),
    "--out",
    getPath("out"),
  );
  expect(datasets.map(({ treeSearch }) => treeSearch !== undefined)).toEqual([false, true, true, false]);
  expect(readdirSync(getPath("out/trees"))).toHaveLength(4);
});
