// What the page can ask for inside opar-viewer.html, where the analyzer is at hand.
import { profile } from "./data.js";

/**
 * Some of the samples, in the command line's terms.
 * @typedef {object} Part
 * @property {string[]} options Those that choose its threads and its event.
 * @property {{zero: string, from: number | null, to: number | null} | null} time In nanoseconds:
 * zero since 1970, and the ends since zero.
 *
 * @typedef {{text: string, part: Part | null}} Selection No part is one that no options spell.
 *
 * Of the answers of one kind only the latest comes, and none once the page has been replaced.
 * @typedef {object} Analyzer
 * @property {AbortSignal} signal Says that the page has been replaced.
 * @property {(name: string, part: Part) => Promise<import("../views/listing.js").Annotation>} annotate
 * @property {(part: Part) => Promise<Document>} pageOf
 * @property {(what: "debug" | "source") => void} askFor Lets the reader add files.
 * @property {(selection: () => Selection | null) => void} started
 */

/** @type {Analyzer | undefined} */
export const analyzer = Reflect.get(globalThis, "oparAnalyzer");

/** For listeners that would outlive the page's elements. */
export const WHILE_SHOWN = { signal: analyzer?.signal };

/**
 * Null if no options tell the lane's threads from the others.
 * @param {Pick<import("./store.js").Choices, "event" | "range" | "lane">} choices
 * @returns {Part | null}
 */
export function partOf({ event, range, lane }) {
  const threads = lane === null ? [] : profile.lane_options[lane];
  const { zero, start, size, count } = profile.buckets;
  const timeOf = (/** @type {number} */ bucket) => Math.max(0, Math.round(start + bucket * size));
  const time = range && {
    zero,
    from: range[0] > 0 && !profile.levels[event] ? timeOf(range[0]) : null,
    to: range[1] < count ? timeOf(range[1]) : null,
  };
  return threads && { options: [...threads, `--event=${profile.events[event].name}`], time };
}
