/**
 * The reference implementation of the likelihood: pruning, site by site, with a Taylor-series matrix exponential. It
 * builds Q from the papers' formulas, and shares only the published constants and the gamma rates with `src/`.
 */
import { readFileSync } from "node:fs";
import { AMINO_ACIDS, BRAUN_PROPERTIES } from "../../src/data/amino-acids.ts";
import type { Dataset } from "../../src/data/dataset.ts";
import { getGeneticCode } from "../../src/data/genetic-code.ts";
import { EMPIRICAL_MATRICES } from "../../src/data/matrices.generated.ts";
import { readPamlMatrix } from "../../src/io/model/matrix-files.ts";
import type { BlockValues } from "../../src/models/parameters.ts";
import type { ModelSpec } from "../../src/models/spec.ts";
import { computeGammaRates } from "../../src/numeric/distributions.ts";

type Matrix = number[][];

const listIndices = (n: number) => [...Array(n).keys()];
const sumValues = (values: number[]) => values.reduce((a, b) => a + b, 0);
const buildMatrix = (n: number, entry: (i: number, j: number) => number) =>
  listIndices(n).map((i) => listIndices(n).map((j) => entry(i, j)));

function multiplyMatrices(a: Matrix, b: Matrix): Matrix {
  const size = a.length;
  const product: Matrix = [];
  for (const row of a) {
    const out = row.slice().fill(0);
    for (let k = 0; k < size; k++) {
      const factor = row[k];
      const otherRow = b[k];
      if (factor !== 0) for (let j = 0; j < size; j++) out[j] += factor * otherRow[j];
    }
    product.push(out);
  }
  return product;
}

/** Returns e^{Qt} by uniformisation and squaring. Every term is positive, so even very small entries are accurate. */
function computeMatrixExponential(q: Matrix, time: number): Matrix {
  const maxRate = Math.max(...q.map((row, i) => -row[i]));
  const squaringCount = Math.max(0, Math.ceil(Math.log2(maxRate * time * 8)));
  const step = time / 2 ** squaringCount;
  const jumpMatrix = buildMatrix(q.length, (i, j) => (q[i][j] + (i === j ? maxRate : 0)) * step);
  let p = buildMatrix(q.length, (i, j) => Number(i === j));
  for (let order = 10; order >= 1; order--) {
    p = multiplyMatrices(jumpMatrix, p);
    p.forEach((row, i) => {
      for (let j = 0; j < row.length; j++) row[j] = Number(i === j) + row[j] / order;
    });
  }
  p = p.map((row) => row.map((x) => x * Math.exp(-maxRate * step)));
  for (let i = 0; i < squaringCount; i++) p = multiplyMatrices(p, p);
  return p;
}

const { codons, aminoAcidOf } = getGeneticCode(1);
const listDifferences = (a: string, b: string) =>
  [0, 1, 2].filter((i) => a[i] !== b[i]).map((i) => a[i] + b[i]);
const isTransition = (difference: string) => ["AG", "GA", "CT", "TC"].includes(difference);

const getCodons = (aminoAcid: number) => codons.filter((_, i) => aminoAcidOf[i] === aminoAcid);

/** The distance that each property weight multiplies in the exponent, indexed by [amino acid][amino acid]. */
const PAIR_DISTANCES = listIndices(20).map((x) =>
  listIndices(20).map((y): [string, number][] => {
    const paths = getCodons(x).flatMap((a) => getCodons(y).map((b) => listDifferences(a, b)));
    const minCount = Math.min(...paths.map((path) => path.length));
    const avoidsTransversion = paths.some((path) => path.length === minCount && path.every(isTransition));
    const propertyDistances = Object.entries(BRAUN_PROPERTIES).map(([id, scale]): [string, number] => [
      id,
      Math.abs(scale[x] - scale[y]) / (Math.max(...scale) - Math.min(...scale)),
    ]);
    return [...propertyDistances, ["G", Math.log(minCount)], ["T", avoidsTransversion ? 0 : 1]];
  }),
);

const computeBraunFactor = (x: number, y: number, values: BlockValues) =>
  Math.exp(-sumValues(PAIR_DISTANCES[x][y].map(([id, distance]) => (values[id]?.[0] ?? 0) * distance)));

