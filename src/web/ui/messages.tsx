import type { JSX } from "preact";
import { formatCount } from "../../data/text.ts";
import { escapeControlCharacters } from "../../report/formatting.ts";
import type { Message } from "../protocol.ts";
import { toPathArgument, type UploadItem } from "../questions.ts";

const MAX_VISIBLE_MESSAGES = 5;

/** Returns the upload in `items` that displays a message: the first that matches the message's `files`. */
export function findMessageItem({ files }: Message, items: readonly UploadItem[]): UploadItem | undefined {
  return files.flatMap((file) =>
    items.filter((item) => file === item.path || file === toPathArgument(item) || item.contents.has(file)),
  )[0];
}

interface MessagesProps {
  messages: readonly Message[];
  /** If true, each warning is prefixed with its file, or its number of datasets. */
  isInDirectory?: boolean;
}

/** Renders `messages`, errors first, and merges messages with the same text. */
export function Messages({ messages, isInDirectory }: MessagesProps): JSX.Element {
  const groups = [...Map.groupBy(messages, ({ text }) => text).values()].sort(([a], [b]) =>
    a.kind.localeCompare(b.kind),
  );
  const lines = groups.map(([{ kind, text, files }, ...duplicates]) => {
    const subject = duplicates.length > 0 ? formatCount(duplicates.length + 1, "dataset") : files[0];
    return (
      <p key={text} class={`message ${kind}`} role={kind === "error" ? "alert" : undefined}>
        {escapeControlCharacters(isInDirectory && kind === "warning" ? `${subject}: ${text}` : text)}
      </p>
    );
  });
  return (
    <>
      {lines.slice(0, MAX_VISIBLE_MESSAGES)}
      {lines.length > MAX_VISIBLE_MESSAGES && (
        <details>
          <summary>{formatCount(lines.length - MAX_VISIBLE_MESSAGES, "more message")}</summary>
          {lines.slice(MAX_VISIBLE_MESSAGES)}
        </details>
      )}
    </>
  );
}
