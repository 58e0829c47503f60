/** The files that model names and options refer to: properties, matrices and profiles. */
import { files } from "#files";
import { BUILT_IN_PROPERTIES, type Property } from "../data/amino-acids.ts";
import type { EmpiricalMatrix, ProfileSet } from "../data/empirical-matrix.ts";
import { getGeneticCode } from "../data/genetic-code.ts";
import type { SiteFrequencies } from "../data/site-frequencies.ts";
import { formatInteger, formatQuotedList, quoteText } from "../data/text.ts";
import { InputError, parseChoice } from "../input-error.ts";
import { readPamlMatrix } from "../io/model/matrix-files.ts";
import {
  getCustomMatrixName,
  getCustomProfilesName,
  getSiteFrequenciesName,
  parseModel,
} from "../io/model/model-name.ts";
import { readProfileTable, readProfileText } from "../io/model/profile-files.ts";
import {
  isAaindex,
  type PropertyList,
  readAaindex,
  readProperty,
  readPropertyTable,
} from "../io/model/property-files.ts";
import { isModelFile } from "../io/nexus/nexus-models.ts";
import { readSiteFrequencies } from "../io/sites/site-frequency-files.ts";
import { getAvailableWeightIds, type ModelDefinitions } from "../models/spec.ts";
import { getFileLabel, type InputFiles, TABLE_INPUT } from "./input-files.ts";
import { type OptionValues, throwIgnoredOption } from "./option.ts";
import type { DEFINITION_OPTIONS } from "./shared-options.ts";
import { parseRows } from "./table-files.ts";

type DefinitionOptions = OptionValues<typeof DEFINITION_OPTIONS>;

/** Returns whether `text` is treated as a path, so that its absence is a file error and not an unknown name. */
const isPathLike = (text: string): boolean =>
  /[/\\]|\.(dat|paml|nex|txt|csv|tsv)$/i.test(text) || !!files.getStats(text);

const parseProperties = async (text: string, file: string): Promise<PropertyList> =>
  isAaindex(text) ? readAaindex(text, file) : readPropertyTable(await parseRows(text, file), file);

const parseProfiles = async (text: string, file: string): Promise<ProfileSet> =>
  readProfileText(text, file) ?? readProfileTable(await parseRows(text, file), file);

async function parseSingleProperty(text: string, file: string): Promise<Property> {
  if (!isAaindex(text)) return readProperty(await parseRows(text, file), file);
  const hint = `Name one after a colon, as in ${file}:CHOP780202.`;
  throw new InputError("option", "An AAindex file contains many properties.", hint, { file });
}

/** Reads the properties in the `--candidates` file at `path`. Throws if there are more than `maxCount`. */
export async function readPropertyFile(
  path: string,
  inputs: InputFiles,
  maxCount: number,
): Promise<PropertyList> {
  const list = await inputs.read(path, parseProperties, TABLE_INPUT);
  if (list.properties.length <= maxCount) return list;
  const problem = `--candidates has ${formatInteger(list.properties.length)} properties; the limit is ${formatInteger(maxCount)}.`;
  throw new InputError("limit", problem, "Split the file, and run each part.", { file: getFileLabel(path) });
}

