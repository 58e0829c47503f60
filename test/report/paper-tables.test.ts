import { describe, expect, test } from "vitest";
import { BUILT_IN_PROPERTIES } from "../../src/data/amino-acids.ts";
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

/** Rows of Braun's (2018) Table 3: weights, gain per site over F81, best matrix and margin per site. */
const TABLE_3 = [
  ["Vertebrates", "AQR", { V: 1.33, P: 2.56, A: 2.54, G: 3.67, T: 0.57 }, 0.85, "JTT", -0.1015],
  ["Yeasts", "Flc2p", { V: 2.13, P: 3.24, A: 1.97, G: 1.59, T: 0.63 }, 0.9621, "LG", -0.2062],
  ["Vertebrates", "COX10", { P: 2.48, A: 3.04, G: 3.73, T: 0.53 }, 1.92, "JTT", -0.1689],
  ["Vertebrates", "EDC4", { V: 0.85, P: 3.32, A: 3.13, G: 3.36, T: 0.57 }, 1.8728, "JTT", -0.1061],
  [
    "Vertebrates",
    "GPATCH1",
    { V: 0.76, P: 2.55, C: 0.75, A: 2.45, G: 3.12, T: 0.48 },
    2.2052,
    "JTT",
    -0.2815,
  ],
  ["Vertebrates", "VPS54", { V: 0.88, P: 3.15, C: -0.89, A: 3.13, G: 3.46, T: 0.72 }, 1.2291, "JTT", -0.0804],
] as const;

const published = TABLE_3.map(([group, name, weights, gain, matrix, margin]) => {
  const lnL = -1000 + 100 * gain;
  const empirical = lnL - 100 * margin;
  const fits = [
    createFitRecord("empirical", matrix, {}, empirical),
    createFitRecord("eq3", "F81", weights, lnL),
    createFitRecord("eq3", "F81", {}, -1000),
    createFitRecord("eq3", "F81", { V: 4 }, -990),
    createFitRecord("eq3", "F81", { G: 3.05, T: 0.65 }, -990),
    createFitRecord("eq4", matrix, { G: 0.6 }, empirical + 5),
    createFitRecord("eq4", matrix, {}, empirical),
  ];
  return createSelectionRecord(name, fits, { group });
});

const createSimpleSelection = (name: string) =>
  createSelectionRecord(name, [
    createFitRecord("eq3", "F81", { V: 1 }, -90),
    createFitRecord("eq3", "F81", {}, -100),
  ]);

describe("the tables of Braun (2018)", () => {
  const report = buildDocument(createResult("select", published));

  test("Table 3 reproduces the published rows, and the published mean of the vertebrates", () => {
    expect(formatRows(findTable(report, "Table 3"))).toEqual([
      "Vertebrates",
      "AQR 1.33 2.56 — 2.54 3.67 0.57 0.8500 JTT (-0.1015)",
      "COX10 — 2.48 — 3.04 3.73 0.53 1.9200 JTT (-0.1689)",
      "EDC4 0.85 3.32 — 3.13 3.36 0.57 1.8728 JTT (-0.1061)",
      "GPATCH1 0.76 2.55 0.75 2.45 3.12 0.48 2.2052 JTT (-0.2815)",
      "VPS54 0.88 3.15 -0.89 3.13 3.46 0.72 1.2291 JTT (-0.0804)",
      "Mean 0.76 2.81 -0.03 2.86 3.47 0.57",
      "Median 0.85 2.56 0.00 3.04 3.46 0.57",
      "Yeasts",
      "Flc2p 2.13 3.24 — 1.97 1.59 0.63 0.9621 LG (-0.2062)",
      "Mean 2.13 3.24 0.00 1.97 1.59 0.63",
      "Median 2.13 3.24 0.00 1.97 1.59 0.63",
      expect.stringMatching(/^Mean of all 0.99 2.88 -0.02 2.71 3.1[56] 0.58$/), // G is 3.155
      expect.stringMatching(/^Median of all 0.8[67] 2.8[56] 0.00 2.79 3.41 0.57$/), // V is 0.865 and P 2.855
    ]);
  });

  test("Table 2 takes each column from its own model, with G and T as a pair", () => {
    const table = findTable(report, "Table 2");
    expect(table.columns.map(({ heading }) => heading).join(" ")).toBe("Dataset Sites V P C A G G+T");
    expect(formatRows(table)).toContain("Flc2p 100 4.00 — — — — 3.05/0.65");
  });

  test("Table 4 measures the gain from the best model's base matrix, even if another matrix is the best", () => {
    const fits = [
      createFitRecord("empirical", "LG", {}, -100),
      createFitRecord("eq4", "WAG", { V: 1 }, -90),
      createFitRecord("eq4", "LG", {}, -100),
      createFitRecord("eq4", "WAG", {}, -120),
    ];
    const table = findTable(
      buildDocument(createResult("select", [createSelectionRecord("a", fits), createSimpleSelection("b")])),
      "Table 4",
    );
    expect(formatRows(table)[0]).toBe("a 1.00 — — — — — WAG 0.3000");
  });

  test("the summary counts the best sets and matrices", () => {
    expect(report.summary.join()).toContain("weights on an empirical matrix (eq4) for every alignment");
    expect(report.summary.join()).toContain("JTT for 5 alignments and LG for 1");
  });

  test("a set that was not fitted has no table", () => {
    const text = renderText(
      buildDocument(createResult("select", [createSimpleSelection("a"), createSimpleSelection("b")])),
    );
    expect(text).toContain("Table 3");
    expect(text).not.toMatch(/Table 4|Eq4|empirical/);
  });

  test("a user-defined weight precedes G, and has its property's name", () => {
    const dataset = createSelectionRecord("a", [
      createFitRecord("eq3", "F81", { H: 2, G: 1 }, -90, createUncertainty({ H: 2, G: 1 }, 0.1)),
    ]);
    const options = { properties: { H: BUILT_IN_PROPERTIES.hydropathy } };
    const custom = buildDocument(createResult("select", [dataset, dataset], options));
    expect(formatRows(findTable(custom, "Table 3"))[0]).toBe("a — — — — 2.00 1.00 — —");
    expect(custom.summary[0]).toContain("hydropathy (H = 2.00)");
    expect(custom.methods?.().references.join()).toContain("Kyte");
  });

  test("AMP has a separate table, with its ΔAICc from the other sets", () => {
    const amp = createFitRecord("amp", "AMP", { V: 1 }, -80, { kappa: 2, omega: 999, atBound: ["omega"] });
    const dataset = createSelectionRecord("a", [
      amp,
      createFitRecord("amp", "AMP", {}, -85),
      ...createSimpleSelection("a").fits,
    ]);
    const table = findTable(buildDocument(createResult("select", [dataset, dataset])), "AMP");
    expect(formatRows(table)[0]).toBe("a † 1.00 — — — 2.00 999† 0.0500 20.0");
    expect(table.notes.join()).toContain("at its bound (ω₀)");
  });
});

