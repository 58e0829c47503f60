import { describe, expect, test } from "vitest";
import { readAlignment, readAnnotation } from "../../src/index.ts";
import { expectInputError, runJson } from "../cli/run.ts";
import { DATA_DIRECTORY, getDataPath, readDataText } from "../support/real-data.ts";

/** Runs `command` as JSON, with each `@file` a path in the directory of `caseName`. */
function runCase(caseName: string, command: string) {
  return runJson(...resolvePaths(caseName, command), "--threads", "1");
}

const resolvePaths = (caseName: string, command: string) =>
  command
    .split(" ")
    .map((word) => word.replace(/@([\w.]+)/, (_, file) => getDataPath(`cases/${caseName}/${file}`)));

describe.skipIf(!DATA_DIRECTORY)("input as other programs write it", () => {
  test.each([
    ["contrast @g.fa -m V+F --column rsa --site-classes", "r.tsv", "plain.tsv"],
    ["contrast @genes -t @t4.nwk -m V+FQ+E --covariate length --groups", "traits.r.tsv", "traits.tsv"],
  ])("%s gives the same tests for R's %s as for %s", async (command, rTable, plainTable) => {
    const { tests } = await runCase("r-table-shifted", `${command} @${plainTable}`);
    expect(tests.length).toBeGreaterThan(0);
    expect((await runCase("r-table-shifted", `${command} @${rTable}`)).tests).toEqual(tests);
  });

  test("--names and --clades read pandas' default CSV", async () => {
    const renamed = await runCase("row-names-refused", "fit @acc.fa -t @t.nwk -m LG+E --names @names.pd.csv");
    expect(renamed.datasets[0].fits[0].tree).toContain("Scer");
    const { datasets } = await runCase(
      "row-names-refused",
      "contrast @long.fa -t @t.nwk -m V+F --clades @clades.pd.csv",
    );
    expect(datasets[0].contrast.classes.map(({ name }) => name)).toEqual(
      expect.arrayContaining(["wild", "wine"]),
    );
  });

  test.each([
    ["LG+FMIX{@profiles.nex}", "LG+FMIX{@profiles.tsv}"],
    ["LG+FMIX{@profiles_pb.txt}", "LG+FMIX{@profiles.tsv}"],
    ["@matrix.nex+G4", "LG+G4"],
  ])("%s has the lnL of %s", async (model, expectedModel) => {
    const { datasets } = await runCase(
      "profile-files-unread",
      `fit @g.fa -t @t.nwk -m ${model} -m ${expectedModel}`,
    );
    const [first, second] = datasets[0].fits;
    expect(first).toMatchObject({ lnL: expect.closeTo(second.lnL, 2), k: second.k });
  });

  test.each([
    ["fasta-with-tree", "contrast @withtree.fa --branches -m V+F", ["background", "Test"]],
    ["branch-mark-case", "contrast @g.fa -t @marked.nwk --branches -m V+F", ["background", "Foreground"]],
  ])("%s has the classes of its tree", async (caseName, command, expected) => {
    const { datasets } = await runCase(caseName, command);
    expect(datasets[0].contrast.classes.map(({ name }) => name)).toEqual(expected);
  });

  test.each([
    ["paml-stop-beyond-count/g.aa", 10],
    ["paml-spare-headers/g.nuc", 12],
    ["nexus-taxon-references/case.nex", 10],
    ["nexus-taxon-references/rownumbers.nex", 10],
    ["nexus-taxon-references/charlabels.nex", 7],
  ])("%s has 4 sequences of %i columns", (file, columnCount) => {
    const { names, sequences, trees } = readAlignment(readDataText(`cases/${file}`));
    for (const taxa of [names, ...trees.map(({ tips }) => tips)])
      expect(taxa).toEqual(["ant", "bee", "cat", "dog"]);
    expect(sequences.map(({ length }) => length)).toEqual(Array(4).fill(columnCount));
  });

  test("DSSP output is a table of residues", () => {
    const alignment = readAlignment(">a\nGMKV\n>b\nGMRV\n");
    const options = { reference: "a", column: "acc" };
    expect(
      readAnnotation(readDataText("cases/dssp-read-as-charsets/s.dssp"), alignment, options)?.labels,
    ).toEqual([null, 200, 60, 10]);
  });

  test("IQ-TREE's scheme for a directory is rejected because it spans several files", async () => {
    const words = resolvePaths("iqtree-directory-scheme", "inspect @g.fa --partitions @scheme.nex");
    expect(await expectInputError(...words)).toContain("The partitions lie in several alignments");
  });

  test("select ranks LG4X by AICc, and bases eq4 on it", async () => {
    const { datasets } = await runCase(
      "select-lg4x",
      "select @g.fa -t @t.nwk --matrices LG,LG4X --weights V",
    );
    expect(datasets[0].best).toMatchObject({ empirical: "LG4X+R4", eq4: expect.stringMatching(/^LG4X/) });
  });
});
