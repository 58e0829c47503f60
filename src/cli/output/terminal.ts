import { fstatSync, writeFileSync } from "node:fs";
import { escapeControlCharacters } from "../../report/formatting.ts";
import { describeSystemError, isSystemError } from "../system.ts";

/** Text as a stream of chunks, because the complete text may not fit in memory. */
export type Chunks = Iterable<string> | AsyncIterable<string>;

const STDOUT_DESCRIPTOR = 1;
const onStreamError = (): void => {};

async function writeToStdoutStream(chunks: Chunks): Promise<void> {
  // Errors are handled in the callback of each write.
  process.stdout.once("error", onStreamError);
  for await (const chunk of chunks) {
    const error = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) =>
      process.stdout.write(chunk, resolve),
    );
    // A reader that closes the pipe early, as `head` does, is not an error.
    if (error?.code === "EPIPE") return;
    if (error) throw error;
  }
}

/** Writes `chunks` to standard output, and throws if the output is incomplete. */
export async function writeStdout(chunks: Chunks): Promise<void> {
  try {
    // When it is redirected to a file, `process.stdout` does not report a partial write.
    if (!fstatSync(STDOUT_DESCRIPTOR).isFile()) await writeToStdoutStream(chunks);
    else for await (const chunk of chunks) writeFileSync(STDOUT_DESCRIPTOR, chunk);
  } catch (error) {
    if (isSystemError(error) && error.syscall === "write")
      error.message = `Standard output cannot be written: ${describeSystemError(error)}. The output is incomplete.`;
    throw error;
  }
}

/** Writes `message` and a newline to standard error, with control characters escaped. A closed pipe is ignored. */
export function writeStderr(message: string): void {
  if (process.stderr.listenerCount("error", onStreamError) === 0) process.stderr.on("error", onStreamError);
  process.stderr.write(`${message.split("\n").map(escapeControlCharacters).join("\n")}\n`);
}
