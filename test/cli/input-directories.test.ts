/** Input directories that contain the output of other programs, and the encoding and size of input tables. */
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { createTemporaryDirectory, expectInputError, runAminofit, runJson } from "./run.ts";

const ROWS = { ant: "MKLWEF-", bee: "MRLWEY-", cat: "MKIWDF-", dog: "MKIWDF-" };
const OTHER = { ant: "PQHEL", bee: "PQHEI", cat: "PEHEL", dog: "PQYEL" };
const NEWICK = "((ant,bee),cat,dog);";
const STAR = "(ant,bee,cat,dog);";

const toFasta = (rows: object, formatName = (name: string) => name) =>
  Object.entries(rows)
    .map(([name, row]) => `>${formatName(name)}\n${row}\n`)
    .join("");
const toPhylip = (rows: Record<string, string>) =>
  `${Object.keys(rows).length} ${rows.ant.length}\n${Object.entries(rows)
    .map(([name, row]) => `${name}  ${row}\n`)
    .join("")}`;
const GENE = toFasta(ROWS);
const REDUCED = toPhylip({ ant: "MKLWEF", bee: "MRLWEY", cat: "MKIWDF" });
const DNA = toFasta({ ant: "ATGAAA", bee: "ATGAGA", cat: "ATGAAG", dog: "ATGAAA" });
const createUnrelatedFiles = (prefix: string, suffixes: string) =>
  Object.fromEntries(suffixes.split(" ").map((suffix) => [prefix + suffix, "unrelated\n"]));

/** Returns the subset of `files` that a run on their directory would analyse, and the run's notices. */
async function listGenes(files: Record<string, string | Buffer>, ...args: string[]) {
  const getPath = createTemporaryDirectory(files);
  const { status, stdout, stderr } = await runAminofit("fit", getPath(), "--dry-run", ...args);
  expect(status, stderr).toBe(0);
  const genes = stdout.trim().replaceAll(`${getPath()}/`, "").split("\n");
  return { genes, notices: stderr.split("\n").filter(Boolean) };
}

test.for(
  Object.entries({
    "IQ-TREE": {
      "g.fa": GENE,
      "g.fa.uniqueseq.phy": REDUCED,
      "g.fa.ckp.gz": gzipSync("x"),
      ...createUnrelatedFiles(
        "g.fa.",
        "treefile contree iqtree log mldist bionj model.gz parstree splits.nex ufboot",
      ),
    },
    "IQ-TREE with a prefix": {
      "g.fa": GENE,
      "run.uniqueseq.phy": REDUCED,
      ...createUnrelatedFiles("run.", "treefile log"),
    },
    "RAxML-NG": {
      "g.fa": GENE,
      "g.fa.raxml.reduced.phy": REDUCED,
      ...createUnrelatedFiles(
        "g.fa.raxml.",
        "bestTree bestModel mlTrees startTree rba log bootstraps support",
      ),
    },
    Gblocks: {
      "g.fa-gb": toFasta(OTHER),
      "g.fa": GENE,
      ...createUnrelatedFiles("g.fa-gb", ".htm .txt .txts Mask PS"),
    },
    OrthoFinder: { "OG1.fa": GENE, "SpeciesTreeAlignment.fa": GENE, "OG1_tree.txt": NEWICK },
    BUSCO: { "1at2.faa": GENE, "1at2.fna": DNA, "1at2.gff": "x", "short_summary.txt": "x" },
    "an aligner": { "g.faa.aln": GENE, "g.faa": GENE.replace("-", "") },
    "a converter": { "g.fa": GENE, "g.phy": toPhylip(ROWS), "g.fasta.gz": gzipSync(GENE) },
  }),
)("a directory from %s gives its gene once, with one notice", async ([, files]) => {
  const [gene, ...others] = Object.keys(files);
  expect(await listGenes(files)).toEqual({
    genes: [gene],
    notices: [expect.stringContaining(`Skipped ${others.length} auxiliary or duplicate file`)],
  });
});

test("the DNA alignment of a gene is preferred to its protein alignment if the model needs it", async () => {
  for (const args of [["--translate"], ["-m", "M0"]])
    expect((await listGenes({ "g.faa": GENE, "g.fna": DNA }, ...args)).genes).toEqual(["g.fna"]);
});

test("distinct alignments with similar file names are all kept", async () => {
  const files = { "a.1": GENE, "a.2": GENE, "b.raxml.fa": GENE, "c.fa.raxml.reduced.phy": toPhylip(OTHER) };
  expect(await listGenes(files)).toEqual({ genes: Object.keys(files), notices: [] });
  expect(await listGenes({ "g.fa": GENE, "g.phy": toPhylip(OTHER) })).toEqual({
    genes: ["g.fa", "g.phy"],
    notices: [expect.stringMatching(/each counts as a dataset: "g.fa" and "g.phy"/)],
  });
});

