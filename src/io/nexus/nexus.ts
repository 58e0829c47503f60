/** The alignment and trees of a NEXUS file. */
import { type SourceAlignment, withWarnings } from "../../data/alignment.ts";
import { formatCount, quoteText } from "../../data/text.ts";
import type { Tree } from "../../data/tree.ts";
import {
  assertSequenceType,
  createMultipleAlignmentsError,
  isSequenceType,
} from "../alignment/alignment-builder.ts";
import type { Scanner } from "../scanner.ts";
import { takeTree } from "../tree/newick.ts";
import { applyAssumptions } from "./nexus-assumptions.ts";
import {
  type CommandReader,
  createTaxonResolver,
  MATRIX_BLOCKS,
  readCommands,
  skipCommand,
  takeSettings,
  takeToken,
  takeTokens,
} from "./nexus-commands.ts";
import { takeMatrix } from "./nexus-matrix.ts";
import { SetCommandCollector } from "./nexus-sets.ts";

const TAXON_BLOCKS = ["taxa", ...MATRIX_BLOCKS];

/** Reads the trees of the NEXUS file under `scanner` and, with `readsAlignment`, its alignment if it has one. */
export function readNexus(
  scanner: Scanner,
  readsAlignment: boolean,
): { alignment?: SourceAlignment; trees: Tree[] } {
  const sets = new SetCommandCollector(scanner);
  const settings = new Map<string, string>();
  const trees: Tree[] = [];
  let labels: readonly string[] = [];
  let translation: ReadonlyMap<string, string> | undefined;
  let resolveTaxon: ((reference: string) => string) | undefined;
  let alignment: SourceAlignment | undefined;
  const sequenceMatrixIndexes: number[] = [];
  /** The matrices of non-sequence characters, such as traits. */
  const otherMatrices: { type: string; offset: number }[] = [];

  const limitToBlocks = (blocks: readonly string[], read: () => void): CommandReader => {
    return (block) => (blocks.includes(block) ? read() : skipCommand(scanner));
  };
  const readSettings = limitToBlocks(TAXON_BLOCKS, () => {
    for (const [key, value] of takeSettings(scanner)) settings.set(key, value);
  });
  const readTree = limitToBlocks(["trees"], () => {
    // Skips the tree's name and "=".
    while (scanner.seekToken() !== "(")
      if (takeToken(scanner) === undefined)
        throw scanner.createError("A TREE command has no tree.", "Add it, or remove the command.");
    resolveTaxon ??= createTaxonResolver(labels, translation);
    trees.push(takeTree(scanner, resolveTaxon));
  });
  readCommands(scanner, {
    ...(readsAlignment && sets.readers),
    begin: (block) => {
      sets.readers.begin(block);
      // A block inherits only the dimensions from earlier blocks.
      for (const key of settings.keys()) if (key !== "ntax" && key !== "nchar") settings.delete(key);
    },
    dimensions: readSettings,
    format: readSettings,
    taxlabels: limitToBlocks(TAXON_BLOCKS, () => {
      [labels, translation, resolveTaxon] = [takeTokens(scanner), undefined, undefined];
    }),
    matrix: limitToBlocks(MATRIX_BLOCKS, () => {
      const type = settings.get("datatype") ?? "protein";
      const hasSequences = isSequenceType(type) || /^mixed/i.test(type);
      if (hasSequences) sequenceMatrixIndexes.push(sets.matrixCount - 1);
      else otherMatrices.push({ type, offset: scanner.offset });
      if (!hasSequences || sequenceMatrixIndexes.length > 1 || !readsAlignment) skipCommand(scanner);
      else alignment = takeMatrix(scanner, settings, labels);
      if (labels.length === 0) labels = alignment?.names ?? [];
    }),
    translate: limitToBlocks(["trees"], () => {
      [translation, resolveTaxon] = [takeTranslation(scanner), undefined];
    }),
    tree: readTree,
    utree: readTree,
  });
  if (!readsAlignment) return { trees };
  if (sequenceMatrixIndexes.length > 1)
    throw createMultipleAlignmentsError(scanner, sequenceMatrixIndexes.length);
  if (!alignment) {
    for (const { type, offset } of otherMatrices) assertSequenceType(scanner, type, offset);
    return { trees };
  }
  const commands = sets.commands.filter(({ matrixIndex }) => matrixIndex === sequenceMatrixIndexes[0]);
  const warning = `Skipped ${formatCount(otherMatrices.length, "matrix", "matrices")} of characters other than sequences.`;
  const warnings = otherMatrices.length > 0 ? [warning] : [];
  return { alignment: withWarnings(applyAssumptions(alignment, commands), warnings), trees };
}

/** Consumes a TRANSLATE command, and returns the taxon name for each tip label. */
function takeTranslation(scanner: Scanner): Map<string, string> {
  const translation = new Map<string, string>();
  for (let label = takeToken(scanner); label !== undefined; label = takeToken(scanner)) {
    const name = takeToken(scanner);
    const separator = name && takeToken(scanner);
    if (!name || translation.has(label) || (separator !== undefined && separator !== ",")) {
      const problem = `The TRANSLATE entry ${quoteText(label)} is repeated, or is not a label and a name.`;
      throw scanner.createError(problem, "Put commas between entries, and quote names with spaces.");
    }
    translation.set(label, name);
    if (separator === undefined) break;
  }
  return translation;
}
