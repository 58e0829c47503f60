import type { Alignment } from "../data/alignment.ts";
import type { Tree } from "../data/tree.ts";
import { diagonaliseProfiles } from "../engine/kernel.ts";
import type { StateSpace } from "../models/exchangeabilities.ts";
import {
  computeTransitionMatrix,
  computeTransitionRow,
  type EigenSystem,
  getBranchEigenSystem,
  type Mixture,
} from "../models/mixture.ts";
import { drawIndex, type Random } from "../numeric/random.ts";

/** The number of sites with their own profile whose eigensystems are in memory at once. */
const PROFILE_BATCH_SIZE = 1000;

/**
 * Simulates `siteCount` sites under `mixture` along `tree`, whose lengths are in the model's internal unit. If `mixture`
 * has site profiles, `profiles` has a row for each site.
 */
export function simulateAlignment(
  tree: Tree,
  mixture: Mixture,
  states: StateSpace,
  siteCount: number,
  random: Random,
  profiles?: Float64Array,
): Alignment {
  if (!profiles) return simulateSites(tree, mixture, states, siteCount, random);
  const batchLength = PROFILE_BATCH_SIZE * states.alphabet.length;
  const sequences = tree.tips.map(() => "");
  for (let start = 0; start < profiles.length; start += batchLength) {
    const systems = diagonaliseProfiles(mixture, profiles.subarray(start, start + batchLength));
    const batch = simulateSites(tree, mixture, states, systems.length, random, systems);
    batch.sequences.forEach((sequence, tip) => (sequences[tip] += sequence));
  }
  return { names: tree.tips, sequences };
}

/** `siteSystems`, one for each site, replace the eigensystems of `mixture`. */
function simulateSites(
  tree: Tree,
  mixture: Mixture,
  { alphabet, observedStateOf }: StateSpace,
  siteCount: number,
  random: Random,
  siteSystems?: readonly EigenSystem[],
): Alignment {
  const { components } = mixture;
  const stateCount = observedStateOf.length;
  const mixtureWeights = Float64Array.from(components, ({ mixtureWeight }) => mixtureWeight);
  const drawComponent = (): number => drawIndex(mixtureWeights, 0, components.length, random);
  const siteComponents = new Uint16Array(siteCount).map(drawComponent);
  const rootFrequencies = components.map(
    (component) => getBranchEigenSystem(mixture, component, 0).frequencies,
  );
  const statesByNode: Uint8Array[] = [];
  statesByNode[tree.parent.length] = new Uint8Array(siteCount).map((_, site) =>
    drawIndex(
      siteSystems?.[site].frequencies ?? rootFrequencies[siteComponents[site]],
      0,
      stateCount,
      random,
    ),
  );
  for (let node = tree.parent.length - 1; node >= 0; node--) {
    const length = tree.lengths[node];
    if (siteSystems) {
      statesByNode[node] = statesByNode[tree.parent[node]].map((parentState, site) => {
        const time = components[siteComponents[site]].rate * length;
        return drawIndex(computeTransitionRow(siteSystems[site], time, parentState), 0, stateCount, random);
      });
      continue;
    }
    const transitionMatrices = components.map((component) =>
      computeTransitionMatrix(getBranchEigenSystem(mixture, component, node), component.rate * length),
    );
    statesByNode[node] = statesByNode[tree.parent[node]].map((parentState, site) =>
      drawIndex(transitionMatrices[siteComponents[site]], parentState * stateCount, stateCount, random),
    );
  }

  const width = alphabet[0].length;
  const stateBytes = new TextEncoder().encode(observedStateOf.map((state) => alphabet[state]).join(""));
  const sequences = tree.tips.map((_, tip) => {
    const bytes = new Uint8Array(siteCount * width);
    for (let i = 0; i < bytes.length; i++)
      bytes[i] = stateBytes[statesByNode[tip][Math.floor(i / width)] * width + (i % width)];
    return new TextDecoder().decode(bytes);
  });
  return { names: tree.tips, sequences };
}
