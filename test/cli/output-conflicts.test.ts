import { existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { getDatasetAnalysis } from "../../src/analyses/registry.ts";
import { createFileFilter } from "../../src/cli/output/expected-files.ts";
import {
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  readText,
  runJson,
  TREE_PATH,
} from "./run.ts";

const FIT = ["fit", getProteinPath("Ung1p"), "-t", TREE_PATH, "-m", "LG+G4"];

const listFiles = (directory: string) =>
  readdirSync(directory, { recursive: true, encoding: "utf8" }).filter((name) =>
    statSync(resolve(directory, name)).isFile(),
  );
const readFiles = (directory: string) =>
  Object.fromEntries(listFiles(directory).map((name) => [name, readText(directory, name)]));

test.each([
  "fits.tsv",
  "matrices.tsv",
  "plots/tree.svg",
  "trees/Ung1p.LG+G4.nwk",
  "matrices/Ung1p.LG_G4.dat",
  "trees",
])("a user's %s under --out is rejected before the run", async (file) => {
  const getPath = createTemporaryDirectory({ [file]: "user data" });
  expect(await expectInputError(...FIT, "--out", getPath())).toContain(getPath(file));
  expect(readFiles(getPath())).toEqual({ [file]: "user data" });
  expect(existsSync(getPath(".aminofit"))).toBe(false);
});

test("files that the run would not write do not conflict", async () => {
  const names = [
    "groups.tsv",
    "trees/Ung1p.nwk",
    "trees/Ung1p.rooted.nwk",
    "trees/Ung1p.WAG+G4.nwk",
    "plots/map.svg",
  ];
  const files = Object.fromEntries(names.map((name) => [name, "user data"]));
  const getPath = createTemporaryDirectory(files);
  await runJson(...FIT, "--out", getPath());
  expect(readFiles(getPath())).toMatchObject(files);
});

test("a conflict that is found while writing leaves the earlier result unchanged", async () => {
  const getPath = createTemporaryDirectory({
    "other.json": JSON.stringify(await runJson(...FIT, "-m", "WAG+G4")),
  });
  await runJson(...FIT, "--out", getPath("out"));
  writeFileSync(getPath("out/trees/Ung1p.WAG+G4.nwk"), "user data");
  const expected = readFiles(getPath("out"));
  expect(await expectInputError("report", getPath("other.json"), "--out", getPath("out"))).toContain(
    "Ung1p.WAG+G4.nwk",
  );
  expect(readFiles(getPath("out"))).toEqual(expected);
});

const GENES = [getProteinPath("Ung1p"), getProteinPath("Ptc1p"), "-t", TREE_PATH];
const EF1A = ["EF1a.fasta", "coelomata.nwk", "ecdysozoa.nwk"].map((file) =>
  resolve("fixtures/examples/ef1a", file),
);
const BURIED = ["3na8.fasta", "3na8.tsv"].map((file) => resolve("fixtures/examples/buried", file));

test.each([
  [
    "fit",
    getProteinPath("Ung1p"),
    "-t",
    TREE_PATH,
    "-m",
    "LG:V{0.5}+C10+G2",
    "-m",
    "F81:P~+FQ+E",
    "--per-site",
  ],
  ["fit", ...GENES, "-m", "LG:V+E", "-m", "LG+E"],
  ["select", ...GENES, "--matrices", "LG,WAG", "--weights", "V"],
  ["compare", EF1A[0], "-t", EF1A[1], "-t", EF1A[2], "-m", "LG+E"],
  ["contrast", ...GENES, "-m", "V+FQ+E"],
  ["contrast", BURIED[0], "--site-classes", BURIED[1], "--column", "rsa", "-m", "V+FQ+E"],
  ["diagnose", ...GENES, "-m", "LG+E"],
  ["train", ...GENES, "-m", "LG:V+C10+E"],
  ["inspect", ...GENES],
])("every file that %s writes is checked before the run (%#)", async (command, ...args) => {
  const getPath = createTemporaryDirectory();
  const { datasets, provenance } = await runJson(command, ...args, "--threads", "1", "--out", getPath());
  const names = datasets.map(({ name }) => name);
  const isExpected = createFileFilter(getDatasetAnalysis(command).plan(provenance.options), names);
  const written = listFiles(getPath()).filter((name) => !name.startsWith(".aminofit"));
  expect(written.length).toBeGreaterThan(3);
  expect(written.filter((name) => !isExpected(name))).toEqual([]);
});
