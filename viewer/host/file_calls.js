// The system calls on open files, as Emscripten's C library makes them. Those named fd_* return an
// errno, and the others its negative.
import { ERRNO, KIND, refuse } from "./system.js";

const MOST_AT_ONCE = 1 << 30; // bytes in one read or write
const BILLION = 1000000000n;
const LATEST_SECOND = 2n ** 31n - 1n;
const WHENCE = { set: 0, current: 1, end: 2, data: 3, hole: 4 };
const FCNTL = { duplicate: 0, getFlags: 3, lastOfFlags: 4, duplicateClosing: 1030 };
const IOCTL = { getTerminal: 0x5401, lastSetTerminal: 0x5404, getSize: 0x5413 };
const TERMIOS = { size: 60, localFlags: 12, echo: 0o10 };
const POLL = { size: 8, in: 1 };
const DIRENT = { size: 280 };
const WASI_TERMINAL = 2;

/** @typedef {Record<string, (...numbers: any[]) => unknown>} Calls */

/**
 * @typedef {object} Caller
 * @property {import("./memory.js").Memory} memory
 * @property {import("./descriptors.js").Descriptors} descriptors
 */

/**
 * Turns what the calls throw into errnos, and no result into 0.
 * @param {Calls} calls
 * @returns {Calls}
 */
export function withErrnos(calls) {
  /** @type {(entry: [string, Calls[string]]) => [string, Calls[string]]} */
  const guard = ([name, call]) => [
    name,
    (...numbers) => {
      try {
        return call(...numbers) ?? 0;
      } catch (error) {
        const code = /** @type {{code?: unknown}} */ (error).code;
        if (typeof code !== "string") throw error;
        return (ERRNO[code] ?? ERRNO.EIO) * (name.startsWith("fd_") ? 1 : -1);
      }
    },
  ];
  return Object.fromEntries(Object.entries(calls).map(guard));
}

/**
 * Fills a struct stat.
 * @param {DataView} view
 * @param {import("./system.js").FileStatus} status
 */
export function putStatus(view, status) {
  const low = (/** @type {bigint} */ value) => Number(BigInt.asUintN(32, value));
  const { dev = 0n, ino, mode, nlink = 1, uid = 0, gid = 0, size } = status;
  [low(dev), 0, low(ino), mode, nlink, uid, gid, 0].forEach((value, index) =>
    view.setUint32(4 * index, value, true),
  );
  view.setBigUint64(40, BigInt(size), true);
  view.setUint32(48, 4096, true);
  view.setUint32(52, Math.ceil(size / 512), true);
  [status.mtimeNs, status.mtimeNs, status.ctimeNs].forEach((time = 0n, index) => {
    const seconds = time / BILLION;
    view.setInt32(56 + 8 * index, low(seconds < LATEST_SECOND ? seconds : LATEST_SECOND), true);
    view.setInt32(60 + 8 * index, low(time % BILLION), true);
  });
  view.setBigUint64(80, ino, true);
}

/**
 * Where a seek leads. No file has holes here.
 * @param {import("./descriptors.js").Description} description
 * @param {number} offset
 * @param {number} whence
 */
function seekTarget(description, offset, whence) {
  const position = description.position ?? refuse("ESPIPE");
  if (whence === WHENCE.set) return offset;
  if (whence === WHENCE.current) return position + offset;
  const { size } = description.status();
  if (whence === WHENCE.end) return size + offset;
  if (offset >= size) refuse("ENXIO");
  return whence === WHENCE.data ? offset : size;
}

/**
 * Moves the bytes of an array of struct iovec, until a part falls short.
 * @param {import("./memory.js").Memory} memory
 * @param {number[]} addresses of the array and of the result, with the array's length between
 * @param {(bytes: Uint8Array, done: number) => number} move
 */
function moveParts(memory, [vector, count, result], move) {
  let done = 0;
  for (let i = 0; i < count; i++) {
    const [address, size] = memory.words(vector + 8 * i, 2);
    const moved = size && move(memory.bytes(address, Math.min(size, MOST_AT_ONCE)), done);
    done += moved;
    if (moved < size) break;
  }
  memory.words(result, 1)[0] = done;
}

/**
 * All that a sandbox may do.
 * @param {Caller} caller
 */
export function readingCalls(caller) {
  const { descriptors } = caller;
  return withErrnos({
    fd_pread: (fd, vector, count, offset, result) =>
      moveParts(caller.memory, [vector, count, result], (into, done) => {
        const description = descriptors.get(fd);
        if (description.position === null) refuse("ESPIPE");
        return description.readAt(into, Number(offset) + done);
      }),
    fd_seek: (fd, offset, whence, result) => {
      const description = descriptors.get(fd);
      const target = seekTarget(description, Number(offset), whence);
      description.position = target < 0 ? refuse("EINVAL") : target;
      caller.memory.view(result).setBigUint64(0, BigInt(target), true);
    },
    fd_close: (fd) => descriptors.close(fd),
    __syscall_fstat64: (fd, status) =>
      putStatus(caller.memory.view(status), descriptors.get(fd).status()),
    __syscall_fcntl64: (fd, command) => {
      const description = descriptors.get(fd);
      if (command === FCNTL.duplicate || command === FCNTL.duplicateClosing)
        return descriptors.add(description);
      if (command === FCNTL.getFlags) return description.flags;
      return command <= FCNTL.lastOfFlags ? 0 : refuse("EINVAL");
    },
  });
}

