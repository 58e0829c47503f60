/** A command's arguments, as text and as parsed values. */
import { toFlagName } from "../input-error.ts";
import type { CommandOption, OptionTable, OptionValues } from "./option.ts";
import { THREADS } from "./shared-options.ts";

/** The syntax and help of a command. */
export interface Usage<Options extends OptionTable = OptionTable, Flags extends OptionTable = OptionTable> {
  /** The command name: one word, or two for a subcommand such as `amp curves`. */
  name: string;
  /** The argument synopsis that follows the command name in the first line of help. */
  usage: string;
  summary: string;
  /** Example command lines, without the leading `aminofit`. */
  examples: string[];
  /** The maximum number of positional arguments. Unlimited by default. */
  maxOperandCount?: number;
  /** For a usage of this command, the flags that other programs have for it. An error for such a flag gives the usage. */
  foreignFlags?: Readonly<Record<string, readonly string[]>>;
  /** The analysis options, which both the command and the library accept. */
  options: Options;
  /** The command's other flags, such as those of input and output. `--threads` is implied. */
  flags: Flags;
}

/** Unparsed arguments. `options` maps each camel-case flag to one string per occurrence, "true" for a switch. */
export interface RawArguments {
  operands: readonly string[];
  options: Readonly<Record<string, readonly string[] | undefined>>;
}

/** Parsed arguments, with the value of each option under its key in `Table`. */
export type Arguments<Table = OptionTable> = OptionValues<Table> & {
  operands: string[];
  threads?: number;
  rawArguments: RawArguments;
};

export type Flag = CommandOption<unknown> & { key: string; flag: string };

function toFlags(table: OptionTable): Flag[] {
  return Object.entries(table).flatMap(([key, { parse, flag = key, ...option }]) =>
    parse ? { ...option, key, flag, parse } : [],
  );
}

/** Returns every flag of a command, in the order of its help. */
export function listFlags({ options, flags }: Usage): Flag[] {
  return [...toFlags(options), ...toFlags({ ...flags, threads: THREADS })];
}

/** Parses and validates `rawArguments` for `command`. */
export function validateArguments(command: Usage, rawArguments: RawArguments): Arguments {
  const entries = listFlags(command).flatMap(({ key, flag, parse }) => {
    const texts = rawArguments.options[flag];
    return texts?.length ? [[key, parse(texts, `--${toFlagName(flag)}`)]] : [];
  });
  return { ...Object.fromEntries(entries), operands: [...rawArguments.operands], rawArguments };
}

/** Returns the command-line arguments for the operands of `rawArguments` and for its options that are in `table`. */
export function formatArguments(table: OptionTable, { operands, options }: RawArguments): string[] {
  const flagArguments = toFlags(table).flatMap(({ flag, alias, isSwitch }) => {
    const name = alias ? `-${alias}` : `--${toFlagName(flag)}`;
    return (options[flag] ?? []).flatMap((text) => (isSwitch ? name : [name, text]));
  });
  return [...operands, ...flagArguments];
}

/** Returns the whole command line that runs `command` with `rawArguments`, as an array. */
export function formatCommandLine({ name, options, flags }: Usage, rawArguments: RawArguments): string[] {
  return ["aminofit", name, ...formatArguments({ ...options, ...flags, threads: THREADS }, rawArguments)];
}
