// Builds the package. npm runs it after `npm ci`, before packing, and on a git install. It needs only Node.
import "../bin/check-node.js";
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

function runNpm(...args) {
  // Redirect stdout to stderr: callers of `npm pack` read the tarball name from stdout.
  execFileSync(process.execPath, [process.env.npm_execpath, ...args], { stdio: ["ignore", 2, 2] });
}

// `npm install -g git+…` passes its -g on to the install inside its temporary clone (npm/cli issue 8440). That
// leaves the clone without build tools, and links the global package to a directory that is about to be deleted.
const isGlobalClone = process.env.npm_config_global === "true" && process.cwd().includes("_cacache");

if (!existsSync("node_modules/esbuild")) runNpm("ci", "--global=false", "--include=dev", "--ignore-scripts");
runNpm("run", "build", "--global=false");

if (isGlobalClone) {
  const modulesDirectory = process.platform === "win32" ? "node_modules" : "lib/node_modules";
  const link = join(process.env.npm_config_global_prefix, modulesDirectory, "aminofit");
  if (existsSync(link) && lstatSync(link).isSymbolicLink() && realpathSync(link) === realpathSync(".")) {
    unlinkSync(link);
    mkdirSync(link);
  }
}
