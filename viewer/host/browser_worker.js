// The worker of opar-viewer.html. It runs one command for each message, and keeps the cache of names.
import { expand } from "../page/packed.js";
import { MemoryFile, MemoryFiles } from "./memory_files.js";
import { runCommand } from "./run.js";
import { localZoneFile } from "./zone.js";

const INPUTS = "/files";
const OUTPUTS = "/output";
const LEAST_PROGRESS_INTERVAL = 50; // milliseconds

/** The user's files are in the current folder, where they may have any name. */
class WorkerFiles extends MemoryFiles {
  /** @type {MemoryFiles["placeOf"]} */
  placeOf(path, makesFolders) {
    return super.placeOf(path.startsWith("/") ? path : `${INPUTS}/${path}`, makesFolders);
  }
}

const allFiles = new WorkerFiles();
allFiles.mount("/zone", new Blob([localZoneFile()]));

/** @type {Promise<WebAssembly.Module>} */
let compiled;

/** @param {[string, Blob][]} mounts */
function replaceInputs(mounts) {
  allFiles.root.entries.delete(INPUTS.slice(1));
  allFiles.makeFolder(INPUTS);
  for (const [path, blob] of mounts) allFiles.mount(`${INPUTS}/${path}`, blob);
}

/**
 * @param {string[]} words
 * @param {boolean} prints Whether the command takes no -o.
 */
async function answer(words, prints) {
  const streams = [new MemoryFile(), new MemoryFile(), new MemoryFile()];
  let [lastTask, due] = ["", 0];
  /** @type {import("./system.js").System} */
  const system = {
    files: allFiles,
    folder: INPUTS,
    streams,
    environment: { HOME: "/tmp", TZ: "/zone" },
    progress(task, done, total) {
      if (task === lastTask && performance.now() < due) return;
      [lastTask, due] = [task, performance.now() + LEAST_PROGRESS_INTERVAL];
      postMessage({ progress: { task, done, total } });
    },
  };
  const [command, ...rest] = words;
  const line = ["opar", command, ...(prints ? [] : ["-o", `${OUTPUTS}/result`]), ...rest];
  allFiles.makeFolder(OUTPUTS);
  const status = runCommand(await compiled, system, line);
  const { node } = allFiles.placeOf(`${OUTPUTS}/result`);
  allFiles.root.entries.delete(OUTPUTS.slice(1));
  const isWritten = node instanceof MemoryFile;
  const output = (isWritten ? node : streams[1]).toBlob();
  return { status, output, isWritten, messages: await streams[2].toBlob().text() };
}

addEventListener("message", ({ data: { module, mounts, words, prints } }) => {
  if (module) compiled = expand(module, "gzip").arrayBuffer().then(WebAssembly.compile);
  if (mounts) replaceInputs(mounts);
  if (words)
    answer(words, prints).then(
      (result) => postMessage({ result }),
      (error) => postMessage({ fault: `This browser cannot run the analyzer: ${error}` }),
    );
});
