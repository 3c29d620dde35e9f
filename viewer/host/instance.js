// One instance of the module, with what its compiler and C library expect of any host.
import { Descriptors } from "./descriptors.js";
import { Memory } from "./memory.js";
import { Ending } from "./system.js";

const LONGJMP = Symbol("longjmp");

/**
 * @typedef {object} Exports
 * @property {WebAssembly.Memory} memory
 * @property {WebAssembly.Table} __indirect_function_table
 * @property {() => void} prepare
 * @property {(argc: number, argv: number) => void} start
 * @property {() => void} tick
 * @property {(job: number, isFirst: number) => void} sandbox_enter
 * @property {(size: number) => number} malloc
 * @property {() => number} stackSave
 * @property {(pointer: number) => void} stackRestore
 * @property {(threw: number, value: number) => void} setThrew
 */

/**
 * @param {number} since1970 whether by the wall clock, or else by the monotonic one
 * @param {import("./system.js").System} [system]
 */
export function hostSeconds(since1970, system) {
  if (since1970) return Date.now() / 1000;
  return system?.secondsSinceBoot?.() ?? (performance.now() + 1) / 1000;
}

export class Instance {
  /**
   * @param {WebAssembly.Module} module
   * @param {(instance: Instance) => import("./file_calls.js").Calls} makeCalls
   * @param {(name: string) => unknown} callMissing stands in for every other import
   */
  constructor(module, makeCalls, callMissing) {
    this.descriptors = new Descriptors();
    const calls = { ...this.runtimeCalls(), ...makeCalls(this) };
    /** @type {Record<string, import("./file_calls.js").Calls>} */
    const imports = {};
    for (const { module: group, name } of WebAssembly.Module.imports(module)) {
      const call = name.startsWith("invoke_") ? this.invoker(name) : calls[name];
      (imports[group] ??= {})[name] = call ?? (() => callMissing(name));
    }
    const { exports } = new WebAssembly.Instance(module, imports);
    this.exports = /** @type {Exports} */ (/** @type {unknown} */ (exports));
    this.memory = new Memory(this.exports.memory);
  }

  /** @returns {import("./file_calls.js").Calls} */
  runtimeCalls() {
    let secondResult = 0;
    /** @type {(...reason: ConstructorParameters<typeof Ending>) => never} */
    const end = (...reason) => {
      throw new Ending(...reason);
    };
    return {
      host_exit: (status) => end("exit", status),
      proc_exit: (status) => end("exit", status),
      host_out_of_memory: () => end("memory"),
      host_seconds: (since1970) => hostSeconds(since1970),
      emscripten_get_now: () => performance.now(),
      emscripten_get_heap_max: () => 2 ** 32 - 2 ** 16,
      _emscripten_get_progname: (result, room) => this.memory.putText(result, room, ""),
      __call_sighandler: () => end("exit"),
      getTempRet0: () => secondResult,
      setTempRet0: (value) => (secondResult = value),
      _emscripten_throw_longjmp: () => {
        throw LONGJMP;
      },
    };
  }

  /**
   * A function that has called setjmp() makes its calls through these, which catch a longjmp().
   * @param {string} name ends with a letter for the result and each parameter: j is i64
   */
  invoker(name) {
    return (/** @type {number} */ index, /** @type {(number | bigint)[]} */ ...given) => {
      const stack = this.exports.stackSave();
      try {
        return this.exports.__indirect_function_table.get(index)(...given);
      } catch (error) {
        if (error !== LONGJMP) throw error;
        this.exports.stackRestore(stack);
        this.exports.setThrew(1, 0);
        return name.startsWith("invoke_j") ? 0n : 0;
      }
    };
  }
}
