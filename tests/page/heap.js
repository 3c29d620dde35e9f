// The live heap on the page that tests/heap/heap.bats makes: 30 MB, then 14, and then 29.
import assert from "node:assert/strict";
import { test } from "node:test";
import { load, retype, textOf, untilText } from "./browser.js";
import { page } from "./session.js";

/** How high the first lane is filled, at a time in seconds. */
function heightAt(seconds) {
  return page.evaluate((time) => {
    const canvas = document.getElementById("lane-plot");
    const { buckets } = JSON.parse(document.getElementById("summary-data").textContent);
    const x = ((time * 1e9 - buckets.start) / (buckets.size * buckets.count)) * canvas.width;
    const { data } = canvas.getContext("2d").getImageData(x, 0, 1, canvas.height);
    return data.filter((alpha, i) => i % 4 === 3 && alpha).length;
  }, seconds);
}

async function enter(selector, text) {
  await retype(page, selector, text);
  await page.keyboard.press("Enter");
}

test("the timeline is the level, and a range shows what is held at its end", async () => {
  const [both, one] = process.env.TIMES.split(" ").map((milliseconds) => milliseconds / 1000);
  await load(page, "heap.html");
  assert.match(await textOf(page, "#selection"), /27\.7 MiB of heap-live/);
  const ratio = (await heightAt(one)) / (await heightAt(both));
  assert(ratio > 0.4 && ratio < 0.6, `${ratio}`);
  await enter("#to", `${one}`);
  await untilText(page, "#selection", "13.4 MiB of heap-live · held at the end");
  await enter("#from", `${one - 0.05}`);
  await untilText(page, "#selection", "13.4 MiB");
  await enter("#from", "0");
  await enter("#to", `${both}`);
  await untilText(page, "#selection", "28.6 MiB");
});
