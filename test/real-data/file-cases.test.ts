import { describe, expect, test } from "vitest";
import { splitAlignment } from "../../src/data/partition.ts";
import { prepareDataset } from "../../src/data/prepare-dataset.ts";
import { readAlignment, readTrees } from "../../src/io/read.ts";
import { readPartitions } from "../../src/io/sites/partition-files.ts";
import { getErrorMessage } from "../io/support.ts";
import { DATA_DIRECTORY, readDataText } from "../support/real-data.ts";

const readCaseText = (file: string) => readDataText(`cases/${file}`);
const readCaseAlignment = (file: string) => readAlignment(readCaseText(file));
const readPlainAlignment = () => readCaseAlignment("pir-description-read-as-residues/same.fa");

describe.skipIf(!DATA_DIRECTORY)("files written by other programs", () => {
  test.each([
    "pir-description-read-as-residues/gene.pir",
    "a3m/conf.a3m",
    "a3m/inserts.a3m",
    "a3m/structure.a3m",
    "paml-option-G/g.phy",
    "paml-lone-angle/g.aa",
    "mesquite-second-block/g.nex",
    "unread-formats/g.meg",
    "unread-formats/g.msf",
  ])("%s reads as the plain FASTA", (file) => {
    const { names, sequences } = readPlainAlignment();
    expect(readCaseAlignment(file)).toMatchObject({ names, sequences });
  });

  test("excluded columns are removed, and patterns are expanded", () => {
    expect(readCaseAlignment("nexus-exset-ignored/gene.nex").sequences).toEqual(
      readPlainAlignment().sequences.map((row) => row.slice(25)),
    );
    expect(readCaseAlignment("paml-patterns/pat.phy").sequences[0]).toHaveLength(218);
  });

  test.each([
    ["macse-frameshift/aa.fa", "protein"],
    ["macse-frameshift/nt.fa", "codon"],
    ["partial-codon/c.fa", "codon"],
  ] as const)("%s has one warning of unknowns", (file, kind) => {
    const { notices } = prepareDataset({ name: file, alignment: readCaseAlignment(file) }, { kind });
    expect(notices.filter((warning) => warning.includes("as unknown"))).toHaveLength(1);
  });

  test("trees with notes or NaN lengths are read, and PhyloXML is identified", () => {
    expect(readTrees(readCaseText("paml-notes-after-tree/g.trees"))).toHaveLength(2);
    expect(readTrees(readCaseText("nan-branch-length/t.nwk"))[0].tips).toHaveLength(6);
    expect(getErrorMessage(() => readTrees(readCaseText("unread-formats/t.xml")))).toContain("PhyloXML");
  });

  test.each(["p.nex", "partition_finder.cfg"])("%s gives two partitions of 30 sites", (file) => {
    const parts = splitAlignment(
      readCaseAlignment("partition-file-prefix/g.fa"),
      readPartitions(readCaseText(`partition-file-prefix/${file}`)),
    );
    expect(parts.map(({ alignment }) => alignment.sequences[0].length)).toEqual([30, 30]);
  });
});
