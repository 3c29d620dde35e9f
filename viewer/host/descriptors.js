// The table of a program's open files.
import { KIND, refuse } from "./system.js";

// Lower numbers are left to the real system, so that /dev/fd/63 from a shell keeps its meaning.
const FIRST_DESCRIPTOR = 256;

/** An open file and its position, which duplicates share. */
export class Description {
  /**
   * @param {import("./system.js").OpenFile} file
   * @param {number} flags of open()
   * @param {string} [path]
   */
  constructor(file, flags, path) {
    this.file = file;
    this.flags = flags;
    this.path = path;
    this.users = 0;
    /** @type {number | null} null for a stream, whose position is not ours to keep */
    this.position = null;
    /** @type {{name: string, kind: number}[] | undefined} a folder's, once they are being read */
    this.entries = undefined;
  }

  /** @returns {import("./system.js").FileStatus} */
  status() {
    return this.file.status?.() ?? { mode: KIND.pipe | 0o600, size: 0, ino: 0n };
  }

  /** @param {Uint8Array} into */
  read(into) {
    return this.advance(this.readAt(into, this.position));
  }

  /**
   * @param {Uint8Array} into
   * @param {number | null} position
   */
  readAt(into, position) {
    return this.file.read?.(into, position) ?? refuse("EBADF");
  }

  /** @param {Uint8Array} bytes */
  write(bytes) {
    return this.advance(this.writeAt(bytes, this.position));
  }

  /**
   * @param {Uint8Array} bytes
   * @param {number | null} position
   */
  writeAt(bytes, position) {
    return this.file.write?.(bytes, position) ?? refuse("EBADF");
  }

  /** @param {number} count */
  advance(count) {
    if (this.position !== null) this.position += count;
    return count;
  }
}

export class Descriptors {
  constructor() {
    /** @type {Map<number, Description>} */
    this.table = new Map();
  }

  /** @param {number} fd */
  get(fd) {
    return this.table.get(fd) ?? refuse("EBADF");
  }

  /**
   * @param {Description} description
   * @param {number} [least]
   */
  add(description, least = FIRST_DESCRIPTOR) {
    let fd = least;
    while (this.table.has(fd)) fd++;
    this.table.set(fd, description);
    description.users++;
    return fd;
  }

  /** @param {number} fd */
  close(fd) {
    const description = this.get(fd);
    this.table.delete(fd);
    if (!--description.users) description.file.close?.();
  }

  closeAll() {
    for (const fd of this.table.keys()) this.close(fd);
  }

  /**
   * For a sandbox: what it closes stays open in the other table.
   * @param {Descriptors} other
   */
  inherit(other) {
    for (const [fd, description] of other.table) this.add(description, fd);
  }
}
