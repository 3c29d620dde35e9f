// Checks page.html, of `phases 150 100 50`, against report.json of the same archive.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test as check } from "node:test";
import { ask, boxOf, cells, click, clickFrame, colourAt, DESKTOP, isOnScreen } from "./browser.js";
import { isShown, load, PHONE, pressKeys, resize, retype, textOf, untilText } from "./browser.js";
import { isChromium, page } from "./session.js";

const report = JSON.parse(readFileSync("report.json", "utf8"));
const [clock, faults] = report.events;
const text = (selector) => textOf(page, selector);
const number = (shown) => parseFloat(shown.replaceAll(",", ""));
const reported = (name) => report.functions.find((row) => row.name === name);
const totalShare = (name) => (100 * reported(name).total_weight[0]) / clock.weight;

function assertShare(shown, wanted) {
  assert(Math.abs(number(shown) - wanted) < 0.051, `${shown} is not ${wanted}%`);
}

async function tableRows() {
  await click(page, "#functions-tab");
  const rows = await cells(page, "#function-table tbody tr");
  return rows.map(([self, , samples, total, , name]) => ({ self, total, samples, name }));
}

function test(title, body) {
  check(title, async (context) => {
    await load(page, "page.html");
    await body(context);
  });
}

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
  await click(page, "#functions-tab");
  await click(page, "th button", "Total");
  assert.equal((await tableRows())[0].name, "repeat");
  await click(page, "#function-table td", "repeat");
  const callees = await cells(page, ".callees > button");
  assert.deepEqual(callees.map(([name]) => name).slice(0, 3), ["parse", "render", "store"]);
  assertShare(callees[1][1], totalShare("render"));
  assert.deepEqual(
    (await cells(page, ".callers > button")).map(([name]) => name),
    ["main", "writer"],
  );
  await click(page, ".callees span", "store");
  assert.equal(await text("#details h2"), "store");

  await click(page, "th button", "Function");
  const names = (await tableRows()).map(({ name }) => name);
  assert.deepEqual(names, names.toSorted());
});

test("inversion puts the sampled functions first, and a click zooms", async () => {
  await click(page, "button", "Inverted");
  const mix = await colourAt(page, 0.2, 1);
  assert.notDeepEqual(await colourAt(page, 0.85, 1), mix);
  await clickFrame(page, 0.85, 1);
  assert.match(await text("#flame-status"), /^render: /);
  assert.deepEqual(await colourAt(page, 0.02, 1), await colourAt(page, 0.98, 1));
  await click(page, "#reset-zoom");
  assert.deepEqual(await colourAt(page, 0.2, 1), mix);
});

test("search marks frames, and counts each stack once", async () => {
  await pressKeys(page, "i", "/");
  await page.keyboard.type("^(mix|parse)$");
  const [count, share] = (await text("#matches")).split(", in ");
  assert.equal(count, "2 functions");
  const both = reported("mix").total_weight[0] + reported("parse").self_weight[0];
  assert(Math.abs(number(share) - (100 * both) / clock.weight) < 2);
  assert.deepEqual(await colourAt(page, 0.2, 1), await colourAt(page, 0.2, 2));
  assert.notDeepEqual(await colourAt(page, 0.2, 1), await colourAt(page, 0.85, 1));
  assert.equal((await tableRows()).length, 2);
});

test("dragging on the timeline selects a range, and a name selects a thread", async () => {
  const { x, y, width } = await boxOf(page, "#lane-plot");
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
  await click(page, "#clear-selection");

  await click(page, "#lane-names [title^=writer]");
  const tid = report.threads.find(({ name }) => name === "writer").tid;
  const own = report.threads.filter((thread) => thread.tid === tid);
  assert.equal(
    number(await text("#selection b")),
    own.reduce((sum, { self }) => sum + self[0], 0),
  );
});

test("the event switches", async () => {
  await page.select("#event", faults.name);
  assert.equal(number(await text("#selection b")), faults.samples);
  await page.focus("#theme");
  await pressKeys(page, "e");
  assert.equal(number(await text("#selection b")), clock.samples);
});

test("source and assembly carry the costs", async () => {
  await click(page, "#code-tab");
  await untilText(page, "#listed", "repeat");
  await page.select("#listed", await ask(page, "#listed", (menu) => menu.options[1].value));
  await untilText(page, "#listing", "parse's call");
  const call = (await cells(page, "#listing tr")).find((row) => row[4]?.includes("parse's call"));
  assert(Math.abs(number(call[1]) - totalShare("parse")) < 2);
  assert.match(await text("#listing"), /mix\.h.*the hot line/s);
  assert.match(await text("#code-notice"), /Skid/);
  await click(page, "button", "Both");
  await page.waitForSelector("#listing .target");
  assert.match(await text("#listing"), /mix inlined at phases\.c.*<parse\+0x/s);
});

