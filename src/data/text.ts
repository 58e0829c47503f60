/** Formatting of counts, lists and user-supplied text for messages. */
import { InputError, type SourceLocation } from "../input-error.ts";

const MAX_LISTED_COUNT = 10;
const MAX_QUOTED_LENGTH = 100;

/** Formats `count` with thousands separators, as in "20,000". */
export const formatInteger = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ",");

export const formatMegabytes = (bytes: number): string => `${formatInteger(Math.ceil(bytes / 1e6))} MB`;

/** Formats `count` with the `singular` or `plural` noun, as in "1 tree" or "2 trees". */
export function formatCount(count: number, singular: string, plural = `${singular}s`): string {
  return `${formatInteger(count)} ${count === 1 ? singular : plural}`;
}

/** Returns `text` in double quotes, truncated if it is long, with control characters escaped. */
export function quoteText(text: string): string {
  const truncated = text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text;
  return `"${truncated.replace(/\p{C}/gu, (control) => `<U+${control.codePointAt(0)?.toString(16).padStart(4, "0")}>`)}"`;
}

/** Formats the first few `items` with `formatItem`, separated by commas, followed by the number omitted. */
export function formatQuotedList(
  items: readonly string[],
  formatItem: (item: string) => string = quoteText,
): string {
  const listedItems = items.slice(0, MAX_LISTED_COUNT).map(formatItem).join(", ");
  return items.length > MAX_LISTED_COUNT
    ? `${listedItems} and ${items.length - MAX_LISTED_COUNT} more`
    : listedItems;
}

/** Formats `items` as "a, b and c", or as "a, b and 7 more" if they exceed `limit` by two or more. */
export function formatList(items: readonly string[], limit = Infinity): string {
  const shown = items.length > limit + 1 ? [...items.slice(0, limit), `${items.length - limit} more`] : items;
  return shown.length < 2 ? shown.join("") : `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}`;
}

/** Formats `names` for a sentence, listing at most four. */
export const formatShortList = (names: readonly string[]): string => formatList(names, 3);

/** The character that a decoder substitutes for bytes that are not valid UTF-8. */
export const REPLACEMENT_CHARACTER = "\ufffd";

export const UTF8_HINT =
  'Save it as UTF-8 ("CSV UTF-8" in Excel), or convert it: iconv -f UTF-16 -t UTF-8, or iconv -f WINDOWS-1252 -t UTF-8.';

/** Throws if `name` was decoded from invalid UTF-8. Only names are checked: such bytes are harmless in a comment. */
export function assertValidUtf8(name: string, getLocation: () => SourceLocation | undefined): void {
  if (!name.includes(REPLACEMENT_CHARACTER)) return;
  const problem = `The name ${quoteText(name)} is not UTF-8 text: it may be Windows-1252 or Latin-1.`;
  throw new InputError("format", problem, UTF8_HINT, getLocation());
}
