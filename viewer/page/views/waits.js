// Each thread's split of wall time, and who ended whose waits.
import { profile } from "../model/data.js";
import { button, element, isRepeat, swatch, withBar } from "../dom.js";
import { amount, percent } from "../format.js";

const MOST_PARTNERS = 8;
const STATE_COLUMN = 4;

/** In the order of a lane's times. Each frame ends the stacks of wall time in that state. */
const STATES = [
  { name: "running", frame: "[running]", colour: "#2f9e44" },
  { name: "runnable", frame: "[runnable]", colour: "#f2a413" },
  { name: "throttled", frame: "[runnable: throttled by cgroup quota]", colour: "#d6336c" },
  { name: "blocked", frame: "[blocked]", colour: "#8fa6c4" },
];

/** @param {number[] | Float64Array} times */
function sumOf(times) {
  let sum = 0;
  for (const time of times) sum += time;
  return sum;
}

/** @param {number} lane */
export function isIdleLane(lane) {
  return profile.lane_times[lane]?.idle ?? false;
}

/** @param {number[]} times By state. */
function describeTimes(times) {
  const wall = sumOf(times);
  const parts = STATES.map(({ name }, i) => times[i] > 0 && `${percent(times[i] / wall)} ${name}`);
  return parts.filter(Boolean).join(", ");
}

/**
 * Underlines the name of a lane with its split.
 * @param {HTMLElement} name
 * @param {number} lane
 */
export function showSplit(name, lane) {
  const times = profile.lane_times[lane]?.times ?? [];
  const wall = sumOf(times);
  if (wall <= 0) return;
  let edge = 0;
  const stops = STATES.map(({ colour }, i) => {
    const start = edge;
    edge += (100 * times[i]) / wall;
    return `${colour} ${start}% ${edge}%`;
  });
  name.classList.add("split");
  name.style.setProperty("--split", `linear-gradient(to right, ${stops.join(", ")})`);
  name.title += ` Wall time: ${describeTimes(times)}.`;
  if (!isIdleLane(lane)) return;
  name.classList.add("idle");
  name.prepend("idle: ");
}

/**
 * The colours, each with its share of the chosen lane, or else of all those that had work.
 * @param {import("../model/store.js").Choices} choices
 * @returns {import("../dom.js").Child[]}
 */
export function splitLegend({ lane: chosen, range }) {
  const lanes = profile.lane_times.filter(({ idle }, i) =>
    chosen === null ? !idle : i === chosen,
  );
  const times = STATES.map((_, i) => lanes.reduce((sum, lane) => sum + lane.times[i], 0));
  const wall = sumOf(times);
  if (wall <= 0) return [];
  const whose = chosen === null ? "Threads with work" : profile.lanes[chosen];
  return [
    `${whose}${range ? ", in the whole recording" : ""}:`,
    ...STATES.map(
      ({ name, colour }, i) =>
        times[i] > 0 && element("span", "", swatch(colour), `${percent(times[i] / wall)} ${name}`),
    ),
  ];
}

/**
 * For each lane and state, the wall time in each bucket.
 * @param {import("../model/data.js").Stacks} stacks
 * @param {number} event
 */
export function gatherStates({ rows, function: functions }, event) {
  const states = profile.functions.map(({ name }) => STATES.findIndex((s) => s.frame === name));
  const lanes = profile.lanes.map(() => STATES.map(() => new Float64Array(profile.buckets.count)));
  const { edges } = profile.buckets;
  const ends = new Map(edges.map((edge, i) => [edge, edges[i + 1]]));
  for (let i = 0; i < rows.lane.length; i++) {
    const [state, first] = [states[functions[rows.node[i]]], rows.bucket[i]];
    if (rows.event[i] !== event || first < 0 || state < 0) continue;
    const end = ends.get(first) ?? first + 1;
    for (let bucket = first; bucket < end; bucket++)
      lanes[rows.lane[i]][state][bucket] += rows.weight[i] / (end - first);
  }
  return lanes;
}

/**
 * Stacks the states in each column. A lane is full where its thread lived throughout.
 * @param {CanvasRenderingContext2D} context
 * @param {{lane: number}[]} lanes
 * @param {Float64Array[][]} states
 * @param {{width: number, laneHeight: number, shown: [number, number], chosen: number | null}} view
 */
export function drawStates(context, lanes, states, view) {
  const { width, laneHeight, shown, chosen } = view;
  const [first, end] = shown;
  const edge = (/** @type {number} */ at) => Math.round(((at - first) * width) / (end - first));
  const step = Math.ceil((end - first) / Math.max(1, width / STATE_COLUMN));
  lanes.forEach(({ lane }, i) => {
    const isFaint = chosen === null ? isIdleLane(lane) : chosen !== lane;
    context.globalAlpha = isFaint ? 0.3 : 1;
    for (let at = first; at < end; at += step) {
      const to = Math.min(end, at + step);
      const times = states[lane].map((weights) => sumOf(weights.subarray(at, to)));
      const scale = (laneHeight - 4) / Math.max(sumOf(times), (to - at) * profile.buckets.size);
      let top = (i + 1) * laneHeight - 1;
      STATES.forEach(({ colour }, state) => {
        top -= times[state] * scale;
        context.fillStyle = colour;
        context.fillRect(edge(at), top, edge(to) - edge(at), times[state] * scale);
      });
    }
  });
  context.globalAlpha = 1;
}

/** @typedef {{number: number, name: string, lock: string, weight: number}} Partner */

/**
 * The other ends of the links that have a function at one end, the heaviest first.
 * @param {number} selected
 * @param {"waiter" | "waker"} side That the function is on.
 */
function findPartners(selected, side) {
  /** @type {Map<string, Partner>} */
  const partners = new Map();
  for (const link of profile.wait_links) {
    if (!link[side]?.stack.includes(selected)) continue;
    const number = link[side === "waiter" ? "waker" : "waiter"]?.caller ?? 0;
    const name = number ? profile.functions[number].name : link.cause;
    const key = JSON.stringify([number, name, link.lock]);
    const partner = partners.get(key) ?? { number, name, lock: link.lock, weight: 0 };
    partner.weight += link.weight;
    partners.set(key, partner);
  }
  return [...partners.values()].sort((a, b) => b.weight - a.weight);
}

/**
 * @param {string} title
 * @param {Partner[]} partners
 * @param {(number: number) => void} walkTo
 * @returns {import("../dom.js").Child[]}
 */
function partnerList(title, partners, walkTo) {
  if (!partners.length) return [];
  const rows = partners.slice(0, MOST_PARTNERS).map(({ number, name, lock, weight }) => {
    const row = button(
      "neighbour",
      (click) => isRepeat(click) || walkTo(number),
      element("span", "", name || lock),
      name !== "" && lock !== "" && element("span", "quiet", `on ${lock}`),
      element("span", "", amount(weight, "nanoseconds")),
    );
    row.disabled = !number;
    row.title = name || lock;
    return withBar(row, weight / partners[0].weight);
  });
  return [
    element("h3", "", title, element("span", "", "in the whole recording")),
    element("div", "partners", ...rows),
  ];
}

/**
 * The lists of the panel that lead from a wait to what ended it, and back.
 * @param {number} selected
 * @param {(number: number) => void} walkTo
 */
export function waitLists(selected, walkTo) {
  const hasWakers = profile.wait_links.some((link) => link.waker || link.cause);
  return [
    ...partnerList(hasWakers ? "Woken by" : "Waits on", findPartners(selected, "waiter"), walkTo),
    ...partnerList("Kept waiting", findPartners(selected, "waker"), walkTo),
  ];
}
