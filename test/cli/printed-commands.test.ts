import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { shiftSegment } from "../../bench/calibration/alignment-errors.ts";
import { readDataset } from "../../src/index.ts";
import { runShell } from "../support/shell.ts";
import { createTemporaryDirectory, getProteinPath, readText, TREE_PATH } from "./run.ts";

const { names, sequences } = shiftSegment(
  readDataset({ alignment: readText(getProteinPath("Rfc2p")) }),
  0,
  100,
  30,
).alignment;
const JSON_OUTPUT = "--format json --threads 1";

test("the command that example prints gives its result, from an install path with a space and a quote", () => {
  const getPath = createTemporaryDirectory();
  for (const name of ["bin", "dist/cli", "fixtures/examples/yeast", "package.json"])
    cpSync(name, getPath("it's here", name), { recursive: true });
  const { stdout, stderr } = runShell(
    `node "it's here/bin/aminofit.js" example codon ${JSON_OUTPUT}`,
    getPath(),
  );
  const command = /^Running: (.*)$/m.exec(stderr)?.[1];
  expect(command).toContain(" here/");
  const rerun = runShell(`${command} ${JSON_OUTPUT}`, getPath());
  expect(JSON.parse(rerun.stdout).datasets).toEqual(JSON.parse(stdout).datasets);
});

test.each([
  "protein.fasta -m F81:G+F+G2",
  "protein.fasta -t tree.nwk -m F81:HG+F+G2 --property H=hydropathy --code 2 --partitions 'my parts.txt'",
  "dna.fasta -t tree.nwk -m F81:G+F+E --translate --code 3",
  "shifted.fasta -t tree.nwk -m F81:G+F+G2",
])("the command that diagnose %s prints gives the reported lnL gain", (args) => {
  const getPath = createTemporaryDirectory({
    "protein.fasta": readText(getProteinPath("Ung1p")),
    // In the first sequence, 30 residues are moved by one column.
    "shifted.fasta": names.map((name, row) => `>${name}\n${sequences[row]}\n`).join(""),
    "dna.fasta": readText(getProteinPath("Tkl1p.cds")),
    "tree.nwk": readText(TREE_PATH),
    "my parts.txt": "LG, first = 1-100\nLG, second = 101-218\n",
  });
  const { stdout } = runShell(`aminofit diagnose ${args} --out out --threads 1`, getPath());
  const { candidates, datasets } = JSON.parse(readText(getPath("out/result.json")));
  const refit = JSON.parse(
    runShell(`${/^ {2}(aminofit fit .*)$/m.exec(stdout)?.[1]} ${JSON_OUTPUT}`, getPath()).stdout,
  );
  const sumLnL = (entries) => entries.reduce((total, { fits }) => total + fits[0].lnL, 0);
  expect(refit.datasets.map(({ fits }) => fits[0].code)).toEqual(datasets.map(({ fits }) => fits[0].code));
  expect(refit.datasets[0].aberrantSegments).toEqual(datasets[0].aberrantSegments);
  if (args.startsWith("shifted")) expect(datasets[0].aberrantSegments).toHaveLength(1);
  expect(sumLnL(refit.datasets) - sumLnL(datasets)).toBeCloseTo(candidates[0].gain, 1);
});
