/**
 * The likelihood and gradient of a block in which each site pattern has its own frequency profile. No transition matrix
 * is formed: a pattern's rate categories are the rows of one tile, to which U⁻¹, expm1(Λτ) and U are applied in turn.
 */
import { mixPattern, Operation } from "./block";
import { LN_SCALE, SCALE } from "./clv";
import { addScaledRow } from "./eigen";
import { computeExpm1Row } from "./expm1";
import {
  addDouble,
  allocateDoubles,
  allocateIntegers,
  allocateRows,
  clearRows,
  getDouble,
  getInteger,
  getRow,
  multiplyAdd,
  multiplyMatrices,
  multiplyRows,
  padCount,
  rowBytes,
  scaleRow,
  setDouble,
  setInteger,
  sumLanes,
  width,
} from "./matrix";
import { componentCount, getComponent, NO_BRANCH, symbolCount, systemCount, tipPartials } from "./mixture";
import {
  addOuterProducts,
  addSiteGradient,
  getSiteSystem,
  resetSiteGradient,
  SiteSystem,
  setSiteProfile,
} from "./site-system";

/** A subtree at the current pattern. Each matrix has a row for each component. */
@unmanaged
class SiteNode {
  /** The children. Both are null (address 0) for a tip. */
  left: SiteNode;
  right: SiteNode;
  branch: i32;
  length: f64;
  system: SiteSystem;
  /** The definitions of the node's repeat classes, and the class of the current pattern. */
  members: usize;
  repeatClass: i32;
  /** Whether any tip has a known residue. If none has, every entry of `rows` is 1, and the gradient has no term. */
  hasData: bool;
  /** The CLV at the top of the branch, and its adjoint ∂lnL/∂`rows`. */
  rows: usize;
  adjoints: usize;
  /** The CLV at the bottom of the branch, in the eigenbasis. A tip's rows are equal, so its stride is 0. */
  eigenbasisRows: usize;
  eigenbasisStride: usize;
  /** expm1(λτ) for each eigenvalue λ, where τ = branch length × rate. */
  expm1Rows: usize;
  /** For each row, the number of rescalings at this node. */
  scalers: usize;
}

let nodes: usize = 0;
let nodeCount: i32 = 0;
/** The number of components that are pruned. A last component of invariant sites is not. */
let rowCount: i32 = 0;
/** For each component, the pattern's total number of rescalings. */
let scalers: usize = 0;
/** Scratch tiles of `rowCount` rows. In memory, `secondTile` follows the rows of `firstTile`, and `fourthTile` the third's. */
let firstTile: usize = 0;
let secondTile: usize = 0;
let thirdTile: usize = 0;
let fourthTile: usize = 0;
let scratchTile: usize = 0;

function getNode(index: i32): SiteNode {
  return changetype<SiteNode>(nodes + <usize>index * offsetof<SiteNode>());
}

function isTipNode(node: SiteNode): bool {
  return changetype<usize>(node.left) === 0;
}

function getSymbol(tip: SiteNode): i32 {
  return getInteger(tip.members, tip.repeatClass);
}

function allocateTile(count: i32 = rowCount): usize {
  return clearRows(allocateRows(count), count);
}

