import { expect, test } from "vitest";
import { parseModel } from "../../src/io/model/model-name.ts";
import { formatModelName } from "../../src/models/spec.ts";
import type { FitRecord } from "../../src/records/fit.ts";
import { getContents } from "../../src/report/document.ts";
import {
  buildDocument,
  buildTables,
  createFitRecord,
  createResult,
  createSelectionRecord,
  createUncertainty,
  findTable,
  formatRows,
} from "./fixtures.ts";

function createFit(
  name: string,
  weights: Record<string, number> = {},
  rest: Partial<FitRecord> = {},
): FitRecord {
  const spec = parseModel(name);
  return createFitRecord("eq4", spec.base, weights, -9, { model: formatModelName(spec), spec, ...rest });
}

const buildFitReport = (...fits: FitRecord[]) =>
  buildDocument(createResult("fit", [createSelectionRecord("a", fits)]));

const weights = { V: 2, P: 3, C: 0.1, A: 1 };
const createVaryingFit = (V: number, P: number, C: number, A: number) =>
  createFit("LG:V~P~C~A~", weights, {
    spreads: { V, P, C, A },
    ...createUncertainty({ ...weights, "V~": V, "P~": P, "C~": C, "A~": A }, 0.5),
  });

test("an among-site SD is reported only if its interval excludes zero, and its sign gives the correlation", () => {
  const getSummary = (fit: FitRecord) => buildFitReport(fit).summary.join(" ");
  expect(getSummary(createVaryingFit(-2, 3, 0.4, 1.5))).toContain(
    "Sites differ in the weights of polarity (P~ = 3.00), volume (V~ = -2.00) and aromaticity (A~ = 1.50); C~ is not significantly different from zero. At sites where P is higher, A is higher, and V is lower.",
  );
  expect(getSummary(createVaryingFit(0.9, 0.1, 0.1, -0.5))).toContain(
    "No weight varies significantly among sites",
  );
  expect(getSummary(createVaryingFit(0.9, 0.1, 0.1, -0.5))).toContain(
    "On average over sites, the data show fewer substitutions",
  );
});

test("among-site SDs are in every table, but have no mean over alignments", () => {
  const fit = createVaryingFit(-2, 3, 0.4, 1.5);
  expect(formatRows(findTable(buildFitReport(fit), "Parameters"))).toContain(
    "P~ among-site SD of polarity 3.00 0.50 2.02 to 3.98",
  );
  const batch = createResult("fit", [createSelectionRecord("a", [fit]), createSelectionRecord("b", [fit])]);
  const [first, , mean] = formatRows(findTable(buildDocument(batch), fit.model));
  expect(first).toContain("-2.00±0.50 3.00±0.50 0.40±0.50 1.50±0.50");
  expect(mean).toBe("Mean 2.00 3.00 0.10 1.00");

  expect(buildDocument(batch).summary.join(" ")).toContain(
    "interval of V~ in 2, of P~ in 2, of C~ in none and of A~ in 2.",
  );

  const [fits, parameters] = buildTables(batch);
  expect(["V~", "se_V~", "upper_V~"].map((column) => fits.rows[0][fits.header.indexOf(column)])).toEqual([
    -2, 0.5, -1.02,
  ]);
  expect(parameters.rows.map((row) => row.slice(3, 6))).toContainEqual(["V~", -2, 0.5]);
});

test("mixture weights and rate-category proportions have separate tables", () => {
  const shares = [0, 0.1, 1e-7, 0.2, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.4];
  const fit = createFit(
    "LG+C10+F+R2",
    {},
    { alpha: undefined, shares, rates: [0.5, 2.5], rateShares: [0.75, 0.25] },
  );
  const [categories, profiles] = getContents(buildFitReport(fit))
    .filter((content) => content.kind === "table")
    .slice(-2);
  expect(formatRows(categories)).toEqual(["1 0.500 0.750", "2 2.50 0.250"]);
  expect(formatRows(profiles).slice(0, 3)).toEqual(["+F 0.4000", "4 0.2000", "2 0.1000"]);
  expect(profiles.notes).toEqual(["Of the 11 estimated mixture weights, 2 are zero."]);
  const [, parameters] = buildTables(createResult("fit", [createSelectionRecord("a", [fit])]));
  expect(parameters.rows.filter((row) => String(row[3]).startsWith("shares")).map((row) => row[4])).toEqual(
    shares,
  );
});

test.each([
  [
    ["ELM+C20"],
    /ELM \(Baños et al\. 2024\).*C20 \(Le et al\. 2008\), with mixture weights fixed as published/,
    "Bioinformatics 24:2317",
  ],
  [
    ["LG+C10+F", "LG+FO+G4"],
    /counted from the alignment under \+F.*other models, equilibrium frequencies were estimated/,
    "Lartillot",
  ],
  [["LG4X"], /LG4X \(Le et al\. 2012\).*own exchangeabilities and frequencies/, "Mol Biol Evol 29:2921"],
  [["F81:P~"], /varied among sites \(Braun 2018, section 3\.4\)/, "Braun EL"],
])("Methods describe and cite %s", (names, expected, reference) => {
  const methods = buildFitReport(...names.map((name) => createFit(name))).methods?.();
  expect(methods?.text).toMatch(expected);
  expect(methods?.text).not.toContain("those of the matrix");
  expect(methods?.references.join()).toContain(reference);
});
