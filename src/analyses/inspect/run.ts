import {
  type Alignment,
  type CharacterCounts,
  countCharacters,
  countOccurrences,
  findAbsentResidues,
  getAlignmentLength,
  hasDnaComposition,
} from "../../data/alignment.ts";
import { AMINO_ACIDS, labelByAminoAcid } from "../../data/amino-acids.ts";
import { countAminoAcids, encodeCharacters, encodeNucleotides } from "../../data/characters.ts";
import { getGeneticCode } from "../../data/genetic-code.ts";
import { matchNames } from "../../data/name-matching.ts";
import { getMappedNames, withNameTable } from "../../data/name-table.ts";
import { compressPatterns } from "../../data/patterns.ts";
import {
  type DatasetInput,
  getResidueWarnings,
  type PrepareOptions,
  prepareDataset,
  validateSequences,
} from "../../data/prepare-dataset.ts";
import { describeExtraSequences, getMatchWarnings, keepSharedTaxa } from "../../data/shared-taxa.ts";
import { formatCount, formatQuotedList } from "../../data/text.ts";
import type { NamedTree } from "../../data/tree.ts";
import { maskAberrantSegments } from "../../inference/aberrant-segments.ts";
import { validateThreadCount } from "../../inference/dataset-settings.ts";
import { estimateMemory, type MemoryEstimate } from "../../inference/memory-estimate.ts";
import { formatOptionName, InputError } from "../../input-error.ts";
import { parseModel } from "../../io/model/model-name.ts";
import type { AlignmentFile } from "../../io/read.ts";
import { deduplicateModels, getDataKind } from "../../models/spec.ts";
import type { AberrantSegment } from "../../records/dataset.ts";
import type { InspectOptions } from "./options.ts";
import type { InspectedDataset, InspectedTree, TreeMatch } from "./result.ts";

/**
 * Describes the alignment of `input`, and how its names match its trees. DNA and unmatched names are reported, not
 * rejected. The options `translate`, `names` and `dropExtra` act as they do for a fit.
 */
export function inspectAlignment(
  input: DatasetInput & { readonly alignment: Pick<AlignmentFile, "format"> },
  options: Omit<PrepareOptions, "kind"> & InspectOptions = {},
): InspectedDataset {
  const { topologies = [] } = input;
  const source = withNameTable(input.alignment, options);
  const matching = matchTreeNames({ ...input, alignment: source });
  const shared = options.dropExtra
    ? keepSharedTaxa(source, topologies, options)
    : { alignment: { names: matching.names, sequences: source.sequences }, notices: matching.notices };
  const translation = options.translate ? validateSequences(shared.alignment, options) : undefined;
  const alignment = translation?.alignment ?? shared.alignment;
  const characterCounts = countCharacters(alignment.sequences);
  const isDna = !translation && hasDnaComposition(alignment, characterCounts);
  const protein = { kind: "protein", alignment } as const;
  const code = getGeneticCode(options.code);
  const notices = isDna
    ? [`The sequences look like DNA: a fit needs ${formatOptionName("translate")} or a codon model.`]
    : (translation?.notices ?? getResidueWarnings(alignment, characterCounts));
  const prediction = predictMemory(input, options);
  const patterns = compressPatterns(isDna ? encodeNucleotides(alignment) : encodeCharacters(protein, code));
  const sharedInput = { name: input.name, alignment: { ...source, ...shared.alignment } };
  return {
    name: input.name,
    taxa: alignment.names.length,
    sites: getAlignmentLength(alignment),
    patterns: patterns.patternWeights.length,
    residueCounts: isDna ? labelByAminoAcid(new Uint8Array(20)) : countAminoAcids(protein, code),
    notices: [...(source.notices ?? []), ...shared.notices, ...notices, ...prediction.notices],
    aberrantSegments: findAberrantSegments(sharedInput, options),
    fits: [],
    inspection: {
      format: source.format,
      dataType: isDna || translation ? "DNA" : "protein",
      gaps: countOccurrences(characterCounts, "-"),
      ambiguous: countAmbiguousCharacters(characterCounts, isDna ? "ACGTU-" : `${AMINO_ACIDS}-`),
      absentResidues: isDna ? [] : findAbsentResidues(characterCounts),
      identicalSequences: findIdenticalSequences(alignment),
      matches: matching.matches,
      ...(prediction.memory && { memory: prediction.memory }),
    },
  };
}

