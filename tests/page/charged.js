// Checks that tables charge waits to the code that asked: see make_waits in page.bats.
import assert from "node:assert/strict";
import { test } from "node:test";
import { cells, click, colourAt, load, pressKeys, textOf } from "./browser.js";
import { page } from "./session.js";

/** Each function that has a self cost, with that. */
async function selfShares() {
  const rows = await cells(page, "#function-table tbody tr");
  return rows.filter(([share]) => share !== "0%").map((row) => `${row[0]} ${row.at(-3)}`);
}

test("the table of functions charges waits as opar report does, and no other event", async () => {
  await load(page, "waits.html", "#view=functions");
  assert.deepEqual(await selfShares(), ["100% schedule"]);
  await page.select("#event", "off-cpu");
  assert.deepEqual(await selfShares(), ["60.0% save", "30.0% load", "10.0% fetch"]);
  assert.equal(await textOf(page, "#details h2"), "save");
  await click(page, "#own");
  assert.deepEqual(await selfShares(), ["60.0% save", "30.0% load", "10.0% [no own code]"]);
});

test("the changes charge waits as opar diff does, and what lies below is coloured", async () => {
  await load(page, "waits_changed.html", "#view=changes&absolute=true");
  await page.select("#event", "off-cpu");
  const rows = await cells(page, "#change-table tbody tr");
  assert.deepEqual([rows[0].at(-1), rows[0].at(-2)], ["save", "grew"]);
  assert(!rows.some((row) => row.at(-1) === "schedule"));
  await pressKeys(page, "1");
  const tint = async (fraction) => {
    const [red, , blue] = await colourAt(page, fraction, 4);
    return Math.abs(red - blue) < 50 ? "grey" : red > blue ? "red" : "blue";
  };
  assert.deepEqual([await tint(0.5), await tint(0.8)], ["red", "grey"]);
});
