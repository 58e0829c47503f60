/**
 * The file access that reading inputs needs. `#files` resolves to `cli/disk.ts`, or in a browser to
 * `web/worker/file-system.ts`: see `imports` in package.json. A path that cannot be read throws an
 * `InputError`.
 */
export interface FileSystem {
  /** Returns the metadata of `path`, or undefined if it is inaccessible. Reading it then throws with the cause. */
  getStats: (path: string) => FileStats | undefined;
  assertExists: (path: string) => void;
  /** Returns the names of the entries in `directory`, without recursion. */
  listDirectory: (directory: string) => string[];
  /** Reads a regular file. */
  readBytes: (path: string) => Uint8Array | Promise<Uint8Array>;
  /** Streams a file, a pipe, or standard input for `-`. */
  readChunks: (path: string) => AsyncIterable<Uint8Array>;
  /** Throws a `RangeError` if the output would be longer than `maxBytes`. */
  gunzip: (bytes: Uint8Array, maxBytes: number) => Promise<Uint8Array>;
  /** Creates an incremental SHA-256 hash, whose digest is hexadecimal. */
  createHash: () => { update(bytes: Uint8Array): void; digest(): string };
  /** Shows the user a warning about the input. */
  warn: (message: string, file?: string) => void;
}

interface FileStats {
  size: number;
  isFile(): boolean;
  isDirectory(): boolean;
  isFIFO(): boolean;
}
