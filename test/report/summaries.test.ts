import { describe, expect, test } from "vitest";
import type { FitRecord } from "../../src/records/fit.ts";
import { renderText } from "../../src/report/plain-text.ts";
import {
  buildDocument,
  createFitRecord,
  createResult,
  createSelectionRecord,
  createUncertainty,
  findTable,
  formatRows,
} from "./fixtures.ts";

const buildReportOn = (command: string, fits: FitRecord[], options = {}, rest = {}) =>
  buildDocument(createResult(command, [createSelectionRecord("a", fits, rest)], options));
const lg = createFitRecord("empirical", "LG", {}, -100);
const significantFit = createFitRecord("eq3", "F81", { V: 2 }, -90, { intervals: { V: [1, 3] } });

describe("the summary", () => {
  test("names an unweighted matrix once, although it is the best of two sets", () => {
    expect(buildReportOn("select", [lg, significantFit, { ...lg, set: "eq4" }]).summary[1]).toBe(
      "AICc favours weights on equal exchangeabilities (eq3): F81:V+FO+G4. ΔAICc is 18.0 for an empirical matrix alone. Weights on the matrix (eq4) do not improve it.",
    );
  });

  test("warns that weights are averaged over sites only if fit reports a significant weight", () => {
    const hasCaveat = (...fits) => buildReportOn("fit", fits).summary.join().includes("averaged over sites");
    const claimed = createFitRecord("eq3", "F81", { V: 6 }, -90, createUncertainty({ V: 6 }, 0.4));
    const insignificantFit = { ...claimed, intervals: { V: [-1, 13] } };
    expect([
      hasCaveat(claimed),
      hasCaveat(insignificantFit),
      hasCaveat({ ...lg, lnL: 0, AICc: 0, delta: -1 }, claimed),
    ]).toEqual([true, false, false]);
  });

  test("counts every model within 2 of the best AICc", () => {
    const others = ["WAG", "JTT", "VT"].map((base) => createFitRecord("empirical", base, {}, -100.5));
    expect(buildReportOn("select", [lg, ...others]).summary[0]).toContain(
      "ΔAICc is below 2 for 3 other models.",
    );
  });

  test("gives a limit for an unbounded weight, and does not report an unidentifiable one as zero", () => {
    const fit = createFitRecord("eq3", "F81", { V: 1, C: 3, G: 20 }, -90, {
      intervals: { V: [-1, 3], C: null, G: [5.84, null] },
      atBound: ["G"],
    });
    expect(buildReportOn("fit", [fit]).summary[0]).toMatch(
      /^The data show fewer multi-nucleotide \w+ \(G > 5\.8\) than .* \(model F81:VCG\+FO\+G4\); V is not significantly different from zero; C cannot be determined\.$/,
    );
  });

  test.each(["fit", "select"])("reports no effect in %s if no weight is identifiable", (command) => {
    const unidentifiable = "No site varies, so the weights are not identifiable.";
    expect(buildReportOn(command, [significantFit], {}, { unidentifiable }).summary.slice(0, -1)).toEqual([
      unidentifiable,
    ]);
    const both = [
      createSelectionRecord("a", [significantFit]),
      createSelectionRecord("flat", [significantFit], { unidentifiable }),
    ];
    expect(buildDocument(createResult(command, both)).warnings.join()).toContain("determined for flat:");
  });

  test("does not report a weight that the user fixed", () => {
    const fit = createFitRecord("eq3", "F81", { V: 2, P: 3 }, -90, {
      model: "F81:V{2}P+FO+G4",
      ...createUncertainty({ P: 3 }, 0.2),
    });
    const { summary } = buildDocument(
      createResult("fit", [createSelectionRecord("a", [fit]), createSelectionRecord("b", [fit])]),
    );
    expect(summary[0]).toContain("show fewer substitutions that change polarity (P = 3.00) than");
  });

  test("reports an AMP weight of a batch as significant only if its pooled interval excludes zero", () => {
    const getWeightSummary = (...values: number[]) => {
      const fits = values.map((V) =>
        createFitRecord("amp", "AMP", { V }, -90, createUncertainty({ V }, 0.4)),
      );
      return buildDocument(
        createResult(
          "fit",
          fits.map((fit, i) => createSelectionRecord(`g${i}`, [fit], { averages: undefined })),
        ),
      ).summary[0];
    };
    // Four standard errors of 0.4 pool to 0.2, so the mean must exceed 0.392.
    expect(getWeightSummary(0.3, 0.35, 0.4, 0.45)).toContain(
      "taken together is significantly different from zero",
    );
    expect(getWeightSummary(0.35, 0.4, 0.4, 0.45)).toContain(
      "fewer substitutions that change volume (V = 0.40)",
    );
    // Variance between proteins widens the interval.
    expect(getWeightSummary(-2, -1, 2, 3)).toContain("taken together is significantly different from zero");
  });
});

