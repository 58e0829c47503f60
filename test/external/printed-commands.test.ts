/** Each test runs a command or model from aminofit's output in a shell, and compares the lnL with aminofit's. */
import { writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { AMINO_ACIDS } from "../../src/data/amino-acids.ts";
import { EMPIRICAL_MATRICES } from "../../src/data/matrices.generated.ts";
import { PROFILE_SETS } from "../../src/data/mixtures.generated.ts";
import { lnl, readAlignment, readTrees } from "../../src/index.ts";
import { readPamlMatrix, writePamlMatrix } from "../../src/io/model/matrix-files.ts";
import { writeProfiles } from "../../src/io/model/profile-files.ts";
import { formatShellArgument } from "../../src/report/formatting.ts";
import { createTemporaryDirectory, getProteinPath, readText } from "../cli/run.ts";
import { isOnPath, runShell } from "../support/shell.ts";

const SITE_COUNT = 200;
const TREE = "(((Scer,Scer2),Scer3),Spar,(Smik,(Skud,(Sbay,(Scas,(Sklu,Calb))))));";

/** Returns the first `columnCount` columns of the example `name`, with two extra copies of one sequence. */
function createAlignment(name: string, columnCount: number): string {
  const { names, sequences } = readAlignment(readText(getProteinPath(name)));
  const formatRow = (label, source) =>
    `>${label}\n${sequences[names.indexOf(source)].slice(0, columnCount)}\n`;
  return [
    ...names.map((taxon) => formatRow(taxon, taxon)),
    formatRow("Scer2", "Scer"),
    formatRow("Scer3", "Scer"),
  ].join("");
}

const ALIGNMENT = "it's my gene.fasta";
const { profiles, shares } = JSON.parse(PROFILE_SETS.C10);
const INPUT_FILES = {
  [ALIGNMENT]: createAlignment("Ung1p", SITE_COUNT),
  "dna.fasta": createAlignment("Tkl1p.cds", 3 * SITE_COUNT),
  "tree.nwk": TREE,
  "my profiles.tsv": writeProfiles({ profiles: profiles.slice(0, 3), shares: shares.slice(0, 3) }),
  "base.dat": writePamlMatrix(EMPIRICAL_MATRICES.WAG),
  "parts.txt": "LG, ends = 1-30, 81-200\nLG, middle = 31-80\n",
};

/** Runs an analysis with `--out outputDirectory`. Options with --translate select the DNA alignment. */
function runAnalysis(command: string, options: string, outputDirectory = "it's out") {
  const getPath = createTemporaryDirectory(INPUT_FILES);
  const alignment = formatShellArgument(getPath(options.includes("--translate") ? "dna.fasta" : ALIGNMENT));
  const { stdout, stderr } = runShell(
    `aminofit ${command} ${alignment} -t tree.nwk ${options} --out=${formatShellArgument(outputDirectory)} --format json --threads 1`,
    getPath(),
  );
  const { datasets } = JSON.parse(stdout);
  writeFileSync(getPath("fitted.nwk"), datasets[0].fits[0].tree);

  /** Runs the IQ-TREE command printed after `label` on the fitted tree, and returns its lnL. */
  function runIqtree(label: string, lengthOption = "-blfix"): number {
    const printed = new RegExp(`^${label}: (.*)$`, "m").exec(stderr)?.[1] ?? "false";
    const treeOptions = `-te ${formatShellArgument(getPath("fitted.nwk"))} ${lengthOption} -pre ${formatShellArgument(getPath("check"))} -me 0.0001 -seed 1`;
    runShell(`${printed.replace("ALIGNMENT", () => alignment)} ${treeOptions}`, getPath());
    return Number(/Log-likelihood of the tree: (\S+)/.exec(readText(getPath("check.iqtree")))?.[1]);
  }

  function readRows(table: string): Record<string, string>[] {
    const [header, ...rows] = readText(getPath(outputDirectory, table))
      .replace(/\n$/, "")
      .split("\n")
      .map((line) => line.split("\t"));
    return rows.map((row) => Object.fromEntries(header.map((column, i) => [column, row[i]])));
  }

  return {
    getPath,
    alignment,
    datasets,
    fit: datasets[0].fits[0],
    outputPath: getPath(outputDirectory),
    runIqtree,
    readRows,
  };
}

const SINGLE_MATRIX_OPTIONS = [
  "-m LG+E",
  "-m F81:VPCAGT",
  "-m WAG:V+F+I+G4",
  "-m JTT+FO+R3",
  "-m LG:P+I+R2",
  "-m GTR20",
  "-m LG:GT+G4 --code 2",
  "-m base.dat:H+G4 --property H=hydropathy",
];

describe.runIf(process.env.AMINOFIT_EXTERNAL)("printed commands reproduce aminofit's lnL", () => {
  test.each([
    ...SINGLE_MATRIX_OPTIONS,
    "-m LG+C10",
    "-m LG:V+C10Opt+I+G2",
    "-m LG:GT+C10+F+R2 --code 5",
    "-m 'base.dat:H+FMIX{my profiles.tsv}+FO+G2' --property H=hydropathy",
    "-m 'GTR20+FMIX{my profiles.tsv}+E'",
    "-m 'base.dat:H~G+F+G2' --property H=hydropathy --code 2",
    "-m LG4M:T --code 2",
    "-m LG4X:H --property H=hydropathy",
    "-m LG:G+G4 --translate",
    "-m LG:G+C10+E --translate --code 3",
  ])("fit %s, in IQ-TREE and in lnl", (options) => {
    const { alignment, fit, outputPath, runIqtree, readRows } = runAnalysis("fit", options);
    expect(runIqtree("To use a fitted matrix")).toBeCloseTo(fit.lnL, 2);

    const [{ tree, aminofit, code, properties }] = readRows("matrices.tsv");
    const flags = `--code ${code} ${properties && `--property ${properties}`} ${options.includes("--translate") ? "--translate" : ""}`;
    const { stdout } = runShell(
      `aminofit lnl ${alignment} -t ${tree} -m ${formatShellArgument(aminofit)} ${flags} --format json`,
      outputPath,
    );
    expect(JSON.parse(stdout).datasets[0].fits[0].lnL).toBeCloseTo(fit.lnL, 3);
  });

  test.runIf(isOnPath("raxml-ng")).each(SINGLE_MATRIX_OPTIONS)("fit %s, in RAxML-NG", (options) => {
    const { alignment, fit, outputPath, readRows } = runAnalysis("fit", options);
    const [{ tree, raxml }] = readRows("matrices.tsv");
    const { stdout } = runShell(
      `raxml-ng --loglh --msa ${alignment} --tree ${tree} --model ${formatShellArgument(raxml)} --threads 1 --blmin 1e-9`,
      outputPath,
    );
    expect(Number(/Final LogLikelihood: (\S+)/.exec(stdout)?.[1])).toBeCloseTo(fit.lnL, 2);
  });

  test.each(["MFS transporters", "TEST", "MIXED", "a+b {1}", "-a+b", '$HOME "x"'])(
    "fit --out %s",
    (outputDirectory) => {
      const { fit, runIqtree } = runAnalysis("fit", "-m LG+G4", outputDirectory);
      expect(runIqtree("To use a fitted matrix")).toBeCloseTo(fit.lnL, 2);
    },
  );

  test.each([
    "",
    "-m LG:V+F+I+G4",
    "-m 'LG:V+I{0.2}+R2{3,1,1,5}'",
    "-m LG:V+C10+G2",
    "-m LG:V+C10Opt+G2",
    "-m LG:V+C10+F+G2",
    "-m 'LG:V+FMIX{my profiles.tsv}+G4'",
    "-m 'GTR20+FMIXOpt{my profiles.tsv}+G4{0.8}'",
    "-m LG:VG+G4 --translate --code 3",
  ])("train %s, with rates that IQ-TREE estimates", (options) => {
    const { fit, runIqtree } = runAnalysis("train", options);
    expect(runIqtree("To use the matrix")).toBeCloseTo(fit.lnL, 1);
  });

  // IQ-TREE cannot fix branch lengths with estimated free rates, or +I alone, so it fits a larger model.
  test.each([
    ["LG:V+R2", 0.1],
    ["LG:V+I{0.2}+R2", 2],
  ])("train -m %s, with branch lengths that IQ-TREE estimates", (model, maxGain) => {
    const { fit, runIqtree } = runAnalysis("train", `-m ${formatShellArgument(model)}`);
    const gain = runIqtree("To use the matrix", "") - fit.lnL;
    expect(gain).toBeGreaterThan(-0.1);
    expect(gain).toBeLessThan(maxGain);
  });

  test.each([
    "-m LG+C10",
    "-m LG:V+C10+F+G2",
    "-m 'LG:V+FMIX{my profiles.tsv}+G2' --partitions parts.txt",
    "-m LG+C10+G2 --translate",
  ])("fit --per-site %s, under one profile for each site", async (options) => {
    const { getPath, fit, datasets, outputPath, runIqtree, readRows } = runAnalysis(
      "fit",
      `--per-site ${options}`,
    );
    const actual = runIqtree("To use the sites' profiles");
    const alpha = /Gamma shape alpha: (\S+)/.exec(readText(getPath("check.iqtree")))?.[1];

    const rows = readRows("sitefreq.tsv");
    expect(rows).toHaveLength(1);
    const [{ sitefreq, iqtree }] = rows;
    const lines = readText(outputPath, sitefreq)
      .trim()
      .split("\n")
      .map((line) => line.split(" ").map(Number));
    expect(lines.map(([column]) => column)).toEqual(Array.from({ length: SITE_COUNT }, (_, i) => i + 1));
    for (const { perSite } of datasets.map(({ fits }) => fits[0]))
      expect(perSite.column.map((column) => lines[column - 1].slice(1))).toEqual(
        perSite.column.map((_, site) =>
          Array.from(AMINO_ACIDS, (residue) => perSite.frequencies[residue][site]),
        ),
      );

    const { exchangeabilities } = readPamlMatrix(readText(outputPath, iqtree.split("+")[0]));
    const { names, sequences } = readAlignment(
      createAlignment(options.includes("--translate") ? "Tkl1p" : "Ung1p", SITE_COUNT),
    );
    let expected = 0;
    for (const [column, ...frequencies] of lines) {
      const alignment = { names, sequences: sequences.map((sequence) => sequence[column - 1]) };
      const { fits } = await lnl(
        {
          name: "site",
          kind: "protein",
          alignment,
          topologies: [{ name: "fitted", tree: readTrees(fit.tree)[0] }],
          notices: [],
        },
        {
          model: `site+G${fit.spec.categories}{${alpha}}`,
          customMatrices: { site: { exchangeabilities, frequencies } },
        },
      );
      expected += fits[0].lnL;
    }
    expect(actual).toBeCloseTo(expected, 2);
  });
});
