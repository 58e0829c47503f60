/** False positive rates on yeast proteins with a site partition missing in some taxa, or with a misaligned segment. */

import type { ContrastDataset } from "../../../src/analyses/contrast/result.ts";
import { countSites, type Dataset, type SiteLabel } from "../../../src/data/dataset.ts";
import { maskAberrantSegments } from "../../../src/inference/aberrant-segments.ts";
import { InputError } from "../../../src/input-error.ts";
import { diagnose } from "../../../src/library/analyses.ts";
import { SIGNIFICANCE_LEVEL } from "../../../src/numeric/distributions.ts";
import { createRandom, DEFAULT_SEED, type Random } from "../../../src/numeric/random.ts";
import { sum } from "../../../src/numeric/vectors.ts";
import { formatPercentages, printHeader, printRow } from "../../table.ts";
import { insertGaps, shiftRandomSegment } from "../alignment-errors.ts";
import {
  computeRejectionRates,
  getGeneTests,
  labelSitesRandomly,
  runCladeContrast,
  runPooledTests,
  runSiteContrast,
  SHALLOW_CLADE,
  simulateCladeEffect,
  simulateSiteEffect,
} from "../partition-contrasts.ts";
import { readGenes, readYeastProteins } from "../real-data.ts";
import { computeProportion, SIX_TAXA, splitColumnsRandomly, WEIGHT_IDS } from "../replicates.ts";

const REPLICATE_COUNT = 200;
const POOLED_GENE_COUNT = 20;
const SEGMENT_LENGTH = 30;
const DISTANT_TAXA = ["Scas", "Sklu", "Calb"];
const CLOSE_CLADE = ["Scer", "Spar", "Smik", "Skud", "Sbay"].map((taxon) => ({ taxon, group: "close" }));

/** Returns the odd-indexed `proteins`. The others were used to tune the thresholds of `maskAberrantSegments`. */
function selectTestGenes(proteins: readonly Dataset[]): Dataset[] {
  return proteins.filter((_, index) => index % 2 === 1);
}

