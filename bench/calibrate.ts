/** `npm run calibrate`: prints the tables of results/calibration.md for the jobs named as arguments, or for all jobs. */
import { createRandom, DEFAULT_SEED, type Random } from "../src/numeric/random.ts";
import { printDiagnoseCalibration, printTrainCalibration } from "./calibration/jobs/diagnose-and-train.ts";
import {
  printBootstrapCalibration,
  printCoverageCalibration,
  printOptimumCalibration,
  printWeightSdCalibration,
} from "./calibration/jobs/estimation.ts";
import {
  printClaimCalibration,
  printCriterionCalibration,
  printNestedTestCalibration,
  printProfileCalibration,
} from "./calibration/jobs/model-selection.ts";
import {
  printCovariateCalibration,
  printDivergenceCalibration,
  printGroupCalibration,
  printHeterogeneityCalibration,
  printHeterogeneityPower,
  printManyProteinCalibration,
  printRandomSplitCalibration,
} from "./calibration/jobs/protein-contrasts.ts";
import {
  printDetectorCalibration,
  printGapCalibration,
  printShiftCalibration,
} from "./calibration/jobs/robustness.ts";
import { printCodeCalibration, printSelectionCalibration } from "./calibration/jobs/selection.ts";
import { printCladeCalibration, printSitePartitionCalibration } from "./calibration/jobs/sites-and-clades.ts";
import { printSupportCalibration } from "./calibration/jobs/supports.ts";
import { printTopologyTable } from "./calibration/topologies.ts";

const JOBS: Record<string, (random: Random) => void | Promise<void>> = {
  bootstrap: printBootstrapCalibration,
  peaks: printOptimumCalibration,
  coverage: printCoverageCalibration,
  claims: printClaimCalibration,
  profiles: printProfileCalibration,
  spreads: printWeightSdCalibration,
  nested: printNestedTestCalibration,
  criteria: printCriterionCalibration,
  depths: printDivergenceCalibration,
  simulated: printHeterogeneityCalibration,
  planted: printHeterogeneityPower,
  dealt: printRandomSplitCalibration,
  hundred: printManyProteinCalibration,
  sites: printSitePartitionCalibration,
  clades: printCladeCalibration,
  covariate: printCovariateCalibration,
  diagnose: printDiagnoseCalibration,
  train: printTrainCalibration,
  topologies: printTopologyTable,
  supports: printSupportCalibration,
  selection: printSelectionCalibration,
  codes: printCodeCalibration,
  gaps: printGapCalibration,
  shifts: printShiftCalibration,
  segments: printDetectorCalibration,
  groups: printGroupCalibration,
};

const requestedJobs = process.argv.slice(2);
if (!process.env.AMINOFIT_DATA || requestedJobs.some((name) => !Object.hasOwn(JOBS, name))) {
  console.error(`Usage: AMINOFIT_DATA=DIRECTORY npm run calibrate -- [${Object.keys(JOBS).join("|")}]...`);
  process.exit(2);
}
for (const name of requestedJobs.length > 0 ? requestedJobs : Object.keys(JOBS))
  await JOBS[name](createRandom(DEFAULT_SEED));
