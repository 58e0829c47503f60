/** The CLI's implementation of `FileSystem`, on `node:fs`. */
import { createReadStream, readdirSync, readFileSync, statSync } from "node:fs";
import type { FileSystem } from "../input/file-system.ts";
import { InputError } from "../input-error.ts";
import { writeStderr } from "./output/terminal.ts";
import { createSha256, describeSystemError, isSystemError } from "./system.ts";

/** Converts a system error in reading `file` to an `InputError`. Any other `error` is returned unchanged. */
function toReadError(error: unknown, file: string): unknown {
  if (!isSystemError(error)) return error;
  return new InputError(
    "file",
    `Cannot be read: ${describeSystemError(error)}.`,
    "Check the path and its permissions.",
    { file },
  );
}

const withInputErrors =
  <Value>(read: (path: string) => Value) =>
  (path: string): Value => {
    try {
      return read(path);
    } catch (error) {
      throw toReadError(error, path);
    }
  };

export const files: FileSystem = {
  getStats(path) {
    try {
      return path === "-" ? undefined : statSync(path);
    } catch {
      return undefined;
    }
  },
  assertExists: withInputErrors((path) => path === "-" || statSync(path)),
  listDirectory: withInputErrors((directory) => readdirSync(directory)),
  readBytes: withInputErrors((path) => readFileSync(path)),
  async *readChunks(path) {
    try {
      yield* path === "-" ? process.stdin : createReadStream(path);
    } catch (error) {
      throw toReadError(error, path === "-" ? "stdin" : path);
    }
  },
  gunzip: async (bytes, maxOutputLength) =>
    (await import("node:zlib")).gunzipSync(bytes, { maxOutputLength, chunkSize: 1 << 18 }),
  createHash() {
    const hash = createSha256();
    return { update: (bytes) => hash.update(bytes), digest: () => hash.digest("hex") };
  },
  warn: (message, file) => writeStderr(`notice: ${file === undefined ? "" : `${file}: `}${message}`),
};
