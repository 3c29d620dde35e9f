// The one tab that all checks share, in the browser that PAGE_BROWSER names.
import assert from "node:assert/strict";
import { after, afterEach } from "node:test";
import { launch, newTab } from "./browser.js";

export const isChromium = process.env.PAGE_BROWSER === "chromium";
const browser = await launch(process.env.PAGE_BROWSER);
export const page = await newTab(browser);

afterEach(async () => {
  assert.deepEqual(page.faults.splice(0), []);
  assert.equal(await page.evaluate(() => window.hacked ?? document.images.length), 0);
});
after(() => browser.close());
