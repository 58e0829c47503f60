import yargs, { type Argv } from "yargs";
import { type Arguments, type Flag, listFlags, type Usage, validateArguments } from "../input/arguments.ts";
import { describeOption } from "../input/option.ts";
import { findClosestMatch, InputError, parseChoice, toFlagName } from "../input-error.ts";

/** Returns a yargs parser of `argv` that keeps every value as a string, for the option's own parser to convert. */
function createParser(argv: string[]): Argv {
  return yargs(argv)
    .detectLocale(false)
    .scriptName("aminofit")
    .help(false)
    .version(false)
    .wrap(Math.min(process.stdout.columns || 110, 110))
    .parserConfiguration({
      "boolean-negation": false,
      "camel-case-expansion": false,
      "dot-notation": false,
      "parse-numbers": false,
      "parse-positional-numbers": false,
      "short-option-groups": false,
      "strip-aliased": true,
    });
}

/** Returns a parser for the flags of `command`. It avoids yargs's `.command()`, which formats the help on every run. */
function createCommandParser(command: Usage, argv: string[]): Argv {
  const entries = listFlags(command).map((option) => {
    const arity = option.isGreedy ? { array: true, requiresArg: true } : { nargs: 1 };
    const type = option.isSwitch ? { type: "boolean" } : { type: "string", ...arity };
    return [toFlagName(option.flag), { describe: describeOption(option), alias: option.alias, ...type }];
  });
  return createParser(argv).options(Object.fromEntries(entries));
}

/** Resolves to the help text that lists `commands`. */
export function formatOverview(commands: readonly Usage[]): Promise<string> {
  const help = createParser([]).usage(
    "Infer trees and fit models of protein evolution by maximum likelihood.",
  );
  for (const { name, summary } of commands) help.command(name, summary);
  return help
    .epilogue("Start with: aminofit example\nOptions of one command: aminofit select --help")
    .getHelp();
}

/** Resolves to the help text of `command`: its usage, flags and examples. */
export function formatCommandHelp(command: Usage): Promise<string> {
  const { name, usage, summary, examples } = command;
  const help = createCommandParser(command, []).usage(`aminofit ${name} ${usage}\n\n${summary}`);
  // @ts-expect-error: @types/yargs lacks this method.
  help.usageConfiguration({ "hide-types": true });
  return help.epilogue(["Examples:", ...examples].join("\n  aminofit ")).getHelp();
}

/** Returns the command that the first one or two arguments name, and the remaining arguments. */
export function findCommand<Command extends Usage>(
  commands: readonly Command[],
  [commandName, ...rest]: string[],
): [Command, string[]] {
  const groups = Map.groupBy(commands, ({ name }) => name.split(" ")[0]);
  const groupName = parseChoice(commandName, [...groups.keys()], "a command");
  const members = groups.get(groupName) ?? [];
  if (members[0].name === groupName) return [members[0], rest];
  const names = members.map(({ name }) => name);
  const name = parseChoice(`${groupName} ${rest[0] ?? ""}`.trim(), names, "a command");
  return [members[names.indexOf(name)], rest.slice(1)];
}

const findFlag = (command: Usage, name: string): Flag | undefined =>
  listFlags(command).find(({ flag, alias }) => toFlagName(flag) === name || alias === name);

/** Throws if `argument` has the form of a flag, and `command` has no such flag. */
function validateFlag(argument: string, command: Usage, commands: readonly Usage[]): void {
  // Neither a lone dash nor a negative number is a flag.
  const [, text, name, value] = /^((?:--|-(?![\d.]))([^=]+))(=.*)?/.exec(argument) ?? [];
  if (!text) return;
  const flag = findFlag(command, name);
  // yargs would parse --translate=yes as false.
  if (flag?.isSwitch && value)
    throw new InputError("option", `${text} takes no value.`, `Write just ${text}.`);
  if (flag) return;
  const [usage] = Object.entries(command.foreignFlags ?? {}).find(([, flags]) => flags.includes(name)) ?? [];
  if (usage) throw new InputError("option", `There is no option ${text}.`, `Give ${usage}.`);
  const owners = commands.filter((other) => findFlag(other, name)).map((other) => other.name);
  if (owners.length > 0)
    throw new InputError(
      "option",
      `${command.name} would ignore ${text}.`,
      `Leave it out; it is for ${owners.join(", ")}.`,
    );
  const longNames = listFlags(command).map(({ flag }) => toFlagName(flag));
  const longName = name.length > 1 && findClosestMatch(name, longNames);
  const aliasWithValue =
    argument[1] !== "-" && findFlag(command, name[0]) && `-${name[0]} ${argument.slice(2)}`;
  const suggestion = longName && (name.length > 3 || !aliasWithValue) ? `--${longName}` : aliasWithValue;
  const hint = suggestion ? `Did you mean ${suggestion}?` : `See aminofit ${command.name} --help.`;
  throw new InputError("option", `There is no option ${text}.`, hint);
}

/** Parses `argv` for `command`. The error for an unknown flag lists the `commands` that accept that flag. */
export function parseArguments(command: Usage, argv: string[], commands: readonly Usage[]): Arguments {
  const { name, usage, maxOperandCount = Infinity } = command;
  for (const argument of argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv)
    validateFlag(argument, command, commands);
  const parsed = createCommandParser(command, argv)
    .fail((message) => {
      throw new InputError("option", `${message}.`, `See aminofit ${name} --help.`);
    })
    .parseSync();
  const entries = listFlags(command).map(({ flag }) => [
    flag,
    [parsed[toFlagName(flag)] ?? []].flat().map(String),
  ]);
  const operands = parsed._.map(String);
  if (operands.length > maxOperandCount)
    throw new InputError(
      "option",
      `${name} did not expect "${operands[maxOperandCount]}".`,
      `Usage: aminofit ${name} ${usage}`,
    );
  return validateArguments(command, { operands, options: Object.fromEntries(entries) });
}
