// Runs one command of opar, from its start to its exit, in a new instance of the module.
import { Description } from "./descriptors.js";
import { fileCalls, readingCalls, withErrnos } from "./file_calls.js";
import { hashCalls } from "./hash_calls.js";
import { hostSeconds, Instance } from "./instance.js";
import { bytesOfText, sizeOfTexts } from "./memory.js";
import { describeFile, OPEN, pathCalls } from "./path_calls.js";
import { sandboxCalls } from "./sandboxes.js";
import { Ending, refuse } from "./system.js";

const CRASH_STATUS = 134; // as after abort()
const TICK_INTERVAL = 100; // milliseconds
const RED_ZONE = 256; // below the stack pointer, which a function that calls none may be using
const COMPLAINTS = {
  memory:
    "this needs more memory than WebAssembly has: 4 GiB in all, and 2 GiB for one file. " +
    "Read less at once, or use the native opar on Linux",
  linux:
    "this needs Linux and the native opar. From here, `opar record --ssh HOST` records on a " +
    "Linux box",
};

/**
 * @param {Instance} program
 * @param {import("./system.js").System} system
 */
function linkCalls(program, system) {
  const link = () => system.link ?? refuse("ENOSYS");
  return withErrnos({
    host_link_open: (command, result) => {
      const files = link().open(program.memory.texts(command));
      const fds = files.map((file) => program.descriptors.add(describeFile(file, OPEN.readWrite)));
      program.memory.words(result, fds.length).set(fds);
    },
    host_link_logged_in: () => link().loggedIn(),
    host_link_repeat: (bytes, size, milliseconds) =>
      link().repeat(program.memory.bytes(bytes, size).slice(), milliseconds),
    host_link_close: () => link().close(),
  });
}

/**
 * Lets the program draw its progress, from the midst of whatever it is doing.
 * @param {Instance} program
 */
function tickerOf(program) {
  let due = 0;
  return () => {
    if (performance.now() < due) return;
    due = Infinity;
    const stack = program.exports.stackSave();
    program.exports.stackRestore(stack - RED_ZONE);
    program.exports.tick();
    program.exports.stackRestore(stack);
    due = performance.now() + TICK_INTERVAL;
  };
}

/**
 * @param {WebAssembly.Module} module
 * @param {Instance} program
 * @param {import("./system.js").System} system
 * @returns {import("./file_calls.js").Calls}
 */
function programCalls(module, program, system) {
  const variables = Object.entries(system.environment ?? { HOME: "/tmp" }).flatMap(
    ([name, value]) => (value === undefined ? [] : `${name}=${value}`),
  );
  const tick = tickerOf(program);
  return {
    ...readingCalls(program),
    ...hashCalls(program, system),
    ...fileCalls(program, system),
    ...pathCalls(program, system),
    ...linkCalls(program, system),
    ...sandboxCalls(module, program, system, tick),
    environ_sizes_get: (count, size) => {
      program.memory.words(count, 1)[0] = variables.length;
      program.memory.words(size, 1)[0] = sizeOfTexts(variables);
    },
    environ_get: (pointers, address) => program.memory.putTexts(pointers, address, variables),
    __syscall_getuid32: () => system.uid ?? 0,
    __syscall_geteuid32: () => system.uid ?? 0,
    host_tick: () => tick(),
    host_seconds: (since1970) => hostSeconds(since1970, system),
    host_describe: (fact, result, room) =>
      program.memory.putText(result, room - 1, system.describe?.(fact) ?? ""),
    host_progress: (task, done, total) => system.progress?.(program.memory.text(task), done, total),
    host_open_browser: (path) => system.openBrowser?.(program.memory.text(path)),
  };
}

/**
 * @param {Instance} program
 * @param {import("./system.js").System} system
 * @param {string[]} words
 */
function startProgram({ exports, memory, descriptors }, system, words) {
  // Even a file is a stream here, since Node cannot tell how far others have read it.
  system.streams.forEach((file, fd) =>
    descriptors.add(new Description(file, fd ? OPEN.writeOnly : 0), fd),
  );
  exports.prepare();
  const pointersSize = 4 * (words.length + 1);
  const pointers = exports.malloc(pointersSize + sizeOfTexts(words));
  memory.bytes(pointers, pointersSize).fill(0);
  memory.putTexts(pointers, pointers + pointersSize, words);
  exports.start(words.length, pointers);
}

/**
 * Blocks until the command has ended, so it belongs in a worker.
 * @param {WebAssembly.Module} module
 * @param {import("./system.js").System} system
 * @param {string[]} words the program's name, such as "opar" or "opreport", and its arguments
 * @returns {number} its exit status
 */
export function runCommand(module, system, words) {
  /** @type {Instance | undefined} */
  let program;
  try {
    program = new Instance(
      module,
      (instance) => programCalls(module, instance, system),
      () => {
        throw new Ending("linux");
      },
    );
    startProgram(program, system, words);
    throw new Error("it did not exit");
  } catch (error) {
    const ending = error instanceof Ending ? error : undefined;
    if (ending?.cause === "exit") return ending.status;
    const complaint = ending
      ? COMPLAINTS[ending.cause === "linux" ? "linux" : "memory"]
      : `it crashed (${error}); the native opar on Linux may get further`;
    const errors = system.streams[2];
    const erasure = errors.terminalSize ? "\r\x1b[K" : "";
    errors.write?.(bytesOfText(`${erasure}${words[0]}: ${complaint}\n`), null);
    return ending?.status ?? CRASH_STATUS;
  } finally {
    program?.descriptors.closeAll();
  }
}
