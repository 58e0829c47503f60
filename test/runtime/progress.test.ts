import { expect, test } from "vitest";
import {
  type BatchProgress,
  createBatchCounter,
  formatBatchStatus,
  formatDatasetStatus,
  ProgressTracker,
} from "../../src/runtime/progress.ts";

test("a tree search's progress is not counted as fits", () => {
  expect(formatDatasetStatus("gene", 3, { done: 9, total: 25, model: "LG", searchRound: 3 })).toBe(
    "gene: 3 s, tree search, round 3, 36%",
  );
  expect(formatDatasetStatus("gene", 3, { done: 1, total: 2, model: "LG" })).toBe(
    "gene: 3 s, 1 of 2 fits done (LG)",
  );
});

test("the status line has a search's stage, and each dataset's latest lnL", () => {
  const single = new ProgressTracker([{ name: "a" }]);
  single.onSearch({ dataset: "a", stage: "optimising the topology", lnL: -12.345 });
  single.onSearch({ dataset: "a", stage: "bootstrapping", done: 1, total: 4 });
  expect(single.statusLine).toMatch(/^a: \d+ s; bootstrapping, 1 of 4 done, best lnL -12\.35$/);
  expect(single.completedFraction).toBe(0.25);

  const batch = new ProgressTracker([{ name: "a" }, { name: "b" }]);
  batch.onDataset({ round: 1, done: 0, total: 2, resumed: 0 });
  batch.onSearch({ dataset: "a", stage: "optimising the topology", lnL: -1 });
  batch.onSearch({ dataset: "b", stage: "choosing the model", done: 3 });
  expect(batch.statusLine).toBe("0 of 2 datasets done; b, choosing the model, 3 done");
});

test("resumed datasets are excluded from the time estimate", () => {
  const reports: BatchProgress[] = [];
  const countDataset = createBatchCounter([{ size: 5 }, { size: 5 }], { round: 2 }, (progress) =>
    reports.push(progress),
  );
  countDataset(5, true);
  countDataset(5, false);
  expect(reports.map((progress) => formatBatchStatus(progress))).toEqual([
    "Round 2: 0 of 2 datasets done",
    "Round 2: 1 of 2 datasets done",
    "Round 2: 2 of 2 datasets done, about 0 s left",
  ]);
  expect(reports[2].resumed).toBe(1);
});
