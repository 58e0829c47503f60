/** Option declarations. Each defines a command-line flag, its help, a library key, their validation and a web field. */
import { quoteText } from "../data/text.ts";
import { findClosestMatch, InputError, parseChoice } from "../input-error.ts";
import { parseDecimal } from "../io/scanner.ts";

/** The fields of an option declaration that are plain data. */
export interface OptionInfo {
  description: string;
  /** The default value, as shown in help. */
  default?: string;
  /** The flag in camel case, if it differs from the option's key. `dropExtra` is `--drop-extra`. */
  flag?: string;
  /** The one-letter flag. */
  alias?: string;
  choices?: readonly string[];
  /** Whether the flag takes no value. */
  isSwitch?: boolean;
  /** Whether the flag may be given several times. */
  isRepeated?: boolean;
  /** Whether the flag takes comma-separated values. */
  isList?: boolean;
  /** Whether the flag takes every argument up to the next flag. */
  isGreedy?: boolean;
}

/** A command-line option. `parse` receives one string for each occurrence of `flag`. */
export interface CommandOption<Argument> extends OptionInfo {
  parse: (texts: readonly string[], flag: string) => Argument;
}

/** An option of the library. `validate` returns `value` in its canonical spelling, or throws. */
export interface LibraryOption<Value> extends OptionInfo {
  validate: (value: unknown, key: string) => Value;
}

/** An option of the command and the library. `Argument` may be a path where `Value` is that file's content. */
export type Option<Argument, Value = Argument> = CommandOption<Argument> & LibraryOption<Value>;

/** Option declarations by key. One with no `parse` is library-only, and one with no `validate` is command-only. */
export type OptionTable = Readonly<Record<string, OptionInfo & Partial<Option<unknown>>>>;

/** The command's parsed values of the options in `Table`. */
export type OptionValues<Table> = {
  [Key in keyof Table as Table[Key] extends CommandOption<unknown>
    ? Key
    : never]?: Table[Key] extends CommandOption<infer Argument> ? Argument : never;
};

/** The library's options object for `Table`. */
export type LibraryOptions<Table> = {
  -readonly [Key in keyof Table as Table[Key] extends LibraryOption<unknown>
    ? Key
    : never]?: Table[Key] extends LibraryOption<infer Value> ? Value : never;
};

type OptionDetails = Omit<OptionInfo, "description">;

/** Returns a `validate` function that accepts values for which `typeof` is `type`. */
export function requireType<Value>(type: "string" | "number" | "boolean"): LibraryOption<Value>["validate"] {
  return (value, key) => {
    if (typeof value === type) return value as Value;
    throw new InputError("option", `The option ${key} has type ${typeof value}.`, `Give a ${type}.`);
  };
}

/** Declares a library-only option. By default its value is validated by the code that uses it. */
export function defineLibraryOption<Value>(
  description: string,
  validate = (value: unknown, _key: string): Value => value as Value,
): LibraryOption<Value> {
  return { description, validate };
}

/** Declares a non-repeatable flag, whose value is parsed by `parseText`. */
export function defineFlag<Argument>(
  description: string,
  parseText: (text: string, flag: string) => Argument,
  details?: OptionDetails,
): CommandOption<Argument> {
  function parseTexts(texts: readonly string[], flag: string): Argument {
    if (texts.length > 1)
      throw new InputError("option", `${flag} was given ${texts.length} times.`, "Give it once.");
    if (texts[0].trim() === "")
      throw new InputError("option", `${flag} has no value.`, `It takes: ${description}`);
    return parseText(texts[0], flag);
  }
  return { description, ...details, parse: parseTexts };
}

export function defineSwitch(description: string): Option<boolean> {
  return {
    description,
    isSwitch: true,
    parse: (texts) => texts.at(-1) === "true",
    validate: requireType("boolean"),
  };
}

export function defineString(description: string, details?: OptionDetails): Option<string> {
  return { ...defineFlag(description, (text) => text, details), validate: requireType("string") };
}

/** Declares an option that takes one of `choices`, in any letter case. */
export function defineChoice<const Choice extends string>(
  description: string,
  choices: readonly Choice[],
  details?: OptionDetails,
): Option<Choice> {
  const parseValue = (value: unknown, name: string): Choice =>
    parseChoice(String(value), choices, `a value of ${name}`);
  return { ...defineFlag(description, parseValue, { ...details, choices }), validate: parseValue };
}