test("a corrupt alignment fails, even if a valid one has the same name", async () => {
  const getPath = createTemporaryDirectory({
    "g.fa": GENE.slice(0, -4),
    "g.phy": toPhylip(ROWS),
    "h.fa": GENE.slice(1),
  });
  const { status, stdout } = await runAminofit("inspect", getPath(), "--format", "json");
  expect(status).toBe(1);
  expect(JSON.parse(stdout).datasets.map((dataset) => "error" in dataset)).toEqual([true, false, true]);
});

test("auxiliary files in a wildcard are skipped, but one that is named alone is read", async () => {
  const getPath = createTemporaryDirectory({ "g.phy": toPhylip(ROWS), "g.phy.uniqueseq.phy": REDUCED });
  const getTaxonCounts = async (...files: string[]) =>
    (await runJson("inspect", ...files.map((file) => getPath(file)))).datasets.map(({ taxa }) => taxa);
  expect(await getTaxonCounts("g.phy", "g.phy.raxml.log", "g.phy.uniqueseq.phy")).toEqual([4]);
  expect(await getTaxonCounts("g.phy.uniqueseq.phy")).toEqual([3]);
});

test("each gene is matched to its preferred tree file, and a tie is rejected", async () => {
  const best = [
    "a.fa.treefile",
    "b.fa.raxml.bestTree",
    "c_tree.txt",
    "d.fa.contree",
    "e.phy.treefile",
    "f.txt",
  ];
  const others = [
    "a.fa.contree",
    "a.fa.parstree",
    "b.fa.raxml.support",
    "b.fa.raxml.startTree",
    "d.fa.bionj",
  ];
  const getPath = createTemporaryDirectory({
    ...Object.fromEntries(Array.from("abcdef", (gene) => [`genes/${gene}.fa`, GENE])),
    ...Object.fromEntries(best.map((file) => [`trees/${file}`, NEWICK])),
    ...Object.fromEntries(others.map((file) => [`trees/${file}`, STAR])),
    "both/a.fa.treefile": NEWICK,
    "both/a.fa.raxml.bestTree": NEWICK,
  });
  const { trees } = await runJson("inspect", getPath("genes"), "-t", getPath("trees"));
  expect(trees.map(({ polytomies }) => polytomies)).toEqual(best.map(() => 0));
  expect(await expectInputError("inspect", getPath("genes/a.fa"), "-t", getPath("both"))).toMatch(
    /Several files/,
  );
});

test("--names applies to every gene, and a changed table invalidates the checkpoints", async () => {
  const genes = ["x", "y"];
  const createNameTable = (tips: string[]) =>
    genes.flatMap((gene) => Object.keys(ROWS).map((name, i) => `${gene}${name}\t${tips[i]}\n`)).join("");
  const getPath = createTemporaryDirectory({
    ...Object.fromEntries(genes.map((gene) => [`genes/${gene}.fa`, toFasta(ROWS, (name) => gene + name)])),
    "plain.fa": GENE,
    "t.nwk": "((ant:0.1,bee:0.2):0.1,cat:0.3,dog:0.4);",
    "right.txt": createNameTable(["ant", "bee", "cat", "dog"]),
    "swapped.txt": createNameTable(["cat", "bee", "ant", "dog"]),
  });
  const computeLnLs = async (...args: string[]) =>
    (await runJson("lnl", "-m", "LG+FQ+G4{1}", "-t", getPath("t.nwk"), ...args)).datasets.map(
      ({ fits }) => fits[0].lnL,
    );
  const computeWithNames = (file: string) =>
    computeLnLs(getPath("genes"), "--names", getPath(file), "--out", getPath("out"));
  const [plain] = await computeLnLs(getPath("plain.fa"));
  expect(await computeWithNames("right.txt")).toEqual([plain, plain]);
  expect(await computeWithNames("swapped.txt")).not.toContain(plain);
});

test("text that is not UTF-8 is rejected, with the likely encodings and a hint", async () => {
  const getPath = createTemporaryDirectory({
    "g.fa": GENE,
    "t.nwk": NEWICK,
    "1252.txt": Buffer.from("g,Käfer\nh,Köfer\n", "latin1"),
    "marked.txt": Buffer.from("\ufeffg,one\n", "utf16le"),
    "bare.txt": Buffer.from("g,one\n", "utf16le"),
  });
  const message = /\.txt: .*UTF-16.*Save it as UTF-8.*WINDOWS-1252/;
  for (const file of ["1252.txt", "marked.txt", "bare.txt"]) {
    for (const flag of ["--groups", "--list"])
      expect(await expectInputError("fit", getPath("g.fa"), flag, getPath(file))).toMatch(message);
  }
  expect(await expectInputError("report", getPath("1252.txt"))).toMatch(message);
  for (const flag of ["-t", "--partitions"])
    expect(await expectInputError("fit", getPath("g.fa"), flag, getPath("marked.txt"))).toMatch(message);
});

