/** Tests whether sets of one gene's branches differ in their property weights. */
import { Matrix, solve } from "ml-matrix";
import type { Dataset } from "../../../data/dataset.ts";
import { normaliseName, suggestTip } from "../../../data/name-matching.ts";
import { countVariableSites, type Patterns } from "../../../data/patterns.ts";
import { formatCount, formatQuotedList, quoteText } from "../../../data/text.ts";
import { BACKGROUND, countTipsBelow, type Tree } from "../../../data/tree.ts";
import { maskAberrantSegments } from "../../../inference/aberrant-segments.ts";
import type { ExecutionContext } from "../../../inference/fitting/context.ts";
import { LikelihoodObjective } from "../../../inference/fitting/objective.ts";
import { formatOptionName, InputError, selectByFrontEnd } from "../../../input-error.ts";
import type { CladeRow } from "../../../io/table/group-table.ts";
import { createBranchSetModel, getConfoundedTerms } from "../../../models/branch-set-model.ts";
import { createGroupEffects, createSlopeEffect, getIndexedId } from "../../../models/linked-models.ts";
import { computeChiSquareTail } from "../../../numeric/distributions.ts";
import {
  addScaled,
  dot,
  findMaxIndex,
  multiplyBy,
  normaliseBySum,
  subtractVectors,
  sum,
} from "../../../numeric/vectors.ts";
import type { TreeRecord } from "../../../records/dataset.ts";
import type { ClassOptions } from "../options.ts";
import { createContrastFitter } from "../protein-fits.ts";
import type { CompositionTest, ContrastDataset, PartitionRecord } from "../result.ts";
import { createEqualityHypothesis, fitHypotheses } from "./hypotheses.ts";
import {
  analysePartitions,
  type BaselineFit,
  createGeneContrast,
  fitBaseline,
  fitMaskedBaseline,
  maximiseFromValues,
  type PartitionAnalysis,
} from "./partition-fits.ts";
import { applyFocus, listPartitionNames } from "./partition-names.ts";

/** The minimum expected number of substitutions in a branch set. With fewer, six property weights can fit them exactly. */
const MIN_SUBSTITUTION_COUNT = 10;
const LENGTH_LEVEL_COUNT = 3;

interface BranchSets {
  sets: Pick<PartitionRecord, "name" | "size" | "changes">[];
  /** The index in `sets` of each branch's set. */
  setIndexes: number[];
}

/** The assignment of branches to copies of the substitution model, each with its own property weights. */
interface ModelCopies {
  /** The index of each branch's model copy. */
  copyIndexes: Int32Array;
  /** The index of each model copy's branch set. */
  copySets: number[];
  /** Each model copy's mean ln(branch length) minus that of all branches, weighted by substitution counts. */
  lengthScores?: number[];
}

/** Returns the record of `dataset` with a contrast among the branch sets of `options.clades`, or of its tree's marks. */
export async function compareBranchSets(
  dataset: Dataset,
  options: ClassOptions & { dropExtra?: boolean },
  context: ExecutionContext,
): Promise<ContrastDataset> {
  const { clades, dropExtra, ignoreLength } = options;
  const warnings: string[] = [];
  const taxonGroups = clades && matchCladeTaxa(dataset, clades, warnings, dropExtra);
  const marks = clades ? [] : getBranchMarks(dataset);
  // Branch marks that define the sets are removed, so that the record has no warning about ignoring them.
  const topologies = dataset.topologies.map((topology) =>
    clades ? topology : { ...topology, tree: { ...topology.tree, marks: undefined } },
  );
  const { fitter, spec } = await createContrastFitter({ ...dataset, topologies }, options, context);
  const baseline = await fitBaseline(fitter, spec);
  const { dataset: maskedDataset, aberrantSegments } = maskAberrantSegments(dataset);
  const maskedBaseline = aberrantSegments ? await fitMaskedBaseline(baseline, maskedDataset) : baseline;
  const { likelihood, model } = maskedBaseline.fit.objective;
  const { lengths } = maskedBaseline.fit.point.values;
  const { tree, patterns } = likelihood;
  const substitutionCounts = multiplyBy(lengths.slice(), likelihood.getBranchSiteCounts(model));
  const labels = taxonGroups ? labelCladeBranches(tree, taxonGroups) : marks;
  const { sets, setIndexes } = createBranchSets(labels, substitutionCounts, options, warnings);

  const setCopies: ModelCopies = { copyIndexes: Int32Array.from(setIndexes), copySets: [...sets.keys()] };
  const testedCopies = ignoreLength ? setCopies : assignLengthLevels(setIndexes, lengths, substitutionCounts);
  const contrast = await createGeneContrast(
    "branches",
    analyseBranchSets,
    { ...baseline, sets, ...setCopies },
    ignoreLength && !aberrantSegments ? undefined : { ...maskedBaseline, sets, ...testedCopies },
    ignoreLength ? "masked" : "byLength",
  );
  contrast.classes.forEach((set, index) => {
    if (set.name === BACKGROUND) return;
    const isInSet = (branch: number): boolean => setIndexes[branch] === index;
    const isMember = clades ? tree.tips.map((_, tip) => isInSet(tip)) : findCladeTips(tree, isInSet);
    set.composition = compareFrequencies(patterns, isMember, model.exchanges.alphabet);
  });
  const { record } = baseline;
  const classOf = setIndexes.map((index) => sets[index].name);
  contrast.tree = { ...(record.leadingTree as TreeRecord), dataset: dataset.name, classOf };
  return { ...record, notices: [...record.notices, ...warnings], aberrantSegments, contrast };
}

