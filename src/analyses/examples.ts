import type { RawArguments } from "../input/arguments.ts";

/** An example command line. An argument with a slash is a path under `fixtures/examples`. */
interface Example extends RawArguments {
  title: string;
  command: string;
}

const tree = ["yeast/species.nwk"];

export const EXAMPLES: Readonly<Record<string, Example>> = {
  flc2p: { title: "One protein", command: "select", operands: ["yeast/Flc2p.fasta"], options: { tree } },
  yeast: {
    title: "Five proteins",
    command: "select",
    operands: ["Flc2p", "Ptc1p", "Rfc2p", "Tkl1p", "Ung1p"].map((name) => `yeast/${name}.fasta`),
    options: { tree },
  },
  ecdysozoa: {
    title: "Two competing trees",
    command: "compare",
    operands: ["ef1a/EF1a.fasta"],
    options: { tree: ["ef1a/ecdysozoa.nwk", "ef1a/coelomata.nwk"] },
  },
  buried: {
    title: "Buried and exposed sites",
    command: "contrast",
    operands: ["buried/3na8.fasta"],
    options: { siteClasses: ["buried/3na8.tsv"], column: ["rsa"] },
  },
  codon: {
    title: "Coding DNA",
    command: "fit",
    operands: ["yeast/Tkl1p.cds.fasta"],
    options: { tree, model: ["M0", "M0:VP"] },
  },
};

/** Returns the arguments of an example, with each file path replaced by `getPath(file)`. */
export function resolveExamplePaths(
  { operands, options }: RawArguments,
  getPath: (file: string) => string,
): RawArguments {
  const resolvePaths = (texts: readonly string[] = []): string[] =>
    texts.map((text) => (text.includes("/") ? getPath(text) : text));
  return {
    operands: resolvePaths(operands),
    options: Object.fromEntries(Object.entries(options).map(([flag, texts]) => [flag, resolvePaths(texts)])),
  };
}