test("a byte that is not UTF-8 is rejected in a name, and skipped with a notice in a description", async () => {
  const toLatin1 = (text: string) => Buffer.from(text, "latin1");
  const getPath = createTemporaryDirectory({
    "name.fa": toLatin1(">Käfer\nMKV\n>b\nMRV\n"),
    "note.fa": toLatin1(">a Käfer\nMKV\n>b\nMRV\n"),
    "t.nwk": toLatin1("(Käfer,b);"),
  });
  expect(await expectInputError("inspect", getPath("name.fa"))).toMatch(/line 1: The name .* Windows-1252/);
  expect(await expectInputError("inspect", "-t", getPath("t.nwk"))).toMatch(/The name .* Windows-1252/);
  expect(await runAminofit("inspect", getPath("note.fa"))).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("not UTF-8"),
  });
});

test("tables have limits on their bytes and cells", async () => {
  const getPath = createTemporaryDirectory({
    "g.fa": GENE,
    "long.csv.gz": gzipSync("\n".repeat(21e6)),
    "blank.csv": "\n".repeat(2e6),
    "wide.csv": `g,a${",".repeat(2e6)}`,
  });
  const getTableError = (file: string) => expectInputError("fit", getPath("g.fa"), "--groups", getPath(file));
  expect(await getTableError("long.csv.gz")).toMatch(/the limit is 20 MB/);
  for (const file of ["blank.csv", "wide.csv"])
    expect(await getTableError(file)).toMatch(/has [\d,]+ cells.*the limit is 1,000,000/);
});

test("merged group names give a notice, and ambiguous dataset names are rejected", async () => {
  const getPath = createTemporaryDirectory({
    "ab.fa": GENE,
    "AB.phy": GENE,
    "case.csv": "ab,A\nzz,a",
    "two.csv": "Ab,x\naB,y",
  });
  const args = ["fit", getPath("ab.fa"), getPath("AB.phy"), "--dry-run", "--groups"];
  expect((await runAminofit(...args, getPath("case.csv"))).stderr).toMatch(
    /"a" as "A".*1 dataset has no group: "AB"/s,
  );
  expect(await expectInputError(...args, getPath("two.csv"))).toMatch(
    /"Ab", "aB" could each be the dataset "ab"/,
  );
});

test("a gene is analysed once despite a backup, other formats, or the inputs of its Gblocks output", async () => {
  const aligned = ">a\nMKVLW-HE\n>b\nMRVLWFHE\n>c\nMRILWFHD\n";
  const getPath = createTemporaryDirectory({
    "g1.fa": aligned,
    "g1.fa~": aligned,
    "g1_aln.fsa": aligned,
    "g2.faa": aligned.replace("-", ""),
    "g2.aln": aligned,
    "g2.fasta": aligned,
    "g2.fasta-gb": ">a\nMKVLW\n>b\nMRVLW\n>c\nMRILW\n",
    "g3.fa": aligned,
    "g3.reduced.phy": "2 4\na PPQE\nb PPQD\n",
  });
  const { stdout } = await runAminofit("fit", getPath(), "--dry-run");
  expect(stdout.match(/g\d[^/\n]*$/gm)).toEqual(["g1.fa", "g2.fasta-gb", "g3.fa", "g3.reduced.phy"]);
});

test("alignments share a tree with numbered tips only if they list their sequences in the same order", async () => {
  const rows = [">ant\nMKVLW\n", ">bee\nMRVLW\n", ">cat\nMRILW\n", ">dog\nMRILF\n"];
  const getPath = createTemporaryDirectory({
    "a.fa": rows.join(""),
    "b.fa": rows.join("").replace("MKV", "MQV"),
    "c.fa": rows.toReversed().join(""),
    "t.nwk": "((1,2),3,4);",
  });
  expect(
    (await runJson("fit", getPath("a.fa"), getPath("b.fa"), "-t", getPath("t.nwk"), "-m", "LG+E")).datasets,
  ).toHaveLength(2);
  expect(await expectInputError("fit", getPath("a.fa"), getPath("c.fa"), "-t", getPath("t.nwk"))).toMatch(
    /numbers its tips.*--names/,
  );
});
