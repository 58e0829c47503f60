import { openSync, readSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Stored } from "../../runtime/batch.ts";
import { describeSystemError, isSystemError } from "../system.ts";

const MAX_MEMORY_BYTES = 4e6;

/** Stores JSON texts: the first MAX_MEMORY_BYTES in memory, and the rest in an unlinked temporary file. */
export class Spool {
  readonly #directory: string;
  #totalBytes = 0;
  #fileBytes = 0;
  #descriptor?: number;

  constructor(directory: string = tmpdir()) {
    this.#directory = directory;
  }

  /** Stores `json`, and returns a function that loads and parses it. */
  add<Value>(json: string): Stored<Value> {
    this.#totalBytes += json.length;
    return this.#totalBytes > MAX_MEMORY_BYTES ? this.#addToFile(json) : () => JSON.parse(json);
  }

  #addToFile<Value>(json: string): Stored<Value> {
    const [offset, length] = [this.#fileBytes, Buffer.byteLength(json)];
    const descriptor = this.#append(json);
    this.#fileBytes += length;
    return () => {
      const bytes = Buffer.allocUnsafe(length);
      readSync(descriptor, bytes, 0, length, offset);
      return JSON.parse(bytes.toString());
    };
  }

  #append(json: string): number {
    try {
      if (this.#descriptor === undefined) {
        const path = join(this.#directory, `aminofit-${crypto.randomUUID()}`);
        this.#descriptor = openSync(path, "wx+", 0o600);
        unlinkSync(path);
      }
      writeFileSync(this.#descriptor, json);
      return this.#descriptor;
    } catch (error) {
      if (isSystemError(error))
        error.message = `${this.#directory}: Cannot write a temporary file: ${describeSystemError(error)}. Free some disk space, or choose another directory with TMPDIR or --out.`;
      throw error;
    }
  }
}