/** Declares an integer option. The command requires it to be from `min` to `max`. */
export function defineInteger(
  description: string,
  [min, max]: readonly [number, number],
  details?: OptionDetails,
): Option<number> {
  function parseInteger(text: string, flag: string): number {
    const value = Number(text);
    if (Number.isInteger(value) && value >= min && value <= max) return value;
    throw new InputError(
      "option",
      `${flag} cannot be "${text}".`,
      `Give a whole number from ${min} to ${max}.`,
    );
  }
  return { ...defineFlag(description, parseInteger, details), validate: requireType("number") };
}

export function defineDecimal(description: string, details?: OptionDetails): Option<number> {
  function parseNumber(text: string, flag: string): number {
    const value = parseDecimal(text.trim());
    if (value !== undefined) return value;
    throw new InputError(
      "option",
      `${flag} cannot be ${quoteText(text)}.`,
      "Give a number, with a decimal point.",
    );
  }
  return { ...defineFlag(description, parseNumber, details), validate: requireType("number") };
}

/** Returns an option whose value is an array of `item`'s values, with one flag for each. */
export function toRepeated<Argument>(
  item: CommandOption<Argument> & Partial<LibraryOption<Argument>>,
): Option<readonly Argument[]> {
  return {
    ...item,
    isRepeated: true,
    parse: (texts, flag) => texts.map((text) => item.parse([text], flag)),
    validate(value, key) {
      if (Array.isArray(value)) return value.map((element) => item.validate?.(element, key) ?? element);
      throw new InputError("option", `The option ${key} takes a list.`, `Write [${JSON.stringify(value)}].`);
    },
  };
}

/** Returns an option whose value is an array of `item`'s values, separated by commas in one flag. */
export function toList<Argument>(item: Option<Argument>): Option<readonly Argument[]> {
  const repeated = toRepeated(item);
  const { parse } = defineFlag(item.description, (text, flag) =>
    repeated.parse(
      text.split(",").map((part) => part.trim()),
      flag,
    ),
  );
  return { ...repeated, isRepeated: false, isList: true, parse };
}

/** Returns the help text of an option: its description, default and choices. */
export function describeOption({ description, default: defaultText, choices }: OptionInfo): string {
  const choiceList = choices ? ` [${choices.join(", ")}]` : "";
  return description + (defaultText ? `; default ${defaultText}` : "") + choiceList;
}

/** Throws if `object` has a key outside `knownKeys` and `ignoredKeys`. `owner` and `noun` appear in the message. */
export function validateKeys(
  object: unknown,
  knownKeys: readonly string[],
  { owner = "This function", noun = "option", ignoredKeys = [] as readonly string[] } = {},
): void {
  if (typeof object !== "object" || object === null || Array.isArray(object))
    throw new InputError("option", `The ${noun}s are not an object.`, `Write { ${noun}: value }.`);
  for (const [key, value] of Object.entries(object)) {
    if (value === undefined || knownKeys.includes(key) || ignoredKeys.includes(key)) continue;
    const closestKey = findClosestMatch(key, knownKeys);
    const hint = closestKey ? `Did you mean ${closestKey}?` : `The ${noun}s are ${knownKeys.join(", ")}.`;
    throw new InputError("option", `${owner} has no ${noun} "${key}".`, hint);
  }
}

/** Returns the keys of `table` that the library accepts. */
export const listLibraryKeys = (table: OptionTable): string[] =>
  Object.keys(table).filter((key) => table[key].validate);

/** Validates `options` against `table`, and returns them in canonical spelling. `ignoredKeys` are passed through. */
export function validateOptions<Options>(
  options: Options,
  table: OptionTable,
  ignoredKeys?: readonly string[],
): Options {
  const knownKeys = listLibraryKeys(table);
  validateKeys(options, knownKeys, { ignoredKeys });
  const entries = Object.entries(options as object).map(([key, value]) => [
    key,
    value !== undefined && knownKeys.includes(key) ? table[key].validate?.(value, key) : value,
  ]);
  return Object.fromEntries(entries);
}

/** Throws for a required option that is absent: `args.model ?? throwMissingOption("-m MODEL")`. */
export function throwMissingOption(usage: string): never {
  throw new InputError("option", "A required option is missing.", `Add ${usage}.`);
}

/** Throws for a `flag` that has no effect without `requirement`. */
export function throwIgnoredOption(flag: string, requirement: string): never {
  const problem = `${flag} has no effect without ${requirement}.`;
  throw new InputError("option", problem, `Add that, or leave ${flag} out.`);
}
