import { findClosestMatch } from "../input-error.ts";
import { getFirstWord } from "./alignment.ts";
import { getMappedNames, type NamedAlignment } from "./name-table.ts";
import { formatCount, formatQuotedList, quoteText } from "./text.ts";
import type { Tree } from "./tree.ts";

/** A matching between the sequences of an alignment and the tips of a tree. */
export interface NameMatch {
  /** For each tip, the index of its sequence, or −1. */
  readonly sequenceOf: Int32Array;
  /** Each sequence's final name: its name-table entry, the tip name that it contains, or its original name. */
  readonly names: readonly string[];
  /** The indices of the sequences that the tree lacks. */
  readonly extraSequences: readonly number[];
  /** The names of the tips that the alignment lacks. */
  readonly extraTips: readonly string[];
  /** Maps an unmatched sequence's index to the indices of the tips that its name matches ambiguously. */
  readonly candidateTips: ReadonlyMap<number, readonly number[]>;
  /** Warnings that list the matched pairs whose names differ. */
  readonly notices: readonly string[];
  /** Whether the tip names were interpreted as 1-based positions in the alignment. */
  readonly isByPosition: boolean;
}

/** One spelling of each sequence's name. A sequence whose spelling is undefined is skipped. */
type Spellings = readonly (string | undefined)[];

/** The length limit for names that get a spelling suggestion, because edit distance takes quadratic time. */
const MAX_COMPARED_LENGTH = 200;
/** The maximum number of fields searched in a name. The number of subnames (runs of fields) is quadratic in it. */
const MAX_FIELD_COUNT = 16;
/** The maximum number of names returned for one subname (run of fields), which suffices to report an ambiguity. */
const MAX_MATCHES_PER_SUBNAME = 3;
/** Separates a species from a gene in one name, as in `ant|g7`. */
const FIELD_DELIMITER = /[|@/:]/;
/** Captures the organism in NCBI's and UniProt's descriptions. */
const ORGANISM = /\[(?:organism=)?([^[\]=]+)\]$|\sOS=([^=]+) [A-Z]{2}=/;

/** Returns `name` in Unicode normal form C, with an underscore for each whitespace character. */
export const normaliseName = (name: string): string => name.normalize().replace(/\s/g, "_");

const replacePunctuation = (name: string): string => name.normalize().replace(/[^\p{L}\p{N}]/gu, "_");

/** Replaces each byte of a non-ASCII character by an underscore, as IQ-TREE does. */
const toAscii = (name: string): string =>
  name.replace(/\P{ASCII}/gu, (character) => "_".repeat(new TextEncoder().encode(character).length));

/** Whether `tip` is `name` with underscores for some characters: `mt_` is a sanitised `mt+`, but `mt-` is not. */
function isSanitised(name: string, tip: string): boolean {
  const characters = Array.from(name.normalize());
  return Array.from(tip.normalize()).every(
    (character, i) => character === "_" || character === characters[i],
  );
}

/** An incremental matching of sequences to tips. Each rule adds only unambiguous pairs that are both still unmatched. */
class NameMatcher {
  readonly alignment: NamedAlignment;
  readonly tips: readonly string[];
  readonly sequenceOf: Int32Array;
  readonly names: string[];
  readonly unmatchedSequences: Set<number>;
  readonly candidateTips = new Map<number, number[]>();
  readonly warnings: string[] = [];

  constructor(alignment: NamedAlignment, tips: readonly string[]) {
    this.alignment = alignment;
    this.tips = tips;
    this.sequenceOf = new Int32Array(tips.length).fill(-1);
    this.names = getMappedNames(alignment);
    this.unmatchedSequences = new Set(this.names.keys());
  }

  get unmatchedTips(): number[] {
    return [...this.tips.keys()].filter((tip) => this.sequenceOf[tip] < 0);
  }

  isInTable(sequence: number): boolean {
    return this.alignment.tableNames?.[sequence] !== undefined;
  }

