import type { Arguments } from "../input/arguments.ts";
import { InputFiles } from "../input/input-files.ts";
import type { OUTPUT_OPTIONS } from "../input/shared-options.ts";
import { InputError } from "../input-error.ts";
import { getAddressSpaceLimit } from "../runtime/node/resource-limits.ts";
import { VERSION } from "../runtime/result-assembly.ts";
import { COMMANDS } from "./commands.ts";
import { writeStderr, writeStdout } from "./output/terminal.ts";
import { findCommand, formatCommandHelp, formatOverview, parseArguments } from "./parse-arguments.ts";
import { isSystemError } from "./system.ts";

const HELP_FLAGS = ["--help", "-h"];

/** Resolves to the version or the help text, if `argv` requests either. */
async function getHelpText(argv: string[]): Promise<string | undefined> {
  if (argv[0] === "--version" || argv[0] === "-v") return VERSION;
  const topic = argv.filter(
    (argument, i) => !HELP_FLAGS.includes(argument) && !(i === 0 && argument === "help"),
  );
  if (topic.length === 0) return formatOverview(COMMANDS);
  if (topic.length === argv.length) return undefined;
  const subcommands = COMMANDS.filter(({ name }) => name.startsWith(`${topic.join(" ")} `));
  return subcommands.length > 0
    ? formatOverview(subcommands)
    : formatCommandHelp(findCommand(COMMANDS, topic)[0]);
}

async function runCommand(argv: string[]): Promise<number | void> {
  const helpText = await getHelpText(argv);
  if (helpText !== undefined) return writeStdout([`${helpText}\n`]);
  const [command, rest] = findCommand(COMMANDS, argv);
  const args: Arguments<typeof OUTPUT_OPTIONS> = parseArguments(command, rest, COMMANDS);
  return command.run(args, new InputFiles(args.out !== undefined || args.format === "json"));
}

/** Runs the command line `argv`, and sets the exit status: 0 for success, 2 for bad input or usage, 1 otherwise. */
export async function main(argv: string[]): Promise<void> {
  try {
    process.exitCode = (await runCommand(argv)) ?? 0;
  } catch (error) {
    if (error instanceof InputError || isSystemError(error)) writeStderr(`error: ${error.message}`);
    else if (error instanceof WebAssembly.RuntimeError && getAddressSpaceLimit() < Infinity)
      writeStderr(
        "error: This job needs more memory than ulimit -v leaves it. Raise that limit; 15 GB is enough for any job.",
      );
    else console.error(error);
    process.exitCode = error instanceof InputError ? 2 : 1;
  }
}
