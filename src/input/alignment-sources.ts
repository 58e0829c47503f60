/** Expands a command's operands to a list of alignments. */
import { resolve } from "node:path";
import { files } from "#files";
import { splitAlignment } from "../data/partition.ts";
import { InputError } from "../input-error.ts";
import { type AlignmentFile, readAlignment } from "../io/read.ts";
import { readPartitions } from "../io/sites/partition-files.ts";
import { getAlignmentSize } from "../runtime/dataset-source.ts";
import type { DatasetSource } from "../runtime/task-runner.ts";
import { AlignmentFileFilter } from "./alignment-filter.ts";
import { getDistinctNames, isDirectory, isNamedAsTree, listFiles, resolveListedPath } from "./file-names.ts";
import { type InputFiles, TABLE_INPUT } from "./input-files.ts";

/** The source of one dataset's alignment, which is usually not yet read. */
export interface AlignmentSource extends DatasetSource {
  path: string;
  /** The parsed alignment, if it cannot be read again from `path`: for a pipe, or a partition of an alignment. */
  alignment?: AlignmentFile;
  isPartition?: boolean;
}

/** Typical compression ratio of an alignment, for estimating its size. */
const GZIP_RATIO = 5;

/** Returns the `operands`, then the paths in any `list` file, resolved against that file's directory. */
export async function readInputPaths(
  { operands, list }: { operands: string[]; list?: string },
  inputs: InputFiles,
): Promise<string[]> {
  if (list === undefined) return operands;
  const lines = await inputs.read(list, (text) => text.split(/[\r\n]+/), TABLE_INPUT);
  const paths = lines.map((line) => line.trim()).filter(Boolean);
  return operands.concat(paths.map((path) => resolveListedPath(path, list)));
}

/** Throws if one of `operands` is a tree file. Without `-t`, the other datasets would silently get inferred trees. */
export async function rejectTreeOperands(operands: readonly string[], inputs: InputFiles): Promise<void> {
  for (const path of operands)
    if (isNamedAsTree(path) && files.getStats(path)?.isFile()) await inputs.read(path, readAlignment);
}

/** Lists the alignments in the files and directories `operands`. In directories, `otherInputs` are excluded. */
export async function listSources(
  operands: readonly string[],
  otherInputs: readonly string[],
  inputs: InputFiles,
  prefersDna: boolean,
): Promise<AlignmentSource[]> {
  const excludedPaths = new Set(otherInputs.map((path) => resolve(path)));
  const filter = new AlignmentFileFilter(prefersDna);
  const pathsByOperand: string[][] = [];
  for (const file of operands) {
    const paths = isDirectory(file)
      ? await filter.filterDirectory(listFiles(file).filter((path) => !excludedPaths.has(resolve(path))))
      : [file];
    const hint = "Subdirectories are not searched.";
    if (paths.length === 0)
      throw new InputError("file", "This directory contains no alignment.", hint, { file });
    pathsByOperand.push(paths);
  }
  const paths = filter.filterOperands(pathsByOperand.flat());
  const names = getDistinctNames(paths);
  const seenPaths = new Set<string>();
  const sources: AlignmentSource[] = [];
  for (const [i, path] of paths.entries()) {
    if (seenPaths.has(resolve(path)))
      throw new InputError("file", "This alignment was given twice.", "Give it once.", { file: path });
    seenPaths.add(resolve(path));
    const stats = files.getStats(path);
    const alignment = path === "-" || stats?.isFIFO() ? await inputs.read(path, readAlignment) : undefined;
    const fileSize = (stats?.size ?? 0) * (path.endsWith(".gz") ? GZIP_RATIO : 1);
    sources.push({
      name: names[i],
      path,
      size: alignment ? getAlignmentSize(alignment) : fileSize,
      alignment,
    });
  }
  filter.emitWarnings(paths);
  return sources;
}

/** Returns `tests`, using the path as the name where a `training` source has that name. Throws if a file is in both. */
export function renameTestSources(
  training: readonly AlignmentSource[],
  tests: readonly AlignmentSource[],
): AlignmentSource[] {
  const trainingPaths = new Set(training.map(({ path }) => resolve(path)));
  const trainingNames = new Set(training.map(({ name }) => name));
  return tests.map((source) => {
    const file = source.path;
    const problem = "This alignment is both trained on and tested.";
    if (trainingPaths.has(resolve(file)))
      throw new InputError("file", problem, "Use disjoint sets.", { file });
    if (!trainingNames.has(source.name)) return source;
    files.warn("A training alignment has the same name. If it is the same gene, the test is biased.", file);
    return { ...source, name: file };
  });
}

/** Returns a source for each partition that `partitionFile` defines on the only alignment in `sources`. */
export async function splitSource(
  sources: readonly AlignmentSource[],
  partitionFile: string,
  inputs: InputFiles,
): Promise<AlignmentSource[]> {
  if (sources.length !== 1) {
    const problem = `--partitions divides one alignment, but ${sources.length} were given.`;
    throw new InputError("option", problem, "Give only the concatenated one.");
  }
  const { path, alignment: concatenated = await inputs.read(path, readAlignment) } = sources[0];
  const partitions = splitAlignment(concatenated, await inputs.read(partitionFile, readPartitions), path);
  return partitions.map(({ name, alignment }) => {
    return { name, path, size: getAlignmentSize(alignment), alignment, isPartition: true };
  });
}
