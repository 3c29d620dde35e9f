// Checks the page of the lock convoy that tests/page/page.bats records.
import assert from "node:assert/strict";
import { test } from "node:test";
import { click, load, retype, textOf, untilText } from "./browser.js";
import { page } from "./session.js";

test("wall time shows each thread's split, with the idle ones last", async () => {
  await load(page, "convoy.html");
  await page.select("#event", "wall");
  await untilText(page, "#lane-names", "idle: pool");
  const names = await page.$$eval("#lane-names > button", (all) => all.map((b) => b.textContent));
  assert.deepEqual(
    names.filter((name) => /\d$/.test(name)).map((name) => name.startsWith("idle: ")),
    [false, false, false, false, false, true, true, true],
  );
  assert.match(await textOf(page, "#split"), /^Threads with work:.*% blocked$/);
  await retype(page, "#from", "0.1\n");
  await untilText(page, "#selection", "of the recording");
  assert.match(await textOf(page, "#split"), /^Threads with work, in the whole recording:/);
});

test("a wait leads to its waker, and that back to the wait", async () => {
  await load(page, "convoy.html", "#view=functions");
  await page.select("#event", "off-cpu");
  await click(page, "#function-table td", "serve");
  await untilText(page, "#details .partners", "flush_to_diskon ledger_lock");
  await click(page, "#details .partners span", "flush_to_disk");
  await untilText(page, "#details h2", "flush_to_disk");
  assert.match(
    await textOf(page, "#details"),
    /Woken by.*\[timer.*Kept waiting.*serveon ledger_lock/,
  );
});
