/** Draws a tree's layout as SVG. Lengths in this file are in pixels. */
import { escapeControlCharacters, escapeMarkup, measureColumns } from "../formatting.ts";
import { FONT_FAMILY, PALETTE, TEXT_COLOUR } from "./plotting.ts";
import { chooseBarLength, fitScale, type LabelledNode, shortenName } from "./tree-layout.ts";

const WIDTH = 880;
const MARGIN = 12;
/** The distance from a node to its label. */
const LABEL_GAP = 4;
const NAME_FONT_SIZE = 12;
const SUPPORT_FONT_SIZE = 10;
const MAX_NAME_WIDTH = 560;
/** The height of a line of the key: the legend and the scale bar. */
const KEY_LINE_HEIGHT = 24;
/** The maximum height of the rows on one printed page. With its key, such a page fits on A4 or Letter paper. */
const PAGE_HEIGHT = 960;
/** The row height at which a name and the supports half a row from it cannot overlap. */
export const LABEL_ROW_HEIGHT = 24;

export interface SvgStyle {
  rowHeight: number;
  strokeWidth: number;
  /** The unit of the branch lengths. If it is absent, there is no scale bar. */
  unit?: string;
  legend?: readonly { name: string; colour: string }[];
  getBranchColour?: (branch: number) => string;
}

