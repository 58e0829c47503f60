/** Checks the import rules of `src/`, which also apply to type-only imports. */
import { globSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path/posix";
import { expect, test } from "vitest";

/** A layer imports only from itself and from the layers before it. */
const LAYERS = [
  "input-error.ts",
  "numeric",
  "data",
  "models",
  "io",
  "records",
  "engine",
  "inference",
  "runtime",
  "input",
  "report",
  "commands",
  "analyses",
  "library",
  "index.ts",
  "node",
  "cli",
  "web",
];

const FILES = globSync("**/*.{ts,tsx}", { cwd: "src" }).map((file) => file.replaceAll("\\", sep));
const IMPORTS = new Map<string, string[]>(
  FILES.map((file) => {
    const matches = readFileSync(`src/${file}`, "utf8").matchAll(/(?:from |import\()"(\.[^"]+\.tsx?)"/g);
    return [file, Array.from(matches, ([, path]) => join(dirname(file), path))];
  }),
);

const getLayerIndex = (file: string) => LAYERS.indexOf(file.split(sep)[0]);

/** Lists the imports for which `isViolation` holds. */
const findViolations = (isViolation: (file: string, imported: string) => boolean) =>
  [...IMPORTS].flatMap(([file, imports]) =>
    imports
      .filter((imported) => isViolation(file, imported))
      .map((imported) => `${file} imports ${imported}`),
  );

test("every file is in a layer, and imports from no later layer", () => {
  expect(IMPORTS.get("analyses/registry.ts")).toContain("analyses/fit/index.ts");
  expect(FILES.filter((file) => getLayerIndex(file) < 0)).toEqual([]);
  expect(findViolations((file, imported) => getLayerIndex(imported) > getLayerIndex(file))).toEqual([]);
});

test("code that runs in a browser imports nothing from runtime/node/, node/ or cli/", () => {
  const needsNode = (file: string) => /^(runtime\/node|node|cli)\//.test(file);
  expect(findViolations((file, imported) => needsNode(imported) && !needsNode(file))).toEqual([]);
});

test("no analysis imports the files at the top of analyses/, which list or migrate all analyses", () => {
  const isViolation = (file: string, imported: string) =>
    /^analyses\/\w+\//.test(file) && dirname(imported) === "analyses";
  expect(findViolations(isViolation)).toEqual([]);
});

test("the imports have no cycle", () => {
  const checkedFiles = new Set<string>();
  const cycles: string[] = [];
  function visitFile(file: string, path: string[]) {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(" → "));
    else if (!checkedFiles.has(file))
      for (const imported of IMPORTS.get(file) ?? []) visitFile(imported, [...path, file]);
    checkedFiles.add(file);
  }
  for (const file of FILES) visitFile(file, []);
  expect(cycles).toEqual([]);
});
