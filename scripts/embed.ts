/** Generates modules from the compiled kernel, the fixtures and the record types, so that the library reads no files. */
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import asc from "assemblyscript/asc";
import { readPamlMatrix } from "../src/io/model/matrix-files.ts";
import { readProfileTable } from "../src/io/model/profile-files.ts";
import { generateRecordSchemas } from "./record-schemas.ts";

function writeModule(path: string, ...lines: string[]): void {
  writeFileSync(path, ["// Written by scripts/embed.ts.", ...lines, ""].join("\n"));
}

/** Compiles `entry` with the comma-separated WebAssembly `features` and the type `real`. Returns the binary in base64. */
async function compileKernel(entry: string, real: "f32" | "f64", features: string): Promise<string> {
  let binary: Uint8Array | string = "";
  const flags = `--enable ${features} --use Real=${real} --runtime stub --optimizeLevel 3 --noAssert --use abort= --outFile kernel.wasm`;
  const { error, stderr } = await asc.main([`src/engine/assembly/${entry}`, ...flags.split(" ")], {
    writeFile: (_, contents) => {
      binary = contents;
    },
  });
  // oxlint-disable-next-line typescript/no-base-to-string -- asc's streams have their own toString
  if (error) throw new Error(stderr.toString());
  return Buffer.from(binary).toString("base64");
}

/** Returns the kernel with fused multiply-add, and without it for engines that lack relaxed SIMD. */
async function compileVariants(
  entry: string,
  real: "f32" | "f64",
): Promise<{ fused: string; plain: string }> {
  return {
    fused: await compileKernel(entry, real, "simd,relaxed-simd"),
    plain: await compileKernel(entry, real, "simd"),
  };
}

const kernels = {
  double: await compileVariants("index.ts", "f64"),
  single: await compileVariants("search-exports.ts", "f32"),
};
writeModule(
  "src/engine/binary.generated.ts",
  'export const KERNELS: Readonly<Record<"double" | "single", { fused: string; plain: string }>> =',
  `  ${JSON.stringify(kernels)};`,
);

/** Parses each file in `directory` that has `extension`, and returns the values by file name without the extension. */
function parseFiles<Value>(
  directory: string,
  extension: string,
  parse: (text: string) => Value,
): Record<string, Value> {
  const files = readdirSync(directory).filter((file) => file.endsWith(extension));
  return Object.fromEntries(
    files.map((file) => [basename(file, extension), parse(readFileSync(`${directory}/${file}`, "utf8"))]),
  );
}

writeModule(
  "src/data/matrices.generated.ts",
  'import type { EmpiricalMatrix } from "./empirical-matrix.ts";',
  "export const EMPIRICAL_MATRICES: Readonly<Record<string, EmpiricalMatrix>> =",
  `  JSON.parse('${JSON.stringify(parseFiles("fixtures/matrices", ".dat", readPamlMatrix))}');`,
);

// Most runs use no mixture model, so each profile set and matrix stays JSON text until it is needed.
writeModule(
  "src/data/mixtures.generated.ts",
  `export const PROFILE_SETS: Readonly<Record<string, string>> = ${JSON.stringify(parseFiles("fixtures/mixtures", ".tsv", (text) => JSON.stringify(readProfileTable(text.split("\n").map((line) => line.split("\t"))))))};`,
  `export const MIXTURE_MATRICES: Readonly<Record<string, string>> = ${JSON.stringify(parseFiles("fixtures/mixtures", ".dat", (text) => JSON.stringify(readPamlMatrix(text))))};`,
);

const dropDescription = (key: string, value: unknown): unknown =>
  key === "description" && typeof value === "string" ? undefined : value;

writeModule(
  "src/records/schemas.generated.ts",
  'import type { z } from "zod";',
  "export const RECORD_SCHEMAS: Readonly<Record<string, z.core.JSONSchema.JSONSchema>> =",
  `  JSON.parse(${JSON.stringify(JSON.stringify(generateRecordSchemas(), dropDescription))});`,
);