  addPair(sequence: number, tip: number, name: string): void {
    this.sequenceOf[tip] = sequence;
    this.unmatchedSequences.delete(sequence);
    if (!this.isInTable(sequence)) this.names[sequence] = name;
  }

  /** Runs `applyRule`, and adds a warning with its `description` and the pairs that it matched. */
  matchWithWarning(description: string, applyRule: () => void): void {
    if (this.unmatchedSequences.size === 0) return;
    const { alignment, tips, sequenceOf, unmatchedTips, warnings } = this;
    applyRule();
    const pairs = unmatchedTips
      .filter((tip) => sequenceOf[tip] >= 0)
      .map((tip) => `${quoteText(alignment.names[sequenceOf[tip]])} is ${quoteText(tips[tip])}`);
    const pairCount = formatCount(pairs.length, "sequence");
    if (pairs.length > 0)
      warnings.push(`Paired ${pairCount} ${description}: ${formatQuotedList(pairs, String)}.`);
  }

  /** Matches each sequence and tip that have an equal and unique `getKey` value, if the pair satisfies `isAccepted`. */
  matchByKey(
    spellings: Spellings,
    tips: readonly string[],
    getKey: (name: string) => string,
    isAccepted: (name: string, tip: string) => boolean = () => true,
  ): void {
    if (this.unmatchedSequences.size === 0) return;
    const eligible = [...this.unmatchedSequences].filter((i) => spellings[i] !== undefined);
    const sequencesByKey = Map.groupBy(eligible, (i) => getKey(spellings[i] ?? ""));
    for (const [key, [tip, ...otherTips]] of Map.groupBy(this.unmatchedTips, (i) => getKey(tips[i]))) {
      const sequences = sequencesByKey.get(key);
      if (sequences?.length !== 1 || otherTips.length > 0) continue;
      const name = spellings[sequences[0]] ?? "";
      if (isAccepted(name, tips[tip])) this.addPair(sequences[0], tip, name);
    }
  }
}

/** Whether no tip is matched yet and every tip name is a 1-based sequence position, as in some PAML trees. */
function hasNumberedTips({ tips, names, unmatchedTips }: NameMatcher): boolean {
  const isPosition = (tip: string): boolean => /^[1-9]\d*$/.test(tip) && Number(tip) <= names.length;
  return unmatchedTips.length === names.length && tips.every(isPosition);
}

/** Matches numbered tips by position, unless most sequence names contain a different numbering, which is ambiguous. */
function matchByPosition(matcher: NameMatcher): void {
  const { tips, names } = matcher;
  const isPosition = (number: number): boolean => number >= 1 && number <= names.length;
  for (const index of [0, -1]) {
    const numbers = names.map((name) => Number(name.match(/\d+/g)?.at(index)));
    const isNumbering = new Set(numbers.filter(isPosition)).size > names.length / 2;
    if (isNumbering && numbers.some((number, i) => isPosition(number) && number !== i + 1)) return;
  }
  tips.forEach((position, tip) => matcher.addPair(Number(position) - 1, tip, names[Number(position) - 1]));
}

