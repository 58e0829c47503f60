import { describe, expect, test } from "vitest";
import { AMINO_ACIDS } from "../../src/data/amino-acids.ts";
import { parseModel } from "../../src/io/model/model-name.ts";
import { readSiteFrequencies } from "../../src/io/sites/site-frequency-files.ts";
import { formatModelName } from "../../src/models/spec.ts";

const RISING = Array.from({ length: 20 }, (_, i) => Number(((i + 1) / 210).toFixed(5)));
const FALLING = RISING.toReversed();
const ROWS = [
  [1, ...RISING],
  [2, ...FALLING],
];
const formatRows = (rows, separator = " ") => rows.map((row) => `${row.join(separator)}\n`).join("");
const expectErrorFields = (action, fields) => expect(action).toThrow(expect.objectContaining(fields));

describe("site-frequency files", () => {
  test.each([
    ["IQ-TREE's layout", formatRows(ROWS)],
    ["sites out of order", formatRows(ROWS.toReversed())],
    ["tabs, CRLF and a comment", `# PMSF\n${formatRows(ROWS, "\t")}\n`.replaceAll("\n", "\r\n")],
    ["NumPy's exponent notation", formatRows(ROWS.map((row) => row.map((value) => value.toExponential(18))))],
    ["commas", formatRows(ROWS, ",")],
    ["semicolons and decimal commas", formatRows(ROWS, ";").replaceAll(".", ",")],
    [
      "a header in another order",
      formatRows(
        [
          ["site", ...Array.from(AMINO_ACIDS).reverse()],
          [1, ...FALLING],
          [2, ...RISING],
        ],
        "\t",
      ),
    ],
  ])("reads %s", (_, text) => {
    expect(readSiteFrequencies(text)).toEqual({ columns: [1, 2], profiles: [RISING, FALLING] });
  });

  test.each([
    ["a repeated site", [1, ...FALLING]],
    ["site 0", [0, ...FALLING]],
    ["no site number", FALLING],
    ["a truncated line", [2, ...FALLING.slice(1)]],
    ["a missing value", [2, ...FALLING.with(3, "NA")]],
    ["a negative value", [2, ...FALLING.with(19, -0.001)]],
    ["percentages", [2, ...FALLING.map((frequency) => 100 * frequency)]],
  ])("rejects %s, and gives its line", (_, row) => {
    expectErrorFields(() => readSiteFrequencies(formatRows([ROWS[0], row]), "x"), {
      code: "format",
      file: "x",
      line: 2,
    });
  });
});

describe("model names with site profiles", () => {
  const definitions = {
    siteFrequencies: { "a/b.sitefreq": { profiles: [RISING] }, short: { profiles: [[1]] } },
  };

  test.each([
    ["LG+C60+F+G4+PMSF", "LG+C60+F+G4+PMSF", "LG+C60+F+G4"],
    ["lg:vp+pmsf+c20opt", "LG:VP+C20Opt+G4+PMSF", "LG:VP+C20Opt+G4"],
    ["C10+R2{0.7,0.4,0.3,2.4}+PMSF", "F81+C10+R2{0.7,0.4,0.3,2.4}+PMSF", "F81+C10+R2{0.7,0.4,0.3,2.4}"],
    ["Poisson+G+ssf{a/b.sitefreq}", "F81+SSF{a/b.sitefreq}+G4", "a/b.sitefreq"],
    ["GTR20+SSF{a/b.sitefreq}", "GTR20+SSF{a/b.sitefreq}+E", "a/b.sitefreq"],
  ])("%s is %s", (text, name, source) => {
    const spec = parseModel(text, definitions);
    expect([formatModelName(spec), spec.siteProfiles.source]).toEqual([name, source]);
    expect(parseModel(name, definitions)).toEqual(spec);
  });

  test.each([
    "LG+G4+PMSF",
    "LG:V~+C10+PMSF",
    "LG4X+PMSF",
    "LG+SSF",
    "LG+SSF{missing}",
    "LG+SSF{short}",
    "LG+SSF{a/b.sitefreq}+F",
    "LG+C10+SSF{a/b.sitefreq}",
    "LG+SSF{a/b.sitefreq}+PMSF",
    "M0+SSF{a/b.sitefreq}",
  ])("%s is rejected", (name) => expectErrorFields(() => parseModel(name, definitions), { code: "model" }));
});