/** Upper bounds on character widths in Helvetica, Arial and the wider DejaVu Sans, in ems. The first match applies. */
const CHARACTER_WIDTHS: readonly [RegExp, number][] = [
  [/[ !'(),\-./:;I[\]fijlrt|]/, 0.42],
  [/[%@MWmw]/, 1.02],
  [/[\d_a-z]/, 0.64],
  [/[!-~]/, 0.84],
];

/** Returns an upper bound on the width of `text`, in ems. */
function estimateEms(text: string): number {
  let width = 0;
  for (const character of text)
    width +=
      CHARACTER_WIDTHS.find(([pattern]) => pattern.test(character))?.[1] ??
      Math.min(measureColumns(character), 1.3);
  return width;
}

const measureName = (text: string): number => NAME_FONT_SIZE * estimateEms(text);
const round = (value: number): number => Math.round(100 * value) / 100;

/** Returns `name` as it is drawn: with control characters escaped, and shortened if it is very long. */
export const fitName = (name: string): string =>
  shortenName(escapeControlCharacters(name), MAX_NAME_WIDTH, measureName);

/** Returns a `text` element whose capitals are centred on `y`. `title` is its tooltip. */
function drawText(x: number, y: number, text: string, fontSize = NAME_FONT_SIZE, title?: string): string {
  const tooltip = title === undefined ? "" : `<title>${escapeMarkup(title)}</title>`;
  return `<text x="${round(x)}" y="${round(y + 0.35 * fontSize)}">${escapeMarkup(text)}${tooltip}</text>`;
}

const drawPath = (commands: string, colour: string, width: number): string =>
  `<path d="${commands}" fill="none" stroke="${colour}" stroke-width="${width}" stroke-linecap="square"/>`;

/** Returns the elements and height of the key above a tree that has `scale` pixels per unit of length. */
function drawKey({ unit, legend = [] }: SvgStyle, scale: number): { elements: string[]; height: number } {
  const entries = legend.map(({ name, colour }) => ({ text: fitName(name), colour, length: 16, width: 4 }));
  if (unit && scale > 0) {
    const barLength = chooseBarLength(WIDTH / 6 / scale);
    entries.unshift({
      text: `${barLength} ${unit}`,
      colour: TEXT_COLOUR,
      length: barLength * scale,
      width: 1.5,
    });
  }
  let [x, y] = [MARGIN, KEY_LINE_HEIGHT / 2];
  const elements = entries.map(({ text, colour, length, width }) => {
    const entryWidth = length + 2 * LABEL_GAP + measureName(text);
    if (x + entryWidth > WIDTH - MARGIN) [x, y] = [MARGIN, y + KEY_LINE_HEIGHT];
    const line = `<path d="M${round(x)} ${y}h${round(length)}" stroke="${colour}" stroke-width="${width}"/>`;
    const element = line + drawText(x + length + 2 * LABEL_GAP, y, text);
    x += entryWidth + 2 * MARGIN;
    return element;
  });
  return { elements, height: entries.length > 0 ? y + KEY_LINE_HEIGHT / 2 : 0 };
}

/** Returns the SVG document of the nodes with `firstRow` − ½ ≤ `y` < `endRow` − ½, and of the lines that cross those rows. */
function drawRows(
  nodes: readonly LabelledNode[],
  style: SvgStyle,
  scale: number,
  [firstRow, endRow]: readonly [number, number],
): string {
  const { rowHeight, strokeWidth, getBranchColour = () => TEXT_COLOUR } = style;
  const key = drawKey(style, scale);
  const [minY, maxY] = [firstRow - 0.5, endRow - 0.5];
  const toPixelX = (x: number): number => round(MARGIN + x * scale);
  const toPixelY = (y: number): number => round(key.height + MARGIN + (y - minY) * rowHeight);
  const commandsByColour = new Map<string, string[]>();
  const names: string[] = [];
  const supports: string[] = [];
  for (const { x, y, parentX, top, bottom, name, label, branch } of nodes) {
    if (bottom < minY || top > maxY) continue;
    const commands = commandsByColour.getOrInsert(getBranchColour(branch), []);
    const [pixelX, pixelY] = [toPixelX(x), toPixelY(y)];
    if (top < bottom)
      commands.push(`M${pixelX} ${toPixelY(Math.max(top, minY))}V${toPixelY(Math.min(bottom, maxY))}`);
    if (y < minY || y >= maxY) continue;
    if (branch >= 0) commands.push(`M${toPixelX(parentX)} ${pixelY}H${pixelX}`);
    if (!label) continue;
    if (name === undefined) supports.push(drawText(pixelX + LABEL_GAP, pixelY, label, SUPPORT_FONT_SIZE));
    else
      names.push(
        drawText(pixelX + LABEL_GAP, pixelY, label, NAME_FONT_SIZE, label === name ? undefined : name),
      );
  }
  const height = Math.ceil(toPixelY(maxY) + MARGIN);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" font-family="${FONT_FAMILY}" font-size="${NAME_FONT_SIZE}" fill="${TEXT_COLOUR}">`,
    `<rect width="${WIDTH}" height="${height}" fill="white"/>`,
    `<g class="key">${key.elements.join("")}</g>`,
    `<g class="branches">${Array.from(commandsByColour, ([colour, commands]) => drawPath(commands.join(""), colour, strokeWidth)).join("")}</g>`,
    `<g class="names">${names.join("")}</g>`,
    `<g class="supports" font-size="${SUPPORT_FONT_SIZE}" fill="${PALETTE[0]}">${supports.join("")}</g>`,
    "</svg>",
  ].join("\n");
}

/** Returns the SVG document of `nodes` and, if it is too tall for one printed page, a document for each page. */
export function drawTreeSvg(
  nodes: readonly LabelledNode[],
  style: SvgStyle,
): { svg: string; pages?: string[] } {
  const scale = fitScale(
    nodes,
    WIDTH - 2 * MARGIN - LABEL_GAP,
    ({ name, label }) => (name === undefined ? SUPPORT_FONT_SIZE : NAME_FONT_SIZE) * estimateEms(label),
  );
  const rowCount = nodes.filter(({ name }) => name !== undefined).length;
  const svg = drawRows(nodes, style, scale, [0, rowCount]);
  // A tree that needs only a small reduction is printed on one page.
  if (rowCount * style.rowHeight <= 1.25 * PAGE_HEIGHT) return { svg };
  const pageCount = Math.ceil((rowCount * style.rowHeight) / PAGE_HEIGHT);
  const getFirstRow = (page: number): number => Math.round((page * rowCount) / pageCount);
  const pages = Array.from({ length: pageCount }, (_, page) =>
    drawRows(nodes, style, scale, [getFirstRow(page), getFirstRow(page + 1)]),
  );
  return { svg, pages };
}
