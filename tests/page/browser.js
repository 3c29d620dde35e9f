// Opens pages in headless Chromium, and notices whatever they should never do.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";

const require = createRequire(new URL("../../viewer/package.json", import.meta.url));
const { chromium } = require("playwright-core");

export const ROW_HEIGHT = 19;

export function launch() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find((path) => existsSync(path));
  assert(executablePath, "there is no chromium on PATH");
  const off = ["gpu", "quic", "background-networking", "component-update", "sync"];
  return chromium.launch({ executablePath, args: off.map((what) => `--disable-${what}`) });
}

/** Loads a file into a page, and waits until it is drawn. */
export async function load(page, file) {
  await page.goto(pathToFileURL(file).href);
  await page.waitForFunction(() => performance.getEntriesByName("drawn").length);
}

/** A tab whose `faults` gathers its errors and every request but that for the file itself. */
export async function newTab(browser) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.stack));
  page.on("console", (message) => message.type() === "error" && page.faults.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || page.faults.push(request.url()));
  return page;
}

/** The text of each cell of the rows that a selector finds. */
export function cells(page, selector) {
  return page.$$eval(selector, (rows) =>
    rows.map((row) => [...row.children].map((cell) => cell.textContent)),
  );
}

/** The flame graph's colour, as red, green and blue, at a fraction of its width and a depth. */
export function colourAt(page, fraction, depth) {
  return page.$eval(
    "#flame-plot",
    (canvas, [x, y]) => [...canvas.getContext("2d").getImageData(x * canvas.width, y, 1, 1).data],
    [fraction, depth * ROW_HEIGHT + 2],
  );
}

export async function clickFrame(page, fraction, depth) {
  const { x, y, width } = await page.locator("#flame-plot").boundingBox();
  await page.mouse.click(x + fraction * width, y + (depth + 0.5) * ROW_HEIGHT);
}

export async function pressKeys(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}
