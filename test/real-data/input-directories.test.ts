/** Directories, names and tables as other programs write them. */
import { describe, expect, test } from "vitest";
import { expectInputError, runAminofit, runJson } from "../cli/run.ts";
import { DATA_DIRECTORY, getDataPath } from "../support/real-data.ts";

/** Splits `line` into arguments. An argument with a dot or a final slash is a path in the directory of the case `name`. */
const getCaseArgs = (name: string, line: string) =>
  line.split(" ").map((arg) => (/\.|\/$/.test(arg) ? getDataPath(`cases/${name}/${arg}`) : arg));

describe.skipIf(!DATA_DIRECTORY)("files from other programs", () => {
  test.for([
    ["iqtree-folder-counts-gene-twice", "genes/ -t genes/", ["g1"], 8],
    ["folder-side-files", "genes/ -t t.nwk", ["g1"], 6],
    ["iqtree-treefile-and-contree", "g1.fa -t run/", ["g1"], 6],
    ["orthofinder-gene-tree-folder", "msa/ -t Gene_Trees/", ["OG0000001", "OG0000002"], 6],
    [
      "species-gene-headers",
      "bar.fa range.fa underscore.fa -t species.nwk",
      ["bar", "range", "underscore"],
      6,
    ],
    ["iqtree-renamed-tips", "g.fa -t g.treefile", ["g"], 6],
    ["paml-numbered-tips", "g.phy -t g.trees", ["g"], 6],
  ] as const)("%s", async ([name, line, genes, matched]) => {
    const { datasets } = await runJson("inspect", ...getCaseArgs(name, line));
    expect(datasets).toMatchObject(
      genes.map((gene) => ({ name: gene, inspection: { matches: [{ matched, extraTips: [] }] } })),
    );
  });

  test("IQ-TREE's copy of a gene does not change the topology tests", async () => {
    const [directory, file] = await Promise.all(
      ["genes/", "genes/g1.fa"].map((genes) =>
        runJson("compare", ...getCaseArgs("iqtree-folder-counts-gene-twice", `${genes} -t two.nwk -m LG`)),
      ),
    );
    expect({ ...directory, provenance: 0 }).toEqual({ ...file, provenance: 0 });
  });

  test("group names that would be merged cause an error or a warning", async () => {
    const getArgs = (table: string) => getCaseArgs("groups-merged", `fit genes/ --dry-run --groups ${table}`);
    expect(await expectInputError(...getArgs("cp.csv"))).toMatch(/cp.csv: .*Windows-1252/);
    expect((await runAminofit(...getArgs("ca.csv"))).stderr).toContain('"a" as "A"');
  });

  test.for(["--groups u16.groups.csv", "--list u16.list.txt", "--partitions u16.parts.txt"])(
    "the error for %s names the UTF-16 encoding",
    async (option) => {
      expect(await expectInputError(...getCaseArgs("utf16-tables", `fit a.fasta ${option}`))).toMatch(
        /u16.*UTF-16/,
      );
    },
  );
});
