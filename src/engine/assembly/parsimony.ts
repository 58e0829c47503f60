/**
 * Fitch parsimony on bit-sliced state sets. The sets of a subtree have a vector of 128 sites for each state, indexed by
 * [group of sites][state]. A bit is set if the state is in the site's set.
 */
let groupBytes: usize = 0;
let setBytes: usize = 0;

export function initialiseParsimony(stateCount: i32, groupCount: i32): void {
  groupBytes = <usize>stateCount * 16;
  setBytes = <usize>groupCount * groupBytes;
}

/** Fitch's rule: `out` is the intersection of `a` and `b` or, where that is empty, their union. */
export function mergeStateSets(out: usize, a: usize, b: usize): void {
  for (let start: usize = 0; start < setBytes; start += groupBytes) {
    const end = start + groupBytes;
    let intersects = i32x4.splat(0);
    for (let i = start; i < end; i += 16)
      intersects = v128.or(intersects, v128.and(v128.load(a + i), v128.load(b + i)));
    for (let i = start; i < end; i += 16) {
      const x = v128.load(a + i);
      const y = v128.load(b + i);
      v128.store(out + i, v128.or(v128.and(x, y), v128.andnot(v128.or(x, y), intersects)));
    }
  }
}

/** Counts the sites at which `pruned` has no state in common with the merged sets of `a` and `b`. */
export function countRegraftCost(pruned: usize, a: usize, b: usize): i32 {
  let cost: i64 = 0;
  for (let start: usize = 0; start < setBytes; start += groupBytes) {
    let intersects = i32x4.splat(0);
    let isInIntersection = intersects;
    let isInUnion = intersects;
    for (let i = start, end = start + groupBytes; i < end; i += 16) {
      const x = v128.load(a + i);
      const y = v128.load(b + i);
      const z = v128.load(pruned + i);
      intersects = v128.or(intersects, v128.and(x, y));
      isInIntersection = v128.or(isInIntersection, v128.and(z, v128.and(x, y)));
      isInUnion = v128.or(isInUnion, v128.and(z, v128.or(x, y)));
    }
    const isFree = v128.or(isInIntersection, v128.andnot(isInUnion, intersects));
    cost += 128 - popcnt(i64x2.extract_lane(isFree, 0)) - popcnt(i64x2.extract_lane(isFree, 1));
  }
  return <i32>cost;
}
