import { closest, distance } from "fastest-levenshtein";

/** The position of an error in the user's input. */
export interface SourceLocation {
  file?: string;
  /** Counted from 1. */
  line?: number;
}

/** The values of an `InputError`'s `code`. */
export type ErrorCode =
  /** Text that does not follow its format. */
  | "format"
  /** Sequences, columns or groups that the analysis cannot use. */
  | "data"
  /** Sequences and tips that cannot be paired. */
  | "names"
  /** A tree that is missing or unusable, or too many trees. */
  | "tree"
  /** A model that does not exist, or is incompatible with the data. */
  | "model"
  /** An option that is unknown, out of range or without effect. */
  | "option"
  /** Input that is valid but too large. */
  | "limit"
  /** A file or directory that cannot be read or used. */
  | "file"
  /** A saved result that is corrupt, or cannot be merged with another. */
  | "result";

/** An `InputError` as plain data, which can be sent between threads. */
export interface PlainInputError extends SourceLocation {
  code: ErrorCode;
  problem: string;
  remedy: string;
}

/** An error in the user's files or options. Its message joins the location, the `problem` and the `remedy`. */
export class InputError extends Error implements PlainInputError {
  readonly code: ErrorCode;
  readonly problem: string;
  readonly remedy: string;
  override readonly name = "InputError";
  readonly file?: string;
  readonly line?: number;

  constructor(code: ErrorCode, problem: string, remedy: string, { file, line }: SourceLocation = {}) {
    const location = [file, line && `line ${line}`].filter(Boolean).join(", ");
    super(`${location && `${location}: `}${problem} ${remedy}`);
    this.code = code;
    this.problem = problem;
    this.remedy = remedy;
    this.file = file;
    this.line = line;
  }

  static fromPlain({ code, problem, remedy, ...location }: PlainInputError): InputError {
    return new InputError(code, problem, remedy, location);
  }

  toPlain(): PlainInputError {
    const { code, problem, remedy, file, line } = this;
    return { code, problem, remedy, file, line };
  }
}

/** Returns the entry of `candidates` with the smallest edit distance from `text`, ignoring case, if the distance is small. */
export function findClosestMatch(text: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0) return undefined;
  const lowerCaseCandidates = candidates.map((candidate) => candidate.toLowerCase());
  const closestCandidate = closest(text.toLowerCase(), lowerCaseCandidates);
  const isClose = distance(text.toLowerCase(), closestCandidate) <= Math.max(2, text.length / 4);
  return isClose ? candidates[lowerCaseCandidates.indexOf(closestCandidate)] : undefined;
}

/** Returns the entry of `choices` that equals `text`, ignoring case. Otherwise throws: "`text` is not `description`". */
export function parseChoice<Choice extends string>(
  text: string,
  choices: readonly Choice[],
  description: string,
): Choice {
  const match = choices.find((choice) => choice.toLowerCase() === String(text).toLowerCase());
  if (match !== undefined) return match;
  const closestChoice = findClosestMatch(String(text), choices);
  const hint = `${closestChoice ? `Did you mean ${closestChoice}? ` : ""}Choose from ${choices.join(", ")}.`;
  throw new InputError("option", `"${text}" is not ${description}.`, hint);
}

/** A constant that the bundler defines as true in the command-line and web builds, but not in the library. */
declare const IS_COMMAND: true | undefined;

/** The command-line flags that cannot be derived from their option keys. */
const FLAGS: Readonly<Record<string, string>> = {
  codonFrequencies: "--codon-freq",
  model: "-m",
  properties: "--property",
  topologies: "-t",
};

/** Returns `text.command` in the command-line and web builds, and `text.library` in the library. */
export function selectByFrontEnd(text: { command: string; library: string }): string {
  return typeof IS_COMMAND === "undefined" ? text.library : text.command;
}

/** Converts `key` from camel case to a flag's name: `dropExtra` becomes `drop-extra`. */
export function toFlagName(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

/**
 * Returns the option with the library's `key` as the user writes it: `--drop-extra` in the command,
 * `dropExtra` in the library.
 */
export function formatOptionName(key: string): string {
  return selectByFrontEnd({ command: FLAGS[key] ?? `--${toFlagName(key)}`, library: `\`${key}\`` });
}
