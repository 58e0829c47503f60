/** The forward pass over a block of patterns: Felsenstein's pruning algorithm, with site repeats. */
import {
  Clv,
  findMinScaler,
  getRows,
  getScalers,
  initialiseClvs,
  LN_SCALE,
  mixComponents,
  updateClv,
} from "./clv";
import {
  addDouble,
  allocateDoubles,
  allocateIntegers,
  allocateRows,
  getDouble,
  getInteger,
  getRow,
  multiplyRows,
  padCount,
  rowBytes,
  setDouble,
  setInteger,
  width,
} from "./matrix";
import { componentCount, getComponent, NO_BRANCH, selectRoot, system } from "./mixture";

/** One entry of `PatternBlock.operations`, which `../block-job.ts` documents. */
@unmanaged
export class Operation {
  left: i32;
  right: i32;
  branch: i32;
  classCount: i32;
  memberOffset: i32;
}

/** The posterior probability below which a mixture component is omitted from a site pattern's gradient. */
const MIN_POSTERIOR: f64 = 1e-9;

/** The number of CLVs in the block, which are in post-order. The last is the root's, with one row per site pattern. */
export let clvCount: i32 = 0;
/** ∂lnL/∂(a component's likelihood at a pattern), indexed by [pattern][component]. It seeds the reverse pass. */
export let rootGradient: usize = 0;
let clvs: usize = 0;

export function getClv(index: i32): Clv {
  return changetype<Clv>(clvs + <usize>index * offsetof<Clv>());
}

/** Returns the address of the transposed transition matrix Pᵀ of the inner node `clv`, which follows its rows. */
export function getTransitions(clv: Clv, component: i32): usize {
  return getRow(getRows(clv, component), padCount(clv.rowCount));
}

/** Builds the block's CLVs from `count` `operations`, with slots for as many components as fit in `maxBytes`. */
export function setBlock(operations: usize, count: i32, members: usize, lengths: usize, maxBytes: f64): void {
  clvCount = count;
  clvs = heap.alloc(<usize>count * offsetof<Clv>());
  memory.fill(clvs, 0, <usize>count * offsetof<Clv>());
  let rowsPerSlot = 0;
  for (let i = 0; i < count; i++) {
    const operation = changetype<Operation>(operations + <usize>i * offsetof<Operation>());
    const clv = getClv(i);
    clv.branch = operation.branch;
    if (clv.branch !== NO_BRANCH) clv.length = getDouble(lengths, clv.branch);
    clv.rowCount = operation.classCount;
    clv.members = members + <usize>operation.memberOffset * 4;
    // `rows` and `scalers` are byte offsets until the component slots are allocated below.
    clv.rows = getRow(0, rowsPerSlot);
    clv.scalers = <usize>rowsPerSlot * 4;
    rowsPerSlot += padCount(clv.rowCount);
    if (operation.left < 0) continue;
    clv.left = getClv(operation.left);
    clv.right = getClv(operation.right);
    rowsPerSlot += width;
  }
  const slotCount = max(1, min(componentCount, <i32>(maxBytes / (<f64>rowsPerSlot * <f64>rowBytes))));
  initialiseClvs(slotCount, rowsPerSlot);
  const rows = allocateRows(rowsPerSlot * slotCount);
  const scalers = allocateIntegers(rowsPerSlot * slotCount);
  for (let i = 0; i < count; i++) {
    getClv(i).rows += rows;
    getClv(i).scalers += scalers;
  }
}

/** Computes every CLV of the block for one component. */
export function updateBlockClvs(component: i32): void {
  for (let i = 0; i < clvCount; i++) updateClv(getClv(i), component, getTransitions(getClv(i), component));
}

/** Returns lnL = Σ_p n_p ln Σ_c w_c π_c · X_pc: pattern weights n, mixture weights w, frequencies π, root rows X. */
export function computeBlockLnL(
  patternWeights: usize,
  patternLnL: usize,
  posteriors: usize,
  weightGradient: usize,
): f64 {
  const root = getClv(clvCount - 1);
  const scratchRow = allocateRows(1);
  const scalers = allocateIntegers(root.rowCount * componentCount);
  rootGradient = allocateDoubles(root.rowCount * componentCount);
  // `posteriors` first stores each component's likelihood, which the loop over patterns overwrites.
  for (let c = 0; c < componentCount; c++) {
    updateBlockClvs(c);
    selectRoot(c);
    const rootRows = getRows(root, c);
    const rootScalers = getScalers(root, c);
    for (let p = 0, index = c; p < root.rowCount; p++, index += componentCount) {
      setDouble(posteriors, index, multiplyRows(scratchRow, getRow(rootRows, p), system.frequencies));
      setInteger(scalers, index, getInteger(rootScalers, p));
    }
  }

  let lnL: f64 = 0;
  for (let p = 0; p < root.rowCount; p++) {
    const offset = <usize>(p * componentCount);
    const likelihoods = posteriors + offset * 8;
    const gradient = rootGradient + offset * 8;
    const patternWeight = getDouble(patternWeights, p);
    const siteLnL = mixPattern(likelihoods, scalers + offset * 4, patternWeight, gradient, weightGradient);
    setDouble(patternLnL, p, siteLnL);
    lnL += patternWeight * siteLnL;
  }
  return lnL;
}

/**
 * Returns the lnL of one site from its components' `likelihoods` and `scalers`, and overwrites `likelihoods` with the
 * posteriors. For `patternWeight` sites, writes ∂lnL/∂`likelihoods` to `gradient`, and adds to `weightGradient`.
 */
export function mixPattern(
  likelihoods: usize,
  scalers: usize,
  patternWeight: f64,
  gradient: usize,
  weightGradient: usize,
): f64 {
  const minScaler = findMinScaler(likelihoods, scalers);
  const likelihood = mixComponents(gradient, likelihoods, scalers, minScaler);
  for (let c = 0; c < componentCount; c++) {
    const weight = getComponent(c).weight;
    const derivative = getDouble(gradient, c) / likelihood;
    const ratio = derivative * getDouble(likelihoods, c);
    const posterior = ratio * weight;
    addDouble(weightGradient, c, patternWeight * ratio);
    setDouble(gradient, c, posterior < MIN_POSTERIOR ? 0 : patternWeight * derivative * weight);
    setDouble(likelihoods, c, posterior);
  }
  return Math.log(likelihood) - <f64>minScaler * LN_SCALE;
}
