// Checks the timeline of the day that tests/page/page.bats makes, in the zone of Berlin.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ask, click, isShown, load, textOf, untilText } from "./browser.js";
import { page } from "./session.js";

const valueOf = (selector) => ask(page, selector, (field) => field.value);

test("a day has clock times, and its spike of four seconds is one click away", async () => {
  await load(page, "day.html");
  assert.match(await textOf(page, "#ruler"), /2023-11-15.*06:00.*12:00/);
  assert.equal(await textOf(page, "#time-unit"), "UTC+01:00");
  await click(page, "#find-peak");
  await untilText(page, "#selection", "42 samples");
  assert.equal(await valueOf("#from"), "2023-11-15T04:12:20");
  assert.equal(await valueOf("#to"), "2023-11-15T04:12:24");
  assert.equal(await textOf(page, "#details h2"), "storm");
  assert.match(await textOf(page, "#ruler"), /04:12:20/);
  await click(page, "#widen-time");
  assert(!(await isShown(page, "#widen-time")));
});

test("a typed range is widened to what has stacks of its own, and says so", async () => {
  await load(page, "day.html");
  await page.evaluate(() => {
    document.querySelector("#from").value = "2023-11-15T20:00:30";
    document.querySelector("#to").value = "2023-11-15T20:09:30";
    document.querySelector("#to").dispatchEvent(new Event("change"));
  });
  await untilText(page, "#selection", "300 samples");
  assert.equal(await valueOf("#from"), "2023-11-15T20:00");
  assert.equal(await valueOf("#to"), "2023-11-15T20:10");
});
