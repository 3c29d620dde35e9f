// Numbers and names as people read them.

/** @type {Record<string, [number, string][]>} */
const SCALES = {
  nanoseconds: [
    [1e9, " s"],
    [1e6, " ms"],
    [1e3, " µs"],
    [1, " ns"],
  ],
  bytes: [
    [2 ** 30, " GiB"],
    [2 ** 20, " MiB"],
    [2 ** 10, " KiB"],
    [1, " B"],
  ],
  count: [
    [1e12, " T"],
    [1e9, " G"],
    [1e6, " M"],
    [1e3, " k"],
    [1, ""],
  ],
};

/**
 * @param {number} value
 * @param {string} unit
 */
export function amount(value, unit) {
  const scales = Object.hasOwn(SCALES, unit) ? SCALES[unit] : SCALES.count;
  const [size, suffix] = scales.find(([least]) => Math.abs(value) >= least) ?? [1, ""];
  const scaled = Math.abs(value / size);
  const decimals = size === 1 || scaled >= 100 ? 0 : scaled >= 10 ? 1 : 2;
  return (value / size).toFixed(decimals) + suffix;
}

/** @param {number} share From 0 to 1. */
export function percent(share) {
  if (!share || !Number.isFinite(share)) return "0%";
  if (share === 1) return "100%";
  if (share > 0 && share < 0.00005) return "<0.01%";
  return `${(100 * share).toFixed(Math.abs(share) < 0.1 ? 2 : 1)}%`;
}

/**
 * @param {number} value
 * @param {(size: number) => string} format
 */
export function signed(value, format) {
  return (value > 0 ? "+" : value < 0 ? "−" : "") + format(Math.abs(value));
}

/** @param {number} value */
export function grouped(value) {
  return `${value}`.replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Such as "a, b and 7 more".
 * @param {unknown[]} values
 * @param {number} most
 */
export function firstFew(values, most) {
  const rest = values.length > most ? ` and ${values.length - most} more` : "";
  return values.slice(0, most).join(", ") + rest;
}

/** @param {number} seconds Since 1970. Gives how many the reader's zone is ahead of UTC then. */
export function zoneOffset(seconds) {
  return -60 * new Date(seconds * 1000).getTimezoneOffset();
}

/** @param {number} seconds Since 1970. Gives such as "2026-01-31T03:12:00", in the reader's zone. */
export function localText(seconds) {
  const wall = new Date(Math.round((seconds + zoneOffset(seconds)) * 1000));
  return wall.toISOString().replace(/(\.000)?Z/, "");
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {{file: string, line: number}} place */
export function fileAndLine({ file, line }) {
  return baseName(file) + (file && line ? `:${line}` : "");
}

/** @param {string} word */
export function shellWord(word) {
  return /^[\w./+=:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
