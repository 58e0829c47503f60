import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { createResultView } from "../../src/analyses/registry.ts";
import { EMPIRICAL_MATRICES } from "../../src/data/matrices.generated.ts";
import {
  BUILT_IN_PROPERTIES,
  type DatasetRecord,
  fit,
  prepareDataset,
  readAlignment,
  readTrees,
  select,
} from "../../src/index.ts";
import { toStoredResult } from "../../src/records/result.ts";
import { drawPlots } from "../../src/report/figures/plotting.ts";
import { findPublication } from "../../src/report/model-references.ts";
import { renderMarkdown, renderText } from "../../src/report/plain-text.ts";
import {
  buildDocument,
  buildTables,
  createFitRecord,
  createResult,
  createSelectionRecord,
  findTable,
  formatRows,
} from "./fixtures.ts";

function loadYeastDataset(name: string) {
  const readExample = (file: string) => readFileSync(`fixtures/examples/yeast/${file}`, "utf8");
  const topologies = [{ name: "species", tree: readTrees(readExample("species.nwk"))[0] }];
  return prepareDataset({ name, alignment: readAlignment(readExample(`${name}.fasta`)), topologies });
}

const ALL_BASES = { matrices: ["LG", "WAG"], base: "all", weights: "PGT" };
let flc2p: DatasetRecord;
let selections: DatasetRecord[];
let fits: DatasetRecord[];
beforeAll(async () => {
  const short = [loadYeastDataset("Ung1p"), loadYeastDataset("Ptc1p")];
  flc2p = await select(loadYeastDataset("Flc2p"));
  selections = await Promise.all(short.map((dataset) => select(dataset, ALL_BASES)));
  fits = await Promise.all(
    short.map((dataset) => fit(dataset, { models: ["LG+G4", "F81:VP", "F81:V{2}PG"] })),
  );
}, 120_000);

describe("the report of select on one alignment", () => {
  test("fits on a screen, with the best models first; `all` adds every other fit", () => {
    const result = createResult("select", [flc2p]);
    const text = renderText(buildDocument(result));
    expect(text.split("\n").length).toBeLessThanOrEqual(45);
    expect(text).not.toMatch(/.{101}/);
    expect(text).toContain("weights on an empirical matrix (eq4): LG:GT+FO+G4.");
    expect(text).toMatch(/\):\n {2}LG\+FO[^]*\):\n {2}F81:VPAGT\+FO[^]*\):\n {2}LG:GT\+FO/);
    expect(renderText(buildDocument(result, { all: true })).match(/^ {2}\S+\+FO\+G4 /gm)).toHaveLength(114);
  });

  test("reports an effect only for weights whose intervals exclude zero", () => {
    const intervals = { V: [1, 3], P: [-1, 2], G: [-2, -0.5], T: null } as Record<
      string,
      [number, number] | null
    >;
    const record = createFitRecord("eq4", "LG", { V: 2, P: 0.5, G: -1, T: 20 }, -9, { intervals });
    expect(buildDocument(createResult("fit", [{ ...fits[0], fits: [record] }])).summary[0]).toBe(
      "The data show fewer substitutions that change volume (V = 2.00), and more multi-nucleotide substitutions (G = -1.00) than expected under LG (model LG:VPGT+FO+G4); P is not significantly different from zero; T cannot be determined.",
    );
  });

  test("warns of a fit that did not converge, even one whose row is hidden", () => {
    const marked = flc2p.fits.map((record) => ({ ...record, converged: record.model !== "F81:C+FO+G4" }));
    const result = createResult("select", [{ ...flc2p, fits: marked }]);
    expect(buildDocument(result).warnings.join()).toMatch(/1 fit did not converge.*F81:C\+FO\+G4/);
    expect(renderText(buildDocument(result, { all: true }))).toContain("F81:C+FO+G4 *");
  });

  test("with every base, shows the best eq4 model on each", () => {
    const report = buildDocument(createResult("select", [selections[0]], ALL_BASES));
    expect(formatRows(findTable(report, "each matrix")).map((line) => line.split(/[:+]/)[0])).toEqual([
      "LG",
      "WAG",
    ]);
  });
});

test("a codon model's lengths are labelled, and it has no heat map", async () => {
  const record = createFitRecord("amp", "AMP", {}, -9, {
    kappa: 2,
    omega: 1,
    lengthUnit: "nucleotide changes per codon",
  });
  const report = buildDocument(createResult("fit", [createSelectionRecord("a", [record])]));
  expect(renderText(report)).toContain("Lengths are nucleotide substitutions per codon.");
  expect(await drawPlots(report)).toEqual([
    { id: "tree", svg: expect.stringContaining("nucleotide substitutions per codon") },
  ]);
});

