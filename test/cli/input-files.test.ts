import { expect, test } from "vitest";
import { AMINO_ACIDS } from "../../src/data/amino-acids.ts";
import { modelFile } from "../../src/index.ts";
import {
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  runAminofit,
  runJson,
  TREE_PATH,
} from "./run.ts";

const DATASET = [getProteinPath("Ung1p"), "-t", TREE_PATH, "--threads", "1"];

test("an exported NEXUS mixture gives the lnL of its model, and its matrix alone gives a warning", async () => {
  const model = "LG:V{1.5}+C10+G4{1}";
  const file = createTemporaryDirectory({ "own.nex": modelFile(model) })("own.nex");
  const { datasets } = await runJson("fit", ...DATASET, "-m", model, "-m", `${file}+FMIX{${file}}+G4{1}`);
  const [first, second] = datasets[0].fits;
  expect(first).toMatchObject({ lnL: expect.closeTo(second.lnL, 2), k: second.k });
  expect((await runAminofit("fit", ...DATASET, "-m", `${file}+E`)).stderr).toContain(
    "Only its matrix is used",
  );
});

test("5,001 candidates are rejected with the file, the count and the limit", async () => {
  const rows = Array.from({ length: 5001 }, (_, row) => [
    `p${row}`,
    ...Array.from(AMINO_ACIDS, (_letter, i) => i + row),
  ]);
  const table = [["name", ...Array.from(AMINO_ACIDS)], ...rows].map((cells) => cells.join("\t")).join("\n");
  const file = createTemporaryDirectory({ "scales.tsv": table })("scales.tsv");
  expect(await expectInputError("diagnose", ...DATASET, "--candidates", file)).toMatch(
    /scales\.tsv: --candidates has 5,001 properties; the limit is 5,000/,
  );
});
