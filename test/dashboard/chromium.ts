import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

export const NO_BROWSER =
  "The dashboard's browser tests need Chromium, and found none on PATH. Install it (on Debian: apt-get install chromium), " +
  "or set CHROMIUM to the path of Chromium or Chrome.";

export const chromiumPath =
  process.env.CHROMIUM ||
  NAMES.flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name))).find(
    existsSync,
  );

export function launchChromium() {
  if (!chromiumPath) throw new Error(NO_BROWSER);
  return chromium.launch({ executablePath: chromiumPath, args: ["--disable-gpu", "--disable-quic"] });
}
