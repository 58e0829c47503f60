/** Files of amino acid frequency profiles: a table with a row for each, and IQ-TREE's and PhyloBayes' formats. */
import { AMINO_ACIDS } from "../../data/amino-acids.ts";
import { MAX_PROFILE_COUNT, type ProfileSet } from "../../data/empirical-matrix.ts";
import { formatCount, formatInteger, formatQuotedList, quoteText } from "../../data/text.ts";
import { InputError, type SourceLocation } from "../../input-error.ts";
import { NEXUS_HEADER } from "../nexus/nexus-commands.ts";
import { isModelFile, type ModelCommand, readModelCommands } from "../nexus/nexus-models.ts";
import { Scanner } from "../scanner.ts";
import { assertNoThousandsSeparator, type LocatedCell, requireNumber } from "../table/cells.ts";
import { AMINO_ACID_KEYS, hasMostKeys, parseAminoAcid } from "../table/keyed-table.ts";
import { type Cells, parseTable, type TableRow } from "../table/table.ts";

const WEIGHT = "weight";
const WEIGHT_HEADING = /(^|[^a-z])(weight|share|proportion)s?($|[^a-z])/i;
const SUMMARY_LABEL = /^(grand )?(total|sum|mean|average)s?:?$/i;
const LAYOUT_HINT = `Give a row for each profile, under a header that names the 20 amino acids and, for mixture weights, "${WEIGHT}".`;
/** Matches PhyloBayes' header: the number of states, their one-letter codes, and the number of profiles. */
const PHYLOBAYES_HEADER = /20(?:\s+[A-Za-z]){20}\s+\d+[ \t]*(?![^\r\n])/y;
const FMIX = /FMIX\{([^{}]*)\}/i;

/** Reads a `table` with a row for each profile, and a column for each amino acid and for any mixture weights. */
export function readProfileTable(table: Cells, file?: string): ProfileSet {
  const { header, rows } = parseTable(table, { file, findHeader: findProfileHeader });
  return readProfileRows(header as TableRow, rows);
}

/** Returns the index of the row that names the amino acids. Throws if there is none. */
function findProfileHeader(rows: readonly TableRow[]): number {
  const index = rows.findIndex(({ cells }) => hasMostKeys(cells, AMINO_ACID_KEYS));
  if (index >= 0) return index;
  const leadingCells = rows.flatMap(({ cells }) => cells.slice(0, 2));
  if (!hasMostKeys(leadingCells, AMINO_ACID_KEYS))
    throw new InputError("format", "No header names the amino acids.", LAYOUT_HINT, rows[0].location);
  const { location } = rows.find(({ cells }) => cells.some(parseAminoAcid)) ?? rows[0];
  throw new InputError("format", "The amino acids run down a column.", `Transpose. ${LAYOUT_HINT}`, location);
}

/** Reads a profile from each of `rows`. `header` identifies the amino acid columns and any mixture weight column. */
function readProfileRows(header: TableRow, rows: readonly TableRow[]): ProfileSet {
  const columnByKey = findProfileColumns(header);
  if (rows.length === 0)
    throw new InputError("format", "No profile follows the header.", LAYOUT_HINT, header.location);
  if (rows.length > MAX_PROFILE_COUNT) {
    const problem = `The table has ${formatInteger(rows.length)} profiles; the limit is ${formatInteger(MAX_PROFILE_COUNT)}.`;
    throw new InputError("limit", problem, "Use a smaller set.", rows[MAX_PROFILE_COUNT].location);
  }
  for (const { cells, location } of rows) {
    const label = cells.find((cell) => SUMMARY_LABEL.test(cell));
    const hint = "Delete it, or rename it if it is a profile.";
    if (label)
      throw new InputError("format", `The row ${quoteText(label)} is a summary row.`, hint, location);
  }

  const parseValues = (keys: readonly string[]): number[][] => {
    const cellRows = rows.map(({ cells, location }) =>
      keys.map((key) => ({ cell: cells[columnByKey[key]] ?? "", location })),
    );
    const values = cellRows.map((cells) => cells.map((cell, i) => parseNonNegative(cell, keys[i])));
    assertNoThousandsSeparator(cellRows.flat());
    return values;
  };
  const profiles = parseValues(AMINO_ACID_KEYS.required);
  const zeroRow = rows.find((_, i) => !profiles[i].some(Boolean));
  const zeroRowProblem = "Every frequency of this profile is zero.";
  if (zeroRow) throw new InputError("format", zeroRowProblem, "Delete the row.", zeroRow.location);
  if (!(WEIGHT in columnByKey)) return { profiles };
  const mixtureWeights = parseValues([WEIGHT]).flat();
  if (mixtureWeights.some(Boolean)) return { profiles, shares: mixtureWeights };
  const hint = "Delete the column to estimate them.";
  throw new InputError("format", "Every weight is zero.", hint, header.location);
}