/**
 * @param {Caller} caller
 * @param {import("./system.js").OpenFile} file
 * @param {number} request
 * @param {number} address
 */
function controlTerminal({ memory }, file, request, address) {
  const { columns, rows } = file.terminalSize?.() ?? refuse("ENOTTY");
  if (request === IOCTL.getSize) {
    memory.words(address, 2).set([rows | (columns << 16), 0]);
  } else if (request === IOCTL.getTerminal) {
    memory.bytes(address, TERMIOS.size).fill(0)[TERMIOS.localFlags] = TERMIOS.echo;
  } else if (request > IOCTL.getTerminal && request <= IOCTL.lastSetTerminal) {
    file.setEcho?.(Boolean(memory.word(address + TERMIOS.localFlags) & TERMIOS.echo));
  } else {
    refuse("ENOTTY");
  }
}

/**
 * @param {Caller} caller
 * @param {import("./system.js").System} system
 * @param {import("./descriptors.js").Description} folder
 * @param {number} address
 * @param {number} room
 */
function readFolder({ memory }, system, folder, address, room) {
  const first = folder.position ?? refuse("ENOTDIR");
  if (!first || !folder.entries)
    folder.entries = system.files.list(folder.path ?? refuse("ENOTDIR"));
  const entries = folder.entries.slice(first, first + Math.floor(room / DIRENT.size));
  entries.forEach(({ name, kind }, index) => {
    const at = address + index * DIRENT.size;
    const view = memory.view(at);
    view.setBigUint64(0, 1n, true);
    view.setBigUint64(8, BigInt(first + index + 1), true);
    view.setUint16(16, DIRENT.size, true);
    view.setUint8(18, kind >> 12);
    memory.putText(at + 19, DIRENT.size - 20, name);
    view.setUint8(DIRENT.size - 1, 0);
  });
  return folder.advance(entries.length) * DIRENT.size;
}

/**
 * @param {Caller} caller
 * @param {import("./system.js").System} system
 * @param {number} address of an array of struct pollfd
 * @param {number} count
 * @param {number} timeout
 */
function pollFiles({ memory, descriptors }, system, address, count, timeout) {
  const countReady = () => {
    let ready = 0;
    for (let i = 0; i < count; i++) {
      const view = memory.view(address + i * POLL.size);
      const [fd, events] = [view.getInt32(0, true), view.getUint16(4, true)];
      const waits = fd < 0 || (events & POLL.in && descriptors.get(fd).file.isReady?.() === false);
      view.setUint16(6, waits ? 0 : events, true);
      if (!waits) ready++;
    }
    return ready;
  };
  system.link?.wait(() => countReady() > 0, timeout < 0 ? Infinity : timeout);
  return countReady();
}

/**
 * @param {Caller} caller
 * @param {import("./system.js").System} system
 */
export function fileCalls(caller, system) {
  const { descriptors } = caller;
  const fileOf = (/** @type {number} */ fd) => descriptors.get(fd).file;
  return withErrnos({
    fd_read: (fd, vector, count, result) => {
      const description = descriptors.get(fd);
      // A second read of a stream could wait, although the first has brought something.
      moveParts(caller.memory, [vector, count, result], (into, done) =>
        done && description.position === null ? 0 : description.read(into),
      );
    },
    fd_write: (fd, vector, count, result) =>
      moveParts(caller.memory, [vector, count, result], (bytes) =>
        descriptors.get(fd).write(bytes),
      ),
    fd_pwrite: (fd, vector, count, offset, result) =>
      moveParts(caller.memory, [vector, count, result], (bytes, done) =>
        descriptors.get(fd).writeAt(bytes, Number(offset) + done),
      ),
    fd_sync: (fd) => fileOf(fd).sync?.(),
    fd_fdstat_get: (fd, result) =>
      caller.memory.view(result).setUint8(0, fileOf(fd).terminalSize ? WASI_TERMINAL : 0),
    __syscall_fdatasync: (fd) => fileOf(fd).sync?.(),
    __syscall_ftruncate64: (fd, low, high) => {
      const file = fileOf(fd);
      return file.truncate ? file.truncate(high * 2 ** 32 + (low >>> 0)) : refuse("EINVAL");
    },
    __syscall_fchmod: (fd, mode) => fileOf(fd).setMode?.(mode),
    __syscall_fchown32: (fd, uid, gid) => fileOf(fd).setOwner?.(uid, gid),
    // Only the kind of file system is asked for, to know /proc, whose files alone have no size.
    __syscall_fstatfs64: (fd, size, result) => {
      const { mode, size: fileSize } = descriptors.get(fd).status();
      caller.memory.bytes(result, size).fill(0);
      if ((mode & KIND.mask) === KIND.file && !fileSize) caller.memory.words(result, 1)[0] = 0x9fa0;
    },
    __syscall_ioctl: (fd, request, rest) =>
      controlTerminal(caller, fileOf(fd), request, caller.memory.word(rest)),
    __syscall_getdents64: (fd, address, room) =>
      readFolder(caller, system, descriptors.get(fd), address, room),
    __syscall_poll: (address, count, timeout) => pollFiles(caller, system, address, count, timeout),
    host_birth_time: (fd) => Number(descriptors.get(fd).status().birthtimeNs ?? 0) / 1e9,
  });
}
