import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import type { TopologyTest } from "../../src/index.ts";
import { sum } from "../../src/numeric/vectors.ts";
import { createTemporaryDirectory, expectInputError, readText, runAminofit, runJson } from "./run.ts";

const [EF1A, ECDYSOZOA, COELOMATA] = ["EF1a.fasta", "ecdysozoa.nwk", "coelomata.nwk"].map((name) =>
  resolve("fixtures/examples/ef1a", name),
);
const TREES = ["-t", ECDYSOZOA, "-t", COELOMATA];
const reverseSequences = (fasta: string) =>
  fasta.replace(/^[^>][^>]*/gm, (rows) => `${Array.from(rows.replace(/\s/g, "")).reverse().join("")}\n`);

test("the default models are select's best models and two mixtures, whatever the order of the trees", async () => {
  const forward = await runJson("example", "ecdysozoa");
  const backward = await runJson("compare", EF1A, "-t", COELOMATA, "-t", ECDYSOZOA);
  const { best } = (await runJson("select", EF1A, "-t", ECDYSOZOA)).datasets[0];
  expect(forward.datasets[0]).toMatchObject({ best, modelsChosenOn: "ecdysozoa" });
  expect(forward.tests.map(({ model, topology }: TopologyTest) => [model, topology])).toEqual(
    ["F81+FO+G4", best.empirical, best.eq3, best.eq4, "LG:VPCAGT+C20+F+G4", "LG:VPCAGT+C20Opt+G4"].flatMap(
      (model) => [
        [model, "ecdysozoa"],
        [model, "coelomata"],
      ],
    ),
  );
  expect(backward.tests).toEqual(forward.tests.map((_: unknown, i: number) => forward.tests[i ^ 1]));
});

test("a mixture that starts from its fit on another tree reaches the lnL of a cold start in fewer evaluations", async () => {
  const model = ["-m", "LG:VP+C10Opt"];
  const [, warmFit] = (await runJson("compare", EF1A, ...TREES, ...model)).datasets[0].fits;
  const [coldFit] = (await runJson("compare", EF1A, "-t", COELOMATA, "-t", COELOMATA, ...model)).datasets[0]
    .fits;
  expect(warmFit.lnL).toBeCloseTo(coldFit.lnL, 2);
  expect(warmFit.evaluations).toBeLessThan(coldFit.evaluations);
});

test("each lnL is that of a fit on its tree, and the thread count changes nothing", async () => {
  const path = createTemporaryDirectory({ "copy.fasta": reverseSequences(readText(EF1A)) });
  const args = ["compare", EF1A, path("copy.fasta"), ...TREES, "-m", "WAG:VP"];
  const { tests } = await runJson(...args, "--threads", "1");
  expect((await runJson(...args, "--threads", "3")).tests).toEqual(tests);
  const [{ lnL }] = (await runJson("fit", EF1A, "-t", COELOMATA, "-m", "WAG:VP")).datasets[0].fits;
  expect(tests.filter(({ topology }: TopologyTest) => topology === "coelomata")).toMatchObject([
    { dataset: "EF1a", lnL: expect.closeTo(lnL, 2) },
    { dataset: "copy", lnL: expect.closeTo(lnL, 2) },
    { dataset: "total", lnL: expect.closeTo(2 * lnL, 2), alignments: 2 },
  ]);
});

test("--out writes site lnLs in column order, which sum to the totals, and a result that report reads", async () => {
  const path = createTemporaryDirectory({ "back.fasta": reverseSequences(readText(EF1A)) });
  const args = ["compare", EF1A, path("back.fasta"), ...TREES, "-m", "LG", "--out", path("out")];
  const { tests } = await runJson(...args);
  const [forward, back] = ["EF1a", "back"].map((name) => {
    const [header, ...rows] = readText(path("out/sites", `${name}.LG+FO+G4.sitelh`))
      .trim()
      .split("\n");
    expect(header).toBe("2 463");
    return rows.map((row) => row.split(/\s+/).slice(1).map(Number));
  });
  expect(forward.map(sum)).toEqual([expect.closeTo(tests[0].lnL, 8), expect.closeTo(tests[1].lnL, 8)]);
  expect(back[1].toReversed()).toEqual(forward[1].map((lnL) => expect.closeTo(lnL, 2)));
  expect(readdirSync(path("out/plots"))).toEqual(["topology-profile.svg", "topology-support.svg"]);

  const resumed = await runAminofit(...args);
  expect(resumed.stderr).toContain("Resumed: 2 of 2");
  expect((await runAminofit("report", path("out"))).stdout).toBe(resumed.stdout);
});

test("different Newick representations of one topology are indistinguishable", async () => {
  const tree = readText(ECDYSOZOA).trim();
  const path = createTemporaryDirectory({
    "rooted.nwk": tree.replace(/^\((.*),([^,()]+)\);$/, "($2:0.3,($1):0.1);"),
  });
  expect(readText(path("rooted.nwk"))).not.toBe(tree);
  const { tests } = await runJson(
    "compare",
    EF1A,
    "-t",
    ECDYSOZOA,
    "-t",
    path("rooted.nwk"),
    "-t",
    ECDYSOZOA,
    "-m",
    "LG",
  );
  expect(new Set(tests.map(({ topology }: TopologyTest) => topology)).size).toBe(3);
  for (const row of tests) {
    expect(row).toMatchObject({ deltaLnL: 0, pKH: 1, pSH: 1, pAU: 1, rejected: false });
    expect(row.indistinguishableFrom).toHaveLength(2);
  }
});

test("trees that the data cannot resolve are indistinguishable", async () => {
  const path = createTemporaryDirectory({
    "star.fasta": ">a\nACDEFGHIKLMW\n>b\nACDEFGHIKLYN\n>c\nACDEFGHIKPMN\n>d\nACDEFGHIRLMN\n",
    "trees.nwk": "((a,b),c,d);((a,c),b,d);((a,d),b,c);",
  });
  const { stdout } = await runAminofit("compare", path("star.fasta"), "-t", path("trees.nwk"), "-m", "LG+E");
  expect(stdout).toMatch(/are\s+indistinguishable/);
  expect(stdout).not.toContain("rejected");
});

test("a failed alignment is excluded from the total", async () => {
  const path = createTemporaryDirectory({
    "in/a.fasta": readText(EF1A),
    "in/bad.fasta": ">x\nAC\n>y\nA\n",
    "in/total.fasta": readText(EF1A),
  });
  const { status, stdout } = await runAminofit("compare", path("in"), ...TREES, "-m", "LG");
  expect(status).toBe(1);
  expect(stdout).toContain("Summed over 2 alignments");
  expect(stdout).toMatch(/For ecdysozoa +2 alignments/);
});

test("too few trees, or trees of different taxa, are rejected", async () => {
  const [, tip] = /\((\w+),/.exec(readText(COELOMATA)) ?? [];
  const path = createTemporaryDirectory({ "other.nwk": readText(COELOMATA).replace(tip, "Unknown") });
  expect(
    await expectInputError("compare", EF1A, EF1A.replace("ef1a/EF1a", "yeast/Flc2p"), "-t", ECDYSOZOA),
  ).toContain("at least two");
  expect(await expectInputError("compare", EF1A)).toContain("at least two");
  expect(await expectInputError("compare", EF1A, "-t", ECDYSOZOA, "-t", path("other.nwk"))).toContain(
    "different taxa",
  );
});
