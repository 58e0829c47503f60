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

/** Returns IQ-TREE's lnL with the branch lengths and model parameters fixed. */
function computeIqtreeLnL(
  directory: string,
  alignment: string,
  tree: string,
  modelName: string,
  modelFile: string,
): number {
  const models = modelFile.endsWith(".nex") ? ["-mdef", modelFile] : [];
  const options = "-blfix -keep-ident -pre check -quiet".split(" ");
  execFileSync("iqtree2", ["-s", alignment, "-te", tree, "-m", modelName, ...models, ...options], {
    cwd: directory,
  });
  return Number(/Log-likelihood of the tree: (\S+)/.exec(readText(directory, "check.iqtree"))?.[1]);
}

describe.runIf(process.env.AMINOFIT_EXTERNAL)("IQ-TREE reproduces aminofit's lnL", () => {
  it.each([
    ...["F81:VPCAGT", "JTT:VG+F+G4", "LG:P+FO+I+G8", "WAG:V+E", "LG:V+I+R3", "LG+I{0.3}+R2", "GTR20"].map(
      (model) => [model, "Flc2p"],
    ),
    ...[
      "ELM+C10",
      "GTR20+C10+E",
      "LG:V+C10Opt+I+G4",
      // Some mixture weights, and some frequencies of the last profile, are estimated as zero.
      "C10+FO+E",
      "LG:V~P~+C10+F+R2",
      "LG+C10+I{0.3}+R2",
      "LG4M:P",
      "LG4X:V",
      "LG4X:P~",
      "F81:VP~",
    ].map((model) => [model, "Ung1p"]),
  ])("with the tree and model that --out exports for %s", async (model, name) => {
    const getPath = createTemporaryDirectory();
    const [fit] = (
      await runJson("fit", getProteinPath(name), "-t", TREE_PATH, "-m", model, "--out", getPath())
    ).datasets[0].fits;
    const [, , tree, file, iqtree] = readText(getPath("matrices.tsv")).split("\n")[1].split("\t");
    expect(computeIqtreeLnL(getPath(), getProteinPath(name), tree, iqtree, file)).toBeCloseTo(fit.lnL, 3);
  });

  it("with the matrix that train writes", async () => {
    const getPath = createTemporaryDirectory();
    const { datasets } = await runJson(
      "train",
      getProteinPath("Flc2p"),
      getProteinPath("Ung1p"),
      "-t",
      TREE_PATH,
      "--out",
      getPath(),
    );
    const [{ tree, alpha, lnL }] = datasets[1].fits;
    writeFileSync(getPath("tree.nwk"), tree);
    expect(
      computeIqtreeLnL(getPath(), getProteinPath("Ung1p"), "tree.nwk", `trained.dat+G4{${alpha}}`, ""),
    ).toBeCloseTo(lnL, 2);
  });

  it.each(["LG:V{1}~{2}+C10+I{0.1}+G4{0.6}", "LG4X:V{1}+R4{4,1,3,2,2,4,1,9}", "LG+C10+R2{3,1,1,5}"])(
    "with the file that matrix prints for %s, and the model name in its comment",
    async (model) => {
      const getPath = createTemporaryDirectory({
        "tree.nwk":
          "(Scer:.1,Spar:.1,(Smik:.1,(Skud:.1,(Sbay:.1,(Scas:.2,(Sklu:.2,Calb:1):.1):.1):.1):.1):.1);",
      });
      const { stdout } = await runAminofit("matrix", "-m", model);
      writeFileSync(getPath("model.nex"), stdout);
      const [fit] = (await runJson("lnl", getProteinPath("Ung1p"), "-t", getPath("tree.nwk"), "-m", model))
        .datasets[0].fits;
      const name = /-m '(.*)'/.exec(stdout)?.[1] ?? "";
      expect(computeIqtreeLnL(getPath(), getProteinPath("Ung1p"), "tree.nwk", name, "model.nex")).toBeCloseTo(
        fit.lnL,
        3,
      );
    },
  );
});
