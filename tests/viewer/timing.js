// Usage: node timing.js VIEWER ARCHIVE RUNS
// Prints, as JSON, the least milliseconds from the drop until the profile is drawn, each time in a
// new tab, and what the page then holds.
import { drawn, launch, newTab, textOf } from "../page/browser.js";
import { drop, visit } from "./app.js";

const PATIENCE_MS = 170000;

const [viewer, archive, runs] = process.argv.slice(2);
const browser = await launch();
const result = { drawn: Infinity };
try {
  for (let run = 0; run < Number(runs); run++) {
    const page = await newTab(browser);
    page.setDefaultTimeout(PATIENCE_MS);
    await visit(page, viewer);
    await drop(page, [archive]);
    const fault = await page.evaluate(() => document.querySelector("#messages.fault")?.textContent);
    if (fault) throw new Error(fault);
    await drawn(page);
    const time = await page.evaluate(() => performance.measure("", "received", "drawn").duration);
    result.drawn = Math.min(result.drawn, time);
    result.paths = JSON.parse(await textOf(page, "#summary-data")).paths;
    if (page.faults.length) throw new Error(page.faults[0]);
    await page.close();
  }
} finally {
  await browser.close();
}
console.log(JSON.stringify(result));
