/** Detects the role of an upload, and summarises its contents. */
import { getAlignmentLength } from "../../data/alignment.ts";
import { isDna } from "../../data/partition.ts";
import { formatCount, formatList } from "../../data/text.ts";
import {
  classifyFile,
  getFileStem,
  getGeneName,
  getUncompressedName,
  isNamedAsTree,
} from "../../input/file-names.ts";
import { InputFiles } from "../../input/input-files.ts";
import { parseRows } from "../../input/table-files.ts";
import { InputError } from "../../input-error.ts";
import { isModelText } from "../../io/model/profile-files.ts";
import { isAaindex } from "../../io/model/property-files.ts";
import { detectFormat, readAlignment, readTrees } from "../../io/read.ts";
import { DSSP_HEADER } from "../../io/sites/site-annotation.ts";
import { isInteger } from "../../io/table/cells.ts";
import { parseAminoAcid } from "../../io/table/keyed-table.ts";
import { findRowNameHeader, getColumn, getFilledRows, parseTable } from "../../io/table/table.ts";
import type { Role, Upload, UploadInfo } from "../protocol.ts";
import { mountFiles, toErrorMessage } from "./file-system.ts";
import { checkTextSize } from "./limits.ts";

const MAX_LISTED_HEADERS = 6;
/** The maximum number of a directory's files that are read to detect its role. */
const MAX_SAMPLED_FILES = 40;
const MAX_SHARED_FILES = 10;

function readFile<Content>(
  path: string,
  size: number,
  parse: (text: string, file: string) => Content | Promise<Content>,
): Promise<Content> {
  checkTextSize(size, path);
  return new InputFiles(false).read(path, parse);
}

/** Returns the header and rows of the table in `text`, omitting its row names if they are all integers. */
async function readTableCells(text: string, file: string): Promise<(readonly string[])[]> {
  const table = await parseRows(text, file);
  const { header, rows, rowNames } = parseTable(table, { file, findHeader: findRowNameHeader });
  if (!rowNames) return getFilledRows(table, file).map(({ cells }) => cells);
  const start = getColumn(rows, 0).every(isInteger) ? 1 : 0;
  return [header ?? [], rows].flat().map(({ cells }) => cells.slice(start));
}