/** Builds the nodes of a block. The arguments are those of `setBlock`. */
export function setSiteBlock(operations: usize, count: i32, members: usize, lengths: usize): void {
  nodeCount = count;
  rowCount = componentCount - <i32>(componentCount > 1 && getComponent(componentCount - 1).rate === 0);
  nodes = heap.alloc(<usize>count * offsetof<SiteNode>());
  memory.fill(nodes, 0, <usize>count * offsetof<SiteNode>());
  const systemIndices = getComponent(0).branchSystemIndices;
  for (let i = 0; i < count; i++) {
    const operation = changetype<Operation>(operations + <usize>i * offsetof<Operation>());
    const node = getNode(i);
    node.branch = operation.branch;
    node.members = members + <usize>operation.memberOffset * 4;
    node.rows = allocateTile();
    node.adjoints = allocateTile();
    node.expm1Rows = allocateTile();
    if (node.branch !== NO_BRANCH) {
      node.length = getDouble(lengths, node.branch);
      node.system = getSiteSystem(systemIndices ? getInteger(systemIndices, node.branch) : 0);
    }
    if (operation.left < 0) continue;
    node.left = getNode(operation.left);
    node.right = getNode(operation.right);
    node.eigenbasisRows = allocateTile();
    node.eigenbasisStride = rowBytes;
    node.scalers = allocateIntegers(rowCount);
  }
  scalers = allocateIntegers(componentCount);
  firstTile = allocateTile(rowCount + padCount(rowCount));
  secondTile = getRow(firstTile, rowCount);
  thirdTile = allocateTile(rowCount + padCount(rowCount));
  fourthTile = getRow(thirdTile, rowCount);
  scratchTile = allocateTile();
}

/** Returns the block's lnL, and adds to each gradient whose address is not 0. `BlockExports` documents the arguments. */
export function evaluateSiteBlock(
  patternCount: i32,
  patternWeights: usize,
  profiles: usize,
  patternLnL: usize,
  posteriors: usize,
  componentLnL: usize,
  weightGradient: usize,
  lengthGradient: usize,
  rateGradient: usize,
  matrixGradients: usize,
): f64 {
  const root = getNode(nodeCount - 1);
  const rootGradient = allocateDoubles(componentCount);
  let lnL: f64 = 0;
  for (let p = 0; p < patternCount; p++) {
    const profile = getRow(profiles, p);
    const offset = <usize>(p * componentCount) * 8;
    const likelihoods = posteriors + offset;
    for (let index = 0; index < systemCount; index++) setSiteProfile(getSiteSystem(index), profile);
    selectPattern(p);
    for (let i = 0; i < nodeCount; i++) updateNode(getNode(i));
    for (let c = 0; c < rowCount; c++)
      setDouble(likelihoods, c, multiplyRows(scratchTile, getRow(root.rows, c), profile));
    if (rowCount < componentCount) setDouble(likelihoods, rowCount, computeInvariantLikelihood(profile));
    for (let c = 0; componentLnL && c < componentCount; c++) {
      const logScale = <f64>getInteger(scalers, c) * LN_SCALE;
      setDouble(componentLnL + offset, c, Math.log(getDouble(likelihoods, c)) - logScale);
    }
    const patternWeight = getDouble(patternWeights, p);
    setDouble(patternLnL, p, mixPattern(likelihoods, scalers, patternWeight, rootGradient, weightGradient));
    lnL += patternWeight * getDouble(patternLnL, p);
    if (!lengthGradient) continue;
    for (let c = 0; c < rowCount; c++)
      scaleRow(getRow(root.adjoints, c), profile, getDouble(rootGradient, c));
    differentiatePattern(profile, lengthGradient, rateGradient, matrixGradients);
  }
  return lnL;
}

/** Sets the repeat class of `pattern` at every node, and clears the scalers. */
function selectPattern(pattern: i32): void {
  getNode(nodeCount - 1).repeatClass = pattern;
  for (let i = nodeCount - 1; i >= 0; i--) {
    const node = getNode(i);
    if (isTipNode(node)) continue;
    node.left.repeatClass = getInteger(node.members, 2 * node.repeatClass);
    node.right.repeatClass = getInteger(node.members, 2 * node.repeatClass + 1);
  }
  for (let c = 0; c < componentCount; c++) setInteger(scalers, c, 0);
}

/** Returns the total frequency in `profile` of the states that every tip allows. */
function computeInvariantLikelihood(profile: usize): f64 {
  let likelihood: f64 = 1;
  scaleRow(scratchTile, profile, 1);
  for (let i = 0; i < nodeCount && likelihood > 0; i++) {
    if (isTipNode(getNode(i)))
      likelihood = multiplyRows(scratchTile, scratchTile, getRow(tipPartials, getSymbol(getNode(i))));
  }
  return likelihood;
}

