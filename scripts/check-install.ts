/** Runs the install commands of README.md and docs/library.md on the last commit, under npm 11 and 12, and tests each install. */
import assert from "node:assert/strict";
import { exec } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { formatShellArgument } from "../src/report/formatting.ts";

const NPM_VERSIONS = [11, 12];
const UNSUPPORTED_NODE_VERSION = 22;
const TIMEOUT_MS = 1_200_000;

const temporaryDirectory = mkdtempSync(join(tmpdir(), "aminofit-install-"));

const readExample = (file: string): string => readFileSync(join("fixtures/examples/yeast", file), "utf8");

/** The environment without the npm prefix variables that `npm run` exports, which a user's shell would not have. */
const USER_ENVIRONMENT = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_config_.*prefix$/.test(name)),
);

/** A working directory, the directories that precede PATH, and npm's global prefix. */
interface Shell {
  directory: string;
  binDirectories?: string[];
  prefix?: string;
}

/** Resolves to the standard output of `command`, and rejects if its exit status is not 0. */
async function runCommand(
  command: string,
  { directory, binDirectories = [], prefix }: Shell,
): Promise<string> {
  const PATH = [...binDirectories, process.env.PATH].join(delimiter);
  const env = { ...USER_ENVIRONMENT, PATH, npm_config_prefix: prefix, npm_config_prefer_offline: "true" };
  return (await promisify(exec)(command, { cwd: directory, env, timeout: TIMEOUT_MS })).stdout;
}

function createProject(): string {
  const directory = mkdtempSync(join(temporaryDirectory, "project-"));
  writeFileSync(join(directory, "package.json"), "{}");
  return directory;
}

/** Installs the registry package `specifier` in a new project, and returns the directory of its executables. */
async function installTool(specifier: string): Promise<string> {
  const directory = createProject();
  await runCommand(`npm install ${specifier}`, { directory });
  return join(directory, "node_modules/.bin");
}

/** Returns the `npm install` commands in the inline code of a Markdown `page`. */
function readInstallCommands(page: string): string[] {
  const commands = readFileSync(page, "utf8").match(/(?<=`)npm install [^`]+/g);
  assert.ok(commands, `${page} has no npm install command.`);
  return commands;
}

/** Runs `executable` on five datasets with two threads and plots, which loads the workers and the lazily loaded packages. */
async function checkCommand(executable: string): Promise<void> {
  const shell = { directory: createProject() };
  await runCommand(`${formatShellArgument(executable)} example yeast --threads 2 --out results`, shell);
  assert.match(
    await runCommand(`${formatShellArgument(executable)} report results --format html`, shell),
    /<svg/,
  );
}

/** A library client with enough datasets to start a worker. It must compile with only aminofit's types, and exit without close(). */
const LIBRARY_CLIENT_SOURCE = `
import { analyse, type FitResult, readDataset, renderReport, select } from "aminofit";
import { threads } from "aminofit/node";

const alignment = ${JSON.stringify(readExample("Flc2p.fasta"))};
const tree = ${JSON.stringify(readExample("species.nwk"))};
const context = threads(2);
console.log(await renderReport(await select(readDataset({ alignment, tree }), {}, context), "text"));

const genes = Array.from({ length: 40 }, (_, i) => ({ name: "gene" + i, alignment, tree }));
let mainThreadFitCount = 0;
const { datasets }: FitResult = await analyse("fit", genes, {}, { ...context, onProgress: () => mainThreadFitCount++ });
const fitCount = datasets.filter((dataset) => "fits" in dataset).length;
console.log(fitCount, "fitted,", fitCount - mainThreadFitCount, "on a worker");
`;

async function checkLibrary(directory: string): Promise<void> {
  writeFileSync(join(directory, "use.mts"), LIBRARY_CLIENT_SOURCE);
  const tsc = formatShellArgument(resolve("node_modules/.bin/tsc"));
  const output = await runCommand(`${tsc} --strict --module nodenext use.mts && node use.mjs`, { directory });
  assert.match(output, /F81:VPAGT.*40 fitted, [1-9]\d* on a worker/s);
}

/** Asserts that `command` exits with status 1, and that its standard error matches `stderr`. */
function checkFailure(command: string, shell: Shell, stderr: RegExp): Promise<void> {
  return assert.rejects(runCommand(command, shell), { code: 1, stderr });
}

async function checkInstalls(npmVersion: number, oldNodeDirectory: string): Promise<void> {
  const binDirectories = [await installTool(`npm@${npmVersion}`)];
  const clone = join(temporaryDirectory, `clone-${npmVersion}`);
  await runCommand(`git clone --quiet . ${formatShellArgument(clone)}`, { directory: "." });
  const createShell = (directory: string): Required<Shell> => {
    const prefix = createProject();
    mkdirSync(join(prefix, "lib"));
    return { directory, binDirectories, prefix };
  };
  const getExecutable = ({ prefix }: Required<Shell>): string => join(prefix, "bin/aminofit");

  // npm 12 skips the `prepare` script of a global install by default; npm 11 needs --ignore-scripts.
  const unbuiltShell = createShell(clone);
  assert.match(await runCommand("npm --version", unbuiltShell), new RegExp(`^${npmVersion}\\.`));
  await runCommand(`npm install -g .${npmVersion < 12 ? " --ignore-scripts" : ""}`, unbuiltShell);
  await checkFailure(
    formatShellArgument(getExecutable(unbuiltShell)),
    unbuiltShell,
    /^error: .*not built.*npm ci.*\n$/,
  );

  const linkedShell = createShell(clone);
  const [cloneCommand] = /^npm ci && npm install [^#\n]+/m.exec(readFileSync("README.md", "utf8")) ?? [];
  assert.ok(cloneCommand, "README.md has no command that installs from a clone.");
  await runCommand(cloneCommand, linkedShell);
  await checkCommand(getExecutable(linkedShell));
  const oldNode = { directory: clone, binDirectories: [oldNodeDirectory] };
  for (const command of [formatShellArgument(getExecutable(linkedShell)), "node scripts/prepare.mjs"])
    await checkFailure(command, oldNode, /^error: aminofit needs Node \d+ .*\n$/);
  console.log(`npm ${npmVersion}: ${cloneCommand}`);

  const sources: Record<string, string> = {
    TARBALL: join(clone, (await runCommand("npm pack --silent", linkedShell)).trim()),
    GIT_URL: `git+${pathToFileURL(clone).href}`,
    CLONE: clone,
  };
  for (const command of ["README.md", "docs/library.md"].flatMap(readInstallCommands)) {
    const shell = createShell(createProject());
    await runCommand(
      command.replace(/[A-Z_]+$/, (placeholder) => formatShellArgument(sources[placeholder])),
      shell,
    );
    if (command.includes(" -g ")) await checkCommand(getExecutable(shell));
    else {
      await checkCommand(join(shell.directory, "node_modules/.bin/aminofit"));
      await checkLibrary(shell.directory);
    }
    console.log(`npm ${npmVersion}: ${command}`);
  }
}

process.on("exit", () => rmSync(temporaryDirectory, { recursive: true, force: true }));
const oldNodeDirectory = await installTool(
  `node-${process.platform}-${process.arch}@${UNSUPPORTED_NODE_VERSION}`,
);
await Promise.all(NPM_VERSIONS.map((npmVersion) => checkInstalls(npmVersion, oldNodeDirectory)));
