/** The `FileSystem` of the page: the uploaded files, mounted in one virtual working directory. */
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { Gunzip } from "fflate";
import { basename, dirname, resolve } from "pathe";
import type { FileSystem } from "../../input/file-system.ts";
import { InputError } from "../../input-error.ts";
import type { FileMap, Message } from "../protocol.ts";

/** The compressed bytes per `gunzip` chunk. Small chunks stop decompression soon after the output exceeds `maxBytes`. */
const GZIP_CHUNK_BYTES = 1 << 14;

/** The uploaded files, keyed by absolute path. */
const mountedFiles = new Map<string, File>();
const directoryEntries = new Map<string, Set<string>>();
let warnings: Message[] = [];

/** Replaces the mounted files with `contents`. Returns the array that collects warnings about them. */
export function mountFiles(contents: FileMap): Message[] {
  mountedFiles.clear();
  directoryEntries.clear();
  for (const [path, file] of contents) {
    mountedFiles.set(resolve(path), file);
    for (let child = resolve(path); child !== "/"; child = dirname(child)) {
      const parent = dirname(child);
      directoryEntries.set(parent, (directoryEntries.get(parent) ?? new Set<string>()).add(basename(child)));
    }
  }
  warnings = [];
  return warnings;
}

function getFile(path: string): File {
  const file = mountedFiles.get(resolve(path));
  if (file) return file;
  throw new InputError("file", "The page has no such file.", "Add it to the data.", { file: path });
}

async function readBytes(path: string): Promise<Uint8Array> {
  const file = getFile(path);
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch {
    throw new InputError("file", "The file was changed or moved after it was added.", "Add it again.", {
      file: path,
    });
  }
}

export const files: FileSystem = {
  getStats(path) {
    const [file, isDirectory] = [mountedFiles.get(resolve(path)), directoryEntries.has(resolve(path))];
    if (!file && !isDirectory) return undefined;
    return {
      size: file?.size ?? 0,
      isFile: () => !isDirectory,
      isDirectory: () => isDirectory,
      isFIFO: () => false,
    };
  },
  assertExists: getFile,
  listDirectory: (directory) => [...(directoryEntries.get(resolve(directory)) ?? [])],
  readBytes,
  async *readChunks(path) {
    yield await readBytes(path);
  },
  async gunzip(bytes, maxBytes) {
    const chunks: BlobPart[] = [];
    let size = 0;
    const stream = new Gunzip((chunk) => {
      size += chunk.length;
      if (size > maxBytes) throw new RangeError(`The decompressed size exceeds ${maxBytes} bytes.`);
      chunks.push(chunk as BlobPart);
    });
    for (let offset = 0; offset < bytes.length; offset += GZIP_CHUNK_BYTES)
      stream.push(
        bytes.subarray(offset, offset + GZIP_CHUNK_BYTES),
        offset + GZIP_CHUNK_BYTES >= bytes.length,
      );
    return new Uint8Array(await new Blob(chunks).arrayBuffer());
  },
  createHash() {
    const hash = sha256.create();
    return { update: (bytes) => hash.update(bytes), digest: () => bytesToHex(hash.digest()) };
  },
  warn: (text, file) => warnings.push({ kind: "warning", text, files: file ? [file] : [] }),
};

/** Converts an `InputError` to a message about its file and `fallbackPaths`, in that order. Rethrows other errors. */
export function toErrorMessage(error: unknown, ...fallbackPaths: string[]): Message {
  if (!(error instanceof InputError)) throw error;
  return { kind: "error", text: error.message, files: [error.file ?? [], fallbackPaths].flat() };
}
