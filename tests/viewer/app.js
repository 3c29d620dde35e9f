// Drives opar-viewer.html from a `file:` address, as its user would.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { click, until } from "../page/browser.js";

let nrVisits = 0;

export async function visit(page, viewer) {
  await page.goto(`${pathToFileURL(viewer).href}?${++nrVisits}`);
  await until(page, () => performance.getEntriesByName("ready").length);
}

/** Waits until the viewer has done what it can without the user. */
export function settled(page) {
  return until(page, async () => {
    // Chromium tells of a dialog's end only with the next frame, and that may start more work.
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return !document.getElementById("busy").open;
  });
}

async function handOver(page, give) {
  const before = await page.evaluate(() => performance.getEntriesByName("received").length);
  await give();
  await until(page, (count) => performance.getEntriesByName("received").length > count, before);
  await settled(page);
}

export async function choose(page, paths, chooser = "#file-chooser") {
  const input = await page.$(chooser);
  await handOver(page, () => input.uploadFile(...paths.map((path) => resolve(path))));
}

/** Runs in the page. */
function fillFolderChooser(contents) {
  const transfer = new DataTransfer();
  window.keptFiles = contents.map(([path, base64]) => {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const file = new File([bytes], path.split("/").at(-1));
    transfer.items.add(Object.defineProperty(file, "webkitRelativePath", { value: path }));
    return file;
  });
  const chooser = document.getElementById("folder-chooser");
  chooser.files = transfer.files;
  chooser.dispatchEvent(new Event("change"));
}

/** Firefox's driver refuses folders, so there the chooser gets what a folder would give it. */
export async function chooseFolder(page, folder) {
  if (process.env.PAGE_BROWSER === "chromium") return choose(page, [folder], "#folder-chooser");
  const contents = readdirSync(folder, { recursive: true })
    .filter((path) => statSync(join(folder, path)).isFile())
    .map((path) => [join(basename(folder), path), readFileSync(join(folder, path), "base64")]);
  await handOver(page, () => page.evaluate(fillFolderChooser, contents));
}

/** Drops files and folders from the desktop, which only Chromium can be made to do. */
export async function drop(page, paths) {
  const session = await page.createCDPSession();
  const data = { items: [], files: paths.map((path) => resolve(path)), dragOperationsMask: 1 };
  await handOver(page, async () => {
    for (const type of ["dragEnter", "dragOver", "drop"])
      await session.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
  });
  await session.detach();
}

/** Clicks on a format in the open menu, and gives the bytes that the browser is handed. */
export async function save(page, format) {
  await page.evaluate(() => {
    window.saved = null;
    const make = (window.makeAddress ??= URL.createObjectURL);
    URL.createObjectURL = (blob) => make((window.saved = blob));
    HTMLAnchorElement.prototype.click = () => {};
  });
  await click(page, `#save [value=${format}]`);
  await until(page, () => document.getElementById("save-result").hasChildNodes());
  const address = await page.evaluate(async () => {
    if (!window.saved) return null;
    const reader = new FileReader();
    await new Promise((done) => ((reader.onload = done), reader.readAsDataURL(window.saved)));
    return reader.result;
  });
  return address && Buffer.from(address.split(",")[1], "base64");
}
