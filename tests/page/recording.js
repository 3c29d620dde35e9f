// Checks page.html, of `phases 150 100 50`, against report.json of the same archive.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, afterEach, beforeEach, test } from "node:test";
import { cells, clickFrame, colourAt, launch, load, newTab, pressKeys } from "./browser.js";

const report = JSON.parse(readFileSync("report.json", "utf8"));
const [clock, faults] = report.events;
const browser = await launch();
const page = await newTab(browser);
const text = (selector) => page.textContent(selector);
const number = (shown) => parseFloat(shown.replaceAll(",", ""));
const reported = (name) => report.functions.find((row) => row.name === name);
const totalShare = (name) => (100 * reported(name).total_weight[0]) / clock.weight;

function assertShare(shown, wanted) {
  assert(Math.abs(number(shown) - wanted) < 0.051, `${shown} is not ${wanted}%`);
}

async function tableRows() {
  await page.click("#functions-tab");
  const rows = await cells(page, "#function-table tbody tr");
  return rows.map(([self, , total, , samples, name]) => ({ self, total, samples, name }));
}

beforeEach(() => load(page, "page.html"));
afterEach(() => assert.deepEqual(page.faults, []));
after(() => browser.close());

test("the totals are the report's", async () => {
  assert.equal(number(await text("#selection b")), clock.samples);
  const rows = await tableRows();
  assert.deepEqual([rows[0].name, rows[1].name], ["mix", "render"]);
  for (const name of ["mix", "render", "parse", "repeat", "main"]) {
    const row = rows.find((found) => found.name === name);
    assert.equal(number(row.samples), reported(name).self[0]);
    assertShare(row.total, totalShare(name));
  }
});

test("the table sorts, and its rows lead to callers and callees", async () => {
  await page.click("#functions-tab");
  await page.click("th >> text='Total'");
  assert.equal((await tableRows())[0].name, "repeat");
  await page.click("#function-table td >> text='repeat'");
  const callees = await cells(page, ".callees > button");
  assert.deepEqual(callees.map(([name]) => name).slice(0, 3), ["parse", "render", "store"]);
  assertShare(callees[1][1], totalShare("render"));
  assert.deepEqual(
    (await cells(page, ".callers > button")).map(([name]) => name),
    ["main", "writer"],
  );
  await page.click(".callees >> text='store'");
  assert.equal(await text("#details h2"), "store");

  await page.click("th >> text='Function'");
  const names = (await tableRows()).map(({ name }) => name);
  assert.deepEqual(names, names.toSorted());
});

test("inversion puts the sampled functions first, and a click zooms", async () => {
  await page.click("text='Inverted'");
  const mix = await colourAt(page, 0.2, 1);
  assert.notDeepEqual(await colourAt(page, 0.85, 1), mix);
  await clickFrame(page, 0.85, 1);
  assert.match(await text("#flame-status"), /^render: /);
  assert.deepEqual(await colourAt(page, 0.02, 1), await colourAt(page, 0.98, 1));
  await page.click("#reset-zoom");
  assert.deepEqual(await colourAt(page, 0.2, 1), mix);
});

test("search marks frames, and counts each stack once", async () => {
  await pressKeys(page, "i", "/");
  await page.keyboard.type("/^(mix|parse)$/");
  const [count, share] = (await text("#matches")).split(", ");
  assert.equal(count, "2 functions");
  const both = reported("mix").total_weight[0] + reported("parse").self_weight[0];
  assert(Math.abs(number(share) - (100 * both) / clock.weight) < 2);
  assert.deepEqual(await colourAt(page, 0.2, 1), await colourAt(page, 0.2, 2));
  assert.notDeepEqual(await colourAt(page, 0.2, 1), await colourAt(page, 0.85, 1));
  assert.equal((await tableRows()).length, 2);
  await page.fill("#search", "/(/");
  assert.equal(await text("#matches"), "No function matches");
});

test("dragging on the timeline selects a range, and a name selects a thread", async () => {
  const { x, y, width } = await page.locator("#lane-plot").boundingBox();
  const drag = async (from, to) => {
    await page.mouse.move(x + from * width, y + 5);
    await page.mouse.down();
    await page.mouse.move(x + to * width, y + 5, { steps: 3 });
    await page.mouse.up();
    return number(await text("#selection b"));
  };
  const shows = async (wanted) => (await tableRows()).some(({ name }) => name === wanted);
  const late = await drag(0.5, 1.01);
  const parsesLate = await shows("parse");
  const early = await drag(0.5, -0.01);
  assert(early > 0 && late > 0);
  assert.equal(early + late, clock.samples);
  // The machine's load decides which phase the middle falls in.
  assert(!parsesLate || !(await shows("store")));
  await page.click("#clear-selection");

  await page.click("#lane-names >> text=writer");
  const tid = report.threads.find(({ name }) => name === "writer").tid;
  const own = report.threads.filter((thread) => thread.tid === tid);
  assert.equal(
    number(await text("#selection b")),
    own.reduce((sum, { self }) => sum + self[0], 0),
  );
});

test("the event switches", async () => {
  await page.selectOption("#event", faults.name);
  assert.equal(number(await text("#selection b")), faults.samples);
  await page.focus("#theme");
  await pressKeys(page, "e");
  assert.equal(number(await text("#selection b")), clock.samples);
});

test("source and assembly carry the costs", async () => {
  await page.click("#code-tab");
  await page.selectOption("#listed", { index: 1 });
  await page.waitForSelector("#listing >> text=parse's call");
  const call = (await cells(page, "#listing tr")).find((row) => row[4]?.includes("parse's call"));
  assert(Math.abs(number(call[1]) - totalShare("parse")) < 2);
  assert.match(await text("#listing"), /mix\.h.*the hot line/s);
  assert.match(await text("#code-notice"), /Skid/);
  await page.click("text='Both'");
  await page.waitForSelector("#listing .target");
  assert.match(await text("#listing"), /mix inlined at phases\.c.*<parse\+0x/s);
});

test("the keyboard reaches everything", async () => {
  await pressKeys(page, "i");
  await page.focus("#flame-plot");
  await pressKeys(page, "ArrowDown", "ArrowRight", "ArrowDown", "Enter");
  assert.match(await text("#flame-status"), /^repeat: /);
  assert(await page.isVisible("#reset-zoom"));
  await pressKeys(page, "Escape");
  assert(await page.isHidden("#reset-zoom"));

  await pressKeys(page, "2");
  await page.focus("#function-table tr[tabindex='0']");
  const before = await text("#details h2");
  await pressKeys(page, "ArrowUp");
  assert.notEqual(await text("#details h2"), before);

  const [from, to] = [await page.inputValue("#from"), await page.inputValue("#to")].map(number);
  await page.fill("#from", `${(from + to) / 2}`);
  await pressKeys(page, "Enter");
  assert(number(await text("#selection b")) < clock.samples);
  await page.focus("#functions-tab");
  await pressKeys(page, "ArrowRight", "ArrowRight");
  assert.match(
    await text("#facts"),
    /Recorded byopar.*Verdictcomplete.*counted .* of CPU time.*phases/s,
  );
});

test("light and dark follow the system, and a narrow window needs no sideways scrolling", async () => {
  const background = () => page.$eval("body", (body) => getComputedStyle(body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  await page.waitForSelector("[data-theme=dark]");
  assert.notEqual(await background(), light);
  await pressKeys(page, "t");
  assert.equal(await background(), light);

  await page.setViewportSize({ width: 360, height: 640 });
  for (const key of "1234") {
    await pressKeys(page, key);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  }
});
