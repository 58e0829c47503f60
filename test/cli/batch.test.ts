import { existsSync, readdirSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { readAlignment } from "../../src/io/read.ts";
import { getMaxThreadCount } from "../../src/runtime/node/resource-limits.ts";
import {
  createGeneDirectory,
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  readText,
  runAminofit,
  runJson,
  startAminofit,
  TREE_PATH,
} from "./run.ts";

const FIT_ARGS = ["-t", TREE_PATH, "-m", "LG+G4"];
const SELECT_ARGS = ["-t", TREE_PATH, "--matrices", "LG,WAG", "--weights", "VG"];

test("datasets on worker threads give bit-identical results to one thread", async () => {
  const genes = createGeneDirectory(createTemporaryDirectory()("genes"), 24);
  const [singleThreaded, multiThreaded] = await Promise.all(
    ["1", "3"].map((threadCount) => runJson("select", genes, ...SELECT_ARGS, "--threads", threadCount)),
  );
  expect(singleThreaded.datasets).toHaveLength(24);
  expect(multiThreaded.datasets).toEqual(singleThreaded.datasets);
  expect(multiThreaded.provenance.inputs).toEqual(singleThreaded.provenance.inputs);
});

test("site blocks on worker threads give bit-identical results to one thread", async () => {
  const getPath = createTemporaryDirectory({
    "tree.nwk": "((a:.4,b:.3):.2,(c:.5,d:.4):.1,((e:.3,f:.6):.2,(g:.4,h:.3):.3):.1);",
  });
  const simulation = await runAminofit(
    "simulate",
    "-t",
    getPath("tree.nwk"),
    "-m",
    "LG+G4{0.8}",
    "--sites",
    "30000",
  );
  writeFileSync(getPath("long.fasta"), simulation.stdout);
  for (const args of [["fit", getPath("long.fasta"), "-t", getPath("tree.nwk")], ["example"]]) {
    const [singleThreaded, multiThreaded] = await Promise.all(
      ["1", "3"].map((threadCount) => runJson(...args, "--threads", threadCount)),
    );
    expect(multiThreaded.datasets).toEqual(singleThreaded.datasets);
  }
});

test("terminal progress updates during a single-threaded run", async () => {
  const getPath = createTemporaryDirectory({
    "terminal.cjs":
      "Object.assign(process.stderr, { isTTY: true, cursorTo() {}, moveCursor() {}, clearLine() {} });",
  });
  const args = ["select", createGeneDirectory(getPath("genes"), 200), "-t", TREE_PATH, "--threads", "1"];
  const { child, finished } = startAminofit(args, { node: ["--require", getPath("terminal.cjs")] });
  const reportedCounts = new Set<string>();
  child.stderr.on("data", (line) => {
    const completedCount = /(\d+) of 200 datasets done, about .* left/.exec(line)?.[1];
    if (completedCount && reportedCounts.add(completedCount).size === 2) child.kill("SIGINT");
  });
  expect((await finished).status).toBeNull();
  expect(reportedCounts.size).toBeGreaterThanOrEqual(2);
});

test("a terminal with zero columns gets no spinner", async () => {
  const getPath = createTemporaryDirectory({
    "terminal.cjs":
      "Object.assign(process.stderr, { isTTY: true, columns: 0, cursorTo() {}, clearLine() {}, moveCursor: () => process.exit(9) });",
  });
  const args = ["select", createGeneDirectory(getPath("genes"), 5), "-t", TREE_PATH, "--threads", "1"];
  expect((await startAminofit(args, { node: ["--require", getPath("terminal.cjs")] }).finished).status).toBe(
    0,
  );
});

test("available memory limits the thread count", () => {
  expect(getMaxThreadCount(8, 1)).toBe(8);
  expect(getMaxThreadCount(8, 1e15)).toBe(1);
});

test("a failed dataset gets an error record, and the other datasets finish", async () => {
  const getPath = createTemporaryDirectory({
    "bad.fasta": ">a\nMKV\n>b\nMK\n",
    "good.fasta": readText(getProteinPath("Ung1p")),
    "old.nwk": "(a,b);",
  });
  const { status, stdout, stderr } = await runAminofit("fit", getPath(), ...FIT_ARGS, "--format", "json");
  expect(status).toBe(1);
  expect(stderr).toMatch(/Skipped 1 auxiliary.*old.nwk.*1 of 2 datasets failed/s);
  expect(JSON.parse(stdout).datasets).toMatchObject([
    {
      name: "bad",
      code: "format",
      file: getPath("bad.fasta"),
      line: 3,
      error: expect.stringContaining("bad.fasta, line 3"),
    },
    { name: "good", fits: [{ converged: true }] },
  ]);
});

test("--list, --partitions and a tree directory give the same lnL as separate files", async () => {
  const [ung, ptc] = ["Ung1p", "Ptc1p"].map((name) => readAlignment(readText(getProteinPath(name))));
  const [firstLength, secondLength] = [ung, ptc].map(({ sequences }) => sequences[0].length);
  const getPath = createTemporaryDirectory({
    "all.fasta": ung.names
      .map((name, i) => `>${name}\n${ung.sequences[i]}${ptc.sequences[ptc.names.indexOf(name)]}\n`)
      .join(""),
    "parts.txt": `LG, Ung1p = 1-${firstLength}\nLG, Ptc1p = ${firstLength + 1}-${firstLength + secondLength}\n`,
    "list.txt": `${getProteinPath("Ung1p")}\r\n\r\ngenes/Ptc1p.fa\r\n`,
    "genes/Ptc1p.fa": readText(getProteinPath("Ptc1p")),
    "trees/Ung1p.nwk": readText(TREE_PATH),
    "trees/Ptc1p.fasta.treefile": readText(TREE_PATH),
    "trees/Ptc1p.fasta.mldist": "8",
  });
  const files = [getProteinPath("Ung1p"), getProteinPath("Ptc1p")];
  const fitDatasets = async (...args) =>
    (await runJson("fit", "-m", "LG+G4", ...args)).datasets.map(({ name, fits }) => [
      name,
      fits[0].lnL.toFixed(3),
    ]);
  const expected = await fitDatasets(...files, "-t", TREE_PATH);
  expect(await fitDatasets("--list", getPath("list.txt"), "-t", TREE_PATH)).toEqual(expected);
  expect(
    await fitDatasets(getPath("all.fasta"), "--partitions", getPath("parts.txt"), "-t", TREE_PATH),
  ).toEqual(expected);
  expect(await fitDatasets(...files, "-t", getPath("trees"))).toEqual(expected);
  expect(await expectInputError("fit", getProteinPath("Flc2p"), "-t", getPath("trees"))).toMatch(
    /No tree file has the stem "Flc2p"/,
  );
});

test("datasets with the same file stem get distinct names, and groups are matched by name", async () => {
  const gene = readText(getProteinPath("Ung1p"));
  const getPath = createTemporaryDirectory({
    "a/x.fa": gene,
    "b/x.fa": gene,
    "b/__proto__.fa": gene,
    "b/Y.fa": gene,
    "groups.csv": "Dataset;Group\n__proto__;constructor\ny.fa;other\n",
  });
  const { datasets } = await runJson(
    "fit",
    getPath("a"),
    getPath("b"),
    ...FIT_ARGS,
    "--groups",
    getPath("groups.csv"),
  );
  expect(datasets.map(({ name, group }) => [name, group])).toEqual([
    [getPath("a/x.fa"), undefined],
    ["Y", "other"],
    ["__proto__", "constructor"],
    [getPath("b/x.fa"), undefined],
  ]);
  expect(await expectInputError("fit", getPath("a"), ...FIT_ARGS, "--groups", getPath("groups.csv"))).toMatch(
    /names none/,
  );
});

test.for(["SIGKILL", "SIGINT"] as const)(
  "a run terminated by %s resumes to the result of an uninterrupted run",
  async (signal) => {
    const getPath = createTemporaryDirectory();
    const args = [
      "select",
      createGeneDirectory(getPath("genes"), 20),
      ...SELECT_ARGS,
      "--threads",
      "2",
      "--format",
      "json",
    ];
    const countCheckpoints = () =>
      existsSync(getPath("out/.aminofit/saved")) ? readdirSync(getPath("out/.aminofit/saved")).length : 0;
    const { child, finished } = startAminofit([...args, "--out", getPath("out")]);
    while (countCheckpoints() < 3 && child.exitCode === null) await setTimeout(2);
    child.kill(signal);
    expect((await finished).status).toBeNull();
    const completedCount = countCheckpoints();
    expect(completedCount).toBeLessThan(20);

    const [resumed, uninterrupted] = await Promise.all([
      runAminofit(...args, "--out", getPath("out")),
      runAminofit(...args),
    ]);
    expect(resumed.stderr).toContain(`Resumed: ${completedCount} of 20`);
    expect(JSON.parse(readText(getPath("out/result.json"))).datasets).toEqual(
      JSON.parse(uninterrupted.stdout).datasets,
    );
  },
);

test("a checkpoint is not reused if it is corrupt, or if an input or option has changed", async () => {
  const formatPropertyTable = (power: number) =>
    Array.from("ARNDCQEGHILKMFPSTWYV", (aa, i) => `${aa},${i ** power}\n`).join("");
  const getPath = createTemporaryDirectory({
    "species.nwk": readText(TREE_PATH),
    "custom.dat": readText("fixtures/matrices/LG.dat"),
    "h.csv": formatPropertyTable(1),
  });
  const model = ["-m", `${getPath("custom.dat")}:H+G4`, "--property", `H=${getPath("h.csv")}`];
  const args = ["fit", createGeneDirectory(getPath("genes"), 3), "-t", getPath("species.nwk"), ...model];
  async function countResumedDatasets(...extraArgs) {
    const { stdout, stderr } = await runAminofit(
      ...args,
      ...extraArgs,
      "--out",
      getPath("out"),
      "--format",
      "json",
    );
    expect(JSON.parse(stdout).datasets).toEqual((await runJson(...args, ...extraArgs)).datasets);
    return Number(/Resumed: (\d+)/.exec(stderr)?.[1] ?? 0);
  }
  expect(await countResumedDatasets()).toBe(0);
  expect(await countResumedDatasets("--threads", "1")).toBe(3);

  const [truncatedPath, modifiedPath] = readdirSync(getPath("out/.aminofit/saved")).map((name) =>
    getPath("out/.aminofit/saved", name),
  );
  truncateSync(truncatedPath, statSync(truncatedPath).size - 10);
  writeFileSync(modifiedPath, readText(modifiedPath).replace('"lnL":-', '"lnL":-1'));
  expect(await countResumedDatasets()).toBe(1);

  writeFileSync(getPath("genes/gene001.fasta"), readText(getProteinPath("Ptc1p")).replace(/\n[A-VY]/, "\nW"));
  expect(await countResumedDatasets()).toBe(2);
  expect(await countResumedDatasets("--criterion", "BIC")).toBe(0);
  writeFileSync(getPath("custom.dat"), readText("fixtures/matrices/WAG.dat"));
  expect(await countResumedDatasets()).toBe(0);
  writeFileSync(getPath("h.csv"), formatPropertyTable(2));
  expect(await countResumedDatasets()).toBe(0);
  writeFileSync(getPath("species.nwk"), "(Scer,Smik,(Spar,(Skud,(Sbay,(Scas,(Sklu,Calb))))));");
  expect(await countResumedDatasets()).toBe(0);
});
