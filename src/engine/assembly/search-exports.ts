/** The exports of the kernel in both precisions. `../kernel-instance.ts` and `../search-kernel.ts` document them. */
export { initialiseMixture, setComponent, setEigenSystem } from "./mixture";
export { countRegraftCost, initialiseParsimony, mergeStateSets } from "./parsimony";
export { allocateClv, evaluateEdge, initialiseSearch, setEdge, updateSearchClv } from "./search";

export function resetMemory(): void {
  heap.reset();
}

export function allocateBytes(byteCount: usize): usize {
  return heap.alloc(byteCount);
}
