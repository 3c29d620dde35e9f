// The machine's files, as a FileSystem.
import * as fs from "node:fs";
import * as tty from "node:tty";
import { bytesOfText, textOfBytes } from "../host/memory.js";
import { KIND } from "../host/system.js";

const RETRY_DELAY = 1; // milliseconds
const DEFAULT_TERMINAL = { columns: 0, rows: 0 };

/**
 * A descriptor that another program has made non-blocking is waited for all the same.
 * @param {() => number} move
 */
function patiently(move) {
  for (;;) {
    try {
      return move();
    } catch (error) {
      const { code } = /** @type {NodeJS.ErrnoException} */ (error);
      if (code === "EOF") return 0; // a pipe's end, on Windows
      if (code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_DELAY);
    }
  }
}

/**
 * @param {number} fd
 * @returns {import("../host/system.js").OpenFile}
 */
function terminalOf(fd) {
  /** @type {tty.WriteStream | undefined} */
  let stream;
  const opened = () => (stream ??= new tty.WriteStream(fd));
  const terminalSize = () => {
    // Whether the input is a terminal is asked, and never its size.
    const { columns = 0, rows = 0 } = fd ? opened() : DEFAULT_TERMINAL;
    return { columns, rows };
  };
  // Windows's console would take bytes in its code page. Node's stream converts them, at once.
  /** @param {Uint8Array} bytes */
  const write = (bytes) => {
    opened().write(Buffer.from(bytes));
    return bytes.length;
  };
  return process.platform === "win32" ? { terminalSize, write } : { terminalSize };
}

/** @param {fs.BigIntStats} status */
function plainStatus(status) {
  const { dev, ino, mtimeNs, ctimeNs, birthtimeNs } = status;
  const [mode, size, nlink, uid, gid] = [
    status.mode,
    status.size,
    status.nlink,
    status.uid,
    status.gid,
  ].map(Number);
  // Where the time of birth is not kept, Node gives that of the last change.
  const birth = birthtimeNs === ctimeNs && ctimeNs !== mtimeNs ? 0n : birthtimeNs;
  return { dev, ino, mode, size, nlink, uid, gid, mtimeNs, ctimeNs, birthtimeNs: birth };
}

/**
 * @param {number} fd
 * @returns {Required<Pick<import("../host/system.js").OpenFile, "write">> & import("../host/system.js").OpenFile}
 */
export function fileOfDescriptor(fd) {
  return {
    read: (into, position) => patiently(() => fs.readSync(fd, into, 0, into.length, position)),
    write: (bytes, position) => patiently(() => fs.writeSync(fd, bytes, 0, bytes.length, position)),
    status: () => plainStatus(fs.fstatSync(fd, { bigint: true })),
    truncate: (size) => fs.ftruncateSync(fd, size),
    setMode: (mode) => fs.fchmodSync(fd, mode),
    setOwner: (uid, gid) => fs.fchownSync(fd, uid, gid),
    setTimes: (accessed, modified) => fs.futimesSync(fd, accessed, modified),
    sync: () => fs.fsyncSync(fd),
    close: () => fs.closeSync(fd),
    ...(tty.isatty(fd) && terminalOf(fd)),
  };
}

/** @param {import("../host/system.js").OpenMode} mode */
function flagsOf(mode) {
  const all = fs.constants;
  const access = mode.write ? (mode.read ? all.O_RDWR : all.O_WRONLY) : all.O_RDONLY;
  /** @type {[boolean | undefined, number | undefined][]} Windows lacks some. */
  const flags = [
    [mode.create, all.O_CREAT],
    [mode.exclusive, all.O_EXCL],
    [mode.truncate, all.O_TRUNC],
    [mode.append, all.O_APPEND],
    [mode.noFollow, all.O_NOFOLLOW],
    [mode.noWait, all.O_NONBLOCK],
    [true, all.O_NOCTTY],
  ];
  return flags.reduce((sum, [isWanted, flag = 0]) => (isWanted ? sum | flag : sum), access);
}

/** @param {fs.Dirent<any>} entry */
function kindOf(entry) {
  if (entry.isSymbolicLink()) return KIND.link;
  return entry.isFile() ? KIND.file : entry.isDirectory() ? KIND.folder : 0;
}

/**
 * @param {import("./windows.js").Spelling} spelling
 * @returns {Required<import("../host/system.js").FileSystem>}
 */
export function machineFiles(spelling) {
  const real = (/** @type {string} */ path) => Buffer.from(bytesOfText(spelling.toMachine(path)));
  return {
    open: (path, mode) =>
      fileOfDescriptor(fs.openSync(real(path), flagsOf(mode), mode.permissions)),
    status: (path, follow) =>
      plainStatus((follow ? fs.statSync : fs.lstatSync)(real(path), { bigint: true })),
    list: (path) =>
      fs
        .readdirSync(real(path), { withFileTypes: true, encoding: "buffer" })
        .map((entry) => ({ name: textOfBytes(entry.name), kind: kindOf(entry) })),
    makeFolder: (path, mode) => fs.mkdirSync(real(path), mode),
    removeFolder: (path) => fs.rmdirSync(real(path)),
    remove: (path) => fs.unlinkSync(real(path)),
    rename: (from, to) => fs.renameSync(real(from), real(to)),
    access: (path, rights) => fs.accessSync(real(path), rights),
    setMode: (path, mode) => fs.chmodSync(real(path), mode),
    link: (from, to) => fs.linkSync(real(from), real(to)),
    symlink: (target, path) => fs.symlinkSync(real(target), real(path)),
    readLink: (path) => spelling.fromMachine(textOfBytes(fs.readlinkSync(real(path), "buffer"))),
  };
}
