import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { splitAlignment } from "../../src/data/partition.ts";
import { prepareDataset } from "../../src/data/prepare-dataset.ts";
import { readAlignment, readTrees } from "../../src/io/read.ts";
import { readPartitions } from "../../src/io/sites/partition-files.ts";
import { expectValidTree, getErrorMessage } from "../io/support.ts";
import { DATA_DIRECTORY, getDataPath, readDataText, readReferenceRows } from "../support/real-data.ts";

const EXPECTED_ERRORS = {
  "refuse: mixed data types": "mixed data types",
  "refuse: three alignments": "3 alignments",
};
const readSample = (file: string) => readDataText(`formats/${file}`);

describe.skipIf(!DATA_DIRECTORY)("real files", () => {
  test.each(readReferenceRows("formats.tsv"))("$file", ({ file, taxa, sites, residues, trees, note }) => {
    const text = readSample(file);
    if (note.startsWith("refuse"))
      return expect(getErrorMessage(() => readAlignment(text))).toContain(EXPECTED_ERRORS[note]);
    if (sites) {
      const { sequences } = readAlignment(text);
      expect(sequences.map(({ length }) => length)).toEqual(Array(Number(taxa)).fill(Number(sites)));
      if (residues)
        expect(sequences.join("").match(/[ARNDCQEGHILKMFPSTWYV]/g)).toHaveLength(Number(residues));
    }
    if (trees) {
      expect(readTrees(text).map(({ tips }) => tips.length)).toEqual(Array(Number(trees)).fill(Number(taxa)));
      readTrees(text).forEach(expectValidTree);
    }
  });

  test.each([
    ["phylip_relaxed.phy", "newick_multiline.tre"],
    ["phylip_paml_matchchar.aa", "newick_paml_no_lengths.trees"],
    ["nexus_hyphy_with_tree.nex", "nexus_hyphy_with_tree.nex"],
    ["nexus_matchchar_translate_tree.nex", "nexus_matchchar_translate_tree.nex"],
  ])("the names of %s are the tips of %s", (alignmentFile, treeFile) => {
    const [tree] = readTrees(readSample(treeFile));
    expect(tree.tips.toSorted()).toEqual(readAlignment(readSample(alignmentFile)).names.toSorted());
  });

  test("the turtle alignment splits into its three genes", () => {
    const parts = splitAlignment(
      readAlignment(readSample("turtle_aa.fasta")),
      readPartitions(readSample("turtle_aa.nex")),
    );
    expect(parts.map(({ alignment }) => alignment.sequences[0].length)).toEqual([172, 216, 386]);
  });

  test("each bird protein matches the species tree once its outgroups are dropped", () => {
    const topologies = [{ name: "species", tree: readTrees(readDataText("birds/species.nwk"))[0] }];
    const genes = readdirSync(getDataPath("birds/genes"));
    expect(genes).toHaveLength(29);
    for (const name of genes) {
      const input = { name, alignment: readAlignment(readDataText(`birds/genes/${name}`)), topologies };
      expect(getErrorMessage(() => prepareDataset(input))).toContain("`dropExtra`");
      const dataset = prepareDataset(input, { dropExtra: true });
      const shared = input.alignment.names.filter((taxon) => topologies[0].tree.tips.includes(taxon));
      expect(dataset.alignment.names).toEqual(shared);
      expect(dataset.topologies[0].tree.parent).toHaveLength(2 * shared.length - 3);
    }
  });
});
