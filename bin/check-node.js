// Exits with status 1 if Node is older than package.json's `engines`. Old releases must be able to parse this file.
const MIN_NODE_MAJOR_VERSION = 26;

if (Number(process.versions.node.split(".")[0]) < MIN_NODE_MAJOR_VERSION) {
  console.error(
    `error: aminofit needs Node ${MIN_NODE_MAJOR_VERSION} or later, but this is Node ${process.versions.node}. Install a newer one from https://nodejs.org.`,
  );
  process.exit(1);
}
