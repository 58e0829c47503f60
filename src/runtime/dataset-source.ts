/** The stages of a dataset: text, parsed, and prepared for fitting. */
import { getAlignmentLength } from "../data/alignment.ts";
import type { Dataset, SiteLabels } from "../data/dataset.ts";
import { type DatasetInput, type PrepareOptions, prepareDataset } from "../data/prepare-dataset.ts";
import type { NamedTree, Tree } from "../data/tree.ts";
import { formatOptionName, InputError } from "../input-error.ts";
import { type AlignmentFile, readAlignment, readTrees } from "../io/read.ts";

/** The text of a dataset's files, in any format that the command reads. */
export interface DatasetText {
  /** The name in results and messages. Default `alignment`. */
  name?: string;
  alignment: string;
  /** One text, or several by name. Default: any trees in the alignment's text. */
  tree?: string | Readonly<Record<string, string>>;
  /** The site labels for `contrast`. */
  siteClasses?: SiteLabels;
}

/** A parsed dataset, with the options that will prepare it. */
export interface ParsedDataset extends DatasetInput {
  alignment: AlignmentFile;
  topologies: readonly NamedTree[];
  preparation: PrepareOptions;
}

export type LoadedDataset = ParsedDataset | Dataset;

export const isPrepared = (dataset: LoadedDataset): dataset is Dataset => !("preparation" in dataset);

export const isText = (dataset: Dataset | DatasetText): dataset is DatasetText => !("notices" in dataset);

export const getDatasetName = ({ name = "alignment" }: DatasetText | Dataset): string => name;

/** Returns `dataset` prepared for fitting, or unchanged if it is already prepared. */
export function ensurePrepared(dataset: LoadedDataset): Dataset {
  return isPrepared(dataset) ? dataset : prepareDataset(dataset, dataset.preparation);
}

/** Throws if `translate` is set for data of the codon `kind`. */
export function validateTranslation({ translate, kind }: PrepareOptions): void {
  if (!translate || kind !== "codon") return;
  const problem = `${formatOptionName("translate")} makes proteins, but a codon model needs the DNA.`;
  throw new InputError("option", problem, `Leave out ${formatOptionName("translate")}.`);
}

/** Returns `alignment`, with a warning in place of its own trees if `ignoresEmbeddedTrees` is set. */
export function applyEmbeddedTreeOption(
  alignment: AlignmentFile,
  { ignoresEmbeddedTrees }: PrepareOptions,
): AlignmentFile {
  if (!ignoresEmbeddedTrees || alignment.trees.length === 0) return alignment;
  const warning = `The tree in the alignment's file is ignored. To start the search from it, give that file again with ${formatOptionName("topologies")}.`;
  return { ...alignment, trees: [], notices: [...(alignment.notices ?? []), warning] };
}

/** Parses the alignment and trees in `text`, and attaches `options` for preparing them. */
export function parseDatasetText(text: DatasetText, options: PrepareOptions): ParsedDataset {
  const name = getDatasetName(text);
  const { tree = {} } = text;
  const treeTexts = Object.entries(typeof tree === "string" ? { tree } : tree);
  const { file = name } = options;
  const parsed = readAlignment(text.alignment, file);
  const alignment = treeTexts.length > 0 ? parsed : applyEmbeddedTreeOption(parsed, options);
  const topologies =
    treeTexts.length > 0
      ? treeTexts.flatMap(([stem, treeText]) => nameTrees(readTrees(treeText, stem), stem))
      : nameTrees(alignment.trees, name);
  return { name, alignment, topologies, siteClasses: text.siteClasses, preparation: { ...options, file } };
}

/** Returns `trees` with the names `stem`, `stem#2`, `stem#3` and so on. */
export function nameTrees(trees: readonly Tree[], stem: string): NamedTree[] {
  return trees.map((tree, i) => ({ name: i === 0 ? stem : `${stem}#${i + 1}`, tree }));
}

/** Returns the approximate size of `alignment` as text, in bytes. */
export function getAlignmentSize(alignment: (Dataset | DatasetText)["alignment"]): number {
  if (typeof alignment === "string") return alignment.length;
  return alignment.names.length * getAlignmentLength(alignment);
}
