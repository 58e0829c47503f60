/** How `tree` runs: on threads, interrupted, and divided among processes. None of these may change its result. */
import { appendFileSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { listNodeIds } from "../../src/data/tree.ts";
import { readTrees } from "../../src/io/read.ts";
import { runProgram } from "../library/support.ts";
import {
  createGeneDirectory,
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  readText,
  runAminofit,
  runJson,
  startAminofit,
} from "./run.ts";
import { simulateAlignment } from "./simulate-alignment.ts";

const PRELOAD = `--require ${JSON.stringify(resolve("test/cli/kill-at-checkpoint.cjs"))}`;
const TAXON_COUNT = 30;
const OPTIONS = ["-m", "LG+G4", "--support", "sh-alrt,bootstrap", "--bootstraps", "4"];
let alignment: string;
let expectedDatasets: unknown;

const runTree = (...args: string[]) =>
  startAminofit(["tree", "-", ...OPTIONS, ...args], { input: alignment }).finished;

/** Runs the command until a thread has written `count` files whose paths match `pattern`. */
async function runUntilKilled(args: string[], pattern: string, count: number, env = {}) {
  const { child, finished } = startAminofit(["tree", ...args], {
    input: alignment,
    env: { NODE_OPTIONS: PRELOAD, KILL_PATTERN: pattern, KILL_AT: String(count), ...env },
  });
  const { stderr } = await finished;
  expect(child.signalCode, stderr).toBe("SIGKILL");
}

beforeAll(async () => {
  alignment = await simulateAlignment(TAXON_COUNT, 120);
  expectedDatasets = JSON.parse((await runTree("--threads", "1", "--format", "json")).stdout).datasets;
}, 120_000);

test.for(["2", "3"])("%s threads give the result of one", async (threadCount) => {
  const { stdout } = await runTree("--threads", threadCount, "--format", "json");
  expect(JSON.parse(stdout).datasets).toEqual(expectedDatasets);
});

test("a killed search leaves its best tree, and resumes on other threads with the same result", async () => {
  const getPath = createTemporaryDirectory();
  const outgroup = /^>(\S+)/.exec(alignment)?.[1] as string;
  await runUntilKilled(
    ["-", ...OPTIONS, "--out", getPath(), "--threads", "2", "--outgroup", outgroup],
    "\\.job$",
    1,
  );
  const [fileName] = readdirSync(getPath("best-so-far"));
  const path = getPath("best-so-far", fileName);
  const [tree] = readTrees(readText(path), path);
  expect(tree.tips).toHaveLength(TAXON_COUNT);
  expect(tree.lengths.every((length) => length >= 0)).toBe(true);
  expect([tree.root?.from, tree.root?.to]).toContain(listNodeIds(tree)[tree.tips.indexOf(outgroup)]);

  const asInput = await runTree("--out", getPath(), "-t", path);
  expect([asInput.status, existsSync(path)]).toEqual([2, true]);

  const { stdout, stderr } = await runTree("--out", getPath(), "--threads", "1", "--format", "json");
  expect(stderr).toContain("saved search step");
  expect(JSON.parse(stdout).datasets).toEqual(expectedDatasets);
  expect(existsSync(getPath("best-so-far"))).toBe(false);
});

test("a worker saves the best tree of its dataset, and a file that the user edits is kept", async () => {
  const getPath = createTemporaryDirectory();
  const genes = createGeneDirectory(getPath("genes"), 15);
  const args = [genes, "-m", "LG+G4", "--support", "none", "--out", getPath("out"), "--threads", "2"];
  await runUntilKilled(args, "out.best-so-far", 1, { KILL_IN_WORKER: "1" });
  const fileNames = readdirSync(getPath("out/best-so-far"));
  for (const name of fileNames) appendFileSync(getPath("out/best-so-far", name), "[edited]");
  expect((await runAminofit("tree", ...args)).status).toBe(0);
  expect(readdirSync(getPath("out/best-so-far"))).toEqual(fileNames);
  for (const name of fileNames) expect(readText(getPath("out/best-so-far", name))).toMatch(/;\n\[edited\]$/);
});

test("a threaded search rejects with its signal's reason, and the threads remain usable", () => {
  const { stages, isCancelled, taxonCount } = runProgram(
    `const context = threads(2);
    const controller = new AbortController();
    const stages = [];
    const onSearch = ({ stage }) => {
      if (controller.signal.aborted) stages.push(stage);
      // The abort arrives while trials are running.
      if (stage === "trying other trees") controller.abort();
    };
    const dataset = aminofit.readDataset({ alignment: input });
    const options = { model: "LG+G4", support: ["none"] };
    const error = await aminofit.tree(dataset, options, { ...context, onSearch, signal: controller.signal }).catch((error) => error);
    const { supports } = await aminofit.tree(dataset, { ...options, search: "quick" }, context);
    return { stages, isCancelled: error === controller.signal.reason, taxonCount: supports.length + 3 };`,
    alignment,
  );
  expect({ stages, isCancelled, taxonCount }).toEqual({
    stages: [],
    isCancelled: true,
    taxonCount: TAXON_COUNT,
  });
});

test("bootstrap replicates from separate runs give the supports of one run", async () => {
  const getPath = createTemporaryDirectory();
  const args = ["tree", getProteinPath("Ung1p"), "-m", "LG+G4", "--support", "bootstrap"];
  const readReplicates = (out: string) => {
    const [name] = readdirSync(getPath(out, "trees")).filter((each) => each.endsWith(".boottrees"));
    return readText(getPath(out, "trees", name));
  };
  const expected = await runJson(...args, "--bootstraps", "6", "--out", getPath("all"));
  for (const first of ["1", "4"])
    await runJson(
      ...args,
      "--search",
      "quick",
      "--first-bootstrap",
      first,
      "--bootstraps",
      "3",
      "--out",
      getPath(first),
    );
  const replicates = readReplicates("1") + readReplicates("4");
  expect(replicates).toBe(readReplicates("all"));
  writeFileSync(getPath("replicates.nwk"), replicates);
  args.push("--bootstrap-trees", getPath("replicates.nwk"));
  const actual = await runJson(...args);
  expect(actual.datasets).toEqual(expected.datasets);
  expect(actual.provenance.options).toEqual(expected.provenance.options);

  expect(await expectInputError(...args, "--bootstraps", "6")).toContain("--bootstrap-trees");
  expect(await expectInputError(...args, getProteinPath("Ptc1p"))).toContain("--bootstrap-trees");
  writeFileSync(getPath("replicates.nwk"), replicates.replace("Scer", "Zebra"));
  expect(await expectInputError(...args)).toContain("Zebra");
});