/** Returns Q and π for a model at `values`. Q is scaled to one substitution of the observed state per unit length. */
export function buildReferenceRateMatrix(
  { base }: ModelSpec,
  values: BlockValues,
  matrix = EMPIRICAL_MATRICES[base],
) {
  const { frequencies } = values;
  const isCodonModel = base === "M0" || base === "AMP";
  const observedStates = isCodonModel
    ? codons.map((codon, i) => (base === "M0" ? codon : AMINO_ACIDS[aminoAcidOf[i]]))
    : Array.from(AMINO_ACIDS);
  const pi = observedStates.map((state, i) =>
    base === "AMP"
      ? frequencies[aminoAcidOf[i]] / observedStates.filter((other) => other === state).length
      : frequencies[i],
  );
  const getExchangeability = (i: number, j: number) => {
    if (!isCodonModel) {
      const [high, low] = [Math.max(i, j), Math.min(i, j)];
      const rates = values.exchangeabilities ?? matrix?.exchangeabilities;
      return (rates?.[(high * (high - 1)) / 2 + low] ?? 1) * computeBraunFactor(i, j, values);
    }
    const path = listDifferences(codons[i], codons[j]);
    if (path.length > 1) return 0;
    const [x, y] = [aminoAcidOf[i], aminoAcidOf[j]];
    return (
      (isTransition(path[0]) ? values.kappa[0] : 1) *
      (x === y ? 1 : values.omega[0] * computeBraunFactor(x, y, values))
    );
  };
  const unnormalised = buildMatrix(pi.length, (i, j) => (i === j ? 0 : getExchangeability(i, j) * pi[j]));
  const meanRate = sumValues(
    unnormalised.map(
      (row, i) => pi[i] * sumValues(row.filter((_, j) => observedStates[i] !== observedStates[j])),
    ),
  );
  return {
    observedStates,
    pi,
    q: buildMatrix(
      pi.length,
      (i, j) => (i === j ? -sumValues(unnormalised[i]) : unnormalised[i][j]) / meanRate,
    ),
  };
}

/** Returns ln Σ_i weights[i] exp(logs[i]). */
function computeLogSumExp(weights: ArrayLike<number>, logs: ArrayLike<number>): number {
  let maxLog = -Infinity;
  for (let i = 0; i < logs.length; i++) if (weights[i] > 0) maxLog = Math.max(maxLog, logs[i]);
  let total = 0;
  for (let i = 0; i < logs.length; i++)
    if (weights[i] > 0 && logs[i] > -Infinity) total += weights[i] * Math.exp(logs[i] - maxLog);
  return maxLog + Math.log(total);
}

export function computeReferenceSiteLnL(dataset: Dataset, spec: ModelSpec, values: BlockValues): number[] {
  const { observedStates, components } = buildReferenceComponents(spec, values);
  return computeReferenceMixtureLnL(dataset, observedStates, components, values.lengths);
}

