import { describe, expect, test } from "vitest";
import { type PrepareOptions, prepareDataset } from "../../src/data/prepare-dataset.ts";
import { readAlignment, readTrees } from "../../src/io/read.ts";
import { writeNewick } from "../../src/io/tree/newick.ts";
import { getErrorMessage } from "../io/support.ts";

const ALL_RESIDUES = "ARNDCQEGHILKMFPSTWYV";
const createNamedFasta = (...headers: string[]) =>
  headers.map((header) => `>${header}\n${ALL_RESIDUES}\n`).join("");
const createFasta = (...sequences: string[]) =>
  sequences.map((sequence, i) => `>s${i + 1}\n${sequence}\n`).join("");

function prepareFasta(fasta: string, newick = "", options: PrepareOptions = {}) {
  const topologies = newick ? readTrees(newick).map((tree, i) => ({ name: `t${i + 1}`, tree })) : [];
  return prepareDataset(
    { name: "gene", alignment: readAlignment(fasta), topologies },
    { file: "gene.fa", ...options },
  );
}

describe("names", () => {
  test.each([
    [["a first", "b second"], "(b,a);", ["a", "b"]],
    [["a first", "b second"], "('a first',b);", ["a first", "b"]],
    [
      ["Pan paniscus", "Pan troglodytes", "Homo sapiens"],
      "(Pan_paniscus,Pan_troglodytes,Homo);",
      ["Pan paniscus", "Pan troglodytes", "Homo"],
    ],
    [["a_b gene", "c"], "('a b',c);", ["a_b", "c"]],
    [["a b", "a_b"], "(a_b,'a b');", ["a b", "a_b"]],
    [["Émeu", "__proto__"], "(E\u0301meu,__proto__);", ["Émeu", "__proto__"]],
    [["lane#7", "b"], "(lane#7,b#1);", ["lane#7", "b"]],
  ])("the headers %j match the tips of %s", (headers, newick, names) => {
    const { alignment, topologies, notices } = prepareFasta(createNamedFasta(...headers), newick);
    expect(alignment.names).toEqual(names);
    expect(topologies[0].tree.tips.toSorted()).toEqual(names.toSorted());
    expect(notices).toEqual([]);
  });

  test("a sequence named as an internal node gets a hint about a missing comma", () => {
    const [fasta, newick] = [createNamedFasta("a", "b", "c", "d"), "((a,b)c:0.1,d);"];
    const hint = /"c" .*inner node.*comma missing/;
    expect(getErrorMessage(() => prepareFasta(fasta, newick))).toMatch(hint);
    expect(prepareFasta(fasta, newick, { dropExtra: true }).notices[0]).toMatch(hint);
  });

  test("normalised names are not matched if they are ambiguous", () => {
    expect(
      getErrorMessage(() => prepareFasta(createNamedFasta("a b_c", "x", "y"), "(a_b_c,'a b c',x,y);")),
    ).toContain("lacks 1 of the 3");
  });

  test("tips that the alignment lacks are pruned from every tree, with one warning", () => {
    const { topologies, notices } = prepareFasta(
      createNamedFasta("a", "b", "c"),
      "((a:1,x:1):2,(b:1,y:1):4,c:1);(a,x,(b,(c,y)));",
    );
    expect(topologies.map(({ tree }) => writeNewick(tree))).toEqual(["(a:3,b:5,c:1);", "(a,b,c);"]);
    expect(notices).toEqual(['Pruned 2 tips that the alignment lacks from the tree: "x", "y".']);
  });

  test("sequences that the tree lacks are listed with spelling suggestions, or dropped on request", () => {
    const [fasta, newick] = [createNamedFasta("a", "b", "Chiken", "Zebrafish"), "(a,b,Chicken);"];
    expect(getErrorMessage(() => prepareFasta(fasta, newick))).toMatch(
      /^gene.fa: .*lacks 2 of the 4 sequences: "Chiken" \(the tree has "Chicken"\), "Zebrafish"\..*`dropExtra`/,
    );
    const { alignment, notices } = prepareFasta(fasta, newick, { dropExtra: true });
    expect(alignment).toEqual({ names: ["a", "b"], sequences: [ALL_RESIDUES, ALL_RESIDUES] });
    expect(notices[0]).toBe(
      'Dropped 2 sequences that the tree lacks: "Chiken" (the tree has "Chicken"), "Zebrafish".',
    );
  });

  test.each([
    [createNamedFasta("a", "b", "c"), "(a,x,y);", /fewer than two/],
    [createNamedFasta("a", "b", "c", "d"), "(a b,c,d);", /missing comma/],
    [createNamedFasta("a one", "a two", "b", "c"), "(a,b,c);", /Duplicate name "a"/],
    [
      createNamedFasta("a", "b", "c"),
      "(a,b,c);(a,b,x);",
      /different taxa: only "t1" has "c"; only "t2" has "x"/,
    ],
    [createNamedFasta("a"), "", /1 sequence\. A fit needs at least two/],
  ])("dropExtra does not suppress other errors: %#", (fasta, newick, message) => {
    expect(getErrorMessage(() => prepareFasta(fasta, newick, { dropExtra: true }))).toMatch(message);
  });

  test("an alignment built in code is validated", () => {
    const getAlignmentError = (names: string[], sequences: string[]) =>
      getErrorMessage(() => prepareDataset({ name: "x", alignment: { names, sequences }, topologies: [] }));
    expect(getAlignmentError(["a", "a"], ["MK", "MK"])).toContain("repeated");
    expect(getAlignmentError(["a", "b"], ["MK", "M"])).toContain('"b"');
    expect(getAlignmentError(["a", "b"], ["mk", "MK"])).toContain("capitals");
  });
});

