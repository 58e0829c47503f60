import { cpSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { formatShellArgument } from "../../src/report/formatting.ts";
import { createTemporaryDirectory, readText } from "../cli/run.ts";
import { DATA_DIRECTORY, getDataPath } from "../support/real-data.ts";
import { runShell } from "../support/shell.ts";

/** Runs `command` in a copy of a case's directory, then the last IQ-TREE command that it prints, with `iqtreeInput` for ALIGNMENT. */
function runCase(name: string, command: string, iqtreeInput: string) {
  const getPath = createTemporaryDirectory();
  cpSync(getDataPath(`cases/${name}`), getPath(), { recursive: true });
  const { stderr } = runShell(`aminofit ${command} --out out --threads 1`, getPath());
  const printed = stderr.match(/iqtree2 .*/g)?.at(-1);
  const { stdout } = runShell(`${printed?.replace("ALIGNMENT", iqtreeInput)} -pre check -seed 1`, getPath());
  return {
    getPath,
    log: stdout,
    lnL: Number(/Log-likelihood of the tree: (\S+)/.exec(readText(getPath("check.iqtree")))?.[1]),
  };
}

test.runIf(DATA_DIRECTORY)(
  "the command that diagnose prints keeps its genetic code on mitochondrial data",
  () => {
    const getPath = createTemporaryDirectory();
    const [alignment, tree] = ["fasta", "nwk"].map((extension) =>
      formatShellArgument(getDataPath(`codon/apes-mt.${extension}`)),
    );
    const { stdout } = runShell(
      `aminofit diagnose ${alignment} -t ${tree} -m F81:G+F+E --out out --threads 1`,
      getPath(),
    );
    const { candidates, datasets } = JSON.parse(readText(getPath("out/result.json")));
    const refit = JSON.parse(
      runShell(`${/aminofit fit .*/.exec(stdout)?.[0]} --format json`, getPath()).stdout,
    );
    const [before, after] = [datasets, refit.datasets].map(([{ fits }]) => fits[0]);
    expect(after.code).toBe(before.code);
    expect(after.lnL - before.lnL).toBeCloseTo(candidates[0].gain, 1);
  },
);

describe.runIf(DATA_DIRECTORY && process.env.AMINOFIT_EXTERNAL)("the printed IQ-TREE command", () => {
  test("keeps the site profiles of an alignment with identical sequences", () => {
    const { lnL } = runCase(
      "pmsf-identical-sequences",
      "fit dup.fa -m LG+C10 --per-site",
      "dup.fa -te out/trees/*",
    );
    expect(lnL).toBeCloseTo(-1356.63, 1);
  });

  test("keeps the profiles of a trained model", () => {
    const command = "train g.fa -t t.nwk -m 'LG:V+FMIX{profiles.tsv}+G4'";
    expect(runCase("train-command-drops-profiles", command, "g.fa -te t.nwk").lnL).toBeCloseTo(-1575.32, 1);
  });

  test("has one file of site profiles, in column order, for interleaved partitions", () => {
    const command = "fit g.fa -t t.nwk --partitions parts.txt -m LG+C10 --per-site";
    const { getPath, log } = runCase("sitefreq-cat-order", command, "g.fa -te t.nwk");
    const columns = readText(getPath("out/sites/g.LG+C10+G4.sitefreq")).match(/^\d+/gm)?.map(Number);
    expect(columns).toEqual(Array.from({ length: 150 }, (_, i) => i + 1));
    expect(log).not.toMatch(/unspecified/i);
  });
});
