/** Measures the wall time and peak memory of a process, using GNU time and timeout. */
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { sum } from "../src/numeric/vectors.ts";

export interface Measurement {
  seconds: number;
  megabytes: number;
  output: string;
}

/** The working directory of the measured programs. */
export const WORKING_DIRECTORY: string = mkdtempSync(join(tmpdir(), "aminofit-bench-"));
process.on("exit", () => rmSync(WORKING_DIRECTORY, { recursive: true }));

const AMINOFIT_PATH = resolve("bin/aminofit.js");
// NODE_EXTRA_CA_CERTS is unset, since loading extra certificates adds 40 ms to Node's start-up time.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

/**
 * Returns the fastest of up to `maxRunCount` runs of `command` that start within three seconds, or undefined
 * if a run exceeds `timeoutSeconds`.
 */
export function measureWithTimeout(
  timeoutSeconds: number,
  command: readonly string[],
  maxRunCount = 9,
): Measurement | undefined {
  const runs: Measurement[] = [];
  const timedCommand = Number.isFinite(timeoutSeconds)
    ? ["timeout", String(timeoutSeconds), ...command]
    : command;
  const timeArguments = ["-f", "%M", "-o", "memory", ...timedCommand];
  while (runs.length < maxRunCount && sum(runs.map(({ seconds }) => seconds)) < 3) {
    const startMs = performance.now();
    const { status, stdout, stderr, error } = spawnSync("time", timeArguments, {
      cwd: WORKING_DIRECTORY,
      env,
      encoding: "utf8",
      maxBuffer: Infinity,
    });
    const seconds = (performance.now() - startMs) / 1000;
    if (error) throw new Error("Cannot start `time`; GNU time must be on the PATH.", { cause: error });
    if (status === 124) return undefined;
    if (status !== 0)
      throw new Error(`${command.join(" ")} exited with status ${status}:\n${stdout.slice(-2000)}${stderr}`);
    runs.push({
      seconds,
      megabytes: Number(readFileSync(join(WORKING_DIRECTORY, "memory"), "utf8")) / 1024,
      output: stdout,
    });
  }
  return runs.reduce((a, b) => (b.seconds < a.seconds ? b : a));
}

export function measureCommand(...command: string[]): Measurement {
  return measureWithTimeout(Infinity, command) as Measurement;
}

export function measureAminofit(...args: string[]): Measurement {
  return measureCommand(process.execPath, AMINOFIT_PATH, ...args);
}

export function isOnPath(program: string): boolean {
  return spawnSync("which", [program]).status === 0;
}