describe("protein sequences", () => {
  test("identical sequences, empty sequences and empty columns are kept; each warning is given once", () => {
    const sequences = ["ARNDQEGHILKMFPSTYV-**U", "ARNDQEGHILKMFPSTYV-**U", "-".repeat(22)];
    expect(prepareFasta(createFasta(...sequences))).toMatchObject({
      alignment: { sequences },
      notices: [
        "Read 6 stops or rare residues as unknown: 4 *, 2 U.",
        'Kept 1 sequence of only gaps and unknowns: "s3".',
        "2 amino acids never occur: C, W.",
      ],
    });
  });

  test.each([
    [createFasta("ACGTAC", "ACG-NN"), /look like DNA.*`translate`/],
    [createFasta("acguacgu", "acgaacgu"), /look like DNA/],
    [createFasta("ACR".repeat(20), "ACY".repeat(20)), /look like DNA/],
    [createFasta("RY".repeat(30), "YR".repeat(30)), /look like DNA/],
    [
      createFasta(ALL_RESIDUES.repeat(3), ALL_RESIDUES.repeat(3), "ACG".repeat(20)),
      /Mixed data types: of 3 sequences, 1 looks like DNA \("s3"\)/,
    ],
    [createFasta("--X", "?--"), /only gaps and unknowns/],
  ])("invalid sequences are rejected: case %#", (fasta, message) => {
    expect(getErrorMessage(() => prepareFasta(fasta))).toMatch(message);
  });

  test("a short peptide of valid nucleotide codes is protein", () => {
    expect(prepareFasta(createFasta("MKVAW", "MRVAW")).kind).toBe("protein");
  });
});

describe("coding DNA", () => {
  const translateFasta = (fasta: string, code?: number) =>
    prepareFasta(fasta, "", { translate: true, code }).alignment.sequences;

  test("an ambiguous codon becomes the most specific residue code", () => {
    const start = "ATG".repeat(20);
    expect(
      translateFasta(createFasta(`${start}GCNRAYSARMTTNNN---UGG`, `${start}TAYYTRAAATGRAAAAAAAAA`)).map(
        (row) => row.slice(20),
      ),
    ).toEqual(["ABZJX-W", "YLKWKKK"]);
  });

  test("the genetic code determines the stop codons", () => {
    const fasta = createFasta("ATGTGAATA", "ATGTGGATA");
    expect(translateFasta(fasta, 2)).toEqual(["MWM", "MWM"]);
    expect(getErrorMessage(() => translateFasta(fasta))).toMatch(
      /"s1" has the stop codon TGA at position 4 \(codon 2\).*`code`/,
    );
  });

  const createGene = (...codons: string[]) => `ATG${codons.join("")}${"GCT".repeat(99 - codons.length)}`;

  test("partly gapped codons and a few internal stops are unknown, with one warning", () => {
    const fasta = createFasta(createGene("A--", "-CC"), createGene("TAA", "GC-"), createGene());
    const { alignment, notices } = prepareFasta(fasta, "", { kind: "codon" });
    expect(alignment.sequences).toEqual([createGene("NNN", "NNN"), createGene("NNN", "NNN"), createGene()]);
    expect(notices[0]).toBe(
      'Read 3 partly gapped codons and 1 internal stop codon as unknown, in "s1", "s2".',
    );
    expect(translateFasta(fasta)[1].slice(0, 4)).toBe("MXXA");
  });

  test.each([
    [
      [createGene("TAA", "TAG"), createGene("GCT", "GCT", "TGA")],
      /the alignment has 3 internal stops in 200 codons/,
    ],
    [
      [createGene(), createGene(), createGene(), createGene("TAA", "TAG", "TGA")],
      /"s4" .*it has 3 internal stops in 100 codons/,
    ],
    [
      [createGene("TGG"), createGene("TGA"), createGene("TGA")],
      /"s2" .*2 of the 3 sequences have a stop there.*`code`/,
    ],
  ])("many internal stops indicate a wrong frame or code: %#", (sequences, message) => {
    expect(getErrorMessage(() => translateFasta(createFasta(...sequences)))).toMatch(message);
  });

  test("final stops are dropped, and so is a column that contains only stops and gaps", () => {
    const { alignment, notices } = prepareFasta(
      createFasta("ATG---AAATAA", "ATG---TGA---", "ATG---AAA---"),
      "",
      {
        kind: "codon",
      },
    );
    expect(alignment.sequences).toEqual(["ATG---AAA", "ATG------", "ATG---AAA"]);
    expect(notices[0]).toBe("Dropped the final stop codon of 2 sequences.");
  });

  test.each([
    [createFasta("ATGAAAC", "ATGAAAC"), /"s1" ends in a partial codon at position 7.*`code`/],
    [
      createFasta("ATGAAAATGAAA", "ATGAAAATGAAE"),
      /Illegal character "E" at position 12 of DNA sequence "s2"/,
    ],
    [createFasta("MKELFW", "MKELFW"), /look like protein/],
    [createFasta("MKVAWH", "MKVAWH"), /look like protein/],
  ])("invalid sequences are rejected: case %#", (fasta, message) => {
    expect(getErrorMessage(() => translateFasta(fasta))).toMatch(message);
    expect(getErrorMessage(() => prepareFasta(fasta, "", { kind: "codon" }))).toMatch(message);
  });
});
