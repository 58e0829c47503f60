/** `test/files/released` holds output directories as releases 0.1.0 and 0.2.0 wrote them. */
import { cpSync, globSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseString } from "fast-csv";
import { describe, expect, test } from "vitest";
import { migrateResult } from "../../src/analyses/migration.ts";
import { renderReport } from "../../src/index.ts";
import { FORMAT_VERSION } from "../../src/records/result.ts";
import { VERSION } from "../../src/runtime/result-assembly.ts";
import {
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  readText,
  replaceOptionsWithFlags,
  runAminofit,
  runJson,
  TREE_PATH,
} from "./run.ts";

const RELEASED = "test/files/released";
const RESULT_DIRECTORIES = globSync("**/result.json", { cwd: RELEASED }).map(dirname).sort();
const readSavedResult = (name: string) => JSON.parse(readText(RELEASED, name, "result.json"));

/** Returns the contents, by relative path, of the files under `directory` that satisfy `isIncluded`. */
function readFiles(directory: string, isIncluded = (_path: string) => true): Record<string, string> {
  const paths = readdirSync(directory, { recursive: true, encoding: "utf8" });
  return Object.fromEntries(
    paths
      .filter((path) => isIncluded(path) && statSync(join(directory, path)).isFile())
      .map((path) => [path, readFileSync(join(directory, path), "latin1")]),
  );
}

const isOutput = (path: string) => !path.startsWith(".aminofit");

function copyFixture(name: string) {
  const getPath = createTemporaryDirectory();
  cpSync(join(RELEASED, name), getPath(), { recursive: true });
  return getPath;
}

function parseTable(table: string, delimiter: string): Promise<Record<string, string>[]> {
  return parseString(table, { headers: true, delimiter }).toArray();
}

async function runReport(directory: string, format: string): Promise<string> {
  const { status, stdout, stderr } = await runAminofit("report", directory, "--format", format);
  expect(status, stderr).toBe(0);
  return stdout;
}

test("the fixtures cover all 11 commands that save a result", () => {
  expect(new Set(RESULT_DIRECTORIES.map((name) => readSavedResult(name).command)).size).toBe(11);
});

describe.each(RESULT_DIRECTORIES)("%s", (name) => {
  const directory = join(RELEASED, name);
  const saved = readSavedResult(name);

  test("migration preserves every saved value, and is idempotent", async () => {
    const isFormat2 = name.startsWith("format-2");
    expect(saved.formatVersion).toBe(isFormat2 ? 2 : 1);
    const migrated = await runJson("report", directory);
    expect(migrated).toMatchObject({ ...saved, formatVersion: FORMAT_VERSION });
    expect(migrated.provenance).toMatchObject({
      version: isFormat2 ? "0.2.0" : "0.1.0",
      summaryVersion: VERSION,
    });
    expect(
      await runJson("report", createTemporaryDirectory({ "2.json": JSON.stringify(migrated) })("2.json")),
    ).toEqual(migrated);
  });

  test.each(["text", "markdown", "html"] as const)(
    "report --format %s matches the library's renderReport",
    async (format) => {
      const report = await runReport(directory, format);
      expect(report).toBe(replaceOptionsWithFlags(await renderReport(saved, format)));
      expect(report).not.toMatch(/NaN|(?<!AICc is )undefined/);
    },
  );

  test("report prints the same main table as TSV and as CSV", async () => {
    const rows = await parseTable(await runReport(directory, "tsv"), "\t");
    expect(rows.length).toBeGreaterThan(0);
    expect(await parseTable(await runReport(directory, "csv"), ",")).toEqual(rows);
  });

  test("a new run with the same --out archives the earlier output unchanged", async () => {
    const getPath = copyFixture(name);
    const newResult = await runJson(
      "fit",
      getProteinPath("Ung1p"),
      "-t",
      TREE_PATH,
      "-m",
      "LG+E",
      "--out",
      getPath(),
    );
    expect(readFiles(getPath("earlier/1"))).toEqual(readFiles(directory, isOutput));
    expect(readFiles(getPath())).toMatchObject(readFiles(directory, (path) => path.includes("saved")));
    expect(JSON.parse(readText(getPath("result.json")))).toEqual(newResult);
  });

  test("in-place migration archives the earlier output, and preserves table columns and cells", async () => {
    const getPath = copyFixture(name);
    await runJson("report", getPath(), "--out", getPath());
    const released = readFiles(directory, isOutput);
    expect(readFiles(getPath("earlier/1"))).toEqual(released);
    const isTreeFile = (path: string) => path.startsWith("trees/");
    expect(readFiles(getPath(), isTreeFile)).toEqual(readFiles(directory, isTreeFile));
    const normaliseRow = (row: Record<string, string>) => ({
      ...row,
      // A tree length may differ in its last digit, because the order of summation differs.
      ...(row.treeLength && { treeLength: Number(row.treeLength).toPrecision(12) }),
      // Release 0.2.0 named a mixture's matrix by its weights; later releases name the exported matrix file.
      ...(row.aminofit && { aminofit: row.aminofit.replace(/^.*(?=\+FMIX)/, "") }),
    });
    for (const table of Object.keys(released).filter((path) => path.endsWith(".tsv"))) {
      const [before, after] = await Promise.all(
        [readText(directory, table), readText(getPath(table))].map((tsv) => parseTable(tsv, "\t")),
      );
      // Means are recomputed, and earlier releases included unbounded estimates in the mean of G.
      const isComparable = ({ weight }: Record<string, string>) => table !== "means.tsv" || weight !== "G";
      expect(after, table).toHaveLength(before.length);
      expect(after.filter(isComparable).map(normaliseRow), table).toMatchObject(
        before.filter(isComparable).map(normaliseRow),
      );
      const [columns, newColumns] = [readText(directory, table), readText(getPath(table))].map((tsv) =>
        tsv.split("\n")[0].split("\t"),
      );
      expect(newColumns.filter((column) => columns.includes(column))).toEqual(columns);
    }
  });
});