/** Returns the mixture components of `spec` at `values`, each with its group, quartile, category and property weights. */
export function buildReferenceComponents(spec: ModelSpec, values: BlockValues) {
  const pInvariant = values.pInvariant?.[0] ?? 0;
  const categoryRates =
    spec.rates === "G" ? computeGammaRates(values.alpha[0], spec.categories) : (values.rates ?? [1]);
  const proportions = Array.from(
    categoryRates,
    (_, c) => (spec.profiles ? values.rateShares : values.shares)?.[c] ?? 1 / categoryRates.length,
  );
  const meanRate =
    sumValues(proportions.map((mixtureWeight, c) => mixtureWeight * categoryRates[c])) * (1 - pInvariant);
  const categories = [
    ...proportions.map((mixtureWeight, c) => ({
      rate: categoryRates[c] / meanRate,
      mixtureWeight: mixtureWeight * (1 - pInvariant),
    })),
    { rate: 0, mixtureWeight: pInvariant },
  ];
  const readFixture = (file: string) => readFileSync(`fixtures/mixtures/${file}`, "utf8");
  const normaliseValues = (amounts: readonly number[]) =>
    Float64Array.from(amounts, (amount) => amount / sumValues([...amounts]));
  let groups = [
    { mixtureWeight: 1, frequencies: values.frequencies, matrix: EMPIRICAL_MATRICES[spec.base], categories },
  ];
  if (spec.profiles) {
    const rows = readFixture(`${spec.profiles.name}.tsv`).trim().split("\n").slice(1);
    const profiles = rows.map((row) => normaliseValues(row.split("\t").slice(1).map(Number)));
    groups = Array.from(values.shares, (mixtureWeight, i) => ({
      ...groups[0],
      mixtureWeight,
      frequencies: profiles[i] ?? values.frequencies,
    }));
  } else if (spec.base.startsWith("LG4")) {
    groups = listIndices(4).map((i) => {
      const matrix = readPamlMatrix(readFixture(`${spec.base}${i + 1}.dat`));
      return {
        mixtureWeight: 1,
        frequencies: normaliseValues(matrix.frequencies),
        matrix,
        categories: [categories[i]],
      };
    });
  }
  // The mean of a quarter of the standard normal is 4 × the difference of the densities at its bounds: 0, ±0.6745, ±∞.
  const getDensity = (x: number) => Math.exp((-x * x) / 2);
  const [inner, outer] = [1 - getDensity(0.6744897501960817), getDensity(0.6744897501960817)];
  const quartileMeans = spec.spreads
    ? [-outer, -inner, inner, outer].map((z) => z / Math.sqrt((inner ** 2 + outer ** 2) / 2))
    : [0];
  let observedStates: string[] = [];
  const components = groups.flatMap((group, g) =>
    quartileMeans.flatMap((z, quartile) => {
      const weights = (spec.spreads ?? []).map((id) => [id, [values[id][0] + z * values[`${id}~`][0]]]);
      const rateMatrix = buildReferenceRateMatrix(
        spec,
        { ...values, frequencies: group.frequencies, ...Object.fromEntries(weights) },
        group.matrix,
      );
      observedStates = rateMatrix.observedStates;
      return group.categories.map(({ rate, mixtureWeight }, category) => ({
        group: g,
        quartile,
        category,
        weights: Object.fromEntries(weights),
        rate,
        mixtureWeight: (mixtureWeight * group.mixtureWeight) / quartileMeans.length,
        pi: rateMatrix.pi,
        getRateMatrix: () => rateMatrix.q,
      }));
    }),
  );
  return { observedStates, components };
}

interface ReferenceComponent {
  mixtureWeight: number;
  rate: number;
  pi: number[];
  getRateMatrix: (branch: number) => Matrix;
}

/** Returns each site's lnL under `components` and branch `lengths`. It uses logarithms throughout, so it cannot underflow. */
export function computeReferenceMixtureLnL(
  { alignment, topologies }: Dataset,
  observedStates: string[],
  components: ReferenceComponent[],
  lengths: Float64Array,
): number[] {
  const { tips, parent } = topologies[0].tree;
  const categories = components
    .filter(({ mixtureWeight }) => mixtureWeight > 0)
    .map(({ mixtureWeight, rate, pi, getRateMatrix }) => {
      const cache = new Map<Matrix, Map<number, Matrix>>();
      const p = Array.from(lengths, (length, branch) => {
        const q = getRateMatrix(branch);
        const cacheByLength = cache.get(q) ?? new Map<number, Matrix>();
        const transitions = cacheByLength.get(length) ?? computeMatrixExponential(q, length * rate);
        cache.set(q, cacheByLength.set(length, transitions));
        return transitions;
      });
      return { mixtureWeight, pi, p };
    });
  const width = observedStates[0].length;
  const ambiguityCodes: Record<string, string> = { B: "ND", Z: "QE", J: "IL" };
  const isCompatible = (symbol: string, state: string) =>
    /^(-+|X)$/.test(symbol) || symbol === state || ambiguityCodes[symbol]?.includes(state);
  const sequences = new Map(alignment.names.map((name, i) => [name, alignment.sequences[i]]));

  const mixtureWeights = categories.map(({ mixtureWeight }) => mixtureWeight);
  return listIndices(alignment.sequences[0].length / width).map((site) => {
    const initialLogs = listIndices(parent.length + 1).map((node) => {
      const symbol = sequences.get(tips[node])?.slice(site * width, (site + 1) * width) ?? "X";
      return observedStates.map((state): number => (isCompatible(symbol, state) ? 0 : -Infinity));
    });
    const componentLnL = categories.map(({ pi, p }) => {
      const logs = initialLogs.map((row) => row.slice());
      parent.forEach((parentNode, node) => {
        p[node].forEach((row, i) => (logs[parentNode][i] += computeLogSumExp(row, logs[node])));
      });
      return computeLogSumExp(pi, logs[parent.length]);
    });
    return computeLogSumExp(mixtureWeights, componentLnL);
  });
}
