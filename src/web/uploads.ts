/** Converts the files of an input element or a drop event to uploads. */
import type { Upload } from "./protocol.ts";

type FileEntry = [path: string, file: File];

export const createFileUpload = (file: File, path = file.name): Upload => ({
  path,
  isDirectory: false,
  contents: new Map([[path, file]]),
});

export const getDirectoryPrefix = (path: string): string => path.slice(0, path.lastIndexOf("/") + 1);

/**
 * Returns one upload for each leaf directory of `files`, and one for each other file. Skips hidden files,
 * and all but `result.json` in a directory that `--out` wrote.
 */
function groupUploads(files: readonly FileEntry[]): Upload[] {
  const paths = new Set(files.map(([path]) => path));
  const resultPaths = [...paths].filter(
    (path) => path.endsWith("/result.json") && paths.has(`${getDirectoryPrefix(path)}report.html`),
  );
  const isIncluded = (path: string): boolean =>
    !/(^|\/)\./.test(path) &&
    resultPaths.every((result) => path === result || !path.startsWith(getDirectoryPrefix(result)));
  const filesByDirectory = Map.groupBy(
    files.filter(([path]) => isIncluded(path)),
    ([path]) => getDirectoryPrefix(path),
  );
  return [...filesByDirectory].flatMap(([directory, entries]) =>
    directory === "" ||
    resultPaths.includes(entries[0][0]) ||
    [...filesByDirectory.keys()].some((other) => other !== directory && other.startsWith(directory))
      ? entries.map(([path, file]) => createFileUpload(file, path))
      : { path: directory.slice(0, -1), isDirectory: true, contents: new Map(entries) },
  );
}

export const getSelectedUploads = (files: Iterable<File>): Upload[] =>
  groupUploads(Array.from(files, (file) => [file.webkitRelativePath || file.name, file]));

async function listFilesRecursively(entry: FileSystemEntry): Promise<FileEntry[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const files: FileEntry[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (batch.length === 0) return files;
    files.push(...(await Promise.all(batch.map(listFilesRecursively))).flat());
  }
}

/** Returns the uploads of a drop event. Call it synchronously in the handler, after which the browser clears `items`. */
export async function readDroppedUploads({ items }: DataTransfer): Promise<Upload[]> {
  const fileLists = Array.from(items, async (item): Promise<FileEntry[]> => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? listFilesRecursively(entry) : file ? [[file.name, file]] : [];
  });
  return groupUploads((await Promise.all(fileLists)).flat());
}
