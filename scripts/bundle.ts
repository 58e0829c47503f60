/** Bundles with esbuild, and records the bundled packages so that their licences can be distributed. */
import { readdirSync, readFileSync } from "node:fs";
import { type BuildOptions, build } from "esbuild";

/** Returns a new set of the package directories in the WebAssembly kernel: AssemblyScript's allocator, `expm1` and `log`. */
export const listKernelPackages = (): Set<string> => new Set(["node_modules/assemblyscript"]);

/**
 * Runs esbuild with `options`, and adds the directory of each bundled package to `packages`. Returns the text
 * of the first output file if `options.write` is false.
 */
export async function buildBundle(options: BuildOptions, packages: Set<string>): Promise<string> {
  const { metafile, outputFiles } = await build({
    format: "esm",
    ...options,
    bundle: true,
    legalComments: "none",
    metafile: true,
  });
  for (const input of Object.keys(metafile.inputs)) {
    const packageMatch = /^[^:]*node_modules\/(@[^/]+\/)?[^/]+/.exec(input);
    if (packageMatch) packages.add(packageMatch[0]);
  }
  return outputFiles?.[0].text ?? "";
}

function readLicenceNotice(packageDirectory: string): string {
  const { name, version, license } = JSON.parse(readFileSync(`${packageDirectory}/package.json`, "utf8"));
  const texts = readdirSync(packageDirectory)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map((file) => readFileSync(`${packageDirectory}/${file}`, "utf8").trim());
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

export const readLicenceNotices = (packages: Iterable<string>): string[] => [
  ...new Set([...packages].sort().map(readLicenceNotice)),
];

export const joinWithSeparators = (texts: readonly string[]): string =>
  `${texts.join(`\n\n${"=".repeat(80)}\n\n`)}\n`;

/** The esbuild entry point of Tinypool's worker script, which Tinypool resolves relative to its own module. */
export const TINYPOOL_ENTRY = { "entry/worker": "node_modules/tinypool/dist/entry/worker.js" };

export const NODE_TARGET = "node26";

export const STRING_WIDTH_ALIAS = { "string-width": "./scripts/lazy-string-width.js" };

/** esbuild aliases that reduce the size and load time of the command and the page. */
export const PACKAGE_ALIASES = {
  ...STRING_WIDTH_ALIAS,
  // The ES module sources, from which esbuild can remove unused classes.
  "ml-matrix": "./node_modules/ml-matrix/src/index.js",
  // The Node build tries to load a native canvas, which SVG output does not need.
  "vega-canvas": "./node_modules/vega-canvas/build/vega-canvas.browser.js",
};
