// Checks short names and the switch for own code, on the page that tests/page/page.bats makes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ask, cells, click, drawn, isShown, load, pressKeys, textOf } from "./browser.js";
import { untilText } from "./browser.js";
import { page } from "./session.js";

async function selfShares() {
  const rows = await cells(page, "#function-table tbody tr");
  return rows.map((row) => `${row[0]} ${row.at(-3)}`);
}

test("names are short, and the full ones are there to search and copy", async () => {
  await load(page, "templates.html");
  assert.equal(await textOf(page, "#details h2"), "std::map<…>::operator[]");
  await page.evaluate(() => {
    navigator.clipboard.writeText = async (text) => (document.body.dataset.copied = text);
  });
  await click(page, "#details button", "Copy name");
  const copied = await ask(page, "body", (body) => body.dataset.copied);
  assert.equal(copied, "std::map<int, long>::operator[](int const&)");
  await page.type("#search", "int, long");
  await untilText(page, "#matches", "1 function, in 60.0%");
});

test("one switch charges own code, filters the table and is kept in the address", async () => {
  await load(page, "templates.html");
  await pressKeys(page, "2");
  await click(page, "#own");
  const charged = ["65.0% update", "20.0% before", "10.0% order", "5.00% [no own code]", "0% main"];
  assert.deepEqual(await selfShares(), charged);
  await page.reload();
  await drawn(page);
  assert.deepEqual(await selfShares(), charged);
  await pressKeys(page, "o");
  assert.equal((await selfShares())[0], "60.0% std::map<…>::operator[]");

  await load(page, "differential.html", "#own=true");
  assert(!(await isShown(page, "#own")));
  assert.equal(await ask(page, "#own", (own) => own.getAttribute("aria-pressed")), "false");
});
