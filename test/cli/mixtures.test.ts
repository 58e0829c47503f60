import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { expect, it } from "vitest";
import {
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  readText,
  runAminofit,
  runJson,
  TREE_PATH,
} from "./run.ts";

const C10 = readText("fixtures/mixtures/C10.tsv");
const runFit = (...args: string[]) =>
  runJson("fit", getProteinPath("Ung1p"), "-t", TREE_PATH, "--threads", "1", ...args);

it("fit accepts a table of profiles, and saves it so that report needs no file", async () => {
  const csv = C10.replaceAll("\t", ",");
  const getPath = createTemporaryDirectory({ "my own+set.csv": csv });
  const path = getPath("my own+set.csv");
  const { datasets, provenance } = await runFit(
    "-m",
    `LG+FMIX{${path}}`,
    "-m",
    "LG+C10",
    "--out",
    getPath("out"),
  );
  const [custom, published] = datasets[0].fits;
  expect(custom.lnL).toBeCloseTo(published.lnL, 2);
  expect(custom.k).toBe(published.k);
  expect(provenance.inputs).toContainEqual({
    file: path,
    sha256: createHash("sha256").update(csv).digest("hex"),
  });

  rmSync(path);
  const { status, stderr } = await runAminofit("report", getPath("out"), "--out", getPath("again"));
  expect(status, stderr).toBe(0);
  expect(stderr).toMatch(/iqtree2 -s ALIGNMENT -mdef '.*\.nex' -m 'AMINOFIT\+G4\{0\.\d+\}'/);
  const file = readText(getPath("out/matrices.tsv")).split("\n")[1].split("\t")[3];
  expect(readText(getPath("again", file))).toBe(readText(getPath("out", file)));
});

it("an error in a profile table names the file and line", async () => {
  const getPath = createTemporaryDirectory({ "own.tsv": C10.replace("0.1027763487", "-1") });
  const getMatrixError = (name: string) => expectInputError("matrix", "-m", `LG+FMIX{${getPath(name)}}`);
  expect(await getMatrixError("own.tsv")).toContain("own.tsv, line 3: The value of A");
  expect(await getMatrixError("absent.tsv")).toContain("absent.tsv");
  expect(await getMatrixError("a{1}.tsv")).toContain("rename a file whose path contains a brace");
});

it.each(["LG:V+C10+F+I+R2", "LG+C10+R2", "F81:VP~+F+R2", "LG4X:P", "WAG:V+F+I+G4"])(
  "the exported name of a fit of %s reproduces its lnL",
  async (model) => {
    const getPath = createTemporaryDirectory();
    const [record] = (await runFit("-m", model, "--out", getPath())).datasets[0].fits;
    const [, , tree, file, , raxml, name] = readText(getPath("matrices.tsv")).split("\n")[1].split("\t");
    const evaluated = await runJson(
      "lnl",
      getProteinPath("Ung1p"),
      "-t",
      getPath(tree),
      "-m",
      name.replaceAll("matrices/", getPath("matrices/")),
    );
    expect(evaluated.datasets[0].fits[0].lnL).toBeCloseTo(record.lnL, 4);
    expect(raxml === "").toBe(file.endsWith(".nex"));
  },
);
