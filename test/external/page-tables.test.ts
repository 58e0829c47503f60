import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { createTemporaryDirectory, getProteinPath, runAminofit, TREE_PATH } from "../cli/run.ts";
import { launchChromium } from "../support/chromium.ts";

test.runIf(process.env.AMINOFIT_EXTERNAL === "1")(
  "the page detects a clade table written by pandas, and reports a syntax error at its line",
  async () => {
    const [browser, { stdout: html }] = await Promise.all([launchChromium(), runAminofit("page")]);
    onTestFinished(() => browser.close());
    const getPath = createTemporaryDirectory({
      "aminofit.html": html,
      "clades.csv": ",taxon,group\n0,Scer,wine\n1,Spar,wine\n",
      "damaged.csv": 'gene,group\na,x\nb,"y\n',
    });
    const page = await browser.newPage();
    page.setDefaultTimeout(120_000);
    await page.goto(pathToFileURL(getPath("aminofit.html")).href);
    const fileInput = page.locator("input[multiple]");
    await fileInput.setInputFiles([getProteinPath("Ung1p"), TREE_PATH, getPath("clades.csv")]);
    await page.getByText("Ready.").waitFor();
    expect(await page.locator("body").innerText()).toContain("--clades clades.csv");
    await fileInput.setInputFiles(getPath("damaged.csv"));
    expect(await page.getByText("no closing quotation mark").first().innerText()).toContain("line 3");
  },
  240_000,
);
