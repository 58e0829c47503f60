import { readdirSync, writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { readAlignment } from "../../src/index.ts";
import {
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  readText,
  runAminofit,
  runJson,
  TREE_PATH,
  YEAST_DIRECTORY,
} from "./run.ts";

const readRows = (file: string, separator = "\t") =>
  readText(file)
    .trimEnd()
    .split("\n")
    .map((line) => line.split(separator));
const createRange = (first: number, last: number) =>
  Array.from({ length: last - first + 1 }, (_, i) => first + i);
const fitPerSite = async (...args: string[]) =>
  (await runJson("fit", ...args, "-t", TREE_PATH, "--per-site", "--threads", "1")).datasets.map(
    ({ fits }) => fits[0].perSite,
  );

it("--out contains the site tables and profiles, and report writes them again from the JSON alone", async () => {
  const getPath = createTemporaryDirectory();
  const models = ["-m", "LG:VP~+C10+G2", "-m", "JTT"];
  const run = await runAminofit(
    "fit",
    getProteinPath("Ung1p"),
    "-t",
    TREE_PATH,
    ...models,
    "--per-site",
    "--out",
    getPath("a"),
  );
  const [{ weights, perSite: sites }] = JSON.parse(readText(getPath("a/result.json"))).datasets[0].fits;
  const stem = "sites/Ung1p.LG_VPvar+C10+G2";
  const [header, ...rows] = readRows(getPath("a", `${stem}.tsv`));
  expect(header.join(" ")).toBe("column lnL rate class probability V P influence_V influence_P influence_P~");
  const lists = [
    sites.column,
    sites.lnL,
    sites.rate,
    sites.class,
    sites.probability,
    rows.map(() => weights.V),
    sites.weights.P,
    ...Object.values(sites.influence),
  ];
  expect(header.map((_, c) => rows.map((row) => Number(row[c])))).toEqual(lists);
  expect(
    readRows(getPath("a", `${stem}.sitefreq`), " ").map((row) => [
      row.length,
      Number(row[0]),
      Number(row[2]),
    ]),
  ).toEqual(sites.column.map((column, site) => [21, column, sites.frequencies.R[site]]));
  expect(run.stderr).toContain(`.dat+G2' -fs '${getPath("a", stem)}.sitefreq'`);
  expect(run.stdout).toMatch(
    new RegExp(`Sites under LG:VP~\\+C10\\+G2\\n.*\\n.*\\n +${sites.notable[0].column}  [A-Z]`),
  );
  for (const expected of [
    String(sites.notable[0].column),
    "Influence on V volume",
    "Posterior weight of P polarity",
  ])
    expect(readText(getPath("a/plots/sites.svg"))).toContain(expected);

  expect((await runAminofit("report", getPath("a"), "--out", getPath("b"))).stdout).toBe(run.stdout);
  const files = readdirSync(getPath("a/sites")).map((file) => `sites/${file}`);
  expect(files).toHaveLength(4);
  for (const file of [...files, "sitefreq.tsv", "plots/sites.svg", "plots/sites-2.svg"])
    expect(readText(getPath("b", file))).toBe(readText(getPath("a", file)));
});

it("columns are numbered as in the file, through exclusions and partitions", async () => {
  const { names, sequences } = readAlignment(readText(getProteinPath("Ung1p")));
  const getPath = createTemporaryDirectory({
    "masked.nex": `#NEXUS
      begin data; dimensions ntax=${names.length} nchar=120; format datatype=protein gap=-; matrix
      ${names.map((name, i) => `${name} ${sequences[i].slice(0, 120)}`).join("\n")}
      ; end;
      begin assumptions; exset * bad = 1-5 61-70; end;`,
    "parts.txt": "LG, ends = 1-20, 101-120\nLG, middle = 21-100\n",
  });
  const model = ["-m", "LG+G4{1}"];
  const [masked] = await fitPerSite(getPath("masked.nex"), ...model);
  const parts = await fitPerSite(getPath("masked.nex"), "--partitions", getPath("parts.txt"), ...model);
  expect([masked, ...parts].map(({ column }) => column)).toEqual([
    [...createRange(6, 60), ...createRange(71, 120)],
    [...createRange(6, 20), ...createRange(101, 120)],
    [...createRange(21, 60), ...createRange(71, 100)],
  ]);
  for (const { column, residues } of [masked, ...parts].flatMap(({ notable }) => notable))
    expect(new Set(Object.keys(residues))).toEqual(new Set(sequences.map((row) => row[column - 1])));
});

it.each([
  ["-m", "M0+FQ"],
  ["--translate", "-m", "LG"],
])("coding DNA is counted in codons, across a removed stop codon: %s %s", async (...args) => {
  const { names, sequences } = readAlignment(readText(YEAST_DIRECTORY, "Tkl1p.cds.fasta"));
  // The first sequence has an early stop codon, in a column where all other sequences have gaps.
  const rows = sequences.map(
    (row, i) => row.slice(0, 90) + (i === 0 ? "TAA".padEnd(33, "-") : `---${row.slice(90, 120)}`),
  );
  const getPath = createTemporaryDirectory({
    "genes.fasta": names.map((name, i) => `>${name}\n${rows[i]}\n`).join(""),
    "parts.txt": "DNA, first = 1-30\nDNA, second = 31-123\n",
  });
  const parts = await fitPerSite(getPath("genes.fasta"), "--partitions", getPath("parts.txt"), ...args);
  expect(parts.map(({ column }) => column)).toEqual([
    createRange(1, 10),
    [...createRange(11, 30), ...createRange(32, 41)],
  ]);
});

it("a batch names each alignment's most influential site", async () => {
  const getPath = createTemporaryDirectory();
  const { stdout } = await runAminofit(
    "fit",
    getProteinPath("Ung1p"),
    getProteinPath("Ptc1p"),
    "-t",
    TREE_PATH,
    "-m",
    "LG:V+F+G4",
    "--per-site",
    "--out",
    getPath(),
  );
  for (const { name, fits } of JSON.parse(readText(getPath("result.json"))).datasets) {
    expect(stdout.split("most influential site")[1]).toMatch(
      new RegExp(`${name} +${fits[0].perSite.notable[0].column} `),
    );
    expect(readRows(getPath(`sites/${name}.LG_V+F+G4.tsv`))).toHaveLength(fits[0].perSite.column.length + 1);
  }
});

it("--per-site is rejected with a format that omits sites, as is a saved result with unequal arrays", async () => {
  const args = ["fit", getProteinPath("Ung1p"), "-t", TREE_PATH, "-m", "LG", "--per-site"];
  expect(await expectInputError(...args, "--format", "tsv")).toContain(
    "--per-site has no effect without --out",
  );
  const result = await runJson(...args);
  result.datasets[0].fits[0].perSite.rate.pop();
  const getPath = createTemporaryDirectory();
  writeFileSync(getPath("result.json"), JSON.stringify(result));
  expect(await expectInputError("report", getPath())).toContain(
    "datasets[0].fits[0].perSite: The lists do not all have",
  );
});
