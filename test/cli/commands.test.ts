import { createHash } from "node:crypto";
import { readdirSync, truncateSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { AMINO_ACIDS, BUILT_IN_PROPERTIES } from "../../src/data/amino-acids.ts";
import {
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  readText,
  runAminofit,
  runJson,
  startAminofit,
  TREE_PATH,
} from "./run.ts";

const UNG1P = getProteinPath("Ung1p");
const getFirstFit = (result) => result.datasets[0].fits[0];

test("example selects the best models of Braun (2018), and records its input hashes", async () => {
  const { datasets, provenance } = await runJson("example");
  expect(datasets[0].best).toEqual({ empirical: "LG+FO+G4", eq3: "F81:VPAGT+FO+G4", eq4: "LG:GT+FO+G4" });
  expect(datasets[0].fits).toHaveLength(18 + 48 + 48);
  const hashes = [TREE_PATH, getProteinPath("Flc2p")].map((file) =>
    createHash("sha256").update(readText(file)).digest("hex"),
  );
  expect(provenance.inputs.map(({ sha256 }) => sha256)).toEqual(hashes);
});

test("lnl reproduces the fitted lnL from the saved tree and matrix", async () => {
  const getPath = createTemporaryDirectory();
  const fit = getFirstFit(await runJson("fit", UNG1P, "-t", TREE_PATH, "-m", "LG:VG", "--out", getPath()));
  const [tree, matrix] = ["trees", "matrices"].map((directory) =>
    getPath(directory, readdirSync(getPath(directory))[0]),
  );
  const evaluation = getFirstFit(await runJson("lnl", UNG1P, "-t", tree, "-m", `${matrix}+G4{${fit.alpha}}`));
  expect(evaluation.lnL).toBeCloseTo(fit.lnL, 3);
});

test("simulate is reproducible from its seed, and an exported matrix gives its model's lnL", async () => {
  const getPath = createTemporaryDirectory({ "tree.nwk": "(a:0.3,b:0.2,(c:0.4,d:0.1):0.2);" });
  const model = "WAG:V{1.5}G{0.5}+E";
  const simulateAlignment = async (seed) =>
    (await runAminofit("simulate", "-t", getPath("tree.nwk"), "-m", model, "--sites", "200", "--seed", seed))
      .stdout;
  writeFileSync(getPath("data.fasta"), await simulateAlignment("7"));
  expect(await simulateAlignment("7")).toBe(readText(getPath("data.fasta")));
  expect(await simulateAlignment("8")).not.toBe(readText(getPath("data.fasta")));

  writeFileSync(getPath("model.dat"), (await runAminofit("matrix", "-m", model)).stdout);
  const computeLnL = async (name) =>
    getFirstFit(await runJson("lnl", getPath("data.fasta"), "-t", getPath("tree.nwk"), "-m", name)).lnL;
  expect(await computeLnL(`${getPath("model.dat")}+E`)).toBeCloseTo(await computeLnL(model), 4);
});

test("gzip, a byte-order mark, CRLF, a Latin-1 byte and standard input do not change the fit", async () => {
  const windowsBytes = Buffer.concat([
    Buffer.from("\ufeff"),
    Buffer.from(readText(UNG1P).replace("\n", " caf\xe9\n").replaceAll("\n", "\r\n"), "latin1"),
  ]);
  const getPath = createTemporaryDirectory({
    "Ung1p.fasta.gz": gzipSync(windowsBytes),
    "species.gz": gzipSync(readText(TREE_PATH)),
  });
  const expected = await runJson("fit", UNG1P, "-t", TREE_PATH);
  expect((await runJson("fit", getPath("Ung1p.fasta.gz"), "-t", getPath("species.gz"))).datasets).toEqual(
    expected.datasets,
  );
  for (const [input, ...args] of [
    [gzipSync(windowsBytes), "-", "-t", TREE_PATH],
    [readText(TREE_PATH), UNG1P, "-t", "-"],
  ]) {
    const { stdout } = await startAminofit(["fit", ...args, "--format", "json"], { input }).finished;
    expect(getFirstFit(JSON.parse(stdout)).lnL).toBe(getFirstFit(expected).lnL);
  }
});

test("an unreadable file is rejected with its path and the cause", async () => {
  const megabyte = gzipSync(Buffer.alloc(1e6, "A"));
  const getPath = createTemporaryDirectory({
    "truncated.gz": gzipSync(readText(UNG1P)).subarray(0, 200),
    "huge.fasta": ">a\n",
    "huge.gz": Buffer.concat(Array(501).fill(megabyte)),
    "two.nwk": readText(TREE_PATH).repeat(2),
  });
  truncateSync(getPath("huge.fasta"), 600e6);
  expect(await expectInputError("inspect", getPath("absent"))).toMatch(
    /absent: Cannot be read: no such file/,
  );
  expect(await expectInputError("inspect", getPath("truncated.gz"))).toMatch(
    /truncated.gz: The gzip data are corrupt/,
  );
  expect(await expectInputError("inspect", getPath("huge.fasta"))).toMatch(/600 MB; the limit is 500 MB/);
  expect(await expectInputError("inspect", getPath("huge.gz"))).toMatch(
    /after decompression; the limit is 500 MB/,
  );
  expect(await expectInputError("fit", UNG1P, "-t", getPath("two.nwk"))).toMatch(/two.nwk: Found 2 trees/);
});

test("a spreadsheet export of Grantham's volumes gives the same fit as the built-in V", async () => {
  const rows = BUILT_IN_PROPERTIES.volume.map(
    (value, i) => `${AMINO_ACIDS[i].toLowerCase()};${String(value).replace(".", ",")}`,
  );
  const getPath = createTemporaryDirectory({
    "volume.csv": ["\ufeffMy volumes;", ";", "Residue;Value", ...rows, ";", ""].join("\r\n"),
  });
  const custom = getFirstFit(
    await runJson("fit", UNG1P, "-t", TREE_PATH, "-m", "F81:H", "--property", `H=${getPath("volume.csv")}`),
  );
  const builtIn = getFirstFit(await runJson("fit", UNG1P, "-t", TREE_PATH, "-m", "F81:V"));
  expect([custom.lnL, custom.weights.H]).toEqual([builtIn.lnL, builtIn.weights.V]);
});

test("a tree in a NEXUS alignment is used, and each warning is printed once and recorded", async () => {
  const getPath = createTemporaryDirectory({
    "gene.nex": `#NEXUS
      begin data; dimensions ntax=3 nchar=8; format datatype=protein; matrix
      a MKVLEEFW
      b MKILEDFW
      c MRVLQEYW
      ; end;
      begin trees; tree t = (a:0.1,b:0.2,(c:0.1,d:0.3):0.2); end;`,
  });
  const { stdout, stderr } = await runAminofit("lnl", getPath("gene.nex"), "-m", "LG+E", "--format", "json");
  const [{ notices, fits }] = JSON.parse(stdout).datasets;
  expect(fits[0].topology).toBe("gene");
  expect(notices.join()).toMatch(/pruned/i);
  expect(stderr).toBe(notices.map((warning) => `notice: ${warning}\n`).join(""));
  expect((await runJson("inspect", getPath("gene.nex"))).trees).toMatchObject([
    { name: "gene", branches: 5 },
  ]);
});

test("inspect accepts trees without an alignment, and gives each a unique name", async () => {
  const getPath = createTemporaryDirectory({ "two.nwk": readText(TREE_PATH).repeat(2) });
  const { datasets, trees } = await runJson("inspect", "-t", getPath("two.nwk"), "-t", TREE_PATH);
  expect(datasets).toEqual([]);
  expect(trees.map(({ name }) => name)).toEqual(["two", "two#2", "species"]);
});

test("--trace prints the stepwise optimiser's progress to standard error", async () => {
  const { stderr } = await runAminofit(
    "fit",
    UNG1P,
    "-t",
    TREE_PATH,
    "-m",
    "V",
    "--optimizer",
    "stepwise",
    "--trace",
  );
  expect(stderr).toMatch(/lnL -\d+\.\d+ +V = /);
});