describe("batches", () => {
  test.each([
    ["select", "Table 3"],
    ["fit", "F81:G"],
  ])(
    "in %s, no reported value depends on where the optimiser left an unbounded weight",
    (command, heading) => {
      const buildReportWith = (unboundedValue: number) => {
        const oneSided = {
          intervals: { G: [6, null] as [number, null] },
          profiled: ["G"],
          atBound: unboundedValue === 20 ? ["G"] : [],
        };
        const datasets = [1, unboundedValue, 2, 3].map((G, i) =>
          createSelectionRecord(`g${i}`, [
            createFitRecord(
              "eq3",
              "F81",
              { G },
              -90,
              G === unboundedValue ? oneSided : createUncertainty({ G }, 0.3),
            ),
          ]),
        );
        return buildDocument(createResult(command, datasets));
      };
      const [atBound, nearBound] = [buildReportWith(20), buildReportWith(19.24)];
      const summaries = formatRows(findTable(atBound, heading)).slice(-2);
      expect(summaries).toEqual([
        expect.stringMatching(/^Mean .*> 3\.0/),
        expect.stringMatching(/^Median .*2\.50/),
      ]);
      expect(formatRows(findTable(nearBound, heading)).slice(-2)).toEqual(summaries);
      expect(atBound.summary[0]).toMatch(/fewer multi-nucleotide \w+ \(G > \d\.\d\)/);
      expect(nearBound.summary).toEqual(atBound.summary);
    },
  );

  test("an unidentifiable alignment is excluded from the averages, although its best model has no weight", () => {
    const flat = createSelectionRecord("flat", [createFitRecord("eq3", "F81", {}, -100)], {
      unidentifiable: "No site varies.",
    });
    const rows = formatRows(
      findTable(buildDocument(createResult("select", [createSimpleSelection("a"), flat])), "Table 3"),
    );
    expect(rows.slice(-2)).toEqual([
      expect.stringMatching(/^Mean 1.00/),
      expect.stringMatching(/^Median 1.00/),
    ]);
  });

  test("a large batch shows a few rows and the means, unless `all` is set", () => {
    const result = createResult(
      "select",
      Array.from({ length: 100 }, (_, i) => createSimpleSelection(`gene${i}`)),
    );
    const brief = renderText(buildDocument(result));
    expect(brief).toContain("Mean (n = 100)");
    expect(brief).toContain("97 more rows: add `all`.");
    expect(brief).not.toContain("gene3");
    expect(renderText(buildDocument(result, { all: true })).match(/gene99/g)).toHaveLength(3);
  });

  test("a failed dataset is named with its reason, and is excluded from the means", () => {
    const report = buildDocument(
      createResult("select", [createSimpleSelection("a"), { name: "b", error: "No sequences." }]),
    );
    expect(formatRows(findTable(report, "Failed"))).toEqual(["b No sequences."]);
    expect(formatRows(findTable(report, "Table 3"))[1]).toMatch(/^Mean 1.00/);
    expect(report.warnings[0]).toContain("1 alignment failed");
  });

  test.each(["select", "fit", "lnl", "inspect"])(
    "%s reports a batch in which everything failed",
    (command) => {
      const text = renderText(buildDocument(createResult(command, [{ name: "b", error: "No sequences." }])));
      expect(text).toContain("No sequences.");
    },
  );
});
