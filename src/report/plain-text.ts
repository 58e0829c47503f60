/** Renders a report as terminal text or as Markdown. Neither format has SVG figures or collapsed rows. */
import { formatCount } from "../data/text.ts";
import { formatOptionName } from "../input-error.ts";
import type { Content, Report, Section, Table } from "./document.ts";
import { escapeControlCharacters, measureColumns } from "./formatting.ts";

const LINE_WIDTH = 100;
const INDENT = "  ";

/** Returns the `sections` that have printable contents, without their collapsed rows and the figures that have no text form. */
export function getPrintableSections(sections: Section[]): Section[] {
  return sections
    .map(({ heading, contents }) => ({
      heading,
      contents: contents
        .filter((content) => content.kind !== "figure" || content.drawText)
        .map((content) => (content.kind === "table" ? dropCollapsedRows(content) : content)),
    }))
    .filter(({ contents }) => contents.length > 0);
}

function dropCollapsedRows(table: Table): Table {
  const rows = table.rows.filter((row) => !row.isCollapsed);
  if (rows.length === table.rows.length) return table;
  const hint = `${formatCount(table.rows.length - rows.length, "more row")}: add ${formatOptionName("all")}.`;
  return { ...table, rows, notes: [...table.notes, hint] };
}

/** Returns `report` for a terminal, without its Methods section. */
export function renderText({ title, summary, command, warnings, sections }: Report): string {
  const commandLines = command ? [INDENT + escapeControlCharacters(command)] : [];
  const blocks = [
    [escapeControlCharacters(title)],
    [...summary.flatMap((text) => wrapText(text)), ...commandLines],
    warnings.flatMap((text) => wrapText(`Note: ${text}`)),
    ...getPrintableSections(sections.filter((section) => !section.isOmittedInTerminal)).map(
      ({ heading, contents }) => [
        escapeControlCharacters(heading),
        ...contents.flatMap((content, index) => [...(index > 0 ? [""] : []), ...renderContentLines(content)]),
      ],
    ),
  ];
  return `${blocks.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n")}\n`;
}

function renderContentLines(content: Content): string[] {
  if (content.kind === "table") return renderTableLines(content);
  if (content.kind === "code") return content.lines.map(escapeControlCharacters);
  if (content.kind === "paragraph") return wrapText(content.text, INDENT);
  return [...indentLines(content.drawText?.() ?? [], INDENT), ...wrapText(content.caption, INDENT)];
}

const indentLines = (lines: string[], indent: string): string[] => lines.map((line) => line && indent + line);

function renderTableLines({ columns, rows, notes }: Table): string[] {
  const headings = columns.map(({ heading }) => escapeControlCharacters(heading));
  const body = rows.map((row) => ({ ...row, cells: row.cells.map(escapeControlCharacters) }));
  const alignedRows = body.filter((row) => row.style !== "heading");
  const widths = headings.map(measureColumns);
  for (const { cells } of alignedRows)
    for (const [c, cell] of cells.entries()) widths[c] = Math.max(widths[c], measureColumns(cell));
  const renderLine = (cells: string[]): string => {
    const paddedCells = cells.map((cell, c) => {
      const padding = " ".repeat(widths[c] - measureColumns(cell));
      return columns[c].align === "left" ? cell + padding : padding + cell;
    });
    return (INDENT + paddedCells.join("  ")).trimEnd();
  };
  const header = renderLine(headings);
  return [
    header,
    renderLine(widths.map((width) => "─".repeat(width))).slice(0, Math.max(LINE_WIDTH, header.length)),
    ...body.map(({ cells, style }) => (style === "heading" ? `${INDENT}${cells[0]}:` : renderLine(cells))),
    ...wrapText(notes.join(" "), INDENT),
  ];
}

/** Breaks `text` into lines at spaces, but not within `V = 2.46` or `G > 5.8`. */
function wrapText(text: string, indent = ""): string[] {
  const lines: string[] = [];
  const words = escapeControlCharacters(text).split(/(?<![=<>]) (?![=<>] -?\d)/);
  for (const word of words.filter(Boolean)) {
    const last = lines.length - 1;
    if (last >= 0 && lines[last].length + word.length < LINE_WIDTH) lines[last] += ` ${word}`;
    else lines.push(indent + word);
  }
  return lines;
}

/** Returns `report` as GitHub-flavoured Markdown, with its Methods section. */
export function renderMarkdown(report: Report): string {
  const blocks = [
    `# ${escapeMarkdown(report.title)}`,
    ...report.summary.map(escapeParagraph),
    ...(report.command ? [`    ${escapeControlCharacters(report.command)}`] : []),
    ...report.warnings.map((text) => `> **Note:** ${escapeMarkdown(text)}`),
    ...getPrintableSections(report.sections).flatMap(({ heading, contents }) => [
      `## ${escapeMarkdown(heading)}`,
      ...contents.map(renderMarkdownContent),
    ]),
  ];
  if (report.methods) {
    const { text, references } = report.methods();
    const items = references.map((reference) => `- ${escapeParagraph(reference)}`);
    blocks.push("## Methods", escapeParagraph(text), items.join("\n"));
  }
  return `${blocks.join("\n\n")}\n`;
}

function renderMarkdownContent(content: Content): string {
  if (content.kind === "table") return renderMarkdownTable(content);
  if (content.kind === "code") return indentLines(renderContentLines(content), "    ").join("\n");
  if (content.kind === "paragraph") return escapeParagraph(content.text);
  return `${indentLines(content.drawText?.() ?? [], "    ").join("\n")}\n\n${escapeParagraph(content.caption)}`;
}

const EMPHASIS = { heading: "*", strong: "**", plain: "" };

/** Returns a table as GitHub-flavoured Markdown, with its notes in a paragraph below. */
export function renderMarkdownTable({ columns, rows, notes }: Table): string {
  const renderLine = (cells: string[]): string => `| ${columns.map((_, c) => cells[c] ?? "").join(" | ")} |`;
  return [
    renderLine(columns.map(({ heading }) => escapeMarkdown(heading))),
    renderLine(columns.map(({ align }) => (align === "left" ? ":--" : "--:"))),
    ...rows.map(({ cells, style }) => {
      const marker = EMPHASIS[style ?? "plain"];
      return renderLine(cells.map((cell) => cell.trim() && marker + escapeMarkdown(cell.trim()) + marker));
    }),
    ...(notes.length > 0 ? ["", escapeParagraph(notes.join(" "))] : []),
  ].join("\n");
}

/** Escapes inline markup in `text`, including what GitHub would turn into a link, a formula or an emoji. */
function escapeMarkdown(text: string): string {
  return escapeControlCharacters(text).replace(/[\\`*_[\]<>|~&$#@]|:(?=\/\/|\w+:)|(?<=www)\./gi, "\\$&");
}

/** Escapes inline markup in `text`, and leading characters that would start a list, a rule or a code block. */
function escapeParagraph(text: string): string {
  return escapeMarkdown(text.trim())
    .replace(/^[-+=]/, "\\$&")
    .replace(/^(\d+)([.)])/, "$1\\$2");
}
