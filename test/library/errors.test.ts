import { readdirSync, readFileSync } from "node:fs";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { compare, fit, InputError, lnl, readDataset, readTrees, select } from "../../src/index.ts";
import { createTemporaryDirectory, expectInputError } from "../cli/run.ts";

const FASTA = ">a\nMKVL\n>b\nMKIL\n>c\nMRVL\n";
const DNA = ">a\nATGAAAGTT\n>b\nATGAAGGTT\n>c\nATGCGAGTT\n";
const createDataset = (tree?: string) => readDataset({ name: "gene", alignment: FASTA, tree });

test.each([
  [
    () => readDataset({ name: "gene", alignment: ">a\nMKV\n>b\nM1V\n" }),
    { code: "format", file: "gene", line: 4 },
  ],
  [
    () => readDataset({ alignment: FASTA, tree: { species: "\n(a,b" } }),
    { code: "format", file: "species", line: 2 },
  ],
  [() => createDataset("(a,b,\na);"), { code: "tree", file: "tree", line: 2 }],
  [
    () => createDataset("(a,b,d);"),
    { code: "names", file: "gene", remedy: expect.stringMatching(/`names`.*`dropExtra`/) },
  ],
  [() => readDataset({ alignment: DNA }), { code: "data", remedy: expect.stringContaining("`translate`") }],
  [() => readDataset({ alignment: Buffer.from(FASTA) as never }), { code: "option" }],
  [
    () => readTrees(`(${Array.from({ length: 20_001 }, (_, i) => `t${i}`).join()});`, "big"),
    { code: "limit", file: "big" },
  ],
  [
    () => lnl(createDataset(), { model: "LG+E" }),
    { code: "tree", remedy: expect.stringContaining("`topologies`") },
  ],
  [
    () => compare([createDataset("(a,b,c);")]),
    { code: "tree", remedy: expect.stringContaining("`topologies`") },
  ],
  [
    () => fit(createDataset(), { models: ["LG:H"] }),
    { code: "model", remedy: expect.stringContaining("`properties`") },
  ],
  [
    () => select(createDataset(), { weights: "T" }),
    { code: "option", remedy: expect.stringContaining("`weights`") },
  ],
])("an InputError has a code, a location and a hint, case %#", async (run, expected) => {
  const promise = Promise.resolve().then<unknown>(run);
  await expect(promise).rejects.toThrow(InputError);
  await expect(promise).rejects.toMatchObject(expected);
});

test("a message names an option as a flag or a key, and quotes the user's text unchanged", async () => {
  const alignment = FASTA.replace(">c", ">--drop-extra`names`");
  const getPath = createTemporaryDirectory({ "gene.fasta": alignment, "tree.nwk": "(a,b,d);" });
  expect(await expectInputError("fit", getPath("gene.fasta"), "-t", getPath("tree.nwk"))).toMatch(
    /"--drop-extra`names`".* a --names table, or leave these sequences out with --drop-extra\./,
  );
  expect(() => readDataset({ alignment, tree: "(a,b,d);" })).toThrow(
    /"--drop-extra`names`".* a `names` table, or leave these sequences out with `dropExtra`\./,
  );
});

test("no message that the library can show names a flag", () => {
  const FLAG = /["`\s](?:--[a-z][a-z-]+|-[tm])\b[^\n]{0,30}/g;
  /** Matches CLI-only message text, and the command lines of other programs. */
  const EXEMPT = /command:(?:"(?:[^"\\]|\\.)*"|`[^`]*`)|(?:iconv|esl-reformat|iqtree\d?) [^,.]*/g;
  const files = readdirSync("src", { recursive: true, encoding: "utf8" }).filter(
    (file) =>
      file.endsWith(".ts") &&
      !/^(cli|commands|input|web|engine.assembly|input-error|report.html|analyses.(merge-results|diagnose.report|\w+.(index|options)))\b/.test(
        file,
      ),
  );
  const matches = files.flatMap((file) => {
    const source = readFileSync(`src/${file}`, "utf8");
    const { code } = transformSync(source, { loader: "ts", minifyWhitespace: true, legalComments: "none" });
    const rest = code.replace(EXEMPT, "");
    return (rest.match(FLAG) ?? []).map((text) => `${file}: ${text}`);
  });
  expect(files.length).toBeGreaterThan(100);
  expect(matches).toEqual([]);
});
