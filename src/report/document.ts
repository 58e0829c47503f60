/** The document model: a result arranged for reading, independent of the output format. */
import type { TopLevelSpec } from "vega-lite";

/** A report in any output format. Every string in it is plain text, which the renderers escape. */
export interface Report {
  title: string;
  /** The conclusions, one string per paragraph. */
  summary: string[];
  /** A shell command that the last sentence of `summary` introduces. */
  command?: string;
  warnings: string[];
  sections: Section[];
  /** Builds the Methods section, which only Markdown and HTML include. */
  methods?: () => Methods;
}

export interface Section {
  heading: string;
  contents: Content[];
  /** Whether text output omits the section, because it is long or was already written to standard error. */
  isOmittedInTerminal?: boolean;
}

export type Content = Paragraph | Code | Table | Figure;

/** Text for other programs to read, such as Newick. No line of it is wrapped. */
export interface Code {
  kind: "code";
  lines: readonly string[];
}

export interface Paragraph {
  kind: "paragraph";
  text: string;
}

export interface Table {
  kind: "table";
  columns: Column[];
  rows: Row[];
  notes: string[];
}

export interface Column {
  heading: string;
  align: "left" | "right";
}

export interface Row {
  cells: string[];
  /** A `heading` row has one cell, which spans the table. A `strong` row is a best model, a mean or a total. */
  style?: "heading" | "strong";
  /** Whether the row is hidden unless the option `all` is set, or the HTML table is expanded. */
  isCollapsed?: boolean;
}

/** A complete SVG document. One that is too tall to print also has a document for each page. */
export interface Drawing {
  svg: string;
  pages?: string[];
}

/** A figure has a Vega-Lite `spec`, or can `draw` itself. Either is called only for HTML and `--out`, and may be slow. */
export type Figure = {
  kind: "figure";
  /** The stem of the SVG file; unique in the report. */
  id: string;
  caption: string;
  /** Returns the lines of a monospaced drawing. The terminal and Markdown omit a figure that has none. */
  drawText?: () => string[];
} & ({ spec: () => TopLevelSpec } | { draw: () => Drawing });

export interface Methods {
  text: string;
  references: string[];
}

/** A list item written as `condition && item`. */
export type Conditional<Item> = Item | false | undefined;

/** Returns the `items` that are neither false nor undefined. */
export function dropAbsent<Item>(items: readonly Conditional<Item>[]): Item[] {
  return items.filter((item): item is Item => item !== false && item !== undefined);
}

export function createParagraph(text: string): Paragraph {
  return { kind: "paragraph", text };
}

export function createCode(lines: readonly string[]): Code {
  return { kind: "code", lines };
}

/** Returns a table of `rows`. A string in `columns` is the heading of a right-aligned column. */
export function createTable(
  columns: Conditional<Column | string>[],
  rows: Row[],
  notes: Conditional<string>[] = [],
): Table {
  return {
    kind: "table",
    columns: dropAbsent(columns).map((heading) =>
      typeof heading === "string" ? { heading, align: "right" } : heading,
    ),
    rows,
    notes: dropAbsent(notes),
  };
}

export function alignLeft(heading: string): Column {
  return { heading, align: "left" };
}

/** Returns a row for each of `cellLists`. Rows after the first `visibleCount` are collapsed. */
export function createRows(cellLists: Conditional<string>[][], visibleCount = Infinity): Row[] {
  return cellLists.map((cells, index) => ({ cells: dropAbsent(cells), isCollapsed: index >= visibleCount }));
}

export function createHeadingRow(text: string): Row {
  return { cells: [text], style: "heading" };
}

export function createFigure(id: string, caption: string, spec: () => TopLevelSpec): Figure {
  return { kind: "figure", id, caption, spec };
}

/** Returns the paragraphs, tables and figures of all sections of `report`, in order. */
export function getContents(report: Report): Content[] {
  return report.sections.flatMap((section) => section.contents);
}
