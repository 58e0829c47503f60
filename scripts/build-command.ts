/** Builds `dist/cli/`: the entry points of the command and its workers, and the chunks that they load. */
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buildBundle, NODE_TARGET, PACKAGE_ALIASES, TINYPOOL_ENTRY } from "./bundle.ts";

/** Returns a hash that changes with any source file or package version. */
function computeBuildHash(): string {
  const sources = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((file) =>
    file.endsWith(".ts"),
  );
  const hash = createHash("sha256").update(readFileSync("package-lock.json"));
  for (const file of sources.sort()) hash.update(readFileSync(join("src", file)));
  return hash.digest("hex");
}

/** Bundles the command, and adds the directories of the bundled packages to `packages`. */
export async function buildCommand(packages: Set<string>): Promise<void> {
  await buildBundle(
    {
      platform: "node",
      target: NODE_TARGET,
      splitting: true,
      // Identifiers are kept, for stack traces.
      minifyWhitespace: true,
      entryPoints: { start: "src/cli/start.ts", work: "src/cli/batch/worker.ts", ...TINYPOOL_ENTRY },
      outdir: "dist/cli",
      alias: PACKAGE_ALIASES,
      define: { BUILD_HASH: JSON.stringify(computeBuildHash()), IS_COMMAND: "true" },
      // fast-csv is CommonJS, and requires Node's built-in modules.
      banner: {
        js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);',
      },
    },
    packages,
  );
}
