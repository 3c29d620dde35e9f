// The viewer's checks. browser.bats makes their inputs, in the current folder.
import assert from "node:assert/strict";
import { execSync, spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdtempSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { inflateSync } from "node:zlib";
import { ask, cells, click, DESKTOP, isShown, PHONE, retype } from "../page/browser.js";
import { textOf, until, untilText } from "../page/browser.js";
import { isChromium, page } from "../page/session.js";
import { choose, chooseFolder, drop, save, settled, visit } from "./app.js";

const HOSTILE = '-<img src=x onerror="window.hacked=1">.folded';
const ONLY_CHROMIUM = { skip: !isChromium && "only Chromium can be driven so" };

function native(...words) {
  const options = { maxBuffer: 1 << 28 };
  const { status, stdout, stderr } = spawnSync(`${process.env.NATIVE}/opar`, words, options);
  return { status, stdout, messages: `${stderr}`.trim() };
}

function nativeJson(...words) {
  return JSON.parse(native(...words).stdout);
}

async function open(...paths) {
  await visit(page, process.env.VIEWER);
  await choose(page, paths);
}

async function press(selector, text) {
  await click(page, selector, text);
  await settled(page);
}

async function shownSamples() {
  await until(page, () => !document.getElementById("selection").textContent.includes("About"));
  return Number((await textOf(page, "#selection b")).replace(/\D/g, ""));
}

async function assertSamples(...words) {
  const [{ samples }] = nativeJson("export", "-f", "json", ...words).events;
  assert(samples > 0);
  assert.equal(await shownSamples(), samples);
}

async function assertSaves(format, ...words) {
  const { status, stdout, messages } = native("export", "-f", format, ...words);
  assert(status === 0 && stdout.length, messages);
  assert(stdout.equals(await save(page, format)), `${format} differs`);
}

async function assertRefuses(format, ...words) {
  const { status, messages } = native("export", "-f", format, ...words);
  assert.equal(status, 1);
  assert.equal(await save(page, format), null);
  assert.equal(await textOf(page, "#save-result"), messages);
}

async function showCodeOf(name) {
  await click(page, "#code-tab");
  await until(page, () => document.getElementById("listed").options.length);
  const number = await page.evaluate(
    (end) => [...document.getElementById("listed").options].find((o) => o.text.endsWith(end)).value,
    `: ${name}`,
  );
  await page.select("#listed", number);
  await until(page, () => !/Annotating/.test(document.getElementById("code-notice").textContent));
}

test("the first screen gives the command, and its example has source", async () => {
  await visit(page, process.env.VIEWER);
  assert.match(await textOf(page, "#welcome"), /opar record/);
  await page.keyboard.press("t");
  const theme = await ask(page, "html", (root) => root.dataset.theme);
  await ask(page, "#open-example", (button) => button.focus());
  await page.keyboard.press("Enter");
  await untilText(page, "#title", "primes");
  await settled(page);
  assert.equal(await ask(page, "html", (root) => root.dataset.theme), theme);
  await page.keyboard.press("3");
  await untilText(page, "#listing", "return");

  await page.setViewport({ width: PHONE.width, height: PHONE.height });
  await press("#open-save");
  assert(await ask(page, "html", (root) => root.scrollWidth <= innerWidth));
  assert(await ask(page, "#save", (dialog) => dialog.scrollWidth <= dialog.clientWidth));
  await page.setViewport(DESKTOP);
});

test("its policy forbids every request", async () => {
  const policy = await ask(page, "meta[http-equiv]", (meta) => meta.content);
  assert.match(policy, /^default-src 'none';/);
  const sources = policy.split(";").flatMap((rule) => rule.trim().split(" ").slice(1));
  const local = ["'none'", "'unsafe-inline'", "'wasm-unsafe-eval'", "blob:", "data:"];
  assert.deepEqual(
    sources.filter((source) => !local.includes(source)),
    [],
  );
});

test("every export is the native one", async () => {
  await open("whole.opar");
  await assertSamples("whole.opar");
  const packed = Buffer.from(await textOf(page, "#annotation-data"), "base64");
  const { functions } = JSON.parse(inflateSync(packed));
  assert(functions.length && functions.every(({ instructions }) => !instructions.length));
  await press("#open-save");
  const formats = await ask(page, "#save-formats", (list) =>
    [...list.children].map((b) => b.value),
  );
  const listed = `${native("export", "--help").stdout}`.split("Formats:")[1];
  assert.deepEqual(formats, [...listed.match(/(?<=^ {2})\w+/gm), "opar"]);
  for (const format of formats.slice(0, -1))
    await (format === "massif" ? assertRefuses : assertSaves)(format, "whole.opar");
  await page.keyboard.press("Escape");
});

test("a typed range is exact, and code and exports follow it and the thread", async () => {
  const { start, size, count } = await ask(
    page,
    "#summary-data",
    (data) => JSON.parse(data.text).buckets,
  );
  const [from, to] = [0.1237, 0.9871].map((part) =>
    Number(((start + part * size * count) / 1e9).toFixed(7)),
  );
  await retype(page, "#from", `${from}\n`);
  await retype(page, "#to", `${to}\n`);
  const options = [`--time=${from}-${to}`];
  await assertSamples(...options, "whole.opar");
  assert.equal(await ask(page, "#from", (field) => field.valueAsNumber), from);

  const lane = await textOf(page, "#lane-names > *");
  await click(page, "#lane-names > *");
  options.push(`--thread=${lane.split(" ").at(-1)}`);
  await assertSamples(...options, "whole.opar");
  await click(page, "#own");
  await assertSamples(...options, "whole.opar");
  await click(page, "#own");

  await showCodeOf("repeat");
  await click(page, "#code-mode button", "Assembly");
  await untilText(page, "#listing", "Address");
  const { events, functions } = nativeJson(
    "annotate",
    "-af",
    "json",
    ...options,
    "whole.opar",
    "repeat",
  );
  const most = Math.max(...functions[0].instructions.map(({ total_weight: [weight] }) => weight));
  const shares = (await cells(page, "#listing tr.hot")).map((row) => parseFloat(row[1]));
  assert(Math.abs(Math.max(...shares) - (100 * most) / events[0].weight) < 0.051);

  await press("#open-save");
  for (const format of ["json", "html"])
    await assertSaves(format, ...options, "--event=cpu-clock:u", "whole.opar");
  await click(page, "#save-whole");
  await click(page, "#save-inverted");
  await assertSaves("folded", "--inverted", "whole.opar");
});

test("a debug file gives names, and a source folder text", async () => {
  await open("stripped.opar");
  assert.doesNotMatch(await textOf(page, "#summary-data"), /"parse"/);
  await choose(page, ["phases.debug"]);
  await showCodeOf("repeat");
  assert.match(await textOf(page, "#code-notice"), /no source for .*phases\.c/);
  await chooseFolder(page, "moved/src");
  await showCodeOf("repeat");
  await untilText(page, "#listing", "the indirect call");
});

test("the command that is shown writes what was saved, from the user's own files", async () => {
  await open("stripped.opar", "phases.debug");
  await press("#open-save");
  await click(page, "#save-whole");
  const saved = await save(page, "folded");
  assert.match(`${saved}`, /;parse/);
  const cwd = mkdtempSync(`${process.env.HOME}/typed-`);
  for (const name of ["stripped.opar", "phases.debug"]) copyFileSync(name, `${cwd}/${name}`);
  const env = { ...process.env, PATH: `${process.env.NATIVE}:${process.env.PATH}` };
  execSync(await textOf(page, "#save-result code"), { cwd, env, stdio: "pipe" });
  assert(saved.equals(readFileSync(`${cwd}/stripped.folded`)));
});

test("namesakes merge and compare, and code is of all that is merged", async () => {
  await open("a/same.folded");
  await choose(page, ["b/same.folded"]);
  await press("#use [value=newer]");
  await untilText(page, "#subtitle", "baseline");
  await click(page, "#changes-tab");
  await untilText(page, "#change-table", "draw");
  await press("#open-save");
  await assertSaves("svg", "--baseline=a/same.folded", "b/same.folded");

  await open("a/same.folded", "b/same.folded");
  await press("#open-save");
  assert.equal(`${await save(page, "folded")}`, "main;draw 8000\nmain;parse 8000\n");

  await open("stripped.opar", "whole.opar");
  await assertSamples("stripped.opar", "whole.opar");
  // The busiest thread is of the second archive.
  await click(page, "#lane-names > *");
  await showCodeOf("repeat");
  await untilText(page, "#listing tr.hot", "%");
});

test("names stay text, and other profilers' files open", async () => {
  await open(HOSTILE, "profile.pb.gz");
  await press("#open-files");
  assert.equal(await textOf(page, "#files-profile b"), HOSTILE);
  await page.keyboard.press("Escape");
  await press("#open-save");
  await click(page, "#save-whole");
  await assertSaves("json", "--no-local-files", `./${HOSTILE}`, "profile.pb.gz");
});

test("bad files get the command line's words, and the viewer goes on", async () => {
  const assertWords = async (...paths) => {
    const { messages } = native("export", "-f", "html", ...paths);
    assert(messages && (await isShown(page, "#messages")));
    assert.equal(await textOf(page, "#messages p"), messages);
  };
  await open("foreign.png");
  await assertWords("foreign.png");
  await choose(page, ["huge.data"]);
  assert.match(await textOf(page, "#messages p"), /^opar: .*GiB/);
  await choose(page, ["cut.opar", "foreign.png", "a/same.folded"]);
  await assertWords("cut.opar", "foreign.png", "a/same.folded");
  assert(await isShown(page, "#flame"));
  await press("#open-save");
  await click(page, "#save-whole");
  const { stdout } = native("export", "-f", "json", "cut.opar", "foreign.png", "a/same.folded");
  assert(stdout.length && stdout.equals(await save(page, "json")));

  await choose(page, ["foreign.png"]);
  await press("#use [value=open]");
  await assertWords("foreign.png");
  assert(await isShown(page, "#flame"));
});

test("opening can be cancelled, and done again", async () => {
  await visit(page, process.env.VIEWER);
  await page.evaluate(() => {
    const task = document.getElementById("busy-task");
    const observer = new MutationObserver(() => {
      if (!task.textContent.startsWith("Naming")) return;
      observer.disconnect();
      document.getElementById("busy-cancel").click();
    });
    observer.observe(task, { childList: true });
  });
  await choose(page, ["whole.opar"]);
  assert((await isShown(page, "#welcome")) && !(await isShown(page, "#messages")));
  await choose(page, ["whole.opar"]);
  await assertSamples("whole.opar");
});

test("a crash in debuginfo leaves the symbols", async () => {
  await open("crash.opar");
  assert.match(await textOf(page, "#messages p"), /sandbox/);
  assert.equal(await textOf(page, "#details h2"), "work");
});

test("a long store asks for a range of time, and ranges within it are exact", async () => {
  await visit(page, process.env.VIEWER);
  await chooseFolder(page, "store");
  const fillIn = (id, value) =>
    page.evaluate(
      (field, text) => {
        document.getElementById(field).value = text;
        for (const type of ["input", "change"])
          document.getElementById(field).dispatchEvent(new Event(type));
      },
      id,
      `2020-01-01T${value}`,
    );
  await fillIn("period-from", "01:05");
  await fillIn("period-to", "02:00");
  await press("#period-open");
  const end = "--until=2020-01-01T02:00Z";
  await assertSamples("--since=2020-01-01T01:05Z", end, "store");
  await fillIn("from", "01:17:33.5");
  await assertSamples("--since=2020-01-01T01:17:33.5Z", end, "store");

  await press("#open-files");
  await press("#compare-period");
  await fillIn("period-from", "03:00");
  await fillIn("period-to", "04:00");
  await press("#period-open");
  await press("#open-save");
  await click(page, "#save-whole");
  const baseline = ["--baseline-since=2020-01-01T03:00Z", "--baseline-until=2020-01-01T04:00Z"];
  await assertSaves("svg", "--since=2020-01-01T01:05Z", end, ...baseline, "store");
});

test("files and folders can be dropped, and a file is really saved", ONLY_CHROMIUM, async () => {
  await visit(page, process.env.VIEWER);
  await drop(page, ["stripped.opar", "phases.debug", "moved"]);
  await showCodeOf("repeat");
  await untilText(page, "#listing", "the indirect call");

  const session = await page.createCDPSession();
  const downloadPath = process.env.HOME;
  await session.send("Browser.setDownloadBehavior", { behavior: "allow", downloadPath });
  await press("#open-save");
  await press("#save [value=opar]");
  const file = `${downloadPath}/stripped-saved.opar`;
  for (let tries = 0; tries < 600 && !existsSync(file); tries++) await pause(50);
  assert(readFileSync(file).length);
  assert.match(`${native("report", file).stdout}`, /parse/);
});
