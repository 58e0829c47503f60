import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { runAminofit, runJson } from "../cli/run.ts";
import { DATA_DIRECTORY, getDataPath } from "../support/real-data.ts";

async function runWithExclusions(...args: string[]) {
  const { status, stdout } = await runAminofit("train", ...args, "--threads", "1", "--format", "json");
  expect(status).toBe(0);
  const result = JSON.parse(stdout);
  return {
    ...result,
    excludedNames: result.datasets.filter((entry) => "error" in entry).map(({ name }) => name),
  };
}

describe.runIf(DATA_DIRECTORY)("train", () => {
  test("does not score renamed copies of training alignments", async () => {
    const getPath = (name) => getDataPath(`cases/train-test-copies/${name}`);
    const result = await runWithExclusions(
      getPath("train"),
      "-t",
      getPath("species.nwk"),
      "--test",
      getPath("test"),
    );
    expect(result).toMatchObject({ scores: [], excludedNames: ["Ptc1p_v2", "Ung1p_v2"] });
  });

  test("gives the same matrix with and without a saturated alignment", async () => {
    const getPath = (name) => getDataPath(`cases/train-keeps-saturated/${name}`);
    const result = await runWithExclusions(getPath("genes"), "-t", getPath("species.nwk"));
    expect(result.excludedNames).toEqual(["YAL053W"]);
    const others = readdirSync(getPath("genes")).filter((file) => file !== "YAL053W.fasta");
    const expected = await runJson(
      "train",
      ...others.map((file) => getPath(`genes/${file}`)),
      "-t",
      getPath("species.nwk"),
    );
    expect(result.trained).toEqual(expected.trained);
  });
});
