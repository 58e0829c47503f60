/**
 * Log likelihoods of the packaged examples at fixed parameters and branch lengths, as printed by IQ-TREE 2.0.7
 * (`-te TREE -blfix -keep-ident`) and codeml 4.9j (`fix_blength = 2`, `cleandata = 0`).
 */
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { lnl } from "../../src/index.ts";

const TREES = {
  yeast:
    "(Scer:0.12,Spar:0.23,(Smik:0.17,(Skud:0.25,(Sbay:0.26,(Scas:0.05,(Sklu:0.03,Calb:0.34):0.13):0.12):0.40):0.20):0.34);",
  ef1a: "((Homo:0.12,(Drosophila:0.23,Caenorhabditis:0.17):0.25):0.26,(Saccharomyces:0.05,Rhizomucor:0.03):0.34,Nicotiana:0.13);",
};

test.each([
  ["IQ-TREE", "LG+E", "yeast", "Flc2p", -4614.7161],
  ["IQ-TREE", "WAG+G4{0.7}", "yeast", "Flc2p", -4303.6957],
  ["IQ-TREE", "JTT+I{0.2}+G4{1.3}", "ef1a", "EF1a", -3174.2557],
  ["IQ-TREE", "LG+R3{0.5,0.2,0.3,1,0.2,3}", "ef1a", "EF1a", -3128.2385],
  ["IQ-TREE", "F81+FQ+G8{0.5}", "yeast", "Ung1p", -2051.5879],
  // IQ-TREE ignores a fixed α under these mixtures, so α is its estimate.
  ["IQ-TREE", "LG4M+G4{0.5875}", "yeast", "Ung1p", -1926.8435],
  ["IQ-TREE", "LG+C10+G4{0.2786}", "yeast", "Rfc2p", -2121.4241],
  ["codeml", "F81+F+G4{0.8}", "yeast", "Ptc1p", -1406.3375],
  ["codeml", "AMP{kappa=2.5,omega=0.15}+F+E", "yeast", "Flc2p", -4377.9218],
  // This alignment lacks Calb, which was pruned from codeml's tree.
  ["codeml", "M0{kappa=2.5,omega=0.15}+FQ", "yeast", "Tkl1p.cds", -7025.7616],
  ["codeml", "M0{kappa=2.5,omega=0.15}+F3X4", "yeast", "Tkl1p.cds", -6885.9674],
] as const)("lnL matches %s under %s on %s/%s", async (_program, model, directory, name, expected) => {
  const alignment = readFileSync(`fixtures/examples/${directory}/${name}.fasta`, "utf8");
  const { fits } = await lnl({ name, alignment, tree: TREES[directory] }, { model });
  expect(Math.abs(fits[0].lnL - expected)).toBeLessThan(0.001);
});
