// The host's half of base/os/wasm/sha256.c. Each call says whether the system has done the work.

/**
 * @param {import("./file_calls.js").Caller} caller
 * @param {import("./system.js").System} system
 * @returns {import("./file_calls.js").Calls}
 */
export function hashCalls(caller, system) {
  /** @type {Map<number, import("./system.js").Hash | undefined>} */
  const hashes = new Map();
  return {
    host_sha256_start: (key) => Boolean(hashes.set(key, system.newSha256?.()).get(key)),
    host_sha256_add: (key, bytes, size) =>
      Boolean(hashes.get(key)?.update(caller.memory.bytes(bytes, size))),
    host_sha256_finish: (key, result, size) => {
      const digest = hashes.get(key)?.digest();
      hashes.delete(key);
      if (digest) caller.memory.bytes(result, size).set(digest.subarray(0, size));
      return Boolean(digest);
    },
  };
}
