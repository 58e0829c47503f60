import { readFileSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import {
  type BlockJob,
  evaluateBlock,
  type FitProgress,
  type FitStatus,
  fit,
  readDataset,
} from "../../src/index.ts";
import { estimateRemainingSteps } from "../../src/runtime/eta-estimator.ts";
import { formatBatchStatus, formatDatasetStatus } from "../../src/runtime/progress.ts";

const readExample = (file: string) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
const flc2p = readDataset({
  name: "Flc2p",
  alignment: readExample("Flc2p.fasta"),
  tree: readExample("species.nwk"),
});

afterEach(() => vi.restoreAllMocks());

test("the remaining steps are extrapolated from the decay of the predicted gain", () => {
  const predictedGains = [12, 11, 10, 9, 8, 7].map((steps) => 0.5 * 4 ** steps);
  expect(estimateRemainingSteps(predictedGains)).toBe(7);
  expect(estimateRemainingSteps([1e4, 1e4, 1e4, 1e4, 1e4, 9e3])).toBeGreaterThan(20);
  expect(estimateRemainingSteps([1e4, 0.1])).toBe(0);
});

test("a mixture's fit reports its stages, and its remaining time within a factor of two", async () => {
  // On the mock clock, a mixture component takes 1 s for lnL alone, and 3 s with its gradient.
  let seconds = 0;
  vi.spyOn(performance, "now").mockImplementation(() => 1000 * seconds);
  const runBlock = (job: BlockJob) => {
    seconds += job.mixture.components.length * (job.outputs.includes("gradient") ? 3 : 1);
    return evaluateBlock(job);
  };
  const statuses: (FitStatus & { time: number })[] = [];
  const finished: FitProgress[] = [];
  const { fits } = await fit(
    flc2p,
    { models: ["LG:VPC+C10"] },
    {
      runBlock,
      onStatus: (status) => statuses.push({ ...status, time: seconds }),
      onProgress: (p) => finished.push(p),
    },
  );
  const [{ model, lnL }] = fits;
  expect(finished).toEqual([{ done: 1, total: 1, model }]);
  const mixtureStatuses = statuses.filter((status) => status.model === model);
  expect([...new Set(mixtureStatuses.map(({ stage }) => stage))]).toEqual([
    "starting",
    "optimising",
    "searching for other optima",
    "computing standard errors",
  ]);
  expect(mixtureStatuses.at(-1)).toMatchObject({ dataset: "Flc2p", lnL });
  const early = mixtureStatuses.filter(({ time }) => time < 0.7 * seconds);
  expect(early.length).toBeGreaterThan(5);
  for (const { time, secondsLeft = 0 } of early)
    expect(Math.abs(Math.log2(secondsLeft / (seconds - time)))).toBeLessThan(1);
});

test("the stepwise optimiser has no time estimate", async () => {
  const statuses: FitStatus[] = [];
  await fit(
    flc2p,
    { models: ["LG:V+F"], optimizer: "stepwise" },
    { onStatus: (status) => statuses.push(status) },
  );
  expect(statuses.length).toBeGreaterThan(0);
  expect(statuses.filter((status) => "secondsLeft" in status)).toEqual([]);
});

test("the status line shows the fit's stage, lnL and remaining time", () => {
  const status = {
    dataset: "gene",
    model: "LG+C20",
    stage: "optimising",
    lnL: -12.345678,
    secondsLeft: 200,
  } as const;
  expect(formatDatasetStatus("gene", 40, { done: 1, total: 2, model: "LG" }, status)).toBe(
    "gene: 40 s, 1 of 2 fits done; LG+C20: optimising, lnL -12.35, about 3 min left",
  );
  expect(formatBatchStatus({ round: 1, done: 1, total: 2, resumed: 0 }, status)).toBe(
    "1 of 2 datasets done; gene, LG+C20: optimising, lnL -12.35, about 3 min left for it",
  );
});
