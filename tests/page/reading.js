// Checks how a reader finds the way, mostly on server.html: see make_server in page.bats.
import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { test } from "node:test";
import { ask, cells, click, clickFrame, DESKTOP, drawn, isOnScreen } from "./browser.js";
import { isShown, load, PHONE, pressKeys, resize, retype, textOf, until } from "./browser.js";
import { untilText } from "./browser.js";
import { page } from "./session.js";

const text = (selector) => textOf(page, selector);
const value = (selector) => ask(page, selector, (field) => field.value);
const names = async () => (await cells(page, "#function-table tbody tr")).map((row) => row[5]);
const focused = () =>
  page.evaluate(() => document.activeElement.id || document.activeElement.tagName);
const back = () =>
  page.evaluate(
    () =>
      new Promise((done) => {
        addEventListener("popstate", () => done(), { once: true });
        history.back();
      }),
  );
const CURRENT_ROW = "#function-table [aria-current=true]";

test("Back undoes a step, and a reload or a link keeps the view", async () => {
  await load(page, "server.html");
  await clickFrame(page, 0.1, 2);
  await retype(page, "#search", "par");
  await until(page, () => location.hash.includes("search=par"));
  await click(page, "#functions-tab");
  await click(page, "th button", "Total");
  const view = async () => [
    await names(),
    await text("#details"),
    await value("#search"),
    await text("[aria-sort]"),
  ];
  const seen = await view();
  assert.deepEqual([seen[0], seen[2], seen[3]], [["parse"], "par", "Total"]);
  const hash = await page.evaluate(() => location.hash);
  await page.reload();
  await drawn(page);
  assert.deepEqual(await view(), seen);

  await back();
  await back();
  assert(await isShown(page, "#reset-zoom"));
  await back();
  assert.equal(await value("#search"), "");
  await back();
  assert(!(await isShown(page, "#reset-zoom")));

  copyFileSync("server.html", "sent.html");
  await load(page, "sent.html", hash);
  assert.deepEqual(await view(), seen);
  await load(page, "deep.html", hash);
  assert.equal(await text("#details h2"), "left", "another profile's numbers are not taken");
  await load(page, "server.html", `${hash.replace("view=", "view=no")}&event=9&range={&inverted=3`);
  assert.match(await text("#flame-status"), /^serve: /);
});

test("a name is copied, and the flame graph is saved as a picture", async () => {
  await load(page, "server.html");
  await page.evaluate(() => {
    const write = navigator.clipboard.writeText.bind(navigator.clipboard);
    navigator.clipboard.writeText = (name) => write((window.copied = name));
    HTMLAnchorElement.prototype.click = function () {
      window.saved = this;
    };
  });
  await click(page, "button", "Copy name");
  await untilText(page, ".actions", "Copied");
  assert.equal(await page.evaluate(() => window.copied), "parse");
  await click(page, "#save-picture");
  const [file, saved, shown] = await page.evaluate(async () => {
    const image = Object.assign(new Image(), { src: window.saved.href });
    await image.decode();
    const copy = new OffscreenCanvas(image.width, image.height).getContext("2d");
    copy.drawImage(image, 0, 0);
    const plot = document.getElementById("flame-plot").getContext("2d");
    const pixel = (context, x, y) => `${context.getImageData(x, y, 1, 1).data}`;
    return [
      window.saved.download,
      pixel(copy, 2 * (16 + 200), 2 * (78 + 40)),
      pixel(plot, 200, 40),
    ];
  });
  assert.deepEqual([file, saved], ["flame-graph.png", shown]);
});

test("callers stay on screen, a walk leaves a trail, and the table follows", async () => {
  await load(page, "server.html");
  await retype(page, "#search", "^long");
  await pressKeys(page, "Enter", "Escape", "2");
  assert.match(await text("#details h2"), /^long/);
  assert(await isOnScreen(page, ".callers > button"));
  await click(page, ".callers > button");
  assert.match(await text(CURRENT_ROW), /render/);
  await click(page, ".callers > button");
  assert.match(await text(CURRENT_ROW), /serve/);
  assert(await isOnScreen(page, CURRENT_ROW));
  assert(await isOnScreen(page, ".callers > button"));
  assert.match(await text(".trail"), /^long.*render$/);
  await click(page, ".trail > button", "render");
  assert.equal(await text("#details h2"), "render");
  assert.equal((await cells(page, ".trail"))[0].length, 1);
});

test("the table is filtered by object and by source file", async () => {
  await load(page, "server.html", "#view=functions");
  await page.select("#object-filter", "/opt/app");
  assert(!(await names()).includes("small1"));
  await page.select("#file-filter", "text.c");
  assert.deepEqual(await names(), ["parse", "render"]);
});

test("each share says what it is of", async () => {
  await load(page, "server.html", "#inverted=true");
  await clickFrame(page, 0.1, 2);
  assert.match(
    await text("#flame-status"),
    /^serve: 50.0% of all clock.*self cost of parse by this path; its total by all paths is 70.0%/,
  );
  assert.match(await text(".figures"), /Total70.0%of all clock/);
  assert.match(await text("#details h3"), /of all clock/);
  await pressKeys(page, "2");
  assert.deepEqual((await cells(page, "#function-table thead tr"))[0].slice(2, 4), [
    "Self samples",
    "Total",
  ]);
  await pressKeys(page, "3");
  await untilText(page, "#listed", "50.0% self + inlined: parse");
});

