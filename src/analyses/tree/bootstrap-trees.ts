/** The given trees of bootstrap replicates, which other runs inferred. */
import type { Dataset } from "../../data/dataset.ts";
import { formatQuotedList } from "../../data/text.ts";
import type { Tree } from "../../data/tree.ts";
import { formatOptionName, InputError } from "../../input-error.ts";
import { readTrees } from "../../io/read.ts";

/** Parses the Newick or NEXUS `text`, which was read from `file`. */
export const parseBootstrapTrees = (text: string, file = "bootstrapTrees"): Tree[] => readTrees(text, file);

/** Throws unless each of `trees` has exactly the taxa of `dataset`. */
export function assertSameTaxa(trees: readonly Tree[], { name, alignment }: Dataset): void {
  const taxa = new Set(alignment.names);
  trees.forEach(({ tips }, index) => {
    const extraTaxa = [...new Set(tips).difference(taxa)];
    const missingTaxa = [...taxa.difference(new Set(tips))];
    if (extraTaxa.length + missingTaxa.length === 0) return;
    const difference =
      extraTaxa.length > 0
        ? `has taxa that ${name} lacks: ${formatQuotedList(extraTaxa)}`
        : `lacks taxa of ${name}: ${formatQuotedList(missingTaxa)}`;
    const problem = `Tree ${index + 1} of ${formatOptionName("bootstrapTrees")} ${difference}.`;
    throw new InputError("names", problem, "Give the replicates of this alignment, with the same names.");
  });
}
