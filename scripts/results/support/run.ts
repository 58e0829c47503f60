/** Utilities for the results scripts: resolving data paths, running the built command, and writing pages. */

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import type { Result, ResultOf } from "../../../src/analyses/registry.ts";
import type { DatasetRecord } from "../../../src/records/dataset.ts";
import type { DatasetEntry } from "../../../src/records/result.ts";

/** Resolves `path` against AMINOFIT_DATA. */
export function resolveDataPath(path: string): string {
  return resolve(process.env.AMINOFIT_DATA ?? "", path);
}

/** Splits `commandLine` at spaces, and resolves each argument that contains a slash against `dataDirectory`. */
export function parseCommandLine(commandLine: string, dataDirectory = resolveDataPath(".")): string[] {
  return commandLine
    .split(" ")
    .map((argument) => (argument.includes("/") ? resolve(dataDirectory, argument) : argument));
}

/** Runs the built aminofit `command` with `args`, and returns its JSON result. */
export function runAminofit<Command extends Result["command"]>(
  command: Command,
  ...args: string[]
): ResultOf<Command> {
  const output = execFileSync(
    process.execPath,
    ["bin/aminofit.js", ...command.split(" "), ...args, "--format", "json"],
    {
      encoding: "utf8",
      maxBuffer: Infinity,
      stdio: ["ignore", "pipe", "inherit"],
    },
  );
  return JSON.parse(output);
}

/** Writes `results/<name>`, with a blank line between `paragraphs`. */
export function writePage(name: string, paragraphs: readonly string[]): void {
  writeFileSync(`results/${name}`, `${paragraphs.join("\n\n")}\n`);
  console.error(`Wrote results/${name}`);
}

/** Returns the `datasets` of a result that were analysed without error. */
export function getFittedDatasets({ datasets }: { datasets: readonly DatasetEntry[] }): DatasetRecord[] {
  return datasets.filter((dataset) => "fits" in dataset);
}
