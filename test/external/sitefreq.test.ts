import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import {
  createTemporaryDirectory,
  getProteinPath,
  readText,
  runAminofit,
  runJson,
  TREE_PATH,
} from "../cli/run.ts";

const ALIGNMENT = getProteinPath("Ung1p");
const readFirstDataRow = (file: string) => readText(file).split("\n")[1].split("\t");
const readNumbers = (file: string) => readText(file).trim().split(/\s+/).map(Number);
const fitPerSite = (directory: string, ...args: string[]) =>
  runAminofit("fit", ALIGNMENT, "-t", TREE_PATH, "--per-site", "--out", directory, ...args);

const runIqtree = (cwd: string, ...args: string[]) =>
  execFileSync("iqtree2", ["-s", ALIGNMENT, "-keep-ident", ...args], { cwd, encoding: "utf8" });

function expectAccepted(log: string): void {
  expect(log).toContain("per-site state frequency vectors detected");
  expect(log).not.toMatch(/do not sum|unspecified/i);
}

/** Runs the command that aminofit printed, and returns IQ-TREE's log. */
function runPrintedCommand(stderr: string, cwd: string): string {
  const command = /To use the sites' profiles: (.*)/.exec(stderr)?.[1].replace("ALIGNMENT", '"$1"');
  const script = `${command} -te "$2" -pre used`;
  return execFileSync("sh", ["-c", script, "sh", ALIGNMENT, TREE_PATH], { cwd, encoding: "utf8" });
}

describe.runIf(process.env.AMINOFIT_EXTERNAL)("site frequency files", () => {
  it.each(["LG+C20", "LG:VP+C10+F", "WAG+C10+I+G4", "F81:V+C10Opt+R2"])(
    "IQ-TREE computes the same site profiles under %s, and accepts the exported file",
    async (modelName) => {
      const getPath = createTemporaryDirectory();
      const { stderr } = await fitPerSite(getPath("out"), "-m", modelName);
      // Use the exported mixture, because IQ-TREE ignores a fixed α after its built-in +C20.
      const [, , tree, models, name] = readFirstDataRow(getPath("out/matrices.tsv"));
      runIqtree(
        getPath("out"),
        "-mdef",
        models,
        "-m",
        name,
        "-ft",
        tree,
        "-te",
        tree,
        "-blfix",
        "-pre",
        "iqtree",
      );
      const exportedFrequencies = readNumbers(
        getPath("out", readFirstDataRow(getPath("out/sitefreq.tsv"))[2]),
      );
      expect(exportedFrequencies).toHaveLength(218 * 21);
      expect(readNumbers(getPath("out/iqtree.sitefreq"))).toEqual(
        exportedFrequencies.map((value) => expect.closeTo(value, 4)),
      );

      // IQ-TREE gives the same lnL with its site profiles as with the exported profiles and matrix.
      const [, , profiles, model] = readFirstDataRow(getPath("out/sitefreq.tsv"));
      const fixedModel = model.replace(/\+.*/, "") + name.slice(name.indexOf("+"));
      runIqtree(getPath("out"), "-m", fixedModel, "-fs", profiles, "-te", tree, "-blfix", "-pre", "exported");
      const readLnL = (file: string) =>
        Number(/Log-likelihood of the tree: (\S+)/.exec(readText(getPath(file)))?.[1]);
      expect(readLnL("out/exported.iqtree")).toBeCloseTo(readLnL("out/iqtree.iqtree"), 2);
      expectAccepted(runPrintedCommand(stderr, getPath()));
    },
  );

  it.each(["LG+G4{0.5}", "Poisson+R2{0.7,0.4,0.3,2.4}"])(
    "+PMSF, and +SSF with the exported profiles, give IQ-TREE's lnL under %s",
    async (modelName) => {
      const getPath = createTemporaryDirectory();
      const withProfiles = (modifier: string) => modelName.replace("+", `+${modifier}+`);
      await fitPerSite(getPath("out"), "-m", withProfiles("C10+PMSF"));
      const [{ lnL, tree }] = JSON.parse(readText(getPath("out/result.json"))).datasets[0].fits;
      writeFileSync(getPath("tree.nwk"), tree);
      const profiles = getPath("out", readFirstDataRow(getPath("out/sitefreq.tsv"))[2]);
      runIqtree(getPath(), "-m", modelName, "-fs", profiles, "-te", "tree.nwk", "-blfix", "-pre", "iqtree");
      const expected = Number(
        /Log-likelihood of the tree: (\S+)/.exec(readText(getPath("iqtree.iqtree")))?.[1],
      );
      const { datasets } = await runJson(
        "lnl",
        ALIGNMENT,
        "-t",
        getPath("tree.nwk"),
        "-m",
        withProfiles(`SSF{${profiles}}`),
      );
      expect(lnL).toBeCloseTo(expected, 3);
      expect(datasets[0].fits[0].lnL).toBeCloseTo(expected, 3);
    },
  );

  it("IQ-TREE accepts the printed command with site-varying weights and a plus sign in the directory name", async () => {
    const getPath = createTemporaryDirectory();
    expectAccepted(
      runPrintedCommand((await fitPerSite(getPath("a+b"), "-m", "LG:P~+C10+G2")).stderr, getPath()),
    );
  });
});
