/** Adds mock entries to QUANTITIES, to check that reports need nothing else to show a new quantity. */
import { expect, test, vi } from "vitest";
import { validateDataset } from "../../src/analyses/validation.ts";
import { renderReport } from "../../src/index.ts";
import { exportModelNames } from "../../src/io/model/export-files.ts";
import type { FitRecord } from "../../src/records/fit.ts";
import {
  buildDocument,
  buildTables,
  createFitRecord,
  createResult,
  createSelectionRecord,
  findTable,
  formatRows,
} from "./fixtures.ts";

vi.mock(import("../../src/models/quantities.ts"), async (original) => {
  const { QUANTITIES, ...otherExports } = await original();
  const added = {
    drift: { kind: "scalar", symbol: "δ", meaning: "drift", hasInterval: true },
    speeds: { kind: "list", each: "lane", symbol: "s", meaning: "speed" },
    loads: { kind: "list", each: "lane", symbol: "l", meaning: "load" },
  };
  return { ...otherExports, QUANTITIES: { ...QUANTITIES, ...added } };
});

const values = { drift: 0.25, speeds: [0.125, 2.5], loads: [0.75, 0.25], atBound: ["speeds[1]"] };
const fit = createFitRecord("empirical", "LG", {}, -9, values as Partial<FitRecord>);
const dataset = createSelectionRecord("a", [fit]);

test.each(["fit", "lnl"])(
  "%s shows a scalar in a row, and lists in a table of their own",
  async (command) => {
    const result = createResult(command, [dataset]);
    expect(formatRows(findTable(buildDocument(result), "Parameters"))).toContain("δ drift 0.250");
    expect(await renderReport(result, "text")).toMatch(
      /Lane +s speed +l load\n.*\n +1 +0\.125† +0\.750\n +2 +2\.50 +0\.250\n/,
    );
    expect(await renderReport(result, "markdown")).toContain("| 2 | 2.50 | 0.250 |");
    expect(await renderReport(result, "html")).toContain("<td>2.50</td><td>0.250</td>");
  },
);

test("the data tables have a column for a scalar, and a row for each element of a list", () => {
  const [fits, parameters] = buildTables(createResult("fit", [dataset]));
  expect(fits.header.filter((column) => /drift|speeds/.test(column))).toEqual([
    "drift",
    "se_drift",
    "lower_drift",
    "upper_drift",
  ]);
  expect(fits.rows[0][fits.header.indexOf("drift")]).toBe(0.25);
  expect(parameters.rows.map((row) => [row[3], row[4], row[9]])).toEqual([
    ["alpha", 0.5, false],
    ["drift", 0.25, false],
    ["speeds[1]", 0.125, true],
    ["speeds[2]", 2.5, false],
    ["loads[1]", 0.75, false],
    ["loads[2]", 0.25, false],
  ]);
});

test("the schema checks every quantity of the built catalogue by its kind", async () => {
  const { QUANTITIES } = await vi.importActual("../../src/models/quantities.ts");
  const checkFit = (changes: object) =>
    validateDataset({ ...dataset, fits: [{ ...fit, ...changes }] }, 0, createResult("fit", []));
  expect(checkFit({})).toEqual(dataset);
  for (const [id, { kind }] of Object.entries(QUANTITIES))
    expect(() => checkFit({ [id]: kind === "list" ? 1 : [1] })).toThrow(`fits[0].${id}`);
});

test("exported model names have the rate variation of the model", () => {
  expect(
    exportModelNames({ ...fit, spec: { ...fit.spec, invariant: true }, pInvariant: 0.1 }, ["m.dat"]),
  ).toEqual({
    iqtree: "m.dat+I{0.100000}+G4{0.500000}",
    raxml: "PROTGTR{m.dat}+IU{0.100000}+G4m{0.500000}",
    aminofit: "m.dat+I{0.1}+G4{0.5}",
  });
  expect(exportModelNames({ ...fit, spec: { ...fit.spec, rates: "E", categories: 1 } }, ["m.dat"])).toEqual({
    iqtree: "m.dat",
    raxml: "PROTGTR{m.dat}",
    aminofit: "m.dat+E",
  });
});
