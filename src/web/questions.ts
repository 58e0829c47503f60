/** Builds a command request from the page's selected question, uploads and form fields. */
import type { Question } from "../commands/analysis.ts";
import {
  type CommandRequest,
  type OptionMetadata,
  ROLES,
  type Role,
  type Upload,
  type UploadInfo,
} from "./protocol.ts";
import { getDirectoryPrefix } from "./uploads.ts";

export type UploadItem = Upload & UploadInfo;

/** The text of each option's form field, by option key. An enabled switch has the text `true`. */
export type FieldValues = Readonly<Record<string, string>>;

/** The keys of the options that affect how files are parsed. Their fields are shown in the data panel. */
export const INPUT_FIELD_KEYS = ["dropExtra", "translate", "code"];
/** The keys of the options that have no form field, because dedicated controls of the page replace them. */
const TERMINAL_ONLY_KEYS = ["list", "branches", "trace", "format", "all", "out", "dryRun"];

const getQuestionOptions = (
  { excludedOptions = [] }: Question,
  options: readonly OptionMetadata[],
): OptionMetadata[] =>
  options.filter(({ key }) => !excludedOptions.includes(key) && !TERMINAL_ONLY_KEYS.includes(key));

/** Returns the `options` that `question` shows as form fields, which excludes the options that take files. */
export const getFieldOptions = (question: Question, options: readonly OptionMetadata[]): OptionMetadata[] =>
  getQuestionOptions(question, options).filter(({ key }) => !(key in ROLES));

/** Whether a run of `question` would read the uploaded item. */
export function isUsed(
  { role, path }: UploadItem,
  question: Question,
  options: readonly OptionMetadata[],
  fields: FieldValues,
): boolean {
  if (role === "other") return Object.values(fields).some((text) => text.includes(path));
  const usedRoles = ["alignment", "result", ...getQuestionOptions(question, options).map(({ key }) => key)];
  return usedRoles.includes(role.split(" ")[0]);
}

export const filterByRole = (items: readonly UploadItem[], role: string): UploadItem[] =>
  items.filter((item) => item.role.split(" ").includes(role));

/** Whether `files` are in one directory, and their names match the gene names of several alignments in `items`. */
function arePerGene(files: readonly UploadItem[], items: readonly UploadItem[]): boolean {
  const getGenes = (list: readonly UploadItem[]): Set<string> =>
    new Set(list.flatMap((item) => item.geneNames));
  const alignmentGenes = getGenes([...filterByRole(items, "alignment"), ...filterByRole(items, "test")]);
  return (
    getGenes(files).intersection(alignmentGenes).size > 1 &&
    files.every(
      ({ isDirectory, path }) =>
        !isDirectory && getDirectoryPrefix(path) === getDirectoryPrefix(files[0].path),
    )
  );
}

/** Returns the id of the question that the roles of `items` suggest. */
export function guessQuestion(items: readonly UploadItem[]): string {
  const hasRole = (role: Role): boolean => filterByRole(items, role).length > 0;
  if (hasRole("siteClasses")) return "sites";
  if (hasRole("clades")) return "clades";
  if (hasRole("candidates")) return "diagnose";
  if (hasRole("test")) return "train";
  const treeFiles = filterByRole(items, "tree");
  const treeCount = treeFiles.reduce((count, item) => count + (item.treeCount ?? 0), 0);
  if (treeCount > 1 && !arePerGene(treeFiles, items)) return "compare";
  return hasRole("groups") ? "proteins" : "select";
}

/** Returns the files of all `items`, by path. */
export const collectFiles = (items: readonly Upload[]): Map<string, File> =>
  new Map(items.flatMap(({ contents }) => [...contents]));

/** Returns an upload's path as a command argument, prefixed with `./` if a leading dash would be parsed as a flag. */
export const toPathArgument = ({ path }: Upload): string => (path.startsWith("-") ? `./${path}` : path);

/** Returns the request for `question`, given the uploaded `items`, the form `fields` and its command's `commandOptions`. */
export function buildCommandRequest(
  questionId: string,
  question: Question & { command: string },
  items: readonly UploadItem[],
  fields: FieldValues,
  commandOptions: readonly OptionMetadata[],
): CommandRequest {
  function getArguments({ key, isRepeated }: OptionMetadata): string[] {
    const text = fields[key] ?? "";
    if (!(key in ROLES))
      return (isRepeated ? text.split("\n") : [text]).map((line) => line.trim()).filter(Boolean);
    const files = filterByRole(items, key);
    return arePerGene(files, items) ? [getDirectoryPrefix(files[0].path) || "."] : files.map(toPathArgument);
  }
  const options = Object.fromEntries(
    getQuestionOptions(question, commandOptions).map((option) => [option.key, getArguments(option)]),
  );
  if (questionId === "clades" && options.clades.length === 0) options.branches = ["true"];
  const operands = filterByRole(items, "alignment").map(toPathArgument);
  return { command: question.command, operands, options, contents: collectFiles(items) };
}
