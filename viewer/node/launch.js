// The main thread. The command runs in a worker, which has a stack as deep as a native program's,
// and leaves this thread free to take signals and to run ssh.
import { readFileSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { MessageChannel, Worker } from "node:worker_threads";
import { textOfBytes } from "../host/memory.js";
import { LinkServer } from "./link_server.js";

const STACK_MEGABYTES = 64;
/** @type {NodeJS.Signals[]} */
const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

/**
 * @typedef {object} Order
 * @property {WebAssembly.Module} module
 * @property {string} name
 * @property {string[]} words
 * @property {string} root the package's folder
 * @property {string} build what tells this module from others
 * @property {import("./link.js").LinkChannel} channel
 */

/** Node spoils an argument that is not UTF-8, as a file's name on Linux may be. */
function givenWords() {
  const words = process.argv.slice(2);
  if (process.platform !== "linux" || !words.join().includes("\ufffd")) return words;
  const all = readFileSync("/proc/self/cmdline", "latin1").split("\0");
  return all.slice(-1 - words.length, -1).map((word) => textOfBytes(Buffer.from(word, "latin1")));
}

/** @param {string} path */
function removeDraft(path) {
  try {
    unlinkSync(path);
  } catch {
    // It has taken its place, or could not be made.
  }
}

/**
 * @param {string} name of the program
 * @param {string} root
 * @param {string} build
 */
export function launch(name, root, build) {
  const { port1, port2 } = new MessageChannel();
  const bell = new Int32Array(new SharedArrayBuffer(4));
  const link = new LinkServer({ port: port1, bell });
  port1.on("message", (request) => link.serve(request));

  /** @type {string[]} */
  const drafts = [];
  const removeDrafts = () => drafts.forEach(removeDraft);
  for (const signal of ENDING_SIGNALS)
    process.on(signal, () => {
      if (link.child) return link.passSignal(signal);
      removeDrafts();
      process.removeAllListeners(signal).kill(process.pid, signal);
    });

  const module = new WebAssembly.Module(readFileSync(join(root, "lib", "opar.wasm")));
  /** @type {Order} */
  const order = { module, name, words: givenWords(), root, build, channel: { port: port2, bell } };
  const worker = new Worker(join(root, "lib", "worker.js"), {
    workerData: order,
    transferList: [port2],
    resourceLimits: { stackSizeMb: STACK_MEGABYTES },
    // Otherwise Node would take the standard streams over, and make them non-blocking.
    stdout: true,
    stderr: true,
  });
  worker.on("message", (/** @type {string | number} */ draftOrStatus) => {
    if (typeof draftOrStatus === "string") return drafts.push(draftOrStatus);
    removeDrafts();
    process.exit(draftOrStatus);
  });
}
