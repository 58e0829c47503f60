/** The `models` block of the NEXUS files that IQ-TREE loads with `-mdef`. */
import type { SourceLocation } from "../../input-error.ts";
import { parseDecimal, type Scanner } from "../scanner.ts";
import { readCommands, takeToken, takeTokens } from "./nexus-commands.ts";

/** A command `model NAME = …;` or `frequency NAME = …;`. */
export interface ModelCommand {
  readonly command: "model" | "frequency";
  readonly name: string;
  /** The text after "=", without white space or comments. */
  readonly expression: string;
  /** The numbers after "=", as written, if the definition is a list of numbers. */
  readonly values?: readonly string[];
  readonly location: SourceLocation;
}

/** Returns whether `text` is NEXUS with a block of models. */
export const isModelFile = (text: string): boolean =>
  /^\s*#NEXUS/i.test(text) && /\bbegin\s+models\b/i.test(text);

/** Reads every `model` and `frequency` command from `scanner`, which is at the start of a NEXUS file. */
export function readModelCommands(scanner: Scanner): ModelCommand[] {
  const commands: ModelCommand[] = [];
  const takeCommand = (command: ModelCommand["command"]): void => {
    const location = scanner.locate();
    const name = takeToken(scanner);
    if (!name || takeToken(scanner) !== "=")
      throw scanner.createError(`A ${command} command has no name and "=".`, `Write "${command} NAME = …;".`);
    const tokens = takeTokens(scanner);
    const values = tokens.flatMap((token) => token.split(/[,/]/)).filter(Boolean);
    const isNumeric = parseDecimal(values[0] ?? "") !== undefined;
    commands.push({ command, name, expression: tokens.join(""), ...(isNumeric && { values }), location });
  };
  readCommands(scanner, { model: () => takeCommand("model"), frequency: () => takeCommand("frequency") });
  return commands;
}
