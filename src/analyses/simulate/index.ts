import type { TextCommand } from "../../commands/analysis.ts";
import { getIgnoredMarkWarnings } from "../../inference/fit-warnings.ts";
import { defineString, throwMissingOption } from "../../input/option.ts";
import { writeFasta } from "../../io/alignment/fasta.ts";
import { SIMULATE_OPTIONS } from "./options.ts";
import { simulate } from "./run.ts";

const FLAGS = { tree: defineString("Newick or NEXUS tree with branch lengths", { alias: "t" }) };

export const simulateCommand: TextCommand<typeof SIMULATE_OPTIONS, typeof FLAGS> = {
  name: "simulate",
  usage: "-t TREE -m MODEL --sites N [--seed N]",
  summary: "Print an alignment simulated along a tree, in FASTA format",
  examples: ["simulate -t fitted.nwk -m 'F81:V{2}P{3}+FQ+G4{0.8}' --sites 500 --seed 7 > simulated.fasta"],
  maxOperandCount: 0,
  options: SIMULATE_OPTIONS,
  flags: FLAGS,
  async createText(args, reader) {
    const { model = throwMissingOption("-m MODEL"), sites = throwMissingOption("--sites N"), seed } = args;
    const definitions = await reader.readModelDefinitions();
    const tree = await reader.readTree(args.tree ?? throwMissingOption("-t TREE"));
    for (const warning of getIgnoredMarkWarnings(tree)) reader.warn(warning);
    return writeFasta(simulate(tree, { model, sites, seed, ...definitions }));
  },
};
