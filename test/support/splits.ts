/** Returns the split that separates `side` from the rest of `taxa`, in the format of `listSplits`. */
export function formatSplit(side: readonly string[], taxa: readonly string[]): string {
  const members = new Set(side);
  return taxa.map((name) => Number(members.has(name) !== members.has(taxa[0]))).join("");
}
