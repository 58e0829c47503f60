import { formatInteger } from "../data/text.ts";
import { type ErrorCode, InputError, type SourceLocation } from "../input-error.ts";
import { MAX_TEXT_LENGTH } from "./limits.ts";

/** A substring of a file's text, with its start offset. */
export interface Span {
  readonly text: string;
  readonly offset: number;
}

export const LINE_BREAK = /\r\n?|\n/;
export const EMPTY_INPUT_HINT = "Check the step that wrote it.";
export const TRUNCATED_HINT = "Check whether the file is truncated.";

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const SPACE = /\s*/y;
const BRACKET = /[[\]]/g;
const REST_OF_LINE = /[^\r\n]*/y;
const BLANK_LINE = /\n[ \t]*[\r\n]|\r[ \t]*\r/;
const LF = 10;
const CR = 13;

/** Parses all of `text` as a finite decimal number, or returns undefined. */
export function parseDecimal(text: string): number | undefined {
  const value = DECIMAL.test(text) ? Number(text) : Number.NaN;
  return Number.isFinite(value) ? value : undefined;
}

/** A cursor over one file's text. Parsers store offsets; line numbers are computed only on demand. */
export class Scanner {
  readonly text: string;
  readonly file?: string;
  offset = 0;
  private lineCursor = { offset: 0, line: 1 };

  constructor(text: string, file?: string) {
    this.text = text;
    this.file = file;
    if (text.length > MAX_TEXT_LENGTH) {
      const problem = `The text has ${formatInteger(text.length)} characters; the limit is ${MAX_TEXT_LENGTH / 1e6} MB.`;
      throw this.createFileError(problem, "Split it into smaller files.", "limit");
    }
    this.skipSpace();
    if (this.isAtEnd) throw this.createFileError("The file is empty.", EMPTY_INPUT_HINT);
  }

  get isAtEnd(): boolean {
    return this.offset >= this.text.length;
  }

  /** The character at the cursor, or "" at the end. */
  get nextCharacter(): string {
    return this.text.charAt(this.offset);
  }

  /** Returns whether the sticky `pattern` matches at the cursor. */
  matches(pattern: RegExp): boolean {
    pattern.lastIndex = this.offset;
    return pattern.test(this.text);
  }

  /** Consumes and returns the match of the sticky `pattern` at the cursor, or "" if there is none. */
  take(pattern: RegExp): string {
    if (!this.matches(pattern)) return "";
    const start = this.offset;
    this.offset = pattern.lastIndex;
    return this.text.slice(start, this.offset);
  }

  /** Skips white space, which includes a byte-order mark. */
  skipSpace(): void {
    if (this.matches(SPACE)) this.offset = SPACE.lastIndex;
  }

  /** Skips white space and comments. Returns the next token's first character, or "" at the end. */
  seekToken(): string {
    for (this.skipSpace(); this.nextCharacter === "["; this.skipSpace()) this.skipComment();
    return this.nextCharacter;
  }

  /** Skips the comment in square brackets at the cursor. Comments nest. */
  skipComment(): void {
    BRACKET.lastIndex = this.offset;
    let depth = 0;
    do {
      if (!BRACKET.test(this.text)) throw this.createError("A comment is never closed.", 'Add the "]".');
      depth += this.text[BRACKET.lastIndex - 1] === "[" ? 1 : -1;
    } while (depth > 0);
    this.offset = BRACKET.lastIndex;
  }

  /** Consumes the quoted string at the cursor, if any, and returns its content. A doubled quote is an escape. */
  takeQuoted(): string | undefined {
    const quote = this.nextCharacter;
    if (quote !== "'" && quote !== '"') return undefined;
    let end = this.text.indexOf(quote, this.offset + 1);
    while (end >= 0 && this.text[end + 1] === quote) end = this.text.indexOf(quote, end + 2);
    if (end < 0) throw this.createError("A quote is never closed.", `Add the missing ${quote}.`);
    const content = this.text.slice(this.offset + 1, end);
    this.offset = end + 1;
    return content.replaceAll(quote + quote, quote);
  }

  takeRestOfLine(): string {
    return this.take(REST_OF_LINE);
  }

  /** Consumes and returns the next non-blank line, with its indentation, or undefined at the end. */
  takeLine(): Span | undefined {
    this.skipSpace();
    if (this.isAtEnd) return undefined;
    this.offset -= this.getIndent(this.offset);
    return { offset: this.offset, text: this.takeRestOfLine() };
  }

  /** Returns the number of spaces and tabs immediately before `offset`. */
  getIndent(offset: number): number {
    let start = offset;
    while (this.text[start - 1] === " " || this.text[start - 1] === "\t") start--;
    return offset - start;
  }

  isAfterBlankLine(offset: number): boolean {
    let start = offset;
    while (start > 0 && this.text.charCodeAt(start - 1) <= 32) start--;
    return offset - start > 1 && BLANK_LINE.test(this.text.slice(start, offset));
  }

  /** Returns the file and line of offset `target`, resuming from the previous call. Lines end in LF, CRLF or CR. */
  locate(target = this.offset): SourceLocation {
    const end = Math.min(target, this.text.length - 1);
    let { offset, line } = end >= this.lineCursor.offset ? this.lineCursor : { offset: 0, line: 1 };
    for (; offset < end; offset++) {
      const code = this.text.charCodeAt(offset);
      if (code === LF || (code === CR && this.text.charCodeAt(offset + 1) !== LF)) line++;
    }
    this.lineCursor = { offset, line };
    return { file: this.file, line };
  }

  createError(problem: string, hint: string, offset = this.offset, code: ErrorCode = "format"): InputError {
    return new InputError(code, problem, hint, this.locate(offset));
  }

  /** Creates an error with no line number. */
  createFileError(problem: string, hint: string, code: ErrorCode = "format"): InputError {
    return new InputError(code, problem, hint, { file: this.file });
  }
}
