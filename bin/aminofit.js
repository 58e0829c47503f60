#!/usr/bin/env node
// CommonJS, so that an old Node reaches the version check.
require("./check-node.js");

const packageDirectory = require("node:path").dirname(__dirname);
const entryPath = `${packageDirectory}/dist/cli/start.js`;

// npm 12 links a package that is installed by path without running its `prepare` script.
if (require("node:fs").existsSync(entryPath)) {
  require("node:module").enableCompileCache();
  void import("../dist/cli/start.js");
} else {
  console.error(
    `error: aminofit is not built. Run "npm ci" in its clone, then install it again (no dist/ in ${packageDirectory}).`,
  );
  process.exitCode = 1;
}
