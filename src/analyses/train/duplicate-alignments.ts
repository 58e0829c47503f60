/** Detects test alignments that are copies of training alignments, by the content of their sequences. */
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import type { Dataset } from "../../data/dataset.ts";

const HASH_BYTE_COUNT = 12;

export interface SequenceHashes {
  name: string;
  /** The hash of each distinct sequence, after its gaps and unknown residues are removed. */
  hashes: string[];
}

/** Hashes the sequences of a protein dataset. The set of hashes is independent of names, row order and gaps. */
export async function hashSequences({ name, alignment }: Dataset): Promise<SequenceHashes> {
  const sequences = new Set(alignment.sequences.map((sequence) => sequence.replace(/[^A-WYZ]/g, "")));
  sequences.delete("");
  const digests = Array.from(sequences, (sequence) => sha256(utf8ToBytes(sequence)));
  return { name, hashes: digests.map((digest) => bytesToHex(digest.subarray(0, HASH_BYTE_COUNT))) };
}

/**
 * Maps each member of `tests` that is a copy to the name of its first original in `training`. Two alignments
 * are copies if more than half of the distinct sequences of the smaller one are in both.
 */
export function findCopies(
  tests: readonly SequenceHashes[],
  training: Iterable<SequenceHashes>,
): Map<SequenceHashes, string> {
  const testsByHash = new Map<string, SequenceHashes[]>();
  for (const test of tests) for (const hash of test.hashes) testsByHash.getOrInsert(hash, []).push(test);
  const originalNames = new Map<SequenceHashes, string>();
  for (const { name, hashes } of training) {
    const matches = hashes.flatMap((hash) => testsByHash.get(hash) ?? []);
    for (const [test, { length: sharedCount }] of Map.groupBy(matches, (match) => match))
      if (2 * sharedCount > Math.min(hashes.length, test.hashes.length) && !originalNames.has(test))
        originalNames.set(test, name);
  }
  return originalNames;
}
