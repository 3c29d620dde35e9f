// Usage: speedscope.js FILE...
// Loads each into speedscope, and writes the rows of every thread's table of functions to FILE.tsv.
const assert = require("node:assert/strict");
const { readFileSync, writeFileSync } = require("node:fs");
const { folder, load } = require("./tools.js");

const release = `${folder}/node_modules/speedscope/dist/release`;
const validate = new (load("ajv"))({ strict: false }).compile(
  load(`${release}/file-format-schema.json`),
);

async function readTables(browser, file) {
  const profile = JSON.parse(readFileSync(file));
  assert(validate(profile), JSON.stringify(validate.errors));
  const page = await browser.newPage();
  await page.setViewport({ width: 1200, height: 2500 });
  await page.goto(`file://${release}/index.html`);
  await (await page.waitForSelector("input[type=file]")).uploadFile(file);
  await page.locator("::-p-text(Sandwich)").click();
  const rows = [];
  for (const [index, { name }] of profile.profiles.entries()) {
    if (index) await page.keyboard.press("n");
    await page.waitForFunction(
      (title) => document.body.innerText.includes(title) && document.body.innerText.includes("%)"),
      {},
      profile.profiles.length > 1 ? `(${index + 1}/${profile.profiles.length})` : name,
    );
    const cells = await page.$$eval("tr:has(td)", (all) =>
      all
        .filter((row) => row.checkVisibility())
        .map((row) => [...row.children].map((cell) => cell.textContent)),
    );
    rows.push(
      ...cells.map(([, self, label]) => `${label}\t${parseInt(self.replaceAll(",", ""))}\n`),
    );
  }
  await page.close();
  return rows.join("");
}

async function main() {
  const browser = await (await import("../page/browser.js")).launch();
  try {
    for (const file of process.argv.slice(2))
      writeFileSync(`${file}.tsv`, await readTables(browser, file));
  } finally {
    await browser.close();
  }
}

main();