/** Matches a header that contains a species' tip name, or a tip name that contains a header, as in OrthoFinder's trees. */
function matchBySubname(matcher: NameMatcher): void {
  const { alignment, tips, sequenceOf, candidateTips, unmatchedSequences } = matcher;
  const { names, headers = names } = alignment;
  const [findTipsIn, findSequencesIn] = [createSubnameFinder(tips), createSubnameFinder(names)];
  const containedTips = new Map(Array.from(unmatchedSequences, (i) => [i, findTipsIn(headers[i])]));
  for (const [sequence, contained] of containedTips)
    if (!matcher.isInTable(sequence)) candidateTips.set(sequence, [...contained]);
  for (const [tip, name] of tips.entries()) {
    for (const sequence of findSequencesIn(normaliseName(name))) {
      // The first word of `Mus spretus` must not match `Mus_musculus`.
      const mayBeGenus = headers[sequence] !== names[sequence] && name.startsWith(names[sequence]);
      if (!mayBeGenus && !containedTips.get(sequence)?.includes(tip)) candidateTips.get(sequence)?.push(tip);
    }
  }
  // `Canis_lupus_dingo|g1` prefers its own tip if `Canis_lupus` is another sequence's only candidate.
  const reservedTips = new Set([...candidateTips.values()].filter(({ length }) => length === 1).flat());
  for (const [sequence, candidates] of candidateTips) {
    if (candidates.length <= 1) continue;
    const contained = containedTips.get(sequence) ?? [];
    const isSuperseded = (tip: number): boolean =>
      (reservedTips.has(tip) || sequenceOf[tip] >= 0) &&
      contained.includes(tip) &&
      contained.some((other) => getSubnames(tips[other]).includes(getFieldKey(tips[tip])));
    const remaining = candidates.filter((tip) => !isSuperseded(tip));
    candidateTips.set(sequence, remaining);
  }
  // If most names already match, `Bos_taurus_hybrid` is more probably another taxon than a gene of `Bos_taurus`.
  const needsDelimiter = unmatchedSequences.size < names.length / 2;
  const pairs = [...candidateTips].flatMap(([sequence, tips]) => tips.map((tip) => ({ sequence, tip })));
  for (const [tip, [{ sequence }, secondMatch]] of Map.groupBy(pairs, ({ tip }) => tip)) {
    if (secondMatch || sequenceOf[tip] >= 0 || candidateTips.get(sequence)?.length !== 1) continue;
    const [name, tipName] = [names[sequence], tips[tip]];
    if (needsDelimiter && !containsDelimited(name, tipName) && !containsDelimited(tipName, name)) continue;
    // Using the species name makes the taxa of different genes comparable.
    matcher.addPair(sequence, tip, containedTips.get(sequence)?.includes(tip) ? tipName : name);
    candidateTips.delete(sequence);
  }
}

/**
 * Matches the sequences of `alignment` to the tips of `tree`: by the name table, by equal names, and then, with a
 * warning, by sanitised names, positions or subnames. Full FASTA headers take precedence over their first words.
 */
export function matchNames(alignment: NamedAlignment, { tips, markedTips }: Tree): NameMatch {
  const { headers, tableNames } = alignment;
  const matcher = new NameMatcher(alignment, tips);
  const matchEqualNames = (variants: readonly Spellings[]): void => {
    for (const tipNames of markedTips ? [markedTips, tips] : [tips]) {
      for (const getKey of [String, normaliseName])
        for (const spellings of variants) matcher.matchByKey(spellings, tipNames, getKey);
    }
  };
  if (tableNames) matchEqualNames([tableNames]);
  // A gene tree has the original sequence names, so it matches no name from the name table.
  const usesTable = matcher.unmatchedTips.length < tips.length;
  const variants = (headers ? [headers, headers.map(getFirstWord)] : [alignment.names]).map((spellings) =>
    spellings.map((name, i) => (usesTable && matcher.isInTable(i) ? undefined : name)),
  );
  matchEqualNames(variants);
  matcher.matchWithWarning('with tips that have "_" for other characters', () => {
    for (const encode of [String, toAscii]) {
      const getKey = (name: string): string => replacePunctuation(encode(name));
      for (const spellings of variants)
        matcher.matchByKey(spellings, tips, getKey, (name, tip) => isSanitised(encode(name), tip));
    }
  });
  const isNumbered = hasNumberedTips(matcher);
  if (isNumbered)
    matcher.matchWithWarning("with numbered tips, in the alignment's order", () => matchByPosition(matcher));
  else matcher.matchWithWarning("with tips by part of the name", () => matchBySubname(matcher));
  const { sequenceOf, names, candidateTips, warnings } = matcher;
  const extraSequences = [...matcher.unmatchedSequences];
  const extraTips = matcher.unmatchedTips.map((tip) => tips[tip]);
  const isByPosition = isNumbered && extraSequences.length < names.length;
  return { sequenceOf, names, extraSequences, extraTips, candidateTips, notices: warnings, isByPosition };
}