/** Computes `node.rows` from its symbol or its children. */
function updateNode(node: SiteNode): void {
  const isTip = isTipNode(node);
  // The last symbol of a protein alignment allows every state.
  const gapSymbol = symbolCount - 1;
  node.hasData = isTip ? getSymbol(node) !== gapSymbol : node.left.hasData || node.right.hasData;
  if (!node.hasData || (isTip && node.branch === NO_BRANCH)) {
    const partials = getRow(tipPartials, isTip ? getSymbol(node) : gapSymbol);
    for (let c = 0; c < rowCount; c++) scaleRow(getRow(node.rows, c), partials, 1);
  } else if (isTip) {
    node.eigenbasisRows = getRow(node.system.tipPartialsInEigenbasis, getSymbol(node));
    applyBranch(node, getRow(tipPartials, getSymbol(node)));
  } else {
    multiplyChildren(node);
    if (node.branch === NO_BRANCH) return;
    multiplyMatrices(node.eigenbasisRows, node.rows, node.system.tipPartialsInEigenbasis, rowCount);
    applyBranch(node, node.rows);
  }
}

/** Sets `node.rows` to the product of its children's rows, rescaled to prevent underflow. */
function multiplyChildren(node: SiteNode): void {
  const leftRows = node.left.rows;
  const rightRows = node.right.rows;
  for (let c = 0; c < rowCount; c++) {
    const row = getRow(node.rows, c);
    let sum = inline.always(multiplyRows(row, getRow(leftRows, c), getRow(rightRows, c)));
    let scaler = 0;
    for (; sum < 1 / SCALE && sum > 0; sum *= SCALE, scaler++) scaleRow(row, row, SCALE);
    setInteger(node.scalers, c, scaler);
    setInteger(scalers, c, getInteger(scalers, c) + scaler);
  }
}

/** Sets `node.rows` to x + (x̃ ∘ expm1(λτ)) Uᵀ, for the rows `x` at the bottom of its branch, and x̃ in the eigenbasis. */
function applyBranch(node: SiteNode, x: usize): void {
  const stride = node.eigenbasisStride;
  for (let c = 0; c < rowCount; c++) {
    const expm1Row = getRow(node.expm1Rows, c);
    computeExpm1Row(expm1Row, node.system.eigenvalues, node.length * getComponent(c).rate);
    const row = node.eigenbasisRows + <usize>c * stride;
    inline.always(multiplyRows(getRow(thirdTile, c), row, expm1Row));
  }
  multiplyMatrices(scratchTile, thirdTile, node.system.uTransposed, rowCount);
  for (let c = 0; c < rowCount; c++) {
    const out = getRow(node.rows, c);
    const bottom = x + <usize>c * stride;
    const change = getRow(scratchTile, c);
    // The absolute value removes negative rounding errors.
    for (let offset: usize = 0, end = rowBytes; offset < end; offset += 16)
      v128.store(out + offset, f64x2.abs(f64x2.add(v128.load(bottom + offset), v128.load(change + offset))));
  }
}

/** Runs the reverse pass from the root's adjoints. */
function differentiatePattern(
  profile: usize,
  lengthGradient: usize,
  rateGradient: usize,
  matrixGradients: usize,
): void {
  for (let index = 0; matrixGradients && index < systemCount; index++)
    resetSiteGradient(getSiteSystem(index));
  for (let i = nodeCount - 1; i >= 0; i--) {
    const node = getNode(i);
    if (!node.hasData) continue;
    if (node.branch !== NO_BRANCH) {
      differentiateLength(node, lengthGradient, rateGradient);
      if (matrixGradients) accumulateMatrixGradient(node);
    }
    if (!isTipNode(node)) propagateSiteAdjoints(node);
  }
  for (let index = 0; matrixGradients && index < systemCount; index++)
    addSiteGradient(getSiteSystem(index), profile, getRow(matrixGradients, 3 * index * width));
}

