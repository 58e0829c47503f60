import { readdirSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { readTrees } from "../../src/io/read.ts";
import { buildTreeFigures } from "../../src/report/figures/tree-figures.ts";
import {
  createGeneDirectory,
  createTemporaryDirectory,
  getProteinPath,
  readText,
  runAminofit,
  runJson,
  TREE_PATH,
} from "../cli/run.ts";
import { launchChromium } from "../support/chromium.ts";

const MARKUP = "<b>x</b>";
const SMALL_MODEL_SET = ["--matrices", "LG,WAG", "--weights", "VPG"];

describe.runIf(process.env.AMINOFIT_EXTERNAL === "1")("in Chromium", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  }, 120_000);
  afterAll(() => browser?.close());

  async function openMonitoredPage() {
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    const errors: string[] = [];
    const requests: string[] = [];
    page.on("console", (message) => errors.push(message.text()));
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("request", (request) => requests.push(request.url()));
    return { page, errors, requests };
  }

  /** Runs the command with `args`, opens its report, and checks the layout and the plots in `plotIds`. */
  async function openReport(args: string[], plotIds: string[]) {
    const outputDirectory = createTemporaryDirectory()("out");
    const { status, stderr } = await runAminofit(...args, "--out", outputDirectory);
    expect(status, stderr).toBe(0);
    const { page, errors, requests } = await openMonitoredPage();
    const url = pathToFileURL(`${outputDirectory}/report.html`).href;
    await page.goto(url, { waitUntil: "networkidle" });
    expect({ errors, requests }).toEqual({ errors: [], requests: [url] });
    expect(await page.locator("b, script").count()).toBe(0);
    expect(await page.locator("h1 + .summary").innerText()).not.toBe("");
    expect(await page.locator("main").innerText()).not.toMatch(/undefined|NaN|\[object/);
    expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);

    expect(await page.locator("figure").evaluateAll((figures) => figures.map(({ id }) => id))).toEqual(
      plotIds,
    );
    expect(readdirSync(`${outputDirectory}/plots`).sort()).toEqual(plotIds.map((id) => `${id}.svg`).sort());
    for (const id of plotIds) {
      expect((await page.locator(`#${id} svg`).boundingBox())?.height, id).toBeGreaterThan(50);
      const markCount = await page.locator(`#${id} :is(.role-mark, .names) > *`).count();
      const curves = await page
        .locator(`#${id} .mark-line > path`)
        .evaluateAll((paths) => paths.map((path) => path.getAttribute("d")));
      // A curve counts as one plot mark, regardless of its segment count.
      expect(markCount + (curves.join().match(/[LC]/g)?.length ?? 0), id).toBeGreaterThan(3);
      const parseErrorCount = await page.evaluate(
        (svg) => new DOMParser().parseFromString(svg, "image/svg+xml").querySelectorAll("parsererror").length,
        readText(outputDirectory, "plots", `${id}.svg`),
      );
      expect(parseErrorCount, id).toBe(0);
    }
    return page;
  }

  test("the report on one protein escapes taxon names, and expands its ranking table", async () => {
    const getPath = createTemporaryDirectory({
      "gene.fasta": readText(getProteinPath("Ung1p")).replace(">Scer", `>${MARKUP}`),
      "tree.nwk": readText(TREE_PATH).replace("Scer", `'${MARKUP}'`),
    });
    const page = await openReport(
      ["select", getPath("gene.fasta"), "-t", getPath("tree.nwk")],
      ["weights", "ranking", "exchangeabilities", "tree"],
    );
    expect(await page.locator("#tree text").allTextContents()).toContain(MARKUP);
    expect(await page.locator("#exchangeabilities .role-mark > path").count()).toBe(2 * 380);

    const modelRows = page.locator("tr:visible", { hasText: "+FO+G4" });
    expect(await modelRows.count()).toBe(9);
    await page.getByLabel("Show 105 more rows").check();
    expect(await modelRows.count()).toBe(18 + 48 + 48);
  });

  test("the labels of a tree with branches of no length stay inside the figure, and do not overlap", async () => {
    const names = Array.from({ length: 80 }, (_, index) => `Gypsy_${"Wq".repeat(index % 50)}_${index}`);
    const newick = names.reduce((clade, name, index) => `(${clade}:${index % 7 ? 0 : 1},${name}:0)88.8/100`);
    const [figure] = buildTreeFigures(readTrees(`${newick};`)[0], "A tree.", {});
    const { page } = await openMonitoredPage();
    await page.setContent(figure.draw().svg);
    // An element's bounding box includes the font's line spacing, so the glyphs' extents come from a canvas.
    const boxes = await page.locator("text").evaluateAll((elements) =>
      elements.map((element) => {
        const context = document.createElement("canvas").getContext("2d");
        context.font = getComputedStyle(element).font;
        const metrics = context.measureText(element.firstChild.textContent);
        const [x, y] = ["x", "y"].map((name) => Number(element.getAttribute(name)));
        const [top, bottom] = [y - metrics.actualBoundingBoxAscent, y + metrics.actualBoundingBoxDescent];
        return { left: x, right: x + metrics.width, top, bottom };
      }),
    );
    expect(boxes).toHaveLength(80 + 77);
    const { width } = await page.locator("svg").boundingBox();
    expect(Math.max(...boxes.map(({ right }) => right))).toBeLessThan(width);
    const overlaps = boxes.filter((a) =>
      boxes.some(
        (b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom,
      ),
    );
    expect(overlaps).toEqual([]);
  });

  test("the report on two proteins escapes dataset and group names", async () => {
    const dataset = "<b>x&amp;";
    const getPath = createTemporaryDirectory({
      [`${dataset}.fasta`]: readText(getProteinPath("Ung1p")),
      "groups.tsv": `dataset\tgroup\n${dataset}\t${MARKUP}\nPtc1p\t__proto__\n`,
    });
    const page = await openReport(
      [
        "select",
        getPath(`${dataset}.fasta`),
        getProteinPath("Ptc1p"),
        "-t",
        TREE_PATH,
        "--groups",
        getPath("groups.tsv"),
        ...SMALL_MODEL_SET,
      ],
      ["weights-eq3", "weights-eq4", "ranking"],
    );
    expect(await page.locator("tr.heading").allInnerTexts()).toEqual(
      expect.arrayContaining([MARKUP, "__proto__"]),
    );
    for (const selector of ["td", "#weights-eq3 text", "#ranking text"]) {
      expect(await page.locator(selector).allTextContents()).toContain(dataset);
    }
  });

  test("the report on 35 proteins plots a mark for each", async () => {
    const genes = createGeneDirectory(createTemporaryDirectory()("genes"), 35);
    const page = await openReport(
      ["select", genes, "-t", TREE_PATH, ...SMALL_MODEL_SET],
      ["weights-eq3", "weights-eq4", "ranking"],
    );
    expect(await page.locator("#ranking .role-mark > path").count()).toBe(3 * 35);
  });

  const getEf1aPath = (file: string) => `fixtures/examples/ef1a/${file}`;
  const treeArgs = ["-t", getEf1aPath("ecdysozoa.nwk"), "-t", getEf1aPath("coelomata.nwk")];
  const twoProteinArgs = [getProteinPath("Ung1p"), getProteinPath("Rfc2p"), "-t", TREE_PATH];
  test.each([
    ["fit", [...twoProteinArgs, "-m", "F81:VP"], ["weights-1"]],
    ["compare", [getEf1aPath("EF1a.fasta"), ...treeArgs, "-m", "LG"], ["topology-profile"]],
    ["contrast", [...twoProteinArgs, "-m", "F81:VP"], ["weights"]],
    ["amp chapman-kolmogorov", [], ["chapman-kolmogorov"]],
    ["amp curves", [], ["distance-bias", "single-base-changes", "log-odds"]],
    ["amp observed", [getProteinPath("Flc2p")], ["single-base-changes", "log-odds"]],
  ])("the report of %s has its plots", async (command, args, plotIds) => {
    await openReport([...command.split(" "), ...args], plotIds);
  });

  test("the library fits a model with the same result as the command", async () => {
    const { page, errors } = await openMonitoredPage();
    // Serve every request from the built files.
    await page.route("**/*", (route) => {
      const { pathname } = new URL(route.request().url());
      return pathname.endsWith(".js")
        ? route.fulfill({ path: `dist/library${pathname}` })
        : route.fulfill({ contentType: "text/html", body: "<!doctype html>" });
    });
    await page.goto("http://localhost/");
    // Pass a string, because vitest would rewrite the dynamic import in a function.
    const actual = await page.evaluate<{ lnL: number; weights: Record<string, number> }>(`(async () => {
      const { fit, prepareDataset, readAlignment, readTrees } = await import("/index.js");
      const alignment = readAlignment(${JSON.stringify(readText(getProteinPath("Ung1p")))});
      const [tree] = readTrees(${JSON.stringify(readText(TREE_PATH))});
      const dataset = prepareDataset({ name: "Ung1p", alignment, topologies: [{ name: "species", tree }] });
      return (await fit(dataset, { models: ["F81:VP"] })).fits[0];
    })()`);
    const [expected] = (await runJson("fit", getProteinPath("Ung1p"), "-t", TREE_PATH, "-m", "F81:VP"))
      .datasets[0].fits;
    expect(errors).toEqual([]);
    expect(actual.lnL).toBeCloseTo(expected.lnL, 4);
    expect(actual.weights.V).toBeCloseTo(expected.weights.V, 3);
  });
});