/**
 * Returns the members of `taxa` that each of `names` denotes, by the first rule that finds any: equal names, equal but
 * for spaces and underscores, one with "_" for other characters, or a taxon with the name as a field, as in `ant|g7`.
 */
export function findTaxa(names: readonly string[], taxa: readonly string[]): string[][] {
  const exactNames = new Set(taxa);
  if (names.every((name) => exactNames.has(name))) return names.map((name) => [name]);
  const taxaByKey = Map.groupBy(taxa, replacePunctuation);
  const taxaByField = new Map<string, string[]>();
  for (const taxon of taxa)
    for (const field of taxon.split(FIELD_DELIMITER))
      taxaByField.getOrInsert(normaliseName(field), []).push(taxon);
  return names.map((name) => {
    if (exactNames.has(name)) return [name];
    const candidates = taxaByKey.get(replacePunctuation(name)) ?? [];
    const equalTaxa = candidates.filter((taxon) => normaliseName(taxon) === normaliseName(name));
    if (equalTaxa.length > 0) return equalTaxa;
    const sanitised = candidates.filter((taxon) => isSanitised(name, taxon) || isSanitised(taxon, name));
    return sanitised.length === 1 ? sanitised : (taxaByField.get(normaliseName(name)) ?? []);
  });
}

/** Returns the entry of `extraTips` that `name` most probably misspells, extends or truncates, if any. */
export function suggestTip(name: string, extraTips: readonly string[]): string | undefined {
  if (name.length > MAX_COMPARED_LENGTH) return undefined;
  // Any two short names have a small edit distance.
  if (name.length < 4) return extraTips.find((tip) => tip.toLowerCase() === name.toLowerCase());
  const candidates = extraTips.filter((tip) => tip.length >= 4 && tip.length <= MAX_COMPARED_LENGTH);
  const isPrefixMatch = (tip: string): boolean => tip.startsWith(name) || name.startsWith(tip);
  return findClosestMatch(name, candidates) ?? candidates.find(isPrefixMatch);
}

const splitFields = (name: string): string[] => name.normalize().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
const getFieldKey = (name: string): string => splitFields(name).join("_");

function containsDelimited(name: string, subname: string): boolean {
  return name.split(FIELD_DELIMITER).some((field) => normaliseName(field) === normaliseName(subname));
}

/** Returns the organism in `header`, and each proper run of its alphanumeric fields that starts in its first word. */
function getSubnames(header: string): string[] {
  const allFields = splitFields(header);
  const fields = allFields.slice(0, MAX_FIELD_COUNT);
  const startCount = Math.min(splitFields(getFirstWord(header)).length, fields.length);
  const subnames: string[] = [];
  for (let start = 0; start < startCount; start++) {
    let subname = "";
    for (let end = start; end < fields.length && end - start + 1 < allFields.length; end++) {
      subname += end === start ? fields[end] : `_${fields[end]}`;
      // A leading number may be a taxon id; a later one is a version, a copy number or a position.
      if (start === 0 || /\p{L}/u.test(subname)) subnames.push(subname);
    }
  }
  const organism = ORGANISM.exec(header);
  return organism ? [...subnames, getFieldKey(organism[1] ?? organism[2])] : subnames;
}

/** Returns a function that finds the indices of the `names` that a header contains, as `ant|g7` contains `ant`. */
function createSubnameFinder(names: readonly string[]): (header: string) => number[] {
  const indicesByKey = Map.groupBy(names.keys(), (i) => getFieldKey(names[i]));
  const getIndices = (key: string): number[] =>
    indicesByKey.get(key)?.slice(0, MAX_MATCHES_PER_SUBNAME) ?? [];
  return (header) => [...new Set(getSubnames(header).flatMap(getIndices))];
}
