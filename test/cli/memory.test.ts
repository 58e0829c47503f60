import { expect, test } from "vitest";
import {
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  runAminofit,
  runJson,
  startAminofit,
  TREE_PATH,
} from "./run.ts";

const FLC2P = [getProteinPath("Flc2p"), "-t", TREE_PATH];
const PRINT_MAX_RSS =
  "data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))";

async function predictMemory(...args: string[]) {
  return (await runJson("inspect", ...args)).datasets[0].inspection.memory;
}

async function measurePeakMemory(model: string) {
  const args = ["fit", ...FLC2P, "-m", model, "--threads", "1"];
  const { stderr } = await startAminofit(args, { node: ["--import", PRINT_MAX_RSS] }).finished;
  // A slow run prints progress lines before the peak RSS, which is in KiB.
  return 1024 * Number(/(\d+)\n$/.exec(stderr)?.[1]);
}

test("inspect -m predicts a mixture's increase in peak memory", async () => {
  const [singleClass, mixture] = await predictMemory(
    ...FLC2P,
    "-m",
    "LG+G4",
    "-m",
    "LG+C60Opt",
    "--threads",
    "1",
  );
  const ratio =
    (mixture.peak - singleClass.peak) /
    ((await measurePeakMemory(mixture.model)) - (await measurePeakMemory(singleClass.model)));
  expect(ratio).toBeGreaterThan(0.6);
  expect(ratio).toBeLessThan(2);
});

test("the thread count is the largest whose predicted memory is within the limit", async () => {
  const args = ["inspect", ...FLC2P, "-m", "LG+C60", "--format", "json", "--threads", "8"];
  const predictWithLimit = async (megabytes: number) => {
    const { stdout } = await startAminofit(args, { env: { SLURM_MEM_PER_NODE: String(megabytes) } }).finished;
    return JSON.parse(stdout).datasets[0].inspection.memory[0];
  };
  const { threads, peak, furtherThread } = await predictWithLimit(300);
  expect(threads).toBeGreaterThan(1);
  expect(peak).toBeLessThanOrEqual(300 * 2 ** 20);
  expect(peak + furtherThread).toBeGreaterThan(300 * 2 ** 20);
  expect((await predictWithLimit(50)).threads).toBe(1);
});

test("the memory prediction is printed, and report renders it from the saved result", async () => {
  const getPath = createTemporaryDirectory();
  const { stdout } = await runAminofit(
    "inspect",
    getProteinPath("Flc2p"),
    "-m",
    "C20",
    "--threads",
    "1",
    "--out",
    getPath("out"),
  );
  expect(stdout).toMatch(/Fitting F81\+C20\+G4 to Flc2p should take about \d+ MB on 1 thread\./);
  expect((await runAminofit("report", getPath("out/result.json"))).stdout).toContain("Predicted memory");
});

test("inspect rejects an unknown model, and predicts no memory for a model of the wrong data type", async () => {
  expect(await expectInputError("inspect", ...FLC2P, "-m", "LG+C21")).toContain("C21");
  const [{ inspection, notices }] = (await runJson("inspect", ...FLC2P, "-m", "M0")).datasets;
  expect(inspection.memory).toBeUndefined();
  expect(notices.join()).toContain("No memory is predicted");
});