/**
 * Adds the branch's terms to both gradients, from ∂lnL/∂τ = Σ ã x̃ λ exp(λτ), where ã is the adjoint in the eigenbasis.
 * Leaves ã in `secondTile`, and ã ∘ expm1(λτ) in `firstTile`.
 */
function differentiateLength(node: SiteNode, lengthGradient: usize, rateGradient: usize): void {
  multiplyMatrices(secondTile, node.adjoints, node.system.u, rowCount);
  const eigenvalues = node.system.eigenvalues;
  for (let c = 0; c < rowCount; c++) {
    const adjoint = getRow(secondTile, c);
    const out = getRow(firstTile, c);
    const expm1Row = getRow(node.expm1Rows, c);
    const x = node.eigenbasisRows + <usize>c * node.eigenbasisStride;
    let sum = f64x2.splat(0);
    for (let offset: usize = 0, end = rowBytes; offset < end; offset += 16) {
      const a = v128.load(adjoint + offset);
      const change = f64x2.mul(a, v128.load(expm1Row + offset));
      v128.store(out + offset, change);
      const factor = f64x2.mul(v128.load(x + offset), v128.load(eigenvalues + offset));
      sum = multiplyAdd(f64x2.add(a, change), factor, sum);
    }
    const tauDerivative = sumLanes(sum);
    addDouble(lengthGradient, node.branch, tauDerivative * getComponent(c).rate);
    addDouble(rateGradient, c, tauDerivative * node.length);
  }
}

/**
 * Adds the branch's terms of Σ E ∘ Φ to its system, after `differentiateLength`. With E = ã x̃ᵀ and e = expm1(λτ), the
 * numerators are the outer products (ã ∘ e) x̃ᵀ − ã (x̃ ∘ e)ᵀ, and the limits are τ (ã + ã ∘ e) x̃ᵀ.
 */
function accumulateMatrixGradient(node: SiteNode): void {
  const system = node.system;
  for (let c = 0; c < rowCount; c++) {
    const tau = f64x2.splat(node.length * getComponent(c).rate);
    const source = node.eigenbasisRows + <usize>c * node.eigenbasisStride;
    const start = getRow(0, c);
    for (let column: usize = 0, end = rowBytes; column < end; column += 16) {
      const offset = start + column;
      const x = v128.load(source + column);
      const limit = f64x2.mul(tau, f64x2.add(v128.load(firstTile + offset), v128.load(secondTile + offset)));
      const diagonal = system.diagonalLimits + column;
      v128.store(diagonal, multiplyAdd(limit, x, v128.load(diagonal)));
      v128.store(scratchTile + offset, limit);
      v128.store(thirdTile + offset, x);
      v128.store(fourthTile + offset, f64x2.mul(f64x2.neg(x), v128.load(node.expm1Rows + offset)));
    }
  }
  addOuterProducts(system.numerators, firstTile, thirdTile, 2 * rowCount);
  if (system.hasTies) addOuterProducts(system.limits, scratchTile, thirdTile, rowCount);
}

/** Computes the adjoints of the children of `node`, after `differentiateLength` if it has a branch. */
function propagateSiteAdjoints(node: SiteNode): void {
  if (node.branch !== NO_BRANCH) multiplyMatrices(scratchTile, firstTile, node.system.inverse, rowCount);
  for (let c = 0; c < rowCount; c++) {
    const adjoint = getRow(node.adjoints, c);
    if (node.branch !== NO_BRANCH) inline.always(addScaledRow(adjoint, getRow(scratchTile, c), 1));
    for (let scaler = getInteger(node.scalers, c); scaler > 0; scaler--) scaleRow(adjoint, adjoint, SCALE);
    multiplyRows(getRow(node.left.adjoints, c), adjoint, getRow(node.right.rows, c));
    multiplyRows(getRow(node.right.adjoints, c), adjoint, getRow(node.left.rows, c));
  }
}
