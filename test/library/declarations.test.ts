/** The type declarations of the built package. */
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";

const ENTRIES = ["dist/types/index.d.ts", "dist/types/node/index.d.ts"];

interface Module {
  /** The text of each declaration, by name. */
  declared: Map<string, string>;
  /** The file and original name of each name that is imported or re-exported. */
  imported: Map<string, [file: string, name: string]>;
  /** Files whose exports are all re-exported. */
  wildcardFiles: string[];
  exported: string[];
  imports: string[];
}

const resolveImport = (from: string, path: string) =>
  path.startsWith(".") ? join(dirname(from), path.replace(/\.ts$/, ".d.ts")) : path;

/** Parses the declaration file `file`. Assumes that each statement starts a line, as in tsc's output. */
function parseModule(file: string): Module {
  const text = readFileSync(file, "utf8").replace(/\/\*.*?\*\//gs, "");
  const imports = Array.from(text.matchAll(/(?:from |import\()"(.+?)"/g), ([, path]) =>
    resolveImport(file, path),
  );
  const module: Module = {
    declared: new Map(),
    imported: new Map(),
    wildcardFiles: [],
    exported: [],
    imports,
  };
  for (const statement of text.split(/^(?=[a-z])/m)) {
    const isExported = statement.startsWith("export");
    const [, list, path] = /^\w+ (?:type )?(\{.*\}|\*)(?: from "(.+)")?;/s.exec(statement) ?? [];
    const name = /^(?:export |declare )*(?:interface|type|class|function|const) (\w+)/.exec(statement)?.[1];
    if (list === "*") module.wildcardFiles.push(resolveImport(file, path));
    else if (list) {
      for (const [, original, local = original] of list.matchAll(/(?:type )?(\w+)(?: as (\w+))?/g)) {
        if (path) module.imported.set(local, [resolveImport(file, path), original]);
        if (isExported) module.exported.push(local);
      }
    } else if (name) {
      module.declared.set(name, (module.declared.get(name) ?? "") + statement);
      if (isExported) module.exported.push(name);
    }
  }
  return module;
}

/** Returns the declaration of `name` as used in `file`, as "file name", or undefined for a global or local name. */
function findDeclaration(file: string, name: string): string | undefined {
  const { declared, imported, wildcardFiles } = parseModule(file);
  if (declared.has(name)) return `${file} ${name}`;
  const link = imported.get(name);
  return link
    ? findDeclaration(...link)
    : wildcardFiles.map((other) => findDeclaration(other, name)).find(Boolean);
}

function listExports(file: string): string[] {
  const { exported, wildcardFiles } = parseModule(file);
  return [
    ...exported.flatMap((name) => findDeclaration(file, name) ?? []),
    ...wildcardFiles.flatMap(listExports),
  ];
}

/** Returns the types that `declaration` references, ignoring keys, parameters, strings and `typeof` operands. */
function listReferencedTypes(declaration: string): string[] {
  const [file, name] = declaration.split(" ");
  const text = parseModule(file).declared.get(name) ?? "";
  const inline = Array.from(text.matchAll(/import\("(.+?)"\)\.(\w+)/g), ([, path, type]) =>
    findDeclaration(resolveImport(file, path), type),
  );
  const words = text.replace(/".*?"|typeof \w+|\w+\??:/g, "").match(/\b[A-Z]\w*/g) ?? [];
  const parameters = Array.from(
    text.matchAll(/(?:<|, )(\w+)(?: extends| =)|\w+<(\w+)> [={]/g),
    ([, a, b]) => a ?? b,
  );
  const named = words.filter((word) => !parameters.includes(word)).map((word) => findDeclaration(file, word));
  return [...inline, ...named].filter((type) => type !== undefined);
}

test("every type that a public declaration mentions is exported", () => {
  const exported = new Set(ENTRIES.flatMap(listExports));
  expect(listReferencedTypes("dist/types/data/dataset.d.ts Dataset")).toContain(
    "dist/types/data/tree.d.ts NamedTree",
  );
  const reached = new Set(exported);
  for (const declaration of reached) for (const type of listReferencedTypes(declaration)) reached.add(type);
  expect([...reached].filter((type) => !exported.has(type)).sort()).toEqual([]);
});

test("the declarations need no other package", () => {
  const reached = new Set(ENTRIES);
  for (const file of reached)
    if (file.startsWith("dist/")) for (const other of parseModule(file).imports) reached.add(other);
  expect(reached.size).toBeGreaterThan(20);
  expect([...reached].filter((file) => !file.startsWith("dist/"))).toEqual([]);
});

test("the main entry bundles for a browser", async () => {
  const { errors, warnings } = await build({
    entryPoints: ["dist/library/index.js"],
    bundle: true,
    platform: "browser",
    format: "esm",
    write: false,
    logLevel: "silent",
  });
  expect([...errors, ...warnings]).toEqual([]);
});
