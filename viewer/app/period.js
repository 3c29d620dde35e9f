// The choice of a range of time from a store, which may hold months.
import { byId, button, element, fill, say, typedById } from "../page/dom.js";
import { amount, counted, localText } from "../page/format.js";
import { Folder } from "./inputs.js";
import { askWith } from "./status.js";

const HOUR = 3600e3;
const MOST_PIECES_UNASKED = 24;
const PERIOD_COLUMNS = 96;
/** @type {[string, number][]} */
const PRESETS = [
  ["Last 10 minutes", HOUR / 6],
  ["Last hour", HOUR],
  ["Last day", 24 * HOUR],
  ["Everything", Infinity],
];

/** @typedef {{start: number, end: number, size: number}} Piece In milliseconds since 1970. */

/**
 * @param {import("./picks.js").Item[]} items
 * @param {import("./inputs.js").Run} run
 * @returns {Promise<Piece[]>} Those of the stores among them, in order of time.
 */
export async function listPieces(items, run) {
  const folder = new Folder(items.filter(({ kind }) => kind === "store"));
  const pieces = [];
  for (const path of folder.paths.values()) {
    const words = ["info", "--pieces", "--json", path];
    const { output } = await run({ words, prints: true, mounts: folder.mounts });
    for (const { start, latest_end: end, size } of JSON.parse(await output.text()).pieces)
      pieces.push({ start: Date.parse(start), end: Date.parse(end), size });
  }
  return pieces.sort((a, b) => a.start - b.start);
}

/** @param {Piece[]} pieces */
function spanOf(pieces) {
  return [pieces[0].start, pieces.reduce((last, { end }) => Math.max(last, end), 0)];
}

/** @param {Piece[]} pieces */
export function isLong(pieces) {
  if (pieces.length < 2) return false;
  return (
    pieces.length > MOST_PIECES_UNASKED || pieces[pieces.length - 1].start - pieces[0].start > HOUR
  );
}

/** @param {number} time Gives it on the reader's clock, as a field holds it. */
function clockText(time) {
  return localText(Math.floor(time / 1000));
}

/** @param {import("./inputs.js").Dates} dates */
export function describeDates({ since, until }) {
  const [from, to] = [since, until].map(
    (date) => date && clockText(Number(date / 1000000n)).replace("T", " "),
  );
  return [from && `from ${from}`, to && `until ${to}`].filter(Boolean).join(" ");
}

/**
 * Bars as high as what was written in their time, which grows with how busy the machine was.
 * @param {Piece[]} pieces
 * @param {(from: number, to: number, extendsRange: boolean) => void} choose
 */
function makeBars(pieces, choose) {
  const [first, last] = spanOf(pieces);
  const step = (last - first) / PERIOD_COLUMNS;
  const bars = Array.from({ length: PERIOD_COLUMNS }, (_, i) => {
    const [from, to] = [first + i * step, first + (i + 1) * step];
    const share = (/** @type {Piece} */ { start, end }) =>
      Math.max(0, Math.min(to, end) - Math.max(from, start)) / (end - start || 1);
    const size = pieces.reduce((sum, piece) => sum + piece.size * share(piece), 0);
    return { from, to, size, bar: element("span", "") };
  });
  const most = Math.max(1, ...bars.map(({ size }) => size));
  for (const { from, to, size, bar } of bars) {
    bar.style.setProperty("--height", size ? `${8 + (92 * size) / most}%` : "0%");
    bar.title = clockText(from).replace("T", " ");
    bar.onpointerdown = () => choose(from, to, false);
    bar.onpointerenter = ({ buttons }) => buttons === 1 && choose(from, to, true);
  }
  return bars;
}

/**
 * Gives undefined if the user declines, and null for all of the store.
 * @param {string} title
 * @param {Piece[]} pieces
 * @param {import("./inputs.js").Dates | null} present
 */
export async function askForDates(title, pieces, present) {
  const [first, last] = spanOf(pieces);
  const fields = ["period-from", "period-to"].map((id) => typedById(id, HTMLInputElement));
  const read = () => fields.map(({ value }, i) => (value ? Date.parse(value) : [first, last][i]));
  const describe = () => {
    const [from, to] = read();
    const met = pieces.filter(({ start, end }) => start < to && end > from);
    const size = amount(
      met.reduce((sum, piece) => sum + piece.size, 0),
      "bytes",
    );
    const fault =
      from >= to ? "From must be before To." : met.length ? "" : "Nothing was recorded then.";
    say(
      "period-size",
      fault || `${counted(met.length, "piece")} of ${pieces.length}, ${size} of samples`,
    );
    typedById("period-open", HTMLButtonElement).disabled = fault !== "";
    for (const column of bars)
      column.bar.classList.toggle("chosen", column.from < to && column.to > from);
  };
  /** @param {number[]} ends */
  const put = (...ends) => {
    fields.forEach(
      (field, i) => (field.value = clockText(Math.min(last, Math.max(first, ends[i])))),
    );
    describe();
  };
  let anchor = [first, last];
  const bars = makeBars(pieces, (from, to, extendsRange) => {
    if (!extendsRange) anchor = [from, to];
    put(Math.min(from, anchor[0]), Math.max(to, anchor[1]));
  });
  // The last piece was given time that it may not have used.
  const latest = pieces[pieces.length - 1].start;
  const putLast = (/** @type {number} */ length) => put(Math.min(latest, last - length), last);

  say("period-title", title);
  say("period-first", clockText(first).replace("T", " "));
  say("period-last", clockText(last).replace("T", " "));
  fill(
    byId("period-bars"),
    bars.map(({ bar }) => bar),
  );
  fill(
    byId("period-presets"),
    PRESETS.map(([label, length]) => button("", () => putLast(length), label)),
  );
  for (const field of fields) field.oninput = describe;
  if (!present) putLast(HOUR);
  else
    put(Number((present.since ?? 0n) / 1000000n), Number((present.until ?? 0n) / 1000000n) || last);
  if (!(await askWith("period"))) return undefined;

  const [from, to] = read();
  const date = (/** @type {number} */ time) => BigInt(time) * 1000000n;
  if (from <= first && to >= last) return null;
  return { since: from > first ? date(from) : null, until: to < last ? date(to) : null };
}
