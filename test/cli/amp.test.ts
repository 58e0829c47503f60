import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { ampCurves } from "../../src/analyses/amp/predictions.ts";
import { CODONS, getGeneticCode } from "../../src/data/genetic-code.ts";
import {
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  PROTEIN_NAMES,
  readText,
  runAminofit,
  runJson,
} from "./run.ts";

test.each([
  ["chapman-kolmogorov --from c --to m --time 5 --tau 0,2.5", "0.00338580", 1],
  ["curves --rates eq10 --times 0.1,1 --pairs wf,CW --sites 1000 --replicates 10", "17.28 ±", 3],
  ["observed", "5 alignments", 2],
])("amp %s prints and saves a result that report can render", async (line, expected, plots) => {
  const path = createTemporaryDirectory();
  const files = line === "observed" ? PROTEIN_NAMES.map(getProteinPath) : [];
  const run = await runAminofit("amp", ...line.split(" "), ...files, "--out", path("out"));
  expect(run).toEqual({ status: 0, stdout: expect.stringContaining(expected), stderr: "" });
  expect(readdirSync(path("out", "plots"))).toHaveLength(plots);
  expect(readText(path("out", "report.html"))).not.toMatch(/undefined|NaN/);
  expect((await runAminofit("report", path("out"))).stdout).toBe(run.stdout);
});

test("the flags of amp curves are passed to the analysis", async () => {
  const getCodonCount = (codon: string) => CODONS.indexOf(codon) % 7;
  const path = createTemporaryDirectory({
    "codons.csv": CODONS.map((codon) => `${codon},${getCodonCount(codon)}`).join("\r\n"),
  });
  const args =
    "--kappa 4 --omega 0.5 --code 2 --rates gamma:0.3,2 --categories 3 --times 0.5 --process codon:V{2}";
  const { rows } = await runJson("amp", "curves", ...args.split(" "), "--codon-freq", path("codons.csv"));
  const [expected] = ampCurves({
    process: "codon:V{2}",
    kappa: 4,
    omega: 0.5,
    code: 2,
    rates: { gamma: [0.3, 2], categories: 3 },
    times: [0.5],
    codonFrequencies: getGeneticCode(2).codons.map(getCodonCount),
  }).rows;
  expect(rows[0].pam).toBeCloseTo(Number(expected.pam), 6);
  expect(rows[0].logOdds.WF).toBeCloseTo(Number(expected.logOdds.WF), 6);
});

test("amp observed continues after a file that it cannot read", async () => {
  const path = createTemporaryDirectory({ "uneven.fasta": ">a\nMKLF\n>b\nMK\n" });
  const { status, stdout } = await runAminofit(
    "amp",
    "observed",
    getProteinPath("Flc2p"),
    path("uneven.fasta"),
    "--format",
    "json",
  );
  const { datasets, sequencePairs } = JSON.parse(stdout);
  expect([status, datasets.map((dataset: object) => "error" in dataset)]).toEqual([1, [false, true]]);
  expect(Object.values<number>(sequencePairs).reduce((a, b) => a + b)).toBe((8 * 7) / 2);
});

test.each([
  ["chapman-kolmogorov --tau 6", "from 0 to 5"],
  ["chapman-kolmogorov --from Cys", "one letter"],
  ["curves --kappa 2,5", "decimal point"],
  ["curves --rates gamma", "gamma:0.5"],
  ["curves --categories 8", "no effect"],
  ["curves --seed 3", "--sites"],
  ["curves --times 1 --pams 10", "Both --times and --pams"],
  ["observed", "No alignment"],
])("amp %s is rejected", async (line, message) => {
  expect(await expectInputError("amp", ...line.split(" "))).toContain(message);
});
