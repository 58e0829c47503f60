/** A bounded cache of conditional likelihood vectors (CLVs) for immutable subtrees. */
import type { Address } from "../../engine/kernel-instance.ts";
import type { BranchPoint, EdgeEnd, SearchKernel } from "../../engine/search-kernel.ts";
import { optimiseBranchLength } from "./branch-length.ts";

/** A tip index or an inner node. Subtrees are immutable, so candidate trees can share them. */
export type Subtree = number | InnerNode;

export interface InnerNode {
  readonly larger: DirectedEdge;
  readonly smaller: DirectedEdge;
  readonly tipCount: number;
}

/** A subtree with the branch above it: the key of a CLV. */
export interface DirectedEdge {
  readonly subtree: Subtree;
  readonly length: number;
}

const countTips = (subtree: Subtree): number => (typeof subtree === "number" ? 1 : subtree.tipCount);

/** Returns the inner node whose children are `a` and `b`. */
export function joinEdges(a: DirectedEdge, b: DirectedEdge): InnerNode {
  const [larger, smaller] = countTips(a.subtree) >= countTips(b.subtree) ? [a, b] : [b, a];
  return { larger, smaller, tipCount: countTips(a.subtree) + countTips(b.subtree) };
}

/**
 * Computes CLVs on demand and keeps at most `capacity`. Evicted ones are recomputed, so the capacity does not affect
 * results. Larger subtrees are computed first, so a capacity of log₂ tips + 4 is always sufficient.
 */
export class ClvCache {
  readonly #kernel: SearchKernel;
  /** The CLVs, least recently used first. A CLV is removed while it is in use, so that it cannot be evicted. */
  readonly #cached = new Map<DirectedEdge, Address>();
  readonly #freeBuffers: Address[] = [];
  #unallocatedCount: number;

  /** Creates a cache of at most `capacity` CLVs. `kernel.loadSearch` must have been called. */
  constructor(kernel: SearchKernel, capacity: number) {
    this.#kernel = kernel;
    this.#unallocatedCount = capacity;
  }

  get siteCount(): number {
    return this.#kernel.siteCount;
  }

  /** Maximises lnL over the length of the edge between `a` and `b`, which together contain every tip. */
  optimiseEdge(a: Subtree, b: Subtree, initialLength: number): BranchPoint {
    return optimiseBranchLength(this.selectEdge(a, b), initialLength);
  }

  /** Returns lnL as a function of the length of the edge between `a` and `b`. It is valid until the next call. */
  selectEdge(a: Subtree, b: Subtree): (length: number) => BranchPoint {
    const [near, far] = [this.#acquireChildren(a), this.#acquireChildren(b)];
    this.#kernel.selectEdge(near, far);
    this.#releaseChildren(a, near);
    this.#releaseChildren(b, far);
    return this.#kernel.evaluateEdge;
  }

  /** Returns the lnL of one site of each pattern, with an edge of `length` between `a` and `b`. */
  computePatternLnL(a: Subtree, b: Subtree, length: number): Float64Array {
    this.selectEdge(a, b);
    return this.#kernel.computePatternLnL(length);
  }

  /** Frees the CLV of `edge`, if it is cached. */
  evict(edge: DirectedEdge): void {
    const address = this.#cached.get(edge);
    if (address === undefined) return;
    this.#cached.delete(edge);
    this.#freeBuffers.push(address);
  }

  #acquire(edge: DirectedEdge): Address {
    // Descend through the larger children iteratively, so that the recursion depth is logarithmic in the tip count.
    const path = [edge];
    for (let last = edge; !this.#cached.has(last) && typeof last.subtree !== "number"; path.push(last))
      last = last.subtree.larger;
    let address = 0;
    for (const step of path.reverse()) {
      address = this.#cached.get(step) ?? this.#computeClv(step);
      this.#cached.set(step, address);
    }
    this.#cached.delete(edge);
    return address;
  }

  #computeClv({ subtree, length }: DirectedEdge): Address {
    const children = this.#acquireChildren(subtree);
    const address = this.#allocateBuffer();
    this.#kernel.updateClv(address, children, length);
    this.#releaseChildren(subtree, children);
    return address;
  }

  #acquireChildren(subtree: Subtree): EdgeEnd {
    return typeof subtree === "number"
      ? subtree
      : [this.#acquire(subtree.larger), this.#acquire(subtree.smaller)];
  }

  #releaseChildren(subtree: Subtree, children: EdgeEnd): void {
    if (typeof subtree === "number" || typeof children === "number") return;
    this.#cached.set(subtree.larger, children[0]).set(subtree.smaller, children[1]);
  }

  #allocateBuffer(): Address {
    if (this.#freeBuffers.length === 0) {
      if (this.#unallocatedCount === 0) this.evict(this.#cached.keys().next().value as DirectedEdge);
      else {
        this.#unallocatedCount--;
        return this.#kernel.allocateClv();
      }
    }
    return this.#freeBuffers.pop() as Address;
  }
}
