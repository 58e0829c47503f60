/** Files of amino acid properties: AAindex1, or a table with a column or a row for each property. */
import type { NamedProperty, Property } from "../../data/amino-acids.ts";
import { formatCount, formatQuotedList, quoteText } from "../../data/text.ts";
import { InputError } from "../../input-error.ts";
import { LINE_BREAK } from "../scanner.ts";
import { assertNoThousandsSeparator, isMissing, requireNumber } from "../table/cells.ts";
import {
  AMINO_ACID_KEYS,
  isNumericSeries,
  readKeyedValues,
  readSeries,
  type Series,
} from "../table/keyed-table.ts";
import type { Cells } from "../table/table.ts";

export interface PropertyList {
  properties: NamedProperty[];
  /** Warnings that name the properties that were skipped. */
  notices: string[];
}

type RawProperty = Omit<NamedProperty, "values"> & Pick<Series, "cells" | "location">;

const AAINDEX_ORDER = /^I\s+A\/L\s+R\/K\s+N\/M\s+D\/F\s+C\/P\s+Q\/S\s+E\/T\s+G\/W\s+H\/Y\s+I\/V\s*$/;

export const isAaindex = (text: string): boolean => /^H \S+\s*[\r\n]D /m.test(text);

/** Reads AAindex1 `text`: each record's accession (line `H`), description (`D`) and 20 values (below `I`). */
export function readAaindex(text: string, file?: string): PropertyList {
  const lines = text.split(LINE_BREAK);
  const starts = [...lines.keys()].filter((i) => lines[i].startsWith("H "));
  const rawProperties = starts.map((start, index): RawProperty => {
    const record = lines.slice(start, starts[index + 1]).filter((line) => line.trim());
    const [name, location] = [record[0].slice(2).trim(), { file, line: start + 1 }];
    const heading = record.findIndex((line) => AAINDEX_ORDER.test(line));
    const cells = record.slice(heading + 1, heading + 3).flatMap((line) => line.trim().split(/\s+/));
    if (heading < 0 || cells.length !== 20) {
      const problem = `The record ${quoteText(name)} does not have one value for each amino acid.`;
      const hint = 'Give AAindex1, in which 20 values follow a line "I". AAindex2 and 3 contain matrices.';
      throw new InputError("format", problem, hint, location);
    }
    const descriptionLine = record.find((line) => line.startsWith("D "));
    const description = descriptionLine?.slice(2).trim();
    return { name, description, location, cells: cells.map((cell) => ({ cell, location })) };
  });
  return parseUsableProperties(rawProperties, file);
}

/** Reads a `table` with a named column, or row, for each property. `file` is for messages. */
export function readPropertyTable(table: Cells, file?: string): PropertyList {
  const allSeries = readSeries(table, AMINO_ACID_KEYS, file);
  const namedSeries = allSeries.flatMap(({ name, cells, location }) =>
    name === undefined && allSeries.length > 1 ? [] : { cells, location, name: name ?? "property 1" },
  );
  const { properties, notices } = parseUsableProperties(namedSeries.filter(isNumericSeries), file);
  const textNames = namedSeries.filter((series) => !isNumericSeries(series)).map(({ name }) => name);
  if (textNames.length > 0) notices.push(`Skipped non-numeric properties: ${formatQuotedList(textNames)}.`);
  return { properties, notices };
}

/** Parses `rawProperties`, skipping with a warning those that are constant or have a missing value. */
function parseUsableProperties(rawProperties: readonly RawProperty[], file?: string): PropertyList {
  const seenNames = new Set<string>();
  const skippedNames: string[] = [];
  const properties: NamedProperty[] = [];
  for (const { cells, location, ...property } of rawProperties) {
    const name = quoteText(property.name);
    const hint = "Give each a unique name.";
    if (seenNames.has(property.name))
      throw new InputError("format", `Two properties are named ${name}.`, hint, location);
    seenNames.add(property.name);
    const values = cells.filter(({ cell }) => !isMissing(cell)).map((cell) => requireNumber(cell, name));
    if (values.length === 20 && new Set(values).size > 1) {
      assertNoThousandsSeparator(cells);
      properties.push({ ...property, values });
    } else skippedNames.push(property.name);
  }
  if (properties.length === 0) {
    const problem = "The file has no property with 20 values that differ.";
    throw new InputError("format", problem, "Give each amino acid a number.", { file });
  }
  const warning = `Skipped ${formatCount(skippedNames.length, "property", "properties")} with a missing or constant value: ${formatQuotedList(skippedNames)}.`;
  return { properties, notices: skippedNames.length > 0 ? [warning] : [] };
}

/** Reads a `table` with one value for each amino acid, keyed by its one-letter, three-letter or full name. */
export function readProperty(table: Cells, file?: string): Property {
  const values = readKeyedValues(table, AMINO_ACID_KEYS, file);
  const range = Math.max(...values) - Math.min(...values);
  if (range > 0 && range < Infinity) return values;
  const problem = range === 0 ? "All 20 values are the same." : "The range of the values overflows.";
  throw new InputError("data", problem, "A weight needs finite differences between amino acids.", { file });
}
