// Reading what is dropped. On a page from a disk, Chromium can list a folder only by its handle,
// and other browsers have only entries.
import { fileItem, folderItems, SKIPPED_FOLDERS } from "./picks.js";

/**
 * @typedef {{name: string, file(): Promise<File>}} DroppedFile
 * @typedef {{name: string, list(): Promise<Dropped[]>}} DroppedFolder
 * @typedef {DroppedFile | DroppedFolder} Dropped
 */

/**
 * @param {any} handle A FileSystemHandle.
 * @returns {Dropped}
 */
function ofHandle(handle) {
  if (handle.kind === "file") return { name: handle.name, file: () => handle.getFile() };
  const list = async () => {
    const all = [];
    for await (const child of handle.values()) all.push(ofHandle(child));
    return all;
  };
  return { name: handle.name, list };
}

/**
 * @param {any} entry A FileSystemEntry.
 * @returns {Dropped}
 */
function ofEntry(entry) {
  if (entry.isFile) return { name: entry.name, file: () => new Promise(entry.file.bind(entry)) };
  const list = async () => {
    const reader = entry.createReader();
    const all = [];
    for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length;)
      all.push(...some.map(ofEntry));
    return all;
  };
  return { name: entry.name, list };
}

/**
 * @param {DroppedFolder} folder
 * @param {string} prefix
 * @param {AbortSignal} signal
 * @returns {Promise<[string, Blob][]>}
 */
async function filesBelow(folder, prefix, signal) {
  signal.throwIfAborted();
  /** @type {(child: Dropped) => Promise<[string, Blob][]>} */
  const read = async (child) => {
    const path = prefix + child.name;
    if ("list" in child)
      return SKIPPED_FOLDERS.has(child.name) ? [] : filesBelow(child, `${path}/`, signal);
    try {
      return [[path, await child.file()]];
    } catch (error) {
      // A link may lead nowhere, and a store that is in use loses files.
      if (error instanceof DOMException && error.name === "NotFoundError") return [];
      throw error;
    }
  };
  return (await Promise.all((await folder.list()).map(read))).flat();
}

/**
 * @param {DataTransferItem & {getAsFileSystemHandle?(): Promise<unknown>}} item
 * @returns {(signal: AbortSignal) => Promise<import("./picks.js").Item[]>}
 */
function holdItem(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  if (!entry?.isDirectory) return async () => (file ? [await fileItem(file.name, file)] : []);
  const folder = item.getAsFileSystemHandle?.().then(ofHandle) ?? ofEntry(entry);
  return async (signal) => {
    let files;
    try {
      files = await filesBelow(/** @type {DroppedFolder} */ (await folder), "", signal);
    } catch (cause) {
      signal.throwIfAborted();
      const advice = "Choose it with a button instead of dropping it.";
      throw new Error(`The browser will not read all of ${entry.name}. ${advice}`, { cause });
    }
    return folderItems(entry.name, files);
  };
}

/**
 * A drop can be looked at only during its event, so this takes hold of all of it at once.
 * @param {DataTransfer} transfer
 */
export function holdDrop(transfer) {
  const held = [...transfer.items].filter(({ kind }) => kind === "file").map(holdItem);
  return async (/** @type {AbortSignal} */ signal) =>
    (await Promise.all(held.map((read) => read(signal)))).flat();
}
