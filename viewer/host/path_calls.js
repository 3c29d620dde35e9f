// The system calls that take paths, as Emscripten's C library makes them.
import { Description } from "./descriptors.js";
import { putStatus, withErrnos } from "./file_calls.js";
import { MemoryFile } from "./memory_files.js";
import { KIND, refuse } from "./system.js";

export const OPEN = {
  access: 0o3,
  writeOnly: 0o1,
  readWrite: 0o2,
  create: 0o100,
  exclusive: 0o200,
  truncate: 0o1000,
  append: 0o2000,
  noWait: 0o4000,
  folder: 0o200000,
  noFollow: 0o400000,
  pathOnly: 0o10000000,
};
const AT = { here: -100, noFollow: 0x100, removeFolder: 0x200, emptyPath: 0x1000 };
const STANDARD_PATHS = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];

/** Some systems have no /dev/urandom, from which the C code takes its secrets. */
const RANDOM_DEVICE = {
  status: () => ({ mode: KIND.device | 0o444, size: 0, ino: 0n }),
  read: (/** @type {Uint8Array} */ into) => {
    const bytes = crypto.getRandomValues(new Uint8Array(Math.min(into.length, 1 << 16)));
    into.set(bytes);
    return bytes.length;
  },
};

/**
 * Only a regular file that we have opened has a position that we can keep.
 * @param {import("./system.js").OpenFile} file
 * @param {number} flags
 * @param {string} [path]
 */
export function describeFile(file, flags, path) {
  const description = new Description(file, flags, path);
  const kind = description.status().mode & KIND.mask;
  if ((kind === KIND.file && !(flags & OPEN.append)) || kind === KIND.folder)
    description.position = 0;
  return description;
}

/**
 * @param {import("./system.js").FileSystem} files
 * @param {string} path
 * @param {number} flags
 * @param {number} permissions
 */
function openPath(files, path, flags, permissions) {
  if (path === "/dev/urandom") return describeFile(RANDOM_DEVICE, flags);
  const has = (/** @type {number} */ flag) => Boolean(flags & flag);
  if (has(OPEN.folder) || has(OPEN.pathOnly)) {
    const status = files.status(path, !has(OPEN.noFollow));
    if (has(OPEN.folder) && (status.mode & KIND.mask) !== KIND.folder) refuse("ENOTDIR");
    if (has(OPEN.pathOnly)) return describeFile({ status: () => status }, flags, path);
  }
  const file = files.open(path, {
    read: !has(OPEN.writeOnly),
    write: has(OPEN.access),
    create: has(OPEN.create),
    exclusive: has(OPEN.exclusive),
    truncate: has(OPEN.truncate),
    append: has(OPEN.append),
    noFollow: has(OPEN.noFollow),
    noWait: has(OPEN.noWait),
    permissions,
  });
  return describeFile(file, flags, path);
}

/**
 * @param {import("./file_calls.js").Caller} caller
 * @param {import("./system.js").System} system
 */
