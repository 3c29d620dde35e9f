// As much of WebAssembly's binary format as finish.js needs.

const HEADER_SIZE = 8;
const PREFIX = 0xfc;
export const SECTION = { types: 1, imports: 2, functions: 3, globals: 6, elements: 9, code: 10 };
export const I32 = 0x7f;
export const OP = {
  loop: 0x03,
  if: 0x04,
  end: 0x0b,
  call: 0x10,
  callIndirect: 0x11,
  drop: 0x1a,
  localGet: 0x20,
  globalGet: 0x23,
  globalSet: 0x24,
  constant: 0x41,
  isZero: 0x45,
  add: 0x6a,
};

/**
 * @param {number} value
 * @returns {number[]}
 */
export function leb(value) {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...leb(value >>> 7)];
}

export class Reader {
  /** @param {Buffer} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  get atEnd() {
    return this.at >= this.bytes.length;
  }

  byte() {
    return this.bytes[this.at++];
  }

  number() {
    let value = 0;
    for (let scale = 1, byte = 0x80; byte & 0x80; scale *= 0x80) {
      byte = this.byte();
      value += (byte & 0x7f) * scale;
    }
    return value;
  }

  /** @param {number} count */
  skipNumbers(count) {
    for (let i = 0; i < count; i++) this.number();
  }

  /** Bytes that follow their size. */
  block() {
    const size = this.number();
    return this.bytes.subarray(this.at, (this.at += size));
  }
}

/** @param {Buffer} bytes */
export function withSize(bytes) {
  return Buffer.concat([Buffer.from(leb(bytes.length)), bytes]);
}

/**
 * Knows the instructions of WebAssembly 1.0, and those that toolchain.mk turns on.
 * @param {Reader} code
 * @param {number} opcode
 */
function skipOperands(code, opcode) {
  /** @type {(first: number, last: number) => boolean} */
  const within = (first, last) => opcode >= first && opcode <= last;
  if (within(0x02, 0x04) || within(0x0c, 0x0d) || opcode === 0x10) code.number();
  else if (within(0x20, 0x24) || within(0x3f, 0x42)) code.number();
  else if (opcode === 0x0e) code.skipNumbers(code.number() + 1);
  else if (opcode === 0x11 || within(0x28, 0x3e)) code.skipNumbers(2);
  else if (within(0x43, 0x44)) code.at += opcode === 0x43 ? 4 : 8;
  else if (opcode === PREFIX) code.skipNumbers([0, 0, 0, 0, 0, 0, 0, 0, 2, 1, 2, 1][code.number()]);
  else if (![0x00, 0x01, 0x05, 0x0b, 0x0f, 0x1a, 0x1b].includes(opcode) && !within(0x45, 0xc4))
    throw new Error(`unknown opcode ${opcode}`);
}

/**
 * Passes each loop and indirect call of a function to `replace`, and returns the function with its answers.
 * @param {Buffer} body
 * @param {(opcode: number, instruction: Buffer) => number[] | undefined} replace
 */
export function rewriteBody(body, replace) {
  const code = new Reader(body);
  code.skipNumbers(2 * code.number()); // its locals
  const parts = [];
  let copied = 0;
  while (!code.atEnd) {
    const start = code.at;
    const opcode = code.byte();
    skipOperands(code, opcode);
    const other =
      [OP.loop, OP.callIndirect].includes(opcode) && replace(opcode, body.subarray(start, code.at));
    if (!other) continue;
    parts.push(body.subarray(copied, start), Buffer.from(other));
    copied = code.at;
  }
  return Buffer.concat([...parts, body.subarray(copied)]);
}

/**
 * @template Item
 * @param {Reader} reader
 * @param {(reader: Reader) => Item} readItem
 */
export function readVector(reader, readItem) {
  return Array.from({ length: reader.number() }, () => readItem(reader));
}

/** @param {(number[] | Buffer)[]} items */
export function vector(items) {
  return Buffer.concat([leb(items.length), ...items].map((item) => Buffer.from(item)));
}

/**
 * Each section's content by its id, in order.
 * @param {Buffer} wasm
 */
export function readSections(wasm) {
  const reader = new Reader(wasm.subarray(HEADER_SIZE));
  /** @type {Map<number, Buffer>} */
  const sections = new Map();
  while (!reader.atEnd) {
    const [id, content] = [reader.byte(), reader.block()];
    if (!sections.has(id)) sections.set(id, content); // of the custom ones, the names come first
  }
  return sections;
}

/**
 * @param {Buffer} original
 * @param {Map<number, Buffer>} sections
 */
export function joinSections(original, sections) {
  const parts = [...sections].flatMap(([id, content]) => [Buffer.from([id]), withSize(content)]);
  return Buffer.concat([original.subarray(0, HEADER_SIZE), ...parts]);
}
