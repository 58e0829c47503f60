/** The site labels of `--site-classes`: one file for all datasets, or a directory with a file for each. */
import { resolve } from "node:path";
import type { SourceAlignment } from "../data/alignment.ts";
import type { SiteLabels } from "../data/dataset.ts";
import { readAnnotation } from "../io/sites/site-annotation.ts";
import { readSiteLabels, type SiteLabelOptions } from "../io/sites/site-label-table.ts";
import { mapToFileColumns } from "../io/sites/site-numbering.ts";
import type { Notify } from "../io/spelling.ts";
import type { AlignmentSource } from "./alignment-sources.ts";
import { getFileStem, isDirectory, isNamedAsTree, listFiles, requireSingleFile } from "./file-names.ts";
import type { InputFiles } from "./input-files.ts";
import { parseRows } from "./table-files.ts";

type LabelOptions = Pick<SiteLabelOptions, "column" | "reference">;
/** The site-label options for all datasets, with either the label directory or the text of their common label file. */
export type LabelSetup = LabelOptions & ({ directory: string } | { text: string; file: string });

/** Reads the label file at `path` for all datasets or, if `path` is a directory, indexes its files by stem. */
export async function openLabels(
  path: string,
  options: LabelOptions,
  inputs: InputFiles,
): Promise<{ setup: LabelSetup; findLabelFiles?: (source: AlignmentSource) => string[] }> {
  if (!isDirectory(path))
    return { setup: await inputs.read(path, (text, file) => ({ ...options, text, file })) };
  const files = listFiles(path).filter((file) => !isNamedAsTree(file));
  const indexes = [
    Map.groupBy(files, getFileStem),
    Map.groupBy(files, (file) => getFileStem(getFileStem(file))),
  ];
  // Label files by priority: `gene.tsv`, `gene.sites.tsv`, then the annotated alignment file itself.
  const findLabelFiles = (source: AlignmentSource): string[] => {
    const stem = source.isPartition ? source.name : getFileStem(source.path);
    const matches = indexes.map((index) => index.get(stem) ?? []);
    const otherFiles = matches.map((paths) => paths.filter((file) => resolve(file) !== resolve(source.path)));
    return [...otherFiles, ...matches].find(({ length }) => length > 0) ?? [];
  };
  return { setup: { ...options, directory: path }, findLabelFiles };
}

/** Reads the site labels of `alignment`. In a per-partition label file, positions are relative to the partition. */
export async function readDatasetLabels(
  { name, isPartition, labelFiles = [] }: AlignmentSource & { labelFiles?: readonly string[] },
  alignment: SourceAlignment,
  setup: LabelSetup,
  inputs: InputFiles,
  notify: Notify,
): Promise<SiteLabels> {
  const parseLabels = async (text: string, file: string, target = alignment): Promise<SiteLabels> => {
    const options = { column: setup.column, reference: setup.reference, file, notify };
    return (
      readAnnotation(text, target, options) ?? readSiteLabels(await parseRows(text, file), target, options)
    );
  };
  if ("text" in setup) return parseLabels(setup.text, setup.file);
  const path = requireSingleFile({ directory: setup.directory, files: labelFiles }, name, "label");
  if (!isPartition) return inputs.read(path, parseLabels);
  const partition = { ...alignment, fileColumns: undefined };
  return mapToFileColumns(
    await inputs.read(path, (text, file) => parseLabels(text, file, partition)),
    alignment,
  );
}
