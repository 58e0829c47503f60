import { describe, expect, test } from "vitest";
import { SIX_TAXA, simulateUnderModel } from "../../../bench/calibration/replicates.ts";
import type { SelectOptions } from "../../../src/analyses/select/options.ts";
import { fit, InputError, renderReport, select } from "../../../src/index.ts";
import { planSelection } from "../../../src/inference/model-selection.ts";
import { formatModelName } from "../../../src/models/spec.ts";
import { createRandom } from "../../../src/numeric/random.ts";
import {
  buildDocument,
  createFitRecord,
  createResult,
  createSelectionRecord,
  createUncertainty,
} from "../../report/fixtures.ts";

const CUSTOM_PROFILES = { "own.tsv": { profiles: [Array(20).fill(1), [...Array(20).keys()]] } };

describe("the selection plan", () => {
  test.each<[SelectOptions, string, string]>([
    [{ rates: "r3" }, "LG+FO+R3", "LG+FO+R3"],
    [{ rates: "G8{0.5}+I", freq: "F" }, "LG+F+I+G8{0.5}", "LG+F+I+G8{0.5}"],
    [{ profiles: "c60opt" }, "LG+C60Opt+G4", "LG+FO+G4"],
    [{ profiles: "C10+F", rates: "R2" }, "LG+C10+F+R2", "LG+FO+R2"],
    [{ profiles: "C20", rates: "I" }, "LG+C20+I+E", "LG+FO+I"],
    [{ profiles: "own.tsv", customProfiles: CUSTOM_PROFILES }, "LG+FMIXOpt{own.tsv}+G4", "LG+FO+G4"],
  ])("names its models, case %#", (options, fitted, searched) => {
    const { candidates, singleClassCandidates } = planSelection({
      ...options,
      matrices: ["LG"],
    });
    expect([...candidates, ...singleClassCandidates].map(formatModelName)).toEqual([fitted, searched]);
  });

  test.each<[SelectOptions, string]>([
    [{ profiles: "C20", freq: "FO" }, "`freq` has no effect"],
    [{ profiles: "C20", sets: ["amp"] }, "Leave amp out"],
    [{ profiles: "C25" }, "one of C10, C20"],
    [{ profiles: "C20+G4" }, "not a set of profiles"],
    [{ profiles: "missing.tsv" }, "a name in `customProfiles`"],
    ...["F", "C20", "R11", "G4+E", ""].map((rates): [SelectOptions, string] => [
      { rates },
      "not a rate distribution",
    ]),
  ])("rejects %j", (options, message) => {
    expect(() => planSelection(options)).toThrow(InputError);
    expect(() => planSelection(options)).toThrow(message);
  });
});

describe("select under profiles", () => {
  const simulatedDataset = simulateUnderModel("LG:P{4}+C10+G4{1}", "planted", 200, SIX_TAXA, createRandom(1));
  const options = { profiles: "C10", matrices: ["LG", "WAG"], weights: "PA" };

  test("every fit equals a separate fit of its model, and a simulated weight remains significant", async () => {
    const result = await select(simulatedDataset, options);
    const models = [...new Set(result.fits.map(({ model }) => model))];
    expect(models).toHaveLength(9);
    expect(models.every((model) => model.endsWith("+C10+G4"))).toBe(true);
    const separate = await fit(simulatedDataset, { models, standardErrors: false });
    for (const { model, lnL, k } of separate.fits)
      expect(result.fits.find((candidate) => candidate.model === model)).toMatchObject({
        lnL: expect.closeTo(lnL, 1.5),
        k,
      });
    expect(result.claims).toEqual([{ model: result.best!.eq3, weight: "P", sign: 1 }]);
    expect(await renderReport(result, "markdown")).toContain("(C10), P remains significant.");
  });

  test("on site-homogeneous data, poorly fitting profiles give no significant weight", async () => {
    const singleClass = simulateUnderModel("LG+G4{1}", "plain", 600, SIX_TAXA, createRandom(2));
    const result = await select(singleClass, { profiles: "C10", matrices: ["LG"], weights: "VP" });
    expect(result.withoutProfiles?.behind).toBeLessThan(0);
    const report = await renderReport(result, "markdown");
    expect(report).toMatch(/without them, LG\S* fits better \(ΔAICc = [\d.]+\).*Try \S+ C10\+F/);
    expect(report).not.toMatch(/remains? significant|show (fewer|more)/);
    expect(result.claims).toEqual([]);
  });

  test("the tree is inferred without profiles, and the summary reports that", async () => {
    const result = await select({ ...simulatedDataset, topologies: [] }, { ...options, sets: ["empirical"] });
    expect(result.treeSearch?.model).toMatch(/^\w+\+FO\+G4$/);
    expect(await renderReport(result, "markdown")).toContain("The search used no profiles.");
  });
});

describe("the summary of select under profiles", () => {
  const profiles = { name: "C20", isCustom: false, estimatesShares: false };
  const getSummary = (
    weights: Record<string, number>,
    count: number,
    isMixed = true,
    singleClassWeights = weights,
  ): string => {
    const [best, singleClass] = [weights, singleClassWeights].map((values) =>
      createFitRecord(
        "eq4",
        "ELM",
        values,
        -90,
        Object.keys(values).length > 0 ? createUncertainty(values, 0.4) : {},
      ),
    );
    const fits = [isMixed ? { ...best, spec: { ...best.spec, profiles } } : best];
    const datasets = Array.from({ length: count }, (_, i) => ({
      ...createSelectionRecord(`a${i}`, fits),
      withoutProfiles: { behind: 9, winners: [singleClass] },
    }));
    return buildDocument(createResult("select", datasets)).summary.join(" ");
  };

  test.each([1, 3])("on %i alignments names only the significant weights", (count) => {
    expect(getSummary({ V: 2, P: 0.1, A: 2 }, count)).toContain("(C20), V and A remain significant.");
    const partlyConfirmed = getSummary({ V: 2, P: 2, A: 2 }, count, true, { V: 2, A: -2 });
    expect(partlyConfirmed).toContain("(C20), V remains significant.");
    expect(partlyConfirmed).toMatch(
      /P = 2.00 and A = 2.00 are not attributed.*without profiles shows no such effect/,
    );
    expect(getSummary({ V: 0.1 }, count)).toContain("(C20), no property weight remains significant.");
    expect(getSummary({ V: 2 }, count)).not.toContain("Check them");
    expect(getSummary({ V: 2 }, count, false)).toMatch(/averaged over sites.*Check them with `profiles` C20/);
  });
});
