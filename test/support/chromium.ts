import { execFileSync } from "node:child_process";
import { type Browser, chromium } from "playwright-core";

const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** Launches the executable named by the `CHROMIUM` environment variable, or else `chromium` on the PATH. */
export function launchChromium(): Promise<Browser> {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: CHROMIUM_FLAGS });
}