test("search takes the patterns of --focus, names a bad one, and leaves the zoom", async () => {
  await load(page, "server.html");
  for (const [search, wanted] of [
    ["\\Aparse\\z|(?P<r>^render)", /^2 functions, in 70.0% of all clock/],
    ["(?i)^SMALL[[:digit:]]$", /^9 functions/],
    ["operator[]", /^1 function/],
    ["par(se", /^Bad pattern: unterminated/],
    ["absent", /^No function matches/],
  ]) {
    await retype(page, "#search", search);
    assert.match(await text("#matches"), wanted);
  }
  for (const inverted of [false, true]) {
    await load(page, "server.html", `#inverted=${inverted}`);
    await clickFrame(page, 0.1, 3);
    await retype(page, "#search", "^render");
    assert.match(await text("#matches"), /Enter goes there/);
    await pressKeys(page, "Enter");
    assert.match(await text("#flame-status"), /^render: /);
    assert.doesNotMatch(await text("#matches"), /Enter/);
  }
});

test("a typed range is the one that is selected, even if it is empty", async () => {
  await load(page, "server.html");
  const type = async (from, to) => {
    await retype(page, "#from", from);
    await pressKeys(page, "Tab");
    await retype(page, "#to", to);
    await pressKeys(page, "Enter");
    return text("#selection b");
  };
  assert.equal(await type("0.5", "2"), "500 samples");
  assert.equal(await type("8", "12"), "200 samples");
  assert.deepEqual([await value("#from"), await value("#to")], ["8", "12"]);
  assert.equal(await type("12", "3"), "0 samples");
  assert.equal(await text("#range-fault"), "From is after To");
  assert.equal(await type("50", "60"), "0 samples");
  assert.match(await text("#flame-notice"), /no samples in the selection/);
});

test("a double click, the present orientation and another event do nothing unasked", async () => {
  await load(page, "deep.html");
  await clickFrame(page, 0.2, 6, 2);
  assert.match(await text("#flame-status"), /^left: /);
  await load(page, "server.html");
  await clickFrame(page, 0.1, 3);
  await click(page, "#direction > button", "Top down");
  assert(await isShown(page, "#reset-zoom"));
  await page.select("#event", "off-cpu");
  assert(!(await isShown(page, "#reset-zoom")));
  assert.equal(await text("#details h2"), "kernel12");
});

test("the own frames of one wait are not folded away", async () => {
  await load(page, "server.html");
  await page.select("#event", "off-cpu");
  await clickFrame(page, 0.5, 3);
  assert.match(await text("#flame-status"), /^take_lock: /);

  await load(page, "deep_waits.html");
  assert(await isShown(page, "#fold"));
  await click(page, "#lane-names > button");
  assert(!(await isShown(page, "#fold")));
});

test("the keyboard moves far in tables, and never loses its place", async () => {
  await load(page, "server.html", "#view=functions");
  const place = () => page.evaluate(() => document.activeElement.sectionRowIndex);
  await page.focus(CURRENT_ROW);
  await pressKeys(page, "PageDown");
  assert((await place()) > 5);
  await pressKeys(page, "End");
  assert.equal((await names()).length - 1, await place());
  assert.match(await text("#function-table .more"), /above/);
  assert(await isOnScreen(page, CURRENT_ROW));
  await click(page, "th button", "Function");
  assert.equal(await ask(page, "#function-table", (table) => table.scrollTop), 0);
  assert.equal((await names())[0], "idle");
  assert.equal(await focused(), "BUTTON");

  await page.focus("#function-table .more");
  await pressKeys(page, "Enter", "End", "Home");
  assert.equal(await text("#details h2"), "idle");
  await pressKeys(page, "Enter");
  assert.equal(await focused(), "listing");
  await pressKeys(page, "1", "/", "Escape");
  assert.equal(await focused(), "flame-plot");
  await pressKeys(page, "ArrowDown", "Enter");
  await page.focus("#reset-zoom");
  await pressKeys(page, "Enter");
  assert.equal(await focused(), "flame-plot");
});

test("no heading or legend is cut", async () => {
  const cut = () =>
    page.evaluate(() =>
      [...document.querySelectorAll("th, th > button, #legend > li, h1, h3")]
        .filter((found) => found.scrollWidth > found.clientWidth)
        .map((found) => found.textContent),
    );
  await load(page, "server.html");
  assert.match(await text("#legend"), /libwith-quite-a-long-name.so.1/);
  assert.deepEqual(await cut(), []);
  for (const [file, view] of [
    ["server.html", "functions"],
    ["differential.html", "changes"],
  ]) {
    await load(page, file, `#view=${view}`);
    for (const title of (await cells(page, `#${view} thead tr`))[0]) {
      await ask(
        page,
        `#${view}`,
        `(view) => [...view.querySelectorAll("th button")].find((sort) => sort.textContent === "${title}").click()`,
      );
      assert.deepEqual(await cut(), []);
    }
  }
});

test("on a phone, a tap shows its figures on screen", async (context) => {
  context.after(() => resize(page, DESKTOP));
  await load(page, "server.html");
  await resize(page, PHONE);
  await clickFrame(page, 0.1, 2);
  assert.match(await text("#flame-status"), /^serve: 70.0%/);
  assert(await isOnScreen(page, "#flame-status > :last-child"));
  await click(page, "#functions-tab");
  await click(page, "#function-table td", "parse");
  assert.match(await text("#brief"), /^parseSelf 50.0%/);
  assert(await isOnScreen(page, "#brief > :last-child"));
});
