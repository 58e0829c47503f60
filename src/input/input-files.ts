/** Reads, decompresses, decodes and hashes input files. */
import { files } from "#files";
import { REPLACEMENT_CHARACTER, UTF8_HINT } from "../data/text.ts";
import { InputError } from "../input-error.ts";
import { MAX_TABLE_LENGTH, MAX_TEXT_LENGTH } from "../io/limits.ts";
import type { Provenance } from "../records/result.ts";

/** Parses the `text` of a file. `file` is its name in error messages. */
type TextReader<Content> = (text: string, file: string) => Content | Promise<Content>;

interface InputKind {
  maxBytes: number;
  /** The hint in the error for a file larger than `maxBytes`. */
  hint: string;
  /** Whether the format has comments, in which invalid UTF-8 is tolerated. */
  hasComments?: boolean;
}

const SEQUENCE_INPUT: InputKind = {
  maxBytes: MAX_TEXT_LENGTH,
  hint: "Split it into one file per gene.",
  hasComments: true,
};
export const TABLE_INPUT: InputKind = {
  maxBytes: MAX_TABLE_LENGTH,
  hint: "Check that this is the right file, and keep only the rows and columns that are needed.",
};

/** Returns the name of `path` in messages and results: "stdin" for `-`. */
export const getFileLabel = (path: string): string => (path === "-" ? "stdin" : path);

/**
 * Returns a function that decodes the bytes of `file`, whole or in chunks, and throws at invalid UTF-8.
 * With `hasComments` it substitutes U+FFFD instead, which the format's reader rejects outside comments.
 */
export function createTextDecoder(file: string, hasComments = false): TextDecoder["decode"] {
  const decoder = new TextDecoder("utf-8", { fatal: !hasComments });
  return (bytes, options) => {
    try {
      return decoder.decode(bytes, options);
    } catch {
      const problem = "This is not UTF-8 text: it may be UTF-16, Windows-1252, Latin-1 or binary.";
      throw new InputError("format", problem, UTF8_HINT, { file });
    }
  };
}

function createSizeError(size: string, file: string, { maxBytes, hint }: InputKind): InputError {
  return new InputError("limit", `The text is ${size}; the limit is ${maxBytes / 1e6} MB.`, hint, { file });
}

async function readBytes(path: string, file: string, kind: InputKind): Promise<Uint8Array> {
  const stats = files.getStats(path);
  if (stats?.isFile()) {
    if (stats.size > kind.maxBytes) throw createSizeError(`${Math.ceil(stats.size / 1e6)} MB`, file, kind);
    return files.readBytes(path);
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of files.readChunks(path)) {
    size += chunk.length;
    if (size > kind.maxBytes) throw createSizeError(`over ${kind.maxBytes / 1e6} MB`, file, kind);
    chunks.push(chunk);
  }
  return new Uint8Array(await new Blob(chunks as BlobPart[]).arrayBuffer());
}

function computeSha256(bytes: Uint8Array): string {
  const hash = files.createHash();
  hash.update(bytes);
  return hash.digest();
}

/** Returns `bytes` decompressed if they start with gzip's magic number, and otherwise unchanged. */
async function decompressBytes(bytes: Uint8Array, file: string, kind: InputKind): Promise<Uint8Array> {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  return files.gunzip(bytes, kind.maxBytes).catch((error) => {
    throw error instanceof RangeError
      ? createSizeError(`over ${kind.maxBytes / 1e6} MB after decompression`, file, kind)
      : new InputError("file", "The gzip data are corrupt or truncated.", "Copy the file again.", { file });
  });
}

/** Reads input files, gzipped or not, and records the hash of each for the provenance. */
export class InputFiles {
  readonly shouldHash: boolean;
  readonly #hashes = new Map<string, string>();

  /** If `shouldHash` is false, for a run that neither prints nor saves hashes, each hash is an empty string. */
  constructor(shouldHash: boolean) {
    this.shouldHash = shouldHash;
  }

  /** Returns what `reader` parses from the file at `path`, or from standard input for `-`. */
  async read<Content>(path: string, reader: TextReader<Content>, kind = SEQUENCE_INPUT): Promise<Content> {
    const file = getFileLabel(path);
    if (path === "-" && this.#hashes.has(file))
      throw new InputError("file", "Standard input (-) was given twice.", "Give the other input as a file.");
    const bytes = await readBytes(path, file, kind);
    this.#hashes.set(file, this.shouldHash ? computeSha256(bytes) : "");
    const text = createTextDecoder(file, kind.hasComments)(await decompressBytes(bytes, file, kind));
    const problem = "It contains NUL characters, as UTF-16 text and binary files do.";
    if (text.includes("\0")) throw new InputError("file", problem, UTF8_HINT, { file });
    const content = await reader(text, file);
    if (text.includes(REPLACEMENT_CHARACTER))
      files.warn("Skipped bytes that are not UTF-8, in comments or descriptions.", file);
    return content;
  }

  /** Records the hashes of `inputs` that another reader has read, for example on a worker thread. */
  addFileHashes(inputs: Provenance["inputs"]): void {
    for (const { file, sha256 } of inputs) this.#hashes.set(file, sha256);
  }

  get fileHashes(): Provenance["inputs"] {
    return Array.from(this.#hashes, ([file, sha256]) => ({ file, sha256 }));
  }
}
