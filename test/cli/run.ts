import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";

/** The path of the built command. `npm test` builds it first. */
export const BIN_PATH = resolve("bin/aminofit.js");
export const YEAST_DIRECTORY = resolve("fixtures/examples/yeast");
export const TREE_PATH = join(YEAST_DIRECTORY, "species.nwk");
export const PROTEIN_NAMES = ["Flc2p", "Ptc1p", "Rfc2p", "Tkl1p", "Ung1p"];
export const getProteinPath = (name: string) => join(YEAST_DIRECTORY, `${name}.fasta`);
export const readText = (...path: string[]) => readFileSync(join(...path), "utf8");

/** Spawns the built command with `args`. `input` is its standard input, and `node` holds flags for Node. */
export function startAminofit(
  args: string[],
  { input, node = [], env }: { input?: string | Buffer; node?: string[]; env?: Record<string, string> } = {},
) {
  const child = spawn(process.execPath, [...node, BIN_PATH, ...args], { env: { ...process.env, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const)
    child[name].setEncoding("utf8").on("data", (chunk) => (output[name] += chunk));
  child.stdin.on("error", () => {}).end(input);
  const finished = once(child, "close").then(([status]) => ({ status, ...output }));
  return { child, finished };
}

export const runAminofit = (...args: string[]) => startAminofit(args).finished;

/** Runs the command with `--format json`, expects exit status 0, and returns the parsed result. */
export async function runJson(...args: string[]) {
  const { status, stdout, stderr } = await runAminofit(...args, "--format", "json");
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** Runs the command, expects exit status 2 with no output or stack trace, and returns standard error. */
export async function expectInputError(...args: string[]) {
  const { status, stdout, stderr } = await runAminofit(...args);
  expect({ status, stdout }, stderr).toEqual({ status: 2, stdout: "" });
  expect(stderr).not.toMatch(/^\s+at /m);
  return stderr;
}

/** Creates a directory with `files`, removed after the test. Returns a function that resolves paths in it. */
export function createTemporaryDirectory(files: Record<string, string | Buffer> = {}) {
  const directory = mkdtempSync(join(tmpdir(), "aminofit-test-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
  }
  return (...names: string[]) => join(directory, ...names);
}

/** Creates `directory` with `count` alignments, cycling through the yeast proteins, and returns its path. */
export function createGeneDirectory(directory: string, count: number) {
  mkdirSync(directory);
  for (let i = 0; i < count; i++) {
    copyFileSync(
      getProteinPath(PROTEIN_NAMES[i % PROTEIN_NAMES.length]),
      join(directory, `gene${String(i).padStart(3, "0")}.fasta`),
    );
  }
  return directory;
}

/** Returns `report`, from the library, with the option names in its hints replaced by the command's flags. */
export const replaceOptionsWithFlags = (report: string) => report.replace(/\\?`(profiles|all)\\?`/g, "--$1");
