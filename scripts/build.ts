/** Builds `dist/`: the command, the library with its types, the page, and the licences of the bundled packages. */
import "./embed.ts";
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { buildCommand } from "./build-command.ts";
import { buildPageHtml } from "./build-page.ts";
import {
  buildBundle,
  joinWithSeparators,
  listKernelPackages,
  NODE_TARGET,
  readLicenceNotices,
  STRING_WIDTH_ALIAS,
  TINYPOOL_ENTRY,
} from "./bundle.ts";

const packages = listKernelPackages();

async function buildLibrary(): Promise<void> {
  await buildBundle(
    {
      target: NODE_TARGET,
      // Each dynamic import becomes a chunk that is loaded on first use.
      splitting: true,
      entryPoints: {
        index: "src/index.ts",
        node: "src/node/index.ts",
        worker: "src/node/worker.ts",
        ...TINYPOOL_ENTRY,
      },
      outdir: "dist/library",
      external: ["node:*"],
      alias: STRING_WIDTH_ALIAS,
    },
    packages,
  );
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "scripts/tsconfig.types.json"], {
    stdio: "inherit",
  });
}

rmSync("dist", { recursive: true, force: true });
await buildCommand(packages);
await buildLibrary();
writeFileSync("dist/aminofit.html", await buildPageHtml());
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", joinWithSeparators(readLicenceNotices(packages)));
