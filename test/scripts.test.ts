/** Node runs these scripts unbundled, and resolves imports more strictly than esbuild and vitest do. */
import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";

it.each([
  ["bench/run.ts --jobs none", '--jobs has the unknown job "none"'],
  ["bench/calibrate.ts none", "Usage:"],
  ["bench/trees.ts", "Usage:"],
  ["scripts/results.ts none", "Usage:"],
])("%s loads and prints its usage message", (commandLine, expectedMessage) => {
  const { stderr } = spawnSync(process.execPath, commandLine.split(" "), { encoding: "utf8" });
  expect(stderr).toContain(expectedMessage);
});
