import { execFileSync } from "node:child_process";
import { copyFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import {
  BIN_PATH,
  createGeneDirectory,
  createTemporaryDirectory,
  getProteinPath,
  readText,
  runAminofit,
  runJson,
  TREE_PATH,
} from "../cli/run.ts";

function runWorkflow(directory: string, config: object): void {
  writeFileSync(resolve(directory, "config.json"), JSON.stringify(config));
  const args = ["--snakefile", resolve("workflow/Snakefile"), "--configfile", "config.json", "--cores", "2"];
  execFileSync("snakemake", args, { cwd: directory, stdio: "pipe" });
}

test.runIf(process.env.AMINOFIT_EXTERNAL === "1")(
  "the Snakemake workflow gives the result of one process",
  async () => {
    const getPath = createTemporaryDirectory({
      "groups.tsv": "dataset\tgroup\ngene000\tfirst\ngene003\tsecond\n",
    });
    const genes = createGeneDirectory(getPath("my genes"), 6);
    // This file is alone in the last shard, whose failure must not stop the merge.
    writeFileSync(getPath("my genes/it's broken.fasta"), ">a\nMKV\n>b\nMK\n");
    // The workflow must not treat these auxiliary files as genes.
    for (const copy of ["gene000.fa", "gene001.fasta.uniqueseq.phy"])
      copyFileSync(getPath("my genes", `${copy.slice(0, 7)}.fasta`), getPath("my genes", copy));
    writeFileSync(getPath("my genes/gene002.fasta.iqtree"), "A report\n");
    const options = "--matrices LG,WAG --weights VPG";
    const config = {
      alignments: genes,
      tree: TREE_PATH,
      groups: "groups.tsv",
      options,
      shard_size: 3,
      aminofit: `"${BIN_PATH}"`,
    };
    runWorkflow(getPath(), config);

    const single = await runAminofit(
      "select",
      genes,
      "-t",
      TREE_PATH,
      "--groups",
      getPath("groups.tsv"),
      ...options.split(" "),
      "--format",
      "json",
    );
    const { datasets } = JSON.parse(readText(getPath("results/merged/result.json")));
    expect(datasets.map((dataset) => "error" in dataset)).toEqual([...Array(6).fill(false), true]);
    expect(datasets).toEqual(JSON.parse(single.stdout).datasets);
  },
);

test.runIf(process.env.AMINOFIT_EXTERNAL === "1")(
  "the workflow's merged shards of a clade contrast give the result of one process",
  async () => {
    const getPath = createTemporaryDirectory({
      "clades.tsv": `taxon\tgroup\n${readText(TREE_PATH)
        .match(/[A-Za-z]\w+/g)
        ?.at(-1)}\tlast\n`,
    });
    const genes = createGeneDirectory(getPath("genes"), 5);
    const config = {
      alignments: genes,
      tree: TREE_PATH,
      clades: "clades.tsv",
      options: "-m VP+F",
      shard_size: 2,
      aminofit: `"${BIN_PATH}"`,
    };
    runWorkflow(getPath(), config);
    const { contrast } = await runJson(
      "contrast",
      genes,
      "-t",
      TREE_PATH,
      "--clades",
      getPath("clades.tsv"),
      "-m",
      "VP+F",
    );
    expect(contrast.genes).toBe(5);
    expect(JSON.parse(readText(getPath("results/merged/result.json"))).contrast).toEqual(contrast);
  },
);

test.runIf(process.env.AMINOFIT_EXTERNAL === "1")(
  "the workflow passes braces in options unchanged",
  async () => {
    const getPath = createTemporaryDirectory();
    const genes = createGeneDirectory(getPath("genes"), 2);
    const model = "LG:V{0.5}+G4{1}";
    runWorkflow(getPath(), {
      alignments: genes,
      tree: TREE_PATH,
      command: "fit",
      options: `-m ${model}`,
      aminofit: `"${BIN_PATH}"`,
    });
    const expected = await runJson("fit", genes, "-t", TREE_PATH, "-m", model);
    expect(JSON.parse(readText(getPath("results/merged/result.json"))).datasets).toEqual(expected.datasets);
  },
);

test.runIf(process.env.AMINOFIT_EXTERNAL === "1")(
  "the workflow's gene trees are those of one process",
  async () => {
    const getPath = createTemporaryDirectory();
    const genes = createGeneDirectory(getPath("genes"), 3);
    const options = "-m LG+G4 --outgroup Scer";
    runWorkflow(getPath(), {
      alignments: genes,
      command: "tree",
      options,
      shard_size: 2,
      aminofit: `"${BIN_PATH}"`,
    });
    const { stdout } = await runAminofit("tree", genes, ...options.split(" "), "--format", "newick");
    expect(stdout.match(/;\n/g)).toHaveLength(3);
    expect(readText(getPath("results/merged/gene-trees.nwk"))).toBe(stdout);
  },
);

test.runIf(process.env.AMINOFIT_EXTERNAL === "1")(
  "the workflow's bootstrap gives the supports of one process",
  async () => {
    const getPath = createTemporaryDirectory();
    const alignment = getProteinPath("Ung1p");
    const options = "-m LG+G4{0.5} --seed 7 --outgroup Scer --search thorough --support abayes";
    runWorkflow(getPath(), {
      alignments: alignment,
      bootstraps: 5,
      options,
      shard_size: 3,
      aminofit: `"${BIN_PATH}"`,
    });
    const expected = await runJson("tree", alignment, ...`${options},bootstrap --bootstraps 5`.split(" "));
    const actual = JSON.parse(readText(getPath("results/merged/result.json")));
    expect(actual.datasets).toEqual(expected.datasets);
    expect(actual.provenance.options).toEqual(expected.provenance.options);
  },
);
