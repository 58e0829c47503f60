import type { DataCell, DataTable } from "./data-table.ts";

const ROWS_PER_CHUNK = 200;

/** Formats `cell`. Text that starts like a formula gets a leading apostrophe, so that a spreadsheet does not evaluate it. */
function formatCell(cell: DataCell): string {
  return typeof cell === "string" && /^(\s*[=+\-@]|[\t\r])/.test(cell) ? `'${cell}` : String(cell ?? "");
}

/** Yields the text of a table in `format`, with its header, a few hundred rows at a time. */
export async function* formatTableChunks(
  { header, rows }: DataTable,
  format: "csv" | "tsv",
): AsyncGenerator<string> {
  const { writeToString } = await import("../io/fast-csv.ts");
  const options = { delimiter: format === "csv" ? "," : "\t", includeEndRowDelimiter: true };
  let chunk = [header.map(formatCell)];
  for (const row of rows) {
    if (chunk.length === ROWS_PER_CHUNK) {
      yield await writeToString(chunk, options);
      chunk = [];
    }
    chunk.push(row.map(formatCell));
  }
  yield await writeToString(chunk, options);
}
