// Telling the user how far the work is, and what opar had to say.
import { byId, say, typedById } from "../page/dom.js";
import { percent } from "../page/format.js";

const messageBox = byId("messages");

/** @param {import("./engine.js").Progress} progress */
function showProgress({ task, done, total }) {
  const bar = typedById("busy-bar", HTMLProgressElement);
  const isKnown = total > 0 && done < total;
  if (isKnown) bar.value = done / total;
  else bar.removeAttribute("value");
  const text = task.charAt(0).toUpperCase() + task.slice(1);
  if (task) byId("busy-task").textContent = isKnown ? `${text}: ${percent(done / total)}` : text;
}

/**
 * Holds the screen under a progress bar while something is done, which the user may cancel.
 * @template T
 * @param {import("./engine.js").Engine} engine
 * @param {string} title
 * @param {(run: import("./inputs.js").Run, signal: AbortSignal) => Promise<T>} work
 */
export async function whileBusy(engine, title, work) {
  const dialog = typedById("busy", HTMLDialogElement);
  const control = new AbortController();
  const { signal } = control;
  dialog.oncancel = byId("busy-cancel").onclick = () => control.abort();
  say("busy-title", title);
  showProgress({ task: "starting", done: 0, total: 0 });
  dialog.showModal();
  try {
    return await work((job) => engine.run({ ...job, signal, onProgress: showProgress }), signal);
  } finally {
    dialog.close();
  }
}

/** @param {unknown} error Gives "" if the user has only cancelled. */
export function messageOf(error) {
  if (!(error instanceof Error)) return `${error}`;
  return error.name === "AbortError" ? "" : error.message;
}

/**
 * @param {string} text "" hides the box.
 * @param {boolean} isFault
 */
export function showMessages(text, isFault = false) {
  const [words] = messageBox.children;
  words.textContent = text.trim();
  messageBox.hidden = !text.trim();
  messageBox.className = isFault ? "fault" : text.includes("warning:") ? "warning" : "";
}

/**
 * Shows a dialog until its form is sent or it is dismissed, and gives the button's value or "".
 * @param {string} id
 * @returns {Promise<string>}
 */
export function askWith(id) {
  const dialog = typedById(id, HTMLDialogElement);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise(
    (resolve) => (dialog.onclose = () => dialog.open || resolve(dialog.returnValue)),
  );
}
