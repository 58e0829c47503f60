/** Maximum-likelihood distances between pairs of sequences, and the BIONJ tree of a distance matrix. */
import type { Patterns } from "../data/patterns.ts";
import { buildTreeFromEdges, type Edge, type Tree } from "../data/tree.ts";
import { parseModel } from "../io/model/model-name.ts";
import { computeTransitionMatrix, getBranchEigenSystem } from "../models/mixture.ts";
import { buildModel, getInitialValues } from "../models/model.ts";
import { clamp, subtractVectors, sum } from "../numeric/vectors.ts";
import type { Settings, Yielder } from "./fitting/context.ts";
import type { EncodedDataset } from "./fitting/fitter.ts";

/** Pairwise distances in substitutions per site, with one row for each taxon. */
type DistanceMatrix = Float32Array[];

const DISTANCE_MODELS = { protein: "LG+G4{0.8}", codon: "M0{kappa=2,omega=0.3}+FQ" };
/** The limits and size of the geometric grid of distances on which the derivative of lnL is tabulated. */
const MIN_DISTANCE = 1e-5;
const MAX_DISTANCE = 10;
const GRID_SIZE = 64;

const getGridDistance = (index: number): number =>
  MIN_DISTANCE * (MAX_DISTANCE / MIN_DISTANCE) ** (index / (GRID_SIZE - 1));

/** The table of state pairs of two sequences, and the derivative of their lnL with respect to their distance. */
export class SequencePair {
  /** The number of sites with each pair of states, indexed by first state × alphabet size + second state. */
  readonly counts: Float64Array;
  readonly #patterns: Patterns;
  readonly #nonzeroIndices: Int32Array;
  #nonzeroCount = 0;

  constructor(patterns: Patterns) {
    this.#patterns = patterns;
    this.counts = new Float64Array(patterns.alphabetSize ** 2);
    this.#nonzeroIndices = new Int32Array(this.counts.length);
  }

  /** Sets `counts` from the sites at which rows `i` and `j` are both unambiguous. Returns whether there are any. */
  countPairs(i: number, j: number): boolean {
    const { rows, patternWeights, alphabetSize } = this.#patterns;
    const [firstRow, secondRow, counts] = [rows[i], rows[j], this.counts.fill(0)];
    let nonzeroCount = 0;
    for (let p = 0; p < patternWeights.length; p++) {
      if (firstRow[p] >= alphabetSize || secondRow[p] >= alphabetSize) continue;
      const index = firstRow[p] * alphabetSize + secondRow[p];
      if (counts[index] === 0) this.#nonzeroIndices[nonzeroCount++] = index;
      counts[index] += patternWeights[p];
    }
    this.#nonzeroCount = nonzeroCount;
    return nonzeroCount > 0;
  }

  /** Returns the derivative of lnL at one distance, from its `table` of derivatives of log transition probabilities. */
  computeDerivative(table: Float64Array): number {
    const [counts, indices] = [this.counts, this.#nonzeroIndices];
    let derivative = 0;
    for (let k = 0; k < this.#nonzeroCount; k++) derivative += counts[indices[k]] * table[indices[k]];
    return derivative;
  }

  /**
   * Returns the index of the last of `tables`, which are in order of distance, at which lnL is increasing. It bisects the
   * indices between `low` and `high`, exclusive, and returns `low` if there is none.
   */
  findInterval(tables: readonly Float64Array[], low = -1, high: number = tables.length): number {
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.computeDerivative(tables[middle]) > 0) low = middle;
      else high = middle;
    }
    return low;
  }
}

/** Returns the maximum-likelihood distances between all rows of `data`, under DISTANCE_MODELS. */
export async function computeDistanceMatrix(
  { dataset, patterns }: EncodedDataset,
  { code }: Settings,
  yieldIfDue: Yielder,
): Promise<DistanceMatrix> {
  const tables = buildDerivativeTables(DISTANCE_MODELS[dataset.kind], code);
  const pair = new SequencePair(patterns);
  const matrix = patterns.rows.map(() => new Float32Array(patterns.rows.length));
  for (let i = 0; i < matrix.length; i++) {
    for (let j = 0; j < i; j++)
      matrix[i][j] = matrix[j][i] = pair.countPairs(i, j) ? estimateDistance(pair, tables) : Number.NaN;
    await yieldIfDue();
  }
  // Two taxa with no site in common get the largest distance that is ultrametric with every third taxon.
  for (const [i, row] of matrix.entries()) {
    for (let j = 0; j < i; j++) {
      if (!Number.isNaN(row[j])) continue;
      const otherRow = matrix[j];
      let bound = MAX_DISTANCE;
      for (let k = 0; k < row.length; k++)
        if (row[k] < bound && otherRow[k] < bound) bound = Math.max(row[k], otherRow[k]);
      row[j] = otherRow[i] = bound;
    }
    await yieldIfDue();
  }
  return matrix;
}

