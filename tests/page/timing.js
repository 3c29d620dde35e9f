// Usage: node timing.js PAGE
// Prints, as JSON, the milliseconds until the page is painted, and until it is painted again after
// each kind of action: the slowest of several different ones, in the best of three loads.
import { launch, load, newTab, ROW_HEIGHT } from "./browser.js";

/** Runs in the page. */
async function measure(rowHeight) {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const slowest = async (actions) => {
    let most = 0;
    for (const action of actions) {
      const start = performance.now();
      action();
      await painted();
      most = Math.max(most, performance.now() - start);
    }
    return most;
  };
  const canvas = document.getElementById("flame-plot");
  const search = document.getElementById("search");
  const { x, y, width } = canvas.getBoundingClientRect();
  const zoomTo = (depth) => () => {
    const place = { clientX: x + width / 10, clientY: y + (depth + 0.5) * rowHeight };
    canvas.dispatchEvent(new MouseEvent("click", place));
  };
  const searchFor = (value) => () =>
    Object.assign(search, { value }).dispatchEvent(new Event("input"));
  const invert = () => dispatchEvent(new KeyboardEvent("keydown", { key: "i" }));

  const drawn = performance.getEntriesByName("drawn")[0].startTime + (await slowest([() => {}]));
  return {
    drawn,
    zoom: await slowest([8, 6, 3, 0].map(zoomTo)),
    search: await slowest(["p", "alloc", "^_?Py.*_New$", ""].map(searchFor)),
    invert: await slowest([invert, invert]),
  };
}

const browser = await launch();
const best = {};
for (let run = 0; run < 3; run++) {
  const page = await newTab(browser);
  await load(page, process.argv[2]);
  for (const [what, time] of Object.entries(await page.evaluate(measure, ROW_HEIGHT)))
    best[what] = Math.min(time, best[what] ?? Infinity);
  if (page.faults.length) throw new Error(page.faults[0]);
  await page.close();
}
await browser.close();
console.log(JSON.stringify(best));
