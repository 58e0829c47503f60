/** Builds the browser page as one HTML file. */
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import {
  buildBundle,
  joinWithSeparators,
  listKernelPackages,
  PACKAGE_ALIASES,
  readLicenceNotices,
} from "./bundle.ts";

const NODE_BUILTINS = "./src/web/worker/node-builtins.ts";
const CREDIT_FILES = [
  "LICENSE",
  "fixtures/matrices/README.md",
  "fixtures/examples/README.md",
  "fixtures/examples/GPL-2.0.txt",
  "fixtures/examples/buried/LICENSE.txt",
];
const ICON = `data:image/svg+xml,${encodeURIComponent('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="3" fill="#0f3550"/><path d="M4 13V6M8 13V3M12 13V9" stroke="#fff" stroke-width="2.5"/></svg>')}`;

const readText = (path: string): string => readFileSync(path, "utf8");

function readExampleTexts(): Record<string, string> {
  const paths = readdirSync("fixtures/examples", { recursive: true, encoding: "utf8" }).filter((path) =>
    /\.(fasta|nwk|tsv)$/.test(path),
  );
  return Object.fromEntries(
    paths.sort().map((path) => [path.replaceAll("\\", "/"), readText(`fixtures/examples/${path}`)]),
  );
}

export async function buildPageHtml(): Promise<string> {
  const packages = listKernelPackages();
  const commonOptions = { platform: "browser", target: "es2024", minify: true, write: false } as const;
  const worker = await buildBundle(
    {
      ...commonOptions,
      entryPoints: ["src/web/worker/main.ts"],
      define: { IS_COMMAND: "true", EXAMPLE_TEXTS: JSON.stringify(readExampleTexts()) },
      alias: {
        ...PACKAGE_ALIASES,
        "node:path": "pathe",
        stream: "readable-stream",
        util: NODE_BUILTINS,
        fs: NODE_BUILTINS,
        process: NODE_BUILTINS,
      },
      inject: [NODE_BUILTINS],
      // A file: page cannot start a module worker, and a classic script has no top-level await, so wrap it in
      // an async function.
      banner: { js: "(async () => {" },
      footer: { js: "})().catch(reportError);" },
    },
    packages,
  );
  const main = await buildBundle(
    {
      ...commonOptions,
      entryPoints: ["src/web/main.tsx"],
      define: { WORKER_SOURCE: JSON.stringify(worker) },
    },
    packages,
  );
  // `<!--` in a script changes how the HTML parser finds the end tag. It occurs only in string literals.
  const script = main.replaceAll("<!--", "\\x3c!--");
  const policy = [
    "default-src 'none'",
    `script-src 'sha256-${createHash("sha256").update(script).digest("base64")}' 'wasm-unsafe-eval'`,
    "worker-src blob:",
    "style-src 'unsafe-inline'",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  const credits = joinWithSeparators([...CREDIT_FILES.map(readText), ...readLicenceNotices(packages)]);
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="${ICON}">
<title>aminofit</title>
<style>${readText("src/web/style.css")}</style>
</head>
<body>
<div id="app"></div>
<noscript>aminofit needs JavaScript.</noscript>
<footer class="help"><details><summary>Credits and licences</summary><pre>${credits.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</pre></details></footer>
<script type="module">${script}</script>
</body>
</html>
`;
}
