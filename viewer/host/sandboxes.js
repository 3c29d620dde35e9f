// The host's half of base/os/wasm/sandbox.c: further instances of the module, each with a copy of
// the program's memory and descriptors, and with no calls but those that read.
import { readingCalls } from "./file_calls.js";
import { hashCalls } from "./hash_calls.js";
import { Instance } from "./instance.js";
import { pathCalls } from "./path_calls.js";
import { Ending, ERRNO, refuse } from "./system.js";

const ENDING = { returned: 0, crashed: 1, overdue: 2, memory: 3 };
const PAGE_SIZE = 1 << 16;
const STACK_GAP = 4096; // below the program's frames
const MOST_SPARE_EXCESS = 256 << 20; // bytes that a kept instance may have beyond the program's
const MOST_SECONDS_A_TICK = 1; // a longer gap is time spent suspended

class Sandbox {
  /**
   * @param {WebAssembly.Module} module
   * @param {import("./system.js").System} system
   * @param {() => void} onTick
   */
  constructor(module, system, onTick) {
    this.clock = system.cpuSeconds ?? (() => performance.now() / 1000);
    this.isConfined = false;
    this.stack = 0;
    this.secondsLeft = 0;
    this.lastTick = 0;
    this.instance = new Instance(
      module,
      (instance) => ({
        ...readingCalls(instance),
        ...hashCalls(instance, system),
        ...this.openingCalls(instance, system),
        host_sandbox_confine: () => (this.isConfined = true),
        host_tick: () => {
          this.countTime();
          onTick();
        },
      }),
      (name) => ERRNO.EPERM * (name.startsWith("fd_") ? 1 : -1),
    );
  }

  /**
   * A job may open what it will parse, until it begins to.
   * @param {Instance} instance
   * @param {import("./system.js").System} system
   */
  openingCalls(instance, system) {
    /** @type {import("./system.js").FileSystem["open"]} */
    const open = (path, mode) =>
      this.isConfined || mode.write || mode.create
        ? refuse("EPERM")
        : system.files.open(path, mode);
    const files = Object.assign(Object.create(system.files), { open });
    const { __syscall_open, __syscall_openat } = pathCalls(instance, { ...system, files });
    return { __syscall_open, __syscall_openat };
  }

  countTime() {
    const now = this.clock();
    this.secondsLeft -= Math.min(now - this.lastTick, MOST_SECONDS_A_TICK);
    this.lastTick = now;
    if (this.secondsLeft < 0) throw new Ending("overdue");
  }

  /**
   * @param {Instance} program
   * @param {Uint32Array} spans pairs of start and size, in order
   */
  imitate(program, spans) {
    const { exports, memory, descriptors } = this.instance;
    const end = spans[spans.length - 2] + spans[spans.length - 1];
    const lacking = end - exports.memory.buffer.byteLength;
    if (lacking > 0) exports.memory.grow(Math.ceil(lacking / PAGE_SIZE));
    for (let i = 0; i < spans.length; i += 2)
      memory.bytes(spans[i], spans[i + 1]).set(program.memory.bytes(spans[i], spans[i + 1]));
    this.isConfined = false;
    this.stack = program.exports.stackSave() - STACK_GAP;
    descriptors.inherit(program.descriptors);
  }

  /**
   * @param {number} job
   * @param {number} isFirst
   * @param {number} seconds for all of its calls together
   */
  call(job, isFirst, seconds) {
    if (isFirst) this.secondsLeft = seconds;
    this.lastTick = this.clock();
    try {
      this.instance.exports.stackRestore(this.stack);
      this.instance.exports.sandbox_enter(job, isFirst);
      return ENDING.returned;
    } catch (error) {
      const cause = error instanceof Ending && error.cause;
      return cause === "overdue" || cause === "memory" ? ENDING[cause] : ENDING.crashed;
    }
  }
}

/**
 * @param {WebAssembly.Module} module
 * @param {Instance} program
 * @param {import("./system.js").System} system
 * @param {() => void} onTick
 * @returns {import("./file_calls.js").Calls}
 */
export function sandboxCalls(module, program, system, onTick) {
  /** @type {Sandbox[]} */
  const running = [];
  /** @type {Sandbox | undefined} Its pages are mapped already, so a copy to it is quick. */
  let spare;

  /** @type {(to: Instance, toAt: number, from: Instance, fromAt: number, size: number) => boolean} */
  const copy = (to, toAt, from, fromAt, size) => {
    try {
      to.memory.bytes(toAt, size).set(from.memory.bytes(fromAt, size));
      return true;
    } catch {
      return false;
    }
  };

  return {
    host_sandbox_start: (spans, count) => {
      try {
        const sandbox = spare ?? new Sandbox(module, system, onTick);
        spare = undefined;
        sandbox.imitate(program, program.memory.words(spans, 2 * count));
        return running.push(sandbox) - 1;
      } catch (error) {
        if (error instanceof RangeError) return -ERRNO.ENOMEM;
        throw error;
      }
    },
    host_sandbox_call: (id, job, isFirst, seconds) => running[id].call(job, isFirst, seconds),
    host_sandbox_read: (id, ours, theirs, size) =>
      copy(program, ours, running[id].instance, theirs, size),
    host_sandbox_write: (id, theirs, ours, size) =>
      copy(running[id].instance, theirs, program, ours, size),
    host_sandbox_end: (id) => {
      const { descriptors, exports } = running[id].instance;
      descriptors.closeAll();
      const excess = exports.memory.buffer.byteLength - program.exports.memory.buffer.byteLength;
      if (excess < MOST_SPARE_EXCESS) spare = running[id];
      delete running[id];
    },
  };
}
