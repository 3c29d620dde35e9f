// Checks the pages that tests/page/page.bats makes of small made-up profiles.
import assert from "node:assert/strict";
import { test } from "node:test";
import { boxOf, cells, click, clickFrame, colourAt, isShown, load } from "./browser.js";
import { pressKeys, textOf } from "./browser.js";
import { page } from "./session.js";

test("a differential flame graph colours only what changed beyond noise", async () => {
  await load(page, "differential.html");
  assert(!(await isShown(page, "#timeline")));
  const tint = async (fraction) => {
    const [red, , blue] = await colourAt(page, fraction, 2);
    return red - blue > 50 ? "red" : blue - red > 50 ? "blue" : "grey";
  };
  assert.deepEqual([await tint(0.3), await tint(0.9)], ["red", "grey"]);
  await clickFrame(page, 0.3, 2);
  assert.match(await textOf(page, "#flame-status"), /^draw: .* 20.0% before, 59.8% after$/);

  await pressKeys(page, "Escape");
  await click(page, "#widths button", "Before");
  assert.deepEqual([await tint(0.3), await tint(0.7), await tint(0.9)], ["grey", "blue", "red"]);
});

test("the changes are those of opar diff", async () => {
  await load(page, "differential.html");
  await pressKeys(page, "5");
  const [draw, old] = await cells(page, "#change-table tbody tr");
  assert.deepEqual([draw.at(-1), ...draw.slice(0, 3)], ["draw", "20.0%", "59.8%", "+39.80"]);
  assert.deepEqual([old.at(-1), old[2]], ["old", "−40.00"]);
  assert.match(await textOf(page, "#verdict"), /2 of 5 functions/);
  await click(page, "button", "Absolute");
  assert.equal((await cells(page, "#change-table tbody tr"))[0][2], "+3.98 k");
});

test("only what grew is marked, though every other share fell", async () => {
  await load(page, "steady.html");
  const [red, , blue] = await colourAt(page, 0.95, 2);
  assert(Math.abs(red - blue) < 50);
  await pressKeys(page, "5");
  assert.match(await textOf(page, "#verdict"), /1 of 5 .* with 1 caller\. .*3 functions that held/);
  const rows = await cells(page, "#change-table tbody tr");
  assert.deepEqual(
    rows.slice(0, 3).map((row) => [row.at(-1), row[2], row.at(-2)].join(" ")),
    ["draw +100.00 grew", "main 0.00 caller", "a 0.00 "],
  );
});

test("static namesakes change apart", async () => {
  await load(page, "namesakes.html");
  await pressKeys(page, "5");
  const rows = await cells(page, "#change-table tbody tr");
  assert.deepEqual(
    rows.map((row) => `${row.at(-1)} ${row[2]}`),
    ["helper (b.c) +80.00", "helper (a.c) −80.00"],
  );
});

test("arcs give callers, and are not passed off as stacks", async () => {
  await load(page, "arcs.html");
  assert.match(await textOf(page, "#flame-notice"), /no call stacks/);
  assert.equal((await colourAt(page, 0.5, 2))[3], 0);
  assert.deepEqual(await cells(page, ".callers > button"), [["main", "7 calls", "90.0%"]]);
  await pressKeys(page, "2");
  const main = (await cells(page, "#function-table tbody tr"))[1];
  assert.deepEqual([main[0], main[3], main[5]], ["10.0%", "100%", "main"]);
  await pressKeys(page, "3");
  await page.waitForSelector("#listing tr.hot");
  assert.match(await textOf(page, "#listing"), /<\/td><\/script><img src=x/);
});

test("hostile names stay text in every view", async () => {
  await load(page, "hostile.html");
  assert.equal(await page.title(), "</title><b>");
  assert.equal(await textOf(page, "#details h2"), "</script><script>window.hacked=1</script>");
  const { x, y, width } = await boxOf(page, "#flame-plot");
  await page.mouse.move(x + width / 2, y + 66);
  assert.match(await textOf(page, "#tooltip"), /^<img src=x/);
  await pressKeys(page, "2", "3", "4", "5");
  const names = (await cells(page, "#change-table tbody tr")).map((row) => row.at(-1));
  for (const name of ["<!--<script>", "\\x1b[2J\\x1b]0:title\\x07\\xff", "__proto__"])
    assert(names.includes(name), name);
});

test("a long trunk is folded until the reader unfolds it", async () => {
  await load(page, "deep.html");
  await click(page, "button", "Unfold 28 outer callers");
  await clickFrame(page, 0.2, 6);
  assert.match(await textOf(page, "#flame-status"), /^outer6: 100%/);
  await pressKeys(page, "Escape");
  await click(page, "button", "Fold 28 outer callers");
  await clickFrame(page, 0.2, 6);
  assert.match(await textOf(page, "#flame-status"), /^left: 50.0%/);
});

test("every view of every event of a random archive is drawn", async () => {
  await load(page, "random.html");
  const nrEvents = (await cells(page, "#event"))[0].length;
  assert(nrEvents > 1);
  for (let event = 0; event < nrEvents; event++) await pressKeys(page, ..."i2345e");
});

test("the quietest of many threads share a lane, and none of their samples is lost", async () => {
  await load(page, "threads.html");
  const [lanes] = await cells(page, "#lane-names");
  assert.equal(lanes.length, 64);
  assert(lanes.includes("137 other threads"));
  assert.equal(await textOf(page, "#selection b"), "3,000 samples");
});

test("Recording says in words whether the profile can be trusted", async () => {
  await load(page, "lossy.html", "#view=recording");
  assert.match(
    await textOf(page, "#facts > *"),
    /trusted\?clockWith care: about 10.0% of the samples were lost/,
  );
});

test("a page without samples says so", async () => {
  await load(page, "empty.html");
  assert.match(await textOf(page, "#flame-notice"), /no samples/);
  assert.match(await textOf(page, "#subtitle"), /--focus/);
  await pressKeys(page, "i", "2", "3", "4");
});
