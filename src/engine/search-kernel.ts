/** The kernel's operations for the tree search: persistent CLVs, lnL along one edge, and parsimony state sets. */
import { sum } from "../numeric/vectors.ts";
import { type Address, type KernelExports, KernelInstance, type Precision } from "./kernel-instance.ts";
import type { SearchModel } from "./search-model.ts";

interface SearchExports extends KernelExports {
  /** Prepares for CLVs that persist until the next reset. The arguments after `patternWeights` are the `SearchTerms`. */
  initialiseSearch(
    patternCount: number,
    patternWeights: Address,
    patternEnds: Address,
    termComponents: Address,
    termWeights: Address,
    componentEnds: Address,
    rowTerms: Address,
    rowPatterns: Address,
  ): void;
  /** Returns an uninitialised CLV. */
  allocateClv: () => Address;
  /** Computes the CLV `out` at the top of a branch of `length`, above the CLVs `left` and `right`, or a tip's symbols and 0. */
  updateSearchClv(out: Address, left: Address, right: Address, length: number): void;
  /** Selects the edge between two nodes, each given as the CLVs of its two other branches, or as a tip's symbols and 0. */
  setEdge(nearLeft: Address, nearRight: Address, farLeft: Address, farRight: Address): void;
  /** Writes lnL and its first two derivatives to `out`, for the selected edge at `length`; and `patternLnL`, unless it is 0. */
  evaluateEdge(length: number, out: Address, patternLnL: Address): void;

  /** Sets the dimensions of parsimony state sets, which have `groupCount` groups of SITES_PER_GROUP sites. */
  initialiseParsimony(stateCount: number, groupCount: number): void;
  /** Writes to `out` the state sets of the node whose children have `a` and `b`. */
  mergeStateSets: (out: Address, a: Address, b: Address) => void;
  /** Returns the substitutions that attaching the subtree with `pruned` to the branch between `a` and `b` adds. */
  countRegraftCost: (pruned: Address, a: Address, b: Address) => number;
}

/** One end of an edge: a tip index, or the CLVs of the inner node's two other branches. */
export type EdgeEnd = number | readonly [Address, Address];

/** lnL and its derivatives with respect to the length of one branch. */
export interface BranchPoint {
  length: number;
  lnL: number;
  firstDerivative: number;
  secondDerivative: number;
}

/** The number of sites in one SIMD vector of parsimony state sets. */
export const SITES_PER_GROUP = 128;

export class SearchKernel extends KernelInstance<SearchExports> {
  readonly mergeStateSets = this.wasm.mergeStateSets;
  readonly countRegraftCost = this.wasm.countRegraftCost;
  readonly allocateClv = this.wasm.allocateClv;
  /** The number of sites of the loaded model. */
  siteCount = 0;
  #tips: Address[] = [];
  #patternCount = 0;
  #patternLnL: Address = 0;
  #edgeResult: Address = 0;
  #stateSetBytes = 0;

  /** Frees every allocation. */
  reset(): void {
    this.wasm.resetMemory();
  }

  /** Resets the kernel, and loads `model`. A tip index is a row of `model.patterns`. */
  loadSearch(model: SearchModel): void {
    const { patterns, terms } = model;
    this.loadModel(model);
    this.siteCount = sum(patterns.patternWeights);
    this.#patternCount = patterns.patternWeights.length;
    this.wasm.initialiseSearch(
      this.#patternCount,
      this.copy(patterns.patternWeights),
      this.copy(terms.patternEnds),
      this.copy(terms.termComponents),
      this.copy(terms.termWeights),
      this.copy(terms.componentEnds),
      this.copy(terms.rowTerms),
      this.copy(terms.rowPatterns),
    );
    this.#tips = patterns.rows.map((row) => this.copy(new Int32Array(row)));
    this.#edgeResult = this.allocate(3 * 8);
    this.#patternLnL = this.allocate(8 * this.#patternCount);
  }

  /** Computes the CLV `out` at the top of a branch of `length` above `end`. */
  updateClv(out: Address, end: EdgeEnd, length: number): void {
    this.wasm.updateSearchClv(out, ...this.#locateEnd(end), length);
  }

  /** Selects the edge between `near` and `far`, for `evaluateEdge` and `computePatternLnL`. */
  selectEdge(near: EdgeEnd, far: EdgeEnd): void {
    this.wasm.setEdge(...this.#locateEnd(near), ...this.#locateEnd(far));
  }

  readonly evaluateEdge = (length: number): BranchPoint => {
    this.wasm.evaluateEdge(length, this.#edgeResult, 0);
    const result = this.view(this.#edgeResult, 3);
    return { length, lnL: result[0], firstDerivative: result[1], secondDerivative: result[2] };
  };

  /** Returns the lnL of one site of each pattern, with the selected edge at `length`. */
  computePatternLnL(length: number): Float64Array {
    this.wasm.evaluateEdge(length, this.#edgeResult, this.#patternLnL);
    return this.view(this.#patternLnL, this.#patternCount).slice();
  }

  /** Loads the state sets of each tip, as bits indexed by [group of sites][state][site]. Returns their addresses. */
  loadParsimony(tipSets: readonly Int32Array[], stateCount: number): Address[] {
    this.#stateSetBytes = tipSets[0].byteLength;
    this.wasm.initialiseParsimony(stateCount, (8 * this.#stateSetBytes) / (stateCount * SITES_PER_GROUP));
    return tipSets.map((sets) => this.copy(sets));
  }

  allocateStateSets(): Address {
    return this.allocate(this.#stateSetBytes);
  }

  #locateEnd(end: EdgeEnd): readonly [Address, Address] {
    return typeof end === "number" ? [this.#tips[end], 0] : end;
  }
}

/** Kernels that `withSearchKernel` can reuse. Each reserves gigabytes of address space until it is garbage collected. */
const idleKernels: Record<Precision, WeakRef<SearchKernel>[]> = { double: [], single: [] };

/** Runs `task` with exclusive use of an empty kernel of `precision`, whose CLVs therefore persist across `await`. */
export async function withSearchKernel<Result>(
  precision: Precision,
  task: (kernel: SearchKernel) => Promise<Result>,
): Promise<Result> {
  const kernel = idleKernels[precision].pop()?.deref() ?? new SearchKernel(precision);
  kernel.reset();
  try {
    return await task(kernel);
  } finally {
    idleKernels[precision].push(new WeakRef(kernel));
  }
}
