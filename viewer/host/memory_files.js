// A file system without a disk, for a browser's worker. Its inputs are Blobs, which are read in
// parts as they are needed. What is written is kept in pieces, outside the module's memory.
import { KIND, refuse } from "./system.js";

const PIECE_SIZE = 1 << 20;
const LEAST_PIECE_SIZE = 1 << 12;
const MOST_CACHED_PIECES = 32;

/** @type {{blob: Blob, index: number, bytes: Uint8Array}[]} the latest first */
const cachedPieces = [];

/**
 * Each read of a Blob is a trip to another process, so small ones are served from larger.
 * @param {Blob} blob
 * @param {number} index
 */
function pieceOfBlob(blob, index) {
  const cached = cachedPieces.find((piece) => piece.blob === blob && piece.index === index);
  if (cached) return cached.bytes;
  const part = blob.slice(index * PIECE_SIZE, (index + 1) * PIECE_SIZE);
  try {
    const bytes = new Uint8Array(new FileReaderSync().readAsArrayBuffer(part));
    cachedPieces.unshift({ blob, index, bytes });
    cachedPieces.length = Math.min(cachedPieces.length, MOST_CACHED_PIECES);
    return bytes;
  } catch {
    return refuse("EIO"); // it has changed or gone since it was chosen
  }
}

let nrNodes = 0n;

export class MemoryFile {
  /** @param {Blob} [blob] makes it read-only */
  constructor(blob) {
    this.blob = blob;
    this.size = blob?.size ?? 0;
    /** @type {Uint8Array<ArrayBuffer>[]} one that is short or missing goes on with zeros */
    this.pieces = [];
    this.ino = ++nrNodes;
    this.modified = blob && "lastModified" in blob ? Number(blob.lastModified) : Date.now();
  }

  /**
   * @param {Uint8Array} into
   * @param {number | null} position
   */
  read(into, position) {
    const start = position ?? refuse("ESPIPE");
    const size = Math.max(0, Math.min(into.length, this.size - start));
    for (let done = 0; done < size;) {
      const index = Math.floor((start + done) / PIECE_SIZE);
      const from = (start + done) % PIECE_SIZE;
      const step = Math.min(size - done, PIECE_SIZE - from);
      const piece = this.blob ? pieceOfBlob(this.blob, index) : this.pieces[index];
      const part = piece?.subarray(from, from + step) ?? [];
      into.set(part, done);
      into.fill(0, done + part.length, done + step);
      done += step;
    }
    return size;
  }

  /**
   * @param {Uint8Array} bytes
   * @param {number | null} position null to append
   */
  write(bytes, position) {
    if (this.blob) refuse("EROFS");
    const start = position ?? this.size;
    for (let done = 0; done < bytes.length;) {
      const from = (start + done) % PIECE_SIZE;
      const part = bytes.subarray(done, done + PIECE_SIZE - from);
      this.pieceWithRoom(Math.floor((start + done) / PIECE_SIZE), from + part.length).set(
        part,
        from,
      );
      done += part.length;
    }
    this.size = Math.max(this.size, start + bytes.length);
    return bytes.length;
  }

  /**
   * @param {number} index
   * @param {number} size
   */
  pieceWithRoom(index, size) {
    const old = this.pieces[index] ?? [];
    if (old.length >= size) return old;
    try {
      this.pieces[index] = new Uint8Array(Math.min(PIECE_SIZE, 2 * size + LEAST_PIECE_SIZE));
    } catch {
      refuse("ENOSPC");
    }
    this.pieces[index].set(old);
    return this.pieces[index];
  }

  /** @param {number} size */
  truncate(size) {
    if (this.blob) refuse("EROFS");
    this.pieces.length = Math.ceil(size / PIECE_SIZE);
    this.pieces[Math.floor(size / PIECE_SIZE)]?.fill(0, size % PIECE_SIZE);
    this.size = size;
  }

  /**
   * @param {number} accessed
   * @param {number} modified
   */
  setTimes(accessed, modified) {
    this.modified = modified * 1000;
  }

  status() {
    const time = BigInt(Math.round(this.modified)) * 1000000n;
    return {
      mode: KIND.file | 0o600,
      size: this.size,
      ino: this.ino,
      mtimeNs: time,
      ctimeNs: time,
    };
  }

