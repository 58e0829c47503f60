import { writeNewick } from "../../src/io/tree/newick.ts";
import { createRandom } from "../../src/numeric/random.ts";
import { generateRandomTree } from "../support/random-case.ts";
import { startAminofit } from "./run.ts";

/** Resolves to a FASTA alignment that the command simulates under LG+G4, on a seeded random tree. */
export async function simulateAlignment(taxonCount: number, siteCount: number) {
  const random = createRandom(1);
  const tree = generateRandomTree(taxonCount, random, () => 0.01 + 0.15 * random());
  const args = ["simulate", "-t", "-", "-m", "LG+G4{0.8}", "--sites", String(siteCount)];
  return (await startAminofit(args, { input: writeNewick(tree) }).finished).stdout;
}