/** Returns central differences of log transition probabilities over distance, indexed by [distance][state pair]. */
function buildDerivativeTables(modelName: string, code: Settings["code"]): Float64Array[] {
  const model = buildModel(parseModel(modelName, { code }), { code });
  const { mixture } = model.buildMixture(getInitialValues(model));
  const system = getBranchEigenSystem(mixture, mixture.components[0], 0);
  const rates = mixture.components.map(({ rate }) => rate);
  const logs = Array.from({ length: GRID_SIZE + 1 }, (_, index) =>
    computeTransitionMatrix(system, getGridDistance(index - 0.5), rates).map((p) =>
      Math.log(p + Number.MIN_VALUE),
    ),
  );
  return logs.slice(1).map((upper, index) => subtractVectors(upper, logs[index]));
}

/** Returns the distance at which the derivative of lnL is zero, interpolated between grid points. */
function estimateDistance(pair: SequencePair, tables: readonly Float64Array[]): number {
  if (pair.computeDerivative(tables[0]) <= 0) return 0;
  if (pair.computeDerivative(tables[GRID_SIZE - 1]) >= 0) return MAX_DISTANCE;
  const index = pair.findInterval(tables, 0, GRID_SIZE - 1);
  const derivative = pair.computeDerivative(tables[index]);
  return getGridDistance(index + derivative / (derivative - pair.computeDerivative(tables[index + 1])));
}

/**
 * Returns the binary tree on two or more `tips` by BIONJ (Gascuel 1997): neighbour joining that weights each reduction to
 * minimise its variance. It overwrites `distances`. Branch lengths can be negative.
 */
export async function buildBionjTree(
  tips: readonly string[],
  distances: DistanceMatrix,
  yieldIfDue: Yielder,
): Promise<Tree> {
  const variances = distances.map((row) => row.slice());
  // The remaining clusters occupy the first `size` rows and columns.
  const nodes = tips.map((_, tip) => tip);
  const edges: Edge[] = [];
  for (let size = tips.length; size > 2; size--) {
    const sumRow = (row: Float32Array): number => sum(row.subarray(0, size));
    const rowMeans = Float64Array.from(nodes, (_, i) => sumRow(distances[i]) / (size - 2));
    const [i, j] = findNeighbourPair(distances, rowMeans);
    const lengthI = (distances[i][j] + rowMeans[i] - rowMeans[j]) / 2;
    const lengthJ = distances[i][j] - lengthI;
    const to = 2 * tips.length - size;
    edges.push({ from: nodes[i], to, length: lengthI }, { from: nodes[j], to, length: lengthJ });

    const variance = variances[i][j];
    const difference = sumRow(variances[j]) - sumRow(variances[i]);
    const lambda = variance > 0 ? clamp(0.5 + difference / (2 * (size - 2) * variance), 0, 1) : 0.5;
    // Row and column i become λ × row i + (1 − λ) × row j − offset, and the last row and column replace j.
    const mergeClusters = (matrix: DistanceMatrix, offset: number): void => {
      for (let k = 0; k < size; k++)
        if (k !== i)
          matrix[i][k] = matrix[k][i] = lambda * matrix[i][k] + (1 - lambda) * matrix[j][k] - offset;
      matrix[j] = matrix[size - 1];
      for (let k = 0; k < size - 1; k++) matrix[k][j] = matrix[k][size - 1];
    };
    mergeClusters(distances, lambda * lengthI + (1 - lambda) * lengthJ);
    mergeClusters(variances, lambda * (1 - lambda) * variance);
    nodes[i] = to;
    nodes[j] = nodes[size - 1];
    nodes.pop();
    await yieldIfDue();
  }
  return buildTreeFromEdges(tips, [...edges, { from: nodes[0], to: nodes[1], length: distances[0][1] }]);
}

/** Returns the first pair i < j that minimises distances[i][j] − rowMeans[i] − rowMeans[j]. */
function findNeighbourPair(distances: DistanceMatrix, rowMeans: Float64Array): [number, number] {
  let minCriterion = Infinity;
  let pair: [number, number] = [0, 1];
  for (let j = 1; j < rowMeans.length; j++) {
    const row = distances[j];
    const rowMean = rowMeans[j];
    for (let i = 0; i < j; i++) {
      const criterion = row[i] - rowMeans[i] - rowMean;
      if (criterion < minCriterion) {
        minCriterion = criterion;
        pair = [i, j];
      }
    }
  }
  return pair;
}
