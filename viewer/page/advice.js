// Why some code cannot be shown, and the command that would supply it.
import { profile } from "./data.js";
import { element } from "./dom.js";

/** @param {string} word */
function shellWord(word) {
  return /^[\w./+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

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

/** @param {string} files */
export function adviseOnSource(files) {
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
  return advice(
    `The profile has no ${lack} for this code of ${object}. With its debuginfo under DIR, run:`,
    `opar enrich --debug-dir DIR -o enriched.opar ${inputWords().join(" ")} && ` +
      "opar export -f html -o enriched.html enriched.opar",
  );
}

/** @param {string} name */
export function adviseToAnnotate(name) {
  return advice(
    "Only the hottest functions have their assembly here. For this one, run:",
    `opar annotate --assembly ${inputWords()[0]} ${shellWord(name)}`,
  );
}

/** @param {import("./data.js").ProfileFunction} about One that the page has no listing of. */
export function adviseOnUnlisted({ name, object, file }) {
  if (name.startsWith("[unnamed")) return [adviseOnDebuginfo(object, "name")];
  if (/^\[.*\]$/.test(name)) return [advice(`${name} is a marker in stacks, and has no code.`)];
  return [
    file ? adviseOnSource(file) : adviseOnDebuginfo(object, "line numbers"),
    object !== "" && adviseToAnnotate(name),
  ];
}
