/** Tests the page as one file opened from disk. `SCREENSHOTS=DIRECTORY` saves a screenshot of each state. */
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { unzipSync } from "fflate";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import {
  BIN_PATH,
  createGeneDirectory,
  createTemporaryDirectory,
  expectInputError,
  getProteinPath,
  PROTEIN_NAMES,
  readText,
  runAminofit,
  TREE_PATH,
  YEAST_DIRECTORY,
} from "../cli/run.ts";
import { simulateAlignment } from "../cli/simulate-alignment.ts";
import { launchChromium } from "../support/chromium.ts";

const MARKUP = `<img src=x onerror="alert(1)">`;

/** Drops a file named `result.json`, with the text `json`, on `page`. */
const dropResult = (page: Page, json: string) =>
  page.evaluate((json) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([json], "result.json"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, json);

/** Returns every number under an `lnL` key of `result`, in order. */
function collectLnLs(result: unknown) {
  const values: number[] = [];
  JSON.stringify(result, (key, value) => {
    if (key === "lnL") values.push(...(typeof value === "number" ? [value] : Object.values<number>(value)));
    return value;
  });
  return values;
}

describe.runIf(process.env.AMINOFIT_EXTERNAL === "1")("the page", () => {
  let browser: Browser;
  let html: string;
  beforeAll(async () => {
    [browser, { stdout: html }] = await Promise.all([launchChromium(), runAminofit("page")]);
  }, 120_000);
  afterAll(() => browser?.close());

  /** Opens the page in a directory with the examples and `files`. Any request or console message fails the test. */
  async function openPage(
    files: Record<string, string | Buffer> = {},
    viewport = { width: 1200, height: 900 },
  ) {
    const getPath = createTemporaryDirectory({ "aminofit.html": html, ...files });
    for (const directory of ["yeast", "ef1a", "buried"])
      cpSync(join(YEAST_DIRECTORY, "..", directory), getPath(), { recursive: true });
    const page = await browser.newPage({ viewport });
    page.setDefaultTimeout(120_000);
    const errors: string[] = [];
    page.on("console", (message) => errors.push(message.text()));
    page.on("pageerror", (error) => errors.push(error.message));
    page.on(
      "request",
      (request) => /^(blob:|file:.*aminofit.html$)/.test(request.url()) || errors.push(request.url()),
    );
    onTestFinished(async () => {
      await page.close();
      expect(errors).toEqual([]);
    });
    await page.goto(pathToFileURL(getPath("aminofit.html")).href);
    await page.getByRole("button", { name: "One protein" }).waitFor();
    const addFiles = (...names: string[]) =>
      page.locator("input[multiple]").setInputFiles(names.map((name) => getPath(name)));
    return { page, getPath, addFiles, errors };
  }

  const getButton = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
  const getReportFrame = (page: Page) => page.frameLocator("iframe");
  const getFileRow = (page: Page, file: string) =>
    page.getByRole("listitem").filter({ has: page.getByText(file, { exact: true }) });
  const saveScreenshot = async (page: Page, state: string) =>
    process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${state}.png`) });

  async function runAnalysis(page: Page) {
    await page.getByText("Ready.").waitFor();
    await getButton(page, "Run").click();
    await getReportFrame(page).locator(".summary").waitFor();
  }

  async function downloadFile(page: Page, name: string) {
    const [download] = await Promise.all([page.waitForEvent("download"), getButton(page, name).click()]);
    return readFileSync(await download.path());
  }

  /** Runs the command line that the page shows, and compares file names, input hashes, lnL values and summaries. */
  async function expectMatchesCommand(page: Page, getPath: ReturnType<typeof createTemporaryDirectory>) {
    const commandLine = await page.locator(".results code").innerText();
    execFileSync(
      "sh",
      ["-c", `"${process.execPath}" "${BIN_PATH}" ${commandLine.replace("aminofit ", "")} --out .out`],
      {
        cwd: getPath(),
        stdio: "pipe",
      },
    );
    const zipEntries = unzipSync(await downloadFile(page, "Download everything"));
    const writtenFiles = readdirSync(getPath(".out"), { recursive: true, encoding: "utf8" }).filter(
      (name) => !name.startsWith(".") && statSync(getPath(".out", name)).isFile(),
    );
    expect(Object.keys(zipEntries).sort()).toEqual(writtenFiles.sort());
    const [pageResult, commandResult] = [
      Buffer.from(zipEntries["result.json"]).toString(),
      readText(getPath(".out/result.json")),
    ].map((json) => JSON.parse(json));
    expect(pageResult.provenance.inputs).toEqual(commandResult.provenance.inputs);
    const [actual, expected] = [pageResult, commandResult].map(collectLnLs);
    expect(actual).toHaveLength(expected.length);
    expect(Math.max(...actual.map((lnL, i) => Math.abs(lnL - expected[i])))).toBeLessThan(1e-6);
    const extractSummary = (reportHtml: string) => /<div class="summary">.*?<\/div>/s.exec(reportHtml)?.[0];
    expect(extractSummary(Buffer.from(zipEntries["report.html"]).toString())).toBe(
      extractSummary(readText(getPath(".out/report.html"))),
    );
    return pageResult;
  }

  test("is under 3.5 MB, and can make no request", async () => {
    expect(Buffer.byteLength(html)).toBeLessThan(3.5e6);
    const { page, errors } = await openPage();
    await saveScreenshot(page, "empty");
    expect(
      await page.evaluate(() =>
        fetch("data:,x").then(
          () => "allowed",
          () => "blocked",
        ),
      ),
    ).toBe("blocked");
    expect(errors.splice(0).join()).toContain("Content Security Policy");
  });

  test.each([
    ["One protein", "select"],
    ["Two competing trees", "compare"],
    ["Buried and exposed sites", "contrast"],
    ["Coding DNA", "fit"],
  ])("the example %s matches the command's result", async (name, command) => {
    const { page, getPath } = await openPage();
    await getButton(page, name).click();
    await page.getByText("Ready.").waitFor();
    await saveScreenshot(page, `${command}-ready`);
    await runAnalysis(page);
    await saveScreenshot(page, `${command}-result`);
    expect((await expectMatchesCommand(page, getPath)).command).toBe(command);
  });

  const THREE_PROTEINS_AND_TREE = ["Flc2p.fasta", "Ptc1p.fasta", "Ung1p.fasta", "species.nwk"];
  test.each<[string, Record<string, string>, string]>([
    [
      "Do the proteins differ?",
      { "kinds.csv": "protein;group\r\nFlc2p;a\r\nPtc1p;b\r\nUng1p;b\r\n" },
      "--groups kinds.csv",
    ],
    ["Do clades differ?", { "hosts.tsv": "Calb\tfar\nSklu\tfar\n" }, "--clades hosts.tsv"],
    ["What does the model miss?", {}, "aminofit diagnose"],
    ["What is the best matrix", {}, "aminofit train"],
  ])("the question '%s' matches the command's result", async (question, tables, expectedCommand) => {
    const { page, getPath, addFiles } = await openPage(tables);
    await addFiles(...THREE_PROTEINS_AND_TREE, ...Object.keys(tables));
    await page.getByRole("radio", { name: question }).check();
    await page.getByText(expectedCommand).waitFor();
    await runAnalysis(page);
    await expectMatchesCommand(page, getPath);
  });

  test("runs a directory of alignments and trees on two threads, with one gzipped and one invalid file", async () => {
    const { page, getPath } = await openPage({
      "genes/zipped.fa.gz": gzipSync(readText(getProteinPath("Ung1p"))),
      "genes/bad.fa": ">Scer\nAR\n>Spar\nA\n",
      "genes/zipped.nwk": readText(TREE_PATH),
    });
    for (const [i, name] of [...PROTEIN_NAMES, ...PROTEIN_NAMES].entries()) {
      cpSync(getProteinPath(name), getPath(`genes/g${i}.fasta`));
      cpSync(TREE_PATH, getPath(`genes/g${i}.fasta.treefile`));
    }
    await page.locator("input[webkitdirectory]").setInputFiles(getPath("genes"));
    await page.getByText("Options").click();
    await page.getByLabel("Model sets").fill("eq3");
    await page.getByLabel("Threads --threads").fill("2");
    await page.getByText("aminofit select genes --sets eq3 -t genes --threads 2").waitFor();
    expect(await getFileRow(page, "genes/").getByRole("alert").innerText()).toContain("genes/bad.fa");
    await saveScreenshot(page, "directory");
    await runAnalysis(page);
    const { datasets } = JSON.parse((await downloadFile(page, "result.json")).toString());
    expect(datasets.filter((dataset) => "error" in dataset).map(({ name }) => name)).toEqual(["bad"]);
    expect(datasets.at(-1).fits[0].lnL).toBe(datasets.find(({ name }) => name === "g4").fits[0].lnL);
  });

  test("divides a tree search among two threads, with the command's result", async () => {
    // The NNIs are checked on two blocks of patterns, which are separate long jobs.
    const { page, getPath, addFiles } = await openPage({ "large.fasta": await simulateAlignment(100, 400) });
    await addFiles("large.fasta");
    await page.getByText("Options").click();
    await page.getByLabel("Model sets").fill("eq3");
    await page.getByLabel("--matrices").fill("LG");
    await page.getByLabel("--weights").fill("V");
    await page.getByLabel("Threads --threads").fill("2");
    await page.getByText("--threads 2").waitFor();
    await runAnalysis(page);
    await expectMatchesCommand(page, getPath);
  });

  test("detects the role of each file in a directory, and keeps options separately for each question", async () => {
    const { page, getPath } = await openPage({
      "project/Flc2p.paml": `8 218\n${readText(getProteinPath("Ung1p")).replace(/>(\w+)\n([^>]*)/g, (_, name, sequence) => `${name}  ${sequence.replaceAll("\n", "")}\n`)}`,
      "project/Ptc1p.fasta": readText(getProteinPath("Ptc1p")),
      "project/species.nwk": readText(TREE_PATH),
      "project/traits.csv": "protein,toxicity\nFlc2p,1\nPtc1p,2\n",
    });
    await page.locator("input[webkitdirectory]").setInputFiles(getPath("project"));
    await page
      .getByText("aminofit contrast project --groups project/traits.csv -t project/species.nwk")
      .waitFor();
    await page.getByRole("radio", { name: "How well" }).check();
    await page.getByLabel("Model -m").fill("JTT");
    await page.getByText("aminofit fit project -m JTT").waitFor();
    await page.getByRole("radio", { name: "best matrix" }).check();
    await page.getByText("aminofit train project -t project/species.nwk").waitFor();
    await page.getByText("2 of 2 alignments").waitFor();
  });

  test("shows the command's error beside an invalid file until the file is replaced", async () => {
    const { page, getPath, addFiles } = await openPage({
      "short.fasta": readText(getProteinPath("Ung1p")).replace(/.\n>Spar/, "\n>Spar"),
      "few.nwk": "(Scer,Spar,(Smik,Calb));",
    });
    await addFiles("short.fasta", "few.nwk");
    const message = (await expectInputError("select", getPath("short.fasta")))
      .replace(`error: ${getPath()}/`, "")
      .trim();
    expect(await getFileRow(page, "short.fasta").getByRole("alert").innerText()).toBe(message);
    await page.getByText("Fix the errors").waitFor();
    expect(await getButton(page, "Run").isDisabled()).toBe(true);
    await saveScreenshot(page, "bad-file");
    cpSync(getProteinPath("Ung1p"), getPath("short.fasta"));
    await addFiles("short.fasta");
    await page.getByRole("alert").getByText("--drop-extra").waitFor();
    await page.getByLabel("Drop extra").check();
    await page.getByText("Ready.").waitFor();
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  test("rejects input over the size or dataset limit before a run", async () => {
    const { page, getPath, addFiles } = await openPage({ "huge.fasta": "" });
    truncateSync(getPath("huge.fasta"), 150e6);
    await addFiles("huge.fasta");
    await page.getByRole("alert").getByText("limit is 100 MB").first().waitFor();
    await getButton(page, "Remove huge.fasta").click();
    await page.locator("input[webkitdirectory]").setInputFiles(createGeneDirectory(getPath("many"), 1001));
    await page.getByRole("alert").getByText("1,001 alignments").waitFor();
    expect(await getButton(page, "Run").isDisabled()).toBe(true);
    await saveScreenshot(page, "too-large");
  });

  test("shows the time remaining during a run, and can cancel it and start another", async () => {
    const { page, getPath } = await openPage();
    await page.locator("input[webkitdirectory]").setInputFiles(createGeneDirectory(getPath("genes"), 300));
    await page.getByText("Ready.").waitFor();
    await getButton(page, "Run").click();
    await page.getByText(/of 300 datasets done, about .* left/).waitFor();
    await saveScreenshot(page, "running");
    await getButton(page, "Cancel").click();
    await page.getByText("Cancelled.").waitFor();
    await saveScreenshot(page, "cancelled");
    await expect.poll(() => page.workers().length, { timeout: 60_000 }).toBe(1);
    page.once("dialog", (dialog) => dialog.accept());
    await getButton(page, "Coding DNA").click();
    await page.getByText("aminofit fit").waitFor();
    await runAnalysis(page);
  });

  test("warns before a reload discards an unsaved result, and reopens a dropped result.json", async () => {
    const { page } = await openPage();
    await getButton(page, "Coding DNA").click();
    await runAnalysis(page);
    const summary = await getReportFrame(page).locator(".summary").innerText();
    const dialog = page.waitForEvent("dialog");
    await page.evaluate(() => void setTimeout(() => location.reload()));
    expect((await dialog).type()).toBe("beforeunload");
    await (await dialog).dismiss();
    const savedJson = (await downloadFile(page, "result.json")).toString();
    await page.reload();
    await getButton(page, "One protein").waitFor();
    await dropResult(page, savedJson.slice(0, 500));
    expect(await getFileRow(page, "result.json").getByRole("alert").innerText()).toContain("truncated");
    await dropResult(page, savedJson);
    expect(await getReportFrame(page).locator(".summary").innerText()).toBe(summary);
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  test("reopens a saved result of tree, with its figure and its Newick", async () => {
    const getPath = createTemporaryDirectory();
    await runAminofit("tree", getProteinPath("Ung1p"), "-m", "LG+G4", "--out", getPath("out"));
    const { page } = await openPage();
    await dropResult(page, readText(getPath("out/result.json")));
    expect(await getReportFrame(page).locator("pre").innerText()).toBe(
      readText(getPath("out/tree.nwk")).trim(),
    );
    expect(await getReportFrame(page).locator("#tree svg").textContent()).toContain("Calb");
  });

  test("works by keyboard on a narrow screen, and escapes markup in pasted text and file names", async () => {
    const { page } = await openPage({}, { width: 360, height: 700 });
    const activateByKeyboard = async (name: string) => {
      for (
        let tabCount = 0;
        (await page.evaluate(() => document.activeElement?.textContent)) !== name;
        tabCount++
      ) {
        expect(tabCount, name).toBeLessThan(40);
        await page.keyboard.press("Tab");
      }
      await page.keyboard.press("Enter");
    };
    await activateByKeyboard("Paste text");
    await page.keyboard.press("Tab");
    await page.keyboard.insertText(
      readText(getProteinPath("Ung1p")).replace(">Scer", `>${MARKUP.replaceAll(" ", "/")}`),
    );
    await activateByKeyboard("Add this text");
    await page.getByText("Ready.").waitFor();
    await saveScreenshot(page, "narrow");
    await activateByKeyboard("Run");
    await getReportFrame(page).locator("#tree").waitFor();
    await saveScreenshot(page, "narrow-result");
    expect(await getReportFrame(page).locator("#tree text").allTextContents()).toContain(
      MARKUP.replaceAll(" ", "/"),
    );
    await page
      .locator("input[multiple]")
      .setInputFiles({ name: MARKUP, mimeType: "", buffer: Buffer.from(`>${MARKUP}\nA\n>b\nAR\n`) });
    await getFileRow(page, MARKUP).getByRole("alert").waitFor();
    expect((await page.locator("img").count()) + (await getReportFrame(page).locator("img").count())).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
  });
});
