import { formatOptionName, InputError } from "../input-error.ts";
import { getFirstWord } from "./alignment.ts";
import type { Dataset } from "./dataset.ts";
import { matchNames, type NameMatch, normaliseName, suggestTip } from "./name-matching.ts";
import { getMappedNames, type NamedAlignment } from "./name-table.ts";
import { formatCount, formatQuotedList, quoteText } from "./text.ts";
import { type NamedTree, pruneTree, type Tree } from "./tree.ts";

const RENAME_HINT = `Make the names agree, or pair them in a ${formatOptionName("names")} table`;

/** Restricts `source` and `topologies` to the taxa that they have in common, and gives each taxon one name. */
export function keepSharedTaxa(
  source: NamedAlignment,
  topologies: readonly NamedTree[],
  { dropExtra, file }: { dropExtra?: boolean; file?: string },
): Pick<Dataset, "alignment" | "topologies" | "notices" | "otherNames"> {
  const { sequences } = source;
  if (topologies.length === 0)
    return { alignment: { names: getMappedNames(source), sequences }, topologies, notices: [] };
  const matches = topologies.map(({ tree }) => matchNames(source, tree));
  const [[match], [firstTopology]] = [matches, topologies];
  const { names, extraSequences, extraTips } = match;
  const getTaxa = ({ sequenceOf, extraTips }: NameMatch): string[] => [
    ...Array.from(sequenceOf).flatMap((sequence) => (sequence < 0 ? [] : names[sequence])),
    ...extraTips,
  ];
  for (let i = 1; i < matches.length; i++)
    assertSameTaxa([firstTopology.name, topologies[i].name], getTaxa(match), getTaxa(matches[i]));

  const extraNames = extraSequences.map((i) => names[i]);
  const hasTooFewTaxa = names.length - extraNames.length < 2;
  if (extraNames.length > 0) assertNoMalformedNames(extraNames, extraTips, file);
  if (extraNames.length > 0 && (!dropExtra || hasTooFewTaxa)) {
    const hint = hasTooFewTaxa
      ? `${RENAME_HINT}: ${formatOptionName("dropExtra")} would leave fewer than two. The tree's tips are ${formatQuotedList(firstTopology.tree.tips)}.`
      : `${RENAME_HINT}, or leave these sequences out with ${formatOptionName("dropExtra")}.`;
    throw new InputError("names", describeExtraSequences(firstTopology, match), hint, { file });
  }

  const dropped = new Set(extraSequences);
  const isKept = (_: string, i: number): boolean => !dropped.has(i);
  return {
    alignment: { names: names.filter(isKept), sequences: sequences.filter(isKept) },
    topologies: topologies.map(({ name, tree }, i) => ({ name, tree: applyMatch(tree, matches[i], names) })),
    otherNames: [
      ...firstTopology.tree.tips.map(
        (tipName, tip) => [tipName, names[match.sequenceOf[tip]] ?? null] as const,
      ),
      ...source.names.map((name, i) => [name, dropped.has(i) ? null : names[i]] as const),
    ].filter(([original, name]) => original !== name),
    notices: [
      ...getMatchWarnings(matches),
      extraNames.length > 0 &&
        `Dropped ${formatCount(extraNames.length, "sequence")} that the tree lacks: ${listExtraSequences(firstTopology.tree, match)}.`,
      extraTips.length > 0 &&
        `Pruned ${formatCount(extraTips.length, "tip")} that the alignment lacks from the tree: ${formatQuotedList(extraTips)}.`,
    ].filter((warning) => warning !== false),
  };
}

/** Renames the matched tips of `tree` to their sequences' `names`, and prunes the unmatched tips. */
function applyMatch(tree: Tree, { sequenceOf }: NameMatch, names: readonly string[]): Tree {
  const { parent, lengths, nodeIds, root, supports, markedTips } = tree;
  const tips = tree.tips.map((name, tip) => names[sequenceOf[tip]] ?? name);
  // A suffix that was parsed as a branch mark may belong to the sequence name.
  const isPartOfName = (tip: number): boolean =>
    tips[tip] !== tree.tips[tip] && tips[tip] === markedTips?.[tip];
  const marks = tree.marks?.map((mark, tip) => (isPartOfName(tip) ? undefined : mark));
  const renamed = { tips, parent, lengths, nodeIds, root, supports, ...(marks?.some(Boolean) && { marks }) };
  return pruneTree(renamed, (_, tip) => sequenceOf[tip] >= 0);
}

