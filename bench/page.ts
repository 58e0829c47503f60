/** Times `select` in the browser page, from the click on Run to the report, and in the command. Both use all cores. */
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { launchChromium } from "../test/support/chromium.ts";
import { measureAminofit } from "./measure.ts";
import type { InputFiles } from "./peers.ts";
import { formatNumber, formatRatio, printHeader, printRow } from "./table.ts";

const RUN_COUNT = 3;

/** Returns the seconds that `select` takes on one input in a new browser, whose compilation cache is empty. */
async function measurePageSeconds({ alignment, tree }: InputFiles): Promise<number> {
  const browser = await launchChromium();
  const page = await browser.newPage();
  await page.goto(pathToFileURL(resolve("dist/aminofit.html")).href);
  await page.locator("input[multiple]").setInputFiles([alignment, tree]);
  await page.getByText("Ready.").waitFor();
  // Wait for the browser's start-up work to finish.
  await page.waitForTimeout(1000);
  const milliseconds = await page.evaluate<number>(`new Promise((resolve) => {
    const started = performance.now();
    document.addEventListener("load", () => resolve(performance.now() - started), true);
    document.querySelector(".run button").click();
  })`);
  await browser.close();
  return milliseconds / 1000;
}

export async function runPageBenchmark(inputs: InputFiles[]): Promise<void> {
  printHeader(
    "select",
    "Page, s",
    "Command, s",
    "Page ÷ command",
    "Command with a report, s",
    "Page ÷ command with a report",
  );
  for (const input of inputs) {
    let pageSeconds = Infinity;
    for (let run = 0; run < RUN_COUNT; run++)
      pageSeconds = Math.min(pageSeconds, await measurePageSeconds(input));
    const [textSeconds, htmlSeconds] = ["text", "html"].map(
      (format) => measureAminofit("select", input.alignment, "-t", input.tree, "--format", format).seconds,
    );
    printRow(
      input.name,
      formatNumber(pageSeconds),
      formatNumber(textSeconds),
      formatRatio(pageSeconds, textSeconds),
      formatNumber(htmlSeconds),
      formatRatio(pageSeconds, htmlSeconds),
    );
  }
}
