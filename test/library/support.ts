import { execFileSync } from "node:child_process";
import { getProteinPath, PROTEIN_NAMES, readText, TREE_PATH } from "../cli/run.ts";

export const readYeastText = (name: string) => ({
  name,
  alignment: readText(getProteinPath(name)),
  tree: readText(TREE_PATH),
});

/** Returns `count` genes, cycling through the yeast proteins. */
export const createGenes = (count: number) =>
  Array.from({ length: count }, (_, i) => ({
    ...readYeastText(PROTEIN_NAMES[i % PROTEIN_NAMES.length]),
    name: `gene${i}`,
  }));

/**
 * Run the body of an async function against the built package, in a process that must end by itself. It sees
 * `aminofit`, `threads`, `assert` and `input`, and what it returns comes back through JSON.
 */
export function runProgram(body: string, input: unknown) {
  const program = `
    import assert from "node:assert/strict";
    import { readFileSync } from "node:fs";
    import * as aminofit from "aminofit";
    import { threads } from "aminofit/node";
    const input = JSON.parse(readFileSync(0, "utf8"));
    console.log(JSON.stringify((await (async () => { ${body} })()) ?? null));`;
  const options = { input: JSON.stringify(input), encoding: "utf8", timeout: 200_000 } as const;
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", program], options));
}
