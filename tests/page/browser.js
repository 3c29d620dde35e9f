// Opens pages in a headless browser, and notices whatever they should never do.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";

const require = createRequire(new URL("../../viewer/package.json", import.meta.url));
const puppeteer = require("puppeteer-core");

export const ROW_HEIGHT = 19;
export const DESKTOP = { width: 1280, height: 720 };
export const PHONE = { width: 390, height: 720, hasTouch: true };

const PATIENCE_MS = 180000; // for a loaded machine

// Neither can look up a name, so neither can make a request.
const BROWSERS = {
  chromium: {
    pipe: true,
    args: ["--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"],
  },
  "firefox-esr": {
    browser: "firefox",
    extraPrefsFirefox: { "network.dns.disabled": true, "general.smoothScroll": false },
  },
};

export function launch(program = "chromium") {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find((path) => existsSync(path));
  assert(executablePath, `there is no ${program} on PATH`);
  return puppeteer.launch({ executablePath, timeout: PATIENCE_MS, ...BROWSERS[program] });
}

export function drawn(page) {
  return until(page, () => performance.getEntriesByName("drawn").length);
}

/** Loads a file afresh, and waits until it is drawn. */
export async function load(page, file, hash = "") {
  // An address that differs only in its hash would not load the file again.
  page.loads = (page.loads ?? 0) + 1;
  await page.goto(`${pathToFileURL(file).href}?${page.loads}${hash}`);
  await drawn(page);
}

/** Waits until the page is drawn at the new size. Gaining or losing touch reloads it. */
export async function resize(page, viewport) {
  await page.setViewport(viewport);
  await drawn(page);
  await until(page, (width) => innerWidth === width, viewport.width);
  // The page hears of its size before the next frame.
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => done())));
}

/** A tab whose `faults` gathers its errors and every request but that for the file itself. */
export async function newTab(browser) {
  const page = await browser.newPage();
  await page.setViewport(DESKTOP);
  page.setDefaultTimeout(PATIENCE_MS / 6);
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.stack));
  page.on("console", (message) => message.type() === "error" && page.faults.push(message.text()));
  page.on("request", (request) => {
    if (!request.isNavigationRequest() && !/^(data|blob):/.test(request.url()))
      page.faults.push(request.url());
  });
  return page;
}

/** Waits until a function, run in the page, returns something true. */
export function until(page, condition, ...values) {
  return page.waitForFunction(condition, { polling: 10 }, ...values);
}

export function untilText(page, selector, part) {
  return until(
    page,
    (found, wanted) => document.querySelector(found)?.textContent.includes(wanted),
    selector,
    part,
  );
}

/** Asks about the first element that a selector finds, in one round trip. */
export function ask(page, selector, question) {
  return page.evaluate(`(${question})(document.querySelector(${JSON.stringify(selector)}))`);
}

export function textOf(page, selector) {
  return ask(page, selector, (found) => found.textContent);
}

export function isShown(page, selector) {
  return ask(page, selector, (found) => found.checkVisibility());
}

/** Whether an element is within the window's height, with nothing over it. */
export function isOnScreen(page, selector) {
  return ask(page, selector, (found) => {
    const { left, top, bottom } = found.getBoundingClientRect();
    const uppermost = document.elementFromPoint(left + 8, (top + bottom) / 2);
    return top >= 0 && bottom <= innerHeight + 1 && found.contains(uppermost);
  });
}

export function boxOf(page, selector) {
  return ask(page, selector, (found) => found.getBoundingClientRect().toJSON());
}

/** Clicks with the mouse on what a selector finds: the first, or the first that has a text. */
export async function click(page, selector, text = "") {
  const [x, y] = await page.evaluate(
    (among, wanted) => {
      const found = [...document.querySelectorAll(among)].find(
        (element) => !wanted || element.textContent === wanted,
      );
      found.scrollIntoView({ block: "nearest" });
      const box = found.getBoundingClientRect();
      return [box.x + box.width / 2, box.y + box.height / 2];
    },
    selector,
    text,
  );
  await page.mouse.click(x, y);
}

/** Types over what a field holds. */
export async function retype(page, selector, text) {
  await ask(page, selector, (field) => (field.focus(), field.select()));
  await page.keyboard.type(text);
}

/** The text of each cell of the rows that a selector finds. */
export function cells(page, selector) {
  return page.evaluate(
    (rows) =>
      [...document.querySelectorAll(rows)].map((row) =>
        [...row.children].map((cell) => cell.textContent),
      ),
    selector,
  );
}

/** The flame graph's colour, as red, green and blue, at a fraction of its width and a depth. */
export function colourAt(page, fraction, depth) {
  return page.evaluate(
    (x, y) => {
      const canvas = document.getElementById("flame-plot");
      return [...canvas.getContext("2d").getImageData(x * canvas.width, y, 1, 1).data];
    },
    fraction,
    depth * ROW_HEIGHT + 2,
  );
}

async function framePlace(page, fraction, depth) {
  const { x, y, width } = await boxOf(page, "#flame-plot");
  return [x + fraction * width, y + (depth + 0.5) * ROW_HEIGHT];
}

export async function clickFrame(page, fraction, depth, count = 1) {
  await page.mouse.click(...(await framePlace(page, fraction, depth)), { count });
}

export async function pressKeys(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}