/** Returns the aberrant segments of `input`, or undefined if it has none or cannot be prepared as protein. */
function findAberrantSegments(
  input: DatasetInput,
  { translate, code }: PrepareOptions,
): AberrantSegment[] | undefined {
  try {
    return maskAberrantSegments(prepareDataset(input, { translate, code })).aberrantSegments;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return undefined;
  }
}

function predictMemory(
  input: DatasetInput,
  options: PrepareOptions & InspectOptions,
): { memory?: MemoryEstimate[]; notices: string[] } {
  const { models = [], threads = 1 } = options;
  validateThreadCount(threads);
  const specs = deduplicateModels(models.map((name) => parseModel(name, options)));
  if (specs.length === 0) return { notices: [] };
  try {
    const dataset = prepareDataset(input, { ...options, kind: getDataKind(specs[0]) });
    return {
      memory: specs.map((spec) => estimateMemory(dataset, spec, options, { threadCount: threads })),
      notices: [],
    };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return {
      notices: [`No memory is predicted, as a fit would be rejected. ${error.problem} ${error.remedy}`],
    };
  }
}

/** Returns the numbers of tips, branches, branch lengths and polytomies of a named tree, treated as unrooted. */
export function inspectTree({ name, tree: { tips, parent, lengths } }: NamedTree): InspectedTree {
  const degrees = new Int32Array(parent.length + 1).fill(1, 0, parent.length);
  for (const node of parent) degrees[node]++;
  return {
    name,
    tips: tips.length,
    tipNames: [...tips],
    branches: parent.length,
    lengths: lengths.filter((length) => !Number.isNaN(length)).length,
    polytomies: degrees.filter((count) => count > 3).length,
  };
}

function matchTreeNames({ alignment, topologies = [] }: DatasetInput): {
  names: readonly string[];
  matches: TreeMatch[];
  notices: string[];
} {
  const nameMatches = topologies.map(({ tree }) => matchNames(alignment, tree));
  const matches = nameMatches.map(({ names, extraSequences, extraTips }, i) => ({
    topology: topologies[i].name,
    matched: names.length - extraSequences.length,
    extraSequences: extraSequences.map((sequence) => names[sequence]),
    extraTips: [...extraTips],
  }));
  // There is at most one warning of each kind, however many trees there are.
  const notices = [...getMatchWarnings(nameMatches)];
  const unmatchedIndex = nameMatches.findIndex(({ extraSequences }) => extraSequences.length > 0);
  if (unmatchedIndex >= 0) {
    const problem = describeExtraSequences(topologies[unmatchedIndex], nameMatches[unmatchedIndex]);
    const hint = `A fit needs names that agree, a ${formatOptionName("names")} table, or ${formatOptionName("dropExtra")}.`;
    notices.push(`${problem} ${hint}`);
  }
  const prunedTips = [...new Set(nameMatches.flatMap(({ extraTips }) => extraTips))];
  const tipCount = formatCount(prunedTips.length, "tip");
  if (prunedTips.length > 0)
    notices.push(`A fit would prune ${tipCount} that the alignment lacks: ${formatQuotedList(prunedTips)}.`);
  return { names: nameMatches[0]?.names ?? getMappedNames(alignment), matches, notices };
}

function countAmbiguousCharacters(counts: CharacterCounts, unambiguous: string): Record<string, number> {
  const entries = Array.from(counts, (count, code) => [String.fromCharCode(code), count] as const);
  return Object.fromEntries(entries.filter(([symbol, count]) => count > 0 && !unambiguous.includes(symbol)));
}

/** Returns the names in each group of identical sequences. Sorts, because V8 hashes long strings by length alone. */
function findIdenticalSequences({ names, sequences }: Alignment): string[][] {
  const order = [...names.keys()];
  order.sort((a, b) => (sequences[a] === sequences[b] ? 0 : sequences[a] < sequences[b] ? -1 : 1));
  const groups: number[][] = [];
  order.forEach((row, i) => {
    if (i > 0 && sequences[row] === sequences[order[i - 1]]) groups[groups.length - 1].push(row);
    else groups.push([row]);
  });
  return groups
    .filter((group) => group.length > 1)
    .sort(([a], [b]) => a - b)
    .map((group) => group.map((row) => names[row]));
}
