import { spawnSync } from "node:child_process";
import { expect } from "vitest";
import { formatShellArgument } from "../../src/report/formatting.ts";
import { BIN_PATH } from "../cli/run.ts";

/** Runs `command` with sh in `directory`, where `aminofit` is the built command, and expects exit status 0. */
export function runShell(command: string, directory: string): { stdout: string; stderr: string } {
  const definition = `aminofit() { ${formatShellArgument(process.execPath)} ${formatShellArgument(BIN_PATH)} "$@"; }`;
  const output = spawnSync("sh", ["-c", `${definition}\n${command}`], { cwd: directory, encoding: "utf8" });
  expect(output.status, `${command}\n${output.stdout.slice(-1000)}\n${output.stderr}`).toBe(0);
  return output;
}

export const isOnPath = (program: string): boolean =>
  spawnSync("sh", ["-c", `command -v ${program}`]).status === 0;
