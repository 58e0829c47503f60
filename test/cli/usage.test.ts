import { expect, test } from "vitest";
import { expectInputError, getProteinPath, readText, runAminofit, runJson, TREE_PATH } from "./run.ts";

const INPUT_ARGS = [getProteinPath("Ung1p"), "-t", TREE_PATH];

test.concurrent.for([
  [["selct"], /Did you mean select\?/],
  [["fit"], /No alignment was given/],
  [["fit", ...INPUT_ARGS, "--treads", "2"], /Did you mean --threads\?/],
  [["fit", ...INPUT_ARGS, "--constructor", "2"], /no option --constructor/],
  [["fit", ...INPUT_ARGS, "--threads", "abc"], /--threads cannot be "abc"/],
  [["fit", ...INPUT_ARGS, "--threads", "0"], /whole number from 1/],
  [["fit", ...INPUT_ARGS, "--threads", "1.5"], /whole number/],
  [["fit", ...INPUT_ARGS, "--threads="], /threads/],
  [["fit", ...INPUT_ARGS, "--threads"], /threads/],
  [["fit", ...INPUT_ARGS, "--format", "json", "--format", "tsv"], /given 2 times/],
  [["fit", ...INPUT_ARGS, "--format", "jsno"], /Did you mean json\?/],
  [["fit", ...INPUT_ARGS, "--sets", "eq3"], /fit would ignore --sets.*select/],
  [["matrix", "-m", "LG+E", "--seed", "3"], /matrix would ignore --seed/],
  [["fit", getProteinPath("Ung1p"), TREE_PATH], /is a Newick tree.*after -t/],
  [["select", ...INPUT_ARGS, "-m", "LG"], /select would ignore -m/],
  [["fit", ...INPUT_ARGS, "--trace"], /--optimizer stepwise/],
  [["fit", ...INPUT_ARGS, "--all", "--format", "json"], /--all has no effect/],
  [["fit", ...INPUT_ARGS, "--property", "H=hydropathy"], /--property H has no effect/],
  [["fit", ...INPUT_ARGS, "-m", "VH", "--property", "H=hydropaty"], /Did you mean hydropathy\?/],
  [["fit", ...INPUT_ARGS, "-m", "VH", "--property", "hydropathy"], /H=hydropathy/],
  [["fit", ...INPUT_ARGS, "-m", "LG+VP"], /did you mean "?LG:VP/i],
  [["fit", ...INPUT_ARGS, "-m", "WAGG"], /WAG\b/],
  [["fit", ...INPUT_ARGS, "-m", "absent/custom.dat:V"], /absent\/custom.dat: Cannot be read/],
  [["fit", ...INPUT_ARGS, "-m", "M0", "-m", "LG"], /separate runs/],
  [["fit", ...INPUT_ARGS, "-m", "M0", "--translate"], /Leave out --translate/],
  [["fit", ...INPUT_ARGS, "--code", "7"], /7/],
  [["fit", ...INPUT_ARGS, "-t", TREE_PATH], /2 trees where one is needed/],
  [["fit", getProteinPath("Ung1p"), ...INPUT_ARGS], /given twice/],
  [["select", ...INPUT_ARGS, "--sets", "eq3,eq5"], /"eq5" is not a value of --sets/],
  [["select", ...INPUT_ARGS, "--sets", "eq3", "--base", "LG"], /--base has no effect/],
  [["select", ...INPUT_ARGS, "--sets", "eq3", "--matrices", "LG"], /--matrices has no effect/],
  [["select", ...INPUT_ARGS, "--sets", "empirical", "--weights", "VP"], /--weights has no effect/],
  [["select", ...INPUT_ARGS, "--weights", "VP", "--property", "H=charge"], /without H in --weights/],
  [["fit", ...INPUT_ARGS, "--property", "V=charge"], /exists already/],
  [["fit", ...INPUT_ARGS, "--translate=yes"], /--translate takes no value/],
  [["fit", ...INPUT_ARGS, "-mLG"], /Did you mean -m LG\?/],
  [["lnl", ...INPUT_ARGS], /No model was given. Give -m/],
  [["matrix", "-m", "LG+E", "extra"], /did not expect "extra"/],
  [["simulate", "-t", TREE_PATH, "-m", "LG+E"], /--sites/],
  [["simulate", "-t", TREE_PATH, "-m", "LG+E", "--sites", "100000000"], /limit is 500,000,000/],
  [["example", "flc2"], /Did you mean flc2p\?/],
] as const)("rejects the arguments %j", async ([args, message]) => {
  expect(await expectInputError(...args)).toMatch(message);
});

test("matrix accepts --threads, and fit records its --seed", async () => {
  expect((await runAminofit("matrix", "-m", "LG+E", "--threads", "1")).status).toBe(0);
  expect((await runJson("fit", ...INPUT_ARGS, "--seed", "3")).provenance.seed).toBe(3);
});

test("--version prints the package version", async () => {
  expect((await runAminofit("--version")).stdout.trim()).toBe(JSON.parse(readText("package.json")).version);
});

test("every command has help, and the manual has each command and option", async () => {
  const manual = readText("docs/commands.md");
  const { stdout } = await runAminofit("--help");
  const names = Array.from(stdout.matchAll(/^ {2}aminofit ([a-z-]+(?: [a-z-]+)?) {2}/gm), ([, name]) => name);
  expect(names).toEqual(expect.arrayContaining(["select", "fit", "report"]));
  for (const name of names) {
    const help = await runAminofit(...name.split(" "), "--help");
    expect(help.stdout).toContain("Examples:");
    expect(manual).toContain(`\`${name}`);
    // Subcommands are documented on a separate page.
    if (name.includes(" ")) continue;
    for (const [flag] of help.stdout.matchAll(/--[a-z-]+/g)) expect(manual).toContain(flag);
  }
});
