import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory, getProteinPath, PROTEIN_NAMES, runJson, TREE_PATH } from "./run.ts";

const runNode = (...args: string[]) =>
  execFileSync(process.execPath, args, { encoding: "utf8", env: { ...process.env, NODE_OPTIONS: "" } });

test("the command and its workers give the same fits when installed at a path that needs URL escaping", async () => {
  const directory = createTemporaryDirectory()("é #100%");
  for (const path of ["package.json", "bin", "dist/cli"])
    cpSync(path, join(directory, path), { recursive: true });
  const args = [
    "select",
    ...PROTEIN_NAMES.slice(0, 2).map(getProteinPath),
    "-t",
    TREE_PATH,
    "--threads",
    "2",
  ];
  const relocated = JSON.parse(runNode(join(directory, "bin/aminofit.js"), ...args, "--format", "json"));
  expect(relocated.datasets).toEqual((await runJson(...args)).datasets);
});
