/** One sequence under construction, and the parsing of the lines that it is built from. */
import { quoteText } from "../../data/text.ts";
import type { Scanner, Span } from "../scanner.ts";

const ILLEGAL = 0;
const SPACE = 1;

/** Returns the upper-case code of a sequence character, or `SPACE` or `ILLEGAL`. */
function classifyCharacter(code: number): number {
  const character = String.fromCharCode(code);
  if (/[A-Za-z?*~.!-]/.test(character)) return character.toUpperCase().charCodeAt(0);
  return /\s/.test(character) ? SPACE : ILLEGAL;
}

const ASCII_CLASSES = new Uint8Array(128).map((_, code) => classifyCharacter(code));

/** A named sequence in a growable byte buffer, because concatenating millions of strings is slow. */
export class SequenceRow {
  private readonly scanner: Scanner;
  private bytes = new Uint8Array(0);
  name: string;
  /** The offset of the name in the file. */
  readonly offset: number;
  length = 0;

  constructor(scanner: Scanner, name: string, offset: number, spans: readonly Span[] = []) {
    this.scanner = scanner;
    this.name = name;
    this.offset = offset;
    for (const span of spans) this.append(span);
  }

  get sequence(): string {
    return new TextDecoder().decode(this.bytes.subarray(0, this.length));
  }

  /** Appends a span in upper case and without white space. Throws at an illegal character. */
  append({ text, offset }: Span): void {
    if (this.length + text.length > this.bytes.length) {
      const larger = new Uint8Array(2 * this.length + text.length);
      larger.set(this.bytes.subarray(0, this.length));
      this.bytes = larger;
    }
    const { bytes } = this;
    const asciiClasses = ASCII_CLASSES;
    let { length } = this;
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      const byte = code < 128 ? asciiClasses[code] : classifyCharacter(code);
      if (byte > SPACE) bytes[length++] = byte;
      else if (byte === ILLEGAL) {
        const [character] = text.slice(i, i + 2);
        const problem = `Illegal character ${quoteText(character)} at position ${length + 1} of sequence ${quoteText(this.name)}.`;
        const hint = 'Sequences contain letters, "-" for a gap and "X" or "?" for an unknown.';
        throw this.scanner.createError(problem, hint, offset + i);
      }
    }
    this.length = length;
  }
}

/** Returns whether `rows` differ in length. */
export const isRagged = (rows: readonly { length: number }[]): boolean =>
  rows.some(({ length }) => length !== rows[0].length);

export interface NamedSpan {
  readonly name: string;
  readonly rest: Span;
}

/** Splits a line into the name before its first `separator`, and the rest. Leading white space is skipped. */
export function splitName({ text, offset }: Span, separator = /\s/): NamedSpan {
  const start = text.search(/\S/);
  const width = text.slice(start).search(separator);
  const end = width < 0 ? text.length : start + width;
  return { name: text.slice(start, end).trimEnd(), rest: { text: text.slice(end), offset: offset + end } };
}

/** Returns `span` without the running position that some programs print after a line of sequence. */
export function stripPosition(span: Span): Span {
  const text = span.text.trimEnd();
  const last = text.charAt(text.length - 1);
  return last >= "0" && last <= "9" ? { text: text.replace(/\s\d+$/, ""), offset: span.offset } : span;
}

/** Returns the number of characters in `text` that are not white space. */
export function countNonSpace(text: string): number {
  let count = 0;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code > 32 && (code < 128 || /\S/.test(text[i]))) count++;
  }
  return count;
}

/** The standard symbol for each NEXUS or MEGA setting that can redefine it. */
const STANDARD_SYMBOLS = { gap: "-", missing: "?", matchchar: "." };

/** Maps the gap, missing and match symbols that `settings` declare, in both letter cases, to the standard ones. */
export function getDeclaredSymbols(settings: ReadonlyMap<string, string>): Map<string, string> {
  const symbols = new Map<string, string>();
  for (const [key, standard] of Object.entries(STANDARD_SYMBOLS)) {
    const declared = settings.get(key) ?? standard;
    if (declared !== standard && /^[!-~]$/.test(declared))
      symbols.set(declared.toUpperCase(), standard).set(declared.toLowerCase(), standard);
  }
  return symbols;
}

/** Returns a function that replaces each key of `symbols`, a printable ASCII character, by its value. */
export function createSymbolReplacer(symbols: ReadonlyMap<string, string>): (text: string) => string {
  if (symbols.size === 0) return (text) => text;
  const escaped = Array.from(symbols.keys(), (symbol) => `\\x${symbol.charCodeAt(0).toString(16)}`);
  const pattern = new RegExp(escaped.join("|"), "g");
  return (text) => text.replace(pattern, (symbol) => symbols.get(symbol) ?? symbol);
}
