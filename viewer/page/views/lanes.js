// How busy each thread was, bucket by bucket, and the picture of that.
import { profile } from "../model/data.js";
import { themed } from "../dom.js";

const SAMPLES_PER_COLUMN = 8;
const FEWEST_COLUMNS = 60;
const NARROWEST_COLUMN = 4;

/** @typedef {{lane: number, weights: Float64Array, weight: number, samples: number, isLevel: boolean}} Lane */

/**
 * Turns changes into the level at the end of each bucket. The lane then weighs its highest.
 * @param {Lane} lane
 */
function accumulate(lane) {
  const { weights } = lane;
  for (let i = 1; i < weights.length; i++) weights[i] += weights[i - 1];
  lane.weight = weights.reduce((highest, level) => Math.max(highest, level), 0);
}

/**
 * The lanes that have any of an event, busiest first.
 * @param {import("../model/data.js").Rows} rows
 * @param {number} event
 * @returns {Lane[]}
 */
export function gatherLanes(rows, event) {
  const lanes = profile.lanes.map((_, lane) => {
    return {
      lane,
      weights: new Float64Array(profile.buckets.count),
      weight: 0,
      samples: 0,
      isLevel: profile.levels[event],
    };
  });
  for (let i = 0; i < rows.lane.length; i++) {
    if (rows.event[i] !== event || rows.bucket[i] < 0) continue;
    const lane = lanes[rows.lane[i]];
    lane.weights[rows.bucket[i]] += rows.weight[i];
    lane.weight += rows.weight[i];
    lane.samples += rows.samples[i];
  }
  if (profile.levels[event]) lanes.forEach(accumulate);
  return lanes.filter((lane) => lane.weight > 0).sort((a, b) => b.weight - a.weight);
}

/**
 * The highest bucket in a range, and its neighbours that are over halfway up to it from the mean.
 * @param {Lane[]} lanes
 * @param {[number, number]} range
 * @returns {[number, number]}
 */
export function findPeak(lanes, [first, end]) {
  const sums = new Float64Array(end - first);
  for (const { weights } of lanes) sums.forEach((sum, i) => (sums[i] = sum + weights[first + i]));
  let from = sums.reduce((best, sum, i) => (sum > sums[best] ? i : best), 0);
  let to = from + 1;
  const bar = (sums[from] + sums.reduce((all, sum) => all + sum, 0) / sums.length) / 2;
  while (sums[from - 1] > bar) from--;
  while (sums[to] > bar) to++;
  return [first + from, first + to];
}

/**
 * Columns with too few samples would show only chance. Waits fill many buckets each, and are exact.
 * @param {Lane | undefined} busiest
 */
function mostColumns(busiest) {
  if (!busiest || busiest.isLevel || busiest.weights.filter(Boolean).length > busiest.samples)
    return Infinity;
  return Math.max(FEWEST_COLUMNS, busiest.samples / SAMPLES_PER_COLUMN);
}

/**
 * The mean of each few weights. In a long recording a mean would hide a spike, so there is also
 * the highest.
 * @param {Float64Array} weights
 * @param {number} step
 * @param {boolean} isLevel
 */
function columnsOf(weights, step, isLevel) {
  return Array.from({ length: Math.ceil(weights.length / step) }, (_, column) => {
    const part = weights.subarray(column * step, (column + 1) * step);
    const mean = part.reduce((sum, weight) => sum + weight, 0) / (isLevel ? part.length : step);
    return { mean, top: profile.buckets.edges.length ? Math.max(...part) : mean };
  });
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Lane[]} lanes
 * @param {{width: number, laneHeight: number, shown: [number, number], chosen: number | null}} view
 */
export function drawLanes(context, lanes, { width, laneHeight, shown: [first, end], chosen }) {
  const edge = (/** @type {number} */ i) => Math.round((i * width) / (end - first));
  context.fillStyle = themed("--line");
  for (const [from, to] of profile.buckets.gaps)
    for (let x = Math.max(0, edge(from - first)); x < Math.min(width, edge(to - first)); x += 3)
      context.fillRect(x, 0, 1, lanes.length * laneHeight);

  const most = Math.max(1, Math.min(mostColumns(lanes[0]), width / NARROWEST_COLUMN));
  const step = Math.ceil((end - first) / most);
  const columns = lanes.map((lane) =>
    columnsOf(lane.weights.subarray(first, end), step, lane.isLevel),
  );
  const peak = columns.flat().reduce((highest, { top }) => Math.max(highest, top), 0);
  const heat = themed("--heat");
  lanes.forEach(({ lane }, i) => {
    const base = (i + 1) * laneHeight - 1;
    context.fillStyle = themed("--line");
    context.fillRect(0, base, width, 1);
    const strength = chosen === null || chosen === lane ? 0.8 : 0.2;
    const height = (/** @type {number} */ weight) =>
      weight > 0 ? Math.max(1, (weight / peak) * (laneHeight - 4)) : 0;
    columns[i].forEach(({ mean, top }, column) => {
      const x = edge(column * step);
      const breadth = edge((column + 1) * step) - x;
      context.fillStyle = `rgb(${heat} / ${strength})`;
      context.fillRect(x, base - height(mean), breadth, height(mean));
      context.fillStyle = `rgb(${heat} / ${strength / 2})`;
      context.fillRect(x, base - height(top), breadth, height(top) - height(mean));
    });
  });
}
