/** CSV and TSV input files, including the table of `--groups`. */
import { files } from "#files";
import { checkGroupCoverage } from "../data/dataset-groups.ts";
import { formatInteger, formatQuotedList, quoteText } from "../data/text.ts";
import { InputError, type SourceLocation } from "../input-error.ts";
import { MAX_CELLS } from "../io/limits.ts";
import { LINE_BREAK } from "../io/scanner.ts";
import { guessSeparator } from "../io/table/cells.ts";
import { type DatasetTable, readDatasetTable } from "../io/table/group-table.ts";
import { R_ROW_NAMES } from "../io/table/table.ts";
import { getFileStem, resolveListedPath } from "./file-names.ts";
import { getFileLabel, type InputFiles, TABLE_INPUT } from "./input-files.ts";

/** Matches the empty first heading of R's `write.csv`, which quotes it and the row names. pandas quotes neither. */
const R_EMPTY_HEADING = /^""(?=[^"][^\r\n]*[\r\n]+")/;

/** Throws if `text` has over MAX_CELLS cells. Checked before parsing, since even an empty cell is allocated. */
function assertCellLimit(text: string, separator: string, file: string): void {
  let cellCount = 0;
  for (let i = 0; i < text.length; i++)
    if (text[i] === separator || text[i] === "\r" || (text[i] === "\n" && text[i - 1] !== "\r")) cellCount++;
  const problem = `The table has ${formatInteger(cellCount)} cells, empty ones included; the limit is ${formatInteger(MAX_CELLS)}.`;
  if (cellCount > MAX_CELLS) throw new InputError("limit", problem, TABLE_INPUT.hint, { file });
}

/** Splits `text` into cells, detecting which of `separators` it uses. Row `i` starts on line `i + 1` of `file`. */
export async function parseRows(
  text: string,
  file: string,
  separators?: readonly string[],
): Promise<string[][]> {
  const delimiter = guessSeparator(text, separators);
  assertCellLimit(text, delimiter, file);
  const { parse } = await import("../io/fast-csv.ts");
  const rows: string[][] = [];
  // The table's size is already limited, so rows need no limit.
  const parser = parse<string[], string[]>({ delimiter, maxBufferedBytes: 0 });
  parser.transform((row: string[]) => {
    rows.push(row);
    // A quoted cell may span lines. Empty rows keep row indexes equal to line indexes.
    for (const cell of row)
      for (let i = cell.indexOf("\n"); i >= 0; i = cell.indexOf("\n", i + 1)) rows.push([]);
    return row;
  });
  // Errors reach the promises below; without a listener they would also be uncaught.
  parser.on("error", () => undefined).resume();
  try {
    // A parse error discards its chunk's rows, so one line per chunk lets `rows` give the error's line.
    for (const line of text.replace(R_EMPTY_HEADING, `"${R_ROW_NAMES}"`).split(LINE_BREAK))
      await new Promise((resolve, reject) =>
        parser.write(`${line}\n`, (error) => (error ? reject : resolve)(error)),
      );
    await new Promise((resolve, reject) => parser.on("end", resolve).on("error", reject).end());
  } catch (error) {
    throw toInputError(error as Error, { file, line: rows.length + 1 });
  }
  return rows;
}

/** Converts fast-csv's two syntax errors, and returns any other `error` unchanged. */
function toInputError(error: Error, location: SourceLocation): Error {
  if (error.message.startsWith("Parse Error: missing closing"))
    return new InputError("format", "A quoted cell has no closing quotation mark.", "Add it.", location);
  if (!error.message.startsWith("Parse Error: expected")) return error;
  const hint =
    'Close every quoted cell before the separator, and double each " inside one (in R, qmethod = "double").';
  return new InputError("format", "A quoted cell has text after its closing quotation mark.", hint, location);
}

/** Returns what `reader` parses from the cells of the table at `path`. */
export function readTable<Content>(
  path: string,
  inputs: InputFiles,
  reader: (rows: string[][], file: string) => Content,
  separators?: readonly string[],
): Promise<Content> {
  return inputs.read(
    path,
    async (text, file) => reader(await parseRows(text, file, separators), file),
    TABLE_INPUT,
  );
}

/** Reads the `--groups` table, keeping the rows that match the dataset `names`, and resolves its tree paths. */
export async function readGroupFile(
  names: readonly string[],
  { groups: path, covariate }: { groups?: string; covariate?: string },
  inputs: InputFiles,
): Promise<DatasetTable> {
  if (path === undefined) return { groups: new Map(), trees: new Map(), covariates: new Map() };
  const file = getFileLabel(path);
  const options = { file, covariate, notify: (warning: string) => files.warn(warning, file) };
  const table = await readTable(path, inputs, (rows) => readDatasetTable(rows, options));
  const matchColumn = <Value>(column: Map<string, Value>, noun: string): Map<string, Value> => {
    const values = matchDatasetNames(names, column, noun, file);
    const warning = column.size > 0 && checkGroupCoverage(names, values, file, noun);
    // A dataset with no tree in the table may get one from `-t`.
    if (warning && noun !== "tree") files.warn(warning);
    return values;
  };
  const [groups, trees] = [matchColumn(table.groups, "group"), matchColumn(table.trees, "tree")];
  for (const [name, tree] of trees) trees.set(name, resolveListedPath(tree, path));
  return { groups, trees, covariates: matchColumn(table.covariates, "value") };
}

const normaliseCase = (name: string): string => name.normalize().toLowerCase();

/** Returns the value in `column` for each of the dataset `names`. Keys also match as file names, or ignoring case. */
function matchDatasetNames<Value>(
  names: readonly string[],
  column: Map<string, Value>,
  noun: string,
  file: string,
): Map<string, Value> {
  // A row that matches one dataset exactly cannot match another.
  const inexactRows = new Set(column.keys()).difference(new Set(names));
  const byStem = Map.groupBy(inexactRows, getFileStem);
  const byCaseless = Map.groupBy(inexactRows, normaliseCase);
  const byCaselessStem = Map.groupBy(inexactRows, (row) => normaliseCase(getFileStem(row)));
  const values = new Map<string, Value>();
  for (const name of names) {
    const key = normaliseCase(name);
    const rows = column.has(name)
      ? [name]
      : (byCaseless.get(key) ?? byStem.get(name) ?? byCaselessStem.get(key) ?? []);
    const [value, otherValue] = new Set(rows.map((row) => column.get(row)));
    if (otherValue !== undefined) {
      const problem = `The rows ${formatQuotedList(rows)} could each be the dataset ${quoteText(name)}, and their ${noun}s differ.`;
      throw new InputError("data", problem, "Spell its name exactly in one row.", { file });
    }
    if (value !== undefined) values.set(name, value);
  }
  return values;
}
