import { existsSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import * as fc from "fast-check";
import { parseString } from "fast-csv";
import { expect, test } from "vitest";
import { OutputDirectory } from "../../src/cli/output/output-directory.ts";
import { Spool } from "../../src/cli/output/spool.ts";
import { formatTableChunks } from "../../src/report/csv.ts";
import { buildTables } from "../report/fixtures.ts";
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

const FIT = ["fit", getProteinPath("Ung1p"), "-t", TREE_PATH];

async function formatTable(table, format) {
  let all = "";
  for await (const chunk of formatTableChunks(table, format)) all += chunk;
  return all;
}

test("any text round-trips through CSV and TSV as one cell, and never as a formula", async () => {
  const cell = fc.string({ unit: fc.constantFrom(...Array.from("=+-@\t\n\r \",'|aé1")) });
  const property = fc.property(cell, fc.constantFrom("csv", "tsv"), async (name, format) => {
    const table = await formatTable({ id: "t", header: ["n", "name"], rows: [[-1.5, `${name}.`]] }, format);
    const [, row, ...rest] = await parseString(table, {
      delimiter: format === "csv" ? "," : "\t",
    }).toArray();
    expect(rest).toEqual([]);
    expect([
      ["-1.5", `${name}.`],
      ["-1.5", `'${name}.`],
    ]).toContainEqual(row);
    expect(row[1]).not.toMatch(/^\s*[=+@-]/);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("arbitrary stems become distinct files inside the output directory", async () => {
  const getPath = createTemporaryDirectory();
  const directory = new OutputDirectory(getPath("out"));
  const stems = ["../up", "/root", "..", "a\\b", "A", "a", "a:b", "a_b", "-rf", "é".repeat(300), "x\ny"];
  stems.push(...(await fc.sample(fc.string({ unit: "grapheme", minLength: 1 }), { seed: 1, numRuns: 50 })));
  for (const [i, stem] of stems.entries()) await directory.write("trees/", stem, "nwk", [String(i)]);
  await directory.commit("run", []);
  expect(readdirSync(getPath())).toEqual(["out"]);
  const contents = readdirSync(getPath("out/trees")).map((name) =>
    Number(readText(getPath("out/trees", name))),
  );
  expect(contents.sort((a, b) => a - b)).toEqual([...stems.keys()]);
});

test("a write that fails part-way leaves the existing file intact", async () => {
  const getPath = createTemporaryDirectory();
  const directory = new OutputDirectory(getPath());
  await directory.write("", "table", "tsv", ["whole"]);
  await directory.commit("run", []);
  function* simulateFullDisk() {
    yield "half";
    throw Object.assign(new Error("ENOSPC: no space left on device, write"), { syscall: "write" });
  }
  await expect(new OutputDirectory(getPath()).write("", "table", "tsv", simulateFullDisk())).rejects.toThrow(
    /table.tsv.*no space.*resumes/,
  );
  expect(readText(getPath("table.tsv"))).toBe("whole");
  expect(readdirSync(getPath(".aminofit/scratch"))).toEqual([]);
});

test("the spool returns every value, including those beyond its memory limit", () => {
  const getPath = createTemporaryDirectory();
  const spool = new Spool(getPath());
  const values = Array.from({ length: 30 }, (_, i) => ({ i, text: "δx".repeat(1e5 + i) }));
  const stored = values.map((value) => spool.add(JSON.stringify(value)));
  expect(stored.toReversed().map((load) => load())).toEqual(values.toReversed());
  expect(readdirSync(getPath())).toEqual([]);
});

test("--out contains this run's files, and preserves every other file", async () => {
  const getPath = createTemporaryDirectory({ "notes.txt": "user data", "trees/mine.nwk": "user data" });
  const printed = await runJson(...FIT, "-m", "LG", "-m", "WAG", "-m", "JTT", "--out", getPath());
  expect(JSON.parse(readText(getPath("result.json")))).toEqual(printed);
  expect(readText(getPath("fits.tsv"))).toBe(
    (await runAminofit("report", getPath(), "--format", "tsv")).stdout,
  );
  expect(readText(getPath("report.html"))).toContain("<svg");
  expect(readdirSync(getPath("plots")).length).toBeGreaterThan(0);

  writeFileSync(getPath("trees/Ung1p.JTT+FO+G4.nwk"), "edited");
  await runJson(
    "fit",
    getProteinPath("Ung1p"),
    "-t",
    getPath("trees/Ung1p.LG+FO+G4.nwk"),
    "-m",
    "VT+G4",
    "--out",
    getPath(),
  );
  expect(readdirSync(getPath("trees")).sort()).toEqual([
    "Ung1p.JTT+FO+G4.nwk",
    "Ung1p.LG+FO+G4.nwk",
    "Ung1p.VT+G4.nwk",
    "mine.nwk",
  ]);
  expect(readText(getPath("notes.txt"))).toBe("user data");
});

test("a different run archives the previous result, and the same run archives nothing", async () => {
  const getPath = createTemporaryDirectory();
  const readContents = (directory: string) =>
    Object.fromEntries(
      readdirSync(directory, { recursive: true, encoding: "utf8" })
        .filter((name) => /^(?!earlier|\.aminofit).*\./.test(name))
        .map((name) => [name, readText(directory, name)]),
    );
  await runJson(...FIT, "--out", getPath());
  await runJson(...FIT, "--out", getPath(), "--threads", "1");
  await runJson("report", getPath(), "--out", getPath());
  expect(existsSync(getPath("earlier"))).toBe(false);

  const first = readContents(getPath());
  const { stderr } = await runAminofit(
    "fit",
    getProteinPath("Ptc1p"),
    "-t",
    TREE_PATH,
    "-m",
    "LG+G4",
    "--out",
    getPath(),
  );
  expect(stderr).toContain(`now in ${getPath("earlier/1")}`);
  expect(readContents(getPath("earlier/1"))).toEqual(first);
  expect(readdirSync(getPath("trees"))).toEqual(["Ptc1p.LG+G4.nwk"]);

  // This run overwrites its own input tree file.
  const second = readContents(getPath());
  await runJson(
    "fit",
    getProteinPath("Ptc1p"),
    "-t",
    getPath("trees/Ptc1p.LG+G4.nwk"),
    "-m",
    "LG+G4",
    "--out",
    getPath(),
  );
  expect([readContents(getPath("earlier/1")), readContents(getPath("earlier/2"))]).toEqual([first, second]);
});

test("a run whose output and notices go to a closed pipe still saves its result", async () => {
  const getPath = createTemporaryDirectory({ "gene.fa": ">a\nMKLVWE\n>b\nMKIVWD\n>c\nMRLVFE\n" });
  const { child, finished } = startAminofit(["fit", getPath("gene.fa"), "--out", getPath("out")]);
  child.stdout.destroy();
  child.stderr.destroy();
  expect((await finished).status).toBe(0);
  expect(readText(getPath("out/report.html"))).toContain("</html>");
});

test("--out never replaces a file that aminofit did not write, or that was edited since", async () => {
  const getPath = createTemporaryDirectory({
    "a/result.json": "user data",
    "b/fits.tsv": "user data",
    "c/x": "",
    target: "user data",
  });
  symlinkSync(getPath("target"), getPath("c/report.html"));
  await runJson(...FIT, "--out", getPath("d"));
  writeFileSync(getPath("d/fits.tsv"), "user data");
  for (const file of ["a/result.json", "b/fits.tsv", "c/report.html", "d/fits.tsv"]) {
    expect(await expectInputError(...FIT, "--out", getPath(file[0]))).toContain(
      `${getPath(file)}: aminofit did not write`,
    );
    expect(readText(getPath(file))).toBe("user data");
  }
  expect(existsSync(getPath("a/.aminofit"))).toBe(false);
  expect(await expectInputError(...FIT, "--out", getPath("target"))).toMatch(/Cannot be used as a directory/);
});

test("merged shards give the result, the tables and the report of one run", async () => {
  const getPath = createTemporaryDirectory();
  const files = readdirSync(createGeneDirectory(getPath("genes"), 35)).map((name) => getPath("genes", name));
  const runSelect = (...args) =>
    runAminofit("select", "-t", TREE_PATH, "--matrices", "LG,WAG", "--weights", "VP", ...args);
  const whole = await runSelect(getPath("genes"), "--out", getPath("whole"));
  writeFileSync(getPath("1.json"), (await runSelect(...files.slice(0, 1), "--format", "json")).stdout);
  writeFileSync(getPath("2.json"), (await runSelect(...files.slice(1), "--format", "json")).stdout);
  const merged = await runAminofit(
    "report",
    getPath("1.json"),
    getPath("2.json"),
    "--out",
    getPath("merged"),
  );

  expect(merged).toMatchObject({ status: 0, stdout: whole.stdout });
  const [a, b] = ["whole", "merged"].map((directory) =>
    JSON.parse(readText(getPath(directory, "result.json"))),
  );
  expect([b.datasets, b.provenance.inputs]).toEqual([a.datasets, a.provenance.inputs]);
  // Compares the tables streamed from the spool with those of the result in memory.
  for (const table of buildTables(a)) {
    expect(table.rows.length).toBeGreaterThan(0);
    expect(readText(getPath("merged", `${table.id}.tsv`))).toBe(await formatTable(table, "tsv"));
  }
  expect(readText(getPath("whole/fits.tsv")).trimEnd().split("\n")).toHaveLength(1 + 35 * (2 + 4 + 4));
});

test("report rejects newer, truncated, invalid and incompatible results", async () => {
  const validResult = await runJson(...FIT);
  const saved = JSON.stringify(validResult);
  const getPath = createTemporaryDirectory({
    good: saved,
    newer: JSON.stringify({ datasets: [{ unheardOf: 1 }], formatVersion: 4 }),
    cut: saved.slice(0, -20),
    empty: "",
    wrong: saved.replace(/"lnL":[^,]+/, '"lnL":"high"'),
    other: JSON.stringify(
      await runJson("fit", getProteinPath("Ptc1p"), "-t", TREE_PATH, "--criterion", "BIC"),
    ),
  });
  expect(await expectInputError("report", getPath("newer"))).toMatch(/format version 4.*Update aminofit/);
  expect(await expectInputError("report", getPath("cut"))).toMatch(/truncated/);
  expect(await expectInputError("report", getPath("empty"))).toMatch(/empty: /);
  expect(await expectInputError("report", TREE_PATH)).toMatch(/not JSON/);
  expect(await expectInputError("report", getPath("wrong"))).toMatch(/datasets\[0\]\.fits\[0\]\.lnL/);
  expect(await expectInputError("report", getPath("good"), getPath("other"))).toMatch(
    /differs .* "criterion"/,
  );
  expect(await expectInputError("report", getPath("good"), getPath("good"))).toMatch(/"Ung1p" is also in/);
});