/** Runs `analyse` on `genes` cyclically until REPLICATE_COUNT runs end without an InputError, and returns their results. */
async function runReplicates<Output>(
  genes: readonly Dataset[],
  analyse: (gene: Dataset, random: Random) => Promise<Output>,
): Promise<Output[]> {
  const random = createRandom(DEFAULT_SEED);
  const outputs: Output[] = [];
  for (let index = 0; outputs.length < REPLICATE_COUNT; index++) {
    try {
      outputs.push(await analyse(genes[index % genes.length], random));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  }
  return outputs;
}

/** Prints the rejection rates of random site partitions of the yeast proteins, one of which has gaps in the distant taxa. */
export async function printGapCalibration(): Promise<void> {
  printHeader(`Gaps in three distant yeasts; ${REPLICATE_COUNT} replicates`, "All", ...WEIGHT_IDS);
  const testGenes = selectTestGenes(readYeastProteins());
  const cases: [string, number | undefined, (label: SiteLabel, random: Random) => boolean][] = [
    ["One of two random partitions is missing", 0.5, (label) => label === "b"],
    ["A random number is the probability of a gap", undefined, (label, random) => random() < Number(label)],
  ];
  for (const [title, proportion, isMissing] of cases) {
    const genes = await runReplicates(testGenes, (gene, random) =>
      runSiteContrast(
        insertGaps(labelSitesRandomly(gene, random, proportion), DISTANT_TAXA, (label) =>
          isMissing(label, random),
        ),
      ),
    );
    printRow(title, ...formatPercentages(computeRejectionRates(getGeneTests(genes))));
    printRow(
      `The same, ${POOLED_GENE_COUNT} genes pooled`,
      ...formatPercentages(
        computeRejectionRates(runPooledTests(genes, POOLED_GENE_COUNT, 1000, createRandom(DEFAULT_SEED))),
      ),
    );
  }
}

function getJointTestRejections({ contrast }: ContrastDataset): string[] {
  return contrast && contrast.tests[0].p < SIGNIFICANCE_LEVEL ? ["partitions differ"] : [];
}

/** Returns the significant results of `diagnose` on `gene`: a model rejection, and the recommended property's name. */
async function getDiagnosisRejections(gene: Dataset): Promise<string[]> {
  const { tests, candidates } = await diagnose([gene]);
  const property = candidates.find(({ p }) => p < SIGNIFICANCE_LEVEL);
  return [
    ...(tests[0].p < SIGNIFICANCE_LEVEL ? ["model rejected"] : []),
    ...(property ? [property.name] : []),
  ];
}

/** Returns `gene` with its columns permuted and its first third labelled as a domain, so the null hypothesis holds. */
function labelRandomDomain(gene: Dataset, random: Random): Dataset {
  const siteCount = countSites(gene);
  const labels = Array.from({ length: siteCount }, (_, site) => (3 * site < siteCount ? "domain" : "rest"));
  return { ...splitColumnsRandomly(gene, 1, random)[0], siteClasses: { labels } };
}

/** Prints the false positive rates in the yeast proteins with one segment of one sequence shifted by a column. */
export async function printShiftCalibration(): Promise<void> {
  printHeader(`${SEGMENT_LENGTH} residues shifted; ${REPLICATE_COUNT} replicates`, "False claims");
  const genes = selectTestGenes(readYeastProteins());
  const printRate = (title: string, falsePositives: readonly string[][]): void =>
    printRow(title, ...formatPercentages([computeProportion(falsePositives, ({ length }) => length > 0)]));
  printRate(
    "Site partitions",
    await runReplicates(genes, async (gene, random) =>
      getJointTestRejections(
        await runSiteContrast(shiftRandomSegment(labelRandomDomain(gene, random), SEGMENT_LENGTH, random)),
      ),
    ),
  );
  // Real genes may violate the null hypotheses of the clade contrast and `diagnose`, so a significant result
  // is a false positive only if it is absent for the unaltered gene.
  const analyses: [string, (gene: Dataset) => Promise<string[]>][] = [
    ["Clades", async (gene) => getJointTestRejections(await runCladeContrast(gene, { clades: CLOSE_CLADE }))],
    ["diagnose", getDiagnosisRejections],
  ];
  for (const [title, getRejections] of analyses) {
    const unalteredRejections = new Map<Dataset, string[]>();
    const falsePositives = await runReplicates(genes, async (gene, random) => {
      const expected = unalteredRejections.get(gene) ?? (await getRejections(gene));
      unalteredRejections.set(gene, expected);
      const claims = await getRejections(shiftRandomSegment(gene, SEGMENT_LENGTH, random));
      return claims.filter((claim) => !expected.includes(claim));
    });
    printRate(title, falsePositives);
  }
}

/** Prints how often `maskAberrantSegments` masks unaltered alignments (real, then simulated) and shifted segments. */
export function printDetectorCalibration(): void {
  printHeader("Alignments", "Count", "With a segment", "Residues masked", "Shift detected");
  const random = createRandom(DEFAULT_SEED);
  const simulateSet = (simulate: () => Dataset): Dataset[] =>
    Array.from({ length: REPLICATE_COUNT }, simulate);
  const sets: [string, readonly Dataset[]][] = [
    ["Proteins of 8 yeasts", selectTestGenes(readGenes("yeast/genes"))],
    ["Mammalian receptors", selectTestGenes(readGenes("structure/receptors/genes"))],
    ["Proteins of 6 eukaryotes", selectTestGenes(readGenes("kog6/genes"))],
    [
      "Simulated, P higher by 2 in half the sites",
      simulateSet(() => simulateSiteEffect(1000, 2, SIX_TAXA, random)),
    ],
    [
      "Simulated, P higher by 2 in a clade",
      simulateSet(() => simulateCladeEffect(1000, 2, SHALLOW_CLADE, random)),
    ],
  ];
  const countResidues = ({ alignment }: Dataset): number =>
    alignment.sequences.join("").replace(/[-X?]/g, "").length;
  const countMasked = (gene: Dataset): number =>
    countResidues(gene) - countResidues(maskAberrantSegments(gene).dataset);
  for (const [title, genes] of sets) {
    const [withSegment, detected] = formatPercentages([
      computeProportion(genes, (gene) => countMasked(gene) > 0),
      computeProportion(
        genes,
        (gene) =>
          countMasked(shiftRandomSegment(gene, SEGMENT_LENGTH, random)) - countMasked(gene) >=
          SEGMENT_LENGTH / 2,
      ),
    ]);
    const maskedPercentage = (100 * sum(genes.map(countMasked))) / sum(genes.map(countResidues));
    printRow(title, String(genes.length), withSegment, `${maskedPercentage.toFixed(2)}%`, detected);
  }
}