/** Returns the column index in a header of each amino acid's one-letter code, and of `WEIGHT` if present. */
function findProfileColumns({ cells, location }: TableRow): Record<string, number> {
  const columnByKey: Record<string, number> = {};
  cells.forEach((cell, column) => {
    const key = WEIGHT_HEADING.test(cell) ? WEIGHT : parseAminoAcid(cell);
    if (key === undefined) return;
    if (key in columnByKey) {
      const problem = `The columns ${quoteText(cells[columnByKey[key]])} and ${quoteText(cell)} both give ${key}.`;
      throw new InputError("format", problem, "Rename or delete one.", location);
    }
    columnByKey[key] = column;
  });
  const missing = AMINO_ACID_KEYS.required.filter((key) => !(key in columnByKey));
  if (missing.length === 0) return columnByKey;
  const problem = `The header has no column for ${formatQuotedList(missing, String)}.`;
  const hint = "Give each of the 20 amino acids a column, headed by its one-letter or three-letter name.";
  throw new InputError("format", problem, hint, location);
}

function parseNonNegative({ cell, location }: LocatedCell, key: string): number {
  const value = requireNumber({ cell, location }, key);
  if (value >= 0) return value;
  const hint = "Give frequencies, percentages or counts, and not their logarithms.";
  throw new InputError("format", `The value of ${key}, ${quoteText(cell)}, is negative.`, hint, location);
}

/** Formats a profile set as a TSV table in full precision, with a column of mixture weights if it has them. */
export function writeProfiles({ profiles, shares: mixtureWeights }: ProfileSet): string {
  const header = [...(mixtureWeights ? [WEIGHT] : []), ...AMINO_ACIDS.split("")];
  const rows = profiles.map((profile, i) => (mixtureWeights ? [mixtureWeights[i], ...profile] : profile));
  return [header, ...rows].map((cells) => `${cells.join("\t")}\n`).join("");
}

/** Returns whether `text` is IQ-TREE's file of models or PhyloBayes' file of profiles. */
export const isModelText = (text: string): boolean =>
  isModelFile(text) || new Scanner(text).matches(PHYLOBAYES_HEADER);

/** Reads the profiles in IQ-TREE's or PhyloBayes' `text`. Returns undefined for any other format, such as a table. */
export function readProfileText(text: string, file?: string): ProfileSet | undefined {
  if (!text.trim()) return undefined;
  const scanner = new Scanner(text, file);
  if (scanner.matches(NEXUS_HEADER)) return readIqtreeProfiles(scanner);
  return scanner.matches(PHYLOBAYES_HEADER) ? readPhylobayesProfiles(scanner) : undefined;
}

