/** The tokens and commands of NEXUS. */
import type { Scanner } from "../scanner.ts";

export const NEXUS_HEADER = /#NEXUS/iy;
export const MATRIX_BLOCKS = ["data", "characters"];
const TOKEN = /[=,]|[^\s;=,[]+/y;

/** Consumes the rest of a command in `block`, through its semicolon. */
export type CommandReader = (block: string) => void;

/** Returns the key by which NEXUS compares `name`: letter case is ignored, and "_" equals a space. */
export const normaliseNexusName = (name: string): string => name.toLowerCase().replaceAll(" ", "_");

/**
 * Dispatches each command under `scanner` to the entry of `readers` with its lower-case name, and skips the others.
 * `readers.begin` is called after its command has been consumed, with the new block.
 */
export function readCommands(scanner: Scanner, readers: Readonly<Record<string, CommandReader>>): void {
  scanner.take(NEXUS_HEADER);
  let block = "";
  while (scanner.seekToken()) {
    const command = takeToken(scanner)?.toLowerCase();
    if (command === undefined) continue;
    if (command === "begin") block = (takeTokens(scanner)[0] ?? "").toLowerCase();
    if (Object.hasOwn(readers, command)) readers[command](block);
    else if (command !== "begin") skipCommand(scanner);
  }
}

/** Consumes the next word, "=" or "," of a command. At the command's end, consumes ";" and returns undefined. */
export function takeToken(scanner: Scanner): string | undefined {
  if (!scanner.seekToken()) return undefined;
  if (scanner.nextCharacter !== ";") return scanner.takeQuoted() ?? scanner.take(TOKEN);
  scanner.offset++;
  return undefined;
}

/** Consumes the rest of a command, and returns its tokens. */
export function takeTokens(scanner: Scanner): string[] {
  const tokens: string[] = [];
  for (let token = takeToken(scanner); token !== undefined; token = takeToken(scanner)) tokens.push(token);
  return tokens;
}

/** Consumes the rest of a command without storing its tokens. */
export function skipCommand(scanner: Scanner): void {
  while (takeToken(scanner) !== undefined);
}

/** Consumes a command's `key=value` pairs. Keys are in lower case, and a key alone has the value "yes". */
export function takeSettings(scanner: Scanner): Map<string, string> {
  const tokens = takeTokens(scanner);
  const settings = new Map<string, string>();
  for (let i = 0; i < tokens.length; i++) {
    const key = tokens[i].toLowerCase();
    if (tokens[i + 1] === "=") i += 2;
    const value = tokens[i - 1] === "=" ? (tokens[i] ?? "") : "yes";
    // EQUATE may be repeated.
    settings.set(key, key === "equate" ? `${settings.get(key) ?? ""} ${value}` : value);
  }
  return settings;
}

/**
 * Returns a function from a NEXUS reference to a taxon to its spelling in `labels`. A reference is a key of
 * `translation`, a label in any letter case or, without a `translation` and unless labels are numbers, an index from 1.
 */
export function createTaxonResolver(
  labels: readonly string[],
  translation?: ReadonlyMap<string, string>,
): (reference: string) => string {
  const labelsByKey = Map.groupBy(labels, normaliseNexusName);
  const allowsIndexes = !translation && !labels.some((label) => /^\d+$/.test(label));
  return (reference) => {
    const name = translation?.get(reference) ?? reference;
    if (allowsIndexes && /^\d+$/.test(name)) return labels[Number(name) - 1] ?? name;
    const [label, otherLabel] = labelsByKey.get(normaliseNexusName(name)) ?? [];
    // Names that differ only by space and underscore are reconciled later, when sequences are matched to tips.
    const isRespelled = label && !otherLabel && label.replaceAll(" ", "_") !== name.replaceAll(" ", "_");
    return isRespelled ? label : name;
  };
}
