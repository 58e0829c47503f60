/** A fit that is killed and resumed must give the same result as an uninterrupted one. */
import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync, statSync, truncateSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory, getProteinPath, readText, startAminofit, TREE_PATH } from "./run.ts";

const PRELOAD = `--require ${JSON.stringify(resolve("test/cli/kill-at-checkpoint.cjs"))}`;
const FLC2P = [getProteinPath("Flc2p"), "-t", TREE_PATH];
/** The smallest mixture whose likelihood evaluations on Flc2p are slow enough to be checkpointed. */
const MODEL = "LG+C50";
const TIMEOUT_MS = 240_000;

/** Creates a runner in the directory of `getPath`. Each run returns the keys of the evaluations that it checkpointed. */
function createRunner(getPath = createTemporaryDirectory()) {
  async function runCommand(args: string[], { out = "out", threads = 1, env = {} } = {}) {
    rmSync(getPath("log"), { force: true });
    const { child, finished } = startAminofit(
      [...args, "--out", getPath(out), "--threads", String(threads), "--format", "json"],
      { env: { NODE_OPTIONS: PRELOAD, CHECKPOINT_LOG: getPath("log"), ...env } },
    );
    const { status, stdout, stderr } = await finished;
    expect(child.signalCode ?? status, stderr).toBe("KILL_AT" in env ? "SIGKILL" : 0);
    const computedKeys = existsSync(getPath("log")) ? readText(getPath("log")).trim().split("\n") : [];
    return { stderr, computedKeys, result: stdout && { ...JSON.parse(stdout), provenance: undefined } };
  }
  const listCheckpoints = () =>
    readdirSync(getPath("out/.aminofit/saved"), { recursive: true, encoding: "utf8" })
      .filter((name) => /\.passes./.test(name))
      .map((name) => getPath("out/.aminofit/saved", name));
  return { runCommand, listCheckpoints };
}

function createCopies(directory: string, count: number) {
  mkdirSync(directory);
  for (let i = 0; i < count; i++) copyFileSync(getProteinPath("Flc2p"), `${directory}/gene${i}.fasta`);
  return [directory, "-t", TREE_PATH];
}

const swapTips = (newick: string) => {
  const [a, b] = [newick.match(/[A-Za-z]\w+/g)?.at(0), newick.match(/[A-Za-z]\w+/g)?.at(4)];
  return newick.replace(/[A-Za-z]\w+/g, (tip) => (tip === a ? b : tip === b ? a : tip) ?? tip);
};

test.each<[string, number, (getPath: ReturnType<typeof createTemporaryDirectory>) => string[]]>([
  ["fit (standard errors)", 14, () => ["fit", ...FLC2P, "-m", "LG:VP+C50Opt"]],
  ["fit (tree search)", 10, () => ["fit", getProteinPath("Flc2p"), "-m", MODEL]],
  ["select", 12, () => ["select", ...FLC2P, "--sets", "eq3", "--weights", "VP", "--profiles", "C50"]],
  ["compare", 7, (getPath) => ["compare", ...FLC2P, "-t", getPath("other.nwk"), "-m", MODEL]],
  ["contrast", 6, () => ["contrast", getProteinPath("Tkl1p"), ...FLC2P, "-m", "LG:V+C50"]],
])(
  "%s resumes with another thread count, and repeats no likelihood evaluation",
  async (_, killAt, getArgs) => {
    const getPath = createTemporaryDirectory({ "other.nwk": swapTips(readText(TREE_PATH)) });
    const { runCommand, listCheckpoints } = createRunner(getPath);
    const uninterrupted = await runCommand(getArgs(getPath), { out: "uninterrupted" });
    expect(uninterrupted.stderr).not.toContain("Resumed");
    const killed = await runCommand(getArgs(getPath), { env: { KILL_AT: killAt } });
    const resumed = await runCommand(getArgs(getPath), { threads: 2 });
    expect(resumed.result).toEqual(uninterrupted.result);
    expect(resumed.stderr).toMatch(/Resumed: \w+ continues from \d+ saved likelihood evaluation/);
    expect(resumed.computedKeys.filter((key) => killed.computedKeys.includes(key))).toEqual([]);
    expect(new Set([...killed.computedKeys, ...resumed.computedKeys])).toEqual(
      new Set(uninterrupted.computedKeys),
    );
    expect(listCheckpoints()).toEqual([]);
  },
  TIMEOUT_MS,
);

test(
  "a dataset interrupted on a worker resumes on the main thread",
  async () => {
    const getPath = createTemporaryDirectory();
    const { runCommand, listCheckpoints } = createRunner(getPath);
    const args = ["fit", ...createCopies(getPath("genes"), 8), "-m", MODEL];
    await runCommand(args, { threads: 2, env: { KILL_AT: 3, KILL_IN_WORKER: 1 } });
    const { result, stderr } = await runCommand(args);
    expect(stderr).toContain("continues from 3 saved likelihood evaluations");
    const [{ fits }] = (await runCommand(["fit", ...FLC2P, "-m", MODEL], { out: "uninterrupted" })).result
      .datasets;
    for (const dataset of result.datasets) expect(dataset.fits).toEqual(fits);
    expect(listCheckpoints()).toEqual([]);
  },
  TIMEOUT_MS,
);

test(
  "a truncated checkpoint is recomputed, and no checkpoint is reused for other options or data",
  async () => {
    const getPath = createTemporaryDirectory({
      "Flc2p.fasta": readText(getProteinPath("Flc2p")).replace(/\n[^W]/, "\nW"),
    });
    const { runCommand, listCheckpoints } = createRunner(getPath);
    const args = ["fit", ...FLC2P, "-m", MODEL];
    const uninterrupted = await runCommand(args, { out: "uninterrupted" });
    await runCommand(args, { env: { KILL_AT: 3 } });
    const [truncatedPath] = listCheckpoints();
    truncateSync(truncatedPath, statSync(truncatedPath).size - 1);
    for (const otherArgs of [[...args, "--criterion", "BIC"], args.with(1, getPath("Flc2p.fasta"))])
      expect((await runCommand(otherArgs)).stderr).not.toContain("Resumed");
    const resumed = await runCommand(args);
    expect(resumed.result).toEqual(uninterrupted.result);
    expect(resumed.computedKeys).toContain(truncatedPath.slice(-64));
    expect(resumed.computedKeys).toHaveLength(uninterrupted.computedKeys.length - 2);
  },
  TIMEOUT_MS,
);

test("an inexpensive fit checkpoints no likelihood evaluation", async () => {
  expect((await createRunner().runCommand(["fit", ...FLC2P])).computedKeys).toEqual([]);
});
