/** Renders a report as one self-contained HTML page. */

import { formatCount } from "../data/text.ts";
import { type Content, dropAbsent, type Methods, type Report, type Row, type Table } from "./document.ts";
import type { Plot } from "./figures/plotting.ts";
import { escapeMarkup } from "./formatting.ts";

/** The report's style sheet. It uses only system fonts, because the page must make no network request. */
const PAGE_STYLE = `
:root { color-scheme: light; --text: #1f2933; --muted: #616e7c; --line: #dde3e9; --tint: #f3f7fa; }
body { margin: 0; color: var(--text); font: 16px/1.55 system-ui, Helvetica, Arial, sans-serif; }
main { max-width: 920px; margin: 0 auto; padding: 32px 20px 64px; overflow-wrap: anywhere; }
h1 { margin: 0 0 16px; font-size: 26px; line-height: 1.25; }
h2 { margin: 40px 0 12px; padding-bottom: 4px; border-bottom: 1px solid var(--line); font-size: 19px; }
p { margin: 8px 0; }
.summary, .warning { margin: 12px 0; padding: 8px 18px; border-left: 4px solid #0072b2; background: var(--tint); }
.summary p:first-child { font-size: 18px; font-weight: 600; }
pre { font-size: 14px; white-space: pre-wrap; }
.warning { border-color: #e69f00; background: #fdf6e6; }
figure, .table { margin: 20px 0; }
figcaption, .notes, label, .references { color: var(--muted); font-size: 14px; }
.scroll { max-height: 900px; overflow: auto; }
svg { display: block; max-width: 100%; height: auto; margin-bottom: 6px; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 10px; text-align: right; white-space: nowrap; }
.left { min-width: 6em; text-align: left; }
.long { min-width: 18em; white-space: normal; }
thead th { position: sticky; top: 0; background: white; box-shadow: inset 0 -2px var(--text); }
tbody tr { border-bottom: 1px solid var(--line); }
tr.heading th { padding-top: 12px; color: var(--muted); text-align: left; }
tr.strong { background: var(--tint); font-weight: 600; }
label { cursor: pointer; }
.table:not(:has(input:checked)) tr.collapsed { display: none; }
.references { padding-left: 20px; }
#tree .scroll { max-height: none; }
#tree-named .scroll { margin-bottom: 6px; border: 1px solid var(--line); }
.pages { display: none; }
@media print {
  .scroll { max-height: none; overflow: visible; }
  svg { max-height: 85vh; }
  label, .scroll:has(+ .pages) { display: none; }
  .pages { display: block; }
  h2 { break-after: avoid; }
  figure:not(:has(.pages)), svg, tr { break-inside: avoid; }
}
`;

const CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
const MAX_UNWRAPPED_CELL_LENGTH = 40;

/** Returns the HTML page of `report`. `plots` are its figures, as `drawPlots` returns them. */
export function renderHtml(report: Report, plots: readonly Plot[]): string {
  const command = report.command ? `<pre>${escapeMarkup(report.command)}</pre>` : "";
  const renderItem = (content: Content): string => renderContent(content, plots);
  const body = [
    `<h1>${escapeMarkup(report.title)}</h1>`,
    `<div class="summary">${report.summary.map(renderParagraph).join("\n")}${command}</div>`,
    ...report.warnings.map((text) => `<p class="warning">${escapeMarkup(text)}</p>`),
    ...report.sections.map(({ heading, contents }) => renderSection(heading, contents.map(renderItem))),
    ...(report.methods ? [renderMethods(report.methods())] : []),
  ];
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${CONTENT_SECURITY_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${escapeMarkup(report.title)}</title>
<style>${PAGE_STYLE}</style>
</head>
<body>
<main>
${body.join("\n")}
</main>
</body>
</html>
`;
}

function renderSection(heading: string, elements: string[]): string {
  return `<section>\n<h2>${escapeMarkup(heading)}</h2>\n${elements.join("\n")}\n</section>`;
}

function renderParagraph(text: string): string {
  return `<p>${escapeMarkup(text).replaceAll(" = ", "&nbsp;=&nbsp;")}</p>`;
}

function renderMethods({ text, references }: Methods): string {
  const items = references.map((reference) => `<li>${escapeMarkup(reference)}</li>`);
  return renderSection("Methods", [renderParagraph(text), `<ul class="references">${items.join("\n")}</ul>`]);
}

function renderContent(content: Content, plots: readonly Plot[]): string {
  if (content.kind === "paragraph") return renderParagraph(content.text);
  if (content.kind === "code")
    return `<pre class="scroll">${content.lines.map(escapeMarkup).join("\n")}</pre>`;
  if (content.kind === "table") return renderTable(content);
  const plot = plots.find(({ id }) => id === content.id);
  if (!plot) return "";
  const caption = `<figcaption>${escapeMarkup(content.caption)}</figcaption>`;
  const pages = plot.pages ? `<div class="pages">${plot.pages.join("")}</div>` : "";
  return `<figure id="${escapeMarkup(content.id)}"><div class="scroll">${plot.svg}</div>${pages}${caption}</figure>`;
}

function renderTable({ columns, rows, notes }: Table): string {
  const renderCell = (tag: string, text: string, index: number): string =>
    `<${tag}${renderClasses(columns[index].align === "left" && "left", text.length > MAX_UNWRAPPED_CELL_LENGTH && "long")}>${escapeMarkup(text)}</${tag}>`;
  const renderRow = ({ cells, style, isCollapsed }: Row): string => {
    const content =
      style === "heading"
        ? `<th colspan="${columns.length}">${escapeMarkup(cells[0])}</th>`
        : columns.map((_, index) => renderCell("td", cells[index] ?? "", index)).join("");
    return `<tr${renderClasses(style, isCollapsed && "collapsed")}>${content}</tr>`;
  };
  const collapsedCount = rows.filter((row) => row.isCollapsed).length;
  return [
    `<div class="table"><div class="scroll"><table>`,
    `<thead><tr>${columns.map(({ heading }, index) => renderCell("th", heading, index)).join("")}</tr></thead>`,
    `<tbody>${rows.map(renderRow).join("\n")}</tbody></table></div>`,
    collapsedCount > 0
      ? `<label><input type="checkbox"> Show ${formatCount(collapsedCount, "more row")}</label>`
      : "",
    notes.length > 0 ? `<p class="notes">${escapeMarkup(notes.join(" "))}</p>` : "",
    "</div>",
  ].join("\n");
}

function renderClasses(...names: (string | false | undefined)[]): string {
  const classList = dropAbsent(names).join(" ");
  return classList && ` class="${classList}"`;
}
