import type { Hash } from "node:crypto";

declare const BUILD_HASH: string | undefined;

/** Identifies the build, so that a change to the code invalidates checkpoints. The bundler defines it. */
export const BUILD: string = typeof BUILD_HASH === "string" ? BUILD_HASH : "unbundled";

/** Returns the URL of `path` in the installed package. The bundle and this source file are at the same directory depth. */
export function getPackageUrl(path: string): URL {
  return new URL(`../../${path}`, import.meta.url);
}

/** Returns a SHA-256 hasher. `node:crypto` is loaded lazily: loading takes 3 ms, and many runs compute no hash. */
export function createSha256(): Hash {
  return process.getBuiltinModule("node:crypto").createHash("sha256");
}

/** Returns the SHA-256 of `content`, in hexadecimal. */
export function computeSha256(content: string | Uint8Array): string {
  return createSha256().update(content).digest("hex");
}

/** Whether `error` comes from a system call, as on a full disk. Such an error is reported with no stack trace. */
export function isSystemError(error: unknown): error is NodeJS.ErrnoException {
  return error instanceof Error && "syscall" in error;
}

/** Returns the reason in a system error: "no such file or directory" from "ENOENT: no such file or directory, open 'x'". */
export function describeSystemError({ message }: Error): string {
  return message.replace(/^\w+: /, "").split(",")[0];
}
