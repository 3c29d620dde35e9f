// An instance's memory. Addresses past 2 GiB arrive as negative numbers, and views go stale when
// the memory grows, so everything goes through here.

const utf8Encoder = new TextEncoder();
const strictUtf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const ESCAPED_BYTES = 0xdc00;
const ESCAPED_BYTE = /([\udc80-\udcff])/u;

/**
 * A name that is not UTF-8 keeps its high bytes, as lone surrogates.
 * @param {Uint8Array} bytes
 */
export function textOfBytes(bytes) {
  try {
    return strictUtf8.decode(bytes);
  } catch {
    const units = Array.from(bytes, (byte) => (byte < 0x80 ? byte : ESCAPED_BYTES + byte));
    return units.map((unit) => String.fromCharCode(unit)).join("");
  }
}

/** @param {string} text */
export function bytesOfText(text) {
  if (!ESCAPED_BYTE.test(text)) return utf8Encoder.encode(text);
  const parts = text.split(ESCAPED_BYTE);
  return Uint8Array.from(
    parts.flatMap((part, index) =>
      index % 2 ? part.charCodeAt(0) - ESCAPED_BYTES : [...utf8Encoder.encode(part)],
    ),
  );
}

export class Memory {
  /** @param {WebAssembly.Memory} memory */
  constructor(memory) {
    this.memory = memory;
  }

  /**
   * @param {number} address
   * @param {number} size
   */
  bytes(address, size) {
    return new Uint8Array(this.memory.buffer, address >>> 0, size >>> 0);
  }

  /**
   * @param {number} address
   * @param {number} count
   */
  words(address, count) {
    return new Uint32Array(this.memory.buffer, address >>> 0, count);
  }

  /** @param {number} address */
  word(address) {
    return this.words(address, 1)[0];
  }

  /** @param {number} address */
  view(address) {
    return new DataView(this.memory.buffer, address >>> 0);
  }

  /** @param {number} address */
  text(address) {
    const view = this.view(address);
    let size = 0;
    while (view.getUint8(size)) size++;
    return textOfBytes(this.bytes(address, size));
  }

  /** @param {number} address of pointers that end with NULL */
  texts(address) {
    const all = [];
    for (let at = address; this.word(at); at += 4) all.push(this.text(this.word(at)));
    return all;
  }

  /**
   * Writes as much as fits, and a NUL if that does. Returns the text's size.
   * @param {number} address
   * @param {number} room
   * @param {string} text
   */
  putText(address, room, text) {
    const bytes = bytesOfText(`${text}\0`);
    this.bytes(address, Math.min(room, bytes.length)).set(bytes.subarray(0, room));
    return bytes.length - 1;
  }

  /**
   * Writes the texts one after another, and an array of pointers to them.
   * @param {number} pointers
   * @param {number} address
   * @param {string[]} texts
   */
  putTexts(pointers, address, texts) {
    let at = address;
    texts.forEach((text, index) => {
      this.words(pointers, texts.length)[index] = at;
      at += this.putText(at, Infinity, text) + 1;
    });
  }
}

/** @param {string[]} texts */
export function sizeOfTexts(texts) {
  return texts.reduce((sum, text) => sum + bytesOfText(text).length + 1, 0);
}
