// What the user drops or chooses, and what each thing is for. Only opar reads any further in them.

/**
 * @typedef {object} Item A file or a folder.
 * @property {string} name
 * @property {[string, Blob][]} files By their paths within it; a file's own is "".
 * @property {"profile" | "gmon" | "store" | "debug" | "source" | "tree"} kind A tree is a folder with
 * programs or debug files, and perhaps sources.
 */

const SOURCE_NAME =
  /\.(c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|inc|inl|tcc|s|asm|rs|go|zig|swift|d|f|f90|py|java|kt|scala|[cm]?js|ts)$/i;
const PACKAGE_NAME = /\.(d?deb|rpm)$/i;
const PROFILE_FOLDER_FILE =
  /^(opar\.json|data\.0|((oprofile_data|var\/lib\/oprofile)\/)?samples\/.*\{(root|kern)\}.*)$/s;
export const SKIPPED_FOLDERS = new Set([".git", ".hg", ".svn"]);
const SNIFFED_AT_ONCE = 64;

/** @param {Item} item */
export function isProfile({ kind }) {
  return kind === "profile" || kind === "gmon" || kind === "store";
}

/** @param {Item} item */
export function isFolder({ files }) {
  return files[0]?.[0] !== "";
}

/** @param {Item} item */
export function sizeOf({ files }) {
  return files.reduce((sum, [, blob]) => sum + blob.size, 0);
}

/**
 * One that cannot be read is left for opar to complain of.
 * @param {string} name
 * @param {Blob} blob
 * @returns {Promise<Item["kind"]>}
 */
async function kindOfFile(name, blob) {
  const magic = await blob
    .slice(0, 4)
    .text()
    .catch(() => "");
  if (magic === "\x7fELF" || PACKAGE_NAME.test(name)) return "debug";
  if (magic === "gmon") return "gmon";
  // Valgrind's and others' files are often named after the script that was profiled.
  return SOURCE_NAME.test(name) && !/\.out\./.test(name) ? "source" : "profile";
}

/**
 * @param {Item["files"]} files
 * @returns {Promise<Item["kind"]>}
 */
async function kindOfFolder(files) {
  if (files.some(([path]) => path === "opar-store")) return "store";
  if (files.some(([path]) => PROFILE_FOLDER_FILE.test(path))) return "profile";
  const others = files.filter(([path]) => !SOURCE_NAME.test(path));
  for (let first = 0; first < others.length; first += SNIFFED_AT_ONCE) {
    const some = others.slice(first, first + SNIFFED_AT_ONCE);
    const kinds = await Promise.all(some.map(([path, blob]) => kindOfFile(path, blob)));
    if (kinds.includes("debug")) return "tree";
  }
  return "source";
}

/**
 * @param {string} name
 * @param {Blob} blob
 * @returns {Promise<Item>}
 */
export async function fileItem(name, blob) {
  return { name, files: [["", blob]], kind: await kindOfFile(name, blob) };
}

/**
 * A folder of nothing but archives stands for them.
 * @param {string} name
 * @param {Item["files"]} files
 * @returns {Promise<Item[]>}
 */
export async function folderItems(name, files) {
  files.sort(([a], [b]) => (a < b ? -1 : 1));
  const visible = files.filter(([path]) => !path.startsWith("."));
  if (!visible.length) throw new Error(`The folder ${name} is empty.`);
  if (visible.every(([path]) => /^[^/]*\.opar$/.test(path)))
    return Promise.all(visible.map(([path, blob]) => fileItem(path, blob)));
  return [{ name, files, kind: await kindOfFolder(files) }];
}

/** @param {File[]} files Those of a file chooser, which may be all of one folder. */
export function itemsOfChoice(files) {
  if (!files[0]?.webkitRelativePath) return Promise.all(files.map((f) => fileItem(f.name, f)));
  /** @type {Item["files"]} */
  const within = [];
  for (const file of files) {
    const steps = file.webkitRelativePath.split("/").slice(1);
    if (!steps.some((step) => SKIPPED_FOLDERS.has(step))) within.push([steps.join("/"), file]);
  }
  return folderItems(files[0].webkitRelativePath.split("/")[0], within);
}
