/** Generates JSON Schemas from the TypeScript result types, for validating records and for the manual's tables. */
import { globSync, readFileSync } from "node:fs";
import { createGenerator, type Schema } from "ts-json-schema-generator";

const RESULT_TYPE = /interface (\w+)\s+extends CommonResult</g;

/** Returns the JSON Schema of each type that a result contains, by type name, with its comments as descriptions. */
export function generateRecordSchemas(): Record<string, Schema> {
  const path = "src/analyses/*/result.ts";
  const generator = createGenerator({
    path,
    skipTypeCheck: true,
    additionalProperties: true,
    encodeRefs: false,
  });
  const resultTypes = globSync(path)
    .sort()
    .flatMap((file) => Array.from(readFileSync(file, "utf8").matchAll(RESULT_TYPE), ([, name]) => name));
  return Object.assign({}, ...resultTypes.map((name) => generator.createSchema(name).definitions));
}