/** Detects the role of `file` from its `text`. `allPaths` distinguishes a table of proteins from a table of taxa. */
async function detectRole(text: string, file: string, allPaths: readonly string[]): Promise<Role> {
  const format = detectFormat(text);
  if (/^\s*\{/.test(text)) return "result";
  if (/\.(dat|paml)$/i.test(file) && (!format || format === "Newick")) return "other";
  if (DSSP_HEADER.test(text)) return "siteClasses";
  if (isModelText(text) || /\.sitefreq(\.gz)?$/i.test(file)) return "other";
  if (format === "Newick") return "tree";
  if (format === "NEXUS" && !/\bmatrix\b/i.test(text))
    return /\bbegin\s+trees\b/i.test(text) ? "tree" : "partitions";
  if (format && !/\.[ct]sv$/i.test(file)) return "alignment";
  if (isAaindex(text)) return "candidates";
  if (/^[^\r\n]*=\s*\d+\s*-\s*\d/.test(text.trimStart())) return "partitions";
  const rows = await readTableCells(text, file);
  const firstColumn = rows.map(([cell]) => cell);
  const isSingleColumn = rows.every((cells) => cells.length < 2);
  if (isSingleColumn && !/\.([ct]sv|txt)$/i.test(file)) return "alignment";
  const integerCount = firstColumn.filter((cell) => /^\d+$/.test(cell)).length;
  if (isSingleColumn || 2 * integerCount > rows.length) return "siteClasses";
  if ([firstColumn, rows[0]].some((cells) => new Set(cells.map(parseAminoAcid)).size > 15))
    return "candidates";
  if (/^(tip|new|to)([ _.-]?name)?$/i.test(rows[0][1])) return "names";
  const stems = new Set(allPaths.flatMap((path) => [path, getFileStem(path)]));
  return firstColumn.some((cell) => stems.has(cell) || stems.has(getFileStem(cell))) ||
    /^(data ?set|gene|protein|locus)/i.test(firstColumn[0])
    ? "groups"
    : "clades";
}

/** Returns the role of the file at `path` from its content, or from its extension if it cannot be parsed. */
async function guessRole(path: string, { size }: File, allPaths: readonly string[]): Promise<Role> {
  try {
    return await readFile(path, size, (text) => detectRole(text, path, allPaths));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    if (/\.json$/i.test(path)) return "result";
    return isNamedAsTree(path) ? "tree" : /\.([ct]sv|xlsx?)$/i.test(path) ? "groups" : "alignment";
  }
}

const toGeneName = (path: string): string => getGeneName(classifyFile(path)?.owner ?? getFileStem(path));

async function inspectDirectory(
  { contents }: Upload,
  allPaths: readonly string[],
  selectedRole?: Role,
): Promise<UploadInfo> {
  const paths = [...contents.keys()].sort();
  const roles: Role[] = [];
  for (const path of paths.slice(0, MAX_SAMPLED_FILES))
    roles.push(await guessRole(path, contents.get(path) as File, allPaths));
  const info = {
    summary: `A directory of ${formatCount(paths.length, "file")}`,
    messages: [],
    geneNames: paths.map(toGeneName),
  };
  if (!roles.includes("alignment"))
    return { ...info, role: selectedRole ?? (roles.includes("tree") ? "tree" : "siteClasses") };
  const alignmentGenes = new Set(paths.filter((path) => !classifyFile(path)).map(toGeneName));
  const auxiliaryPaths = paths.filter(
    (path) => isNamedAsTree(path) || /\.[ct]sv$|^result\.json$/i.test(getUncompressedName(path)),
  );
  const { perGene = [], shared = [] } = Object.groupBy(auxiliaryPaths, (path) =>
    alignmentGenes.has(toGeneName(path)) ? "perGene" : "shared",
  );
  const role = selectedRole ?? (perGene.some(isNamedAsTree) ? "alignment tree" : "alignment");
  const sharedPaths = shared.length <= MAX_SHARED_FILES ? shared : [];
  return { ...info, role, geneNames: [...alignmentGenes], sharedPaths };
}

async function summariseText(
  text: string,
  file: string,
  role: Role,
): Promise<Pick<UploadInfo, "summary" | "treeCount">> {
  if (/^(alignment|test)/.test(role)) {
    const alignment = readAlignment(text, file);
    const { format, names, trees } = alignment;
    const columns = formatCount(getAlignmentLength(alignment), "column");
    const treeSuffix = trees.length > 0 ? `, and ${formatCount(trees.length, "tree")}` : "";
    const sequences = formatCount(names.length, isDna(alignment) ? "DNA sequence" : "protein sequence");
    return { summary: `${format}: ${sequences} of ${columns}${treeSuffix}` };
  }
  if (role === "tree") {
    const trees = readTrees(text, file);
    const tips = formatCount(trees[0].tips.length, "tip");
    return { summary: `${formatCount(trees.length, "tree")} with ${tips}`, treeCount: trees.length };
  }
  if (
    ["result", "other", "partitions"].includes(role) ||
    isAaindex(text) ||
    DSSP_HEADER.test(text) ||
    /^\s*#(NEXUS| STOCKHOLM)/i.test(text)
  )
    return { summary: formatCount(text.trimEnd().split(/\r\n?|\n/).length, "line") };
  const rows = getFilledRows(await parseRows(text, file), file);
  const headers = formatList(rows[0].cells.filter(Boolean), MAX_LISTED_HEADERS);
  return { summary: `${formatCount(rows.length, "row")}, the first with ${headers}` };
}

/** Parses and summarises `upload` in `selectedRole`, or in its detected role if none is selected. */
export async function inspectUpload(
  upload: Upload,
  allPaths: readonly string[],
  selectedRole?: Role,
): Promise<UploadInfo> {
  const { path, isDirectory, contents } = upload;
  mountFiles(contents);
  if (isDirectory) return inspectDirectory(upload, allPaths, selectedRole);
  const [file] = contents.values();
  const role = selectedRole ?? (await guessRole(path, file, allPaths));
  const info = { role, geneNames: [toGeneName(path)] };
  try {
    const description = await readFile(path, file.size, (text) => summariseText(text, path, role));
    return { ...info, ...description, messages: [] };
  } catch (error) {
    return { ...info, summary: "Could not be read", messages: [toErrorMessage(error, path)] };
  }
}
