/** Tables that assign datasets, or taxa, to groups. */
import { formatQuotedList, quoteText } from "../../data/text.ts";
import { InputError, type SourceLocation } from "../../input-error.ts";
import { mergeSpellings, type Notify } from "../spelling.ts";
import { assertNoThousandsSeparator, isMissing, type LocatedCell, requireNumber } from "./cells.ts";
import {
  collectPairs,
  findHeading,
  findUnnamedKeyColumn,
  getValues,
  type NamedColumn,
  readPairRows,
} from "./pair-table.ts";
import {
  type Cells,
  findFirstWideRow,
  findHeaderWith,
  findRowNameHeader,
  getColumn,
  getFilledRows,
  parseTable,
  selectColumns,
  type TableRow,
} from "./table.ts";

const DATASET: NamedColumn = {
  noun: "dataset",
  heading: /^#?(data ?set|name|gene|protein|alignment|file|locus|partition|id|kog)s?([ _.-]?(name|id))?$/i,
};
const GROUP: NamedColumn = {
  noun: "group",
  heading: /^([a-z]+[ _.-])?(group|class|category|set|type|label|family)s?([ _.-]?name)?$/i,
};
const TAXON: NamedColumn = {
  noun: "taxon",
  heading:
    /^#?(taxon|taxa|tip|leaf|species|strain|isolate|sequence|seq|name|id)s?([ _.-]?(name|id|label))?$/i,
};
const CLADE: NamedColumn = {
  noun: "group",
  heading: /^([a-z]+[ _.-])?(group|clade|class|category|set|type|label|host|lineage)s?([ _.-]?name)?$/i,
};
const TREE_HEADING = /^(tree|newick)([ _.-]?(file|path))?$/i;

/** Maps keys to groups from two-cell `rows`. Warns of merged spellings, and of NA, which is R's missing value. */
function collectGroups(
  rows: readonly TableRow[],
  key: NamedColumn,
  notify?: Notify,
): Map<string, LocatedCell> {
  const names = getColumn(rows, 1);
  const groups = mergeSpellings(names, "group", notify);
  if (names.includes("NA"))
    notify?.('Read "NA" as the name of a group. If it is a missing value, delete those rows.');
  const mergedRows = rows.map((row, i) => ({ ...row, cells: [row.cells[0], groups[i]] }));
  return collectPairs(mergedRows, key.noun, "group");
}

/** Reads the group of each dataset from `table`. `file` is for messages. */
export function readGroups(table: Cells, file?: string, notify?: Notify): Map<string, string> {
  return getValues(collectGroups(readPairRows(table, [DATASET, GROUP], file), DATASET, notify));
}

export interface CladeRow extends SourceLocation {
  taxon: string;
  group: string;
}

/** Reads the group of each taxon from `table`, with the location of its row. `file` is for messages. */
export function readClades(table: Cells, file?: string, notify?: Notify): CladeRow[] {
  const groups = collectGroups(readPairRows(table, [TAXON, CLADE], file), TAXON, notify);
  return Array.from(groups, ([taxon, { cell, location }]) => ({ taxon, group: cell, ...location }));
}

/** The columns of a table of datasets, each keyed by the dataset name as written. */
export interface DatasetTable {
  groups: Map<string, string>;
  /** The path of each dataset's tree file, as written in the table. */
  trees: Map<string, string>;
  covariates: Map<string, number>;
}

/** Reads a `table` of datasets. Its group column is optional if it has a column "tree" or one headed `covariate`. */
export function readDatasetTable(
  table: Cells,
  { file, covariate, notify }: { file?: string; covariate?: string; notify?: Notify },
): DatasetTable {
  const isCovariate = (heading: string): boolean => heading.toLowerCase() === covariate?.toLowerCase();
  const isTree = (heading: string): boolean => TREE_HEADING.test(heading);
  const filledRows = getFilledRows(table, file);
  const headerIndex = findHeaderWith(filledRows, covariate === undefined ? isTree : isCovariate);
  if (covariate === undefined) {
    // Without a key heading or row names, a cell "tree" is a dataset's group.
    const cells = filledRows[headerIndex]?.cells ?? [];
    const hasKeys = cells.some((cell) => DATASET.heading.test(cell)) || cells.length === 1;
    if (headerIndex < 0 || !(hasKeys || headerIndex === findRowNameHeader(filledRows)))
      return { groups: readGroups(table, file, notify), trees: new Map(), covariates: new Map() };
  } else if (headerIndex < 0) {
    const hint = `Add it, or name one of ${formatQuotedList(filledRows[findFirstWideRow(filledRows)].cells.filter(Boolean))}.`;
    throw new InputError("data", `The table has no column ${quoteText(covariate)}.`, hint, { file });
  }

  const findHeader = (): number => headerIndex;
  const parsed = parseTable(table, {
    file,
    findHeader,
    keyHeading: DATASET.heading,
    valueHeading: covariate,
  });
  const headings = parsed.header?.cells ?? [];
  const [treeColumn, covariateColumn] = [headings.findIndex(isTree), headings.findIndex(isCovariate)];
  const keyColumn =
    findHeading(headings, DATASET, [covariateColumn]) ??
    findUnnamedKeyColumn(parsed, [treeColumn, covariateColumn]);
  // A single column other than the key and tree columns is the group column, whatever its heading.
  const otherColumns = [...headings.keys()].filter(
    (column) => covariate === undefined && headings[column] && column !== treeColumn && column !== keyColumn,
  );
  const groupColumn =
    otherColumns.length === 1 ? otherColumns[0] : findHeading(headings, GROUP, [keyColumn, covariateColumn]);
  if (groupColumn === undefined && otherColumns.length > 1)
    notify?.('No column is headed "group", so the datasets have none.');

  const readColumn = (column: number, noun: string): Map<string, LocatedCell> => {
    const rows = selectColumns(parsed.rows, [keyColumn, column]).filter(({ cells }) => !isMissing(cells[1]));
    return collectPairs(rows, DATASET.noun, noun);
  };
  const values = readColumn(covariateColumn, "value");
  assertNoThousandsSeparator([...values.values()]);
  const groupRows = groupColumn === undefined ? [] : selectColumns(parsed.rows, [keyColumn, groupColumn]);
  return {
    covariates: new Map(Array.from(values, ([name, cell]) => [name, requireNumber(cell, quoteText(name))])),
    groups: getValues(collectGroups(groupRows, DATASET, notify)),
    trees: getValues(readColumn(treeColumn, "tree")),
  };
}