  toBlob() {
    if (this.blob) return this.blob;
    const parts = [];
    for (let start = 0; start < this.size; start += PIECE_SIZE) {
      const size = Math.min(PIECE_SIZE, this.size - start);
      parts.push(this.pieceWithRoom(start / PIECE_SIZE, size).subarray(0, size));
    }
    return new Blob(parts);
  }
}

class MemoryFolder {
  constructor() {
    /** @type {Map<string, MemoryFolder | MemoryFile>} */
    this.entries = new Map();
    this.ino = ++nrNodes;
  }

  status() {
    return { mode: KIND.folder | 0o700, size: 0, ino: this.ino };
  }
}

/** A FileSystem whose current folder is its root. It starts with /tmp alone. */
export class MemoryFiles {
  constructor() {
    this.root = new MemoryFolder();
    this.makeFolder("/tmp");
  }

  /**
   * Puts a file there, with the folders on its way.
   * @param {string} path
   * @param {Blob} blob
   */
  mount(path, blob) {
    const { folder, name } = this.placeOf(path, true);
    folder.entries.set(name, new MemoryFile(blob));
  }

  /**
   * The name is empty for the root.
   * @param {string} path
   * @param {boolean} [makesFolders]
   */
  placeOf(path, makesFolders) {
    const names = [];
    for (const name of path.split("/")) {
      if (name === "..") names.pop();
      else if (name && name !== ".") names.push(name);
    }
    let folder = this.root;
    for (const name of names.slice(0, -1)) {
      if (makesFolders && !folder.entries.has(name)) folder.entries.set(name, new MemoryFolder());
      const next = folder.entries.get(name) ?? refuse("ENOENT");
      folder = next instanceof MemoryFolder ? next : refuse("ENOTDIR");
    }
    const name = names.at(-1) ?? "";
    return { folder, name, node: name ? folder.entries.get(name) : folder };
  }

  /** @param {string} path */
  find(path) {
    return this.placeOf(path).node ?? refuse("ENOENT");
  }

  /**
   * @param {string} path
   * @param {import("./system.js").OpenMode} mode
   */
  open(path, mode) {
    const { folder, name, node } = this.placeOf(path);
    if (node && mode.create && mode.exclusive) refuse("EEXIST");
    const file = node ?? (mode.create ? new MemoryFile() : refuse("ENOENT"));
    if (file instanceof MemoryFolder) return mode.write ? refuse("EISDIR") : file;
    if (mode.truncate) file.truncate(0);
    folder.entries.set(name, file);
    return file;
  }

  /** @param {string} path */
  status(path) {
    return this.find(path).status();
  }

  /** @param {string} path */
  list(path) {
    const folder = this.find(path);
    const entries = folder instanceof MemoryFolder ? folder.entries : refuse("ENOTDIR");
    return Array.from(entries, ([name, node]) => ({ name, kind: node.status().mode & KIND.mask }));
  }

  /** @param {string} path */
  makeFolder(path) {
    const { folder, name, node } = this.placeOf(path);
    folder.entries.set(name, node ? refuse("EEXIST") : new MemoryFolder());
  }

  /** @param {string} path */
  removeFolder(path) {
    if (this.list(path).length) refuse("ENOTEMPTY");
    const { folder, name } = this.placeOf(path);
    folder.entries.delete(name);
  }

  /** @param {string} path */
  remove(path) {
    const { folder, name, node } = this.placeOf(path);
    if (!(node instanceof MemoryFile)) refuse(node ? "EISDIR" : "ENOENT");
    folder.entries.delete(name);
  }

  /**
   * @param {string} from
   * @param {string} to
   */
  rename(from, to) {
    const old = this.placeOf(from);
    const { folder, name, node } = this.placeOf(to);
    if (node instanceof MemoryFolder && node.entries.size) refuse("ENOTEMPTY");
    const moved = old.node ?? refuse("ENOENT");
    old.folder.entries.delete(old.name);
    folder.entries.set(name, moved);
  }

  /**
   * @param {string} from
   * @param {string} to
   */
  link(from, to) {
    const { folder, name, node } = this.placeOf(to);
    folder.entries.set(name, node ? refuse("EEXIST") : this.find(from));
  }
}