/** Returns the first nonempty list of warnings in `matches`, because trees with the same tip names repeat them. */
export function getMatchWarnings(matches: readonly NameMatch[]): readonly string[] {
  return matches.find(({ notices }) => notices.length > 0)?.notices ?? [];
}

/** Explains why `sequence` was not matched to one of its candidate tips. */
function describeAmbiguity(sequence: number, tips: readonly string[], match: NameMatch): string {
  const { names, sequenceOf, candidateTips } = match;
  const candidates = candidateTips.get(sequence) ?? [];
  if (candidates.length > 1)
    return `matches the tips ${formatQuotedList(candidates.map((tip) => tips[tip]))}`;
  const [tip] = candidates;
  const otherSequences = [...candidateTips.keys()].filter(
    (i) => i !== sequence && candidateTips.get(i)?.includes(tip),
  );
  const otherNames = (sequenceOf[tip] >= 0 ? [sequenceOf[tip], ...otherSequences] : otherSequences).map(
    (i) => names[i],
  );
  if (otherNames.length === 0) return `is it the tip ${quoteText(tips[tip])}?`;
  return `matches the tip ${quoteText(tips[tip])}, as ${otherNames.length > 1 ? "do" : "does"} ${formatQuotedList(otherNames)}: paralogues?`;
}

/** Lists the sequences that a tree lacks, each with its most probable counterpart in the tree. */
function listExtraSequences({ tips, innerLabels = [] }: Tree, match: NameMatch): string {
  const { names, extraSequences, extraTips, candidateTips } = match;
  const extraNames = extraSequences.map((i) => names[i]);
  return formatQuotedList(extraNames, (name) => {
    const sequence = extraSequences[extraNames.lastIndexOf(name)];
    if (innerLabels.some((label) => normaliseName(label) === normaliseName(name)))
      return `${quoteText(name)} (the label of an inner node: is a comma missing before it?)`;
    if (candidateTips.get(sequence)?.length)
      return `${quoteText(name)} (${describeAmbiguity(sequence, tips, match)})`;
    const tip = suggestTip(name, extraTips);
    return tip === undefined ? quoteText(name) : `${quoteText(name)} (the tree has ${quoteText(tip)})`;
  });
}

/** Returns a sentence that lists the sequences that `match` found to be missing from `tree`. */
export function describeExtraSequences({ name, tree }: NamedTree, match: NameMatch): string {
  const { names, extraSequences } = match;
  return `The tree ${quoteText(name)} lacks ${extraSequences.length} of the ${names.length} sequences: ${listExtraSequences(tree, match)}.`;
}

function assertSameTaxa(treeNames: readonly string[], taxaA: string[], taxaB: string[]): void {
  const findMissing = (taxa: string[], candidates: string[]): string[] => {
    const present = new Set(taxa.map(normaliseName));
    return candidates.filter((taxon) => !present.has(normaliseName(taxon)));
  };
  const differences = [findMissing(taxaB, taxaA), findMissing(taxaA, taxaB)].flatMap((taxa, i) =>
    taxa.length > 0 ? `only ${quoteText(treeNames[i])} has ${formatQuotedList(taxa)}` : [],
  );
  if (differences.length === 0 && taxaA.length === taxaB.length) return;
  const problem = `The trees have different taxa: ${differences.join("; ") || "one spells a name in two ways"}.`;
  const hint =
    "Likelihoods are comparable only on the same sequences, so prune the trees to their common taxa.";
  throw new InputError("tree", problem, hint);
}

/** Throws for a duplicate name or a missing comma, which look like extra sequences that `dropExtra` would discard. */
function assertNoMalformedNames(extraNames: string[], extraTips: readonly string[], file?: string): void {
  const namesByWord = Map.groupBy(extraNames, getFirstWord);
  for (const tip of extraTips) {
    const headerCount = namesByWord.get(tip)?.length ?? 0;
    if (headerCount > 1) {
      const problem = `Duplicate name ${quoteText(tip)}: ${headerCount} headers start with it.`;
      throw new InputError("names", problem, "Give each sequence a unique name.", { file });
    }
    const words = tip.split(/\s+/);
    if (words.length > 1 && words.every((word) => namesByWord.has(word))) {
      const problem = `The tree's tip ${quoteText(tip)} joins the names of ${words.length} sequences.`;
      throw new InputError("names", problem, "Add the missing comma to the tree.", { file });
    }
  }
}