/** Returns the group in `clades` of each sequence that has one. A taxon that only the tree has is not an error. */
function matchCladeTaxa(
  { alignment, otherNames = [], topologies }: Dataset,
  clades: readonly CladeRow[],
  warnings: string[],
  allowsExtraTaxa = false,
): Map<string, string> {
  const aliases = [...otherNames, ...alignment.names.map((name) => [name, name])];
  const sequenceNames = new Map(aliases.map(([alias, name]) => [normaliseName(alias), name]));
  const extraRows = clades.filter(({ taxon }) => !sequenceNames.has(normaliseName(taxon)));
  if (extraRows.length > 0) {
    const [{ taxon, file, line }] = extraRows;
    const extraTaxa = `${formatCount(extraRows.length, "taxon", "taxa")} of the table: ${formatQuotedList(extraRows.map((row) => row.taxon))}.`;
    if (!allowsExtraTaxa) {
      const suggestion = suggestTip(taxon, alignment.names);
      const problem = `The ${topologies.length > 0 ? "tree" : "alignment"} lacks ${extraTaxa}`;
      const hint = `${suggestion ? `Is ${quoteText(taxon)} ${quoteText(suggestion)}? ` : ""}Make the names agree or, if genes differ in their taxa, add ${formatOptionName("dropExtra")}.`;
      throw new InputError("names", problem, hint, { file, line });
    }
    warnings.push(`Ignored ${extraTaxa}`);
  }
  const taxonGroups = new Map<string, string>();
  for (const { taxon, group } of clades) {
    const name = sequenceNames.get(normaliseName(taxon));
    if (name && group.toLowerCase() !== BACKGROUND) taxonGroups.set(name, group);
  }
  return taxonGroups;
}

/** Labels a branch with a group if one of its sides has only taxa of that group, and no other group also qualifies. */
export function labelCladeBranches(tree: Tree, taxonGroups: ReadonlyMap<string, string>): string[] {
  const tipCounts = countTipsBelow(tree, () => true);
  const branchGroups = Array.from(tree.parent, (): string[] => []);
  for (const group of new Set(taxonGroups.values())) {
    const membersBelow = countTipsBelow(tree, (tip) => taxonGroups.get(tree.tips[tip]) === group);
    const memberCount = tree.tips.filter((tip) => taxonGroups.get(tip) === group).length;
    branchGroups.forEach((groups, branch) => {
      const isPureAbove = memberCount - membersBelow[branch] === tree.tips.length - tipCounts[branch];
      if (isPureAbove || membersBelow[branch] === tipCounts[branch]) groups.push(group);
    });
  }
  return branchGroups.map((groups) => (groups.length === 1 ? groups[0] : BACKGROUND));
}

function getBranchMarks({ topologies: [topology] }: Dataset): string[] {
  if (topology?.tree.marks) return topology.tree.marks.map((mark) => mark ?? BACKGROUND);
  const table = selectByFrontEnd({ command: "--clades and a table of taxa", library: "`clades`" });
  const problem = topology
    ? `No branch of the tree ${quoteText(topology.name)} that joins these taxa has a mark.`
    : "There is no tree with branch marks.";
  const hint = `Give a tree with #1, $1 or {name} after some branches; or use ${table}.`;
  throw new InputError("tree", problem, hint);
}