test("repeating a released run archives its output, and reuses none of its checkpoints", async () => {
  const getPath = copyFixture("fit");
  const models = readSavedResult("fit").provenance.options.models.flatMap((model: string) => ["-m", model]);
  const { datasets } = await runJson(
    "fit",
    getProteinPath("Ung1p"),
    "-t",
    TREE_PATH,
    ...models,
    "--out",
    getPath(),
  );
  expect(readFiles(getPath("earlier/1"))).toEqual(readFiles(join(RELEASED, "fit"), isOutput));
  expect(datasets[0].fits.map(({ spec }) => spec.base)).toEqual(["LG", "AMP", "WAG"]);
});

describe("migration from format 1", () => {
  test("parses model names with a custom matrix, property and genetic code into specs", () => {
    expect(migrateResult(readSavedResult("own-names")).datasets[0]).toMatchObject({
      fits: [
        {
          code: 12,
          spec: { base: "PAM", weights: ["H", "G"], frequencies: "own", invariant: true, rates: "E" },
        },
        {
          code: 12,
          spec: {
            base: "LG",
            weights: ["H"],
            fixed: { H: 0.5 },
            frequencies: "F",
            rates: "G",
            categories: 2,
          },
        },
      ],
    });
  });

  test("derives tree lengths and the best tree from Newick with colons in tip names", () => {
    const saved = readSavedResult("fit");
    const [, second] = saved.datasets[0].fits;
    Object.assign(second, { AICc: 0, tree: "('a:7''s:1':1e-1,b:2,(c:3,d:4):5);" });
    expect(migrateResult(saved).datasets[0]).toMatchObject({
      fits: [{}, { treeLength: expect.closeTo(14.1, 12) }, {}],
      leadingTree: { model: second.model, tips: ["a:7's:1", "b", "c", "d"] },
    });
  });

  test("derives `unidentifiable` from the warnings", () => {
    const saved = readSavedResult("fit");
    const warning = "No site varies, so the weights are not identifiable.";
    saved.datasets[0].notices.push(warning);
    expect(migrateResult(saved).datasets[0]).toMatchObject({ unidentifiable: warning });
  });

  test.each([
    [{ matrices: ["LG", "lg", "WAG"] }, 2],
    [{}, 18],
    [{ matrices: "all", base: "best" }, 28],
    [{ base: "LG" }, undefined],
  ])("derives eq4's candidate matrix count from the options %j", (options, candidateCount) => {
    const saved = readSavedResult("select");
    saved.provenance.options = options;
    expect(migrateResult(saved).datasets[0]).toSatisfy(
      ({ baseChosenFrom }) => baseChosenFrom === candidateCount,
    );
  });
});

test("a corrupt result is rejected with the location of the error", async () => {
  const expectRejectedResult = (result: object) =>
    expectInputError("report", createTemporaryDirectory({ "r.json": JSON.stringify(result) })("r.json"));
  const truncated = readSavedResult("fit");
  truncated.datasets[0].fits[0].tree = "((a,b";
  expect(await expectRejectedResult(truncated)).toMatch(/r\.json: The dataset "Ung1p" has a model or a tree/);
  expect(await expectRejectedResult({ ...readSavedResult("contrast"), contrast: undefined })).toMatch(
    /at contrast:/,
  );
  expect(await expectRejectedResult({ ...readSavedResult("fit"), command: "toString" })).toMatch(
    /at command:/,
  );
  const cyclic = JSON.parse(JSON.stringify(migrateResult(readSavedResult("fit"))));
  cyclic.datasets[0].leadingTree.parent[0] = 0;
  expect(await expectRejectedResult(cyclic)).toMatch(
    /datasets\[0\]\.leadingTree: The branches do not make a tree/,
  );
});
