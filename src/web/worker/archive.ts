import { Zip, ZipDeflate } from "fflate";
import { createResultView } from "../../analyses/registry.ts";
import type { Attachment } from "../../commands/analysis.ts";
import type { StoredResult } from "../../records/result.ts";
import { formatTableChunks } from "../../report/csv.ts";
import { createFileNamer, type FileSink } from "../../report/file-sink.ts";
import { streamResultJson, writeResultFiles } from "../../report/result-files.ts";
import type { RenderedResult } from "../protocol.ts";

/** Renders `result` as HTML, as JSON, and as a zip of the files that `--out` would write, with `attachments`. */
export async function renderResult(
  result: StoredResult,
  attachments: Iterable<Attachment> = [],
): Promise<RenderedResult> {
  const zipChunks: BlobPart[] = [];
  const zip = new Zip((error, chunk) => {
    if (error) throw error;
    zipChunks.push(chunk as BlobPart);
  });
  const getFileName = createFileNamer();
  const encoder = new TextEncoder();
  async function write(
    directory: string,
    stem: string,
    extension: string,
    chunks: Iterable<string> | AsyncIterable<string>,
  ): Promise<string> {
    const file = new ZipDeflate(getFileName(directory, stem, extension), { level: 1 });
    zip.add(file);
    for await (const chunk of chunks) file.push(encoder.encode(chunk));
    file.push(new Uint8Array(), true);
    return file.filename;
  }
  const writeTable: FileSink["writeTable"] = (table) =>
    write("", table.id, "tsv", formatTableChunks(table, "tsv"));
  const { title, html } = await writeResultFiles(createResultView(result), { write, writeTable });
  for (const { directory, stem, extension, chunks } of attachments)
    await write(directory, stem, extension, chunks);
  zip.end();
  const json = new Blob([...streamResultJson(result)], { type: "application/json" });
  return { title, html, json, zip: new Blob(zipChunks, { type: "application/zip" }) };
}
