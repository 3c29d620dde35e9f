// What the module runs on. viewer/node/ makes a System of the real machine, and a browser's worker
// makes one of memory_files.js. Every call is synchronous, and fails by throwing an error whose
// `code` is an errno's name. Paths have slashes; a relative one starts at `folder`.

/**
 * @typedef {object} FileStatus
 * @property {number} mode with the file's kind, as in st_mode
 * @property {number} size
 * @property {bigint} ino
 * @property {bigint} [dev]
 * @property {number} [nlink]
 * @property {number} [uid]
 * @property {number} [gid]
 * @property {bigint} [mtimeNs]
 * @property {bigint} [ctimeNs]
 * @property {bigint} [birthtimeNs]
 */

/**
 * A position of null is that of a stream.
 * @typedef {object} OpenFile
 * @property {(into: Uint8Array, position: number | null) => number} [read]
 * @property {(bytes: Uint8Array, position: number | null) => number} [write] must not keep `bytes`
 * @property {() => FileStatus} [status] without it, the file is a pipe
 * @property {(size: number) => void} [truncate]
 * @property {(mode: number) => void} [setMode]
 * @property {(uid: number, gid: number) => void} [setOwner]
 * @property {(accessed: number, modified: number) => void} [setTimes] in seconds
 * @property {() => void} [sync]
 * @property {() => void} [close]
 * @property {() => boolean} [isReady] whether a read would not wait
 * @property {() => {columns: number, rows: number}} [terminalSize] only a terminal has this
 * @property {(echoes: boolean) => void} [setEcho]
 */

/**
 * @typedef {object} OpenMode
 * @property {boolean} [read]
 * @property {boolean} [write]
 * @property {boolean} [create]
 * @property {boolean} [exclusive]
 * @property {boolean} [truncate]
 * @property {boolean} [append]
 * @property {boolean} [noFollow]
 * @property {boolean} [noWait]
 * @property {number} [permissions]
 */

/**
 * @typedef {object} FileSystem
 * @property {(path: string, mode: OpenMode) => OpenFile} open
 * @property {(path: string, follow: boolean) => FileStatus} status
 * @property {(path: string) => {name: string, kind: number}[]} list
 * @property {(path: string, permissions: number) => void} makeFolder
 * @property {(path: string) => void} removeFolder
 * @property {(path: string) => void} remove
 * @property {(from: string, to: string) => void} rename
 * @property {(path: string, rights: number) => void} [access]
 * @property {(path: string, permissions: number) => void} [setMode]
 * @property {(from: string, to: string) => void} [link]
 * @property {(target: string, path: string) => void} [symlink]
 * @property {(path: string) => string} [readLink]
 */

/**
 * The command that leads to another machine, for `record --ssh`.
 * @typedef {object} Link
 * @property {(command: string[]) => OpenFile[]} open gives its input, its output and our signals
 * @property {() => void} loggedIn
 * @property {(bytes: Uint8Array, milliseconds: number) => void} repeat
 * @property {(isReady: () => boolean, milliseconds: number) => void} wait
 * @property {() => void} close
 */

/** @typedef {{update(bytes: Uint8Array): object, digest(): Uint8Array}} Hash */

/**
 * @typedef {object} System
 * @property {FileSystem} files
 * @property {OpenFile[]} streams standard input, output and error
 * @property {string} folder the current one
 * @property {Record<string, string | undefined>} [environment]
 * @property {(task: string, done: number, total: number) => void} [progress] 0 of 0 if not known
 * @property {(path: string) => void} [removeAtEnd] an unfinished file, if the run is cut short
 * @property {(path: string) => boolean} [openBrowser]
 * @property {(fact: number) => string} [describe] see host_fact in base/os/wasm/host.h
 * @property {() => number} [secondsSinceBoot] tells whether a perf.data is of this boot
 * @property {() => number} [cpuSeconds]
 * @property {() => Hash} [newSha256]
 * @property {number} [uid]
 * @property {Link} [link]
 */

/** The bits of st_mode. */
export const KIND = {
  mask: 0o170000,
  pipe: 0o010000,
  device: 0o020000,
  folder: 0o040000,
  file: 0o100000,
  link: 0o120000,
};

/** @type {Record<string, number>} Emscripten's numbers, which are those of WASI. */
export const ERRNO = {
  EACCES: 2,
  EAGAIN: 6,
  EBADF: 8,
  EBUSY: 10,
  EDQUOT: 19,
  EEXIST: 20,
  EFBIG: 22,
  EINTR: 27,
  EINVAL: 28,
  EIO: 29,
  EISDIR: 31,
  ELOOP: 32,
  EMFILE: 33,
  EMLINK: 34,
  ENAMETOOLONG: 37,
  ENFILE: 41,
  ENODEV: 43,
  ENOENT: 44,
  ENOMEM: 48,
  ENOSPC: 51,
  ENOSYS: 52,
  ENOTDIR: 54,
  ENOTEMPTY: 55,
  ENOTSUP: 58,
  ENOTTY: 59,
  ENXIO: 60,
  EPERM: 63,
  EPIPE: 64,
  ERANGE: 68,
  EROFS: 69,
  ESPIPE: 70,
  ETXTBSY: 74,
  EXDEV: 75,
};

/**
 * Fails a call of the system. It is no Error, as thousands may be thrown and a stack is dear.
 * @param {string} code
 * @returns {never}
 */
export function refuse(code) {
  throw { code };
}

/** Thrown through the module's frames to end the program, or a sandbox's job. */
export class Ending {
  /**
   * @param {"exit" | "memory" | "overdue" | "linux"} cause
   * @param {number} [status]
   */
  constructor(cause, status = 1) {
    this.cause = cause;
    this.status = status;
  }
}