/** Groups branches by their `labels`, and appends to `warnings`. Throws if a set has too few substitutions. */
function createBranchSets(
  labels: readonly string[],
  substitutionCounts: Float64Array,
  { clades, focus }: ClassOptions,
  warnings: string[],
): BranchSets {
  const file = clades?.[0]?.file;
  const groupBranches = (rawLabels: readonly string[]): BranchSets => {
    const branchNames = applyFocus(rawLabels, focus, BACKGROUND, file);
    const hint = "Put some of the taxa or branches that this alignment has in a group, but not all.";
    const names = listPartitionNames(branchNames, "branches", hint, file);
    const sets = names.map((name) => {
      const counts = substitutionCounts.filter((_, branch) => branchNames[branch] === name);
      return { name, size: counts.length, changes: sum(counts) };
    });
    return { sets, setIndexes: branchNames.map((name) => names.indexOf(name)) };
  };
  let branchSets = groupBranches(labels);
  const emptyGroups = [...new Set(clades?.map(({ group }) => group))].filter(
    (group) => group.toLowerCase() !== BACKGROUND && !labels.includes(group),
  );
  if (emptyGroups.length > 0) warnings.push(`No branch is in ${formatQuotedList(emptyGroups)}.`);
  // If the groups contain all the taxa, the background is only the branches that join them.
  const [background, ...otherSets] = branchSets.sets;
  if (background.name === BACKGROUND && background.changes < MIN_SUBSTITUTION_COUNT && otherSets.length > 1) {
    const { name } = otherSets[findMaxIndex(otherSets.map(({ changes }) => changes))];
    warnings.push(
      `The ${formatCount(background.size, "branch", "branches")} in no group had too few substitutions to be a class, and joined ${quoteText(name)}.`,
    );
    branchSets = groupBranches(labels.map((label) => (label === BACKGROUND ? name : label)));
  }
  const invalidSet = branchSets.sets.find(({ changes }) => !(changes >= MIN_SUBSTITUTION_COUNT));
  if (!invalidSet) return branchSets;
  throw new InputError(
    "data",
    `The class ${quoteText(invalidSet.name)} has about ${formatCount(Math.floor(invalidSet.changes), "substitution")} on ${formatCount(invalidSet.size, "branch", "branches")}; the minimum is ${MIN_SUBSTITUTION_COUNT}.`,
    `Give it more branches or a longer alignment, or test one class against the rest with ${formatOptionName("focus")}.`,
    { file },
  );
}

/**
 * Divides each branch set by length into levels with about equal numbers of substitutions, one model copy for each.
 * Weights fitted to amino acids depend on branch length, so without a slope on ln length over these levels a recent
 * clade would appear to differ from long branches.
 */
function assignLengthLevels(setIndexes: number[], lengths: Float64Array, counts: Float64Array): ModelCopies {
  const countSubstitutions = (branches: number[]): number => sum(branches.map((branch) => counts[branch]));
  const averageLogLength = (branches: number[]): number =>
    sum(branches.map((branch) => counts[branch] * Math.log(lengths[branch]))) / countSubstitutions(branches);
  const sortedBranches = [...lengths.keys()].sort((a, b) => lengths[a] - lengths[b] || a - b);
  const levels = [...new Set(setIndexes)].flatMap((setIndex) => {
    const branches = sortedBranches.filter((branch) => setIndexes[branch] === setIndex);
    const total = countSubstitutions(branches);
    let cumulativeCount = 0;
    const branchesByLevel = Map.groupBy(branches, (branch) => {
      const midpoint = cumulativeCount + counts[branch] / 2;
      cumulativeCount += counts[branch];
      return Math.min(LENGTH_LEVEL_COUNT - 1, Math.floor((LENGTH_LEVEL_COUNT * midpoint) / total));
    });
    return [...branchesByLevel.values()];
  });
  const copyIndexes = new Int32Array(lengths.length);
  for (const [copy, branches] of levels.entries()) for (const branch of branches) copyIndexes[branch] = copy;
  const centre = averageLogLength(sortedBranches);
  // The branch lengths of a level with almost no substitutions are not estimable, so its score is 0.
  const lengthScores = levels.map((level) =>
    countSubstitutions(level) < 0.5 ? 0 : averageLogLength(level) - centre,
  );
  return { copyIndexes, copySets: levels.map(([branch]) => setIndexes[branch]), lengthScores };
}

