// The timeline's axis: buckets as seconds from the start or, in a long recording, as times on the
// reader's clock.
import { profile } from "../model/data.js";
import { localText, zoneOffset } from "../format.js";

const DAY = 86400;
const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600];

export const onClock = profile.buckets.origin > 0;

/** @param {number} bucket Gives seconds since 1970 on the clock, and else since the start. */
function bucketSeconds(bucket) {
  const { origin, start, size } = profile.buckets;
  return onClock ? (origin + (bucket * size) / 1e6) / 1e3 : Math.round(start + bucket * size) / 1e9;
}

/** @param {number} seconds */
function secondsBucket(seconds) {
  return ((seconds - bucketSeconds(0)) * 1e9) / profile.buckets.size;
}

/** @param {number} bucket Gives such as "+01:00". */
export function zoneAt(bucket) {
  const offset = zoneOffset(bucketSeconds(bucket));
  return (offset < 0 ? "-" : "+") + new Date(Math.abs(offset) * 1000).toISOString().slice(11, 16);
}

/** @param {number} bucket Gives its start, as the fields From and To hold it. */
export function fieldText(bucket) {
  return onClock ? localText(bucketSeconds(bucket)) : `${bucketSeconds(bucket)}`;
}

/** @param {string} text */
export function fieldBucket(text) {
  return secondsBucket(onClock ? new Date(text).getTime() / 1000 : Number(text));
}

/** @param {number} bucket Gives the nearest place that the fields can spell. */
export function spellable(bucket) {
  const [{ size }, step] = [profile.buckets, onClock ? 1e6 : 1];
  return (Math.round((bucket * size) / step) * step) / size;
}

/** @param {number} least Seconds. */
function roundStep(least) {
  const unit = onClock && least > DAY ? DAY : 1;
  if (onClock && least > 1 && unit === 1) return CLOCK_STEPS.find((step) => step >= least) ?? DAY;
  const power = unit * 10 ** Math.floor(Math.log10(least / unit));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * @param {number} seconds
 * @param {number} step
 */
function tickText(seconds, step) {
  if (!onClock) return `${Number(seconds.toPrecision(12))} s`;
  const [day, time] = localText(seconds).split("T");
  return time === "00:00:00" ? day : step < 60 ? time : time.slice(0, 5);
}

/**
 * At most so many round times within a range of buckets.
 * @param {[number, number]} range
 * @param {number} most
 */
export function ticks(range, most) {
  const [start, end] = range.map(bucketSeconds);
  const step = roundStep((end - start) / most);
  const offset = onClock ? zoneOffset(start) : 0;
  const first = Math.ceil((start + offset) / step);
  return Array.from({ length: Math.ceil(most) }, (_, i) => {
    let seconds = (first + i) * step - offset;
    // Long steps stay on round hours when the clocks are changed.
    if (onClock && step > 3600) seconds += offset - zoneOffset(seconds);
    return { bucket: secondsBucket(seconds), text: tickText(seconds, step) };
  });
}