test("Code has each function whose source is stored, however cold", async () => {
  await load(page, "top.html", "#view=code");
  await untilText(page, "#listed", "store");
  await retype(page, "#search", "^store$");
  await pressKeys(page, "Enter");
  await untilText(page, "#listing", "store(");
  await click(page, "button", "Assembly");
  await untilText(page, "#code-notice", "opar annotate");
  assert.match(`${execSync(await text("#code-notice code"))}`, /store/);
});

test("the command that Code suggests supplies the source that it names", async () => {
  await load(page, "bare.html", "#view=code");
  await untilText(page, "#code-notice", "src/mix.h");
  execSync(await text("#code-notice code"), { stdio: "pipe" });
  await load(page, "with-source.html", "#view=code");
  await untilText(page, "#listing", "the hot line");
  assert.equal(await text("#code-mode [aria-pressed=true]"), "Source");

  await load(page, "partial.html", "#view=code");
  await untilText(page, "#code-notice", "src/mix.h");
  assert.match(await text("#code-notice"), /Not among the sources.*--source-dir DIR/);
  assert.doesNotMatch(await text("#code-notice"), /--sources/);
});

test("the advice on stripped code is to find its debuginfo", async () => {
  await load(page, "stripped.html", "#view=code");
  await untilText(page, "#code-notice", "opar");
  assert.match(await text("#details h2"), /^\[unnamed/);
  assert.match(
    await text("#code-notice"),
    /no name .*phases.*opar enrich --debug-dir DIR .* stripped.opar/,
  );
});

test("on a phone, code is readable and its hottest line can be reached", async (context) => {
  context.after(() => resize(page, DESKTOP));
  await resize(page, PHONE);
  await click(page, "#code-tab");
  await untilText(page, "#listing", "the hot line");
  assert(await ask(page, "#listing", (listing) => listing.scrollWidth <= listing.clientWidth));
  assert((await boxOf(page, "#listing .hot > :last-child")).width > 230);
  await click(page, "#hottest");
  await page.evaluate(() => {
    const glow = (row) => parseFloat(row.style.getPropertyValue("--glow"));
    [...document.querySelectorAll(".hot")].sort((a, b) => glow(b) - glow(a))[0].id = "peak";
  });
  assert(await isOnScreen(page, "#peak"));
});

test("the keyboard reaches everything", async () => {
  await pressKeys(page, "i");
  await page.focus("#flame-plot");
  await pressKeys(page, "ArrowDown", "ArrowRight", "ArrowDown", "Enter");
  assert.match(await text("#flame-status"), /^repeat: /);
  assert(await isShown(page, "#reset-zoom"));
  await pressKeys(page, "Escape");
  assert(!(await isShown(page, "#reset-zoom")));

  await pressKeys(page, "2");
  await page.focus("#function-table tr[tabindex='0']");
  const before = await text("#details h2");
  await pressKeys(page, "ArrowUp");
  assert.notEqual(await text("#details h2"), before);

  const [from, to] = await page.evaluate(() =>
    ["from", "to"].map((id) => document.getElementById(id).valueAsNumber),
  );
  await retype(page, "#from", `${(from + to) / 2}`);
  await pressKeys(page, "Enter");
  assert(number(await text("#selection b")) < clock.samples);
  await page.focus("#functions-tab");
  await pressKeys(page, "ArrowRight", "ArrowRight");
  const facts = await text("#facts");
  assert.match(facts, /trusted\?cpu-clock:u\w.*Recorded byopar.*counted .* of CPU time.*phases/s);
  const { headline, audit } = clock.quality;
  assert(facts.includes(`Coverage${headline}Audit${audit.text}`), facts);
  assert.equal(/cpu-clock:u(Yes|With care): /.test(facts), !/^[A-Z]/.test(headline), facts);
});

test("light and dark follow the system, and a narrow window needs no sideways scrolling", async (context) => {
  context.after(() => resize(page, DESKTOP));
  const background = () => ask(page, "body", (body) => getComputedStyle(body).backgroundColor);
  const light = await background();
  // Firefox's preference cannot be changed from outside.
  if (isChromium)
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  else await pressKeys(page, "t");
  await page.waitForSelector("[data-theme=dark]");
  assert.notEqual(await background(), light);
  await pressKeys(page, "t");
  assert.equal(await background(), light);

  if (isChromium) await page.emulateMediaFeatures([]);
  await resize(page, { width: 360, height: 640 });
  for (const key of "1234") {
    await pressKeys(page, key);
    assert((await page.evaluate(() => document.documentElement.scrollWidth)) <= 360);
  }
});