/** Estimates each branch set's weights and, if `isTested`, tests their equality. */
async function analyseBranchSets(
  gene: BaselineFit & ModelCopies & Pick<BranchSets, "sets">,
  isTested: boolean,
): Promise<PartitionAnalysis> {
  const { fit, weightIds, weightTerms, sets, copyIndexes, copySets, lengthScores } = gene;
  const { likelihood, model: baseModel } = fit.objective;
  const confoundedTerms = getConfoundedTerms(baseModel);
  const model = createBranchSetModel(baseModel, copyIndexes, [
    ...[...weightTerms, ...confoundedTerms].flatMap((term) => createGroupEffects(term, copySets)),
    ...(lengthScores ? weightTerms.map((term) => createSlopeEffect(term, lengthScores)) : []),
  ]);
  const objective = new LikelihoodObjective(likelihood, model);
  const start = { ...model.expandValues(fit.point.values), lengths: fit.point.values.lengths };
  const initialFit = await maximiseFromValues(objective, start, model.fixedParameters);
  const fits = await fitHypotheses(initialFit, createEqualityHypothesis(sets.length), weightIds);
  const { values } = fits.alternativeFit.point;
  const records = sets.map((set, i) => ({ ...set, omega: values[getIndexedId("omega", i)]?.[0] }));
  return analysePartitions(fits, records, isTested ? [countVariableSites(likelihood.patterns)] : undefined);
}

/** Returns, for each tip of `tree`, whether it is on the side with fewer tips of a branch for which `isSelected` holds. */
export function findCladeTips(tree: Tree, isSelected: (branch: number) => boolean): boolean[] {
  const { tips, parent } = tree;
  const tipCounts = countTipsBelow(tree, () => true);
  // If a branch's smaller side contains the root, that side has every node except the branch's descendants.
  const isAbove = (branch: number): boolean => 2 * tipCounts[branch] > tips.length;
  const cladeCounts = new Int32Array(parent.length + 1);
  cladeCounts[parent.length] = parent.filter((_, branch) => isSelected(branch) && isAbove(branch)).length;
  for (let node = parent.length - 1; node >= 0; node--)
    cladeCounts[node] = cladeCounts[parent[node]] + (isSelected(node) ? (isAbove(node) ? -1 : 1) : 0);
  return tips.map((_, tip) => cladeCounts[tip] > 0);
}

/**
 * Tests whether the tips with `isMember` differ from the others in state frequencies. At each site, d is the
 * difference in frequencies. Its mean is zero under any stationary process on any tree, so (Σd)ᵀ (Σddᵀ)⁻¹ (Σd) is
 * chi-square, as in Stuart's test of two sequences.
 */
export function compareFrequencies(
  { rows, patternWeights, alphabetSize }: Patterns,
  isMember: readonly boolean[],
  alphabet: readonly string[],
): CompositionTest | undefined {
  const total = new Float64Array(alphabetSize);
  const products = Array.from({ length: alphabetSize }, () => new Float64Array(alphabetSize));
  patternWeights.forEach((siteCount, pattern) => {
    const counts = [new Float64Array(alphabetSize), new Float64Array(alphabetSize)];
    for (const [tip, row] of rows.entries())
      if (row[pattern] < alphabetSize) counts[Number(isMember[tip])][row[pattern]]++;
    if (counts.some((sideCounts) => sum(sideCounts) === 0)) return;
    const d = subtractVectors(normaliseBySum(counts[1]), normaliseBySum(counts[0]));
    addScaled(total, siteCount, d);
    d.forEach((entry, state) => entry !== 0 && addScaled(products[state], siteCount * entry, d));
  });
  const df = products.filter((row, state) => row[state] > 0).length - 1;
  if (df < 1) return undefined;
  const solution = solve(new Matrix(products), Matrix.columnVector(total), true).to1DArray();
  const statistic = dot(total, Float64Array.from(solution));
  const z = total.map((excess, state) => excess / Math.sqrt(products[state][state]) || 0);
  const [richer, poorer] = [z, z.map((score) => -score)].map((scores) => alphabet[findMaxIndex(scores)]);
  return { statistic, df, p: computeChiSquareTail(statistic, df), richer, poorer };
}