/** Reads PhyloBayes' format from `scanner`. Each line after the header has a mixture weight and 20 frequencies. */
function readPhylobayesProfiles(scanner: Scanner): ProfileSet {
  const location = scanner.locate();
  const headerTokens = scanner.take(PHYLOBAYES_HEADER).trim().split(/\s+/);
  const rows: TableRow[] = [];
  for (let line = scanner.takeLine(); line; line = scanner.takeLine()) {
    const row = { cells: line.text.trim().split(/\s+/), location: scanner.locate(line.offset) };
    const problem = `The line has ${formatCount(row.cells.length, "value")}.`;
    if (row.cells.length !== 21)
      throw scanner.createError(problem, "Give a weight and 20 frequencies.", line.offset);
    rows.push(row);
  }
  const declaredCount = Number(headerTokens[21]);
  if (rows.length === declaredCount)
    return readProfileRows({ cells: [WEIGHT, ...headerTokens.slice(1, 21)], location }, rows);
  const problem = `The header declares ${formatCount(declaredCount, "profile")}, but the file has ${rows.length}.`;
  throw new InputError("format", problem, "Correct the count, or check for truncation.", location);
}

/** An `FMIX{…}`, whose members are each written `name`, `name:rate` or `name:rate:weight`. */
interface ProfileMixture {
  readonly name: string;
  readonly members: readonly { name: string; rate?: string; weight?: string }[];
  readonly location: SourceLocation;
}

const hasWeights = ({ members }: ProfileMixture): boolean =>
  members.some(({ weight }) => weight !== undefined);

function readIqtreeProfiles(scanner: Scanner): ProfileSet {
  const commands = readModelCommands(scanner);
  const profiles = commands.filter(({ command, values }) => command === "frequency" && values);
  if (profiles.length === 0) {
    const hint = 'Give each as "frequency NAME = …;" in a block of models.';
    throw scanner.createFileError("The NEXUS file defines no profile.", hint);
  }
  const mixture: ProfileMixture = selectMixture(commands, scanner) ?? { ...profiles[0], members: profiles };
  const profilesByName = Map.groupBy(profiles, ({ name }) => name.toLowerCase());
  const rows = mixture.members.map(({ name, rate = "1", weight = "" }): TableRow => {
    const createError = (problem: string, hint: string, location = mixture.location): InputError =>
      new InputError("format", `The profile ${quoteText(name)} ${problem}.`, hint, location);
    const [profile, duplicate] = profilesByName.get(name.toLowerCase()) ?? [];
    const hint =
      "Define each member of FMIX once. For a class of empirical frequencies, add +F to the model.";
    if (!profile) throw createError("is not defined in the file", hint);
    if (duplicate) throw createError("is defined twice", hint, duplicate.location);
    if (Number(rate) !== 1)
      throw createError(`has the rate ${quoteText(rate)}`, "Only a rate of 1 is supported.");
    const { values = [], location } = profile;
    if (values.length === 20) return { cells: [...values, weight], location };
    const orderHint = `Give 20 frequencies, in the order ${AMINO_ACIDS}.`;
    throw createError(`has ${formatCount(values.length, "value")}`, orderHint, location);
  });
  const headings = [...AMINO_ACIDS.split(""), hasWeights(mixture) ? WEIGHT : ""];
  return readProfileRows({ cells: headings, location: mixture.location }, rows);
}

/** Returns the file's one mixture, if it has any. UDM's files define theirs twice: with weights, and without. */
function selectMixture(commands: readonly ModelCommand[], scanner: Scanner): ProfileMixture | undefined {
  const mixtures = commands.flatMap(({ name, expression, location }): ProfileMixture[] => {
    const entries = FMIX.exec(expression)?.[1].split(",");
    const members = entries
      ?.map((entry) => entry.split(":"))
      .map(([name, rate, weight]) => ({ name, rate, weight }));
    return members ? [{ name, location, members }] : [];
  });
  const weighted = mixtures.filter(hasWeights);
  const memberLists = new Set(mixtures.map(({ members }) => members.map(({ name }) => name).join()));
  const weightLists = new Set(weighted.map(({ members }) => members.map(({ weight }) => weight).join()));
  if (memberLists.size <= 1 && weightLists.size <= 1) return weighted[0] ?? mixtures[0];
  const problem = `The NEXUS file defines ${mixtures.length} mixtures: ${formatQuotedList(mixtures.map(({ name }) => name))}.`;
  throw scanner.createFileError(problem, "Keep only the FMIX to use.");
}
