// Why some code cannot be shown, and the command or, in the viewer, the button that supplies it.
import { analyzer } from "../model/analyzer.js";
import { profile } from "../model/data.js";
import { button, element } from "../dom.js";
import { shellWord } from "../format.js";

function inputWords() {
  const named = profile.inputs.length > 0 && !profile.inputs.includes("-");
  return named ? profile.inputs.map(shellWord) : ["ARCHIVE"];
}

/**
 * @param {string} text
 * @param {string} [command]
 */
export function advice(text, command) {
  return element("p", "", text, command ? element("code", "", command) : null);
}

/**
 * @param {string} text
 * @param {"debug" | "source"} what
 */
function offer(text, what) {
  const label = what === "debug" ? "Add a debug file…" : "Add a source folder…";
  return element(
    "p",
    "",
    `${text} `,
    button("", () => analyzer?.askFor(what), label),
  );
}

/** @param {string} files */
export function adviseOnSource(files) {
  if (analyzer) return offer(`There is no source for ${files}.`, "source");
  const [text, folder] = profile.sought_sources
    ? [`Not among the sources that were found: ${files}. With a copy under DIR, run:`, "DIR"]
    : [`No source is stored for ${files}. On the machine that has it, run:`, "/"];
  const inputs = inputWords().join(" ");
  return advice(text, `opar export -f html --source-dir ${folder} -o with-source.html ${inputs}`);
}

/**
 * @param {string} object
 * @param {string} lack
 */
export function adviseOnDebuginfo(object, lack) {
  if (!/^(\/|\[kernel)/.test(object)) return advice(`The profile has no ${lack} for this code.`);
  if (analyzer) return offer(`The profile has no ${lack} for this code of ${object}.`, "debug");
  return advice(
    `The profile has no ${lack} for this code of ${object}. With its debuginfo under DIR, run:`,
    `opar enrich --debug-dir DIR -o enriched.opar ${inputWords().join(" ")} && ` +
      "opar export -f html -o enriched.html enriched.opar",
  );
}

/** @param {string} problem */
export function adviseOnAssembly(problem) {
  const text = `No assembly: ${problem}.`;
  return analyzer ? offer(text, "debug") : advice(text);
}

/** @param {string} name */
export function adviseToAnnotate(name) {
  if (analyzer) return null;
  return advice(
    "Only the hottest functions can have their assembly here. For this one, run:",
    `opar annotate --assembly ${inputWords()[0]} ${shellWord(name)}`,
  );
}

/** @param {import("../model/data.js").ProfileFunction} about Gives null unless it can have no listing. */
export function adviseOnNameless({ name, object }) {
  if (name.startsWith("[unnamed")) return adviseOnDebuginfo(object, "name");
  return /^\[.*\]$/.test(name) ? advice(`${name} is a marker in stacks, and has no code.`) : null;
}

/** @param {import("../model/data.js").ProfileFunction} about One that the page has no listing of. */
export function adviseOnUnlisted(about) {
  const { name, object, file } = about;
  const nameless = adviseOnNameless(about);
  if (nameless) return [nameless];
  return [
    file ? adviseOnSource(file) : adviseOnDebuginfo(object, "line numbers"),
    object !== "" && adviseToAnnotate(name),
  ];
}
