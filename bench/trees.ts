/**
 * Compares `aminofit tree` with the searches of RAxML-NG and IQ-TREE under LG+G4, on the alignments given as arguments.
 * Requires the built command, and bash, raxml-ng and iqtree3 or iqtree2 on the PATH.
 */
import { spawnSync } from "node:child_process";
import { join, parse } from "node:path";
import { sum } from "../src/numeric/vectors.ts";
import { WORKING_DIRECTORY } from "./measure.ts";
import { formatNumber, printHeader, printRow } from "./table.ts";

interface Search {
  label: string;
  /** The command line, to which the alignment's path is appended. */
  command: string[];
  /** Captures the final lnL in the standard output. */
  lnLPattern: RegExp;
}

const files = process.argv.slice(2);
if (files.length === 0) throw new Error("Usage: npm run bench:trees -- ALIGNMENT...");

const PREFIX = join(WORKING_DIRECTORY, "search");
const IQTREE = spawnSync("iqtree3", ["--version"]).error ? "iqtree2" : "iqtree3";

function defineOurSearch(label: string, options: string): Search {
  const command = `bin/aminofit.js tree -m LG+G4 --threads 1 ${options} --format json`.split(" ");
  return { label, command: [process.execPath, ...command], lnLPattern: /"lnL": ?([-\d.]+)/ };
}

function defineRaxmlSearch(label: string, mode: string): Search {
  const command = `raxml-ng ${mode} --model LG+G4 --data-type AA --threads 1 --seed 1 --redo`.split(" ");
  return {
    label,
    command: [...command, "--prefix", PREFIX, "--msa"],
    lnLPattern: /Final LogLikelihood: (\S+)/,
  };
}

const IQTREE_OPTIONS = "-st AA -m LG+G4 -B 1000 -alrt 1000 -T 1 -seed 1 -keep-ident -redo".split(" ");
const SEARCHES: readonly Search[] = [
  defineOurSearch("`tree`", "--search standard"),
  defineRaxmlSearch("RAxML-NG", "--search"),
  {
    label: "IQ-TREE",
    command: [IQTREE, ...IQTREE_OPTIONS, "--prefix", PREFIX, "-s"],
    lnLPattern: /BEST SCORE FOUND : (\S+)/,
  },
  defineOurSearch("Quick", "--search quick --support none"),
  defineRaxmlSearch("RAxML-NG `--fast`", "--fast"),
];

/** Runs `search` on the alignment `file`, and returns its lnL and the CPU time of its process. */
function runSearch({ command, lnLPattern }: Search, file: string): { lnL: number; seconds: number } {
  const script = 'TIMEFORMAT="%U %S"; LC_ALL=C; time "$@"';
  const { status, stdout, stderr } = spawnSync("bash", ["-c", script, "bash", ...command, file], {
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status !== 0) throw new Error(`${command.join(" ")} exited with status ${status}:\n${stdout}${stderr}`);
  return {
    lnL: Number(lnLPattern.exec(stdout)?.[1]),
    seconds: sum(stderr.trim().split(/\s/).slice(-2).map(Number)),
  };
}

printHeader("Alignment", "Best lnL", ...SEARCHES.flatMap(({ label }) => [`${label}, ΔlnL`, "s"]));
const rows = files.map((file) => {
  const results = SEARCHES.map((search) => runSearch(search, file));
  const bestLnL = Math.max(...results.map(({ lnL }) => lnL));
  const cells = results.flatMap(({ lnL, seconds }) => [(lnL - bestLnL).toFixed(2), formatNumber(seconds)]);
  printRow(parse(file).name, bestLnL.toFixed(2), ...cells);
  return results;
});
printRow(
  "Total",
  "",
  ...SEARCHES.flatMap((_, i) => ["", formatNumber(sum(rows.map((row) => row[i].seconds)))]),
);