export function pathCalls(caller, system) {
  const { descriptors } = caller;
  const { files } = system;

  /** @type {(address: number, folder?: number) => string} */
  const pathAt = (address, folder = AT.here) => {
    const path = caller.memory.text(address) || refuse("ENOENT");
    const own = descriptors.table.get(Number(/^\/proc\/self\/fd\/(\d+)$/.exec(path)?.[1]));
    if (own?.path) return own.path;
    if (path.startsWith("/") || folder === AT.here) return path;
    return `${descriptors.get(folder).path ?? refuse("ENOTDIR")}/${path}`;
  };

  // By these names, a socket could not be opened, nor anything on Windows.
  const standardStream = (/** @type {string} */ path) =>
    descriptors.table.get(STANDARD_PATHS.indexOf(path));

  /** @type {(folder: number, address: number, flags: number, rest: number) => number} */
  const openAt = (folder, address, flags, rest) => {
    const path = pathAt(address, folder);
    const permissions = flags & OPEN.create ? caller.memory.word(rest) : 0;
    return descriptors.add(standardStream(path) ?? openPath(files, path, flags, permissions));
  };

  /** @type {(folder: number, address: number, result: number, flags: number) => void} */
  const statusAt = (folder, address, result, flags) => {
    const isOwn = flags & AT.emptyPath && !caller.memory.text(address);
    const path = isOwn ? "" : pathAt(address, folder);
    const follows = !(flags & AT.noFollow);
    const open = isOwn ? descriptors.get(folder) : follows && standardStream(path);
    putStatus(caller.memory.view(result), open ? open.status() : files.status(path, follows));
  };

  /** @type {(path: string, result: number, room: number) => number} */
  const readLink = (path, result, room) => {
    const target = files.readLink?.(path) ?? (files.status(path, false) && refuse("EINVAL"));
    return Math.min(room, caller.memory.putText(result, room, target));
  };

  /** @type {(path: string, rights: number) => void} */
  const access = (path, rights) =>
    files.access ? files.access(path, rights) : void files.status(path, true);

  /** @type {(target: number, path: string) => void} */
  const symlink = (target, path) =>
    files.symlink ? files.symlink(caller.memory.text(target), path) : refuse("EPERM");

  return withErrnos({
    __syscall_open: (path, flags, rest) => openAt(AT.here, path, flags, rest),
    __syscall_openat: (folder, path, flags, rest) => openAt(folder, path, flags, rest),
    __syscall_stat64: (path, result) => statusAt(AT.here, path, result, 0),
    __syscall_lstat64: (path, result) => statusAt(AT.here, path, result, AT.noFollow),
    __syscall_fstatat64: (folder, path, result, flags) => statusAt(folder, path, result, flags),
    __syscall_faccessat: (folder, path, rights) => access(pathAt(path, folder), rights),
    __syscall_readlink: (path, result, room) => readLink(pathAt(path), result, room),
    __syscall_readlinkat: (folder, path, to, room) => readLink(pathAt(path, folder), to, room),
    __syscall_symlink: (target, path) => symlink(target, pathAt(path)),
    __syscall_symlinkat: (target, folder, path) => symlink(target, pathAt(path, folder)),
    __syscall_mkdir: (path, mode) => files.makeFolder(pathAt(path), mode),
    __syscall_mkdirat: (folder, path, mode) => files.makeFolder(pathAt(path, folder), mode),
    __syscall_rmdir: (path) => files.removeFolder(pathAt(path)),
    __syscall_unlink: (path) => files.remove(pathAt(path)),
    __syscall_unlinkat: (folder, path, flags) =>
      files[flags & AT.removeFolder ? "removeFolder" : "remove"](pathAt(path, folder)),
    __syscall_rename: (from, to) => files.rename(pathAt(from), pathAt(to)),
    __syscall_renameat: (fromFolder, from, toFolder, to) =>
      files.rename(pathAt(from, fromFolder), pathAt(to, toFolder)),
    __syscall_chmod: (path, mode) => files.setMode?.(pathAt(path), mode),
    __syscall_chown32: () => refuse("EPERM"),
    __syscall_utimensat: (folder, path, times) => {
      const given = times ? Array.from(caller.memory.words(times, 4)) : [];
      const [accessed, modified] = [0, 2].map((at) =>
        given[at + 1] < 1e9 ? given[at] + given[at + 1] / 1e9 : Date.now() / 1000,
      );
      const fd = path ? openAt(folder, path, 0, 0) : descriptors.add(descriptors.get(folder));
      try {
        descriptors.get(fd).file.setTimes?.(accessed, modified);
      } finally {
        descriptors.close(fd);
      }
    },
    __syscall_getcwd: (result, room) => {
      const size = caller.memory.putText(result, room, system.folder) + 1;
      return size > room ? refuse("ERANGE") : size;
    },
    host_hard_link: (from, to) =>
      files.link ? files.link(pathAt(from), pathAt(to)) : refuse("EPERM"),
    host_open_memory: () => descriptors.add(describeFile(new MemoryFile(), OPEN.readWrite)),
    host_remove_at_end: (path) => system.removeAtEnd?.(pathAt(path)),
  });
}
