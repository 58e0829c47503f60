/** Follows "Adding an analysis" in docs/architecture.md, on a copy of the source. */
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory, getProteinPath, TREE_PATH } from "./cli/run.ts";

test("the example analysis needs one edit outside its directory, and then runs, reports and reopens", () => {
  const directory = createTemporaryDirectory()();
  for (const path of [
    "bin",
    "fixtures",
    "scripts",
    "src",
    "LICENSE",
    "package.json",
    "package-lock.json",
    "tsconfig.json",
  ])
    cpSync(path, join(directory, path), { recursive: true });
  symlinkSync(resolve("node_modules"), join(directory, "node_modules"));
  mkdirSync(join(directory, "src/analyses/shape"));
  const [, example] = /```ts\n(.*?)```/s.exec(readFileSync("docs/architecture.md", "utf8")) ?? [];
  for (const [, path, code] of example.matchAll(/^\/\/ (\S+)\n((?:(?!\/\/ ).*\n)+)/gm))
    writeFileSync(join(directory, "src", path), code);
  const registry = readFileSync("src/analyses/registry.ts", "utf8").replace(
    "REGISTRY = [",
    "$& shapeAnalysis,",
  );
  writeFileSync(
    join(directory, "src/analyses/registry.ts"),
    `import { shapeAnalysis } from "./shape/index.ts";\n${registry}`,
  );
  const runNode = (...args: string[]) =>
    execFileSync(process.execPath, args, { cwd: directory, encoding: "utf8" });
  runNode("scripts/build.ts");
  runNode("node_modules/typescript/bin/tsc", "--noEmit");

  const inputs = [getProteinPath("Ung1p"), getProteinPath("Rfc2p"), "-t", TREE_PATH, "--threads", "2"];
  const report = runNode("bin/aminofit.js", "shape", ...inputs, "--out", "shapes");
  const { datasets } = JSON.parse(
    runNode("bin/aminofit.js", "fit", ...inputs, "-m", "LG+G4", "--format", "json"),
  );
  expect(report).toContain(`Ung1p has α = ${datasets[0].fits[0].alpha}.`);
  expect(runNode("bin/aminofit.js", "report", "shapes")).toBe(report);
});
