/** Draws a tree's layout with box-drawing characters, for a terminal. */
import { escapeControlCharacters, measureColumns } from "../formatting.ts";
import { chooseBarLength, fitScale, type LabelledNode, shortenName } from "./tree-layout.ts";

const COLUMN_COUNT = 76;
const MAX_NAME_COLUMN_COUNT = 44;
const [LEFT, RIGHT, UP, DOWN] = [1, 2, 4, 8];
/** The character for each union of the directions in which lines leave a cell. */
const BOX_CHARACTERS = " ───│┘└┴│┐┌┬│┤├┼";

/**
 * Returns the lines of a drawing of `layoutNodes`, which are in pre-order and have label rows. Each node has one line,
 * and each branch at least one column. There is a scale bar if `unit` is given.
 */
export function drawTreeText(layoutNodes: readonly LabelledNode[], unit?: string): string[] {
  const nodes = layoutNodes.map((node) => ({
    ...node,
    label: shortenName(escapeControlCharacters(node.label), MAX_NAME_COLUMN_COUNT, measureColumns),
  }));
  const scale = fitScale(nodes, COLUMN_COUNT - 2, ({ label }) => measureColumns(label));
  // A node's line is 2y, because inner nodes lie between the rows of tips.
  const cells: number[][] = [];
  const labels: string[] = [];
  const addDirections = (line: number, column: number, directions: number): void => {
    (cells[line] ??= [])[column] |= directions;
  };
  const ancestors: { column: number; bottom: number }[] = [];
  for (const { x, y, top, bottom, label } of nodes) {
    const parent = ancestors.at(-1);
    const column = parent ? Math.max(parent.column + 1, Math.round(x * scale)) : 0;
    for (let cell = parent?.column ?? 0; cell < column; cell++) {
      addDirections(2 * y, cell, RIGHT);
      addDirections(2 * y, cell + 1, LEFT);
    }
    for (let line = 2 * top; line < 2 * bottom; line++) {
      addDirections(line, column, DOWN);
      addDirections(line + 1, column, UP);
    }
    labels[2 * y] = label;
    if (parent?.bottom === y) ancestors.pop();
    if (top < bottom) ancestors.push({ column, bottom });
  }
  const lines = cells.map((row, line) =>
    `${Array.from(row, (directions?: number) => BOX_CHARACTERS[directions ?? 0]).join("")} ${labels[line] ?? ""}`.trimEnd(),
  );
  if (!unit || scale === 0) return lines;
  const barLength = chooseBarLength(COLUMN_COUNT / 4 / scale);
  return [...lines, "", `├${"─".repeat(Math.round(barLength * scale) - 1)}┤ ${barLength} ${unit}`];
}