/** Reads the matrix at `path`. Warns if the file also defines profiles and `usesProfiles` is false. */
function readMatrixFile(path: string, usesProfiles: boolean, inputs: InputFiles): Promise<EmpiricalMatrix> {
  const parseMatrix = (text: string, file: string): EmpiricalMatrix => {
    const matrix = readPamlMatrix(text, file);
    if (isModelFile(text) && /FMIX\{/i.test(text) && !usesProfiles)
      files.warn(`Only its matrix is used. For its profiles too, write ${path}+FMIX{${path}}.`, file);
    return matrix;
  };
  return inputs.read(path, parseMatrix, { ...TABLE_INPUT, hasComments: true });
}

/** Returns the property that `source` specifies: a built-in name, a single-property file, or `FILE:NAME`. */
async function readPropertyValues(source: string, inputs: InputFiles): Promise<Property> {
  const prefixes = Array.from(source.matchAll(/:/g), ({ index }) => source.slice(0, index));
  const file = prefixes.find((prefix) => files.getStats(prefix)?.isFile());
  if (file !== undefined && !files.getStats(source)) {
    const name = source.slice(file.length + 1);
    const { properties, notices } = await inputs.read(file, parseProperties, TABLE_INPUT);
    const names = properties.map((property) => property.name);
    const match = names.includes(name)
      ? name
      : names.find((other) => other.toLowerCase() === name.toLowerCase());
    if (match !== undefined) return properties[names.indexOf(match)].values;
    const problem = [`The file has no usable property ${quoteText(name)}.`, ...notices].join(" ");
    throw new InputError("data", problem, `Name one of ${formatQuotedList(names)}.`, { file });
  }
  if (!Object.hasOwn(BUILT_IN_PROPERTIES, source) && isPathLike(source))
    return inputs.read(source, parseSingleProperty, TABLE_INPUT);
  const builtInNames = Object.keys(BUILT_IN_PROPERTIES) as (keyof typeof BUILT_IN_PROPERTIES)[];
  return BUILT_IN_PROPERTIES[parseChoice(source, builtInNames, "a file or a built-in property")];
}

/** Reads the definitions of `--code` and `--property`, and the matrix and profile files named in `models`. */
export async function readModelDefinitions(
  { code, properties: propertySources = [] }: DefinitionOptions,
  models: readonly string[],
  inputs: InputFiles,
): Promise<ModelDefinitions> {
  const properties: Record<string, Property> = {};
  for (const { letter, source } of propertySources) {
    const problem = `--property cannot define ${letter}: that weight exists already.`;
    if (getAvailableWeightIds({ properties }).includes(letter))
      throw new InputError("option", problem, "Choose another letter.");
    properties[letter] = await readPropertyValues(source, inputs);
  }
  const profilePaths = new Set(models.map(getCustomProfilesName));
  const matrices = new Map<string, EmpiricalMatrix>();
  for (const path of new Set(models.map(getCustomMatrixName)))
    if (path && isPathLike(path))
      matrices.set(path, await readMatrixFile(path, profilePaths.has(path), inputs));
  const profiles = new Map<string, ProfileSet>();
  for (const path of profilePaths)
    if (path && isPathLike(path)) profiles.set(path, await inputs.read(path, parseProfiles, TABLE_INPUT));
  const siteFrequencies = new Map<string, SiteFrequencies>();
  for (const path of new Set(models.map(getSiteFrequenciesName)))
    if (path) siteFrequencies.set(path, await inputs.read(path, readSiteFrequencies));
  return {
    ...(code !== undefined && { code: getGeneticCode(code).id }),
    ...(propertySources.length > 0 && { properties }),
    ...(matrices.size > 0 && { customMatrices: Object.fromEntries(matrices) }),
    ...(profiles.size > 0 && { customProfiles: Object.fromEntries(profiles) }),
    ...(siteFrequencies.size > 0 && { siteFrequencies: Object.fromEntries(siteFrequencies) }),
  };
}

/** Reads the definitions for the model names `models`, and throws if a `--property` is used by none of them. */
export async function readUsedModelDefinitions(
  options: DefinitionOptions,
  models: readonly string[],
  inputs: InputFiles,
): Promise<ModelDefinitions> {
  const definitions = await readModelDefinitions(options, models, inputs);
  const usedIds = models.flatMap((model) => [...parseModel(model, definitions).weights]);
  const unusedId = Object.keys(definitions.properties ?? {}).find((id) => !usedIds.includes(id));
  if (unusedId)
    throwIgnoredOption(`--property ${unusedId}`, `a model that has ${unusedId}, such as -m VP${unusedId}`);
  return definitions;
}