describe("methods", () => {
  test("list exactly the works that they cite", () => {
    for (const result of [
      createResult("select", [flc2p]),
      createResult("fit", fits),
      createResult("lnl", fits),
    ]) {
      const { text = "", references = [] } = buildDocument(result).methods?.() ?? {};
      const cited = Array.from(
        text.matchAll(/([A-Z]\w+)(?: and \w+| et al\.)? (\d{4})\)/g),
        ([, who, year]) => `${who} ${year}`,
      );
      const listed = references.map((entry) => entry.replace(/^(\w+).*?\. (\d{4})\..*/, "$1 $2"));
      expect(listed).toContain("Braun 2018");
      expect(new Set(listed)).toEqual(new Set(cited));
    }
  });

  test("state how eq4's base matrix was chosen", () => {
    const getMethodsText = (dataset: DatasetRecord) =>
      buildDocument(createResult("select", [dataset])).methods?.().text;
    expect(getMethodsText(flc2p)).toMatch(
      /Of 18 empirical matrices.*the best of 18 empirical matrices \(eq4\)/,
    );
    expect(getMethodsText(selections[0])).toContain("each of 2 empirical matrices (eq4)");
  });

  test("can cite every built-in matrix and property", () => {
    expect(
      Object.keys({ ...EMPIRICAL_MATRICES, ...BUILT_IN_PROPERTIES }).filter((name) => !findPublication(name)),
    ).toEqual([]);
  });

  test("state that the tree was inferred, as the summary does", () => {
    const treeSearch = { method: "BIONJ and NNI", model: "LG+G4" };
    const report = buildDocument(createResult("select", [{ ...flc2p, treeSearch }]));
    expect(report.methods?.().text).toMatch(/topology was inferred.*BIONJ and NNI.*LG\+G4/);
    expect(report.summary.join()).toContain("tree was inferred");
    expect(renderMarkdown(buildDocument(createResult("select", [flc2p])))).not.toContain("inferred");
  });
});

describe("data tables", () => {
  test("have a row for each fit, at full precision, under a header fixed by the options", () => {
    const options = { properties: { H: BUILT_IN_PROPERTIES.hydropathy } };
    const datasets = [flc2p, { name: "broken", error: "No sequences." }];
    const [{ header, rows }] = buildTables(createResult("select", datasets, options));
    expect(header).toEqual(buildTables(createResult("lnl", [], options))[0].header);
    expect(header.join(" ")).toContain("V P C A H G T");
    expect(rows).toHaveLength(115);

    const records = rows.map((row) => Object.fromEntries(header.map((key, c) => [key, row[c]])));
    expect(records.filter(({ best }) => best).map(({ model }) => model)).toEqual(
      Object.values(flc2p.best ?? {}),
    );
    flc2p.fits.forEach(({ model, lnL, weights, standardErrors }, i) => {
      expect(records[i]).toMatchObject({
        model,
        lnL,
        V: weights.V ?? null,
        se_V: standardErrors?.V ?? null,
        H: null,
      });
    });
    expect(records.slice(114)).toMatchObject([{ dataset: "broken", error: "No sequences.", lnL: null }]);
  });

  test("give the mean and median of each group and of all", () => {
    const grouped = selections.map((dataset) => ({ ...dataset, group: dataset.name }));
    const means = buildTables(createResult("select", grouped)).find(({ id }) => id === "means");
    const [a, b] = selections.map(
      (dataset) => dataset.fits.find(({ model }) => model === "F81:P+FO+G4")!.weights.P,
    );
    expect(Math.min(a, b)).toBeGreaterThan(0);
    expect(means?.rows.filter((row) => row[2] === "P")).toEqual([
      ["Ung1p", "eq3", "P", 1, "P", a, null, a, null],
      ["Ptc1p", "eq3", "P", 1, "P", b, null, b, null],
      [null, "eq3", "P", 2, "P", (a + b) / 2, null, (a + b) / 2, null],
    ]);
  });
});

describe("the summaries of many datasets", () => {
  const serialiseDigest = (command: string, datasets: DatasetRecord[]) =>
    JSON.stringify(createResultView(toStoredResult(createResult(command, datasets))).digest);

  test("contain no tree and no frequencies", () => {
    for (const summaries of [serialiseDigest("select", selections), serialiseDigest("fit", fits)]) {
      expect(summaries).toContain('"lnL"');
      expect(summaries).not.toMatch(/"(tree|leadingTree|correlations)"|"frequencies":\{/);
    }
  });

  test("are under a tenth of the size of the records of select", () => {
    expect(serialiseDigest("select", [flc2p, flc2p]).length).toBeLessThan(
      0.1 * JSON.stringify([flc2p, flc2p]).length,
    );
  });
});