describe("parameter tables", () => {
  test("show each correlation once", () => {
    const correlations = {
      V: { V: 1, P: 0.1, A: -0.7 },
      P: { V: 0.1, P: 1, A: 0.3 },
      A: { V: -0.7, P: 0.3, A: 1 },
    };
    const report = buildReportOn("fit", [
      createFitRecord("eq3", "F81", { V: 1, P: 1, A: 1 }, -9, { correlations }),
    ]);
    expect(formatRows(findTable(report, "Correlations"))).toEqual(["P 0.10", "A -0.70 0.30"]);
  });

  test("state that ω is not the overall dN/dS if the model has weights", () => {
    const getNotes = (weights: Record<string, number>) =>
      findTable(
        buildReportOn("fit", [createFitRecord("codon", "M0", weights, -9, { omega: 0.2 })]),
        "Parameters",
      ).notes.join();
    expect(getNotes({ V: 1 })).toContain("not the overall dN/dS");
    expect(getNotes({})).not.toContain("not the overall dN/dS");
  });

  test("show a standard error, an asymmetric interval, a one-sided limit or no value", () => {
    const fit = createFitRecord("eq3", "F81", { V: 1, P: 4, C: -19, A: 3, G: 20 }, -9, {
      standardErrors: { V: 0.5, P: 1, C: null, A: null, G: null },
      intervals: { V: [0.02, 1.98], P: [2.5, 9], C: [null, -1.26], A: null, G: [5.84, null] },
      profiled: ["P", "C", "G"],
    });
    expect(formatRows(findTable(buildReportOn("fit", [fit]), "Parameters")).slice(0, 5)).toEqual([
      "V volume 1.00 0.50 0.02 to 1.98",
      "P polarity 4.00 — 2.50 to 9.00",
      "C composition < -1.3 — < -1.3",
      "A aromaticity ?",
      "G genetic code > 5.8 — > 5.8",
    ]);
    const batch = buildDocument(
      createResult("fit", [createSelectionRecord("a", [fit]), createSelectionRecord("b", [fit])]),
    );
    expect(formatRows(findTable(batch, "F81"))[0]).toBe(
      "a 100 -9.00 1.00±0.50 4.00 [2.5, 9.0] < -1.3 ? > 5.8 0.500",
    );
  });

  test("have no support column for a set with no weights", () => {
    const report = buildReportOn(
      "select",
      [createFitRecord("amp", "AMP", {}, -9)],
      {},
      { averages: { amp: {} } },
    );
    expect(renderText(report)).not.toContain("Support");
  });
});

describe("the methods paragraph", () => {
  const eq4 = createFitRecord("eq4", "LG", { V: 1 }, -90);
  test.each([
    ["select", [lg], { matrices: ["LG"] }, "The empirical matrix was LG"],
    ["select", [eq4], {}, "on one empirical matrix (eq4)"],
    ["select", [eq4, createFitRecord("eq4", "WAG", {}, -95)], {}, "each of 2 empirical matrices"],
    ["select", [lg], { translate: true, code: 5 }, "translated with NCBI genetic code 5"],
    ["fit", [lg, significantFit], {}, "ranked by AICc"],
    [
      "fit",
      [lg, { ...lg, model: "LG+E", spec: { ...lg.spec, rates: "E", categories: 1 } }],
      {},
      "in the models so named",
    ],
    ["fit", [createFitRecord("amp", "AMP", {}, -9)], {}, "synonymous codons were equally frequent"],
    ["compare", [lg], { optimizer: "stepwise" }, "stepwise search"],
  ])("describes the analysis of %s (case %#)", (command, fits, options, expected) => {
    expect(buildReportOn(command, fits, options).methods?.().text).toContain(expected);
  });

  test("states the number of candidate base matrices for eq4", () => {
    const { methods } = buildReportOn("select", [eq4], {}, { baseChosenFrom: 18 });
    expect(methods?.().text).toContain("the best of 18 empirical matrices");
  });
});
